"""rea doctor, on registrations, processes and engines that are each wrong in one way."""

import contextlib
import hashlib
import json
import re
import shutil
import subprocess
import sys
import time

import pytest

from tests.support.accounts import COMMAND, SKILL, SKILL_TEXT
from tests.support.cli import ROOT
from tests.support.mcp import is_running

CURSOR = ".cursor/mcp.json"
SECRET = "sk-not-for-the-screen"
# Stands between doctor and a real server, and changes one text in what that says.
RELAY = """
import subprocess, sys
server = subprocess.Popen([sys.argv[1], "mcp"], stdout=subprocess.PIPE, text=True)
for line in server.stdout:
    print(line.replace(sys.argv[2], sys.argv[3]), end="", flush=True)
"""


def examine(account, area, *flags, status=0, **options):
    """The checks of one area, by their subject and code. No other area may fail."""
    report = account.json("doctor", *flags, status=status, **options)
    assert report["healthy"] == (status == 0)
    for check in report["checks"]:
        assert check["status"] == "ok" or check["remediation"]
        assert check["area"] == area or check["status"] != "fail", check
    return {(check["subject"], check["code"]): check for check in report["checks"] if check["area"] == area}


def register(account, entry, path=CURSOR):
    account.write(path, json.dumps({"mcpServers": {"rea": entry}}))
    account.write(f".cursor/skills/{SKILL}", SKILL_TEXT)


@contextlib.contextmanager
def running(account, *command):
    with subprocess.Popen(command, env=account.environment, stdin=subprocess.PIPE) as process:
        # The kernel keeps a start time in hundredths of a second.
        time.sleep(0.05)
        yield process


def test_a_sound_setup_passes_and_doctor_leaves_nothing(account):
    account.set_up("claude-code,codex,opencode")
    account.set_up("vscode", "--project")
    (account.home / ".cursor").mkdir()
    files = sorted(account.root.rglob("*"))
    checks = examine(account, "registration", TMPDIR=str(account.bin))
    assert {key: check["status"] for key, check in checks.items()} == {
        **{(client, "works"): "ok" for client in ("claude-code", "codex", "opencode", "vscode")},
        ("cursor", "not_registered"): "absent",
    }
    assert sorted(account.root.rglob("*")) == files

    text = account.run("doctor")
    rows = re.findall(r"^(  \w+ +\S+ +)", text, re.MULTILINE)
    assert len(rows) > 10
    assert len({len(row) for row in rows}) == 1
    assert "0 failures" in text


def test_not_registered(account):
    assert examine(account, "registration")["clients", "not_registered"]["status"] == "warn"
    (account.home / ".cursor").mkdir()
    remedy = examine(account, "registration", status=1)["cursor", "not_registered"]["remediation"]
    account.run(*remedy.removeprefix("Run: rea ").split(), "--yes")
    assert list(examine(account, "registration")) == [("cursor", "works")]
    assert list(examine(account, "registration", "--client", "codex", status=1)) == [("codex", "not_registered")]


def test_a_file_that_cannot_be_parsed(account):
    account.write(CURSOR, "{\n oops")
    assert "line 2" in examine(account, "registration", status=1)["cursor", "file_unreadable"]["message"]


