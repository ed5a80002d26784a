"""rea setup and rea uninstall, judged by Python's own readers of JSON and TOML."""

import codecs
import json
import os
import pty
import random
import re
import select
import shutil
import subprocess
import tomllib

import pytest

from tests.support.accounts import COMMAND, SKILL, SKILL_TEXT

ENTRY = {"command": COMMAND, "args": ["mcp"]}
STDIO = {"type": "stdio", **ENTRY}
LOCAL = {"type": "local", "command": [COMMAND, "mcp"]}
CURSOR, CODEX, OPENCODE = ".cursor/mcp.json", ".codex/config.toml", ".config/opencode/opencode.json"
# The table and the entry, then the file and the skills of the user, and those of a project.
CLIENTS = {
    "claude-code": ("mcpServers", STDIO, ".claude.json", ".claude/skills", ".mcp.json", ".claude/skills"),
    "claude-desktop": ("mcpServers", ENTRY, ".config/Claude/claude_desktop_config.json", None, None, None),
    "codex": ("mcp_servers", ENTRY, CODEX, ".agents/skills", CODEX, ".agents/skills"),
    "cursor": ("mcpServers", ENTRY, CURSOR, ".cursor/skills", CURSOR, ".cursor/skills"),
    "gemini": ("mcpServers", ENTRY, *[".gemini/settings.json", ".agents/skills"] * 2),
    "opencode": ("mcp", LOCAL, OPENCODE, ".config/opencode/skills", "opencode.json", ".opencode/skills"),
    "vscode": ("servers", STDIO, ".config/Code/User/mcp.json", ".copilot/skills", ".vscode/mcp.json", ".github/skills"),
    "windsurf": ("mcpServers", ENTRY, ".codeium/windsurf/mcp_config.json", ".codeium/windsurf/skills", None, None),
}
EVERY_CLIENT = ",".join(CLIENTS)
SECRET = "sk-not-for-the-screen"


