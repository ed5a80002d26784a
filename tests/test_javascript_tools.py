"""The tools that serve every kind of code, on small JavaScript apps."""

import io
import json
import struct
import zipfile

import pytest

from tests.support.cli import ROOT
from tests.support.commands import output_of
from tests.support.containers import write_tree
from tests.support.programs import build_source

PAGE = b"""<!doctype html>
<script src="renderer.js"></script>
"""
RENDERER = b"""// Marmalade is only in this comment.
function onCopy(text) {
  return window.api.copy(text);
}
function helper() { return 1; }
document.addEventListener("copy", onCopy);
"""
PRELOAD = b"""const { contextBridge, ipcRenderer } = require("electron");
const CHANNEL = "clipboard:write";
contextBridge.exposeInMainWorld("api", {
  copy(text) {
    return ipcRenderer.invoke(CHANNEL, text);
  },
});
"""
MAIN = b"""const { ipcMain, BrowserWindow } = require("electron");
const path = require("path");
const native = require("./build/clip.node");
let copies = 0;
function store(text) {
  copies += 1;
  return native.put(text);
}
function handleWrite(event, text) {
  return store(text + " was copied");
}
function helper() { return 2; }
ipcMain.handle("clipboard:write", handleWrite);
new BrowserWindow({ webPreferences: { preload: path.join(__dirname, "preload.js") } }).loadFile("ui/index.html");
"""
ADDON = """
#include <node_api.h>
#include <unistd.h>
static napi_value put_text(napi_env env, napi_callback_info info) { sync(); return 0; }
NAPI_MODULE_INIT() {
  napi_value function;
  napi_create_function(env, "put", NAPI_AUTO_LENGTH, put_text, 0, &function);
  napi_set_named_property(env, exports, "put", function);
  return exports;
}
"""
FILES = {
    "package.json": b'{"name": "clip", "main": "main.js"}',
    "main.js": MAIN,
    "preload.js": PRELOAD,
    "ui/index.html": PAGE,
    "ui/renderer.js": RENDERER,
    "types.d.ts": b"declare function onlyDeclared(): void;\n",
}


@pytest.fixture(scope="module")
def resources(tmp_path_factory):
    root = tmp_path_factory.mktemp("clip")
    folder = write_tree(root / "app", FILES)
    (folder / "build").mkdir()
    headers = ROOT / "node_modules/node-api-headers/include"
    (root / "clip.c").write_text(ADDON)
    output_of("gcc", "-O2", "-shared", "-fPIC", "-I", headers, "-o", folder / "build/clip.node", root / "clip.c")
    output_of(ROOT / "node_modules/.bin/asar", "pack", folder, root / "resources/app.asar", "--unpack", "*.node")
    return root / "resources"


@pytest.fixture
def app(resources):
    return resources / "app.asar"


def place(row):
    return row.get("member"), row.get("line")


def function_in(rea, target, name):
    return rea.data("function", target, name)["function"]


SCRIPTS = {
    "one call": b'fetch("")',
    "licence": b"/*\n" + b" * Permission is hereby granted to any person.\n" * 2000 + b" */\nvar a = 1;\n",
    "syntax error": b"function good() { return 1; }\nfunction bad( { return 2 +; }\nconst also = () => 3;\n",
    "cut inside a function": b"!function(e){" + b"e.a=function(t){return t+1},e.b=[1,2];" * 900 + b"}(x)",
    "data": b"module.exports = [" + b'{"a": "two words"},\n' * 2000 + b"];",
    "typescript": b"interface A { b: string }\nexport function f(a: A): string { return a.b; }\n",
    "jsx": b'import React from "react";\nexport default () => <p>Some plain words here</p>;\n',
    "page": b"<html><body><SCRIPT>go()</SCRIPT></body></html>",
    "runtime line": b"#!/usr/bin/env node\nx = 1\n",
    "latin-1": b'var name = "caf\xe9";\nconsole.log(name);\n',
}
OTHERS = {
    "prose": b"Let the function run (twice), and import the results.\nIt is a class of its own.\n",
    "c": b'#include <stdio.h>\nconst int n = 1;\nint main(void) {\n  printf("hi");\n  return 0;\n}\n',
    "python": b"import os\n\ndef main():\n    print(os.getcwd())\n\nclass A:\n    pass\n",
    "shell": b'export A=1\nif [ -f x ]; then\n  echo "hi"\nfi\n',
    "shell line": b"#!/bin/sh\nrun()\n",
    "json": b'{"name": "a", "list": [1, 2], "code": "f(x)"}',
    "settings": b"a=1\nb.c=d\n",
    "page with no script": b"<html><body>f(x)</body></html>",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_is_known_by_its_content(rea, tmp_path, name):
    (tmp_path / "file").write_bytes(SCRIPTS[name])
    assert rea.data("analyze", tmp_path / "file")["format"] == "javascript"


@pytest.mark.parametrize("name", OTHERS)
def test_other_text_is_no_script_whatever_its_name(rea, tmp_path, name):
    (tmp_path / "file.js").write_bytes(OTHERS[name])
    assert rea.error("analyze", tmp_path / "file.js")["code"] == "unsupported_target"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "utf-16-be"])
