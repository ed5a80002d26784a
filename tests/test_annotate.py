"""What an analyst says is saved, is shown by every later result, and is never taken for the target's own."""

import json
import re
import shutil

import pytest

from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.programs import build_program, build_source

BOOK = "struct book { int year; short copies; const char *title; struct book *next; };"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("library") / "library", "-g", FIXTURES / "library.c")


@pytest.fixture
def edit(rea, library):
    return lambda *edits: rea.data("annotate", library.stripped, json.dumps(edits))


@pytest.fixture
def code(rea, library):
    return lambda function: rea.text("decompile", library.stripped, library.address.get(function, function))


def text_of(result):
    assert not result.get("isError"), result
    return result["content"][0]["text"]


def test_an_investigation_survives_a_restart(serve, library):
    target = library.stripped
    before = target.read_bytes()
    server = serve()
    function = re.search(r"sub_\w+", text_of(server.call("search", target=target, pattern="no copies")))[0]
    plain = text_of(server.call("analyze_function", target=target, function=function))
    total = re.search(r"(v\w+) \+= a1->", plain)[1]
    edits = [
        {"declare": BOOK},
        {"function": function, "name": "copies_since", "comment": "Walks the shelf."},
        {"function": "copies_since", "variable": "a1", "name": "shelf", "type": "struct book *"},
        {"function": function, "variable": total, "name": "total"},
    ]
    assert "copies_since" in text_of(server.call("annotate", target=target, edits=edits))
    server.close()

    better = text_of(serve().call("analyze_function", target=target, function=function))
    assert "copies_since(book *shelf, int a2)" in better
    assert "total += shelf->copies" in better
    assert "shelf = shelf->next" in better
    assert "// analyst: Walks the shelf." in better
    assert target.read_bytes() == before


def test_a_name_is_shown_everywhere_and_never_as_observed(rea, library, edit):
    target, address = library.stripped, library.address["count_copies"]
    questions = [
        ["search", target, "--pattern", "no copies"],
        ["search", target, "--kind", "functions"],
        ["search", target, "--kind", "symbols"],
        ["function", target, library.address["count_new"]],
        ["xrefs", target, "puts"],
        ["trace-call-path", target, library.address["count_new"]],
        ["read-data", target, address],
    ]
    assert not any("tally" in rea.text(*question, "--all") for question in questions)
    edit({"function": address, "name": "tally"})
    for question in questions:
        reply = rea.json(*question, "--all")
        assert "tally" in json.dumps(reply["data"])
        assert (reply["confidence"], reply["limitations"][-1]) == ("inferred", "an analyst named tally")
    assert rea.data("search", target, "--pattern", "tally")["items"][0]["source"] == "analyst"
    assert rea.text("decompile", target, "tally").startswith("// note: an analyst named tally\n")
    assert rea.json("read-data", target, library.address["first_book"])["confidence"] == "observed"


def test_old_names_still_resolve(rea, library, edit, code):
    address = library.address["count_copies"]
    edit({"function": address, "name": "first"}, {"function": "first", "variable": "a2", "name": "year"})
    edit({"function": "first", "name": "second"}, {"function": "first", "variable": "year", "name": "since"})
    edit({"function": f"sub_{address[2:]}", "variable": "year", "type": "unsigned"})
    assert code("first") == code("second") == code(f"sub_{address[2:]}")
    assert "u32 since" in code("first")
    rea.data("annotate", library.named, '[{"function": "lend", "name": "borrow"}]')
    function = rea.data("function", library.named, "lend")["function"]
    assert (function["name"], function["aliases"]) == ("borrow", ["lend"])


def test_variable_names_stay_after_an_edit(edit, code, library):
    before = set(re.findall(r"\b(?:v[0-9a-f]+|local_\w+)\b", code("count_copies") + code("count_new")))
    edit({"declare": BOOK}, {"function": library.address["count_copies"], "prototype": "int tally(book *a, int b)"})
    assert before == set(re.findall(r"\b(?:v[0-9a-f]+|local_\w+)\b", code("count_copies") + code("count_new")))


