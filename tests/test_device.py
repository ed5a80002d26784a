"""The real adb client and server, against a simulated device."""

import hashlib
import random
import socket
import threading
from pathlib import Path

import pytest

from tests.support.android import build_apk, manifest
from tests.support.cli import ROOT
from tests.support.contract import check_reply, record_of
from tests.support.mcp import children_of, eventually
from tests.support.simulated_device import AdbServer, variables_for

HOSTILE = ["a b", "it's", '"; echo > ran; "', "'; echo > ran; '", "$(echo > ran)", "`echo > ran`", "x\necho > ran"]
HOSTILE += ["*", "~", "\\", "$HOME", "a&b|c>ran", "-n", "é ☃", "'", "\\'"]
LOG = """--------- beginning of main
12-30 09:00:00.001   900   910 I ActivityManager: Start proc 3000:com.example/u0a12 for activity
12-30 09:00:00.002  3000  3000 D Net     : GET https://api.test/v1?access_token=s3cr3tvalue&page=2
12-30 09:00:00.003  4200  4200 W Other   : not: ours
--------- beginning of crash
12-30 09:00:00.004  3000  3000 E AndroidRuntime: \tat a.b.c(SourceFile:1)
12-30 09:00:00.005  4150  4151 I a:b c   :
"""


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with AdbServer(tmp_path_factory.mktemp("adb")) as server:
        yield server


@pytest.fixture
def adb(shared_server, rea):
    rea.environment |= shared_server.variables
    yield shared_server
    shared_server.unplug_all()


@pytest.fixture
def phone(adb):
    return adb.plug_in()


def test_it_lists_devices_packages_and_processes(rea, phone):
    assert rea.data("inspect-device", "devices") == {
        "devices": [{"serial": phone.serial, "state": "device", "model": "Sim_One"}]
    }
    reply = rea.json("inspect-device", "packages")
    check_reply(rea, "inspect_device", reply)
    assert [tuple(row.values()) for row in reply["data"]["packages"]] == [
        ("com.example", "user", "7"),
        ("org.notes", "user", "3"),
        ("android", "system", "34"),
    ]
    assert reply["coverage"]["status"] == "complete"
    assert any("only a simulation" in line for line in reply["limitations"])
    record = record_of(rea, reply["evidence_id"])
    assert record["provider"]["id"] == "adb"
    assert record["environment"].items() >= {"platform": "Android 14 (API 34)", "architecture": "arm64-v8a"}.items()
    assert [row["name"] for row in rea.data("inspect-device", "packages", "--pattern", "NOTES")["packages"]] == [
        "org.notes"
    ]

    assert {"pid": 77, "parent": 2, "user": "root", "name": "[irq/9-a b]"} in rea.data("inspect-device", "processes")[
        "processes"
    ]
    own = rea.data("inspect-device", "processes", "--package", "com.example")["processes"]
    assert [row["pid"] for row in own] == [4100, 4150]


def test_what_an_older_device_cannot_tell_is_unknown(rea, phone):
    phone.command("pm", '[ -z "$4" ] || { echo "Error: Unknown option: $4"; exit 255; }; printf "package:a$3\\r\\n"')
    assert [row["version_code"] for row in rea.data("inspect-device", "packages")["packages"]] == [None, None]
    phone.command("ps", "echo 'USER PID PPID VSIZE RSS WCHAN PC NAME'")
    assert rea.json("inspect-device", "processes")["coverage"]["status"] == "unknown"


