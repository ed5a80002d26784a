"""What every provider of code must answer, held against binutils. Ghidra's lane needs GHIDRA_INSTALL_DIR."""

import contextlib
import json
import re
import signal
from pathlib import Path

import pytest

from tests.support import engines
from tests.support.cli import Cli
from tests.support.commands import output_of
from tests.support.engines import GATE, GHIDRA, needs_ghidra
from tests.support.mcp import Server, children_of, error_of, eventually, is_running
from tests.support.toolchains import TOOLCHAINS

PROVIDERS = ["builtin", pytest.param("ghidra", marks=needs_ghidra)]


class Analysis:
    """One target under one provider, in a server of its own."""

    def __init__(self, folder, provider, target, **options):
        (folder / "tmp").mkdir(exist_ok=True)
        self.rea = Cli(folder / "home", TMPDIR=str(folder / "tmp"), **GHIDRA)
        self.server = Server(self.rea.environment, "--structured")
        self.shared = {"target": target, "provider": provider, **options}

    def reply(self, tool, **arguments):
        reply = self.server.reply(tool, **self.shared, **arguments)
        assert reply["provider"]["id"] == self.shared["provider"]
        return reply

    def __call__(self, tool, **arguments):
        return self.reply(tool, **arguments)["data"]

    def pseudocode(self, function):
        return "\n".join(
            line["text"] for line in self("analyze_function", function=function, detail="complete")["pseudocode"]
        )


@pytest.fixture
def analyse(tmp_path):
    with contextlib.ExitStack() as stack:

        def start(provider, target, **options):
            analysis = Analysis(tmp_path, provider, target, **options)
            stack.callback(analysis.server.close)
            return analysis

        yield start


def descendants_of(pid):
    return [each for child in children_of(pid) for each in (child, *descendants_of(child))]


def machines_of(server):
    return [pid for pid in descendants_of(server.process.pid) if Path(f"/proc/{pid}/comm").read_text() == "java\n"]


def check_calls(ask, main, unlock):
    """The part that holds for every processor and format."""
    assert {main, unlock} <= {row["address"] for row in ask("search", kind="functions", detail="complete")["items"]}
    dossier = ask("analyze_function", function=unlock, detail="complete")
    assert [caller["address"] for caller in dossier["callers"]] == [main]
    addresses = [row["address"] for row in dossier["assembly"]]
    starts = {block["start"] for block in dossier["cfg"]}
    assert addresses[0] == unlock
    assert len(starts) > 1
    assert {start for block in dossier["cfg"] for start in block["successors"]} | {unlock} == starts <= set(addresses)
    assert any("if" in line["text"] for line in dossier["pseudocode"])
    assert ask("trace_call_path", start=main, goal=unlock)["goal_status"] == "reached"
    [call] = [row for row in ask("xrefs", symbol=unlock)["items"] if row["kind"] == "call"]
    assert call["function"]["address"] == main
    return dossier


def check_gate(ask, address):
    dossier = check_calls(ask, address["main"], address["unlock"])
    assert address["checksum"] in [callee["address"] for callee in dossier["callees"]]
    assert "write" in [row["kind"] for row in dossier["references"] if row["address"] == address["attempts"]]
    [message] = ask("search", kind="strings", pattern="gate is open")["items"]
    assert address["unlock"] in [user["address"] for user in message["used_by"]]
    assert ask("read_data", address=message["address"], type="string")["items"][0]["value"] == "the gate is open"
    assert re.search(r"0x3a7f|14975", ask.pseudocode(address["unlock"]))
    return dossier


@pytest.mark.parametrize("platform", ["gcc-x64", "gcc-arm64", "mingw-x86", "mach-o-x64"])
@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_usual_formats(analyse, tmp_path, provider, platform):
    toolchain = TOOLCHAINS[platform]
    named = toolchain.build(tmp_path / "gate.exe", GATE, "-O1")
    address = {name: hex(at) for name, at in toolchain.symbols(named)}
    ask = analyse(provider, toolchain.strip(named))
    dossier = check_gate(ask, address)
    listing = output_of("llvm-objdump-19", "-d", "--no-show-raw-insn", named)
    expected = re.search(r"<_?unlock>:\n(.*?)\n\n", listing, re.DOTALL)[1]
    instructions = {hex(int(at, 16)) for at, text in re.findall(r"(\w+):\s+(.*)", expected) if "nop" not in text}
    assert {row["address"] for row in dossier["assembly"]} == instructions
    [use] = ask("search", kind="constants", pattern="0x3a7f")["items"]
    assert use["used_by"][0]["address"] == address["unlock"]
    # The engine's own text is run beside the bytes.
    assert ask("verify_reconstruction", function=address["checksum"], max_cases=500)["verdict"] == "agrees"
    assert ask("analyze_function", function=address["checksum"])["function"]["pseudocode_check"] == "agrees"


