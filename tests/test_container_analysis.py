"""A container as a target: search, references and traces across its programs, and comparison."""

import shutil
from pathlib import Path

import pytest

from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.containers import router_image, router_root, write_tree
from tests.support.loading import mach_o


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return router_root(tmp_path_factory.mktemp("router") / "root")


@pytest.fixture(scope="module")
def image(root):
    return router_image(root.with_name("router.bin"), root)


def file_of(row):
    return row["member"].rpartition("/")[2]


def route(path):
    return [(file_of(step), "sub" if step["name"].startswith("sub_") else step["name"]) for step in path]


def test_from_a_string_to_the_library_function_in_three_calls(serve, image):
    server = serve("--structured")

    def call(name, **arguments):
        arguments = {"name": name, "arguments": {"target": str(image), **arguments}}
        return server.request("tools/call", arguments)["result"]["structuredContent"]

    def pseudocode(reply):
        return "\n".join(line["text"] for line in reply["data"]["pseudocode"])

    (hit,) = call("search", pattern="login refused")["data"]["items"]
    assert hit["member"].endswith("!usr/sbin/httpd")
    handler = call("analyze_function", function=f"{hit['member']}#{hit['used_by'][0]['name']}")
    assert "check_password(" in pseudocode(handler)
    assert '"Login refused for %s' in pseudocode(handler)
    callee = call("analyze_function", function="check_password")
    assert callee["subject"]["name"].endswith("!usr/lib/libauth.so.1.2")
    assert '"factory-1234"' in pseudocode(callee)


def test_search_covers_programs_and_other_files(rea, image):
    hits = rea.data("search", image, "--pattern", "FACTORY-1234")["items"]
    assert [(file_of(hit), hit["value"]) for hit in hits] == [
        ("libauth.so.1.2", "factory-1234"),
        ("passwd", "admin:factory-1234:0:0::/:/bin/sh"),
    ]
    assert ([user["name"] for user in hits[0]["used_by"]], hits[1]["line"]) == (["check_password"], 2)
    assert len(rea.data("search", image, "--pattern", "linux version")["items"]) == 1
    magic = rea.data("search", image, "--kind", "bytes", "--pattern", "7f 45 4c 46")["items"]
    assert sorted(map(file_of, magic)) == ["httpd", "libauth.so.1.2", "telnetd"]
    assert rea.error("search", image, "--pattern", "(", "--regex")["code"] == "invalid_request"


@pytest.mark.parametrize("flags", ["--pattern check_pass", "--kind imports", "--kind functions --pattern sub_"])
def test_search_of_a_container_is_that_of_each_program(rea, root, flags):
    alone = [
        {"member": name, **hit}
        for name in ("usr/lib/libauth.so.1.2", "usr/sbin/httpd", "usr/sbin/telnetd")
        for hit in rea.data("search", root / name, *flags.split())["items"]
    ]
    assert rea.data("search", root, *flags.split())["items"] == alone != []


def test_copies_are_searched_once_and_names_of_an_analyst_are_found(rea, root, tmp_path):
    copy = shutil.copytree(root, tmp_path / "copy", symlinks=True)
    shutil.copy(copy / "usr/sbin/httpd", copy / "usr/sbin/httpsd")
    assert rea.data("search", copy, "--pattern", "zebra")["items"] == []
    rea.json("annotate", f"{copy}!usr/sbin/httpd", '[{"function": "main", "name": "zebra"}]')
    reply = rea.json("search", copy, "--pattern", "zebra")
    assert [hit["member"] for hit in reply["data"]["items"]] == ["usr/sbin/httpd"]
    assert reply["data"]["copies"] == [{"member": "usr/sbin/httpsd", "same_as": "usr/sbin/httpd"}]
    assert reply["confidence"] == "inferred"


