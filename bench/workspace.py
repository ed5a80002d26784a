"""A workspace and a result at one and ten times the size, and a server over thousands of calls."""

import contextlib
import hashlib
import itertools
import json
import os
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.support.cli import FIXTURES, REA, Cli
from tests.support.mcp import Server, children_of
from tests.support.programs import GZIP

SIZES = (10_000, 100_000)
RECORDS_OF_A_FILE = 100
CALLS = 5000


def canonical(value: Any) -> str:
    """RFC 8785, for values with no fractions and no keys outside ASCII."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def sealed(model: Any, file: int, **fields: Any) -> Any:
    """A record like `model`, about the file of this number."""
    subject = {key: model["subject"][key] for key in ("format", "architecture")} | {"digest": {"sha256": digest(file)}}
    record = {key: value for key, value in model.items() if key != "evidence_id"} | fields | {"subject": subject}
    evidence_id = "ev_" + digest(record)
    return record | {"evidence_id": evidence_id, "subject": subject | {"name": f"f{file}", "local_path": f"/f{file}"}}


def write_corpus(path: Path, size: int) -> None:
    """Each file has searches and dossiers, a finding, an unknown and annotations, all modelled on real ones."""
    sample = json.loads((FIXTURES / "format_1/bundle.json").read_text())
    models = {record["operation"]: record for record in sample["records"]}
    question = next(unknown for unknown in sample["unknowns"] if unknown["revision"] == 1)
    entries = sample["annotations"][0]["entries"]
    unknowns, annotations = [], []
    with path.open("w") as bundle:
        bundle.write('{"format_version":1,"records":[')
        for file in range(size // RECORDS_OF_A_FILE):
            subject = digest(file)
            kinds = itertools.cycle([models["search"], models["analyze_function"]])
            records = [sealed(next(kinds), file, parameters={"n": n}) for n in range(RECORDS_OF_A_FILE - 1)]
            finding = canonical(models["record_finding"]).replace(
                models["search"]["subject"]["digest"]["sha256"], subject
            )
            finding = finding.replace(models["search"]["evidence_id"], records[0]["evidence_id"])
            records.append(sealed(json.loads(finding), file))
            bundle.write(("," if file else "") + ",\n".join(map(canonical, records)))
            identity = {"domain": question["domain"], "question": question["question"], "scope_digest": subject}
            unknown = question | identity | {"unknown_id": "unk_" + digest(identity)}
            del unknown["revision_digest"]
            unknowns.append(unknown | {"revision_digest": digest(unknown)})
            annotations.append({"subject": subject, "digest": digest([subject, entries]), "entries": entries})
        bundle.write(f'],"unknowns":{canonical(unknowns)},"annotations":{canonical(annotations)}}}')


def cost_of(rea: Cli, *arguments: object) -> tuple[float, float]:
    """The CPU seconds of a command and its workers, and the peak megabytes of the largest process."""
    # A child of Python would start with Python's own peak.
    command = ["time", "--format", "%M", str(REA), *map(str, arguments)]
    with subprocess.Popen(command, env=rea.environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, said
    return usage.ru_utime + usage.ru_stime, int(said) / 1000


def costs_at(size: int, folder: Path) -> dict[str, tuple[float, float]]:
    rea, given, exported = Cli(folder / "home"), folder / "given.json", folder / "exported.json"
    write_corpus(given, size)
    rea.text("search", GZIP, "--pattern", "crc")
    costs = {
        "Import": cost_of(rea, "import-evidence-bundle", given),
        "A new search of `gzip`": cost_of(rea, "search", GZIP, "--pattern", "magic"),
        "`list_unknowns`": cost_of(rea, "list-unknowns"),
        "`rea report`": cost_of(rea, "report", "--output", folder / "report.html"),
        "Export": cost_of(rea, "export-evidence-bundle", exported),
        "`compare_bundles`": cost_of(rea, "compare-bundles", given, exported),
    }
    (folder / "text").write_bytes(b"".join(b"string number %d\0" % number for number in range(size)))
    listing = rea.json(
        "search", folder / "text", "--kind", "strings", "--load", '{"architecture":"x86_64","base":"0x0"}'
    )
    assert listing["data"]["total"] >= size
    page = ["inspect-analysis-view", listing["evidence_id"], "--cursor"]
    costs["The second page of a result of that many rows"] = cost_of(rea, *page, "items:100")
    costs["Any later page"] = cost_of(rea, *page, f"items:{size // 2}")
    # Imported records would all be kept, and these are to be removed.
    with contextlib.closing(sqlite3.connect(rea.home / "workspace.sqlite", isolation_level=None)) as database:
        database.execute("UPDATE evidence SET is_kept = FALSE WHERE operation = 'analyze_function'")
    return costs | {"`rea gc`, which removes half": cost_of(rea, "gc")}


def mixed_calls(server: Server) -> Iterator[None]:
    """Yields after each call. Most are new questions, so that no cache of answers stands in for the work."""
    listing = server.reply("search", target=GZIP, kind="functions")
    functions = itertools.cycle(row["address"] for row in listing["data"]["items"][:40])
    for turn, function in enumerate(functions):
        calls: list[tuple[str, dict[str, object]]] = [
            ("search", {"target": GZIP, "pattern": f"e{turn}"}),
            ("analyze_function", {"target": GZIP, "function": function}),
            ("xrefs", {"target": GZIP, "symbol": function}),
            ("read_data", {"target": GZIP, "address": function, "length": 1 + turn}),
            ("trace_feature", {"target": GZIP, "query": f"magic {turn}"}),
            ("inspect_analysis_view", {"evidence_id": listing["evidence_id"], "cursor": f"items:{turn % 40}"}),
            ("binary_overview", {"target": "/usr/bin/true"}),
            ("record_unknown", {"question": f"Why {turn % 20}?", "target": GZIP}),
        ]
        if turn % 25 == 0:
            calls += [
                ("annotate", {"target": GZIP, "edits": [{"function": function, "comment": f"turn {turn}"}]}),
                ("list_unknowns", {}),
                ("close_binary", {"target": "/usr/bin/true"}),
            ]
        for name, arguments in calls:
            server.reply(name, **arguments)
            yield
        assert server.call("xrefs", target=GZIP, symbol=f"no_such_name_{turn}")["isError"]
        yield


def footprint(pids: list[int]) -> str:
    kilobytes = sum(int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) for pid in pids)
    return f"{kilobytes / 1000:.1f} | {sum(len(os.listdir(f'/proc/{pid}/fd')) for pid in pids)}"


def run_server(folder: Path) -> None:
    print("\n| Calls | Server: MB | Descriptors | Workers | With their keepers: MB | Descriptors |")
    print("|---|---|---|---|---|---|")
    server = Server(Cli(folder).environment, "--structured")
    try:
        for count, _ in enumerate(itertools.islice(mixed_calls(server), CALLS), 1):
            if count % (CALLS // 5) == 0:
                workers, pid = server.workers(), server.process.pid
                print(f"| {count:,} | {footprint([pid])} | {len(workers)} | {footprint(workers + children_of(pid))} |")
    finally:
        server.close()


def run_sizes(folder: Path) -> None:
    for size in SIZES:
        (folder / str(size)).mkdir()
    small, large = (costs_at(size, folder / str(size)) for size in SIZES)
    print(f"| Call | {SIZES[0]:,} records: CPU s | MB | {SIZES[1]:,}: CPU s | MB | Growth of time |")
    print("|---|---|---|---|---|---|")
    for label, (seconds, megabytes) in small.items():
        later, more = large[label]
        print(f"| {label} | {seconds:.3f} | {megabytes:.0f} | {later:.3f} | {more:.0f} | {later / seconds:.1f} |")


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run_sizes(Path(folder))
        run_server(Path(folder) / "served")
