"""inspect_artifact and extract_artifact on sound containers, against the tools that own each format."""

import gzip
import os
import plistlib
import shutil
import sqlite3
import zipfile
from pathlib import Path

import pytest

from tests.support.commands import bytes_from, output_of
from tests.support.containers import files_in, files_listed, noise, sha256, squashfs, write_tree
from tests.support.programs import GZIP

FILES = {
    "bin/tool": Path(GZIP).read_bytes(),
    "etc/empty": b"",
    "etc/motd": b"welcome\n",
    "var/sparse": bytes(300_000) + b"end",
    "var/noise": noise(140_000),
    "deep/" + "long-name-" * 12: b"past the 100 bytes of a tar header\n",
    "names/naïve ☃ 50%!#1": b"odd\n",
    "bin/alias": "tool",
    "sbin": "bin",
}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = write_tree(tmp_path_factory.mktemp("tree") / "tree", FILES)
    os.link(root / "etc/motd", root / "etc/issue")
    return root


def members(rea, target, *flags):
    reply = rea.json("inspect-artifact", target, "--all", *flags)
    assert reply["coverage"]["status"] == "complete", reply["coverage"]
    return reply["data"]["members"]


def by_bsdtar(archive, folder):
    folder.mkdir()
    output_of("env", "LC_ALL=C.UTF-8", "bsdtar", "-xf", archive, "-C", folder)
    return files_in(folder)


@pytest.mark.parametrize(
    ("flags", "kind"),
    [
        ("--format pax", "tar"),
        ("--format gnutar", "tar"),
        ("--format zip", "zip"),
        ("--format zip --options zip64,compression=store", "zip"),
        ("--format newc", "cpio"),
        ("--format odc", "cpio"),
        ("--format 7zip", "7z"),
        ("--format iso9660", "iso"),
        *[(f"--{codec}", f"tar.{codec}") for codec in ("gzip", "xz", "zstd", "lzma", "bzip2", "lz4")],
    ],
)
def test_archives_agree_with_bsdtar(rea, tree, tmp_path, flags, kind):
    archive = tmp_path / "archive"
    output_of("env", "LC_ALL=C.UTF-8", "bsdtar", "-cf", archive, *flags.split(), "-C", tree, ".")
    expected = by_bsdtar(archive, tmp_path / "oracle")
    assert len(expected) == len(FILES) + 1
    assert files_listed(members(rea, archive)) == expected
    assert rea.data("analyze", archive)["format"] == kind
    rea.json("extract-artifact", archive, "out")
    assert files_in(tmp_path / "out") == expected


@pytest.mark.parametrize(
    "flags", ["gzip", "xz -Xbcj x86", "zstd -b 4096", "lz4 -no-fragments", "lzma", "gzip -noD -noI"]
)
def test_squashfs_agrees_with_unsquashfs(rea, tree, tmp_path, flags):
    image = squashfs(shutil.copytree(tree, tmp_path / "root", symlinks=True), *flags.split())
    output_of("unsquashfs", "-d", tmp_path / "oracle", image)
    assert files_listed(members(rea, image)) == files_in(tmp_path / "oracle")


def test_asar_agrees_with_its_packer_and_checks_integrity(rea, tmp_path):
    files = {
        "main.js": b"require('./a.node')\n",
        "a.node": Path(GZIP).read_bytes(),
        "lib/x.js": b"1\n",
        "y.js": "main.js",
    }
    archive = tmp_path / "app.asar"
    output_of("asar", "pack", write_tree(tmp_path / "app", files), archive, "--unpack", "*.node")
    output_of("asar", "extract", archive, tmp_path / "oracle")
    rows = members(rea, archive)
    assert files_listed(rows) == files_in(tmp_path / "oracle")
    assert {row["integrity"] for row in rows if "link" not in row} == {"matches"}
    assert rea.data("analyze", f"{archive}!a.node")["format"] == "elf"
    output_of("zip", "-qr", "app.zip", "app.asar", "app.asar.unpacked", cwd=tmp_path)
    assert files_listed(members(rea, "app.zip"), "app.asar") == files_listed(rows)

    (tmp_path / "app.asar.unpacked/a.node").write_bytes(files["a.node"][:-1] + b"!")
    reply = rea.json("inspect-artifact", archive, "--pattern", "a.node")
    assert (reply["data"]["members"][0]["integrity"], reply["coverage"]["status"]) == ("mismatch", "partial")
    shutil.rmtree(tmp_path / "app.asar.unpacked")
    (row,) = rea.data("inspect-artifact", archive, "--pattern", "a.node")["members"]
    assert (row["sha256"], "unpacked" in row["problem"]) == (None, True)


