import json

import pytest

from tests.support.programs import build_source

ORIGINAL = "int half(int x) { return x / 2; } int third(int x) { return x / 3; } int main(void) { return 0; }"
RIGHT = '#include "divisor.h"\nint half(int x) {\n  return x / DIVISOR;\n}\n'


@pytest.fixture
def game(tmp_path):
    (tmp_path / "divisor.h").write_text("#define DIVISOR 2\n")
    (tmp_path / "mine.c").write_text(RIGHT)
    return build_source(tmp_path, "game.c", ORIGINAL).named


def replay(rea, game, *flags, function="half", source="mine.c", cases=300):
    return rea.json("verify-reconstruction", game, function, "--source", source, "--max-cases", cases, *flags)[
        "evidence_id"
    ]


def standing(rea, *edits):
    data = rea.data("track-obligations", "port", *(["--edits", json.dumps(edits)] if edits else []))
    return data["status"], {row["name"]: row["status"] for row in data["obligations"]}


def test_a_failure_outweighs_an_unknown_and_an_unknown_a_pass(rea, game):
    assert standing(rea) == ("unknown", {})
    assert standing(rea, {"name": "half", "evidence_id": replay(rea, game)}) == ("passed", {"half": "closed"})
    assert standing(rea, {"name": "third"}) == ("unknown", {"half": "closed", "third": "open"})
    wrong = replay(rea, game, function="third")
    assert standing(rea, {"name": "third", "evidence_id": wrong}, {"name": "more"})[0] == "failed"
    undecided = replay(rea, game, cases=0)
    assert standing(rea, {"name": "third", "evidence_id": undecided})[1]["third"] == "open"
    rea.text("gc", "--keep-days", 0)
    assert standing(rea, {"name": "third", "remove": True}, {"name": "more", "remove": True})[0] == "passed"
    assert rea.data("track-obligations", "prot")["other_ledgers"] == ["port"]


def test_it_reopens_while_the_source_is_not_as_it_was(rea, game, tmp_path):
    standing(rea, {"name": "half", "requirement": "Halves", "evidence_id": replay(rea, game)})
    source, header = tmp_path / "mine.c", tmp_path / "divisor.h"
    source.write_text(RIGHT, encoding="utf-8-sig", newline="\r\n")
    assert standing(rea)[0] == "passed"
    source.write_text(RIGHT.replace("/", "*"))
    assert standing(rea) == ("unknown", {"half": "open"})
    source.write_text(RIGHT)
    header.write_text("#define DIVISOR 4\n")
    assert rea.data("track-obligations", "port")["obligations"][0]["reason"] == f"{header} has changed"
    header.write_text("#define DIVISOR 2\n")
    assert standing(rea)[0] == "passed"
    assert standing(rea, {"name": "half", "requirement": "Halves and logs"})[0] == "unknown"


def test_a_weaker_search_cannot_hide_a_counterexample(rea, game):
    source = "int half(int x) { return x >> 1; }"
    lucky = replay(rea, game, "--cases", json.dumps(list(range(30))), source=source, cases=0)
    assert standing(rea, {"name": "half", "evidence_id": lucky})[0] == "passed"
    assert rea.data("track-obligations", "port")["obligations"][0]["reason"] == "it agrees on 30 cases"
    replay(rea, game, source=source)
    rea.text("gc", "--keep-days", 0)
    assert standing(rea)[0] == "failed"
    # The counterexample is tried first on any later source.
    assert (
        standing(rea, {"name": "half", "evidence_id": replay(rea, game, source=source + " // new", cases=0)})[0]
        == "failed"
    )


def test_a_comparison_closes_it_until_the_build_changes(rea, game, tmp_path):
    mine = build_source(tmp_path, "port.c", ORIGINAL.replace("/ 3", "/ 5")).named
    edits = [
        {"name": name, "evidence_id": rea.json("compare-functions", f"{game}#{name}", f"{mine}#{name}")["evidence_id"]}
        for name in ("half", "third")
    ]
    assert standing(rea, *edits)[1] == {"half": "closed", "third": "failed"}
    build_source(tmp_path, "port.c", ORIGINAL.replace("/ 2", "/ 7"))
    assert standing(rea)[1] == {"half": "open", "third": "open"}


def test_evidence_that_cannot_settle_it_is_refused_and_the_batch_with_it(rea, game):
    standing(rea, {"name": "third", "target": str(game), "function": "third"})
    for evidence_id, said in [
        (rea.json("function", game, "third")["evidence_id"], "compares nothing"),
        (rea.json("verify-reconstruction", game, "third", "--max-cases", 50)["evidence_id"], "checks pseudocode"),
        (rea.json("compare-functions", f"{game}#third", f"{game}#third")["evidence_id"], "with itself"),
        (replay(rea, game), "another function"),
    ]:
        edits = [{"name": "new"}, {"name": "third", "evidence_id": evidence_id}]
        error = rea.error("track-obligations", "port", "--edits", json.dumps(edits))
        assert (error["code"], error["details"]["index"], said in error["message"]) == ("unsupported_claim", 1, True)
    assert standing(rea) == ("unknown", {"third": "open"})