def parsed(path):
    data = path.read_bytes()
    text = data.decode("utf-16" if data[:2] in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8", "replace").lstrip("\ufeff")
    if path.suffix == ".toml":
        return tomllib.loads(text)
    for noise in (r"//[^\r\n]*|/\*.*?\*/", r",(?=\s*[]}])"):
        text = re.sub(rf'("(?:\\.|[^"\\])*")|{noise}', lambda match: match[1] or " ", text, flags=re.DOTALL)
    return json.loads(text.strip() or "{}")


def actions(plan, subject="server"):
    return [step["action"] for step in plan["steps"] if step["kind"] == subject]


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(byte in rest for byte in part)


def check_round_trip(account, client, content):
    table, entry, name = CLIENTS[client][:3]
    path = account.write(name, content)
    before, tree, expected = path.read_bytes(), account.tree(), parsed(path)
    expected[table] = {**expected.get(table, {}), "rea": entry}
    account.set_up(client)
    assert parsed(path) == expected
    assert is_subsequence(before, path.read_bytes())
    account.uninstall()
    assert account.tree() == tree


def test_every_client_gets_its_entry_and_skill_and_all_goes_again(account):
    account.set_up(EVERY_CLIENT)
    for table, entry, name, skills, *_ in CLIENTS.values():
        assert parsed(account.home / name) == {table: {"rea": entry}}
        assert (account.home / name).stat().st_mode & 0o777 == 0o600
        assert not skills or (account.home / skills / SKILL).read_text() == SKILL_TEXT

    stamps = {path: path.stat().st_mtime_ns for path in account.home.rglob("*")}
    assert {step["action"] for step in account.set_up(EVERY_CLIENT)["steps"]} == {"none"}
    assert {path: path.stat().st_mtime_ns for path in account.home.rglob("*")} == stamps

    for client in CLIENTS:
        account.uninstall("--client", client)
    assert account.tree() == {}
    assert "Nothing to change" in account.run("uninstall")


def test_allow_is_added_replaced_and_otherwise_kept(account):
    account.set_up(EVERY_CLIENT)
    for flags, value in [(["--allow", "runtime"], "runtime"), ([], "runtime"), (["--allow", "device"], "device")]:
        account.set_up(EVERY_CLIENT, *flags)
        for table, _, name, *_ in CLIENTS.values():
            entry = parsed(account.home / name)[table]["rea"]
            assert entry.get("args", entry["command"][1:]) == ["mcp", "--allow", value]
    account.uninstall()
    assert account.tree() == {}


def test_a_project_gets_its_own_files(account):
    notes = " ".join(account.set_up(EVERY_CLIENT, "--project")["notes"])
    assert re.findall(r"(\w[\w ]*) has no file for a project", notes) == ["Claude Desktop", "Windsurf"]
    for table, entry, _, _, name, skills in CLIENTS.values():
        if name:
            assert parsed(account.project / name) == {table: {"rea": entry}}
            assert (account.project / skills / SKILL).read_text() == SKILL_TEXT
    assert list(account.home.iterdir()) == [account.workspace]
    assert account.uninstall()["steps"] == []
    account.uninstall("--project")
    assert account.tree() == {}


def test_clients_are_found_by_folder_variable_or_program(account):
    assert "No client was found" in account.run("setup", "--dry-run")
    account.script("gemini")
    for folder in (".cursor", "elsewhere/codex", "elsewhere/claude", ".config/devin"):
        (account.home / folder).mkdir(parents=True)
    variables = {"CODEX_HOME": "~/elsewhere/codex", "CLAUDE_CONFIG_DIR": str(account.home / "elsewhere/claude")}
    steps = account.json("setup", "--yes", **variables)["steps"]
    assert [os.path.relpath(step["path"], account.home) for step in steps if step["kind"] == "server"] == [
        "elsewhere/claude/.claude.json",
        "elsewhere/codex/config.toml",
        CURSOR,
        ".gemini/settings.json",
        ".config/devin/mcp_config.json",
    ]
    assert "Name one of claude-code" in account.run("setup", "--client", "emacs", status=2)


@pytest.mark.parametrize(
    ("flags", "status"), [([], 2), (["--json"], 2), (["--dry-run"], 0), (["--dry-run", "--yes", "--json"], 0)]
)
def test_nothing_is_written_without_consent(account, flags, status):
    account.write(CURSOR, "{}")
    tree = account.tree()
    output = account.run("setup", *flags, status=status)
    assert CURSOR in output
    assert ("Add --yes" in output) == (status == 2)
    assert account.tree() == tree
    assert not account.workspace.exists()

    account.run("setup", "-y")
    tree = account.tree()
    account.run("uninstall", *flags, status=status)
    assert account.tree() == tree


PLAIN_JSON = '{\n  "theme": "dünn 😀",\n  "mcpServers": {\n    "other": {"command": "x"}\n  }\n}\n'
JSON_FILES = {
    "empty": "",
    "blank": " \n\n",
    "mark alone": codecs.BOM_UTF8,
    "comment alone": "// nothing yet",
    "braces": "{}",
    "one line": '{"a":1,"mcpServers":{"other":{}}}',
    "empty table": '{\n\t"mcpServers": {}\n}',
    "table of a comment": '{\n  "mcpServers": {\n    // "rea": {}\n  }\n}',
    "comments": '// top\n{ /* } */\n  "url": "http://a/*b", // "mcpServers": {\n  "z": 1 // last \n}\n// end',
    "trailing commas": '{\n  "mcpServers": {\n    "other": {"args": [1,],},\n  },\n}\n',
    "nested namesake": '{"projects": {"/a": {"mcpServers": {"rea": {"command": "x"}}}}}',
    "escaped key": '{"mcp\\u0053ervers": {"a": 1}}',
    "odd values": '{"half": "\\ud83d", "big": 123456789012345678901234567890, "far": 1e999, "zero": -0.0}',
    "Latin-1": b'{\n  // caf\xe9\n  "a": "\xfc"\n}',
    "CRLF": PLAIN_JSON.replace("\n", "\r\n"),
    "CR": PLAIN_JSON.replace("\n", "\r"),
    "mark": PLAIN_JSON.encode("utf-8-sig"),
    "UTF-16 LE": codecs.BOM_LE + PLAIN_JSON.encode("utf-16-le"),
    "UTF-16 BE": codecs.BOM_BE + PLAIN_JSON.encode("utf-16-be"),
}
PLAIN_TOML = '# mine\nmodel = "é"\n\n[mcp_servers.other]\ncommand = "x" # why\n\n[tui]\nwhen = 2026-01-02 03:04:05\n'
TOML_FILES = {
    "empty": "",
    "no last line end": "ratio = inf # open",
    "plain": PLAIN_TOML,
    "CRLF": PLAIN_TOML.replace("\n", "\r\n"),
    "mark": PLAIN_TOML.encode("utf-8-sig"),
    "two marks": codecs.BOM_UTF8 + PLAIN_TOML.encode("utf-8-sig"),
    "UTF-16": PLAIN_TOML.encode("utf-16"),
    "inline": 'mcp_servers = { other = { command = "}", args = ["a", "b"] } } # all\n',
    "empty inline": "mcp_servers = {}\n",
    "dotted": 'mcp_servers.other.command = "x"\n[tui]\n',
    "one header": '[ "mcp_servers" ]\nother = { command = "x" }\nthird.command = \'C:\\\'\n',
    "strings": 'a = """\n[mcp_servers.rea]\n\\""""""\nb = \'\'\'\n[x]\'\'\'\'\n',
    "lists": 'c = [\n  "]", # ]\n  [""],\n]\n[[d]]\n[[d]]\n',
}


@pytest.mark.parametrize("name", JSON_FILES)
def test_json_as_people_save_it(account, name):
    check_round_trip(account, "cursor", JSON_FILES[name])


@pytest.mark.parametrize("name", TOML_FILES)
def test_toml_as_people_save_it(account, name):
    check_round_trip(account, "codex", TOML_FILES[name])


def test_an_entry_is_laid_out_like_its_neighbours(account):
    before = '{\r\n\t"mcpServers": {\r\n\t\t"a": {} // mine\r\n\t}\r\n}'
    path = account.write(CURSOR, before)
    account.set_up("cursor")
    added = f', // mine\r\n\t\t"rea": {{\r\n\t\t\t"command": "{COMMAND}",\r\n\t\t\t"args": ["mcp"]\r\n\t\t}}'
    assert path.read_bytes().decode() == before.replace(" // mine", added)


def test_an_inline_table_may_span_lines(account):
    before = 'mcp_servers = {\n  other = { command = "x", }, # mine\n}\n'
    path = account.write(CODEX, before)
    account.set_up("codex")
    assert path.read_text() == before.replace("}, #", f'}}, rea = {{ command = "{COMMAND}", args = ["mcp"] }}, #')


def random_json(choose):
    def gap():
        return choose.choice(["", "", " ", "\n", "\n  ", "\r\n\t", " /* , } */ ", ' // "x": {,\n'])

    def table(members):
        choose.shuffle(members)
        pairs = [f'{gap()}"{key}"{gap()}:{gap()}{value}{gap()}' for key, value in members]
        return "{" + ",".join(pairs) + (choose.choice(["", ","]) if pairs else "") + gap() + "}"

    def others():
        values = ['"}//"', "[1, {}]", "null", '{"rea": 1}', '"\\\\"']
        return [(f"k{index}", choose.choice(values)) for index in range(choose.randrange(3))]

    return gap() + table([*others(), ("mcpServers", table(others()))]) + gap()


def test_only_the_entry_comes_and_goes_in_random_layouts(account):
    choose = random.Random(7)
    for _ in range(60):
        before = random_json(choose)
        path = account.write(CURSOR, before)
        value = parsed(path)
        account.set_up("cursor")
        assert parsed(path) == {**value, "mcpServers": {**value["mcpServers"], "rea": ENTRY}}, before
        assert is_subsequence(before.encode(), path.read_bytes()), before
        path.write_bytes(b"// since\n" + path.read_bytes())
        account.uninstall()
        assert "".join(path.read_text().split()) == "//since" + "".join(before.split()), before
        assert parsed(path) == value


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        (CURSOR, f'{{\n  "a": "{SECRET}"\n  "b": 2\n}}', "line 3: expected a comma"),
        (CURSOR, f'{{\r\n"a": {SECRET}}}', "line 2: expected a value"),
        (CURSOR, '{\n"a": "C:\\Users"}', "line 2: a backslash"),
        (CURSOR, "{\n\u201ca\u201d: 1}", "line 2: expected a name in double quotes, or }; found U+201C"),
        (CURSOR, "```json\n{}\n```", "line 1: this is a Markdown fence"),
        (CURSOR, '{"a": {\n', "line 2: the file ends"),
        (CURSOR, '{"a": "\\', "line 1: a backslash"),
        (CURSOR, "{} /* \x1b[2J", "line 1: a comment is not closed"),
        (CURSOR, "[" * 100_000, "line 1: it is nested"),
        (CURSOR, "\n[]", "line 2: the file should hold names"),
        (CURSOR, '{\n"mcpServers": []}', "line 2: mcpServers should hold names"),
        (CURSOR, '{"mcpServers": {},\n"mcpServers": {}}', 'line 2: "mcpServers" is there twice'),
        (CURSOR, codecs.BOM_LE + b"{\0}\0\n", "is damaged UTF-16"),
        (CODEX, f"a = 1\nkey = {SECRET}\n", "line 2:"),
        (CODEX, "\n[[mcp_servers]]\n", "line 2: mcp_servers should hold names"),
    ],
    ids=range(15),
)
def test_a_file_that_cannot_be_parsed_is_left_alone_and_stops_no_other(account, name, content, complaint):
    path = account.write(name, content)
    before = path.read_bytes()
    output = account.run("setup", "--client", "cursor", "--client", "codex,gemini", "--yes", status=1)
    assert f"{path} {complaint}" in output
    assert SECRET not in output
    assert "\x1b" not in output
    assert path.read_bytes() == before
    assert parsed(account.home / ".gemini/settings.json") == {"mcpServers": {"rea": ENTRY}}


