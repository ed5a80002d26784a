"""Function starts in stripped programs, against their compilers' symbols."""

import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.corpus import (
    DEVELOPMENT,
    EMBEDDED_DEVELOPMENT,
    EMBEDDED_HELD_OUT,
    HELD_OUT,
    Recipe,
    Sample,
    precision_and_recall,
)

REA = Path(os.environ.get("REA_EXECUTABLE", Path(__file__).resolve().parents[1] / "build/rea"))


def score(sample: Sample, home: Path) -> str:
    command = [str(REA), "search", str(sample.path), "--kind", "functions", "--all", "--json"]
    reply = subprocess.run(command, env={**os.environ, "REA_HOME": str(home)}, capture_output=True, check=True)
    precision, recall = precision_and_recall(sample.starts, json.loads(reply.stdout)["data"]["items"])
    return f"{100 * precision:.2f} / {100 * recall:.2f}"


def table_row(recipe: Recipe) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        samples = recipe.build(folder)
        scores = " | ".join(score(sample, folder / "home") for sample in samples)
    return f"| {recipe} | {len(samples[0].starts)} | {scores} |"


def run() -> None:
    tables = {
        "Development": DEVELOPMENT,
        "Held out": HELD_OUT,
        "Embedded, development": EMBEDDED_DEVELOPMENT,
        "Embedded, held out": EMBEDDED_HELD_OUT,
    }
    for title, recipes in tables.items():
        print(f"\n| {title} | Functions | With tables: precision / recall, % | Without |\n|---|---|---|---|")
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for row in pool.map(table_row, recipes):
                print(row, flush=True)
