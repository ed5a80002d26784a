"""Regions of firmware, and the file systems that other programs unpack."""

import gzip
import lzma
import re
import shutil
from pathlib import Path

import pytest

from tests.support.cli import Cli
from tests.support.commands import bytes_from, output_of
from tests.support.containers import files_in, files_listed, noise, sha256, squashfs, u_image, write_tree

FILES = {"etc/banner": b"hello\n", "bin/blob": noise(5000), "bin/link": "blob"}


def regions(rows, image):
    """Checks that they account for every byte."""
    top, end = [row for row in rows if "!" not in row["member"]], 0
    for row in top:
        assert row["member"] == f"@{end:#x}"
        assert row["sha256"] == sha256(image[end : end + row["size"]])
        end += row["size"]
    assert end == len(image)
    return {int(row["member"][1:], 16): row for row in top}


def test_regions_are_validated_and_account_for_every_byte(rea, tmp_path):
    root = write_tree(tmp_path / "root", FILES)
    Path("board.dts").write_text('/dts-v1/; / { model = "Demo board"; memory { reg = <0x80000000 0x4000000>; }; };')
    output_of("bsdtar", "-cf", "initramfs", "--format", "newc", "-C", root, ".")
    kernel = u_image(tmp_path / "kernel", gzip.compress(b"kernel" * 999), "-A", "arm", "-C", "gzip").read_bytes()
    parts = {
        "uimage": kernel,
        "device-tree": bytes_from("dtc", "-O", "dtb", "board.dts"),
        "cpio": Path("initramfs").read_bytes(),
        "xz": lzma.compress(noise(3000, 2)),
        "lzma": lzma.compress(b"text " * 999, lzma.FORMAT_ALONE),
        "gzip": gzip.compress(b"text " * 999),
        "squashfs": squashfs(root).read_bytes(),
    }
    decoys = b"hsqs" + noise(99) + b"\x1f\x8b\x08\0" + noise(99, 3) + b"\xfd7zXZ\0" + noise(9) + kernel[:4] + noise(99)
    image, expected = b"BOOT" + decoys, {}
    for kind, part in parts.items():
        expected[len(image)] = kind
        image += part + b"\xff" * 4099
    Path("flash").write_bytes(image := image + noise(200_000, 4))

    rows = rea.data("inspect-artifact", "flash")["members"]
    found = regions(rows, image)
    assert {
        at: row["kind"] for at, row in found.items() if row["kind"] not in ("data", "padding", "high-entropy")
    } == expected
    assert found[max(found)]["entropy_percent"] > 95
    offsets = {kind: offset for offset, kind in expected.items()}
    for kind in ("cpio", "squashfs"):
        assert files_listed(rows, f"@{offsets[kind]:#x}") == files_in(root)
    assert "Demo board" in rea.text("inspect-artifact", f"flash!@{offsets['device-tree']:#X}")

    by_binwalk = output_of("binwalk", "--include=uimage", "--include=squashfs", "flash")
    assert {offsets["uimage"], offsets["squashfs"]} <= set(map(int, re.findall(r"^\d+", by_binwalk, re.MULTILINE)))


@pytest.mark.parametrize(("flags", "algorithm"), [([], "sha256"), (["-E"], "sha1")])
def test_the_images_of_a_fit_are_checked_and_load_where_it_says(rea, flags, algorithm):
    Path("kernel").write_bytes(bytes.fromhex("2a00a0e3 1eff2fe1") + b"needle of the kernel\0")  # mov r0, #42; bx lr
    Path("a.its").write_text(
        """/dts-v1/; / { description = "d"; images { kernel { description = "k";
        data = /incbin/("kernel"); type = "kernel"; arch = "arm"; os = "linux"; compression = "none";
        load = <0x8000>; entry = <0x8000>; hash { algo = "sha256"; }; }; };
        configurations { default = "c"; c { kernel = "kernel"; }; }; };""".replace("sha256", algorithm)
    )
    output_of("mkimage", *flags, "-f", "a.its", "fit")
    assert 'default = "c"' in rea.text("inspect-artifact", "fit")
    (row,) = [row for row in rea.data("inspect-artifact", "fit")["members"] if row["member"].endswith("kernel")]
    assert row["sha256"] == sha256(Path("kernel").read_bytes())
    assert re.search(r"return (42|0x2a|'\*');", rea.text("function", row["target"], "0x8000"))
    Path("fit").write_bytes(Path("fit").read_bytes().replace(b"needle", b"NEEDLE"))
    assert "checksum" in rea.json("inspect-artifact", "fit")["coverage"]["gaps"][0]


