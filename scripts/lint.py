"""Runs each language's linters on the files that git knows, or on those named."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
# Fixtures stand in for other people's programs, and some are wrong on purpose: they are formatted, not tidied.
FIXTURES = "tests/fixtures/"


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


def passes(command: list[str], files: list[str]) -> bool:
    if not files:
        return True
    print(f"{' '.join(command)}: {len(files)} files", flush=True)
    return subprocess.run(command + files, cwd=ROOT, check=False).returncode == 0


@cache
def content_digest(path: str) -> str:
    return hashlib.sha256((BUILD / path).read_bytes()).hexdigest()


def included_files() -> dict[str, list[str]]:
    """Every file that each object was compiled from, as Ninja recorded it."""
    records = output_of("ninja", "-C", str(BUILD), "-t", "deps").strip().split("\n\n")
    return {lines[0].split(":")[0]: [line.strip() for line in lines[1:]] for lines in map(str.splitlines, records)}


def tidy(files: list[str], stamps: Path) -> bool:
    """Runs clang-tidy on each source that has not passed with these very headers, flags and checks."""
    stamps.mkdir(parents=True, exist_ok=True)
    database = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {os.path.relpath(entry["file"], ROOT): entry["command"] for entry in database}
    inputs = included_files()
    settings = output_of("clang-tidy-19", "--version") + (ROOT / ".clang-tidy").read_text()

    def stamp(file: str) -> Path:
        words = commands[file].split()
        # The precompiled header differs from one checkout to the next, and the headers in it are listed anyway.
        digests = [content_digest(path) for path in inputs[words[words.index("-o") + 1]] if "cmake_pch" not in path]
        key = "\n".join([settings, commands[file].replace(str(ROOT), ""), *digests])
        return stamps / hashlib.sha256(key.encode()).hexdigest()

    def check(file: str) -> bool:
        command = ["clang-tidy-19", "-p", str(BUILD), "--quiet", file]
        result = subprocess.run(command, cwd=ROOT, check=False, capture_output=True, text=True)
        if result.returncode == 0:
            stamp(file).touch()
        else:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    stale = [file for file in files if not stamp(file).exists()]
    print(f"clang-tidy-19: {len(stale)} files, and {len(files) - len(stale)} unchanged since they passed", flush=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(check, stale))
    return all(results)


def compiles_against_ghidra(files: list[str], classes: str) -> bool:
    install, jdk = os.environ.get("GHIDRA_INSTALL_DIR"), os.environ.get("JAVA_HOME")
    if not files or not install:
        if files:
            print("javac: skipped, since GHIDRA_INSTALL_DIR is not set")
        return True
    options = Path(classes, "options")
    options.write_text(f'-cp "{":".join(map(str, Path(install, "Ghidra").rglob("*.jar")))}"')
    warnings = ["-Xlint:all,-path,-classfile,-options", "-Werror", "-proc:none", "--release", "17"]
    sources = ["-sourcepath", "bridges/ghidra"]
    return passes([f"{jdk}/bin/javac" if jdk else "javac", *warnings, *sources, f"@{options}", "-d", classes], files)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="folder for the stamps of files that passed")
    parser.add_argument("--fix", action="store_true", help="reformat first")
    parser.add_argument("files", nargs="*")
    options = parser.parse_args()
    listed = output_of("git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *options.files)
    files = [file for file in listed.splitlines() if (ROOT / file).is_file()]

    def ending(*suffixes: str) -> list[str]:
        return [file for file in files if file.endswith(suffixes)]

    python = ending(".py")
    with tempfile.TemporaryDirectory() as classes:
        results = [
            passes(
                ["clang-format-19", *(["-i"] if options.fix else ["-n", "-Werror"])],
                ending(".cpp", ".h", ".c", ".java"),
            ),
            passes(["ruff", "format", "--quiet", *([] if options.fix else ["--check"])], python),
            passes(["ruff", "check", "--quiet", *(["--fix"] if options.fix else [])], python),
            passes(["mypy", "--follow-imports=silent"], [file for file in python if not file.startswith("tests/")]),
            passes(["checkstyle", "-c", "checkstyle.xml"], ending(".java")),
            compiles_against_ghidra([file for file in ending(".java") if file.startswith("bridges/ghidra/")], classes),
            passes(["eslint", "--max-warnings=0"], ending(".js", ".mjs")),
            passes(["shellcheck"], [file for file in files if file in ("dev", ".ci/run")] + ending(".sh")),
            tidy([file for file in ending(".cpp") if not file.startswith(FIXTURES)], options.cache),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
