"""MIPS, ARM and RISC-V read as x86-64 does, and their code for bare metal behaves the same when compiled again."""

import re
from functools import cache

import pytest

from tests.support import behaviour
from tests.support.c_text import pseudocode_functions
from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.loading import built, objects
from tests.support.native_builds import EMBEDDED_ARCHITECTURES, SHARED, Build, cached, run

IDIOMS = behaviour.SOURCES / "processors/idioms.c"
BARE = behaviour.SOURCES / "processors/bare.c"
EXPECTED = {
    "by_seven": "return a1 / 7;",
    "quotient": "return a1 / a2 + 1;",
    "is_same": "return a1 == a2;",
    "shifted": "return a1 << a2;",
    "scaled_sum": "double scaled_sum(double a1, double a2) {\n  return (a1 + a2) * a2;",
    "difference": "i64 difference(i64 a1, i64 a2) {\n  return a1 - a2 - 5;",
    "product": "return a1 * a2;",
    "mixed": "(a1 >> 31)",
    "find": "a1 = a1->p0",
    "report": ', 64, "%s %f", a1, a2);',
    "handle": 'strncmp(a1, "PING ", 5)',
}
FIXED_PROGRAM = ["-fno-pie", "-no-pie", "-rdynamic"]


@cache
def idioms(architecture, *flags):
    build = Build(architecture, "gcc", "O2")
    return cached(lambda folder: build.make_stripped(folder, *flags, IDIOMS), build.identity, flags, IDIOMS)


@pytest.mark.parametrize("flags", [SHARED, FIXED_PROGRAM], ids=["library", "program"])
@pytest.mark.parametrize("architecture", EMBEDDED_ARCHITECTURES)
def test_idioms_come_back_from_a_stripped_file(rea, architecture, flags):
    file = idioms(architecture, *flags, "-fstack-protector-strong") / "original"
    functions = dict(pseudocode_functions(rea.text("decompile", file)))
    for name, expected in EXPECTED.items():
        assert expected in functions[name]
        assert not re.search("limitation|undefined|stack_chk|goto|sub_", functions[name])
    assert "system(a1 + 5) + 1" in functions["handle"]
    # This time the interfaces come from the cache.
    assert dict(pseudocode_functions(rea.text("decompile", file))) == functions


@pytest.mark.parametrize("architecture", ["mips", "thumb", "armel", "riscv64"])
def test_debug_information_names_parameters_and_locals(rea, architecture):
    functions = dict(pseudocode_functions(rea.text("decompile", idioms(architecture, "-g", *SHARED) / "named")))
    assert functions["find"].startswith("node *find(node *list, int key)")
    assert 'snprintf(line, 64, "%s %f", name, share);' in functions["report"]
    assert "return a / b + 1;" in functions["quotient"]


def test_a_routine_with_no_name_is_an_assumption_that_can_be_switched_off(rea):
    file = idioms("thumb", *SHARED, "-fstack-protector-strong")
    assumed = "is taken to be __divsi3"
    assert assumed in rea.text("function", file / "original", "quotient")
    assert assumed not in rea.text("function", file / "named", "quotient")
    assert "sub_" in rea.text("decompile", file / "original", "quotient", "--without-rule", "arithmetic-routines")


def test_a_function_that_only_resembles_division_stays_a_call(rea, tmp_path):
    source = tmp_path / "near.c"
    source.write_text("""
        static __attribute__((noinline)) int or_zero(int a, int b) { return b ? a / b : 0; }
        int share(int a, int b) { return or_zero(a, b) + 1; }
    """)
    Build("thumb", "gcc", "O2").make_stripped(tmp_path, *SHARED, source)
    assert re.search(r"return sub_\w+\(a1, a2\) \+ 1;", rea.text("decompile", tmp_path / "original", "share"))