def test_xrefs_join_imports_to_their_export(rea, image):
    for symbol in ("check_password", "telnetd#check_password", "libauth.so.1#check_password"):
        data = rea.data("xrefs", image, symbol)
        assert file_of(data["symbol"]) == "libauth.so.1.2"
        assert sorted(file_of(row) for row in data["items"] if row["kind"] == "call") == ["httpd", "telnetd"]
    users = {file_of(row) for row in rea.data("xrefs", image, "failed_logins")["items"] if "function" in row}
    assert users == {"httpd", "libauth.so.1.2"}
    calls = rea.data("xrefs", image, "telnetd#main", "--direction", "from")["items"]
    assert [file_of(row["to"]) for row in calls if row["kind"] == "call"] == ["libauth.so.1.2"]
    # No member supplies it.
    assert {file_of(row) for row in rea.data("xrefs", image, "strcmp")["items"]} == {"httpd", "libauth.so.1.2"}
    candidates = rea.error("xrefs", image, "main")["details"]["candidates"]
    assert [candidate.rpartition("/")[2] for candidate in candidates] == ["httpd#main", "telnetd#main"]


def test_a_trace_follows_an_import_into_its_library(rea, image):
    library = "libauth.so.1.2"
    expected = [("httpd", "main"), ("httpd", "sub"), (library, "run_diagnostic"), (library, "system")]
    down = rea.data("trace-call-path", image, "httpd#main", "--goal", "system")
    assert (down["goal_status"], route(down["paths"][0])) == ("reached", expected)
    up = rea.data("trace-call-path", image, "system", "--direction", "callers")
    assert route(up["paths"][0]) == expected
    assert rea.data("trace-call-path", image, "httpd#main", "--goal", "failed_logins")["goal_status"] == "reached"
    assert (
        rea.data("trace-call-path", image, "telnetd#main", "--goal", "restore_defaults")["goal_status"] == "not_reached"
    )
    probe = up["residual_unknowns"][0]["probe"]
    assert rea.json("xrefs", probe["arguments"]["target"], probe["arguments"]["symbol"])


def test_an_import_is_bound_by_dependency_and_processor_and_not_by_name_alone(rea, root, tmp_path):
    both = tmp_path / "both"
    shutil.copytree(root, both / "mips", symlinks=True)
    write_tree(both, {"mips/usr/lib/libauth.so.1": "libauth.so.1.2"})
    router_root(both / "x64", "gcc")
    output_of("gcc", "-shared", "-fPIC", "-O1", FIXTURES / "router/auth.c", "-o", both / "x64/usr/lib/libother.so")
    for system in ("mips", "x64"):
        symbol = rea.data("xrefs", both, f"{system}/usr/sbin/httpd#check_password")["symbol"]
        assert symbol["member"] == f"{system}/usr/lib/libauth.so.1.2"
    assert rea.data("xrefs", both, "libother.so#check_password")["items"] == []
    assert len(rea.error("function", both, "check_password")["details"]["candidates"]) == 3


def test_dlls_and_dylibs_are_followed_too(rea, tmp_path):
    sources, compiler = FIXTURES / "router", ["x86_64-w64-mingw32-gcc", "-O2"]
    Path("windows").mkdir()
    output_of(*compiler, "-shared", sources / "auth.c", "-o", "windows/auth.dll")
    output_of(*compiler, sources / "telnetd.c", "windows/auth.dll", "-o", "windows/telnetd.exe")
    Path("windows/auth.dll").rename("windows/AUTH.DLL")
    path = rea.data("trace-call-path", "windows", "telnetd.exe#main", "--goal", "strcmp")["paths"][0]
    assert route(path) == [("telnetd.exe", "main"), ("AUTH.DLL", "check_password"), ("AUTH.DLL", "strcmp")]

    Path("auth.c").write_text(
        "int check_password(const char* user, const char* password) { return *user == *password; }"
    )
    flags = ["-dylib", "-install_name", "@rpath/libauth.dylib"]
    slices = [mach_o(tmp_path / cpu, cpu, [tmp_path / "auth.c"], *flags) for cpu in ("x86_64", "arm64")]
    Path("mac").mkdir()
    output_of("llvm-lipo-19", "-create", *slices, "-output", "mac/libauth.dylib")
    mach_o(tmp_path / "mac/telnetd", "arm64", [sources / "telnetd.c"], slices[1])
    assert rea.data("xrefs", "mac", "telnetd#check_password")["symbol"]["member"] == "libauth.dylib!arm64"


