"""Unknowns and findings."""

import hashlib
import json

import pytest
import rfc8785

from tests.support.mcp import error_of


@pytest.fixture
def found(rea, notes):
    """Derived and complete; observed; inferred and partial."""
    return {
        "string": rea.json("search", notes.named, "--pattern", "checksum mismatch")["evidence_id"],
        "bytes": rea.json("read-data", notes.named, "polynomials", "--type", "u32")["evidence_id"],
        "dispatch": rea.json("function", notes.named, "dispatch")["evidence_id"],
    }


def ask(rea, *arguments):
    return rea.json("record-unknown", *arguments)["data"]


def update(rea, unknown, *flags):
    return rea.json("update-unknown", unknown["unknown_id"][:12], *flags)["data"]


def test_asking_twice_gives_one_record(rea, notes):
    first = ask(rea, "Why  13?", "--target", notes.named, "--severity", "high")
    assert ask(rea, "\tWhy\u00a0\r\n13? ", "--target", notes.named) == first
    scope = hashlib.sha256(notes.named.read_bytes()).hexdigest()
    identity = rfc8785.dumps({"domain": "general", "question": "Why 13?", "scope_digest": scope})
    assert first["unknown_id"] == "unk_" + hashlib.sha256(identity).hexdigest()
    others = [
        ask(rea, "Why 13?"),
        ask(rea, "Why 13?", "--domain", "hash"),
        ask(rea, "Why 13?", "--target", notes.stripped),
    ]
    assert [row["unknown_id"] for row in rea.data("list-unknowns")["unknowns"]] == [
        row["unknown_id"] for row in [first, *others]
    ]
    assert rea.data("list-unknowns", "--target", notes.named)["unknowns"] == [first]
    assert rea.data("list-unknowns", "--domain", "hash")["unknowns"] == [others[1]]


def test_revisions_are_appended_and_a_stale_one_conflicts(rea):
    unknown = ask(rea, "What is it?")
    assert update(rea, unknown, "--status", "investigating", "--expected-revision", 1)["revision"] == 2
    error = rea.error("update-unknown", unknown["unknown_id"], "--status", "blocked", "--expected-revision", 1)
    assert (error["code"], error["details"]["current_revision"]) == ("revision_conflict", 2)
    update(rea, unknown, "--status", "blocked", "--note", "needs the server")
    update(rea, unknown, "--disposition", "withdrawn")
    history = rea.data("list-unknowns", "--unknown-id", unknown["unknown_id"])["unknowns"]
    assert [row["status"] for row in history] == ["open", "investigating", "blocked", "resolved"]
    assert rea.data("list-unknowns", "--status", "open")["unknowns"] == []


def test_verifying_needs_fit_evidence_and_none_against(rea, notes, found):
    def refusal(unknown, *flags):
        error = rea.error("update-unknown", unknown["unknown_id"], "--status", "resolved", *flags)
        assert error["code"] == "unsupported_claim"
        return error["message"]

    strict = ask(rea, "Which polynomial?", "--target", notes.named, "--required-confidence", "observed")
    assert "no Evidence" in refusal(strict)
    assert "observed is required" in refusal(strict, "--evidence-ids", found["string"])
    elsewhere = rea.json("read-data", notes.stripped, notes.address["polynomials"])["evidence_id"]
    assert "is not about notes" in refusal(strict, "--evidence-ids", elsewhere)
    replay = ask(rea, "Does it run?", "--required-authority", "controlled-replay")
    assert "controlled-replay is required" in refusal(replay, "--evidence-ids", found["bytes"])
    own_reply = rea.json("record-unknown", "Is it so?")
    assert "about the workspace" in refusal(own_reply["data"], "--evidence-ids", own_reply["evidence_id"])
    assert rea.error("update-unknown", strict["unknown_id"], "--evidence-ids", "ev_0123")["code"] == "not_found"

    resolved = update(rea, strict, "--status", "resolved", "--evidence-ids", found["bytes"][:15], "--note", "CRC-32")
    assert resolved["revision"] == 2
    assert resolved["resolution"] == {
        "disposition": "verified",
        "rationale": "CRC-32",
        "evidence_ids": [found["bytes"]],
    }
    doubted = update(rea, strict, "--contradicting", found["string"])
    assert (doubted["status"], "resolution" in doubted) == ("contradicted", False)
    assert "contradicts" in refusal(strict)
    assert update(rea, strict, "--retract", found["string"], "--status", "resolved")["status"] == "resolved"


