"""Every function of large installed files, and the time that it takes."""

import json
import os
import re
import resource
import shutil
import subprocess
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.speed import compare, milliseconds
from tests.support.c_text import pseudocode_functions, tokens
from tests.support.cli import REA
from tests.support.native_builds import Build
from tests.support.round_trip import LIMITATION, RoundTrip, Unbuilt

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
SQLITE, BASH, LIBSTDCXX = LIBRARIES / "libsqlite3.so.0", Path("/usr/bin/bash"), LIBRARIES / "libstdc++.so.6"
SECONDS = 900


def _count_functions(home: Path, target: Path) -> int:
    command = [str(REA), "search", str(target), "--kind", "functions", "--json", "--all"]
    reply = json.loads(subprocess.check_output(command, env={**os.environ, "REA_HOME": str(home)}))
    return sum(row["origin"] != "stub" for row in reply["data"]["items"])


def _print_kinds(messages: list[str]) -> None:
    kinds = Counter(re.sub(r"(?<=_)[0-9a-f]{3,}\b|\b0x\w+|\b\d+\b", "N", message) for message in messages)
    for kind, count in kinds.most_common():
        print(f"  {count:6} {kind}")


def errors_by_function(log: str) -> dict[str, str]:
    """The first error that gcc gives in each function. Under "" is the first outside any."""
    errors: dict[str, str] = {}
    function = ""
    for line in log.splitlines():
        if place := re.search(r": (?:In function '(.*)'|At top level):$", line):
            function = place[1] or ""
        elif error := re.search(r"\b[Ee]rror: (.*)", line):
            errors.setdefault(function, error[1])
    return errors


def _compile(trip: RoundTrip, target: Path, folder: Path, total: int, bodies: int) -> None:
    (folder / "whole.c").write_text(trip.decompile(target, "--compilable", seconds=SECONDS))
    command = [*Build("x64", "gcc", "O0").command, "-fdiagnostics-plain-output", "-fPIC", "-c", "whole.c"]
    command += ["-Werror=implicit-function-declaration", "-o", os.devnull]
    result = subprocess.run(command, cwd=folder, env={**os.environ, "LC_ALL": "C"}, capture_output=True, check=False)
    log = result.stderr.decode(errors="replace")
    (folder / "whole.log").write_text(log)
    errors = errors_by_function(log)
    if "" in errors or (result.returncode != 0 and not errors):
        print(f"The share that compiles is unknown, for an error outside any function: {errors.get('', log[-200:])}")
    else:
        print(f"{(bodies - len(errors)) / total:.2%} of the functions have a body that compiles.")
    if errors:
        print(f"{len(errors.keys() - {''})} functions have errors, in {folder / 'whole.log'}:")
        _print_kinds([re.sub(r"'.*?'", "X", error) for error in errors.values()])


def _survey(trip: RoundTrip, target: Path, *, is_c: bool) -> None:
    folder = trip.fresh_folder(target.name)
    trip = replace(trip, home=trip.home / target.name)
    try:
        code = trip.decompile(target, seconds=SECONDS)
        (folder / "readable.c").write_text(code)
        total, functions = _count_functions(trip.home, target), pseudocode_functions(code)
        limited = sum(bool(LIMITATION.search(text)) for _, text in functions)
        print(f"{total:,} functions, {total - len(functions)} with no body, {tokens(code).count('goto'):,} gotos.")
        print(f"{limited} functions have limitations, in {folder / 'readable.c'}:", flush=True)
        _print_kinds(LIMITATION.findall(code))
        if is_c:
            _compile(trip, target, folder, total, len(functions))
    except Unbuilt as error:
        print(trip.unbuilt("whole", folder, error))


def sqlite(trip: RoundTrip, _: Namespace) -> None:
    _survey(trip, SQLITE, is_c=True)


def bash(trip: RoundTrip, _: Namespace) -> None:
    _survey(trip, BASH, is_c=True)


def libstdcxx(trip: RoundTrip, _: Namespace) -> None:
    _survey(trip, LIBSTDCXX, is_c=False)


def _cpu_seconds(work: Callable[[], object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed(trip: RoundTrip, _: Namespace) -> None:
    print("| File | Functions for each second of CPU | CPU over `objdump -d` |\n|---|---|---|")
    for target in SQLITE, BASH, LIBSTDCXX:
        cold = replace(trip, home=trip.home / f"speed-{target.name}")
        own = _cpu_seconds(partial(cold.decompile, target, seconds=SECONDS))
        peer = _cpu_seconds(partial(milliseconds, "objdump", "-d", str(target)))
        rate = _count_functions(cold.home, target) / own
        print(f"| {target.name.partition('.')[0]} | {rate:,.0f} | {own / peer:.1f} |", flush=True)


def cold_start(trip: RoundTrip, _: Namespace) -> None:
    home, target = trip.home / "cold", "/usr/bin/ls"

    def cold() -> float:
        shutil.rmtree(home, ignore_errors=True)
        return milliseconds("env", f"REA_HOME={home}", str(REA), "decompile", target, "main")

    print("| Measure | rea | Peer | Peer's figure | Ratio |\n|---|---|---|---|---|")
    compare(
        "`main` of `ls`, empty workspace", "ms", cold, "`objdump -d`", lambda: milliseconds("objdump", "-d", target)
    )