@pytest.mark.parametrize(
    ("entry", "code", "words"),
    [
        ({"command": "/gone/\x1b[2Jrea"}, "command_missing", "/gone/"),
        ({"command": f"rea --key {SECRET}"}, "command_missing", "no program rea"),
        ({"command": COMMAND, "args": ["mcp"], "disabled": True}, "entry_disabled", "turned off"),
        ({"command": "npx", "args": ["-y", "rea"]}, "command_not_rea", "npx"),
        ({"type": "http"}, "command_not_rea", "no command"),
        ({"command": "/bin/sh", "args": ["-c", "echo hello; read line"]}, "command_not_rea", "not MCP"),
        ({"command": COMMAND, "args": ["mcp", "--bogus"]}, "command_failed", "exit status 2"),
        (
            {"command": "/bin/sh", "args": ["-c", "echo bad key $K >&2; exit 3"], "env": {"K": SECRET}},
            "command_failed",
            "exit status 3: bad key",
        ),
        ({"command": sys.executable, "args": ["-c", RELAY, COMMAND, "read_data", "x"]}, "command_not_rea", "another"),
        ({"command": sys.executable, "args": ["-c", RELAY, COMMAND, " + ", " - "]}, "tool_failed", "decompile"),
        (
            {"command": sys.executable, "args": ["-c", RELAY, COMMAND, '"content"', '"isError":true,"content"']},
            "tool_failed",
            "analyze_function failed",
        ),
    ],
    ids=range(11),
)
def test_a_wrong_entry(account, entry, code, words):
    register(account, entry)
    assert words in examine(account, "registration", status=1)["cursor", code]["message"]
    text = account.run("doctor", status=1)
    assert SECRET not in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("client", "name", "content", "cause"),
    [
        (
            "claude-code",
            ".claude.json",
            '{"url": "a//b",\n// mine\n"z": 1}',
            "line 2: Claude Code refuses a file with a comment",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            '{// mine\n"a": [1,]}',
            "line 2: Gemini CLI refuses a file with a trailing",
        ),
        ("gemini", ".gemini/settings.json", "\ufeff{}", "line 1: Gemini CLI refuses a file with a byte-order mark"),
    ],
)
def test_a_file_that_its_client_refuses(account, client, name, content, cause):
    account.write(name, content)
    assert cause in account.set_up(client)["notes"][0]
    assert cause in examine(account, "registration", status=1)[client, "file_refused"]["message"]


def test_gemini_has_its_own_switches(account):
    account.set_up("gemini")
    switches = account.write(".gemini/mcp-server-enablement.json", '{"rea": {"enabled": false}}')
    assert ("gemini", "entry_disabled") in examine(account, "registration", status=1)
    switches.unlink()
    settings = account.home / ".gemini/settings.json"
    settings.write_text(json.dumps({**json.loads(settings.read_text()), "mcp": {"excluded": ["rea"]}}))
    assert ("gemini", "entry_disabled") in examine(account, "registration", status=1)


def test_a_command_that_hangs_is_ended(account):
    mark = account.root / "pid"
    register(account, {"command": "/bin/sh", "args": ["-c", f"echo $$ >{mark}; exec /bin/sleep 100"]})
    assert ("cursor", "command_hangs") in examine(account, "registration", "--timeout", "3", status=1)
    assert not is_running(int(mark.read_text()))


def test_the_server_gets_only_what_clients_pass_on(account):
    seen = account.root / "environment"
    wrapper = account.script("wrapper", f"/usr/bin/env >{seen}; exec {COMMAND} mcp")
    register(account, {"command": str(wrapper), "env": {"OWN": "1"}})
    assert ("cursor", "works") in examine(account, "registration", OF_THE_SHELL="1")
    names = {line.split("=")[0] for line in seen.read_text().splitlines()}
    assert names & {"OWN", "HOME", "OF_THE_SHELL", "XDG_CONFIG_HOME"} == {"OWN", "HOME"}
    assert ("builtin", "engine_hidden") not in examine(account, "engine")


def test_another_version(account):
    version = account.run("--version").split()[1]
    register(account, {"command": sys.executable, "args": ["-c", RELAY, COMMAND, f'"{version}"', '"0.0.1"']})
    assert "is rea 0.0.1" in examine(account, "registration")["cursor", "other_version"]["message"]


def test_a_skill_that_is_missing_edited_or_stale(account):
    account.set_up("cursor")
    skill = account.home / ".cursor/skills" / SKILL
    skill.unlink()
    assert ("cursor", "skill_missing") in examine(account, "registration")
    skill.write_text("older")
    assert ("cursor", "skill_edited") in examine(account, "registration")
    record = account.workspace / "setup/record.json"
    digests = [hashlib.sha256(text.encode()).hexdigest() for text in (SKILL_TEXT, "older")]
    record.write_text(record.read_text().replace(*digests))
    assert ("cursor", "skill_stale") in examine(account, "registration")
    account.set_up("cursor")
    assert skill.read_text() == SKILL_TEXT


