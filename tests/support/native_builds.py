"""Builds and runs C for each architecture that is decompiled, and keeps what was built."""

import hashlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from tests.support.commands import output_of
from tests.support.toolchains import TOOLCHAINS, Toolchain

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rea-dev/decompiler"
ARCHITECTURES = ["x64", "arm64", "x86"]
EMBEDDED_ARCHITECTURES = ["mips", "mipsel", "arm", "thumb", "armel", "riscv64"]
COMPILERS = ["gcc", "clang"]
LEVELS = ["O0", "O2", "O3", "Os"]
# ARMv5 with no float registers and no division, so that compilers call routines for both.
SOFT_FLOAT = Toolchain(
    "gcc-armel", "elf", "arm-linux-gnueabi-gcc", "arm-linux-gnueabi-", emulator="qemu-arm -L /usr/arm-linux-gnueabi"
)
SHARED = ["-shared", "-fPIC"]


@dataclass(frozen=True)
class Build:
    architecture: str
    compiler: str
    level: str

    def __str__(self) -> str:
        return f"{self.architecture}-{self.compiler}-{self.level}"

    @property
    def toolchain(self) -> Toolchain:
        if self.architecture in ARCHITECTURES:
            return TOOLCHAINS[f"{self.compiler}-{self.architecture}"]
        gcc = SOFT_FLOAT if self.architecture == "armel" else TOOLCHAINS[f"gcc-{self.architecture}"]
        clang = "clang-19 --target=" + gcc.compiler.replace("-gcc", "")
        if self.architecture == "mips":  # or clang's stdatomic.h defers to GCC's, which it cannot compile
            clang += " -U__STDC_HOSTED__"
        return gcc if self.compiler == "gcc" else replace(gcc, compiler=clang)

    @property
    def command(self) -> list[str]:
        return [*self.toolchain.compiler.split(), f"-{self.level}"]

    @property
    def libraries(self) -> list[str]:
        """Some processors have no instructions for some widths of atomics."""
        return ["-lm", "-latomic"] if self.architecture.startswith(("mips", "riscv", "armel")) else ["-lm"]

    @property
    def identity(self) -> str:
        return f"{self} {_version(self.command[0])}"

    def make_stripped(self, folder: Path, *arguments: str | Path) -> None:
        """Leaves `named`, and `original` with no symbols."""
        output_of(
            *self.command, "-w", *arguments, *self.libraries, *self.toolchain.link_flags.split(), "-o", folder / "named"
        )
        output_of(f"{self.toolchain.binutils}strip", folder / "named", "-o", folder / "original")


@cache
def _version(compiler: str) -> str:
    return output_of(compiler, "--version")


def digest(*inputs: object) -> str:
    """Of a path, its content counts."""
    parts = (item.read_bytes() if isinstance(item, Path) else str(item).encode() for item in inputs)
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:32]


def cached(make: Callable[[Path], None], *inputs: object) -> Path:
    """The folder that `make` fills, once for these inputs."""
    folder = CACHE / digest(make.__qualname__, *inputs)
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            draft = Path(scratch) / "draft"
            draft.mkdir()
            make(draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():  # else another process was quicker
                    raise
    return folder


@cache
def launcher(architecture: str) -> list[str]:
    if architecture == "x64":
        return []
    if architecture in EMBEDDED_ARCHITECTURES:
        return Build(architecture, "gcc", "O0").toolchain.emulator.split()
    if architecture == "arm64":
        return ["qemu-aarch64", "-cpu", "cortex-a76", "-L", "/usr/aarch64-linux-gnu"]
    loader = ["/usr/i686-linux-gnu/lib/ld-linux.so.2", "--library-path", "/usr/i686-linux-gnu/lib"]
    try:
        output_of(loader[0], "--version")
    except (OSError, RuntimeError):
        return ["qemu-i386", *loader]
    return loader


@dataclass(frozen=True)
class Run:
    status: int
    output: bytes

    def __str__(self) -> str:
        return f"{self.output.decode(errors='backslashreplace')}\n== exit\n{self.status}\n"


def run(architecture: str, *command: str | Path, seconds: int = 10, feed: bytes = b"") -> Run:
    """In an empty folder, with limits on CPU time, memory and output, since wrong code may do anything."""
    limits = ["prlimit", f"--cpu={seconds}", f"--fsize={1 << 25}", f"--data={1 << 31}", "--core=0"]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        # Not a pipe, whose pieces differ in size from run to run.
        (Path(folder) / "input").write_bytes(feed)
        with (
            (Path(folder) / "input").open("rb") as source,
            subprocess.Popen(
                [*limits, *launcher(architecture), *command],
                cwd=folder,
                env={"PATH": os.environ["PATH"]},
                stdin=source,
                stdout=output,
                stderr=output,
                start_new_session=True,
            ) as process,
        ):
            try:
                process.wait(timeout=60 + 10 * seconds)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        return Run(process.returncode, output.read())
