"""A client that sees only what a model would: the text of each reply."""

import json
import re
from pathlib import Path

from tests.support.mcp import Server


def found(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    if match is None:
        raise LookupError(f"no {pattern} in:\n{text}")
    return match[1]


class Agent:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.requests: list[str] = []
        self.replies: list[str] = []

    def call(self, name: str, **arguments: object) -> str:
        """Every call counts, and so does one that picks up long work."""
        while True:
            result = self.server.call(name, **arguments)
            text = "".join(part["text"] for part in result["content"])
            self.requests.append(f"{name} {json.dumps(arguments, default=str)}")
            self.replies.append(text)
            if not result.get("isError"):
                found(r"^(ev_\w{12}) .*; coverage (complete|partial|unknown)", text)
                return text
            if json.loads(text)["error"]["code"] != "provider_timeout":
                raise RuntimeError(text)

    def code(self, target: Path, function: str) -> str:
        """All of a function's pseudocode, however many pages it takes."""
        pages = [self.call("analyze_function", target=target, function=function, facets=["pseudocode"])]
        while following := re.search(r"^next: (\w+) (.*)", pages[-1], re.MULTILINE):
            pages.append(self.call(following[1], **json.loads(following[2])))
        return "".join(pages)

    @staticmethod
    def rows(reply: str, name: str) -> list[dict[str, str]]:
        columns, *rows = found(rf"(?m)^{name} \(.*?\): (.*(?:\n .*)*)", reply).split("\n ")
        return [dict(zip(columns.split(), row.split("\t"), strict=False)) for row in rows]
