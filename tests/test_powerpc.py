"""PowerPC programs, against their compiler's symbols and objdump."""

import json
import random
import re

import pytest

from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.corpus import Recipe, precision_and_recall
from tests.support.subjects import as_raw, items, subject
from tests.support.toolchains import SOURCES, TOOLCHAINS
from tests.test_discovery import reached_callees

PPC = "gcc-ppc"
BUILDS = ["-O2", "-O0", "-Os", "-O2 -fno-pie -no-pie", "-O2 -fpie", "-O2 -static"]


@pytest.mark.parametrize("flags", BUILDS)
def test_control_is_followed(rea, flags):
    program = subject(PPC, "control.c", flags, unwind_tables=False)
    cases = {program.at(f"case_{n}") for n in range(8)}
    for name, count in [("compared_switch", 8), ("masked_switch", 8), ("computed_goto", 3)]:
        assert reached_callees(program.function(rea, name)) & cases == {program.at(f"case_{n}") for n in range(count)}
    never_return = [
        name for name in ["die", "fail", "tail_caller"] if program.function(rea, name)["function"].get("no_return")
    ]
    assert never_return == ["die", "fail"]
    assert rea.data("function", program.path, "main")["function"]["address"] == program.at("main")


@pytest.mark.parametrize("flags", BUILDS)
def test_references_are_completed(rea, flags):
    program = subject(PPC, "data.c", flags)
    accesses = {user for user in program.users(rea, "counter") if user[0] in ("read", "write")}
    assert accesses == {("read", program.at("read_counter")), ("write", program.at("write_counter"))}
    assert ("address", program.at("address_of_numbers")) in program.users(rea, "numbers")
    assert ("pointer", program.at("handlers", 4)) in program.users(rea, "add_two")
    narrow = [row for row in items(rea, program.path, "strings") if "encoding" not in row]
    users = {row["value"]: [user["address"] for user in row["used_by"]] for row in narrow}
    assert users["seventy-seven"] == [program.at("under_pressure")]
    assert program.at("weekday") in users["Thursday"]
    rows = items(rea, program.path, "constants", "--pattern", "0x9e3779b9")
    assert program.at("large_constant") in [user["address"] for row in rows for user in row["used_by"]]


@pytest.mark.parametrize("flags", ["-fPIE", "-fpie", "-fno-pie -no-pie", "-fPIC -shared"])
def test_each_stub_is_named_as_the_linker_names_it(rea, tmp_path, flags):
    """Two object files give puts two stubs, each for its own r30."""
    program = tmp_path / "program"
    sources = [SOURCES / "control.c", FIXTURES / "patched.c"]
    output_of(
        "powerpc-linux-gnu-gcc",
        "-O2",
        *flags.split(),
        "-Wl,--emit-stub-syms,--allow-multiple-definition",
        *sources,
        "-o",
        program,
    )
    stubs = re.findall(r"^0*(\w+) t \S+\.plt_(?:pic|call)32\.(\w+)", output_of("llvm-nm-19", program), re.MULTILINE)
    assert len(stubs) > 5
    stripped = TOOLCHAINS[PPC].strip(program)
    rows = items(rea, stripped, "functions")
    found = {(row["address"][2:], row["name"].removesuffix("@plt")) for row in rows if row["origin"] == "stub"}
    # The linker gives a name to only one of an import's stubs.
    assert [name for _, name in found ^ set(stubs)] == ["puts"] * (flags in ("-fPIE", "-fPIC -shared"))
    callers = {
        row["function"]["address"] for row in rea.data("xrefs", stripped, "puts")["items"] if row["kind"] == "call"
    }
    symbols = dict(TOOLCHAINS[PPC].symbols(program))
    assert {hex(symbols[name]) for name in ["print_many", "patched_long_string"]} <= callers


@pytest.mark.parametrize("flags", ["-fno-pie", "-fPIE", "-fpie"])
def test_an_object_file_is_held_against_the_program(rea, tmp_path, flags):
    compiler = ["powerpc-linux-gnu-gcc", "-O2", "-fno-section-anchors", flags, FIXTURES / "patched.c"]
    output_of(*compiler, "-no-pie" if flags == "-fno-pie" else "-pie", "-o", tmp_path / "original")
    output_of(*compiler, "-DPATCH", "-c", "-o", tmp_path / "rewrite.o")
    for name in ["greet", "choose", "count_all", "scale", "patched_string", "patched_cases", "patched_import"]:
        status = rea.data("compare-functions", f"original#{name}", f"rewrite.o#{name}")["status"]
        assert status == ("changed" if name.startswith("patched_") else "unchanged"), name


