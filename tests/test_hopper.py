"""rea's side of the bridge to Hopper. The engine is a simulation, so none of this verifies a real Hopper."""

import importlib
import json
import os
import re
import shutil
import socket
import stat
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.cli import ROOT
from tests.support.commands import output_of
from tests.support.mcp import error_of
from tests.support.programs import build_source
from tests.support.simulated_hopper import Simulation

NEVER_RUN = "no real Hopper was run in testing this bridge, only a simulation"
LIBRARY = """
#include <stdio.h>
int shared(int x) { return x * 3; }
int (*hook)(int) = shared;
int through_stub(int x) { return shared(x) + 1; }
int through_hook(int x) { return hook(x) + 1; }
int say(const char* text) { return puts(text); }
int choose(int x) {
  switch (x) {
    case 0: return getchar() + 1;
    case 1: return putchar('a') + 2;
    case 2: return remove("a file") + 3;
    case 3: return rename("a file", "another") + 4;
    case 4: return shared(x) + 5;
    default: return 0;
  }
}
"""


@pytest.fixture(autouse=True)
def hopper(rea, tmp_path):
    simulation = Simulation(tmp_path / "hopper").install()
    rea.environment |= {"HOPPER_LAUNCHER_PATH": str(simulation.launcher), "REA_ANALYSIS_PROVIDER": "hopper"}
    yield simulation
    assert simulation.reports("violations") == []


def names(rows):
    return [row["name"] for row in rows]


def cross_compile(folder, target, *flags):
    (folder / "start.c").write_text("int start(void) { return 1; }")
    output_of(
        "clang-19", f"--target={target}", "-nostdlib", "-fuse-ld=lld", *flags, folder / "start.c", "-o", "out.exe"
    )
    return folder / "out.exe"


@pytest.mark.parametrize("quirk", ["", "ends at the last instruction"])
def test_a_dossier_agrees_with_builtin_whichever_way_blocks_end(rea, hopper, notes, quirk):
    hopper.behave(quirk)
    reply = rea.json("function", notes.named, "verify_note", "--all")
    ours, theirs = rea.data("function", notes.named, "verify_note", "--provider", "builtin"), reply["data"]
    assert reply["provider"]["id"] == "hopper"
    assert NEVER_RUN in reply["limitations"]
    assert any("never return" in gap for gap in reply["coverage"]["gaps"])
    assert names(theirs["callees"]) == ["rank_note", "report_bad_checksum"]
    for part in ("callers", "callees", "cfg"):
        assert theirs[part] == ours[part]
    assert [line["address"] for line in theirs["assembly"]] == [
        line["address"] for line in ours["assembly"] if not line["text"].startswith("nop")
    ]
    assert f"call {notes.address['rank_note']}" in [line["text"] for line in theirs["assembly"]]


def test_strings_come_from_their_bytes_and_labels_that_hopper_made_are_no_names(serve, notes):
    server = serve("--structured")

    def search(pattern, kind):
        return server.reply("search", target=notes.stripped, pattern=pattern, kind=kind)

    found = search("checksum", "strings")
    assert [hit["value"] for hit in found["data"]["items"]] == ["checksum mismatch in note %s\n"]
    assert any("Hopper marked" in gap for gap in found["coverage"]["gaps"])
    [wide] = search("für", "strings")["data"]["items"]
    assert (wide["address"], wide["value"]) == (notes.address["wide_title"], "Notizen für alle")
    assert server.reply("search", target=notes.stripped, pattern="aText|j_puts", regex=True)["data"]["items"] == []


def test_references_say_no_more_than_hopper_knows(rea, notes):
    def uses(symbol):
        return [
            (use["kind"], use.get("function", {}).get("name"))
            for use in rea.data("xrefs", notes.named, symbol)["items"]
        ]

    assert uses("notes_seen") == [("data", "verify_note")] * 2
    assert uses("printf") == [("jump", "report_bad_checksum")]
    assert uses("__libc_start_main") == [("call", "_start")]
    assert ("pointer", None) in uses("command_add")


def test_a_trace_reaches_an_import_and_stops_at_an_indirect_call(rea, notes):
    reached = rea.data("trace-call-path", notes.named, "verify_note", "--goal", "printf")
    assert reached["goal_status"] == "reached"
    assert names(reached["paths"][0]) == ["verify_note", "report_bad_checksum", "printf"]
    blocked = rea.data("trace-call-path", notes.named, "dispatch", "--goal", "remove")
    assert blocked["goal_status"] == "unknown"
    assert "unresolved_call" in [unknown["reason"] for unknown in blocked["residual_unknowns"]]


