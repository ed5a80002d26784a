"""Programs of real code on which function starts are measured."""

from dataclasses import dataclass
from pathlib import Path

from tests.support.toolchains import BARE_METAL, DESKTOP, SOURCES, TOOLCHAINS


@dataclass(frozen=True)
class Sample:
    """A stripped program, and where its functions start."""

    path: Path
    starts: dict[int, str]


@dataclass(frozen=True)
class Recipe:
    toolchain: str
    code: str  # a source file among the fixtures, or static libraries to link whole
    flags: str = ""

    def __str__(self) -> str:
        return f"{self.toolchain} {self.code} {self.flags}".strip()

    def build(self, folder: Path) -> tuple[Sample, Sample]:
        """With its unwind tables, and without. The second of an embedded processor has no section headers either."""
        toolchain = TOOLCHAINS[self.toolchain]
        stem = "".join(letter if letter.isalnum() else "_" for letter in str(self))
        source, flags, link_flags = SOURCES / self.code, self.flags, self.flags
        if "-no-pie" in flags:
            flags += " -fno-pie"
        if self.code.endswith(".a"):
            # Only the code matters: the program is never run, so what the libraries lack may stay undefined.
            archives = " ".join(f"-l:{name}" for name in self.code.split(","))
            source = SOURCES / "empty.c"
            link_flags += f" -Wl,--allow-multiple-definition,--whole-archive {archives} -Wl,--no-whole-archive"
            link_flags += " -lstdc++" if self.code == "libre2.a" or self.code == "libgtest.a" else ""
            link_flags += " -Wl,--defsym=_DYNAMIC=0,--unresolved-symbols=ignore-all" if "-static" in flags else ""
        program = toolchain.build(folder / f"{stem}.exe", source, flags, link_flags)
        bare = program
        if toolchain.format == "mach-o":
            bare = toolchain.build(folder / f"{stem}_unlisted.exe", source, flags, "-Wl,-no_function_starts")
        stripped = toolchain.strip(program)
        without = (
            toolchain.strip(bare, unwind_tables=False)
            if toolchain.name in DESKTOP
            else toolchain.strip_to_segments(stripped)
        )
        return Sample(stripped, toolchain.function_starts(program)), Sample(without, toolchain.function_starts(bare))


def precision_and_recall(starts: dict[int, str], rows: list[dict[str, str]]) -> tuple[float, float]:
    found = {int(row["address"], 16) for row in rows if row["origin"] != "stub"}
    right = len(found & starts.keys())
    return right / max(len(found), 1), right / len(starts)


# The rules were worked out on these.
DEVELOPMENT = [
    Recipe("gcc-x64", "libsqlite3.a"),
    Recipe("gcc-x64", "liblua5.4.a,libz.a"),
    Recipe("gcc-x64", "libzstd.a"),
    Recipe("gcc-x64", "libstdc++.a"),
    Recipe("gcc-x64", "libc.a", "-static"),
    Recipe("gcc-x86", "libc.a", "-static"),
    Recipe("gcc-arm64", "libc.a", "-static"),
    Recipe("mingw-x64", "libz.a"),
    Recipe("mingw-x86", "libz.a"),
    *(Recipe(name, "stb_images.c", "-O2") for name in DESKTOP),
    *(Recipe(name, "stb_images.c", "-Os") for name in ["gcc-x86", "clang-x64", "mingw-x86", "mach-o-arm64"]),
    *(Recipe(name, "stb_images.c", "-O0 -no-pie") for name in ["gcc-x64", "clang-x86", "clang-arm64"]),
]

# No rule was worked out on these.
HELD_OUT = [
    Recipe("gcc-x64", "libre2.a"),
    Recipe("gcc-x64", "libgtest.a"),
    Recipe("gcc-arm64", "libstdc++.a"),
    Recipe("gcc-arm64", "libm.a", "-static"),
    Recipe("gcc-x86", "libm.a", "-static"),
    Recipe("gcc-x86", "libgomp.a"),
    *(Recipe(name, "stb_sound.c", "-O3") for name in ["gcc-x64", "clang-arm64", "mingw-x86", "mach-o-x64"]),
    *(Recipe(name, "stb_sound.c", "-Os") for name in ["gcc-arm64", "clang-x86", "mingw-x64", "mach-o-x64"]),
    *(Recipe(name, "stb_sound.c", "-O1 -no-pie") for name in ["gcc-x86", "clang-x64"]),
    *(Recipe(name, "stb_sound.c", "-O0") for name in ["gcc-x86", "gcc-arm64", "mingw-x64", "mach-o-arm64"]),
]

# The same two kinds, for MIPS, ARM and RISC-V.
EMBEDDED_DEVELOPMENT = [
    *(Recipe(name, "libc.a", "-static") for name in ["gcc-mips", "gcc-thumb", "gcc-riscv64"]),
    *(
        Recipe(name, "stb_images.c", "-Os")
        for name in ["gcc-mipsel", "gcc-arm", "gcc-thumb", "gcc-riscv64", *BARE_METAL]
    ),
    *(Recipe(name, "stb_images.c", "-O0 -no-pie") for name in ["gcc-mips", "gcc-arm"]),
    Recipe("gcc-riscv64", "stb_images.c", "-Os -msave-restore"),
    Recipe("gcc-arm", "stb_sound.c", "-O2"),
]

EMBEDDED_HELD_OUT = [
    *(Recipe(name, "libgomp.a") for name in ["gcc-mips", "gcc-thumb", "gcc-riscv64"]),
    *(Recipe(name, "libm.a", "-static") for name in ["gcc-mipsel", "gcc-thumb", "gcc-riscv64"]),
    *(Recipe(name, "stb_sound.c", "-O2") for name in ["gcc-mips", "gcc-thumb", "gcc-riscv64", *BARE_METAL]),
    Recipe("gcc-mipsel", "stb_sound.c", "-O2 -no-pie -mplt"),
]
