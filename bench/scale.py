"""The largest programs at hand, and each kind of target at one and at ten times a size."""

import os
import shutil
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.containers import watched
from bench.speed import REA, ROOT
from tests.support.commands import output_of
from tests.support.programs import LLVM

CHROMIUM = Path("/usr/lib/chromium/chromium")
UNITS = 10_000


def analysis(target: Path, *flags: str) -> list[str]:
    return [REA, "search", str(target), "--kind", "functions", "--pattern", "unit_7x", *flags]


def cold(command: list[str]) -> tuple[float, float, float]:
    shutil.rmtree(os.environ["REA_HOME"], ignore_errors=True)
    return watched(*command)


def text_section(target: Path) -> tuple[int, int]:
    """Its offset and size."""
    _, offset, size = output_of("readelf", "-SW", target).split(" .text ")[1].split()[1:4]
    return int(offset, 16), int(size, 16)


def decode_seconds(target: Path, folder: Path) -> float:
    output_of("gcc", "-O2", "-o", folder / "decode", ROOT / "bench/decode_only.c", "-lZydis")
    return watched(str(folder / "decode"), str(target), *map(str, text_section(target)))[0]


def print_large(target: Path, folder: Path, function: str, string: str) -> None:
    overview = cold([REA, "binary-overview", str(target)])[0]
    alone = cold(analysis(target, "--jobs=1"))[0]
    seconds, _, memory = cold(analysis(target))
    queries = [
        ["xrefs", function],
        ["function", function, "--facets", "assembly,callers,callees,strings"],
        ["function", function],
        ["search", "--pattern", string],
        ["search", "--pattern", string],
    ]
    later = [watched(REA, tool, str(target), *words)[0] for tool, *words in queries]
    print(
        f"| {target.name} | {text_section(target)[1] / 1e6:.0f} MB | {overview:.2f} s | {seconds:.1f} s "
        f"| {memory:.0f} MB | {alone / seconds:.2f} | {alone / decode_seconds(target, folder):.1f} |",
        *(f"{1000 * time:.0f} ms |" for time in later),
        flush=True,
    )


def written(path: Path, count: int, unit: str, around: str = "{}") -> Path:
    """Each unit calls the one before it, and has a string of its own."""
    units = (unit.replace("NUMBER", str(at)).replace("EARLIER", str(max(at - 1, 0))) for at in range(count))
    path.write_text(around.replace("{}", "\n".join(units)))
    return path


def native(stem: Path, count: int) -> Path:
    step = "lea sNUMBER(%rip), %rdi; call fEARLIER; test %eax, %eax; jz 1f; add $NUMBER, %rbx; mov %rbx, 8(%rax);"
    unit = f".text; fNUMBER: .cfi_startproc; push %rbx; {step * 8} 1: pop %rbx; ret; .cfi_endproc;"
    unit += '.section .rodata; sNUMBER: .asciz "unit NUMBER"'
    output_of("gcc", "-shared", "-s", "-o", stem, written(stem.with_suffix(".s"), count, unit))
    return stem


def javascript(stem: Path, count: int) -> Path:
    unit = 'function fNUMBER(a) { if (a.size > NUMBER) return fEARLIER({ size: a.size - 1, name: "unit NUMBER" }); }'
    return written(stem.with_suffix(".js"), count, unit)


def dotnet(stem: Path, count: int) -> Path:
    unit = 'class CNUMBER { public static string F(int a) { return a > NUMBER ? CEARLIER.F(a - 1) : "unit NUMBER"; } }'
    output_of("mcs", "-target:library", f"-out:{stem}.dll", written(stem.with_suffix(".cs"), count // 2, unit))
    return stem.with_suffix(".dll")


def dalvik(stem: Path, count: int) -> Path:
    unit = '.method static fNUMBER()V\n.registers 1\nconst-string v0, "unit NUMBER"\ninvoke-static {}, LA;->fEARLIER()V'
    source = stem.with_suffix(".smali")
    written(source, count // 2, unit + "\nreturn-void\n.end method", ".class LA;\n.super Ljava/lang/Object;\n{}")
    output_of("smali", "assemble", "-o", stem.with_suffix(".dex"), source)
    return stem.with_suffix(".dex")


def wasm(stem: Path, count: int) -> Path:
    unit = "(func $fNUMBER (param i32) (result i32) (i32.add (call $fEARLIER (local.get 0)) (i32.const NUMBER)))"
    output_of(
        "wat2wasm", "-o", stem.with_suffix(".wasm"), written(stem.with_suffix(".wat"), count, unit, "(module {})")
    )
    return stem.with_suffix(".wasm")


def archive(stem: Path, count: int) -> Path:
    with tarfile.open(stem.with_suffix(".tar"), "w") as tar:
        for at in range(count // 2):
            stem.write_text(f"unit {at}\n")
            tar.add(stem, f"{at // 100}/{at}.txt")
    return stem.with_suffix(".tar")


def print_growth(name: str, make: Callable[[Path, int], Path], folder: Path) -> None:
    targets = [make(folder / f"{make.__name__}{times}", times * UNITS) for times in (1, 10)]
    command = (lambda path: [REA, "search", str(path), "--pattern", "unit_7x"]) if make is archive else analysis
    (seconds, _, memory), (more_seconds, _, more_memory) = (min(cold(command(t)) for _ in range(3)) for t in targets)
    print(
        f"| {name} | {targets[1].stat().st_size / 1e6:.1f} MB | {seconds:.2f} s | {more_seconds:.2f} s "
        f"| {more_seconds / seconds:.1f} | {memory:.0f} MB | {more_memory:.0f} MB |",
        flush=True,
    )


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["REA_HOME"] = str(folder / "home")
        print("| File | Code | First overview | Analysis | Memory | Two cores over one | One core over Zydis ", end="")
        print("| Then `xrefs` | Assembly | Pseudocode | A search | The same again |\n" + "|---" * 12 + "|")
        print_large(LLVM, folder, "LLVMSetTarget", "Invalid bitcode signature")
        print_large(CHROMIUM, folder, "ChromeMain", "remote-debugging-pipe")
        print("\n| Kind | The larger | Time at 1 | At 10 | Ratio | Memory at 1 | At 10 |\n" + "|---" * 7 + "|")
        kinds = {"ELF": native, "JavaScript": javascript, ".NET": dotnet, "DEX": dalvik, "WebAssembly": wasm}
        for kind, make in (kinds | {"tar": archive}).items():
            print_growth(kind, make, folder)