def test_a_bad_checksum_in_a_u_image_is_named(rea, tmp_path):
    image = u_image(tmp_path / "kernel", b"payload " * 99, "-A", "mips", "-C", "none")
    image.write_bytes(image.read_bytes()[:-1] + b"?")
    assert "checksum" in rea.json("inspect-artifact", image)["coverage"]["gaps"][0]


@pytest.mark.parametrize(
    ("kind", "unpacker"), [("jffs2", "unblob"), ("ubi", "unblob"), ("ext", "unblob"), ("jffs2", "binwalk")]
)
def test_other_file_systems_are_read_through_an_unpacker(tmp_path, monkeypatch, kind, unpacker):
    monkeypatch.chdir(tmp_path)
    root = write_tree(tmp_path / "root", {name: content for name, content in FILES.items() if name != "bin/link"})
    Path("ubi.ini").write_text("[root]\nmode=ubi\nimage=ubifs\nvol_id=0\nvol_type=dynamic\nvol_name=root\n")
    commands = {
        "jffs2": "mkfs.jffs2 -r root -o fs",
        "ubi": "mkfs.ubifs -r root -m 512 -e 15360 -c 200 -o ubifs && ubinize -m 512 -p 16384 -o fs ubi.ini",
        "ext": "mke2fs -q -t ext4 -d root fs 2M",
    }
    output_of("sh", "-c", f"PATH=$PATH:/usr/sbin; {commands[kind]}")
    Path("image").write_bytes(b"HEADER".ljust(512, b"\0") + Path("fs").read_bytes())

    without = Cli(tmp_path / "home", REA_UNPACKER="none").json("inspect-artifact", "image")
    assert regions(without["data"]["members"], Path("image").read_bytes())[512]["kind"] == kind
    assert "unblob or binwalk" in without["coverage"]["gaps"][0]

    rea = Cli(tmp_path / "home", REA_UNPACKER=shutil.which(unpacker), TMPDIR=str(tmp_path / "scratch"))
    (tmp_path / "scratch").mkdir()
    reply = rea.json("inspect-artifact", "image")
    rows = reply["data"]["members"]
    assert "may drop or alter links" in reply["coverage"]["gaps"][0]
    assert set(files_in(root).values()) <= {row["sha256"] for row in rows}
    assert unpacker in next(row["note"] for row in rows if row["member"] == "@0x200")
    assert list((tmp_path / "scratch").iterdir()) == []


def test_an_unpacker_is_kept_from_mounting_the_image(tmp_path):
    """This one does what binwalk does when its other helpers fail."""
    write_tree(tmp_path, {"bin/mount": b"#!/bin/sh\ntouch ${0%/*}/mounted\n", "bin/binwalk": b"#!/bin/sh\nmount\n"})
    for program in (tmp_path / "bin").iterdir():
        program.chmod(0o755)
    output_of("/usr/sbin/mkfs.cramfs", write_tree(tmp_path / "root", FILES), tmp_path / "image")
    reply = Cli(tmp_path / "home", REA_UNPACKER=str(tmp_path / "bin/binwalk")).json(
        "inspect-artifact", tmp_path / "image"
    )
    assert "binwalk ended with exit status 1" in reply["coverage"]["gaps"][0]
    assert not (tmp_path / "bin/mounted").exists()