def test_dependencies_and_probes_are_checked(rea, serve, notes):
    first = ask(rea, "First?")
    probe = json.dumps([{"name": "xrefs", "arguments": {"symbol": "main"}, "rationale": "who starts it"}])
    second = ask(rea, "Second?", "--depends-on", first["unknown_id"][:16], "--target", notes.named, "--probes", probe)
    assert not serve().request("tools/call", second["probes"][0])["result"].get("isError")
    assert "itself" in rea.error("update-unknown", first["unknown_id"], "--depends-on", second["unknown_id"])["message"]
    assert rea.error("record-unknown", "Third?", "--depends-on", "unk_00")["code"] == "not_found"
    assert "probes[0]: target is required" in rea.error("record-unknown", "Third?", "--probes", probe)["message"]


def test_what_blocks_a_trace_becomes_an_unknown(rea, serve, notes):
    server = serve("--structured")
    rows = server.reply("trace_call_path", target=notes.stripped, start="main")["data"]["residual_unknowns"]
    rows += server.reply(
        "trace_call_path", target=notes.stripped, start=notes.address["rank_note"], direction="callers"
    )["data"]["residual_unknowns"]
    rea.data("annotate", notes.stripped, json.dumps([{"function": notes.address["dispatch"], "name": "run_command"}]))
    server.reply("trace_call_path", target=notes.stripped, start="main")
    ledger = rea.data("list-unknowns", "--target", notes.stripped)["unknowns"]
    assert {row["reason"] for row in rows} >= {"unresolved_call", "address_taken"}
    assert {row["unknown_id"]: row["probe"] for row in rows} == {row["unknown_id"]: row["probes"][0] for row in ledger}
    for row in rows:
        assert not server.request("tools/call", row["probe"])["result"].get("isError")


def find(rea, citations, *flags):
    return rea.json("record-finding", "A claim", json.dumps(citations), *flags)


def refusal_of(rea, citations, *flags):
    error = rea.error("record-finding", "A claim", json.dumps(citations), *flags)
    assert error["code"] == "unsupported_claim"
    return error


def test_a_finding_is_evidence_that_links_to_its_sources(rea, notes, found):
    reply = find(
        rea, [{"evidence_id": found["string"][:15], "quote": "checksum mismatch in note %s"}], "--confidence", "derived"
    )
    assert (reply["authority"], reply["confidence"], reply["subject"]["name"]) == (
        "analyst-inference",
        "derived",
        "notes",
    )
    assert reply["limitations"] == ["this checks the citations, not the reasoning"]
    record = rea.data("inspect-analysis-view", reply["evidence_id"], "--view", "record")["record"]
    assert record["evidence_links"] == [found["string"]]
    assert [row["evidence_id"] for row in rea.data("list-unknowns", "--target", notes.named)["findings"]] == [
        reply["evidence_id"]
    ]
    assert rea.data("list-unknowns", "--target", notes.stripped)["findings"] == []


def test_a_quote_may_be_as_it_was_shown_in_any_form(rea, notes):
    question = ["function", notes.named, "report_bad_checksum"]
    reply, text = rea.json(*question), rea.text(*question).splitlines()
    for quote in [
        "\r\n".join(text[3:6]),
        "in note %s\n",
        r'"checksum mismatch in note %s\n"',
        json.dumps(reply["data"]["strings"][0]),
    ]:
        assert (
            find(rea, [{"evidence_id": reply["evidence_id"], "quote": quote}])["data"]["citations"][0]["quote"] == quote
        )