def test_files_that_cannot_be_written_stop_no_other(account):
    account.write(CURSOR, "{}").chmod(0o444)
    account.write(".codex", "a file where a folder should be")
    os.mkfifo(account.home / ".claude.json")
    (account.home / ".codeium").symlink_to(".codeium")
    plan = account.set_up("claude-code,codex,cursor,gemini,windsurf", status=1)
    assert actions(plan) == ["fail", "fail", "fail", "add", "fail"]
    for step, cause in zip(plan["steps"], ["not a regular file", "Not a directory", "read-only"], strict=False):
        assert cause in step["detail"]
    assert (account.home / CURSOR).read_text() == "{}"


def test_mode_and_links_stay_and_backups_are_private(account):
    real = account.write("dotfiles/cursor.json", PLAIN_JSON)
    real.chmod(0o664)
    for name, target in ((CURSOR, "../dotfiles/cursor.json"), (CODEX, "../dotfiles/new/codex.toml")):
        (account.home / name).parent.mkdir()
        (account.home / name).symlink_to(target)
    tree = account.tree()
    backup = account.home / account.set_up("cursor,codex")["steps"][1]["backup"]
    assert (backup.read_text(), backup.stat().st_mode & 0o777) == (PLAIN_JSON, 0o600)
    assert backup.parent.stat().st_mode & 0o777 == 0o700
    assert (parsed(real)["mcpServers"]["rea"], real.stat().st_mode & 0o777) == (ENTRY, 0o664)
    assert parsed(account.home / "dotfiles/new/codex.toml") == {"mcp_servers": {"rea": ENTRY}}
    account.uninstall()
    assert account.tree() == tree
    assert not backup.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_the_owner_stays(account):
    path = account.write(CURSOR, "{}")
    os.chown(path, 1234, 5678)
    account.set_up("cursor")
    assert (path.stat().st_uid, path.stat().st_gid, parsed(path)) == (1234, 5678, {"mcpServers": {"rea": ENTRY}})


