"""The tokens of pseudocode over those of its source, on the stb libraries."""

import itertools
import json
import re
import statistics
import subprocess
from argparse import Namespace
from collections import defaultdict
from pathlib import Path

from tests.support.c_text import pseudocode_functions, source_functions, tokens
from tests.support.cli import ROOT
from tests.support.commands import output_of
from tests.support.native_builds import SHARED, Build, cached
from tests.support.round_trip import RoundTrip

# Without assertions and intrinsics, whose few tokens of source stand for much code.
DEFINITIONS = ["-DNDEBUG", "-include", "string.h", "-DSTBI_NO_SIMD"]
LIBRARIES = ["image", "image_write", "truetype", "vorbis", "rect_pack", "dxt"]
COUNT_MODEL_TOKENS = """
import { readFileSync } from "node:fs";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map((text) => countTokens(text))));
"""


def _build(library: str, build: Build, *flags: str) -> Path:
    header = Path(f"/usr/include/stb/stb_{library}.h")
    arguments = [*DEFINITIONS, f"-DSTB_{library.upper()}_IMPLEMENTATION", "-xc", str(header)]

    def make(folder: Path) -> None:
        build.make_stripped(folder, *SHARED, *flags, *arguments)
        # This settles #if and expands no macro.
        (folder / "source.c").write_text(output_of("gcc", "-E", "-fdirectives-only", *arguments))

    return cached(make, build.identity, header, arguments, flags)


def _read(trip: RoundTrip, built: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Source and pseudocode, by the source's names. Clones and parts of a function count towards it."""
    source = source_functions((built / "source.c").read_text(errors="replace"))
    symbols = re.findall(r"^0*(\w+) [tT] (\w+)", output_of("llvm-nm-19", built / "named"), re.MULTILINE)
    names = {f"sub_{address}": name for address, name in symbols}
    pseudocode: dict[str, str] = defaultdict(str)
    for name, text in pseudocode_functions(trip.decompile(built / "original")):
        pseudocode[names.get(name, name)] += text + "\n"
    return {name: source[name] for _, name in symbols if name in source}, pseudocode


def _model_tokens(texts: list[str]) -> list[int]:
    command = ["node", "--input-type=module", "--eval", COUNT_MODEL_TOKENS]
    counts: list[int] = json.loads(subprocess.check_output(command, cwd=ROOT, input=json.dumps(texts).encode()))
    return counts


def _print_row(label: str, pairs: list[tuple[str, str]], note: str) -> None:
    lexed = [len(tokens(text)) for pair in pairs for text in pair]
    cells = [
        f"{sum(counts[1::2]) / sum(counts[::2]):.2f} | "
        f"{statistics.median(ours / theirs for theirs, ours in zip(counts[::2], counts[1::2], strict=True)):.2f}"
        for counts in (lexed, _model_tokens([text for pair in pairs for text in pair]))
    ]
    print(f"| {label} | {note} | {sum(lexed[::2]):,} | {' | '.join(cells)} |", flush=True)


def run(trip: RoundTrip, options: Namespace) -> None:
    folder = trip.fresh_folder("readability")
    print(f"| Build | Compared | Source tokens | Ratio, C lexer | Median | Ratio, o200k | Median |\n{'|---' * 7}|")
    for architecture, compiler in itertools.product(options.arch or ["x64"], options.compiler):
        build = Build(architecture, compiler, "O2")
        functions, files, missing = [], [], 0
        for library in LIBRARIES:
            source, pseudocode = _read(trip, _build(library, build, "-fno-inline"))
            functions += [(text, pseudocode[name]) for name, text in source.items() if name in pseudocode]
            missing += len(source.keys() - pseudocode.keys())
            inlined = _read(trip, _build(library, build))[1]
            files.append(("\n".join(source.values()), "".join(inlined[name] for name in source if name in inlined)))
        _print_row(f"{build}, -fno-inline", functions, f"{len(functions)} functions; {missing} had no body")
        _print_row(str(build), files, f"{len(files)} files")
        functions.sort(key=lambda pair: len(tokens(pair[0])) - len(tokens(pair[1])))
        (folder / f"{build}.c").write_text("".join(f"{'/' * 100}\n{theirs}\n\n{ours}\n" for theirs, ours in functions))
    print(f"\nEach function is beside its source in {folder}, those that grew most first.")
