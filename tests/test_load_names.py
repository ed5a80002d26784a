import os
import re
import shutil
import string

import pytest

from tests.support import loading
from tests.support.commands import output_of
from tests.support.loading import EXCEPTIONS, LIBRARY, PROGRAM, PROGRAM_TYPES, SOURCES, built, edited, nm

BASE_62 = string.digits + string.ascii_letters
NAMES = ["halve", "negate", "main", "parcel", "operations"]


def named(rea, target):
    found = {item["name"]: int(item["address"], 16) for item in loading.items(rea, target, "symbols")}
    return {name: found.get(name) for name in NAMES}


@pytest.mark.parametrize(
    "compiler",
    ["gcc -gdwarf-4", "gcc -gz=zlib", "gcc -gz=zlib-gnu", "clang-19 -Wl,--compress-debug-sections=zstd"],
)
def test_dwarf_alone_gives_names_and_types(rea, tmp_path, compiler):
    program = built(tmp_path / "program", *compiler.split(), "-g", "-O1", PROGRAM, LIBRARY)
    symbols = nm(program)
    bare = edited(program, tmp_path / "bare", "--strip-all", "--regex", "--keep-section=.*debug_.*")
    assert named(rea, bare) == {name: symbols[name] for name in NAMES}
    assert loading.types(rea, bare) == PROGRAM_TYPES


@pytest.mark.parametrize("compiler", ["gcc -Wl,--build-id", "gcc -Wl,--build-id=none", "x86_64-w64-mingw32-gcc"])
def test_a_linked_debug_file_is_used_only_for_its_own_build(rea, tmp_path, compiler):
    def split(level, debug_file):
        whole = built(tmp_path / f"whole{level}.exe", *compiler.split(), "-g", level, PROGRAM, LIBRARY)
        output_of("objcopy", "--only-keep-debug", whole, debug_file)
        return whole

    debug_file, program = tmp_path / "program.debug", tmp_path / "program"
    whole = split("-O1", debug_file)
    output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", whole, program)
    symbols = nm(whole)
    assert named(rea, program) == {name: symbols[name] for name in NAMES}
    assert loading.types(rea, program) >= PROGRAM_TYPES
    split("-O0", debug_file)
    assert named(rea, program)["halve"] is None
    assert "another build" in loading.gaps(rea, "search", program, "--kind", "symbols")


def test_a_dsym_gives_names_and_types(rea, tmp_path):
    whole = loading.mach_o(tmp_path / "whole", "arm64", [PROGRAM, LIBRARY], "-no_exported_symbols")
    program = edited(whole, tmp_path / "program", "--strip-all")
    assert rea.json("search", program, "--kind", "types")["coverage"]["status"] == "unknown"
    output_of("dsymutil-19", whole, "-o", tmp_path / "program.dSYM")
    folder = tmp_path / "program.dSYM/Contents/Resources/DWARF"
    (folder / "whole").rename(folder / "program")
    symbols = nm(whole)
    assert named(rea, program) == {name: symbols["_" + name] for name in NAMES}
    assert loading.types(rea, program) == PROGRAM_TYPES


@pytest.mark.parametrize("cpu", ["x86_64", "i686"])
def test_a_pdb_is_used_only_for_its_own_build(rea, tmp_path, cpu):
    program = loading.msvc_style_pe(tmp_path / "program.exe", cpu, [PROGRAM, LIBRARY], "/entry:main")
    pdb = program.with_suffix(".pdb")
    dump = output_of("llvm-pdbutil-19", "dump", "--symbols", "--globals", pdb)
    starts = [int(row["address"], 16) for row in rea.data("analyze", program)["layout"]]
    rows = re.findall(r"S_[GL](?:PROC|DATA)32 .*`(\w+)`\n.*addr = (\d+):(\d+)", dump)
    expected = {name: starts[int(section) - 1] + int(offset) for name, section, offset in rows}
    assert named(rea, program) == {name: expected[name] for name in NAMES}
    assert loading.types(rea, program) == PROGRAM_TYPES

    other = loading.msvc_style_pe(tmp_path / "other.exe", cpu, [LIBRARY, PROGRAM, EXCEPTIONS], "/entry:main")
    shutil.copy(other.with_suffix(".pdb"), pdb)
    assert named(rea, program)["halve"] is None
    assert "another build" in loading.gaps(rea, "search", program, "--kind", "symbols")