def test_clients_may_share_a_file_and_skills_through_links(account):
    shared = account.write(CURSOR, PLAIN_JSON)
    (account.home / ".agents/skills").mkdir(parents=True)
    (account.home / ".cursor/skills").symlink_to("../.agents/skills")
    (account.home / ".gemini").mkdir()
    (account.home / ".gemini/settings.json").symlink_to(shared)
    tree = account.tree()
    plan = account.set_up("cursor,gemini")
    assert (actions(plan), actions(plan, "skill")) == (["add", "none"], ["add"])
    account.uninstall()
    assert account.tree() == tree


OLD = "/gone/rea"


@pytest.mark.parametrize(
    ("client", "content"),
    [
        (
            "cursor",
            f'{{"mcpServers": {{"rea": {{"command": "{OLD}", // mine\n"args": ["mcp", "-x"], "timeout": 9}}}}}}',
        ),
        ("cursor", f'{{"mcpServers": {{"rea": {{"env": {{"K": "{SECRET}"}}, "args": ["mcp"], "command": "{OLD}"}}}}}}'),
        ("opencode", f'{{"mcp": {{"rea": {{"type": "local", "command": ["{OLD}", /* mine */ "mcp", "-x"]}}}}}}'),
        ("codex", f'[mcp_servers.rea]\ncommand = "{OLD}" # mine\nargs = [\n"mcp",\n]\ntool_timeout_sec = 9.5\n[z]\n'),
        ("codex", f'[mcp_servers.rea.env]\nK = "{SECRET}"\n[z]\n[mcp_servers.rea]\ncommand = "{OLD}"\nargs = ["mcp"]'),
        ("codex", f'[mcp_servers]\nrea = {{ command = "{OLD}", args = ["mcp"], env.K = "{SECRET}" }}\n'),
        ("codex", f'mcp_servers.rea.command = "{OLD}"\nmcp_servers.rea.args = ["mcp"]\nmcp_servers.rea.env.K = "v"\n'),
        ("codex", f'mcp_servers = {{ rea.command = "{OLD}", rea.args = ["mcp"], z = {{}} }}\n'),
    ],
    ids=range(8),
)
def test_after_a_move_the_users_additions_stay(account, client, content):
    table, _, name = CLIENTS[client][:3]
    path = account.write(name, content)
    assert SECRET not in account.run("setup", "--client", client, "--yes")
    assert path.read_text() == content.replace(OLD, COMMAND)

    expected = parsed(path)
    workspace = str(account.root / 'a "new" \\ place')
    expected[table]["rea"].setdefault("environment" if client == "opencode" else "env", {})["REA_HOME"] = workspace
    assert actions(account.set_up(client, REA_HOME=workspace)) == ["update"]
    assert parsed(path) == expected

    account.uninstall(REA_HOME=workspace)
    del expected[table]["rea"]
    assert {table: {}, **parsed(path)} == expected