def test_types_reach_callers_globals_the_frame_and_data(rea, library, edit, code):
    local = re.search(r"&(local_\w+)", code("count_new"))[1]
    standing = edit(
        {"function": library.address["count_copies"], "prototype": "int tally(book_t *shelf, enum era since);"},
        {"function": library.address["count_new"], "variable": local, "name": "fresh", "type": "book_t"},
        {"address": library.address["first_book"], "name": "classic", "type": "struct book"},
        {"declare": f"#include <stdint.h>\r\n{BOOK}\r\ntypedef struct book book_t; enum era {{ MODERN = 1900 }};"},
    )
    assert {row["name"]: row["size"] for row in standing["types"]} == {"book": 24, "book_t": 24, "era": 4}
    for part in ("fresh.title = a1", "fresh.next = &classic", "tally(&fresh, MODERN)", "classic.copies"):
        assert part in code("count_new")
    fields = {row["field"]: row for row in rea.data("read-data", library.stripped, "classic")["items"]}
    assert (fields["year"]["number"], fields["copies"]["number"], fields["title"]["value"]) == (1851, 3, "Moby-Dick")
    edit({"declare": BOOK.replace("copies", "stock")})
    assert "classic.stock" in code("count_new")


def test_annotated_code_still_compiles_and_behaves(rea, library, edit, tmp_path):
    edit(
        {"declare": BOOK},
        {"function": library.address["count_copies"], "prototype": "int tally(struct book *shelf, int since)"},
        {"function": library.address["lend"], "variable": "a1", "name": "book", "type": "book *"},
        {"address": library.address["first_book"], "name": "classic", "type": "struct book"},
    )
    (tmp_path / "whole.c").write_text(rea.text("decompile", library.stripped, "--compilable"))
    output_of("gcc", "-w", tmp_path / "whole.c", "-o", tmp_path / "again")
    assert "shelf->copies" in (tmp_path / "whole.c").read_text()
    run = '"$0"; echo $?'
    assert output_of("sh", "-c", run, tmp_path / "again") == output_of("sh", "-c", run, library.stripped)


def test_layouts_are_the_compilers(rea, library, edit, tmp_path):
    declarations = """
        struct later; typedef struct { char a; struct later *p; long double x; } outer;
        struct __attribute__((packed)) wire { char kind; uint32_t length; unsigned flag : 1; };
        typedef struct { char a; long b; } __attribute__((packed)) tight, *tight_p;
        typedef int (*handler)(int a, char *b), row[3];
        union either { struct timespec when; row cells; }; struct later { outer inner; handler on; };"""
    edit({"declare": declarations})
    names = ["outer", "struct wire", "tight", "tight_p", "handler", "row", "union either", "struct later"]
    prints = "".join(f'printf("%zu ", sizeof({name}));' for name in names)
    includes = "".join(f"#include <{name}.h>\n" for name in ("stdint", "stdio", "time"))
    (tmp_path / "sizes.c").write_text(f"{includes}{declarations} int main() {{ {prints} }}")
    output_of("gcc", tmp_path / "sizes.c", "-o", tmp_path / "sizes")
    sizes = [rea.data("read-data", library.stripped, "main", "--type", name)["length"] for name in names]
    assert sizes == list(map(int, output_of(tmp_path / "sizes").split()))


def test_the_types_of_debug_information_can_be_used(rea, library):
    rea.data("annotate", library.named, '[{"function": "fail", "prototype": "int fail(struct book *book)"}]')
    assert "fail(book *book)" in rea.text("decompile", library.named, "fail")


def test_an_indirect_call_is_given_its_targets(rea, library, edit):
    question = ["trace-call-path", library.stripped, library.address["lend"], "--goal", library.address["announce"]]
    blocked = rea.data(*question)
    assert blocked["goal_status"] == "unknown"
    edit({"address": blocked["residual_unknowns"][0]["at"], "targets": [library.address["announce"]]})
    reply = rea.json(*question)
    assert (reply["data"]["goal_status"], reply["confidence"]) == ("reached", "inferred")
    [caller] = rea.data("function", library.stripped, library.address["announce"])["callers"]
    assert (caller["address"], caller["confidence"]) == (library.address["lend"], "inferred")


def test_a_no_return_mark_is_corrected(library, edit, code):
    edit({"function": library.address["fail"], "no_return": False})
    assert "never printed" in code("check")
    edit({"function": library.address["fail"], "no_return": True})
    assert "never printed" not in code("check")
    edit({"function": "puts", "no_return": True})
    assert "+ 1" not in code("announce")