def statuses(data):
    return {row["member"].rpartition("!")[2]: row["status"] for row in data["members"]}


def test_two_images_are_compared_by_member_and_then_by_function(rea, root, image, tmp_path):
    newer = router_root(tmp_path / "root", "mips-linux-gnu-gcc", "-DPATCHED")
    (newer / "etc/init.d/httpd").rename(newer / "etc/start-web")
    (newer / "usr/sbin/telnetd").unlink()
    write_tree(newer, {"etc/motd": b"new\n"})
    # A larger kernel moves the file system.
    data = rea.data("compare-artifacts", image, router_image(tmp_path / "new.bin", newer, 40_000), "--diff")
    expected = {
        "usr/sbin/httpd": "changed",
        "usr/sbin/telnetd": "removed",
        "etc/motd": "added",
        "etc/start-web": "moved",
        "etc/passwd": "unchanged",
        "usr/lib/libauth.so.1.2": "unchanged",
    }
    assert expected.items() <= statuses(data).items()
    changed = [row for row in data["functions"] if row["status"] == "changed"]
    assert {file_of(row) for row in changed} == {"httpd"}
    assert [row["differs"] for row in changed if "instructions" in row["differs"]] == [["instructions", "strings"]]
    assert any(line["text"].startswith("+") and "strpbrk(" in line["text"] for line in data["diff"])


@pytest.mark.parametrize(("codec", "name"), [("xz", "data.tar.xz"), ("lz4", "data.tar.lz4"), ("gzip", "data.tgz")])
def test_members_are_paired_whatever_the_compression_of_their_archive(rea, tmp_path, codec, name):
    for folder, flag, archive in [("old", "--gzip", "data.tar.gz"), ("new", f"--{codec}", name)]:
        write_tree(tmp_path, {"same": b"same\n", "version": folder.encode()})
        Path(folder).mkdir()
        output_of("bsdtar", flag, "-cf", f"{folder}/{archive}", "same", "version")
    data = rea.data("compare-artifacts", "old", "new")
    assert statuses(data) == {name: "changed", "version": "changed", "same": "unchanged"}


def test_unchanged_needs_a_complete_traversal_of_both(rea, tmp_path):
    write_tree(tmp_path, {"a": b"same\n", "b": b"secret\n"})
    output_of("zip", "-q", "inner.zip", "a", "b")
    output_of("zip", "-q", "plain.zip", "a", "inner.zip")
    output_of("zip", "-q", "locked.zip", "a")
    output_of("zip", "-q", "-P", "password", "locked.zip", "inner.zip")
    assert rea.data("compare-artifacts", "plain.zip", "plain.zip")["status"] == "unchanged"
    assert rea.data("compare-artifacts", "locked.zip", "locked.zip")["status"] == "unknown"
    rows = rea.data("compare-artifacts", "plain.zip", "locked.zip")["members"]
    assert {row["member"]: row["status"] for row in rows} == {
        "a": "unchanged",
        "inner.zip": "unknown",
        "inner.zip!a": "unknown",
        "inner.zip!b": "unknown",
    }


def test_a_report_covers_records_about_a_container(rea, image):
    found = rea.json("search", image, "--pattern", "login refused")
    rea.json("trace-call-path", image, "httpd#main", "--goal", "system")
    citations = f'[{{"evidence_id": "{found["evidence_id"]}", "quote": "Login refused"}}]'
    rea.json("record-finding", "The daemon logs refusals", citations)
    rea.text("report", "--output", "report.html")
    assert "The daemon logs refusals" in Path("report.html").read_text()
    assert "failed_logins" in Path("report.html").read_text(), "the code that the quote leads to"


