"""Decompiled C is compiled again and run beside the original. `./dev bench decompiler` does so at full size."""

import itertools
import random

import pytest

from tests.support import behaviour, csmith
from tests.support.c_text import pseudocode_functions
from tests.support.native_builds import ARCHITECTURES, COMPILERS, EMBEDDED_ARCHITECTURES, LEVELS, Build
from tests.support.round_trip import LIMITATION, RoundTrip, Verdict

# The share of functions that must behave the same. None may differ without a limitation that says so.
FLOORS = {"x64": 0.97, "arm64": 0.93, "x86": 0.93}
ODD = behaviour.SOURCES / "odd"


@pytest.fixture
def trip(tmp_path):
    return RoundTrip(tmp_path / "home", tmp_path / "failures")


def require(results, floor=1.0):
    failures = [result for result in results if result.verdict != Verdict.SAME]
    summary = "\n".join(map(str, failures))
    assert results
    assert all(result.verdict == Verdict.DECLARED for result in failures), summary
    assert len(failures) <= (1 - floor) * len(results), summary


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_functions_behave_the_same(trip, architecture):
    """Every file on x86-64 and some on the others, each with another compiler or level."""
    chance = random.Random(architecture)
    builds = [Build(architecture, *pair) for pair in itertools.product(COMPILERS, LEVELS)]
    chance.shuffle(builds)
    sources = list(behaviour.CORPUS.values())
    results = []
    for source, build in zip(sources if architecture == "x64" else chance.sample(sources, 3), itertools.cycle(builds)):
        results += behaviour.check(trip, behaviour.build_subject(source, build, "library"))
    require(results, FLOORS[architecture])


@pytest.mark.parametrize("architecture", EMBEDDED_ARCHITECTURES)
def test_functions_for_firmware_behave_the_same(trip, architecture):
    """What differs most between conventions: calls, pairs of registers, and switches."""
    builds = [Build(architecture, *pair) for pair in itertools.product(COMPILERS, LEVELS)]
    results = []
    for file, build in zip(["calls", "wide", "control"], random.Random(architecture).sample(builds, 3), strict=True):
        results += behaviour.check(trip, behaviour.build_subject(behaviour.CORPUS[file], build, "library"))
    require(results, 0.95)


def test_one_function_brings_its_callees_and_data(trip):
    build = Build("x64", "gcc", "O2")
    for file, names in {"globals": ["advance_phase", "bump_weight"], "calls": ["apply_operator"]}.items():
        subject = behaviour.build_subject(behaviour.CORPUS[file], build, "function")
        require(behaviour.check(trip, subject, names, singly=True))


@pytest.mark.parametrize(("mode", "compiler", "file"), [("pie", "gcc", "strings"), ("no-pie", "clang", "control")])
def test_a_whole_program_behaves_the_same(trip, mode, compiler, file):
    subject = behaviour.build_subject(behaviour.CORPUS[file], Build("x64", compiler, "O2"), mode)
    require(behaviour.check(trip, subject))


@pytest.mark.parametrize(("seed", "compiler", "level"), [(1, "gcc", "O2"), (2, "clang", "O0"), (3, "clang", "O3")])
def test_a_random_program_prints_the_same_checksum(trip, seed, compiler, level):
    require([csmith.check(trip, seed, Build("x64", compiler, level))[0]])


@pytest.fixture(scope="module")
def odd():
    return behaviour.build_subject(ODD / "odd.s", Build("x64", "gcc", "O0"), "function", ODD / "drivers.c")


@pytest.mark.parametrize("name", ["irreducible", "data_inside", "parts_of_x87"])
def test_unusual_code_behaves_the_same(trip, odd, name):
    require(behaviour.check(trip, odd, [name], singly=True))


@pytest.mark.parametrize("name", ["overlapping", "huge"])
def test_extreme_code_is_right_or_says_why_not(trip, odd, name):
    require(behaviour.check(trip, odd, [name], singly=True), floor=0)


def test_data_taken_for_code_is_declared(trip, odd):
    assert LIMITATION.search(trip.decompile(odd.folder / "original", "not_code"))


def test_a_small_function_is_not_affected_by_its_neighbours(trip, odd):
    alone = dict(pseudocode_functions(trip.decompile(odd.folder / "original", "small")))["small"]
    among = dict(pseudocode_functions(trip.decompile(odd.folder / "original")))["small"]
    assert not LIMITATION.search(alone)
    assert among[among.index(" small(") :] == alone[alone.index(" small(") :]
    require(behaviour.check(trip, odd, ["small"]))
