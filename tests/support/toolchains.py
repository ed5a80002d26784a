"""The compilers that discovery is tested with, and what their own tools say of a program."""

import re
from dataclasses import dataclass
from pathlib import Path

from tests.support.commands import output_of

SOURCES = Path(__file__).resolve().parents[1] / "fixtures/discovery"
UNWIND_SECTIONS = {
    "elf": [".eh_frame", ".eh_frame_hdr", ".gcc_except_table", ".ARM.exidx", ".ARM.extab"],
    "pe": [".eh_frame", ".pdata", ".xdata"],
    "mach-o": ["__TEXT,__unwind_info", "__TEXT,__eh_frame", "__TEXT,__gcc_except_tab"],
}


@dataclass(frozen=True)
class Toolchain:
    name: str
    format: str
    compiler: str
    binutils: str  # the prefix of its objcopy
    compile_flags: str = ""
    link_flags: str = ""
    emulator: str = ""  # the command that runs its programs, where they are for another processor and have a C library

    @property
    def is_arm(self) -> bool:
        return self.binutils.startswith("arm-")

    def build(self, output: Path, source: Path, flags: str = "-O2", link_flags: str = "") -> Path:
        compiler = self.compiler.split()
        if source.suffix == ".cpp" or source.suffix == ".cc":
            compiler[0] = compiler[0].replace("gcc", "g++").replace("clang", "clang++")
        unit = output.with_suffix(".o")
        includes = ["-I/usr/include/stb", *self.compile_flags.split()]
        output_of("ccache", *compiler, *includes, *flags.split(), "-w", "-c", source, "-o", unit)
        if self.name in BARE_METAL:
            # A linker points a call of an undefined function at the call itself, as no real program has it.
            missing = output_of("llvm-nm-19", "--undefined-only", "--just-symbol-name", unit).split()
            link_flags += "".join(f" -Wl,--defsym={name}=absent" for name in missing if "thumb1_case" not in name)
            link_flags += f" {SOURCES / 'absent.c'}"
        output_of(*compiler, unit, *link_flags.split(), *self.link_flags.split(), "-o", output)
        return output

    def strip(self, program: Path, *, unwind_tables: bool = True) -> Path:
        """A copy with no symbols. A Mach-O file keeps LC_FUNCTION_STARTS unless it was linked without."""
        stripped = program.with_name(f"{program.stem}-{'stripped' if unwind_tables else 'bare'}")
        removed = [] if unwind_tables else [f"--remove-section={name}" for name in UNWIND_SECTIONS[self.format]]
        objcopy = "llvm-objcopy-19" if self.format == "mach-o" else f"{self.binutils}objcopy"
        output_of(objcopy, "--strip-all", *removed, program, stripped)
        return stripped

    def strip_to_segments(self, program: Path) -> Path:
        """A copy of an ELF file with blank unwind tables and no section headers, as routers have them."""
        data = bytearray(program.read_bytes())
        rows = re.findall(r"\] (\S+) +\S+ +\w+ (\w+) (\w+)", output_of("llvm-readelf-19", "--sections", program))
        is_64_bit = data[4] == 2
        blanks = [(0x28, 8), (0x3C, 4)] if is_64_bit else [(0x20, 4), (0x30, 4)]
        blanks += [(int(at, 16), int(size, 16)) for name, at, size in rows if name in UNWIND_SECTIONS["elf"]]
        for offset, size in blanks:
            data[offset : offset + size] = bytes(size)
        stripped = program.with_name(f"{program.stem}-segments")
        stripped.write_bytes(data)
        return stripped

    def symbols(self, program: Path, types: str = "tTwWiuvVdDrRbBsS") -> list[tuple[str, int]]:
        """The defined symbols of those of nm's types, named as in the source."""
        rows = re.findall(r"^([0-9a-f]+) (\S) (.+)$", output_of("llvm-nm-19", "--defined-only", program), re.MULTILINE)
        prefix = "_" if self.format == "mach-o" or self.name == "mingw-x86" else ""
        return [(name.removeprefix(prefix), int(address, 16)) for address, kind, name in rows if kind in types]

    def function_starts(self, program: Path) -> dict[int, str]:
        """By the compiler's symbols, less cold parts and stubs."""
        if self.format == "elf":
            pattern = r"^ *\d+: ([0-9a-f]+) +\S+ (?:FUNC|IFUNC) +\S+ +\S+ +(?:\[.*\] +)?\d+ (\S+)"
            rows = re.findall(pattern, output_of("llvm-readelf-19", "--symbols", program), re.MULTILINE)
            symbols = [(name, int(address, 16) & (~1 if self.is_arm else ~0)) for address, name in rows]
        elif self.format == "pe":
            symbols = self._pe_functions(program)
        else:
            symbols = [(name, at) for name, at in self.symbols(program, "tT") if name != "_mh_execute_header"]
        return {address: name for name, address in symbols if ".cold" not in name and name != "_MIPS_STUBS_"}

    def _pe_functions(self, program: Path) -> list[tuple[str, int]]:
        listing = output_of(f"{self.binutils}objdump", "--syms", "--section-headers", program)
        text = int(re.findall(r"\.text +\w+ +(\w+)", listing)[0], 16)
        # Assembly routines are global and have no type. So are stubs, whose slot is named after them.
        rows = re.findall(r"\(sec +1\).*\(ty +(\w+)\)\(scl +(\d+)\).* 0x(\w+) (\S+)$", listing, re.MULTILINE)
        slots = set(re.findall(r" __imp_(\S+)$", listing, re.MULTILINE))
        imports = set(re.findall(r"Symbol: _*(\S+)", output_of("llvm-readobj-19", "--coff-imports", program)))
        prefix = "_" if self.name == "mingw-x86" else ""
        return [
            (name.removeprefix(prefix), text + int(offset, 16))
            for kind, scope, offset, name in rows
            if (kind == "20" or (scope == "2" and name not in slots and not re.search("TOR_LIST__|etext", name)))
            and not (name in slots and name.lstrip("_").split("@")[0] in imports)
        ]


