"""Assembles DEX files with smali, and puts what dexdump says of one into the words of rea's listings."""

import re
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.android import write_files

PRIMITIVES = dict(
    zip("VZBSCIJFD", ["void", "boolean", "byte", "short", "char", "int", "long", "float", "double"], strict=True)
)
TYPE = r"\[*(?:L[^;]+;|[VZBSCIJFD])"


def assemble(path, *classes):
    sources = write_files(path.with_suffix(".parts"), {f"{at}.smali": text for at, text in enumerate(classes)})
    result = subprocess.run(["smali", "assemble", "--api", "28", "-o", path, *sources], capture_output=True, text=True)
    assert path.exists(), result.stderr
    return path


def smali_class(name, *members, parent="Ljava/lang/Object;"):
    return "\n".join([f".class public {name}", f".super {parent}", *members])


def smali_method(heading, body="return-void", registers=4):
    return f".method public {heading}\n.registers {registers}\n{body}\n.end method"


def java_type(descriptor: str) -> str:
    element = descriptor.lstrip("[")
    return (PRIMITIVES.get(element) or element[1:-1].replace("/", ".")) + "[]" * (len(descriptor) - len(element))


def java_method(owner: str, name: str, prototype: str) -> str:
    parameters = [java_type(one).rpartition(".")[2] for one in re.findall(TYPE, prototype.partition(")")[0])]
    return f"{java_type(owner)}.{name}({', '.join(parameters)})"


def signed(digits: str) -> int:
    return int.from_bytes(bytes.fromhex(digits), signed=True)


def listed_form(text: str, start: int, offset: int) -> str:
    """Where dexdump only gives the number of what is meant, the form ends in an ellipsis."""
    mnemonic, _, rest = text.partition(" ")
    if mnemonic.startswith("const-string"):
        register, string = re.findall(r'(?s)(v\d+), "(.*)" // string@', rest)[0]
        is_plain = string.isascii() and string.isprintable() and len(string) < 200
        spelled = string.replace("\\", "\\\\").replace('"', '\\"') + '"' if is_plain else "..."
        return f'{mnemonic} {register}, "{spelled}'
    operands, _, comment = rest.partition(" // ")
    if mnemonic == "nop":
        return mnemonic
    if mnemonic.endswith("/range") and (registers := re.findall(r"v\d+", operands.partition("}")[0])):
        operands = f"{{{registers[0]} .. {registers[-1]}}}{operands.partition('}')[2]}"
    before, last = re.findall(r"^((?:\{.*\}, )?(?:v\d+, )*)(.*)$", operands)[0]
    if mnemonic.endswith(("-switch", "-data", "-handle")) or mnemonic.startswith("invoke-custom"):
        last = "..."
    elif mnemonic == "goto/32":
        last = hex(start + 2 * (offset + signed(last[1:])))
    elif mnemonic.startswith(("goto", "if-")):
        last = hex(start + 2 * int(last, 16))
    elif last.startswith("#"):
        last = hex(int(last.split()[1]) if last.startswith(("#int", "#long")) else signed(comment[1:]))
    elif comment.startswith("type@"):
        last = java_type(last)
    elif comment.startswith(("field@", "method@")):
        owner, name, kind, more = re.findall(rf"^({TYPE})\.([^:]+):([^,]+)(.*)$", last)[0]
        last = java_method(owner, name, kind) + more if kind.startswith("(") else f"{java_type(owner)}.{name}"
    return f"{mnemonic} {before}{last}".strip()


@dataclass
class DumpedMethod:
    descriptor: str
    name: str
    is_native: bool
    instructions: dict[int, str] = field(default_factory=dict)
    handlers: set[int] = field(default_factory=set)


def dumped_methods(dex: Path) -> list[DumpedMethod]:
    dump = subprocess.check_output(["dexdump", "-d", dex]).decode(errors="replace")
    heading = r"\(in (L\S+;)\)\n +name +: '(.*)'\n +type +: '(\(.*)'\n +access +: (.*)\n"
    parts = re.split(heading, dump)[1:]
    methods = []
    for owner, name, prototype, access, body in zip(*[iter(parts)] * 5, strict=True):
        method = DumpedMethod(f"{owner}->{name}{prototype}", java_method(owner, name, prototype), "NATIVE" in access)
        line = r"(?ms)^([0-9a-f]{6}): [0-9a-f .]*\|([0-9a-f]{4,}): (.*?)(?=\n[0-9a-f]{6}: |\n {6}catches)"
        for address, offset, text in re.findall(line, body):
            if not re.match(r"\S+-data \(\d+ units\)", text):
                start = int(address, 16) - 2 * int(offset, 16)
                method.instructions[int(address, 16)] = listed_form(text, start, int(offset, 16))
        for handler in re.findall(r"(?m)^ {10}\S+ -> (0x[0-9a-f]+)$", body):
            method.handlers.add(min(method.instructions) + 2 * int(handler, 16))
        methods.append(method)
    return methods


def whole_dossier(server, target, function, facets):
    arguments = {"target": target, "function": function, "facets": facets, "detail": "complete"}
    return server.reply("analyze_function", **arguments, max_instructions=100_000)["data"]


def disagreements(server, dex: Path, methods: list[DumpedMethod]) -> list[object]:
    """Of each method's name, instructions and handlers. The server needs --structured."""
    found: list[object] = []
    for method in methods:
        if method.is_native:
            continue
        dossier = whole_dossier(server, dex, method.descriptor, ["assembly", "cfg"])
        ours = {int(row["address"], 16): row["text"] for row in dossier["assembly"]}
        reached = {int(address, 16) for block in dossier["cfg"] for address in block["successors"]}
        name = re.split(":|@0x", dossier["function"]["name"])[0]
        if name != method.name or list(ours) != list(method.instructions) or not method.handlers <= reached:
            found.append(method.descriptor)
            continue
        for address, text in method.instructions.items():
            if ours[address] != text and not (text.endswith("...") and ours[address].startswith(text[:-3])):
                found.append((ours[address], text))
    return found


def patched(dex: Path, path: Path, offset: int, form: str, *values) -> Path:
    data = bytearray(dex.read_bytes())
    struct.pack_into(f"<{form}", data, offset, *values)
    path.write_bytes(data)
    return path
