"""The tools on WebAssembly that is built here."""

import re

import pytest

from tests.support.wasm import PACKAGES, SOURCES, assemble, compile_c, sized

# Each lays out its data, or spells its addresses, in another way.
BUILDS = {
    "plain": [],
    "unoptimised": ["-O0"],
    "compact": ["-Wl,--compress-relocations,--strip-debug,--keep-section=name"],
    "shared memory": ["-matomics", "-mbulk-memory", "-Wl,--shared-memory,--max-memory=131072"],
    "memory64": ["--target=wasm64"],
    "position independent": ["--target=wasm32-emscripten", "-c", "-fPIC", "-fvisibility=hidden"],
}


@pytest.fixture(scope="module")
def licence(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("wasm") / "licence.wasm")


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    return assemble(tmp_path_factory.mktemp("wasm") / "control.wasm", (SOURCES / "control.wat").read_text())


def build(folder, name, *flags):
    path = compile_c(folder / "built.wasm", *BUILDS[name], *flags)
    if "-c" in BUILDS[name]:
        return compile_c(
            folder / "linked.wasm", "-Wl,--experimental-pic,-shared", source=path.rename(folder / "built.o")
        )
    return path


def users(rea, path, text):
    (hit,) = rea.data("search", path, "--kind", "strings", "--pattern", text)["items"]
    return hit["address"], {user["name"] for user in hit["used_by"]}


def callees(reply):
    return {(row["name"], row.get("confidence")) for row in reply["data"]["callees"]}


def test_the_overview(rea, licence):
    data = rea.data("analyze", licence)
    assert (data["format"], data["kind"], data["architecture"]) == ("wasm", "module", "wasm32")
    assert (data["dependencies"], data["stripped"]) == (["host"], False)
    assert "clang 19" in data["toolchain"][0]
    assert {"memory", "__stack_pointer"} < {row["name"] for row in data["wasm_items"]}
    assert {".rodata", "code", "name"} < {row["name"] for row in data["layout"]}


@pytest.mark.parametrize("name", BUILDS)
def test_a_string_leads_to_its_user_and_is_read_at_the_address_in_the_code(rea, tmp_path, name):
    path = build(tmp_path, name)
    address, names = users(rea, path, "accepted")
    assert names == {"welcome"}
    assert f"const {address}" in rea.text("function", path, "welcome", "--facets", "assembly")
    assert rea.data("read-data", path, address, "--type", "string")["items"][0]["value"] == "licence is accepted"
    if name != "position independent":
        assert users(rea, path, "bad checksum")[1] - {"__wasm_init_memory"} == {"refuse"}
    (read,) = (row for row in rea.data("function", path, "count")["references"] if int(row["address"], 16) < 0x10000)
    uses = rea.text("xrefs", path, read["address"])
    assert re.search(r"write.*check_licence|check_licence.*write", uses)


def test_a_number_that_the_linker_did_not_relocate_is_no_address(rea, licence):
    assert not rea.data("function", licence, "buffer_size")["references"]
    assert "return 1030;" in rea.pseudocode(licence, "buffer_size").replace("0x406", "1030")


def test_passive_and_overlapping_segments(rea, control):
    assert users(rea, control, "on demand")[1] == {"copy"}
    assert rea.data("read-data", control, "0x7d0", "--length", 11)["items"][0]["text_preview"] == "OVERWRITTEN"
    assert rea.data("read-data", control, "0x7db", "--type", "string")["items"][0]["value"] == " text here"


def test_an_indirect_call_lists_what_its_table_holds_of_its_type(rea, licence, control, tmp_path):
    assert callees(rea.json("function", licence, "apply")) == {("sum", "inferred"), ("product", "inferred")}
    assert callees(rea.json("function", licence, "rescale")) == {("half", "inferred")}
    assert callees(rea.json("function", control, "fixed")) == {("second", "inferred")}
    assert rea.data("analyze", licence)["analysis"]["unresolved_calls"] == 0
    # The host may put anything in a table that it can reach.
    exported = compile_c(tmp_path / "open.wasm", "-Wl,--export-table")
    assert rea.data("analyze", exported)["analysis"]["unresolved_calls"] == 2