def test_a_file_is_restored_across_a_move(account):
    account.write(CURSOR, "")
    tree = account.tree()
    old = account.copy_of_rea("old/rea-0.1")
    account.set_up("cursor", program=old)
    old.unlink()
    assert actions(account.set_up("cursor")) == ["update"]
    assert parsed(account.home / CURSOR) == {"mcpServers": {"rea": ENTRY}}
    account.uninstall()
    assert account.tree() == tree


@pytest.mark.parametrize("is_changed_since", [False, True])
@pytest.mark.parametrize(
    ("client", "content"),
    [
        ("cursor", f'{{"mcpServers": {{"rea": {{"command": "npx", "args": ["rea"], "env": {{"K": "{SECRET}"}}}}}}}}'),
        ("cursor", '{"mcpServers": {"rea": {"command": "rea", "args": ["mcp"]}}}'),
        ("codex", f'[mcp_servers.rea]\ncommand = "npx"\n[z]\n[mcp_servers.rea.env]\n"a.b" = """\n{SECRET}\n"""\n'),
    ],
    ids=range(3),
)
def test_another_server_named_rea_is_replaced_and_comes_back(account, client, content, is_changed_since):
    account.script("rea")
    table, _, name = CLIENTS[client][:3]
    path = account.write(name, content)
    before = parsed(path)
    assert actions(account.uninstall()) == ["keep"]
    plan = account.set_up(client)
    assert actions(plan) == ["replace"]
    assert SECRET not in str(plan)
    assert parsed(path)[table] == {"rea": ENTRY}
    if is_changed_since:
        path.write_text("\n" + path.read_text())
    assert actions(account.uninstall()) == ["restore"]
    assert parsed(path) == before
    assert is_changed_since or path.read_text() == content


def test_opencode_is_edited_in_the_file_and_the_form_that_it_has(account):
    path = account.write(OPENCODE + "c", '{"mcp": {"timeout": 5, "servers": {}}}')
    account.set_up("opencode")
    assert parsed(path) == {"mcp": {"timeout": 5, "servers": {"rea": LOCAL}}}
    assert not (account.home / OPENCODE).exists()