def test_files_read_the_same_however_they_were_saved(rea, tmp_path, encoding):
    mark = "" if encoding.endswith("sig") else "\ufeff"
    saved = (mark + MAIN.decode().replace("\n", "\r\n")).encode(encoding)
    folder = write_tree(tmp_path / "app", {"main.js": saved, "plain.js": MAIN})
    expected = rea.pseudocode(folder / "plain.js", "store")
    assert "native.put(text)" in expected
    assert rea.pseudocode(folder / "main.js", "store") == rea.pseudocode(folder, "main.js#store") == expected
    assert function_in(rea, folder, "main.js#store")["line"] == 5


def test_bytecode_is_named(rea, tmp_path):
    folder = write_tree(tmp_path / "app", {"main.js": b"function f() {}\n"})
    write = "fs.writeFileSync(process.argv[1], new vm.Script('function g() {}').createCachedData())"
    output_of("node", "-e", write, folder / "secret.jsc")
    assert "V8 bytecode" in rea.error("analyze", folder / "secret.jsc")["message"]
    assert "secret.jsc" in " ".join(rea.json("function", folder, "f")["coverage"]["gaps"])


def test_listings_show_only_real_members(rea, app, tmp_path):
    members = rea.data("inspect-artifact", app)["members"]
    assert {row["member"]: row["kind"] for row in members} == {**dict.fromkeys(FILES, "text"), "build/clip.node": "elf"}
    overview = rea.data("analyze", app)
    assert [row["member"] for row in overview["members"]] == ["build/clip.node"]
    assert overview["scripts"] == 4
    assert "analyze_javascript_application" in [call["name"] for call in overview["next_calls"]]
    plain = write_tree(tmp_path / "plain", {"a.html": b"<p>hi</p>", "a.json": b"{}", "a.d.ts": b"export {};"})
    assert "scripts" not in rea.data("analyze", plain)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("store", ("main.js", 5)),
        ("copy", ("preload.js", 4)),
        ("renderer.js#helper", ("ui/renderer.js", 5)),
        ("main.js#helper", ("main.js", 12)),
        ("main.js:6:5", ("main.js", 5)),
        ("main.js#10", ("main.js", 9)),
        ("preload.js:4", ("preload.js", 4)),
        ("renderer.js", ("ui/renderer.js", None)),
        ("clip.node#put", (None, None)),
    ],
)
def test_ways_to_name_a_function(rea, app, name, expected):
    found = function_in(rea, app, name)
    assert place(found) == expected
    if found.get("member"):
        assert function_in(rea, app, found["address"]) == found
        assert function_in(rea, app, f"{found['member']}#{found['name']}") == found
    else:
        assert found["name"] == "put_text"


def test_an_ambiguous_name_lists_places_that_are_accepted_back(rea, app):
    candidates = rea.error("function", app, "helper")["details"]["candidates"]
    assert candidates == ["main.js:12:1#helper", "ui/renderer.js:5:1#helper"]
    assert "return 1" in rea.pseudocode(app, candidates[1])
    assert rea.error("function", app, "preload.js#helper")["details"]["near_names"] == candidates
    assert rea.error("function", app, "onlyDeclared")["code"] == "not_found"
    assert "not a function" in rea.error("function", app, "copies")["message"]


