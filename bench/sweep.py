"""Analyses each ELF program and library of this machine, and decompiles a few functions of each. Smallest first."""

import hashlib
import json
import os
import random
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.speed import REA

SAMPLE = 3
PATIENCE = 600


def programs() -> list[Path]:
    found = {}
    for path in Path("/usr").rglob("*"):
        if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
            continue
        with path.open("rb") as file:
            head = file.read(4096)
        if head[:4] == b"\x7fELF" and max(head[16:18]) in (2, 3):
            found[hashlib.sha256(head).digest(), path.stat().st_size] = path
    return [found[key] for key in sorted(found, key=lambda key: key[1])]


def fault_of(path: Path) -> str | None:
    with tempfile.TemporaryDirectory() as home:

        def ask(*words: str) -> subprocess.CompletedProcess[str]:
            command = [REA, *words, "--jobs=1", "--json"]
            return subprocess.run(command, env={"REA_HOME": home}, capture_output=True, text=True, timeout=PATIENCE)

        try:
            results = [ask("search", str(path), "--kind", "functions", "--limit", "2000")]
            rows = json.loads(results[0].stdout).get("data", {}).get("items", [])
            addresses = [row["address"] for row in rows if row.get("origin") != "stub"]
            sample = random.Random(0).sample(addresses, min(SAMPLE, len(addresses)))
            results += [ask("function", str(path), address, "--facets", "pseudocode") for address in sample]
        except subprocess.TimeoutExpired as late:
            return f"no answer to {late.cmd[1:4]}"
    # A processor that has no decoder is no fault.
    failed = [result for result in results if result.returncode != 0 and "capability_unavailable" not in result.stdout]
    return f"status {failed[0].returncode}, {failed[0].stdout[:300].strip()}" if failed else None


def run() -> None:
    paths, faults = programs(), 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for done, (path, fault) in enumerate(zip(paths, pool.map(fault_of, paths), strict=True), 1):
            faults += fault is not None
            if fault:
                print(f"{path}: {fault}", flush=True)
            if done % 100 == 0 or done == len(paths):
                print(f"{done} of {len(paths)} files, up to {path.stat().st_size:,} bytes: {faults} faults", flush=True)
