"""What is read from a module, against WABT."""

import re
import struct
import subprocess

import pytest

from tests.support.commands import output_of
from tests.support.wasm import PACKAGES, assemble, disassembly, leb, module, procedures, section, sized, vector

PUBLISHED = {
    "emscripten": PACKAGES / "web-tree-sitter/web-tree-sitter.wasm",
    "emscripten with names": PACKAGES / "web-tree-sitter/debug/web-tree-sitter.wasm",
    "wasm-bindgen": PACKAGES / "blake3-wasm/dist/wasm/nodejs/blake3_js_bg.wasm",
}


@pytest.fixture
def dossier(serve):
    server = serve("--structured")
    server.initialize()

    def read(target, function, *facets):
        options = {"facets": list(facets), "detail": "complete", "max_instructions": 10**6}
        return server.reply("analyze_function", target=target, function=function, **options)

    return read


def number(word, bits=64):
    return int(word.removeprefix("offset="), 0) % 2**bits


def essence_of_ours(text, entries):
    name, *words = re.sub(r" \(0x\w+\)", "", text).split()
    if name in ("call", "return_call", "ref.func"):
        return name, [entries.get(int(words[0], 16), "import")]
    if name.endswith("call_indirect"):
        return name, []
    if name in ("f32.const", "f64.const"):
        return name, [struct.pack("f" if name[1] == "3" else "d", float(words[0].partition(":")[0]))]
    if re.search(r"\.(load|store)", name):
        return name, [number(word) for word in words or ["0"]]
    return name, [
        number(word, 32 if name == "i32.const" else 64) if word[0] in "-0123456789" else word for word in words
    ]


def essence_of_theirs(text, imports):
    name, *words = text.partition(" <")[0].split()
    if name in ("call", "return_call", "ref.func"):
        return name, [int(words[0]) - imports if int(words[0]) >= imports else "import"]
    if name.endswith("call_indirect"):
        return name, []
    if name in ("f32.const", "f64.const"):
        return name, [struct.pack("f" if name[1] == "3" else "d", float.fromhex(words[0].partition(":")[0]))]
    if re.search(r"\.(load|store)", name):
        words = words[1:]
    return name, [
        number(word, 32 if name == "i32.const" else 64) if word[0] in "-0123456789" else word for word in words
    ]


@pytest.mark.parametrize("path", PUBLISHED.values(), ids=PUBLISHED)
def test_every_function_and_instruction_of_a_published_module(rea, dossier, path):
    expected = disassembly(path)
    headers = output_of("wasm-objdump", "-x", path)
    imports = re.findall(r"^ - (\w+)\[.* <- (.*)$", headers, re.MULTILINE)
    imported_functions = sum(kind == "func" for kind, _ in imports)
    reply = rea.json("search", path, "--kind", "functions", "--all")
    assert rea.json("analyze", path)["coverage"]["status"] == "complete"
    assert [int(row["address"], 16) for row in reply["data"]["items"]] == [entry for entry, _, _ in expected]
    entries = {entry: place for place, (entry, _, _) in enumerate(expected)}
    for entry, name, instructions in expected:
        data = dossier(path, hex(entry), "assembly")["data"]
        names = [data["function"]["name"].partition("@0x")[0], *data["function"].get("aliases", [])]
        assert (name or f"func{entries[entry] + imported_functions}") in names
        ours = [(int(row["address"], 16), essence_of_ours(row["text"], entries)) for row in data["assembly"]]
        assert ours == [(at, essence_of_theirs(text, imported_functions)) for at, text in instructions]

    def listed(kind):
        return sorted(row["name"] for row in rea.data("search", path, "--kind", kind)["items"])

    assert listed("imports") == sorted(name for _, name in imports)
    assert listed("exports") == sorted(re.findall(r'-> "(.*)"$', headers, re.MULTILINE))


def plain_opcodes():
    """All that WABT 1.0.32 has in their final form, but for control and for what needs an item of the module."""
    unused = {0x9A, 0xA2, 0xA5, 0xA6, 0xAF, 0xB0, 0xB2, 0xB3, 0xB4, 0xBB, 0xC2, 0xC5, 0xC6, 0xCF, 0xD0, 0xD2, 0xD3}
    unused |= {0xD4, 0xE2, 0xEE}
    yield from (bytes([code]) for code in range(0x28, 0xC5))
    yield from (b"\xfc" + leb(code) for code in [*range(8), 10, 11])
    yield from (b"\xfd" + leb(code) for code in range(0x100) if code not in unused)
    yield from (b"\xfe" + leb(code) for code in [*range(4), *range(0x10, 0x4F)])


