"""A region scan beside binwalk, and a search of many programs beside `strings`."""

import gzip
import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from bench.speed import REA, milliseconds
from tests.support.containers import noise, router_image, router_root

MEBIBYTE = 1 << 20
PROGRAMS = 1000


def system_programs() -> list[Path]:
    """Distinct ELF files of this machine, of up to 1 MiB."""
    found: dict[bytes, Path] = {}
    for path in sorted(Path("/usr").rglob("*")):
        if path.is_symlink() or not path.is_file() or not 4096 < path.stat().st_size <= MEBIBYTE:
            continue
        with path.open("rb") as file:
            if file.read(4) == b"\x7fELF" and path.suffix != ".o":
                found.setdefault(file.read(4096), path)
        if len(found) == PROGRAMS:
            break
    return list(found.values())


def flash_image(folder: Path, programs: list[Path]) -> Path:
    """256 MiB: a router's image, then code with no headers, noise and erased flash by turns, with gzip streams."""
    code = b"".join(path.read_bytes()[64:] for path in programs)
    with (folder / "flash").open("wb") as image:
        image.write(router_image(folder / "router", router_root(folder / "root")).read_bytes())
        for turn in range(32):
            image.write(code[turn * 3 * MEBIBYTE :][: 3 * MEBIBYTE].ljust(3 * MEBIBYTE, b"\0"))
            image.write(gzip.compress(code[turn * MEBIBYTE :][: MEBIBYTE // 4], mtime=0))
            image.write(noise(4 * MEBIBYTE, turn) + b"\xff" * MEBIBYTE)
        image.truncate(256 * MEBIBYTE)
    return folder / "flash"


def watched(*command: str) -> tuple[float, float, float]:
    """Seconds, the cores that the machine kept busy, and the peak megabytes of the largest process."""

    def busy_ticks() -> int:
        return sum(map(int, Path("/proc/stat").read_text().split()[1:4]))

    def peak_below(pid: int) -> int:
        try:
            children = [task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/children")]
            own = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
        except (OSError, IndexError):
            return 0
        return max([own, *(peak_below(int(child)) for child in " ".join(children).split())])

    ticks, started, peak = busy_ticks(), time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        waiter = threading.Thread(target=process.wait)
        waiter.start()
        while waiter.is_alive():
            peak = max(peak, peak_below(process.pid))
            waiter.join(0.05)
    assert process.returncode == 0
    seconds = time.perf_counter() - started
    return seconds, (busy_ticks() - ticks) / os.sysconf("SC_CLK_TCK") / seconds, peak / 1000


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, programs = Path(name), system_programs()
        home = os.environ["REA_HOME"] = str(folder / "home")
        os.environ["REA_UNPACKER"] = "none"
        image = str(flash_image(folder, programs))
        ours, peer = milliseconds(REA, "inspect-artifact", image) / 1000, milliseconds("binwalk", image) / 1000
        rows = json.loads(subprocess.check_output([REA, "inspect-artifact", image, "--all", "--json"]))
        print("| Region scan | rea | binwalk | Ratio |\n|---|---|---|---|")
        print(
            f"| 256 MiB, {len(rows['data']['members'])} members | {ours:.2f} s | {peer:.1f} s | {ours / peer:.3f} |\n"
        )

        tree = folder / "tree"
        tree.mkdir()
        copies = [str(shutil.copy(path, tree / f"{number}-{path.name}")) for number, path in enumerate(programs)]
        size = sum(map(os.path.getsize, copies)) / 1e6
        peer = milliseconds("strings", *copies) / 1000
        print(
            f"| Search of {len(copies)} programs, {size:.0f} MB "
            f"| Time | Cores | Peak memory | Ratio to `strings` ({peer:.1f} s) |"
        )
        print("|---|---|---|---|---|")
        for label, is_cold, flags in [
            ("A string, empty workspace", True, ["--pattern", "password"]),
            ("Another string", False, ["--pattern", "certificate"]),
            (
                "A regular expression, which analyses all, empty workspace",
                True,
                ["--regex", "--pattern", "pass(word|wd)$"],
            ),
            ("Another expression", False, ["--regex", "--pattern", "^https?://.*org"]),
        ]:
            if is_cold:
                shutil.rmtree(home)
            seconds, cores, peak = watched(REA, "search", str(tree), *flags)
            print(f"| {label} | {seconds:.2f} s | {cores:.1f} | {peak:.0f} MB | {seconds / peer:.2f} |", flush=True)
