"""The limits on devices and on other engines, each of which is simulated."""

import threading

import pytest

from tests.support import simulated_ida
from tests.support.limits import FUNCTIONS, MIB, assembled, check, saved
from tests.support.simulated_hopper import Simulation


def test_a_device_that_floods(rea, phone):
    phone.command("ps", "echo PID PPID USER NAME; yes '1 0 root a.process.with.a.name.of.the.usual.length'")
    check(rea, ["more than 8 MiB", '"total":20000'], lambda: ["inspect-device", "processes"])
    phone.command("logcat", f"yes '12-30 09:00:00.001 1 1 I Tag: {'x' * 4000}'")
    check(rea, ["more than 64 MiB", '"log":[{'], lambda: ["inspect-device", "logcat"])
    phone.command("screencap", "cat /dev/zero")
    check(rea, ["more than 64 MiB", '"error"'], lambda: ["inspect-device", "screenshot"])


def test_an_app_of_too_many_files(rea, phone):
    for number in range(256):
        (phone.root / f"app/com.example/split{number}.apk").touch()
    check(rea, "1 more split not copied", lambda: ["inspect-device", "apk", "--package", "com.example"])


@pytest.mark.parametrize(("quirk", "words"), [("oversized", "over 32 MiB"), ("huge inventory", "over 512 MiB")])
def test_an_engine_that_says_too_much(rea, tmp_path, notes, quirk, words):
    simulation = Simulation(tmp_path / "engine").install()
    simulation.behave(quirk)
    rea.environment["HOPPER_LAUNCHER_PATH"] = str(simulation.launcher)
    check(rea, ["resource_constraint", words], lambda: ["function", notes.named, "main", "--provider", "hopper"])


@pytest.fixture
def ida(rea, tmp_path):
    server = simulated_ida.Server(tmp_path, None)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    rea.environment.update(REA_IDA_MCP=server.url, REA_ANALYSIS_PROVIDER="ida")
    yield server
    server.shutdown()
    server.server_close()


def opened(ida, instruction="nop", count=1):
    target = assembled(f".rept {count}; {instruction}; .endr; ret")
    ida.database = simulated_ida.Database(target)
    return ["search", target, *FUNCTIONS]


def test_a_message_of_ida(rea, ida):
    saved("entity_query oversized", "fault")
    check(rea, ["resource_constraint", "over 8 MiB"], lambda: opened(ida))


def test_a_download_from_ida(rea, ida):
    class Huge(dict):
        def get(self, _):
            return bytes(256 * MIB + 1)

    ida.outputs = Huge()
    check(rea, ["resource_constraint", "over 256 MiB"], lambda: opened(ida, "clc", 2000))


@pytest.mark.parametrize(("instruction", "count"), [("clc", 50_001), ("jz .+2", 10_001)])
def test_a_function_that_ida_cuts_short(rea, ida, instruction, count):
    check(rea, "IDA cut short the listing of 1 function", lambda: opened(ida, instruction, count))


def test_a_place_with_references_without_end(rea, ida):
    command = opened(ida)
    real = ida.database.xref_query
    ida.database.xref_query = lambda queries: [
        page | {"next_offset": 1} if number == 0 else page for number, page in enumerate(real(queries))
    ]
    check(rea, "IDA did not give the references of", lambda: command)
