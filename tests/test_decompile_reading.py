"""What a reader is shown: the source's own idioms, its types where they are known, and what could not be followed."""

import re

import pytest

from tests.support.cli import ROOT
from tests.support.commands import output_of
from tests.support.programs import build_source

IDIOMS = r"""
#include <stdio.h>
#include <string.h>
struct node { struct node* next; int key; };
int by_seven(int x) { return x / 7; }
unsigned long last_digit(unsigned long x) { return x % 10; }
int modulo_eight(int x) { return x % 8; }
unsigned turn(unsigned x) { return x << 5 | x >> 27; }
int is_digit(char c) { return c >= '0' && c <= '9'; }
int same_reals(double x, double y) { return x == y; }
struct node* find(struct node* list, int key) { while (list && list->key != key) list = list->next; return list; }
void report(const char* name, double share) {
  char line[64];
  snprintf(line, sizeof line, "%s %f", name, share);
  puts(line);
}
int main(void) { return 0; }
"""

CONVENTIONS = """
__declspec(dllexport) int __stdcall by_stack(int a, int b) { return a - b; }
__declspec(dllexport) int __fastcall by_registers(int a, int b, int c) { return a * b - c; }
__declspec(dllexport) int __thiscall by_object(int* self, int b) { return *self - b; }
"""

MAIN = ".globl main\n.type main, @function\nmain: "


@pytest.fixture(scope="module")
def idioms(tmp_path_factory):
    return build_source(tmp_path_factory.mktemp("idioms"), "idioms.c", IDIOMS, "-O2", "-fstack-protector-all").named


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("by_seven", "return a1 / 7;"),
        ("last_digit", "return a1 % 10;"),
        ("modulo_eight", "return a1 % 8;"),
        ("turn", "return rotl(a1, 5);"),
        ("is_digit", "return a1 >= '0' && a1 <= '9';"),
        ("same_reals", "return a1 == a2;"),
        ("find", "a1 = a1->p0"),
        ("report", ', 64, "%s %f", a1, a2);'),
    ],
)
def test_idioms_come_back_with_no_stack_protector(rea, idioms, function, expected):
    code = rea.text("decompile", idioms, function)
    assert expected in code
    assert "stack_chk" not in code
    assert "goto" not in code


def test_a_rule_can_be_switched_off(rea, idioms):
    assert "/ 7" not in rea.text("decompile", idioms, "by_seven", "--without-rule", "signed-quotient,narrow")


def test_debug_information_gives_names_and_types(rea, tmp_path):
    program = build_source(tmp_path, "idioms.c", IDIOMS, "-O2", "-g").named
    code = rea.text("decompile", program, "find")
    assert code.startswith("node *find(node *list, int key)")
    assert "list->next" in code
    assert "char line[64]" in rea.text("decompile", program, "report")


def test_windows_conventions_are_told_apart(rea, tmp_path):
    (tmp_path / "library.c").write_text(CONVENTIONS)
    output_of("i686-w64-mingw32-gcc", "-O2", "-s", "-shared", tmp_path / "library.c", "-o", tmp_path / "library.dll")
    code = rea.text("decompile", tmp_path / "library.dll")
    assert re.search(r"__stdcall \S+\(int a1, int a2\) {\n  return a1 - a2;", code)
    assert re.search(r"__fastcall \S+\(int a1, int a2, int a3\) {\n  return a\d \* a\d - a3;", code)
    assert "__thiscall by_object(int *a1, int a2) {\n  return *a1 - a2;" in code


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("push %rdi; ret", "not balanced"),
        ("mov %rdi, (%rsp); ret", "does not go to the caller"),
        ("lea (%rbx,%rdi), %eax; ret", "rbx held on entry"),
        ("shl $4, %edi; lea 1f(%rip), %rax; add %rdi, %rax; jmp *%rax; 1: ret", "offset in the original code"),
    ],
)
def test_what_c_cannot_say_is_declared(rea, tmp_path, body, words):
    program = build_source(tmp_path, "odd.s", f"{MAIN}{body}\n").named
    assert re.search(f"^// limitation: .*{words}", rea.text("decompile", program, "main"), re.MULTILINE)


def test_a_value_used_twice_at_every_step_does_not_double_the_work(rea, tmp_path):
    steps = "".join(f"movzbl {at}(%rdi), %ecx; xor %rcx, %rax; imul %rax, %rax\n" for at in range(60))
    source = f"{MAIN}mov %rdx, %rax\n{steps}mov %eax, (%rsi); ret\n"
    assert "a1[59]" in rea.text("decompile", build_source(tmp_path, "steps.s", source).named, "main")


def test_a_switch_is_read_however_long_widths_take_to_settle(rea, tmp_path):
    # Each join that the two halves pass through takes one more round to split.
    joins = "".join(f"if (flags >> {bit} & 1) value = labs(value);\n" for bit in range(40))
    cases = "".join(f"case {number}: return labs({number * number}) + value;\n" for number in range(8))
    source = f"""long labs(long);
        long choose(int low, long flags, int high, int which) {{
          volatile union {{ int half[2]; long whole; }} pair;
          pair.half[0] = low, pair.half[1] = high;
          long value = pair.whole;
          {joins} switch (which) {{ {cases} }} return 0;
        }}
        int main(void) {{}}"""
    code = rea.text("decompile", build_source(tmp_path, "joins.c", source, "-O1", "-fno-builtin").named, "choose")
    assert "switch (a4)" in code


