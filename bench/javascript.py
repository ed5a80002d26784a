"""Cold analysis of published JavaScript, beside Acorn, which only parses the same bytes."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from bench.containers import watched
from bench.speed import REA
from tests.support.javascript import PACKAGES, TOOLS, failures_in

# Together they hold 100 MB of scripts: compiled, bundled, minified and as written.
LARGE_PACKAGE = ["monaco-editor", "typescript", "react-dom"]


def scripts_in(target: Path) -> list[Path]:
    files = sorted(target.rglob("*")) if target.is_dir() else [target]
    return [file for file in files if file.suffix in (".js", ".mjs", ".cjs") and file.is_file()]


def large_package(folder: Path) -> Path:
    for name in LARGE_PACKAGE:
        shutil.copytree(PACKAGES / name, folder / name, ignore=shutil.ignore_patterns("*.d.ts", "*.map"))
    return folder


def measure(target: Path, home: Path, rounds: int, seconds_allowed: float, megabytes_allowed: int | None) -> str:
    scripts = scripts_in(target)
    listing = home.with_name("scripts.json")
    listing.write_text(json.dumps(list(map(str, scripts))))
    # A search for functions waits for the whole analysis, which an overview does not.
    search = [REA, "search", str(target), "--kind", "functions"]
    ours, peers = [], []
    for _ in range(rounds):
        shutil.rmtree(home, ignore_errors=True)
        ours.append(watched(*search))
        peers.append(watched("node", str(TOOLS / "parse_only.mjs"), str(listing)))
    reply = json.loads(subprocess.check_output([*search, "--json"]))
    failures = failures_in(reply["coverage"])
    seconds, peer_seconds = (statistics.median(row[0] for row in rows) for rows in (ours, peers))
    peak, peer_peak = (max(row[2] for row in rows) for rows in (ours, peers))
    memory = f"{peak:.0f} MB ({megabytes_allowed}) | {peer_peak:.0f} MB" if megabytes_allowed else " | "
    return (
        f"{sum(map(os.path.getsize, scripts)) / 1e6:.2f} MB | {'; '.join(failures) or 'none'} "
        f"| {seconds:.2f} s ({seconds_allowed}) "
        f"| {peer_seconds:.2f} s | {seconds / peer_seconds:.2f} | {memory}"
    )


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        home = Path(name, "home")
        os.environ["REA_HOME"] = str(home)
        print("| Cold analysis | Scripts | Parse failures | Time (aim) | Acorn | Ratio | Peak memory (aim) | Acorn's |")
        print("|---|---|---|---|---|---|---|---|")
        for label, target, rounds, seconds, megabytes in [
            ("`jquery.min.js`", PACKAGES / "jquery/dist/jquery.min.js", 11, 0.2, None),
            ("`typescript.js`", PACKAGES / "typescript/lib/typescript.js", 3, 5, 600),
            (f"A folder of {len(LARGE_PACKAGE)} packages", large_package(Path(name, "package")), 1, 40, 1500),
        ]:
            print(f"| {label} | {measure(target, home, rounds, seconds, megabytes)} |", flush=True)