def test_what_changed_since_setup_stays(account):
    claude, codex = account.write(".claude.json", '{"starts": 1}'), account.write(CODEX, PLAIN_TOML)
    account.set_up("claude-code,codex,cursor,gemini")
    claude.write_text(json.dumps({**parsed(claude), "starts": 2}, indent=2))
    codex.write_text(codex.read_text() + '\n# about later\n[later]\nkey = "v"\n')
    cursor = account.write(CURSOR, json.dumps({"mcpServers": {"rea": ENTRY, "new": {}}}))
    gemini = account.write(".gemini/settings.json", json.dumps({"mcpServers": {"rea": ENTRY}}))
    account.uninstall()
    assert claude.read_text() == json.dumps({"starts": 2}, indent=2)
    assert codex.read_text() == PLAIN_TOML + '\n# about later\n[later]\nkey = "v"\n'
    assert parsed(cursor) == {"mcpServers": {"new": {}}}
    assert not gemini.parent.exists()


@pytest.mark.parametrize("loss", ["workspace", "record", "backups"])
def test_uninstall_needs_no_record(account, loss):
    files = {CURSOR: PLAIN_JSON, CODEX: PLAIN_TOML}
    for name, content in files.items():
        account.write(name, content)
    account.set_up("cursor,codex")
    if loss == "record":
        account.write(".rea/setup/record.json", '{"format_version": 1, "files": [')
    else:
        shutil.rmtree(account.workspace if loss == "workspace" else account.workspace / "setup/backups")
    account.uninstall()
    assert {name: (account.home / name).read_text() for name in files} == files
    assert list(account.home.rglob("reverse-engineer-anything")) == []


def test_a_record_of_a_later_format_is_refused(account):
    account.set_up("cursor")
    record = account.workspace / "setup/record.json"
    assert parsed(record)["format_version"] == 1
    record.write_text('{"format_version": 2}')
    tree = account.tree()
    assert "format version 2" in account.run("uninstall", "--yes", status=1)
    assert account.tree() == tree


def test_a_shared_skill_stays_until_its_last_client_goes(account):
    account.set_up("codex,gemini")
    skill = account.home / ".agents/skills" / SKILL
    assert "still used by gemini" in account.run("uninstall", "--client", "codex", "--yes")
    assert skill.exists()
    account.uninstall("--client", "gemini")
    assert account.tree() == {}


def test_leaving_a_project_in_the_home_folder_keeps_the_users_skill(account):
    account.project = account.home
    account.set_up("claude-code")
    account.set_up("claude-code", "--project")
    assert account.uninstall("--project")["applied"]
    assert (account.home / ".claude/skills" / SKILL).exists()
    account.uninstall()
    assert not account.uninstall()["applied"]
    assert account.tree() == {}


def test_a_server_named_rea_on_the_clients_path_alone_is_not_ours(account):
    content = '{"mcpServers": {"rea": {"command": "rea", "args": ["mcp"]}}}'
    path = account.write(CURSOR, content)
    assert actions(account.uninstall()) == ["keep"]
    assert actions(account.set_up("cursor")) == ["replace"]
    account.copy_of_rea("bin/rea")
    assert actions(account.uninstall()) == ["restore"]
    assert path.read_text() == content


def test_an_edited_skill_is_kept_and_named(account):
    account.set_up("cursor")
    skill = account.write(f".cursor/skills/{SKILL}", "mine")
    assert actions(account.set_up("cursor"), "skill") == ["keep"]
    assert re.search(rf"keep +~/.cursor/skills/{SKILL}.*\n +the skill was edited", account.run("uninstall", "--yes"))
    assert skill.read_text() == "mine"


def test_engines_are_recorded_and_stay(account):
    ghidra, jdk = account.ghidra("ghidra_12.1_PUBLIC", least_java=98), account.jdk(".jdks/new", "98.0.1")
    hopper, ida = account.script("my-hopper"), account.script("idalib-mcp")
    account.set_up("cursor", HOPPER_LAUNCHER_PATH=str(hopper), JAVA_HOME=str(account.jdk("old-jdk", "11")))
    account.uninstall()
    assert parsed(account.workspace / "config.toml") == {
        "default_provider": "builtin",
        "ghidra": {"install_dir": str(ghidra), "java_home": str(jdk)},
        "hopper": {"launcher": str(hopper)},
        "ida": {"mcp": str(ida)},
    }
    providers = account.json("binary-session")["data"]["providers"]
    assert [provider["id"] for provider in providers if provider["usable"]] == ["builtin", "ghidra", "hopper", "ida"]


