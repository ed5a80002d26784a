"""Manifests, resource tables and frameworks, against aapt, aapt2 and androguard."""

import json
import random
import re
import struct
import subprocess
import zipfile

import pytest
from androguard.core.apk import APK
from androguard.core.axml import ARSCParser
from loguru import logger

from tests.support import android_chunks as chunks
from tests.support.android import FRAMEWORK, build_apk, build_bundle, files_in, link_resources, manifest, write_zip
from tests.support.commands import output_of

logger.disable("androguard")

MANIFEST = manifest(
    """
    <activity android:name=".Main"><intent-filter>
      <action android:name="android.intent.action.MAIN"/><category android:name="android.intent.category.LAUNCHER"/>
    </intent-filter><intent-filter android:autoVerify="true">
      <action android:name="android.intent.action.VIEW"/><data android:scheme="https" android:host="@string/host"/>
    </intent-filter></activity>
    <activity android:name="Hidden" android:exported="false" android:enabled="false">
      <intent-filter><action android:name="a.HIDDEN"/></intent-filter></activity>
    <activity android:name=".NoAction" android:permission="">
      <intent-filter><category android:name="a.C"/></intent-filter></activity>
    <activity-alias android:name=".Door" android:targetActivity=".Hidden" android:exported="@bool/yes"/>
    <service android:name="org.other.Sync" android:exported="@bool/on_tablets" android:process=":sync"/>
    <receiver android:name=".Boot" android:permission="a.BOOT">
      <intent-filter><action android:name="a.BOOTED"/></intent-filter></receiver>
    <provider android:name=".Notes" android:authorities="a.notes" android:writePermission="a.WRITE"/>""",
    before="""<uses-permission android:name="android.permission.INTERNET"/>
    <uses-permission android:name="android.permission.CAMERA" android:maxSdkVersion="28"/>
    <permission android:name="a.ALL" android:protectionLevel="signature|privileged"/>""",
).replace("<application>", '<application android:name=".App" android:label="@string/title" android:permission="a.ALL">')

QUALIFIERS = [
    "de",
    "fil",
    "pt-rBR",
    "b+sr+Latn",
    "mcc310-mnc4",
    "ldrtl-sw600dp-w700dp-h500dp-large-long-round",
    "notlong-notround-nowidecg",
    "highdr-land-television-night-xhdpi",
    "lowdr-port-notnight-400dpi-finger-keyshidden-qwerty-navhidden-dpad-640x480-v28",
]
RESOURCES = {
    "values/all.xml": f"""<resources>
      <string name="title">Notes \U0001f4dd</string><string name="host">notes.example</string>
      <string name="same">@string/host</string><string name="styled">a <b>bold</b> word</string>
      <string name="lengthy">{"é" * 300}</string>
      <bool name="yes">true</bool><bool name="on_tablets">false</bool><integer name="below">-3</integer>
      <color name="ink">#80112233</color><dimen name="gap">-1.5dp</dimen><fraction name="half">50%p</fraction>
      <string-array name="mirrors"><item>one.example</item><item>@string/host</item></string-array>
      <plurals name="count"><item quantity="one">a note</item><item quantity="other">%d notes</item></plurals>
      <attr name="tone" format="color"/><style name="Base"/>
      <style name="Base.Dark"><item name="tone">@color/ink</item></style>
      {"".join(f'<string name="filler{number}">f</string>' for number in range(20))}
    </resources>""",
    "values-sw600dp/all.xml": '<resources><bool name="on_tablets">true</bool></resources>',
    "xml/network.xml": '<config><domain includeSubdomains="true">pinned.example</domain></config>',
} | {
    f"values-{name}/all.xml": f'<resources><string name="title">for {name}</string></resources>' for name in QUALIFIERS
}
COMPONENTS = [
    {
        "kind": "activity",
        "name": "com.example.Hidden",
        "exported": True,
        "alias": "com.example.Door",
    },
    {
        "kind": "activity",
        "name": "com.example.Main",
        "exported": True,
        "permission": "a.ALL",
        "intent_filters": [
            "action=android.intent.action.MAIN category=android.intent.category.LAUNCHER",
            "action=android.intent.action.VIEW scheme=https host=notes.example autoVerify=true",
        ],
    },
    {"kind": "service", "name": "org.other.Sync", "exported": None, "permission": "a.ALL", "process": ":sync"},
    {
        "kind": "receiver",
        "name": "com.example.Boot",
        "exported": True,
        "permission": "a.BOOT",
        "intent_filters": ["action=a.BOOTED"],
    },
    {
        "kind": "activity",
        "name": "com.example.Hidden",
        "exported": False,
        "permission": "a.ALL",
        "enabled": "false",
        "intent_filters": ["action=a.HIDDEN"],
    },
    {"kind": "activity", "name": "com.example.NoAction", "exported": False},
    {
        "kind": "provider",
        "name": "com.example.Notes",
        "exported": False,
        "read_permission": "a.ALL",
        "write_permission": "a.WRITE",
        "authorities": "a.notes",
    },
]
APP_PARTS = ("android", "components", "permissions", "declared_permissions")


