"""Prints the figures in the docs. After decompiler or replay, --help lists its parts and filters."""

import argparse
import importlib
import sys

NAMES = [
    "speed",
    "scale",
    "sweep",
    "accuracy",
    "period",
    "lifters",
    "matching",
    "decompiler",
    "replay",
    "engines",
    "containers",
    "javascript",
    "dalvik",
    "dotnet",
    "wasm",
    "network",
    "workspace",
    "tokens",
]

if sys.argv[1:2] in (["decompiler"], ["replay"]):
    importlib.import_module(f"bench.{sys.argv[1]}").run(sys.argv[2:])
    sys.exit()

parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; all by default")
for name in parser.parse_args().names or NAMES:
    if name not in NAMES:
        parser.error(f"there is no benchmark {name}")
    importlib.import_module(f"bench.{name}").run()
