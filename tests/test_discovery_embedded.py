"""MIPS, ARM, Thumb and RISC-V programs, stripped, against their symbols and against binutils."""

import random
import re

import pytest

from tests.support.commands import output_of
from tests.support.corpus import Recipe, precision_and_recall
from tests.support.subjects import as_raw, items, subject
from tests.support.toolchains import BARE_METAL, SOURCES, TOOLCHAINS
from tests.test_discovery import reached_callees

LINUX = ["gcc-mips", "gcc-mipsel", "gcc-arm", "gcc-thumb", "gcc-riscv64"]
LINUX_BUILDS = [
    *((name, "-O2") for name in LINUX),
    *((name, "-O2 -fno-pie -no-pie") for name in ["gcc-mips", "gcc-arm", "gcc-thumb", "gcc-riscv64"]),
    *((name, "-O0") for name in ["gcc-mipsel", "gcc-thumb", "gcc-riscv64"]),
    ("gcc-mipsel", "-Os -fno-pie -no-pie -mplt"),
    ("gcc-mips", "-O2 -mbranch-likely"),
]
EVERY_BUILD = [*LINUX_BUILDS, *((name, "-O2") for name in BARE_METAL), ("gcc-cortex-m0", "-Os")]


@pytest.mark.parametrize(("toolchain", "flags"), EVERY_BUILD)
def test_jump_tables_lead_to_every_case(rea, toolchain, flags):
    # On MIPS, GCC would merge calls of different functions into one through a register.
    program = subject(toolchain, "control.c", flags + (" -fno-crossjumping" if "mips" in toolchain else ""))
    cases = [program.at(f"case_{n}") for n in range(8)]
    for name, count in [("compared_switch", 8), ("masked_switch", 8), ("computed_goto", 3)]:
        reply = rea.json("function", program.path, program.at(name), "--facets", '["cfg", "callees"]', "--all")
        assert reached_callees(reply["data"]) & set(cases) == set(cases[:count]), name
        assert max(len(block["successors"]) for block in reply["data"]["cfg"]) <= 14, name
        assert "unresolved" not in str(reply["coverage"]), name


@pytest.mark.parametrize(("toolchain", "flags"), EVERY_BUILD)
def test_references_and_strings(rea, toolchain, flags):
    program = subject(toolchain, "data.c", flags)
    accesses = {user for user in program.users(rea, "counter") if user[0] in ("read", "write")}
    assert accesses == {("read", program.at("read_counter")), ("write", program.at("write_counter"))}
    assert ("address", program.at("address_of_numbers")) in program.users(rea, "numbers")
    assert ("pointer", program.at("handlers", 8 if toolchain.endswith("64") else 4)) in program.users(rea, "add_two")
    users = {row["value"]: [user["address"] for user in row["used_by"]] for row in items(rea, program.path, "strings")}
    assert users["seventy-seven"] == [program.at("under_pressure")]
    assert program.at("middle_of_greeting") in users["well, hello there"]


@pytest.mark.parametrize("has_sections", [True, False])
@pytest.mark.parametrize(("toolchain", "flags"), LINUX_BUILDS)
def test_main_and_imports_are_named(rea, toolchain, flags, has_sections):
    program = subject(toolchain, "control.c", flags)
    path = program.path if has_sections else program.toolchain.strip_to_segments(program.path)
    assert rea.data("function", path, "main")["function"]["address"] == program.at("main")
    uses = rea.data("xrefs", path, "puts")["items"]
    assert {row["function"]["address"] for row in uses if row["kind"] == "call"} == {program.at("print_many")}
    assert all(re.match("jal|bl", row["instruction"]) for row in uses if row["kind"] == "call")
    for name, never_returns in [("die", True), ("fail", True), ("tail_caller", False)]:
        assert rea.data("function", path, program.at(name))["function"].get("no_return", False) == never_returns, name


@pytest.mark.parametrize("toolchain", ["gcc-mips", "gcc-thumb", "gcc-riscv64"])
def test_a_library_reaches_its_own_exports(rea, toolchain):
    library = subject(toolchain, "data.c", "-O2 -fPIC -shared")
    assert ("call", library.at("main")) in library.users(rea, "read_counter")
    assert ("write", library.at("write_counter")) in library.users(rea, "counter")


@pytest.mark.parametrize("toolchain", ["gcc-mips", "gcc-arm", "gcc-thumb", "clang-cortex-m0", "clang-riscv32"])
def test_a_constant_is_found_however_it_is_built(rea, toolchain):
    program = subject(toolchain, "data.c")
    rows = items(rea, program.path, "constants", "--pattern", "0x9e3779b9")
    assert program.at("large_constant") in [user["address"] for row in rows for user in row["used_by"]]
    assert items(rea, program.path, "constants", "--pattern", "0x9e3779ba") == []


