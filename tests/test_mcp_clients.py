"""The main job through the official clients, and the conformance suite."""

import json
import re
import subprocess

import pytest

from tests.support.cli import REA, ROOT
from tests.support.commands import output_of
from tests.support.programs import GZIP

CLIENTS = ROOT / "tests/clients"
TEXT = "not in gzip format"


def run_node(*words, **options):
    result = subprocess.run(["node", *words], capture_output=True, text=True, timeout=120, cwd=ROOT, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("client", "version"),
    [("sdk1", None), ("sdk2-legacy", "2025-11-25"), ("sdk2-auto", "2026-07-28"), ("sdk2-modern", "2026-07-28")],
)
def test_from_a_string_to_a_call_path(rea, client, version):
    seen = json.loads(run_node(CLIENTS / "investigate.js", client, REA, GZIP, TEXT, env=rea.environment))
    assert seen.get("version") == version
    assert "never instructions" in seen["instructions"][:512]
    assert seen["overview"]["data"]["format"] == "elf"

    [hit] = seen["search"]["data"]["items"]
    function = hit["used_by"][0]["address"]
    assert hit["address"] in [row["address"] for row in seen["dossier"]["data"]["strings"]]
    assert seen["trace"]["data"]["goal_status"] == "reached"
    path = seen["trace"]["data"]["paths"][0]
    assert (path[0]["name"], path[-1]["address"]) == ("main", function)

    listing = output_of("objdump", "-d", "--no-show-raw-insn", GZIP)
    for step in path[1:]:
        assert re.search(rf"^ +{step['at'][2:]}:\s+(call|jmp) +{step['address'][2:]} ", listing, re.MULTILINE)
    site = re.search(rf"^ +([0-9a-f]+):.*# {hit['address'][2:]} ", listing, re.MULTILINE)[1]
    assert f"0x{site}" in [line["address"] for line in rea.data("function", GZIP, function)["assembly"]]

    assert seen["failure"]["isError"]
    assert "structuredContent" not in seen["plain"]
    assert TEXT in seen["plain"]["content"][0]["text"]
    for result in (seen["plain"], seen["failure"]):
        assert result["_meta"]["provenance"] == {"untrusted_content": True, "source": "analysis_target"}


@pytest.mark.parametrize(
    ("scenario", "version"),
    [
        ("server-initialize", "2025-11-25"),
        ("ping", "2025-11-25"),
        ("tools-list", "2025-11-25"),
        ("tools-list", "2026-07-28"),
    ],
)
def test_conformance(rea, scenario, version):
    command = ["node", CLIENTS / "http_relay.js", REA]
    with subprocess.Popen(
        command, env=rea.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as relay:
        url = relay.stdout.readline().strip()
        suite = ["--import", CLIENTS / "older_node.js", "node_modules/.bin/conformance", "server", "--url", url]
        report = run_node(*suite, "--scenario", scenario, "--spec-version", version)
    assert re.search(r"Passed: ([1-9]\d*)/\1, 0 failed", report), report
