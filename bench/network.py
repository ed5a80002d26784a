"""Summaries of 100 MB captures, beside TShark's own statistics and Python's JSON reader."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.speed import REA
from tests.support import network

SIZE = 100_000_000


def web_frames(body: bytes) -> Iterator[bytes]:
    """A connection for each request, until they make SIZE."""
    answer = network.http_message("HTTP/1.1 200 OK", {"Content-Type": "text/plain"}, body)
    size = number = 0
    while size < SIZE:
        request = network.http_message(f"GET /item/{number} HTTP/1.1", network.ORDER_HEADERS)
        client = f"192.0.2.{1 + number // 20_000}", 40_000 + number % 20_000
        for frame in network.tcp_frames(client, (network.SERVER, 80), [request, answer]):
            size += 16 + len(frame)
            yield frame
        number += 1


def archive(body: str) -> bytes:
    entry = network.shop_entries()[0]
    entry["response"]["content"]["text"] = body
    size = len(network.har([entry] * 2)) - len(network.har([entry]))
    return network.har([entry] * (SIZE // size + 1)).encode()


def peaks_below(pid: int) -> Iterator[tuple[int, str, int]]:
    try:
        children = " ".join(task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/children"))
        status = Path(f"/proc/{pid}/status").read_text()
        yield pid, status.split()[1], int(status.split("VmHWM:")[1].split()[0])
    except (OSError, IndexError):
        return
    for child in children.split():
        yield from peaks_below(int(child))


def cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


def measured(home: Path, *command: str | Path) -> tuple[float, float, float]:
    """CPU seconds, and the megabytes of TShark and of all else: the sum of their peaks, with mapped files."""
    peaks: dict[int, tuple[str, int]] = {}
    started, environment = cpu_seconds(), {"PATH": os.environ["PATH"], "HOME": str(home)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peaks |= {pid: (name, peak) for pid, name, peak in peaks_below(process.pid)}
            time.sleep(0.02)
    assert process.returncode == 0
    tshark = max((peak for name, peak in peaks.values() if name == "tshark"), default=0)
    others = sum(peak for name, peak in peaks.values() if name != "tshark")
    return cpu_seconds() - started, tshark * 1024 / 1e6, others * 1024 / 1e6


def run() -> None:
    statistics = ["tshark", "-nq", "-z", "conv,tcp", "-z", "io,phs", "-r"]
    reader = [sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))"]
    cases: list[tuple[str, Callable[[], bytes], list[str]]] = [
        ("pcap, 20 kB responses", lambda: network.pcap(web_frames(b"some text\n" * 2000)), statistics),
        ("pcap, 1 kB responses", lambda: network.pcap(web_frames(b"some text\n" * 100)), statistics),
        ("HAR, 200 kB bodies", lambda: archive('say "text"\n' * 20_000), reader),
        ("HAR, no bodies", lambda: archive(""), reader),
    ]
    print("| 100 MB of | CPU time | `rea`'s memory | Its TShark's | Peer's time | Peer's memory | Ratio of times |")
    print("|---|---|---|---|---|---|---|")
    for name, content, peer in cases:
        with tempfile.TemporaryDirectory() as folder:
            capture = Path(folder, "capture")
            capture.write_bytes(content())
            seconds, tshark, own = measured(Path(folder), REA, "inspect-network-capture", capture)
            peer_seconds, *peer_memory = measured(Path(folder), *peer, capture)
        engine = f"{tshark:.0f} MB" if tshark else ""
        print(
            f"| {name} | {seconds:.1f} s | {own:.0f} MB | {engine} | {peer_seconds:.1f} s | {sum(peer_memory):.0f} MB "
            f"| {seconds / peer_seconds:.2f} |"
        )
