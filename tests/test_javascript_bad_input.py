"""Damaged, extreme and oddly saved scripts: each is handled, or named."""

import base64
import json
import re
import shutil

import pytest

from tests.support.commands import output_of
from tests.support.containers import write_tree

SCRIPT = """// Grüße 🙂
const ENDPOINT = "https://api.example/größe";
function load(key) {
  return fetch(ENDPOINT, { body: key });
}
function start() {
  const greeting = `two
lines`;
  return load(greeting);
}
start();
"""
BEFORE = "function before() { return helper(1); }\nfunction helper(n) { return n + 1; }\n"
AFTER = "\nfunction after() { return helper(2); }\n"


def saved(folder, text, name="script.js"):
    return write_tree(folder, {name: text if isinstance(text, bytes) else text.encode()}) / name


def gaps_of(rea, target, tool="search"):
    """What a reply says that it lacks, as one text."""
    reply = rea.json(tool, target, *(["--kind", "functions"] if tool == "search" else []))
    assert reply["coverage"]["status"] != "complete"
    return json.dumps([reply["coverage"]["gaps"], reply["data"].get("unread")])


def callers_of(rea, target, function):
    return {row["name"] for row in rea.data("function", target, function, "--facets", '["callers"]')["callers"]}


@pytest.mark.parametrize(
    "damage",
    [
        "function broken() { return 1 + * ; }",
        "function broken( { return 1; }",
        "function broken() { if (x) { return 1; }",
        "function broken() { return 'no end; }",
        "function broken() { return [1, 2; }",
        "}}) @@ ## ;",
        "<<<<<<< HEAD\nlet a = 1;\n=======\nlet a = 2;\n>>>>>>> theirs",
    ],
)
def test_a_syntax_error_costs_its_region_and_is_declared(rea, tmp_path, damage):
    script = saved(tmp_path, BEFORE + damage + AFTER)
    assert callers_of(rea, script, "helper") >= {"before", "after"}
    assert re.search("pars|syntax", gaps_of(rea, script))


def test_a_trace_through_a_syntax_error_is_unknown(rea, tmp_path):
    script = saved(tmp_path, BEFORE + "function broken() { return 1 + * ; }\nfunction idle() { return 1; }" + AFTER)
    assert rea.data("trace-call-path", script, "broken", "--goal", "helper")["goal_status"] == "unknown"
    assert rea.data("trace-call-path", script, "idle", "--goal", "helper")["goal_status"] == "not_reached"


def test_a_folder_names_its_damaged_file_alone(rea, tmp_path):
    files = {"sound.js": BEFORE.encode(), "cut.js": SCRIPT.encode()[:110]}
    folder = write_tree(tmp_path / "app", files)
    for tool in ("search", "analyze-javascript-application"):
        gaps = gaps_of(rea, folder, tool)
        assert "cut.js" in gaps
        assert "sound.js" not in gaps
    assert callers_of(rea, folder, "helper") == {"before"}


def test_a_script_that_is_no_text_is_named(rea, tmp_path):
    folder = write_tree(tmp_path / "app", {"sound.js": BEFORE.encode(), "sealed.js": bytes(range(256)) * 8})
    assert "sealed.js" in gaps_of(rea, folder, "analyze-javascript-application")


DEPTH = 100_000
NESTED = {
    "parentheses": "(" * DEPTH + "1" + ")" * DEPTH,
    "arrays": "[" * DEPTH + "]" * DEPTH,
    "objects": "{a:" * DEPTH + "1" + "}" * DEPTH,
    "functions": "() => " * DEPTH + "1",
    "calls": "helper(" * DEPTH + ")" * DEPTH,
    "sums": "'a' + " * DEPTH + "'z'",
    "members": "window" + ".a" * DEPTH,
    "templates": "`${" * DEPTH + "1" + "}`" * DEPTH,
    "elements": "<a>" * DEPTH + "</a>" * DEPTH,
}


@pytest.mark.parametrize("name", NESTED)
def test_very_deep_nesting_costs_itself_alone(rea, tmp_path, name):
    script = saved(tmp_path, f"{BEFORE}function deep() {{ return fetch({NESTED[name]}); }}{AFTER}")
    assert callers_of(rea, script, "helper") >= {"before", "after"}
    assert re.search("deep|nest", gaps_of(rea, script))
    assert "deep" in rea.text("function", script, "deep")


def test_a_long_chain_of_aliases_is_followed_or_declared(rea, tmp_path):
    chain = "".join(f"const a{number + 1} = a{number};\n" for number in range(DEPTH))
    script = saved(tmp_path, f"{BEFORE}const a0 = helper;\n{chain}function far() {{ return a{DEPTH}(); }}")
    assert rea.data("trace-call-path", script, "far", "--goal", "helper")["goal_status"] in ("reached", "unknown")


@pytest.mark.parametrize("filling", ["string", "code"])
def test_a_line_of_ten_megabytes_gives_short_replies(rea, tmp_path, filling):
    middle = {
        "string": f'var blob="{"QUJD" * 2_500_000}";',
        "code": "".join(
            f'function f{number}(a){{return a?"{"x" * 160}":f{number // 2}(a+1)}}' for number in range(50_000)
        ),
    }[filling]
    script = saved(tmp_path, (BEFORE + middle + AFTER).replace("\n", ""))
    assert script.stat().st_size > 10_000_000
    assert callers_of(rea, script, "helper") == {"before", "after"}
    shown = rea.text("function", script, "after")
    assert "helper(2)" in shown
    assert len(shown) < 1000
    for call in (["xrefs", script, "helper"], ["search", script, "--kind", "strings"], ["analyze", script]):
        assert len(rea.text(*call)) < 10_000


