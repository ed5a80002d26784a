"""Concurrency, cancellation, deadlines and the ownership of workers.

A worker is made slow by stopping it, so that no test rests on how long analysis takes.
"""

import hashlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.cli import REA, Cli
from tests.support.limits import counts_memory
from tests.support.mcp import children_of, error_of, eventually, is_running
from tests.support.programs import GZIP, LLVM


@pytest.fixture
def target(notes, tmp_path):
    return shutil.copy(notes.named, tmp_path / "notes")


def stall(server, target):
    server.reply("binary_overview", target=target)
    [worker] = server.workers()
    os.kill(worker, signal.SIGSTOP)
    return worker


def start_stalled_call(server, target, pattern="checksum"):
    request_id = server.start_call("search", target=target, pattern=pattern)
    eventually(lambda: any(worker["busy"] for worker in server.reply("binary_session")["data"]["workers"]))
    return request_id


def test_200_concurrent_calls_each_answer_about_their_own_target(serve, notes, tmp_path):
    server = serve("--structured")
    original = notes.stripped.read_bytes()
    calls = []
    for number in range(200):
        content = original.replace(b"nobody sees this", b"marker %09d" % number)
        (tmp_path / f"copy{number}").write_bytes(content)
        calls.append((number, hashlib.sha256(content).hexdigest()))
    ids = [server.start_call("search", target=tmp_path / f"copy{number}", pattern="marker") for number, _ in calls]
    for request_id, (number, digest) in zip(ids, calls, strict=True):
        reply = server.answer(request_id)["result"]["structuredContent"]
        assert reply["subject"] == {"name": f"copy{number}", "sha256": digest}
        assert [hit["value"] for hit in reply["data"]["items"]] == [f"marker {number:09}"]
    assert 0 < len(server.workers()) <= 16


def test_a_slow_target_holds_up_no_other(serve, target):
    server = serve("--structured")
    worker = stall(server, target)
    slow = start_stalled_call(server, target)
    assert server.reply("binary_overview", target=GZIP)["subject"]["name"] == "gzip"
    os.kill(worker, signal.SIGCONT)
    assert server.answer(slow)["result"]["structuredContent"]["data"]["total"] == 2


def test_cancelling_stops_the_work_and_sends_nothing(serve, target):
    server = serve("--structured")
    worker = stall(server, target)
    server.cancel(start_stalled_call(server, target))
    eventually(lambda: not is_running(worker))
    assert server.reply("search", target=target, pattern="checksum")["data"]["total"] == 2
    server.close()
    assert server.messages == []


def test_shared_work_goes_on_while_one_caller_is_left(serve, target):
    server = serve("--structured")
    worker = stall(server, target)
    staying = start_stalled_call(server, target)
    leaving = server.start_call("search", target=target, pattern="note")
    eventually(lambda: len(server.reply("binary_session")["data"]["analysis_activity"]) == 2)
    server.cancel(leaving)
    eventually(lambda: len(server.reply("binary_session")["data"]["analysis_activity"]) == 1)
    os.kill(worker, signal.SIGCONT)
    assert server.answer(staying)["result"]["structuredContent"]["data"]["total"] == 2


def test_long_work_outlasts_its_call_and_is_picked_up(serve, target):
    server = serve("--structured", REA_MCP_CALL_TIMEOUT_MS="300")
    worker = stall(server, target)
    for _ in range(2):
        error = error_of(server.call("search", target=target, pattern="checksum"))
        assert (error["code"], error["retryable"]) == ("provider_timeout", True)
        [activity] = server.reply("binary_session")["data"]["analysis_activity"]
        assert (activity["tool"], activity["target"]) == ("search", str(target))
    os.kill(worker, signal.SIGCONT)
    eventually(lambda: server.reply("binary_session")["data"]["analysis_activity"] == [])
    # Only the work that went on can have made this answer, since the worker is stopped again.
    os.kill(worker, signal.SIGSTOP)
    assert server.reply("search", target=target, pattern="checksum")["data"]["total"] == 2


