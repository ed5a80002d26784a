"""How pseudocode reaches a user. Whether it behaves as the bytes do is in test_decompile_behaviour.py."""

import json
import re
import shutil
import subprocess

import pytest

from tests.support.c_text import pseudocode_functions
from tests.support.commands import output_of
from tests.support.programs import GZIP, build_source

HOSTILE = r"""
#include <stdio.h>
#define KEEP __attribute__((noipa))
KEEP static int first(int n) { return puts("\"); */ ?\?/\n#error \x1b[2J\xe2\x80\xae" "1\\") > 0 ? n : 0; }
KEEP int second(int n) { return first(n) + 1; }
KEEP static int third(int n) { return second(n) * 3; }
KEEP int fourth(int n) { return third(n) - 2; }
int main(int n, char** words) { return fourth(n + 4); }
"""
HOSTILE_NAMES = {"first": "x); abort(\x1b[2J\n#error */", "second": 'a"\n.error\\', "third": "while", "fourth": "u32"}

DATA = r"""
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))
static int squares[6] = {0, 1, 4, 9, 16, 25}, zeros[500], started;
static const char greeting[] = "hello";
__thread int calls = 5;
KEEP static int twice(int n) { return 2 * n + calls++; }
struct row { const char* text; char tag; int (*own)(int); size_t (*measure)(const char*); int *from, *to; };
static struct row rows[] = {{greeting, 1, twice, strlen, squares + 1, squares + 6},
                            {"bye", 2, twice, strlen, zeros, zeros + 500}};
KEEP static int sum(const struct row* row) {
  int total = row->own(row->tag) + (int)row->measure(row->text) + (row->text == greeting);
  for (const int* at = row->to; at != row->from;) total += *--at + 1;
  return total;
}
KEEP static int by_letter(long letter) { return squares[letter - 'a']; }
__attribute__((constructor)) static void start(void) { started = getpid() > 0; }
__attribute__((destructor)) static void stop(void) { fputs("stopped\n", stdout); }
int main(int n, char** words) {
  printf("%d %d %d %d\n", sum(&rows[n - 1]), sum(&rows[n]), by_letter('c' + n), started + optind);
  return 0;
}
"""

# The pointer passes through the stack and a mask, which discovery does not follow.
INDIRECT = """
.globl main
.type hidden, @function
hidden: lea 1(%rdi), %eax; ret
.type main, @function
main: sub $24, %rsp
  lea hidden(%rip), %rax
  not %rax
  mov %rax, 8(%rsp)
  mov 8(%rsp), %rcx
  not %rcx
  call *%rcx
  add $24, %rsp
  ret
.section .note.GNU-stack
"""


def rebuilt(folder, code, *flags, compiler="gcc"):
    (folder / "again.c").write_text(code)
    output_of(compiler, "-Werror", folder / "again.c", *flags, "-o", folder / "again")
    return folder / "again"


def outcome(program):
    result = subprocess.run([program], capture_output=True, timeout=20)
    return result.returncode, result.stdout


def test_the_command_and_the_facet_give_the_same_lines(rea, notes):
    code = rea.text("decompile", notes.named, "verify_note")
    lines = rea.data("function", notes.named, "verify_note")["pseudocode"]
    assert lines == [{"text": line} for line in code.splitlines()]
    assert all(word in code for word in ("verify_note(", "rank_note(", "== 13", "notes_seen"))
    assert "".join(f" {line}\n" for line in code.splitlines()) in rea.text("function", notes.named, "verify_note")
    assert code in rea.text("decompile", notes.named)


def test_text_leaves_the_assembly_to_the_next_page_unless_it_is_asked_for(rea, notes):
    call = ["function", notes.named, "verify_note"]
    text = rea.text(*call)
    assert "\tret" not in text
    evidence, cursor = re.findall(r'next: .*"(ev_\w+)".*"cursor":"(.*)"', text)[0]
    assert "\tret" in rea.text("inspect-analysis-view", evidence, "--cursor", cursor)
    assert "\tret" in rea.text(*call, "--facets", "pseudocode,assembly")
    assert "\tret" in rea.text(*call, "--all")


