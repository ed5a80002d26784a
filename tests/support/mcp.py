"""A bare MCP client, for what the official ones would never send or would hide."""

import contextlib
import itertools
import json
import os
import subprocess
import threading
import time
from pathlib import Path
from typing import Any

from tests.support.cli import REA

MODERN = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
PATIENCE = 120


def eventually(condition):
    """Waits for a true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def status_of(pid: int | str) -> list[str]:
    """Its state, its parent, and the rest."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def children_of(pid: int) -> list[int]:
    children = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        # A process may end at any moment.
        with contextlib.suppress(OSError):
            if int(status_of(name)[1]) == pid:
                children.append(int(name))
    return children


def is_running(pid):
    try:
        return status_of(pid)[0] != "Z"
    except OSError:
        return False


def error_of(result):
    assert result["isError"], result
    return json.loads(result["content"][0]["text"])["error"]


class Server:
    def __init__(self, environment: dict[str, str], *flags: str) -> None:
        self.process = subprocess.Popen(
            [REA, "mcp", *flags], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.lines = []
        self.messages = []
        self.ids = itertools.count()
        self.arrival = threading.Condition()
        self.reader = threading.Thread(target=self.read)
        self.reader.start()

    def read(self):
        for line in self.process.stdout:
            with self.arrival:
                self.lines.append(line)
                self.messages.append(json.loads(line.decode("utf-8")))
                self.arrival.notify_all()

    def send(self, message):
        self.process.stdin.write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n")
        self.process.stdin.flush()

    def take(self, is_wanted=lambda message: True):
        with self.arrival:
            assert self.arrival.wait_for(lambda: any(map(is_wanted, self.messages)), PATIENCE), "no such message came"
            return self.messages.pop(next(at for at, message in enumerate(self.messages) if is_wanted(message)))

    def start(self, method, params=None):
        request_id = next(self.ids)
        self.send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params or {}})
        return request_id

    def answer(self, request_id):
        return self.take(lambda message: isinstance(message, dict) and message.get("id") == request_id)

    def request(self, method: str, params: Any = None) -> Any:
        return self.answer(self.start(method, params))

    def initialize(self, version: str = "2025-11-25") -> Any:
        params = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
        return self.request("initialize", params)["result"]

    def start_call(self, name, _meta=None, **arguments):
        arguments = {key: str(value) if isinstance(value, Path) else value for key, value in arguments.items()}
        return self.start("tools/call", {"name": name, "arguments": arguments, "_meta": _meta or {}})

    def call(self, name: str, **arguments: object) -> Any:
        return self.answer(self.start_call(name, **arguments))["result"]

    def reply(self, name: str, **arguments: object) -> Any:
        """The JSON of a call that succeeds, picked up again if it takes a while. Needs --structured."""

        def attempt():
            result = self.call(name, **arguments)
            return None if result.get("isError") and error_of(result)["code"] == "provider_timeout" else result

        result = eventually(attempt)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def cancel(self, request_id):
        self.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": request_id}})

    def workers(self) -> list[int]:
        return [worker for keeper in children_of(self.process.pid) for worker in children_of(keeper)]

    def close(self) -> Any:
        self.process.stdin.close()
        status = self.process.wait(PATIENCE)
        self.reader.join()
        self.process.stdout.close()
        return status
