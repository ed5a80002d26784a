"""rea's side of ida-pro-mcp, against a simulation. No real IDA is run, so this verifies none."""

import json
import os
import re
import shutil
import signal
import socket
import sys
import threading
from pathlib import Path

import pytest

from tests.support import simulated_ida
from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.mcp import error_of, eventually, is_running
from tests.support.programs import build_source

READING = {
    *("initialize", "notifications/initialized", "ida://idb/metadata", "ida://idb/segments", "server_health"),
    *("get_bytes", "entity_query", "analyze_batch", "xref_query", "basic_blocks", "disasm", "decompile"),
}
NEVER_RUN = "no real IDA was run"

SHAPES = """
#include <stdlib.h>
#define KEEP __attribute__((noipa))
int rank_note(const char*);
KEEP void give_up(void) { abort(); }
KEEP int pass_on(const char* note) { return rank_note(note); }
KEEP int guarded(int n) { if (n < 0) abort(); return n + 1; }
KEEP int pick(int n, int m) {
  switch (n) { case 0: return m + 3; case 1: return m * 5; case 2: return m ^ 9; case 3: return m >> 2;
               case 4: return -m; case 5: return m * m; default: return 0; }
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_source(tmp_path_factory.mktemp("ida"), "shapes.c", SHAPES, FIXTURES / "notes.c")


@pytest.fixture
def gui(rea, program, tmp_path):
    server = simulated_ida.Server(tmp_path, simulated_ida.Database(shutil.copy(program.named, tmp_path / "input")))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    rea.environment.update(REA_IDA_MCP=server.url, REA_ANALYSIS_PROVIDER="ida")
    yield server
    server.shutdown()
    server.server_close()
    assert calls(tmp_path) <= READING


@pytest.fixture
def headless(rea, tmp_path):
    """Gives what each supervisor was started with. Afterwards, nothing of any may be left."""
    launcher = tmp_path / "idalib-mcp"
    launcher.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{simulated_ida.__file__}" "{tmp_path}" "$@"\n')
    launcher.chmod(0o755)
    (tmp_path / "tmp").mkdir()
    (tmp_path / "started").touch()
    rea.environment.update(REA_IDA_MCP="idalib-mcp", REA_ANALYSIS_PROVIDER="ida", TMPDIR=str(tmp_path / "tmp"))
    rea.environment["PATH"] = f"{tmp_path}:{os.environ['PATH']}"

    def started():
        return [json.loads(line) for line in (tmp_path / "started").read_text().splitlines()]

    yield started
    eventually(lambda: not any(is_running(pid) for run in started() for pid in run["pids"]))
    eventually(lambda: not any((tmp_path / "tmp").iterdir()))
    assert calls(tmp_path) <= READING | {"idb_open"}


def calls(folder):
    return set((folder / "calls").read_text().split()) if (folder / "calls").exists() else set()


def answer(server, tool, program, **arguments):
    result = server.call(tool, target=program.named, **arguments)
    assert not result.get("isError"), result
    return result["structuredContent"]


def failure(server, tool, program, **arguments):
    error = error_of(server.call(tool, target=program.named, **arguments))
    assert error["remediation"]
    assert "\x1b" not in error["message"]
    return error


def uses(rea, program, symbol):
    items = rea.data("xrefs", program.named, symbol)["items"]
    return [(row["kind"], row["function"]["name"] if "function" in row else row["within"]) for row in items]


def test_references_are_typed_as_far_as_the_contract_allows(rea, gui, program):
    assert uses(rea, program, "puts") == [("call", "show_banner"), ("call", "never_called")]
    assert ("jump", "pass_on") in uses(rea, program, "rank_note")
    assert uses(rea, program, "notes_seen") == [("data", "verify_note")] * 2
    assert uses(rea, program, "command_remove") == [("pointer", "commands+0x18"), ("data", "dispatch")]
    assert uses(rea, program, "__libc_start_main") == [("call", "_start")]


def test_a_function_has_its_cold_part_and_addresses_for_names(rea, gui, program):
    data = rea.data("function", program.named, "guarded")
    cold = program.address["guarded.cold"]
    assert int(cold, 16) < int(program.address["guarded"], 16)
    listing = "".join(
        output_of("objdump", f"--disassemble={name}", program.named) for name in ("guarded", "guarded.cold")
    )
    assert [line["address"][2:] for line in data["assembly"]] == re.findall(r"^ +(\w+):\t.*\t", listing, re.MULTILINE)
    assert f"js {cold}" in [line["text"] for line in data["assembly"]]
    assert re.fullmatch("call 0x[0-9a-f]+", data["assembly"][-1]["text"])
    assert "no return" in data["assembly"][-1]["note"]
    assert cold in data["cfg"][0]["successors"]


def test_flow_agrees_with_the_builtin_provider(serve, gui, program):
    server = serve("--structured")

    def flow(function, provider):
        data = answer(server, "analyze_function", program, function=function, provider=provider)["data"]
        return {key: data.get(key) for key in ("cfg", "callees", "callers", "strings", "no_return")}

    for function in ("pick", "give_up", "pass_on", "verify_note", "report_bad_checksum", "dispatch"):
        assert flow(function, "ida") == flow(function, "builtin")


def test_an_indirect_call_leaves_a_trace_unknown(rea, gui, program):
    def trace(start, goal):
        return rea.data("trace-call-path", program.named, start, "--goal", goal)

    [path] = trace("main", "printf")["paths"]
    assert [step["name"] for step in path] == ["main", "verify_note", "report_bad_checksum", "printf"]
    assert trace("pick", "never_called")["goal_status"] == "not_reached"
    blocked = trace("main", "never_called")
    assert blocked["goal_status"] == "unknown"
    assert ("dispatch", "unresolved_call") in [
        (row["function"]["name"], row["reason"]) for row in blocked["residual_unknowns"]
    ]


def test_search_sees_what_the_gui_has_now(rea, gui, program):
    def found(pattern):
        return [
            row.get("value") or row["name"] for row in rea.data("search", program.named, "--pattern", pattern)["items"]
        ]

    assert found("für") == ["Notizen für alle"]
    assert found("aNobody") == found("by_the_analyst") == []
    gui.database.names[int(program.address["ratios"], 16) + 8] = "by_the_analyst"
    assert found("by_the_analyst") == ["by_the_analyst"]


def test_a_server_reads_the_gui_again_once_the_target_is_closed(serve, gui, program):
    server = serve("--structured")
    assert answer(server, "search", program, pattern="by_the_analyst")["data"]["total"] == 0
    gui.database.names[int(program.address["ratios"], 16) + 8] = "by_the_analyst"
    answer(server, "close_binary", program)
    assert answer(server, "search", program, pattern="by_the_analyst")["data"]["total"] == 1


def test_what_ida_does_not_give_is_a_gap(rea, gui, program):
    gui.database.strings[int(program.address["hostile"], 16)] = "left from another database"
    reply = rea.json("search", program.named, "--pattern", "another database")
    assert reply["data"]["items"] == []
    assert any("1 string of IDA's" in gap for gap in reply["coverage"]["gaps"])
    gui.database.functions[int(program.address["never_called"], 16)] = {}
    gaps = rea.json("xrefs", program.named, "puts")["coverage"]["gaps"]
    assert f"IDA could not list 1 function, the first at {program.address['never_called']}" in gaps


def test_references_past_one_page_are_read(rea, gui, tmp_path):
    many = build_source(tmp_path, "many.c", "int main(void) { return 0; }\nvoid* table[5100] = {[0 ... 5099] = main};")
    gui.database = simulated_ida.Database(many.named)
    assert sum(kind == "pointer" for kind, _ in uses(rea, many, "main")) == 5100
    assert gui.outputs, "no result was long enough to be downloaded"


def test_pseudocode_or_the_reason_for_none(rea, gui, program):
    edit = {"function": "verify_note", "variable": "a1", "name": "memo"}
    rea.json("annotate", program.named, json.dumps([edit]))
    data = rea.data("function", program.named, "verify_note", "--facets", "pseudocode,assembly", "--addresses")
    call = next(line["address"] for line in data["assembly"] if line.get("note") == "rank_note")
    assert {"text": "  rank_note(memo, v1);", "addresses": [call]} in data["pseudocode"]
    gui.database.has_hexrays = False
    data = rea.data("function", program.named, "verify_note", "--facets", "pseudocode")
    assert data["pseudocode"] is None
    assert "there is no decompiler" in data["facet_availability"]["pseudocode"]["reason"]


def patch(database, program, name):
    database.memory[int(program.address[name], 16)] ^= 1


@pytest.mark.parametrize(
    "spoil",
    [
        lambda database, program: patch(database, program, "never_called"),
        lambda database, program: patch(database, program, "weights"),
        lambda database, program: patch(database, program, "commands"),
        lambda database, program: setattr(database, "base", 0x10000),
        lambda database, program: database.path.write_bytes(b"another file"),
    ],
    ids=["code", "data", "pointer", "rebased", "digest"],
)
def test_a_database_of_other_bytes_is_refused(rea, gui, program, spoil):
    spoil(gui.database, program)
    assert rea.error("function", program.named, "main")["code"] == "artifact_integrity_mismatch"


def test_the_bytes_are_enough_when_the_input_file_is_gone(rea, gui, program):
    gui.database.path.unlink()
    assert uses(rea, program, "report_bad_checksum") == [("call", "verify_note")]


def test_a_library_calls_its_own_export_through_a_stub(rea, gui, tmp_path):
    source = "int inner(int n) { return n * 3; }\nint outer(int n) { return inner(n) + 1; }"
    library = build_source(tmp_path, "library.c", source, "-shared", "-fPIC")
    gui.database = simulated_ida.Database(library.named)
    assert uses(rea, library, "inner") == [("call", "outer")]


@pytest.mark.parametrize(
    ("facet", "changed"),
    [("assembly", "show_banner"), ("pseudocode", "hostile"), ("assembly", None), ("pseudocode", None)],
)
def test_a_change_after_attaching_is_caught(serve, gui, program, notes, facet, changed):
    server = serve("--structured")
    answer(server, "search", program, pattern="checksum")
    if changed:
        patch(gui.database, program, changed)
    else:
        gui.database = simulated_ida.Database(notes.named)
        gui.database.functions.setdefault(int(program.address["show_banner"], 16), {})
    ask = {"function": "show_banner", "facets": [facet]}
    assert failure(server, "analyze_function", program, **ask)["code"] == "artifact_changed"
    assert failure(server, "analyze_function", program, **ask)["code"] == "artifact_integrity_mismatch"
    gui.database = simulated_ida.Database(program.named)
    assert answer(server, "analyze_function", program, **ask)["data"][facet]


@pytest.mark.parametrize("mode", ["gui", "headless"])
def test_each_bad_reply_is_a_coded_error_and_the_next_call_works(request, serve, program, tmp_path, mode):
    request.getfixturevalue(mode)
    server = serve("--structured", REA_ENGINE_REQUEST_TIMEOUT_MS="700")
    above_the_transport = [
        ("misnumbered", "provider_unavailable", "nothing that was asked"),
        ("misshapen", "provider_unavailable", "has no array"),
        ("refused", "provider_unavailable", "that tool is disabled"),
    ]
    for fault, code, words in [
        *(above_the_transport if mode == "gui" else []),
        ("garbled", "provider_unavailable", "cannot be understood"),
        ("elsewhere", "provider_unavailable", "404" if mode == "gui" else "not on this machine"),
        ("crash", "provider_unavailable", "hung up" if mode == "gui" else "a simulated crash"),
        ("oversized", "resource_constraint", "over 8 MiB"),
        ("late", "provider_timeout", "in 700 ms"),
    ]:
        (tmp_path / "fault").write_text(f"entity_query {fault}")
        error = failure(server, "search", program, pattern="checksum")
        assert (error["code"], words in error["message"]) == (code, True), error
    assert answer(server, "search", program, pattern="checksum")["data"]["total"] == 2
    server.close()


def test_an_unfinished_analysis_is_not_read(rea, gui, program):
    gui.database.is_ready = False
    rea.environment["REA_IDA_STARTUP_TIMEOUT_MS"] = "300"
    error = rea.error("function", program.named, "main")
    assert error["code"] == "provider_timeout"
    assert "REA_IDA_STARTUP_TIMEOUT_MS" in error["remediation"]


def test_a_refused_connection(rea, program):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        rea.environment["REA_IDA_MCP"] = f"http://localhost:{deaf.getsockname()[1]}/mcp"
        error = rea.error("function", program.named, "main", "--provider", "ida")
    assert error["code"] == "provider_unavailable"
    assert "refused the connection" in error["message"]


@pytest.mark.parametrize(
    "location",
    ["http://ida.invalid/mcp", "http://127.0.0.1@ida.invalid", "https://localhost", "http://localhost:65536", "no-ida"],
)
def test_a_wrong_location_is_unusable(rea, location):
    rea.environment["REA_IDA_MCP"] = location
    [ida] = [row for row in rea.data("binary-session")["providers"] if row["id"] == "ida"]
    assert not ida["usable"]
    assert "REA_IDA_MCP" in ida["reason"]


def test_it_says_that_no_real_ida_was_run(rea, gui, program):
    assert NEVER_RUN in str(rea.json("xrefs", program.named, "puts")["limitations"])
    [ida] = [row for row in rea.data("binary-session")["providers"] if row["id"] == "ida"]
    assert NEVER_RUN in str(ida["limitations"])


def test_a_headless_database_is_private_and_its_answers_are_cached(rea, headless, program, tmp_path):
    rea.environment.update(HOME=str(tmp_path), DISPLAY=":9", SECRET="1")
    rea.environment.pop("IDAUSR", None)
    for _ in range(2):
        assert uses(rea, program, "puts") == [("call", "show_banner"), ("call", "never_called")]
    [run] = headless()
    assert run["mode"] == "force_headless"
    assert Path(run["path"]).parent == Path(run["environment"]["HOME"]) != tmp_path
    assert run["environment"]["IDAUSR"] == str(tmp_path / ".idapro")
    assert not {"DISPLAY", "SECRET"} & run["environment"].keys()


def test_a_dead_worker_is_replaced(serve, headless, program):
    server = serve("--structured")
    for function in ("give_up", "pick"):
        answer(server, "analyze_function", program, function=function, facets=["assembly"])
    [run] = headless()
    os.kill(run["pids"][1], signal.SIGKILL)
    assert failure(server, "analyze_function", program, function="dispatch")["code"] == "provider_unavailable"
    assert answer(server, "analyze_function", program, function="dispatch", facets=["assembly"])["data"]["assembly"]
    server.close()


def test_a_late_start_leaves_nothing(rea, headless, program, tmp_path):
    (tmp_path / "fault").write_text("get_bytes late")
    rea.environment["REA_IDA_STARTUP_TIMEOUT_MS"] = "700"
    assert rea.error("function", program.named, "main")["message"] == "IDA was not ready in 700 ms"


def test_sigkill_of_rea_leaves_no_detached_worker(serve, headless, program):
    server = serve("--structured")
    answer(server, "search", program, pattern="checksum")
    [run] = headless()
    assert os.getsid(run["pids"][1]) == run["pids"][1]
    assert Path(run["path"]).exists()
    server.process.kill()