def test_packages_agree_with_bsdtar(rea, tmp_path):
    root = write_tree(tmp_path / "root", {"usr/bin/tool": Path(GZIP).read_bytes(), "etc/motd": b"hello\n"})
    (tmp_path / "spec").write_text(
        "Name: demo\nVersion: 1\nRelease: 1\nSummary: d\nLicense: MIT\n%global __os_install_post %{nil}\n"
        "%global _build_id_links none\n%description\nd\n"
        f"%install\ncp -r {root}/. %buildroot\n%files\n/usr/bin/*\n/etc/*\n"
    )
    output_of("rpmbuild", "-bb", "--define", f"_topdir {tmp_path}/rpm", tmp_path / "spec")
    (rpm,) = tmp_path.glob("rpm/RPMS/*/*.rpm")
    assert by_bsdtar(rpm, tmp_path / "oracle") == files_in(root)
    rows = members(rea, rpm)
    assert files_listed(rows) == files_in(root)

    expected = files_in(root)
    write_tree(
        root, {"DEBIAN/control": b"Package: demo\nVersion: 1\nArchitecture: all\nMaintainer: d\nDescription: d\n"}
    )
    output_of("dpkg-deb", "--build", "--root-owner-group", root, tmp_path / "demo.deb")
    rows = members(rea, "demo.deb")
    assert files_listed(rows) == by_bsdtar(tmp_path / "demo.deb", tmp_path / "parts")
    assert files_listed(rows, "data.tar.xz") == expected
    assert [rea.data("analyze", path)["format"] for path in (rpm, "demo.deb")] == ["rpm", "deb"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("AndroidManifest.xml", "apk"),
        ("Payload/A.app/Info.plist", "ipa"),
        ("META-INF/MANIFEST.MF", "jar"),
        ("AppxManifest.xml", "msix"),
        ("demo.nuspec", "nuget"),
    ],
)
def test_the_family_of_zip_is_told_by_content(rea, name, kind):
    with zipfile.ZipFile("no-extension", "w") as archive:
        archive.writestr(name, "x")
    assert rea.data("inspect-artifact", "no-extension")["kind"] == kind


def test_a_member_at_any_depth_is_the_same_subject_as_its_file(rea, tree, tmp_path):
    output_of("bsdtar", "-czf", tmp_path / "inner.tgz", "-C", tree, ".")
    (tmp_path / "folder").mkdir()
    output_of("zip", "-q", "folder/outer!.zip", "inner.tgz", cwd=tmp_path)
    (row,) = [row for row in members(rea, "folder") if row["kind"] == "elf"]
    assert row["member"] == "outer%21.zip!inner.tgz!bin/tool"
    spellings = [GZIP, row["target"], "folder!tool", "folder/outer!.zip!inner.tgz!sbin/alias"]
    assert len({rea.json("function", target, "main")["evidence_id"] for target in spellings}) == 1
    assert rea.json("function", "folder", "main")["subject"]["sha256"] == row["sha256"]
    assert "77 65 6c" in rea.text("read-data", "folder!etc/motd", "0x0").replace("77656c", "77 65 6c")
    assert "bin/tool" in rea.error("analyze", "folder!tol")["remediation"]


def test_a_folder_has_the_digest_of_what_it_holds(rea, tree, tmp_path):
    copy = shutil.copytree(tree, tmp_path / "copy", symlinks=True)
    first = rea.json("inspect-artifact", tree, "--all")
    assert files_listed(first["data"]["members"]) == files_in(tree)
    assert rea.json("inspect-artifact", copy)["evidence_id"] == first["evidence_id"]
    (copy / "etc/motd").write_bytes(b"WELCOME\n")
    assert rea.error("inspect-artifact", copy, "--sha256", first["subject"]["sha256"])["code"] == "artifact_changed"
    assert members(rea, copy, "--pattern", "MOTD")[0]["sha256"] == sha256(b"WELCOME\n")


