"""The limits that take minutes of waiting, or gigabytes, to pass."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import REA
from tests.support.commands import output_of
from tests.support.containers import write_tree
from tests.support.limits import GIB, RAW, check, program, saved, stand_in

pytestmark = pytest.mark.skipif("REA_SLOW_TESTS" not in os.environ, reason="set REA_SLOW_TESTS to pass these limits")


def patiently(rea, *arguments):
    """With no limit on time, and with rea's own on memory."""
    command = [REA, *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, env=rea.environment, stdout=subprocess.PIPE, check=False).stdout)


def test_an_unpacker_that_never_ends(rea):
    stand_in(rea, "REA_UNPACKER", "exec sleep 600")
    output_of("/usr/sbin/mkfs.cramfs", write_tree(Path("root").absolute(), {"a": b"a"}), "image")
    check(rea, "the unpacker did not end in 300 s", lambda: ["inspect-artifact", "image"])


def test_a_compiler_that_never_ends(rea):
    os.mkfifo("never.h")
    source = f'#include "{Path("never.h").absolute()}"\nvoid f(void) {{}}'
    check(rea, "over 30 s", lambda: ["verify-reconstruction", program("void f(void) {}"), "f", "--source", source])


def test_a_compiler_that_takes_all_memory(rea):
    source = '#include "/dev/zero"\nvoid f(void) {}'
    check(rea, "out of memory", lambda: ["verify-reconstruction", program("void f(void) {}"), "f", "--source", source])


def test_an_emulation_that_is_slow(rea):
    # Each of these compares 256 pairs of bytes, none of them equal.
    code = "pcmpeqb %%xmm0, %%xmm0; pxor %%xmm1, %%xmm1; .rept 64; pcmpestri $0, %%xmm0, %%xmm1; .endr"
    subject = program(f'void f(void) {{ for (;;) asm volatile("{code}" : : "a"(16), "d"(16) : "rcx"); }}')
    error = patiently(rea, "emulate-function", subject, "f", "--max-instructions", 10**9)["error"]
    assert (error["code"], "120 s" in error["message"]) == ("provider_timeout", True)


def test_a_debugger_that_sees_too_many_calls(rea):
    source = "void f(void) {} __attribute__((constructor)) void all(void) { for (int n = 0; n < 20001; ++n) f(); }"
    flags = ["--functions", "f", "--max-calls", 30_000, "--frames", 0, "--timeout-ms", 3_000_000]
    reply = patiently(rea, "trace-runtime-calls", program(source, "-O0"), *flags)
    assert reply["data"]["functions"][0]["calls"] == 20_000
    assert "left out the later calls of f" in " ".join(reply["coverage"]["gaps"])


def test_an_app_that_is_too_large(rea, phone):
    os.truncate(phone.root / "app/com.example/base.apk", 8 * GIB + 1)
    error = patiently(rea, "inspect-device", "apk", "--package", "com.example", "--timeout-ms", 600_000)["error"]
    assert "more than 8192 MiB" in error["message"]


def with_strings(name, count):
    """JSON spells each of these letters with six bytes."""
    return saved(b"\xc3" + b"".join(b"\0ab%07d" % number + b"\x1b" * 390 for number in range(count)) + b"\0", name)


def test_a_result_that_is_too_large(rea):
    error = patiently(rea, "search", with_strings("large", 230_000), *RAW, "--kind", "strings")["error"]
    assert (error["code"], str(512 << 20) in error["message"]) == ("resource_constraint", True)


def test_a_bundle_that_is_too_large(rea):
    for number in range(24):
        patiently(rea, "search", with_strings("large", 20_000 + number), *RAW, "--kind", "strings")
    assert "larger than 1 GiB" in patiently(rea, "export-evidence-bundle", "bundle.json")["error"]["message"]
    assert list(Path().glob("*bundle*")) == []
