"""Bundles, snapshots and rea gc. Ids are checked with an independent RFC 8785 library."""

import hashlib
import json
import random
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
import rfc8785

from tests.support.cli import Cli
from tests.support.contract import expected_id, record_of


@pytest.fixture
def other(tmp_path):
    return Cli(tmp_path / "other")


@pytest.fixture
def bundle(rea, notes, tmp_path):
    rea.data("annotate", notes.stripped, json.dumps([{"function": notes.address["rank_note"], "name": "rank"}]))
    hit = rea.json("search", notes.stripped, "--pattern", "checksum")["evidence_id"]
    rea.json("function", notes.named, "main")
    rea.json("record-finding", "It has checksums", json.dumps([{"evidence_id": hit, "quote": "checksum"}]))
    unknown = rea.json("record-unknown", "Größe?", "--target", notes.stripped)["data"]["unknown_id"]
    rea.json("update-unknown", unknown, "--status", "resolved", "--evidence-ids", hit)
    rea.json("export-evidence-bundle", tmp_path / "bundle.json")
    return tmp_path / "bundle.json"


def exported(rea, path, *flags):
    rea.json("export-evidence-bundle", path, "--overwrite", *flags)
    content = json.loads(path.read_text())
    return content | {"records": sorted(content["records"], key=lambda record: record["evidence_id"])}


def test_an_investigation_moves_to_another_workspace(rea, other, notes, bundle, tmp_path):
    first, again = (other.json("import-evidence-bundle", bundle)["data"] for _ in range(2))
    assert first["added"] == {"records": 3, "unknowns": 1, "annotations": 1}
    assert set(again["added"].values()) == {0}
    assert other.data("list-unknowns") == rea.data("list-unknowns")
    assert exported(other, tmp_path / "back.json") == exported(rea, tmp_path / "own.json")
    assert other.data("compare-bundles", bundle, tmp_path / "back.json")["status"] == "unchanged"
    assert other.json("function", notes.stripped, "rank") == rea.json("function", notes.stripped, "rank")


