import random
import shutil
import time

import pytest

from tests.support.captures import capture, flags_of, shell
from tests.support.cli import FIXTURES
from tests.support.programs import build_program

REWRITE = """#!/usr/bin/env python3
import os, sys, time
words = sys.stdin.read().split()
for number, word in enumerate(words, 1):
    print(f"{number}:{word}")
print(f"{sys.argv[0]}: done at {time.strftime('%F %T')} in {os.getcwd()}", file=sys.stderr)
open("total", "w").write(f"{len(words)}\\n")
"""


def compare(rea, left, right, **options):
    return rea.json("compare-captures", left["evidence_id"], right["evidence_id"], *flags_of(options))


def statuses(reply):
    return {row["dimension"]: row["status"] for row in reply["data"]["dimensions"] if row["status"] != "unchanged"}


def script(path, code):
    path.write_text(code if code.startswith("#!") else f"#!/bin/sh\n{code}\n")
    path.chmod(0o755)
    return path


def close(rea, comparison, target):
    edits = [{"name": "counts", "target": str(target), "evidence_id": comparison["evidence_id"]}]
    return "track-obligations", "tally", *flags_of({"edits": edits})


def test_a_reimplementation_is_unchanged_and_one_byte_is_found(rea, tmp_path):
    original = build_program(tmp_path / "tally", FIXTURES / "runtime/tally.c").stripped
    mutant = build_program(tmp_path / "mutant", "-DSEPARATOR=';'", FIXTURES / "runtime/tally.c").stripped
    rewrite = script(tmp_path / "tally.py", REWRITE)
    text = "one two three four"
    first = capture(rea, original, input=text)
    time.sleep(1)  # so that the clock has moved
    runs = [capture(rea, program, input=text) for program in (mutant, rewrite)]

    same = compare(rea, first, runs[1])
    assert (same["data"]["status"], len(same["data"]["dimensions"]), statuses(same)) == ("unchanged", 5, {})
    assert [text.rpartition(" ")[2] for text in same["limitations"] if "normalisation" in text] == ["paths", "times"]
    for kept in ("paths", "times"):
        assert statuses(compare(rea, first, runs[1], normalize=[kept])) == {"stderr": "changed"}
    assert rea.data(*close(rea, same, original))["status"] == "passed"
    script(rewrite, REWRITE + "# edited\n")
    assert "has changed" in rea.data("track-obligations", "tally")["obligations"][0]["reason"]

    differing = compare(rea, first, runs[0])
    assert (differing["data"]["status"], statuses(differing)) == ("changed", {"stdout": "changed"})
    assert differing["data"]["first_divergence"] == {
        "dimension": "stdout",
        "line": 3,
        "offset": len("1:one\n2:two\n3"),
        "left": '"3:three\\n"',
        "right": '"3;three\\n"',
    }
    assert rea.data(*close(rea, differing, original))["obligations"][0]["reason"] == "the runs differ in stdout"

    other_input = compare(rea, first, capture(rea, mutant, input=text + " "))
    assert other_input["data"]["scenario_differences"] == ["input"]
    assert "differ in their input" in rea.error(*close(rea, other_input, original))["message"]
    assert "with itself" in rea.error(*close(rea, compare(rea, first, first), original))["message"]


def test_other_comparisons_of_the_same_programs_weigh_on_an_obligation(rea, tmp_path):
    (tmp_path / "mood").write_text("a\n")
    steady, moody = (
        script(tmp_path / "steady", "echo a"),
        script(tmp_path / "moody", f"read x < {tmp_path}/mood; echo $x"),
    )
    first = capture(rea, steady)
    same = compare(rea, first, capture(rea, moody))
    assert rea.data(*close(rea, same, steady))["status"] == "passed"
    (tmp_path / "mood").write_text("b\n")
    later = capture(rea, moody)
    differing = compare(rea, first, later)["evidence_id"][:15]
    assert differing in rea.data("track-obligations", "tally")["obligations"][0]["reason"]
    [row] = rea.data(*close(rea, compare(rea, first, later, dimensions=["exit"]), steady))["obligations"]
    assert (row["status"], row["reason"].endswith(" exit"), differing in row["caveats"][0]) == ("closed", True, True)


def test_a_terminal_has_no_stderr_to_compare(rea):
    runs = [shell(rea, code, terminal=True) for code in ("echo a", "echo a >&2")]
    assert "stderr" not in [row["dimension"] for row in compare(rea, *runs)["data"]["dimensions"]]
    assert compare(rea, *runs, dimensions=["stderr"])["data"]["status"] == "unknown"


