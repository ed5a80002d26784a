""".NET assemblies through the tools, beside monodis."""

import random
import shutil
from hashlib import sha256

import pytest

from tests.support.commands import output_of
from tests.support.dotnet import (
    BUNDLE_MARK,
    MSCORLIB,
    SOURCES,
    bundle,
    compile_csharp,
    differences,
    monodis_methods,
    our_methods,
)
from tests.support.programs import build_source


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    output_of("gcc", "-O2", "-shared", "-fPIC", "-o", folder / "libguard.so", SOURCES / "guard.c")
    notes = tmp_path_factory.mktemp("resources") / "notes.txt"
    notes.write_text("the safe is behind the painting\n")
    return compile_csharp(folder / "Shop.exe", SOURCES / "Shop.cs", f"-resource:{notes},Shop.notes.txt")


@pytest.fixture(scope="module")
def corlib():
    return our_methods(MSCORLIB)


def callees(rea, target, function):
    return {row["name"]: row.get("confidence") for row in rea.data("function", target, function)["callees"]}


def test_every_name_instruction_and_region_of_mscorlib_agrees_with_monodis(corlib):
    assert len(corlib) > 27_000
    assert sum(len(method.instructions) for method in corlib) > 500_000
    assert differences(corlib, monodis_methods(MSCORLIB)) == []


def test_references_into_other_assemblies_agree_with_monodis(shop):
    ours, theirs = our_methods(shop), monodis_methods(shop)
    assert differences(ours, theirs) == []
    main = next(method for method in ours if ".Main(" in method.name)
    main.instructions = [(at, name, text.replace("(string)", "(object)")) for at, name, text in main.instructions]
    assert len(differences(ours, theirs)) == 2


def test_the_tools_show_what_was_compared(rea, serve, corlib):
    listed = {}
    for kind in "functions", "imports":
        reply = rea.json("search", MSCORLIB, "--kind", kind, "--all")
        assert not any("method at" in gap for gap in reply["coverage"]["gaps"])
        listed |= {row["address"]: row["name"].split("@0x")[0] for row in reply["data"]["items"]}
    assert [method.name for method in corlib if listed.get(method.address) != method.name] == []
    server = serve("--structured")
    for method in random.Random(10).sample([row for row in corlib if 0 < len(row.instructions) < 40], 40):
        reply = server.reply("analyze_function", target=str(MSCORLIB), function=method.address, facets=["assembly"])
        lines = [line["text"].split(" ")[0] for line in reply["data"]["assembly"] if line["text"][0] != "."]
        assert lines == [opcode for _, opcode, _ in method.instructions]


def test_the_overview_has_the_assembly_beside_the_headers(rea, shop):
    reply = rea.json("analyze", shop, "--all")
    overview = reply["data"]
    assert (overview["format"], overview["kind"], overview["dependencies"]) == ("pe", ".NET assembly", ["mscoree.dll"])
    assert reply["coverage"]["status"] == "complete"
    assert overview["dotnet"] | {"types": 0, "methods": 0} == {
        "form": "il",
        "assembly": "Shop",
        "version": "2.5.0.1",
        "framework": ".NETFramework,Version=v4.7.2",
        "runtime": "v4.0.30319",
        "entry_point": "Shop.Program.Main(string[])",
        "types": 0,
        "methods": 0,
    }
    assert {"name": "mscorlib", "kind": "assembly", "version": "4.0.0.0"} in overview["dotnet_references"]
    assert {"name": "guard", "kind": "module"} in overview["dotnet_references"]
    assert overview["dotnet_resources"] == [{"name": "Shop.notes.txt", "size": 32}]
    assert overview["next_calls"][0]["arguments"]["function"] == "Shop.Program.Main(string[])"
    assert f"_CorExeMain@{overview['entry_points'][0]['address']} " in rea.text("function", shop, "_CorExeMain")


def test_a_resource_is_a_member_and_its_text_is_found(rea, shop):
    members = {row["member"]: row for row in rea.data("inspect-artifact", shop, "--detail", "complete")["members"]}
    assert members["managed/Shop.notes.txt"]["sha256"] == sha256(b"the safe is behind the painting\n").hexdigest()
    assert "behind the painting" in rea.text("search", shop, "--kind", "strings", "--pattern", "safe")