def test_a_path_leads_from_the_page_into_the_addon(rea, app):
    [path] = rea.data("trace-call-path", app, "onCopy", "--goal", "put_text")["paths"]
    assert [step["member"] for step in path] == [
        "ui/renderer.js",
        "preload.js",
        "main.js",
        "main.js",
        "build/clip.node",
    ]
    assert [step["site"] for step in path[1:]] == ["ui/renderer.js:3", "preload.js:5", "main.js:10", "main.js:7"]
    for step, code in zip(
        path[1:], ["api.copy(text)", "invoke(CHANNEL", "store(text", "native.put(text)"], strict=True
    ):
        assert code in step["code"]
    assert (path[2]["kind"], path[2]["channel"]) == ("message", "ipc:clipboard:write")
    text = rea.text("trace-call-path", app, "onCopy", "--goal", "sync")
    assert "native.put(text)" in text
    assert len(text) < 1800


def test_the_callers_of_a_native_function_include_scripts(rea, resources):
    reached = rea.data("trace-call-path", resources, "put_text", "--direction", "callers")["functions"]
    assert ("app.asar!ui/renderer.js", 2) in map(place, reached)
    calls = [row for row in rea.data("xrefs", resources, "put_text")["items"] if row["kind"] == "call"]
    assert list(map(place, calls)) == [("app.asar!main.js", 7)]
    leads = [row["to"] for row in rea.data("xrefs", resources, "store", "--direction", "from")["items"]]
    assert ("put_text", "app.asar!build/clip.node") in [(row.get("name"), row.get("member")) for row in leads]


@pytest.mark.parametrize(
    ("start", "status"),
    [
        ("function start() { return plain(); }", "not_reached"),
        ("function start(f) { return f(); }", "unknown"),
        ("function start() { return eval('goal()'); }", "unknown"),
        ("const o = { get x() { return goal(); } };\nfunction start(p) { return p.x; }", "unknown"),
        ("const o = { toString() { return goal(); } };\nfunction start(p) { return p + ''; }", "unknown"),
    ],
)
def test_not_reached_allows_for_calls_that_are_not_written(rea, tmp_path, start, status):
    (tmp_path / "a.js").write_text("function goal() { return 1; }\nfunction plain() { return 2; }\n" + start)
    assert rea.data("trace-call-path", tmp_path / "a.js", "start", "--goal", "goal")["goal_status"] == status


@pytest.mark.parametrize("pattern", ["copy", "clipboard:write", "marmalade", "helper", "main.js"])
def test_search_finds_every_line_that_has_the_text(rea, app, pattern):
    hits = rea.data("search", app, "--pattern", pattern)["items"]
    lines = {
        (name, number)
        for name, text in FILES.items()
        for number, line in enumerate(text.decode().lower().splitlines(), 1)
        if pattern in line
    }
    assert lines <= set(map(place, hits))
    own = {place(hit) for hit in hits if hit["kind"] != "text"}
    repeats = [hit["kind"] == "text" and place(hit) in own for hit in hits]
    assert repeats == sorted(repeats)


def test_uses_of_strings_variables_and_channels(rea, app):
    hits = rea.data("search", app, "--pattern", "clipboard:write", "--kind", "strings")["items"]
    [constant] = [hit for hit in hits if hit["member"] == "preload.js" and hit.get("kind") != "text"]
    assert ("preload.js", 5) in map(place, constant["used_by"])
    variable = rea.json("xrefs", app, "copies")
    assert ("main.js", 6) in map(place, variable["data"]["items"])
    assert "lies inside" not in json.dumps(variable)
    ends = {(row["kind"], *place(row)) for row in rea.data("xrefs", app, "ipc:clipboard:write")["items"]}
    assert ends == {("write", "preload.js", 5), ("read", "main.js", 13)}
    assert place(rea.data("trace-feature", app, "was copied")["functions"][0]) == ("main.js", 9)
    assert "clipboard:write" in rea.text("read-data", app, constant["address"], "--type", "string")


def test_annotations_outlast_other_members_and_reach_reports(rea, tmp_path):
    folder = write_tree(tmp_path / "app", FILES)
    edits = [
        {"function": "main.js#helper", "name": "two", "comment": "a constant"},
        {"address": "copies", "name": "copy_count"},
    ]
    rea.text("annotate", folder, json.dumps(edits))
    (folder / "notes.txt").write_text("later")
    rea.text("annotate", folder, json.dumps([{"function": "store", "comment": "counts"}]))
    assert function_in(rea, folder, "two")["analyst_comment"] == "a constant"
    assert len(rea.data("annotate", folder, "[]")["annotations"]) == 3
    assert "source code" in rea.error("annotate", folder, '[{"function": "store", "remove": true}]')["message"]

    found = rea.json("search", folder, "--pattern", "was copied")
    citations = [{"evidence_id": found["evidence_id"], "quote": "was copied"}]
    rea.text("record-finding", "It adds a suffix", json.dumps(citations))
    rea.text("report", folder, "--output", tmp_path / "report.md")
    report = (tmp_path / "report.md").read_text()
    assert "function handleWrite" in report
    assert "a constant" in report
    assert "native.put(text)" in rea.text("decompile", folder, "store")


