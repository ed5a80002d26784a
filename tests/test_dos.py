"""16-bit DOS programs, against their linkers' maps and objdump."""

import json
import random
import re
import struct

import pytest

from tests.support import dos, loading
from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.corpus import precision_and_recall
from tests.support.subjects import items

STOCK = FIXTURES / "dos/stock.c"


@pytest.fixture(scope="module", params=["com", "optimised com", "mz"])
def builds(request, tmp_path_factory):
    folder, flags = tmp_path_factory.mktemp("dos"), ["-O"] if request.param == "optimised com" else []
    both = [
        dos.build_com(folder / "old.com", STOCK, *flags),
        dos.build_com(folder / "new.com", STOCK, "-DPATCH", *flags),
    ]
    return [dos.as_mz(program) for program in both] if request.param == "mz" else both


@pytest.fixture(scope="module")
def segmented(tmp_path_factory):
    return dos.build_segmented(tmp_path_factory.mktemp("dos") / "segments.exe")


def users(rea, program, name):
    rows = rea.data("xrefs", program.path, program.at(name))["items"]
    return {(row["kind"], row.get("function", row)["address"]) for row in rows}


def test_a_com_file_is_inferred_from_its_code(rea, tmp_path):
    program = dos.build_com(tmp_path / "stock", STOCK)
    reply = rea.json("analyze", program.path)
    overview = reply["data"]
    assert (overview["kind"], overview["architecture"], reply["confidence"]) == ("COM program", "x86_16", "inferred")
    assert overview["entry_points"] == [{"address": "0x100", "kind": "entry"}]
    assert "inferred to be a COM program" in " ".join(reply["limitations"])
    told = rea.json(
        "read-data", program.path, program.at("sold"), "--length", 2, "--load", json.dumps({"architecture": "x86_16"})
    )
    assert (told["confidence"], told["data"]["items"][0]["hex"]) == ("observed", "0300")


def test_references_go_through_the_data_segment(rea, builds):
    program = builds[0]
    assert {("read", program.at("read_sold")), ("write", program.at("write_sold"))} <= users(rea, program, "sold")
    assert users(rea, program, "prices") == {("read", program.at("price_of"))}
    assert ("address", program.at("apply_doubled")) in users(rea, program, "doubled")
    assert ("pointer", program.at("discount")) in users(rea, program, "negated")
    strings = {
        row["value"]: [user["address"] for user in row["used_by"]] for row in items(rea, program.path, "strings")
    }
    assert strings["hello, stranger\n"] == [program.at("greet")]
    assert program.at("choose") in strings["middle shelf"]
    assert {row["confidence"] for row in rea.data("xrefs", program.path, program.at("sold"))["items"]} == {"inferred"}


def test_a_switch_leads_to_every_case(rea, builds):
    program = builds[0]
    dossier = rea.data("function", program.path, program.at("choose"))
    assert max(len(block["successors"]) for block in dossier["cfg"]) == 9
    called = ["greet", "read_sold", "price_of", "doubled", "negated", "apply_doubled", "strlen", "abs"]
    assert {row["address"] for row in dossier["callees"]} == set(map(program.at, called))


def test_a_listing_has_the_instructions_that_objdump_sees(rea, tmp_path):
    program = dos.build_com(tmp_path / "stock", STOCK)
    lines = rea.data("function", program.path, program.at("main"))["assembly"]
    span = [f"--start-address={program.at('main')}", f"--stop-address={int(lines[-1]['address'], 16) + 1}"]
    listing = output_of("objdump", "-Dw", "-bbinary", "-mi8086", "-Mintel", "--adjust-vma=0x100", *span, program.path)
    expected = re.findall(r"^ +(\w+):\t.*\t(\w+)", listing, re.MULTILINE)
    assert [(line["address"][2:], line["text"].split()[0]) for line in lines] == expected
    assert f"call {program.at('choose')}" in [line["text"] for line in lines]
    assert lines[-1]["text"] == "ret"


