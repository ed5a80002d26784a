"""A site on loopback, and programs with a debugging port to attach to."""

import base64
import contextlib
import hashlib
import json
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TOKEN = "tok-5f2c9a7e41d8b360"
COOKIE = "c00c1e5eed4a11b2c3d4"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "Site"

    def log_message(self, *_):
        pass

    def answer(self, body, kind, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body.encode()), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.seen.append(("GET", path, None))
        if path == "/chat":
            self.chat()
        elif path == "/never":
            self.server.closing.wait()
        elif path == "/moved":
            self.answer("", "text/plain", 302, Location="/api/ping")
        elif path in self.server.pages:
            self.answer(self.server.pages[path], "text/javascript" if path.endswith(".js") else "text/html")
        else:
            self.answer("{}", "application/json", 200 if path.startswith("/api/") else 404)

    def do_POST(self):
        self.server.seen.append(("POST", self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        if self.path == "/api/login":
            self.answer(
                json.dumps({"token": TOKEN}), "application/json", Set_Cookie=f"visit={COOKIE}; Path=/; HttpOnly"
            )
        else:
            self.answer('{"number":41}', "application/json", 201)

    def chat(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
        self.end_headers()
        self.rfile.read(4 + (self.rfile.read(2)[1] & 0x7F))
        self.wfile.write(b"\x82\x03\x00\x01\xff" + b"\x81\x07welcome")
        self.server.closing.wait()


class Site(ThreadingHTTPServer):
    """Serves `pages`, and keeps in `seen` what it was asked."""

    request_queue_size = 64

    def __init__(self, pages: dict[str, str]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages = pages
        self.seen: list[tuple[str, str, object]] = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def handle_error(self, *_):
        """A browser hangs up whenever it likes."""

    def page(self, html: str) -> str:
        self.pages["/page"] = "<!doctype html><meta charset=utf-8>" + html
        return self.url + "/page"

    def close(self) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()


@contextlib.contextmanager
def debugged(*command: object) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """The process, and the ws: URL that it announces."""
    pipe = subprocess.PIPE
    with subprocess.Popen(list(map(str, command)), stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            assert process.stderr
            url = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield process, url
        finally:
            process.terminate()


def users_chromium(profile: Path, url: str) -> contextlib.AbstractContextManager[tuple[subprocess.Popen[str], str]]:
    """It can look up no name, and so reaches only the site."""
    flags = "--headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking --no-proxy-server"
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return debugged("chromium", *flags.split(), rules, "--remote-debugging-port=0", f"--user-data-dir={profile}", url)


def chromium_with(path: Path, *flags: str) -> str:
    """A value for REA_CHROMIUM."""
    path.write_text(f'#!/bin/sh\nexec {shutil.which("chromium")} "$@" {" ".join(flags)}\n')
    path.chmod(0o755)
    return str(path)
