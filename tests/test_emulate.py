import json
import struct

import pytest

from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.programs import build_source
from tests.support.toolchains import TOOLCHAINS

SOURCE = FIXTURES / "replay/emulated.c"
EMBEDDED = ["gcc-mips", "gcc-mipsel", "gcc-arm", "gcc-thumb", "gcc-riscv64"]
PLATFORMS = ["gcc-x64", "gcc-x86", "gcc-arm64", "mingw-x64", "mingw-x86", "mach-o-x64", "mach-o-arm64", *EMBEDDED]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return TOOLCHAINS["gcc-x64"].build(tmp_path_factory.mktemp("run") / "run", SOURCE, "-O2 -g -fstack-protector-all")


def run(rea, program, function, *arguments, **options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return rea.data("emulate-function", program, function, "--arguments", json.dumps(arguments), *flags)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_arguments_results_and_memory_follow_each_abi(serve, tmp_path, platform):
    flags = "-O2 -fno-builtin" if "mingw" in platform else "-O2 -fstack-protector-all"
    target = TOOLCHAINS[platform].build(tmp_path / "run.exe", SOURCE, flags)
    server = serve("--structured")

    def call(signature, *arguments):
        name = signature.partition("(")[0].split()[-1].lstrip("*")
        data = server.reply("emulate_function", target=target, function=name, signature=signature, arguments=arguments)
        assert data["data"]["status"] == "returned", data["data"]
        return data["data"]

    assert call("double mixed(int, double, long long, float)", -3, 0.5, 1 << 40, 0.25)["result"] == 2**39 - 3.25
    values = [1, -2, 3, 4, 5, 6, 7, 8, -9, -10, 11]
    many = "int many(char, short, int, int, int, int, int, int, signed char, short, int)"
    assert call(many, *values)["result"] == sum(n * value for n, value in enumerate(values, 1))
    pair, wide = "typedef struct { float x, y; } P;", "struct W { long long a, b, c; };"
    assert call(f"{pair} P swapped(P)", [1.5, -2])["result"] == [-2, 1.5]
    assert call(f"{wide} struct W doubled(struct W, int);", [1, -2, 3], 4)["result"] == [2, -4, 7]
    assert call("char *colour(int)", 2)["result_text"] == "blue"
    order = ">" if platform == "gcc-mips" else "<"
    assert call("int accumulate(int)", 3)["writes"] == [{"where": "total", "hex": struct.pack(f"{order}i", 8).hex()}]
    assert call("int protected_copy(char *)", "hi")["calls"] == [
        {"name": "puts", "arguments": ["stdout"], "printed": "hi\n"}
    ]
    [text] = call("int describe(char *, int, double)", {}, 255, 2.345)["writes"]
    assert text["as_text"] == f"  255|ab  |0xff|{2.345:.2f}|z|{1 << 40}|1 2 3 4"
    [numbers] = call("void sort_ints(int *, int)", [3, -1, 2], 3)["writes"]
    assert numbers["hex"] == struct.pack(f"{order}3i", -1, 2, 3).hex()
    if "mingw" not in platform:
        assert call("int from_thread(int)", 2)["result"] == 9


@pytest.mark.parametrize("platform", ["gcc-x64", "gcc-x86", "gcc-arm64", *EMBEDDED])
def test_a_library_and_a_static_program_find_their_thread_variables(rea, tmp_path, platform):
    for name, flags in [("shared", "-shared"), ("static", "-static")]:
        target = TOOLCHAINS[platform].build(tmp_path / name, SOURCE, "-O2 -g -fPIC", flags)
        assert run(rea, target, "from_thread", 2)["result"] == 9
        assert run(rea, target, "describe", {}, 1, 1.0)["result"] == len("    1|ab  |0x1|1.00|z|1099511627776|1 2 3 4")


@pytest.mark.parametrize("platform", ["gcc-x64", "gcc-mips", "gcc-thumb", "gcc-riscv64"])
def test_the_models_agree_with_the_real_library(serve, tmp_path, platform):
    toolchain = TOOLCHAINS[platform]
    program = toolchain.build(tmp_path / "run", SOURCE, "-O2 -g")
    texts = [
        "",
        "12",
        "-7,2.5 abc!",
        "0x1F rest",
        "99999999999999999999",
        " +010,1e3",
        "élan vital",
        "a,,b  c,defgh",
        "-",
    ]
    server = serve("--structured")
    for text, expected in zip(texts, output_of(*toolchain.emulator.split(), program, *texts).splitlines(), strict=True):
        data = server.reply("emulate_function", target=program, function="survey", arguments=[{}, text])["data"]
        [written] = [bytes.fromhex(row["hex"]) for row in data["writes"] if row["where"] == "arg1"]
        assert written.rstrip(b"\0").decode(errors="replace") == expected


def test_structures_globals_and_an_inferred_signature(rea, program):
    last = {"hex": {"0x8": "05"}}
    assert run(rea, program, "sum_list", {"hex": {"8": "02"}, "pointers": {"0": last}})["result"] == 7
    assert run(rea, program, "sum_list", [[None, 30], 4])["result"] == 34
    assert run(rea, program, "sum_list", json.dumps(last))["result"] == 5
    assert run(rea, program, "accumulate", "0x10", globals='{"total": -1}')["result"] == 15
    assert run(rea, program, "colour", 1, globals='{"colours+0x8": "pink"}')["result_text"] == "pink"
    stripped, address = TOOLCHAINS["gcc-x64"].strip(program), dict(TOOLCHAINS["gcc-x64"].symbols(program))["mixed"]
    assert run(rea, stripped, hex(address), 1, 0.5, 4, 0.25)["result"] == 2.75


def test_nothing_reaches_the_host(rea, program, tmp_path):
    victim = tmp_path / "victim"
    victim.write_text("kept")
    reply = rea.json("emulate-function", program, "erase", "--arguments", json.dumps([str(victim)]))
    assert reply["data"]["calls"] == [{"name": "remove", "arguments": [{"text": str(victim)}], "unmodelled": True}]
    assert (reply["authority"], reply["coverage"]["status"]) == ("controlled-replay", "partial")
    assert "remove" in reply["coverage"]["gaps"][0]
    assert run(rea, program, "erase", "x", call_results="[-1]")["result"] == -2

    source = 'long unlink_it(char *p) { long r; __asm__ volatile("syscall" : "=a"(r) : "a"(87), "D"(p)); return r; }'
    direct = build_source(tmp_path, "direct.c", source, "-shared", "-g").named
    assert run(rea, direct, "unlink_it", str(victim))["calls"][0]["name"] == "system call 87"
    assert victim.read_text() == "kept"


def test_runs_that_go_wrong_end_within_the_limits(rea, program):
    for function, arguments, status, said in [
        ("spin", [[0]], "limit_reached", "10000000 instructions"),
        ("spin", [16], "faulted", "reads 0x10"),
        ("deep", [0], "faulted", "writes to"),
        ("protected_copy", ["x" * 40], "faulted", "__stack_chk_fail"),
        ("sum_list", [{"pointers": {"0": {"ref": "arg1"}}}], "limit_reached", "instructions"),
        ("leave", [3], "exited", "exit"),
    ]:
        data = run(rea, program, function, *arguments)
        assert (data["status"], said in data["reason"], "result" in data) == (status, True, False), data
    hoarded = rea.json("emulate-function", program, "hoard", "--max-instructions", 100_000_000)
    assert (hoarded["data"]["result"], "256 MiB" in hoarded["coverage"]["gaps"][0]) == ("heap15", True)


@pytest.mark.parametrize(
    ("function", "arguments", "said"),
    [
        ("accumulate", [], "takes 1 argument"),
        ("accumulate", ["many"], "arg1"),
        ("accumulate", [1 << 32], "does not fit"),
        ("accumulate", [1.5], "no integer"),
        ("sum_list", [{"hex": "abc"}], "pairs"),
        ("sum_list", [{"size": 1 << 30}], "1 MiB"),
        ("sum_list", [{"pointers": {"0": {"ref": "arg9"}}}], "arg1[0x0]"),
        ("sum_list", [{"colour": 1}], "colour"),
    ],
)
def test_a_bad_value_is_named(rea, program, function, arguments, said):
    error = rea.error("emulate-function", program, function, "--arguments", json.dumps(arguments))
    assert (error["code"], said in error["message"]) == ("invalid_request", True), error


def test_an_ifunc_is_run_as_what_it_chooses(rea, tmp_path):
    source = """static int plain(int x) { return x + 4; }
        static void *choose(void) { return plain; }
        int pick(int) __attribute__((ifunc("choose")));"""
    library = build_source(tmp_path, "pick.c", source, "-shared", "-fPIC").named
    assert run(rea, library, "pick", 3)["result"] == 7


def test_a_jump_to_bytes_that_are_no_instruction_is_a_fault(rea, tmp_path):
    # The last bytes are a far jump to a register, which no processor has.
    source = """.text; .globl main, wild, scribble; .type wild, @function; .type scribble, @function
        main: ret
        scribble: movl $0xe8ff, (%rdi); jmp *%rdi
        wild: lea 1f(%rip), %rax; add %rdi, %rax; jmp *%rax
        1: ret; .byte 0xff, 0xeb, 0xc3
    """
    target = build_source(tmp_path, "wild.s", source).named
    assert run(rea, target, "wild", 0, signature="void f(long)")["status"] == "returned"
    assert "it jumps to" in run(rea, target, "wild", 1, signature="void f(long)")["reason"]
    assert "it writes to" in run(rea, target, "scribble", {"callback": True}, signature="void f(void *)")["reason"]
