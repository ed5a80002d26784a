"""DEX files beside dexdump and androguard, and damaged or obfuscated ones."""

import random
import re
import struct
from pathlib import Path

import pytest
from androguard.core.dex import DEX
from loguru import logger

from tests.support.android import to_dex
from tests.support.dex import assemble, disagreements, dumped_methods, patched, smali_class, smali_method

logger.disable("androguard")

KINDS = ["", "-wide", "-object", "-boolean", "-byte", "-char", "-short"]
NUMBERS = ["int", "long", "float", "double"]
OPERATORS = ["add", "sub", "mul", "div", "rem", "and", "or", "xor", "shl", "shr", "ushr"]
BOOTSTRAP = (
    "LAll;->link(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;)"
    "Ljava/lang/invoke/CallSite;"
)
SITE = f'call_site_0("go", (I)V, "recipe", 7, invoke-static@LAll;->target()V)@{BOOTSTRAP}'
INVOKE = "Ljava/lang/invoke/MethodHandle;->invoke([Ljava/lang/Object;)Ljava/lang/Object;, (I)V"


def every_opcode():
    lines = [":top", "nop"]
    for move in ("move", "move-wide", "move-object"):
        lines += [f"{move} v1, v14", f"{move}/from16 v200, v298", f"{move}/16 v290, v298"]
    lines += [f"move-{what} v200" for what in ("result", "result-wide", "result-object", "exception")]
    lines += ["return-void", "return v1", "return-wide v2", "return-object v3", "const/4 v1, -0x8"]
    lines += ["const/16 v1, -0x1234", "const v1, -0x12345678", "const/high16 v1, -0x40800000"]
    lines += ["const-wide/16 v2, -0x2", "const-wide/32 v2, -0x12345678", "const-wide v2, -0x123456789abcdef0L"]
    lines += ["const-wide/high16 v2, 0x4004000000000000L", 'const-string v1, "a"', 'const-string/jumbo v1, "b"']
    lines += ["const-class v1, [[I", "monitor-enter v1", "monitor-exit v1", "check-cast v1, LAll;"]
    lines += ["instance-of v1, v2, LAll;", "array-length v1, v2", "new-instance v1, LAll;", "new-array v1, v2, [J"]
    lines += ["filled-new-array {v1, v2, v3, v4, v5}, [I", "filled-new-array/range {v260 .. v270}, [I"]
    lines += ["fill-array-data v1, :bytes", "throw v1", ":near", "goto :near", "goto/16 :top", "goto/32 :top"]
    lines += ["packed-switch v1, :packed", "sparse-switch v1, :sparse", "cmp-long v1, v2, v200"]
    lines += [f"cmp{bias}-{kind} v1, v2, v200" for bias in "lg" for kind in NUMBERS[2:]]
    for test in ("eq", "ne", "lt", "ge", "gt", "le"):
        lines += [f"if-{test} v1, v2, :top", f"if-{test}z v200, :last"]
    for access in (verb + kind for verb in ("get", "put") for kind in KINDS):
        lines += [f"a{access} v1, v2, v200", f"i{access} v1, v2, LAll;->one:I", f"s{access} v200, LAll;->all:J"]
    for way in ("virtual", "super", "direct", "static", "interface"):
        lines += [f"invoke-{way}{form}, LOther;->f(J[LAll;)V" for form in (" {v1, v2, v3}", "/range {v256 .. v259}")]
    lines += [f"neg-{kind} v1, v2" for kind in NUMBERS] + ["not-int v1, v2", "not-long v1, v2"]
    lines += [f"{one}-to-{other} v1, v2" for one in NUMBERS for other in NUMBERS if one != other]
    lines += [f"int-to-{kind} v1, v2" for kind in ("byte", "char", "short")]
    for name in (f"{one}-{kind}" for kind in NUMBERS for one in OPERATORS[: 11 if kind in NUMBERS[:2] else 5]):
        lines += [f"{name} v1, v2, v200", f"{name}/2addr v1, v2"]
    lines += [f"{one}-int/lit16 v1, v2, -0x123".replace("sub-int/lit16", "rsub-int") for one in OPERATORS[:8]]
    lines += [f"{one}-int/lit8 v1, v200, -0x12".replace("sub", "rsub") for one in OPERATORS]
    lines += [f"invoke-polymorphic{form}, {INVOKE}" for form in (" {v1, v2}", "/range {v256 .. v257}")]
    lines += [f"invoke-custom{form}, {SITE}" for form in (" {v1}", "/range {v256 .. v256}")]
    lines += ["const-method-handle v1, invoke-static@LAll;->target()V", "const-method-type v1, (I)V"]
    lines += [":last", "return-void", ":bytes", ".array-data 1", "0x1t -0x2t 0x3t", ".end array-data"]
    lines += [":packed", ".packed-switch -0x1", ":top", ":last", ".end packed-switch"]
    return "\n".join([*lines, ":sparse", ".sparse-switch", "-0x64 -> :last", "0x3e8 -> :top", ".end sparse-switch"])


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return to_dex(tmp_path_factory.mktemp("gson"), [Path("/usr/share/java/gson.jar")])[0]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return assemble(
        tmp_path_factory.mktemp("small") / "small.dex",
        smali_class(
            "Lp/First;",
            '.field public static motto:Ljava/lang/String; = "nul\\u0000 \\u00e9 \\ud83d\\ude00 lone\\ud800"',
            smali_method("static broken()V", 'const-string v0, "first text"\nif-eqz v0, :end\n:end\nreturn-void'),
            smali_method("static sound()V", "invoke-static {}, Lp/Second;->xxxxx()V\nreturn-void"),
        ),
        smali_class(
            "Lp/Second;",
            smali_method("static xxxxx()V", 'const-string v0, "second text"\nreturn-void'),
            smali_method("static $()V"),
            smali_method("static twin()V"),
            smali_method("static twin()I", "const/4 v0, 0x0\nreturn v0"),
        ),
    )


