"""Drives the built command line."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
REA = Path(os.environ.get("REA_EXECUTABLE", ROOT / "build/rea"))
IS_SANITIZED = REA.parent.name in ("address", "thread")


class Cli:
    def __init__(self, home: Path, **variables: str) -> None:
        self.home = Path(home)
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("REA_", "GHIDRA_", "HOPPER_", "JADX_"))
        }
        self.environment = {**inherited, "REA_HOME": str(home), **variables}

    def run(self, *arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
        command = [REA, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=120, **options)

    def text(self, *arguments: object) -> str:
        result = self.run(*arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def json(self, *arguments: object) -> Any:
        """The whole reply: data, coverage, evidence_id and the rest."""
        return json.loads(self.text(*arguments, "--json"))

    def data(self, *arguments: object) -> Any:
        """The complete `data` of the reply, with no paging."""
        return self.json(*arguments, "--all")["data"]

    def pseudocode(self, target: object, function: object) -> str:
        return "\n".join(line["text"] for line in self.data("function", target, function)["pseudocode"])

    def path(self, target: object, start: object, goal: object) -> list[str]:
        """The names along the first path to the goal, which must be reached."""
        trace = self.data("trace-call-path", target, start, "--goal", goal)
        assert trace["goal_status"] == "reached", trace
        return [step["name"] for step in trace["paths"][0]]

    def lines(self, target: object, *flags: object) -> list[str]:
        """Of a file that inspect_artifact shows as text."""
        return [row["text"] for row in self.data("inspect-artifact", target, *flags)["lines"]]

    def error(self, *arguments):
        result = self.run(*arguments, "--json")
        assert result.returncode in (1, 2), result.stdout + result.stderr
        return json.loads(result.stdout)["error"]