@pytest.fixture(scope="module")
def apk(tmp_path_factory):
    return build_apk(tmp_path_factory.mktemp("app") / "app.apk", manifest_text=MANIFEST, resources=RESOURCES)


@pytest.fixture(scope="module")
def bundle(apk):
    return build_bundle(apk.with_name("app.aab"), apk)


def app_of(rea, target):
    overview = rea.data("analyze", target)
    return {part: overview[part] for part in APP_PARTS}


def values_of(rea, target):
    """{(id, name, configuration): value}"""
    rows = (re.fullmatch(r"(0x\w{8}) (\S+)(?: \[(\S+)\])? = (.*)", line) for line in rea.lines(target))
    return {(row[1], row[2], row[3] or ""): row[4] for row in rows if row}


def values_by_aapt2(path):
    values = {}
    for line in output_of("aapt2", "dump", "resources", path).split("\n"):
        if head := re.search(r"resource (0x\w{8}) (\S+)", line):
            resource = head.groups()
        elif value := re.fullmatch(r" {6}\((\S*)\) (.*)", line):
            values[*resource, value[1]] = value[2]
    return values


def disagreements(ours, theirs):
    """With the count of those compared. aapt2 spreads a bag over lines, and does not escape a string."""
    wrong, compared = [], 0
    for key, value in ours.items():
        other = re.sub(r"^\(file\) (\S+).*", r'"\1"', theirs[key])
        if other.startswith("(") or "\\" in value or (value.startswith('"') and not value.endswith('"')):
            continue
        if re.fullmatch(r"-[\d.]+[a-z%]+", value):  # aapt2 prints a negative dimension as if it had no sign
            continue
        compared += 1
        if number := re.fullmatch(r"(-?\d+\.\d+)(\D*)", other):
            scale = 100 if "%" in other else 1
            same = float(value.removesuffix(number[2])) == pytest.approx(float(number[1]) * scale, 1e-4, 1e-4)
        elif re.fullmatch(r"0x\w+", other):
            same = int(value, 16) == int(other, 16)
        else:
            same = value == other
        if not same:
            wrong.append((key, value, other))
    return wrong, compared


def test_overview_applies_androids_defaults(rea, apk):
    reply = rea.json("analyze", apk)
    assert reply["coverage"]["status"] == "complete"
    assert app_of(rea, apk) == {
        "android": {
            "package": "com.example",
            "label": "Notes \U0001f4dd",
            "version_name": "1.2",
            "version_code": 7,
            "min_sdk": 26,
            "target_sdk": 29,
            "application": "com.example.App",
            "debuggable": False,
            "allow_backup": True,
            "cleartext_traffic": False,
        },
        "components": COMPONENTS,
        "permissions": ["android.permission.INTERNET", "android.permission.CAMERA (up to SDK 28)"],
        "declared_permissions": [{"name": "a.ALL", "protection": "signature"}],
    }


def test_the_overview_leads_to_the_main_activitys_code(rea, serve, tmp_path):
    source = "package com.example; public class Main extends android.app.Activity { public void onStart() {} }"
    path = build_apk(tmp_path / "a.apk", {"com/example/Main.java": source}, manifest_text=MANIFEST, resources=RESOURCES)
    call = rea.data("analyze", path)["next_calls"][0]
    found = serve("--structured").reply(call["name"], **call["arguments"])["data"]["items"]
    assert {row["name"] for row in found} == {"com.example.Main.<init>()", "com.example.Main.onStart()"}


def test_an_old_target_exports_providers_and_allows_cleartext(rea, tmp_path):
    text = manifest('<provider android:name=".P" android:authorities="p"/>')
    text = re.sub("<uses-sdk.*?>", '<uses-sdk android:minSdkVersion="16"/>', text)
    overview = rea.data("analyze", build_apk(tmp_path / "old.apk", manifest_text=text))
    assert (overview["android"]["target_sdk"], overview["android"]["cleartext_traffic"]) == (16, True)
    assert overview["components"][0]["exported"] is True


