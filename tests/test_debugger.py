"""trace_runtime_calls, with the real LLDB. The program's source, nm and objdump say what it must find."""

import contextlib
import http.server
import json
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from tests.support.cli import FIXTURES, Cli
from tests.support.commands import output_of
from tests.support.contract import check_reply, record_of
from tests.support.mcp import eventually
from tests.support.programs import build_program, build_source

SOURCE = FIXTURES / "debugger/calculator.c"


@pytest.fixture(scope="module")
def calculator(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("debugger") / "calculator", "-g", "-fpie", "-pie", SOURCE)


def trace(rea, target, arguments, *flags):
    return rea.json("trace-runtime-calls", target, "--arguments", json.dumps(arguments.split()), "--all", *flags)


def calls_in(reply):
    return [(row["function"], row["arguments"], row.get("result")) for row in reply["data"]["calls"]]


def address_in(program, function, instruction):
    listing = output_of("objdump", f"--disassemble={function}", "--no-show-raw-insn", program.named)
    return "0x" + re.search(rf"(\w+):\s+{instruction}", listing)[1]


def name_of(program, function):
    return "sub_" + program.address[function][2:]


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (
                str(folder).encode() in (process / "environ").read_bytes()
                and (process / "cwd").readlink() != Path.cwd()
            ):
                found.append((process / "comm").read_text().strip())
    return found


def test_one_run_takes_an_unknown_trace_to_its_goal_and_resolves_the_ledger(rea, serve, calculator):
    server, target = serve("--structured", "--allow", "runtime"), calculator.stripped
    apply, subtract = name_of(calculator, "apply"), name_of(calculator, "subtract")
    site = address_in(calculator, "apply", r"call +\*")
    before = server.reply("trace_call_path", target=target, start=apply, goal=subtract)["data"]
    assert before["goal_status"] == "unknown"
    [asked] = [row["unknown_id"] for row in before["residual_unknowns"] if row["reason"] == "unresolved_call"]

    probe = before["runtime_probe"]
    run = server.reply(probe["name"], **probe["arguments"], arguments=["apply", "1"])
    check_reply(rea, probe["name"], run)
    assert run["data"]["indirect_calls"] == [
        {"at": site, "function": apply, "to": subtract, "count": 1, "to_address": calculator.address["subtract"]}
    ]
    assert (run["provider"]["id"], run["authority"], run["confidence"]) == ("lldb", "controlled-replay", "observed")

    after = server.reply("trace_call_path", target=target, start="main", goal=subtract)["data"]
    assert after["goal_status"] == "reached"
    assert [step.get("runtime_evidence_id") for step in after["paths"][0]] == [None, None, run["evidence_id"]]
    assert after["paths"][0][-1]["at"] == site
    entry = rea.data("list-unknowns", "--unknown-id", asked)["unknowns"][-1]
    assert (entry["status"], entry["resolution"]["evidence_ids"]) == ("resolved", [run["evidence_id"]])
    assert asked in run["data"]["resolved_unknown_ids"]
    # What this run did not call may still be called.
    unseen = server.reply("trace_call_path", target=target, start=apply, goal=name_of(calculator, "multiply"))
    assert unseen["data"]["goal_status"] == "unknown"
    assert site in [row["at"] for row in unseen["data"]["residual_unknowns"]]


