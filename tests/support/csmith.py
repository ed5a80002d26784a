"""Compares the checksums of Csmith's random programs before and after decompiling."""

import shutil
import subprocess
from pathlib import Path

from tests.support.native_builds import Build, cached, run
from tests.support.round_trip import Result, RoundTrip, Unbuilt, Verdict, keep_if_failed

REPLACEMENT_STEP = 1_000_000_007


def _generate(seed: int) -> Path:
    def make(folder: Path) -> None:
        subprocess.run(["csmith", "--seed", str(seed), "--output", "source.c"], cwd=folder, check=True)

    return cached(make, seed, Path(shutil.which("csmith") or "csmith")) / "source.c"


def _build(seed: int, build: Build) -> Path:
    """The folder has no `expected` if the program does not finish in a second."""
    source = _generate(seed)

    def make(folder: Path) -> None:
        shutil.copy(source, folder)
        build.make_stripped(folder, "-I/usr/include/csmith", source)
        outcome = run(build.architecture, folder / "original", seconds=1)
        if outcome.status == 0 and outcome.output.startswith(b"checksum = "):
            (folder / "expected").write_text(str(outcome))

    return cached(make, build.identity, source)


def _compare(trip: RoundTrip, architecture: str, folder: Path) -> Result:
    expected = (folder / "expected").read_text()
    code = trip.decompile(folder / "original", "--compilable")
    (folder / "whole.c").write_text(code)
    stamp = trip.stamp(architecture, code, expected)
    if not stamp.exists():
        rebuilt = trip.compile(architecture, folder / "whole.c", folder / "whole.rebuilt")
        if (actual := str(run(architecture, rebuilt, seconds=10))) != expected:
            return trip.differing("main", folder, "main", expected, actual)
        stamp.touch()
    return Result("main", Verdict.SAME)


def check(trip: RoundTrip, seed: int, build: Build) -> tuple[Result, int]:
    """The result, and how many programs were passed over because the original did not finish."""
    candidates = (_build((seed + attempt * REPLACEMENT_STEP) % 2**32, build) for attempt in range(20))
    replaced, built = next(pair for pair in enumerate(candidates) if (pair[1] / "expected").exists())
    folder = trip.fresh_folder(f"csmith-{seed}-{build}")
    shutil.copytree(built, folder, dirs_exist_ok=True)
    try:
        result = _compare(trip, build.architecture, folder)
    except Unbuilt as error:
        result = trip.unbuilt("main", folder, error)
    return keep_if_failed(folder, [result])[0], replaced