def test_a_failure_that_nobody_waited_for_is_reported_once(serve, target):
    server = serve("--structured", REA_MCP_CALL_TIMEOUT_MS="300")
    worker = stall(server, target)
    assert error_of(server.call("search", target=target))["code"] == "provider_timeout"
    os.kill(worker, signal.SIGKILL)
    eventually(lambda: server.reply("binary_session")["data"]["analysis_activity"] == [])
    assert error_of(server.call("search", target=target))["code"] == "internal_error"
    assert server.reply("search", target=target)["data"]["items"]


def test_a_late_result_is_picked_up_even_with_no_cache(serve, target):
    server = serve("--structured", REA_MCP_CALL_TIMEOUT_MS="300", REA_MAX_CACHE_BYTES="0")
    worker = stall(server, target)
    assert error_of(server.call("search", target=target))["code"] == "provider_timeout"
    os.kill(worker, signal.SIGCONT)
    eventually(lambda: server.reply("binary_session")["data"]["analysis_activity"] == [])
    os.kill(worker, signal.SIGSTOP)
    assert server.reply("search", target=target)["data"]["items"]


def test_work_left_under_one_binding_does_not_answer_for_another(serve, target):
    server = serve("--structured", REA_MCP_CALL_TIMEOUT_MS="300")
    stall(server, target)
    assert error_of(server.call("search", target=target))["code"] == "provider_timeout"
    server.reply("open_binary", target=target, load={"architecture": "amd64", "base": "0x900000"})
    assert int(server.reply("search", target=target)["data"]["items"][0]["address"], 16) >= 0x900000


def test_a_twin_file_that_goes_away_fails_no_call(serve, target, tmp_path):
    server = serve("--structured")
    twin = shutil.copy(target, tmp_path / "twin")
    worker = stall(server, target)
    call = start_stalled_call(server, twin)
    target.unlink()
    os.kill(worker, signal.SIGCONT)
    assert server.answer(call)["result"]["structuredContent"]["subject"]["name"] == "twin"


def test_a_crash_ends_one_call(serve, target):
    server = serve("--structured")
    worker = stall(server, target)
    call = start_stalled_call(server, target)
    os.kill(worker, signal.SIGSEGV)
    os.kill(worker, signal.SIGCONT)
    error = error_of(server.answer(call)["result"])
    assert error["code"] == "internal_error"
    assert "signal 11" in error["message"]
    assert server.reply("search", target=target, pattern="checksum")["data"]["total"] == 2


@pytest.mark.parametrize("size", [0, None], ids=["truncated", "overwritten"])
def test_a_file_that_changes_during_analysis_gives_no_answer(serve, target, size):
    server = serve("--structured")
    original = target.read_bytes()
    worker = stall(server, target)
    call = start_stalled_call(server, target, "checksum mis")
    target.write_bytes(original.replace(b"checksum mismatch", b"checksum mistaken")[:size])
    os.kill(worker, signal.SIGCONT)
    assert error_of(server.answer(call)["result"])["code"] == "artifact_changed"
    target.write_bytes(original)
    [hit] = server.reply("search", target=target, pattern="checksum mis")["data"]["items"]
    assert "mismatch" in hit["value"]


@pytest.mark.parametrize("ending", ["end of input", signal.SIGTERM, signal.SIGKILL])
def test_workers_and_their_folders_die_with_the_server(serve, target, tmp_path, ending):
    (tmp_path / "temporary").mkdir()
    server = serve("--structured", TMPDIR=str(tmp_path / "temporary"))
    worker = stall(server, target)
    start_stalled_call(server, target)
    [keeper] = children_of(server.process.pid)
    assert len(os.listdir(tmp_path / "temporary")) == 1
    if ending != "end of input":
        server.process.send_signal(ending)
    assert server.close() == {"end of input": 0, signal.SIGTERM: 143, signal.SIGKILL: -9}[ending]
    eventually(lambda: not is_running(worker) and not is_running(keeper))
    assert os.listdir(tmp_path / "temporary") == []


