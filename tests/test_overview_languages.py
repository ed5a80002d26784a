import json
import os
import random
import re
import shutil
import zlib

import pytest

from tests.support import loading
from tests.support.cli import FIXTURES, ROOT
from tests.support.commands import output_of
from tests.support.loading import built, edited, nm, patched

SHAPES, ACCOUNTS = FIXTURES / "details/shapes.cpp", FIXTURES / "details/accounts.m"
BASES = {
    "shapes::Shape": None,
    "shapes::Square": ["shapes::Shape"],
    "shapes::Named": None,
    "shapes::Tile": ["shapes::Square", "shapes::Named"],
    "shapes::Ring<short>": ["shapes::Shape"],
    "shapes::Badge": ["shapes::Named"],
}
ITANIUM_BUILDS = {
    "pie": lambda output: built(output, "g++", "-O1", SHAPES),
    "fixed": lambda output: built(output, "g++", "-O1", "-fno-pie", "-no-pie", SHAPES),
    "static": lambda output: built(output, "g++", "-O1", "-static-libstdc++", SHAPES),
    "big-endian": lambda output: loading.lld_elf(output, "powerpc-linux-gnu", [SHAPES]),
    "mingw": lambda output: built(output, "x86_64-w64-mingw32-g++", "-O1", SHAPES),
    "mach-o": lambda output: loading.mach_o(output, "arm64", [SHAPES], "-fixup_chains"),
}


def classes_of(rea, program):
    return {row["name"]: row for row in rea.data("analyze", program)["cpp_classes"] if row["name"].startswith("shapes")}


@pytest.mark.parametrize("build", ITANIUM_BUILDS)
def test_a_stripped_program_shows_its_classes_and_vtables(rea, tmp_path, build):
    program = ITANIUM_BUILDS[build](tmp_path / "shapes.exe")
    symbols, word = nm(program, "--demangle"), 4 if build == "big-endian" else 8
    stripped = edited(program, tmp_path / "stripped", "--strip-all")
    classes = classes_of(rea, stripped)
    assert {name: row.get("bases") for name, row in classes.items()} == BASES
    # A destructor has two slots, and a virtual base puts offsets before the header.
    for name, count in {"Square": 4, "Named": 1, "Tile": 6, "Ring<short>": 4}.items():
        row = classes[f"shapes::{name}"]
        assert (int(row["vtable"], 16), row["virtual_functions"]) == (
            symbols[f"vtable for shapes::{name}"] + 2 * word,
            count,
        )
    assert classes["shapes::Tile"]["more_vtables"] == 1
    if build in ("big-endian", "mach-o"):
        return  # these export their names
    names = loading.addresses(rea, stripped)
    assert names["vtable for shapes::Tile"] == symbols["vtable for shapes::Tile"]
    assert names["shapes::Square::virtual_0"] == symbols["shapes::Square::area() const"]
    assert names["shapes::Tile::virtual_5"] == symbols["shapes::Tile::price() const"]
    assert "shapes::Tile::virtual_0" not in names
    assert rea.json("search", stripped, "--pattern", "Tile::virtual_5")["confidence"] == "inferred"
    assert not [name for name in loading.addresses(rea, program) if "virtual_" in name and "shapes" in name]


@pytest.mark.parametrize("cpu", ["x86_64", "i686"])
def test_microsoft_classes_agree_with_the_linkers_map(rea, tmp_path, cpu):
    program = loading.msvc_style_pe(
        tmp_path / "shapes.exe", cpu, [SHAPES], "/entry:main", f"/map:{tmp_path}/map", "/safeseh:no"
    )
    program.with_suffix(".pdb").unlink()
    symbols = {
        name: int(address, 16) for name, address in re.findall(r" (\?\S+) +(\w{16})", (tmp_path / "map").read_text())
    }
    classes = classes_of(rea, program)
    assert {name: row.get("bases") for name, row in classes.items()} == BASES
    square, tile = classes["shapes::Square"], classes["shapes::Tile"]
    assert (int(square["vtable"], 16), square["virtual_functions"]) == (symbols["??_7Square@shapes@@6B@"], 3)
    assert (int(tile["vtable"], 16), tile["virtual_functions"], tile["more_vtables"]) == (
        symbols["??_7Tile@shapes@@6BSquare@1@@"],
        4,
        1,
    )
    (price,) = (address for name, address in symbols.items() if name.startswith("?price@"))
    assert loading.addresses(rea, program, "functions")["shapes::Tile::virtual_3"] == price


