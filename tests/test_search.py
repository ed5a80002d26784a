import itertools
import re

import pytest

from tests.support.commands import output_of
from tests.support.containers import write_tree
from tests.support.programs import build_source


def users(hit):
    return {user["address"] for user in hit["used_by"]}


def test_a_string_comes_with_the_function_that_uses_it(rea, notes):
    [hit] = rea.data("search", notes.stripped, "--pattern", "CHECKSUM Mismatch")["items"]
    assert hit["value"] == "checksum mismatch in note %s\n"
    assert users(hit) == {notes.address["report_bad_checksum"]}


def test_a_use_through_a_table_is_inferred(rea, notes):
    for target in (notes.named, notes.stripped):
        reply = rea.json("search", target, "--pattern", "discard-note")
        [user] = reply["data"]["items"][0]["used_by"]
        assert user["address"] == notes.address["dispatch"]
        assert int(user["via"], 16) == int(notes.address["commands"], 16) + 16
        assert reply["confidence"] == "inferred"


def test_kinds_are_kept_apart_and_an_exact_match_is_first(rea, notes):
    def names(*flags):
        return [hit.get("name") or hit["value"] for hit in rea.data("search", notes.named, *flags)["items"]]

    assert names("--pattern", "remove") == ["remove", "command_remove"]
    assert names("--pattern", "remove", "--kind", "imports") == ["remove"]
    assert names("--pattern", "remove", "--kind", "exports") == []
    assert names("--pattern", "^comm.*s$", "--regex", "--kind", "symbols") == ["commands"]
    assert names("--pattern", "^COMM", "--regex") == []
    assert names("--pattern", "für", "--kind", "strings") == ["Notizen für alle"]
    assert names("--pattern", "command", "--kind", "types") == ["command"]


def test_an_empty_result_says_what_was_examined(rea, notes):
    reply = rea.json("search", notes.stripped, "--pattern", "no such words", "--kind", "strings")
    assert reply["data"] == {"items": [], "total": 0}
    assert "whole file" in [scope["name"] for scope in reply["coverage"]["scope"]]
    assert rea.json("search", notes.stripped, "--kind", "types")["coverage"]["status"] == "unknown"
    assert rea.error("search", notes.stripped, "--kind", "code")["code"] == "invalid_request"


@pytest.mark.parametrize("pattern", [["TRAILING sec"], ["^trail.*t$", "--regex"]])
def test_text_outside_every_string_is_still_found(rea, notes, tmp_path, pattern):
    content = notes.stripped.read_bytes()
    overlay = [b"\xff" * 4 + "trailing secret\0".encode(encoding) for encoding in ("ascii", "utf-16-le", "utf-32-le")]
    (tmp_path / "overlay").write_bytes(content + b"".join(overlay))
    hits = rea.data("search", tmp_path / "overlay", "--pattern", *pattern)["items"]
    assert [(hit["address"], hit["value"]) for hit in hits] == [(None, "trailing secret")] * 3
    assert [int(hit["file_offset"], 16) - len(content) for hit in hits] == [4, 24, 60]


ENCODINGS = {"utf-16-le": "utf16", "utf-32-le": "utf32", "utf-16-be": "utf16be", "utf-32-be": "utf32be"}


@pytest.mark.parametrize(
    "text",
    ["Нет доступа", "鍵 😀 16", "Οδός", "Grüne Äpfel", "Plain words", "\x1b[1mbold", "Get:\r\nhost", "C:\\Папка\\temp"],
)
def test_text_is_found_in_any_form_and_case(rea, notes, tmp_path, text):
    encodings = ENCODINGS | ({"latin-1": "latin1"} if text.startswith("Gr") else {})
    starts = {"program": notes.stripped.read_bytes() + b"\1", "data": b"\0\1"}
    files, expected = {}, []
    for (codec, name), (kind, start) in itertools.product(encodings.items(), starts.items()):
        files[f"{name}.{kind}"] = start + text.encode(codec) + b"\1\1"
        expected.append((f"{name}.{kind}", name, hex(len(start)), text))
    hits = rea.data("search", write_tree(tmp_path / "texts", files), "--pattern", text.upper())["items"]
    assert sorted((hit["member"], hit["encoding"], hit["file_offset"], hit["value"]) for hit in hits) == sorted(
        expected
    )