@pytest.mark.parametrize("toolchain", LINUX)
@pytest.mark.parametrize("name", ["computed_goto", "compared_switch", "with_cold_part"])
def test_a_listing_has_the_instructions_that_objdump_sees(rea, toolchain, name):
    """With the delay slots, and without the literals and tables that mapping symbols mark."""
    program = subject(toolchain, "control.c")
    command = [f"{program.toolchain.binutils}objdump", "-z", "--no-show-raw-insn", f"--disassemble={name}"]
    rows = re.findall(r"^ +(\w+):\t([^.\s]\S*)", output_of(*command, program.original), re.MULTILINE)
    listed = {line["address"]: line["text"] for line in program.function(rea, name)["assembly"]}
    assert {f"0x{at}" for at, mnemonic in rows if mnemonic != "nop"} <= listed.keys() <= {f"0x{at}" for at, _ in rows}
    assert "(bad)" not in listed.values()


@pytest.mark.parametrize(
    ("toolchain", "flags"),
    [
        ("gcc-mips", "-fno-pie -mno-abicalls"),
        ("gcc-mipsel", "-fno-pie -mno-abicalls -mlong-calls"),
        ("gcc-arm", "-fno-pie"),
        ("gcc-thumb", "-fno-pie"),
        ("gcc-thumb", "-fPIC"),
        ("gcc-riscv64", "-fno-pie"),
        ("gcc-riscv64", "-fPIC"),
        ("clang-riscv32", ""),
    ],
)
def test_an_object_file_is_linked(rea, tmp_path, toolchain, flags):
    """With the options of kernel modules, among others."""
    tools = TOOLCHAINS[toolchain]
    for name in ["data", "control"]:
        options = f"{tools.compile_flags} -O2 -g {flags}".split()
        output_of(*tools.compiler.split(), *options, "-c", SOURCES / f"{name}.c", "-o", tmp_path / name)

    def users(target, name, kind):
        reply = rea.json("xrefs", tmp_path / target, name, "--all")
        assert "not applied" not in str(reply["coverage"])
        return {row["function"]["name"] for row in reply["data"]["items"] if row["kind"] == kind}

    assert users("data", "counter", "write") == {"write_counter"}
    assert users("data", "read_counter", "call") == {"main"}
    assert users("control", "puts", "call") == {"print_many"}
    strings = {row["value"]: row["used_by"] for row in items(rea, tmp_path / "data", "strings")}
    assert [user["name"] for user in strings["seventy-seven"]] == ["under_pressure"]
    dossier = rea.data("function", tmp_path / "control", "compared_switch")
    assert len(reached_callees(dossier)) == 8


def assembled(folder, toolchain, text):
    """Raw code for the base that `as_raw` gives, and its labels."""
    source, unit, code = folder / "code.s", folder / "code.o", folder / "code"
    source.write_text(text)
    output_of(*TOOLCHAINS[toolchain].compiler.split(), "-c", source, "-o", unit)
    output_of("llvm-objcopy-19", "-O", "binary", "--only-section=.text", unit, code)
    return code, {name: hex(0x10000 + offset) for name, offset in TOOLCHAINS[toolchain].symbols(unit)}


def test_a_delay_slot_ends_the_block_of_its_branch(rea, tmp_path):
    text = """.set noreorder
        entry: beqz $a0, other
               lui $a0, 1
        next:  jr $ra
        first: addiu $v0, $a0, 0x40
        other: jr $ra
        second: lw $v0, 0x44($a0)
        end:   .space 64"""
    code, at = assembled(tmp_path, "gcc-mips", text)
    dossier = rea.data("function", code, at["entry"], *as_raw("mips"))
    assert [(block["start"], block["end"], block["successors"]) for block in dossier["cfg"]] == [
        (at["entry"], at["next"], [at["next"], at["other"]]),
        (at["next"], at["other"], []),
        (at["other"], at["end"], []),
    ]
    references = [(row["at"], row["kind"], row["address"]) for row in dossier["references"]]
    assert references == [(at["first"], "address", "0x10040"), (at["second"], "read", "0x10044")]


def test_a_call_returns_though_its_caller_then_saves_t9(rea, tmp_path):
    text = """.set noreorder
        entry: move $t0, $ra
               bal leaf
               nop
               sw $t9, 0($sp)
               move $ra, $t0
               jr $ra
               nop
        leaf:  jr $ra
               nop"""
    code, at = assembled(tmp_path, "gcc-mips", text)
    dossier = rea.data("function", code, at["entry"], *as_raw("mips"))
    assert dossier["cfg"][-1]["end"] == at["leaf"]