def test_a_long_list_is_paged_and_a_c_program_has_none(rea, notes):
    library = output_of("g++", "-print-file-name=libstdc++.so").strip()
    text = rea.text("analyze", library)
    assert len(text) < 8000
    assert re.search(r"cpp_classes \(1-15 of \d{3}\)", text)
    classes = {row["name"]: row for row in rea.data("analyze", library)["cpp_classes"]}
    assert classes["std::out_of_range"]["bases"] == ["std::logic_error"]
    assert int(classes["std::bad_cast"]["vtable"], 16) == nm(library, "--dynamic")["_ZTVSt8bad_cast"] + 16
    assert (
        not {"cpp_classes", "rust_crates", "go", "objc_classes", "signature", "crash"}
        & rea.data("analyze", notes.named).keys()
    )


@pytest.mark.parametrize(
    ("cpu", "flags"),
    [
        ("x86_64", ["-no_fixup_chains", "-no_objc_relative_method_lists"]),
        ("arm64", ["-fixup_chains", "-objc_relative_method_lists"]),
    ],
)
def test_objective_c_classes_and_methods_survive_stripping(rea, tmp_path, cpu, flags):
    program = loading.mach_o(tmp_path / "accounts", cpu, [ACCOUNTS], *flags)
    symbols = nm(program)
    stripped = edited(program, tmp_path / "stripped", "--strip-all")
    overview = rea.data("analyze", stripped)
    assert overview["objc_classes"] == [
        {"name": "Account", "address": hex(symbols["_OBJC_CLASS_$_Account"]), "methods": 2, "superclass": "NSObject"},
        {
            "name": "Savings",
            "address": hex(symbols["_OBJC_CLASS_$_Savings"]),
            "methods": 1,
            "superclass": "Account",
            "protocols": ["Audited"],
        },
        {"name": "NSObject(Banking)", "address": hex(symbols["__OBJC_$_CATEGORY_NSObject_$_Banking"]), "methods": 1},
    ]
    assert overview["objc_selectors"] == ["accountWithBalance:", "audit", "deposit:from:", "interestRate"]
    methods = {name: address for name, address in symbols.items() if name[0] in "+-"}
    assert len(methods) == 4
    assert methods.items() <= loading.addresses(rea, stripped, "functions").items()
    assert "42" in rea.text("decompile", stripped, "-[NSObject(Banking) interestRate]")


@pytest.mark.skipif(shutil.which("go") is None, reason="Go is not installed")
def test_go_build_information_agrees_with_go_version(rea, tmp_path):
    (tmp_path / "words").mkdir()
    (tmp_path / "words/go.mod").write_text("module example.com/words\ngo 1.18\n")
    (tmp_path / "words/words.go").write_text('package words\nfunc Hello() string { return "hello" }\n')
    (tmp_path / "go.mod").write_text(
        "module example.com/app\ngo 1.18\nrequire example.com/words v1.2.3\nreplace example.com/words => ./words\n"
    )
    (tmp_path / "main.go").write_text(
        'package main\nimport "example.com/words"\nfunc main() { println(words.Hello()) }\n'
    )
    environment = {**os.environ, "CGO_ENABLED": "0", "GOPROXY": "off", "GOFLAGS": "-buildvcs=false"}
    output_of("go", "build", "-ldflags=-s -w", "-o", "app", ".", env=environment)
    heading, *lines = output_of("go", "version", "-m", "app").splitlines()
    rows = [line.split("\t")[1:] for line in lines if line.strip()]
    fields = {kind: rest for kind, *rest in rows}
    overview = rea.data("analyze", "app")
    assert overview["go"] == {
        "version": heading.split()[1],
        "package": fields["path"][0],
        "module": "example.com/app",
        "module_version": fields["mod"][1],
    }
    assert overview["go_modules"] == [
        {"path": "example.com/words", "version": "v1.2.3", "replaced_by": " ".join(fields["=>"][:2])}
    ]
    assert overview["go_settings"] == [
        setting if len(setting) <= 240 else setting[:240] + "…" for kind, setting, *_ in rows if kind == "build"
    ]
    program = (tmp_path / "app").read_bytes()
    (tmp_path / "unmarked").write_bytes(program.replace(b"\xff Go buildinf:", bytes(14)))
    assert (tmp_path / "unmarked").read_bytes() != program
    unmarked = rea.data("analyze", "unmarked")
    for field in ("toolchain", "go", "go_modules", "go_settings"):
        assert unmarked[field] == overview[field]