def test_globals_tail_calls_and_names(rea, control, tmp_path):
    assert {row["kind"] for row in rea.data("function", control, "deeper")["references"]} == {"read", "write"}
    assert rea.data("trace-call-path", control, "tail", "--goal", "first")["goal_status"] == "reached"
    source = tmp_path / "names.cpp"
    source.write_text("namespace shop { int total(int a, char b) { return a * b; } }")
    for flags in (["-Wl,--export-all,--no-demangle"], ["-c"]):
        path = compile_c(tmp_path / "names.wasm", *flags, source=source)
        for name in ("total", "_ZN4shop5totalEic"):
            assert rea.data("function", path, name)["function"]["name"] == "shop::total(int, char)"


def test_pseudocode(rea, licence, control):
    assert 'host.log("licence is accepted");' in rea.pseudocode(licence, "welcome")
    check = rea.pseudocode(licence, "check")
    assert re.search(r"if \(checksum\(\w+\) [!=]= (0x5eed1234|1592594996)\)", check)
    loop = rea.pseudocode(licence, "checksum")
    assert "while" in loop
    assert "goto" not in check + loop
    assert re.search(r"depth( = depth \+ 1| \+= 1|\+\+)", rea.pseudocode(control, "deeper"))
    assert re.search(
        r"case 0:\s+return first\(\);.*case 1:\s+return second\(\);", rea.pseudocode(control, "choose"), re.DOTALL
    )
    assert re.search(
        r"try \{\s+host.fail\(\);.*catch \(\w+.*host.note\(9\);\s+throw;",
        rea.pseudocode(control, "guarded"),
        re.DOTALL,
    )
    assert re.search(r"= 3;\s+if \(n\) \{\s+\w+ = 77;|n \? 77 : 3", rea.pseudocode(control, "carry"))
    assert "return tuple(n, 5" in rea.pseudocode(control, "pair")


def test_an_analyst_s_name_shows_in_the_callers(rea, licence):
    rea.text("annotate", licence, '[{"function": "checksum", "name": "hash_key"}]')
    assert "hash_key(" in rea.pseudocode(licence, "check")


def statuses(rea, left, right):
    rows = rea.data("compare-artifacts", left, right)["functions"]
    return {row["name"]: (row["status"], row.get("differs")) for row in rows if row["status"] != "unchanged"}, len(rows)


@pytest.mark.parametrize("name", ["plain", "memory64"])
def test_a_changed_string_is_a_change_and_renumbering_is_none(rea, tmp_path, name):
    old, patched, moved = (
        compile_c(tmp_path / f"{flag}.wasm", *BUILDS[name], f"-D{flag}") for flag in ("OLD", "PATCH", "MOVE")
    )
    assert statuses(rea, old, patched) == ({"welcome": ("changed", ["strings"])}, 12)
    assert statuses(rea, old, moved) == ({"added": ("added", None), "negate": ("added", None)}, 14)
    assert rea.data("compare-functions", f"{old}#welcome", f"{patched}#welcome")["status"] == "changed"
    listings = [rea.data("function", path, "welcome")["assembly"] for path in (old, moved)]
    assert all(before["text"] != after["text"] for before, after in list(zip(*listings, strict=True))[:2])
    assert rea.data("compare-functions", f"{old}#welcome", f"{moved}#welcome")["status"] == "unchanged"


def test_a_guessed_string_keeps_its_number_and_one_in_a_table_is_compared(rea, tmp_path):
    def built(word):
        text = f"""(module (memory 1)
            (data (i32.const 1036) "first */ one\\00{word} one\\00")
            (data (i32.const 1100) "\\01\\00\\00\\02")
            (data (i32.const 1120) "\\0c\\04\\00\\00\\19\\04\\00\\00")
            (func $code (result i32) i32.const 1036)
            (func $pick (result i32) i32.const 1100))"""
        return assemble(tmp_path / f"{word}.wasm", text)

    old, new = built("second"), built("latter")
    assert r'return 1036 /* "first *\/ one" */;' in rea.pseudocode(old, "code")
    compared = rea.data("compare-functions", f"{old}#pick", f"{new}#pick")
    assert [row["facet"] for row in compared["facets"] if row["status"] == "changed"] == ["strings"]
    assert compared["status"] == "changed"