def test_the_log_of_an_app_includes_its_dead_processes_and_hides_credentials(rea, phone):
    (phone.root / "log").write_text(LOG)
    rows = rea.data("inspect-device", "logcat", "--package", "com.example")["log"]
    assert [(row["pid"], row["level"], row["tag"]) for row in rows] == [
        (900, "info", "ActivityManager"),
        (3000, "debug", "Net"),
        (3000, "error", "AndroidRuntime"),
        (4150, "info", "a:b c"),
    ]
    assert rows[1]["message"] == "GET https://api.test/v1?access_token=[redacted:1]&page=2"
    assert "s3cr3tvalue" in rea.text("inspect-device", "logcat", "--pattern", "api.test", "--reveal-secrets")
    reply = rea.json("inspect-device", "logcat", "--level", "warn", "--lines", 1)
    assert [row["message"] for row in reply["data"]["log"]] == ["\tat a.b.c(SourceFile:1)"]
    assert reply["coverage"]["gaps"][0].startswith("1 earlier line")


def test_a_screenshot_is_kept_byte_for_byte(rea, phone):
    png = (ROOT / "docs/report.png").read_bytes()
    (phone.root / "screen").write_bytes(b"[Warning] Multiple displays were found\n" + png)
    shot = rea.data("inspect-device", "screenshot")["screenshot"]
    assert Path(shot["path"]).read_bytes() == png
    assert (shot["width"], shot["height"]) == (int.from_bytes(png[16:20]), int.from_bytes(png[20:24]))
    (phone.root / "screen").write_bytes(png[:5000])
    assert rea.error("inspect-device", "screenshot")["code"] == "capability_unavailable"
    assert len(list((rea.home / "captures").iterdir())) == 1


def test_a_pulled_app_is_a_target_and_can_be_installed_again(rea, phone, tmp_path):
    strings = '<resources><string name="hello">{}</string></resources>'
    resources = {"values/s.xml": strings.format("Hello"), "values-de/s.xml": strings.format("Guten Tag")}
    (tmp_path / "built").mkdir()
    noise = {"assets/noise": random.Random(1).randbytes(1 << 20)}
    text = manifest('<activity android:name=".Main"/>')
    build_apk(tmp_path / "built/base.apk", manifest_text=text, resources=resources, files=noise, splits=["de"])
    built = {path.name: path.read_bytes() for path in (tmp_path / "built").glob("*.apk")}
    for name, content in built.items():
        (phone.root / "app/com.example" / name).write_bytes(content)

    reply = rea.json("inspect-device", "apk", "--package", "com.example")
    check_reply(rea, "inspect_device", reply)
    assert {row["name"]: row["sha256"] for row in reply["data"]["files"]} == {
        name: hashlib.sha256(content).hexdigest() for name, content in built.items()
    }
    target = reply["data"]["target"]
    overview = rea.json("analyze", target)
    assert overview["subject"]["sha256"] == reply["subject"]["sha256"]
    assert "config.de" in rea.text("analyze", target)

    reply = rea.json("control-device", "install", "--target", target)
    check_reply(rea, "control_device", reply)
    assert reply["data"]["status"] == "done"
    assert sorted(path.read_bytes() for path in (phone.root / "installed").iterdir()) == sorted(built.values())


def test_a_split_that_cannot_be_read_is_a_gap_and_no_name_leaves_the_folder(rea, phone):
    (phone.root / "app/com.example/a'b $(echo > ran)!.apk").write_bytes(b"odd")
    (phone.root / "app/com.example/folder.apk").mkdir()
    reply = rea.json("inspect-device", "apk", "--package", "com.example")
    assert sorted(path.read_bytes() for path in Path(reply["data"]["target"]).iterdir()) == [b"", b"odd"]
    assert "Is a directory" in reply["coverage"]["gaps"][0]
    assert not (phone.root / "ran").exists()
    assert rea.error("inspect-device", "apk", "--package", "com.absent")["code"] == "not_found"


def test_start_and_stop(rea, phone):
    assert rea.data("control-device", "start", "--package", "com.example")["pid"] == 4100
    assert rea.data("control-device", "stop", "--package", "com.example")["status"] == "done"
    started, stopped = phone.calls("am")
    assert (started[-2:], stopped) == (["-n", "com.example/.Main"], ["force-stop", "com.example"])
    assert rea.error("control-device", "stop", "--package", "com.absent")["code"] == "not_found"
    phone.command("am", "echo 'Error: Activity class {com.example/.No} does not exist.'")
    assert (
        "does not exist"
        in rea.error("control-device", "start", "--package", "com.example", "--activity", ".No")["message"]
    )


