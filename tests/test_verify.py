import json
import shutil

import pytest

from tests.support.cli import REA, Cli
from tests.support.commands import output_of
from tests.support.programs import build_source
from tests.support.rewrites import ORIGINALS, mutants, rewrites
from tests.support.toolchains import DESKTOP, EMBEDDED, TOOLCHAINS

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
    "platform",
    [
        "gcc-x64",
        "gcc-x86",
        "clang-arm64",
        "mingw-x64",
        "mingw-x86",
        "mach-o-x64",
        "mach-o-arm64",
        "gcc-mips",
        "gcc-thumb",
        "gcc-riscv64",
    ],
)
def test_rewrites_agree_and_their_mutants_are_caught_and_replay(serve, tmp_path, platform):
    program = TOOLCHAINS[platform].build(tmp_path / "originals.exe", ORIGINALS)
    # Each platform takes a different fifth of the corpus, and the benchmark takes all of it.
    names = list(rewrites())[[*sorted(DESKTOP), *EMBEDDED].index(platform) % 5 :: 5]
    server = serve("--structured")
    for name in names:
        data = server.reply(
            "verify_reconstruction", target=program, function=name, source=rewrites()[name], max_cases=4000
        )["data"]
        assert data["verdict"] == "agrees", (name, data)
    wrong = [mutant for mutant in mutants() if mutant.function in names][::2]
    assert len(wrong) == len(names) == 10
    for mutant in wrong:
        data = server.reply("verify_reconstruction", target=program, function=mutant.function, source=mutant.source)[
            "data"
        ]
        assert data["verdict"] == "differs", mutant
        [call] = data["next_calls"]
        replayed, example = server.reply(call["name"], **call["arguments"])["data"], data["counterexample"]
        assert replayed["status"] == "returned"
        if example["difference"] == "result" and not isinstance(example["original"], dict):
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
    assert (example["difference"], example["where"]) == ("memory", f"g_{calls}")


