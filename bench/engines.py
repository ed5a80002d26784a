"""Ghidra beside builtin: the wait for the first pseudocode, the rate after that, and what the bridge adds to a call."""

import statistics
import tempfile
import time
from pathlib import Path

from tests.support.cli import Cli
from tests.support.engines import GHIDRA
from tests.support.mcp import Server
from tests.support.programs import GZIP

Figures = tuple[float, float, float]


def measure(provider: str, functions: list[str], home: Path) -> Figures:
    server = Server(Cli(home, REA_ANALYSIS_PROVIDER=provider, **GHIDRA).environment, "--structured")

    def milliseconds(function: str, facet: str) -> float:
        started = time.perf_counter()
        server.reply("analyze_function", target=GZIP, function=function, facets=[facet])
        return 1000 * (time.perf_counter() - started)

    try:
        first = milliseconds(functions[0], "pseudocode")
        found = {
            row["address"]
            for row in server.reply("search", target=GZIP, kind="functions", detail="complete")["data"]["items"]
        }
        rest = [function for function in functions[1:] if function in found]
        # No answer is cached yet, and each graph takes one exchange with the engine.
        graph = statistics.median(milliseconds(function, "cfg") for function in rest)
        return first, graph, statistics.mean(milliseconds(function, "pseudocode") for function in rest)
    finally:
        server.close()


def run() -> None:
    if not GHIDRA:
        print("engines: skipped, since GHIDRA_INSTALL_DIR is not set")
        return
    with tempfile.TemporaryDirectory() as folder:
        rea = Cli(Path(folder) / "listing")
        overview = rea.data("analyze", GZIP)
        text = int(next(row["address"] for row in overview["layout"] if row["name"] == ".text"), 16)
        rows = rea.data("search", GZIP, "--kind", "functions")["items"]
        functions = [overview["main"]["address"], *(row["address"] for row in rows if int(row["address"], 16) > text)]
        own, other = (measure(provider, functions, Path(folder) / provider) for provider in ("builtin", "ghidra"))
    print("| On gzip, through MCP | builtin | Ghidra | Ratio |\n|---|---|---|---|")
    labels = ["First pseudocode of `main`, cold", "Each further graph, median", "Each further pseudocode, mean"]
    for label, ours, theirs in zip(labels, own, other, strict=True):
        print(f"| {label} | {ours:.1f} ms | {theirs:.1f} ms | {theirs / ours:.1f} |")
    print(f"\nThe bridge and Ghidra's listing add {other[1] - own[1]:.1f} ms to a call.")
