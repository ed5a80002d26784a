"""Cold analysis of a large app, beside dexdump. The app is R8's own jar, turned into DEX files once and kept."""

import os
import random
import shutil
import statistics
import tempfile
from pathlib import Path

from bench.containers import watched
from bench.speed import REA
from tests.support.android import jars, to_dex, write_zip
from tests.support.cli import ROOT
from tests.support.dex import DumpedMethod, disagreements, dumped_methods
from tests.support.mcp import Server

ROUNDS = 5
SAMPLE = 1000


def large_app() -> tuple[Path, list[Path]]:
    folder = ROOT / "build/dalvik"
    app = folder / "r8.apk"
    if not app.exists():
        write_zip(app, {dex.name: dex for dex in to_dex(folder, [jars() / "r8.jar"], "--release")})
    return app, sorted(folder.glob("*.dex"))


def print_speed(app: Path, dexes: list[Path], methods: int, home: Path) -> None:
    search = [str(REA), "search", str(app), "--kind", "functions", "--pattern", "D8.main"]
    runs: dict[str, list[tuple[float, float, float]]] = {"cold": [], "function": [], "dexdump": []}
    for _ in range(ROUNDS):
        shutil.rmtree(home, ignore_errors=True)
        runs["cold"].append(watched(*search))
        runs["function"].append(watched(str(REA), "function", str(app), "com.android.tools.r8.D8.main"))
        runs["dexdump"].append(watched("dexdump", "-d", *map(str, dexes)))
    cold, function, peer = (statistics.median(row[0] for row in rows) for rows in runs.values())
    print("| Methods | DEX | Cold analysis | For 50,000 (aim) | `dexdump -d` | Ratio | Peak memory | Then one method |")
    print("|---|---|---|---|---|---|---|---|")
    print(
        f"| {methods:,} | {sum(map(os.path.getsize, dexes)) / 1e6:.1f} MB | {cold:.2f} s "
        f"| {cold * 50_000 / methods:.2f} s (2) | {peer:.2f} s | {cold / peer:.2f} "
        f"| {max(row[2] for row in runs['cold']):.0f} MB | {function * 1000:.0f} ms |"
    )


def print_agreement(dex: Path, methods: list[DumpedMethod]) -> None:
    sample = random.Random(0).sample(methods, SAMPLE)
    server = Server(dict(os.environ), "--structured")
    try:
        found = disagreements(server, dex, sample)
    finally:
        server.close()
    instructions = sum(len(method.instructions) for method in sample)
    print(
        f"\n{SAMPLE:,} methods at random, {instructions:,} instructions: {len(found)} differ from dexdump {found[:5]}"
    )


def run() -> None:
    app, dexes = large_app()
    methods = [dumped_methods(dex) for dex in dexes]
    with tempfile.TemporaryDirectory() as name:
        home = Path(name, "home")
        os.environ["REA_HOME"] = str(home)
        print_speed(app, dexes, sum(map(len, methods)), home)
        print_agreement(dexes[0], methods[0])
