"""What running code takes on ARM, MIPS and RISC-V beyond that which test_emulate.py checks everywhere."""

import json
import re
import struct

import pytest

from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.toolchains import TOOLCHAINS

CONVENTIONS = FIXTURES / "replay/conventions.c"
TYPES = " ".join(re.findall(r"typedef struct {[^}]*} \w+;", CONVENTIONS.read_text()))
TARGETS = [
    "armv7a-linux-gnueabihf",
    "armv5te-linux-gnueabi",
    "thumbv7em-none-eabihf -mcpu=cortex-m4",
    "thumbv7m-none-eabi",
    "mips-linux-gnu",
    "mipsel-linux-gnu",
    "mips-linux-gnu -msoft-float",
    "riscv32-none-elf -march=rv32imac",
    "riscv32-none-elf -march=rv32imafc -mabi=ilp32f",
    "riscv32-none-elf -march=rv32gc -mabi=ilp32d",
    "riscv64-linux-gnu",
    "riscv64-linux-gnu -march=rv64imac -mabi=lp64",
]


def built(output, target, source, *link_flags):
    unit = output.with_suffix(".o")
    position = ["-fPIC"] if "-shared" in link_flags else ["-fno-pic", *(["-mno-abicalls"] if "mips" in target else [])]
    output_of("clang-19", *f"--target={target}".split(), "-O2", *position, "-c", source, "-o", unit)
    output_of("ld.lld-19", *link_flags, unit, "-o", output)
    return output


def weighted(*values):
    return sum(place * value for place, value in enumerate(values, 1))


@pytest.mark.parametrize("target", TARGETS)
def test_each_convention_and_its_helpers(serve, tmp_path, target):
    library = built(tmp_path / "conventions.so", target, CONVENTIONS, "-shared")
    server = serve("--structured")

    def result(signature, *arguments):
        name = signature.partition("(")[0].split()[-1]
        data = server.reply(
            "emulate_function", target=library, function=name, signature=f"{TYPES} {signature}", arguments=arguments
        )["data"]
        assert (data["status"], data.get("calls", [])) == ("returned", []), data
        return data["result"]

    values = [1.5, -2.25, 4, 7, 0.125]
    assert result("double holes(float, double, float, int, double)", *values) == weighted(*values)
    values = [n * n + 0.5 for n in range(10)]
    assert result(f"double crowded({'double, ' * 7} float, double, float)", *values) == weighted(*values)
    values = [-1, 1 << 40, 3, 4, 5, 6, -(1 << 33), -8]
    pairs = "long long pairs(int, long long, int, int, int, int, long long, signed char)"
    assert result(pairs, *values) == weighted(*values)
    split = "int split(Bytes3, int, Words3, Bytes3)"
    assert result(split, [1, 2, 3], 4, [5, 6, 7], [8, 9, 10]) == weighted(*range(1, 11))
    assert result("Point turned(Point)", [1.5, 2]) == [-2, 1.5]
    assert result("Mixed grown(int, Mixed)", 3, [0.25, -5]) == [0.5, -2]
    assert result("Bytes3 reversed(Bytes3)", [1, 2, 3]) == [3, 2, 1]
    assert [result("int is_large(unsigned)", x) for x in (0xFFFFFFEF, 0xFFFFFFF0)] == [0, 1]
    assert result("double averaged(float, ...)", 1.5, 3.5, 4) == 3
    assert result("long long digits(long long, int)", (1 << 36) + 45, 7) == ((1 << 36) + 45) // 7 * 1000 + 43
    assert [result("int rounded(double, float)", x, 2) for x in (1, 7.5)] == [-1, 4]

    source = CONVENTIONS.read_text()
    for function, old, new in [("digits", "* 10 +", "* 11 +"), ("grown", "+ by", "- by"), ("rounded", "0.5", "0.25")]:
        for text, verdict in [(source, "agrees"), (source.replace(old, new), "differs")]:
            data = server.reply("verify_reconstruction", target=library, function=function, source=text, max_cases=300)
            assert data["data"]["verdict"] == verdict, (function, data["data"])


