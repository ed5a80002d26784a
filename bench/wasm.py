"""Published WebAssembly from cold, beside wasm-objdump, which only lists its instructions."""

import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from bench.speed import REA, compare, milliseconds
from tests.support.wasm import PACKAGES

MODULES = ["web-tree-sitter/debug/web-tree-sitter.wasm", "blake3-wasm/dist/wasm/nodejs/blake3_js_bg.wasm"]


def from_cold(home: Path, path: str) -> float:
    shutil.rmtree(home / "cache", ignore_errors=True)
    return milliseconds(REA, "analyze", path)


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        os.environ["REA_HOME"] = str(home)
        version = subprocess.check_output(["wasm-objdump", "--version"], text=True).strip()
        print("| Indexed from cold | rea | Peer | Its time | Ratio |\n|---|---|---|---|---|")
        for name in MODULES:
            path = PACKAGES / name
            compare(
                f"`{path.name}`, {path.stat().st_size / 1000:.0f} KB",
                "ms",
                partial(from_cold, home, str(path)),
                f"`wasm-objdump -d` {version}",
                partial(milliseconds, "wasm-objdump", "-d", str(path)),
            )