def test_seen_edges_add_up_show_in_each_static_tool_and_last(rea, calculator, tmp_path):
    target = calculator.named
    first = trace(rea, target, "apply 0", "--functions", "apply")["evidence_id"]
    rea.json("export-evidence-bundle", "first.json")
    rea = Cli(tmp_path / "elsewhere")
    second = trace(rea, target, "apply 2", "--all-indirect")["evidence_id"]
    rea.json("import-evidence-bundle", "first.json")

    def seen(rows, name):
        return {name(row): row["runtime_evidence_id"] for row in rows if "runtime_evidence_id" in row}

    dossier = rea.json("function", target, "apply", "--all")
    outgoing = rea.data("xrefs", target, "apply", "--direction", "from")["items"]
    assert seen(dossier["data"]["callees"], lambda row: row["name"]) == {"add": first, "multiply": second}
    assert seen(outgoing, lambda row: row["to"]["name"]) == {"add": first, "multiply": second}
    assert "1 indirect call unresolved" in dossier["coverage"]["gaps"]
    assert not any("analyst" in sentence for sentence in dossier["limitations"])
    assert any("seen at run time: add" in row.get("note", "") for row in dossier["data"]["assembly"])
    assert seen(rea.data("function", target, "multiply")["callers"], lambda row: row["name"]) == {"apply": second}
    assert seen(rea.data("xrefs", target, "multiply")["items"], lambda row: row["function"]["name"]) == {
        "apply": second
    }
    callers = rea.data("trace-call-path", target, "multiply", "--direction", "callers")["functions"]
    assert "apply" in [row["name"] for row in callers]

    (tmp_path / "copy").write_bytes(target.read_bytes() + b"\0")
    (tmp_path / "copy").chmod(0o755)
    assert rea.data("compare-functions", f"{target}#apply", f"{tmp_path / 'copy'}#apply")["status"] == "unchanged"
    rea.text("gc", "--keep-days", "0")
    assert all(rea.json("inspect-analysis-view", run) for run in (first, second))
    rea.json(
        "annotate",
        target,
        json.dumps([{"address": address_in(calculator, "apply", r"call +\*"), "clear": ["targets"]}]),
    )
    assert rea.data("function", target, "apply")["callees"] == []


def test_a_run_that_misses_the_call_resolves_nothing(rea, calculator):
    rea.json("trace-call-path", calculator.named, "apply", "--goal", "add")
    reply = trace(rea, calculator.named, "exit 3", "--functions", "apply")
    assert (reply["data"]["ending"], reply["data"]["exit_status"], reply["data"]["calls"]) == ("exited", 3, [])
    assert reply["coverage"]["status"] == "partial"
    assert {row["status"] for row in rea.data("list-unknowns")["unknowns"]} == {"open"}


def test_an_unknown_is_resolved_only_when_each_of_its_sites_was_seen(rea, calculator):
    [row] = rea.data("trace-call-path", calculator.named, "either")["residual_unknowns"]
    states = []
    for arguments in ("either 1", "either 0"):
        trace(rea, calculator.named, arguments, "--functions", "either")
        entry = rea.data("list-unknowns", "--unknown-id", row["unknown_id"])["unknowns"][-1]
        states.append((entry["status"], len(entry["supporting_evidence_ids"])))
    assert (row["count"], states) == (2, [("investigating", 1), ("resolved", 2)])
    assert entry["probes"][1]["name"] == "trace_runtime_calls"


def test_values_are_read_by_their_declared_types(rea, calculator):
    reply = trace(rea, calculator.named, "values", "--functions", "scale,after,sum")
    calls = {row["function"]: row for row in reply["data"]["calls"]}
    assert (calls["scale"]["arguments"], calls["scale"]["result"]) == ([1.5, 3, 0.25], 4.75)
    assert (calls["sum"]["arguments"], calls["sum"]["result"]) == ([1, 2, 3, 4, 5, 6, 7, -8], 20)
    pointer = {"address": calculator.address["add"], "name": "add"}
    assert calls["after"]["arguments"] == ["hello", pointer, {"integer": "0xfffffffffffffffe"}]
    assert calls["after"]["result_text"] == "llo"
    assert reply["data"]["functions"][0] == {
        "function": "scale",
        "calls": 1,
        "address": calculator.address["scale"],
        "parameters": ["value", "times", "more"],
    }
    assert (reply["data"]["stdout"], reply["data"]["stderr"]) == ([{"text": "4.75 llo 20"}], [])
    assert reply["data"]["isolation"] == record_of(rea, reply["evidence_id"])["environment"]["isolation"]


@pytest.mark.parametrize("flags", ["-no-pie", "-static", "-fuse-ld=lld -B/usr/lib/llvm-19/bin", "no sections", "x86"])
def test_functions_are_named_as_in_the_static_analysis_however_the_file_is_laid_out(rea, tmp_path, flags):
    if flags == "x86":
        program = build_program(tmp_path / "calculator", "-static", SOURCE, compiler="i686-linux-gnu-gcc")
    else:
        program = build_program(tmp_path / "calculator", SOURCE, *(flags.split() if flags[0] == "-" else []))
    if flags == "no sections":
        output_of("llvm-objcopy-19", "--strip-sections", program.stripped)
    rea.json("annotate", program.stripped, json.dumps([{"function": program.address["apply"], "name": "run_one"}]))
    reply = trace(rea, program.stripped, "apply 2", "--functions", "run_one," + program.address["multiply"])
    assert calls_in(reply) == [("run_one", [2, 7, -3], 979), (name_of(program, "multiply"), [7, -3], -21)]
    site = address_in(program, "apply", r"call +\*")
    returns_to = re.search(rf" {site[2:]}:.*\n +(\w+):", output_of("objdump", "-dw", program.named))[1]
    assert (
        reply["data"]["calls"][1]["callers"][0]
        == f"run_one+{int(returns_to, 16) - int(program.address['apply'], 16):#x}"
    )


