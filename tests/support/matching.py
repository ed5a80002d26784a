"""Scores compare_artifacts on stripped files against the symbols of the same builds."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.support.cli import Cli
from tests.support.commands import output_of


def function_names(named: Path) -> dict[str, str]:
    """By address. What a compiler adds to the name of a specialised copy means nothing from one build to the next."""
    rows = re.findall(r"^0*(\w+) [tT] ([^$.]\S*)", output_of("llvm-nm-19", named), re.MULTILINE)
    return {
        f"0x{address}": re.sub(r"\.(\d+|isra|constprop)", "", name) for address, name in rows if ".cold" not in name
    }


@dataclass
class Score:
    pairs: int
    right: int
    possible: int
    statuses: dict[str, str]  # by the name in the left build

    @property
    def precision(self) -> float:
        return self.right / self.pairs

    @property
    def recall(self) -> float:
        return self.right / self.possible


def score(rea: Cli, left: tuple[Path, Path], right: tuple[Path, Path]) -> Score:
    """Each side is a build with its symbols, and the same stripped. A function that was renamed counts as wrong."""
    ones, others = function_names(left[0]), function_names(right[0])
    rows = rea.data("compare-artifacts", left[1], right[1])["functions"]
    pairs = [
        (ones[row["left"]], others[row["right"]]) for row in rows if row["left"] in ones and row["right"] in others
    ]
    return Score(
        pairs=len(pairs),
        right=sum(one == other for one, other in pairs),
        possible=(Counter(ones.values()) & Counter(others.values())).total(),
        statuses={ones[row["left"]]: row["status"] for row in rows if row["left"] in ones},
    )