def test_types_fields_and_strings_are_found_with_their_users(rea, shop):
    types = {row["name"]: row["kind"] for row in rea.data("search", shop, "--kind", "types")["items"]}
    assert types.items() >= {
        ("Shop.Level", "enum"),
        ("Shop.IPrice", "interface"),
        ("Shop.Point", "struct"),
        ("Shop.Notice", "delegate"),
        ("Shop.Box<T>.Lid", "class"),
    }
    rows = rea.data("search", shop, "--kind", "strings")["items"]
    users = {row["value"]: [user["name"] for user in row["used_by"]] for row in rows}
    assert users["mémber ✓"] == ["Shop.Program.Describe(Level)"]
    assert users["/orders/{id}"] == ["Shop.Program.Charge(IPrice, int)"]
    assert users["shop-realm"] == []
    assert sorted(row["kind"] for row in rea.data("xrefs", shop, "visits")["items"]) == ["read"] * 2 + ["write"] * 2
    assert "<Boxed>" in rea.text("search", shop, "--kind", "constants", "--pattern", "0x1234567")
    [data] = rea.data("search", shop, "--kind", "symbols", "--pattern", "$field-")["items"]
    assert (
        rea.data("read-data", shop, data["name"], "--length", 8)["items"][0]["hex"].replace(" ", "")
        == "0200000003000000"
    )


def test_attributes_and_parameter_names_stand_above_the_method(rea, shop):
    text = rea.pseudocode(shop, "Charge")
    assert '[Route("/orders/{id}", Level.Owner, typeof(Shop.Point), [200, 404], ' in text
    assert "Tag = 1.5" in text
    assert "Cached = true" in text
    assert "public static int Program.Charge(IPrice price, int count)" in text
    assert "return price.Total(count);" in text
    assert "[AttributeUsage((AttributeTargets)32767)] public sealed class" in rea.pseudocode(shop, "get_Tag")


def test_exception_regions_are_listed_and_structured(rea, shop):
    listing = [line["text"] for line in rea.data("function", shop, "Program.Parse")["assembly"]]
    assert [line.split()[4] for line in listing if line.startswith(".try")] == ["catch", "filter", "finally"]
    text = rea.pseudocode(shop, "Program.Parse")
    assert all(part in text for part in ("try", "int.Parse(text)", "catch (FormatException", "finally"))


def test_a_virtual_call_lists_its_candidates_as_inferred(rea, shop):
    assert callees(rea, shop, "Charge") == {
        "Shop.IPrice.Total(int)": None,
        "Shop.Flat.Total(int)": "inferred",
        "Shop.Bulk.Total(int)": "inferred",
        "Shop.Hidden.Shop.IPrice.Total(int)": "inferred",
    }
    assert callees(rea, shop, "Bulk.Total") == {"Shop.Flat.Total(int)": None}
    assert rea.data("trace-call-path", shop, "Charge", "--goal", "Unrelated.Total")["goal_status"] == "unknown"
    assert rea.data("trace-call-path", shop, "Bulk.Total", "--goal", "Check")["goal_status"] == "not_reached"


def test_an_interface_leads_to_every_implementation(rea, tmp_path):
    classes = "".join(f"class C{n} : I<int> {{ public int Run(int a) {{ return {n}; }} }}" for n in range(30))
    (tmp_path / "many.cs").write_text(
        "interface I<T> { T Run(T a); } class Lender { public int Run(int a) { return -5; } }"
        "class Heir : Lender, I<int> {} class Other { public virtual int Run(int a) { return -6; } }"
        f"class Main {{ int Start(I<int> i) {{ return i.Run(1); }} }} {classes}"
    )
    many = compile_csharp(tmp_path / "many.dll", tmp_path / "many.cs")
    assert len(callees(rea, many, "Start")) == 13
    assert set(callees(rea, many, "I<T>.Run")) == {"Lender.Run(int)", *(f"C{n}.Run(int)" for n in range(30))}
    assert rea.path(many, "Start", "C29.Run")[1] == "I<T>.Run(T)"


@pytest.mark.parametrize(
    ("start", "goal", "through"),
    [
        ("Fetch", "Licence.Check", "<Fetch>c__async0.MoveNext()"),
        ("Keys", "Licence.Check", ".MoveNext()"),
        ("Boxed", "get_Length", "<Boxed>m__0(string)"),
        ("Address", "Discover", "Settings..cctor()"),
    ],
)
def test_a_method_leads_to_code_that_it_does_not_call_by_name(rea, shop, start, goal, through):
    [_, middle, _] = rea.path(shop, start, goal)
    assert middle.endswith(through)


def test_one_trace_leads_from_csharp_through_platform_invoke_into_c(rea, shop):
    names = rea.path(shop.parent, "Main", "compare_key")
    assert names[:2] == ["Shop.Program.Main(string[])", "Shop.Licence.Check(string)"]
    assert names[-2:] == ["guard_check", "compare_key"]


def test_a_trace_leads_into_another_assembly(rea, shop, tmp_path):
    folder = shutil.copytree(shop.parent, tmp_path / "app")
    (tmp_path / "Till.cs").write_text(
        "class Till { int Open(Shop.Box<string> box) { return box.Map(int.Parse) + Shop.Licence.Check(null); } }"
    )
    compile_csharp(folder / "Till.dll", tmp_path / "Till.cs", f"-r:{shop}")
    assert rea.path(folder, "Till.Open", "compare_key")[-1] == "compare_key"
    assert "Map<TResult>" in rea.path(folder, "Till.Open", "Shop.exe#Map")[-1]


