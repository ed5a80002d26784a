"""Builds WebAssembly modules, and reads them with WABT."""

import re
from pathlib import Path

from tests.support.cli import FIXTURES, ROOT
from tests.support.commands import output_of

SOURCES = FIXTURES / "wasm"
PACKAGES = ROOT / "node_modules"
FILE_BASE = 0x10000000


def compile_c(output: Path, *flags: str, source: Path = SOURCES / "licence.c") -> Path:
    output_of("clang-19", "--target=wasm32", "-O2", "-nostdlib", "-Wl,--no-entry", *flags, source, "-o", output)
    return output


def assemble(output: Path, text: str) -> Path:
    output.with_suffix(".wat").write_text(text)
    output_of("wat2wasm", "--enable-all", "--debug-names", output.with_suffix(".wat"), "-o", output)
    return output


def leb(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + leb(value >> 7)


def sized(content: bytes) -> bytes:
    return leb(len(content)) + content


def vector(*items: bytes) -> bytes:
    return leb(len(items)) + b"".join(items)


def section(number: int, *items: bytes) -> bytes:
    return bytes([number]) + sized(vector(*items))


def module(*sections: bytes) -> bytes:
    return b"\0asm\1\0\0\0" + b"".join(sections)


def function_names(*names: bytes) -> bytes:
    entries = vector(*(leb(index) + sized(name) for index, name in enumerate(names)))
    return b"\0" + sized(sized(b"name") + b"\1" + sized(entries))


def procedures(*bodies: bytes) -> bytes:
    """A module with a memory, and a function of no parameters and no locals for each sequence of instructions."""
    return module(
        section(1, b"\x60\0\0"),
        section(3, *[b"\0"] * len(bodies)),
        section(5, b"\0\1"),
        section(10, *(sized(b"\0" + body + b"\x0b") for body in bodies)),
    )


def disassembly(path: Path) -> list[tuple[int, str | None, list[tuple[int, str]]]]:
    """The address, name and instructions of each function, by wasm-objdump."""
    functions: list[tuple[int, str | None, list[tuple[int, str]]]] = []
    for line in output_of("wasm-objdump", "-d", path).splitlines():
        if heading := re.fullmatch(r"([0-9a-f]+) func\[\d+\](?: <(.*)>)?:", line):
            functions.append((FILE_BASE + int(heading[1], 16), heading[2], []))
        elif (row := re.fullmatch(r" ([0-9a-f]+): [^|]*\| +(\S.*)", line)) and not row[2].startswith("local["):
            functions[-1][2].append((FILE_BASE + int(row[1], 16), row[2]))
    return functions
