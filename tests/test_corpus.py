"""A corpus spread by GNU parallel, as docs/investigation.md shows it. Two workspaces stand for two machines."""

import json
import shutil
import subprocess

import pytest

from tests.support.cli import REA, Cli
from tests.support.programs import build_source

SOURCE = '#include <stdio.h>\nint half(int x) { return x / 2; } int main(void) { return puts("licence %d"); }'


def parallel(rea, *words):
    """Gives the number of jobs that failed."""
    environment = rea.environment | {"PARALLEL_HOME": "parallel"}
    command = ["parallel", "--will-cite", "--quote", "--jobs", "3", REA, *map(str, words)]
    return subprocess.run(command, env=environment, capture_output=True, stdin=subprocess.DEVNULL).returncode


def records_of(rea, path):
    rea.json("export-evidence-bundle", path)
    return {row["evidence_id"]: row for row in json.loads(path.read_text())["records"]}


@pytest.fixture
def machines(tmp_path):
    return Cli(tmp_path / "east"), Cli(tmp_path / "west")


def test_merged_bundles_hold_what_one_workspace_would(rea, machines, tmp_path):
    files = [build_source(tmp_path, f"it's {number}.c", SOURCE % number).named for number in range(4)]
    (tmp_path / "notes.txt").write_text("no program\n")
    twin = shutil.copy(files[0], tmp_path / "twin")
    job = ["search", "{}", "--pattern", "licence"]
    shares = [[*files[:2], tmp_path / "notes.txt"], [*files[2:], twin]]
    failed = [
        parallel(machine, *job, "--snapshot", "{}.json", ":::", *share)
        for machine, share in zip(machines, shares, strict=True)
    ]
    assert failed == [1, 0]

    bundles = sorted(tmp_path.glob("*.json"))
    assert len(bundles) == 5
    assert parallel(rea, "import-evidence-bundle", ":::", *bundles, *bundles) == 0
    rea.text("gc")
    alone = Cli(tmp_path / "alone")
    assert parallel(alone, *job, ":::", *files) == 0
    merged = records_of(rea, tmp_path / "merged")
    assert merged.keys() == records_of(alone, tmp_path / "whole").keys()
    assert len(merged) == 4

    # The files themselves need not be where the merging is done.
    for file in [*files, twin]:
        file.unlink()
    citations = [{"evidence_id": evidence_id, "quote": "licence"} for evidence_id in merged]
    rea.json("record-finding", "All four name a licence", json.dumps(citations))


def test_a_counterexample_from_one_machine_outweighs_a_pass_from_another(rea, machines, tmp_path):
    program = build_source(tmp_path, "game.c", SOURCE % 0).named
    replay = ["verify-reconstruction", program, "half", "--source", "int half(int x) { return x >> 1; }"]
    lucky = machines[0].json(*replay, "--cases", json.dumps(list(range(30))), "--max-cases", 0)
    assert lucky["data"]["verdict"] == "agrees"
    assert machines[1].json(*replay, "--max-cases", 100)["data"]["verdict"] == "differs"
    for machine in machines:
        machine.json("export-evidence-bundle", "share.json", "--overwrite")
        rea.json("import-evidence-bundle", "share.json")
    edits = json.dumps([{"name": "half", "evidence_id": lucky["evidence_id"]}])
    assert rea.data("track-obligations", "port", "--edits", edits)["status"] == "failed"
    assert rea.json("export-evidence-bundle", "all.json")["limitations"] == ["a bundle holds no ledger of obligations"]