def test_a_finding_is_refused_with_what_would_mend_it(rea, notes, found):
    good = {"evidence_id": found["string"], "quote": "checksum"}
    wrong = [
        good,
        {"evidence_id": "ev_0123456789ab", "quote": "x"},
        good | {"quote": "checksum error in note"},
        good | {"quote": " "},
    ]
    problems = refusal_of(rea, wrong)["details"]["problems"]
    assert [row["citation"] for row in problems] == [1, 2, 3]
    assert "checksum mismatch in note" in problems[1]["mend"]
    assert "Claim it as derived" in refusal_of(rea, [good], "--confidence", "observed")["remediation"]
    assert "cites nothing" in refusal_of(rea, [])["message"]
    miss = rea.json("search", notes.named, "--pattern", "encrypts everything")
    assert (
        "does not hold"
        in refusal_of(rea, [{"evidence_id": miss["evidence_id"], "quote": "encrypts everything"}])["message"]
    )
    assert rea.data("list-unknowns")["findings"] == []


def test_an_absence_needs_complete_coverage(rea, notes, found):
    miss = rea.json("search", notes.named, "--pattern", "password", "--kind", "strings")
    assert find(rea, [{"evidence_id": miss["evidence_id"]}], "--kind", "absence")["coverage"]["status"] == "complete"
    assert "partial coverage" in refusal_of(rea, [{"evidence_id": found["dispatch"]}], "--kind", "absence")["message"]
    page = rea.json(
        "inspect-analysis-view", rea.json("search", notes.named, "--kind", "strings")["evidence_id"], "--limit", 1
    )
    assert "one page" in refusal_of(rea, [{"evidence_id": page["evidence_id"]}], "--kind", "absence")["message"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_supplied_file_is_retained_and_never_counts_as_the_artifact(rea, serve, notes, tmp_path, encoding):
    source = tmp_path / "old.c"
    source.write_bytes("int rank(void) {\r\n\treturn 13; // größe\r\n}\r\n".encode(encoding))
    citation = {"file": str(source), "quote": "rank(void) {\n return 13; // größe"}
    finding = find(rea, [citation])
    assert "supplied file" in refusal_of(rea, [citation], "--confidence", "observed")["message"]
    assert "supplied file" in refusal_of(rea, [citation], "--kind", "absence")["message"]
    refusal_of(rea, [citation | {"authority": "shipped-artifact"}])
    refusal_of(rea, [{"evidence_id": finding["evidence_id"]}], "--kind", "absence")
    assert "not text" in refusal_of(rea, [citation | {"file": str(notes.named)}])["message"]
    source.unlink()
    kept = rea.json("inspect-analysis-view", finding["data"]["citations"][0]["evidence_id"])
    assert (kept["authority"], kept["data"]["lines"][1]["text"]) == ("historical-reference", "\treturn 13; // größe")
    unknown = ask(rea, "Is it 13?", "--target", notes.named)
    for evidence in (kept, finding):
        result = serve().call(
            "update_unknown",
            unknown_id=unknown["unknown_id"],
            status="resolved",
            evidence_ids=[evidence["evidence_id"]],
        )
        assert error_of(result)["code"] == "unsupported_claim"


def test_nothing_proves_itself_through_a_view_or_a_comment(rea, notes, tmp_path):
    miss = rea.json("search", notes.named, "--pattern", "secret_key")["evidence_id"]
    whole = rea.json("inspect-analysis-view", miss, "--view", "record")["evidence_id"]
    refusal_of(rea, [{"evidence_id": whole, "quote": "secret_key"}])
    (tmp_path / "doc.txt").write_text("It is safe.")
    finding = find(rea, [{"file": str(tmp_path / "doc.txt"), "quote": "safe"}])["evidence_id"]
    refusal_of(
        rea,
        [{"evidence_id": rea.json("inspect-analysis-view", finding, "--view", "claim")["evidence_id"]}],
        "--kind",
        "absence",
    )
    rea.data("annotate", notes.named, '[{"function": "rank_note", "name": "rank", "comment": "leaks keys"}]')
    dossier = rea.json("function", notes.named, "rank")["evidence_id"]
    refusal_of(rea, [{"evidence_id": dossier, "quote": "leaks keys"}])
    reply = find(rea, [{"evidence_id": dossier, "quote": "% 100"}])
    assert (reply["data"]["rests_on_artifact_alone"], reply["limitations"][-1]) == (False, "an analyst named rank")
