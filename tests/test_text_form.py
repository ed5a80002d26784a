"""The text says less than the JSON, and every name in it can still be sent back."""

import re

import pytest

from tests.support.cli import ROOT
from tests.support.programs import build_source

OVERLOADS = """
#include <map>
#include <memory>
#include <string>
#include <vector>
namespace shop {
int price(const std::vector<std::wstring>&) { return 1; }
int price(const std::map<std::string, int>&) { return 2; }
int price(const std::map<std::string, int, std::less<>>&) { return 3; }
int price(const std::pair<int, std::allocator<int>>&) { return 4; }
int price(const std::unique_ptr<int>&) { return 5; }
}
namespace old::shop {
int price(const std::unique_ptr<int>&) { return 6; }
}
int main() {}
"""


def listed(rea, target, pattern):
    text = rea.text("search", target, "--kind", "functions", "--pattern", pattern, "--all")
    return {name: address for address, name in re.findall(r"^ (0x\w+)\t([^\t\n]+)", text, re.MULTILINE)}


def assert_accepted(rea, target, names):
    for name, address in names.items():
        assert rea.data("function", target, name, "--facets", "callees")["function"]["address"] == address


def test_the_types_of_the_cpp_library_are_spelled_as_in_source(rea, tmp_path):
    program = build_source(tmp_path, "shop.cpp", OVERLOADS, compiler="g++").named
    names = listed(rea, program, "price")
    assert set(names) == {
        "shop::price(std::vector<std::__cxx11::wstring> const&)",
        "shop::price(std::map<std::__cxx11::string, int> const&)",
        "shop::price(std::map<std::__cxx11::string, int, std::less<void>> const&)",
        "shop::price(std::pair<int, std::allocator<int>> const&)",
        "shop::price(std::unique_ptr<int> const&)",
        "old::shop::price(std::unique_ptr<int> const&)",
    }
    assert_accepted(rea, program, names)
    rows = rea.data("search", program, "--kind", "functions", "--pattern", "price")["items"]
    assert sum("std::char_traits" in row["name"] for row in rows) == 3


@pytest.mark.parametrize("member", [False, True])
def test_names_from_llvms_library_are_short_too(rea, member):
    folder = ROOT / "node_modules/@github/keytar/prebuilds/darwin-arm64"
    names = listed(rea, folder / "keytar.node", "keytar::")
    assert "keytar::DeletePassword(std::string const&, std::string const&, std::string*)" in names
    assert_accepted(rea, folder if member else folder / "keytar.node", names)