def test_functions_with_no_names_are_not_paired_by_their_numbers(rea, tmp_path):
    old, moved = (compile_c(tmp_path / f"{flag}.wasm", "-Wl,--strip-all", f"-D{flag}") for flag in ("OLD", "MOVE"))
    different, count = statuses(rea, old, moved)
    assert (list(different.values()), count) == ([("added", None)] * 2, 14)


def test_a_component_is_a_container_of_its_modules(rea, licence, tmp_path):
    header = b"\0asm\x0d\0\1\0"
    path = tmp_path / "component.wasm"
    path.write_bytes(header + b"\4" + sized(header + b"\1" + sized(licence.read_bytes())))
    assert rea.data("analyze", path)["format"] == "wasm-component"
    assert users(rea, f"{path}!component0.wasm!module0.wasm", "accepted")[1] == {"welcome"}


GLUE = {
    "bytes": """
const { readFileSync } = require("fs");
const compiled = new WebAssembly.Module(readFileSync(require("path").join(__dirname, "licence.wasm")));
const instance = new WebAssembly.Instance(compiled, { host: { log: console.log } });
function activate(key) { return instance.exports.check(key); }
""",
    "streaming": """
async function activate(key) {
  const { instance } = await WebAssembly.instantiateStreaming(fetch("licence.wasm"), { host: { log() {} } });
  return instance.exports.check(key);
}
""",
    "copied": """
var Module = {};
WebAssembly.instantiateStreaming(fetch("licence.wasm")).then(({ instance }) => {
  Module["_check"] = instance.exports["check"];
  Module["_rescale"] = instance.exports["rescale"];
});
function activate(key) { return Module._check(key); }
""",
    "relocated": """
function relocate(exported) {
  var moved = {};
  for (var name in exported) {
    var value = exported[name];
    if (typeof value == "object") value = value.value;
    moved[name] = value;
  }
  return moved;
}
var table = new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync("licence.wasm"))).exports;
table = relocate(table);
function activate(key) { return table["check"](key); }
""",
    "import": 'import { check } from "./licence.wasm";\nexport function activate(key) { return check(key); }',
}


def traced(rea, target, start, goal):
    data = rea.data("trace-call-path", target, start, "--goal", goal)
    assert data["goal_status"] == "reached", data
    return rea.text("trace-call-path", target, start, "--goal", goal)


@pytest.mark.parametrize("glue", GLUE)
def test_one_trace_leads_from_javascript_into_the_module(rea, licence, tmp_path, glue):
    app = tmp_path / "app"
    app.mkdir()
    (app / "licence.wasm").write_bytes(licence.read_bytes())
    (app / "main.js").write_text(GLUE[glue])
    assert re.search("activate.*check_licence.*checksum", traced(rea, app, "activate", "checksum"), re.DOTALL)
    assert rea.data("trace-call-path", app, "activate", "--goal", "rescale")["goal_status"] != "reached"


@pytest.mark.parametrize(
    ("folder", "files", "start", "goal"),
    [
        (
            "blake3-wasm/dist/wasm/nodejs",
            "blake3_js.js blake3_js_bg.wasm",
            "blake3_js.js#create_hasher",
            "create_hasher",
        ),
        ("blake3-wasm/dist/wasm/web", "blake3_js.js blake3_js_bg.wasm", "blake3_js.js#create_hasher", "create_hasher"),
    ],
)
def test_published_glue_leads_to_its_export(rea, tmp_path, folder, files, start, goal):
    app = tmp_path / "app"
    app.mkdir()
    for name in files.split():
        (app / name).write_bytes((PACKAGES / folder / name).read_bytes())
    assert goal in traced(rea, app, start, f"{files.split()[1]}#{goal}")
