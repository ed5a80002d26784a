import json

import pytest

from tests.support.mcp import error_of
from tests.support.programs import GZIP, SQLITE


def follow(server, reply):
    """Every list of a reply, joined over all its pages."""
    lists = {}
    while True:
        for name, rows in reply["data"].items():
            if isinstance(rows, list):
                lists.setdefault(name, []).extend(rows)
        if reply["next"] is None:
            return lists
        reply = server.reply(reply["next"]["name"], **reply["next"]["arguments"])


def lists_in(data):
    return {name: rows for name, rows in data.items() if isinstance(rows, list)}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("search", {"kind": "imports"}),
        ("analyze_function", {"function": "main"}),
        ("trace_call_path", {"start": "main"}),
    ],
)
@pytest.mark.parametrize("limit", [None, 40])
def test_the_pages_make_up_the_whole(serve, tool, arguments, limit):
    server = serve("--structured")
    arguments = arguments | {"target": "/usr/bin/ls"}
    whole = server.reply(tool, **arguments, detail="complete")
    first = server.reply(tool, **arguments, limit=limit)
    assert whole["next"] is None
    assert first["next"] is not None
    assert first["evidence_id"] == whole["evidence_id"]
    assert limit is None or max(map(len, lists_in(first["data"]).values())) == limit
    assert follow(server, first) == lists_in(whole["data"])


def test_a_reply_holds_about_8_kb_in_either_form(rea):
    for call in (
        ["search", SQLITE],
        ["function", SQLITE, "sqlite3VdbeExec"],
        ["read-data", SQLITE, "0x0", "--length", 9999],
    ):
        if call[0] == "read-data":
            call[2] = rea.data("search", SQLITE, "--pattern", "sqlite3VdbeExec")["items"][0]["address"]
        for flags in ([], ["--json"]):
            assert 6000 < len(rea.text(*call, *flags).encode()) <= 8192


def test_the_next_line_of_a_text_can_be_sent_as_it_is(serve):
    server = serve()
    text = server.call("search", target=SQLITE)["content"][0]["text"]
    label, name, arguments = text.splitlines()[-1].split(" ", 2)
    shown = len([line for line in text.splitlines() if line.startswith(" ")])
    assert label == "next:"
    assert f"items ({shown + 1}-" in server.call(name, **json.loads(arguments))["content"][0]["text"]


def test_views_need_no_target_and_name_their_parent(rea, notes, tmp_path):
    target = tmp_path / "gone"
    target.write_bytes(notes.named.read_bytes())
    parent = rea.json("function", target, "verify_note")
    target.unlink()

    def view(name):
        return rea.json("inspect-analysis-view", parent["evidence_id"][:12], "--view", name)

    assert view("callees")["data"]["callees"] == parent["data"]["callees"]
    assert view("summary")["data"]["rows"]["assembly"] == len(parent["data"]["assembly"])
    assert view("pseudocode")["data"]["pseudocode"] == parent["data"]["pseudocode"]
    record = rea.json("inspect-analysis-view", view("callees")["evidence_id"], "--view", "record")["data"]["record"]
    assert record["parameters"]["parent_evidence_id"] == parent["evidence_id"]
    assert record["evidence_links"] == [parent["evidence_id"]]
    assert "assembly" in rea.error("inspect-analysis-view", parent["evidence_id"], "--view", "listing")["remediation"]


def test_a_page_never_claims_complete_coverage(rea, notes):
    parent = rea.json("read-data", notes.named, "weights", "--type", "short")
    assert parent["coverage"]["status"] == "complete"
    page = rea.json("inspect-analysis-view", parent["evidence_id"], "--cursor", "items:3")
    assert page["page"] == [{"list": "items", "offset": 3, "count": 2, "total": 5}]
    assert page["coverage"]["status"] == "partial"


@pytest.mark.parametrize("cursor", ["nonsense", "items:999999", "total:0", "items:-1", "items:0,items:0"])
def test_a_wrong_cursor_is_refused(rea, notes, cursor):
    parent = rea.json("search", notes.named)["evidence_id"]
    assert rea.error("inspect-analysis-view", parent, "--cursor", cursor)["code"] == "invalid_request"


def test_an_id_must_be_known_and_unique(rea, notes):
    ids = [rea.json("search", notes.named, "--pattern", number)["evidence_id"] for number in range(17)]
    prefixes = [evidence_id[:4] for evidence_id in ids]
    assert rea.error("inspect-analysis-view", max(prefixes, key=prefixes.count))["code"] == "ambiguous"
    assert rea.error("inspect-analysis-view", "ev_" + "0" * 40)["code"] == "not_found"
    assert rea.error("inspect-analysis-view", "ev_%")["code"] == "invalid_request"


@pytest.mark.parametrize("bound", [4096, 20_000])
def test_the_hard_bound_keeps_the_result_and_gives_a_way_on(rea, serve, bound):
    server = serve("--structured", REA_MCP_MAX_RESPONSE_BYTES=str(bound))
    error = error_of(server.call("analyze_function", target=GZIP, function="main", detail="complete"))
    whole = rea.json("function", GZIP, "main", "--all")
    assert (error["code"], error["details"]["evidence_id"]) == ("resource_constraint", whole["evidence_id"])
    call = error["details"]["next"]
    assert follow(server, server.reply(call["name"], **call["arguments"])) == lists_in(whole["data"])
    assert max(map(len, server.lines)) <= bound


def test_pages_of_a_long_result_are_the_same_from_any_state_of_the_cache(rea, tmp_path):
    (tmp_path / "text").write_bytes(b"".join(b"string number %d\0" % number for number in range(1500)))
    whole = rea.json("search", "text", "--kind", "strings", "--load", '{"architecture":"data","base":"0x0"}', "--all")

    def page(offset):
        return rea.json("inspect-analysis-view", whole["evidence_id"], "--cursor", f"items:{offset}", "--limit", 600)

    first = page(500)
    assert first["data"]["items"] == whole["data"]["items"][500:1100]
    assert page(500) == first
    assert page(1100)["data"]["items"] == whole["data"]["items"][1100:]
    [block] = [path for path in (rea.home / "cache").iterdir() if b'"string number 600"' in path.read_bytes()]
    block.unlink()
    assert page(500) == first
