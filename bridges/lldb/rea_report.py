"""What goes back to rea: a line for each event as it happens, so that a run that is cut short loses none."""

from __future__ import annotations

import contextlib
import json
import os
import select
import threading

from rea_space import Json

KEPT_START = 16 << 10
KEPT_END = 512


def report(event: str, fields: Json) -> None:
    # LLDB may have begun a line of its own. A name from the target may hold what is not Unicode.
    line = f"\nrea {event} {json.dumps(fields, ensure_ascii=False)}\n".encode(errors="replace")
    while line:
        line = line[os.write(1, line) :]


class Output:
    """A pipe for the program to write to. Its start and its end are kept."""

    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(path)
        os.mkfifo(path)
        # As a writer too, so that it never ends.
        self.pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self.start, self.end, self.size = b"", b"", 0
        self.lock = threading.Lock()
        threading.Thread(target=self.drain, daemon=True).start()

    def drain(self) -> None:
        while select.select([self.pipe], [], []):
            with self.lock:
                self.take()

    def take(self) -> None:
        with contextlib.suppress(BlockingIOError):
            part = os.read(self.pipe, 1 << 20)
            room = KEPT_START - len(self.start)
            self.start += part[:room]
            self.end = (self.end + part[room:][-KEPT_END:])[-KEPT_END:]
            self.size += len(part)

    def summary(self) -> Json:
        with self.lock:
            self.take()
            return {"bytes": self.size, "start": self.start.hex(), "end": self.end.hex()}