def items(rea, target, kind, *pattern):
    return rea.data("search", target, "--kind", kind, *(("--pattern", *pattern) if pattern else ()))["items"]


def entry_of(rea, target, function):
    return int(rea.data("function", target, function)["function"]["address"], 16)


def test_every_opcode_is_listed_as_dexdump_lists_it(rea, serve, tmp_path):
    members = smali_method("static all()V", every_opcode(), 300), smali_method("static target()V")
    dex = assemble(tmp_path / "all.dex", smali_class("LAll;", *members))
    methods = dumped_methods(dex)
    assert len({text.split()[0] for text in methods[0].instructions.values()}) == 224
    assert disagreements(serve("--structured"), dex, methods) == []

    dossier = rea.data("function", dex, "All.all()", "--facets", '["assembly", "callees"]')
    listing = {row["text"].split()[0]: row["text"] for row in dossier["assembly"]}
    top = dossier["function"]["address"]
    last = [row["address"] for row in dossier["assembly"] if row["text"] == "return-void"][-1]
    assert listing["packed-switch"].endswith(f"{{-0x1: {top}, 0x0: {last}}}")
    assert listing["sparse-switch"].endswith(f"{{-0x64: {last}, 0x3e8: {top}}}")
    assert listing["fill-array-data"].endswith("{0x1, -0x2, 0x3}")
    assert listing["invoke-custom"].endswith('go(I)V from All.link("recipe", 7, All.target())')
    assert listing["const-method-handle"].endswith("All.target()")
    assert [row["name"] for row in dossier["callees"] if row.get("kind") == "callback"] == ["All.target()"]


def test_a_real_library_is_listed_as_dexdump_lists_it(rea, serve, library):
    methods = dumped_methods(library)
    assert len(methods) > 1000
    ours = [row["mangled"] for row in items(rea, library, "symbols") if row["kind"] == "function"]
    assert sorted(ours) == sorted(method.descriptor for method in methods)
    assert disagreements(serve("--structured"), library, methods) == []