def test_each_line_has_its_instructions_on_request(rea, notes):
    data = rea.data("function", notes.named, "verify_note", "--addresses")
    site = next(line["address"] for line in data["assembly"] if line.get("note") == "report_bad_checksum")
    line = next(line for line in data["pseudocode"] if "report_bad_checksum" in line["text"])
    assert site in line["addresses"]
    listed = {line["address"] for line in data["assembly"]}
    assert {address for line in data["pseudocode"] for address in line["addresses"]} <= listed
    shown = f"{line['text']}  // {' '.join(line['addresses'])}\n"
    assert shown in rea.text("decompile", notes.named, "verify_note", "--addresses")
    assert shown in rea.text("function", notes.named, "verify_note", "--addresses")


def test_the_names_in_stripped_code_are_accepted_back(rea, notes):
    code = rea.text("decompile", notes.stripped, notes.address["verify_note"])
    callee, counter = "sub_" + notes.address["rank_note"][2:], "g_" + notes.address["notes_seen"][2:]
    assert callee in code
    assert counter in code
    assert rea.text("decompile", notes.stripped, callee).splitlines()[0].count(callee) == 1
    assert rea.data("xrefs", notes.stripped, counter) == rea.data("xrefs", notes.stripped, notes.address["notes_seen"])


def test_code_is_searched(rea, notes):
    (hit,) = rea.data("search", notes.named, "--kind", "code", "--pattern", r"rank_note\(.*== 13", "--regex")["items"]
    assert [user["name"] for user in hit["used_by"]] == ["verify_note"]
    assert hit["code"] in rea.text("decompile", notes.named, hit["address"])


def test_a_call_that_data_flow_resolves_is_an_edge(rea, tmp_path):
    program = build_source(tmp_path, "indirect.s", INDIRECT).named
    reply = rea.json("function", program, "main", "--facets", "callees")
    assert [row["name"] for row in reply["data"]["callees"]] == ["hidden"]
    assert reply["coverage"]["gaps"] == []
    assert rea.data("trace-call-path", program, "main", "--goal", "hidden")["goal_status"] == "reached"


def test_a_limitation_is_a_comment_and_a_gap(rea, tmp_path):
    source = 'int main(void) { unsigned a; __asm__ volatile("rdpkru" : "=a"(a) : "c"(0) : "rdx"); return a; }'
    program = build_source(tmp_path, "odd.c", source).named
    sentences = re.findall("^// limitation: (.*)", rea.text("decompile", program, "main"), re.MULTILINE)
    assert sentences
    assert rea.json("function", program, "main", "--facets", "pseudocode")["coverage"]["gaps"] == sentences
    assert f"// limitation: {sentences[0]}\n" in rea.text("decompile", program, "main", "--compilable")


@pytest.mark.parametrize("reach", ["lea 0x10000000(%rsp), %rdi", "lea 8(%rsp), %rdi; mov 0x10000000(%rsp), %rsi"])
def test_a_place_far_up_the_stack_makes_no_parameters(rea, tmp_path, reach):
    source = f'__attribute__((naked)) int main(void) {{ __asm__("{reach}; jmp printf@PLT"); }}'
    code = rea.text("decompile", build_source(tmp_path, "far.c", source).named, "main")
    assert "// limitation: it reaches far into its caller's frame" in code
    assert len(code) < 2000


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_hostile_names_and_strings_stay_text(rea, tmp_path, compiler):
    program = build_source(tmp_path, "hostile.c", HOSTILE).named
    output_of("llvm-objcopy-19", *(f"--redefine-sym={old}={new}" for old, new in HOSTILE_NAMES.items()), program)
    for flags in ([], ["--compilable"]):
        code = rea.text("decompile", program, *flags)
        assert not {"\x1b", "\u202e"} & set(code)
        assert not re.search(r"^\s*[#.]error|abort\(", code, re.MULTILINE)
    assert outcome(rebuilt(tmp_path, code, compiler=compiler)) == outcome(program)


