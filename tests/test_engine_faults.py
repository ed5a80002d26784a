"""What rea does when an engine that runs a script of ours misbehaves. The engine is the simulated Hopper."""

import os
import shutil
import signal
import subprocess

import pytest

from tests.support.cli import REA
from tests.support.mcp import children_of, error_of, eventually, is_running
from tests.support.simulated_hopper import Simulation


@pytest.fixture(autouse=True)
def engine(rea, tmp_path, temporary):
    """Beside it runs an unrelated process of the same name, which must outlive every test."""
    simulation = Simulation(tmp_path / "engine").install()
    rea.environment |= {"HOPPER_LAUNCHER_PATH": str(simulation.launcher), "REA_ANALYSIS_PROVIDER": "hopper"}
    namesake = shutil.copy("/usr/bin/cat", tmp_path / simulation.launcher.name)
    with subprocess.Popen([namesake], stdin=subprocess.PIPE) as unrelated:
        yield simulation
        assert unrelated.poll() is None
    assert simulation.reports("violations") == []


@pytest.fixture
def question(notes):
    return {"name": "analyze_function", "target": notes.named, "function": "verify_note"}


def is_gone(start):
    return not any(map(is_running, start.processes)) and not os.path.exists(start.folder)


def wait_until_stalled(engine):
    eventually(lambda: engine.reports("stalls"))
    assert all(map(is_running, engine.starts[0].processes))


def assert_recovers(server, engine, question):
    engine.behave()
    assert server.reply(**question)["data"]["pseudocode"]


@pytest.mark.parametrize("spoil", [os.unlink, lambda path: os.chmod(path, 0o644)], ids=["missing", "not executable"])
def test_a_launcher_that_cannot_run_is_told_with_its_setting(serve, engine, question, tmp_path, spoil):
    server = serve("--structured")
    spare = shutil.copy(engine.launcher, tmp_path / "spare")
    spoil(engine.launcher)
    error = error_of(server.call(**question))
    assert error["code"] == "provider_unavailable"
    assert str(engine.launcher) in error["message"]
    assert "HOPPER_LAUNCHER_PATH" in error["remediation"]
    [status] = [row for row in server.reply("binary_session")["data"]["providers"] if row["id"] == "hopper"]
    assert not status["usable"]
    os.replace(spare, engine.launcher)
    assert_recovers(server, engine, question)


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        ("exit", "provider_unavailable", "could not connect to display"),
        ("wrong token", "provider_unavailable", "the token is wrong"),
        ("garbled", "provider_unavailable", "cannot be understood"),
        ("misshapen", "provider_unavailable", "wrong shape"),
        ("oversized", "resource_constraint", "over 32 MiB"),
        ("crash", "provider_unavailable", "ended while it was in use"),
    ],
)
def test_a_fault_ends_one_call_and_leaves_nothing(serve, engine, question, fault, code, words):
    server = serve("--structured")
    engine.behave(fault)
    error = error_of(server.call(**question))
    assert (error["code"], words in error["message"]) == (code, True), error
    assert error["remediation"]
    [start] = engine.starts
    assert is_gone(start)
    assert_recovers(server, engine, question)


@pytest.mark.parametrize(
    ("fault", "variable"),
    [("late", "REA_ENGINE_REQUEST_TIMEOUT_MS"), ("endless analysis", "REA_HOPPER_STARTUP_TIMEOUT_MS")],
)
def test_a_time_out_names_its_variable_and_leaves_nothing(serve, engine, question, fault, variable):
    server = serve("--structured", **{variable: "800"})
    engine.behave(fault)
    error = error_of(server.call(**question))
    assert error["code"] == "provider_timeout"
    assert variable in error["remediation"]
    assert all(map(is_gone, engine.starts))
    assert children_of(*server.workers()) == []
    assert_recovers(server, engine, question)


def test_a_command_leaves_nothing(rea, engine, notes, temporary):
    rea.text("decompile", notes.named, "main")
    assert is_gone(*engine.starts)
    assert os.listdir(temporary) == []