def test_a_folder_left_by_a_crash_is_swept_and_a_live_one_is_not(serve, target, tmp_path):
    temporary = tmp_path / "temporary"
    for name in ("rea-private-abcdef", "unrelated"):
        (temporary / name / "inner").mkdir(parents=True)
    server = serve("--structured", TMPDIR=str(temporary))
    server.reply("binary_overview", target=target)
    before = set(os.listdir(temporary))
    for name in before:
        os.utime(temporary / name, (time.time() - 3600,) * 2)
    Cli(tmp_path / "other", TMPDIR=str(temporary)).text("analyze", target)
    assert len(before) == 3
    assert set(os.listdir(temporary)) == before - {"rea-private-abcdef"}


def test_an_interrupt_ends_the_command_and_its_worker(rea):
    with subprocess.Popen([REA, "search", LLVM], env=rea.environment) as command:
        workers = eventually(lambda: [pid for keeper in children_of(command.pid) for pid in children_of(keeper)])
        command.send_signal(signal.SIGINT)
    assert command.returncode == 130
    eventually(lambda: not any(map(is_running, workers)))


@counts_memory
def test_the_memory_cap_refuses_one_call_and_an_overview_needs_little(serve):
    server = serve("--structured", REA_MAX_MEMORY_BYTES=str(64 << 20))
    overview = server.reply("binary_overview", target=LLVM)
    assert (overview["data"]["analysis"], overview["coverage"]["status"]) == (None, "partial")
    entry = overview["data"]["entry_points"][0]["address"]
    assert server.reply("read_data", target=LLVM, address=entry, length=16)["data"]["length"] == 16
    error = error_of(server.call("search", target=LLVM, pattern="x"))
    assert error["code"] == "resource_constraint"
    assert "REA_MAX_MEMORY_BYTES" in error["message"]
    assert server.workers() == []
    assert server.reply("binary_overview", target=GZIP)["data"]["analysis"]["functions"] > 100


@counts_memory
def test_idle_workers_are_evicted_under_the_memory_cap(serve, tmp_path):
    server = serve("--structured", REA_MAX_MEMORY_BYTES=str(64 << 20))
    for number in range(12):
        (tmp_path / f"bash{number}").write_bytes(Path("/usr/bin/bash").read_bytes() + b"%d" % number)
        server.reply("binary_overview", target=tmp_path / f"bash{number}")
    workers = server.reply("binary_session")["data"]["workers"]
    assert sum(worker["resident_bytes"] for worker in workers) <= 64 << 20
    assert len(workers) < 12
    assert workers[-1]["target"].endswith("bash11")


def test_a_binding_holds_for_one_server_until_it_is_closed(serve, tmp_path):
    code = tmp_path / "code.bin"
    code.write_bytes(b"\xb8\x2a\x00\x00\x00\xc3")
    server = serve("--structured")
    load = {"architecture": "x86_64", "base": "0x1000", "entry_points": ["0x1000"]}
    server.reply("open_binary", target=code, load=load, provider="builtin")
    assert server.reply("binary_session")["data"]["bindings"] == [
        {"target": str(code), "provider": "builtin", "load": load}
    ]
    dossier = server.reply("analyze_function", target=code, function="0x1000")
    assert [line["text"] for line in dossier["data"]["assembly"]] == ["mov eax, 0x2a", "ret"]
    assert error_of(serve().call("search", target=code))["code"] == "unsupported_target"

    assert server.reply("close_binary", target=code)["data"]["was_bound"]
    assert server.workers() == []
    assert error_of(server.call("search", target=code))["code"] == "unsupported_target"
    assert server.reply("inspect_analysis_view", evidence_id=dossier["evidence_id"])["data"] == dossier["data"]


def test_closing_stops_the_analysis_that_opening_started(serve):
    server = serve("--structured")
    server.reply("open_binary", target=LLVM)
    assert server.reply("binary_overview", target=LLVM)["data"]["kind"] == "shared library"
    assert [row["tool"] for row in server.reply("binary_session")["data"]["analysis_activity"]] == ["open_binary"]
    server.reply("close_binary", target=LLVM)
    assert server.reply("binary_session")["data"]["analysis_activity"] == []
    assert server.workers() == []
