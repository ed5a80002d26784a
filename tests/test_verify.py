import json
import shutil

import pytest

from tests.support.cli import REA, Cli
from tests.support.programs import build_source
from tests.support.rewrites import ORIGINALS, mutants, rewrites
from tests.support.toolchains import TOOLCHAINS

TARGET = r"""
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int limit = 100, calls;
__attribute__((noinline)) int twice(int x) { return 2 * x; }
int clamp(int x) { calls++; return x > limit ? limit : twice(x); }
int add(int a, int b) { return a + b; }
int divide(int a, int b) { return a / b; }
int scaled(int x) { return x * 800 / 640; }
int magic(const char *text, unsigned key) { return strcmp(text, "open sesame") == 0 && key * 3 + 5 == 0x5eed1234; }
void greet(const char *name) { printf("hello %s\n", name); }
void shut(int fd) { if (fd > 2) close(fd); }
int locked(unsigned long long x) {
  if ((x ^ x >> 29) * 0xbf58476d1ce4e5b9 >> 11 != 0x1a2b3c4d5e6f7) return 0;
  puts("open");
  return 1;
}
__attribute__((target("avx"))) double wide(double a, double b) { return b > 0 ? a * b : b - a; }
int main(void) { return 0; }
"""
LOCKED = "int locked(unsigned long long x) { return 0; }"


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    return build_source(tmp_path_factory.mktemp("verify"), "target.c", TARGET)


def verify(rea, program, function, source, *flags):
    return rea.json("verify-reconstruction", program, function, "--source", source, "--max-cases", 3000, *flags)


@pytest.mark.parametrize(
    "platform", ["gcc-x64", "gcc-x86", "clang-arm64", "mingw-x64", "mingw-x86", "mach-o-x64", "mach-o-arm64"]
)
def test_rewrites_agree_and_their_mutants_are_caught_and_replay(serve, tmp_path, platform):
    program = TOOLCHAINS[platform].build(tmp_path / "originals.exe", ORIGINALS)
    # Each platform takes a different fifth of the corpus, and the benchmark takes all of it.
    names = list(rewrites())[sorted(TOOLCHAINS).index(platform) % 5 :: 5]
    server = serve("--structured")
    for name in names:
        data = server.reply(
            "verify_reconstruction", target=program, function=name, source=rewrites()[name], max_cases=4000
        )["data"]
        assert data["verdict"] == "agrees", (name, data)
    for mutant in [mutant for mutant in mutants() if mutant.function in names][::2]:
        data = server.reply("verify_reconstruction", target=program, function=mutant.function, source=mutant.source)[
            "data"
        ]
        assert data["verdict"] == "differs", mutant
        [call] = data["next_calls"]
        replayed, example = server.reply(call["name"], **call["arguments"])["data"], data["counterexample"]
        assert replayed["status"] == "returned"
        if example["difference"] == "the result" and not isinstance(example["original"], dict):
            assert replayed["result"] == example["original"] != example["candidate"]


def test_a_verdict_says_what_it_rests_on(rea, target, tmp_path):
    source = tmp_path / "mine.c"
    source.write_text(TARGET)
    reply = verify(rea, target.named, "clamp", source, "--seed", 7)
    data = reply["data"]
    assert (reply["authority"], data["verdict"], data["bytes_match"], data["seed"]) == (
        "controlled-replay",
        "agrees",
        True,
        7,
    )
    assert (data["cases"], data["blocks_covered"], data["blocks_never_reached"]) == (3000, data["blocks_total"], [])
    assert "gcc" in data["compiler"]
    assert any("not proof" in limitation for limitation in reply["limitations"])
    assert verify(rea, target.named, "clamp", source, "--seed", 7) == reply
    assert (
        verify(rea, target.named, "add", "int add(int a, int b) { volatile int c = a; return c + b; }")["data"][
            "bytes_match"
        ]
        is False
    )


def test_a_stripped_targets_globals_and_callees_are_used_by_their_shown_names(rea, target, tmp_path):
    limit, calls, twice = (target.address[name][2:] for name in ("limit", "calls", "twice"))
    head = f"extern int g_{limit}, g_{calls}; int sub_{twice}(int);"
    body = f"int mine(int x) {{ ++g_{calls}; return x <= g_{limit} ? sub_{twice}(x) : g_{limit}; }}"
    (tmp_path / "mine.cpp").write_text(f"#include <algorithm>\n{head} namespace n {{ {body} }}", encoding="utf-16")
    for source in (head + body, "mine.cpp"):
        assert verify(rea, target.stripped, target.address["clamp"], source)["data"]["verdict"] == "agrees"
    example = verify(rea, target.stripped, target.address["clamp"], head + body.replace("++", ""))["data"][
        "counterexample"
    ]
    assert example["difference"] == f"memory at g_{calls}"