@pytest.mark.skipif(shutil.which("go") is None, reason="Go is not installed")
@pytest.mark.parametrize("platform", ["linux/amd64", "windows/386", "darwin/arm64"])
def test_a_stripped_go_program_names_its_functions(rea, tmp_path, platform):
    system, cpu = platform.split("/")
    environment = {**os.environ, "GOOS": system, "GOARCH": cpu, "CGO_ENABLED": "0"}
    whole, program = tmp_path / "whole", tmp_path / "program"
    output_of("go", "build", "-ldflags=-w", "-o", whole, SOURCES / "greeter.go", env=environment)
    output_of("go", "build", "-ldflags=-s -w", "-o", program, SOURCES / "greeter.go", env=environment)
    rows = re.findall(r"(\w+) [Tt] _?((?:main|runtime)\.[a-z]\w+)$", output_of("go", "tool", "nm", whole), re.MULTILINE)
    expected = {name: int(address, 16) for address, name in rows if name not in ("runtime.text", "runtime.etext")}
    assert "main.greeting" in expected
    found = {(item["name"], int(item["address"], 16)) for item in loading.items(rea, program, "symbols")}
    assert expected.items() <= found
    assert output_of("go", "env", "GOVERSION").strip() in rea.data("analyze", program)["toolchain"]


def library_exporting(folder, names):
    source = folder / "names.s"
    source.write_text("".join(f'.globl "{name}"\n"{name}": ret\n' for name in names))
    return built(folder / "names.o", "clang-19", "-c", source)


def test_each_scheme_is_demangled(rea, tmp_path):
    expected = {
        "_ZN6shapes7guardedEi": "shapes::guarded(int)",
        "_Z4packIJEEvDpT_": "void pack<>()",
        "_ZN5crate13Box$LT$u8$GT$3new17h0123456789abcdefE": "crate::Box<u8>::new",
        "_RNvC5crate4main": "crate::main",
        "_D5shape4areaZ": "shape.area",
        "_Zebra": "_Zebra",
    }
    exports = loading.items(rea, library_exporting(tmp_path, expected), "exports")
    assert {item.get("mangled", item["name"]): item["name"] for item in exports} == expected


def test_a_name_that_would_expand_without_end_stays_mangled(rea, tmp_path):
    digits = string.digits + string.ascii_uppercase
    doubling = "_Z1f1a1bIS_S_E" + "".join(f"S0_IS{digit}_S{digit}_E" for digit in digits[1:])
    # Each level is printed twice and then erased, as the expansion of an empty pack.
    erased = "_Z1fIJEEv1aIT_E" + "".join(f"DpS0_IS1_S{digit}_S{digit}_E" for digit in digits[2::2])
    rust, previous = "INvC1a1fTuuE", len("INvC1a1f")
    for _ in range(40):
        high, low = divmod(previous - 1, 62)
        reference = f"B{BASE_62[high]}{BASE_62[low]}_"
        rust, previous = f"{rust}T{reference}{reference}E", len(rust)
    names = [doubling, erased, f"_R{rust}E", "_Z1f" + "P" * 100_000 + "i"]
    exports = loading.items(rea, library_exporting(tmp_path, names), "exports")
    assert [item["name"][:100] for item in exports] == [name[:100] for name in names]


def test_of_several_names_the_public_one_is_shown(rea, tmp_path):
    source = tmp_path / "aliases.c"
    source.write_text('int __inner_put(void) { return 1; }\nint put(void) __attribute__((weak, alias("__inner_put")));')
    library = built(tmp_path / "aliases.so", "gcc", "-shared", "-nostdlib", source)
    [function] = loading.items(rea, library, "functions")
    assert (function["name"], function["aliases"]) == ("put", ["__inner_put"])
