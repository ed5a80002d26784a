"""References in stripped programs, against what the source does and where the compiler's symbols say it is."""

import pytest

from tests.support.commands import output_of
from tests.support.subjects import items, subject
from tests.support.toolchains import DESKTOP

EVERY_BUILD = [
    *((name, "-O2") for name in DESKTOP),
    ("gcc-x64", "-O2 -fno-pie -no-pie"),
    ("gcc-x86", "-O2 -fno-pie -no-pie"),
    ("clang-x86", "-O0"),
    ("clang-arm64", "-O0"),
]


@pytest.mark.parametrize(("toolchain", "flags"), EVERY_BUILD)
def test_references_have_kinds(rea, toolchain, flags):
    program = subject(toolchain, "data.c", flags)
    accesses = {user for user in program.users(rea, "counter") if user[0] in ("read", "write")}
    assert accesses == {("read", program.at("read_counter")), ("write", program.at("write_counter"))}
    assert ("address", program.at("address_of_numbers")) in program.users(rea, "numbers")
    pointer_size = 4 if toolchain.endswith("x86") else 8
    assert ("pointer", program.at("handlers", pointer_size)) in program.users(rea, "add_two")


@pytest.mark.parametrize(("toolchain", "flags"), EVERY_BUILD)
def test_strings_are_traced_to_their_functions(rea, toolchain, flags):
    program = subject(toolchain, "data.c", flags)
    users = {row["value"]: [user["address"] for user in row["used_by"]] for row in items(rea, program.path, "strings")}
    assert users["seventy-seven"] == [program.at("under_pressure")]
    assert program.at("middle_of_greeting") in users["well, hello there"]
    assert program.at("colour") in users["navy blue"]
    assert program.at("weekday") in users["Thursday"]


@pytest.mark.parametrize(("flags", "confidence"), [("-O2", None), ("-O2 -fno-pie -no-pie", "inferred")])
def test_a_pointer_with_no_relocation_is_inferred(rea, flags, confidence):
    program = subject("gcc-x64", "data.c", flags)
    rows = rea.data("xrefs", program.path, program.at("add_two"))["items"]
    assert [row.get("confidence") for row in rows if row["kind"] == "pointer"] == [confidence]


@pytest.mark.parametrize("toolchain", ["gcc-x64", "gcc-arm64", "mingw-x64", "mach-o-arm64"])
def test_a_vtable_points_to_its_methods(rea, toolchain):
    program = subject(toolchain, "exceptions.cpp")
    assert ("pointer", program.at("_ZTV5Shape", 16)) in program.users(rea, "_ZNK5Shape7cornersEv")


@pytest.mark.parametrize(
    ("toolchain", "flags"),
    [
        *((name, "-O2") for name in DESKTOP),
        *((name, "-O2 -fno-plt") for name in ["gcc-x64", "gcc-x86", "gcc-arm64", "clang-x64"]),
        ("gcc-x64", "-O2 -fcf-protection -Wl,-z,ibtplt"),
    ],
)
def test_calls_reach_imports_by_name(rea, toolchain, flags):
    program = subject(toolchain, "control.c", flags)
    calls = [row for row in rea.data("xrefs", program.path, "puts")["items"] if row["kind"] == "call"]
    assert {row["function"]["address"] for row in calls} == {program.at("print_many")}
    assert program.function(rea, "die")["function"]["no_return"]


@pytest.mark.parametrize("toolchain", ["gcc-x64", "gcc-x86", "gcc-arm64"])
def test_a_library_reaches_its_own_exports_through_stubs_and_slots(rea, toolchain):
    library = subject(toolchain, "data.c", "-O2 -fPIC -shared")
    assert "<read_counter@plt>" in output_of("llvm-objdump-19", "--disassemble-symbols=main", library.original)
    assert ("call", library.at("main")) in library.users(rea, "read_counter")
    assert ("write", library.at("write_counter")) in library.users(rea, "counter")
    assert {"read_counter@plt", "counter@got"} <= {row["name"] for row in items(rea, library.path, "symbols")}


@pytest.mark.parametrize("toolchain", ["gcc-x64", "gcc-x86", "gcc-arm64"])
def test_a_constant_is_found_however_it_is_built(rea, toolchain):
    program = subject(toolchain, "data.c")
    rows = items(rea, program.path, "constants", "--pattern", "0x9e3779b9")
    assert program.at("large_constant") in [user["address"] for row in rows for user in row["used_by"]]
    assert items(rea, program.path, "constants", "--pattern", "0x9e3779ba") == []
