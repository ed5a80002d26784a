"""DOS programs, and where their linkers put each name."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

from tests.support.cli import FIXTURES
from tests.support.commands import output_of

LIBRARIES = Path("/usr/lib/bcc")
MODELS = {"libdos.a": "-Md", "libc.a": "-Mn", "libc_f.a": "-Mf", "libc_s.a": "-Ms"}
COM_START, LOAD_ADDRESS = 0x100, 0x10000


@dataclass(frozen=True)
class DosProgram:
    path: Path
    starts: dict[int, str]
    labels: dict[str, int]

    def at(self, name: str) -> str:
        return hex(self.labels[name])


def build_com(output: Path, *arguments: str | Path, model: str = "-Md") -> DosProgram:
    """A function is a label among the code that is exported, or that is named as C names it."""
    # Its assembler takes no long path.
    link_map = output_of(
        "env", "-C", output.parent, "bcc", "-ansi", model, "-d", "-X-T100", "-M", *arguments, "-o", output
    )
    rows = re.findall(r"^ *\S+ +(\S+) +(\d) +(\w{8}) +([Rr])", link_map, re.MULTILINE)
    data = next((16 * int(value, 16) for name, _, value, _ in rows if name == "__segoff"), 0)
    labels = {name.removeprefix("_"): int(value, 16) + (segment != "0") * data for name, segment, value, _ in rows}
    starts = {
        int(value, 16): name.removeprefix("_")
        for name, segment, value, scope in rows
        if segment == "0" and (scope == "R" or name.startswith("_")) and name not in ("__segoff", "__etext")
    }
    return DosProgram(output, starts, labels)


def with_whole_library(folder: Path, library: str) -> DosProgram:
    """Only the code matters: the program is never run, so what the library lacks only returns."""
    rows = re.findall(r"([A-Z]) (\S+)$", output_of("nm86", "-g", LIBRARIES / library), re.MULTILINE)
    functions = sorted({name for kind, name in rows if kind == "T"})
    defined = {name for kind, name in rows if kind != "U"} | {"_main", "auto_start", "no_op"}
    lacking = sorted(name for _, name in set(rows) if name not in defined and not re.match("__(e|seg|heap_top)", name))
    code = [f".globl {name}\n{name}: push bp\npop bp\nret" for name in ["_main", *lacking]]
    source = folder / "whole.s"
    source.write_text("\n".join([".text", *code, ".data", *(f".word {name}" for name in functions), ""]))
    return build_com(folder / "whole.com", source.name, model=MODELS[library])


def as_mz(program: DosProgram) -> DosProgram:
    """As converters make it: the code segment starts 256 bytes before the module."""
    module = program.path.read_bytes()
    size = 32 + len(module)
    fields = [size % 512, -(-size // 512), 0, 2, 0x1000, 0xFFFF, 0xFFF0, 0xFFFE, 0, COM_START, 0xFFF0, 0x1C, 0]
    path = program.path.with_suffix(".exe")
    path.write_bytes((b"MZ" + struct.pack("<13H", *fields)).ljust(32, b"\0") + module)
    shift = LOAD_ADDRESS - COM_START
    starts = {at + shift: name for at, name in program.starts.items()}
    return DosProgram(path, starts, {name: at + shift for name, at in program.labels.items()})


def build_segmented(output: Path, moved: int = 0) -> DosProgram:
    unit = output.with_suffix(".o")
    output_of("as", "--32", f"--defsym=MOVED={moved}", FIXTURES / "dos/segments.s", "-o", unit)
    output_of("objcopy", "-O", "binary", "--only-section=.text", unit, output)
    offsets = {name: int(at, 16) for at, name in re.findall(r"(\w+) t (\w+)", output_of("nm", unit))}
    labels = {name: LOAD_ADDRESS + at - offsets["module"] for name, at in offsets.items()}
    functions = ["start", "main", "choose", "print", "average", "on_key", "queue", "wrapped"]
    return DosProgram(output, {labels[name]: name for name in functions}, labels)
