"""Whether decompiled C behaves as the bytes do, how much code it covers, how fast, and how it reads."""

import argparse
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.decompiler import readability, round_trips, scale
from tests.support.behaviour import CORPUS, MODES
from tests.support.cli import ROOT
from tests.support.native_builds import ARCHITECTURES, COMPILERS, EMBEDDED_ARCHITECTURES, LEVELS
from tests.support.round_trip import RoundTrip

PARTS = {
    "corpus": round_trips.corpus,
    "csmith": round_trips.random_programs,
    "libz": round_trips.libz,
    "gzip": round_trips.gzip,
    "lua": round_trips.lua,
    "sqlite": scale.sqlite,
    "bash": scale.bash,
    "libstdc++": scale.libstdcxx,
    "speed": scale.speed,
    "cold": scale.cold_start,
    "readability": readability.run,
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev bench decompiler", description=__doc__)

    def add_list(flag: str, choices: Sequence[str], default: Sequence[str], about: str = "") -> None:
        def parse(text: str) -> list[str]:
            if choices and (unknown := set(text.split(",")) - set(choices)):
                raise argparse.ArgumentTypeError(f"{', '.join(unknown)} is not among {', '.join(choices)}")
            return text.split(",")

        parser.add_argument(flag, type=parse, default=default, metavar="A,B", help=f"{', '.join(choices)}{about}")

    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    add_list("--arch", ARCHITECTURES + EMBEDDED_ARCHITECTURES, [], "; by default all for the corpus, and else x64")
    add_list("--compiler", COMPILERS, COMPILERS)
    add_list("--level", LEVELS, LEVELS)
    add_list("--file", list(CORPUS), list(CORPUS))
    add_list("--function", [], [], "functions of the corpus")
    add_list("--mode", list(MODES), ["library"], "; library by default")
    parser.add_argument("--seed", type=int, default=1, help="Csmith's first seed")
    parser.add_argument("--count", type=int, default=500, help="how many Csmith programs")
    parser.add_argument("--rebuild-compiler", choices=COMPILERS, default="gcc", help="compiles the decompiled C")
    parser.add_argument("--rebuild-level", choices=LEVELS, default="O0")
    parser.add_argument("--failures", type=Path, default=ROOT / "build/decompiler", help="where failures are left")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    return parser


def run(arguments: Sequence[str] = ()) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as home:
        trip = RoundTrip(Path(home), options.failures.resolve(), options.rebuild_compiler, options.rebuild_level)
        for part in options.parts or PARTS:
            print(f"\n## {part}\n", flush=True)
            PARTS[part](trip, options)