def test_section_headers_are_not_needed(rea, tmp_path):
    program = subject(PPC, "control.c")
    output_of("llvm-objcopy-19", "--strip-sections", program.path, tmp_path / "headerless")
    dossier = rea.data("function", "headerless", program.at("compared_switch"))
    assert reached_callees(dossier) == {program.at(f"case_{n}") for n in range(8)}
    assert [row["value"] for row in rea.data("function", "headerless", program.at("print_many"))["strings"]] == [
        "again"
    ]


def test_the_old_plt_is_called_and_jumped_to(rea):
    program = subject(PPC, "control.c", "-O2 -mbss-plt -Wl,--bss-plt")
    assert [row["name"] for row in program.function(rea, "print_many")["callees"]] == ["puts"]
    assert [row["name"] for row in program.function(rea, "_start")["callees"]] == ["__libc_start_main"]


def test_small_data_is_reached_through_r13(rea, tmp_path):
    (tmp_path / "start.s").write_text(
        ".globl _start\n_start: lis 13, _SDA_BASE_@ha\naddi 13, 13, _SDA_BASE_@l\nb read_counter\n"
    )
    program, flags = tmp_path / "program", ["-O2", "-fno-pie", "-no-pie", "-msdata=sysv", "-nostartfiles"]
    output_of("powerpc-linux-gnu-gcc", *flags, tmp_path / "start.s", SOURCES / "data.c", "-o", program)
    assert "(r13)" in rea.data("function", program, "read_counter")["assembly"][0]["text"]
    rows = rea.data("xrefs", program, "counter")["items"]
    assert {("read", "read_counter"), ("write", "write_counter")} <= {
        (row["kind"], row["function"]["name"]) for row in rows
    }


def test_listings_agree_with_objdump(rea):
    program = subject(PPC, "control.c")
    for name in ["main", "compared_switch", "print_many"]:
        listing = output_of(
            "powerpc-linux-gnu-objdump", "--no-show-raw-insn", f"--disassemble={name}", program.original
        )
        expected = re.findall(r"^ +(\w+):\t([\w.]+)", listing, re.MULTILINE)
        lines = program.function(rea, name)["assembly"]
        assert [(line["address"][2:], line["text"].split()[0]) for line in lines] == expected
    texts = [line["text"] for line in program.function(rea, "main")["assembly"]]
    assert f"bl {program.at('call_hook')}" in texts
    assert re.fullmatch(r"stwu r1, -0x\w+\(r1\)", texts[0])


@pytest.mark.parametrize("recipe", [Recipe(PPC, "libc.a", "-static"), Recipe(PPC, "stb_images.c", "-Os")], ids=str)
def test_function_starts_agree_with_the_compiler(rea, tmp_path, recipe):
    for sample in recipe.build(tmp_path):
        assert len(sample.starts) > 200
        assert min(precision_and_recall(sample.starts, items(rea, sample.path, "functions"))) >= 0.97


def test_raw_code_is_decoded_and_noise_is_not(rea, tmp_path):
    program, code = subject(PPC, "control.c", "-O2 -fno-pie -no-pie"), tmp_path / "code"
    output_of("powerpc-linux-gnu-objcopy", "-O", "binary", "--only-section=.text", program.original, code)
    base = re.search(r"\.text +\w+ +(\w+)", output_of("powerpc-linux-gnu-objdump", "-h", program.original))[1]
    dossier = rea.data(
        "function", code, program.at("tail_caller"), "--load", json.dumps({"architecture": "ppc", "base": f"0x{base}"})
    )
    assert {row["address"] for row in dossier["callees"]} == {program.at("case_3"), program.at("tail_target")}
    code.write_bytes(random.Random(1).randbytes(1 << 20))
    assert sum(row["size"] for row in items(rea, code, "functions", *as_raw("ppc"))) < (1 << 20) // 50


def test_tools_that_need_semantics_refuse(rea):
    program = subject(PPC, "control.c")
    assert "no decompiler for ppc" in rea.run("decompile", program.path, "main").stderr
    assert rea.error("emulate-function", program.path, "main")["code"] == "capability_unavailable"
    assert "no decompiler for ppc" in str(program.function(rea, "main")["facet_availability"])
