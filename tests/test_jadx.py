"""The provider jadx, against the real JADX from Maven Central."""

import re
import subprocess

import pytest

from tests.support.android import build_apk, files_in, jars, manifest, write_zip
from tests.support.cli import ROOT
from tests.support.mcp import children_of, error_of, eventually, is_running

VERSION = "1.5.1"
SOURCES = {
    "com/example/Main.java": """package com.example;
    public class Main extends android.app.Activity {
      static final StringBuilder LOG = new StringBuilder("made when loaded");
      final String[] hosts = {"made when constructed"};
      @Override public void onCreate(android.os.Bundle saved) {
        setTitle(R.string.title);
        runOnUiThread(new Runnable() { public void run() { LOG.append("inside"); } });
        if (com.example.util.Gate.opens(hosts[0])) finish();
      }
    }""",
    "com/example/util/Gate.java": """package com.example.util;
    public class Gate {
      public static boolean opens(String key) {
        try { return Integer.parseInt(key) == 4711; } catch (NumberFormatException wrong) { return false; }
      }
      public static boolean opens(int key) { return "overload \\u001b[2J".length() == key; }
    }""",
}


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jadx")
    (folder / "lib").mkdir()
    for jar in jars().glob("*.jar"):
        if jar.stem not in ("android", "r8"):
            (folder / "lib" / jar.name.replace("jadx-core", f"jadx-core-{VERSION}")).symlink_to(jar)
    return folder


@pytest.fixture(scope="module")
def apk(tmp_path_factory):
    return build_apk(
        tmp_path_factory.mktemp("app") / "app.apk",
        SOURCES,
        manifest_text=manifest('<activity android:name=".Main"/>'),
        resources={"values/strings.xml": '<resources><string name="title">Notes</string></resources>'},
        second_dex=["com/example/util/"],
    )


@pytest.fixture
def dex(apk, tmp_path):
    (tmp_path / "gate.dex").write_bytes(files_in(apk)["classes2.dex"])
    return tmp_path / "gate.dex"


@pytest.fixture
def private(rea, install, tmp_path):
    """Configures JADX, and gives the folder in which its private ones are made."""
    (tmp_path / "tmp").mkdir()
    rea.environment.update(JADX_INSTALL_DIR=str(install), TMPDIR=str(tmp_path / "tmp"))
    return tmp_path / "tmp"


def jvms_below(pid):
    found = []
    for child in children_of(pid):
        name = subprocess.run(["ps", "-o", "comm=", "-p", str(child)], capture_output=True, text=True).stdout
        found += [child] if name.strip() == "java" else jvms_below(child)
    return found


def test_one_jvm_gives_the_source_of_each_method(serve, private, apk):
    server = serve("--structured")

    def dossier(function):
        facets = ["pseudocode", "assembly"]
        return server.reply(
            "analyze_function", target=apk, function=function, provider="jadx", facets=facets, addresses=True
        )

    def source(function):
        return "\n".join(row["text"] for row in dossier(function)["data"]["pseudocode"])

    first = source("Main.onCreate")
    [jvm] = jvms_below(server.process.pid)
    assert "public void onCreate(Bundle saved) {" in first
    assert "setTitle(R$string.title);" in first
    assert "Gate.opens(this.hosts[0])" in first
    assert "catch (NumberFormatException" in source("Gate.opens(String)")
    assert "4711" not in source("Gate.opens(int)")
    assert "\x1b" not in source("Gate.opens(int)")
    assert '"made when loaded"' in source("Main.<clinit>")
    assert '"made when constructed"' in source("Main.<init>")
    assert '"inside"' in source("Main$1.run")

    data = dossier("Main.onCreate")["data"]
    [line] = [row for row in data["pseudocode"] if "finish()" in row["text"]]
    [call] = [row for row in data["assembly"] if "finish" in row["text"]]
    assert call["address"] in line["addresses"]

    assert jvms_below(server.process.pid) == [jvm]
    server.reply("close_binary", target=apk)
    eventually(lambda: not is_running(jvm) and not list(private.iterdir()))


