import gzip
import json
import os
import random
import socket
from pathlib import Path

import pytest

from tests.support.captures import capture, flags_of, gaps, lines, running_with, shell
from tests.support.cli import Cli
from tests.support.contract import check_reply, record_of
from tests.support.mcp import children_of, eventually
from tests.support.programs import GZIP, build_source


@pytest.fixture
def sandboxed(rea):
    if capture(rea, "/bin/true")["data"]["isolation"] == "none":
        pytest.skip("bubblewrap cannot make a sandbox here")
    return rea


@pytest.fixture(params=["bwrap", "none"])
def either(request, rea):
    rea.environment["REA_BUBBLEWRAP"] = request.param
    return rea


def test_output_exit_children_and_environment(either):
    either.environment["SECRET_OF_THE_HOST"] = "1"
    code = "env | sort; echo oops >&2; (exit 4); sh -c 'exec false'; exit 139"
    reply = shell(either, code, environment={"A": "b c"})
    check_reply(either, "capture_process", reply)
    data, variables = reply["data"], dict(line.split("=", 1) for line in lines(reply))
    assert set(variables) == {"A", "HOME", "LANG", "PATH", "PWD", "TMPDIR", "TZ"}
    assert (variables["A"], variables["HOME"], os.path.exists(variables["PWD"])) == ("b c", variables["PWD"], False)
    assert (data["ending"], data["exit_status"], lines(reply, "stderr")) == ("exited", 139, ["oops"])
    assert [(row["parent"], row.get("arguments"), row.get("exit_status")) for row in data["processes"]] == [
        (0, ["env"], 0),
        (0, ["sort"], 0),
        (0, None, 4),
        (0, ["sh", "-c", "exec false"], None),
        (4, ["false"], 1),
    ]
    record = record_of(either, reply["evidence_id"])
    assert (record["authority"], record["environment"]["isolation"]) == ("controlled-replay", data["isolation"])
    assert (data["isolation"] == "none") == ("no sandbox" in " ".join(reply["limitations"]))
    assert shell(either, "kill -SEGV $$")["data"]["signal"] == "SIGSEGV"


def test_children_of_threads_are_seen_and_tracing_can_be_turned_off(rea, tmp_path):
    source = """#include <pthread.h>
#include <stdlib.h>
static void *work(void *unused) { system("exit 7"); return unused; }
int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); return pthread_join(t, 0); }"""
    [child] = capture(rea, build_source(tmp_path, "threads.c", source, "-w").named)["data"]["processes"]
    assert (child["parent"], child["arguments"][-1], child["exit_status"]) == (0, "exit 7", 7)
    reply = capture(rea, "/bin/grep", "TracerPid", "/proc/self/status", follow_children=False)
    assert (lines(reply), reply["data"]["processes"], "neither followed" in gaps(reply)) == (
        ["TracerPid:\t0"],
        None,
        True,
    )


def test_file_changes_and_kept_copies(rea, tmp_path):
    (tmp_path / "given").mkdir()
    for name in ("touched", "edited", "gone", "packed"):
        (tmp_path / "given" / name).write_text(name)
    code = """touch touched; printf EDITED > edited; rm gone; gzip packed; mkdir empty; mkfifo pipe
        ln -s /etc/passwd link; echo hi > 'a\nb'; chmod 700 a*"""
    reply = shell(rea, code, files={".": str(tmp_path / "given")}, keep_files=True)
    rows = {row["path"]: row for row in reply["data"]["files"]}
    assert {path: (row["change"], row["kind"]) for path, row in rows.items()} == {
        "a\nb": ("created", "file"),
        "edited": ("modified", "file"),
        "empty": ("created", "folder"),
        "gone": ("deleted", "file"),
        "link": ("created", "link"),
        "packed": ("deleted", "file"),
        "packed.gz": ("created", "file"),
        "pipe": ("created", "special"),
    }
    assert (rows["a\nb"]["mode"], rows["edited"]["text_preview"], "copy" in rows["link"]) == ("700", "EDITED", False)
    copy = Path(rows["packed.gz"]["copy"])
    assert gzip.decompress(copy.read_bytes()) == b"packed"
    assert (tmp_path / "given/gone").exists()
    assert rea.json("gc", "--keep-days", 1)["capture_bytes_freed"] == 0
    assert rea.json("gc")["capture_bytes_freed"] > 0
    assert not copy.parent.exists()


