import hashlib
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import loading
from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.loading import built, edited, nm

CRASH = FIXTURES / "details/crash.c"


def allow_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)
    # Each thread's whole stack is dumped.
    resource.setrlimit(resource.RLIMIT_STACK, (1 << 18, 1 << 18))


def kernel_core(folder, *command):
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    if "|" in pattern or "/" in pattern or resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
        pytest.skip("this system writes no core file beside a process")
    before = set(folder.iterdir())
    process = subprocess.Popen(command, cwd=folder, preexec_fn=allow_cores)
    process.wait()
    (core,) = set(folder.iterdir()) - before
    return core, process.pid


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    program = built(tmp_path_factory.mktemp("crash") / "sensor", "gcc", "-O1", "-pthread", CRASH)
    return program, *kernel_core(program.parent, "./sensor", "--fast")


def test_a_core_file_tells_the_signal_the_threads_and_the_function(rea, crashed):
    program, core, pid = crashed
    reply = rea.json("analyze", core, "--all")
    overview = reply["data"]
    assert overview["crash"] == {
        "command": "./sensor --fast",
        "signal": "SIGSEGV",
        "cause": "the address is not mapped",
        "fault_address": "0x1238",
        "thread": pid,
        "function": "store_reading",
    }
    assert [(row["file"], row["function"]) for row in overview["threads"]] == [
        (str(program), "store_reading"),
        (str(program), "spin"),
    ]
    assert int(overview["threads"][0]["address"], 16) == nm(program)["store_reading"]
    assert {row["path"] for row in overview["mapped_files"]} == set(
        re.findall(r" (/\S+)$", output_of("llvm-readelf-19", "--notes", core), re.MULTILINE)
    )
    assert (
        overview["mapped_files"][0]["build_id"]
        == re.search(r"Build ID: (\w+)", output_of("readelf", "--notes", program))[1]
    )
    assert (reply["confidence"], reply["coverage"]["gaps"]) == ("derived", [])
    assert "separate file with the same build id" in " ".join(reply["limitations"])
    assert hashlib.sha256(program.read_bytes()).hexdigest() in rea.text(
        "inspect-analysis-view", reply["evidence_id"], "--view", "record", "--json"
    )
    assert "holds no bytes" in rea.error("read-data", core, overview["threads"][0]["pc"])["message"]


def test_only_the_very_build_names_the_function(rea, crashed, tmp_path):
    program, original, _ = crashed
    core = shutil.copy(original, tmp_path / "core")
    built(tmp_path / "sensor", "gcc", "-O2", "-pthread", CRASH)
    assert rea.data("analyze", core)["crash"]["function"] is None
    assert "no copy of sensor" in loading.gaps(rea, "analyze", core)
    edited(program, tmp_path / "sensor", "--strip-all")
    assert rea.data("analyze", core)["crash"]["function"] == f"sub_{nm(program)['store_reading']:x}"


def test_a_signal_that_was_sent_has_no_fault_address(rea, tmp_path):
    core, _ = kernel_core(tmp_path, "sh", "-c", "kill -ABRT $$")
    overview = rea.data("analyze", core)
    assert (overview["crash"]["signal"], overview["crash"]["cause"]) == ("SIGABRT", "a process sent it")
    assert "fault_address" not in overview["crash"]
    assert (Path(overview["threads"][0]["file"]).name, overview["crash"]["function"]) == ("libc.so.6", "kill")


@pytest.mark.parametrize("size", [0x600, 0x3000])
def test_a_truncated_core_file_gives_what_is_left(rea, crashed, tmp_path, size):
    (tmp_path / "core").write_bytes(crashed[1].read_bytes()[:size])
    assert "truncated" in loading.gaps(rea, "analyze", tmp_path / "core")
    assert rea.data("analyze", tmp_path / "core")["crash"]["signal"] == (None if size == 0x600 else "SIGSEGV")


@pytest.mark.parametrize(
    ("triple", "emulator"),
    [
        ("aarch64-linux-gnu", "aarch64"),
        ("i686-linux-gnu", "i386"),
        ("arm-linux-gnueabihf", "arm"),
        ("mips-linux-gnu", "mips"),
    ],
)
def test_the_registers_of_other_processors_are_read(rea, tmp_path, triple, emulator):
    if resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
        pytest.skip("this system allows no core files")
    program = built(tmp_path / "sensor", f"{triple}-gcc", "-O1", "-static", "-pthread", CRASH)
    subprocess.run(
        [f"qemu-{emulator}", "-s", "262144", "./sensor"], preexec_fn=allow_cores, capture_output=True, check=False
    )
    (core,) = tmp_path.glob("qemu_sensor_*.core")
    reply = rea.json("analyze", core, "--all")
    assert reply["data"]["crash"]["signal"] == "SIGSEGV"
    assert [row["function"] for row in reply["data"]["threads"]] == ["store_reading", "spin"]
    assert 0 <= int(reply["data"]["threads"][0]["pc"], 16) - (nm(program)["store_reading"] & ~1) < 16
    # The emulator dumps no build id.
    assert reply["confidence"] == "inferred"
