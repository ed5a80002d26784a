"""The limits on loading, describing, discovering and decompiling machine code."""

import json
import struct
import zlib
from pathlib import Path

import pytest

from tests.support.limits import FUNCTIONS, GIB, MIB, RAW, assembled, capped_reply, check, elf, program, repeated, saved
from tests.support.loading import edited
from tests.support.programs import build_source
from tests.support.wasm import sized

SHT_SYMTAB, SHF_COMPRESSED = 2, 0x800
PE_EXCEPTIONS, PE_SIGNATURE = 3, 4


def sections_of(content):
    """The type, flags, offset and size of each."""
    table, count = struct.unpack_from("<Q12xH", content, 40)
    return list(struct.iter_unpack("<4xIQ8xQQ24x", content[table : table + 64 * count]))


def debug_section_that_claims_3_gib():
    content = bytearray(program("", "-g", "-gz=zlib").read_bytes())
    for _, flags, offset, _ in sections_of(content):
        if flags & SHF_COMPRESSED:
            struct.pack_into("<Q", content, offset + 8, 3 * GIB)
    return saved(content)


def symbols_of_one_long_name():
    content = bytearray(program(f"char {'x' * 4000};" + repeated("char v#;", 1000)).read_bytes())
    [(offset, size)] = [(offset, size) for kind, _, offset, size in sections_of(content) if kind == SHT_SYMTAB]
    for symbol in range(offset + 24, offset + size, 24):
        struct.pack_into("<I", content, symbol, content.rindex(b"x" * 4000) - offset - size)
    return saved(content)


def with_section(name, content):
    return edited(program(""), "edited", f"--add-section={name}={saved(content)}")


def damaged_frames():
    """Each entry is of a common entry that is not there."""
    target = program('asm(".section .frames, \\"a\\"; .rept 1002; .long 4, 1; .endr; .text");', "-Wl,--no-eh-frame-hdr")
    return edited(target, "edited", "--rename-section=.eh_frame=.former", "--rename-section=.frames=.eh_frame")


def pe(directory, body):
    """Its one section has the same offset and RVA, 0x1000, and is also this directory."""
    header = b"MZ" + struct.pack("<58xI4sHH12xHH", 64, b"PE", 0x8664, 1, 240, 0x22)
    optional = struct.pack("<H22xQII16xII4xH38xI", 0x20B, 0x140000000, 0x1000, 0x200, MIB, 0x200, 3, 16)
    directories = (bytes(8 * directory) + struct.pack("<II", 0x1000, len(body))).ljust(128, b"\0")
    section = struct.pack("<8s4I12xI", b".text", len(body), 0x1000, len(body), 0x1000, 0x60000020)
    return saved((header + optional + directories + section).ljust(0x1000, b"\0") + body)


def endless_unwinding(count):
    """Each entry goes on in the first, and so does that."""
    return ["search", pe(PE_EXCEPTIONS, struct.pack("<3I", 0x1000, 0x1001, 0x1001) * count), *FUNCTIONS]


def signed(message):
    return ["analyze", pe(PE_SIGNATURE, struct.pack("<IHH", 8 + len(message), 0x200, 2) + message)]


def built_by_go(modules):
    record = b"\xff Go buildinf:\x08\x02" + bytes(16) + sized(b"go1.22") + sized(bytes(16) + modules + bytes(16))
    return ["analyze", elf(2, [(1, 0x10000)], record, flags=6)]


def class_with_bases(count):
    source = (
        repeated("struct B# { virtual ~B#() {} };", count) + f"struct All : {repeated('B#,', count)[:-1]} {{}} all;"
    )
    return build_source(Path.cwd(), "bases.cpp", source + "int main() {}", "-O0", compiler="g++").named