def test_arguments_reach_the_device_as_they_were_given(rea, phone, serve, tmp_path):
    server = serve("--structured", "--allow", "device")
    extras = {word: word for word in sorted(HOSTILE)}
    together = "".join(HOSTILE)
    server.reply(
        "control_device", action="start", package="com.example", activity=together, url=together, extras=extras
    )
    [words] = phone.calls("am")
    assert words[4:8] == ["-d", together, "-n", f"com.example/{together}"]
    assert words[8:] == [word for name in extras for word in ("--es", name, name)]

    (tmp_path / "app").mkdir()
    for word in HOSTILE:
        (tmp_path / f"app/{word}.apk").write_text(word)
    server.reply("control_device", action="install", target=tmp_path / "app")
    assert sorted(path.read_text() for path in (phone.root / "installed").iterdir()) == sorted(HOSTILE)
    server.reply("control_device", action="push", target=tmp_path / "app", destination=f"/data/{together}")
    assert {path.name: path.read_text() for path in (phone.root / "data" / together).iterdir()} == {
        f"{word}.apk": word for word in HOSTILE
    }
    assert list(tmp_path.rglob("ran")) + list(phone.root.rglob("ran")) == []


def test_a_refusal_is_an_error_in_the_words_of_the_device(rea, phone, tmp_path):
    (tmp_path / "app.bin").write_text("app")
    assert rea.data("control-device", "install", "--target", "app.bin")["status"] == "done"
    assert (phone.root / "installed/0.apk").read_text() == "app"
    phone.command("cmd", "head -c 3 > /dev/null; echo 'Failure [INSTALL_PARSE_FAILED_NOT_APK]'")
    assert "INSTALL_PARSE_FAILED_NOT_APK" in rea.error("control-device", "install", "--target", "app.bin")["message"]
    assert (
        "Read-only"
        in rea.error("control-device", "push", "--target", "app.bin", "--destination", "/system/x")["message"]
    )


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["inspect-device", "apk"], "apk needs package"),
        (["inspect-device", "screenshot", "--pattern", "x"], "takes no pattern"),
        (["inspect-device", "apk", "--package=--user"], "no package name"),
        (["control-device", "stop", "--package", "a;b"], "no package name"),
        (["control-device", "push", "--target", ".", "--destination=--sync"], "absolute path"),
        (["control-device", "install", "--target", "absent.apk"], "absent.apk"),
        (["control-device", "start", "--package", "com.example", "--extras", '{"a":"\\u0000"}'], "NUL"),
    ],
)
def test_a_wrong_call_changes_nothing(rea, phone, words, said):
    assert said in rea.error(*words)["message"]
    assert phone.calls("am") == []


def test_an_absent_or_ambiguous_device(rea, adb):
    assert rea.data("inspect-device", "devices") == {"devices": []}
    assert rea.error("inspect-device", "packages")["message"] == "no device is connected"
    one, other = adb.plug_in(), adb.plug_in()
    error = rea.error("control-device", "stop", "--package", "com.example")
    assert error["code"] == "ambiguous"
    assert {row["serial"] for row in error["details"]["candidates"]} == {one.serial, other.serial}
    assert rea.error("inspect-device", "packages", "--device", "lost")["code"] == "target_unavailable"
    rea.text("control-device", "stop", "--package", "com.example", "--device", other.serial)
    assert (len(one.calls("am")), len(other.calls("am"))) == (0, 1)
    rea.environment["ANDROID_SERIAL"] = one.serial
    assert rea.data("inspect-device", "processes")["device"] == one.serial


