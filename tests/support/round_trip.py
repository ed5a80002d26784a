"""Decompiles, compiles again, and judges the outcome."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from tests.support.cli import REA, Cli
from tests.support.native_builds import CACHE, Build, digest

LIMITATION = re.compile(r"^\s*// limitation: *(.*)", re.MULTILINE)


class Verdict(StrEnum):
    SAME = "same"
    DECLARED = "declared"
    SILENT = "silent"
    DOES_NOT_COMPILE = "does not compile"
    NO_OUTPUT = "no output"


@dataclass(frozen=True)
class Result:
    name: str
    verdict: Verdict
    reason: str = ""
    folder: Path | None = None

    def __str__(self) -> str:
        return f"{self.verdict}: {self.folder or ''} {self.name}: {self.reason[:160]}"


class Unbuilt(Exception):
    """There is nothing to run."""

    def __init__(self, verdict: Verdict, log: str) -> None:
        super().__init__(next((line for line in log.splitlines() if re.search("error|undefined", line)), log.strip()))
        self.verdict = verdict
        self.log = log


def first_difference(expected: str, actual: str) -> str:
    wanted, got = expected.splitlines(), actual.splitlines()
    for number, (one, other) in enumerate(zip([*wanted, "(end)"], [*got, "(end)"], strict=False), 1):
        if one != other:
            return f"line {number} is {other[:60]!r}, not {one[:60]!r}"
    return "the ends of lines differ"


@dataclass(frozen=True)
class RoundTrip:
    home: Path  # rea's workspace
    failures: Path  # where each case that fails leaves a folder
    compiler: str = "gcc"
    level: str = "O0"

    def decompile(self, target: Path, *arguments: str, seconds: int = 120) -> str:
        command = [str(REA), "decompile", str(target), *arguments, "--jobs", "1"]
        environment = Cli(self.home).environment
        try:
            result = subprocess.run(command, env=environment, capture_output=True, timeout=seconds, check=False)
        except subprocess.TimeoutExpired:
            raise Unbuilt(Verdict.NO_OUTPUT, f"no answer in {seconds} seconds") from None
        if result.returncode != 0:
            message = (result.stderr or result.stdout[-1000:]).decode(errors="replace")
            raise Unbuilt(Verdict.NO_OUTPUT, f"status {result.returncode}, {message}")
        return result.stdout.decode(errors="replace")

    def compile(self, architecture: str, source: Path, output: Path, *flags: str) -> Path:
        build = Build(architecture, self.compiler, self.level)
        command = [*build.command, source.name, *flags, *build.libraries, "-Wl,-z,defs", "-o", str(output)]
        result = subprocess.run(command, cwd=source.parent, capture_output=True, check=False)
        if result.returncode != 0:
            raise Unbuilt(Verdict.DOES_NOT_COMPILE, result.stderr.decode(errors="replace"))
        return output

    def stamp(self, architecture: str, code: str, *inputs: object) -> Path:
        """Exists if this very C has behaved the same before, so that it need not be compiled again."""
        (CACHE / "passed").mkdir(parents=True, exist_ok=True)
        return CACHE / "passed" / digest(Build(architecture, self.compiler, self.level).identity, code, *inputs)

    def fresh_folder(self, label: str) -> Path:
        folder = self.failures / label
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def unbuilt(self, name: str, folder: Path, error: Unbuilt) -> Result:
        (folder / f"{name}.log").write_text(error.log)
        return Result(name, error.verdict, str(error).partition("\n")[0], folder)

    def differing(self, name: str, folder: Path, function: str, expected: str, actual: str) -> Result:
        """Only a limitation in the function's own file, which has its callees, declares the difference."""
        (folder / f"{name}.expected").write_text(expected)
        (folder / f"{name}.actual").write_text(actual)
        source = folder / f"{name}.c"
        try:
            if not source.exists():
                source.write_text(self.decompile(folder / "original", function, "--compilable"))
        except Unbuilt as error:
            return self.unbuilt(name, folder, error)
        if limitation := LIMITATION.search(source.read_text()):
            return Result(name, Verdict.DECLARED, limitation[1], folder)
        return Result(name, Verdict.SILENT, first_difference(expected, actual), folder)


def keep_if_failed(folder: Path, results: list[Result]) -> list[Result]:
    if all(result.verdict == Verdict.SAME for result in results):
        shutil.rmtree(folder)
    return results
