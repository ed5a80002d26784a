"""The real Frida, in programs that the tests start."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.captures import running_with
from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.contract import check_reply, record_of
from tests.support.mcp import children_of, eventually
from tests.support.programs import build_program, build_source


@pytest.fixture(scope="module")
def hooked(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("hooked") / "hooked", FIXTURES / "hooked.c")


@pytest.fixture
def frida(rea):
    rea.environment["REA_FRIDA_PYTHON"] = sys.executable

    def run(target, *flags, timeout_ms=60_000):
        return rea.json("instrument-with-frida", target, *flags, "--timeout-ms", timeout_ms, "--all")

    return run


@pytest.fixture
def waiting(hooked):
    with subprocess.Popen([hooked.named, "wait"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


def code_of(process, program, function):
    """The first bytes of a function, as they are now in the process."""
    maps = Path(f"/proc/{process.pid}/maps").read_text().splitlines()
    base = int(next(line for line in maps if line.endswith(str(program.named))).partition("-")[0], 16)
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        memory.seek(base + int(program.address[function], 16))
        return memory.read(16)


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"]])
def test_it_hooks_functions_of_a_stripped_program_by_their_static_names(rea, frida, tmp_path, flags):
    program = build_program(tmp_path / "hooked", FIXTURES / "hooked.c", *flags)
    weigh, decode = (f"sub_{program.address[name][2:]}" for name in ("weigh", "decode"))
    rea.text("annotate", program.stripped, json.dumps([{"function": decode, "name": "unscramble"}]))
    launch = ["--input", "one\ntwo", "--environment", '{"HOOKED": "yes"}']
    reply = frida(program.stripped, "--functions", f"{weigh}/2,unscramble/2,getenv/1", *launch)
    check_reply(rea, "instrument_with_frida", reply)
    data = reply["data"]
    assert (data["ending"], data["exit_status"]) == ("exited", 3)
    assert (data["stdout"], data["stderr"]) == ([{"text": "-42"}], [{"text": "one"}, {"text": "two"}])
    assert data["functions"][0] == {"function": weigh, "calls": 1, "address": program.address["weigh"]}
    first, second, third = data["calls"]
    assert (first["arguments"], first["result"]) == (["naïve", -7], -42)
    assert (second["function"], second["written"]) == ("unscramble", [{"argument": 1, "value": "secret"}])
    assert (third["arguments"], third["result_text"]) == (["HOOKED"], "yes")
    listing = output_of("objdump", "-d", "--disassemble=main", program.named)
    returns_to = int(re.search(r"<getenv@plt>\n +(\w+):", listing)[1], 16)
    assert third["caller"] == f"main+{returns_to - int(program.address['main'], 16):#x}"
    record = record_of(rea, reply["evidence_id"])
    assert (record["provider"]["id"], record["authority"]) == ("frida", "controlled-replay")
    assert record["environment"]["isolation"] == data["isolation"]


def test_it_hooks_a_library_that_is_loaded_later_through_a_link(frida, hooked, tmp_path):
    source = """__attribute__((noipa)) static int inner(int n) { return n * n * n + n / 3; }
        int plugin_entry(int n) { return inner(n + 1) - 200; }"""
    library = build_source(tmp_path, "plugin.c", source, "-shared", "-fPIC")
    (tmp_path / "link.so").symlink_to(library.named)
    names = f"plugin_entry/1,{library.named}#inner/1,wiegh"
    reply = frida(hooked.named, "--functions", names, "--arguments", f"plugin,{tmp_path}/link.so")
    outer, inner = reply["data"]["calls"]
    assert (outer["arguments"], outer["result"], inner["arguments"], inner["result"]) == ([5], 18, [6], 218)
    assert inner["caller"].startswith("plugin#plugin_entry+")
    misspelt = reply["data"]["functions"][2]
    assert (misspelt["calls"], misspelt["problem"]) == (None, "no loaded module exports it; the target has weigh")
    assert reply["coverage"]["gaps"][0] == "1 function could not be hooked"


def test_hooks_leave_exceptions_and_longjmp_working(frida, tmp_path):
    source = """#include <csetjmp>
        #include <cstdio>
        std::jmp_buf back;
        struct Cart { __attribute__((noipa)) int add(int n) {
          if (n == 1) throw n;
          if (n == 2) std::longjmp(back, 1);
          return std::printf("%d\\n", n) + n; } };
        __attribute__((noipa)) int outer(int n) {
          if (setjmp(back)) return 20;
          try { return Cart().add(n) + 1; } catch (int) { return 10; } }
        int main() { int sum = 0; for (int n : {1, 2, 3}) sum += outer(n); return sum; }"""
    program = build_source(tmp_path, "cart.cpp", "#include <initializer_list>\n" + source, compiler="g++")
    reply = frida(program.named, "--functions", "Cart::add/2,outer/1")
    assert reply["data"]["exit_status"] == subprocess.run([program.named], capture_output=True).returncode == 36
    assert [call.get("return_not_seen") or call["result"] for call in reply["data"]["calls"]] == [True] * 4 + [6, 5]
    assert len(reply["coverage"]["gaps"]) == 1


def test_a_stub_is_not_taken_for_the_function(frida, tmp_path):
    source = """#include <stdlib.h>
        void* (*volatile allocate)(size_t);
        __attribute__((noipa)) int real(int n) { return n * n * n + n / 3; }
        __attribute__((noipa)) int thunk(int n) { return real(n); }
        int main(void) { allocate = malloc; return !allocate(77) + thunk(1) + real(2); }"""
    program = build_source(tmp_path, "stub.c", source, "-fno-pie", "-no-pie", "-fcf-protection=none")
    reply = frida(program.named, "--functions", "malloc/1,thunk/1")
    assert reply["data"]["functions"][0]["module"] == "libc.so.6"
    assert [77] in [call["arguments"] for call in reply["data"]["calls"]]
    assert reply["coverage"]["gaps"][0].startswith("thunk starts with a jump")


def test_a_script_can_change_the_run_and_its_messages_are_kept(rea, frida, hooked, tmp_path):
    source = """Interceptor.attach(Module.getGlobalExportByName("getenv"), { onLeave: (result) => result.replace(1) });
        send({ é: [1.5, null] }, [0, 255]); console.log("two\\nlines \\ud800"); send("x".repeat(99999)); missing();"""
    (tmp_path / "my script.js").write_text(source.replace("\n", "\r\n"), encoding="utf-16")
    reply = frida(hooked.named, "--script", "my script.js")
    sent, logged, long, thrown = reply["data"]["messages"]
    assert (json.loads(sent["message"]), sent["hex"]) == ({"é": [1.5, None]}, "00ff")
    assert (logged["kind"], logged["message"][:9]) == ("log", "two\nlines")
    assert (len(long["message"]), long["is_cut"]) == (16384, True)
    assert (thrown["kind"], "missing" in thrown["message"]) == ("error", True)
    assert reply["data"]["exit_status"] == 3
    assert "the script threw an error" in reply["coverage"]["gaps"]
    assert "missing()" in record_of(rea, reply["evidence_id"])["raw_result"]["script"]


def test_a_crash_keeps_the_calls_and_names_the_function(frida, hooked):
    data = frida(hooked.named, "--functions", "weigh,fall/1", "--arguments", "crash")["data"]
    assert (data["ending"], data["signal"], data["stderr"]) == ("signalled", "SIGSEGV", [])
    assert [(call["function"], call.get("result")) for call in data["calls"]] == [("weigh", -42), ("fall", None)]
    at = frida(hooked.named, "--functions", "weigh", "--arguments", "crash")["data"]["crash"]["at"]
    assert at.partition("+")[0] == "fall"


def test_a_program_that_is_killed_has_no_count(frida, hooked):
    reply = frida(hooked.named, "--functions", "decode", "--arguments", "kill")
    assert (reply["data"]["ending"], reply["data"]["functions"][0]["calls"]) == ("lost", None)


def test_a_forked_child_neither_hangs_nor_counts(frida, hooked):
    reply = frida(hooked.named, "--functions", "weigh,main/0", "--arguments", "fork")
    data = reply["data"]
    assert any("child process" in gap for gap in reply["coverage"]["gaps"])
    assert data["calls"][0]["caller"].startswith("libc.so.6#0x")
    assert (data["exit_status"], data["functions"][0]["calls"]) == (0, 1)


def test_a_busy_function_is_counted_and_does_not_crowd_out_another(frida, hooked):
    reply = frida(hooked.named, "--functions", "weigh,decode", "--arguments", "busy", "--max-calls", 3)
    assert [row["calls"] for row in reply["data"]["functions"]] == [5001, 1]
    assert [row["function"] for row in reply["data"]["calls"]] == ["weigh"] * 3 + ["decode"]
    assert any(gap.startswith("4998 later calls") for gap in reply["coverage"]["gaps"])


def test_floods_and_hangs_end_and_leave_nothing(rea, frida, hooked, tmp_path):
    (tmp_path / "temporary").mkdir()
    rea.environment |= {"TMPDIR": str(tmp_path / "temporary"), "REA_BUBBLEWRAP": "none"}
    reply = frida(hooked.named, "--functions", "weigh", "--arguments", "flood", timeout_ms=1500)
    assert (reply["data"]["ending"], reply["data"]["functions"][0]["calls"]) == ("deadline", 1)
    assert "only the first 64 KiB of stdout are kept" in reply["coverage"]["gaps"]
    data = frida(hooked.named, "--script", "for (;;) send('x'.repeat(4094))")["data"]
    assert (data["ending"], len(data["messages"])) == ("output_limit", 1024)
    assert list((tmp_path / "temporary").iterdir()) == []
    assert running_with(str(hooked.named)) + running_with(str(tmp_path / "temporary")) == []


def test_an_attached_process_is_left_running_as_it_was(frida, hooked, waiting):
    before = code_of(waiting, hooked, "weigh")
    reply = frida(hooked.named, "--pid", waiting.pid, "--functions", "weigh/2", timeout_ms=1500)
    assert reply["data"]["calls"][0]["arguments"] == ["tick", 2500]
    assert (reply["data"]["ending"], reply["data"]["stdout"]) == ("deadline", None)
    is_loaded = "frida-agent" in Path(f"/proc/{waiting.pid}/maps").read_text()
    assert is_loaded == any("still in the process" in gap for gap in reply["coverage"]["gaps"])
    assert (waiting.poll(), code_of(waiting, hooked, "weigh")) == (None, before)


def test_a_script_that_never_returns_is_taken_out_of_an_attached_process(frida, hooked, waiting):
    before = code_of(waiting, hooked, "weigh")
    reply = frida(hooked.named, "--pid", waiting.pid, "--functions", "weigh", "--script", "for (;;);", timeout_ms=1000)
    assert reply["coverage"]["status"] == "unknown"
    assert not any("let go" in gap for gap in reply["coverage"]["gaps"])
    assert (waiting.poll(), code_of(waiting, hooked, "weigh")) == (None, before)


@pytest.mark.parametrize("ending", ["cancelled", "killed"])
def test_an_attached_process_outlives_the_call(serve, hooked, waiting, ending):
    before = code_of(waiting, hooked, "weigh")
    server = serve("--allow", "runtime", REA_FRIDA_PYTHON=sys.executable)
    [listed] = [tool for tool in server.request("tools/list")["result"]["tools"] if "frida" in tool["name"]]
    assert listed["annotations"]["destructiveHint"]
    arguments = {"target": hooked.named, "pid": waiting.pid, "functions": ["weigh"], "timeout_ms": 600_000}
    call = server.start_call("instrument_with_frida", **arguments)
    eventually(lambda: code_of(waiting, hooked, "weigh") != before)
    keepers = set(children_of(server.process.pid))
    server.cancel(call) if ending == "cancelled" else server.process.kill()
    eventually(lambda: code_of(waiting, hooked, "weigh") == before)
    eventually(lambda: not keepers <= set(children_of(server.process.pid)))
    assert waiting.poll() is None


def test_what_cannot_be_instrumented_is_refused(rea, frida, hooked, waiting, tmp_path):
    def refusal(target, *flags):
        error = rea.error("instrument-with-frida", target, *flags)
        return f"{error['code']}: {error['message']} {error['remediation']}"

    assert "give functions" in refusal(hooked.named)
    assert refusal(hooked.named, "--functions", "sub_999999").startswith("not_found")
    assert "invalid_request: the script does not compile" in refusal(hooked.named, "--script", "let = = 1")
    (tmp_path / "run.sh").write_text("#!/bin/sh\n")
    assert "name its interpreter" in refusal("run.sh", "--script", "1")
    assert "absent.js" in refusal(hooked.named, "--script", "absent.js")
    assert "are for a program that is spawned" in refusal(
        hooked.named, "--script", "1", "--pid", waiting.pid, "--network"
    )
    assert "has not loaded" in refusal(hooked.stripped, "--script", "1", "--pid", waiting.pid)
    assert "frida" not in Path(f"/proc/{waiting.pid}/maps").read_text().replace(str(hooked.named), "")

    (tmp_path / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"')
    (tmp_path / "python").chmod(0o755)
    rea.environment["REA_FRIDA_PYTHON"] = str(tmp_path / "python")
    assert re.match(r"provider_unavailable: .*pip install frida", refusal(hooked.named, "--script", "1"))