@pytest.mark.parametrize("flags", [[], ["-fno-plt"]])
def test_imports_are_traced_and_known_behind_a_pointer(rea, tmp_path, flags):
    program = build_program(tmp_path / "calculator", SOURCE, *flags)
    reply = trace(rea, program.named, "measure 41", "--functions", "strtol,length_of")
    assert calls_in(reply) == [("strtol", ["41", 0, 10], 41), ("length_of", ["measure"], 8)]
    assert reply["data"]["calls"][0]["callers"][0].startswith("main+")
    # It is an ifunc, so the code that runs has another name, or none.
    assert [row["to"] for row in reply["data"]["indirect_calls"]] == ["strlen"]
    assert rea.data("trace-call-path", program.named, "length_of", "--goal", "strlen")["goal_status"] == "reached"


def test_each_return_is_matched_with_its_call(rea, calculator):
    numbers = [0, 1, 1, 2, 3, 5]
    calls = calls_in(trace(rea, calculator.named, "fibonacci 5", "--functions", "fibonacci"))
    assert len(calls) == 15
    assert all(result == numbers[n] for _, [n], result in calls)

    rows = trace(rea, calculator.named, "threads", "--functions", "apply")["data"]["calls"]
    assert sorted(row["arguments"] for row in rows) == [[0, 100 * one, step] for one in range(4) for step in range(10)]
    assert all(row["result"] == sum(row["arguments"]) + 1000 for row in rows)
    assert len({row["thread"] for row in rows}) == 4

    left, returned = trace(rea, calculator.named, "escape", "--functions", "escape")["data"]["calls"]
    assert (left.get("result"), left["return_not_seen"], returned["result"]) == (None, True, 7)


@pytest.mark.parametrize("microseconds", [20_000, 500])
def test_a_timer_makes_no_call_count_twice_and_does_not_starve_the_program(rea, calculator, microseconds):
    reply = trace(rea, calculator.named, f"timer {microseconds}", "--functions", "add", "--timeout-ms", 100_000)
    calls = calls_in(reply)
    assert reply["data"]["ending"] == "exited"
    assert calls == [("add", [n, 1], n + 1) for n in range(len(calls))]
    assert len(calls) == 40 or (calls and any("later calls of add" in gap for gap in reply["coverage"]["gaps"]))


def test_a_32_bit_program_passes_wide_values_in_parts(rea, tmp_path):
    program = build_program(tmp_path / "calculator", "-g", "-static", SOURCE, compiler="i686-linux-gnu-gcc")
    assert calls_in(trace(rea, program.named, "wide", "--functions", "triple")) == [("triple", [1 << 40], 3 << 40)]
    assert calls_in(trace(rea, program.named, "values", "--functions", "scale")) == [("scale", [1.5, 3, 0.25], 4.75)]


def test_a_library_is_traced_from_its_constructor_each_time_a_program_loads_it(rea, calculator, tmp_path):
    plugin = build_program(tmp_path / "plugin", "-shared", "-fpic", FIXTURES / "debugger/plugin.c")
    assert "program" in rea.error("trace-runtime-calls", plugin.stripped)["remediation"]
    script = tmp_path / "start.sh"
    script.write_text(f'#!/bin/sh\nexec {calculator.named} "$@"\n')
    script.chmod(0o755)
    twice = name_of(plugin, "twice")
    flags = [
        "--program",
        script,
        "--functions",
        twice,
        "--all-indirect",
        "--files",
        json.dumps({"copy.so": str(plugin.stripped)}),
    ]
    reply = trace(rea, plugin.stripped, "plugin ./copy.so", *flags)
    assert calls_in(reply) == [(twice, [value], 2 * value) for value in (50, 1, 50, 2)]
    assert [(row["function"], row["to"], row["count"]) for row in reply["data"]["indirect_calls"]] == [
        ("plugin_run", twice, 2)
    ]
    assert reply["data"]["calls"][1]["callers"][1].startswith("calculator#main+")
    assert trace(rea, plugin.stripped, "exit 0", *flags)["coverage"]["status"] == "unknown"


