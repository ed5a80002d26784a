"""The limits on replay, on runs, and on the debugger and Frida."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.cli import REA
from tests.support.commands import output_of
from tests.support.limits import (
    GIB,
    MIB,
    assembled,
    capped_reply,
    check,
    counts_memory,
    elf,
    program,
    repeated,
    saved,
    stand_in,
)
from tests.support.programs import GZIP


def emulation(source, *flags):
    return ["emulate-function", program(source), "f", *flags]


def shell(code):
    return ["capture-process", "/bin/sh", "--arguments", json.dumps(["-c", code]), "--timeout-ms", 100_000]


def scattered_image(count):
    return ["emulate-function", elf(2, [(1, (1 + n) << 20) for n in range(count)], b"\xc3", flags=5), "0x100000"]


THREADS = """#include <pthread.h>
#include <unistd.h>
__attribute__((constructor)) void start(void) {
  pthread_t thread;
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 16);
  for (int n = 0; n < 2100; ++n) pthread_create(&thread, &small, (void*)pause, 0);
  pause();
}"""
CHILDREN = """#include <sys/wait.h>
#include <unistd.h>
__attribute__((constructor)) void start(void) {
  for (int n = 0; n < 10010; ++n) vfork() ? (void)wait(0) : _exit(0);
}"""
ALLOCATES = "void* malloc(unsigned long); int f(void) { return malloc((4 << 20) + 1) != 0; }"


CASES = {
    "emulated instructions": ("10000000 instructions", lambda: emulation("void f(void) { for (;;); }")),
    "outward calls": (
        "over 100,000 outward",
        lambda: emulation("int getpid(void); void f(void) { for (;;) getpid(); }"),
    ),
    "objects": (
        "at most 128 objects",
        lambda: emulation(
            "char f(char** p) { return **p; }",
            "--arguments",
            json.dumps([{"pointers": {str(8 * n): {"size": 1} for n in range(129)}}]),
        ),
    ),
    "object": ("1 MiB", lambda: emulation("char f(char* p) { return *p; }", "--arguments", f'[{{"size": {MIB + 1}}}]')),
    "record by value": (
        "at most 4 KiB",
        lambda: emulation("void f(void) {}", "--signature", "struct big { char a[4097]; }; void f(struct big b)"),
    ),
    "candidate": (
        "32 MiB",
        lambda: [
            "verify-reconstruction",
            program("char f(void) { return 0; }"),
            "f",
            "--source",
            "char big[33 << 20]; char f(void) { return big[9]; }",
        ],
    ),
    "calls back": (
        "nest too deeply",
        lambda: emulation(
            "void qsort(void*, long, long, void*); int f(void) { int a[2]; qsort(a, 2, 4, f); return 1; }"
        ),
    ),
    "heap": ("256 MiB", lambda: emulation("void* malloc(unsigned long); void* f(void) { return malloc(257 << 20); }")),
    "stack": ("faulted", lambda: emulation("char f(void) { volatile char big[9 << 20]; return big[0] = 1; }")),
    "image": ("too large", lambda: emulation("char big[1100 << 20]; char f(void) { return big[9]; }")),
    "thread data": (
        "larger than 16 MiB",
        lambda: emulation("__thread char big[17 << 20]; char f(void) { return big[9]; }"),
    ),
    "copied files": (
        "more than 2 GiB",
        lambda: ["capture-process", "/bin/true", "--files", json.dumps({"a": saved("", size=2 * GIB + 1)})],
    ),
    "output": ("output_limit", lambda: shell("yes")),
    "written file": ("XFSZ", lambda: shell("exec truncate -s 3G a")),
    "listed lines": ('"total":20000', lambda: shell("seq 100000 130000")),
    "listed bytes": ("first 1048576 are listed", lambda: shell("seq -f %01000g 2000")),
    "binary output": ("first 512 are listed", lambda: shell("head -c 9000 /dev/zero")),
    "hooks": (
        "at most 500",
        lambda: ["instrument-with-frida", GZIP, "--functions", json.dumps([f"f{n}" for n in range(501)])],
    ),
    "traced functions": (
        "limit of 1000",
        lambda: [
            "trace-runtime-calls",
            program(repeated("void f#(void) {}", 1001), "-O0"),
            "--functions",
            json.dumps([f"f{n}" for n in range(1001)]),
        ],
    ),
    "parts of an image": ("over 64 parts", lambda: scattered_image(65)),
    "allocation while verifying": (
        '"verdict":"agrees"',
        lambda: ["verify-reconstruction", program(ALLOCATES, "-fno-builtin"), "f", "--source", ALLOCATES],
    ),
    "deadline": (
        "deadline of 100 ms",
        lambda: ["capture-process", "/bin/sleep", "--arguments", '["600"]', "--timeout-ms", 100],
    ),
    "longest deadline": ("3600000", lambda: ["capture-process", "/bin/true", "--timeout-ms", 3_600_001]),
    "threads": ("process_limit", lambda: ["capture-process", program(THREADS), "--timeout-ms", 100_000]),
    "listed processes": (
        "more processes are not listed",
        lambda: ["capture-process", program(CHILDREN), "--follow-children", "--timeout-ms", 100_000],
    ),
    "breakpoints": (
        "limit of 10000",
        lambda: ["trace-runtime-calls", assembled(".rept 10001; call *%rax; .endr; ret"), "--functions", "f"],
    ),
}


@pytest.mark.parametrize("limit", CASES)
def test_past_a_limit(rea, limit):
    check(rea, *CASES[limit])


def test_too_many_files_to_copy_or_to_watch(rea):
    """Hard links are the quickest files to make."""
    for group in range(4):
        Path(f"many/{group}").mkdir(parents=True)
        os.mkfifo(first := f"many/{group}/first")
        for number in range(50_000):
            os.link(first, f"many/{group}/{number}")
    check(rea, "100,000 files", lambda: ["capture-process", "/bin/true", "--files", '{"a": "many"}'])
    check(rea, "more than 200000 files", lambda: ["capture-process", "/bin/true", "--writable", '["many"]'])


@pytest.mark.parametrize(
    "code",
    [
        f"head -c {4 * MIB} /dev/zero; echo #",
        f"truncate -s {MIB} z; echo # >> z",
        f"truncate -s {MIB} a b c d; echo # > z",
    ],
    ids=["stream", "file", "all files"],
)
def test_what_is_not_kept_is_judged_by_its_digest(rea, code):
    one, again, other = (capped_reply(rea, *shell(code.replace("#", end)))["evidence_id"] for end in "aab")
    comparisons = [again], [other], [other, "--normalize", "[]"]
    statuses = [capped_reply(rea, "compare-captures", one, *rest)["data"]["status"] for rest in comparisons]
    assert statuses == ["unchanged", "unknown", "changed"]


def test_a_site_of_too_many_targets(rea):
    source = """asm("returns: .fill 1001, 1, 0xc3"); extern char returns[];
        __attribute__((constructor)) void all(void) { for (int n = 0; n < 1001; ++n) ((void (*)())returns + n)(); }"""
    reply = capped_reply(rea, "trace-runtime-calls", program(source), "--functions", "all", "--timeout-ms", 100_000)
    assert reply["page"][0]["total"] == 1000
    assert "left out the later targets" in " ".join(reply["coverage"]["gaps"])


def test_a_debugger_that_says_too_much(rea):
    stand_in(rea, "REA_LLDB", f"echo 'rea launched {{}}'; yes {'x' * 1000}")
    check(rea, '"ending":"output_limit"', lambda: ["trace-runtime-calls", program("")])


@pytest.mark.parametrize("event", ["call", "spent_function"])
def test_a_debugger_that_reports_a_function_past_those_watched(rea, event):
    report = '{"function": 7, "thread": 1, "arguments": [], "backtrace": [], "has_returned": false}'
    stand_in(rea, "REA_LLDB", f"echo 'rea launched {{}}'; echo 'rea {event} {report}'")
    reply = capped_reply(rea, "trace-runtime-calls", program(""), "--functions", "main")
    assert "was not watched" in " ".join(reply["coverage"]["gaps"])


def test_frida_cuts_messages_and_output(rea):
    rea.environment["REA_FRIDA_PYTHON"] = sys.executable
    script = "send('x '.repeat(8193)); send(1, new ArrayBuffer(4097));"
    flags = ["--arguments", '["20000"]', "--script", script, "--timeout-ms", 100_000, "--all"]
    reply = capped_reply(rea, "instrument-with-frida", "/usr/bin/seq", *flags)
    text, data = reply["data"]["messages"]
    assert (len(text["message"]), len(data["hex"]) // 2, text["is_cut"], data["is_cut"]) == (16384, 4096, True, True)
    assert "only the first 64 KiB of stdout are kept" in reply["coverage"]["gaps"]


@pytest.mark.parametrize(("message", "count"), [("1", 10_000), ("'x'.repeat(4094)", 1024)])
def test_frida_ends_a_flood_of_messages(rea, message, count):
    rea.environment["REA_FRIDA_PYTHON"] = sys.executable
    flags = ["--script", f"for (let n = 0; n < 10001; n++) send({message})", "--timeout-ms", 100_000]
    reply = capped_reply(rea, "instrument-with-frida", "/bin/sleep", "--arguments", '["600"]', *flags)
    assert (reply["data"]["ending"], reply["page"][0]["total"]) == ("output_limit", count)


def test_frida_with_too_many_events(rea):
    event = json.dumps({"event": "gap", "text": "x" * 10_000})
    stand_in(rea, "REA_FRIDA_PYTHON", f"""echo '{{"event": "version", "version": "1"}}'; yes '{event}' | head -3400""")
    check(rea, '"ending":"output_limit"', lambda: ["instrument-with-frida", GZIP, "--script", "1"])


@counts_memory
def test_a_run_that_takes_half_of_the_memory(rea):
    """rea is shown a machine of 512 MiB."""
    limit = ["--tmpfs", "/sys/fs/cgroup", "--ro-bind", saved(str(512 * MIB)), "/sys/fs/cgroup/memory.max"]
    hoard = json.dumps(["-c", f"import time; kept = b'x' * {300 * MIB}; time.sleep(600)"])
    command = [REA, "capture-process", "/usr/bin/python3", "--arguments", hoard, "--timeout-ms", 100_000]
    said = output_of("bwrap", "--dev-bind", "/", "/", *limit, *command, env=rea.environment)
    assert "memory_limit" in said
    assert "256 MiB of memory" in said
