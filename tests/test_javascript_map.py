"""analyze_javascript_application: manifests, resolution against Node, and modules against the bundlers' own lists."""

import codecs
import json
import shutil

import pytest

from tests.support.commands import output_of
from tests.support.javascript import PACKAGES, TOOLS, build_app

TOOL = "analyze-javascript-application"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def imports(rea, target, module):
    return {row["specifier"]: row["module"] for row in rea.data(TOOL, target, "--module", module)["imports"]}


def entries(data):
    return {row["role"]: row["entries"] for row in data["processes"]}


def names(sites):
    return [site["name"] for site in sites]


MANIFESTS = {
    "package.json": {
        "name": "self",
        "exports": {"./own": "./lib/own.js"},
        "imports": {"#a": {"import": "./lib/a.mjs", "default": "./lib/a.js"}, "#p/*": "./lib/*.js", "#dep": "plain"},
    },
    "lib/boxed/package.json": {"main": "start"},
    "lib/stale/package.json": {"main": "gone.js"},
    "node_modules/plain/package.json": {"main": "./dist"},
    "node_modules/@scope/mapped/package.json": {
        "exports": {
            ".": {"browser": "./browser.js", "node": {"import": "./esm.mjs", "require": "./cjs.js"}},
            "./tools/*": "./tools/*.js",
            "./tools/*.js": "./tools/*.js",
            "./tools/deep/*": "./deep/*/index.js",
            "./tools/private/*": None,
            "./list": [{"worker": "./browser.js"}, "./cjs.js"],
        }
    },
    "node_modules/sugar/package.json": {"exports": "./sweet.js", "main": "bitter.js"},
}
SCRIPTS = """lib/own.js lib/a.js lib/a.mjs lib/a/index.js lib/boxed/start.js lib/boxed/index.js lib/stale/index.js
    lib/index.js lib.js app/node_modules/near/index.js"""
INSTALLED = """near/index.js near/far.js single.js plain/dist/index.js plain/extra.js events/index.js sugar/sweet.js
    sugar/bitter.js @scope/mapped/browser.js @scope/mapped/esm.mjs @scope/mapped/cjs.js @scope/mapped/tools/saw.js
    @scope/mapped/tools/private/key.js @scope/mapped/tools/deep/x.js @scope/mapped/deep/x/index.js"""
SPECIFIERS = """../lib/a ../lib/a/ ../lib/a.js ../lib ../lib/ ../lib/boxed ../lib/stale ../lib/none ../../lib.js near
    near/far single plain plain/extra plain/extra.js events events/ node:fs sugar sugar/bitter.js self/own self/lib/a.js
    #a #p/own #dep #none @scope/mapped @scope/mapped/tools/saw @scope/mapped/tools/saw.js @scope/mapped/tools/deep/x
    @scope/mapped/tools/private/key @scope/mapped/list @scope/mapped/cjs.js absent"""


@pytest.fixture
def packages(tmp_path):
    scripts = SCRIPTS.split() + [f"node_modules/{name}" for name in INSTALLED.split()]
    return write(tmp_path / "root", MANIFESTS | dict.fromkeys(scripts, "globalThis.loaded = true;\n"))


def found_by_node(root, script, specifiers, resolve):
    """By specifier, the file from the root, or None."""
    code = f"""console.log(JSON.stringify({json.dumps(specifiers)}.map((name) => {{
        try {{ return {resolve}(name).replace("file://", ""); }} catch {{ return ""; }} }})));"""
    (root / script).write_text(code)
    paths = json.loads(output_of("node", root / script))
    inside = [path.removeprefix(f"{root}/") if path.startswith(f"{root}/") else None for path in paths]
    return {
        name: path if path and (root / path).is_file() else None for name, path in zip(specifiers, inside, strict=True)
    }


def test_require_finds_what_node_does(rea, packages):
    expected = found_by_node(packages, "app/main.js", SPECIFIERS.split(), "require.resolve")
    assert 20 < sum(map(bool, expected.values())) < len(expected)
    write(packages, {"app/main.js": "".join(f"require({json.dumps(name)});\n" for name in expected)})
    assert imports(rea, packages, "app/main.js") == expected


