import re

import pytest

from tests.support import loading
from tests.support.commands import output_of
from tests.support.loading import EXCEPTIONS, LIBRARY, PROGRAM, SOURCES, built, edited, msvc_style_pe, nm

CPUS = {"x86_64": "x86_64", "i686": "x86", "aarch64": "aarch64"}


def publics(program):
    """Addresses by name, from the linker's map."""
    rows = re.findall(r"^ \w{4}:\w{8} +(\S+) +(\w{16})", program.with_suffix(".map").read_text(), re.MULTILINE)
    return {name: int(address, 16) for name, address in rows}


@pytest.fixture(scope="module", params=CPUS)
def cpu(request):
    return request.param


@pytest.fixture(scope="module")
def library(cpu, tmp_path_factory):
    exports = ["/export:scale", "/export:offset,@7,NONAME", "/export:shared_counter,DATA", "/export:relay=other.thing"]
    return msvc_style_pe(tmp_path_factory.mktemp(cpu) / "sums.dll", cpu, [LIBRARY], "/dll", "/noentry", *exports)


@pytest.mark.parametrize("cpu", ["x86_64", "i686"])
def test_a_mingw_program_agrees_with_llvm(rea, tmp_path, cpu):
    program = built(tmp_path / "program.exe", f"{cpu}-w64-mingw32-gcc", "-O2", PROGRAM, LIBRARY)
    listing = output_of("llvm-readobj-19", "--coff-imports", "--sections", "--file-headers", program)
    expected = {
        name: library
        for library, block in re.findall(r"Import {\n +Name: (\S+)(.*?)}", listing, re.DOTALL)
        for name in re.findall(r"Symbol: (\S+)", block)
    }
    assert loading.imports(rea, program) == expected
    base = int(re.search(r"ImageBase: (\w+)", listing)[1], 16)
    sections = re.findall(r"Name: (\S+) \(.*\n +VirtualSize: (\w+)\n +VirtualAddress: (\w+)", listing)
    assert loading.layout(rea, program) == {name: (base + int(rva, 16), int(size, 16)) for name, size, rva in sections}

    symbols = nm(program)
    prefix = "_" if cpu == "i686" else ""
    found = {item["name"]: int(item["address"], 16) for item in loading.items(rea, program, "symbols")}
    for name in ("main", "halve", "parcel", "operations"):
        assert found[name] == symbols[prefix + name]
    overview = rea.data("analyze", program)
    assert {"address": hex(found["__dyn_tls_init"]), "kind": "tls_callback[0]"} in overview["entry_points"]
    assert any(tool.startswith("GCC: (GNU)") for tool in overview["toolchain"])

    # Nothing calls this one, so only the unwind tables show it.
    functions = loading.items(rea, edited(program, tmp_path / "stripped.exe", "--strip-all"), "functions")
    assert {item["address"]: item["origin"] for item in functions}[hex(found["scale_twice"])] == "unwind_table"


def test_exports_by_name_by_ordinal_and_forwarded(rea, library, cpu):
    overview = rea.data("analyze", library)
    assert (overview["kind"], overview["architecture"]) == ("shared library", CPUS[cpu])
    assert overview["library_name"] == "sums.dll"
    rows = re.findall(
        r"Ordinal: (\d+)\n +Name: (.*)\n +RVA: (\w+)", output_of("llvm-readobj-19", "--coff-exports", library)
    )
    base = int(overview["image_base"], 16)
    expected = {name or f"ordinal_{ordinal}": hex(base + int(rva, 16)) for ordinal, name, rva in rows if int(rva, 16)}
    exports = {item["name"]: item for item in loading.items(rea, library, "exports")}
    assert exports.pop("relay")["library"] == "other.thing"
    assert {name: item["address"] for name, item in exports.items()} == expected
    assert exports["shared_counter"]["kind"] == "data"


@pytest.mark.parametrize("flags", [[], ["/delayload:sums.dll"]], ids=["eager", "delayed"])
def test_imports_and_base_relocations(rea, library, cpu, tmp_path, flags):
    flags = [library.with_suffix(".lib"), "/entry:main", "/map", *flags]
    program = msvc_style_pe(tmp_path / "program.exe", cpu, [PROGRAM, SOURCES / "delay_helper.c"], *flags)
    assert loading.imports(rea, program) == {"scale": "sums.dll", "sums_ordinal_7": "sums.dll"}
    assert rea.data("analyze", program)["dependencies"] == ["sums.dll"]
    prefix, word = ("_", 4) if cpu == "i686" else ("", 8)
    symbols = publics(program)
    assert loading.pointers_to(rea, program, symbols[prefix + "negate"]) == {symbols[prefix + "operations"] + word}


@pytest.mark.parametrize("cpu", ["x86_64", "aarch64"])
def test_funclets_and_except_blocks_belong_to_their_function(rea, tmp_path, cpu):
    sources = [EXCEPTIONS, SOURCES / "structured_exceptions.c", SOURCES / "runtime.cpp"]
    program = msvc_style_pe(tmp_path / "program.exe", cpu, sources, "/entry:guarded", "/subsystem:console", "/map")
    program.with_suffix(".pdb").unlink()
    symbols = publics(program)
    funclets = {address for name, address in symbols.items() if name.startswith(("?catch$", "?dtor$"))}
    assert len(funclets) == 3
    assert funclets <= loading.instruction_addresses(rea, program, symbols["?guarded@shapes@@YAHH@Z"])
    calls = loading.callees(rea, program, hex(symbols["guarded"]))
    assert f"sub_{symbols['recovered']:x}" in calls


def test_gcc_landing_pads_are_followed(rea, tmp_path):
    flags = ["-O2", "-shared", "-s", "-Wl,--export-all-symbols", EXCEPTIONS, SOURCES / "runtime.cpp"]
    library = built(tmp_path / "library.dll", "x86_64-w64-mingw32-g++", *flags)
    assert "__cxa_begin_catch" in loading.callees(rea, library, "shapes::guarded(int)")
