"""Functions and their graphs in stripped programs, against the symbols of the same programs before stripping."""

import random
import re

import pytest

from tests.support.cli import Cli
from tests.support.commands import output_of
from tests.support.subjects import as_raw, items, subject
from tests.support.toolchains import DESKTOP, SOURCES, TOOLCHAINS

GCC = ["gcc-x64", "gcc-x86", "gcc-arm64"]
EVERY_BUILD = [
    *((name, "-O2") for name in DESKTOP),
    ("gcc-x64", "-O0"),
    ("gcc-x86", "-O0 -fno-pie -no-pie"),
    ("clang-x64", "-O2 -fno-pie -no-pie"),
    ("clang-arm64", "-O0"),
    ("clang-x86", "-O0 -fno-pie -no-pie"),
]


def reached_blocks(dossier):
    blocks = {block["start"]: block for block in dossier["cfg"]}
    reached, pending = {}, [dossier["function"]["address"]]
    while pending:
        start = pending.pop()
        if start not in reached:
            reached[start] = blocks[start]
            pending += blocks[start]["successors"]
    return list(reached.values())


def reached_callees(dossier):
    """Those called from a block that the graph leads to from the entry."""
    ranges = [range(int(block["start"], 16), int(block["end"], 16)) for block in reached_blocks(dossier)]
    return {row["address"] for row in dossier["callees"] if any(int(row["at"], 16) in span for span in ranges)}


def own_starts(rea, path):
    return {int(row["address"], 16) for row in items(rea, path, "functions") if row["origin"] != "stub"}


@pytest.mark.parametrize(("toolchain", "flags"), EVERY_BUILD)
def test_jump_tables_lead_to_every_case(rea, toolchain, flags):
    program = subject(toolchain, "control.c", flags, unwind_tables=False)
    for name, count in [("compared_switch", 8), ("masked_switch", 8), ("computed_goto", 3)]:
        dossier = program.function(rea, name)
        cases = {program.at(f"case_{n}") for n in range(8)}
        assert reached_callees(dossier) & cases == {program.at(f"case_{n}") for n in range(count)}, name
        assert max(len(block["successors"]) for block in dossier["cfg"]) <= 13, name
        reply = rea.json("function", program.path, program.at(name), "--facets", '["cfg"]')
        assert "unresolved" not in str(reply["coverage"]), name


@pytest.mark.parametrize("toolchain", DESKTOP)
def test_functions_are_found_without_tables(rea, toolchain):
    program = subject(toolchain, "control.c", "-O2", unwind_tables=False)
    written = set(re.findall(r"^(?:APART .* |int )(\w+)\(.*\{", (SOURCES / "control.c").read_text(), re.MULTILINE))
    assert len(written) > 10
    starts = own_starts(rea, program.path)
    assert {program.symbols[name] for name in written} <= starts
    # glibc's start-up code for x86 and AArch64 has one routine that is not marked as a function.
    unmarked = 1 if toolchain.endswith(("x86", "arm64")) and program.toolchain.format == "elf" else 0
    assert len(starts - program.toolchain.function_starts(program.original).keys()) <= unmarked


@pytest.mark.parametrize("toolchain", DESKTOP)
def test_no_return_tail_calls_and_unresolved_calls(rea, toolchain):
    program = subject(toolchain, "control.c", "-O2", unwind_tables=False)
    for name, never_returns in [("die", True), ("fail", True), ("fail_again", True), ("tail_caller", False)]:
        assert program.function(rea, name)["function"].get("no_return", False) == never_returns, name
    # clang makes no tail calls in 32-bit position-independent code.
    kind = "call" if toolchain == "clang-x86" else "jump"
    assert program.users(rea, "tail_target") == {(kind, program.at("tail_caller"))}

    def gaps(name):
        return str(rea.json("function", program.path, program.at(name), "--facets", '["callees"]')["coverage"]["gaps"])

    assert "unresolved" in gaps("call_hook")
    assert "unresolved" not in gaps("print_many")


@pytest.mark.parametrize("toolchain", GCC)
def test_error_returns_unless_its_status_is_known_to_be_set(rea, toolchain):
    program = subject(toolchain, "error_status.c")
    no_return = {
        name: program.function(rea, name)["function"].get("no_return") for name in ["fatal", "warning", "either"]
    }
    assert no_return == {"fatal": True, "warning": None, "either": None}


@pytest.mark.parametrize("unwind_tables", [True, False])
@pytest.mark.parametrize("toolchain", ["gcc-x64", "gcc-x86", "mingw-x64", "mingw-x86"])
def test_a_cold_part_belongs_to_its_function(rea, toolchain, unwind_tables):
    program = subject(toolchain, "control.c", "-O2", unwind_tables=unwind_tables)
    dossier = program.function(rea, "with_cold_part.cold")
    assert dossier["function"]["address"] == program.at("with_cold_part")
    assert dossier["assembly"][0]["address"] == program.at("with_cold_part")
    assert program.at("complain") in reached_callees(dossier)
    assert program.symbols["with_cold_part.cold"] not in own_starts(rea, program.original)


