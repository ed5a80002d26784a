"""Real clients, at the versions in package.json, read what setup wrote. None logs in or calls a model."""

import json
import re
import shutil
import tomllib

import pytest

from tests.support.accounts import COMMAND, Account
from tests.support.cli import ROOT

GEMINI, CODEX = (ROOT / "node_modules/.bin" / name for name in ("gemini", "codex"))
GEMINI_SETTINGS = """\
{
  // Nothing leaves the machine.
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false}
}
"""
CODEX_SETTINGS = """\
# Nothing leaves the machine.
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
"""


@pytest.fixture
def account(tmp_path):
    account = Account(tmp_path)
    (account.bin / "node").symlink_to(shutil.which("node"))
    account.environment |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "NO_COLOR": "1"}
    account.write(".gemini/settings.json", GEMINI_SETTINGS)
    account.write(".codex/config.toml", CODEX_SETTINGS)
    return account


def codex_servers(account):
    output = account.run("mcp", "list", "--json", program=CODEX)
    servers, _ = json.JSONDecoder().raw_decode(output)
    return {server["name"]: server for server in servers}


@pytest.mark.parametrize("flags", [[], ["--project"]])
def test_gemini_connects_and_finds_the_skill(account, flags):
    account.set_up("gemini", *flags)
    assert re.search(rf"rea: {re.escape(COMMAND)} mcp .*- Connected", account.run("mcp", "list", program=GEMINI))
    assert "reverse-engineer-anything [Enabled]" in account.run("skills", "list", program=GEMINI)
    account.uninstall(*flags)
    assert "No MCP servers configured" in account.run("mcp", "list", program=GEMINI)


def test_gemini_and_doctor_agree_on_a_server_that_is_turned_off(account):
    account.set_up("gemini")
    account.write(".gemini/mcp-server-enablement.json", '{"rea": {"enabled": false}}')
    assert re.search("rea: .*- Disabled", account.run("mcp", "list", program=GEMINI))
    assert "rea is turned off" in account.run("doctor", status=1)


def test_codex_lists_the_server_and_keeps_its_own_edits(account):
    workspace = str(account.root / "work space")
    account.set_up("codex", REA_HOME=workspace)
    server = codex_servers(account)["rea"]
    assert server["enabled"]
    assert [server["transport"][key] for key in ("command", "args", "env")] == [
        COMMAND,
        ["mcp"],
        {"REA_HOME": workspace},
    ]

    account.run("mcp", "add", "other", "--env", "A=b", "--", "/bin/true", program=CODEX)
    account.uninstall(REA_HOME=workspace)
    assert list(codex_servers(account)) == ["other"]
    config = (account.home / ".codex/config.toml").read_text()
    assert config.startswith(CODEX_SETTINGS)
    assert tomllib.loads(config)["mcp_servers"] == {"other": {"command": "/bin/true", "env": {"A": "b"}}}


def test_codex_reads_the_file_of_a_project_that_it_trusts(account):
    account.write(".codex/config.toml", f'{CODEX_SETTINGS}[projects."{account.project}"]\ntrust_level = "trusted"\n')
    account.set_up("codex", "--project")
    assert codex_servers(account)["rea"]["transport"]["command"] == COMMAND