def test_a_real_library_has_the_members_and_literals_that_androguard_finds(rea, library):
    theirs = DEX(library.read_bytes())
    data = {row["mangled"] for row in items(rea, library, "symbols") if row["kind"] == "data"}
    fields = {f"{one.get_class_name()}->{one.get_name()}:{one.get_descriptor()}" for one in theirs.get_encoded_fields()}
    assert data == fields | {one.get_name() for one in theirs.get_classes()}
    assert len(items(rea, library, "types")) == len(theirs.get_classes())

    users = {}
    for method in theirs.get_encoded_methods():
        for instruction in method.get_instructions():
            if instruction.get_name().startswith("const-string") and instruction.get_raw_string():
                users.setdefault(instruction.get_raw_string(), set()).add(method.get_code_off() + 16)
    ours = {row["value"]: row for row in items(rea, library, "strings")}
    assert len(users) > 200
    for text, entries in users.items():
        found = {int(user["address"], 16) for user in ours[text]["used_by"] if "via" not in user}
        assert found == entries or (found < entries and ours[text]["used_by_total"] >= len(entries)), text


def test_every_method_of_a_real_library_has_pseudocode(rea, library):
    text = rea.text("decompile", library)
    assert "was not decompiled" not in text
    assert '"GSON (2.10) cannot handle "' in text


def test_methods_that_differ_only_in_their_result_have_different_names(rea, small, library):
    assert {row["name"] for row in items(rea, small, "functions", "twin")} == {
        "p.Second.twin():int",
        "p.Second.twin():void",
    }
    names = {row["name"] for row in items(rea, library, "functions", "JsonStreamParser.next")}
    assert names == {"com.google.gson.JsonStreamParser.next()", "com.google.gson.JsonStreamParser.next():Object"}


def test_strings_are_read_as_modified_utf8(rea, small):
    assert items(rea, small, "strings", "lone")[0]["value"] == "nul\0 é 😀 lone\\ud800"


@pytest.mark.parametrize("version", ["035", "037", "038", "040"])
def test_each_version_is_read(rea, small, tmp_path, version):
    dex = patched(small, tmp_path / "version.dex", 4, "3s", version.encode())
    assert f"DEX {version}" in rea.data("analyze", dex)["toolchain"]
    assert len(items(rea, dex, "functions")) == 6


def test_a_container_of_version_041_has_the_classes_of_each_header(rea, small, tmp_path):
    """The first header has the first class. The second has the other, and shares every table."""
    data = bytearray(small.read_bytes())
    [classes] = struct.unpack_from("<I", data, 100)
    code = entry_of(rea, small, "xxxxx") - 16
    copy = data[code : code + 24]
    data[4:7] = b"041"
    data += bytes(-len(data) % 4)
    second = len(data)
    members = b"\0\0\x01\0" + bytes([5, 9, (second + 120) & 0x7F | 0x80, (second + 120) >> 7])
    definition = data[classes + 32 : classes + 56] + struct.pack("<II", second + 176, 0)
    data += data[:112] + struct.pack("<II", second + 184, second) + copy + definition + members
    struct.pack_into("<I", data, 32, second)
    struct.pack_into("<I", data, 96, 1)
    struct.pack_into("<I", data, second + 32, 184)
    struct.pack_into("<II", data, second + 96, 1, second + 144)
    (dex := tmp_path / "container.dex").write_bytes(data)
    [callee] = rea.data("function", dex, "sound")["callees"]
    assert int(callee["address"], 16) == second + 136
    assert rea.data("function", dex, callee["name"])["strings"][0]["value"] == "second text"


@pytest.mark.parametrize(
    ("offset", "form", "value", "cause"),
    [
        (0, "B", 0x3E, "0x3e is no opcode"),
        (2, "H", 0xFFFF, "string_ids has no row 65535"),
        (6, "h", -1, "no instruction starts at its target"),
        (-4, "I", 0x7FFFFFFF, "code_item"),
        (-10, "H", 0xFFFF, "at offset"),
    ],
)
def test_a_bad_body_costs_only_its_method(rea, small, tmp_path, offset, form, value, cause):
    dex = patched(small, tmp_path / "bad.dex", entry_of(rea, small, "broken") + offset, form, value)
    reply = rea.json("search", dex, "--kind", "functions")
    assert len(reply["data"]["items"]) == 6
    assert any("p.First" in gap and cause in gap for gap in reply["coverage"]["gaps"]), reply["coverage"]
    assert not rea.data("function", dex, "broken")["facet_availability"]["pseudocode"]["available"]
    assert rea.data("compare-functions", f"{dex}#broken", f"{dex}#broken")["status"] == "unknown"
    assert rea.data("compare-functions", f"{dex}#sound", f"{small}#sound")["status"] == "unchanged"