@pytest.mark.parametrize("which", ["built", "framework"])
def test_overview_agrees_with_aapt_and_androguard(rea, apk, which):
    path = apk if which == "built" else FRAMEWORK
    ours, theirs = app_of(rea, path), APK(str(path))
    app = ours["android"]
    badging = output_of("aapt", "dump", "badging", path)
    assert f"name='{app['package']}' versionCode='{app['version_code']}' versionName='{app['version_name']}'" in badging
    assert f"sdkVersion:'{app['min_sdk']}'\ntargetSdkVersion:'{app['target_sdk']}'" in badging
    assert {name.split()[0] for name in ours["permissions"]} == set(theirs.get_permissions())
    declared = re.findall(r"^permission: (\S+)", output_of("aapt", "dump", "permissions", path), re.MULTILINE)
    assert [row["name"] for row in ours["declared_permissions"]] == declared
    for kind in ("activity", "service", "receiver", "provider"):
        rows = [row for row in ours["components"] if row["kind"] == kind and "alias" not in row]
        assert {row["name"] for row in rows} == set(theirs.get_all_attribute_value(kind, "name"))
        for row in rows:
            actions = re.findall(r"action=(\S+)", " ".join(row.get("intent_filters", [])))
            assert set(actions) == set(theirs.get_intent_filters(kind, row["name"]).get("action", []))


def test_resources_agree_with_aapt2(rea, apk):
    ours, theirs = values_of(rea, f"{apk}!resources.arsc"), values_by_aapt2(apk)
    assert ours.keys() == theirs.keys()
    assert len({key[2] for key in ours if key[1] == "string/title"}) == len(QUALIFIERS) + 1
    wrong, compared = disagreements(ours, theirs)
    assert wrong == []
    assert compared >= 40
    by_name = {name: value for (_, name, configuration), value in ours.items() if not configuration}
    assert by_name["array/mirrors"] == '["one.example", @string/host]'
    assert by_name["plurals/count"] == '{one: "a note", other: "%d notes"}'
    assert by_name["style/Base.Dark"] == "@style/Base + {attr/tone: @color/ink}"
    assert by_name["dimen/gap"] == "-1.5dp"
    assert by_name["string/styled"] == '"a bold word"'


def test_the_frameworks_resources_agree_with_aapt2(rea):
    ours, theirs = values_of(rea, f"{FRAMEWORK}!resources.arsc"), values_by_aapt2(FRAMEWORK)
    assert {key[:2] for key in ours} >= {key[:2] for key in theirs}
    wrong, compared = disagreements(ours, theirs)
    assert wrong == []
    assert compared > 50_000


def test_the_frameworks_manifest_has_aapts_elements_and_attributes(rea):
    tree = output_of("aapt", "dump", "xmltree", FRAMEWORK, "AndroidManifest.xml")
    text = "\n".join(rea.lines(f"{FRAMEWORK}!AndroidManifest.xml"))
    ours = re.findall(r"<([\w-]+)| ([\w:.]+)=", re.sub(r'"[^"]*"', "", text))
    assert ours == re.findall(r"^ *(?:E: (\S+)|A: ([\w:.]+))", tree, re.MULTILINE)
    assert re.findall(r'="([^"]*)"', text) == re.findall(r'A: [^=]+="([^"]*)"', tree)


def test_sparse_and_compact_tables_read_as_the_plain_one(rea, apk, tmp_path):
    plain = files_in(apk)["resources.arsc"]
    sparse = files_in(link_resources(tmp_path, MANIFEST, RESOURCES, "--enable-sparse-encoding"))["resources.arsc"]
    compact = chunks.compact_table(plain)
    # No packaged tool writes the compact form, so another reader vouches for ours.
    assert ARSCParser(compact).get_string("com.example", "host") == ["host", "notes.example"]
    for name, table in {"sparse": sparse, "compact": compact}.items():
        assert len(table) < len(plain)
        (tmp_path / name).write_bytes(table)
        assert rea.lines(name) == rea.lines(f"{apk}!resources.arsc")


def test_a_bundle_reads_as_its_apk(rea, apk, bundle):
    assert app_of(rea, bundle) == app_of(rea, apk)
    assert values_of(rea, f"{bundle}!base/resources.pb") == values_of(rea, f"{apk}!resources.arsc")
    assert rea.lines(f"{bundle}!base/manifest/AndroidManifest.xml") == rea.lines(f"{apk}!AndroidManifest.xml")
    for target in (f"{apk}!res/xml/network.xml", f"{bundle}!base/res/xml/network.xml"):
        assert rea.lines(target) == ["<config>", "  <domain includeSubdomains=true>", '    "pinned.example"']


