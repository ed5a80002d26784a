"""Programs to analyse, and what their compiler says about them."""

from dataclasses import dataclass
from pathlib import Path

from tests.support.commands import output_of

GZIP = "/usr/bin/gzip"
SQLITE = next(Path("/usr/lib").glob("*/libsqlite3.so.0"))
LLVM = next(Path("/usr/lib").glob("*/libLLVM.so.19.1"))


@dataclass
class Program:
    named: Path
    stripped: Path
    address: dict  # of each symbol, from nm


def build_program(path, *sources_and_flags, compiler="gcc"):
    stripped = path.with_suffix(".stripped")
    output_of(compiler, "-O2", "-o", path, *sources_and_flags)
    output_of("strip", "-o", stripped, path)
    rows = map(str.split, output_of("nm", "--defined-only", path).splitlines())
    return Program(path, stripped, {name: hex(int(address, 16)) for address, _, name in rows})


def build_source(folder, name, source, *flags, compiler="gcc"):
    (folder / name).write_text(source)
    return build_program(folder / Path(name).stem, folder / name, *flags, compiler=compiler)
