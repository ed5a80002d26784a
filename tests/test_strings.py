"""Strings in stripped programs, against their source and against strings(1)."""

import random
import re

import pytest

from tests.support.commands import output_of
from tests.support.corpus import Recipe
from tests.support.subjects import items, subject
from tests.support.toolchains import DESKTOP

TEXTS = {
    "rb": "ascii",
    "größer als 日本": "utf8",
    "wide and plain": "utf16",
    "Привет, мир": "utf16",
    "日本語のテキスト": "utf16",
}


def encodings(rea, path):
    return {row["value"]: row.get("encoding", "ascii") for row in items(rea, path, "strings")}


@pytest.mark.parametrize("toolchain", DESKTOP)
def test_each_encoding_is_read(rea, toolchain):
    found = encodings(rea, subject(toolchain, "data.c").path)
    assert {text: found.get(text) for text in TEXTS} == TEXTS


def test_strings_are_found_in_a_segment_that_also_holds_code(rea, tmp_path):
    program = subject("gcc-arm64", "data.c")
    output_of("llvm-objcopy-19", "--strip-sections", program.path, tmp_path / "headerless")
    assert encodings(rea, tmp_path / "headerless").items() >= TEXTS.items()


def test_unterminated_strings_are_split_where_they_are_referred_to(rea):
    found = encodings(rea, subject("gcc-x64", "unterminated.c").path)
    assert {"out of range", "invalid state", "unreachable"} <= found.keys()


def test_a_real_library_loses_no_sentence_that_strings_finds(rea, tmp_path):
    path = Recipe("gcc-x64", "libsqlite3.a").build(tmp_path)[0].path
    output_of("objcopy", "-O", "binary", "--only-section=.rodata", path, tmp_path / "rodata")
    lines = output_of("strings", tmp_path / "rodata").splitlines()
    sentences = [line for line in lines if re.fullmatch(r"[a-z]+( [a-z%:]+)+", line)]
    assert len(sentences) > 100
    found = "\n".join(encodings(rea, path))
    assert [sentence for sentence in sentences if sentence not in found] == []


def test_random_data_gives_far_less_noise_than_strings_does(rea, tmp_path):
    noise, noisy = tmp_path / "noise", tmp_path / "noisy"
    noise.write_bytes(random.Random(2).randbytes(1 << 20))
    source = tmp_path / "noisy.c"
    source.write_text(f'asm(".section .rodata\\n.incbin \\"{noise}\\"\\n.text"); int main(void) {{ return 0; }}')
    output_of("gcc", "-s", source, "-o", noisy)
    assert len(items(rea, noisy, "strings")) < len(output_of("strings", noise).splitlines()) / 50
