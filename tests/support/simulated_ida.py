"""Stands in for ida-pro-mcp 2.0.0, with answers made from what binutils say of an x86-64 ELF file that has symbols.

It shows that rea keeps its side of the protocol, and nothing about IDA. `Server` is the plugin in a GUI. Run as
`simulated_ida.py FOLDER --stdio`, this is idalib-mcp, which starts a detached worker. Both note each call in
FOLDER/calls. If FOLDER/fault holds `TOOL FAULT`, the next call of that tool goes wrong in that way.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
import uuid
from collections import defaultdict
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

LONGEST_RESULT = 50_000
NO_RETURN = {"abort", "exit"}


def rows_of(pattern, *command):
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return re.findall(pattern, output, re.MULTILINE)


def page(rows, offset, count):
    more = offset + count < len(rows)
    return {"data": rows[offset : offset + count], "next_offset": offset + count if more else None, "total": len(rows)}


class Database:
    """Its methods after `find_references` are the tools, by their real names and arguments."""

    def __init__(self, path):
        self.path, self.idb_path, self.base, self.is_ready, self.has_hexrays = Path(path), f"{path}.i64", 0, True, True
        self.memory, self.segments, self.strings, self.imports = {}, [], {}, {}
        self.code, self.data = defaultdict(list), defaultdict(list)
        self.names = {int(at, 16): name for at, name in rows_of(r"^(\w+) [tTdDrRbB] (\S+)$", "nm", path)}
        self.load()
        self.disassemble()
        self.find_references()

    def load(self):
        file = self.path.read_bytes()
        for name, kind, *numbers in rows_of(
            r"\] (\S+) +(\w+) +(\w{16}) (\w+) (\w+) \w+ +W?A", "readelf", "-SW", self.path
        ):
            start, offset, size = (int(number, 16) for number in numbers)
            content = bytes(size) if kind == "NOBITS" else file[offset : offset + size]
            self.segments.append({"name": name, "start": hex(start), "end": hex(start + size), "size": hex(size)})
            self.memory.update(enumerate(content, start))
            if name == ".rodata":
                self.strings = {
                    start + hit.start(): hit[1].decode() for hit in re.finditer(rb"([ -~\n]{5,})\0", content)
                }
                for hit in re.finditer(rb"((?:[ -\xff]\0){5,})\0\0", content):
                    self.strings[start + hit.start()] = hit[1].decode("utf-16-le")
        for address, text in self.strings.items():
            self.names.setdefault(address, "a" + re.sub(r"\W", "", text.title())[:14])
        extern, own = max(self.memory) + 16, {name: at for at, name in self.names.items()}
        pattern = r"^(\w{16}) +\w+ R_X86_64_\w+ +(?:\w{16} (\S+) \+ )?(\w+)$"
        for slot, name, addend in rows_of(pattern, "readelf", "-rW", self.path):
            target = own.get(name, extern + 8 * len(self.imports)) if name else int(addend, 16)
            if target >= extern:
                self.imports[target] = name.replace("@", "@@")
            self.data[int(slot, 16)].append(target)
            self.memory.update(enumerate(target.to_bytes(8, "little"), int(slot, 16)))

    def disassemble(self):
        parts, self.ends = defaultdict(dict), {}
        pattern = r"^\w+ <(.+)>:$|^ +(\w+):\t([^\t]+)\t(.+)$"
        for label, at, raw, text in rows_of(pattern, "objdump", "-dw", "-Mintel", self.path):
            if label:
                name, is_reached = label, True
                continue
            if is_reached or not re.search(r"nop|xchg +ax,ax", text):
                parts[name][int(at, 16)] = " ".join(text.split())
                self.ends[int(at, 16)] = int(at, 16) + len(raw.split())
                is_reached = self.falls_through(text)
        self.functions = {}
        for name, body in parts.items():
            if not name.endswith(".cold"):
                self.functions[min(body)] = body | parts.get(name + ".cold", {})
                self.names[min(body)] = "." + name.removesuffix("@plt") if name.endswith("@plt") else name

    @staticmethod
    def falls_through(text):
        callee = re.search(r"^call.*<(\w+)@plt>", text)
        return not re.match("jmp|ret|hlt", text) and not (callee and callee[1] in NO_RETURN)

    def find_references(self):
        for body in self.functions.values():
            table = 0
            for at, text in body.items():
                if direct := re.fullmatch(r"\w+ (\w+) <.*>", text):
                    self.code[at].append(int(direct[1], 16))
                elif operand := re.search(r"# (\w+)", text):
                    self.data[at].append(table := int(operand[1], 16))
                    if text.startswith(("call", "jmp")):
                        self.code[at] += [to for to in self.data.get(table, []) if to in self.imports]
                elif re.fullmatch(r"jmp r\w+", text):
                    for slot in range(table, table + 1024, 4):
                        entry = bytes(self.memory.get(slot + index, 0) for index in range(4))
                        if (case := table + int.from_bytes(entry, "little", signed=True)) not in body:
                            break
                        self.code[at].append(case)

    def successors(self, at, text):
        return sorted({*self.code.get(at, []), *([self.ends[at]] if self.falls_through(text) else [])})

    def name_of(self, address):
        return self.names.get(address, f"loc_{address:X}" if address in self.ends else f"unk_{address:X}")

    def line(self, at, text):
        for to in [*self.data.get(at, []), *self.code.get(at, [])][:1]:
            name = self.name_of(to).replace(".", "_")
            text = re.sub(r"\w+ <.*>$", name, re.sub(r"(\w+ PTR )?\[rip.*?\]", f"cs:{name}", text.split(" #")[0]))
            text += f"; {json.dumps(self.strings[to])}" if to in self.strings else ""
        return text

    def references(self, *places):
        found = [to for at in places for to in [*self.code.get(at, []), *self.data.get(at, [])]]
        return [
            {"addr": hex(to), "name": self.name_of(to), **({"string": self.strings[to]} if to in self.strings else {})}
            for to in found
        ]

    def body_at(self, address):
        return next((body for body in self.functions.values() if address in body), None)

    def blocks(self, body):
        exits = {at: self.successors(at, text) for at, text in body.items() if text[0] == "j"}
        exits |= {at: [] for at, text in body.items() if text[0] != "j" and not self.falls_through(text)}
        targets = {to for places in exits.values() for to in places}
        blocks, start = [], None
        for at, text in body.items():
            start, end = start or at, self.ends[at]
            if at in exits or end in targets or end not in body:
                kind = 2 if text.startswith("ret") else 4 if exits.get(at) == [] and text[0] != "j" else 0
                blocks.append((start, end, kind, exits.get(at, [end])))
                start = None
        blocks += [(to, to, 6, []) for to in sorted(targets - body.keys())]
        return [
            {"start": hex(start), "end": hex(end), "size": end - start, "type": kind, "successors": [*map(hex, after)]}
            for start, end, kind, after in blocks
        ]

    def metadata(self):
        file = self.path.read_bytes() if self.path.exists() else None
        digest, size = (hashlib.sha256(file).hexdigest(), hex(len(file))) if file else ("unavailable", "unavailable")
        return {"path": self.idb_path, "module": self.path.name, "sha256": digest, "filesize": size}

    def server_health(self):
        return {"idb_path": self.idb_path, "imagebase": hex(self.base), "auto_analysis_ready": self.is_ready}

    def get_bytes(self, regions):
        def read(addr, size):
            start = int(addr, 0) - self.base
            return {"addr": addr, "data": " ".join(hex(self.memory.get(start + at, 0)) for at in range(size))}

        return [read(**region) for region in regions]

    def entity_query(self, queries):
        def answer(kind, fields, offset=0, count=0):
            functions = {at: self.name_of(at) for at in self.functions} | self.imports
            found = {"functions": functions, "imports": self.imports, "strings": self.strings, "names": self.names}[
                kind
            ]
            key = "text" if kind == "strings" else "name"
            rows = [{"addr": hex(at), key: text, "is_function": at in self.ends} for at, text in sorted(found.items())]
            rows = [{"kind": kind[:-1], **{field: row[field] for field in fields if field in row}} for row in rows]
            return {"kind": kind, **page(rows, offset, count or 100), "error": None}

        return [answer(**query) for query in queries]

    def analyze_batch(self, queries):
        def answer(addr, include_disasm=False, max_disasm_insns=300, max_blocks=500, **_):
            if not (body := self.functions.get(int(addr, 0))):
                return {"target": addr, "addr": None, "analysis": None, "error": f"no function at {addr}"}
            lines, blocks = [f"{at:x}  {self.line(at, text)}" for at, text in body.items()], self.blocks(body)
            listing = {"lines": lines[:max_disasm_insns], "truncated": len(lines) > max_disasm_insns}
            analysis = {"basic_blocks": blocks[:max_blocks], "basic_blocks_truncated": len(blocks) > max_blocks}
            analysis["disasm"] = listing if include_disasm else None
            return {"target": addr, "addr": addr, "analysis": analysis, "error": None}

        return [answer(**query) for query in queries]

    def xref_query(self, queries):
        edges = [(at, to, "data") for at, places in self.data.items() for to in places]
        for body in self.functions.values():
            edges += [(at, to, "code") for at, text in body.items() for to in self.successors(at, text)]
        rows = defaultdict(list)
        for at, to, kind in edges:
            for direction, here, there in ("from", at, to), ("to", to, at):
                row = {"direction": direction, "addr": hex(there), "from": hex(at), "to": hex(to), "type": kind}
                rows[direction, here].append(row)

        def answer(addr, direction, xref_type="any", offset=0, count=200, include_fn=True):
            found = [row for row in rows[direction, int(addr, 0)] if xref_type in ("any", row["type"])]
            return {"target": addr, "direction": direction, **page(found, offset, min(count, 5000)), "error": None}

        return [answer(**query) for query in queries]

    def basic_blocks(self, addrs, max_blocks=1000, offset=0):
        found = page(self.blocks(self.body_at(int(addrs, 0))), offset, max_blocks)
        cursor = {"next": found["next_offset"]} if found["next_offset"] else {"done": True}
        return [{"addr": addrs, "blocks": found["data"], "cursor": cursor}]

    def disasm(self, addr, max_instructions=5000, offset=0):
        lines = [
            {"addr": f"{at:x}", "instruction": self.line(at, text), **({"refs": refs} if refs else {})}
            for at, text in self.body_at(int(addr, 0)).items()
            for refs in [self.references(at)]
            if at >= int(addr, 0)
        ]
        found = page(lines, offset, max_instructions)
        cursor = {"next": found["next_offset"]} if found["next_offset"] else {"done": True}
        return {"addr": addr, "asm": {"start_ea": addr, "lines": found["data"]}, "cursor": cursor}

    def decompile(self, addr):
        """Only the calls, laid out as Hex-Rays lays out a function."""
        if not self.has_hexrays:
            return {"addr": addr, "code": None, "error": "there is no decompiler"}
        body = self.functions[int(addr, 0)]
        calls = [(at, self.code[at][0]) for at, text in body.items() if text.startswith("call") and self.code.get(at)]
        lines = [f"__int64 __fastcall {self.name_of(int(addr, 0))}(const char *note, int (*a2)(int, int))", "{"]
        lines += ["  char v1[16]; // [rsp+0h] [rbp-18h] BYREF", ""]
        lines += [f"  {self.name_of(to).lstrip('.')}(note, v1); /*{at:#x}*/" for at, to in calls]
        return {"addr": addr, "code": "\n".join([*lines, "}"]), "refs": self.references(*body)}


def preview(value):
    if isinstance(value, dict):
        return {key: preview(inner) for key, inner in value.items()}
    return [preview(inner) for inner in value[:10]] if isinstance(value, list) else value


def tool_result(value):
    structured = value if isinstance(value, dict) else {"result": value}
    return {"content": [{"type": "text", "text": "..."}], "structuredContent": structured, "isError": False}


def tool_error(message):
    return {"content": [{"type": "text", "text": message}], "isError": True}


def reply_to(folder, request, answer):
    """Notes the call, and gives the bytes of its reply, or None to hang up."""
    name = request.get("params", {}).get("name") or request.get("params", {}).get("uri") or request["method"]
    with (folder / "calls").open("a") as calls:
        print(name, file=calls)
    file, fault = folder / "fault", None
    if file.exists() and file.read_text().startswith(name + " "):
        fault = file.read_text().split()[1]
        file.unlink()
    if "id" not in request:
        return b""
    if fault == "late":
        threading.Event().wait(60)
    if fault in ("garbled", "oversized", "crash"):
        return {"garbled": b'{"jsonrpc": \x1b[2J', "oversized": b" " * (9 << 20), "crash": None}[fault]
    elsewhere = {"output_truncated": True, "output_id": "0", "download_url": "file:///output/0.json"}
    wrong = {
        "misshapen": tool_result([{}] * 4),
        "refused": tool_error("that tool is disabled"),
        "elsewhere": {**tool_result([]), "_meta": {"ida_mcp": elsewhere}},
    }
    result = wrong.get(fault) or answer(request["method"], request["params"])
    return json.dumps({"jsonrpc": "2.0", "result": result, "id": request["id"] + (fault == "misnumbered")}).encode()


GREETING = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "ida-pro-mcp"}}


class Handler(BaseHTTPRequestHandler):
    def send(self, status, body, **headers):
        self.send_response(status)
        # The real server ends an error by hanging up.
        for name, value in {**headers, **({"Content-Length": len(body)} if status < 400 else {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        output = self.server.outputs.get(self.path)
        self.send(200, output) if output else self.send(404, b"no such output")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        session = self.server.session
        if self.path != "/mcp" or "Origin" in self.headers or not re.match("127|localhost", self.headers["Host"]):
            self.send(403, b"not served")
        elif session and request["method"] != "initialize" and self.headers["Mcp-Session-Id"] != session:
            self.send(400, b"no session")
        elif (reply := reply_to(self.server.folder, request, self.server.answer)) is not None:
            self.send(200 if reply else 202, reply or b"Accepted", **{"Mcp-Session-Id": session})

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, folder, database, session="a-session", port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.folder, self.database, self.session, self.outputs = folder, database, session, {}
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)

    def answer(self, method, params):
        if method == "initialize":
            return GREETING
        if method == "resources/read":
            value = {"ida://idb/metadata": self.database.metadata(), "ida://idb/segments": self.database.segments}
            return {"contents": [{"uri": params["uri"], "text": json.dumps(value[params["uri"]])}]}
        result = tool_result(getattr(self.database, params["name"])(**params["arguments"]))
        whole = json.dumps(result["structuredContent"])
        if len(whole) <= LONGEST_RESULT:
            return result
        name = str(uuid.uuid4())
        self.outputs[f"/output/{name}.json"] = whole.encode()
        cut = {"output_truncated": True, "output_id": name, "download_url": f"{self.url}/output/{name}.json"}
        return {**preview(result), "_meta": {"ida_mcp": cut}}


class Supervisor:
    """Leaves its worker running, as the real one does, and notes in FOLDER/started what it was given."""

    def __init__(self, folder):
        self.folder = folder

    def answer(self, method, params):
        if method == "initialize":
            return GREETING
        if params["name"] == "idb_open":
            return tool_result(self.idb_open(**params["arguments"]))
        if params["arguments"].pop("database", None) != "only":
            return tool_error("name a database")
        try:
            connection = HTTPConnection("127.0.0.1", self.port)
            connection.request("POST", "/mcp", json.dumps({"id": 1, "method": method, "params": params}))
            return json.load(connection.getresponse())["result"]
        except OSError:
            return tool_error("the worker is gone")

    def idb_open(self, input_path, mode="prefer_headless", idle_ttl_sec=600, init_hexrays=True):
        command = [sys.executable, "-S", __file__, Path(input_path).parent, input_path]
        quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        worker = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True, **quiet)
        started = {"pids": [os.getpid(), worker.pid], "path": input_path, "mode": mode, "environment": dict(os.environ)}
        with (self.folder / "started").open("a") as file:
            print(json.dumps(started), file=file)
        if not (line := worker.stdout.readline()):
            return {"error": "the worker ended early"}
        self.port = int(line)
        return {"success": True, "session": {"session_id": "only", "input_path": input_path}}

    def serve(self):
        for line in sys.stdin:
            if (reply := reply_to(self.folder, json.loads(line), self.answer)) is None:
                sys.exit("a simulated crash")
            sys.stdout.buffer.write(reply and reply + b"\n")
            sys.stdout.flush()


if __name__ == "__main__":
    if sys.argv[2] == "--stdio":
        Supervisor(Path(sys.argv[1])).serve()
    else:
        server = Server(Path(sys.argv[1]), Database(sys.argv[2]), session="")
        print(server.server_port, flush=True)
        server.serve_forever()