def test_any_changed_byte_is_found_at_its_offset(rea, tmp_path):
    chance = random.Random(11)

    def run(content):
        (tmp_path / "content").write_bytes(content)
        return capture(rea, "/bin/cat", steps=[{"file": str(tmp_path / "content")}])

    for alphabet in (range(256), b"ab \n\r", b"0123456789:.\n"):
        content = bytes(chance.choices(alphabet, k=20_000))
        first = run(content)
        for offset in (0, chance.randrange(len(content)), len(content) - 1):
            mutant = content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :]
            assert compare(rea, first, run(mutant))["data"]["first_divergence"]["offset"] == offset
        for length in (0, len(content) - 1):
            assert compare(rea, first, run(content[:length]))["data"]["first_divergence"]["offset"] == length


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("exit 1", "exit 2", {"exit": "changed"}),
        ("exit 137", "kill -9 $$", {"exit": "changed"}),
        ("echo a", "echo a >&2", {"stdout": "changed", "stderr": "changed"}),
        ("echo a > f", "echo b > f", {"files": "changed"}),
        ("echo a > f", "echo a > g", {"files": "changed"}),
        (": > f", "umask 077; : > f", {"files": "changed"}),
        ("pwd > f; date -R > g; date; date +%s%N", "pwd > f; date -R > g; date; date +%s%N", {}),
        ("/bin/true; /bin/false; :", "/bin/false; /bin/true; :", {}),
        ("/bin/true; :", "/bin/true; /bin/true; :", {"processes": "changed"}),
        ("echo built 2001-02-03 at 1000000000", "echo built 2001-02-03 at 1000000001", {"stdout": "changed"}),
        ("date +%s", "date +%s%3N", {"stdout": "changed", "processes": "changed"}),
        ("date '+%F %T'", "date '+%Y/%m/%d %T'", {"stdout": "changed", "processes": "changed"}),
        (": > a; ln a b", ": > a; cp a b", {"files": "changed", "processes": "changed"}),
        ("echo left", "echo right", {"stdout": "changed"}),
    ],
)
def test_each_dimension_is_judged_apart(rea, tmp_path, left, right, expected):
    runs = [capture(rea, script(tmp_path / name, code)) for name, code in [("left", left), ("right", right)]]
    assert statuses(compare(rea, *runs)) == expected
    rest = [name for name in ("stdout", "stderr", "files", "processes", "exit") if name not in expected]
    assert compare(rea, *runs, dimensions=rest)["data"]["status"] == "unchanged"


def test_a_divergence_is_placed_after_what_is_normalised_and_ignoring_is_declared(rea):
    left, right = shell(rea, "echo $PWD took 12 ms"), shell(rea, "echo $PWD took 345 ms")
    folder = left["data"]["stdout"][0]["text"].split()[0]
    assert compare(rea, left, right)["data"]["first_divergence"]["offset"] == len(f"{folder} took ")
    reply = compare(rea, left, right, ignore=[r"\d+ ms"])
    assert (reply["data"]["status"], "d+ ms" in reply["limitations"][0]) == ("unchanged", True)
    assert "ignore" in rea.error("compare-captures", *[left["evidence_id"]] * 2, "--ignore", '["("]')["message"]


def test_a_run_that_was_cut_short_is_never_unchanged(rea):
    hung = shell(rea, "echo a; printf b; sleep 100", timeout_ms=1500)
    assert set(statuses(compare(rea, hung, hung)).values()) == {"unknown"}
    assert len(statuses(compare(rea, hung, shell(rea, "echo a; echo bc")))) == 5
    for code, status in [("echo a; echo bc", "unknown"), ("echo c", "changed"), ("echo a", "changed")]:
        assert compare(rea, hung, shell(rea, code), normalize=[])["data"]["status"] == status


def test_captures_travel_in_a_bundle_and_other_evidence_is_refused(rea):
    runs = [shell(rea, f"printf 'a\\377{end}'") for end in "bc"]
    expected = compare(rea, *runs)
    rea.json("export-evidence-bundle", "runs.json")
    shutil.rmtree(rea.home)
    rea.json("import-evidence-bundle", "runs.json")
    assert compare(rea, *runs) == expected
    error = rea.error("compare-captures", runs[0]["evidence_id"], expected["evidence_id"])
    assert "is from compare_captures" in error["message"]
    rea.text("report", "-o", "report.html")