def test_a_rewrite_is_held_against_the_original(rea, builds):
    written = re.findall(r"^(?:int|void) (\w+)\(", STOCK.read_text(), re.MULTILINE)
    statuses = {
        name: rea.data("compare-functions", *(f"{build.path}#{build.at(name)}" for build in builds))["status"]
        for name in written
        if name != "added_function"
    }
    assert statuses == {name: "changed" if name.startswith("patched_") else "unchanged" for name in statuses}
    assert len(statuses) == 15


@pytest.mark.parametrize("library", dos.MODELS)
def test_function_starts_agree_with_the_linker(rea, tmp_path, library):
    program = dos.with_whole_library(tmp_path, library)
    assert len(program.starts) > 150
    rows = items(rea, program.path, "functions", "--load", json.dumps({"architecture": "x86_16"}))
    assert min(precision_and_recall(program.starts, rows)) >= 0.97


def test_far_calls_and_pointers_are_relocated(rea, segmented):
    assert {int(row["address"], 16) for row in items(rea, segmented.path, "functions")} == segmented.starts.keys()
    assert users(rea, segmented, "print") == {("call", segmented.at("main"))}
    assert users(rea, segmented, "wrapped") == {("call", segmented.at("print"))}
    assert users(rea, segmented, "on_key") == {("pointer", segmented.at("handler")), ("read", segmented.at("main"))}
    assert users(rea, segmented, "banner") == {("address", segmented.at("main"))}
    start = rea.data("function", segmented.path, segmented.at("start"))
    assert [line["text"] for line in start["assembly"][-3:]] == [
        f"call far {segmented.at('main')}",
        "mov ah, 0x4c",
        "int 0x21",
    ]
    assert start["function"]["no_return"]


def test_only_the_data_segment_is_known(rea, segmented):
    rows = rea.data("xrefs", segmented.path, segmented.at("visits"))["items"]
    assert [(row["kind"], row["address"]) for row in rows] == [
        ("write", segmented.at("case_0")),
        ("read", segmented.at("case_2")),
    ]
    successors = [block["successors"] for block in rea.data("function", segmented.path, segmented.at("choose"))["cfg"]]
    assert [segmented.at(f"case_{n}") for n in range(3)] in successors


def test_emulated_floating_point_is_listed_as_such(rea, segmented):
    lines = [line["text"] for line in rea.data("function", segmented.path, segmented.at("average"))["assembly"]]
    assert [line.split()[0] for line in lines[2:-2]] == ["fld", "fadd", "fstp", "fwait"]
    assert "es:[bx]" in lines[3]
    assert users(rea, segmented, "mean") == {(kind, segmented.at("average")) for kind in ("read", "write")}


def test_moved_segments_change_no_function(rea, segmented, tmp_path):
    moved = dos.build_segmented(tmp_path / "moved.exe", 48)
    for name in segmented.starts.values():
        sides = [f"{program.path}#{program.at(name)}" for program in (segmented, moved)]
        assert rea.data("compare-functions", *sides)["status"] == "unchanged", name


def test_damaged_relocations_are_a_gap(rea, segmented, tmp_path):
    outside = loading.patched(segmented.path, tmp_path / "outside", 0x20, struct.pack("<2H", 0, 0x7000))
    assert "1 of 5 relocations at offset 0x1c lie outside" in loading.gaps(rea, "analyze", outside)
    unset = loading.patched(segmented.path, tmp_path / "unset", 6, bytes(2))
    assert "sets no data segment" in loading.gaps(rea, "analyze", unset)
    generator = random.Random(1)
    for _ in range(20):
        damaged = loading.patched(
            segmented.path, tmp_path / "damaged", generator.randrange(0xA, 0xC0), generator.randbytes(2)
        )
        assert rea.data("analyze", damaged)["format"] == "dos"


def test_tools_that_need_semantics_refuse(rea, segmented):
    assert "no decompiler for x86_16" in rea.run("decompile", segmented.path, segmented.at("main")).stderr
    assert rea.error("emulate-function", segmented.path, segmented.at("main"))["code"] == "capability_unavailable"
