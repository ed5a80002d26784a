"""The limits on JavaScript."""

import pytest

from tests.support.limits import FUNCTIONS, MIB, capped_reply, check, repeated, saved

ELECTRON = 'const { ipcMain, ipcRenderer } = require("electron");\n'


def beside_a_script(start, sizes):
    """A folder with a small script, and files of these sizes."""
    saved("f();", "folder/a.js")
    for name, size in sizes.items():
        saved(start, f"folder/{name}", size)
    return ["search", "folder", *FUNCTIONS]


def script(text):
    return saved(ELECTRON + text, "a.js")


def past_all(name):
    return f"{name} is not read: it passes the limit on all files of its kind"


CASES = {
    "script": ("limit of 256 MiB", lambda: beside_a_script("f();\n" * 9999, {"b.js": 257 * MIB})),
    "source map": ("limit of 256 MiB", lambda: beside_a_script("{", {"a.js.map": 257 * MIB})),
    "all scripts": (past_all("c.js"), lambda: beside_a_script("", {"b.js": 256 * MIB, "c.js": 256 * MIB})),
    "all source maps": (past_all("b.js.map"), lambda: beside_a_script("", {"a.js.map": 1, "b.js.map": 256 * MIB})),
    "all JSON": (past_all("package.json"), lambda: beside_a_script("", {"package.json": 64 * MIB + 1})),
    "syntax": (
        "nested over 3000",
        lambda: ["search", saved("function f() { return " + "f(" * 9000 + ")" * 9000 + "; }", "a.js"), *FUNCTIONS],
    ),
    "lines of a script": (
        "cut at 100000 lines",
        lambda: ["function", saved("function f() {\n" + "  0;\n" * 100_001 + "}\n", "a.js"), "f"],
    ),
    "literal": (
        "x…",
        lambda: ["function", script(f'function f() {{ return "{"x" * 2001}"; }}'), "f", "--facets", "pseudocode"],
    ),
    "callees": (
        "1 indirect call unresolved",
        lambda: ["function", script("let g;" + repeated("g = () => #;", 5) + "function f() { g(); }"), "f"],
    ),
    "steps": (
        "value flow stopped",
        lambda: [
            "search",
            script(
                "const all = {"
                + repeated("a#: {},", 5000)
                + "};"
                + repeated("Object.values(all).forEach(x => x.b#);", 5000)
            ),
            *FUNCTIONS,
        ],
    ),
    "pairs": (
        "stopped at 200000 pairs",
        lambda: [
            "analyze-javascript-application",
            script(repeated('function f#() { ipcRenderer.send("a"); } ipcMain.on("a", () => #);', 450)),
        ],
    ),
}


@pytest.mark.parametrize("limit", CASES)
def test_past_a_limit(rea, limit):
    check(rea, *CASES[limit])


def padding(count):
    return "0;" * count


def wrapper(filling):
    return f"function ask(name) {{ {padding(filling)} ipcRenderer.invoke(name); }}"


def wrappers(depth):
    inner = "".join(f"const w{n + 1} = (name) => w{n}(name);" for n in range(depth - 2))
    return f"const w0 = (name) => ipcRenderer.invoke(name); {inner} const ask = (name) => w{depth - 2}(name);"


CALLERS = 'function open() { ask("open"); } function save() { ask("save"); }'


def loop(filling):
    return f"""const api = {{}};
        for (const name of ["open", "save"]) {{ {padding(filling)} api[name] = () => ipcRenderer.invoke(name); }}
        function open() {{ api.open(); }} function save() {{ api.save(); }}"""


@pytest.mark.parametrize(
    ("within", "past"),
    [
        (wrapper(150) + CALLERS, wrapper(400) + CALLERS),
        (loop(30), loop(150)),
        (wrappers(8) + CALLERS, wrappers(9) + CALLERS),
    ],
    ids=["wrapper", "loop", "nesting"],
)
def test_callers_share_what_they_give(rea, within, past):
    def reply_on(text):
        target = script(text + 'function onSave() {} ipcMain.handle("save", onSave);')
        return capped_reply(rea, "trace-call-path", target, "open", "--goal", "onSave")

    assert reply_on(within)["data"]["goal_status"] != "reached"
    reply = reply_on(past)
    assert (reply["data"]["goal_status"], reply["confidence"]) == ("reached", "inferred")


@pytest.mark.parametrize(("count", "names"), [(4, ["c0", "c1", "c2", "c3"]), (5, [None])])
def test_a_use_of_too_many_names_has_none(rea, count, names):
    target = script("let name;" + repeated('name = "c#";', count) + "ipcRenderer.send(name);")
    data = capped_reply(rea, "analyze-javascript-application", target, "--all")["data"]
    assert [row.get("name") for row in data["unpaired"] + data["unresolved"]] == names
