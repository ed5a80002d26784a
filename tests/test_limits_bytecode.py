"""The limits on WebAssembly, Android and .NET, and on the pseudocode that they share."""

import struct
from pathlib import Path

import pytest

from tests.support import dex, wasm
from tests.support.dotnet import compile_csharp
from tests.support.limits import FUNCTIONS, GIB, MIB, check, repeated, saved, under_caps

LOAD = b"\x41\0\x28\2\0"  # a value that is not known
LONG_TYPE = "x" * 500


def wasm_type(description):
    return ["search", saved(wasm.module(wasm.section(1, description))), *FUNCTIONS]


def wasm_body(code):
    return ["function", saved(wasm.procedures(code)), "func0", "--facets", "pseudocode"]


def wide_function(code):
    """It takes a thousand values and gives as many, and has them on its stack when `code` starts."""
    signature = b"\x60" + wasm.vector(*[b"\x7f"] * 1000) * 2
    body = wasm.sized(b"\0" + b"\x20\0" * 1000 + code + b"\x0b")
    target = saved(wasm.module(wasm.section(1, signature), wasm.section(3, b"\0"), wasm.section(10, body)))
    return ["function", target, "func0"]


def loops_in_handlers(handlers, loops):
    """Loops alone are never written so deep."""
    start, end = b"\x03\x40\x10\0" * loops, (LOAD + b"\x0d\0\x0b\x10\0") * loops
    return wasm_body((b"\x06\x40" + start) * handlers + (end + b"\x19\x10\0\x0b") * handlers)


def long_lived_variables(count):
    """All are set before as many branches, and read after them."""
    code = b"".join(LOAD + b"\x21" + wasm.leb(number) for number in range(count))
    code += (LOAD + b"\x04\x40\x10\0\x0b") * count
    code += b"".join(b"\x41\0\x20" + wasm.leb(number) + b"\x36\2\0" for number in range(count))
    body = wasm.sized(wasm.vector(wasm.leb(count) + b"\x7f") + code + b"\x0b")
    sections = (1, b"\x60\0\0"), (3, b"\0"), (5, b"\0\1"), (10, body)
    return saved(wasm.module(*(wasm.section(*section) for section in sections)))


def dalvik(*members):
    return dex.assemble(Path.cwd() / "classes.dex", dex.smali_class("LA;", *members))


def long_lineage(count):
    call = dex.smali_method("static f()V", "invoke-static {}, LC0;->g()V\nreturn-void")
    classes = [dex.smali_class(f"LC{n};", parent=f"LC{n + 1};") for n in range(count)]
    return dex.assemble(Path.cwd() / "classes.dex", dex.smali_class("LA;", call), *classes)


def android_xml(depth):
    """A manifest of elements that are all called `manifest`."""
    pool = struct.pack("<HH7I", 1, 28, 44, 1, 0, 0x100, 32, 0, 0) + b"\x08\x08manifest\0\0"
    start = struct.pack("<HHIiiii6H", 0x102, 16, 36, 1, -1, -1, 0, 20, 20, 0, 0, 0, 0)
    end = struct.pack("<HHIiiii", 0x103, 16, 24, 1, -1, -1, 0)
    body = pool + start * depth + end * depth
    return saved(struct.pack("<HHI", 3, 8, 8 + len(body)) + body, "AndroidManifest.xml")


def empty_dex():
    """Of version 041, after which another may follow in the same file."""
    return struct.pack("<8s24x3I8xI64x", b"dex\n041\0", 120, 120, 0x12345678, 116)


def app_with_a_huge_file():
    saved(empty_dex(), "app/classes.dex")
    saved(empty_dex(), "app/classes2.dex", 256 * MIB)
    return "app"


def protobuf_manifest(fields):
    """Its root has one child, which is nothing but that many fields."""
    element = b"\x1a" + wasm.sized(b"manifest") + b"\x2a" + wasm.sized(b"\x20\0" * fields)
    return saved(b"\x0a" + wasm.sized(element) + b"\x1a\2\x08\1", "AndroidManifest.xml")


def assembly(source):
    compile_csharp(Path.cwd() / "a.dll", "-target:library", saved(source, "a.cs"))
    return "a.dll"


def long_signatures(count):
    methods = repeated("void F#(T a);", count)
    parts = ", ".join([LONG_TYPE] * 5)
    return assembly(f"using T = System.Tuple<{parts}>; class {LONG_TYPE} {{}} interface I {{ {methods} }}")


