"""A workspace and a bundle that the first release wrote. If one fails to open, add a migration and leave the files."""

import contextlib
import json
import re
import sqlite3

import pytest

from tests.support.cli import FIXTURES
from tests.support.contract import expected_id, record_of

BUNDLE = FIXTURES / "format_1/bundle.json"
SQL = (FIXTURES / "format_1/workspace.sql").read_text()


@pytest.fixture
def stored(rea):
    rea.home.mkdir(mode=0o700)
    with contextlib.closing(sqlite3.connect(rea.home / "workspace.sqlite")) as database:
        database.executescript(SQL)
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
    return rea


@pytest.fixture
def imported(rea):
    added = rea.json("import-evidence-bundle", BUNDLE)["data"]["added"]
    assert added == {"records": 8, "unknowns": 2, "annotations": 2}
    return rea


def content_of(path):
    bundle = json.loads(path.read_text())
    return {row["evidence_id"]: row for row in bundle["records"]}, bundle["unknowns"], bundle["annotations"]


@pytest.mark.parametrize("source", ["stored", "imported"])
def test_the_investigation_is_whole(source, request, tmp_path):
    rea = request.getfixturevalue(source)
    assert rea.json("export-evidence-bundle", "again.json")["coverage"]["status"] == "complete"
    records, *rest = content_of(BUNDLE)
    assert content_of(tmp_path / "again.json") == (records, *rest)

    ledger = rea.data("list-unknowns")
    assert [(row["question"], row["status"], row["revision"]) for row in ledger["unknowns"]] == [
        ("Is the Größe of a bill bounded?", "open", 1),
        ("What does it print?", "resolved", 2),
    ]
    assert [row["claim"] for row in ledger["findings"]] == ["It prints the total"]
    [run] = ledger["unknowns"][1]["supporting_evidence_ids"]
    assert rea.data("compare-captures", run, run)["status"] == "unchanged"
    assert "total due: 42" in rea.text("inspect-analysis-view", run)

    rea.text("report", "--output", "report.md")
    report = (tmp_path / "report.md").read_text()
    assert [
        words for words in ("It prints the total", "Rounds toward zero", "struct bill") if words not in report
    ] == []
    assert "A mistake" not in report  # a batch that was undone
    assert (
        rea.json("update-unknown", ledger["unknowns"][0]["unknown_id"], "--status", "blocked")["data"]["revision"] == 2
    )


def test_every_stored_record_has_its_id(stored):
    ids = re.findall(r"""INTO "evidence" VALUES\('(ev_\w+)""", SQL)
    assert len(ids) > 8
    assert [expected_id(record_of(stored, evidence_id)) for evidence_id in ids] == ids


def test_obligations_stand_as_they_did_and_outlive_gc(stored):
    assert stored.json("gc")["records_removed"] > 0
    rows = stored.data("track-obligations", "port")["obligations"]
    assert {row["name"]: row["status"] for row in rows} == {"divide": "closed", "shift": "failed", "print": "open"}
