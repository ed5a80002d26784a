"""Runs check_lifter (tests/lifters), on real code or on random encodings."""

import json
import random
import re
import struct
import subprocess
from pathlib import Path
from typing import Any, Literal

from tests.support.cli import REA

CHECK_LIFTER = REA.with_name("check_lifter")
LIBRARIES = {
    "x86-64 libc": Path("/usr/lib/x86_64-linux-gnu/libc.so.6"),
    "x86-64 libsqlite3": Path("/usr/lib/x86_64-linux-gnu/libsqlite3.so.0"),
    "x86-64 bash": Path("/usr/bin/bash"),
    "x86-32 libc": Path("/usr/i686-linux-gnu/lib/libc.so.6"),
    "x86-32 libm": Path("/usr/i686-linux-gnu/lib/libm.so.6"),
    "AArch64 libc": Path("/usr/aarch64-linux-gnu/lib/libc.so.6"),
    "AArch64 libm": Path("/usr/aarch64-linux-gnu/lib/libm.so.6"),
    "ARM libc": Path("/usr/arm-linux-gnueabihf/lib/libc.so.6"),
    "ARM libm": Path("/usr/arm-linux-gnueabihf/lib/libm.so.6"),
    "MIPS libc": Path("/usr/mips-linux-gnu/lib/libc.so.6"),
    "MIPS libm, little-endian": Path("/usr/mipsel-linux-gnu/lib/libm.so.6"),
    "RISC-V 64 libc": Path("/usr/riscv64-linux-gnu/lib/libc.so.6"),
    "RISC-V 64 libm": Path("/usr/riscv64-linux-gnu/lib/libm.so.6"),
}
# Where Unicorn 2.0 is wrong and the host CPU cannot overrule it; docs/lifting.md says how each is known.
UNICORN_ERRS = {
    "x86_64": r"(bnd )?ret 0x[89a-f]\w{3} |bs[fr] \w+, [fg]s:",
    "x86": r"(bnd )?ret 0x[89a-f]\w{3} |(bextr|blsi|bzhi) |ph(add|sub)\w (xmm\d), \4 ",
    "aarch64": r"(ld|st)[su](max|min)\w* w",
    "riscv64": r"amo(max|min)u?\.w",
}
SLOT = 16
# Of x86. Unicorn does not read repeated or misplaced ones as processors do.
PREFIXES = bytes([0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67, 0xF0, 0xF2, 0xF3])


def check(path: Path, seed: int, samples: int, *raw_architecture: str) -> dict[str, Any]:
    command = [str(CHECK_LIFTER), str(seed), str(samples), str(path), *raw_architecture]
    report: dict[str, Any] = json.loads(subprocess.check_output(command))
    return report


def lifters_faults(report: dict[str, Any], architecture: str | None) -> list[str]:
    errs = UNICORN_ERRS.get(architecture or "")
    return [fault for fault in report["faults"] if not (errs and re.match(errs, fault))]


def x86_opening(chance: random.Random, is_64_bit: bool) -> bytes:
    """Prefixes and escapes, which uniform bytes would seldom have."""
    if chance.random() < 0.35:
        # Unused register fields of a VEX prefix must be all ones.
        fields = chance.randrange(256) | chance.choice([0, 0x78]) | (0 if is_64_bit else 0x40)
        return bytes([0xC4, chance.choice([1, 2, 3]) | (chance.randrange(8) << 5 if is_64_bit else 0xE0), fields])
    prefix = chance.choice([b"", b"", b"", b"\x66", b"\x66", b"\xf2", b"\xf3", b"\xf0", b"\x67", b"\x64"])
    extension = bytes([0x40 + chance.randrange(16)]) if is_64_bit and chance.random() < 0.5 else b""
    opcode = chance.randbytes(1).lstrip(PREFIXES + (bytes(range(0x40, 0x50)) if is_64_bit else b"")) or b"\x90"
    return prefix + extension + chance.choice([opcode, opcode, b"\x0f", b"\x0f", b"\x0f\x38", b"\x0f\x3a"])


def field_by_field(chance: random.Random, widths: list[int]) -> int:
    """Many encodings need a field to be all zeros or all ones, which uniform bits would seldom give."""
    word = 0
    for width in widths:
        word = word << width | chance.choice([0, (1 << width) - 1, *(chance.getrandbits(width) for _ in range(4))])
    return word


def mips_word(chance: random.Random, order: Literal["big", "little"]) -> bytes:
    opcode = chance.choice([0, 0, 0x11, 0x11, 0x13, 0x1C, 0x1F, *(chance.randrange(64) for _ in range(5))])
    word = opcode << 26 | field_by_field(chance, [5, 5, 5, 5]) << 6 | chance.randrange(64)
    if opcode == 0x11 and chance.random() < 0.7:
        word = word & 0xFC1EF7BF | chance.choice([0x10, 0x11, 0x14]) << 21
    return word.to_bytes(4, order)


def thumb_instruction(chance: random.Random) -> bytes:
    if chance.random() < 0.3:
        return struct.pack("<H", chance.randrange(0xE800))
    return struct.pack("<HH", chance.randrange(0xE800, 0x10000), field_by_field(chance, [4, 4, 4, 4]))


def risc_v_instruction(chance: random.Random) -> bytes:
    if chance.random() < 0.3:
        return chance.randbytes(2)
    function = chance.choice([0, 1, 0x20, chance.randrange(128), chance.randrange(128)])
    opcode = chance.choice([0x53, 0x2F, *(4 * chance.randrange(32) + 3 for _ in range(4))])
    return struct.pack("<I", function << 25 | field_by_field(chance, [3, 2, 5, 3, 5]) << 7 | opcode)


def opening(chance: random.Random, architecture: str) -> bytes:
    match architecture:
        case "aarch64":
            return b""
        case "arm":
            return struct.pack("<I", chance.getrandbits(12) << 20 | field_by_field(chance, [4] * 5))
        case "thumb":
            return thumb_instruction(chance)
        case "mips" | "mipsel":
            return b"".join(mips_word(chance, "big" if architecture == "mips" else "little") for _ in range(2))
        case "riscv32" | "riscv64":
            return risc_v_instruction(chance)
    return x86_opening(chance, architecture == "x86_64")


def check_random_encodings(folder: Path, architecture: str, seed: int, count: int, samples: int) -> dict[str, Any]:
    chance = random.Random(seed)
    path = folder / f"{architecture}.bin"
    path.write_bytes(b"".join((opening(chance, architecture) + chance.randbytes(SLOT))[:SLOT] for _ in range(count)))
    return check(path, seed, samples, architecture)