@pytest.mark.parametrize("flag", ["-Wl,-z,ibtplt", "-fno-plt"])
def test_stubs_slots_and_jump_tables_are_followed_and_a_variable_is_not(serve, tmp_path, flag):
    library = build_source(tmp_path, "library.c", LIBRARY, "-shared", "-fPIC", flag)
    server = serve("--structured")

    def callees(function):
        return server.reply("analyze_function", target=library.named, function=function)["data"]["callees"]

    def obstacles(function):
        trace = server.reply("trace_call_path", target=library.named, start=function)["data"]
        return [unknown["reason"] for unknown in trace["residual_unknowns"]]

    assert [callee["address"] for callee in callees("through_stub")] == [library.address["shared"]]
    assert names(callees("say")) == ["puts"]
    assert {"remove", "rename", "shared"} < set(names(callees("choose")))
    assert obstacles("choose") == obstacles("say") == obstacles("through_stub") == []
    assert obstacles("through_hook") == ["unresolved_call"]


@pytest.mark.parametrize(
    ("role", "texts"),
    [
        ("call", "call 0x10; bl 0x10; bleq 0x10; blx 0x10"),
        ("indirect call", "call qword [rax+0x8]; call r11; call esi; blr x8; blraa x8,x17; blx r3"),
        ("jump", "jmp 0x10; b 0x10; ble 0x10; bls 0x10; b.lt 0x10; cbz x0,0x10"),
        ("indirect jump", "jmp rax; br x17; bx r3; tbb [pc,r0]; ldr pc,[ip,#0x8]!; add pc,pc,r0"),
        ("", "ret; retab; bx lr; pop {r4,pc}; ldr pc,[sp],#0x4; blsr eax,ecx; brk #0x1; mov eax,[rbx]"),
    ],
)
def test_instructions_of_each_processor_are_told_apart(monkeypatch, role, texts):
    """The simulation reads only x86-64."""
    monkeypatch.syspath_prepend(ROOT / "bridges/hopper")
    for text in texts.split("; "):
        mnemonic, _, rest = text.partition(" ")
        operands = re.findall(r"\[.*?\]!?|[^,]+", rest)
        instruction = SimpleNamespace(
            getInstructionString=mnemonic.__str__,
            getInstructionLength=lambda: 4,
            getArgumentCount=operands.__len__,
            getRawArgument=operands.__getitem__,
            # Whether Hopper counts a return as a jump is not documented.
            isAnInconditionalJump=(mnemonic in ("jmp", "b", "ret", "retab", "pop")).__bool__,
            isAConditionalJump=(mnemonic in ("ble", "bls", "b.lt", "cbz")).__bool__,
        )
        step = importlib.import_module("rea_body").read_step(0, instruction)
        transfer = "call" if step.is_call else "jump" if step.is_jump else ""
        assert (f"indirect {transfer}" if transfer and step.is_indirect else transfer) == role, text


def test_pseudocode_is_hoppers_and_a_failure_is_told(rea, hopper, notes):
    code = rea.text("decompile", notes.named, "verify_note")
    assert "int verify_note(int arg0) {\n    var_8 = rank_note(arg0);\n" in code
    assert NEVER_RUN in code
    hopper.behave("no decompiler")
    assert "Hopper could not decompile it" in rea.text("function", notes.named, "dispatch")
    hopper.behave()
    assert "Hopper could not decompile it" not in rea.text("function", notes.named, "dispatch")


def test_two_engines_are_compared_only_on_one_function(serve, hopper, notes):
    server = serve("--structured")
    left, right = (
        server.reply("analyze_function", target=notes.named, function=function, provider=provider)["evidence_id"]
        for function, provider in [("main", "builtin"), ("dispatch", "hopper")]
    )
    assert error_of(server.call("compare_functions", left=left, right=right))["code"] == "invalid_request"


def test_one_engine_serves_a_server_and_shows_an_analysts_names(serve, hopper, notes):
    server = serve("--structured")
    target, rank, verify = notes.stripped, notes.address["rank_note"], notes.address["verify_note"]

    def pseudocode():
        lines = server.reply("analyze_function", target=target, function=verify)["data"]["pseudocode"]
        return "\n".join(line["text"] for line in lines)

    assert f"var_8 = sub_{rank[2:]}(arg0);" in pseudocode()
    edits = [
        {"function": rank, "name": "rank"},
        {"function": verify, "variable": "a1", "name": "note"},
        {"function": verify, "variable": "var_8", "name": "score"},
    ]
    server.reply("annotate", target=target, edits=edits)
    assert "score = rank(note);" in pseudocode()
    assert verify in [
        use["function"]["address"] for use in server.reply("xrefs", target=target, symbol="rank")["data"]["items"]
    ]
    assert len(hopper.starts) == 1
    assert (Path(hopper.starts[0].folder) / "target").read_bytes() == target.read_bytes()
    [status] = [row for row in server.reply("binary_session")["data"]["providers"] if row["id"] == "hopper"]
    assert status["usable"]
    assert NEVER_RUN in status["limitations"]


def test_the_socket_is_the_owners_alone_and_takes_no_second_client(serve, hopper, notes, tmp_path, monkeypatch):
    # Longer than a socket's path may be.
    (temporary := tmp_path / ("long name " * 12)).mkdir()
    server = serve("--structured", TMPDIR=str(temporary))
    server.reply("search", target=notes.named, pattern="checksum")
    monkeypatch.chdir(hopper.starts[0].folder)
    assert os.stat("bridge.sock").st_mode == stat.S_IFSOCK | 0o600
    assert not Path("scripts/bridge.json").exists()
    with socket.socket(socket.AF_UNIX) as second, pytest.raises(ConnectionRefusedError):
        second.connect("bridge.sock")
    assert server.reply("analyze_function", target=notes.named, function="main")["data"]["assembly"]
    assert len(hopper.starts) == 1