def test_property_lists_and_sqlite_schemas_are_readable(rea, tmp_path):
    info = {"CFBundleName": "Démo <1>", "Schemes": [{"Name": "demo", "Open": True}], "Build": -42}
    forms = {"Contents/Info.plist": plistlib.FMT_XML, "Contents/Resources/b.plist": plistlib.FMT_BINARY}
    app = write_tree(tmp_path / "Demo.app", {name: plistlib.dumps(info, fmt=form) for name, form in forms.items()})
    expected = ["Build = -42", 'CFBundleName = "Démo <1>"', 'Schemes[0].Name = "demo"', "Schemes[0].Open = true"]
    assert [rea.lines(f"{app}!{name}") for name in forms] == [expected, expected]
    assert rea.data("analyze", app)["format"] == "app-bundle"
    assert rea.lines(app / "Contents/Info.plist", "--pattern", "schemes") == expected[2:]

    schema = ["CREATE TABLE users(name TEXT PRIMARY KEY, token BLOB)", "CREATE INDEX by_token ON users(token)"]
    database = sqlite3.connect("state")
    database.executescript("PRAGMA journal_mode=wal;" + ";".join(schema))
    database.close()
    Path("state.gz").write_bytes(gzip.compress(Path("state").read_bytes()))
    assert [line.rstrip(";") for line in rea.lines("state.gz!data")] == schema


def test_the_resources_of_a_pe_file_are_members(rea, tmp_path):
    shutil.copy(GZIP, "payload")
    Path("a.rc").write_text('LANGUAGE 9, 1\nDROPPED RCDATA "payload"\n')
    Path("a.c").write_text("int main(void) { return 0; }\n")
    output_of("x86_64-w64-mingw32-windres", "a.rc", "resources.o")
    output_of("x86_64-w64-mingw32-gcc", "-s", "a.c", "resources.o", "-o", "a.exe")
    rows = {row["member"]: row for row in members(rea, "a.exe")}
    assert rows["resources/rcdata/DROPPED/1033"]["sha256"] == sha256(Path(GZIP).read_bytes())
    assert rea.data("analyze", rows["resources/rcdata/DROPPED/1033"]["target"])["format"] == "elf"
    assert rea.data("analyze", tmp_path / "a.exe")["format"] == "pe"


def test_extraction_is_into_a_new_folder_only(rea, tree, tmp_path):
    (tmp_path / "taken").mkdir()
    (tmp_path / "dangling").symlink_to("nowhere")
    for output in ("taken", "taken/", "dangling", tree / "inside"):
        assert rea.error("extract-artifact", tree, output)["code"] == "invalid_request"
    assert rea.data("extract-artifact", tree, "new/er", "--pattern", "elf")["written"] == 1
    assert files_in(tmp_path / "new") == {"er/bin/tool": sha256(FILES["bin/tool"])}
    assert sorted(os.listdir(tmp_path)) == ["dangling", "home", "new", "taken"]


def test_a_static_library_agrees_with_bsdtar(rea, tmp_path):
    Path("a.c").write_text("int answer(void) { return 42; }")
    output_of("gcc", "-c", "a.c", "-o", "a-name-of-more-than-sixteen-bytes.o")
    output_of("ar", "rcsD", "liba.a", "a-name-of-more-than-sixteen-bytes.o")
    (row,) = members(rea, "liba.a")
    assert row["sha256"] == sha256(bytes_from("bsdtar", "-xOf", "liba.a", row["member"]))
    assert "42" in rea.text("function", "liba.a", "answer")


@pytest.mark.parametrize("first", ["--format=ustar", "--format=zip", "--format=newc --gzip", "picture"])
def test_what_follows_an_archive_is_a_member_too(rea, tmp_path, first):
    write_tree(
        tmp_path, {"one": b"first\n", "two": b"a needle\n" + b"hay\n" * 99, "head": b"\x89PNG\r\n\x1a\n" + noise(99)}
    )
    if first != "picture":
        output_of("bsdtar", "-cf", "head", *first.split(), "one")
    output_of("bsdtar", "-cf", "tail", "--format=newc", "--gzip", "two")
    Path("both").write_bytes(Path("head").read_bytes() + Path("tail").read_bytes())
    found = {row["member"].rpartition("!")[2]: row["sha256"] for row in members(rea, "both")}
    assert found["two"] == sha256(Path("two").read_bytes())
    assert ("one" in found) == (first != "picture")
