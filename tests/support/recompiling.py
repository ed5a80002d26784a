"""Compiles methods, and runs them on fixed inputs: those of random_methods, and then rea's pseudocode of them."""

import re
import subprocess
from pathlib import Path

from tests.support.android import QUICK_JVM, to_dex
from tests.support.commands import output_of

INPUTS = "0, 1, -1, 2, 7, 12, -40, 1000003"

CSHARP = """using System;
class P {{
  static int s, t; static int[] cells = new int[4];
  static int f(int x) {{ t = t * 31 + x; s += 3; cells[t & 3] += 1; return t >> 4 & 63; }}
  static int g(int x) {{ if (f(x) % 4 == 0) throw new ArgumentException(); return x + 1; }}
  static void Run(string name, Func<int, int, int> method) {{
    int[] inputs = {{ {inputs} }};
    Console.Write(name);
    foreach (int a in inputs) foreach (int b in inputs) {{
      s = t = 0; cells = new int[4];
      try {{ Console.Write(" " + method(a, b)); }} catch (Exception e) {{ Console.Write(" " + e.GetType().Name); }}
      Console.Write("/" + t + "/" + s + "/" + string.Join(",", cells));
    }}
    Console.WriteLine();
  }}
  static void Main() {{ {calls} }}
{methods}
}}"""

JAVA = """public class P {{
  static int s, t; static int[] cells = new int[4];
  static int f(int x) {{ t = t * 31 + x; s += 3; cells[t & 3] += 1; return t >> 4 & 63; }}
  static int g(int x) {{ if (f(x) % 4 == 0) throw new IllegalArgumentException(); return x + 1; }}
  static int compare(float a, float b, int nan) {{ return a != a || b != b ? nan : a < b ? -1 : a > b ? 1 : 0; }}
  public static void main(String[] names) throws Exception {{
    int[] inputs = {{ {inputs} }};
    for (String name : names) {{
      StringBuilder line = new StringBuilder(name);
      for (int a : inputs) for (int b : inputs) {{
        s = t = 0; cells = new int[4];
        try {{ line.append(' ').append(P.class.getDeclaredMethod(name, int.class, int.class).invoke(null, a, b)); }}
        catch (java.lang.reflect.InvocationTargetException e) {{ line.append(e.getCause().getClass().getName()); }}
        line.append('/').append(t).append('/').append(s).append(java.util.Arrays.toString(cells));
      }}
      System.out.println(line);
    }}
  }}
{methods}
}}"""

C = """#include <stdint.h>
#define s (*(int *)512)
#define cells ((int *)528)
#define rotl __builtin_rotateleft32
__attribute__((import_name("f"))) int f(int);
{methods}"""

NODE = """
const bytes = require("fs").readFileSync(process.argv[1]), inputs = [{inputs}];
let t, words;
const f = (x) => {{ t = (Math.imul(t, 31) + x) | 0; words[0] += 3; words[4 + (t & 3)] += 1; return (t >> 4) & 63; }};
const {{ exports: all }} = new WebAssembly.Instance(new WebAssembly.Module(bytes), {{ env: {{ f }} }});
words = new Int32Array(all.memory.buffer, 512, 8);
const run = (name, a, b) => (words.fill(t = 0), `${{all[name](a, b)}}/${{t}}/${{words}}`);
for (const name of process.argv.slice(2))
  console.log(name, ...inputs.flatMap((a) => inputs.map((b) => run(name, a, b))));
"""


def compile_command(language: str, source: Path, optimise: bool) -> list[object]:
    if language == "csharp":
        return ["mcs", f"-optimize{'+' if optimise else '-'}", "-warn:0", source]
    if language == "java":
        return ["javac", *(f"-J{flag}" for flag in QUICK_JVM), "--release", "11", "-Xmaxerrs", "9999", source]
    flags = [
        "--target=wasm32",
        "-ffreestanding",
        "-nostdlib",
        "-fwrapv",
        "-fno-strict-aliasing",
        "-w",
        "-ferror-limit=0",
    ]
    link = "-Wl,--no-entry,--export-all,--allow-undefined"
    return ["clang-19", *flags, "-O2" if optimise else "-O0", link, source, "-o", source.with_suffix(".wasm")]


def build(language: str, folder: Path, methods: dict[str, str], *, optimise: bool) -> dict[str, str]:
    """Leaves out each method that the compiler refuses, and returns what it said of those."""
    folder.mkdir(exist_ok=True)
    pattern, name = {"csharp": (CSHARP, "P.cs"), "java": (JAVA, "P.java"), "c": (C, "P.c")}[language]
    refused: dict[str, str] = {}
    while True:
        kept = {key: text.replace("\n", " ") for key, text in methods.items() if key not in refused}
        lines = [text if language == "c" else "static " + text for text in kept.values()]
        if language == "java":
            lines = [line.replace(") {", ") throws Throwable {", 1) for line in lines]
        calls = " ".join(f'Run("{key}", {key});' for key in kept)
        (folder / name).write_text(pattern.format(inputs=INPUTS, calls=calls, methods="\n".join(lines)))
        command = [str(part) for part in compile_command(language, folder / name, optimise)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=300)
        if result.returncode == 0:
            return refused
        first = pattern[: pattern.index("{methods}")].count("\n") + 1
        errors = re.findall(r"P\.\w+[:(](\d+)[\d,:)+]* error(.*)", result.stdout + result.stderr)
        assert errors, result.stdout + result.stderr
        for line, message in errors:
            assert int(line) >= first, message
            refused.setdefault(list(kept)[int(line) - first], message)


def target_of(language: str, folder: Path) -> Path:
    if language == "java":
        return to_dex(folder / "dex", [folder / "P.class"], "--release")[0]
    return folder / ("P.exe" if language == "csharp" else "P.wasm")


def behaviour(language: str, folder: Path, names: list[str]) -> dict[str, str]:
    command = {
        "csharp": ["mono", folder / "P.exe"],
        "java": ["java", *QUICK_JVM, "-cp", folder, "P", *names],
        "c": ["node", "-e", NODE.format(inputs=INPUTS), folder / "P.wasm", *names],
    }[language]
    records = dict(line.split(" ", 1) for line in output_of(*command).splitlines())
    return {name: records[name] for name in names}


def methods_in(pseudocode: str) -> dict[str, str]:
    """Each mN of a whole program's pseudocode, with the class taken off its heading."""
    found = re.findall(r"^\w.*?\b(m\d+)(\(.*\) \{\n(?:.+\n)*?\})$", pseudocode, re.MULTILINE)
    return {name: f"int {name}{rest}".replace("env.f(", "f(") for name, rest in found}