HIDDEN_FLOW = """#include <cstdio>
extern "C" {
__attribute__((noipa)) int twice(int a) { return 2 * a; }
__attribute__((noipa)) int thrice(int a) { if (a > 9) throw a; return 3 * a; }
int (*volatile hook)(int) = thrice;
const char *names[] = {"alpha one", "beta two"};
__attribute__((noipa)) int through(int a) { return hook(a) + 1; }
__attribute__((noipa)) int guarded(int a) { try { return thrice(a); } catch (...) { return remove("file"); } }
}
int main(int count, char **) { if (count > 5) hook = twice; return through(count) + guarded(count) + *names[count]; }
"""


@pytest.mark.parametrize("provider", PROVIDERS)
def test_what_an_engine_cannot_follow_is_not_called_absent(analyse, tmp_path, provider):
    (tmp_path / "flow.cpp").write_text(HIDDEN_FLOW)
    output_of("g++", "-O2", tmp_path / "flow.cpp", "-o", tmp_path / "flow")
    address = {name: hex(at) for name, at in TOOLCHAINS["gcc-x64"].symbols(tmp_path / "flow")}
    ask = analyse(provider, TOOLCHAINS["gcc-x64"].strip(tmp_path / "flow"))
    for start, goal in [("guarded", "remove"), ("through", address["twice"])]:
        assert ask("trace_call_path", start=address[start], goal=goal)["goal_status"] != "not_reached"
    [name] = ask("search", kind="strings", pattern="beta two")["items"]
    assert [user["name"] for user in name["used_by"]] == ["main"]


@needs_ghidra
@pytest.mark.parametrize("profile", engines.ELF_PROFILES)
def test_ghidras_elf_profiles(analyse, tmp_path, profile):
    target = engines.build_elf(tmp_path / "gate", engines.ELF_PROFILES[profile])
    address = {name: hex(at) for name, at in TOOLCHAINS["gcc-x64"].symbols(target)}
    ask = analyse("ghidra", engines.with_elf_flags(target, engines.ALLEGREX_FLAGS) if profile == "psp" else target)
    check_gate(ask, address)
    assert ask("trace_call_path", start=address["checksum"], goal=address["main"])["goal_status"] == "not_reached"
    if profile in ("mips-soft-float", "riscv32"):
        ask("annotate", edits=[{"function": "second", "prototype": "float second(float a, float b)"}])
        assert "return b;" in ask.pseudocode("second")


@needs_ghidra
def test_ghidras_dos_and_6502_profiles(analyse, tmp_path):
    for name, content, load, main, unlock in [
        ("gate.exe", engines.mz_file(engines.build_dos(tmp_path, 0)), None, "0x10000", "0x1000a"),
        ("gate.com", engines.build_dos(tmp_path, 0x100), {"architecture": "x86_16", "base": "0x100"}, "0x100", "0x10a"),
        ("gate.rom", engines.rom_6502(), {"architecture": "6502", "base": "0xc000"}, "0xc000", "0xc006"),
    ]:
        (tmp_path / name).write_bytes(content)
        ask = analyse("ghidra", tmp_path / name, load=load)
        check_calls(ask, main, unlock)
        [shown] = re.findall(r"sub_\w+", ask.pseudocode(unlock))
        assert ask("analyze_function", function=shown)["function"]["address"] == unlock