@pytest.mark.parametrize(
    ("pattern", "gap"),
    [
        (["no such words"], ""),
        (["no s+uch", "--regex"], "a regex"),
        (["Привет"], "code page"),
        (["鍵"], "two bytes"),
        (["é"], "two bytes"),
    ],
)
def test_no_hit_is_complete_only_where_every_spelling_was_tried(rea, notes, tmp_path, pattern, gap):
    folder = write_tree(tmp_path / "texts", {"notes": notes.stripped.read_bytes() + "Привет".encode("cp1251")})
    for target in (folder / "notes", folder):
        reply = rea.json("search", target, "--kind", "strings", "--pattern", *pattern)
        assert (reply["data"]["total"], reply["coverage"]["status"]) == (0, "partial" if gap else "complete")
        assert " ".join(reply["coverage"]["gaps"]).count(gap) == 1


def test_a_hit_in_one_form_hides_neither_another_nor_the_gaps(rea, tmp_path):
    codecs = ["utf-8", "utf-16-le", "utf-16-be"]
    folder = write_tree(tmp_path / "texts", {"all": b"".join(b"\0\1" + "Привет".encode(codec) for codec in codecs)})
    reply = rea.json("search", folder, "--kind", "strings", "--pattern", "ривет")
    assert sorted(hit.get("encoding", "") for hit in reply["data"]["items"]) == ["", "utf16", "utf16be"]
    assert "code page" in " ".join(reply["coverage"]["gaps"])