def test_a_crash_gives_its_signal_and_function_with_none_named(rea, calculator):
    data = trace(rea, calculator.stripped, "crash")["data"]
    crash = data["crash"]
    assert (data["ending"], data["signal"], crash["fault_address"]) == ("signalled", "SIGSEGV", "0x0")
    assert crash["function"] == {"address": calculator.address["store"], "name": name_of(calculator, "store")}
    assert crash["at"] == address_in(calculator, "store", r"mov +%edi,\(")
    assert crash["backtrace"][1].startswith("main+")

    # The return address of abort lies past the end of its caller.
    data = trace(rea, calculator.named, "abort")["data"]
    assert (data["signal"], data["crash"]["function"]["name"]) == ("SIGABRT", "give_up")
    assert data["crash"]["backtrace"][0].startswith("libc.so.6#")

    data = trace(rea, calculator.named, "recover")["data"]
    assert (data["ending"], data["exit_status"]) == ("exited", 111)
    assert [row["function"]["name"] for row in data["handled_faults"]] == ["store"]


@pytest.mark.parametrize(
    ("arguments", "signal"), [("raise 9", "SIGKILL"), ("raise 2", "SIGINT"), ("raise 5", "SIGTRAP"), ("exit 9", None)]
)
def test_a_signal_is_told_from_an_exit_status(rea, calculator, arguments, signal):
    data = trace(rea, calculator.named, arguments)["data"]
    assert (data.get("signal"), data.get("exit_status")) == (signal, None if signal else 9)


def test_a_hang_ends_at_its_deadline_and_says_where(rea, calculator, temporary):
    reply = trace(rea, calculator.named, "hang", "--functions", "add", "--timeout-ms", 3000)
    assert (reply["data"]["ending"], calls_in(reply)) == ("deadline", [("add", [2, 3], 5)])
    assert reply["data"]["threads"][0]["function"]["name"] == "wait_for_ever"
    assert (processes_in(temporary), list(temporary.iterdir())) == ([], [])


def test_what_was_seen_is_kept_when_lldb_loses_the_program(rea, calculator, temporary):
    reply = trace(rea, calculator.named, "orphan", "--functions", "add")
    assert (reply["data"]["ending"], calls_in(reply)) == ("lost", [("add", [2, 3], 5)])
    assert any("rest of the run" in gap for gap in reply["coverage"]["gaps"])
    assert (processes_in(temporary), list(temporary.iterdir())) == ([], [])


