"""Damage to a module costs only the item concerned."""

import pytest

from tests.support.wasm import compile_c, function_names, leb, module, procedures, section, sized

SOUND = b"\x41\7\x1a"  # i32.const 7, drop


def gaps(reply):
    return " ".join(reply["coverage"].get("gaps", []))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"\x27", "opcode 0x27 is not known"),
        (b"\xfd\xff\x7f", "opcode 0xfd 0x3fff is not known"),
        (b"\x6a", "too few values"),
        (b"\x41\1", "wrong number of values"),
        (b"\x0c\5", "there is no label 5"),
        (b"\x20\3\x1a", "there is no local 3"),
        (b"\x23\3\x1a", "there is no global 3"),
        (b"\x10\x63", "does not declare"),
        (b"\x05", "else is in no block"),
        (b"\x0b\1", "bytes after its end"),
        (b"\x02\x40", "its body at offset"),
        (b"\x41\0\x0e\xff\xff\xff\xff\x0f", "do not fit"),
        (b"\x41\0" * 70_000, "values high"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body(rea, tmp_path, body, cause):
    path = tmp_path / "bad.wasm"
    path.write_bytes(procedures(SOUND + body, b"\x10\0"))
    assert cause in gaps(rea.json("search", path, "--kind", "functions"))
    bad = rea.data("function", path, "func0", "--max-instructions", 5)
    assert bad["assembly"][0]["text"] == "i32.const 7"
    assert cause in bad["facet_availability"]["pseudocode"]["reason"]
    assert "func0();" in rea.text("function", path, "func1")


def test_a_file_that_is_cut_short_keeps_what_came_before(rea, serve, tmp_path):
    whole = compile_c(tmp_path / "whole.wasm")
    entries = [row["address"] for row in rea.data("search", whole, "--kind", "functions")["items"]]
    code = next(row for row in rea.data("analyze", whole)["layout"] if row["name"] == "code")
    server = serve("--structured")
    server.initialize()
    for size in range(11, int(code["address"], 16) % 0x10000 + code["size"], 29):
        path = tmp_path / f"{size}.wasm"
        path.write_bytes(whole.read_bytes()[:size])
        reply = server.reply("search", target=path, kind="functions")
        assert reply["coverage"]["status"] == "partial", size
        assert [row["address"] for row in reply["data"]["items"]] == [
            entry for entry in entries if int(entry, 16) % 0x10000 < size
        ]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (section(7, sized(b"lost") + b"\0\x63"), 'export "lost" is of item 99'),
        (section(6, b"\x55\0\x41\0\x0b"), "0x55 is no value type"),
        (b"\x09" + sized(leb(2**32 - 1)), "element section"),
        (b"\0" + sized(sized(b"name") + b"\1\x7f\1"), "name section"),
        (section(1), "only the first type section"),
        (section(11, b"\0\x42" + leb(2**61) + b"\x0b" + sized(b"far away")), "beyond any memory"),
        (b"\x63\0", "99 is no kind of section"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_section(rea, tmp_path, damage, cause):
    path = tmp_path / "bad.wasm"
    path.write_bytes(procedures(SOUND) + damage)
    assert cause in gaps(rea.json("analyze", path))
    assert rea.data("function", path, "func0")["assembly"][0]["text"] == "i32.const 7"


def test_a_header_that_is_not_known(rea, tmp_path):
    for content, cause in [(b"\0asm\2\0\0\0", "version 0x2"), (b"\0asm\1", "WebAssembly file")]:
        (tmp_path / "bad.wasm").write_bytes(content)
        error = rea.error("analyze", tmp_path / "bad.wasm")
        assert (error["code"], cause in error["message"]) == ("unsupported_target", True)
    (tmp_path / "empty.wasm").write_bytes(module())
    assert rea.data("analyze", tmp_path / "empty.wasm")["analysis"]["functions"] == 0


def test_every_printed_name_can_be_sent_back(rea, tmp_path):
    names = [
        b"$",
        b"same",
        b"same",
        b"\x1b[2J\n",
        b"\xff\xfe",
        "\u202e\u200b".encode(),
        b"",
        b"func6",
        b"a b",
        b"a#b!c",
        b"0x10",
        b" ",
    ]
    path = tmp_path / "names.wasm"
    path.write_bytes(procedures(*[b"\x10\3"] * len(names)) + function_names(*names))
    rows = rea.data("search", path, "--kind", "functions")["items"]
    assert len(rows) == len(names)
    for row in rows:
        assert rea.data("function", path, row["name"])["function"]["address"] == row["address"], row
    assert "\x1b" not in rea.text("function", path, "$")


def test_deep_nesting_and_many_locals_are_answered(rea, tmp_path):
    depth = 100_000
    nested = b"\0" + b"\x02\x40" * depth + b"\x0c" + leb(depth - 1) + b"\x0b" * (depth + 1)
    roomy = b"\1" + leb(2**32 - 1) + b"\x7f\x20" + leb(2**32 - 2) + b"\x1a\x0b"
    path = tmp_path / "deep.wasm"
    path.write_bytes(
        module(section(1, b"\x60\0\0"), section(3, b"\0", b"\0"), section(10, sized(nested), sized(roomy)))
    )
    for name in ("func0", "func1"):
        assert rea.data("function", path, name, "--facets", "pseudocode")["pseudocode"]
