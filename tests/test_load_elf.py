import re

import pytest

from tests.support import loading
from tests.support.commands import output_of
from tests.support.loading import EXCEPTIONS, LIBRARY, PROGRAM, SOURCES, built, edited, nm

COMPILERS = {"x86_64": "gcc", "x86": "i686-linux-gnu-gcc", "aarch64": "aarch64-linux-gnu-gcc"}


@pytest.fixture(scope="module", params=COMPILERS)
def machine(request):
    return request.param


@pytest.fixture(scope="module")
def program(machine, tmp_path_factory):
    return built(tmp_path_factory.mktemp(machine) / "program", COMPILERS[machine], "-O2", PROGRAM, LIBRARY)


def readelf_sections(path):
    rows = re.findall(r"\] (\S+) +\S+ +(\w+) \w+ (\w+) \w+ +[A-Za-z]*A", output_of("readelf", "-SW", path))
    return {name: (int(address, 16), int(size, 16)) for name, address, size in rows if int(size, 16)}


def undefined(path):
    return set(re.findall(r"[Uw] ([^@\n]+)", output_of("llvm-nm-19", "-D", "--undefined-only", path)))


def test_the_overview_agrees_with_readelf(rea, program, machine):
    headers = output_of("readelf", "-hndW", program)
    overview = rea.data("analyze", program)
    assert (overview["format"], overview["kind"], overview["architecture"]) == ("elf", "executable", machine)
    assert overview["build_id"] == re.search(r"Build ID: (\w+)", headers)[1]
    assert overview["dependencies"] == re.findall(r"Shared library: \[(.*)\]", headers)
    assert overview["toolchain"][0].startswith("GCC: (Debian")
    entries = {int(entry["address"], 16) for entry in overview["entry_points"]}
    assert {int(re.search(r"Entry point address: +(\w+)", headers)[1], 16), nm(program)["prepare"]} <= entries
    assert loading.layout(rea, program) == readelf_sections(program)
    assert "looks_packed" not in overview


def test_symbols_and_imports_agree_with_nm(rea, program):
    found = loading.addresses(rea, program)
    assert {name: address for name, address in nm(program).items() if name[0] != "$"}.items() <= found.items()
    assert not [name for name in found if name.startswith(("$", ".L"))]
    imports = loading.imports(rea, program)
    assert set(imports) == undefined(program)
    assert imports["__libc_start_main"] == "libc.so.6"


def test_a_file_without_section_headers_is_an_ordinary_file(rea, program, tmp_path):
    bare = edited(program, tmp_path / "bare", "--strip-sections")
    assert loading.imports(rea, bare) == loading.imports(rea, program)
    assert loading.layout(rea, bare)[".dynsym"] == readelf_sections(program)[".dynsym"]
    starts = {int(start, 16) for start in re.findall(r"pc=(\w+)", output_of("readelf", "-wf", program))}
    text, size = readelf_sections(program)[".text"]
    found = set(loading.addresses(rea, bare, "functions").values())
    assert {start for start in starts if text <= start < text + size} <= found
    assert "section" not in loading.gaps(rea, "analyze", bare)


@pytest.mark.parametrize(
    ("triple", "packing"),
    [
        ("x86_64-linux-gnu", "none"),
        ("x86_64-linux-gnu", "relr"),
        ("i686-linux-gnu", "none"),
        ("i686-linux-gnu", "android"),
        ("aarch64-linux-gnu", "android"),
        ("aarch64-linux-gnu", "android+relr"),
    ],
)
def test_each_encoding_of_relocations_gives_the_pointers(rea, tmp_path, triple, packing):
    library = loading.lld_elf(tmp_path / "library.so", triple, [PROGRAM], f"--pack-dyn-relocs={packing}")
    symbols = nm(library)
    word = 4 if triple.startswith("i686") else 8
    table = symbols["operations"]
    assert loading.pointers_to(rea, library, symbols["halve"]) == {table, table + 2 * word}
    # An exported function may be overridden, so its relocation names a symbol.
    assert loading.pointers_to(rea, library, symbols["negate"]) == {table + word}


@pytest.mark.parametrize(
    ("triple", "name"),
    [
        ("mips-linux-gnu", "mips"),
        ("mips64el-linux-gnuabi64", "mips64el"),
        ("powerpc64-linux-gnu", "ppc64"),
        ("armv7-linux-gnueabihf", "arm"),
        ("riscv64-linux-gnu", "riscv64"),
    ],
)
def test_other_machines_give_their_names(rea, tmp_path, triple, name):
    library = loading.lld_elf(tmp_path / "library.so", triple, [PROGRAM])
    assert rea.data("analyze", library)["architecture"] == name
    assert loading.addresses(rea, library, "exports") == nm(library, "-D")
    assert set(loading.imports(rea, library)) == undefined(library)


def test_landing_pads_and_cold_parts_belong_to_their_function(rea, tmp_path):
    library = built(tmp_path / "library.so", "g++", "-O2", "-shared", "-fPIC", EXCEPTIONS)
    cold = nm(library)["_ZN6shapes7guardedEi.cold"]
    stripped = edited(library, tmp_path / "stripped.so", "--strip-all")
    assert "__cxa_begin_catch" in loading.callees(rea, stripped, "shapes::guarded(int)")
    assert cold not in loading.addresses(rea, stripped, "functions").values()


def test_ifunc_resolvers_are_entries_and_copied_objects_are_imports(rea, tmp_path):
    program = built(tmp_path / "program", "gcc", "-O2", "-no-pie", "-fno-pic", SOURCES / "dynamic.c")
    entries = {entry["kind"]: int(entry["address"], 16) for entry in rea.data("analyze", program)["entry_points"]}
    assert entries["ifunc resolver"] == nm(program)["choose"]
    copy = int(re.search(r"(\w+) +\w+ R_X86_64_COPY .* stderr", output_of("readelf", "-rW", program))[1], 16)
    assert loading.addresses(rea, program, "imports")["stderr"] == copy


@pytest.mark.parametrize("is_hardened", [True, False])
def test_hardening_follows_the_flags(rea, tmp_path, is_hardened):
    hard = "-pie -fstack-protector-all -D_FORTIFY_SOURCE=2 -Wl,-z,relro,-z,now,-z,ibt"
    soft = "-no-pie -fno-stack-protector -Wl,-z,norelro,-z,execstack"
    program = built(tmp_path / "program", "gcc", "-O2", *(hard if is_hardened else soft).split(), SOURCES / "dynamic.c")
    measures = ["position_independent", "non_executable_stack", "stack_protector", "fortified_calls"]
    expected = dict.fromkeys([*measures, "control_flow_protection"], is_hardened)
    assert rea.data("analyze", program)["hardening"] == {**expected, "relro": "full" if is_hardened else "none"}


@pytest.mark.parametrize("model", ["-fPIC", "-fno-pic"])
def test_an_object_file_is_linked(rea, machine, tmp_path, model):
    path = built(tmp_path / "program.o", COMPILERS[machine], "-O2", "-g", model, "-c", PROGRAM)
    assert "synthetic_layout" in rea.data("analyze", path)
    assert set(loading.imports(rea, path)) == {"scale", "offset"}
    assert {"scale", "offset"} <= loading.callees(rea, path, "main")
    users = rea.data("search", path, "--kind", "symbols", "--pattern", "parcel")["items"][0]["used_by"]
    assert {user["name"] for user in users} == {"halve", "negate", "prepare"}
    assert {name for _, name, _ in loading.types(rea, path)} == {name for _, name, _ in loading.PROGRAM_TYPES}