@pytest.mark.parametrize(
    ("function", "source", "example"),
    [
        ("add", "int add(int a) { return a; }", {"difference": "result"}),
        ("add", "int add(int a, int b) { return a == 77777 ? 0 : a + b; }", {"arguments": [77777, 0], "candidate": 0}),
        (
            "magic",
            "int magic(char *t, unsigned k) { return 0; }",
            {"arguments": ["open sesame", (0x5EED1234 - 5) * pow(3, -1, 2**32) % 2**32]},
        ),
        (
            "greet",
            '#include <stdio.h>\nvoid greet(char *n) { printf("hello %s", n); }',
            {"arguments": [""], "difference": "call", "where": "call 1"},
        ),
        (
            "shut",
            "int close(int); void shut(int fd) { if (fd > 3) close(fd); }",
            {"arguments": [3], "candidate": "no further call"},
        ),
        (
            "add",
            "int add(int a, int b) { return a > 9 ? *(int *)8 : a + b; }",
            {"arguments": [10, 0], "difference": "ending"},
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


SUBTLE = r"""
#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>
static const int table[] = {1, 2, 3, 4};
__attribute__((noinline)) static int mix(int a, int b, int c) { return a * 3 + b * 5 - c; }
int mixed(int a, int b) { return mix(a, b, 7) ^ mix(b, a, b); }
int narrow(int x) { return x + 1; }
__attribute__((noinline)) int inner(int x) { return x * x + 3; }
int outer(int x) { return inner(x) + 0; }
int distinct(const char *s) { char seen[256] = {0}; int n = 0; while (*s) n += !seen[*s++ & 255]++; return n; }
int *numbers(unsigned char n) { return malloc(4 * n + 4); }
const int *first(void) { return table; }
const wchar_t *label(int saves) { return saves ? L"Save" : L"Open"; }
int create(const char *path) { return open(path, O_CREAT, 0600); }
int read_pair(int fd) { unsigned char b[2]; return read(fd, b, 2) == 2 ? b[0] << 8 | b[1] : -1; }
int is_folder(const char *path) { struct stat s; return !stat(path, &s) && S_ISDIR(s.st_mode); }
void nap(int ms) { struct timespec t = {0, ms * 1000000L}; nanosleep(&t, 0); }
int is_long(const char *s) { return strlen(s) > 300; }
int digit(int c) { return isdigit(c) ? c - '0' : -1; }
void copies(char **out, const char *a, const char *b) { out[0] = strdup(a); out[1] = strdup(b); }
void drop(char *a, char *b) { free(a); free(b); }
int rest(int a, int b) { return div(a, b).rem; }
int main(void) { return 0; }
"""
HEADERS = SUBTLE[: SUBTLE.index("static const")]


def changed(function, old, new):
    [line] = [line for line in SUBTLE.splitlines() if f" {function}(" in line.partition("{")[0].replace("*", " ")]
    assert old in line
    return HEADERS + line.replace(old, new)


@pytest.mark.parametrize("platform", ["gcc-x64", "gcc-x86"])
def test_mistakes_that_a_plain_comparison_would_miss_and_changes_that_are_none(serve, tmp_path, platform):
    (tmp_path / "subtle.c").write_text(SUBTLE)
    program = TOOLCHAINS[platform].build(tmp_path / "subtle", tmp_path / "subtle.c", "-O2 -g -fno-ipa-cp")
    server = serve("--structured")
    for function, source, verdict in [
        ("mixed", "int mix(int, int, int); int mixed(int a, int b) { return mix(b, a, b) ^ mix(a, b, 7); }", "agrees"),
        ("digit", changed("digit", "isdigit(c)", "c >= '0' && c <= '9'"), "agrees"),
        (
            "copies",
            changed(
                "copies",
                "out[0] = strdup(a); out[1] = strdup(b);",
                "char *c = strdup(b); *out = strdup(a); out[1] = c;",
            ),
            None,
        ),
        ("drop", changed("drop", "free(a); free(b);", "free(b); free(a);"), "agrees"),
        ("rest", "int rest(int a, int b) { return a % b; }", "agrees"),
        ("read_pair", changed("read_pair", "b[0] << 8 | b[1]", "b[0] * 256 + b[1]"), "agrees"),
        ("narrow", "unsigned char narrow(unsigned char x) { return x + 1; }", "differs"),
        ("narrow", "void narrow(int x) {}", "unknown"),
        ("inner", "int outer(int); int inner(int x) { return outer(x); }", "unknown"),
        ("distinct", changed("distinct", " = {0}", ""), "differs"),
        ("numbers", changed("numbers", "4 * n + 4", "n + 1"), "differs"),
        ("first", "const int *first(void) { static const int t[] = {1, 9, 9, 9}; return t; }", "differs"),
        ("label", changed("label", "Save", "Shut"), "differs"),
        ("create", changed("create", "0600", "0666"), "differs"),
        ("read_pair", changed("read_pair", "b[0] << 8 | b[1]", "b[1] << 8 | b[0]"), "differs"),
        ("is_folder", changed("is_folder", "S_ISDIR", "S_ISREG"), "differs"),
        ("nap", changed("nap", "1000000L", "1000L"), "differs"),
        ("is_long", changed("is_long", "300", "301"), "differs"),
    ]:
        data = server.reply("verify_reconstruction", target=program, function=function, source=source, max_cases=4000)[
            "data"
        ]
        if verdict is None:
            # Only which of the two copies is lost to a failing allocation tells them apart.
            assert data["counterexample"]["failing_allocation"]
        else:
            assert data["verdict"] == verdict, (function, data)


@pytest.mark.parametrize(
    "source",
    [
        "undefined4 FUN_{clamp}(uint param_1) {{ DAT_{calls} = DAT_{calls} + 1;"
        " if (DAT_{limit} < (int)param_1) return DAT_{limit};"
        " return (undefined4)CONCAT44(0, FUN_{twice}(param_1)); }}",
        "__int64 __fastcall sub_{clamp}(int a1) {{ ++dword_{calls};"
        " return a1 > dword_{limit} ? (_DWORD)dword_{limit} : (_DWORD)sub_{twice}(a1); }}",
        "int sub_{clamp}(int arg0) {{ *(int32_t *)&g_{calls} += 0x1; rax = g_{limit};"
        " if (arg0 <= rax) rax = sub_{twice}(arg0); return rax; }}",
    ],
)
def test_text_in_another_decompilers_manner_is_accepted(rea, target, source):
    text = source.format(**{name: address[2:].upper() for name, address in target.address.items()})
    for candidate, verdict in [
        (text, "agrees"),
        (text.replace("+ 1", "+ 2").replace("++", "--").replace("+=", "-="), "differs"),
    ]:
        assert verify(rea, target.stripped, target.address["clamp"], candidate)["data"]["verdict"] == verdict


def test_pseudocode_may_use_an_analysts_types_and_a_guessed_size_decides_nothing(rea, tmp_path):
    source = """short counts[64]; struct point { int x, y; };
    void count(unsigned char i) { counts[i & 63]++; } int height(struct point *p) { return p->y; } int main(void) {}"""
    program = build_source(tmp_path, "arrays.c", source)
    rea.json("annotate", program.stripped, json.dumps([{"declare": "struct point { int x, y; };"}]))
    height = f"int sub_{program.address['height'][2:]}(point *p) {{ return p->y; }}"
    assert verify(rea, program.stripped, program.address["height"], height)["data"]["verdict"] == "agrees"
    table = "DAT_" + program.address["counts"][2:]
    count = f"void sub_{program.address['count'][2:]}(byte i) {{ (&{table})[i & 63] += 1; }}"
    data = verify(rea, program.stripped, program.address["count"], count)["data"]
    assert data["verdict"] == "unknown"
    assert table in data["reason"]
    declared = f"extern short {table};\n{count}"
    assert verify(rea, program.stripped, program.address["count"], declared)["data"]["verdict"] == "agrees"


@pytest.mark.parametrize("compiler", ["gcc", "mips-linux-gnu-gcc"])
def test_wide_text_that_no_prototype_names_is_compared_whole_or_declared(rea, tmp_path, compiler):
    def source(text):
        return f'void show(const void*); void greet(void) {{ show(L"{text}"); }}'

    def check(original, candidate):
        output_of(compiler, "-O1", "-shared", "-fPIC", "-o", "greet.so", "-xc", "-", input=source(original).encode())
        reply = verify(rea, "greet.so", "greet", source(candidate))
        return reply["data"]["verdict"], "wide characters" in " ".join(reply["coverage"]["gaps"])

    assert check("Save this", "Save this") == ("agrees", False)
    assert check("Save this", "Save that") == ("differs", False)
    assert check("Нет", "Нет") == ("agrees", True)