def test_the_sandbox_closes_the_host_unless_asked(sandboxed, tmp_path):
    (tmp_path / "open").mkdir()
    code = f"echo x > {tmp_path}/closed; echo y > {tmp_path}/open/new"
    reply = shell(sandboxed, code, writable=[str(tmp_path / "open")])
    assert not (tmp_path / "closed").exists()
    assert [(row["path"], row["text_preview"]) for row in reply["data"]["files"]] == [(f"{tmp_path}/open/new", "y\n")]
    assert reply["coverage"]["status"] == "complete"
    rows = shell(sandboxed, "echo > /dev/shm/shared; echo > /dev/stray; echo > /dev/null")["data"]["files"]
    assert ([row["path"] for row in rows], os.path.exists("/dev/shm/shared")) == (["/dev/shm/shared"], False)
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"exec 3<>/dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        for network, status, said in [(False, 1, "no network"), (True, 0, "host's network")]:
            data = capture(sandboxed, "/bin/bash", "-c", code, network=network)["data"]
            assert (data["exit_status"], said in data["isolation"]) == (status, True)


def test_a_sandbox_that_cannot_be_made_is_not_claimed(rea):
    rea.environment["REA_BUBBLEWRAP"] = "/bin/false"
    reply = capture(rea, "/bin/true")
    assert (reply["data"]["isolation"], "bubblewrap failed" in reply["limitations"][0]) == ("none", True)


def test_a_dialogue_on_a_terminal(either):
    code = """trap 'echo interrupted' INT; test -t 0 && stty size; printf 'name? '; read name; echo "hi $name"
        read rest; echo waiting; cat > typed"""
    steps = [
        {"expect": "name? ", "send": "Ada\r"},
        {"expect": "hi Ada", "wait_ms": 300, "hex": "03"},
        {"expect": "waiting", "send": "tail", "close": True},
    ]
    reply = shell(either, code, terminal=True, steps=steps)
    assert lines(reply)[:3] == ["24 80", "name? Ada", "hi Ada"]
    assert "interrupted" in "".join(lines(reply))
    assert (reply["data"]["files"][0]["text_preview"], reply["data"]["exit_status"]) == ("tail", 0)
    assert "stderr" not in reply["data"]


def test_large_binary_input_and_output_are_exact(rea, tmp_path):
    content = random.Random(1).randbytes(1 << 20)
    (tmp_path / "in.gz").write_bytes(gzip.compress(content)[2:])
    reply = capture(rea, GZIP, "-d", steps=[{"hex": "1f 8B", "file": str(tmp_path / "in.gz")}])
    assert bytes.fromhex(record_of(rea, reply["evidence_id"])["raw_result"]["stdout"]["start"]["hex"]) == content
    text = "é" * 3000
    rows = capture(rea, "/bin/cat", input=f"x{text}\n\x1b[2J")["data"]["stdout"]
    assert "".join(row["text"] + ("" if row.get("continues") else "\n") for row in rows) == f"x{text}\n\x1b[2J\n"
    assert "\x1b" not in rea.text("capture-process", "/bin/cat", "--input", "\x1b[2J")


def test_signals_are_given_and_a_stopped_program_stays_stopped(rea):
    steps = [{"expect": "up", "signal": "stop"}, {"wait_ms": 100, "send": "a\n"}, {"wait_ms": 300, "signal": "9"}]
    reply = shell(rea, "echo up; read line; echo read", steps=steps)
    assert (lines(reply), reply["data"]["signal"]) == (["up"], "SIGKILL")


def test_a_hang_keeps_what_was_seen(either):
    reply = shell(either, "echo so far; : > made; sleep 987601", timeout_ms=1500, steps=[{"expect": "never"}])
    data = reply["data"]
    assert (data["ending"], lines(reply), data["files"][0]["path"]) == ("deadline", ["so far"], "made")
    assert "exit_status" not in data
    assert "deadline of 1500 ms" in gaps(reply)
    assert 'steps[0], which expects "never"' in gaps(reply)
    assert running_with("sleep 987601") == []


@pytest.mark.parametrize("follows", [True, False])
def test_daemons_are_killed_and_reported(either, follows):
    reply = shell(either, "setsid -f sh -c 'trap \"\" TERM HUP; sleep 987602'", follow_children=follows)
    assert (reply["data"]["exit_status"], "left processes running" in gaps(reply)) == (0, True)
    assert not follows or reply["data"]["processes"][-1]["left_running"]
    assert running_with("sleep 987602") == []


def test_a_flood_is_cut_off(rea):
    reply = rea.json("capture-process", "/usr/bin/yes", "--timeout-ms", 100_000)
    assert (reply["data"]["ending"], lines(reply)[0], len(json.dumps(reply)) < 20_000) == ("output_limit", "y", True)
    assert lines(shell(rea, "yes | head -3; yes n | head -9; echo z")) == ["y", "y", "y", "n", "z"]
    assert shell(rea, "yes | head -9")["data"]["stdout"] == [{"text": "y", "times": 9}]
    assert lines(capture(rea, "/usr/bin/seq", "30000"), "stdout_end")[-1] == "30000"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"steps": [{"hex": "1f8"}]}, "steps[0]: hex"),
        ({"steps": [{}, {"signal": "SIGNONE"}]}, "steps[1]: there is no signal"),
        ({"steps": [{"file": "/nowhere"}]}, "/nowhere"),
        ({"files": {"../out": "/etc/os-release"}}, "within the working folder"),
        ({"files": {"a": "/nowhere"}}, "/nowhere"),
        ({"environment": {"A=B": "c"}}, "cannot be set"),
        ({"environment": {"A": ["b"]}}, "environment.A must be a string"),
        ({"writable": ["/nowhere"]}, "/nowhere"),
    ],
)
def test_a_wrong_request_names_its_cause(rea, options, said):
    error = rea.error("capture-process", "/bin/true", *flags_of(options))
    assert (error["code"], said in error["message"]) == ("invalid_request", True), error


