"""Compares installed programs with their decompiled and recompiled selves."""

import random
import re
import shutil
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from tests.support import behaviour
from tests.support.commands import output_of
from tests.support.native_builds import Run, run
from tests.support.round_trip import LIMITATION, Result, RoundTrip, Unbuilt, Verdict, first_difference, keep_if_failed

USERS = behaviour.SOURCES / "users"
Steps = Callable[[Path], Iterator[tuple[str, Run]]]


def check_libz(trip: RoundTrip) -> list[Result]:
    library = Path("/usr/lib/x86_64-linux-gnu/libz.so.1")
    subject = behaviour.installed_subject(library, USERS / "zlib.c", "-DTURNS=20", "-DCPU_MILLISECONDS=10000")
    return behaviour.check(trip, subject)


def gzip_steps(program: Path) -> Iterator[tuple[str, Run]]:
    text = (USERS / "exercise.lua").read_bytes()
    plain = text * 20 + random.Random(1).randbytes(40_000) + bytes(30_000) + text.upper()
    packed = zlib.compress(plain, wbits=31)
    for name, flags, feed in [
        ("version", "--version", b""),
        ("help", "--help", b""),
        ("bad_option", "--no-such-option", b""),
        ("missing_file", "missing", b""),
        ("compress_nothing", "-cn", b""),
        *((f"compress_{level}", f"-cn{level}", plain) for level in (1, 6, 9)),
        ("decompress", "-dc", packed + packed),
        ("test", "-tv", packed),
        ("list", "-l", packed),
        ("truncated", "-dc", packed[:5000]),
        ("wrong_checksum", "-t", packed[:-8] + bytes(4) + packed[-4:]),
    ]:
        yield name, run("x64", program, flags, feed=feed)
    script = 'cat >file && touch -d @1000000 file && "$0" -v file && cat file.gz && "$0" -d file.gz && cat file && ls'
    yield "files", run("x64", "sh", "-c", script, program, feed=plain)


def lua_steps(program: Path) -> Iterator[tuple[str, Run]]:
    script = USERS / "exercise.lua"
    yield "version", run("x64", program, "-v")
    yield "one_line", run("x64", program, "-e", "print(6 * 7)")
    for part in re.findall(r"^function parts\.(\w+)", script.read_text(), re.MULTILINE):
        yield part, run("x64", program, script, part, seconds=3)


def check_program(trip: RoundTrip, original: Path, steps: Steps) -> list[Result]:
    """A step may run any function, so a limitation anywhere in the program declares its difference."""
    folder = trip.fresh_folder(original.name)
    shutil.copy(original, folder / "original")
    expected = {name: str(outcome) for name, outcome in steps(original)}
    libraries = re.findall(r"NEEDED +(?!libc\.)(\S+)", output_of("objdump", "-p", original))
    rebuilt = folder / original.name
    try:
        code = trip.decompile(original, "--compilable")
        (folder / "whole.c").write_text(code)
        trip.compile("x64", folder / "whole.c", rebuilt, *(f"-l:{name}" for name in libraries))
    except Unbuilt as error:
        whole = trip.unbuilt("whole", folder, error)
        return [Result(name, whole.verdict, whole.reason, folder) for name in expected]
    results = []
    for name, outcome in steps(rebuilt):
        actual = str(outcome).replace(str(rebuilt), str(original))
        if actual == expected[name]:
            results.append(Result(name, Verdict.SAME))
            continue
        (folder / f"{name}.expected").write_text(expected[name])
        (folder / f"{name}.actual").write_text(actual)
        verdict = Verdict.DECLARED if LIMITATION.search(code) else Verdict.SILENT
        results.append(Result(name, verdict, first_difference(expected[name], actual), folder))
    return keep_if_failed(folder, results)
