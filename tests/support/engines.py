"""Ghidra, where it is installed, and small programs for each of its load profiles."""

import os
import struct
from pathlib import Path

import pytest

from tests.support.cli import FIXTURES
from tests.support.commands import output_of

GATE = FIXTURES / "engines/gate.c"
GHIDRA = {name: value for name, value in os.environ.items() if name == "GHIDRA_INSTALL_DIR"}
needs_ghidra = pytest.mark.skipif(not GHIDRA, reason="GHIDRA_INSTALL_DIR is not set, so no real Ghidra was run")

MIPS = "-march=mips32r2 -mno-abicalls -fno-pic -G0"
ELF_PROFILES = {
    "mips": f"--target=mips-linux-gnu {MIPS}",
    "mips-soft-float": f"--target=mipsel-linux-gnu {MIPS} -msoft-float",
    "riscv32": "--target=riscv32 -march=rv32imac",
    "riscv64": "--target=riscv64 -march=rv64gc -mabi=lp64d",
    "powerpc": "--target=powerpc-linux-gnu -fno-pic",
    "psp": "--target=mipsel-linux-gnu -march=mips2 -mno-abicalls -fno-pic -G0 -mfp32",
}
ALLEGREX_FLAGS = 0x10A23001

# main calls unlock, which counts the attempt and tests a register.
MESSAGE = b"the gate is open\0"
DOS_SOURCE = """.code16
.globl main, unlock
main: call unlock; mov $0x4c00, %ax; 1: int $0x21; jmp 1b
unlock: incw attempts; cmp $0x3a7f, %bx; jne 1f; movw $message, attempts; 1: ret
attempts: .word 0
message: .asciz "the gate is open"
"""
# jsr unlock; jmp main.   inc $0200; cmp #$7f; bne +3; sta $0201; rts.
CODE_6502 = bytes.fromhex("2006c0 4c00c0 ee0002 c97f d003 8d0102 60") + MESSAGE


def build_elf(output: Path, flags: str) -> Path:
    linking = ["-nostdlib", "-static", "-fuse-ld=lld", "-Wl,-e,main"]
    output_of("clang-19", "-O1", *flags.split(), GATE, *linking, "-o", output)
    return output


def with_elf_flags(path: Path, flags: int, kind: int = 2) -> Path:
    """Of a 32-bit little-endian file."""
    content = bytearray(path.read_bytes())
    struct.pack_into("<H", content, 16, kind)
    struct.pack_into("<I", content, 36, flags)
    path.write_bytes(content)
    return path


def build_dos(folder: Path, origin: int) -> bytes:
    (folder / "dos.s").write_text(DOS_SOURCE)
    output_of("as", "--32", folder / "dos.s", "-o", folder / "dos.o")
    layout = ["-melf_i386", "--oformat=binary", f"-Ttext={origin:#x}", "-emain"]
    output_of("ld", *layout, folder / "dos.o", "-o", folder / "dos.bin")
    return (folder / "dos.bin").read_bytes()


def mz_file(module: bytes, extra_paragraphs: int = 16) -> bytes:
    size = 32 + len(module)
    fields = [size % 512, -(-size // 512), 0, 2, extra_paragraphs, 0xFFFF, 0, 0x100, 0, 0, 0, 0x1C, 0]
    return (b"MZ" + struct.pack("<13H", *fields)).ljust(32, b"\0") + module


def rom_6502() -> bytes:
    """16 KiB at 0xc000, whose three vectors lead to main."""
    return CODE_6502.ljust(0x3FFA, b"\0") + struct.pack("<3H", 0xC000, 0xC000, 0xC000)
