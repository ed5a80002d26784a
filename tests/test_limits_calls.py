"""The limits on calls, queries, the workspace and reports."""

import contextlib
import json
import os
import sqlite3
import subprocess
from pathlib import Path

import pytest

from tests.support.accounts import Account
from tests.support.cli import Cli
from tests.support.limits import (
    FUNCTIONS,
    GIB,
    MIB,
    RAW,
    all_said_by,
    assembled,
    capped_reply,
    capped_server,
    check,
    cpio,
    from_file,
    program,
    repeated,
    saved,
    start_capped,
    under_caps,
)
from tests.support.mcp import error_of, eventually
from tests.support.network import har, har_entry
from tests.support.programs import GZIP

LOAD = json.loads(RAW[1])


@contextlib.contextmanager
def another_writer(rea):
    rea.json("list-unknowns")
    with contextlib.closing(sqlite3.connect(rea.home / "workspace.sqlite")) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


@pytest.fixture(scope="module", autouse=True)
def waiting_writer(tmp_path_factory):
    """It waits while the other tests run."""
    rea = Cli(tmp_path_factory.mktemp("held"))
    with another_writer(rea), start_capped(rea, "record-unknown", "Who writes?", "--json") as process:
        yield process
        process.kill()


def edit(**fields):
    return ["annotate", GZIP, from_file([fields])]


def huge_debug_file():
    target = program("")
    subprocess.run(["objcopy", "--add-gnu-debuglink", saved("", "subject.debug"), target], check=True)
    os.truncate("subject.debug", 4 * GIB + 1)
    return target


def two_builds(count):
    source = repeated("int f#(int x) { return x * FACTOR + #; }", count)
    return [program(source, "-DFACTOR=3").rename("old"), program(source, "-DFACTOR=77")]


def bundle(record):
    return ["import-evidence-bundle", saved(f'{{"format_version": 1, "unknowns": [], "records": [{record}]}}')]


def doubling_types(count):
    return "struct s0 { int a; };" + "".join(f"struct s{n + 1} {{ struct s{n} a, b; }};" for n in range(count))


CASES = {
    "target": ("larger than 4 GiB", lambda: ["analyze", saved("", size=4 * GIB + 1)]),
    "debug file": ("debug file is unreadable", lambda: ["analyze", huge_debug_file()]),
    "string argument": ("at most 16384 bytes", lambda: ["search", GZIP, "--pattern", "x" * 16385]),
    "string in an edit": ("at most 1048576 bytes", lambda: edit(declare=" " * (MIB + 1))),
    "list argument": ("at most 100000", lambda: ["record-unknown", "?", "--depends-on", from_file(["a"] * 100_001)]),
    "@file": ("larger than 16 MiB", lambda: ["annotate", GZIP, "@" + saved("[", size=2 * GIB)]),
    "depth of JSON": ("over 128 levels", lambda: ["annotate", GZIP, "@" + saved("[" * MIB)]),
    "read_data": ("1048576", lambda: ["read-data", GZIP, "0x0", "--length", MIB + 1]),
    "query": ("more than 16 words", lambda: ["trace-feature", GZIP, repeated("word# ", 17)]),
    "hits": (
        "stopped at 10000",
        lambda: ["search", saved(b"\xc3" + bytes(MIB)), "--kind", "bytes", "--pattern", "00", *RAW],
    ),
    "hits in a container": (
        "stopped at 10000",
        lambda: ["search", saved(cpio([(b"a.txt", b"a word\n" * 10_001)])), "--pattern", "word"],
    ),
    "users of a hit": (
        "there may be more",
        lambda: [
            "search",
            program(
                'const char* table[] = {"needle"};' + repeated("const char* f#(int n) { return table[n] + #; }", 70)
            ),
            "--pattern",
            "needle",
        ],
    ),
    "code that is waited for": ("its code is large", lambda: ["analyze", saved(b"\xc3", size=4 * MIB + 1), *RAW]),
    "diffs": ("first 50 changes", lambda: ["compare-artifacts", *two_builds(51), "--diff"]),
    "string in a row": ("x…", lambda: ["search", saved(b"\xc3\0" + b"x" * 401 + b"\0"), "--kind", "strings", *RAW]),
    "name": ("x…", lambda: ["search", program(f"void {'x' * 5000}(void) {{}}"), *FUNCTIONS, "--pattern", "xxx"]),
    "comment": ("at most 4096 bytes", lambda: edit(address="0x4000", comment="x" * 4097)),
    "analyst's name": ("up to 200 letters", lambda: edit(address="0x4000", name="x" * 201)),
    "depth of a type": ("more than 64 deep", lambda: edit(declare="struct a { int " + "*" * 100_000 + "b; };")),
    "depth of a constant": ("more than 32 deep", lambda: edit(declare="typedef int a[" + "(" * 100_000)),
    "size of a type": ("2^48 bytes", lambda: edit(declare="typedef int a[1000000000][1000000000];")),
    "citations": ("at most 200", lambda: ["record-finding", "x", from_file([{"evidence_id": "ev_1"}] * 201)]),
    "cited file": (
        "larger than 16 MiB",
        lambda: ["record-finding", "x", json.dumps([{"file": saved("", size=17 * MIB)}])],
    ),
    "bundle": ("larger than 4096 MiB", lambda: ["import-evidence-bundle", saved("{", size=4 * GIB + 1)]),
    "depth of a bundle": ("too deep", lambda: bundle("[" * 99 + "]" * 99)),
    "parts of a type": ("more than 100000 parts", lambda: edit(declare=doubling_types(20))),
}