def test_floods_are_bounded(rea, calculator):
    data = trace(rea, calculator.named, "flood", "--timeout-ms", 1000)["data"]
    assert data["ending"] == "deadline"
    assert data["stdout"][0] == {"text": "again and again and again", "times": 16384 // 26}
    assert data["stdout_end"]

    patient = ["--timeout-ms", 100_000]
    reply = trace(rea, calculator.named, "repeat 1000000", "--functions", "apply", "--max-calls", 5, *patient)
    assert (reply["data"]["ending"], calls_in(reply)) == ("exited", [("apply", [0, n, 1], n + 1001) for n in range(5)])
    assert sum("max_calls" in gap for gap in reply["coverage"]["gaps"]) == 2
    # Millions of calls that are not recorded return to where a recorded one is awaited.
    data = trace(rea, calculator.named, "fibonacci 32", "--functions", "fibonacci", "--max-calls", 2, *patient)["data"]
    assert (data["ending"], data["calls"][0]["result"], data["calls"][1]["return_not_seen"]) == (
        "exited",
        2178309,
        True,
    )


@pytest.mark.parametrize("sandbox", ["bwrap", "none"])
def test_a_daemon_is_not_traced_and_does_not_outlive_the_run(rea, calculator, temporary, sandbox):
    rea.environment["REA_BUBBLEWRAP"] = sandbox
    reply = trace(rea, calculator.named, "daemon", "--functions", "add")
    assert (reply["data"]["exit_status"], reply["data"]["calls"]) == (0, [])
    assert any("child process" in gap for gap in reply["coverage"]["gaps"])
    assert sandbox != "none" or any("no sandbox" in sentence for sentence in reply["limitations"])
    assert (processes_in(temporary), list(temporary.iterdir())) == ([], [])


def test_cancelling_ends_the_program(serve, calculator, temporary):
    server = serve("--allow", "runtime")
    call = server.start_call("trace_runtime_calls", target=calculator.named, arguments=["hang"], timeout_ms=3_000_000)
    eventually(lambda: "calculator" in processes_in(temporary))
    server.cancel(call)
    eventually(lambda: not {"calculator", "lldb-19"} & set(processes_in(temporary)))
    eventually(lambda: not list(temporary.glob("*/work")))


def test_lldb_reads_no_startup_file_and_asks_no_server(rea, calculator, tmp_path):
    requests = []

    class Symbols(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    folder, marks = tmp_path / "user", tmp_path / "marks"
    folder.mkdir()
    marks.mkdir()
    (folder / ".lldbinit").write_text(f"script open('{marks}/init', 'w').close()\n")
    with http.server.HTTPServer(("127.0.0.1", 0), Symbols) as symbols:
        threading.Thread(target=symbols.serve_forever, daemon=True).start()
        variables = {
            "HOME": str(folder),
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{symbols.server_port}",
            "GREETING": "Hello",
        }
        rea.environment |= variables
        flags = ["--environment", json.dumps(variables), "--files", json.dumps({".": str(folder)}), "--network"]
        data = trace(rea, calculator.stripped, "echo", *flags, "--writable", marks, "--input", "you\n")["data"]
        assert data["stderr"] == [{"text": "Hello you"}]
        assert (list(marks.iterdir()), requests) == ([], [])
        # Left to itself, it does both.
        subprocess.run(
            [shutil.which("lldb-19"), "--batch", calculator.stripped], env=variables, capture_output=True, check=True
        )
        symbols.shutdown()
    assert (marks / "init").exists()
    assert requests


def test_what_cannot_be_traced_is_refused_with_the_cause(rea, calculator, tmp_path):
    output_of("aarch64-linux-gnu-gcc", "-o", tmp_path / "foreign", SOURCE)
    error = rea.error("trace-runtime-calls", tmp_path / "foreign")
    assert (error["code"], "aarch64" in error["message"]) == ("capability_unavailable", True)
    assert "apply" in rea.error("trace-runtime-calls", calculator.named, "--functions", "aply")["details"]["near_names"]
    orphan = build_program(tmp_path / "orphan", SOURCE, "-Wl,--dynamic-linker=/no/such/loader")
    assert rea.error("trace-runtime-calls", orphan.named)["code"] == "target_unavailable"
    for debugger in ("none", str(tmp_path / "absent"), "/bin/false"):
        rea.environment["REA_LLDB"] = debugger
        error = rea.error("trace-runtime-calls", calculator.named)
        assert (error["code"], "lldb" in error["remediation"].lower()) == ("provider_unavailable", True)


def test_a_count_says_how_many_arguments_are_read(rea, calculator):
    reply = trace(rea, calculator.named, "apply 1", "--functions", "apply/1,printf/2")
    assert calls_in(reply) == [("apply", [1], 1010), ("printf", ["%d\n", 1010], 5)]


@pytest.mark.parametrize(("address", "fault_address"), [("0x4141414141414141", None), ("0x414141", "0x414141")])
def test_a_backtrace_ends_where_the_stack_is_damaged(rea, tmp_path, address, fault_address):
    source = """#include <stdlib.h>
        __attribute__((noipa)) void unused(void) { exit(1); }
        __attribute__((noipa)) void damage(long address) {
          volatile long* frame = __builtin_frame_address(0);
          frame[1] = address;
          frame[2] = frame[3] = (long)unused + 4; }
        int main(int count, char** words) { damage(strtol(words[1], 0, 16)); return count; }"""
    program = build_source(tmp_path, "damage.c", source, "-O0")
    crash = trace(rea, program.named, address)["data"]["crash"]
    assert (crash["fault_address"], crash["backtrace"][-1]) == (fault_address, f"?#{address}")