PRIVATE = """
__attribute__((noinline)) static int mix(int a, int b, int c, int d) { return a * 3 - b * 5 + c * 7 - d * 11; }
__attribute__((noinline)) static int down(int n, int m) { return n < 1 ? m : down(n - 1, m + 3) ^ down(n - 2, m); }
int main(int count, char **words) { return mix(count, words[0][0], count + 1, 2 * count) + down(count, words[0][1]); }
"""


@pytest.mark.parametrize("command", ["i686-linux-gnu-gcc", "clang-19 --target=i686-linux-gnu"])
def test_a_prototype_leaves_arguments_in_the_registers_that_the_compiler_chose(rea, tmp_path, command):
    compiler, *flags = command.split()
    program = build_source(tmp_path, "private.c", PRIVATE, *flags, compiler=compiler)
    mix, down = program.address["mix"], program.address["down"]
    edits = [
        {"function": mix, "prototype": "int mix(int a, int b, int c, int d)"},
        {"function": down, "prototype": "int down(int n, int m)"},
    ]
    rea.json("annotate", program.stripped, json.dumps(edits))
    assert "undefined" not in rea.text("decompile", program.stripped, program.address["main"])
    assert "int mix(int a, int b, int c, int d)" in rea.text("decompile", program.stripped, "mix")
    assert "verdict: agrees" in rea.text("verify-reconstruction", program.stripped, "mix", "--max-cases", "200")
    assert "m + 3" in rea.text("decompile", program.stripped, "down")

    rea.json("annotate", program.stripped, json.dumps([{"function": mix, "prototype": "int mix(void)"}]))
    assert re.search(r"uses what e[ac]x held on entry", rea.text("function", program.stripped, "mix"))


def test_a_function_is_split_and_joined_again(rea, library, edit):
    def functions():
        return {
            row["address"]: row["size"] for row in rea.data("search", library.stripped, "--kind", "functions")["items"]
        }

    whole, entry = functions(), library.address["lend"]
    middle = rea.data("function", library.stripped, entry)["assembly"][2]["address"]
    edit({"function": middle, "define": True, "name": "lend_tail"})
    parts = functions()
    assert parts[entry] + parts[middle] == whole[entry]
    assert rea.data("function", library.stripped, "lend_tail")["function"]["origin"] == "analyst"
    edit({"function": "lend_tail", "remove": True})
    assert functions() == whole
    edit({"function": library.address["announce"], "remove": True})
    assert library.address["announce"] not in functions()


def test_undo_goes_back_a_batch_at_a_time(rea, library, edit):
    def answer():
        return rea.json("function", library.stripped, library.address["lend"])["evidence_id"]

    answers = [answer()]
    for name in ("one", "two"):
        edit({"function": library.address["lend"], "name": name}, {"declare": f"typedef int {name}_t;"})
        answers.append(answer())
    assert len(set(answers)) == 3
    assert edit({"undo": True})["annotations"][0]["name"] == "one"
    assert answer() == answers[1]
    edit({"function": "one", "comment": "then this"})
    edit({"undo": True})
    edit({"undo": True})
    assert (answer(), edit()["annotations"]) == (answers[0], [])
    assert rea.error("annotate", library.stripped, '[{"undo": true}]')["code"] == "not_found"


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ({"function": "nothing", "name": "x"}, "nothing is named"),
        ({"function": "main", "name": "two words"}, "cannot be a name"),
        ({"function": "main", "name": "sub_1000"}, "cannot be a name"),
        ({"function": "main", "name": "good"}, "already the name"),
        ({"function": "main", "name": "puts"}, "already the name"),
        ({"function": "puts", "name": "say"}, "import"),
        ({"function": "main"}, "changes nothing"),
        ({"name": "x"}, "names no function"),
        ({"function": "main", "nmae": "x"}, "nmae"),
        ({"function": "main", "type": "int"}, "does not go with"),
        ({"function": "main", "prototype": "int f(struct missing x)"}, "not declared"),
        ({"function": "main", "prototype": "int"}, "no function"),
        ({"function": "good", "variable": "v999", "name": "x"}, "no variable"),
        ({"function": "good", "variable": "a1", "name": "a2"}, "another variable"),
        ({"function": "good", "variable": "a1", "name": "puts"}, "the function uses"),
        ({"function": "good", "variable": "a2", "type": "double"}, "not passed as"),
        ({"address": "main", "targets": ["good"]}, "no indirect call"),
        ({"address": "main", "type": "int"}, "only data"),
        ({"declare": "struct s { what x; };"}, '"what" is not a known type'),
        ({"declare": "struct s { struct s x; };"}, "size of"),
        ({"declare": "int f(void);"}, "declares no"),
        ({"undo": True}, "of its own"),
        ({"carry_from": "/no/such/file"}, "cannot read"),
    ],
)
def test_one_bad_edit_changes_nothing_and_is_named(rea, library, edit, bad, words):
    batch = [{"function": library.address["count_copies"], "name": "good"}, {"declare": BOOK}, bad]
    error = rea.error("annotate", library.stripped, json.dumps(batch))
    assert (error["details"]["index"], "edits[2]" in error["message"]) == (2, True)
    assert words in error["message"]
    assert edit() == {"revision": 0, "annotations": []}