def test_what_cannot_be_run_is_an_error(rea, tmp_path):
    (tmp_path / "plain").write_text("#!/no/such/interpreter\n")
    assert "may not be executed" in rea.error("capture-process", "plain")["message"]
    (tmp_path / "plain").chmod(0o755)
    assert "interpreter" in rea.error("capture-process", "plain")["remediation"]
    assert rea.error("capture-process", "absent")["code"] == "target_unavailable"


def test_a_program_cannot_forge_its_record(sandboxed):
    forged = json.dumps({"outcome": {"exit_status": 0}})
    reply = shell(sandboxed, f"echo '{forged}' > /proc/$PPID/fd/1; kill -9 $PPID; exit 5")
    assert reply["data"]["exit_status"] == 5


def test_two_hundred_runs_leave_nothing(tmp_path, serve):
    (tmp_path / "temporary").mkdir()
    server = serve("--structured", "--allow", "runtime", TMPDIR=str(tmp_path / "temporary"))
    source = """#include <netinet/in.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
int main(int count, char **words) {
  struct sockaddr_in place = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  struct stat status;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  bind(listener, (void *)&place, sizeof place), listen(listener, 1), fstat(listener, &status);
  fclose(fopen("litter", "w"));
  if (count > 1 && fork() == 0) setsid(), pause();
  return printf("%lu\\n", status.st_ino) < 0;
}"""
    program = build_source(tmp_path, "litterer.c", source).named
    sockets, descriptors = set(), []
    for batch in range(20):
        arguments = [["daemon"] if run == 0 else [] for run in range(10)]
        calls = [
            server.start_call("capture_process", target=program, arguments=words, input=f"{batch} {run}", network=True)
            for run, words in enumerate(arguments)
        ]
        sockets |= {lines(server.answer(call)["result"]["structuredContent"])[0] for call in calls}
        descriptors.append(len(os.listdir(f"/proc/{server.process.pid}/fd")))
    assert (children_of(server.process.pid), running_with(str(program))) == ([], [])
    assert list((tmp_path / "temporary").iterdir()) == []
    assert descriptors[-1] <= descriptors[0]
    # Other tests may have taken a port since, so a socket is known by its inode.
    assert len(sockets) == 200
    assert sockets.isdisjoint(row.split()[9] for row in Path("/proc/net/tcp").read_text().splitlines())


def test_cancelling_ends_the_program(serve):
    server = serve("--allow", "runtime")
    call = server.start_call("capture_process", target="/bin/sleep", arguments=["987603"], timeout_ms=600_000)
    eventually(lambda: "/bin/sleep 987603 " in running_with("987603"))
    server.cancel(call)
    eventually(lambda: not running_with("sleep 987603"))


def test_a_late_run_is_not_picked_up_once_its_input_has_changed(serve, tmp_path):
    server = serve("--structured", "--allow", "runtime", REA_MCP_CALL_TIMEOUT_MS="100")
    call = {"target": "/bin/sh", "arguments": ["-c", "cat a; sleep 1"], "files": {"a": str(tmp_path / "a")}}
    (tmp_path / "a").write_text("old")
    assert server.call("capture_process", **call)["isError"]
    eventually(lambda: not server.reply("binary_session")["data"]["analysis_activity"])
    (tmp_path / "a").write_text("newer")
    assert lines(server.reply("capture_process", **call)) == ["newer"]


def test_a_credential_in_the_environment_is_given_and_not_recorded(rea):
    reply = shell(rea, 'echo "${#API_TOKEN}"', environment={"API_TOKEN": "hunter2hunter2"})
    assert (lines(reply), "hunter2" in json.dumps(record_of(rea, reply["evidence_id"]))) == (["14"], False)


def test_a_program_is_named_in_the_configuration(tmp_path):
    rea = Cli(tmp_path)
    (tmp_path / "config.toml").write_text('[programs]\nbubblewrap = "none"\n')
    assert capture(rea, "/bin/true")["data"]["isolation"] == "none"
    (tmp_path / "config.toml").write_text('[programs]\nbubblewrap = "/gone"\n')
    assert "programs.bubblewrap" in rea.error("capture-process", "/bin/true")["remediation"]