def test_a_large_go_program_is_entered_at_its_own_main(rea):
    overview = rea.data("analyze", next((ROOT / "node_modules/@esbuild").glob("*/bin/esbuild")))
    assert overview["go"]["module"] == "github.com/evanw/esbuild"
    assert overview["next_calls"][0]["arguments"]["function"] == "main.main"


def program_holding(folder, texts):
    (folder / "texts.c").write_text(f"const char *texts = {json.dumps(''.join(texts))};\nint main(void) {{}}\n")
    return built(folder / "texts", "gcc", folder / "texts.c")


def test_rust_crates_are_read_from_source_paths(rea, tmp_path):
    # Rust's strings have no terminators.
    paths = [
        "/home/me/.cargo/registry/src/index-6f17d22bba15001f/md-5-0.10.6/src/lib.rs",
        "C:\\Users\\me\\.cargo\\registry\\src\\index-6f17d22bba15001f\\toml-0.9.0-beta.1+spec-1.1.0\\src\\de.rs",
        "/cargo/registry/25cdd57fae9f0462/gimli-0.34.0/src/read/line.rs",
        "/usr/share/cargo/registry/serde_json-1.0.87/src/read.rs",
        "/home/me/.cargo/git/checkouts/my-fork-0123456789abcdef/89abcde/src/lib.rs",
        "the registry is corrupt: see registry/src/notes-1.2/main.rs",
    ]
    reply = rea.json("analyze", program_holding(tmp_path, paths), "--all")
    assert {row["name"]: row["version"] for row in reply["data"]["rust_crates"]} == {
        "md-5": "0.10.6",
        "toml": "0.9.0-beta.1+spec-1.1.0",
        "gimli": "0.34.0",
        "serde_json": "1.0.87",
        "my-fork": "git 89abcde",
    }
    assert "inferred from source paths" in " ".join(reply["limitations"])


PACKAGES = [{"name": "cc", "version": "1.0.0", "kind": "build"}, {"name": "app", "version": "0.1.0", "root": True}]


@pytest.mark.parametrize(
    ("section", "gap"),
    [
        (zlib.compress(json.dumps({"packages": PACKAGES}).encode()), None),
        (zlib.compress(b"{}")[:-3], "not whole zlib data"),
        (zlib.compress(b"{"), "not JSON"),
        (zlib.compress(bytes(9 << 20)), "over 8 MiB"),
    ],
    ids=["whole", "cut", "not JSON", "huge"],
)
def test_an_audit_section_comes_before_the_paths(rea, tmp_path, section, gap):
    (tmp_path / "section").write_bytes(section)
    program = program_holding(tmp_path, ["/usr/share/cargo/registry/log-0.4.17/src/lib.rs"])
    audited = edited(program, tmp_path / "audited", f"--add-section=.dep-v0={tmp_path}/section")
    crates = [tuple(row.values()) for row in rea.data("analyze", audited)["rust_crates"]]
    assert crates == ([("log", "0.4.17")] if gap else [("app", "0.1.0", "root"), ("cc", "1.0.0", "build")])
    assert (gap or "") in loading.gaps(rea, "analyze", audited)


@pytest.mark.parametrize("kind", ["itanium", "microsoft", "objective-c"])
def test_damaged_class_tables_never_cost_the_overview(rea, tmp_path, kind):
    program, section = {
        "itanium": lambda: (ITANIUM_BUILDS["fixed"](tmp_path / "whole"), ".rodata"),
        "microsoft": lambda: (
            loading.msvc_style_pe(tmp_path / "whole", "i686", [SHAPES], "/entry:main", "/safeseh:no"),
            ".rdata",
        ),
        "objective-c": lambda: (
            loading.mach_o(tmp_path / "whole", "x86_64", [ACCOUNTS], "-no_fixup_chains"),
            "__objc_const",
        ),
    }[kind]()
    address, size = loading.layout(rea, program)[section]
    start = int(rea.data("read-data", program, hex(address), "--length", 1)["file_offset"], 16)
    contents, generator = program.read_bytes(), random.Random(1)
    for _ in range(12):
        damaged = program
        for _ in range(8):
            to, source = (start + generator.randrange(size // 4) * 4 for _ in range(2))
            damaged = patched(
                damaged, tmp_path / "damaged", to, generator.choice([contents[source : source + 4], b"\xff" * 4])
            )
        assert rea.data("analyze", damaged)["analysis"]["functions"] > 0