@pytest.mark.parametrize("name", ["notes.txt", "notes.js"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "latin-1"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_lines_are_found_however_their_file_was_saved(rea, tmp_path, name, codec, ending):
    text = "// für später\n\n// grüne Äpfel\n// und Birnen\nlet a = 1; // Äpfel\n"
    folder = write_tree(tmp_path / "texts", {name: text.replace("\n", ending).encode(codec)})

    def lines(*pattern):
        return [(hit["line"], hit["value"]) for hit in rea.data("search", folder, "--pattern", *pattern)["items"]]

    assert set(lines("äpfel")) == set(lines("Ä.fel$", "--regex")) == {(3, "// grüne Äpfel"), (5, "let a = 1; // Äpfel")}
    assert set(lines("pfel\n// und")) == set(lines(r"pfel\n// und")) == {(3, "// grüne Äpfel")}


def test_a_file_that_is_no_program_is_searched_as_its_error_says(rea, tmp_path):
    (tmp_path / "notes").write_text("first\nsome plain words\n")
    [load] = re.findall("{.*}", rea.error("search", "notes", "--pattern", "plain")["remediation"])
    assert rea.data("search", "notes", "--pattern", "plain", "--load", load)["total"] == 1


def test_a_name_that_no_byte_spells_is_found_in_a_folder(rea, tmp_path):
    source = (
        "struct Cart { int n; bool operator==(unsigned long); }; bool Cart::operator==(unsigned long m) {return m;}"
    )
    (tmp_path / "cart.cpp").write_text(source)
    (tmp_path / "folder").mkdir()
    output_of("g++", "-shared", "-s", "-fPIC", "-o", "folder/cart.so", "cart.cpp")
    unnamed = rea.data("search", "folder/cart.so", "--pattern", "sub_")["items"][0]["name"]
    for pattern in ("Cart::operator==", "operator==", "unsigned long", unnamed, unnamed[1:], unnamed[4:]):
        alone, among = (
            rea.data("search", path, "--pattern", pattern)["items"] for path in ("folder/cart.so", "folder")
        )
        assert [hit["name"] for hit in among] == [hit["name"] for hit in alone] != []


def test_a_string_may_be_asked_for_as_it_was_printed(rea, notes):
    assert rea.data("search", notes.stripped, "--pattern", r"in note %s\n")["total"] == 1


def test_the_tail_of_a_string_has_its_own_users(rea, tmp_path):
    source = """#include <stdio.h>
        [[gnu::noipa]] int whole(void) { return puts("cannot open file") + 1; }
        [[gnu::noipa]] int tail(void) { return puts("open file") + 1; }
        int main(void) { return whole() + tail(); }"""
    program = build_source(tmp_path, "tails.c", source).named

    def hits(*pattern):
        items = rea.data("search", program, "--pattern", *pattern)["items"]
        return [(hit["value"], [(user["name"], user.get("offset")) for user in hit["used_by"]]) for hit in items]

    assert hits("cannot") == [("cannot open file", [("whole", None), ("tail", 7)])]
    assert hits("^open", "--regex") == hits("open file")[:1] == [("open file", [("tail", None)])]
    address = rea.data("search", program, "--pattern", "open file")["items"][0]["address"]
    assert [row["function"]["name"] for row in rea.data("xrefs", program, address)["items"]] == ["tail"]


def test_a_negated_constant_and_one_inside_an_array_are_inferred(rea, tmp_path):
    source = """const unsigned table[] = {1, 2, 3, 0x77073096};
        [[gnu::noipa]] unsigned mix(unsigned n) { return table[n & 3] + 0xdeadbeef; }
        int main(int n, char **words) { return mix(n); }"""
    program = build_source(tmp_path, "mix.c", source)
    for pattern in ("0xdeadbeef", "0x77073096"):
        reply = rea.json("search", program.stripped, "--kind", "constants", "--pattern", pattern)
        assert (users(reply["data"]["items"][0]), reply["confidence"]) == ({program.address["mix"]}, "inferred")


@pytest.mark.parametrize(
    ("flags", "expression"),
    [
        (["48 8b ?? ??"], rb"(?=\x48\x8b..)"),
        (["0x20,0x83,0xB8,0xED"], rb"\x20\x83\xb8\xed"),
        (["4? 89"], rb"(?=[\x40-\x4f]\x89)"),
        ([r"\xff{4,}", "--regex"], rb"\xff{4,}"),
    ],
)
def test_bytes_are_found_where_a_regular_expression_finds_them(rea, notes, flags, expression):
    hits = rea.data("search", notes.stripped, "--kind", "bytes", "--pattern", *flags)["items"]
    expected = [match.start() for match in re.finditer(expression, notes.stripped.read_bytes(), re.DOTALL)]
    assert expected
    assert [int(hit["file_offset"], 16) for hit in hits] == expected


def test_a_search_that_stops_says_so(rea):
    reply = rea.json("search", "/usr/bin/bash", "--kind", "bytes", "--pattern", "00")
    assert reply["data"]["total"] == 10_000
    assert "the search stopped at 10000 hits" in reply["coverage"]["gaps"]


def test_constants_are_found_in_code_and_in_data(rea, notes):
    listing = output_of("objdump", "-d", notes.stripped)
    for pattern, spelled in [("16777619", "0x1000193"), ("0x811C9DC5", "0x811c9dc5"), ("-2128831035", "0x811c9dc5")]:
        hits = rea.data("search", notes.stripped, "--kind", "constants", "--pattern", pattern)["items"]
        assert [hit["address"][2:] for hit in hits] == re.findall(rf"^ +(\w+):.*\${spelled},", listing, re.MULTILINE)
        assert users(hits[0]) == {notes.address["rank_note"]}
    [stored] = rea.data("search", notes.stripped, "--kind", "constants", "--pattern", "0xedb88320")["items"]
    assert stored["address"] == notes.address["polynomials"]


@pytest.mark.parametrize(
    ("kind", "pattern"), [("bytes", "abc"), ("bytes", "text"), ("constants", "1.5"), ("bytes", "")]
)
def test_a_pattern_must_suit_its_kind(rea, notes, kind, pattern):
    assert rea.error("search", notes.named, "--kind", kind, "--pattern", pattern)["code"] == "invalid_request"


def test_a_string_does_not_start_in_the_number_before_it(rea, tmp_path):
    source = """#include <stdio.h>
        const struct { double number; char text[16]; } pair = {100.0, "after a double"};
        int main(void) { return puts(pair.text); }"""
    program = build_source(tmp_path, "pair.c", source).stripped
    assert [hit["value"] for hit in rea.data("search", program, "--pattern", "after a")["items"]] == ["after a double"]