def test_import_finds_what_node_does(rea, packages):
    specifiers = [
        "../lib/a.js?v=2",
        "../lib/%6fwn.js#top",
        "#a",
        "@scope/mapped",
        "@scope/mapped/list",
        "plain",
        "sugar",
    ]
    expected = found_by_node(
        packages, "app/main.mjs", specifiers, "((name) => decodeURI(import.meta.resolve(name)).split(/[?#]/)[0])"
    )
    assert all(expected.values())
    write(packages, {"app/main.mjs": "".join(f"import {json.dumps(name)};\n" for name in specifiers)})
    assert imports(rea, packages, "app/main.mjs") == expected


def test_typescript_imports_name_what_will_be_compiled(rea, tmp_path):
    files = {"main.ts": 'import "./a.js";\nimport "./view";\n', "a.ts": "export const a: number = 1;\n"}
    root = write(tmp_path / "root", files | {"view/index.tsx": "export const view = <p />;\n"})
    assert imports(rea, root, "main.ts") == {"./a.js": "a.ts", "./view": "view/index.tsx"}


EXTENSION = {
    "_locales/en/messages.json": {"title": {"message": "Clipper"}},
    "js/background.js": """chrome.runtime.onMessage.addListener(function store(clip) {
        fetch("https://clips.example/v1/add", { method: "POST", body: clip });
        chrome.storage.local.set({ last: clip });
    });""",
    "js/content.js": 'function clip() { chrome.runtime.sendMessage(document.title); }\naddEventListener("copy", clip);',
    "ui/popup.html": '<!doctype html><script type="module" src="/js/popup.js?v=1"></script>',
    "js/popup.js": 'import { show } from "/js/show.js";\nshow();\n',
    "js/show.js": 'export function show() { return localStorage.getItem("theme"); }\n',
    "ui/js/popup.js": "console.log('not at the root of the extension');\n",
}
EXTENSION_MANIFESTS = {
    2: {"background": {"scripts": ["js/background.js"]}, "browser_action": {"default_popup": "ui/popup.html#main"}},
    3: {"background": {"service_worker": "/js/background.js"}, "action": {"default_popup": "ui/popup.html"}},
}


def extension(folder, version):
    manifest = EXTENSION_MANIFESTS[version] | {
        "manifest_version": version,
        "name": "__MSG_title__",
        "default_locale": "en",
        "permissions": ["storage"],
        "content_scripts": [{"matches": ["<all_urls>"], "js": ["js/content.js"]}],
    }
    return write(folder, EXTENSION | {"manifest.json": manifest})


@pytest.mark.parametrize("version", [2, 3])
def test_extension(rea, tmp_path, version):
    data = rea.data(TOOL, shutil.make_archive(tmp_path / "clipper", "zip", extension(tmp_path / "root", version)))
    assert data["manifest"]["name"] == "Clipper"
    assert (data["manifest"]["permissions"], data["manifest"]["content_script_matches"]) == (
        ["storage"],
        ["<all_urls>"],
    )
    assert entries(data) == {
        "background": ["js/background.js"],
        "content_script": ["js/content.js"],
        "popup": ["ui/popup.html"],
    }
    runs_in = {row["module"]: row["runs_in"] for row in data["modules"]}
    assert (runs_in["js/show.js"], runs_in["ui/js/popup.js"]) == (["popup"], None)
    assert [(names(row["senders"]), names(row["listeners"])) for row in data["messages"]] == [(["clip"], ["store"])]
    assert [(row["name"], row["options"]["method"]) for row in data["endpoints"]] == [
        ("https://clips.example/v1/add", "POST")
    ]
    assert {row["name"] for row in data["storage"]} == {"last", "theme"}


@pytest.mark.parametrize(("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")])
def test_manifest_as_people_save_it(rea, tmp_path, mark, encoding):
    root = extension(tmp_path / "root", 3)
    clean = rea.data(TOOL, root)
    text = (root / "manifest.json").read_text()
    (root / "manifest.json").write_bytes(mark + f"// Clipper\r\n{text[:-1]},\r\n}} // end".encode(encoding))
    saved = rea.data(TOOL, root)
    assert (saved["manifest"], saved["processes"]) == (clean["manifest"], clean["processes"])


