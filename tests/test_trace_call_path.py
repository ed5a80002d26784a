import pytest

from tests.support.programs import SQLITE, build_source


def trace(rea, notes, start, *flags):
    return rea.data("trace-call-path", notes.named, start, *flags)


def names(paths):
    return [[step["name"] for step in path] for path in paths]


def test_a_path_is_given_in_calling_order_either_way(rea, notes):
    down = trace(rea, notes, "main", "--goal", "printf")
    assert down["goal_status"] == "reached"
    assert names(down["paths"]) == [["main", "verify_note", "report_bad_checksum", "printf"]]
    assert trace(rea, notes, "printf", "--goal", "main", "--direction", "callers")["paths"] == down["paths"]
    assert down["paths"][0] in trace(rea, notes, "printf", "--direction", "callers")["paths"]


def test_the_goal_may_be_data_or_the_start(rea, notes):
    assert names(trace(rea, notes, "main", "--goal", "notes_seen")["paths"]) == [["main", "verify_note", "notes_seen"]]
    assert names(trace(rea, notes, "main", "--goal", "main")["paths"]) == [["main"]]


def test_not_reached_needs_a_complete_walk(rea, notes):
    reply = rea.json("trace-call-path", notes.named, "verify_note", "--goal", "never_called")
    assert reply["data"] == {"goal_status": "not_reached", "paths": [], "residual_unknowns": [], "truncated": False}
    assert reply["coverage"]["status"] == "complete"


@pytest.mark.parametrize(
    ("start", "goal", "flags", "blocked"),
    [
        ("main", "never_called", [], ("dispatch", "unresolved_call")),
        ("sort_notes", "rank_note", [], ("sort_notes", "address_taken")),
        ("command_add", "printf", ["--max-depth", 1], ("verify_note", "depth_limit")),
    ],
)
def test_a_trace_that_was_blocked_is_unknown(rea, notes, start, goal, flags, blocked):
    data = trace(rea, notes, start, "--goal", goal, *flags)
    assert (data["goal_status"], data["paths"], data["truncated"]) == ("unknown", [], True)
    assert [(row["function"]["name"], row["reason"]) for row in data["residual_unknowns"]] == [blocked]


def test_a_route_through_a_table_is_possible_and_not_reached(rea, notes):
    reply = rea.json("trace-call-path", notes.stripped, "main", "--goal", "remove")
    [path] = reply["data"]["possible_paths"]
    assert [step["address"] for step in path[:3]] == [
        notes.address[name] for name in ("main", "dispatch", "command_remove")
    ]
    assert (reply["data"]["goal_status"], reply["confidence"]) == ("unknown", "inferred")


def test_with_no_goal_it_lists_what_is_reached(rea, notes):
    down = trace(rea, notes, "verify_note")
    assert "goal_status" not in down
    assert {row["name"]: row["depth"] for row in down["functions"]} == {
        "rank_note": 1,
        "report_bad_checksum": 1,
        "printf": 2,
    }
    up = trace(rea, notes, "rank_note", "--direction", "callers")
    assert {row["function"]["name"] for row in up["residual_unknowns"]} == {"compare_notes", "command_add", "main"}


def test_an_import_may_call_back_what_it_was_given_elsewhere(rea, tmp_path):
    source = """#include <stdio.h>
        #include <stdlib.h>
        int (*order)(const void *, const void *);
        int counts[9];
        [[gnu::noipa]] int secret(const void *left, const void *right) { return left < right; }
        [[gnu::noipa]] int sorts(int *pair) { qsort(pair, 2, sizeof *pair, order); return *pair; }
        [[gnu::noipa]] int prints(int n) { return printf("%d", counts[n]) + 1; }
        int main(int n, char **words) { int pair[] = {n, 1}; order = secret; return prints(sorts(pair)); }"""
    program = build_source(tmp_path, "callback.c", source)
    data = trace(rea, program, "sorts", "--goal", "secret")
    assert data["goal_status"] == "unknown"
    assert [(row["function"]["name"], row["reason"]) for row in data["residual_unknowns"]] == [
        ("qsort", "import_may_call_back")
    ]
    assert trace(rea, program, "prints", "--goal", "secret")["goal_status"] == "not_reached"
    assert trace(rea, program, "sorts", "--goal", "prints")["goal_status"] == "not_reached"

    element = hex(int(program.address["counts"], 16) + 20)
    assert (
        rea.data("trace-call-path", program.stripped, program.address["prints"], "--goal", element)["goal_status"]
        == "unknown"
    )


def test_an_export_may_have_callers_elsewhere(rea):
    reply = rea.json("trace-call-path", SQLITE, "sqlite3_libversion_number", "--direction", "callers")
    assert "called_from_outside" in [row["reason"] for row in reply["data"]["residual_unknowns"]]
    assert reply["coverage"]["status"] == "partial"


def test_leaving_paths_out_is_truncation(rea, tmp_path):
    source = "".join(
        f"[[gnu::noipa]] int {name}(int n) {{ return {body}; }}"
        for name, body in [
            ("end", "n"),
            ("left", "end(n) + 1"),
            ("right", "end(n) + 2"),
            ("main", "left(n) + right(n)"),
        ]
    )
    program = build_source(tmp_path, "fork.c", source)
    for most, truncated in [(2, False), (1, True)]:
        data = trace(rea, program, "main", "--goal", "end", "--max-paths", most)
        assert (len(data["paths"]), data["truncated"]) == (most, truncated)


def test_data_with_no_user_found_is_not_called_unused(rea, notes):
    reply = rea.json("trace-call-path", notes.named, "ratios", "--direction", "callers")
    assert (reply["data"]["functions"], reply["coverage"]["status"]) == ([], "partial")


EDITOR = """
const fs = require("fs"), path = require("path"), { exec } = require("child_process");
function store(name, text) {
  if (!name) throw new Error("no name");
  const file = path.resolve(name), body = JSON.stringify(text);
  fs.writeFileSync(file, body);
  exec("sync");
}
function check(name, text) { store(name, text); }
function save(name, text) { check(name, text); }
function onKey() { save("a", "b"); }
function onMenu() { save("c", "d"); }
"""


def test_with_no_goal_the_paths_go_to_what_tells_most_and_say_their_start_once(rea, tmp_path):
    (tmp_path / "editor.js").write_text(EDITOR)
    ends = [path[-1] for path in names(rea.data("trace-call-path", "editor.js", "save")["paths"])]
    assert ends == ["fs.writeFileSync", "child_process.exec"]
    assert len(rea.data("trace-call-path", "editor.js", "save", "--max-paths", 5)["paths"]) == 5
    text = rea.text("trace-call-path", "editor.js", "save")
    assert text.count("store(name, text);") == 1
    assert "\n ... > store@" in text
    upward = rea.text("trace-call-path", "editor.js", "store", "--direction", "callers")
    assert upward.count("store(name, text);") == 1
    assert 'save("c", "d");' in upward
    assert " > ...\n" in upward
