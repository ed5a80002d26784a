import re

import pytest

from tests.support.commands import output_of
from tests.support.programs import build_source

OVERLOADS = """
namespace shop {
struct Cart { int total(int) const; int total(double) const; int clear(); };
[[gnu::noipa]] int Cart::total(int n) const { return n + 1; }
[[gnu::noipa]] int Cart::total(double n) const { return n > 2; }
[[gnu::noipa]] int Cart::clear() { return 3; }
template <class T> [[gnu::noipa]] T twice(T value) { return value * 2; }
}
[[gnu::noipa]] static int helper(int n) { return n * 5; }
extern "C" [[gnu::noipa]] int each(int n) { return n * 7; }
int other(int);
int main(int n, char**) {
  shop::Cart cart;
  return cart.total(n) + cart.total(0.5) + cart.clear() + shop::twice(n) + helper(n) + other(n) + each(n);
}
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    other = "[[gnu::noipa]] static int helper(int n) { return n * 9; }\nint other(int n) { return helper(n) + 1; }"
    (folder / "other.cpp").write_text(other)
    return build_source(folder, "shop.cpp", OVERLOADS, folder / "other.cpp", compiler="g++")


def names(rows):
    return {row["name"] for row in rows}


def test_the_dossier(rea, notes):
    data = rea.data("function", notes.named, "verify_note")
    listing = output_of("objdump", "--disassemble=verify_note", "--no-show-raw-insn", notes.named)
    assert [line["address"][2:] for line in data["assembly"]] == re.findall(r"^ +(\w+):\t", listing, re.MULTILINE)
    assert {line.get("note") for line in data["assembly"]} == {None, "rank_note", "report_bad_checksum", "notes_seen"}
    assert names(data["callers"]) == {"main", "command_add"}
    assert names(data["callees"]) == {"rank_note", "report_bad_checksum"}
    assert {(row["name"], row["kind"]) for row in data["references"]} == {
        ("notes_seen", "read"),
        ("notes_seen", "write"),
    }
    assert data["strings"] == []
    assert data["cfg"][0]["start"] == notes.address["verify_note"]
    assert len(data["cfg"][0]["successors"]) == 2


def test_a_facet_that_was_not_observed_is_null_with_a_reason(rea, notes):
    data = rea.data("function", notes.named, "report_bad_checksum", "--facets", "strings")
    assert [row["value"] for row in data["strings"]] == ["checksum mismatch in note %s\n"]
    assert len(data["facet_availability"]) == 7
    for facet, availability in data["facet_availability"].items():
        assert (
            availability["available"]
            == (facet == "strings")
            == (data[facet] is not None)
            == ("reason" not in availability)
        )


def test_no_callers_is_complete_only_if_the_address_is_never_taken(rea, notes):
    for name, status in [("never_called", "complete"), ("compare_notes", "partial"), ("command_add", "partial")]:
        reply = rea.json("function", notes.stripped, notes.address[name], "--facets", "callers")
        assert (reply["data"]["callers"], reply["coverage"]["status"]) == ([], status)


def test_an_unresolved_call_and_a_cut_listing_are_gaps(rea, notes):
    reply = rea.json("function", notes.named, "dispatch", "--max-instructions", 2)
    assert len(reply["data"]["assembly"]) == 2
    assert reply["data"]["callees"] == []
    assert [("max_instructions" in gap, "unresolved" in gap) for gap in reply["coverage"]["gaps"]] == [
        (True, False),
        (False, True),
    ]


def test_every_spelling_of_an_address_is_accepted(rea, notes):
    entry = int(notes.address["rank_note"], 16)
    spellings = [f"0X{entry:X}", f"{entry:x}h", f"sub_{entry:x}", f"FUN_{entry:08x}", hex(entry + 7), f" {entry:016x} "]
    for spelling in [*spellings, f"sub_{entry:x}+0x7", f"anything@{entry:#x}"]:
        assert rea.data("function", notes.stripped, spelling)["function"]["address"] == hex(entry)


def test_every_printed_name_is_accepted_back(rea, shop):
    for target in (shop.named, shop.stripped):
        for row in rea.data("search", target, "--kind", "functions")["items"]:
            assert rea.data("function", target, row["name"], "--facets", "cfg")["function"]["address"] == row["address"]


def test_a_cpp_name_may_be_given_in_part(rea, shop):
    for text, symbol in [
        ("_ZN4shop4Cart5clearEv", "_ZN4shop4Cart5clearEv"),
        ("shop::Cart::clear", "_ZN4shop4Cart5clearEv"),
        ("clear", "_ZN4shop4Cart5clearEv"),
        ("Cart::total(double) const", "_ZNK4shop4Cart5totalEd"),
        ("shop::twice", "_ZN4shop5twiceIiEET_S1_"),
        ("each", "each"),
    ]:
        assert rea.data("function", shop.named, text)["function"]["address"] == shop.address[symbol]


@pytest.mark.parametrize("text", ["shop::Cart::total", "helper"])
def test_an_ambiguous_name_gives_candidates_that_work(rea, shop, text):
    error = rea.error("function", shop.named, text)
    assert error["code"] == "ambiguous"
    found = {rea.data("function", shop.named, name)["function"]["address"] for name in error["details"]["candidates"]}
    assert len(found) == 2


def test_a_miss_says_why(rea, notes):
    assert rea.error("function", notes.named, "rank_nots")["details"]["near_names"][0] == "rank_note"
    assert "data" in rea.error("function", notes.named, "weights")["message"]
    assert "rebased" in rea.error("function", notes.named, "0x555555555130")["remediation"]


def test_strings_in_a_table_are_inferred(rea, notes):
    rows = rea.data("function", notes.stripped, notes.address["dispatch"])["strings"]
    assert [(row["value"], row["confidence"]) for row in rows] == [
        ("append-note", "inferred"),
        ("discard-note", "inferred"),
    ]


def test_a_shared_name_with_an_offset_is_accepted_back(rea, shop):
    for candidate in rea.error("function", shop.named, "helper")["details"]["candidates"]:
        address = hex(int(candidate.split("@")[1], 16) + 1)
        name = rea.data("read-data", shop.named, address)["name"]
        assert name == candidate + "+0x1"
        assert rea.data("read-data", shop.named, name)["address"] == address