def test_a_register_that_a_system_call_may_take_is_no_parameter(rea, tmp_path):
    source = f"{MAIN}mov $39, %eax; syscall; ret\n"
    code = rea.text("decompile", build_source(tmp_path, "pid.s", source).named, "main")
    # The six standard registers are passed on in their order, with no parameter for r10 before them.
    assert re.search(r"\(39, a1, a2, a3, ", code), code


def test_what_is_left_in_a_register_on_some_paths_is_no_result(rea, tmp_path):
    source = """double strtod(const char *, char **);
        __attribute__((noipa)) long count(void *p) { return *(long *)p; }
        void take(double *sum, void *p) { if (count(p) == 1) *sum -= strtod(p, 0); }
        void (*step)(double *, void *) = take;
        int main(void) { return 0; }"""
    assert "void take(" in rea.text("decompile", build_source(tmp_path, "left.c", source).named, "take")


MAGIC = """
unsigned state[2];
int is_gzip(const unsigned short* head) { return *head == 0x8b1f; }
int is_mach_o(const unsigned* head) { return *head == 0xfeedfacf; }
int is_missing(const short* status) { return *status == -2; }
int is_not_found(const int* status) { return *status == -25300; }
unsigned long scatter(unsigned long x) { return x * 0x9e3779b185ebca87; }
void start(void) { state[1] = 0xbb67ae85; }
int main(void) { return 0; }
"""


def test_a_magic_number_is_shown_by_its_bits_and_an_error_code_by_its_sign(rea, tmp_path):
    program = build_source(tmp_path, "magic.c", MAGIC).named
    shown = {"is_gzip": "0x8b1f", "is_mach_o": "0xfeedfacf", "is_missing": "-2", "is_not_found": "-25300"}
    for function, number in {**shown, "start": "0xbb67ae85"}.items():
        assert f"= {number};" in rea.text("decompile", program, function)
    assert "* 0x9e3779b185ebca87;" in rea.text("decompile", program, "scatter")
    assert rea.data("verify-reconstruction", program, "is_gzip", "--max-cases", 200)["verdict"] == "agrees"


@pytest.mark.parametrize("processor", ["x64", "ia32", "arm64"])
def test_microsofts_check_of_the_stack_does_not_take_the_place_of_a_result(rea, processor):
    """keytar's SetPassword gives SUCCESS, which is 0, or FAIL_ERROR, which is 1."""
    addon = ROOT / f"node_modules/@github/keytar/prebuilds/win32-{processor}/keytar.node"
    [hit] = rea.data("search", addon, "--kind", "imports", "--pattern", "CredWriteW")["items"]
    code = rea.text("decompile", addon, hit["used_by"][0]["address"])
    results = set(re.findall(r"return (.*);", code))
    for variable in [result for result in results if result.isidentifier()]:
        results = results - {variable} | set(re.findall(rf"{variable} = (.*);", code))
    assert results == {"0", "1"}


WIDE = """#include <stdio.h>
#include <wchar.h>
#define EXPORT __attribute__((used, visibility("default")))
EXPORT int passed(wchar_t* p) { return wcscmp(p, L"Нет 鍵 😀") ? wcscmp(p, L"A") : wcscmp(p, L"") + 1; }
EXPORT const wchar_t* chosen(int saves) { return saves ? L"Save this file" : L"Open that one"; }
EXPORT int indexed(int n) { return L"0123456789abcdef"[n & 15]; }
EXPORT int either(wchar_t* p, int n) { return wcscmp(p, n ? L"no" : L"w") + 1; }
EXPORT int printed(int n) { return printf("%d %ls", n, L"a\\u202eb\\205") + 1; }
"""


@pytest.mark.parametrize("compiler", ["gcc", "x86_64-w64-mingw32-gcc", "aarch64-linux-gnu-gcc", "mips-linux-gnu-gcc"])
def test_wide_text_is_a_literal(rea, tmp_path, compiler):
    (tmp_path / "wide.c").write_text(WIDE)
    output_of(compiler, "-O2", "-shared", "-fPIC", "-D__USE_MINGW_ANSI_STDIO=0", "-o", "wide.dll", "wide.c")
    for line in WIDE.splitlines()[3:]:
        function = re.search(r"(\w+)\(", line)[1]
        if function != "printed":  # replay has no model of %ls
            assert rea.data("verify-reconstruction", "wide.dll", function)["verdict"] == "agrees"
        if function != "indexed":
            shown = rea.text("decompile", "wide.dll", function)
            assert set(re.findall(r'L?".*?"', shown)) == set(re.findall(r'L?".*?"', line))


@pytest.mark.parametrize("flags", [[], ["-s"]])
def test_a_table_of_small_numbers_is_not_text(rea, tmp_path, flags):
    source = """void use(const void*);
        static const short pair[] = {50, 100, 0};
        static const int steps[] = {74, 90, 0};
        void pass(void) { use(pair); use(steps); }"""
    output_of("gcc", "-O1", "-shared", "-fPIC", *flags, "-o", "tables.so", "-xc", "-", input=source.encode())
    shown = rea.text("decompile", "tables.so", "pass")
    assert (shown.count("use("), shown.count('"')) == (2, 0)
