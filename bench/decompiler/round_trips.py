"""Compile, strip, decompile, recompile, run, compare."""

import itertools
import re
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support import behaviour, csmith, real_programs
from tests.support.native_builds import ARCHITECTURES, EMBEDDED_ARCHITECTURES, Build
from tests.support.round_trip import Result, RoundTrip, Verdict


def report(batches: Iterable[tuple[list[str], list[Result]]]) -> None:
    """Names each failure as it comes, then counts each batch in the rows that it names."""
    rows: dict[str, Counter[Verdict]] = defaultdict(Counter)
    unbuilt = 0
    for labels, results in batches:
        for result in results:
            if result.verdict != Verdict.SAME:
                print(result, flush=True)
        counted = [result.verdict for result in results if result.name != "whole"]
        unbuilt += len(results) - len(counted)
        for label in labels if counted else []:
            rows[label].update(counted)
    if not rows:
        raise SystemExit("nothing matches these filters")
    print(f"\n| | Cases | Share the same | {' | '.join(map(str.capitalize, Verdict))} |\n{'|---' * 8}|")
    for label, counts in sorted(rows.items()):
        cells = " | ".join(str(counts[verdict]) for verdict in Verdict)
        print(f"| {label} | {counts.total()} | {counts[Verdict.SAME] / counts.total():.1%} | {cells} |")
    if unbuilt:
        print(f"\n{unbuilt} libraries could not be rebuilt whole, and were taken a function at a time.")


def _builds(options: Namespace, architectures: list[str]) -> list[Build]:
    combinations = itertools.product(options.arch or architectures, options.compiler, options.level)
    return list(itertools.starmap(Build, combinations))


def corpus(trip: RoundTrip, options: Namespace) -> None:
    def is_wanted(source: Path) -> bool:
        names = re.findall(r"^DRIVE\((\w+)", source.read_text(), re.MULTILINE)
        return source.stem in options.file and (not options.function or any(name in options.function for name in names))

    def check(case: tuple[str, Build, Path]) -> tuple[list[str], list[Result]]:
        mode, build, source = case
        subject = behaviour.build_subject(source, build, mode)
        results = behaviour.check(trip, subject, options.function, singly=mode == "function")
        return [f"{mode}, {build}", f"{mode}, {build.architecture}"], results

    cases = itertools.product(
        options.mode,
        _builds(options, ARCHITECTURES + EMBEDDED_ARCHITECTURES),
        filter(is_wanted, behaviour.CORPUS.values()),
    )
    with ThreadPoolExecutor(options.jobs) as pool:
        report(pool.map(check, cases))


def random_programs(trip: RoundTrip, options: Namespace) -> None:
    builds = _builds(options, ["x64"])
    replaced = []

    def check(seed: int) -> tuple[list[str], list[Result]]:
        build = builds[seed % len(builds)]
        result, passed_over = csmith.check(trip, seed, build)
        replaced.append(passed_over)
        return [str(build), build.architecture], [result]

    with ThreadPoolExecutor(options.jobs) as pool:
        report(pool.map(check, range(options.seed, options.seed + options.count)))
    print(f"\nSeeds from {options.seed}. {sum(replaced)} originals did not finish in a second, and were replaced.")


def _report_steps(label: str, results: list[Result]) -> None:
    report([([label], results)])
    print(f"\nThe same: {', '.join(result.name for result in results if result.verdict == Verdict.SAME) or 'nothing'}")


def libz(trip: RoundTrip, _: Namespace) -> None:
    _report_steps("libz", real_programs.check_libz(trip))


def gzip(trip: RoundTrip, _: Namespace) -> None:
    _report_steps("gzip", real_programs.check_program(trip, Path("/usr/bin/gzip"), real_programs.gzip_steps))


def lua(trip: RoundTrip, _: Namespace) -> None:
    _report_steps("Lua", real_programs.check_program(trip, Path("/usr/bin/lua5.4"), real_programs.lua_steps))