@pytest.mark.parametrize("toolchain", ["gcc-x64", "gcc-arm64", "clang-x64", "mingw-x64", "mach-o-x64", "mach-o-arm64"])
def test_landing_pads_are_in_the_graph(rea, toolchain):
    program = subject(toolchain, "exceptions.cpp")
    assert program.at("only_in_handler") in reached_callees(program.function(rea, "guarded"))


@pytest.mark.parametrize(("toolchain", "flags"), [*EVERY_BUILD, *((name, "-O2 -static") for name in GCC)])
def test_main_is_named(rea, toolchain, flags):
    program = subject(toolchain, "control.c", flags, unwind_tables=False)
    assert rea.data("function", program.path, "main")["function"]["address"] == program.at("main")


@pytest.mark.parametrize("linking", ["-static", "-pie"])
def test_main_is_named_under_musl(rea, tmp_path, linking):
    program = tmp_path / "program"
    output_of("musl-gcc", "-O2", linking, SOURCES / "empty.c", "-o", program)
    toolchain = TOOLCHAINS["gcc-x64"]
    function = rea.data("function", toolchain.strip(program), "main")["function"]
    assert function["address"] == hex(dict(toolchain.symbols(program))["main"])


@pytest.mark.parametrize("toolchain", GCC)
def test_section_headers_are_not_needed(rea, tmp_path, toolchain):
    program = subject(toolchain, "control.c")
    headerless = tmp_path / "headerless"
    output_of("llvm-objcopy-19", "--strip-sections", program.path, headerless)
    assert own_starts(rea, headerless) == own_starts(rea, program.path)
    assert rea.data("function", headerless, "main")["function"]["address"] == program.at("main")
    assert [row["name"] for row in rea.data("function", headerless, program.at("die"))["callees"]][-1] == "exit"


@pytest.mark.parametrize("toolchain", GCC)
def test_a_listing_has_the_instructions_that_objdump_sees(rea, toolchain):
    program = subject(toolchain, "control.c")
    listing = output_of(f"{program.toolchain.binutils}objdump", "-w", "--disassemble=main", program.original)
    expected = [f"0x{address}" for address in re.findall(r"^ +(\w+):\t", listing, re.MULTILINE)]
    lines = program.function(rea, "main")["assembly"]
    assert [line["address"] for line in lines] == expected
    assert any(line["text"] in (f"call {program.at('call_hook')}", f"bl {program.at('call_hook')}") for line in lines)


def test_a_two_level_table_among_the_code(rea, tmp_path):
    unit, code = tmp_path / "unit.o", tmp_path / "code"
    output_of("as", SOURCES / "two_level_switch.s", "-o", unit)
    output_of("objcopy", "-O", "binary", "--only-section=.text", unit, code)
    labels = {name: 0x10000 + offset for name, offset in TOOLCHAINS["gcc-x64"].symbols(unit)}
    dossier = rea.data("function", code, "0x10000", *as_raw("x86_64"))
    assert [hex(labels[name]) for name in ["first", "second", "third"]] in [b["successors"] for b in dossier["cfg"]]
    assert int(dossier["assembly"][-1]["address"], 16) < labels["cases"]
    assert len(items(rea, code, "functions", *as_raw("x86_64"))) == 1


@pytest.mark.parametrize("unwind_tables", [False, True])
def test_the_facts_are_the_same_at_any_number_of_jobs(tmp_path, unwind_tables):
    # The whole C++ library has classes, and enough functions that every shared step takes a second thread.
    (tmp_path / "whole.cpp").write_text("int main() {}")
    path = tmp_path / "whole"
    library = ["-Wl,--whole-archive", "-lstdc++", "-Wl,--no-whole-archive", "-lm"]
    output_of("gcc", "-static", "-o", path, tmp_path / "whole.cpp", *library)
    path = TOOLCHAINS["gcc-x64"].strip(path, unwind_tables=unwind_tables)
    replies = [Cli(tmp_path / str(jobs)).json("search", path, "--all", "--jobs", jobs) for jobs in (1, 7)]
    assert len(replies[0]["data"]["items"]) > 4000
    assert replies[0] == replies[1]


@pytest.mark.parametrize("architecture", ["x86_64", "x86", "aarch64"])
def test_random_bytes_are_left_unclaimed(rea, tmp_path, architecture):
    noise = tmp_path / "noise"
    noise.write_bytes(random.Random(1).randbytes(1 << 20))
    reply = rea.json("search", noise, "--kind", "functions", "--all", *as_raw(architecture))
    assert sum(row["size"] for row in reply["data"]["items"]) < (1 << 20) // 50
    assert reply["coverage"]["status"] != "complete"
