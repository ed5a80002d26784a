"""What value flow sees through, and what it must not claim. Node runs the cases that have a truth to find."""

import json
import subprocess

import pytest

from tests.support.containers import write_tree
from tests.support.javascript import PACKAGES

ELECTRON = 'const { ipcMain, ipcRenderer, contextBridge, BrowserWindow } = require("electron");\n'
HANDLERS = """
function onOpen() { return "onOpen"; }
function onSave() { return "onSave"; }
"""
PLAIN_SENDERS = """
function open() { return ipcRenderer.invoke("file:open"); }
function save() { return ipcRenderer.invoke("file:save"); }
"""
PLAIN_LISTENERS = 'ipcMain.handle("file:open", onOpen); ipcMain.handle("file:save", onSave);\n'
SENDERS = {
    "wrappers": """
        const ask = (channel, ...rest) => ipcRenderer.invoke(channel, ...rest);
        const file = (verb) => ask(`file:${verb}`, 1);
        function open() { return file("open"); }
        function save() { return file("save"); }""",
    "factory": """
        const invoker = (channel) => (...rest) => ipcRenderer.invoke(channel, ...rest);
        const api = { open: invoker("file:open"), save: invoker("file:save") };
        function open() { return api.open(1); }
        function save() { return api.save(2); }""",
    "generated": """
        const api = {};
        for (const verb of ["open", "save"]) api[verb] = () => ipcRenderer.invoke("file:" + verb);
        function open() { return api.open(); }
        function save() { return api.save(); }""",
    "class": """
        class Channel { constructor(name) { this.name = name; } ask() { return ipcRenderer.invoke(this.name); } }
        const opener = new Channel("file:open"), saver = new Channel("file:save");
        function open() { return opener.ask(); }
        function save() { return saver.ask(); }""",
    "bound": """
        const { invoke: raw } = ipcRenderer, [, second, third] = [, "file:open", "file:save"];
        const opener = raw.bind(ipcRenderer, second);
        function open() { return opener(); }
        function save() { return raw.apply(ipcRenderer, [third]); }""",
}
LISTENERS = {
    "entries": """
        const table = { "file:open": onOpen, "file:save": onSave };
        for (const [channel, handler] of Object.entries(table)) ipcMain.handle(channel, (event) => handler(event));""",
    "map": """
        new Map([["file:open", onOpen], ["file:save", onSave]]).forEach((run, name) => ipcMain.handle(name, run));""",
    "options": """
        function register(route) { ipcMain.handle(route.channel, route.run); }
        register({ channel: "file:open", run: onOpen });
        register({ channel: "file:save", run: onSave });""",
    "subclasses": """
        class Service {
          constructor(name) { this.name = name; }
          listen() { ipcMain.handle(this.name, () => this.run()); }
        }
        class Opener extends Service { constructor() { super("file:open"); } run() { return onOpen(); } }
        class Saver extends Service { constructor() { super("file:save"); } run() { return onSave(); } }
        new Opener().listen();
        new Saver().listen();""",
}
PROGRAMS = {
    **{name: PLAIN_LISTENERS + text for name, text in SENDERS.items()},
    **{name: PLAIN_SENDERS + text for name, text in LISTENERS.items()},
}
STAND_IN = """
const table = {};
const electron = {
  ipcMain: { handle: (name, run) => (table[name] = run) },
  ipcRenderer: { invoke: (name) => table[name]() },
};
const run = new Function("require", process.argv[1] + "; return { open: open(), save: save() };");
console.log(JSON.stringify(run(() => electron)));
"""
AS_ES5 = """
const options = { compilerOptions: { target: "es5", downlevelIteration: true } };
console.log(require(process.argv[1]).transpileModule(process.argv[2], options).outputText);
"""


def node(script, *arguments):
    return subprocess.check_output(["node", "-e", script, *map(str, arguments)], text=True)


def saved(folder, text):
    (folder / "app.js").write_text(text)
    return folder / "app.js"


def status(rea, target, start, goal):
    return rea.data("trace-call-path", target, start, "--goal", goal)["goal_status"]


def app_map(rea, target):
    return rea.data("analyze-javascript-application", target, "--detail", "complete")


def names(rows):
    return sorted((row["name"] for row in rows), key=str)


@pytest.mark.parametrize(("name", "as_es5"), [*((name, False) for name in PROGRAMS), ("factory", True)])
def test_a_sender_reaches_the_handler_that_it_runs_and_no_other(rea, tmp_path, name, as_es5):
    text = ELECTRON + HANDLERS + PROGRAMS[name]
    if as_es5:
        text = node(AS_ES5, PACKAGES / "typescript", text)
    script = saved(tmp_path, text)
    for sender, ran in json.loads(node(STAND_IN, text)).items():
        start = f"{text[: text.index(f'function {sender}(')].count(chr(10)) + 1}"
        reached = {goal for goal in ("onOpen", "onSave") if status(rea, script, f"{start}:20", goal) == "reached"}
        assert reached == {ran}, sender


@pytest.mark.parametrize(
    "text",
    [
        "class A { x = goal(); } class B extends A {} function start() { new B(); }",
        "const o = { f: other }; o[['f'].join()] = goal; function start() { o.f(); }",
        "const list = [other]; list.unshift(goal); function start() { list[0](); }",
        "const [, second] = [, goal, other]; function start() { second(); }",
        "const table = { a: goal }; function start() { ({ then: (f) => f() }).then(table[['a'].join()]); }",
        "const o = { useState() { goal(); } }; function start() { o.useState(); }",
    ],
)
def test_what_runs_is_never_called_unreachable(rea, tmp_path, text):
    text = "function goal() { console.log('ran'); }\nfunction other() {}\n" + text
    assert node(text + "; start();") == "ran\n"
    assert status(rea, saved(tmp_path, text), "start", "goal") != "not_reached"


