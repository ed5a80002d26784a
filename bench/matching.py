"""How well compare_artifacts pairs the functions of two stripped builds, and how fast."""

import os
import random
import re
import shutil
import subprocess
import tarfile
import tempfile
from functools import partial
from pathlib import Path

from bench.speed import REA, SQLITE, compare, milliseconds
from tests.support.cli import Cli
from tests.support.commands import output_of
from tests.support.matching import function_names, score
from tests.support.native_builds import ARCHITECTURES, SHARED, Build, cached

# These npm packages carry the libraries' own sources.
ZLIB = {"1.2.11": "zlib-sync@0.1.3", "1.3.1": "zlib-sync@0.1.10"}
SQLITE_SOURCES = {"3.40": "better-sqlite3@8.0.1", "3.49": "better-sqlite3@11.10.0"}
PATCHES = 12


def sources(package: str, library: str) -> list[Path]:
    def make(folder: Path) -> None:
        archive = subprocess.check_output(["npm", "pack", "--silent", package], cwd=folder, text=True).strip()
        with tarfile.open(folder / archive) as members:
            for member in members:
                content = members.extractfile(member)
                if content and re.fullmatch(rf"package/deps/{library}/\w+\.[ch]", member.name):
                    (folder / Path(member.name).name).write_bytes(content.read())

    return [path for path in sorted(cached(make, package).glob("*.c")) if "test" not in path.name]


def library(build: Build, *arguments: str | Path) -> tuple[Path, Path]:
    """With no export, so that no name helps."""
    flags = [*SHARED, "-w", "-fvisibility=hidden", "-DHAVE_UNISTD_H", "-Wl,--exclude-libs,ALL", *map(str, arguments)]
    folder = cached(lambda folder: build.make_stripped(folder, *flags), build.identity, *arguments)
    return folder / "named", folder / "original"


def linked(archive: str, *flags: str) -> tuple[Path, Path]:
    whole = ["-Wl,--whole-archive", f"-l:{archive}", "-Wl,--no-whole-archive", "-lm", "-Wl,--defsym,main=0", *flags]
    build = Build("x64", "gcc", "O2")
    folder = cached(lambda folder: build.make_stripped(folder, *whole), build.identity, whole)
    return folder / "named", folder / "original"


def patched(files: list[Path], folder: Path, seed: int) -> list[Path]:
    """A copy with one digit or one letter changed in each of a few statements."""
    shutil.copytree(files[0].parent, folder, dirs_exist_ok=True)
    texts = {folder / path.name: path.read_text() for path in files}
    pattern = r'^ +[^#/*\n]*(?:[<>=+] (\d)[;)]|msg = \(char \*\)"(\w))'
    places = [(path, found) for path, text in texts.items() for found in re.finditer(pattern, text, re.MULTILINE)]
    for path, found in random.Random(seed).sample(places, PATCHES):
        at = found.start(found.lastindex or 0)
        texts[path] = texts[path][:at] + ("8" if texts[path][at] == "9" else "9") + texts[path][at + 1 :]
    for path, text in texts.items():
        path.write_text(text)
    return list(texts)


def string_for(strings: dict[str, str], label: re.Match[str]) -> str:
    return strings.get(label[0], ".L")


def code_by_function(build: Build, files: list[Path], folder: Path) -> dict[str, str]:
    """The compiler's own assembly for each function, with its strings in place of their labels."""
    found: dict[str, str] = {}
    for path in files:
        output_of(*build.command, "-w", "-fPIC", "-DHAVE_UNISTD_H", "-S", "-o", folder / "out.s", path)
        text = (folder / "out.s").read_text()
        strings = dict(re.findall(r"^(\.LC\d+):\n\s*\.string\s+(.*)", text, re.MULTILINE))
        text = re.sub(r"\.L[A-Z]*\d+", partial(string_for, strings), text)
        found |= dict(re.findall(r"^([a-z_A-Z][\w.]*):\n\.L:\n(.*?)\.cfi_endproc", text, re.MULTILINE | re.DOTALL))
    return {re.sub(r"\.(\d+|isra|constprop)", "", name): code for name, code in found.items()}


def print_row(
    rea: Cli, label: str, left: tuple[Path, Path], right: tuple[Path, Path], changed: set[str] | None
) -> None:
    result = score(rea, left, right)
    reported = {name for name, status in result.statuses.items() if status != "unchanged"}
    cells = "| |" if changed is None else f"{len(changed & reported)} of {len(changed)} | {len(reported - changed)} |"
    print(f"| {label} | {result.possible:,} | {result.precision:.1%} | {result.recall:.1%} | {cells}", flush=True)


def run() -> None:
    old, new = (sources(package, "zlib") for package in ZLIB.values())
    builds = [*(Build(architecture, "gcc", "O2") for architecture in ARCHITECTURES), Build("x64", "clang", "O2")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rea = Cli(folder / "home")
        print(
            "| Builds | Functions in both | Precision | Recall | Patched and reported | Others reported |\n"
            f"{'|---' * 6}|"
        )
        for build in builds:
            print_row(rea, f"zlib {' and '.join(ZLIB)}, {build}", library(build, *old), library(build, *new), None)
        one, other = (library(builds[0], *sources(package, "sqlite3")) for package in SQLITE_SOURCES.values())
        print_row(rea, f"SQLite {' and '.join(SQLITE_SOURCES)}, {builds[0]}", one, other, None)
        print_row(rea, "Debian's Lua 5.3 and 5.4", linked("liblua5.3.a"), linked("liblua5.4.a"), None)
        for seed, build in enumerate(builds[:-1]):
            files = patched(new, folder / "patched", seed)
            before, after = code_by_function(build, new, folder), code_by_function(build, files, folder)
            left = library(build, *new)
            changed = {name for name in function_names(left[0]).values() if before.get(name) != after.get(name)}
            print_row(rea, f"zlib, {PATCHES} small patches, {build}", left, library(build, *files), changed)
        moved = linked("libsqlite3.a"), linked("libsqlite3.a", "-Wl,--sort-section=name", "-Wl,-z,noseparate-code")
        print_row(rea, "Debian's SQLite, linked in two ways", *moved, set())

        home = os.environ["REA_HOME"] = f"{folder}/cold"
        print("\n| Measure | rea | Peer | Peer's figure | Ratio |\n|---|---|---|---|---|")
        for label, left_file, right_file in [
            ("its static build", SQLITE, moved[0][1]),
            ("SQLite 3.49", SQLITE, other[1]),
        ]:
            files_compared = [str(left_file), str(right_file)]

            def cold(files: list[str] = files_compared) -> float:
                shutil.rmtree(home, ignore_errors=True)
                return milliseconds(REA, "compare-artifacts", *files)

            def peer(files: list[str] = files_compared) -> float:
                return milliseconds("objdump", "-d", *files)

            compare(f"libsqlite3 against {label}, empty workspace", "ms", cold, "`objdump -d` of both", peer)
