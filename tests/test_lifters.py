"""Each lifter against Unicorn and the host CPU, instruction by instruction. `./dev bench lifters` runs more."""

import pytest

from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.lifters import LIBRARIES, UNICORN_ERRS, check, check_random_encodings, lifters_faults
from tests.support.rewrites import ORIGINALS
from tests.support.toolchains import BARE_METAL, TOOLCHAINS

ARCHITECTURES = [*UNICORN_ERRS, "arm", "thumb", "mips", "mipsel", "riscv32"]
CANNOT_BE_RUN = {"hlt", "int", "int3", "syscall", "sysenter", "ud0", "ud1", "ud2", "brk", "svc", "udf"}


@pytest.mark.parametrize("name", LIBRARIES)
def test_real_code(name):
    report = check(LIBRARIES[name], seed=1, samples=1)
    assert lifters_faults(report, "riscv64" if name.startswith("RISC-V") else None) == []
    assert report["unicorn_runs"] > 5 * report["forms"] > 500
    assert report["with_semantics"] / report["instructions"] >= (0.999 if name.startswith("x86-64") else 0.99)


@pytest.mark.parametrize("toolchain", ["gcc-arm", *BARE_METAL])
def test_code_for_processors_that_have_no_library_here(tmp_path, toolchain):
    # Nothing calls these functions, so a linker might drop them.
    program = TOOLCHAINS[toolchain].build(tmp_path / "program", ORIGINALS, link_flags="-Wl,--undefined=adler32")
    report = check(program, seed=1, samples=2)
    assert report["faults"] == []
    assert report["with_semantics"] == report["instructions"] > 500
    assert report["unicorn_runs"] > 5 * report["forms"]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_random_encodings(tmp_path, architecture):
    report = check_random_encodings(tmp_path, architecture, seed=1, count=60_000, samples=1)
    if architecture == "x86_64" and report["host_runs"] == 0:
        pytest.skip("this host has no AVX2, with which to check AVX and to overrule Unicorn")
    assert lifters_faults(report, architecture) == []
    assert report["unicorn_runs"] > (4000 if architecture.startswith("riscv") else 10_000)


def test_every_aarch64_form(tmp_path):
    output_of("aarch64-linux-gnu-gcc", "-shared", "-nostdlib", FIXTURES / "lifters/aarch64.s", "-o", tmp_path / "forms")
    report = check(tmp_path / "forms", seed=1, samples=1)
    assert report["faults"] == []
    assert set(report["unchecked"]) <= CANNOT_BE_RUN
