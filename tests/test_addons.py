"""The exports of Node add-ons, against the compiler's symbols and against Node itself."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.cli import FIXTURES, ROOT
from tests.support.commands import output_of
from tests.support.toolchains import TOOLCHAINS

SOURCES = FIXTURES / "addons"
PACKAGES = ROOT / "node_modules"
NODE_API = f"-I{PACKAGES}/node-api-headers/include -I{PACKAGES}/node-addon-api"
PLAIN = {
    "tableOne": "in_table_first",
    "tableTwo": "in_table_second",
    "stackOne": "on_stack_first",
    "stackTwo": "on_stack_second",
    "propertyName": "renamed",
    "first": "made_first",
    "second": "made_second",
    "loopOne": "in_loop_first",
    "loopTwo": "in_loop_second",
    "loopThree": "in_loop_third",
    "twice": "replacement",
    "outer.inner": "nested",
    "keyed": "keyed",
    "Store": "store_new",
    "Store.open": "store_open",
    "Store.prototype.get": "store_get",
    "Store.prototype.size": "store_size",
}
# Prints the path of each function in an add-on, and what it answers.
ASK_NODE = """
const answers = {};
function visit(owner, path, receiver) {
  for (const [key, { value, get }] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
    const name = [...path, key];
    if (key === "prototype") visit(value, name, new owner());
    else if (key === "constructor") continue;
    else if (get || typeof value === "function") answers[name.join(".")] = (get ?? value).call(receiver);
    if (key !== "prototype" && value instanceof Object) visit(value, name, value);
  }
}
visit(require(process.argv[1]), []);
console.log(JSON.stringify(answers));
"""


def build(folder, toolchain, source, flags, headers=NODE_API):
    link = "-shared"
    if toolchain.format == "mach-o":
        # Unlike the programs that this toolchain is for, an add-on needs an export.
        link = "-bundle -fuse-ld=lld -nostdlib -Wl,-undefined,dynamic_lookup"
    if toolchain.format == "pe":
        names = PACKAGES / "node-api-headers/def/node_api.def"
        output_of(f"{toolchain.binutils}dlltool", "-d", names, "-l", folder / "node.a")
        link += f" {folder / 'node.a'}"
    addon = folder / f"{source.stem}.node"
    return replace(toolchain, link_flags="").build(addon, source, f"{flags} -fPIC {headers}", link)


def exports_of(rea, addon):
    """The rows of the registered functions, and the gaps."""
    reply = rea.json("search", addon, "--kind", "exports", "--all")
    rows = [row for row in reply["data"]["items"] if row["kind"] == "registered"]
    return rows, " ".join(reply["coverage"].get("gaps", []))


def stripped_exports(rea, toolchain, addon):
    """Each export's path with the compiler's name for its function, which rea does not see; and the inferred paths."""
    stripped = addon.with_name("stripped.node")
    output_of("llvm-strip-19", "-x" if toolchain.format == "mach-o" else "--strip-all", addon, "-o", stripped)
    rows, gaps = exports_of(rea, stripped)
    symbols = toolchain.function_starts(addon)
    pairs = sorted((row["value"], symbols[int(row["address"], 16)]) for row in rows)
    return pairs, {row["value"] for row in rows if "confidence" in row}, gaps


def written(rea, folder, body):
    source = folder / "written.c"
    source.write_text(
        "#include <node_api.h>\n#include <stdlib.h>\n"
        "static napi_value one(napi_env env, napi_callback_info info) { return 0; }\n"
        "static napi_value two(napi_env env, napi_callback_info info) { abort(); }\n"
        "static void export(napi_env env, napi_value owner, const char* name, napi_callback function) {\n"
        "  napi_value value;\n"
        "  napi_create_function(env, 0, 0, function, 0, &value);\n"
        "  napi_set_named_property(env, owner, name, value);\n"
        "}\n"
        f"NAPI_MODULE_INIT() {{ {body}; return exports; }}\n"
    )
    toolchain = TOOLCHAINS["gcc-x64"]
    return stripped_exports(rea, toolchain, build(folder, toolchain, source, "-O0"))


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O1 -DANNOUNCED"])
@pytest.mark.parametrize(
    "name",
    [
        "gcc-x64",
        "gcc-arm64",
        "clang-x64",
        "clang-arm64",
        "mingw-x64",
        "mach-o-x64",
        "mach-o-arm64",
        "gcc-x86",
        "gcc-thumb",
    ],
)
def test_each_export_leads_to_its_function(rea, tmp_path, name, flags):
    toolchain = TOOLCHAINS[name]
    pairs, inferred, gaps = stripped_exports(rea, toolchain, build(tmp_path, toolchain, SOURCES / "plain.c", flags))
    assert pairs == sorted(PLAIN.items())
    assert not inferred
    assert not re.search("made|export|table of", gaps)


def test_node_finds_the_same_names_and_functions(rea, tmp_path):
    toolchain = TOOLCHAINS["gcc-x64"]
    addon = build(tmp_path, toolchain, SOURCES / "plain.c", "-O2")
    assert dict(stripped_exports(rea, toolchain, addon)[0]) == json.loads(output_of("node", "-e", ASK_NODE, addon))


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("gcc-x64", "-O0 -DNAPI_CPP_EXCEPTIONS"),
        ("clang-x64", "-O2 -DNAPI_DISABLE_CPP_EXCEPTIONS"),
        ("gcc-arm64", "-O2 -DNAPI_CPP_EXCEPTIONS"),
        ("mingw-x64", "-O1 -DNAPI_DISABLE_CPP_EXCEPTIONS -DNAPI_HAS_THREADS=0"),
    ],
)
def test_the_function_behind_a_shared_trampoline_is_found(rea, tmp_path, name, flags):
    toolchain = TOOLCHAINS[name]
    pairs, inferred, _ = stripped_exports(rea, toolchain, build(tmp_path, toolchain, SOURCES / "wrapped.cc", flags))
    own_names = "held_first|held_second|described|templated|store_[a-z]+|ConstructorCallbackWrapper"
    assert sorted((path, re.findall(own_names, symbol)) for path, symbol in pairs) == [
        ("Store", ["ConstructorCallbackWrapper"]),
        ("Store.open", ["store_open"]),
        ("Store.prototype.get", ["store_get"]),
        ("Store.prototype.put", ["store_put"]),
        ("Store.prototype.size", ["store_resize"]),
        ("Store.prototype.size", ["store_size"]),
        ("first", ["held_first"]),
        ("fourth", ["templated"]),  # the trampoline that is made for it alone
        ("second", ["held_second"]),
        ("third", ["described"]),
    ]
    assert not inferred


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_v8_and_nan(rea, tmp_path, flags):
    headers = Path(shutil.which("node")).resolve().parents[1] / "include/node"
    if not (headers / "v8.h").exists():
        pytest.skip("this Node was installed without its headers")
    toolchain = TOOLCHAINS["gcc-x64"]
    addon = build(tmp_path, toolchain, SOURCES / "engine.cc", f"{flags} -std=c++20", f"-I{headers} -I{PACKAGES}/nan")
    pairs, inferred, _ = stripped_exports(rea, toolchain, addon)
    assert [(path, re.findall(r"^_ZL\d+([a-z_]+)", symbol)) for path, symbol in pairs] == [
        ("Store", ["store_new"]),
        ("Store.prototype.get", ["store_get"]),
        ("first", ["direct"]),
        ("second", ["through_nan"]),
    ]
    assert inferred == {"Store", "Store.prototype.get", "second"}


def test_the_exports_may_be_a_function(rea, tmp_path):
    pairs, _, _ = written(rea, tmp_path, "napi_create_function(env, 0, 0, one, 0, &exports)")
    assert pairs == [("module.exports", "one")]


def test_an_export_that_rests_on_an_unknown_condition_is_inferred(rea, tmp_path):
    body = """export(env, exports, "always", one);
        if (getenv("DEBUG")) export(env, exports, "sometimes", two);
        if (getenv("FAST")) export(env, exports, "either", one); else export(env, exports, "either", two)"""
    pairs, inferred, _ = written(rea, tmp_path, body)
    assert pairs == [("always", "one"), ("either", "one"), ("either", "two"), ("sometimes", "two")]
    assert inferred == {"either", "sometimes"}


@pytest.mark.parametrize(
    ("body", "gap"),
    [
        ('export(env, exports, getenv("NAME"), two)', "no export name is known for a function made at 0x"),
        ('export(env, exports, "other", (napi_callback)getenv("CODE"))', "the callback is not known"),
        ('napi_define_properties(env, exports, 1, (void*)getenv("TABLE"))', "a table of properties could not be read"),
        ('((void (*)(napi_value))getenv("CODE"))(exports)', "calls what is not known at 0x"),
        ("for (volatile long turn = 0; turn >= 0; ++turn) continue", "the limit on work was reached"),
        ("abort()", "could not be followed to its end"),
    ],
)
def test_what_cannot_be_read_is_a_gap_and_costs_only_itself(rea, tmp_path, body, gap):
    pairs, _, gaps = written(rea, tmp_path, f'export(env, exports, "sound", one); {body}')
    assert pairs == [("sound", "one")]
    assert gap in gaps


def test_a_helper_that_does_not_end_is_passed_over(rea, tmp_path):
    body = """void spin(void) { for (volatile long turn = 0; turn >= 0; ++turn) continue; }
        spin(); export(env, exports, "after", one)"""
    pairs, inferred, gaps = written(rea, tmp_path, body)
    assert (pairs, inferred) == ([("after", "one")], {"after"})
    assert "code in their set-up that could not be followed" in gaps


def test_another_library_registers_nothing(rea, notes):
    rows, gaps = exports_of(rea, notes.named)
    assert rows == []
    assert "add-on" not in gaps


def test_a_registered_name_is_accepted_in_traces_and_references(rea, tmp_path):
    addon = build(tmp_path, TOOLCHAINS["gcc-x64"], SOURCES / "plain.c", "-O2")
    output_of("strip", addon)
    row = exports_of(rea, addon)[0][0]
    assert rea.data("xrefs", addon, row["value"])["symbol"]["address"] == row["address"]
    assert rea.data("trace-call-path", addon, row["value"])["paths"][0][0]["address"] == row["address"]