def s_records(count):
    records = (struct.pack(">BIB", 6, 0x10000 * number // 2, 0x90) for number in range(count))
    return "".join(f"S3{record.hex()}{~sum(record) & 0xFF:02x}\n".upper() for record in records)


def switches(count, entries):
    """Each tests its index, and then jumps through one table, whose last entry alone leads to the last case."""
    code = f""".rept {count}; cmp ${entries - 1}, %rdi; ja 1f; jmp *.Ltable(, %rdi, 8); 1: ; .endr; 2: ret; 3: ret
        .section .rodata; .Ltable: .rept {entries - 1}; .quad 2b; .endr; .quad 3b; .text"""
    return ["function", assembled(code), "f", "--facets", "callees"]


def strays(count):
    """A jump with a frame, into the midst of another function."""
    load = {"architecture": "x86_64", "base": "0x1000", "entry_points": ["0x1000", "0x1003"]}
    code = saved(b"\x53\xeb\x01" + b"\x53" + b"\xf8" * count + b"\x5b\xc3")
    return ["function", code, "0x1000", "--facets", "callees", "--load", json.dumps(load)]


def shared_code(count):
    """Each of the functions that the entry calls sets up a frame and jumps into the same long run."""
    callees = 5 * count + 1
    shared = callees + 6 * count + 1
    code = b"".join(b"\xe8" + struct.pack("<i", callees + 6 * n - 5 * (n + 1)) for n in range(count)) + b"\xc3"
    code += b"".join(b"\x53\xe9" + struct.pack("<i", shared - callees - 6 * (n + 1)) for n in range(count)) + b"\xc3"
    return saved(code + b"\xf8" * 19_000 + b"\x5b\xc3")


def jni_table(count):
    source = f"""int f(void) {{ return 1; }}
        void* methods[][3] = {{{'{"f", "()I", f},' * count}}};
        int JNI_OnLoad(int (***vm)()) {{
          int (***env)();
          (*vm)[6](vm, &env, 0x10006);
          return (*env)[215](env, 0, methods, {count}) + 1;
        }}"""
    return ["search", program(source, "-shared", "-fPIC"), "--kind", "exports"]


def wide_frame(count):
    """A store to a place of its own, in each of as many blocks."""
    stores = (b"\x85\xf6\x74\x07\x89\xbc\x24" + struct.pack("<I", 4 * number) for number in range(count))
    size = struct.pack("<I", 4 * count)
    code = b"\x48\x81\xec" + size + b"".join(stores) + b"\x48\x81\xc4" + size + b"\xc3"
    load = {"architecture": "x86_64", "base": "0x1000000", "entry_points": ["0x1000000"]}
    return ["function", saved(code), "0x1000000", "--facets", "pseudocode", "--load", json.dumps(load)]


CASES = {
    "names of a table": ("over 16 times", lambda: ["analyze", symbols_of_one_long_name()]),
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
    "damaged frames": ("too many records are damaged", lambda: ["search", damaged_frames(), *FUNCTIONS]),
    "damaged unwind entries": ("too many entries are damaged", lambda: endless_unwinding(1002)),
    "chain of unwinding": ("over 32 links", lambda: endless_unwinding(1)),
    "damaged notes": (
        "1000 notes are damaged",
        lambda: ["analyze", elf(4, [(4, 0), (1, 0)], struct.pack("<3I8s", 5, 0, 1, b"CORE") * 1001)],
    ),
    "Go's modules": ("over 4 MiB", lambda: built_by_go(b"\n" * 4 * MIB)),
    "setting": ("x…", lambda: built_by_go(b"build\t-tags=" + b"x" * 240 + b"\n")),
    "Rust's crates": ("over 8 MiB", lambda: ["analyze", with_section(".dep-v0", zlib.compress(bytes(8 * MIB + 1)))]),
    "depth of a signature": ("nested too deep", lambda: signed(b"\x30\x80" * 34)),
    "list in a signature": ("over 1,000 entries", lambda: signed(b"\x30\x80" + b"\5\0" * 1001 + b"\0\0")),
    "bases": ('"B15","and 1 more"', lambda: ["analyze", class_with_bases(17), "--all"]),
    "instructions": (
        '"size":1000000',
        lambda: ["function", saved(b"\xf8" * 1_000_100 + b"\xc3"), "0x1000", "--facets", "callees", *RAW],
    ),
    "decompiled instructions": (
        "first 200000 instructions",
        lambda: ["function", saved(b"\xf8" + b"\x90" * 200_100 + b"\xc3"), "0x1000", "--facets", "pseudocode", *RAW],
    ),
    "stray instructions": ("could not be followed", lambda: strays(20_100)),
    "entries of a jump table": ("1 indirect jump unresolved", lambda: switches(1, 65_537)),
    "entries of all jump tables": ("indirect jumps unresolved", lambda: switches(40, 65_536)),
    "work": ("limit on work", lambda: ["search", shared_code(2000), *FUNCTIONS, *RAW]),
    "JNI methods": ("table of JNI methods could not be read", lambda: jni_table(4097)),
    "parts of a frame": ("too many parts", lambda: wide_frame(4200)),
}


@pytest.mark.parametrize("limit", CASES)
def test_past_a_limit(rea, limit):
    check(rea, *CASES[limit])


@pytest.mark.parametrize(("slots", "is_found"), [(20, True), (28, False)])
def test_values_that_do_not_settle_are_not_used(rea, slots, is_found):
    """Each pass over the loop finds one more slot to vary, and none touches the callee's address."""
    start = "".join(f"mov %rbx, {8 * n}(%rsp);" for n in range(slots))
    shift = "".join(f"mov {8 * n + 8}(%rsp), %rax; mov %rax, {8 * n}(%rsp);" for n in range(slots))
    target = assembled(f"""sub $328, %rsp; lea main(%rip), %rbx; {start}
        1: {shift} .fill 2000, 1, 0xf8; dec %edi; jnz 1b; call *%rbx; add $328, %rsp; ret""")
    assert ("call" in [row["kind"] for row in capped_reply(rea, "xrefs", target, "main")["data"]["items"]]) == is_found


def test_the_longest_jump_table_is_read_whole(rea):
    assert capped_reply(rea, *switches(1, 65_536))["coverage"]["gaps"] == []