def statuses(rea, left, right):
    compared = rea.data("compare-artifacts", left, right)
    return [(row["status"], row["name"]) for row in compared["functions"] if row["status"] != "unchanged"]


def test_a_changed_string_literal_is_a_change(rea, tmp_path):
    old = compile_csharp(tmp_path / "old.exe", SOURCES / "Shop.cs")
    new = compile_csharp(tmp_path / "new.exe", SOURCES / "Shop.cs", "-define:REWORDED")
    assert statuses(rea, old, new) == [("changed", "Shop.Program.Greeting()")]
    compared = rea.data("compare-functions", f"{old}#Greeting", f"{new}#Greeting")
    assert compared["status"] == "changed"
    assert "Welcome, friend" in str(compared["diff"])


def test_renumbered_tokens_are_no_change(rea, tmp_path):
    old = compile_csharp(tmp_path / "old.exe", SOURCES / "Shop.cs")
    new = compile_csharp(tmp_path / "new.exe", SOURCES / "Shop.cs", "-define:SHIFTED")
    assert (
        rea.data("read-data", old, "Boxed", "--length", 36)["items"][0]["hex"]
        != rea.data("read-data", new, "Boxed", "--length", 36)["items"][0]["hex"]
    )
    changes = statuses(rea, old, new)
    assert [status for status, _ in changes] == ["added", "added"]
    assert all("Earlier" in name for _, name in changes)
    assert rea.data("compare-functions", f"{old}#Boxed", f"{new}#Boxed")["status"] == "unchanged"


@pytest.mark.parametrize(("before", "after"), [("Level.Owner, typeof", "Level.Guest, typeof"), ("11, 13", "11, 17")])
def test_an_attribute_and_the_data_of_an_array_count_in_a_comparison(rea, tmp_path, before, after):
    old = compile_csharp(tmp_path / "old.exe", SOURCES / "Shop.cs")
    (tmp_path / "new.cs").write_text((SOURCES / "Shop.cs").read_text().replace(before, after))
    [(status, name)] = statuses(rea, old, compile_csharp(tmp_path / "new.exe", tmp_path / "new.cs"))
    assert (status, "Charge" in name) == ("changed", "Level" in before)


def library(folder, name, text):
    (folder / f"{name}.cs").write_text(text)
    return compile_csharp(folder / f"{name}.dll", folder / f"{name}.cs")


@pytest.mark.parametrize(
    "code",
    ['[Q("' + "a" * 1200 + '@")] void F() {}', "void F(int x = @) {}", 'void F(string x = "@") {}'],
    ids=["attribute", "number", "string"],
)
def test_a_long_attribute_and_a_default_value_count_in_a_comparison(rea, tmp_path, code):
    text = f"class Q : System.Attribute {{ public Q(string s) {{}} }} class P {{ {code} }}"
    old, new = (library(tmp_path, f"v{digit}", text.replace("@", digit)) for digit in "12")
    assert [(status, name[:3]) for status, name in statuses(rea, old, new)] == [("changed", "P.F")]


@pytest.mark.parametrize(
    ("code", "differs"),
    [
        ("class P { const int K = @; }", True),
        ("enum E { A = @ }", True),
        ('[System.Obsolete("@")] class P {}', True),
        ('class P { [System.Runtime.InteropServices.DllImport("lib@")] static extern void N(); }', True),
        ("class P { const int K = 5; int F() { return @; } }", False),
    ],
)
def test_a_changed_declaration_is_a_gap_in_a_comparison(rea, tmp_path, code, differs):
    old, new = (library(tmp_path, f"v{digit}", code.replace("@", digit)) for digit in "12")
    assert ("differs at 1 place" in str(rea.json("compare-artifacts", old, new)["coverage"])) == differs


def test_pseudocode_keeps_what_selects_a_member_or_a_type(rea, tmp_path):
    statements = [
        "((B)d).M(1);",
        "d.M(1);",
        "d.Only(s);",
        "O(this.f + base.f);",
        "O(((B)d).f);",
        "O((object)s);",
        "O(s);",
        "O((string)null);",
        "O((short)5);",
        "O((int)c);",
        "O((object)c);",
        "d.Only((uint)5);",
        "d.Only((short)5);",
        "d.Only((DayOfWeek)0);",
        "O(s + (int)c);",
    ]
    target = library(
        tmp_path,
        "names",
        "using System; class B { public int f; public void M(int x) {} public void Only(object o) {} }"
        "class D : B { new int f; new void M(int x) {}"
        + "".join(f"static void O({kind} x) {{}}" for kind in ("object", "string", "int", "short", "char"))
        + f"void Use(D d, string s, char c) {{ {' '.join(statements)} }} }}",
    )
    assert [line.strip() for line in rea.pseudocode(target, "Use").split("\n")[2:-1]] == statements