@pytest.mark.parametrize(
    ("manifest", "gap"), [('{"main": ', "package.json is not read"), ('{"main": "gone.js"}', 'main "gone.js"')]
)
def test_bad_manifest_is_a_gap(rea, tmp_path, manifest, gap):
    reply = rea.json(TOOL, write(tmp_path / "root", {"package.json": manifest, "app.js": 'fetch("/ping");\n'}))
    assert any(gap in text for text in reply["coverage"]["gaps"])
    assert [row["name"] for row in reply["data"]["endpoints"]] == ["/ping"]


def test_what_is_not_javascript_is_refused(rea, tmp_path):
    for target in ["/usr/bin/gzip", write(tmp_path / "root", {"notes.txt": "Nothing to run.\n"})]:
        assert rea.error(TOOL, target)["code"] == "unsupported_target"


# Each file asks for a URL that is its own path, so that the map shows where its code was taken to be.
PROJECT = {
    "package.json": {"name": "project"},
    "src/index.js": """import { pad } from "tiny"; import { shout } from "@acme/loud";
        import { save } from "./store.js"; import legacy from "./legacy.cjs"; import React from "react";
        window.onload = () => { fetch("/src/index.js"); import("./lazy.js").then((lazy) => lazy.later()); };
        window.parts = [pad, shout, save, legacy.run, React];""",
    "src/store.js": 'export function save() { return fetch("/src/store.js"); }\n',
    "src/lazy.js": 'export function later() { return fetch("/src/lazy.js"); }\n',
    "src/legacy.cjs": 'exports.run = function () { return fetch("/src/legacy.cjs"); };\n',
    "node_modules/tiny/package.json": {"name": "tiny"},
    "node_modules/tiny/index.js": 'exports.pad = function () { return fetch("/node_modules/tiny/index.js"); };\n',
    "node_modules/@acme/loud/package.json": {"name": "@acme/loud"},
    "node_modules/@acme/loud/index.js": 'export const shout = () => fetch("/node_modules/@acme/loud/index.js");\n',
}
OWN_URLS = {f"/{name}" for name in PROJECT if name.startswith("src/")}


def bundle(folder, bundler, *flags):
    """The output, and the files that the bundler says are in it."""
    project = write(folder / "project", PROJECT)
    shutil.copytree(PACKAGES / "react", project / "node_modules/react")
    return project / "out", set(json.loads(output_of("node", TOOLS / "bundle.mjs", project, bundler, *flags)))


@pytest.mark.parametrize(
    "build",
    [
        "esbuild",
        "esbuild minify map",
        "webpack",
        "webpack minify map",
        "webpack node",
        "webpack module",
        "vite map",
        "vite minify map",
    ],
)
def test_modules_are_those_that_the_bundler_lists(rea, tmp_path, build):
    out, inputs = bundle(tmp_path, *build.split())
    data = rea.data(TOOL, out)
    assert {row["module"] for row in data["modules"] if row["origin"] == "own"} == {
        name for name in inputs if name.startswith("src/")
    }
    assert {row["package"] for row in data["packages"]} == {"tiny", "@acme/loud", "react"}
    assert {row["name"] for row in data["endpoints"]} == OWN_URLS
    foreign = {row["name"]: row["package"] for row in data["third_party_uses"] if row["api"] == "fetch" and row["name"]}
    assert foreign == {"/node_modules/tiny/index.js": "tiny", "/node_modules/@acme/loud/index.js": "@acme/loud"}
    for name in inputs & set(PROJECT):
        view = rea.data(TOOL, out, "--module", name)
        assert [row["name"] for row in view["uses"]] == [f"/{name}"]
        if "map" in build:
            assert [line["text"] for line in view["source"]] == PROJECT[name].splitlines()


@pytest.mark.parametrize("bundler", ["esbuild", "webpack", "vite"])
def test_minified_code_is_of_unknown_origin_unless_it_has_a_mark(rea, tmp_path, bundler):
    data = rea.data(TOOL, bundle(tmp_path, bundler, "minify")[0])
    assert [(row["package"], row["confidence"]) for row in data["packages"]] == [("react", "inferred")]
    assert {row["origin"] for row in data["modules"]} == {None}
    assert OWN_URLS | {"/node_modules/tiny/index.js"} <= {row["name"] for row in data["endpoints"]}


