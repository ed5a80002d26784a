"""Rewrites binary XML and resource tables: as newer build tools lay them out, and as obfuscators damage them."""

import struct
from dataclasses import dataclass

POOL, ATTRIBUTE_IDS, START_ELEMENT, END_ELEMENT, PACKAGE, TYPE = 1, 0x180, 0x102, 0x103, 0x200, 0x201
ABSENT = 0xFFFFFFFF


@dataclass
class Chunk:
    type: int
    header: bytes  # past the type and the sizes
    body: bytes

    def __bytes__(self):
        size = 8 + len(self.header)
        return struct.pack("<HHI", self.type, size, size + len(self.body)) + self.header + self.body


def chunks(data):
    found = []
    while data:
        kind, header_size, size = struct.unpack_from("<HHI", data)
        found.append(Chunk(kind, data[8:header_size], data[header_size:size]))
        data = data[size:]
    return found


def edited(data, edit):
    """`edit` changes the list of the outer chunk's children."""
    [outer] = chunks(data)
    children = chunks(outer.body)
    edit(children)
    return bytes(Chunk(outer.type, outer.header, b"".join(map(bytes, children))))


def patched(data, offset, layout, *values):
    return data[:offset] + struct.pack(layout, *values) + data[offset + struct.calcsize(layout) :]


def compact_type(chunk):
    """With 16-bit offsets, and plain entries of 8 bytes, as aapt2 writes for Android 14."""
    count, start = struct.unpack_from("<II", chunk.header, 4)
    old = chunk.body[start - 8 - len(chunk.header) :]
    offsets, entries = b"", b""
    for offset in struct.unpack_from(f"<{count}I", chunk.body):
        offsets += struct.pack("<H", 0xFFFF if offset == ABSENT else len(entries) // 4)
        if offset == ABSENT:
            continue
        _, flags, key, _, _, kind, data = struct.unpack_from("<HHIHBBI", old, offset)
        is_bag = flags & 1
        entries += old[offset:][: 16 + 12 * data] if is_bag else struct.pack("<HHI", key, kind << 8 | flags | 8, data)
    offsets += bytes(len(offsets) % 4)
    header = patched(patched(chunk.header, 1, "B", 2), 8, "<I", 8 + len(chunk.header) + len(offsets))
    return Chunk(TYPE, header, offsets + entries)


def compact_table(data):
    def edit(children):
        for package in (child for child in children if child.type == PACKAGE):
            parts = [compact_type(part) if part.type == TYPE else part for part in chunks(package.body)]
            package.body = b"".join(map(bytes, parts))

    return edited(data, edit)


def elements(children):
    return [child for child in children if child.type == START_ELEMENT]


def overstate_strings(children):
    children[0].header = patched(children[0].header, 0, "<I", len(children[0].body) // 4)


def blank_attribute_names(children):
    """The names with ids come first in a pool of UTF-16."""
    pool, ids = children[:2]
    strings = struct.unpack_from("<I", pool.header, 12)[0] - 8 - len(pool.header)
    for offset in struct.unpack_from(f"<{len(ids.body) // 4}I", pool.body):
        pool.body = patched(pool.body, strings + offset, "<HH", 0, 0)


def pad_attributes(children):
    for element in elements(children):
        attributes = [element.body[at : at + 20] + b"\xff" * 4 for at in range(20, len(element.body), 20)]
        element.body = patched(element.body[:20], 8, "<HH", 28, 24) + b"\xff" * 8 + b"".join(attributes)


def add_unknown_chunks(children):
    children.insert(0, Chunk(0x777, b"", b"junk"))
    children.insert(5, Chunk(0x170, bytes(8), b"junk"))


def add_late_pool(children):
    children.insert(4, Chunk(POOL, struct.pack("<5I", 0, 0, 0, 0, 0), b""))


def misname_end_tags(children):
    for child in children:
        if child.type == END_ELEMENT:
            child.body = struct.pack("<II", ABSENT, ABSENT)


def drop_namespaces(children):
    children[:] = [child for child in children if child.type not in (0x100, 0x101)]


TAMPERINGS = {
    "wrong outer type": lambda data: patched(data, 0, "<H", 0),
    "bytes after the end": lambda data: data + b"\xff" * 64,
} | {
    edit.__name__.replace("_", " "): lambda data, edit=edit: edited(data, edit)
    for edit in (
        overstate_strings,
        blank_attribute_names,
        pad_attributes,
        add_unknown_chunks,
        add_late_pool,
        misname_end_tags,
        drop_namespaces,
    )
}
