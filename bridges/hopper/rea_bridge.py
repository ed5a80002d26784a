"""Serves one document to rea. src/providers/bridge/script_engine.h has the protocol.

Hopper's API may deadlock on any thread but the one that runs this script, so the bridge starts none.
"""

from __future__ import annotations

import hmac
import json
import os
import socket
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rea_api import Documents, Json
    from rea_program import Program

LONGEST_REQUEST = 64 << 20
POLL_SECONDS = 0.05


def accept_one(folder: Path, name: str) -> socket.socket:
    # A socket's path may have only 107 bytes, and the working folder is Hopper's to change.
    parent = os.open(folder, os.O_PATH)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"/proc/self/fd/{parent}/{name}")
        os.close(parent)
        # Nobody can connect before it listens, nor after it is closed.
        (folder / name).chmod(0o600)
        server.listen(0)
        return server.accept()[0]


class Bridge:
    program: Program

    def __init__(self, documents: Documents, client: socket.socket, token: str) -> None:
        self.documents = documents
        self.client = client
        self.token = token.encode()

    def serve(self) -> None:
        with self.client.makefile("rb") as lines:
            while line := lines.readline(LONGEST_REQUEST):
                request = self.authentic(line)
                if request is None:
                    self.send({"error": "the token is wrong"})
                    return
                try:
                    self.send({"id": request.get("id"), "result": self.answer(request)})
                except Exception as failure:
                    self.send({"id": request.get("id"), "error": f"{type(failure).__name__}: {failure}"})

    def authentic(self, line: bytes) -> Json | None:
        try:
            request: Json = json.loads(line)
            return request if hmac.compare_digest(request["token"].encode(), self.token) else None
        except (ValueError, LookupError, TypeError, AttributeError):
            return None

    def send(self, message: Json) -> None:
        # A name from the target may hold half a surrogate pair, which JSON cannot carry.
        self.client.sendall(json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n")

    def answer(self, request: Json) -> Json:
        if request["method"] == "analyze":
            return self.analyze(request)
        if request["method"] == "inventory":
            return self.program.inventory()
        if request["method"] == "listing":
            return self.program.listing(int(request["entry"], 16))
        if request["method"] == "pseudocode":
            return self.program.pseudocode(int(request["entry"], 16))
        raise ValueError("there is no such method")

    def analyze(self, request: Json) -> Json:
        # Imported here, where a failure reaches rea and not only Hopper's log window.
        from rea_program import Program

        # The current document is whichever has the focus, so ours is known by its file.
        target = os.path.realpath(request["target"])
        for document in self.documents.getAllDocuments():
            if os.path.realpath(document.getExecutableFilePath() or "") == target:
                break
        else:
            raise LookupError("no document holds the target")
        self.send({"progress": "analysing"})
        while document.backgroundProcessActive():
            time.sleep(POLL_SECONDS)
        self.program = Program(document, request)
        return {"image_base": hex(self.program.image_base)}


def main() -> None:
    # Hopper need not set __file__. And one that rea did not start, but that was handed this script, lacks the variable.
    if "REA_BRIDGE_FOLDER" not in os.environ:
        return
    folder = Path(os.environ["REA_BRIDGE_FOLDER"])
    settings_file = folder / "scripts/bridge.json"
    settings = json.loads(settings_file.read_bytes())
    settings_file.unlink()
    sys.path.insert(0, str(settings_file.parent))
    with accept_one(folder, settings["socket"]) as client:
        Bridge(globals()["Document"], client, settings["token"]).serve()


main()