@pytest.mark.parametrize(
    ("emulator", "compiler"),
    [
        ("qemu-riscv32", "clang-19 --target=riscv32-none-elf -march=rv32imac -fuse-ld=lld -Wl,--no-relax"),
        ("qemu-riscv32", "clang-19 --target=riscv32-none-elf -march=rv32gc -mabi=ilp32d -fuse-ld=lld"),
        ("qemu-riscv64", "riscv64-linux-gnu-gcc -msave-restore -Wl,--defsym=__global_pointer$=0"),
        ("qemu-arm", "clang-19 --target=thumbv7em-none-eabihf -mcpu=cortex-m4 -fuse-ld=lld"),
        ("qemu-arm", "arm-linux-gnueabi-gcc -mthumb"),
    ],
    ids=["rv32imac", "rv32gc", "rv64-save-restore", "cortex-m4", "thumb-1"],
)
def test_code_for_bare_metal_behaves_the_same(rea, tmp_path, emulator, compiler):
    command = [*compiler.split(), "-w", "-ffreestanding", "-nostdlib", "-static", "-fno-pie"]
    start = built(tmp_path / "start.o", *command, "-O1", "-DSTART", "-c", BARE)
    libraries = [] if "clang" in compiler else ["-lgcc"]
    original = built(tmp_path / "original", *command, "-Os", BARE, start, *libraries)
    output_of("llvm-strip-19", "--keep-symbol=work", "--strip-all", original)
    (tmp_path / "again.c").write_text(code := rea.text("decompile", original, "work", "--compilable"))
    again = built(tmp_path / "again", *command, tmp_path / "again.c", start, *libraries)
    expected = run("x64", emulator, original)
    assert (expected.status, len(expected.output)) == (0, 320)
    assert run("x64", emulator, again) == expected
    assert "limitation" not in code


def test_a_cortex_m_image_shows_its_devices_and_text(rea, tmp_path):
    (unit,) = objects(tmp_path, "thumbv7m-none-eabi", [FIXTURES / "firmware/thermostat.c"], "-Os")
    script = FIXTURES / "firmware/flash.ld"
    program = built(tmp_path / "thermostat.elf", "ld.lld-19", "--defsym=flash=0x8000000", "-T", script, unit)
    output_of("llvm-objcopy-19", "-O", "ihex", program, image := tmp_path / "thermostat.hex")
    code = rea.text("decompile", image)
    assert re.search(r"\*\(volatile u32\*\)0x40004404 = ", code)
    assert "(*(volatile u32*)0x4001204c)" in code
    assert '("overheated: heater off\\n");' in code


def test_a_read_of_a_device_stays_though_its_value_is_not_used(rea, tmp_path):
    source = tmp_path / "clear.c"
    source.write_text("int _start(int* p) { *(volatile int*)0x40004400; *(volatile int*)0x40004400; return *p; }")
    program = built(tmp_path / "clear", "ld.lld-19", *objects(tmp_path, "thumbv6m-none-eabi", [source]))
    assert rea.text("decompile", program, "_start").count("  *(volatile u32*)0x40004400;\n") == 2


def test_the_halves_of_an_unaligned_read_may_be_far_apart(rea, tmp_path):
    source = tmp_path / "halves.s"
    source.write_text("""
        .globl __start
        .type __start, @function
        __start: la $t0, text + 1; lwl $v0, 0($t0); .rept 16; nop; .endr; lwr $v0, 3($t0); jr $ra
        .section .rodata
        .balign 4
        text: .byte 0, 0x11, 0x22, 0x33, 0x44, 0, 0, 0
    """)
    program = built(
        tmp_path / "halves", "mips-linux-gnu-gcc", "-nostdlib", "-static", "-fno-pic", "-mno-abicalls", source
    )
    assert "return 0x11223344;" in rea.text("decompile", program, "__start")


def test_two_words_that_are_joined_may_be_unaligned(rea, tmp_path):
    source = tmp_path / "packed.c"
    source.write_text("""
        static struct __attribute__((packed, aligned(4))) { char tag; long long total; } record;
        void* keep(long long a, long long b) { record.total = a * b; return &record; }
    """)
    Build("thumb", "gcc", "O2").make_stripped(tmp_path, *SHARED, source)
    assert re.search(
        r"UNALIGNED\(.*\) = a1 \* a2;", rea.text("decompile", tmp_path / "original", "keep", "--compilable")
    )
