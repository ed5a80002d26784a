"""What a person sees: tables, colour, progress, help, completion and the man page."""

import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios

import pytest

from tests.support.cli import REA
from tests.support.mcp import PATIENCE
from tests.support.programs import GZIP, SQLITE, build_source

COLOUR = re.compile(r"\x1b\[\d+m")
WIPE = "\r\x1b[K"


@contextlib.contextmanager
def terminal(command, environment, columns=100, **streams):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
    streams = {"stdin": slave, "stdout": slave, "stderr": slave} | streams
    process = subprocess.Popen(["setsid", "--ctty", *map(str, command)], env=environment, **streams)
    os.close(slave)
    try:
        yield master
    finally:
        process.kill()
        process.wait()
        os.close(master)


def read(master, until=None):
    shown = b""
    with contextlib.suppress(OSError):
        while not (until and re.search(until, shown)):
            assert select.select([master], [], [], PATIENCE)[0], shown
            shown += os.read(master, 1 << 16)
    return shown.decode().replace("\r\n", "\n")


def on_screen(rea, *words, **variables):
    with terminal([REA, *words], rea.environment | {"TERM": "xterm", "NO_COLOR": ""} | variables) as master:
        return read(master).split(WIPE)[-1]


def test_a_table_is_aligned_and_says_what_the_plain_text_says(rea, tmp_path):
    names = ["a", "much_longer_name", "名前"]
    source = "".join(f"int {name}_f(int x) {{ return x + {len(name)}; }}" for name in names) + "int main() {}"
    words = [
        "search",
        build_source(tmp_path, "wide.c", source).named,
        "--kind",
        "functions",
        "--regex",
        "--pattern=_f$",
    ]
    shown = on_screen(rea, *words, NO_COLOR="1")
    assert shown.split() == rea.text(*words).split()
    rows = [line.replace("名前", "wide") for line in shown.splitlines() if line.startswith(" ")]
    assert len(rows) == 4
    assert len({tuple(cell.start() for cell in re.finditer(r"(?<=  )\S", row)) for row in rows}) == 1


@pytest.mark.parametrize("words", [["function", GZIP, "main", "--all"], ["decompile", GZIP, "main"], ["serach"]])
def test_colour_adds_nothing_else_and_can_be_refused(rea, words):
    coloured, plain = on_screen(rea, *words), on_screen(rea, *words, NO_COLOR="1")
    assert coloured != plain == COLOUR.sub("", coloured) == on_screen(rea, *words, TERM="dumb")
    assert "\x1b" not in plain + rea.run(*words).stdout + rea.run(*words).stderr


def test_code_is_highlighted_and_a_targets_escapes_stay_text(rea, tmp_path):
    source = r'int puts(const char*); int main(int n) { if (n > 7) puts("\x1b]0;title\a \" return"); return n; }'
    shown = on_screen(rea, "decompile", build_source(tmp_path, "hostile.c", source).named, "main")
    assert "\x1b[35mif\x1b[0m" in shown
    assert re.search(r'\x1b\[32m"[^\x1b]*title[^\x1b]* return"\x1b\[0m', shown)
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", COLOUR.sub("", shown))
    assert "\x1b" not in on_screen(rea, "search", tmp_path / "hostile", "--json")


