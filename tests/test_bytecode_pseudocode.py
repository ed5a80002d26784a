"""The pseudocode of .NET, Dalvik and WebAssembly code: what it does when compiled again, and how it reads."""

import re

import pytest

from tests.support import recompiling
from tests.support.android import build_dex
from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.random_methods import random_methods


@pytest.fixture(scope="module")
def assembly(tmp_path_factory):
    path = tmp_path_factory.mktemp("csharp") / "Idioms.exe"
    output_of("mcs", "-optimize+", "-unsafe", f"-out:{path}", FIXTURES / "bytecode/Idioms.cs")
    return path


@pytest.fixture(scope="module")
def dex(tmp_path_factory):
    return build_dex(tmp_path_factory.mktemp("java"), {"Idioms.java": FIXTURES / "bytecode/Idioms.java"}, "--release")


def body_of(rea, target, function):
    """On one line, without the heading."""
    return " ".join(rea.text("decompile", target, function).split(") {\n", 1)[1].split()[:-1])


def assemble(path, text):
    path.with_suffix(".wat").write_text(f"(module {text})")
    output_of("wat2wasm", "--debug-names", "--enable-exceptions", path.with_suffix(".wat"), "-o", path)
    return path


# A compiler refuses a goto into a block, a comma between operands, and in Java any goto.
@pytest.mark.parametrize(("language", "least_compiled"), [("csharp", 0.9), ("java", 0.75), ("c", 1)])
def test_random_methods_do_the_same_when_their_pseudocode_is_compiled(rea, tmp_path, language, least_compiled):
    methods = random_methods(language, range(1000, 1100))
    first, second = tmp_path / "first", tmp_path / "second"
    assert recompiling.build(language, first, methods, optimise=True) == {}
    pseudocode = recompiling.methods_in(rea.text("decompile", recompiling.target_of(language, first)))
    assert pseudocode.keys() == methods.keys()
    refused = recompiling.build(language, second, pseudocode, optimise=False)
    names = [name for name in methods if name not in refused]
    assert len(names) >= least_compiled * len(methods), refused
    assert recompiling.behaviour(language, second, names) == recompiling.behaviour(language, first, names)


CSHARP = {
    "Sum": "int v1 = 0; foreach (int v2 in items) { v1 += v2; } return v1;",
    "First": "using (StreamReader v1 = new StreamReader(path)) { return v1.ReadLine(); }",
    "Add": "lock (this.gate) { this.count += amount; }",
    "Greet": 'return "Hi " + (name ?? "you") + ", " + age;',
    "Constants": "Open(Access.Read | Access.Run, 'r', true);",
    "Primes": "return new int[] { 2, 3, 5, 7, 11 };",
    "Within": "return all != null && (uint)x < (uint)all.Length;",
    "Third": "return numbers[at] + numbers[2];",
    "Order": "int v1 = this.count; return Next() - v1;",
    "Parse": "try { return int.Parse(text); } catch (FormatException e) when (e.Message != null) { return -1; } "
    "catch (OverflowException) { throw; } finally { Next(); }",
    "Text": r'return "a\"b\\\n\u001b[0m\u202e";',
}

JAVA = {
    "sum": "int v1 = 0; for (String v2 : a1) { v1 += v2.length(); } return v1;",
    "add": "synchronized (a1) { if (a2 > 0) { this.count += a2; } }",
    "greet": 'return "Hi " + a1 + a2;',
    "constants": r"open('\0', false, 0.0f, null);",
    "parse": "try { return Integer.parseInt(a1); } catch (NumberFormatException | NullPointerException e) "
    "{ return -1; } finally { if (a2) { next(); } }",
    "command": 'switch (a1) { case "go": return 3; case "Aa": return next(); case "BB": case "stop": return 2; } '
    "return 0;",
}


def test_csharp_reads_as_it_was_written(rea, assembly):
    assert {name: body_of(rea, assembly, f"Idioms.{name}") for name in CSHARP} == CSHARP


def test_java_reads_as_it_was_written(rea, dex):
    assert {name: body_of(rea, dex, f"Idioms.{name}") for name in JAVA} == JAVA


def test_it_says_that_it_was_not_run_and_is_not_offered_to_a_compiler(rea, assembly):
    reply = rea.json("function", assembly, "Idioms.Sum", "--facets", "pseudocode")
    assert "has not been checked by running" in str(reply["limitations"])
    assert "has not been checked by running" in rea.text("decompile", assembly, "Idioms.Sum")
    refusal = rea.run("decompile", assembly, "Idioms.Sum", "--compilable")
    assert refusal.returncode != 0
    assert "is for reading" in refusal.stderr


def test_an_analyst_names_a_variable(rea, assembly):
    rea.text("annotate", assembly, '[{"function": "Idioms.Sum", "variable": "v1", "name": "total"}]')
    assert body_of(rea, assembly, "Idioms.Sum") == CSHARP["Sum"].replace("v1", "total")


def test_a_load_does_not_move_past_a_store_or_a_call(rea, tmp_path):
    module = assemble(
        tmp_path / "order.wasm",
        """(memory 1) (func $g (result i32) i32.const 1)
        (func $f (param i32) (result i32)
          (i32.load (local.get 0)) (i32.store (local.get 0) (i32.const 7)) (call $g) i32.add)""",
    )
    assert body_of(rea, module, "f") == "int v1 = *(int *)a1; *(int *)a1 = 7; return v1 + g();"


def test_long_and_deep_code_is_shown_in_bounded_lines(rea, tmp_path):
    count = 3000
    chain = "local.get 0 " + "local.get 0 i32.xor i32.const 3 i32.mul " * count
    nest = "local.get 0 call $chain if " * count + "end " * count
    module = assemble(
        tmp_path / "large.wasm", f"(func $chain (param i32) (result i32) {chain}) (func $nest (param i32) {nest})"
    )
    text = rea.text("decompile", module)
    assert len(re.findall(r"\* 3|\*= 3", text)) == count
    assert text.count("chain(a1)") == count
    assert max(len(line) for line in text.splitlines() if "chain" not in line) < 200


def test_handlers_nested_too_deep_cost_only_their_function(rea, tmp_path):
    nest = "try " * 100 + "call $g " + "catch_all call $g end " * 100
    text = rea.text("decompile", assemble(tmp_path / "deep.wasm", f"(func $g) (func $f {nest}) (func $h call $g)"))
    assert "f was not decompiled: its handlers nest more than 64 deep" in text
    assert "void h() {\n  g();\n}" in text