@pytest.mark.parametrize("platform", ["gcc-mips", "gcc-arm", "gcc-thumb", "gcc-riscv64"])
def test_system_calls_are_recorded_and_may_fail(rea, tmp_path, platform):
    source = tmp_path / "twice.c"
    source.write_text("""#include <errno.h>
        #include <unistd.h>
        int twice(int fd) { return dup(fd) * 100 + (dup(fd + 1) == -1 ? errno : 0); }
        int main(void) { return twice(0); }""")
    program = TOOLCHAINS[platform].build(tmp_path / "twice", source, "-O2 -g", "-static")
    data = rea.data("emulate-function", program, "twice", "--arguments", "[5]", "--call-results", "[7, -9]")
    number = {"gcc-mips": 4041, "gcc-riscv64": 23}.get(platform, 41)
    assert [(call["name"], call["arguments"][0]) for call in data["calls"]] == [
        (f"system call {number}", fd) for fd in (5, 6)
    ]
    assert data["result"] == 709


@pytest.mark.parametrize("target", ["mips-linux-gnu", "riscv32-none-elf -march=rv32imac"])
def test_code_in_the_upper_half_with_its_variables_behind_gp(rea, tmp_path, target):
    source = tmp_path / "kernel.c"
    source.write_text("""int step = 3, total = 10;
        __attribute__((noinline)) int advance(int n) { return total += n * step; }
        int start(int n) { return advance(n) + advance(1); }""")
    flags = " -G8 -mgpopt" if "mips" in target else ""
    program = built(tmp_path / "kernel", target + flags, source, "--entry=start", "--image-base=0x80000000")
    assert rea.data("emulate-function", program, "start", "--arguments", "[2]")["result"] == 16 + 19
    for factor, verdict in [(2, "agrees"), (3, "differs")]:
        rewrite = f"extern int step; int advance(int); int start(int n) {{ return {factor} * advance(n + 1) - step; }}"
        assert rea.data("verify-reconstruction", program, "start", "--source", rewrite)["verdict"] == verdict


FIRMWARE = """
#define STATUS (*(volatile unsigned *)0x40004400)
#define DATA (*(volatile unsigned *)0x40004404)
extern unsigned stack_top[];
unsigned sent;

__attribute__((noinline)) float send(int byte, float gain) {
  unsigned mask;
  __asm__ volatile("mrs %0, primask; cpsid i" : "=r"(mask));
  if (STATUS & 0x80) DATA = byte, ++sent;
  __asm__ volatile("msr primask, %0" : : "r"(mask));
  return byte * gain;
}
void Reset_Handler(void) { for (;;) send(send('a', 2), 3); }
void Fault_Handler(void) { for (;;) send('!', 1); }
__attribute__((section(".vectors"), used)) const void *const vectors[16] = {
    stack_top, Reset_Handler, Fault_Handler, Fault_Handler};
"""


def test_a_cortex_m_has_its_own_instructions_and_device_registers(rea, tmp_path):
    source = tmp_path / "firmware.c"
    source.write_text(FIRMWARE)
    script = ["--defsym=flash=0x8000000", "-T", FIXTURES / "firmware/flash.ld"]
    elf = built(tmp_path / "firmware.elf", "thumbv7em-none-eabi -mcpu=cortex-m4 -mfloat-abi=softfp", source, *script)
    output_of("arm-linux-gnueabihf-objcopy", "-O", "ihex", elf, tmp_path / "firmware.hex")
    send = hex(dict(TOOLCHAINS["gcc-thumb"].symbols(elf))["send"] & ~1)
    for image, counter in [(elf, "sent"), (tmp_path / "firmware.hex", "g_20000000")]:
        call = ["emulate-function", image, send, "--signature", "float f(int, float)", "--arguments", "[65, 0.5]"]
        idle = rea.json(*call)
        assert (idle["data"]["result"], idle["data"].get("writes", [])) == (32.5, [])
        assert any("0x40004400" in gap for gap in idle["coverage"]["gaps"])
        assert rea.data(*call, "--globals", json.dumps({"0x40004400": 0x80}))["writes"] == [
            {"where": counter, "hex": struct.pack("<I", 1).hex()},
            {"where": "0x40004404", "hex": struct.pack("<I", 65).hex()},
        ]

        rewrite = f"""extern unsigned {counter};
            float f(int byte, float gain) {{
              volatile unsigned *port = (unsigned *)0x40004400;
              if (port[0] & READY) port[1] = byte, {counter}++;
              return gain * byte;
            }}"""
        verify = ["verify-reconstruction", image, send, "--max-cases", 2000, "--source"]
        assert rea.data(*verify, rewrite.replace("READY", "0x80"))["verdict"] == "agrees"
        wrong = rea.data(*verify, rewrite.replace("READY", "0xc0"))
        assert (wrong["verdict"], list(wrong["counterexample"]["globals"])) == ("differs", ["0x40004400"])