def test_a_bare_dex_file_with_a_wrong_checksum_is_read_and_leaves_nothing(rea, private, dex):
    content = dex.read_bytes()
    dex.write_bytes(content[:8] + bytes(4) + content[12:])
    reply = rea.json("function", dex, "Gate.opens(String)", "--provider", "jadx")
    assert reply["provider"] == {"id": "jadx", "version": VERSION}
    assert "Integer.parseInt(key) == 4711" in str(reply["data"]["pseudocode"])
    eventually(lambda: not list(private.iterdir()))


def test_of_two_classes_with_one_name_only_the_earlier_is_shown(serve, private, apk, tmp_path):
    files = files_in(apk)
    decoy = files["classes2.dex"].replace(b"overload", b"overlord")
    path = write_zip(tmp_path / "twice.apk", files | {"classes3.dex": decoy})
    server = serve("--structured")
    rows = server.reply("search", target=path, pattern="opens(int)")["data"]["items"]
    shown = {
        row["member"]: server.reply("analyze_function", target=path, function=row["address"], provider="jadx")["data"]
        for row in rows
    }
    assert "overload" in str(shown["classes2.dex"]["pseudocode"])
    assert not shown["classes3.dex"].get("pseudocode")
    assert "another file's" in str(shown["classes3.dex"])


def test_it_is_chosen_as_any_engine_is(rea, private, dex, notes):
    assert rea.error("function", dex, "Gate.opens(int)")["details"]["candidate_ids"] == ["builtin", "jadx"]
    assert rea.error("function", notes.named, "main", "--provider", "jadx")["code"] == "capability_unavailable"
    assert rea.json("function", notes.named, "main")["provider"]["id"] == "builtin"
    assert re.search("ok +jadx ", rea.run("doctor").stdout)


def test_a_late_start_is_ended(rea, private, dex):
    rea.environment["REA_JADX_STARTUP_TIMEOUT_MS"] = "100"
    error = rea.error("function", dex, "Gate.opens(int)", "--provider", "jadx")
    assert (error["code"], error["remediation"]) == ("provider_timeout", "Raise REA_JADX_STARTUP_TIMEOUT_MS.")
    eventually(lambda: not list(private.iterdir()))


def test_a_broken_install_says_what_java_said(serve, private, dex, tmp_path):
    (tmp_path / "broken").mkdir()
    write_zip(tmp_path / "broken" / f"jadx-{VERSION}-all.jar", {"empty": ""})
    server = serve(JADX_INSTALL_DIR=str(tmp_path / "broken"))
    error = error_of(server.call("analyze_function", target=dex, function="Gate.opens(int)", provider="jadx"))
    assert error["code"] == "provider_unavailable"
    assert "does not exist" in error["message"] or "cannot find symbol" in error["message"]


@pytest.mark.parametrize(
    ("jar", "variables", "problem"),
    [
        ("other.jar", {}, "holds no JADX"),
        ("jadx-core-1.4.7.jar", {}, "this is JADX 1.4.7"),
        ("jadx-1.5.1-all.jar", {"JAVA_HOME": "/nowhere"}, "/nowhere is no full JDK"),
    ],
)
def test_an_unusable_install_is_explained(rea, dex, tmp_path, jar, variables, problem):
    assert "JADX_INSTALL_DIR" in rea.error("function", dex, "opens", "--provider", "jadx")["remediation"]
    (tmp_path / jar).touch()
    rea.home.mkdir(exist_ok=True)
    (rea.home / "config.toml").write_text(f'[jadx]\ninstall_dir = "{tmp_path}"\n')
    rea.environment.update(variables)
    assert problem in rea.error("function", dex, "opens", "--provider", "jadx")["message"]


def test_the_bridge_compiles_with_no_warning(install, tmp_path):
    flags = ["-Xlint:all,-path,-classfile,-options", "-Werror", "-proc:none", "--release", "17"]
    command = ["javac", *flags, "-cp", f"{install}/lib/*", "-d", tmp_path, ROOT / "bridges/jadx/ReaJadx.java"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
