"""Passes the limits of docs/limits.md within a cap on memory and on CPU time, and makes inputs for that cheaply."""

import json
import os
import resource
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import IS_SANITIZED, REA
from tests.support.programs import build_source

MIB, GIB = 1 << 20, 1 << 30
MEMORY, CPU_SECONDS = (1 << 53, 600) if IS_SANITIZED else (GIB, 20)
counts_memory = pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer takes more memory than this allows")
RAW = ["--load", '{"architecture": "x86_64", "base": "0x1000", "entry_points": ["0x1000"]}']
FUNCTIONS = ["--kind", "functions"]


def start_capped(rea, *arguments, more_caps=()):
    """Only soft limits are set, since the emulator's worker raises its own for translated code."""
    caps = [f"--data={MEMORY}:", f"--cpu={CPU_SECONDS}:", *more_caps]
    command = [shutil.which("prlimit"), *caps, REA, *map(str, arguments)]
    environment = rea.environment | {"REA_MAX_MEMORY_BYTES": str(MEMORY)}
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=pipe, text=True)


def all_said_by(process, given=None):
    output, errors = process.communicate(given)
    assert process.returncode in (0, 1, 2)
    assert "internal_error" not in output
    return output + errors


def under_caps(rea, *arguments, given=None):
    return all_said_by(start_capped(rea, *arguments, "--jobs", 2), given)


def capped_reply(rea, *arguments):
    return json.loads(under_caps(rea, *arguments, "--json"))


def capped_server(serve, **variables):
    server = serve("--structured", "--allow", "runtime", "--jobs", "2", REA_MAX_MEMORY_BYTES=str(MEMORY), **variables)
    for kind, cap in (resource.RLIMIT_DATA, MEMORY), (resource.RLIMIT_CPU, CPU_SECONDS):
        resource.prlimit(server.process.pid, kind, (cap, resource.getrlimit(kind)[1]))
    return server


def check(rea, words, command):
    """`command` gives the arguments that pass a limit. The reply must have `words`, or each in a list of them."""
    said = under_caps(rea, *command(), "--json")
    for part in [words] if isinstance(words, str) else words:
        assert part in said, said[:2000]


def saved(content, name="input", size=None):
    """With `size`, zeros follow that take no room on the disk."""
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    if size:
        os.truncate(name, size)
    return name


def from_file(value):
    return "@" + saved(json.dumps(value))


def program(source, *flags):
    return build_source(Path.cwd(), "subject.c", source + "\nint main(void) { return 0; }\n", *flags).named


def assembled(code):
    """A program whose function `f` is this x86-64 code."""
    text = f".globl f; .type f, @function; f: {code}; .size f, . - f"
    return program(f"asm({json.dumps(text)});", "-no-pie")


def repeated(pattern, count):
    """With a number for each #."""
    return "".join(pattern.replace("#", str(number)) for number in range(count))


def wrapped(content, wrap, times):
    for _ in range(times):
        content = wrap(content)
    return content


def cpio(files):
    content = bytearray()
    for name, data in [*files, (b"TRAILER!!!", b"")]:
        content += b"070701" + b"%08x" * 13 % (0, 0o100644, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0)
        for part in (name + b"\0", data):
            content += part + bytes(-(len(content) + len(part)) % 4)
    return bytes(content)


def elf(kind, segments, body, flags=4):
    """Each segment is a type and an address, and holds all of `body`."""
    start = 64 + 56 * len(segments)
    header = b"\x7fELF\2\1\1" + struct.pack("<9xHHIQQQIHH4H", kind, 62, 1, 0, 64, 0, 0, 64, 56, len(segments), 0, 0, 0)
    table = (struct.pack("<II6Q", type_, flags, start, at, at, len(body), len(body), 4) for type_, at in segments)
    return saved(header + b"".join(table) + body)


def stand_in(rea, variable, script):
    """Has rea drive this script in place of a program, where the real one would take minutes to say as much."""
    path = Path(saved(f"#!/bin/sh\n{script}\n", "stand-in")).absolute()
    path.chmod(0o755)
    rea.environment |= {variable: str(path), "REA_BUBBLEWRAP": "none"}
