"""Writers that are killed, and a disk that is full."""

import contextlib
import itertools
import json
import random
import resource
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.cli import REA

WRITERS = 4
KILLS = 200


def test_every_acknowledged_write_survives_kills(rea, notes):
    target = str(notes.stripped)
    cited = json.dumps(
        [{"evidence_id": rea.json("search", target, "--pattern", "checksum")["evidence_id"], "quote": "checksum"}]
    )
    kills, enough = itertools.count(1), threading.Event()

    def requests(writer, life):
        for step in itertools.count():
            label = f"w{writer}_{life}_{step}"
            pair = [{"declare": f"typedef int {label}_{half};"} for half in "ab"]
            calls = [
                ("record_unknown", {"question": label}),
                ("record_finding", {"claim": label, "citations": cited}),
                ("annotate", {"target": target, "edits": pair}),
            ]
            name, arguments = calls[(life + step) % 3]
            yield (
                label,
                name,
                {
                    "jsonrpc": "2.0",
                    "id": step,
                    "method": "tools/call",
                    "params": {"name": name, "arguments": arguments},
                },
            )

    def write_until_killed(writer):
        chance, acknowledged = random.Random(writer), []
        for life in itertools.takewhile(lambda _: not enough.is_set(), itertools.count()):
            with subprocess.Popen(
                [REA, "mcp"], env=rea.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
            ) as server:
                # Half are killed while they start, and half after their first answer, however busy the machine is.
                killer = threading.Timer(chance.uniform(0, 0.06), server.kill)
                if life % 2 == 0:
                    killer.start()
                with contextlib.suppress(BrokenPipeError):
                    for label, name, request in requests(writer, life):
                        server.stdin.write(json.dumps(request).encode() + b"\n")
                        if not (line := server.stdout.readline()).endswith(b"\n"):
                            break
                        assert not json.loads(line)["result"].get("isError"), line
                        acknowledged.append((name, label))
                        if killer.ident is None:
                            killer.start()
            assert server.returncode == -9
            if next(kills) >= KILLS:
                enough.set()
        return acknowledged

    with ThreadPoolExecutor(WRITERS) as pool:
        acknowledged = list(itertools.chain(*pool.map(write_until_killed, range(WRITERS))))
    ledger, types = rea.data("list-unknowns"), {row["name"] for row in rea.data("annotate", target, "[]")["types"]}
    stored = {
        "record_unknown": {row["question"] for row in ledger["unknowns"]},
        "record_finding": {row["claim"] for row in ledger["findings"]},
        "annotate": {name[:-2] for name in types},
    }
    assert {name for name, _ in acknowledged} == stored.keys()
    assert [label for name, label in acknowledged if label not in stored[name]] == []
    assert len(types) == 2 * len(stored["annotate"])
    with contextlib.closing(sqlite3.connect(rea.home / "workspace.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_no_room_is_a_clear_error_and_loses_nothing(rea, notes, tmp_path):
    """A limit on the size of files stands in for a full disk, which a test could make only as root."""

    def failure(*arguments):
        result = rea.run(
            *arguments, "--json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))
        )
        return json.loads(result.stdout)["error"]

    rea.data("annotate", notes.stripped, '[{"function": "main", "comment": "kept"}]')
    rea.json("search", "/usr/bin/gzip")
    rea.json("function", "/usr/bin/gzip", "main")
    many = [{"declare": f"struct s{number} {{ int {'x' * 150}; }};"} for number in range(400)]
    error = failure("annotate", notes.stripped, json.dumps(many))
    assert (error["code"], "the disk is full" in error["message"]) == ("workspace_unavailable", True), error
    assert failure("export-evidence-bundle", tmp_path / "bundle.json")["code"] == "resource_constraint"
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    standing = rea.data("annotate", notes.stripped, "[]")
    assert (standing["revision"], standing["annotations"][0]["comment"], "types" in standing) == (1, "kept", False)
