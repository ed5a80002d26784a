"""Compares functions with their decompiled and recompiled selves, through the drivers in fixtures/decompile."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.native_builds import SHARED, Build, cached, run
from tests.support.round_trip import Result, RoundTrip, Unbuilt, Verdict, keep_if_failed

SOURCES = FIXTURES / "decompile"
CORPUS = {path.stem: path for path in sorted((SOURCES / "corpus").glob("*.c"))}
DRIVER = [SOURCES / "driver/driver.c", SOURCES / "driver/driver.h"]
INCLUDE = f"-I{SOURCES / 'driver'}"
# A library decompiled whole; the same, a function at a time; a program with its drivers, decompiled whole.
MODES = {"library": SHARED, "function": SHARED, "pie": ["-fPIE", "-pie"], "no-pie": ["-fno-pie", "-no-pie"]}


@dataclass(frozen=True)
class Subject:
    """A stripped file, and what each of its functions prints."""

    label: str
    architecture: str
    folder: Path  # holds `original`, `named` and `expected`
    loader: Path | None  # the program that drives a library
    can_be_split: bool = False  # each driver needs just one function

    def expected(self) -> dict[str, str]:
        outputs = _by_function((self.folder / "expected").read_text())
        del outputs["exit"]
        return outputs

    def run(self, file: Path, names: Sequence[str]) -> str:
        return str(run(self.architecture, self.loader or file, file, *names))

    def entry(self, name: str) -> str:
        """What rea knows the function by. In a program, that is the address of its driver."""
        if self.loader:
            return name
        return hex(int(re.findall(rf"(\w+) T drive_{name}\n", output_of("nm", self.folder / "named"))[0], 16))

    def record(self, names: Sequence[str]) -> None:
        output = self.run(self.folder / "original", names)
        outputs = _by_function(output)
        if failed := [name for name in names if not outputs.get(name, "").endswith("status 0\n")]:
            raise RuntimeError(f"the original of {self.label} fails in {failed}: {output[-300:]}")
        (self.folder / "expected").write_text(output)


def _by_function(output: str) -> dict[str, str]:
    parts = re.split(r"\n== (\w+)\n", output)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def _cases(names: Sequence[str]) -> str:
    return "-DCASES=" + " ".join(f"CASE({name})" for name in names)


def build_loader(drivers: Path, architecture: str, *flags: str) -> tuple[Path, list[str]]:
    """The program that runs these drivers on a library, and the functions that it can drive."""
    build = Build(architecture, "gcc", "O1")

    def make(folder: Path) -> None:
        command = [*build.command, "-w", "-DLOADER", INCLUDE, *flags, str(drivers)]
        names = re.findall(r"void drive_(\w+)\(", output_of(*command, "-E"))
        (folder / "names").write_text(" ".join(names))
        output_of(*command, _cases(names), DRIVER[0], *build.libraries, "-o", folder / "loader")

    folder = cached(make, build.identity, drivers, flags, *DRIVER)
    return folder / "loader", (folder / "names").read_text().split()


def build_subject(source: Path, build: Build, mode: str, drivers: Path | None = None) -> Subject:
    loader, names = build_loader(drivers or source, build.architecture)
    is_library = MODES[mode] == SHARED
    # Each function of a program has to stay a function, and not melt into its driver.
    program = [] if is_library else ["-DPROGRAM", "-fno-inline", _cases(names), str(DRIVER[0])]

    def subject(folder: Path) -> Subject:
        label = f"{source.stem}-{build}-{mode}"
        return Subject(label, build.architecture, folder, loader if is_library else None, is_library)

    def make(folder: Path) -> None:
        build.make_stripped(folder, INCLUDE, *MODES[mode], *program, source)
        subject(folder).record(names)

    return subject(cached(make, build.identity, source, loader, MODES[mode], program[:-1], *DRIVER))


def installed_subject(library: Path, drivers: Path, *flags: str) -> Subject:
    loader, names = build_loader(drivers, "x64", *flags)

    def make(folder: Path) -> None:
        shutil.copy(library, folder / "original")
        Subject(library.name, "x64", folder, loader).record(names)

    return Subject(library.name, "x64", cached(make, library, loader), loader)


def _compare(trip: RoundTrip, subject: Subject, folder: Path, names: list[str], *function: str) -> list[Result]:
    """Decompiles the one function given, or else the whole file."""
    source = folder / f"{function[0] if function else 'whole'}.c"
    code = trip.decompile(subject.folder / "original", *function, "--compilable")
    source.write_text(code)
    stamp = trip.stamp(subject.architecture, code, subject.folder.name, names)
    if stamp.exists():
        return [Result(name, Verdict.SAME) for name in names]
    flags = SHARED if subject.loader else []
    output = subject.run(trip.compile(subject.architecture, source, source.with_suffix(".rebuilt"), *flags), names)
    expected, actual = subject.expected(), _by_function(output)
    if all(expected[name] == actual.get(name) for name in names):
        stamp.touch()
    return [
        Result(name, Verdict.SAME)
        if expected[name] == actual.get(name)
        else trip.differing(name, folder, subject.entry(name), expected[name], actual.get(name, output))
        for name in names
    ]


def check(trip: RoundTrip, subject: Subject, only: Sequence[str] = (), *, singly: bool = False) -> list[Result]:
    """One result for each function. If a library fails to build whole, a result named `whole` comes first."""
    names = [name for name in subject.expected() if not only or name in only]
    if not names:
        return []
    folder = trip.fresh_folder(subject.label)
    shutil.copytree(subject.folder, folder, ignore=shutil.ignore_patterns("expected"), dirs_exist_ok=True)
    results = []
    if not singly:
        try:
            return keep_if_failed(folder, _compare(trip, subject, folder, names))
        except Unbuilt as error:
            whole = trip.unbuilt("whole", folder, error)
        if not subject.can_be_split:
            return [Result(name, whole.verdict, whole.reason, folder) for name in names]
        results.append(whole)
    for name in names:
        try:
            results += _compare(trip, subject, folder, [name], name)
        except Unbuilt as error:
            results.append(trip.unbuilt(name, folder, error))
    return keep_if_failed(folder, results)