def test_webpack_4_tables_count_their_holes(rea, tmp_path):
    runtime = """!function(e){var t={};function n(r){if(t[r])return t[r].exports;var o=t[r]={i:r,l:!1,exports:{}};
        return e[r].call(o.exports,o,o.exports,n),o.l=!0,o.exports}n(n.s=23)}"""
    table = """Array(20).concat([/* 20, unused */,function(e,t){t.url="/right"},function(e,t){t.url="/wrong"},
        function(e,t,n){globalThis.fetch(n(21).url)}])"""
    script = write(tmp_path, {"main.js": f"{runtime}({table});"}) / "main.js"
    fetched = output_of("node", "-e", f"globalThis.fetch = console.log; require({json.dumps(str(script))})").split()
    assert [row["name"] for row in rea.data(TOOL, script)["endpoints"]] == fetched == ["/right"]
    assert [row["module"] for row in rea.data(TOOL, script, "--module", "webpack:21")["importers"]] == ["webpack:23"]


def test_a_path_in_a_comment_does_not_make_a_bundle(rea, tmp_path):
    code = "// src/old/name.js\n\n// node_modules/x/y.js is slow\nvar on;\nfunction init() { if (on) return; on = 1; }"
    data = rea.data(TOOL, write(tmp_path / "root", {"app.js": code}))
    assert [(row["module"], row["origin"]) for row in data["modules"]] == [("app.js", "own")]
    assert "bundlers" not in data
    # It has comments such as `// progress_callbacks.lock`.
    assert "bundlers" not in rea.data(TOOL, PACKAGES / "jquery/dist/jquery.js")


def test_module_view(rea, tmp_path):
    files = {
        "a.js": """export { save as keep } from "./lib/b.js";
            export const [x, y] = [1, 2];
            export default () => import("./c.cjs");""",
        "lib/b.js": 'export function save() { localStorage.setItem("k", 1); }\n',
        "c.cjs": "module.exports = { one() {}, two: 2 };\nexports.three = 3;\n",
    }
    root = write(tmp_path / "root", files)
    views = {name: rea.data(TOOL, root, "--module", name) for name in ["a.js", "b.js", "c.cjs", "save"]}
    assert (views["a.js"]["exports"], views["c.cjs"]["exports"]) == (
        ["keep", "x", "y", "default"],
        ["one", "two", "three"],
    )
    assert [(row["module"], row.get("lazy")) for row in views["a.js"]["imports"]] == [
        ("lib/b.js", None),
        ("c.cjs", True),
    ]
    assert views["b.js"] == views["save"]
    assert (names(views["b.js"]["items"]), views["b.js"]["importers"]) == (
        ["save"],
        [{"module": "a.js", "position": "a.js:1"}],
    )
    assert rea.error(TOOL, root, "--module", "lib/d.js")["code"] == "not_found"


def test_electron_app_fits_one_page_whose_names_can_be_sent_back(rea, serve, tmp_path):
    app = build_app(tmp_path, "esbuild")
    data = rea.data(TOOL, app.asar)
    assert {"main", "preload", "renderer"} <= set(entries(data))
    assert ("checksum", "native/codec.node#checksum_text") in {
        (row["exported"], row["function"]) for row in data["addons"]
    }
    text = rea.text(TOOL, app.asar)
    assert f"channels ({len(data['channels'])}):" in text
    assert f"bridges ({len(data['bridges'])}):" in text
    assert len(data["channels"]) > 10
    sites = [site for row in data["channels"] for site in row["senders"] + row["listeners"]]
    for site in sites[::5]:
        named, placed = (rea.data("analyze-function", app.asar, site[key])["function"] for key in ("name", "position"))
        assert named["address"] == site["address"]
        assert placed["member"].endswith(site["position"].split(":")[0])
    for call in data["next_calls"]:
        assert not serve().call(call["name"], **call["arguments"]).get("isError")
