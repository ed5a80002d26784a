"""Input just past each limit of docs/limits.md is refused, or is a gap, within a cap on memory and on CPU time."""

import json
import lzma
import os
import plistlib
import struct
import subprocess
import zipfile
import zlib
from pathlib import Path

import pytest

from tests.support import dex, wasm
from tests.support.cli import REA
from tests.support.dotnet import compile_csharp
from tests.support.network import har, har_entry
from tests.support.programs import GZIP, build_source

MIB, GIB = 1 << 20, 1 << 30
MEMORY, CPU_SECONDS = GIB, 20
RAW = ["--load", '{"architecture": "x86_64", "base": "0x1000", "entry_points": ["0x1000"]}']
SHF_COMPRESSED = 0x800
FUNCTIONS = ["--kind", "functions"]


def saved(content, name="input", size=None):
    """With `size`, zeros follow that take no room on the disk."""
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    if size:
        os.truncate(name, size)
    return name


def beside_a_script(name, start):
    """A folder with a small script, and this file of 257 MiB."""
    saved("f();", "folder/a.js")
    saved(start, f"folder/{name}", 257 * MIB)
    return "folder"


def from_file(value):
    return "@" + saved(json.dumps(value))


def edit(**fields):
    return ["annotate", GZIP, from_file([fields])]


def program(source, *flags):
    return build_source(Path.cwd(), "subject.c", source + "\nint main(void) { return 0; }\n", *flags).named


def repeated(pattern, count):
    """With a number for each #."""
    return "".join(pattern.replace("#", str(number)) for number in range(count))


def huge_debug_file():
    target = program("")
    subprocess.run(["objcopy", "--add-gnu-debuglink", saved("", "subject.debug"), target], check=True)
    os.truncate("subject.debug", 4 * GIB + 1)
    return target


def two_builds(count):
    source = repeated("int f#(int x) { return x * FACTOR + #; }", count)
    return [program(source, "-DFACTOR=3").rename("old"), program(source, "-DFACTOR=77")]


def emulation(source, *flags):
    return ["emulate-function", program(source), "f", *flags]


def shell(code):
    return ["capture-process", "/bin/sh", "--arguments", json.dumps(["-c", code]), "--timeout-ms", 100_000]


def cpio(files):
    content = bytearray()
    for name, data in [*files, (b"TRAILER!!!", b"")]:
        content += b"070701" + b"%08x" * 13 % (0, 0o100644, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0)
        for part in (name + b"\0", data):
            content += part + bytes(-(len(content) + len(part)) % 4)
    return bytes(content)


def wrapped(content, wrap, times):
    for _ in range(times):
        content = wrap(content)
    return content


def nested_archives(depth):
    return saved(wrapped(b"text\n", lambda inner: cpio([(b"a", inner)]), depth))


def asar(tree, size=None):
    text = json.dumps(tree, separators=(",", ":")).encode()
    size = size or len(text) + -len(text) % 4
    return saved(struct.pack("<4I", 4, size + 8, size + 4, size) + text.ljust(len(text) + 4), size=size + 16)


def xz_with_dictionary_of_1_gib():
    stream = bytearray(lzma.compress(b"text\n"))
    stream[16] = 36
    struct.pack_into("<I", stream, 20, zlib.crc32(stream[12:20]))
    return saved(stream)


def deep_plist(form):
    return saved(plistlib.dumps(wrapped([], lambda inner: [inner], 110), fmt=form), "deep.plist")


def elf(kind, segments, body):
    """Each segment is a type and an address, and holds all of `body`."""
    start = 64 + 56 * len(segments)
    header = b"\x7fELF\2\1\1" + struct.pack("<9xHHIQQQIHH4H", kind, 62, 1, 0, 64, 0, 0, 64, 56, len(segments), 0, 0, 0)
    table = (struct.pack("<II6Q", type_, 4, start, at, at, len(body), len(body), 4) for type_, at in segments)
    return saved(header + b"".join(table) + body)


def debug_section_that_claims_3_gib():
    content = bytearray(program("", "-g", "-gz=zlib").read_bytes())
    table, count = struct.unpack_from("<Q12xH", content, 40)
    for flags, offset in struct.iter_unpack("<8xQ8xQ32x", content[table : table + 64 * count]):
        if flags & SHF_COMPRESSED:
            struct.pack_into("<Q", content, offset + 8, 3 * GIB)
    return saved(content)