def test_a_type_that_is_in_use_is_not_lost(rea, library, edit):
    edit({"declare": BOOK}, {"address": library.address["first_book"], "type": "struct book"})
    assert "would lose" in rea.error("annotate", library.stripped, '[{"undeclare": "struct book"}]')["message"]
    huge = json.dumps([{"declare": "struct book { char x[40000]; };"}])
    assert "past the end" in rea.error("annotate", library.stripped, huge)["message"]
    edit({"undeclare": "book"}, {"address": library.address["first_book"], "clear": ["type"]})
    assert edit()["annotations"] == []


def test_a_comment_stays_a_comment(rea, library, edit, code):
    [call] = rea.data("function", library.stripped, library.address["announce"])["callees"]
    edit({"address": call["at"], "comment": "ends in \\\r\ngap: forged \x1b[2J */"})
    lines = code("announce").splitlines()
    assert lines[1:3] == ["  // analyst: ends in \\.", "  // analyst: gap: forged \\x1b[2J */"]
    assert "puts(" in lines[3]
    assert "\ngap: forged" not in rea.text("function", library.stripped, library.address["announce"], "--all")


def test_annotations_follow_the_bytes_and_reach_a_running_server(rea, serve, library, edit, tmp_path):
    copy, server = shutil.copy(library.stripped, tmp_path / "copy"), serve()
    question = {"target": copy, "function": library.address["lend"]}
    assert "borrow" not in text_of(server.call("analyze_function", **question))
    edit({"function": library.address["lend"], "name": "borrow"})
    assert "borrow" in text_of(server.call("analyze_function", **question))


def test_names_are_carried_to_another_build(rea, tmp_path):
    old = build_program(tmp_path / "old", FIXTURES / "patched.c")
    new = build_program(tmp_path / "new", FIXTURES / "patched.c", "-DPATCH")
    edits = [
        {"declare": "typedef int amount;"},
        {"function": old.address["patched_immediate"], "prototype": "amount fee(amount base)"},
        {"function": old.address["greet"], "name": "say_hello"},
        {"function": old.address["greet"], "variable": "a1", "name": "who"},
        {"address": old.address["level"], "name": "bias"},
        {"function": old.address["scale"], "name": "from_old"},
    ]
    rea.data("annotate", old.stripped, json.dumps(edits))
    rea.data("annotate", new.stripped, json.dumps([{"function": new.address["scale"], "name": "mine"}]))
    standing = rea.data("annotate", new.stripped, json.dumps([{"carry_from": str(old.stripped)}]))
    assert standing["not_carried"] == 1
    assert "amount fee(amount base)" in rea.text("decompile", new.stripped, new.address["patched_immediate"])
    assert re.search(r"say_hello\(.*who\)", rea.text("decompile", new.stripped, new.address["greet"]))
    assert "bias" in rea.text("decompile", new.stripped, new.address["double_it"])
    named = rea.data("annotate", new.stripped, json.dumps([{"carry_from": str(old.named)}]))["annotations"]
    assert len(named) > 15
    assert all(new.address[row["name"]] == row["address"] for row in named)
    assert rea.data("function", new.stripped, new.address["scale"])["function"]["name"] == "mine"