def test_export_overwrites_only_when_asked_and_can_select_a_target(rea, notes, bundle):
    before = bundle.read_bytes()
    assert "exists" in rea.error("export-evidence-bundle", bundle)["message"]
    assert "workspace" in rea.error("export-evidence-bundle", rea.home / "workspace.sqlite", "--overwrite")["message"]
    assert bundle.read_bytes() == before
    part = exported(rea, bundle, "--target", notes.named)
    assert ([record["operation"] for record in part["records"]], part["unknowns"], part["annotations"]) == (
        ["analyze_function"],
        [],
        [],
    )
    assert sorted(path.name for path in bundle.parent.iterdir()) == ["bundle.json", "home"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_reformatted_bundle_imports(other, bundle, encoding):
    text = json.dumps(json.loads(bundle.read_text()), indent=4, sort_keys=True, ensure_ascii=encoding == "utf-8")
    bundle.write_bytes((("\ufeff" if encoding == "utf-16-be" else "") + text.replace("\n", "\r\n")).encode(encoding))
    assert other.json("import-evidence-bundle", bundle)["data"]["added"]["records"] == 3


@pytest.mark.parametrize(
    ("spoil", "code", "words"),
    [
        (lambda text: text.replace("It has checksums", "It has none"), "evidence_integrity_mismatch", "the record ev_"),
        (lambda text: text.replace('"open"', '"blocked"'), "evidence_integrity_mismatch", "revision 1 of the unknown"),
        (lambda text: text.replace('"name":"rank"}', '"name":"prank"}'), "evidence_integrity_mismatch", "annotations"),
        (
            lambda text: "\n".join(line for line in text.split("\n") if '"operation":"search"' not in line),
            "evidence_integrity_mismatch",
            "missing",
        ),
        (lambda text: text[: len(text) // 2], "invalid_request", "is not JSON"),
        (
            lambda text: text.replace('"parameters":{', '"parameters":{"x":' + "[" * 999, 1),
            "invalid_request",
            "too deep",
        ),
        (lambda text: text.replace('"format_version":1', '"format_version":2'), "invalid_request", "format_version 2"),
        (lambda text: "[]", "invalid_request", "no bundle"),
    ],
)
def test_a_spoiled_bundle_is_refused_whole(other, bundle, tmp_path, spoil, code, words):
    bundle.write_text(spoil(bundle.read_text()))
    error = other.error("import-evidence-bundle", bundle)
    assert (error["code"], words in error["message"]) == (code, True), error
    assert exported(other, tmp_path / "after.json") == {
        "format_version": 1,
        "records": [],
        "unknowns": [],
        "annotations": [],
    }


def random_json(chance, depth):
    def text():
        points = [
            chance.choice([chance.randrange(128), chance.randrange(0xD800), chance.randrange(0xE000, 0x110000)])
            for _ in range(chance.randrange(6))
        ]
        return "".join(map(chr, points))

    kinds = [
        lambda: chance.choice([None, True, False]),
        lambda: chance.randrange(-(2**53) + 1, 2**53) >> chance.randrange(54),
        lambda: struct.unpack("<d", struct.pack("<Q", chance.randrange(0x7FF << 52)))[0] * chance.choice([1, -1]),
        lambda: chance.random() * 10 ** chance.randrange(-8, 23),
        text,
        lambda: [random_json(chance, depth - 1) for _ in range(chance.randrange(5))],
        lambda: {text(): random_json(chance, depth - 1) for _ in range(chance.randrange(5))},
    ]
    return chance.choice(kinds if depth else kinds[:5])()


def foreign_record(result, **fields):
    """In the form that REA writes."""
    record = {
        "subject": {
            "name": "a",
            "digest": {"sha256": "0" * 64},
            "format": "asar",
            "architecture": None,
            "local_path": "a",
        },
        "provider": {"id": "theirs", "name": "Theirs", "version": None},
        "predicate_type": "rea.analysis/v2",
        "operation": "inventory_artifact",
        "parameters": {},
        "raw_result": None,
        "normalized_result": result,
        "confidence": "observed",
        "authority": "shipped-artifact",
        "environment": None,
        "limitations": [],
        "locations": [{"kind": "artifact-path", "path": "."}, {"kind": "file-offset", "offset": 5}],
        "evidence_links": [],
    } | fields
    return record | {"evidence_id": expected_id(record)}


def as_doubles(path):
    return json.loads(path.read_text(), parse_int=float)


def test_any_json_keeps_its_id_through_a_round_trip(rea, other, tmp_path):
    chance = random.Random(8785)
    records = [foreign_record([number, random_json(chance, 4)]) for number in range(1500)]
    (tmp_path / "in.json").write_text(json.dumps({"format_version": 1, "records": records, "unknowns": []}))
    rea.json("import-evidence-bundle", tmp_path / "in.json")
    rea.json("export-evidence-bundle", tmp_path / "out.json")
    assert other.json("import-evidence-bundle", tmp_path / "out.json")["data"]["added"]["records"] == len(records)
    sent, returned = (
        {row["evidence_id"]: row for row in as_doubles(tmp_path / name)["records"]} for name in ("in.json", "out.json")
    )
    assert sent == returned
    for record in records[:40]:
        assert rea.text("inspect-analysis-view", record["evidence_id"])


def test_the_bundles_of_rea_import_and_keep_their_ids(rea, tmp_path):
    old = foreign_record({"nodes": ["main.js"]}, schema_version=2)
    new = foreign_record("text", analysis_profile=None) | {"relationship_coverage": None}
    identity = {"domain": "ipc", "question": "Who listens?", "scope_digest": None}
    unknown = identity | {
        "registry_version": 1,
        "unknown_id": "unk_" + hashlib.sha256(rfc8785.dumps(identity)).hexdigest(),
        "revision": 1,
        "previous_revision_digest": None,
        "status": "open",
        "severity": "high",
        "supporting_evidence_ids": [old["evidence_id"]],
        "contradicting_evidence_ids": [],
        "required_authority": None,
        "required_confidence": "observed",
        "recommended_probes": [{"operation": "xrefs", "rationale": "callers"}],
        "relationships": [],
        "resolution": None,
    }
    unknown["revision_digest"] = hashlib.sha256(rfc8785.dumps(unknown)).hexdigest()
    theirs = {"bundle_version": 2, "artifacts": [], "records": [old, new], "unknowns": [unknown]}
    (tmp_path / "theirs.json").write_text(json.dumps(theirs))
    rea.json("import-evidence-bundle", tmp_path / "theirs.json")
    assert [record_of(rea, record["evidence_id"]) for record in (old, new)] == [old, new]
    citations = json.dumps([{"evidence_id": old["evidence_id"], "quote": "main.js"}])
    assert rea.json("record-finding", "It has a main script", citations)["coverage"]["status"] == "unknown"
    assert rea.json("update-unknown", unknown["unknown_id"], "--status", "resolved")["data"]["revision"] == 2
    rea.json("export-evidence-bundle", tmp_path / "ours.json")
    assert Cli(tmp_path / "third").json("import-evidence-bundle", tmp_path / "ours.json")["data"]["unknowns"] == 1
    (tmp_path / "theirs.json").write_text(json.dumps(theirs | {"bundle_version": 3}))
    assert "bundle_version 3" in rea.error("import-evidence-bundle", tmp_path / "theirs.json")["message"]


def test_work_that_went_on_in_two_places_is_merged_and_compared(rea, other, notes, bundle, tmp_path):
    other.json("import-evidence-bundle", bundle)
    unknown = other.data("list-unknowns")["unknowns"][0]["unknown_id"]
    against = other.json("search", notes.stripped, "--pattern", "banner")["evidence_id"]
    other.json("update-unknown", unknown, "--contradicting", against)
    other.data("annotate", notes.stripped, '[{"function": "rank", "name": "theirs", "comment": "a hash"}]')
    other.json("search", notes.stripped, "--pattern", "checksum")
    rea.json("update-unknown", unknown, "--severity", "high")
    exported(other, tmp_path / "theirs.json")

    changes = rea.data("compare-bundles", bundle, tmp_path / "theirs.json")
    assert changes["summary"] == {"changed": 0, "added": 2, "removed": 0, "unchanged": 3}
    assert [(row["left"], row["right"]) for row in changes["unknowns"]] == [("resolved", "contradicted")]
    assert [row["status"] for row in changes["annotations"]] == ["changed"]
    for _ in range(2):
        reply = rea.json("import-evidence-bundle", tmp_path / "theirs.json")
        [merged] = rea.data("list-unknowns")["unknowns"]
        assert (merged["revision"], merged["status"], merged["severity"]) == (4, "contradicted", "high")
    assert "1 annotation gave way" in reply["limitations"][-1]
    [note] = rea.data("annotate", notes.stripped, "[]")["annotations"]
    assert (note["name"], note["comment"]) == ("rank", "a hash")


def test_another_answer_to_one_question_is_a_change(rea, tmp_path):
    for name, result in [("a", 1), ("b", 2)]:
        (tmp_path / name).write_text(
            json.dumps({"format_version": 1, "records": [foreign_record(result)], "unknowns": []})
        )
    [row] = rea.data("compare-bundles", tmp_path / "a", tmp_path / "b")["records"]
    assert (row["status"], row["differs"]) == ("changed", ["normalized_result"])


def test_a_snapshot_is_reused_only_for_the_very_same_question(rea, notes, tmp_path):
    snapshot, copy = tmp_path / "snapshot.json", shutil.copy(notes.stripped, tmp_path / "copy")
    question = ["--pattern", "checksum", "--snapshot", snapshot]
    rea.json("search", notes.stripped, *question)
    # A record that says something else shows whether it was reused.
    content = json.loads(snapshot.read_text())
    [record] = content["records"]
    record["limitations"] = ["from the snapshot"]
    snapshot.write_text(json.dumps(content))
    assert rea.error("search", copy, *question)["code"] == "evidence_integrity_mismatch"
    record["evidence_id"] = expected_id(record)
    snapshot.write_text(json.dumps(content))

    def is_reused(target, *flags):
        return rea.json("search", target, *question, *flags)["limitations"] == ["from the snapshot"]

    assert is_reused(copy)
    assert not is_reused(notes.named)
    assert not is_reused(copy, "--kind", "strings")
    assert not is_reused(copy, "--load", json.dumps({"entry_points": [notes.address["main"]]}))
    rea.data("annotate", copy, '[{"function": "main", "comment": "x"}]')
    assert not is_reused(copy)
    assert len(json.loads(snapshot.read_text())["records"]) == 5
    snapshot.write_text("my notes")
    assert (rea.error("search", copy, *question)["code"], snapshot.read_text()) == ("invalid_request", "my notes")


def test_gc_frees_space_and_keeps_what_is_cited(rea, notes, bundle):
    listing = rea.json("search", "/usr/bin/bash")
    page = rea.json("inspect-analysis-view", listing["evidence_id"], "--limit", 1)
    unknown = rea.json("record-unknown", "And bash?")["data"]["unknown_id"]
    rea.json("update-unknown", unknown, "--evidence-ids", page["evidence_id"])
    loose = rea.json("search", "/usr/bin/bash", "--kind", "strings")["evidence_id"]

    def size():
        return sum(path.stat().st_size for path in rea.home.glob("workspace*"))

    before, ledger = size(), rea.data("list-unknowns")
    assert rea.json("gc", "--dry-run")["records_removed"] > 0
    assert rea.json("gc", "--keep-days", 1)["records_removed"] == 0
    assert record_of(rea, loose)
    assert rea.json("gc")["records_kept"] == 4
    assert size() < before
    assert rea.error("inspect-analysis-view", loose)["code"] == "not_found"
    assert record_of(rea, listing["evidence_id"])
    assert rea.data("list-unknowns") == ledger
    assert rea.data("function", notes.stripped, "rank")["function"]["name"] == "rank"


def test_exchanging_bundles_settles_on_the_answer(rea, other, notes, tmp_path):
    for side, status in [(rea, "investigating"), (other, "resolved")]:
        hit = side.json("search", notes.named, "--pattern", "checksum")["evidence_id"]
        unknown = side.json("record-unknown", "Any checksum?")["data"]["unknown_id"]
        side.json("update-unknown", unknown, "--status", status, "--evidence-ids", hit, "--note", status)
    for source, destination in [(rea, other), (other, rea)] * 3:
        exported(source, tmp_path / "turn.json")
        destination.json("import-evidence-bundle", tmp_path / "turn.json")
    rows = [side.data("list-unknowns")["unknowns"][0] for side in (rea, other)]
    assert [(row["revision"], row["resolution"]["rationale"]) for row in rows] == [(3, "resolved"), (2, "resolved")]


def test_writers_of_one_snapshot_lose_nothing(rea, notes, tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda word: rea.json("search", notes.named, "--pattern", word, "--snapshot", tmp_path / "s"),
                "abcdefgh",
            )
        )
    assert len(json.loads((tmp_path / "s").read_text())["records"]) == 8