def test_splits_are_one_app(rea, apk, tmp_path):
    folder = tmp_path / "splits"
    folder.mkdir()
    build_apk(folder / "z-base.apk", manifest_text=MANIFEST, resources=RESOURCES, splits=["de"])
    feature = manifest('<service android:name=".Extra" android:exported="true"/>', attributes='split="extra"')
    build_apk(folder / "extra.apk", manifest_text=feature)
    archive = write_zip(tmp_path / "app.apks", {path.name: path for path in sorted(folder.glob("*.apk"))})
    overview = rea.data("analyze", archive)
    assert (overview["manifest"], overview["splits"]) == ("z-base.apk!AndroidManifest.xml", ["extra", "config.de"])
    assert overview["android"] == app_of(rea, apk)["android"]
    extra = {"kind": "service", "name": "com.example.Extra", "exported": True, "permission": "a.ALL", "split": "extra"}
    assert extra in overview["components"]
    assert "its base is not here" in rea.text("analyze", folder / "extra.apk")


def test_only_one_outermost_app_is_described(rea, apk, tmp_path):
    other = build_apk(tmp_path / "other.apk", manifest_text=manifest(package="org.other"))
    assert "android" not in rea.data("analyze", write_zip(tmp_path / "two.zip", {"a.apk": apk, "b.apk": other}))
    carrier = write_zip(tmp_path / "carrier.apk", files_in(other) | {"assets/payload.apk": apk})
    assert rea.data("analyze", carrier)["android"]["package"] == "org.other"


@pytest.mark.parametrize("form", ["apk", "bundle"])
def test_search_finds_resources_by_name_and_value(rea, request, form):
    target = request.getfixturevalue(form)
    for text in ("notes.example", "one.example"):
        assert any(
            text in row["value"] for row in rea.data("search", target, "--pattern", text, "--kind", "strings")["items"]
        )
    assert "R.string.host" in [
        row.get("name") for row in rea.data("search", target, "--pattern", "string.host")["items"]
    ]


@pytest.mark.parametrize("tampering", chunks.TAMPERINGS)
def test_a_tampered_manifest_that_android_reads_is_read(rea, apk, tmp_path, tampering):
    files = files_in(apk)
    changed = chunks.TAMPERINGS[tampering](files["AndroidManifest.xml"])
    assert changed != files["AndroidManifest.xml"]
    path = write_zip(tmp_path / "tampered.apk", files | {"AndroidManifest.xml": changed})
    # aapt reads it with Android's own library.
    tree = subprocess.run(["aapt", "dump", "xmltree", path, "AndroidManifest.xml"], capture_output=True, text=True)
    assert '(0x01010003)=".Notes"' in tree.stdout
    assert app_of(rea, path) == app_of(rea, apk)


def test_an_attribute_without_its_id_is_a_decoy(rea, tmp_path):
    text = manifest('<service android:name=".S" android:exported="true"/>')
    files = files_in(build_apk(tmp_path / "real.apk", manifest_text=text))
    decoy = files["AndroidManifest.xml"].replace(struct.pack("<I", 0x01010010), bytes(4))
    path = write_zip(tmp_path / "decoy.apk", files | {"AndroidManifest.xml": decoy})
    assert rea.data("analyze", path)["components"][0]["exported"] is False
    assert "android:exported(no id)=true" in rea.lines(f"{path}!AndroidManifest.xml")[-1]


def test_a_false_compression_method_is_seen_through(rea, apk, tmp_path):
    with zipfile.ZipFile(tmp_path / "false.apk", "w") as archive:
        for name, content in files_in(apk).items():
            archive.writestr(name, content)
        archive.getinfo("AndroidManifest.xml").compress_type = 0x4D2
    assert app_of(rea, "false.apk") == app_of(rea, apk)


def test_a_wrong_checksum_does_not_hide_the_manifest(rea, apk, tmp_path):
    with zipfile.ZipFile(tmp_path / "wrong.apk", "w") as archive:
        for name, content in files_in(apk).items():
            archive.writestr(name, content)
            archive.getinfo(name).CRC ^= 1
    assert app_of(rea, "wrong.apk") == app_of(rea, apk)
    assert "checksum" in str(rea.json("analyze", "wrong.apk")["coverage"]["gaps"])