@pytest.mark.parametrize("limit", CASES)
def test_past_a_limit(rea, limit):
    check(rea, *CASES[limit])


@pytest.mark.parametrize(
    ("start", "size", "words"),
    [("{", 128 * MIB + 1, "larger than 128 MiB"), ("[" * 258, 258, "over 256 deep")],
    ids=["size", "depth"],
)
def test_a_configuration_past_a_limit_is_left_alone(tmp_path, start, size, words):
    account = Account(tmp_path)
    path = account.write(".cursor/mcp.json", start)
    os.truncate(path, size)
    before = path.stat().st_mtime_ns
    said = all_said_by(start_capped(account, "setup", "--client", "cursor", "--yes"))
    assert (words in said, str(path) in said, path.stat().st_mtime_ns) == (True, True, before), said


def request(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}) + "\n"


MESSAGES = {
    "line": ("16777216", lambda: request("ping", pad="x" * 16 * MIB)),
    "depth": ("over 128 levels", lambda: "[" * MIB + "\n"),
    "argument of a prompt": (
        "at most 65536 bytes",
        lambda: request("prompts/get", name="investigate_feature", arguments={"target": "x" * 65537}),
    ),
}


@pytest.mark.parametrize("limit", MESSAGES)
def test_a_message_past_a_limit_costs_only_itself(rea, limit):
    words, message = MESSAGES[limit]
    refusal, pong = map(json.loads, under_caps(rea, "mcp", given=message() + request("ping")).splitlines())
    assert words in refusal["error"]["message"]
    assert pong["result"] == {}


def test_the_oldest_idle_worker_makes_room(serve):
    server = capped_server(serve)
    for number in range(17):
        server.reply("binary_overview", target=saved(bytes([0xC3, number]), f"code{number}"), load=LOAD)
    workers = server.reply("binary_session")["data"]["workers"]
    assert [Path(worker["target"]).name for worker in workers] == [f"code{number}" for number in range(1, 17)]


def test_one_call_too_many_is_refused(rea):
    """Each call has two threads, whose stacks count against the cap though they are barely touched."""
    calls = (request("tools/call", name="record_unknown", arguments={"question": f"Why {n}?"}) for n in range(1025))
    with another_writer(rea), start_capped(rea, "mcp", more_caps=[f"--stack={256 << 10}:"]) as server:
        print(*calls, sep="", end="", file=server.stdin, flush=True)
        first = json.loads(server.stdout.readline())
        server.kill()
    assert first["error"]["code"] == -32603
    assert "1024 calls are under way" in first["error"]["message"]