def test_closing_a_target_or_the_server_leaves_nothing(serve, engine, question, temporary):
    server = serve("--structured")
    server.reply(**question)
    assert all(map(is_running, engine.starts[0].processes))
    server.reply("close_binary", target=question["target"])
    assert is_gone(engine.starts[0])
    assert os.listdir(temporary) == []
    server.reply(**question | {"function": "main"})
    assert server.close() == 0
    assert is_gone(engine.starts[1])
    assert os.listdir(temporary) == []


def test_a_cancellation_leaves_nothing(serve, engine, question, temporary):
    server = serve("--structured")
    engine.behave("late")
    call = server.start_call(**question)
    wait_until_stalled(engine)
    server.cancel(call)
    eventually(lambda: is_gone(engine.starts[0]) and os.listdir(temporary) == [])
    assert_recovers(server, engine, question)


def test_killing_rea_leaves_no_process_and_the_next_start_no_folder(rea, engine, notes, temporary):
    engine.behave("late")
    with subprocess.Popen([REA, "decompile", notes.named, "main"], env=rea.environment) as command:
        wait_until_stalled(engine)
        [keeper] = children_of(command.pid)
        command.kill()
    eventually(lambda: not any(map(is_running, [keeper, *engine.starts[0].processes])))
    # A sweep spares a folder that has only just been made.
    for folder in temporary.iterdir():
        os.utime(folder, (0, 0))
    engine.behave()
    rea.text("decompile", notes.named, "main")
    assert os.listdir(temporary) == []


def test_analysis_goes_on_and_shows_its_stage_after_the_caller_stops_waiting(serve, engine, question):
    server = serve("--structured", REA_MCP_CALL_TIMEOUT_MS="300")
    engine.behave("endless analysis")
    error = error_of(server.call(**question))
    assert (error["code"], error["retryable"]) == ("provider_timeout", True)

    def stages():
        return [activity.get("stage") for activity in server.reply("binary_session")["data"]["analysis_activity"]]

    eventually(lambda: stages() == ["Hopper: analysing"])
    assert_recovers(server, engine, question)
    assert len(engine.starts) == 1


def test_a_cleanup_that_cannot_finish_stays_owned_and_loses_no_evidence(serve, engine, question, temporary):
    server = serve("--structured")
    dossier = server.reply(**question)
    [keeper] = children_of(server.process.pid)
    os.kill(keeper, signal.SIGSTOP)
    try:
        error = error_of(server.call("close_binary", target=question["target"]))
        assert error["code"] == "cleanup_incomplete"
        assert error["remediation"]
        [worker] = server.reply("binary_session")["data"]["workers"]
        assert worker["cleanup_error"]
        assert server.reply("inspect_analysis_view", evidence_id=dossier["evidence_id"])["data"] == dossier["data"]
    finally:
        os.kill(keeper, signal.SIGCONT)
    server.reply("close_binary", target=question["target"])
    assert server.reply("binary_session")["data"]["workers"] == []
    assert is_gone(*engine.starts)
    assert os.listdir(temporary) == []


def test_threads_that_wait_for_a_failing_engine_start_no_others(rea, engine, notes):
    rea.text("decompile", notes.named, "main")
    engine.behave("late")
    rea.environment["REA_ENGINE_REQUEST_TIMEOUT_MS"] = "500"
    result = subprocess.run(
        [REA, "decompile", notes.named, "--jobs", "8"], env=rea.environment, capture_output=True, check=False
    )
    assert b"did not answer" in result.stderr
    assert len(engine.starts) == 2


def test_a_wrapper_may_discard_the_engines_output(rea, engine, notes, tmp_path):
    wrapper = tmp_path / "quiet"
    wrapper.write_text(f'#!/bin/sh\nexec "{engine.launcher}" "$@" >/dev/null 2>&1\n')
    wrapper.chmod(0o755)
    rea.environment["HOPPER_LAUNCHER_PATH"] = str(wrapper)
    assert "main(" in rea.text("decompile", notes.named, "main")


def test_an_engine_ends_with_the_last_of_the_copies_that_it_served(serve, engine, question, tmp_path):
    server = serve("--structured")
    copy = str(shutil.copy(question["target"], tmp_path / "copy"))
    server.reply(**question)
    server.reply("analyze_function", target=copy, function="main")
    server.reply("close_binary", target=question["target"])
    assert not is_gone(*engine.starts)
    server.reply("close_binary", target=copy)
    assert is_gone(*engine.starts)