def test_a_bad_class_costs_only_itself(rea, small, tmp_path):
    [classes] = struct.unpack_from("<I", small.read_bytes(), 100)
    dex = patched(small, tmp_path / "bad.dex", classes + 24, "I", 0xFFFFFF)
    reply = rea.json("search", dex, "--kind", "functions")
    assert len(reply["data"]["items"]) == 4
    assert any(gap.startswith("p.First is not read in full: class_data_item") for gap in reply["coverage"]["gaps"])


def test_a_class_that_extends_itself_is_read(rea, small, tmp_path):
    [classes] = struct.unpack_from("<I", small.read_bytes(), 100)
    dex = patched(small, tmp_path / "loop.dex", classes + 40, "4s", small.read_bytes()[classes + 32 : classes + 36])
    assert rea.data("trace-call-path", dex, "sound", "--goal", "xxxxx")["goal_status"] == "reached"


def test_methods_that_share_a_body_stay_apart(rea, small, tmp_path):
    def stored(function):
        item = entry_of(rea, small, function) - 16
        return bytes([9, item & 0x7F | 0x80, item >> 7])

    assert small.read_bytes().count(stored("xxxxx")) == 1
    (dex := tmp_path / "shared.dex").write_bytes(small.read_bytes().replace(stored("xxxxx"), stored("broken")))
    one, other = (rea.data("function", dex, name) for name in ("broken", "xxxxx"))
    assert one["assembly"] == other["assembly"]
    assert (len(one["callers"]), len(other["callers"])) == (0, 1)
    assert len(items(rea, dex, "strings", "first text")[0]["used_by"]) == 2


def test_a_file_that_is_cut_short_says_so(rea, small, tmp_path):
    (dex := tmp_path / "cut.dex").write_bytes(small.read_bytes()[:-40])
    reply = rea.json("search", dex, "--kind", "functions")
    assert len(reply["data"]["items"]) == 6
    assert "cut short" in reply["coverage"]["gaps"][0]
    dex.write_bytes(small.read_bytes()[:60])
    error = rea.error("search", dex, "--kind", "functions")
    assert (error["code"], "the DEX header" in error["message"]) == ("unsupported_target", True)


def test_random_damage_gives_an_answer_or_a_clear_refusal(rea, small, tmp_path):
    chance = random.Random(10)
    for number in range(25):
        data = bytearray(small.read_bytes())
        for _ in range(6):
            data[chance.randrange(44, len(data))] = chance.choice([0, 1, 0x7F, 0x80, 0xFF])
        (dex := tmp_path / f"{number}.dex").write_bytes(data)
        result = rea.run("decompile", dex)
        assert result.returncode == 0 or "unsupported_target" in result.stderr + result.stdout, number


@pytest.mark.parametrize("name", [b"\n\x1b[2J", b"a#b(+", b" a b ", b"\xe2\x80\xaeab", b"\xed\xa0\x80\xff@", b"\0xxxx"])
def test_every_printed_name_can_be_sent_back(rea, small, tmp_path, name):
    (dex := tmp_path / "obfuscated.dex").write_bytes(small.read_bytes().replace(b"xxxxx", name))
    rows = items(rea, dex, "functions")
    printed = rea.text("search", dex, "--kind", "functions")
    assert not re.search("[\x1b\u202e]", printed + rea.text("decompile", dex))
    assert len({row["name"] for row in rows}) == 6
    for row in rows:
        assert row["name"] in printed
        assert entry_of(rea, dex, row["name"]) == int(row["address"], 16)