def test_a_type_is_used_where_it_is_made_or_is_a_type_argument(rea, tmp_path):
    target = library(
        tmp_path,
        "uses",
        "using System.Collections.Generic; class Thing {} class P { object Made() { return new Thing(); }"
        "object Listed() { return new List<Thing[]>(); } void Given() { G<Thing>(); } void G<T>() {} }",
    )
    text = rea.text("xrefs", target, "Thing")
    assert [name for name in ("Made", "Listed", "Given") if name not in text] == []


def test_many_unrelated_methods_of_one_name_are_no_damage(rea, tmp_path):
    classes = (f"class C{n} {{ public virtual void Run() {{}} void Go() {{ Run(); }} }}" for n in range(4000))
    target = library(tmp_path, "many", "".join(classes) + "class Last : C3999 { public override void Run() {} }")
    assert callees(rea, target, "C3999.Go") == {"C3999.Run()": None, "Last.Run()": "inferred"}


def test_an_analyst_names_a_method(rea, shop):
    rea.text("annotate", shop, '[{"function": "Greeting", "name": "banner", "comment": "shown at the start"}]')
    assert "banner" in callees(rea, shop, "Main")
    assert "banner()" in rea.pseudocode(shop, "Main")
    assert "Program.banner()" in rea.pseudocode(shop, "banner")
    assert "shown at the start" in rea.text("function", shop, "banner")


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    mark = ", ".join(map(str, BUNDLE_MARK))
    source = f"volatile struct {{ long at; unsigned char mark[32]; }} header = {{0, {{{mark}}}}};\n"
    return build_source(tmp_path_factory.mktemp("host"), "host.c", source + "int main() { return header.at; }").named


@pytest.mark.parametrize(("version", "packed"), [(1, []), (2, []), (6, []), (6, ["Shop.dll", "libguard.so"])])
def test_a_single_file_application_has_members(rea, shop, host, tmp_path, version, packed):
    files = {
        "Shop.dll": shop.read_bytes(),
        "libguard.so": shop.with_name("libguard.so").read_bytes(),
        "Shop.runtimeconfig.json": b"{}",
    }
    app = tmp_path / "app"
    app.write_bytes(bundle(host.read_bytes(), files, version, packed))
    overview = rea.data("analyze", app)
    assert (overview["format"], overview["main"]["name"]) == ("elf", "main")
    assert overview["dotnet"] == {"form": "single-file", "bundled_files": 3, "main_member": "Shop.dll"}
    members = rea.data("inspect-artifact", app, "--detail", "complete")["members"]
    assert {row["member"]: row["sha256"] for row in members if "!" not in row["member"]} == {
        name: sha256(content).hexdigest() for name, content in files.items()
    }
    assert "Welcome, guest" in rea.pseudocode(f"{app}!Shop.dll", "Greeting")
    assert rea.path(app, "Shop.dll#Main", "libguard.so#compare_key")[-1] == "compare_key"
    if not packed:
        assert rea.data("analyze", f"{app}!@{host.stat().st_size:#x}")["dotnet"]["assembly"] == "Shop"


def test_a_host_with_no_bundle_is_a_plain_program(rea, host):
    assert "dotnet" not in rea.data("analyze", host)


@pytest.mark.parametrize(
    ("source", "is_recognised"),
    [
        ('__attribute__((section("__managedcode"))) int managed(void) { return 1; }', True),
        ("int DotNetRuntimeDebugHeader = 1;", True),
        ('const char *words = "DotNetRuntimeDebugHeader __managedcode";', False),
    ],
)
def test_the_marks_of_native_aot_are_recognised(rea, tmp_path, source, is_recognised):
    """The programs are C with the same marks: no NativeAOT compiler is packaged."""
    overview = rea.data("analyze", build_source(tmp_path, "aot.c", source + "\nint main() { return 0; }").named)
    assert overview.get("dotnet") == ({"form": "native-aot"} if is_recognised else None)
    assert overview["main"]["name"] == "main"


def test_only_what_other_assemblies_can_use_is_exported(rea, shop):
    exports = [row["name"] for row in rea.data("search", shop, "--kind", "exports")["items"]]
    assert {"Shop.Licence.Check(string)", "Shop.Settings.Server"} <= set(exports)
    assert not any(word in name for name in exports for word in ("Greeting", "visits", "MoveNext"))
    assert "framework may call it" in rea.text("function", shop, "Dispose")
    assert "framework may call it" not in rea.text("function", shop, "Bulk.Total")