def s_records(count):
    records = (struct.pack(">BIB", 6, 0x10000 * number // 2, 0x90) for number in range(count))
    return "".join(f"S3{record.hex()}{~sum(record) & 0xFF:02x}\n".upper() for record in records)


def wasm_type(description):
    return ["search", saved(wasm.module(wasm.section(1, description))), *FUNCTIONS]


def wasm_body(code):
    return ["function", saved(wasm.procedures(code)), "func0", "--facets", "pseudocode"]


def wide_calls(count):
    """Each takes a thousand values, and gives as many."""
    signature = b"\x60" + wasm.vector(*[b"\x7f"] * 1000) * 2
    body = wasm.sized(b"\0" + b"\x20\0" * 1000 + b"\x10\0" * count + b"\x0b")
    return saved(wasm.module(wasm.section(1, signature), wasm.section(3, b"\0"), wasm.section(10, body)))


def dalvik(*members):
    return dex.assemble(Path.cwd() / "classes.dex", dex.smali_class("LA;", *members))


def long_lineage(count):
    call = dex.smali_method("static f()V", "invoke-static {}, LC0;->g()V\nreturn-void")
    classes = [dex.smali_class(f"LC{n};", parent=f"LC{n + 1};") for n in range(count)]
    return dex.assemble(Path.cwd() / "classes.dex", dex.smali_class("LA;", call), *classes)


def assembly(source):
    compile_csharp(Path.cwd() / "a.dll", "-target:library", saved(source, "a.cs"))
    return "a.dll"


def capture(*entries):
    return ["inspect-network-capture", saved(har(list(entries)))]


def android_xml(depth):
    """A manifest of elements that are all called `manifest`."""
    pool = struct.pack("<HH7I", 1, 28, 44, 1, 0, 0x100, 32, 0, 0) + b"\x08\x08manifest\0\0"
    start = struct.pack("<HHIiiii6H", 0x102, 16, 36, 1, -1, -1, 0, 20, 20, 0, 0, 0, 0)
    end = struct.pack("<HHIiiii", 0x103, 16, 24, 1, -1, -1, 0)
    body = pool + start * depth + end * depth
    return saved(struct.pack("<HHI", 3, 8, 8 + len(body)) + body, "AndroidManifest.xml")


def bomb():
    """A ZIP whose member claims to be of almost 4 GiB."""
    with zipfile.ZipFile("bomb", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("huge", "x")
    content = bytearray(Path("bomb").read_bytes())
    struct.pack_into("<I", content, content.rindex(b"huge") - 22, 0xF000_0000)
    return saved(content)


def bundle(record):
    return ["import-evidence-bundle", saved(f'{{"format_version": 1, "unknowns": [], "records": [{record}]}}')]


# What the reply must say, and the command that passes the limit.
CASES = {
    "target": ("larger than 4 GiB", lambda: ["analyze", saved("", size=4 * GIB + 1)]),
    "debug file": ("debug file is unreadable", lambda: ["analyze", huge_debug_file()]),
    "string argument": ("at most 16384 bytes", lambda: ["search", GZIP, "--pattern", "x" * 16385]),
    "string in an edit": ("at most 1048576 bytes", lambda: edit(declare=" " * (MIB + 1))),
    "list argument": ("at most 100000", lambda: ["record-unknown", "?", "--depends-on", from_file(["a"] * 100_001)]),
    "@file": ("larger than 16 MiB", lambda: ["annotate", GZIP, "@" + saved("[", size=2 * GIB)]),
    "depth of JSON": ("over 128 levels", lambda: ["annotate", GZIP, "@" + saved("[" * MIB)]),
    "read_data": ("1048576", lambda: ["read-data", GZIP, "0x0", "--length", MIB + 1]),
    "query": ("more than 16 words", lambda: ["trace-feature", GZIP, repeated("word# ", 17)]),
    "hits": (
        "stopped at 10000",
        lambda: ["search", saved(b"\xc3" + bytes(MIB)), "--kind", "bytes", "--pattern", "00", *RAW],
    ),
    "hits in a container": (
        "stopped at 10000",
        lambda: ["search", saved(cpio([(b"a.txt", b"a word\n" * 10_001)])), "--pattern", "word"],
    ),
    "users of a hit": (
        "there may be more",
        lambda: [
            "search",
            program(
                'const char* table[] = {"needle"};' + repeated("const char* f#(int n) { return table[n] + #; }", 70)
            ),
            "--pattern",
            "needle",
        ],
    ),
    "code that is waited for": ("its code is large", lambda: ["analyze", saved(b"\xc3", size=4 * MIB + 1), *RAW]),
    "diffs": ("first 50 changes", lambda: ["compare-artifacts", *two_builds(51), "--diff"]),
    "string in a row": ("x…", lambda: ["search", saved(b"\xc3\0" + b"x" * 401 + b"\0"), "--kind", "strings", *RAW]),
    "name": ("x…", lambda: ["search", program(f"void {'x' * 5000}(void) {{}}"), *FUNCTIONS, "--pattern", "xxx"]),
    "comment": ("at most 4096 bytes", lambda: edit(address="0x4000", comment="x" * 4097)),
    "analyst's name": ("up to 200 letters", lambda: edit(address="0x4000", name="x" * 201)),
    "depth of a type": ("more than 64 deep", lambda: edit(declare="struct a { int " + "*" * 100_000 + "b; };")),
    "depth of a constant": ("more than 32 deep", lambda: edit(declare="typedef int a[" + "(" * 100_000)),
    "size of a type": ("2^48 bytes", lambda: edit(declare="typedef int a[1000000000][1000000000];")),
    "citations": ("at most 200", lambda: ["record-finding", "x", from_file([{"evidence_id": "ev_1"}] * 201)]),
    "cited file": (
        "larger than 16 MiB",
        lambda: ["record-finding", "x", json.dumps([{"file": saved("", size=17 * MIB)}])],
    ),
    "bundle": ("larger than 4096 MiB", lambda: ["import-evidence-bundle", saved("{", size=4 * GIB + 1)]),
    "depth of a bundle": ("too deep", lambda: bundle("[" * 99 + "]" * 99)),
    "depth of containers": ("limit of 16 containers", lambda: ["inspect-artifact", nested_archives(40)]),
    "depth of a member": ("at most 32 containers", lambda: ["inspect-artifact", nested_archives(40) + "!a" * 33]),
    "names of members": (
        "32 MiB",
        lambda: ["inspect-artifact", saved(cpio((b"%05d" % n * 4000, b"") for n in range(1700))), "--pattern", "x"],
    ),
    "unpacked bytes": ("limit on expansion", lambda: ["inspect-artifact", bomb()]),
    "tree of an ASAR": ("larger than 128 MiB", lambda: ["inspect-artifact", asar({"files": {}}, 129 * MIB)]),
    "path in an ASAR": (
        "longer than 4096",
        lambda: ["inspect-artifact", asar(wrapped({"files": {}}, lambda inner: {"files": {"x" * 999: inner}}, 6))],
    ),
    "dictionary": ("over 300 MiB", lambda: ["inspect-artifact", xz_with_dictionary_of_1_gib()]),
    "binary plist": ("over 100 levels", lambda: ["inspect-artifact", deep_plist(plistlib.FMT_BINARY)]),
    "XML plist": ("over 100 levels", lambda: ["inspect-artifact", deep_plist(plistlib.FMT_XML)]),
    "lines": ("limit of 16 MiB", lambda: ["inspect-artifact", saved(("x" * 999 + "\n") * 17_000)]),
    "mappings": ("mapped over 4 times", lambda: ["analyze", elf(2, [(1, n << 24) for n in range(999)], bytes(MIB))]),
    "debug section": ("over the limit", lambda: ["analyze", debug_section_that_claims_3_gib()]),
    "mangled name": (
        '"name":"_Z4100xxx',
        lambda: ["search", program(f"void _Z4100{'x' * 4100}v(void) {{}}"), *FUNCTIONS, "--pattern", "xxx"],
    ),
    "notes": (
        "first 262144 notes",
        lambda: ["analyze", elf(4, [(4, 0), (1, 0)], struct.pack("<3I", 0, 0, 99) * 270_000)],
    ),
    "blocks of firmware": ("over 65536 separate", lambda: ["analyze", saved(s_records(65_600))]),
    "damaged lines": ("1000 lines are damaged", lambda: ["analyze", saved(s_records(9) + "S3XX\n" * 5000)]),
    "instructions": (
        '"size":1000000',
        lambda: ["function", saved(b"\xf8" * 1_000_100 + b"\xc3"), "0x1000", "--facets", "callees", *RAW],
    ),
    "decompiled instructions": (
        "first 200000 instructions",
        lambda: ["function", saved(b"\xf8" + b"\x90" * 200_100 + b"\xc3"), "0x1000", "--facets", "pseudocode", *RAW],
    ),
    "wasm body": ("more than 7654321 bytes", lambda: wasm_body(b"\1" * 7_654_321)),
    "wasm stack": ("more than 65536 values", lambda: wasm_body(b"\x41\0" * 66_000)),
    "wasm parameters": ("limit is 1000", lambda: wasm_type(b"\x60" + wasm.vector(*[b"\x7f"] * 1001) + b"\0")),
    "wasm fields": ("limit is 10000", lambda: wasm_type(b"\x5f" + wasm.vector(*[b"\x7f\0"] * 10_001))),
    "wasm sections": ("more than 100000", lambda: ["search", saved(wasm.module(b"\0\2\1a" * 100_001)), *FUNCTIONS]),
    "operations of few bytes": ("more than 500000 operations", lambda: ["function", wide_calls(4100), "func0"]),
    "operations": ("more than 500000 operations", lambda: wasm_body(b"\x10\0" * 500_001)),
    "handlers": ("more than 64 deep", lambda: wasm_body(b"\x06\x40" * 70 + b"\x10\0" + b"\x19\x10\0\x0b" * 70)),
    "handlers of one place": (
        "more than 256 handlers",
        lambda: wasm_body(b"\x1f\x40" + wasm.vector(*[b"\2\0"] * 257) + b"\x10\0\x0b"),
    ),
    "depth of a HAR": (
        "over 512 levels",
        lambda: [
            "inspect-network-capture",
            saved(har([har_entry("GET", "http://a.test/", _x="@")]).replace('"@"', "[" * 513 + "]" * 513)),
        ],
    ),
    "script": ("limit of 256 MiB", lambda: ["search", beside_a_script("b.js", "f();\n" * 9999), *FUNCTIONS]),
    "source map": ("limit of 256 MiB", lambda: ["search", beside_a_script("a.js.map", "{"), *FUNCTIONS]),
    "syntax": (
        "nested over 3000",
        lambda: ["search", saved("function f() { return " + "f(" * 9000 + ")" * 9000 + "; }", "a.js"), *FUNCTIONS],
    ),
    "lines of a script": (
        "cut at 100000 lines",
        lambda: ["function", saved("function f() {\n" + "  0;\n" * 100_001 + "}\n", "a.js"), "f"],
    ),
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
    "nested .NET type": ("32 deep", lambda: ["analyze", assembly(repeated("class C# {", 40) + "}" * 40)]),
    ".NET signature": ("depth or size", lambda: ["analyze", assembly(f"class C {{ void F(int{'[]' * 70} a) {{}} }}")]),
    "dimensions": (
        "over 32 dimensions",
        lambda: ["analyze", assembly(f"class C {{ void F(int[{',' * 32}] a) {{}} }}")],
    ),
    "emulated instructions": ("10000000 instructions", lambda: emulation("void f(void) { for (;;); }")),
    "outward calls": (
        "over 100,000 outward",
        lambda: emulation("int getpid(void); void f(void) { for (;;) getpid(); }"),
    ),
    "objects": (
        "at most 128 objects",
        lambda: emulation(
            "char f(char** p) { return **p; }",
            "--arguments",
            json.dumps([{"pointers": {str(8 * n): {"size": 1} for n in range(129)}}]),
        ),
    ),
    "object": ("1 MiB", lambda: emulation("char f(char* p) { return *p; }", "--arguments", f'[{{"size": {MIB + 1}}}]')),
    "record by value": (
        "at most 4 KiB",
        lambda: emulation("void f(void) {}", "--signature", "struct big { char a[4097]; }; void f(struct big b)"),
    ),
    "candidate": (
        "32 MiB",
        lambda: [
            "verify-reconstruction",
            program("char f(void) { return 0; }"),
            "f",
            "--source",
            "char big[33 << 20]; char f(void) { return big[9]; }",
        ],
    ),
    "calls back": (
        "nest too deeply",
        lambda: emulation(
            "void qsort(void*, long, long, void*); int f(void) { int a[2]; qsort(a, 2, 4, f); return 1; }"
        ),
    ),
    "heap": ("256 MiB", lambda: emulation("void* malloc(unsigned long); void* f(void) { return malloc(257 << 20); }")),
    "stack": ("faulted", lambda: emulation("char f(void) { volatile char big[9 << 20]; return big[0] = 1; }")),
    "image": ("too large", lambda: emulation("char big[1100 << 20]; char f(void) { return big[9]; }")),
    "thread data": (
        "larger than 16 MiB",
        lambda: emulation("__thread char big[17 << 20]; char f(void) { return big[9]; }"),
    ),
    "copied files": (
        "more than 2 GiB",
        lambda: ["capture-process", "/bin/true", "--files", json.dumps({"a": saved("", size=2 * GIB + 1)})],
    ),
    "output": ("output_limit", lambda: shell("yes")),
    "written file": ("XFSZ", lambda: shell("exec truncate -s 3G a")),
    "listed lines": ('"total":20000', lambda: shell("seq 100000 130000")),
    "listed bytes": ("first 1048576 are listed", lambda: shell("seq -f %01000g 2000")),
    "binary output": ("first 512 are listed", lambda: shell("head -c 9000 /dev/zero")),
    "hooks": (
        "at most 500",
        lambda: ["instrument-with-frida", GZIP, "--functions", json.dumps([f"f{n}" for n in range(501)])],
    ),
    "traced functions": (
        "limit of 1000",
        lambda: [
            "trace-runtime-calls",
            program(repeated("void f#(void) {}", 1001), "-O0"),
            "--functions",
            json.dumps([f"f{n}" for n in range(1001)]),
        ],
    ),
    "actions": (
        "at most 200 actions",
        lambda: ["observe-browser", saved("", "a.html"), "--actions", from_file([{"click": "a"}] * 201)],
    ),
    "rows of a capture": ("only 10000 of 10001", lambda: capture(*[har_entry("GET", "http://a.test/")] * 10_001)),
    "values of a field": (
        "or 200 values",
        lambda: [*capture(har_entry("GET", "http://a.test/", _notes=[{"a": 1}] * 201)), "--fields", "_notes.a"],
    ),
    "stream": (
        "are left out",
        lambda: [*capture(har_entry("GET", "http://a.test/", text="x " * 3 * MIB)), "--stream", 1],
    ),
    "field of a capture": (
        "cut at 2000 bytes",
        lambda: [*capture(har_entry("GET", "http://a.test/" + "u" * MIB)), "--fields", "request.url"],
    ),
}


def under_caps(rea, *arguments, **options):
    """All that it says. Only soft limits are set, since the emulator's worker raises its own for translated code."""
    command = ["prlimit", f"--data={MEMORY}:", f"--cpu={CPU_SECONDS}:", REA, *map(str, arguments), "--jobs", "2"]
    environment = rea.environment | {"REA_MAX_MEMORY_BYTES": str(MEMORY)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
    assert result.returncode in (0, 1, 2)
    assert "internal_error" not in result.stdout
    return result.stdout + result.stderr


@pytest.mark.parametrize("limit", CASES)
def test_a_command_past_a_limit(rea, limit):
    words, command = CASES[limit]
    assert words in under_caps(rea, *command(), "--json")


def test_a_report_says_what_it_leaves_out(rea):
    code = saved(b"\xf8" * 10_100 + b"\xc3")
    report = under_caps(rea, "report", code, "--function", "0x1000", *RAW, "--format", "markdown")
    assert "the first 10000 are shown" in report
    assert 10_000 <= report.count("clc") < 10_100


def request(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}) + "\n"


MESSAGES = {
    "line": ("16777216", lambda: request("ping", pad="x" * 16 * MIB)),
    "depth": ("over 128 levels", lambda: "[" * MIB + "\n"),
    "argument of a prompt": (
        "at most 65536 bytes",
        lambda: request("prompts/get", name="investigate_feature", arguments={"target": "x" * 65537}),
    ),
}


@pytest.mark.parametrize("limit", MESSAGES)
def test_a_message_past_a_limit_costs_only_itself(rea, limit):
    words, message = MESSAGES[limit]
    refusal, pong = map(json.loads, under_caps(rea, "mcp", input=message() + request("ping")).splitlines())
    assert words in refusal["error"]["message"]
    assert pong["result"] == {}
