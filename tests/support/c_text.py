"""Reads C source and pseudocode as tokens and functions."""

import re

LITERAL = r""" L?"(?:\\.|[^"\\\n])*" | L?'(?:\\.|[^'\\\n])*' """
COMMENT = r"//[^\n]* | /\*.*?\*/"
TOKEN = re.compile(
    rf"""{COMMENT} | {LITERAL} | [A-Za-z_]\w* | \.?\d(?:[eEpP][+-]|[\w.])*
    | \.\.\. | <<= | >>= | -> | \+\+ | -- | << | >> | && | \|\| | [-+*/%&|^<>=!]= | \S""",
    re.VERBOSE | re.DOTALL,
)


def _is_comment(token: str) -> bool:
    return token.startswith(("//", "/*"))


def tokens(code: str) -> list[str]:
    return [token for token in TOKEN.findall(code) if not _is_comment(token)]


def source_functions(source: str) -> dict[str, str]:
    """The text of each function that is defined, less comments, directives and blank lines."""
    source = TOKEN.sub(lambda token: " " if _is_comment(token[0]) else token[0], source.replace("\\\n", ""))
    source = "\n".join(line.rstrip() for line in source.splitlines() if line.strip()[:1] not in ("", "#"))
    functions = {}
    depth, start, name, previous, is_body = 0, 0, "", "", False
    for match in TOKEN.finditer(source):
        token = match[0]
        if depth == 0 and token == "(":
            name = previous
        if depth == 0 and token == "{":
            is_body = previous == ")"
        depth += (token in ("(", "{")) - (token in (")", "}"))
        if depth == 0 and token in (";", "}"):
            if token == "}" and is_body:
                functions[name] = source[start : match.end()].strip()
            start = match.end()
        previous = token
    return functions


def pseudocode_functions(code: str) -> list[tuple[str, str]]:
    """The name and text of each function with a body. Whatever is printed before it counts as its text."""
    functions = []
    for text in re.split(r"(?<=^}\n)", code, flags=re.MULTILINE):
        if text.endswith("\n}\n"):
            heading = re.findall(r"^[^\s/].*\) {$", text, re.MULTILINE)[-1]
            functions.append((re.findall(r"([^\s*(]*)\((?!\*)", heading)[0], text.strip()))
    return functions