def test_a_header_is_searched_before_there_is_said_to_be_none(rea, image):
    (hit,) = rea.data("search", image, "--pattern", "router01")["items"]
    assert hit["member"].startswith("@0x0")
    offset = image.read_bytes().index(b"hsqs")
    assert rea.data("search", image, "--kind", "bytes", "--pattern", "68737173")["items"][0]["file_offset"] == hex(
        offset
    )
    assert "hsqs" in rea.text("read-data", image, hex(offset), "--length", "4", "--type", "string")


def test_a_feature_is_traced_across_programs(rea, image):
    best = rea.data("trace-feature", image, "login refused")["functions"][0]
    assert (file_of(best), best["score"]) == ("httpd", 100)


def test_every_version_of_a_symbol_and_every_forwarder_is_followed(rea, tmp_path):
    library = """__attribute__((noipa)) int danger(void) { return 7; }
        int old(void) { return 1; } int new(void) { return danger() + 1; }"""
    versions = '__asm__(".symver old,entry@V1; .symver new,entry@@V2");'
    write_tree(
        tmp_path, {"elf/app": b"", "pe/app.exe": b"", "l.c": library.encode(), "v.c": (library + versions).encode()}
    )
    Path("app.c").write_text("int entry(void); int main(void) { return entry() + 1; }")
    Path("map").write_text("V1 { global: entry; danger; local: *; }; V2 { global: entry; } V1;")
    output_of("gcc", "-shared", "-fPIC", "v.c", "-Wl,--version-script=map,-soname,libv.so", "-o", "elf/libv.so")
    output_of("gcc", "app.c", "elf/libv.so", "-o", "elf/app")
    Path("a.def").write_text("LIBRARY a.dll\nEXPORTS\nentry = b.new\n")
    output_of("x86_64-w64-mingw32-gcc", "-shared", "l.c", "-o", "pe/b.dll")
    output_of("x86_64-w64-mingw32-gcc", "-shared", "a.def", "-o", "pe/a.dll", "-Wl,--out-implib,a.lib")
    output_of("x86_64-w64-mingw32-gcc", "app.c", "a.lib", "-o", "pe/app.exe")
    for folder, program in (("elf", "app"), ("pe", "app.exe")):
        assert rea.data("trace-call-path", folder, f"{program}#main", "--goal", "danger")["goal_status"] == "reached"


def test_a_library_that_is_missing_is_named(rea, root, tmp_path):
    shutil.copytree(root / "usr/sbin", tmp_path / "daemons")
    reply = rea.json("trace-call-path", "daemons", "httpd#main")
    assert any("no member was found for libauth.so.1" in said for said in reply["limitations"])


def test_work_on_a_member_belongs_to_its_container(rea, serve, image):
    rea.json("annotate", image, '[{"function": "httpd#main", "name": "serve_request"}]')
    rea.json("record-unknown", "Who calls it?", "--target", f"{image}!httpd")
    assert len(rea.data("list-unknowns", "--target", image)["unknowns"]) == 1
    exported = rea.data("export-evidence-bundle", "bundle.json", "--target", image)
    assert (exported["annotations"], exported["unknowns"]) == (1, 1)
    rea.text("report", image, "--output", "report.html")
    assert "serve_request" in Path("report.html").read_text()
    server = serve("--structured")
    server.reply("open_binary", target=f"{image}!httpd")
    assert server.reply("close_binary", target=f"{image}!httpd")["data"]["was_bound"]


def test_what_was_not_looked_at_is_a_gap(rea, root, tmp_path):
    write_tree(tmp_path / "blobs", {"code": bytes(range(256))})
    reply = rea.json("search", "blobs", "--kind", "functions")
    assert (reply["data"]["items"], reply["coverage"]["status"]) == ([], "partial")
    assert any("were not looked at" in gap for gap in rea.json("xrefs", root, "httpd#strcmp")["coverage"]["gaps"])
