"""Builds the Electron app in the fixtures, and says what V8 and Acorn find in JavaScript."""

import json
import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tests.support.cli import FIXTURES, ROOT
from tests.support.commands import output_of
from tests.support.mcp import Server

PACKAGES = ROOT / "node_modules"
TOOLS = Path(__file__).with_name("javascript_tools")
BUNDLERS = ["unbundled", "esbuild", "webpack", "vite"]
ADDON = "native/codec.node"

Place = tuple[str, int]  # a file, and an offset in bytes


@dataclass
class App:
    folder: Path
    asar: Path

    @cached_property
    def recording(self) -> Any:
        """What it does when it runs."""
        return json.loads(output_of("node", TOOLS / "record.cjs", self.folder))


def build_app(folder: Path, bundler: str, edit: tuple[str, str, str] | None = None) -> App:
    """`edit` replaces a text in a source file, and has the minifier choose other names."""
    project = shutil.copytree(FIXTURES / "electron", folder / "project")
    (project / "node_modules").symlink_to(PACKAGES)
    if edit:
        file, old, new = project / "src" / edit[0], edit[1], edit[2]
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
    app = App(folder / "app", folder / "app.asar")
    (app.folder / ADDON).parent.mkdir(parents=True)
    shutil.copy(project / "package.json", app.folder)
    headers = PACKAGES / "node-api-headers/include"
    output_of("gcc", "-O2", "-shared", "-fPIC", "-I", headers, "-o", app.folder / ADDON, project / "native/codec.c")
    output_of("node", TOOLS / "build.mjs", bundler, project / "src", app.folder / "out", *(["renamed"] if edit else []))
    output_of(PACKAGES / ".bin/asar", "pack", app.folder, app.asar, "--unpack", "*.node")
    return app


def parsed_by_acorn(file: Path, *, with_bindings: bool = False) -> Any:
    return json.loads(output_of("node", TOOLS / "parse.mjs", file, *(["bindings"] if with_bindings else [])))


def failures_in(coverage: Any) -> list[str]:
    return [gap for gap in coverage["gaps"] if re.search("pars|syntax|decod|not read|unread|skip|deep", gap)]


def tokens_in(text: str) -> int:
    count = "import {countTokens as c} from 'gpt-tokenizer/encoding/o200k_base'; console.log(c(process.argv[1]))"
    return int(output_of("node", "--input-type=module", "-e", count, "--", text, cwd=ROOT))


class Analysed:
    """A target as rea sees it over MCP, with addresses turned into places and back. A file alone is named ''."""

    def __init__(self, server: Server, target: Path, files: Path) -> None:
        self.server, self.target, self.files = server, target, files
        self.functions = self.data("search", kind="functions")["items"]
        # The last function of a file is its top-level code, which stands just past its text.
        self.ends: dict[str, int] = {}
        for row in self.functions:
            if (member := row.get("member", "")) != ADDON:
                self.ends[member] = max(self.ends.get(member, 0), int(row["address"], 16))

    def reply(self, tool: str, **arguments: object) -> Any:
        return self.server.reply(tool, target=self.target, detail="complete", **arguments)

    def data(self, tool: str, **arguments: object) -> Any:
        return self.reply(tool, **arguments)["data"]

    @cached_property
    def bases(self) -> dict[str, int]:
        return {member: end - (self.files / member).stat().st_size for member, end in self.ends.items()}

    def place(self, address: str) -> Place | None:
        """None for an import or a channel."""
        at = int(address, 16)
        return next(((file, at - base) for file, base in self.bases.items() if base <= at <= self.ends[file]), None)

    def name(self, place: Place) -> str:
        file, offset = place
        return (f"{file}#" if file else "") + hex(self.bases[file] + offset)

    def starts(self, file: str = "") -> list[int]:
        """Of the functions in one file, without its top-level code."""
        addresses = (int(row["address"], 16) for row in self.functions if row.get("member", "") == file)
        return sorted(address - self.bases[file] for address in addresses if address != self.ends[file])