def test_each_opcode_has_the_name_length_and_operands_that_wabt_gives_it(rea, dossier, tmp_path):
    # Zeros are valid as immediates, and the rest of them are `unreachable`.
    opcodes = list(plain_opcodes())
    path = tmp_path / "all.wasm"
    path.write_bytes(procedures(b"\0" + b"".join(opcode + bytes(17) for opcode in opcodes)))
    ((entry, _, instructions),) = disassembly(path)
    listing = dossier(path, hex(entry), "assembly")["data"]["assembly"]
    assert [(int(row["address"], 16), row["text"].split()[0]) for row in listing] == [
        (at, text.split()[0]) for at, text in instructions
    ]

    # The validator's complaints say what each takes and gives. Given just that, none may leave a gap.
    names = [text.split()[0] for _, text in instructions if text not in ("unreachable", "end")]
    assert len(names) == len(opcodes)
    immediates = {"v128.const": "i64x2 0 0", "i8x16.shuffle": "0 " * 16}
    texts = [f"{name} {immediates.get(name, '0' if re.search('const|_lane', name) else '')}" for name in names]

    def complaints(functions):
        (tmp_path / "bad.wat").write_text("(module (memory 1 1 shared)\n" + "\n".join(functions) + ")")
        command = ["wat2wasm", "--enable-all", "bad.wat"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stderr

    found = re.findall(r"wat:(\d+):.*expected \[(.+)\] but got \[\]", complaints(f"(func {text})" for text in texts))
    takes = {int(line) - 2: types.replace(",", "").split() for line, types in found}
    bodies = [
        f"(param {' '.join(takes.get(place, []))}) "
        + "".join(f"local.get {local} " for local in range(len(takes.get(place, []))))
        + text
        for place, text in enumerate(texts)
    ]
    found = re.findall(r"wat:(\d+):.*expected \[\] but got", complaints(f"(func {body})" for body in bodies))
    gives = {int(line) - 2 for line in found}
    functions = "".join(f"(func {body} {'drop' * (place in gives)})" for place, body in enumerate(bodies))
    valid = assemble(tmp_path / "valid.wasm", f"(module (memory 1 1 shared) {functions})")
    reply = rea.json("analyze", valid)
    assert (reply["data"]["analysis"]["functions"], reply["coverage"]["status"]) == (len(opcodes), "complete")


def test_the_instructions_that_came_after_this_wabt(dossier, tmp_path):
    # Encoded from the specification of WebAssembly 3.0.
    body = {
        "block i32": "027f",
        "try_table catch 0 (tag0) 0": "1f40 01 000000",
        "i32.const 1": "4101",
        "i64.const 2": "4202",
        "struct.new 1": "fb0001",
        "ref.cast (ref 1)": "fb1601",
        "struct.get 1 0": "fb020100",
        "array.new_fixed 2 1": "fb080201",
        "array.len": "fb0f",
        "throw 0 (tag0)": "0800",
        "end": "0b",
        "ref.null any": "d06e",
        "ref.test i31ref": "fb156c",
    }
    path = tmp_path / "gc.wasm"
    types = b"\x4e" + vector(b"\x50\0\x5f\2\x7f\1\x7e\0", b"\x5e\x78\1")
    code = sized(b"\0" + bytes.fromhex("".join(body.values())) + b"\x0b\x0b")
    path.write_bytes(
        module(
            section(1, b"\x60\0\1\x7f", types, b"\x60\1\x7f\0"),
            section(3, b"\0"),
            section(13, b"\0\3"),
            section(10, code),
        )
    )
    reply = dossier(path, "func0", "assembly", "pseudocode")
    assert [re.sub(r" \(0x\w+\)", "", row["text"]) for row in reply["data"]["assembly"]] == [*body, "end", "end"]
    assert reply["coverage"]["status"] == "complete"
    assert "catch (tag0" in "\n".join(row["text"] for row in reply["data"]["pseudocode"])
