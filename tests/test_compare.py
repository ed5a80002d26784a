"""compare_functions and compare_artifacts, against the symbols and the source of the builds."""

import json
import shutil

import pytest

from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.matching import function_names, score
from tests.support.programs import SQLITE, build_program, build_source
from tests.support.toolchains import TOOLCHAINS

SOURCE = FIXTURES / "patched.c"


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    return build_program(folder / "old", SOURCE), build_program(folder / "new", SOURCE, "-DPATCH")


def sides(builds, function):
    return [f"{build.stripped}#{build.address[function]}" for build in builds]


@pytest.mark.parametrize(
    ("toolchain", "flags"),
    [
        ("gcc-x64", "-O2"),
        ("gcc-x64", "-O0"),
        ("gcc-x64", "-O2 -fno-pie -no-pie"),
        ("clang-x64", "-O2"),
        ("gcc-x86", "-O2"),
        ("clang-arm64", "-O2"),
        ("gcc-arm64", "-O2"),
        ("mingw-x64", "-O2"),
        ("gcc-ppc", "-O2 -fno-section-anchors"),
        ("gcc-ppc", "-O2 -fno-section-anchors -fno-pie -no-pie"),
    ],
)
def test_every_patch_is_reported_and_nothing_else(rea, tmp_path, toolchain, flags):
    chain, files = TOOLCHAINS[toolchain], []
    for name, patch in [("old", []), ("new", ["-DPATCH"])]:
        named, stripped = tmp_path / f"{name}.exe", tmp_path / name
        output_of(*chain.compiler.split(), *flags.split(), *patch, SOURCE, *chain.link_flags.split(), "-o", named)
        output_of(f"{chain.binutils}strip", named, "-o", stripped)
        files.append((named, stripped))
    result = score(rea, *files)
    own = {name: status for name, status in result.statuses.items() if f" {name}(" in SOURCE.read_text()}
    patched = {name for name in function_names(files[0][0]).values() if name.startswith("patched_")}
    assert len(patched) == 14
    assert {name for name, status in own.items() if status == "changed"} == patched
    assert {name for name, status in own.items() if status == "unchanged"} == own.keys() - patched - {
        "removed_function"
    }
    assert (own["removed_function"], result.precision) == ("removed", 1)


def test_the_real_changes_come_first_and_say_what_differs(rea, builds):
    old, new = builds
    reply = rea.json("compare-artifacts", old.stripped, new.stripped, "--all", "--diff")
    rows = reply["data"]["functions"]
    statuses = [row["status"] for row in rows]
    assert statuses.index("unchanged") == len(rows) - statuses.count("unchanged")
    differs = {row["left"]: row.get("differs") for row in rows}
    expected = {
        "immediate": "constants",
        "string": "strings",
        "float": "data",
        "callee": "callees",
        "global": "globals",
    }
    assert all(differs[old.address[f"patched_{name}"]] == [part] for name, part in expected.items())
    assert [(row["left"], row["right"]) for row in rows if row["status"] == "added"] == [
        (None, new.address["added_function"])
    ]
    diff = "\n".join(line["text"] for line in reply["data"]["diff"])
    assert (
        '-  return printf("%d notes were saved\\n", a1) + 12;\n+  return printf("%d notes were Saved\\n", a1) + 12;'
        in diff
    )
    assert "static equality is not equal behaviour" in reply["limitations"][0]
    assert "unchanged\t" not in rea.text("compare-artifacts", old.stripped, new.stripped).partition("members")[0]


def test_a_file_is_unchanged_from_itself_and_from_its_stripped_copy(rea, builds):
    for left, right, status in [(SQLITE, SQLITE, "unchanged"), (builds[0].named, builds[0].stripped, "changed")]:
        data = rea.data("compare-artifacts", left, right)
        assert (data["status"], data["members"][0]["status"]) == (status, status)
        assert {(row["status"], row["left"] == row["right"]) for row in data["functions"]} == {("unchanged", True)}


def test_functions_are_blind_to_a_move_and_not_to_a_change(rea, builds):
    for name in builds[0].address.keys() & builds[1].address.keys():
        if name.startswith("patched_"):
            status = rea.data("compare-functions", *sides(builds, name))["status"]
            assert status == {"patched_callee": "unknown", "patched_global": "unchanged"}.get(name, "changed"), name
    assert "taken to be the same" in rea.json("compare-functions", *sides(builds, "patched_global"))["limitations"][0]
    for name in ("greet", "scale", "look_up"):
        assert builds[0].address[name] != builds[1].address[name]
        data = rea.data("compare-functions", *sides(builds, name))
        assert (data["status"], data["diff"]) == ("unchanged", [])
        assert {row["status"] for row in data["facets"] if row["facet"] != "callers"} == {"unchanged"}
    for name in ("patched_callee", "patched_global"):
        assert rea.data("compare-functions", *(f"{build.named}#{name}" for build in builds))["status"] == "changed"


