"""Builds the programs of tests/fixtures/load for each format, and asks rea and LLVM's tools about them."""

import re
from pathlib import Path

from tests.support.cli import FIXTURES
from tests.support.commands import output_of

SOURCES = FIXTURES / "load"
PROGRAM = SOURCES / "program.c"
LIBRARY = SOURCES / "library.c"
EXCEPTIONS = SOURCES / "exceptions.cpp"
# Every named type of program.c, with its size on a 64-bit machine.
PROGRAM_TYPES = {("enum", "Colour", 4), ("typedef", "Metres", 2), ("union", "Number", 8), ("struct", "Parcel", 40)}


def built(output, *command):
    output_of(*command, "-o", output)
    return output


def edited(source, output, *options):
    output_of("llvm-objcopy-19", *options, source, output)
    return output


def objects(folder, triple, sources, *flags):
    return [
        built(folder / f"{source.stem}-{triple}.o", "clang-19", f"--target={triple}", "-O1", *flags, "-c", source)
        for source in sources
    ]


def lld_elf(output, triple, sources, *flags):
    """A shared library for any machine that LLVM knows."""
    return built(output, "ld.lld-19", "-shared", *objects(output.parent, triple, sources, "-fPIC"), *flags)


def msvc_style_pe(output, cpu, sources, *flags):
    """With a PDB beside it. What the sources leave undefined stays so."""
    inputs = objects(output.parent, f"{cpu}-windows-msvc", sources, "-g", "-gcodeview")
    output_of("lld-link-19", *inputs, "/nodefaultlib", "/force:unresolved", "/debug", f"/out:{output}", *flags)
    return output


def mach_o(output, cpu, sources, *flags):
    inputs = objects(output.parent, f"{cpu}-apple-macos12", sources, "-g")
    platform = ["-arch", cpu, "-platform_version", "macos", "12.0", "12.3"]
    return built(output, "ld64.lld-19", *platform, "-undefined", "dynamic_lookup", *inputs, *flags)


def nm(path, *options):
    """Addresses of the defined symbols by name, less any version."""
    # LLVM's takes some of MinGW's static functions for sections.
    tool = "nm" if Path(path).read_bytes().startswith(b"MZ") else "llvm-nm-19"
    rows = re.findall(r"^(\w+) [^aA] ([^@\n]+)", output_of(tool, "--defined-only", *options, path), re.MULTILINE)
    return {name: int(address, 16) for address, name in rows}


def items(rea, target, kind):
    """Without the address that rea adds to a name that several symbols share."""
    found = rea.data("search", target, "--kind", kind)["items"]
    return [{**item, "name": item["name"].removesuffix(f"@{item['address']}")} for item in found]


def addresses(rea, target, kind="symbols"):
    """By name as the file spells it."""
    return {item.get("mangled", item["name"]): int(item["address"], 16) for item in items(rea, target, kind)}


def imports(rea, target):
    return {item["name"]: item.get("library") for item in items(rea, target, "imports")}


def types(rea, target):
    return {(item["kind"], item["name"], item.get("size")) for item in items(rea, target, "types")}


def layout(rea, target):
    return {row["name"]: (int(row["address"], 16), row["size"]) for row in rea.data("analyze", target)["layout"]}


def gaps(rea, *call):
    return "\n".join(rea.json(*call)["coverage"]["gaps"])


def pointers_to(rea, target, address):
    """Where data holds the address."""
    references = rea.data("xrefs", target, hex(address))["items"]
    return {int(reference["address"], 16) for reference in references if reference["kind"] == "pointer"}


def callees(rea, target, function):
    return {callee["name"] for callee in rea.data("function", target, function)["callees"]}


def instruction_addresses(rea, target, function):
    return {int(line["address"], 16) for line in rea.data("function", target, hex(function))["assembly"]}


def patched(source, output, offset, replacement):
    contents = bytearray(Path(source).read_bytes())
    contents[offset : offset + len(replacement)] = replacement
    output.write_bytes(contents)
    return output