SAVED_AS = {
    "mark": SCRIPT.encode("utf-8-sig"),
    "utf-16-le": ("\ufeff" + SCRIPT).encode("utf-16-le"),
    "utf-16-be": ("\ufeff" + SCRIPT).encode("utf-16-be"),
    "crlf": SCRIPT.replace("\n", "\r\n").encode(),
    "notepad": ("\ufeff" + SCRIPT.replace("\n", "\r\n")).encode("utf-16-le"),
}


@pytest.mark.parametrize("in_folder", [False, True])
@pytest.mark.parametrize("way", SAVED_AS)
def test_the_way_a_file_was_saved_changes_nothing(rea, tmp_path, way, in_folder):
    def findings(script):
        target = script.parent if in_folder else script
        calls = [["search", target, "--kind", "strings"], ["function", target, "start"], ["xrefs", target, "fetch"]]
        text = json.dumps([rea.data(*call) for call in calls], ensure_ascii=False)
        # Offsets and sizes count bytes.
        return re.sub(r'0x[0-9a-f]+|"(size|file_offset)": \d+', "", text)

    clean = findings(saved(tmp_path / "clean", SCRIPT))
    assert "https://api.example/größe" in clean
    assert findings(saved(tmp_path / way, SAVED_AS[way])) == clean


SOUND_MAP = {"version": 3, "sources": ["a.ts"], "names": [], "mappings": "AAAA"}
BROKEN_MAPS = {
    "cut": json.dumps(SOUND_MAP)[:30],
    "page": "<html>404 Not Found</html>",
    "digits": json.dumps({**SOUND_MAP, "mappings": "AAAA,!!!!"}),
    "overflow": json.dumps({**SOUND_MAP, "mappings": "/" * 100 + "A"}),
    "source": json.dumps({**SOUND_MAP, "mappings": "AoBAA"}),
    "types": json.dumps({"version": 3, "sources": 7, "names": None, "mappings": []}),
    "sections": json.dumps({"version": 3, "sections": [{"offset": {"line": -1}, "map": 3}]}),
}


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize("name", BROKEN_MAPS)
def test_a_broken_source_map_is_named_and_costs_no_code(rea, tmp_path, name, inline):
    broken = BROKEN_MAPS[name].encode()
    url = "data:application/json;base64," + base64.b64encode(broken).decode() if inline else "app.js.map"
    files = {"app.js": f"{BEFORE}{AFTER}//# sourceMappingURL={url}\n".encode()}
    folder = write_tree(tmp_path / "app", files if inline else {**files, "app.js.map": broken})
    assert callers_of(rea, folder, "helper") == {"before", "after"}
    assert re.search(r"app\.js.*map|map.*app\.js", gaps_of(rea, folder, "analyze-javascript-application"))


def test_empty_and_missing_arguments_are_uses_like_any_other(rea, tmp_path):
    calls = ['fetch("")', "fetch()", "fetch(``)", 'localStorage.getItem("")', 'require("")', 'new Worker("")']
    script = saved(tmp_path, "".join(f"function f{number}() {{ {call}; }}\n" for number, call in enumerate(calls)))
    assert {row["function"]["name"] for row in rea.data("xrefs", script, "fetch")["items"]} == {"f0", "f1", "f2"}
    assert "fetch" in rea.text("analyze-javascript-application", script)


def test_v8_bytecode_is_named(rea, tmp_path):
    folder = write_tree(tmp_path / "app", {"index.js": f'require("./secret.jsc");\n{BEFORE}'.encode()})
    compiler = "fs.writeFileSync('secret.jsc', new vm.Script(process.argv[1]).createCachedData())"
    output_of("node", "-e", compiler, "--", SCRIPT, cwd=folder)
    for tool in ("search", "analyze-javascript-application"):
        assert re.search(r"secret\.jsc.*bytecode|bytecode.*secret\.jsc", gaps_of(rea, folder, tool))
    alone = rea.run("search", folder / "secret.jsc", "--kind", "functions")
    assert "bytecode" in alone.stdout + alone.stderr


def test_missing_unpacked_members_are_named(rea, tmp_path):
    main = 'const { more } = require("./more.js"), addon = require("./fast.node");\n'
    main += f"function start() {{ more(); addon.run(); }}\n{BEFORE}"
    files = {"main.js": main.encode(), "more.js": b"exports.more = () => 1;", "fast.node": b"\x7fELF"}
    archive = tmp_path / "app.asar"
    output_of("asar", "pack", write_tree(tmp_path / "app", files), archive, "--unpack", "{more.js,*.node}")
    shutil.rmtree(tmp_path / "app.asar.unpacked")
    for tool in ("search", "analyze-javascript-application"):
        gaps = gaps_of(rea, archive, tool)
        assert "more.js" in gaps
        assert "fast.node" in gaps
    assert callers_of(rea, archive, "helper") == {"before"}
    assert rea.data("trace-call-path", archive, "start", "--goal", "helper")["goal_status"] == "unknown"