@pytest.mark.parametrize(
    ("state", "remedy"), [("offline", "plug it in again"), ("unauthorized", "allow USB debugging")]
)
def test_a_device_that_is_not_ready(rea, adb, state, remedy):
    adb.plug_in(state)
    error = rea.error("inspect-device", "packages")
    assert (error["code"], error["details"]["state"]) == ("target_unavailable", state)
    assert remedy in error["remediation"]


def test_a_device_that_hangs(rea, phone):
    phone.command("ps", "printf 'PID PPID USER NAME\\n1 0 root init\\n2 0 root kthr'; sleep 600")
    reply = rea.json("inspect-device", "processes", "--timeout-ms", 3000)
    assert [row["name"] for row in reply["data"]["processes"]] == ["init"]
    assert "within 3000 ms" in reply["coverage"]["gaps"][0]
    phone.command("am", "sleep 600")
    reply = rea.json("control-device", "stop", "--package", "com.example", "--timeout-ms", 3000)
    assert (reply["data"]["status"], reply["coverage"]["status"]) == ("unknown", "unknown")
    phone.command("getprop", "sleep 600")
    assert "within 1000 ms" in rea.error("inspect-device", "packages", "--timeout-ms", 1000)["message"]


def test_a_device_that_floods_or_breaks_off(rea, phone):
    phone.command("ps", "echo PID PPID USER NAME; yes '1 0 root a.process.with.a.name.of.the.usual.length'")
    reply = rea.json("inspect-device", "processes")
    assert reply["page"][0]["total"] == 20_000
    assert "more than 8 MiB" in reply["coverage"]["gaps"][0]
    (phone.root / "log").write_text(LOG)
    phone.command("logcat", "cat log; kill -9 $PPID")
    reply = rea.json("inspect-device", "logcat")
    assert len(reply["data"]["log"]) == 5
    assert "connection was lost" in reply["coverage"]["gaps"][0]


def test_cancelling_ends_the_client_and_the_command(rea, phone, serve):
    phone.command("logcat", "sleep 600")
    server = serve("--allow", "runtime")
    call = server.start_call("inspect_device", view="logcat", timeout_ms=600_000)
    eventually(lambda: phone.calls("logcat"))
    server.cancel(call)
    eventually(lambda: not children_of(server.process.pid))
    eventually(lambda: all(stream.process.returncode is not None for stream in phone.streams.values()))


def test_no_server_is_started_and_none_is_killed(rea):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        rea.environment |= variables_for(port.getsockname()[1])
        error = rea.error("inspect-device", "devices")
        assert (error["code"], "adb start-server" in error["remediation"]) == ("provider_unavailable", True)

        asked = []

        def answer_as_an_older_server():
            with port.accept()[0] as connection:
                asked.append(connection.recv(100))
                connection.sendall(b"OKAY00040020")

        port.listen()
        older = threading.Thread(target=answer_as_an_older_server)
        older.start()
        assert "version 1.0.32" in rea.error("inspect-device", "devices")["message"]
        older.join()
        assert asked == [b"000chost:version"]
        port.setblocking(False)
        with pytest.raises(BlockingIOError):
            port.accept()

        rea.environment["REA_ADB"] = "none"
        assert "apt install adb" in rea.error("inspect-device", "devices")["remediation"]


def test_credentials_in_an_intent_or_an_unreadable_line_are_not_kept(rea, phone):
    phone.command("am", 'echo "Starting: $*"; echo "Status: ok"')
    intent = [
        "--url",
        "app://x?token=s3cr3t1",
        "--extras",
        '{"password": "s3cr3t2", "user": "ann"}',
        "--activity",
        ".A",
    ]
    record = record_of(rea, rea.json("control-device", "start", "--package", "com.example", *intent)["evidence_id"])
    assert record["parameters"]["extras"] == {"password": "[redacted:2]", "user": "ann"}
    assert "s3cr3t1" not in str(record)
    (phone.root / "log").write_text("stray token=s3cr3t3\n")
    assert rea.json("inspect-device", "logcat")["coverage"]["gaps"][0].endswith('"stray token=[redacted:1]"')