def test_nothing_from_a_projects_file_is_run(account):
    mark = account.root / "ran"
    register(account, {"command": str(account.script("rea", f": >{mark}"))}, account.project / CURSOR)
    assert examine(account, "registration")["cursor", "command_not_run"]["status"] == "unknown"
    assert not mark.exists()

    # Either the argument or the variable would stop the server, if it were passed on.
    entry = {"command": COMMAND, "args": ["mcp", "--bogus"], "env": {"REA_MAX_CACHE_BYTES": "x"}}
    register(account, entry, account.project / CURSOR)
    assert ("cursor", "works") in examine(account, "registration")


def test_a_client_that_started_before_setup_needs_a_restart(account):
    client = shutil.copy("/bin/cat", account.bin / "windsurf")
    with running(account, client) as older:
        account.set_up("windsurf")
        time.sleep(0.05)
        with running(account, client) as newer:
            processes = re.findall(r"\d+", examine(account, "restart")["windsurf", "client_outdated"]["message"])
            assert str(older.pid) in processes
            assert str(newer.pid) not in processes
        shutil.rmtree(account.workspace)
        assert examine(account, "restart")["windsurf", "restart_unknown"]["status"] == "unknown"


def test_a_server_of_a_replaced_build_needs_a_restart(account):
    account.rea = account.copy_of_rea("prefix/rea")
    account.rea.with_name("rea-replay").symlink_to(COMMAND + "-replay")
    with running(account, account.rea, "mcp") as server:
        assert ("rea", "no_restart_needed") in examine(account, "restart")
        account.copy_of_rea("prefix/new").replace(account.rea)
        assert str(server.pid) in examine(account, "restart")["rea", "server_outdated"]["message"]


def test_an_absent_engine_is_no_failure_and_a_broken_one_is(account):
    assert examine(account, "engine")["ghidra", "engine_absent"]["status"] == "absent"
    account.write(".rea/config.toml", 'default_provider = "builtin"\nghidra.install_dir = "/gone"\n')
    assert "/gone holds no Ghidra" in examine(account, "engine", status=1)["ghidra", "engine_broken"]["message"]
    account.write(".rea/config.toml", 'default_provider = "ida"\n')
    assert ("default", "default_missing") in examine(account, "engine", status=1)
    account.write(".rea/config.toml", "\noops")
    assert "line 2" in examine(account, "engine", status=1)["config.toml", "configuration_invalid"]["message"]


def test_engines_are_judged_as_a_client_sees_them(account):
    register(account, {"command": COMMAND, "args": ["mcp"]})
    shell = {"GHIDRA_INSTALL_DIR": str(account.ghidra("g")), "JAVA_HOME": str(account.jdk("jdk", "21"))}
    assert ("ghidra", "engine_hidden") in examine(account, "engine", **shell)
    account.write(".rea/config.toml", 'ghidra.install_dir = "~/g"\n')
    assert "under Cursor" in examine(account, "engine", status=1, **shell)["ghidra", "engine_broken"]["message"]
    account.set_up("cursor", **shell)
    assert [code for subject, code in examine(account, "engine") if subject in ("ghidra", "default")] == ["works"]


def test_the_parts_of_the_installation(account):
    assert examine(account, "installation")["compiler", "compiler_absent"]["status"] == "absent"
    account.script("gcc")
    assert {code for _, code in examine(account, "installation")} == {"works"}
    alone = account.copy_of_rea("alone/rea")
    assert ("rea-replay", "replay_failed") in examine(account, "installation", status=1, program=alone)
    account.write(".rea/workspace.sqlite", "not a database " * 100)
    assert ("workspace", "workspace_unusable") in examine(account, "installation", status=1)


def test_every_code_is_documented():
    declared = re.search(r"\(Finding,(.*?)\)", (ROOT / "src/setup/doctor/check.h").read_text(), re.DOTALL)[1]
    manual = (ROOT / "docs/setup.md").read_text()
    assert [code for code in re.findall(r"\w+", declared) if f"`{code}`" not in manual] == []