def test_a_wrong_token_is_refused(rea, hopper, notes):
    hopper.behave("wrong token")
    assert rea.error("search", notes.named)["message"] == "Hopper refused analyze: the token is wrong"


def test_a_cache_or_a_snapshot_starts_no_engine(rea, hopper, notes, tmp_path):
    question = ("function", notes.named, "verify_note", "--snapshot", tmp_path / "snapshot.json")
    first = rea.data(*question)
    assert rea.data(*question[:3]) == first
    assert rea.data("search", notes.named, "--pattern", "checksum")["items"]
    rea.environment["REA_HOME"] = str(tmp_path / "a workspace with no cache")
    assert rea.data(*question) == first
    assert len(hopper.starts) == 1
    with hopper.launcher.open("a") as launcher:
        launcher.write("# a new version\n")
    rea.data(*question)
    assert len(hopper.starts) == 2


def test_the_launcher_may_be_on_path_and_gets_only_what_it_needs(rea, hopper, notes):
    del rea.environment["HOPPER_LAUNCHER_PATH"]
    rea.environment.pop("WAYLAND_DISPLAY", None)
    rea.home.mkdir(exist_ok=True)
    (rea.home / "config.toml").write_text('[hopper]\nlauncher = "Hopper"\n')
    withheld = {"JAVA_HOME": "/java", "XDG_RUNTIME_DIR": "/run/mine", "DBUS_SESSION_BUS_ADDRESS": "unix:path=/bus"}
    rea.environment |= {**withheld, "DISPLAY": ":77", "PATH": f"{hopper.folder}:{os.environ['PATH']}"}
    assert rea.data("search", notes.named, "--pattern", "checksum")["items"]
    [start] = hopper.starts
    assert (start.environment["DISPLAY"], start.environment["HOME"]) == (":77", os.environ["HOME"])
    assert not withheld.keys() & start.environment.keys()


def test_nothing_is_started_beside_a_hopper_that_is_open(rea, notes, tmp_path):
    rea.environment["HOPPER_LAUNCHER_PATH"] = launcher = str(shutil.copy("/usr/bin/cat", tmp_path / "Hopper"))
    with subprocess.Popen([launcher], stdin=subprocess.PIPE) as users:
        error = rea.error("search", notes.named)
        assert users.poll() is None
    assert error["code"] == "provider_unavailable"
    assert f"already running, as process {users.pid}," in error["message"]
    assert "Hopper ended" in rea.error("search", notes.named)["message"]


def test_the_script_does_nothing_in_a_hopper_that_rea_did_not_start(rea, hopper, notes):
    hopper.behave("handed over")
    assert rea.error("search", notes.named)["code"] == "provider_unavailable"
    assert hopper.reports("script ends") == [["scripts", "target"]]


def test_addresses_other_than_the_files_are_refused(serve, hopper, notes):
    hopper.behave("rebased")
    error = error_of(serve("--structured").call("search", target=notes.named))
    assert error["code"] == "unsupported_target"
    assert "at 0x10000, and its own address is 0x0" in error["message"]


@pytest.mark.parametrize(
    ("target", "flag", "loader"),
    [
        ("i686-linux-gnu", "-Wl,-e,start", ["ELF", "--intel-32"]),
        ("armv7-linux-gnueabi", "-Wl,-e,start", ["ELF", "--armv7"]),
        ("x86_64-w64-mingw32", "-Wl,-e,start", ["WinPE", "--intel-64"]),
        ("arm64-apple-macos12", "-Wl,-e,_start", ["Mach-O", "--aarch64"]),
    ],
)
def test_the_loader_and_the_processor_are_named(rea, hopper, tmp_path, target, flag, loader):
    hopper.behave("exit")
    rea.error("search", cross_compile(tmp_path, target, flag))
    assert [start.loader for start in hopper.starts] == [loader]


def test_files_that_would_need_a_dialog_are_refused(rea, hopper, tmp_path):
    def refusal(*arguments):
        error = rea.error("search", *arguments, "--provider", "hopper")
        assert error["remediation"]
        return f"{error['code']}: {error['message']}"

    assert re.match("unsupported_target: .*riscv", refusal(cross_compile(tmp_path, "riscv64-linux-gnu")))
    assert re.match("unsupported_target: .*aarch64_be", refusal(cross_compile(tmp_path, "aarch64_be-linux-gnu")))
    assert re.match("unsupported_target: .*object file", refusal(cross_compile(tmp_path, "x86_64-linux-gnu", "-c")))
    (tmp_path / "code.bin").write_bytes(b"\xc3")
    assert "raw" in refusal("code.bin", "--load", json.dumps({"architecture": "x86_64", "base": "0x1000"}))
    assert hopper.starts == []
