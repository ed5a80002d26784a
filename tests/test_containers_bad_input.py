"""Containers that are damaged, or made to harm whoever opens them."""

import gzip
import io
import os
import random
import struct
import tarfile
import zipfile
import zlib
from pathlib import Path

import pytest

from tests.support.cli import Cli
from tests.support.commands import output_of
from tests.support.containers import files_in, noise, sha256, squashfs, u_image, write_tree


def tar(*rows):
    """Each is a name and its bytes, or a name, a type and where a link leads."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content, *link in rows:
            info = tarfile.TarInfo(name)
            if link:
                info.type, info.linkname = content, link[0]
            else:
                info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def listed(rea, content):
    Path("container").write_bytes(content)
    reply = rea.json("inspect-artifact", "container", "--all")
    return {row["member"]: row for row in reply["data"]["members"]}, reply["coverage"]


def test_nothing_is_written_outside_the_output(rea, tmp_path):
    victim = write_tree(tmp_path / "victim", {"kept": b"mine"})
    content = tar(
        ("fine", b"1"),
        ("../../victim/kept", b"2"),
        (f"{victim}/absolute", b"3"),
        ("out", tarfile.SYMTYPE, str(victim)),
        ("out/through", b"4"),
        ("up", tarfile.SYMTYPE, "../../victim"),
        ("here", tarfile.SYMTYPE, "."),
        ("indirect", tarfile.SYMTYPE, "here/.."),
        ("etc/rooted", tarfile.SYMTYPE, "/fine"),
        ("hard", tarfile.LNKTYPE, f"{victim}/kept"),
        ("dev/console", tarfile.CHRTYPE, ""),
        ("pipe", tarfile.FIFOTYPE, ""),
    )
    rows, _ = listed(rea, content)
    assert len(rows) == 12
    assert rows["../../victim/kept"]["sha256"] == sha256(b"2")
    output = tmp_path / "a/b"
    reply = rea.json("extract-artifact", "container", output, "--all")
    refused = {row["member"] for row in reply["data"]["members"] if row["path"] is None and row["problem"]}
    assert refused == {"../../victim/kept", "out", "up", "indirect", "hard", "dev/console", "pipe"}
    assert reply["coverage"]["status"] == "partial"
    assert files_in(victim) == {"kept": sha256(b"mine")}
    assert all(path.resolve().is_relative_to(output) for path in output.rglob("*"))
    assert (output / "etc/rooted").read_bytes() == b"1"
    assert os.listdir(tmp_path / "a") == ["b"]


def test_a_folder_is_not_left_by_its_links(rea, tmp_path):
    write_tree(
        tmp_path, {"secret": b"outside", "root/up": "../secret", "root/rooted": f"{tmp_path}/secret", "root/a": "a"}
    )
    os.mkfifo(tmp_path / "root/pipe")
    assert {row["kind"] for row in rea.data("inspect-artifact", "root")["members"]} == {"link", "fifo"}
    assert rea.data("search", "root", "--pattern", "outside")["items"] == []
    for name in ("up", "rooted", "a", "pipe", "../secret"):
        assert rea.error("inspect-artifact", f"root!{name}")["code"] in ("unsupported_target", "target_unavailable")


def test_every_odd_name_gives_its_own_bytes(rea, tmp_path):
    names = ["twice", "twice", "Twice", "a!b", "a#b", "100%21", "\udcff\udcfe", "new\nline\x1b[2J", "back\\slash"]
    contents = [f"content {number}\n".encode() for number in range(len(names))]
    rows, _ = listed(rea, tar(*zip(names, contents, strict=True)))
    shown = [rea.data("inspect-artifact", row["target"])["lines"][0]["text"] for row in rows.values()]
    assert shown == [content.decode().strip() for content in contents]
    assert "\x1b" not in rea.text("inspect-artifact", "container")
    rea.json("extract-artifact", "container", "out")
    assert sorted(files_in(tmp_path / "out").values()) == sorted(map(sha256, contents))


def test_encrypted_and_corrupt_members_are_named_with_their_cause(rea, tmp_path):
    write_tree(tmp_path, {"open": b"readable needle\n", "locked": b"hidden needle\n", "rotten": b"rotten needle\n"})
    output_of("zip", "-q0", "a.zip", "open", "rotten")
    output_of("zip", "-q", "-P", "password", "a.zip", "locked")
    rows, coverage = listed(rea, Path("a.zip").read_bytes().replace(b"rotten needle", b"ROTTEN needle"))
    assert "problem" not in rows["open"]
    assert "encrypted" in rows["locked"]["problem"]
    assert "checksum" in rows["rotten"]["problem"]
    assert coverage["status"] == "partial"
    assert "encrypted" in rea.error("analyze", "container!locked")["message"]
    assert rea.error("read-data", "container!rotten", "0x0")["code"] == "artifact_integrity_mismatch"
    found = rea.data("search", "container", "--pattern", "needle")
    assert {row["member"] for row in found["unread"]} == {"locked", "rotten"}
    assert "open" in {hit["member"] for hit in found["items"]}
    rea.json("extract-artifact", "container", "out")
    assert sorted(files_in(tmp_path / "out")) == ["open", "rotten.damaged"]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    root = write_tree(folder / "root", {"a": b"first\n", "b": noise(30_000), "c/d": b"last\n" * 100, "e": "a"})
    found = {"squashfs": squashfs(root, "gzip", "-nopad").read_bytes()}
    for flags in ("--format=ustar", "--format=zip", "--format=newc", "--format=7zip", "--gzip", "--xz", "--zstd"):
        output_of("bsdtar", "-cf", folder / "archive", flags, "-C", root, "a", "b", "c", "e")
        found[flags] = (folder / "archive").read_bytes()
    output_of("asar", "pack", root, folder / "a.asar")
    found["asar"] = (folder / "a.asar").read_bytes()
    found["uimage"] = u_image(folder / "kernel", found["--gzip"], "-A", "arm", "-C", "gzip").read_bytes()
    return found


def test_truncation_is_declared_and_what_came_before_is_listed(rea, samples):
    for name, content in samples.items():
        rows, coverage = listed(rea, content[: len(content) // 2])
        assert coverage["status"] != "complete", name
        # The others keep their names at the end.
        if name not in ("squashfs", "--format=7zip", "--zstd"):
            assert sha256(b"first\n") in {row["sha256"] for row in rows.values()}, name


def test_damage_anywhere_gives_an_answer(serve, samples):
    choose, server = random.Random(8), serve("--structured")
    for name, content in samples.items():
        for attempt in range(12):
            damaged = bytearray(content)
            for _ in range(4):
                offset = choose.randrange(min(700, len(content)))
                damaged[choose.choice([offset, -1 - offset])] = choose.choice([0, 0xFF, 0x7F, choose.randrange(256)])
            Path(f"{name}{attempt}").write_bytes(damaged)
    reply = server.request("tools/call", {"name": "inspect_artifact", "arguments": {"target": "."}})["result"]
    assert not reply.get("isError"), reply
    assert reply["structuredContent"]["page"][0]["total"] > 12 * len(samples)


def test_depth_is_limited(rea):
    content = b"innermost\n"
    for _ in range(40):
        content = gzip.compress(content)
    rows, coverage = listed(rea, content)
    assert len(rows) == 16
    assert "limit of 16" in coverage["gaps"][0]


def test_expansion_is_limited_in_bounded_memory(tmp_path):
    """A stream that gives no size, and a ZIP member that gives a huge one."""
    block = zlib.compressobj(wbits=-15)
    megabyte = block.compress(bytes(1 << 20)) + block.flush(zlib.Z_FULL_FLUSH)
    with zipfile.ZipFile(tmp_path / "bomb", "w") as archive:
        archive.writestr("stream.gz", b"\x1f\x8b\x08" + bytes(7) + megabyte * 3000, zipfile.ZIP_DEFLATED)
        archive.writestr("huge", "x", zipfile.ZIP_DEFLATED)
        archive.writestr("after", "fine\n")
    content = bytearray((tmp_path / "bomb").read_bytes())
    struct.pack_into("<I", content, content.rindex(b"huge") - 22, 0xF000_0000)
    (tmp_path / "bomb").write_bytes(content)

    rea = Cli(tmp_path / "home", REA_MAX_MEMORY_BYTES=str(256 << 20))
    rows = {row["member"]: row for row in rea.data("inspect-artifact", tmp_path / "bomb")["members"]}
    assert "limit" in rows["huge"]["problem"]
    assert "limit" in rows["stream.gz"]["problem"]
    assert rows["after"]["sha256"] == sha256(b"fine\n")


def test_a_hard_link_is_to_the_latest_of_its_name(rea):
    rows, _ = listed(rea, tar(("a", b"1"), ("a", b"2"), ("link", tarfile.LNKTYPE, "a"), ("a", b"3")))
    assert rows["link"]["sha256"] == sha256(b"2")


def test_members_that_overlap_are_refused(rea):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a", noise(9000))
    content = Path("a.zip").read_bytes()
    start, end = content.rindex(b"PK\1\2"), content.rindex(b"PK\5\6")
    directory = content[start:end] * 3
    rows, _ = listed(
        rea, content[:start] + directory + struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 3, 3, len(directory), start, 0)
    )
    assert ["overlaps" in row.get("problem", "") for row in rows.values()] == [False, True, True]
