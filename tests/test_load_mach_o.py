import re
import struct

import pytest

from tests.support import loading
from tests.support.commands import output_of
from tests.support.loading import EXCEPTIONS, LIBRARY, PROGRAM, mach_o, nm

CPUS = {"x86_64": "x86_64", "arm64": "aarch64"}


@pytest.fixture(scope="module", params=CPUS)
def cpu(request):
    return request.param


@pytest.fixture(scope="module")
def library(cpu, tmp_path_factory):
    return mach_o(tmp_path_factory.mktemp(cpu) / "sums.dylib", cpu, [LIBRARY], "-dylib", "-install_name", "sums.dylib")


@pytest.fixture(scope="module", params=["-fixup_chains", "-no_fixup_chains"])
def program(request, cpu, library):
    return mach_o(library.parent / f"program{request.param}", cpu, [PROGRAM, EXCEPTIONS], library, request.param)


def test_the_overview_agrees_with_llvm(rea, program, cpu):
    overview = rea.data("analyze", program)
    commands = output_of("llvm-objdump-19", "--macho", "--private-headers", program)
    assert (overview["format"], overview["kind"], overview["architecture"]) == ("mach-o", "executable", CPUS[cpu])
    assert overview["build_id"] == re.search(r"uuid (\S+)", commands)[1].replace("-", "").lower()
    assert overview["dependencies"] == ["sums.dylib"]
    assert "for macOS 12.0.0, SDK 12.3.0" in overview["toolchain"]
    symbols = nm(program)
    entries = {entry["kind"]: int(entry["address"], 16) for entry in overview["entry_points"]}
    assert entries == {"main": symbols["_main"], "init[0]": symbols["_prepare"]}
    sections = re.findall(r"sectname (\S+)\n.*\n +addr (\w+)\n +size (\w+)", commands)
    assert loading.layout(rea, program) == {name: (int(start, 16), int(size, 16)) for name, start, size in sections}


def test_symbols_imports_and_pointers_agree_with_nm(rea, program):
    symbols = nm(program)
    assert symbols.items() <= loading.addresses(rea, program).items()
    assert loading.addresses(rea, program, "exports") == nm(program, "--extern-only")
    imports = loading.imports(rea, program)
    assert (imports["scale"], imports["offset"], imports["risky(int)"]) == ("sums.dylib", "sums.dylib", None)
    assert len(imports) == len(output_of("llvm-nm-19", "--undefined-only", program).split())
    assert loading.pointers_to(rea, program, symbols["_halve"]) == {symbols["_operations"], symbols["_operations"] + 16}


def test_a_stripped_program_keeps_its_functions_and_landing_pads(rea, program, tmp_path):
    stripped = loading.edited(program, tmp_path / "stripped", "--strip-all")
    assert rea.data("analyze", stripped)["stripped"]
    assert not rea.data("analyze", program)["stripped"]
    symbols = nm(program)
    origins = {int(item["address"], 16): item["origin"] for item in loading.items(rea, stripped, "functions")}
    assert origins[symbols["_halve"]] == "unwind_table"
    assert "__cxa_begin_catch" in loading.callees(rea, stripped, hex(symbols["__ZN6shapes7guardedEi"]))


def test_the_slices_of_a_fat_file_are_members(rea, tmp_path):
    thin = {cpu: mach_o(tmp_path / cpu, cpu, [LIBRARY], "-dylib") for cpu in CPUS}
    output_of("llvm-lipo-19", "-create", *thin.values(), "-output", tmp_path / "fat")
    for cpu, path in thin.items():
        assert loading.addresses(rea, f"{tmp_path}/fat!{cpu}", "exports") == nm(path, "--extern-only")

    fat = tmp_path / "fat"
    assert sorted(row["member"] for row in rea.data("analyze", fat)["members"]) == sorted(CPUS)
    assert sorted(rea.error("open-binary", fat)["details"]["candidates"]) == sorted(f"{fat}!{cpu}" for cpu in CPUS)
    function = rea.data("search", thin["arm64"], "--kind", "functions")["items"][0]["name"]
    spellings = [(thin["arm64"], function), (f"{fat}!aarch64", function), (fat, f"arm64#{function}")]
    assert len({rea.json("function", *words)["evidence_id"] for words in spellings}) == 1


def test_signed_pointers_of_arm64e(rea, tmp_path):
    """No linker here makes arm64e, so the chain of an arm64 file is rewritten in that form."""
    plain = mach_o(tmp_path / "plain", "arm64", [PROGRAM, LIBRARY], "-fixup_chains")
    symbols = nm(plain)
    base, table = symbols["__mh_execute_header"], symbols["_operations"]
    contents = bytearray(plain.read_bytes())
    struct.pack_into("<I", contents, 8, 2)
    page_size, pointer_64, pointer_arm64e_userland = 0x4000, 2, 9
    starts = contents.rindex(struct.pack("<HHQ", page_size, pointer_64, (table - base) // page_size * page_size))
    struct.pack_into("<H", contents, starts + 2, pointer_arm64e_userland)
    signed, has_next, diversity = 1 << 63, 1 << 51, 0x1234 << 32
    halve, negate = symbols["_halve"] - base, symbols["_negate"] - base
    struct.pack_into("<3Q", contents, table - base, signed | has_next | diversity | halve, has_next | negate, halve)
    path = tmp_path / "signed"
    path.write_bytes(contents)
    assert rea.data("analyze", path)["architecture"] == "arm64e"
    assert loading.pointers_to(rea, path, symbols["_halve"]) == {table, table + 16}
    assert loading.pointers_to(rea, path, symbols["_negate"]) == {table + 8}
