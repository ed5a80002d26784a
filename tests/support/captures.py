"""Runs programs under capture_process."""

import contextlib
import json
from pathlib import Path


def flags_of(options):
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in options.items()}
    return [f"--{name.replace('_', '-')}={text}" for name, text in texts.items()]


def capture(rea, program, *arguments, **options):
    return rea.json("capture-process", program, *flags_of({"arguments": arguments} | options), "--all")


def shell(rea, code, **options):
    return capture(rea, "/bin/sh", "-c", code, **options)


def lines(reply, stream="stdout"):
    return [row["text"] for row in reply["data"][stream]]


def gaps(reply):
    return " ".join(reply["coverage"]["gaps"])


def running_with(word):
    """The command lines that hold it."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found.append(path.read_text(errors="replace").replace("\0", " "))
    return [line for line in found if word in line]
