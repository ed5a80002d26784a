"""Go's own convention on x86-64, against the source."""

import os
import re
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(shutil.which("go") is None, reason="Go is not installed")

SOURCE = """package main

import "os"

type node struct{ next *node }

//go:noinline
func find(host string, hosts []string) (int, bool) {
	for at, known := range hosts {
		if known == host {
			return at, true
		}
	}
	return -1, false
}

//go:noinline
func mix(a, b, c int) int { return a*b - c }

//go:noinline
func link(from, to *node) { from.next = to }

var first, second node

func main() {
	if at, ok := find("localhost", os.Args); ok {
		os.Exit(mix(at, 7, len(os.Args)))
	}
	link(&first, &second)
}
"""


def build(folder, system, flags):
    (folder / "main.go").write_text(SOURCE)
    environment = {**os.environ, "GOOS": system, "GOARCH": "amd64", "CGO_ENABLED": "0"}
    subprocess.run(
        ["go", "build", f"-ldflags={flags}", "-o", "app", "main.go"], env=environment, cwd=folder, check=True
    )
    return folder / "app"


@pytest.mark.parametrize(("system", "flags"), [("linux", "-s -w"), ("linux", ""), ("windows", "-s -w")])
def test_arguments_results_and_strings_are_those_of_the_source(rea, tmp_path, system, flags):
    program = build(tmp_path, system, flags)
    main = rea.text("decompile", program, "main.main")
    assert 'main.find("localhost"..., 9, ' in main
    assert re.search(r"os\.Exit\(main\.mix\([^,]+, 7, [^,]+\)\);", main)
    assert not re.search("morestack|undefined|limitation", main)
    assert re.search(r"return \(\w+\)\{-1, 0\};", rea.text("decompile", program, "main.find"))
    link = rea.text("decompile", program, "main.link")
    assert link.count(";") == 1
    assert "WriteBarrier" not in link


def test_a_function_runs_with_its_arguments_where_go_has_them(rea, tmp_path):
    program = build(tmp_path, "linux", "-s -w")
    assert rea.data("emulate-function", program, "main.mix", "--arguments", "[3, 4, 5]")["result"] == 7
    assert rea.data("verify-reconstruction", program, "main.mix", "--max-cases", 200)["verdict"] == "agrees"