@pytest.mark.parametrize("provider", PROVIDERS)
def test_annotations_show_and_are_taken_back_in_one_engine(analyse, tmp_path, provider):
    toolchain = TOOLCHAINS["gcc-x64"]
    named = toolchain.build(tmp_path / "gate", GATE, "-O1")
    address = {name: hex(at) for name, at in toolchain.symbols(named)}
    ask = analyse(provider, toolchain.strip(named))
    before, machines = ask.pseudocode(address["unlock"]), machines_of(ask.server)
    edits = [
        {"declare": "struct tally { int count; };"},
        {"function": address["checksum"], "name": "hash_of", "prototype": "u32 hash_of(char *text)"},
        {"address": address["attempts"], "name": "tries", "type": "struct tally"},
        {"function": address["unlock"], "variable": "a1", "name": "secret", "type": "char *"},
        {"function": address["unlock"], "comment": "Guards the gate"},
    ]
    ask("annotate", edits=edits)
    after = ask.pseudocode(address["unlock"])
    assert [
        word for word in ("hash_of(secret)", "char *secret", "tries.count", "Guards the gate") if word not in after
    ] == []
    ask("annotate", edits=[{"function": address["say"], "no_return": True}])
    assert ask("analyze_function", function=address["say"])["function"]["no_return"]
    for _ in range(2):
        ask("annotate", edits=[{"undo": 1}])
    (tmp_path / "home/cache").rename(tmp_path / "old-cache")
    assert ask.pseudocode(address["unlock"]) == before
    assert machines_of(ask.server) == machines
    assert len(machines) == (provider == "ghidra")


@needs_ghidra
def test_two_engines_are_compared_and_ghidra_leaves_nothing(analyse, tmp_path):
    target = TOOLCHAINS["gcc-x64"].build(tmp_path / "gate", GATE, "-O1")
    content, ask = target.read_bytes(), analyse("ghidra", target)
    rea, server = ask.rea, ask.server

    def compared(function):
        own = rea.json("function", target, function, "--provider", "builtin")
        other = ask.reply("analyze_function", function=function)
        return rea.data("compare-functions", own["evidence_id"], other["evidence_id"])

    assert compared("checksum")["status"] == "unchanged"
    disagreement = compared("classify")
    assert (disagreement["status"], disagreement["facets"][1]["status"]) == ("changed", "unchanged")
    assert any(re.fullmatch(r'-0x\w+ "two"', line["text"]) for line in disagreement["diff"])
    assert error_of(server.call("search", target=target))["details"]["candidate_ids"] == ["builtin", "ghidra"]
    server.reply("open_binary", target=target, provider="ghidra")
    assert server.reply("search", target=target)["provider"]["id"] == "ghidra"

    # With a JDK that cannot start, only the cache can answer.
    (tmp_path / "jdk/bin").mkdir(parents=True)
    (tmp_path / "jdk/bin/javac").touch()
    (tmp_path / "jdk/release").write_text('JAVA_VERSION="21"\n')
    cached = Cli(rea.home, JAVA_HOME=str(tmp_path / "jdk"), REA_GHIDRA_STARTUP_TIMEOUT_MS="1", **GHIDRA)
    assert cached.data("function", target, "checksum", "--provider", "ghidra")["pseudocode"]
    assert cached.data("search", target, "--pattern", "gate is", "--provider", "ghidra")["items"]
    assert cached.error("function", target, "say", "--provider", "ghidra")["code"] in (
        "provider_timeout",
        "provider_unavailable",
    )

    started = descendants_of(server.process.pid)
    assert len(machines_of(server)) == 1
    server.process.send_signal(signal.SIGKILL)
    eventually(lambda: not any(map(is_running, started)) and not list((tmp_path / "tmp").iterdir()))
    assert target.read_bytes() == content