@pytest.mark.parametrize(
    ("function", "source", "example"),
    [
        ("add", "int add(int a, int b) { return a == 77777 ? 0 : a + b; }", {"arguments": [77777, 0], "candidate": 0}),
        (
            "magic",
            "int magic(char *t, unsigned k) { return 0; }",
            {"arguments": ["open sesame", (0x5EED1234 - 5) * pow(3, -1, 2**32) % 2**32]},
        ),
        (
            "greet",
            '#include <stdio.h>\nvoid greet(char *n) { printf("hello %s", n); }',
            {"arguments": [""], "difference": "outward call 1"},
        ),
        (
            "shut",
            "int close(int); void shut(int fd) { if (fd > 3) close(fd); }",
            {"arguments": [3], "candidate": "no further call"},
        ),
        (
            "add",
            "int add(int a, int b) { return a > 9 ? *(int *)8 : a + b; }",
            {"arguments": [10, 0], "difference": "how it ends"},
        ),
    ],
)
def test_a_counterexample_is_the_simplest(rea, target, function, source, example):
    data = verify(rea, target.named, function, source)["data"]
    assert data["verdict"] == "differs"
    assert example.items() <= data["counterexample"].items()


@pytest.mark.parametrize(
    ("function", "source", "said"),
    [
        ("divide", "int divide(int a, int b) { return b == 0 ? 7 : (long long)a / b; }", "not proof"),
        (
            "greet",
            '#include <stdio.h>\nvoid greet(char *n) { fputs("hello ", stdout); while (*n) putchar(*n++); puts(""); }',
            "not proof",
        ),
        ("add", "int add(int a, int b) { return a + 1 > a ? a + b + (a == 0x7fffffff) : a + b; }", "-fwrapv"),
        (
            "scaled",
            "void rea_assume(int); int scaled(int x) { rea_assume(x >= 0 && x < 640); return x + x / 4; }",
            "rea_assume",
        ),
    ],
)
def test_what_is_no_difference(rea, target, function, source, said):
    reply = verify(rea, target.named, function, source)
    assert reply["data"]["verdict"] == "agrees", reply["data"]
    assert any(said in limitation for limitation in reply["limitations"])


@pytest.mark.parametrize(
    ("function", "source", "said"),
    [
        ("locked", LOCKED, "blocks were reached"),
        ("wide", "double wide(double a, double b) { return b > 0 ? a * b : b - a; }", "lacks the instruction v"),
        ("add", "int add(int a, int b) { while (*(volatile int *)&a == 5); return a + b; }", "does not end"),
        ("add", "int add(int a) { return a; }", "argument that the signature lacks"),
        ("add", "void add(int a, int b) {}", "nothing could be compared"),
    ],
)
def test_what_is_never_agreement(rea, target, function, source, said):
    reply = verify(rea, target.named, function, source)
    assert (reply["data"]["verdict"], reply["coverage"]["status"]) == ("unknown", "unknown")
    assert said in reply["data"]["reason"]


def test_the_users_own_case_reaches_what_the_search_cannot(rea, target):
    mixed = (0x1A2B3C4D5E6F7 << 11) * pow(0xBF58476D1CE4E5B9, -1, 2**64) % 2**64
    key = mixed ^ mixed >> 29 ^ mixed >> 58
    assert (
        verify(rea, target.named, "locked", LOCKED, "--cases", json.dumps([[hex(key)]]))["data"]["verdict"] == "differs"
    )


def test_a_dossier_cites_the_check_of_its_pseudocode(rea, target):
    def summary():
        return rea.data("function", target.named, "clamp")["function"]

    assert summary()["pseudocode_check"] == "unchecked"
    check = rea.json("verify-reconstruction", target.named, "clamp", "--max-cases", 500)
    assert rea.data("verify-reconstruction", target.named, "clamp", "--max-cases", 0)["verdict"] == "unknown"
    assert (summary()["pseudocode_check"], summary()["pseudocode_check_id"]) == ("agrees", check["evidence_id"])
    rea.json("annotate", target.named, '[{"function": "clamp", "prototype": "int clamp(short x)"}]')
    assert summary()["pseudocode_check"] == "unchecked"


@pytest.mark.parametrize(
    ("source", "flags", "said"),
    [
        ("int add(int a, int b) {\n return a + c; }", [], "candidate.c:2:13: error: 'c' undeclared"),
        ("int nowhere(int); int add(int a, int b) { return nowhere(a); }", [], '"nowhere"'),
        ("int add(int, int); int mine(int a, int b) { return add(a, b); }", [], "the original itself"),
        ("int one(int a) { return a; } int two(int a) { return -a; }", [], "it has one, two"),
        ("int add(int a, int b) { return a + b; }", ["--signature", "int add(double)"], "not the signature"),
        ("int add(int a, int b) { return a + b; }", ["--signature", "int add(int"], "signature"),
        ("int add(int a, int b) { return a + b; }", ["--cases", "[[1]]"], "cases[0]"),
    ],
)
def test_bad_input_names_its_cause(rea, target, source, flags, said):
    error = rea.error("verify-reconstruction", target.named, "add", "--source", source, *flags)
    assert (error["code"], said in error["message"]) == ("invalid_request", True), error


def test_what_is_missing_is_named(rea, target, tmp_path):
    error = Cli(rea.home, PATH=str(tmp_path)).error("verify-reconstruction", target.named, "add")
    assert (error["code"], error["details"]["package"]) == ("provider_unavailable", "gcc")
    alone = shutil.copy(REA, tmp_path)
    assert "rea-replay is missing" in rea.run("emulate-function", target.named, "add", executable=alone).stderr
