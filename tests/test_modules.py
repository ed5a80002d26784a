"""Runs the C++ module tests in tests/unit, and checks the layering."""

import re
import subprocess

from tests.support.cli import REA, ROOT

# Each layer may include those after it.
LAYERS = [
    "cli",
    "report",
    "replay",
    "mcp",
    "setup",
    "tools",
    "session",
    "workspace",
    "providers",
    "containers",
    "process",
    "javascript",
    "dotnet",
    "dalvik",
    "wasm",
    "bytecode",
    "native",
    "domain",
    "base",
]


def test_cpp_modules():
    result = subprocess.run([REA.with_name("unit_tests"), "--gtest_brief=1"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"PASSED +\] [1-9]", result.stdout)


def test_dependencies_point_down():
    upward = [
        (path.name, included)
        for rank, layer in enumerate(LAYERS)
        for path in (ROOT / "src" / layer).rglob("*.[ch]*")
        for included in re.findall(r'#include "(\w+)/', path.read_text())
        if included not in LAYERS[rank:]
    ]
    assert upward == []
    assert sorted(path.name for path in (ROOT / "src").iterdir()) == sorted(LAYERS)
