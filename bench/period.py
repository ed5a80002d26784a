"""Function starts in stripped PowerPC and DOS programs, against their linkers' symbols."""

import json
import tempfile
from pathlib import Path

from bench.accuracy import table_row
from tests.support import dos
from tests.support.cli import Cli
from tests.support.corpus import Recipe, precision_and_recall

# The rules were worked out on the first two of each, and not on the rest.
POWERPC = [
    Recipe("gcc-ppc", "libc.a", "-static"),
    Recipe("gcc-ppc", "stb_images.c", "-Os"),
    Recipe("gcc-ppc", "libm.a", "-static"),
    Recipe("gcc-ppc", "libgomp.a"),
    *(Recipe("gcc-ppc", "stb_sound.c", flags) for flags in ["-O0", "-O2", "-Os -no-pie"]),
]


def run() -> None:
    print("\n| Program | Functions | With tables: precision / recall, % | Without |\n|---|---|---|---|")
    for recipe in POWERPC:
        print(table_row(recipe), flush=True)
    for library in dos.MODELS:
        with tempfile.TemporaryDirectory() as folder:
            program = dos.with_whole_library(Path(folder), library)
            load = json.dumps({"architecture": "x86_16"})
            rows = Cli(Path(folder) / "home").data("search", program.path, "--kind", "functions", "--load", load)
        precision, recall = precision_and_recall(program.starts, rows["items"])
        print(f"| bcc {library} | {len(program.starts)} | none exist | {100 * precision:.2f} / {100 * recall:.2f} |")
