"""Functions, a correct rewrite of each, and rewrites with one mistake."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "fixtures/replay"
ORIGINALS = SOURCES / "originals.c"


@dataclass(frozen=True)
class Mutant:
    function: str
    kind: str
    source: str
    witness: str  # a C expression of type int whose value or output shows the mistake


def _includes_and_sections() -> tuple[str, dict[str, str]]:
    includes, *parts = re.split(r"^// == (\w+)\n", (SOURCES / "rewrites.c").read_text(), flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    return includes.replace('"shared.h"', f'"{SOURCES / "shared.h"}"'), sections


def rewrites() -> dict[str, str]:
    """The complete C text of each correct rewrite, by the name of its function."""
    includes, sections = _includes_and_sections()
    return {name: includes + section for name, section in sections.items()}


def mutants() -> list[Mutant]:
    includes, sections = _includes_and_sections()
    found = []
    for row in tomllib.loads((SOURCES / "mutants.toml").read_text())["mutant"]:
        function, old = row["function"], row["old"]
        section = sections[function]
        if section.count(old) != 1:
            raise ValueError(f"{old!r} occurs {section.count(old)} times in the rewrite of {function}, not once")
        found.append(Mutant(function, row["kind"], includes + section.replace(old, row["new"]), row["witness"]))
    return found