def test_the_users_own_settings_are_never_overwritten(account):
    account.ghidra("mine")
    before = '# mine\ndefault_provider = "ghidra"\n[ghidra]\ninstall_dir = "~/mine" # this one\n'
    config = account.write(".rea/config.toml", before)
    jdk = account.jdk("jdk", "21")
    account.set_up("cursor", GHIDRA_INSTALL_DIR=str(account.ghidra("other")), JAVA_HOME=str(jdk))
    assert config.read_text().startswith(f'{before}java_home = "{jdk}"\n')

    config.write_text("[ghidra\n")
    plan = account.set_up("codex", status=1)
    assert (actions(plan), actions(plan, "engines"), config.read_text()) == (["add"], ["fail"], "[ghidra\n")


def test_an_engine_that_cannot_run_is_named_and_not_recorded(account):
    plan = account.set_up("cursor", GHIDRA_INSTALL_DIR=str(account.ghidra("g", least_java=98)))
    assert re.search("Ghidra cannot be used.*JDK 98", " ".join(plan["notes"]))
    assert "ghidra" not in plan["steps"][-1]["detail"]


class Terminal:
    def __init__(self, account, *arguments):
        self.side, other = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), other)
        self.process = subprocess.Popen([account.rea, *arguments], env=account.environment, **streams)
        os.close(other)

    def until(self, prompt):
        screen = b""
        while prompt.encode() not in screen:
            assert select.select([self.side], [], [], 30)[0], screen
            screen += os.read(self.side, 4096)
        return screen.decode()

    def type(self, keys):
        os.write(self.side, keys.encode())

    def status(self):
        status = self.process.wait(30)
        os.close(self.side)
        return status


def test_on_a_terminal_the_user_picks_sees_the_plan_and_agrees(account):
    for name in (CODEX, CURSOR, ".claude.json"):
        account.write(name, "")
    terminal = Terminal(account, "setup")
    assert re.search(r"1 +Claude Code\s+2 +Codex\s+3 +Cursor", terminal.until("[all]: "))
    terminal.type("9\n")
    assert 'no client "9"' in terminal.until("[all]: ")
    terminal.type("2, cursor\n")
    plan = terminal.until("[y/N]: ")
    assert re.findall(r"add +~/(\S+\.(?:toml|json)) \(", plan) == [CODEX, CURSOR]
    assert COMMAND in plan
    assert (account.home / CURSOR).read_text() == ""
    terminal.type("Y\n")
    terminal.until("Restart Codex and Cursor")
    assert terminal.status() == 0
    assert (account.home / ".claude.json").read_text() == ""

    terminal = Terminal(account, "uninstall")
    terminal.until("[all]: ")
    terminal.type("1\ny\n")
    assert terminal.status() == 0
    assert (parsed(account.home / CODEX), parsed(account.home / CURSOR)) == ({}, {"mcpServers": {"rea": ENTRY}})


@pytest.mark.parametrize("keys", ["none\n", "\x04", "\n\n", "\nno\n", "\n\x04"])
def test_on_a_terminal_only_a_yes_writes(account, keys):
    path = account.write(CURSOR, "{}")
    terminal = Terminal(account, "setup")
    terminal.until("[all]: ")
    terminal.type(keys)
    terminal.until("Nothing was changed")
    assert terminal.status() == 1
    assert path.read_text() == "{}"
    assert not account.workspace.exists()


def test_a_file_that_changes_after_the_plan_is_not_clobbered(account):
    terminal = Terminal(account, "setup", "--client", "claude-code,cursor")
    terminal.until("[y/N]: ")
    claude = account.write(".claude.json", '{"starts": 2}')
    another = '{"mcpServers": {"rea": {"command": "npx"}}}'
    cursor = account.write(CURSOR, another)
    terminal.type("y\n")
    terminal.until("after the plan was made")
    assert terminal.status() == 1
    assert parsed(claude) == {"starts": 2, "mcpServers": {"rea": STDIO}}
    assert cursor.read_text() == another


def test_setups_at_the_same_time_lose_no_record(account):
    commands = [[account.rea, "setup", "--client", client, "--yes"] for client in CLIENTS]
    runs = [subprocess.Popen(command, env=account.environment, stdout=subprocess.DEVNULL) for command in commands]
    assert [run.wait(60) for run in runs] == [0] * len(CLIENTS)
    account.uninstall()
    assert account.tree() == {}