@pytest.fixture
def install(tmp_path):
    """The files by which an install of Ghidra and a JDK are recognised. Nothing in them runs."""
    for name, text in [
        ("ghidra/support/analyzeHeadless", ""),
        ("ghidra/Ghidra/application.properties", "application.version=12.1.3\r\napplication.java.min=21\r\n"),
        ("jdk/bin/javac", ""),
        ("jdk/release", 'JAVA_VERSION="21.0.1"\n'),
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return {"GHIDRA_INSTALL_DIR": str(tmp_path / "ghidra"), "JAVA_HOME": str(tmp_path / "jdk")}


@pytest.mark.parametrize(
    ("name", "text", "said", "remedy"),
    [
        ("ghidra/Ghidra/application.properties", "", "holds no Ghidra", "GHIDRA_INSTALL_DIR"),
        ("ghidra/Ghidra/application.properties", "application.version=10.4", "Ghidra 10.4", "11 or 12"),
        ("jdk/release", 'JAVA_VERSION="17.0.2"', "JDK 17", "JDK 21"),
        ("jdk/bin/javac", None, "no full JDK", "JAVA_HOME"),
    ],
)
def test_an_install_that_cannot_serve_says_why_and_nothing_answers_for_it(
    rea, install, tmp_path, name, text, said, remedy
):
    (tmp_path / name).unlink() if text is None else (tmp_path / name).write_text(text)
    configured = Cli(rea.home, REA_ANALYSIS_PROVIDER="ghidra", **install)
    error = configured.error("analyze", "/usr/bin/true")
    assert (error["code"], said in error["message"], remedy in error["remediation"]) == (
        "provider_unavailable",
        True,
        True,
    )
    assert [(row["id"], row["usable"]) for row in configured.data("binary-session")["providers"]] == [
        ("builtin", True),
        ("ghidra", False),
    ]


def test_the_config_file_names_an_engine(rea, install):
    assert "GHIDRA_INSTALL_DIR" in rea.error("analyze", "/usr/bin/true", "--provider", "ghidra")["remediation"]
    table = f'[ghidra]\ninstall_dir = "{install["GHIDRA_INSTALL_DIR"]}"\njava_home = "{install["JAVA_HOME"]}"\n'
    (rea.home / "config.toml").write_text(table, encoding="utf-8-sig", newline="\r\n")
    assert rea.data("binary-session")["providers"][1].items() >= {"version": "12.1.3", "usable": True}.items()
    assert rea.error("analyze", "/usr/bin/true")["details"]["candidate_ids"] == ["builtin", "ghidra"]
    (rea.home / "config.toml").write_text('default_provider = "builtin"\n' + table)
    assert rea.json("analyze", "/usr/bin/true")["provider"]["id"] == "builtin"
    (rea.home / "config.toml").write_text(table + "heap = 4\n")
    assert 'line 4: there is no setting "ghidra.heap"' in rea.error("analyze", "/usr/bin/true")["message"]


def test_what_lies_outside_a_profile_is_refused_before_ghidra_starts(rea, install, tmp_path):
    def elf(name, flags):
        return engines.build_elf(tmp_path / name, flags)

    def raw(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    psp = engines.ELF_PROFILES["psp"]
    for target, load, said in [
        (elf("n64", "--target=mips64-linux-gnuabi64 -mno-abicalls -fno-pic"), None, "not o32"),
        (elf("r6", "--target=mips-linux-gnu -march=mips32r6 -mno-abicalls -fno-pic"), None, "neither MIPS I"),
        (elf("micro", f"{engines.ELF_PROFILES['mips']} -mmicromips"), None, "microMIPS"),
        (engines.with_elf_flags(elf("prx", psp), engines.ALLEGREX_FLAGS, 0xFFA0), None, "PRX"),
        (elf("rve", "--target=riscv32 -march=rv32em -mabi=ilp32e"), None, "embedded ABI"),
        (elf("ppc64", "--target=powerpc64le-linux-gnu"), None, "32-bit and big-endian"),
        (elf("s390", "--target=s390x-linux-gnu"), None, "s390x"),
        (raw("big.exe", engines.mz_file(b"\xc3", 0xB000)), None, "640 KiB"),
        (raw("moved.com", b"\xc3"), {"architecture": "x86_16", "base": "0x200"}, "0x100"),
        (raw("low.rom", b"\x60"), {"architecture": "6502", "base": "0x80", "entry_points": ["0x80"]}, "zero page"),
        (raw("part.rom", b"\x60"), {"architecture": "6502", "base": "0x8000"}, "entry_points"),
    ]:
        flags = ["--load", json.dumps(load)] if load else []
        error = Cli(rea.home, **install).error("search", target, "--provider", "ghidra", *flags)
        assert (error["code"], said in error["message"]) == ("unsupported_target", True), error


def test_builtin_reads_a_dos_programs_header_and_strings(rea, tmp_path):
    (tmp_path / "gate.exe").write_bytes(engines.mz_file(engines.build_dos(tmp_path, 0)))
    overview = rea.data("analyze", "gate.exe")
    assert (overview["format"], overview["architecture"], overview["entry_points"][0]["address"]) == (
        "dos",
        "x86_16",
        "0x10000",
    )
    assert rea.data("search", "gate.exe", "--pattern", "gate is")["items"][0]["value"] == "the gate is open"
    assert [row["address"] for row in rea.data("function", "gate.exe", "0x10000")["callees"]] == ["0x1000a"]