BUILD = (
    'const {ipcMain:A}=require("electron");let B=0;function C(D){return B+=D.length,B}'
    'function E(D){return D.trim()}A.handle("count",(D,F)=>{const G=E(F);if(!G)return null;const H=C(G);'
    'return H>LIMIT?"many":"few"}),A.handle("reset",()=>{B=0});'
)


def minified_build(folder, file, names, limit):
    text = BUILD.replace("LIMIT", limit).translate(dict(zip(map(ord, "ABCDEFGH"), names.split(), strict=True)))
    return write_tree(folder, {file: text.encode()})


def test_builds_with_other_names_differ_in_one_function(rea, tmp_path):
    old = minified_build(tmp_path / "old", "main-a1b2c3.js", "e t n r o i s c", "100")
    new = minified_build(tmp_path / "new", "main-9f8e7d.js", "Qe a l u Zt d f p", "2500")
    compared = rea.data("compare-artifacts", old, new, "--diff")
    [row] = compared["functions"]
    assert (row["status"], row["member"]) == ("changed", "main-9f8e7d.js")
    assert compared["summary"]["unchanged"] == 4
    assert sorted(row["status"] for row in compared["members"]) == ["added", "removed"]
    functions = rea.data("compare-functions", f"{old}#{row['left']}", f"{new}#{row['right']}")
    assert functions["status"] == "changed"
    for diff in compared["diff"], functions["diff"]:
        [removed, added] = [line["text"] for line in diff if line["text"][0] in "+-"]
        assert "100" in removed
        assert "2500" in added
    assert rea.data("compare-functions", f"{old}#n", f"{new}#l")["status"] == "unchanged"


def test_a_native_program_keeps_its_names_beside_scripts(rea, tmp_path):
    root = write_tree(tmp_path / "root", {"www/login.js": b"function check() {}\nfunction submit() {}\n"})
    build_source(
        tmp_path, "httpd.c", "int check(int n) { return n * 3; }\nint main(int n) { return check(n); }", "-O0", "-w"
    )
    (tmp_path / "httpd").rename(root / "httpd")
    native = rea.json("function", root, "check")
    assert native["subject"]["name"] == "root!httpd"
    assert function_in(rea, root, native["data"]["function"]["address"]) == native["data"]["function"]
    assert "main(" in rea.text("decompile", root)
    assert place(function_in(rea, root, "submit")) == ("www/login.js", 2)
    assert place(function_in(rea, root, "login.js#check")) == ("www/login.js", 1)


def test_unpacked_files_count_once_and_are_missed(rea, tmp_path):
    folder = write_tree(tmp_path / "app", {"a.js": b"function packed() {}\n", "b.cjs": b"function outside() {}\n"})
    output_of(ROOT / "node_modules/.bin/asar", "pack", folder, tmp_path / "out/app.asar", "--unpack", "*.cjs")
    assert function_in(rea, tmp_path / "out", "outside")["member"] == "app.asar!b.cjs"
    (tmp_path / "out/app.asar.unpacked/b.cjs").unlink()
    gaps = rea.json("function", tmp_path / "out/app.asar", "packed")["coverage"]["gaps"]
    assert any("b.cjs" in gap and ".unpacked" in gap for gap in gaps)


@pytest.mark.parametrize("header", [struct.pack("<III", 2, 3, 4) + bytes(7), struct.pack("<II", 3, 9) + bytes(9)])
def test_a_chrome_extension_opens_as_its_zip(rea, tmp_path, header):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("worker.js", "function wake() {}\n")
    (tmp_path / "x.crx").write_bytes(b"Cr24" + header + archive.getvalue())
    assert place(function_in(rea, tmp_path / "x.crx", "worker.js#wake")) == (f"@{4 + len(header):#x}!worker.js", 1)