def test_damage_costs_only_its_own_part(rea, apk, tmp_path):
    files = files_in(apk)

    def overview_with(name, content):
        reply = rea.json("analyze", write_zip(tmp_path / "damaged.apk", files | {name: content}))
        assert any(gap.startswith(name) for gap in reply["coverage"]["gaps"])
        return reply["data"]

    no_table = overview_with("resources.arsc", files["resources.arsc"][:200])
    assert re.fullmatch("@0x7f.{6}", no_table["android"]["label"])
    assert [row["exported"] for row in no_table["components"] if "alias" in row] == [None]
    cut = overview_with("AndroidManifest.xml", files["AndroidManifest.xml"][:-300])
    assert {"com.example.Main", "org.other.Sync"} <= {row["name"] for row in cut["components"]}
    assert "android" not in overview_with("AndroidManifest.xml", bytes(range(256)))


def test_mutated_files_never_fail_the_call(rea, serve, apk, bundle, tmp_path):
    chance, server = random.Random(10), serve()
    for source in (apk, bundle):
        files = files_in(source)
        for number in range(15):
            changed = {}
            for name in (name for name in files if name.endswith(("Manifest.xml", ".arsc", "resources.pb"))):
                changed[name] = bytearray(files[name])
                for _ in range(4):
                    changed[name][chance.randrange(8, len(files[name]))] = chance.choice([0, 1, 0x7F, 0xFF])
            path = write_zip(tmp_path / f"{number}{source.suffix}", files | changed)
            for tool, target in [
                ("binary_overview", path),
                *(("inspect_artifact", f"{path}!{name}") for name in changed),
            ]:
                reply = server.call(tool, target=str(target))
                assert not reply.get("isError"), json.dumps(reply)


HERMES = bytes.fromhex("c61fbc03c103191f") + struct.pack("<I", 96) + bytes(100)
SCRIPT = "var __DEV__=false;function checkLicence(key){return key==='open sesame'}checkLicence('');"
MANAGED = "assets/bin/Data/Managed"
FRAMEWORKS = [
    ("Flutter", "machine code", ["lib/arm64-v8a/libapp.so"], ["lib/arm64-v8a/libflutter.so"]),
    ("Flutter", "kernel", ["assets/flutter_assets/kernel_blob.bin"], ["lib/x86/libflutter.so"]),
    ("Flutter", "machine code", [], ["assets/flutter_assets/AssetManifest.json"]),
    ("React Native", "Hermes bytecode, version 96", {"assets/index.android.bundle": HERMES}, []),
    ("React Native", "JavaScript", {"assets/index.android.bundle": SCRIPT}, ["lib/x86/libhermes.so"]),
    ("Unity", "IL2CPP", ["lib/x86/libil2cpp.so", f"{MANAGED}/Metadata/global-metadata.dat"], ["lib/x86/libunity.so"]),
    ("Unity", "Mono", [f"{MANAGED}/Assembly-CSharp.dll"], [f"{MANAGED}/UnityEngine.dll"]),
    ("Xamarin", ".NET", ["assemblies/Shop.dll"], ["lib/x86/libmonodroid.so", "assemblies/System.Core.dll"]),
    ("Cordova", "web page", ["assets/www/index.html"], ["assets/www/cordova.js"]),
    ("Capacitor", "web page", ["assets/public/index.html"], ["assets/capacitor.config.json"]),
]


@pytest.mark.parametrize(("name", "form", "code", "others"), FRAMEWORKS)
def test_frameworks_are_told_by_their_files(rea, apk, tmp_path, name, form, code, others):
    """The files are stand-ins with the names that those tools give them."""
    added = dict.fromkeys([*code, *others], b"\1\2") | (code if isinstance(code, dict) else {})
    reply = rea.json("analyze", write_zip(tmp_path / "shell.apk", files_in(apk) | added))
    [found] = reply["data"]["frameworks"]
    assert (found["name"], found["code"], reply["confidence"]) == (name, list(code), "inferred")
    assert form in found["form"]


def test_a_plain_react_native_bundle_is_read_as_javascript(rea, apk, tmp_path):
    path = write_zip(tmp_path / "native.apk", files_in(apk) | {"assets/index.android.bundle": SCRIPT})
    row = rea.data("search", path, "--pattern", "open sesame")["items"][0]
    assert [user["name"] for user in row["used_by"]] == ["checkLicence"]
    assert "frameworks" not in rea.data("analyze", apk)
