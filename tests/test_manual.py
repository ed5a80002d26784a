"""Every call that the skill or a page shows is run. The reference and the worked example have tests of their own."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support import simulated_ida
from tests.support.accounts import SKILL_TEXT, Account
from tests.support.cli import FIXTURES, REA, ROOT
from tests.support.commands import output_of
from tests.support.containers import router_image, router_root
from tests.support.dotnet import compile_csharp
from tests.support.engines import ELF_PROFILES, GHIDRA, build_elf
from tests.support.javascript import build_app
from tests.support.network import write_shop
from tests.support.programs import build_program
from tests.support.simulated_hopper import Simulation
from tests.support.wasm import compile_c

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
# These build or install rea, as the test command and tests/test_packages.py do.
NO_CALL = re.compile(r"(\w+=\S+ )?\./dev (?!rea)|sudo |tar |cmake |export PATH")


def scripts_of(page):
    for language, block in re.findall(r"```(sh|console)\n(.*?)```", page, re.DOTALL):
        lines = re.findall(r"^\$ (.*)", block, re.MULTILINE) if language == "console" else block.splitlines()
        if calls := [line.replace("./dev rea", "rea") for line in lines if not NO_CALL.match(line)]:
            yield "\n".join(calls)


def test_the_skill_is_short_and_opens_with_when_not_to_use_it():
    count = "import {countTokens as c} from 'gpt-tokenizer/encoding/o200k_base'; console.log(c(process.argv[1]))"
    command = ["node", "--input-type=module", "-e", count, "--", SKILL_TEXT]
    assert 500 < int(subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout) < 1500
    assert SKILL_TEXT.split("\n\n")[2].startswith("**Do not use rea when the source is at hand**")
    codes = re.search(r"ErrorCode,(.*?)\)", (ROOT / "src/base/error.h").read_text(), re.DOTALL)[1]
    assert [code for code in re.findall(r"\w+", codes) if f"`{code}`" not in SKILL_TEXT] == []


def test_every_call_in_the_skill_works_through_mcp(serve, rea):
    server = serve("--structured", "--allow", "runtime")
    lines = [line for block in re.findall(r"```\n(.*?)```", SKILL_TEXT, re.DOTALL) for line in block.splitlines()]
    replies = {}
    for line in lines:
        name, arguments = re.search(r"(\w+) (\{.*\})$", line).groups()
        arguments = re.sub(r"ev_\w+", lambda _: replies["search"]["evidence_id"], arguments)
        reply = server.reply(name, **json.loads(arguments))
        assert name != "search" or reply["data"]["items"][0]["used_by"]
        replies.setdefault(name, reply)
    assert replies["trace_feature"]["data"]["functions"]
    assert replies["trace_call_path"]["data"]["goal_status"] == "reached"
    assert replies["emulate_function"]["data"]["result"] == 1
    assert replies["verify_reconstruction"]["data"]["verdict"] == "differs"
    rea.text(*shlex.split(re.search(r"`rea (report.*?)`", SKILL_TEXT)[1]))


@pytest.mark.parametrize(
    "name", [name for name in PAGES if name not in ("tools.md", "reconstruction.md") and any(scripts_of(PAGES[name]))]
)
def test_every_call_on_a_page_works(name, tmp_path, request):
    account = Account(tmp_path)
    (account.bin / "rea").symlink_to(REA)
    (account.home / ".cursor").mkdir()
    script = "\n".join(scripts_of(PAGES[name]))
    if "GHIDRA_INSTALL_DIR" in script:
        if not GHIDRA:
            pytest.skip("GHIDRA_INSTALL_DIR is not set, so the example of Ghidra was not run")
        script = re.sub(r"(?<=GHIDRA_INSTALL_DIR=)\S+", shlex.quote(GHIDRA["GHIDRA_INSTALL_DIR"]), script)
        build_elf(account.project / "firmware.elf", ELF_PROFILES["mips"])
        (account.bin / "javac").symlink_to(shutil.which("javac"))
    if "/opt/hopper" in script:
        script = script.replace("/opt/hopper/bin/Hopper", str(Simulation(tmp_path / "hopper").install().launcher))
    account.script("idalib-mcp", f'exec "{sys.executable}" -S "{simulated_ida.__file__}" "{tmp_path}" "$@"')
    account.environment["REA_FRIDA_PYTHON"] = sys.executable
    if "-device" in script:
        account.environment |= request.getfixturevalue("with_device")
    if "./library" in script:
        library = build_program(tmp_path / "library", FIXTURES / "library.c")
        # The simulated engines find functions only by their symbols.
        shutil.copy(library.named if "--provider" in script else library.stripped, account.project / "library")
    if "router.bin" in script:
        router_image(account.project / "router.bin", router_root(tmp_path / "old"))
        router_image(account.project / "router-2.bin", router_root(tmp_path / "new", "mips-linux-gnu-gcc", "-DPATCHED"))
    if "app.asar" in script:
        built = build_app(tmp_path / "built", "unbundled")
        for name in ("app.asar", "app.asar.unpacked"):
            shutil.move(built.asar.with_name(name), account.project / name)
    if "Shop.exe" in script:
        compile_csharp(account.project / "Shop.exe", FIXTURES / "dotnet/Shop.cs")
        output_of("gcc", "-shared", "-fPIC", "-o", account.project / "libguard.so", FIXTURES / "dotnet/guard.c")
    if "shop.pcap" in script:
        write_shop(account.project)
    if "app.wasm" in script:
        compile_c(account.project / "app.wasm")
        (account.project / "main.js").write_text('import { check } from "./app.wasm"; function activate() { check(); }')
    account.run("-eo", "pipefail", "-c", script, program="/bin/bash", PATH=f"{account.bin}:/usr/bin:/bin")


def test_every_command_and_flag_named_in_passing_exists(rea):
    mentions = {words for page in [SKILL_TEXT, *PAGES.values()] for words in re.findall(r"`rea ([a-z][^`|]*)`", page)}
    assert len(mentions) > 30
    for words in mentions - {"foo-bar"}:
        text = rea.text(words.split()[0], "--help")
        assert [flag for flag in re.findall(r"--[a-z-]+", words) if flag not in text] == [], words
