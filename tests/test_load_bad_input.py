import json
import random
import struct

import pytest

from tests.support import loading
from tests.support.loading import EXCEPTIONS, LIBRARY, PROGRAM, built, patched


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    sources = [PROGRAM, LIBRARY, EXCEPTIONS]
    return {
        "elf": built(folder / "elf", "gcc", "-g", "-O2", PROGRAM, LIBRARY),
        "object": built(folder / "object", "g++", "-g", "-O2", "-c", EXCEPTIONS),
        "pe": loading.msvc_style_pe(folder / "pe.exe", "x86_64", sources, "/entry:main", "/export:scale"),
        "mach-o": loading.mach_o(folder / "mach-o", "x86_64", sources, "-fixup_chains"),
    }


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "empty"),
        (b"#!/bin/sh\n", "script"),
        (b"plain words\n", "text"),
        (b"\xca\xfe\xba\xbe\0\0\0\x3d" + bytes(40), "Java class"),
        (b"MZ" + bytes(100), "DOS program"),
        (b"\x7fELF\2\1\1", "ELF header"),
        (b"\1\2\3\4", "01020304"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_is_named_for_what_it_is(rea, tmp_path, contents, cause):
    (tmp_path / "file").write_bytes(contents)
    error = rea.error("analyze", tmp_path / "file")
    assert error["code"] == "unsupported_target"
    assert cause in error["message"]


def test_raw_code_is_loaded_where_it_is_asked_to_be(rea, tmp_path):
    (tmp_path / "raw").write_bytes(bytes.fromhex("e801000000 c3 c3"))
    load = json.dumps({"architecture": "x86_64", "base": "0x8000", "entry_points": ["0x8000"]})
    functions = rea.data("search", tmp_path / "raw", "--kind", "functions", "--load", load)["items"]
    assert [function["address"] for function in functions] == ["0x8000", "0x8006"]


@pytest.mark.parametrize(
    "load",
    [
        {"architecture": "z80", "base": "0x0"},
        {"architecture": "x86_64"},
        {"base": "0x1000"},
        {"architecture": "x86", "base": "0xffffffff"},
    ],
)
def test_a_wrong_load_is_refused(rea, samples, load):
    assert rea.error("analyze", samples["elf"], "--load", json.dumps(load))["code"] == "invalid_request"


@pytest.mark.parametrize(("kind", "section"), [("elf", ".text"), ("pe", ".text"), ("mach-o", "__text")])
def test_a_truncated_file_gives_what_is_left(rea, samples, tmp_path, kind, section):
    start = hex(loading.layout(rea, samples[kind])[section][0])
    whole = rea.data("read-data", samples[kind], start, "--length", 16)
    cut = tmp_path / "cut"
    cut.write_bytes(samples[kind].read_bytes()[: int(whole["file_offset"], 16) + 64])
    assert f"truncated at {cut.stat().st_size:#x}" in loading.gaps(rea, "analyze", cut)
    assert rea.data("read-data", cut, start, "--length", 16)["items"] == whole["items"]


@pytest.mark.parametrize(
    ("offset", "value", "gap"),
    [(0x28, struct.pack("<Q", 1 << 40), "past the end"), (5, b"\2", "byte order 2")],
    ids=["section headers", "byte order"],
)
def test_damage_that_linux_ignores_costs_no_import(rea, samples, tmp_path, offset, value, gap):
    damaged = patched(samples["elf"], tmp_path / "damaged", offset, value)
    assert gap in loading.gaps(rea, "analyze", damaged)
    assert loading.imports(rea, damaged) == loading.imports(rea, samples["elf"])


def test_section_headers_cannot_hide_the_code(rea, samples, tmp_path):
    damaged = loading.edited(samples["elf"], tmp_path / "damaged", "--set-section-flags=.text=alloc,readonly")
    assert "contradicts the program headers" in loading.gaps(rea, "analyze", damaged)
    assert loading.nm(samples["elf"])["main"] in loading.addresses(rea, damaged, "functions").values()


def test_a_packed_file_says_so(rea, tmp_path):
    (tmp_path / "payload").write_bytes(random.Random(1).randbytes(1 << 16))
    (tmp_path / "stub.s").write_text(f'.globl _start\n_start: ret\n.incbin "{tmp_path}/payload"\n')
    program = built(tmp_path / "packed", "gcc", "-nostdlib", "-static", tmp_path / "stub.s")
    assert "high entropy" in rea.data("analyze", program)["looks_packed"]


def test_a_packer_is_known_by_its_sections(rea, samples, tmp_path):
    assert "looks_packed" not in rea.data("analyze", samples["pe"])
    renamed = patched(samples["pe"], tmp_path / "packed", samples["pe"].read_bytes().index(b".text"), b"UPX1\0")
    assert "UPX" in rea.data("analyze", renamed)["looks_packed"]


def mutated(contents, generator):
    if generator.random() < 0.2:
        return contents[: generator.randrange(len(contents))]
    changed = bytearray(contents)
    # Most of a small file is padding.
    used = [offset for offset, byte in enumerate(contents) if byte not in (0, 0xCC)]
    for offset in generator.sample(used, 12):
        changed[offset + generator.randrange(2) - 1] = generator.choice([0, 0xFF, generator.randrange(256)])
    return changed


@pytest.mark.parametrize("kind", ["elf", "object", "pe", "pdb", "mach-o"])
def test_a_mutated_file_is_never_an_internal_error(rea, samples, tmp_path, kind):
    target = tmp_path / "target"
    victim, original = target, samples.get(kind)
    if kind == "pdb":
        target.write_bytes(samples["pe"].read_bytes())
        victim, original = tmp_path / "pe.pdb", samples["pe"].with_suffix(".pdb")
    answered = 0
    for seed in range(16):
        victim.write_bytes(mutated(original.read_bytes(), random.Random(seed)))
        reply = json.loads(rea.run("search", target, "--kind", ["symbols", "types"][seed % 4 == 0], "--json").stdout)
        assert "data" in reply or reply["error"]["code"] == "unsupported_target", f"seed {seed}: {reply}"
        answered += "data" in reply
    assert answered >= 8
