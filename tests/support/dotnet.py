"""Builds .NET fixtures, and compares rea's listings with those of another reader."""

import re
import struct
import zlib
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from tests.support.cli import FIXTURES, REA
from tests.support.commands import output_of
from tests.support.ilasm import is_same_name, member_name, type_name

SOURCES = FIXTURES / "dotnet"
MSCORLIB = Path("/usr/lib/mono/4.5/mscorlib.dll")
BUNDLE_MARK = sha256(b".net core bundle\n").digest()
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def compile_csharp(output, *sources_and_flags):
    kind = "exe" if output.suffix == ".exe" else "library"
    output_of("mcs", "-optimize+", f"-target:{kind}", f"-out:{output}", *sources_and_flags)
    return output


def bundle(host, files, version=6, packed=()):
    """A host that holds BUNDLE_MARK after eight zeros, with the files appended."""
    data, rows = bytearray(host), b""
    for name, content in files.items():
        stored = zlib.compress(content, wbits=-15) if name in packed else content
        rows += struct.pack("<QQ", len(data), len(content))
        rows += struct.pack("<Q", len(stored) * (name in packed)) if version >= 6 else b""
        rows += bytes([0, len(name)]) + name.encode()
        data += stored
    struct.pack_into("<Q", data, data.index(BUNDLE_MARK) - 8, len(data))
    return bytes(data) + struct.pack("<III", version, 0, len(files)) + b"\2id" + bytes(40 * (version >= 2)) + rows


@dataclass
class Method:
    name: str = ""
    instructions: list = field(default_factory=list)  # of offset, opcode and operand
    guarded: set = field(default_factory=set)
    handlers: set = field(default_factory=set)
    address: str = ""


def our_methods(assembly: Path) -> list[Method]:
    """In the order of the rows, with each address as an offset in the method."""
    methods = []
    for line in output_of(REA.with_name("list_assembly"), assembly).split("\n")[:-1]:
        first, opcode, operand = (*line.split(" ", 2), "")[:3]
        if first == "method":
            code, name = operand.split(" ", 1)
            methods.append(method := Method(name, address=opcode))
            start = int(code, 16)
        elif opcode == ".try":
            places = [int(place, 16) - start for place in re.findall(r"\b0x[0-9a-f]+", operand)]
            method.guarded.add(tuple(places[:2]))
            method.handlers.add((operand.split()[3], *places[-2:]))
        elif opcode != ".locals":
            if operand.startswith("0x"):
                operand = [int(place, 16) - start for place in operand.split(", ")]
            method.instructions.append((int(first, 16) - start, opcode, operand))
    return methods


def read_monodis_body(text):
    method, offsets, starts, kind = Method(), [], {}, None
    text = re.sub(r"(switch|ldstr bytearray) \(\n([^)]*)\)", lambda found: " ".join(found[0].split()), text)
    lines = [line.strip() for line in text.split("\n")]
    offset = int(size[1]) if (size := re.search(r"Code size (\d+)", text)) else 0
    for line in reversed(lines):
        offset = int(line[3:7], 16) if re.match(r"IL_\w{4}:", line) else offset
        offsets.append(offset)
    for line, offset in zip(lines, reversed(offsets), strict=True):
        if found := re.match(r"IL_\w+:  (\S+) *(.*)", line):
            method.instructions.append((offset, found[1], found[2]))
        elif found := re.match(r"(\.try|catch|finally|fault|\}) .*\{ // (\d+)$|(\.try) \{ // (\d+)$", line):
            kind = {"}": "filter"}.get(found[1], found[1] or ".try")
            starts[kind == ".try", found[2] or found[4]] = (kind, offset)
        elif found := re.match(r"\} // end (\.try|handler) (\d+)", line):
            kind, start = starts[found[1] == ".try", found[2]]
            method.guarded.add((start, offset)) if kind == ".try" else method.handlers.add((kind, start, offset))
    return method


def monodis_methods(assembly):
    text = re.sub(r"(?m)^(\s+(?:[0-9a-f]{2} )+\)?) *// .*", r"\1", output_of("monodis", assembly))
    parts = re.compile(
        r"^\.namespace (?P<space>\S+)|^(?P<global>\})$|^ *\.class (?!extern)(?:[a-z]+ )*(?P<type>'[^']*'|[^\s<]+)"
        r"|^ *\} // end of class (?P<end>)|// method line (?P<row>\d+)\n.*\n(?P<head>.*)\n"
        r"(?P<body>(?:.*\n)*?) *\} // end of (?:global )?method",
        re.MULTILINE,
    )
    methods, space, nest = {}, "", []
    for found in parts.finditer(text):
        if found["row"]:
            methods[int(found["row"])] = method = read_monodis_body(found["body"])
            method.name = member_name(found["head"], space + "/".join(nest))
        elif found["type"]:
            nest.append(found["type"])
        elif found["end"] is not None:
            nest.pop()
        else:
            space = f"{found['space']}." if found["space"] else ""
    return [methods[row] for row in sorted(methods)]


def text_of(literal):
    if literal.startswith("bytearray"):
        units = bytes.fromhex(literal[literal.index("(") + 1 : literal.index(")")])
        return units[: len(units) & ~1].decode("utf-16-le", "replace")

    def meaning(found):
        code = found[1][1:].strip("{}")
        return chr(int(code, 16)) if code else ESCAPES.get(found[1], found[1])

    return re.sub(r"\\(x\w\w|u\{\w+\}|u\w{4}|U\w{8}|.)", meaning, literal[1:-1])


def is_same_number(opcode, ours, theirs):
    if opcode.startswith("ldc.r"):
        form = "<f" if opcode == "ldc.r4" else "<d"
        value = struct.unpack(form, bytes.fromhex(theirs[1:-1]))[0] if "(" in theirs else float(theirs)
        return "nan" in ours if value != value else struct.pack(form, float(ours)) == struct.pack(form, value)
    return (int(ours) - int(theirs, 0)) % (1 << (64 if opcode == "ldc.i8" else 32)) == 0


def is_same_operand(opcode, ours, theirs):
    if not ours or not theirs:
        return ours == theirs
    if isinstance(ours, list):
        return ours == [int(label, 16) for label in re.findall(r"IL_(\w+)", theirs)]
    if opcode == "ldstr":
        return text_of(ours) == text_of(theirs)
    if re.match(r"ldc|..arg|..loc|unaligned", opcode):
        return is_same_number(opcode, ours, theirs)
    if opcode == "calli":
        return is_same_name(ours.removeprefix("instance "), type_name(theirs))
    if "::" not in theirs:
        return is_same_name(ours, type_name(theirs))
    return is_same_name(ours, member_name(re.sub(r"^(field|method) ", "", theirs) if opcode == "ldtoken" else theirs))


def differences(ours: list[Method], theirs: list[Method]) -> list[tuple]:
    """Each name, instruction or set of exception regions that the two do not share."""
    found = []
    for one, other in zip(ours, theirs, strict=True):
        if not is_same_name(one.name, other.name):
            found.append((one.name, other.name))
        if (one.guarded, one.handlers) != (other.guarded, other.handlers):
            found.append((one.name, one.guarded, one.handlers, other.guarded, other.handlers))
        if [row[:2] for row in one.instructions] != [row[:2] for row in other.instructions]:
            found.append((one.name, {row[:2] for row in one.instructions} ^ {row[:2] for row in other.instructions}))
            continue
        for (_, opcode, mine), (_, _, operand) in zip(one.instructions, other.instructions, strict=True):
            if not is_same_operand(opcode, mine, operand):
                found.append((one.name, opcode, mine, operand))
    return found