CASES = {
    "wasm file": ("larger than 2 GiB", lambda: ["search", saved(wasm.module(), size=2 * GIB), *FUNCTIONS]),
    "wasm body": ("more than 7654321 bytes", lambda: wasm_body(b"\1" * 7_654_321)),
    "wasm stack": ("more than 65536 values", lambda: wasm_body(b"\x41\0" * 66_000)),
    "wasm parameters": ("limit is 1000", lambda: wasm_type(b"\x60" + wasm.vector(*[b"\x7f"] * 1001) + b"\0")),
    "wasm fields": ("limit is 10000", lambda: wasm_type(b"\x5f" + wasm.vector(*[b"\x7f\0"] * 10_001))),
    "wasm sections": ("more than 100000", lambda: ["search", saved(wasm.module(b"\0\2\1a" * 100_001)), *FUNCTIONS]),
    "operations of few bytes": ("more than 500000 operations", lambda: wide_function(b"\x10\0" * 4100)),
    "operations": ("more than 500000 operations", lambda: wasm_body(b"\x10\0" * 500_001)),
    "handlers": ("more than 64 deep", lambda: wasm_body(b"\x06\x40" * 70 + b"\x10\0" + b"\x19\x10\0\x0b" * 70)),
    "handlers of one place": (
        "more than 256 handlers",
        lambda: wasm_body(b"\x1f\x40" + wasm.vector(*[b"\2\0"] * 257) + b"\x10\0\x0b"),
    ),
    "moved values": ("moves more than 4000000", lambda: wide_function(b"\x20\0\x04\0\x0f\x0b" * 4100)),
    "steps": ("too entangled", lambda: ["function", long_lived_variables(5000), "func0"]),
    "statements": ("more than 400 deep", lambda: loops_in_handlers(12, 40)),
    "file of an app": ("limit of 256 MiB", lambda: ["search", app_with_a_huge_file(), *FUNCTIONS]),
    "DEX container": ("limit of 256 DEX files", lambda: ["search", saved(empty_dex() * 257), *FUNCTIONS]),
    "Dalvik type list": (
        "limit of 1024",
        lambda: ["search", dalvik(f".method public abstract f({'I' * 1025})V\n.end method"), *FUNCTIONS],
    ),
    "Dalvik value": (
        "more than 32 deep",
        lambda: ["search", dalvik(".field static a:[I = " + "{" * 40 + "}" * 40), *FUNCTIONS],
    ),
    "Dalvik values": (
        "4,096 values",
        lambda: ["search", dalvik(".field static a:[I = {" + "1, " * 4096 + "1}"), *FUNCTIONS],
    ),
    "supertypes": ("only 256 supertypes", lambda: ["search", long_lineage(300), *FUNCTIONS]),
    "Android XML": ("more than 1,000 deep", lambda: ["inspect-artifact", android_xml(1001)]),
    "text of a Dalvik value": (
        "128 KiB of text",
        lambda: [
            "search",
            dalvik(".field static a:[Ljava/lang/String; = {" + f'"{"x" * 50_000}", ' * 3 + '""}'),
            *FUNCTIONS,
        ],
    ),
    "protobuf fields": ("1,048,576 fields", lambda: ["inspect-artifact", protobuf_manifest(MIB + 1)]),
    "nested .NET type": ("32 deep", lambda: ["analyze", assembly(repeated("class C# {", 40) + "}" * 40)]),
    ".NET signature": ("depth or size", lambda: ["analyze", assembly(f"class C {{ void F(int{'[]' * 70} a) {{}} }}")]),
    "dimensions": (
        "over 32 dimensions",
        lambda: ["analyze", assembly(f"class C {{ void F(int[{',' * 32}] a) {{}} }}")],
    ),
    "parts of a signature": (
        "depth or size",
        lambda: ["analyze", assembly(f"interface I {{ void F({repeated('int a#,', 4096)} int z); }}")],
    ),
    ".NET name": ("x…", lambda: ["search", long_signatures(1), "--kind", "symbols", "--pattern", "F0"]),
    "shared rows": ("over 16 times", lambda: ["analyze", long_signatures(3000)]),
}


@pytest.mark.parametrize("limit", CASES)
def test_past_a_limit(rea, limit):
    check(rea, *CASES[limit])


def test_long_values_end_in_a_digest(rea):
    text = '"' + "x" * 1001 + '"'
    target = assembly(f"class C {{ [System.Obsolete({text})] void F(string a = {text}) {{}} }}")
    assert under_caps(rea, "function", target, "F", "--facets", "pseudocode").count("x… /* sha256 ") == 2
