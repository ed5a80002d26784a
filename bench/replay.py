"""How often verify_reconstruction is right, how fast it is, and what it says of rea's own pseudocode."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from bench.speed import REA, SQLITE, compare, milliseconds
from tests.support.cli import Cli
from tests.support.commands import output_of
from tests.support.mcp import Server
from tests.support.rewrites import ORIGINALS, mutants, rewrites
from tests.support.toolchains import BARE_METAL, TOOLCHAINS

Item = TypeVar("Item")
Result = TypeVar("Result")

# PowerPC is not emulated, and a Cortex-M0 cannot run the stubs of a shared library.
RUNNABLE = [name for name in TOOLCHAINS if name != "gcc-ppc" and not name.endswith("cortex-m0")]
LEAF = "int pan(int x) { return x < 0 ? -1000 : x > 639 ? 1000 : (x - 320) * 25 / 8; }\n"
# The least that a script must do to run both sides of a case. It compares nothing and chooses no inputs.
PYTHON_HARNESS = """
import sys, time, unicorn
from unicorn.x86_const import *
machine = unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)
machine.mem_map(0x1000, 0x2000)
machine.mem_write(0x1000, open(sys.argv[1], "rb").read())
machine.mem_write(0x2800, (0x1800).to_bytes(8, "little"))
machine.hook_add(unicorn.UC_HOOK_BLOCK, lambda machine, *_: machine.emu_stop(), begin=0x1800, end=0x1800)
started = time.perf_counter()
for x in range(20000):
    machine.reg_write(UC_X86_REG_RDI, x // 2)
    machine.reg_write(UC_X86_REG_RSP, 0x2800)
    machine.emu_start(0x1000, 0)
    machine.reg_read(UC_X86_REG_EAX)
print(10000 / (time.perf_counter() - started))
"""


def each_at_once(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, items))


def timed_verdict(program: Path, seed: int, candidate: tuple[str, str]) -> dict[str, Any]:
    started = time.perf_counter()
    words = ["verify-reconstruction", program, candidate[0], "--source", candidate[1], "--seed", seed, "--json"]
    # In a workspace of its own, no earlier counterexample helps it.
    with tempfile.TemporaryDirectory() as home:
        reply = json.loads(Cli(Path(home)).run(*words).stdout)
    data = reply.get("data") or {"verdict": "error", "reason": reply["error"]["message"]}
    return {**data, "seconds": time.perf_counter() - started}


def explain(label: str, data: dict[str, Any]) -> None:
    print(f"  {label}: {data['verdict']} {data.get('reason', '')} {json.dumps(data.get('counterexample', ''))}"[:400])


def originals_built(name: str, output: Path, level: str) -> Path:
    toolchain = TOOLCHAINS[name]
    if name not in BARE_METAL:
        return toolchain.build(output, ORIGINALS, level)
    # With no C library to link, its functions must be imports.
    unit = output.with_suffix(".o")
    output_of(
        *toolchain.compiler.split(), *toolchain.compile_flags.split(), level, "-fPIC", "-c", ORIGINALS, "-o", unit
    )
    output_of("ld.lld-19", "-shared", unit, "-o", output)
    return output


def measure_rewrites(rea: Cli, options: argparse.Namespace) -> None:
    print("| Original | Agrees | Unknown | Differs | Mutants caught | Median verdict | Slowest |")
    print("|---|---|---|---|---|---|---|")
    for name in options.toolchain or RUNNABLE:
        program = originals_built(name, rea.home.with_name(name), options.level)
        verify = partial(timed_verdict, program.with_suffix(".exe") if "mingw" in name else program, options.seed)
        right = each_at_once(verify, list(rewrites().items()))
        wrong = each_at_once(verify, [(mutant.function, mutant.source) for mutant in mutants()])
        verdicts, times = Counter(data["verdict"] for data in right), [data["seconds"] for data in right]
        print(
            f"| {name} {options.level} | {verdicts['agrees']} | {verdicts['unknown']} | {verdicts['differs']} |",
            f"{sum(data['verdict'] == 'differs' for data in wrong)} of {len(wrong)} |",
            f"{statistics.median(times):.2f} s | {max(times):.2f} s |",
            flush=True,
        )
        for function, data in zip(rewrites(), right, strict=True):
            if options.verbose and (data["verdict"] != "agrees" or data["seconds"] > 2):
                explain(f"{function}, in {data['seconds']:.1f} s", data)
        for mutant, data in zip(mutants(), wrong, strict=True):
            if options.verbose and data["verdict"] != "differs":
                explain(f"{mutant.kind} in {mutant.function}", data)


def measure_speed(rea: Cli, _: argparse.Namespace) -> None:
    source, program, code = (rea.home.with_name(name) for name in ("leaf.c", "leaf.so", "leaf.bin"))
    source.write_text(LEAF)
    build = ["gcc", "-O2", "-shared", "-nostdlib", str(source), "-o", str(program)]
    output_of(*build)
    output_of("objcopy", "-O", "binary", "--only-section=.text", program, code)
    verify = ["verify-reconstruction", str(program), "pan", "--source", str(source)]

    def cases_a_second() -> float:
        started = time.perf_counter()
        return float(rea.data(*verify, "--max-cases", 100_000)["cases"]) / (time.perf_counter() - started)

    def peers_cases_a_second() -> float:
        return float(subprocess.check_output(["/usr/bin/python3", "-c", PYTHON_HARNESS, code]))

    os.environ["REA_HOME"] = str(rea.home)
    print("| Measure | rea | Peer | Its figure | Ratio |\n|---|---|---|---|---|")
    compare("Cases on a leaf, with compiling", "/s", cases_a_second, "Unicorn from Python", peers_cases_a_second)
    compare("Default verdict", "ms", partial(milliseconds, REA, *verify), "gcc -O2", partial(milliseconds, *build))


def own_verdicts(rea: Cli, library: str, addresses: Sequence[str]) -> list[dict[str, Any]]:
    server = Server(rea.environment, "--structured")
    try:
        results = [server.call("verify_reconstruction", target=library, function=address) for address in addresses]
    finally:
        server.close()
    return [
        {"verdict": "error", "reason": result["content"][0]["text"], "function": {"name": address}}
        if result.get("isError")
        else result["structuredContent"]["data"]
        for address, result in zip(addresses, results, strict=True)
    ]


def measure_library(library: str, rea: Cli, options: argparse.Namespace) -> None:
    text = next(row for row in rea.data("binary-overview", library)["layout"] if row["name"] == ".text")
    start = int(text["address"], 16)
    rows = rea.data("search", library, "--kind", "functions")["items"]
    addresses = [row["address"] for row in rows if 0 <= int(row["address"], 16) - start < text["size"]][
        :: options.every
    ]
    cores = os.cpu_count() or 1
    shares = each_at_once(partial(own_verdicts, rea, library), [addresses[core::cores] for core in range(cores)])
    results = [data for share in shares for data in share]
    verdicts = Counter(data["verdict"] for data in results)
    cells = [
        f"{verdicts[verdict]} ({verdicts[verdict] / len(results):.1%})"
        for verdict in ("agrees", "differs", "unknown", "error")
    ]
    print("| Library | Functions | Agrees | Differs | Unknown | Error |\n|---|---|---|---|---|---|")
    print(f"| {Path(library).resolve().name} | {len(results)} | {' | '.join(cells)} |", flush=True)
    for data in results:
        if options.verbose and data["verdict"] != "agrees":
            explain(data["function"]["name"], data)


PARTS: dict[str, Callable[[Cli, argparse.Namespace], None]] = {
    "rewrites": measure_rewrites,
    "speed": measure_speed,
    "libz": partial(measure_library, str(Path(SQLITE).with_name("libz.so.1"))),
    "sqlite": partial(measure_library, SQLITE),
}


def run(arguments: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench replay", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--toolchain", action="append", choices=RUNNABLE, help="of the originals; all by default")
    parser.add_argument("--level", default="-O2", help="at which the originals are built")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth function of a library")
    parser.add_argument("--verbose", action="store_true", help="list each result that is not the one hoped for")
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts or PARTS:
            print(f"\n## {part}\n", flush=True)
            PARTS[part](Cli(Path(folder) / "home"), options)