def test_a_facet_that_one_side_did_not_observe_is_unknown(rea, builds, tmp_path):
    ids = []
    for build, flags in zip(builds, [["--facets", "strings,cfg"], []], strict=True):
        copy = shutil.copy(build.stripped, tmp_path / "a#copy")
        ids.append(rea.json("function", copy, build.address["greet"], *flags)["evidence_id"])
        assert (
            rea.data("compare-functions", ids[-1], f"{copy}#{build.address['greet']}")["facets"][-1]["status"]
            == "unchanged"
        )
        copy.unlink()
    reply = rea.json("compare-functions", *ids)
    assert (reply["data"]["status"], reply["coverage"]["status"]) == ("unknown", "partial")
    for row in reply["data"]["facets"]:
        counts = [row[key] for key in ("left_count", "right_count", "added", "removed")]
        observed = row["facet"] in ("strings", "cfg")
        assert (row["status"], None in counts) == (("unchanged", False) if observed else ("unknown", True))
    other = rea.json("search", builds[0].stripped)["evidence_id"]
    assert rea.error("compare-functions", other, ids[0])["code"] == "invalid_request"


def test_a_diff_has_only_the_lines_that_differ(rea, tmp_path):
    def program(name, numbers):
        calls = "".join(f"putchar({number});" for number in numbers)
        return build_source(tmp_path, name, f"int putchar(int); int main() {{ {calls} return 0; }}").stripped

    before, after = list(range(1000, 1060)), [7, *range(1000, 1020), *range(1023, 1050), 8, 9, *range(1050, 1059)]
    data = rea.data("compare-functions", f"{program('a.c', before)}#main", f"{program('b.c', after)}#main")
    changes = "".join(line["text"][0] for line in data["diff"] if line["text"][0] in "+-")
    assert changes == "+---++-", json.dumps(data["diff"])


FROM_THE_END = "const int t[] = {V, 5, 7, 9 MORE}; int main(int n) { const int* volatile p = t + 4; return p[-n]; }"


@pytest.mark.parametrize(
    ("source", "values", "is_charged"),
    [
        ("int room[9]; int main() { return V; }", ("0x404028", "0x404029"), True),
        (FROM_THE_END.replace("MORE", ", 1, 2"), ("3", "4"), True),
        # The end of the section is no address of the program's data, so no function can be charged.
        (FROM_THE_END.replace("MORE", ""), ("3", "4"), False),
        ("__thread int t = V; int main() { return t++; }", ("1", "2"), False),
    ],
)
def test_a_change_that_cannot_be_placed_is_not_called_none(rea, tmp_path, source, values, is_charged):
    old, new = (
        build_source(tmp_path, f"v{value}.c", source, "-w", "-no-pie", "-fno-pie", f"-DV={value}") for value in values
    )
    reply = rea.json("compare-artifacts", old.stripped, new.stripped, "--all")
    [main] = [row for row in reply["data"]["functions"] if row["left"] == old.address["main"]]
    assert (
        main["status"] != "unchanged" if is_charged else "no function is seen to use" in reply["coverage"]["gaps"][-1]
    )


TABLES = """
#include <stdio.h>
static const struct { const char* name; long limit; } plans[] = {{"free", 1}, {NAME, 50}, {"gold", LIMIT}};
int retries = RETRIES;
__attribute__((noinline)) void show(int plan) { printf("%s %ld", plans[plan].name, plans[plan].limit); }
int main(int count, char** words) { show(count); return retries--; }
"""


def test_a_diff_gives_the_data_that_changed(rea, tmp_path):
    old = build_source(tmp_path, "old.c", TABLES, '-DNAME="basic"', "-DLIMIT=0x11", "-DRETRIES=0x33")
    new = build_source(tmp_path, "new.c", TABLES, '-DNAME="silver"', "-DLIMIT=0x22", "-DRETRIES=0x44")
    diff = [row["text"] for row in rea.data("compare-artifacts", old.stripped, new.stripped, "--diff")["diff"]]
    expected = []
    for sign, build, name, limit, retries in (("-", old, "basic", "11", "33"), ("+", new, "silver", "22", "44")):
        plans = int(build.address["plans"], 16)
        expected += [
            f'{sign}{plans + 16:#x}: -> "{name}"',
            f"{sign}{plans + 40:#x}: {limit}00000000000000",
            f"{sign}{build.address['retries']}: {retries}000000",
        ]
    assert sorted(line for line in diff if not line.startswith("@@")) == sorted(expected)