def _mach_o(architecture: str, headers: str) -> Toolchain:
    # There is no SDK, so the C library is declared by glibc's headers and left undefined.
    return Toolchain(
        f"mach-o-{'x64' if architecture == 'x86_64' else architecture}",
        "mach-o",
        f"clang-19 --target={architecture}-apple-macos12",
        "",
        f"-nostdlibinc -U__nonnull {headers}",
        "-fuse-ld=lld -nostdlib -Wl,-undefined,dynamic_lookup,-no_exported_symbols",
    )


def _cross(name: str, triple: str, emulator: str, options: str = "") -> Toolchain:
    runner = f"qemu-{emulator} -L /usr/{triple}"
    return Toolchain(name, "elf", f"{triple}-gcc {options}", f"{triple}-", link_flags="-lm", emulator=runner)


def _bare(name: str, target: str, relative: str, compile_flags: str) -> Toolchain:
    # There is no C library, so it is declared by a related processor's headers and left undefined.
    return Toolchain(
        name,
        "elf",
        f"clang-19 --target={target}",
        f"{relative}-",
        f"-nostdlibinc -isystem /usr/{relative}/include {compile_flags}",
        "-fuse-ld=lld -nostdlib -Wl,--entry=main,--no-rosegment,--unresolved-symbols=ignore-all",
    )


DESKTOP = {
    toolchain.name: toolchain
    for toolchain in [
        Toolchain("gcc-x64", "elf", "gcc", "", link_flags="-lm"),
        Toolchain("gcc-x86", "elf", "i686-linux-gnu-gcc", "i686-linux-gnu-", link_flags="-lm"),
        Toolchain("gcc-arm64", "elf", "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-", link_flags="-lm"),
        Toolchain("clang-x64", "elf", "clang-19", "", link_flags="-lm -fuse-ld=lld"),
        Toolchain("clang-x86", "elf", "clang-19 --target=i686-linux-gnu", "i686-linux-gnu-", link_flags="-lm"),
        Toolchain("clang-arm64", "elf", "clang-19 --target=aarch64-linux-gnu", "aarch64-linux-gnu-", link_flags="-lm"),
        Toolchain("mingw-x64", "pe", "x86_64-w64-mingw32-gcc", "x86_64-w64-mingw32-"),
        Toolchain("mingw-x86", "pe", "i686-w64-mingw32-gcc", "i686-w64-mingw32-"),
        _mach_o("x86_64", "-isystem /usr/include/x86_64-linux-gnu -isystem /usr/include"),
        _mach_o("arm64", "-isystem /usr/aarch64-linux-gnu/include"),
    ]
}
EMBEDDED = {
    toolchain.name: toolchain
    for toolchain in [
        _cross("gcc-mips", "mips-linux-gnu", "mips"),
        _cross("gcc-mipsel", "mipsel-linux-gnu", "mipsel"),
        _cross("gcc-arm", "arm-linux-gnueabihf", "arm", "-marm"),
        _cross("gcc-thumb", "arm-linux-gnueabihf", "arm", "-mthumb"),
        _cross("gcc-riscv64", "riscv64-linux-gnu", "riscv64"),
        _cross("gcc-ppc", "powerpc-linux-gnu", "ppc"),
    ]
}
BARE_METAL = {
    toolchain.name: toolchain
    for toolchain in [
        _bare("clang-cortex-m0", "thumbv6m-none-eabi", "arm-linux-gnueabihf", "-D__ARM_PCS_VFP"),
        _bare("clang-cortex-m4", "thumbv7em-none-eabihf -mcpu=cortex-m4", "arm-linux-gnueabihf", ""),
        Toolchain(
            "gcc-cortex-m0",
            "elf",
            "arm-linux-gnueabihf-gcc -mthumb -mcpu=cortex-m0 -mfloat-abi=soft -fno-pie",
            "arm-linux-gnueabihf-",
            "-D__ARM_PCS_VFP",
            "-static -nostdlib -lgcc -Wl,--entry=main,--no-warn-mismatch,--defsym=raise=absent,--gc-sections",
        ),
        _bare("clang-riscv32", "riscv32-none-elf -march=rv32imac", "riscv64-linux-gnu", "-U__riscv_float_abi_soft"),
    ]
}
TOOLCHAINS = DESKTOP | EMBEDDED | BARE_METAL