@pytest.mark.parametrize("flags", ["-O2", "-O0", "-O2 -fno-pie -no-pie"])
@pytest.mark.parametrize("kind", ["named", "stripped"])
def test_a_whole_program_keeps_its_data_and_constructors(rea, tmp_path, flags, kind):
    program = getattr(build_source(tmp_path, "data.c", DATA, *flags.split()), kind)
    code = rea.text("decompile", program, "--compilable")
    assert "// limitation" not in code
    assert "__libc_start_main" not in code
    assert len(re.findall("structor", code)) == 2
    assert outcome(rebuilt(tmp_path, code, "-O2")) == outcome(program)


def test_one_function_exports_only_itself_and_lets_a_driver_define_its_data(rea, tmp_path):
    source = """int weights[3] = {1, 2, 3};
    __attribute__((noipa)) int weight(int n) { return weights[n]; }
    int unrelated(void) { return 1; }
    int total(int n) { return weight(n) + weight(n + 1); }"""
    library = build_source(tmp_path, "library.c", source, "-shared", "-fPIC").stripped
    code = rea.text("decompile", library, "total", "--compilable")
    assert "unrelated" not in code
    driver = "int total(int); int weight(void) { return 0; } int main(void) { return total(1); }"
    for definition, status in [("", 5), ("int weights[] = {10, 20, 30};", 50)]:
        (tmp_path / "driver.c").write_text(definition + driver)
        assert outcome(rebuilt(tmp_path, code, tmp_path / "driver.c"))[0] == status


@pytest.mark.parametrize("flags", [[], ["--compilable"]])
def test_the_number_of_jobs_changes_nothing(rea, flags):
    code = rea.text("decompile", GZIP, *flags, "--jobs", 1)
    assert "not in gzip format" in code
    assert code == rea.text("decompile", GZIP, *flags, "--jobs", 4)


def test_what_one_process_found_serves_the_next_and_changes_nothing(rea):
    def entries():
        return {entry.name: entry.stat().st_ino for entry in (rea.home / "cache").iterdir()}

    whole = rea.text("decompile", GZIP)
    shutil.rmtree(rea.home / "cache")
    rea.text("search", GZIP, "--kind", "functions")
    indexed = entries()
    rea.text("decompile", GZIP, "main")
    found = entries()
    assert found.keys() > indexed.keys()
    rea.text("decompile", GZIP, "main")
    assert entries() == found
    for name, text in pseudocode_functions(whole)[::-16]:
        assert rea.text("decompile", GZIP, name).strip() == text
    assert rea.text("decompile", GZIP) == whole


def test_what_was_found_is_not_used_after_an_edit(rea, tmp_path):
    program = build_source(tmp_path, "chain.c", HOSTILE, "-O2")
    assert "int fourth(int a1)" in rea.text("decompile", program.named, "fourth")
    rea.json("annotate", program.named, json.dumps([{"function": "third", "prototype": "int third(int n, int m)"}]))
    assert "int fourth(int a1, int a2)" in rea.text("decompile", program.named, "fourth")


@pytest.mark.parametrize(
    ("words", "status", "code"),
    [([GZIP, "nothing"], 1, "not_found"), ([GZIP, "--compilable", "--addresses"], 2, "invalid_request")],
)
def test_an_error_prints_no_code(rea, words, status, code):
    result = rea.run("decompile", *words)
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.startswith(f"error {code}")


def test_a_large_frame_is_not_taken_for_a_program_that_loads_as_low(rea, tmp_path):
    code = "sub $0x1010, %esp; mov 0x1014(%esp), %eax; add $0x1010, %esp; ret; .org 0x100"
    output_of("as", "--32", "-o", "low.o", input=code.encode() + b"\n")
    output_of("objcopy", "-O", "binary", "-j", ".text", "low.o", "low")
    load = '{"architecture": "x86", "base": "0x1000", "entry_points": ["0x1000"]}'
    assert "return a1;" in rea.text("decompile", "low", "0x1000", "--load", load)
    assert rea.data("function", "low", "0x1000", "--load", load)["references"] == []