def test_long_work_has_a_bar_that_fits_and_is_wiped(rea, tmp_path):
    command = [REA, "decompile", SQLITE, "--jobs", "1"]
    with (
        open(tmp_path / "all.c", "w") as output,
        terminal(command, rea.environment | {"TERM": "xterm"}, 60, stdout=output) as master,
    ):
        frames = read(master).split(WIPE)
    assert frames[0] == frames[-1] == ""
    assert max(map(len, frames)) < 60
    counts = [re.match(r"\[(#*) *\] \d+ s  decompiling: (\d+) of (\d+)$", frame) for frame in frames]
    assert any(counts)
    assert all(len(count[1]) == 20 * int(count[2]) // int(count[3]) for count in counts if count)
    assert "\x1b" not in (tmp_path / "all.c").read_text()


def test_an_interrupt_wipes_the_bar(rea):
    command = [REA, "decompile", SQLITE, "--jobs", "1"]
    with terminal(command, rea.environment | {"TERM": "xterm"}, stdout=subprocess.DEVNULL) as master:
        read(master, until=rb"\d s ")
        os.write(master, b"\x03")
        assert read(master).endswith(WIPE)


def test_a_caveat_is_folded_between_words(rea):
    with terminal([REA, "function", GZIP, "main"], rea.environment | {"NO_COLOR": "1"}, 50) as master:
        caveats = re.findall(r"^(?:gap|limit): .*(?:\n {5,}\S.*)*", read(master), re.MULTILINE)
    assert any("\n" in caveat for caveat in caveats)
    assert max(len(line) for caveat in caveats for line in caveat.splitlines()) <= 50


def test_any_argument_may_be_a_flag_and_a_list_may_not_be_empty(rea):
    assert rea.text("function", "--function", "main", "--target", GZIP) == rea.text("function", GZIP, "main")
    assert rea.error("uninstall", "--client", "", "--yes")["message"] == "--client is empty"
    assert rea.text("--help", "--json") == rea.text("--help")


def test_a_comma_in_a_name_does_not_split_a_list(rea, tmp_path):
    source = "int f(int a, long b) { return a + b; } int f(int a) { return a; } int main() {}"
    program = build_source(tmp_path, "overloads.cpp", source).named
    assert rea.text("report", program, "--function", "f(int, long),main").count("```c\n") == 2


def commands_of(rea):
    return re.findall(r"^  ([a-z-]+)", rea.text("--help").split("Examples:")[0], re.MULTILINE)


def test_each_command_has_an_example_in_help_and_a_part_in_the_man_page(rea):
    environment = {"PATH": "/usr/bin", "MANWIDTH": "200", "LC_ALL": "C.UTF-8"}
    man = ["man", "--warnings=w", "-l", "-"]
    page = subprocess.run(man, input=rea.text("man"), env=environment, capture_output=True, text=True)
    assert (page.returncode, page.stderr) == (0, "")
    assert {"search", "report", "setup", "man"} < set(commands_of(rea))
    for command in commands_of(rea):
        text, examples = re.split(r"\nExamples?:\n", rea.text("help", command))
        assert all(len(line) <= 80 or len(line.split()) == 1 for line in text.splitlines())
        for wanted in [f"rea {command}", *examples.splitlines(), *re.findall(r"^  (--[\w-]+)", text, re.MULTILINE)]:
            assert wanted.strip() in " ".join(page.stdout.split())


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["decompil", GZIP], "Did you mean decompile?"),
        (["read_data", GZIP], "Did you mean read-data?"),
        (["search", GZIP, "--patern", "x"], "Did you mean --pattern?"),
        ([GZIP], "rea analyze FILE"),
        (["search", GZIP, "gzip"], "--pattern"),
    ],
)
def test_a_slip_gets_advice(rea, words, advice):
    assert advice in rea.error(*words)["remediation"]


SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source <(rea completion bash)"),
    "zsh": (["zsh", "-fi"], "autoload compinit; compinit -uD; source <(rea completion zsh)"),
    "fish": (["fish", "--no-config", "-i"], "rea completion fish | source"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_real_shell_completes_commands_flags_choices_and_files(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "some file.bin").touch()
    # It stands in for rea when the line is run, and shows the words that the shell made.
    (tmp_path / "rea").write_text(
        f'#!/bin/sh\ncase $1 in completion|__complete) exec "{REA}" "$@";; esac\nprintf "<%s>" "$@" END\n'
    )
    (tmp_path / "rea").chmod(0o755)
    command, loading = SHELLS[shell]
    with terminal(command, {"PATH": f"{tmp_path}:/usr/bin", "HOME": str(tmp_path), "TERM": "xterm"}) as master:
        for typed, made in [
            (f"{loading}; rea loaded", "<loaded>"),
            ("rea sea\tsome\t--ki\tstr\t", "<search><some file.bin><--kind><strings>"),
            ("rea func\tx y --facets cfg,pseu\t", "<function><x><y><--facets><cfg,pseudocode>"),
        ]:
            os.write(master, f"{typed}\n".encode())
            assert made + "<END>" in read(master, until=b"<END>")