def test_the_oldest_outcome_is_dropped(serve, tmp_path):
    server = capped_server(serve, REA_MCP_CALL_TIMEOUT_MS="20")
    shared = tmp_path / "shared"
    shared.mkdir()

    def run(number):
        code = f"echo {number} >> {shared}/runs; until [ -e {shared}/go ]; do sleep 0.2; done"
        return {"target": "/bin/sh", "arguments": ["-c", code], "writable": [str(shared)], "timeout_ms": 100_000}

    for number in range(17):
        assert error_of(server.call("capture_process", **run(number)))["code"] == "provider_timeout"
    (shared / "go").touch()
    eventually(lambda: not server.reply("binary_session")["data"]["analysis_activity"])
    server.reply("list_unknowns")
    for number in 1, 0:
        server.reply("capture_process", **run(number))
    runs = (shared / "runs").read_text().split()
    assert (runs.count("0"), runs.count("1")) == (2, 1)


def test_a_trace_opens_only_its_first_unknowns(rea):
    source = (
        repeated("int f#(int (*g)(int)) { return g(#) + 1; }", 201) + "void all(void) {" + repeated("f#(0);", 201) + "}"
    )
    reply = capped_reply(rea, "trace-call-path", program(source, "-O0"), "all", "--all")
    assert ["unknown_id" in row for row in reply["data"]["residual_unknowns"]] == [True] * 200 + [False]
    assert len(rea.data("list-unknowns")["unknowns"]) == 200


@pytest.mark.parametrize(
    "code",
    [
        ".rept 200; jz 1f; 1: ; .endr; ret",
        # Each block jumps through one table to any of them.
        """1: .rept 23; and $31, %edi; jmp *2f(, %rdi, 8); .endr; ret
        .section .rodata; 2: n = 0; .rept 32; .quad 1b + 10 * (1 + n % 23); n = n + 1; .endr; .text""",
    ],
    ids=["nodes", "edges"],
)
def test_a_large_graph_is_only_in_files(rea, code):
    report = ["report", assembled(code), "--function", "f", "--format"]
    assert "too large to draw" in under_caps(rea, *report, "markdown")
    assert under_caps(rea, *report, "dot").count(" -> ") >= 200


def test_a_table_says_what_it_leaves_out(rea):
    fields = {f"_field{number}": number for number in range(17)}
    entries = [
        har_entry("GET", "http://a.test/", **fields | {"_field0": text}) for text in ["plain"] * 60 + ["needle"] * 60
    ]
    reply = rea.json("inspect-network-capture", saved(har(entries)), "--fields", ",".join(fields))
    rea.json("record-finding", "A claim", json.dumps([{"evidence_id": reply["evidence_id"], "quote": "needle"}]))
    report = under_caps(rea, "report", "--format", "markdown")
    assert "rows: 100 of 120, in 16 of 18 columns" in report
    assert report.count("`plain`") == 50


def test_a_listing_says_what_it_leaves_out(rea):
    code = saved(b"\xf8" * 10_100 + b"\xc3")
    report = under_caps(rea, "report", code, "--function", "0x1000", *RAW, "--format", "markdown")
    assert "the first 10000 are shown" in report
    assert 10_000 <= report.count("clc") < 10_100


def test_a_report_says_which_analyses_it_leaves_out(rea, serve):
    server, target = serve("--structured"), program(repeated("void f#(void) {}", 21), "-O0")
    for number in range(980):
        server.reply("read_data", target=target, address="_start", length=1 + number)
    for number in range(21):
        server.reply("analyze_function", target=target, function=f"f{number}")
    report = under_caps(rea, "report", "--format", "markdown")
    assert "the latest 1000 were read" in report
    assert "the latest 20 are shown" in report


def test_the_wait_for_another_writer_ends(waiting_writer):
    assert json.loads(all_said_by(waiting_writer))["error"]["code"] == "workspace_unavailable"
