"""The limits on containers."""

import json
import lzma
import plistlib
import struct
import zipfile
import zlib
from pathlib import Path

import pytest

from tests.support.containers import squashfs
from tests.support.limits import MIB, capped_reply, check, cpio, saved, wrapped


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


def bomb():
    """A ZIP whose member claims to be of almost 4 GiB."""
    with zipfile.ZipFile("bomb", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("huge", "x")
    content = bytearray(Path("bomb").read_bytes())
    struct.pack_into("<I", content, content.rindex(b"huge") - 22, 0xF000_0000)
    return saved(content)


def deep_squashfs(depth):
    Path("root").mkdir()
    folders = ("/".join(["x" * 250] * level) + " d 755 0 0\n" for level in range(1, depth))
    return squashfs(Path("root"), "gzip", "-pf", saved("".join(folders), "folders"))


def squashfs_of_many_table_blocks():
    """Its root is a long link. Each block has one byte of it, and counts as a whole block of 8 KiB."""
    inodes = struct.pack("<HH12xII", 3, 0, 1, 33_000) + b"x" * 33_000
    blocks = b"".join(struct.pack("<HB", 0x8001, byte) for byte in inodes)
    size = 96 + len(blocks)
    header = struct.pack("<4s4I6H8Q", b"hsqs", 1, 0, 4096, 0, 1, 12, 0, 1, 4, 0, 0, size, 96, 96, 96, 96, 96, 96)
    return saved(header + blocks)


CASES = {
    "depth of containers": ("limit of 16 containers", lambda: ["inspect-artifact", nested_archives(40)]),
    "depth of a member": ("at most 32 containers", lambda: ["inspect-artifact", nested_archives(40) + "!a" * 33]),
    "names of members": (
        "64 MiB",
        lambda: ["inspect-artifact", saved(cpio((b"%05d" % n * 4000, b"") for n in range(3400))), "--pattern", "x"],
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
    "path in a SquashFS": ("longer than 4096", lambda: ["inspect-artifact", deep_squashfs(20)]),
    "tables of a SquashFS": ("limit of 256 MiB", lambda: ["inspect-artifact", squashfs_of_many_table_blocks()]),
}


@pytest.mark.parametrize("limit", CASES)
def test_past_a_limit(rea, limit):
    check(rea, *CASES[limit])


def test_the_first_members_are_listed(rea):
    header = cpio([(b"000000000", b"")])[:110]
    many = saved(b"".join(b"%s%09d\0" % (header, number) for number in range(400_001)) + cpio([]))
    reply = capped_reply(rea, "inspect-artifact", many)
    assert reply["page"][0]["total"] == 400_000
    assert "limit of 400000 members" in reply["coverage"]["gaps"][0]