@pytest.mark.parametrize(
    "text",
    [
        'ipcRenderer.invoke(process.argv[2] || "file:open");',
        'function ask(verb) { ipcRenderer.invoke("file:" + (verb || "open")); }',
        """const ask = (channel) => ipcRenderer.invoke(channel);
           contextBridge.exposeInMainWorld("api", { ask: (channel) => ask(channel) });
           window.api.ask("file:open");""",
    ],
)
def test_a_channel_that_may_be_another_is_also_unresolved(rea, tmp_path, text):
    found = app_map(rea, saved(tmp_path, ELECTRON + HANDLERS + PLAIN_LISTENERS + text))
    assert [row["channel"] for row in found["channels"]] == ["file:open"]
    assert len(found["unresolved"]) == 1


def test_a_message_to_one_window_does_not_reach_another(rea, tmp_path):
    def window(name):
        return f"""const {name} = new BrowserWindow({{ webPreferences: {{ preload: __dirname + "/{name}.js" }} }});
                   {name}.loadFile("{name}.html");\n"""

    files = {"main.js": ELECTRON + window("a") + window("b") + 'function tell() { a.webContents.send("news"); }'}
    for name in "ab":
        files[f"{name}.js"] = ELECTRON + f'ipcRenderer.on("news", function hear_{name}() {{}});'
        files[f"{name}.html"] = "<script>1</script>"
    folder = write_tree(tmp_path / "app", {name: text.encode() for name, text in files.items()})
    assert [status(rea, folder, "tell", goal) == "reached" for goal in ("hear_a", "hear_b")] == [True, False]


def test_every_listener_of_a_channel_is_reached(rea, tmp_path):
    text = "".join(f'ipcMain.on("news", function h{number}() {{}});\n' for number in range(70))
    script = saved(tmp_path, ELECTRON + text + 'function tell() { ipcRenderer.send("news"); }')
    callees = rea.data("function", script, "tell", "--all")["callees"]
    assert sum(row.get("kind") == "message" for row in callees) == 70


def test_routes_and_endpoints_have_their_prefixes(rea, tmp_path):
    text = """
        const express = require("express"), app = express(), users = express.Router();
        users.get("/:id", () => {});
        app.use("/api/users", users);
        app.route("/book").post(() => {});
        app.get(["/x", "/y"], () => {});
        require("axios").create({ baseURL: "https://example.test/v1" }).get("/notes");
        fetch(new URL("/q", "https://example.test/a/b"));
        localStorage.token = localStorage["theme"];
        chrome.storage.local.set({ count: 1 });"""
    found = app_map(rea, saved(tmp_path, text))
    assert names(found["routes"]) == ["/api/users/:id", "/book", "/x", "/y"]
    assert names(found["endpoints"]) == ["https://example.test/q", "https://example.test/v1/notes"]
    assert names(found["storage"]) == ["count", "theme", "token"]


def test_only_an_add_on_has_exports(rea, tmp_path):
    text = 'require("./x.node").nodeCount().toFixed(); require("process").versions.node.split(".");'
    assert [row["exported"] for row in app_map(rea, saved(tmp_path, text))["addons"]] == ["nodeCount"]


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        ("function f(a, b) { return () => X; }", "a", "b"),
        ('import { X as r } from "fs"; export function f(x) { return r(x); }', "readFileSync", "unlinkSync"),
        ('const url = "X"; function f() { return fetch(url); }', "https://a.test", "https://b.test"),
    ],
)
def test_a_function_changes_with_what_its_names_stand_for(rea, tmp_path, text, one, other):
    for name, word in (("one.js", one), ("other.js", other)):
        (tmp_path / name).write_text(text.replace("X", word))
    assert rea.data("compare-functions", f"{tmp_path}/one.js#f", f"{tmp_path}/other.js#f")["status"] == "changed"


LOOPS = {
    "one is never called": 'for (const [key, run] of [["x", a], ["y", b]]) table[key] = () => run();',
    "by name": "for (const key in handlers) table[key] = () => handlers[key]();",
    "one variable for all": 'for (var key of ["x", "y"]) table[key] = () => handlers[key]();',
    "in a list": "const list = []; for (const run of [a, b]) list.push(() => run()); table.x = () => list[0]();",
}


@pytest.mark.parametrize("loop", LOOPS)
def test_a_closure_made_in_a_loop_surely_reaches_only_what_node_runs(rea, tmp_path, loop):
    (tmp_path / "loop.js").write_text(
        f"""function a() {{ console.log("a"); }} function b() {{ console.log("b"); }}
        const table = {{}}, handlers = {{ x: a, y: b }};
        {LOOPS[loop]}
        function main() {{ table.x(); }}
        main();"""
    )
    ran = subprocess.run(["node", "loop.js"], capture_output=True, text=True, check=True).stdout.strip()
    replies = {goal: rea.json("trace-call-path", "loop.js", "main", "--goal", goal) for goal in "ab"}
    assert replies[ran]["data"]["goal_status"] != "not_reached"
    other = replies["b" if ran == "a" else "a"]
    assert other["data"]["goal_status"] != "reached" or other["confidence"] == "inferred"