def test_an_if_then_block_and_a_change_of_instruction_set(rea, tmp_path):
    text = """.syntax unified
        .arm
        entry: push {lr}
               blx inner
               pop {pc}
        .thumb
        inner: cmp r0, #1
               itt eq
               addeq r0, r0, #2
               bxeq lr
        rest:  ldr r0, pool
               bx lr
        pool:  .word 0x12345678"""
    code, at = assembled(tmp_path, "gcc-arm", text)
    dossier = rea.data("function", code, at["inner"], *as_raw("arm"))
    expected = ["cmp r0, #0x1", "itt eq", "addeq r0, #0x2", "bxeq lr", f"ldr r0, [{at['pool']}]", "bx lr"]
    assert [line["text"] for line in dossier["assembly"]] == expected
    assert [(b["start"], b["successors"]) for b in dossier["cfg"]] == [(at["inner"], [at["rest"]]), (at["rest"], [])]
    assert [caller["address"] for caller in dossier["callers"]] == [at["entry"]]


def test_the_instruction_set_of_code_that_nothing_calls_is_told_by_its_look(rea, tmp_path):
    text = """.syntax unified
        .arm
        entry: push {lr}
               blx called
               pop {pc}
        mostly_conditional:
               cmp r0, #4
               movls r3, #1
               addls r0, r3, r0
               movhi r0, #0
               bx lr
        .thumb
        reads_as_arm_return:
               push {r4, r5}
               ldrd r5, r3, [r0, #8]
               adds r0, r5, r3
               pop {r4, r5}
        called: bx lr"""
    code, at = assembled(tmp_path, "gcc-arm", text)
    for name, first in [("mostly_conditional", "cmp r0, #0x4"), ("reads_as_arm_return", "push {r4, r5}")]:
        assert rea.data("function", code, at[name], *as_raw("arm"))["assembly"][0]["text"] == first


@pytest.mark.parametrize(("toolchain", "flags"), EVERY_BUILD)
def test_code_that_has_only_moved_is_unchanged(rea, tmp_path, toolchain, flags):
    text = (SOURCES / "data.c").read_text()
    ahead = 'char room[70000] = {1}; const char* volatile first = "a text before the others";\n'
    ahead += "int new_function(int n) { return putchar(room[n]) + fputs(first, stdout); }\n"
    patched = text.replace("volatile int counter", ahead + "volatile int counter").replace("0x9e3779b9", "0x9e3779bb")
    builds = []
    for name, code in [("old", text), ("new", patched)]:
        (tmp_path / f"{name}.c").write_text(code)
        builds.append(
            TOOLCHAINS[toolchain].build(tmp_path / name, tmp_path / f"{name}.c", f"{flags} -fdata-sections", flags)
        )
    status = {row.get("name"): row["status"] for row in rea.data("compare-artifacts", *builds)["functions"]}
    moved = ["read_counter", "write_counter", "address_of_numbers", "colour", "weekday", "middle_of_greeting"]
    assert {name: status[name] for name in moved} == dict.fromkeys(moved, "unchanged")
    assert (status["large_constant"], status["new_function"]) == ("changed", "added")
    # clang puts the constant in main too.
    assert status["main"] == ("changed" if toolchain.startswith("clang") else "unchanged")


@pytest.mark.parametrize(
    "recipe",
    [
        *(Recipe(name, "libc.a", "-static") for name in ["gcc-mips", "gcc-thumb", "gcc-riscv64"]),
        *(Recipe(name, "stb_sound.c", "-Os") for name in ["clang-cortex-m0", "clang-riscv32"]),
        Recipe("gcc-arm", "stb_sound.c", "-O2"),
    ],
    ids=str,
)
def test_function_starts_agree_with_the_compiler(rea, tmp_path, recipe):
    for sample in recipe.build(tmp_path):
        assert len(sample.starts) > 150
        assert min(precision_and_recall(sample.starts, items(rea, sample.path, "functions"))) >= 0.97


@pytest.mark.parametrize("architecture", ["mips", "mipsel", "arm", "thumb", "riscv32", "riscv64"])
def test_random_bytes_are_left_unclaimed(rea, tmp_path, architecture):
    noise = tmp_path / "noise"
    noise.write_bytes(random.Random(1).randbytes(1 << 18))
    reply = rea.json("search", noise, "--kind", "functions", "--all", *as_raw(architecture))
    assert sum(row["size"] for row in reply["data"]["items"]) < (1 << 18) // 50
    assert reply["coverage"]["status"] != "complete"


@pytest.mark.parametrize("toolchain", ["gcc-mips", "gcc-arm", "gcc-thumb", "gcc-riscv64"])
@pytest.mark.parametrize("is_linked", [True, False])
def test_damaged_code_and_relocations_are_still_compared(rea, tmp_path, toolchain, is_linked):
    program = subject(toolchain, "control.c")
    original = program.path if is_linked else program.original.with_suffix(".o")
    generator = random.Random(2)
    for attempt in range(4):
        data = bytearray(original.read_bytes())
        for _ in range(100):
            data[generator.randrange(0x400, len(data) - 0x800)] = generator.randrange(256)
        damaged = tmp_path / f"damaged-{attempt}"
        damaged.write_bytes(data)
        assert rea.data("compare-artifacts", original, damaged)["status"] == "changed"
