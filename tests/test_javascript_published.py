"""Code as npm has it, against Acorn and eslint-scope."""

import random
import re

import pytest

from tests.support.javascript import PACKAGES, Analysed, failures_in, parsed_by_acorn

EDITOR = PACKAGES / "electron-markdown-editor"
FILES = {
    "jquery": "jquery/dist/jquery.js",
    "jquery-minified": "jquery/dist/jquery.min.js",
    "react-dom": "react-dom/cjs/react-dom-client.production.js",
    "monaco-editor": "monaco-editor/min/vs/editor-*.js",
    "typescript": "typescript/lib/typescript.js",
    "electron-app": "electron-markdown-editor/dist/assets/index-*.js",
}
SAMPLED_FUNCTIONS = 100


def check_bindings(script, oracle):
    """Each use of an outer function's variable leads to its declaration, and no identifier leads to another's."""
    starts, uses, variables = {start for start, _ in oracle["functions"]}, {}, set()
    for at, declarations, functions, is_captured in oracle["bindings"]:
        # In `x => 1` the function has the address of the x, and the variable has the next.
        own = {declaration + (declaration in starts) for declaration in declarations}
        uses[at] = (own | set(functions), is_captured)
        variables |= own
    small = [(start, end) for start, end in oracle["functions"] if end - start < 5000]
    checked = 0
    for start, end in random.Random(9).sample(small, SAMPLED_FUNCTIONS):
        found = {}
        for inner in (at for at, _ in small if start <= at < end):
            for row in script.data("xrefs", symbol=script.name(("", inner)), direction="from")["items"]:
                if to := script.place(row["to"]["address"]):
                    found.setdefault(script.place(row["address"])[1], set()).add(to[1])
        for at in filter(uses.__contains__, range(start, end)):
            (right, is_captured), targets = uses[at], found.get(at, set())
            assert targets & variables <= right, f"the identifier at {at} is bound to another variable"
            if is_captured:
                assert targets & right, f"the identifier at {at} is not bound to {right}"
                checked += 1
    assert checked > SAMPLED_FUNCTIONS / 2


@pytest.mark.parametrize("name", FILES)
def test_functions_and_bindings_agree_with_an_independent_parser(serve, name):
    file = max(PACKAGES.glob(FILES[name]), key=lambda path: path.stat().st_size)
    script, oracle = Analysed(serve("--structured"), file, file), parsed_by_acorn(file, with_bindings=True)
    assert failures_in(script.reply("search", kind="functions", pattern="get")["coverage"]) == []
    assert script.starts() == [start for start, _ in oracle["functions"]]
    check_bindings(script, oracle)


@pytest.mark.parametrize("folder", ["jquery", "monaco-editor/esm/vs/base"])
def test_no_script_of_a_package_fails_or_is_left_out(rea, folder):
    root = PACKAGES / folder
    reply = rea.json("search", root, "--kind", "functions", "--all")
    assert failures_in(reply["coverage"]) == []
    scripts = {str(file.relative_to(root)) for file in root.rglob("*.js")}
    assert len(scripts) > 100
    listed = {row["member"] for row in reply["data"]["items"] + reply["data"].get("copies", [])}
    assert scripts <= listed


def test_a_published_electron_app_has_every_channel_paired(rea):
    channels = re.findall(r"ipcRenderer\.(?:invoke|on)\('(.*?)'", (EDITOR / "preload.js").read_text())
    assert len(channels) == 13
    for channel in channels:
        rows = rea.data("xrefs", EDITOR, f"ipc:{channel}")["items"]
        ends = ("preload.js", "app.js") if ":" in channel else ("app.js", "preload.js")
        assert {(row["kind"], row["member"]) for row in rows} == set(zip(("write", "read"), ends, strict=True)), channel
