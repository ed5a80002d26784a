"""The tools on an app with two DEX files, resources and a native library."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.android import build_apk, build_dex, files_in, manifest, write_zip
from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.dex import assemble, disagreements, dumped_methods, smali_class, smali_method

SOURCES = {
    "com/example/Main.java": """
        package com.example;
        import android.view.View;
        public class Main extends Screen implements View.OnClickListener {
          @Override protected void onCreate(android.os.Bundle state) {
            super.onCreate(state);
            setTitle(R.string.greeting);
            inherited();
            new View(this).setOnClickListener(this);
            if (Vault.check("open sesame")) Vault.token(4);
          }
          public void onClick(View view) { startActivity(new android.content.Intent(this, Other.class)); }
          void later() { runOnUiThread(() -> Shapes.fromLambda()); }
          void elsewhere() { new Thread(new Runnable() { public void run() { Shapes.fromThread(); } }).start(); }
          private void unused() {}
        }""",
    "com/example/Screen.java": "package com.example; class Screen extends android.app.Activity { void inherited() {} }",
    "com/example/Other.java": """
        package com.example;
        public class Other extends android.app.Activity { protected void onResume() { super.onResume(); } }""",
    "com/example/Vault.java": """
        package com.example;
        class Vault {
          static { System.loadLibrary("shop"); }
          static native boolean check(String key);
          static native int token(int seed);
        }""",
    "com/example/Shapes.java": """
        package com.example;
        import java.lang.annotation.*;
        class Shapes {
          @Retention(RetentionPolicy.RUNTIME) @interface Get { String value(); }
          interface Api { @Get("/v1/orders") String orders(); }
          interface Shape { int area(); }
          static class Square implements Shape { public int area() { return 4; } }
          static class Base { public int area() { return 0; } }
          static class Circle extends Base implements Shape {}
          static class Stranger { public int area() { return 9; } }
          static int count;
          static int measure(Shape shape) { count++; return shape.area(); }
          static String order(Api api) { return api.orders(); }
          static void fromLambda() {}
          static void fromThread() {}
          static void take(float ratio, boolean flag, char letter, Object object, double wide, long big) {}
          static void constants() { take(1.5f, true, 'x', null, -0.25, 1L << 40); }
          static int[] table() { return new int[] {3, -1, 70000, 4, 5, 6}; }
          static int total(int[] values) {
            int sum = 0;
            for (int at = 0; at < values.length; at++) sum += 10 - values[at];
            return sum;
          }
          static int parse(String text) {
            try { return Integer.parseInt(text); } catch (NumberFormatException error) { return -1; }
          }
        }""",
}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    include = Path(shutil.which("javac")).resolve().parents[1] / "include"
    flags = ["-O2", "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux"]
    output_of("gcc", *flags, FIXTURES / "dalvik/shop.c", "-o", folder / "libshop.so")
    return build_apk(
        folder / "shop.apk",
        SOURCES,
        manifest_text=manifest('<activity android:name=".Main"/><activity android:name=".Other"/>'),
        resources={"values/strings.xml": '<resources><string name="greeting">Welcome, shopper</string></resources>'},
        files={"lib/x86_64/libshop.so": folder / "libshop.so"},
        second_dex=["com/example/Shapes"],
    )


def callees(rea, target, function):
    rows = rea.data("function", target, function)["callees"]
    return {row["name"]: (row.get("kind"), row.get("confidence")) for row in rows}


def test_each_dex_file_of_the_app_is_listed_as_dexdump_lists_it(serve, app, tmp_path):
    for name in ("classes.dex", "classes2.dex"):
        (dex := tmp_path / name).write_bytes(files_in(app)[name])
        assert disagreements(serve("--structured"), dex, dumped_methods(dex)) == []


@pytest.mark.parametrize(("method", "goal"), [("check(String)", "weigh_key"), ("token(int)", "mix_seed")])
def test_one_trace_goes_from_an_activity_through_jni_to_c(rea, app, method, goal):
    path = rea.path(app, "Main.onCreate", goal)
    assert path[0] == "com.example.Main.onCreate(Bundle)"
    assert path[-2:] == ["Java_com_example_Vault_check" if goal == "weigh_key" else "hidden_token", goal]


def test_calls_resolve_through_superclasses_and_run_static_initialisers(rea, app):
    found = callees(rea, app, "Main.onCreate")
    assert found["com.example.Screen.inherited()"] == (None, None)
    assert found["android.app.Activity.setTitle(int)"] == (None, None)
    assert found["com.example.Vault.<clinit>()"] == (None, "inferred")


def test_an_interface_call_lists_only_the_classes_that_implement_it(rea, app):
    assert callees(rea, app, "measure") == {
        "com.example.Shapes$Shape.area()": (None, None),
        "com.example.Shapes$Square.area()": (None, "inferred"),
        "com.example.Shapes$Base.area()": (None, "inferred"),
    }
    assert "1 indirect call unresolved" in rea.json("function", app, "order")["coverage"]["gaps"]


def test_a_candidate_past_the_bound_is_not_said_to_have_no_callers(rea, tmp_path):
    call = smali_method("static call(LBase;)V", "invoke-virtual {p0}, LBase;->f()V\nreturn-void")
    classes = [smali_class(f"LSub{number};", smali_method("f()V"), parent="LBase;") for number in range(10, 30)]
    dex = assemble(tmp_path / "many.dex", smali_class("LBase;", smali_method("f()V"), call), *classes)
    apk = write_zip(tmp_path / "many.apk", {"classes.dex": dex})
    assert len(callees(rea, dex, "call")) == 17
    assert rea.data("trace-call-path", apk, "call", "--goal", "Sub29.f")["goal_status"] == "unknown"


def test_lambdas_anonymous_classes_listeners_and_intents_lead_to_their_bodies(rea, app):
    assert rea.path(app, "Main.later", "fromLambda")[-1] == "com.example.Shapes.fromLambda()"
    assert rea.path(app, "Main.elsewhere", "fromThread")[1] == "com.example.Main$1.run()"
    assert callees(rea, app, "Main.onCreate")["com.example.Main.onClick(View)"] == ("callback", "inferred")
    assert callees(rea, app, "Main.onClick")["com.example.Other.onResume()"] == ("callback", "inferred")


def test_a_lambda_that_was_not_desugared_leads_to_its_body(rea, tmp_path):
    source = "class A { static Runnable make(int n) { return () -> work(n); } static void work(int n) {} }"
    dex = build_dex(tmp_path, {"A.java": source}, "--no-desugaring")
    assert rea.path(dex, "A.make", "work")[1] == "A.lambda$make$0(int)"
    assert "lambda$make$0, n)" in rea.pseudocode(dex, "A.make")


def test_what_the_framework_calls_is_not_said_to_have_no_callers(rea, app):
    def coverage(function):
        return rea.json("function", app, function, "--facets", '["callers"]')["coverage"]["status"]

    assert [coverage(name) for name in ("Main.onCreate", "Main.<init>", "Vault.<clinit>")] == ["partial"] * 3
    assert coverage("Main.unused") == "complete"
    assert rea.data("trace-call-path", app, "Main.later", "--goal", "Main.onClick")["goal_status"] == "unknown"


def test_resources_are_named_and_their_text_is_found(rea, app):
    dossier = rea.data("function", app, "Main.onCreate")
    assert any(row["text"].endswith(", R.string.greeting") for row in dossier["assembly"])
    assert "setTitle(R.string.greeting)" in rea.pseudocode(app, "Main.onCreate")
    hits = rea.data("search", app, "--kind", "strings", "--pattern", "shopper")["items"]
    assert "com.example.Main.onCreate(Bundle)" in [user["name"] for hit in hits for user in hit["used_by"] or []]


def test_the_text_of_an_annotation_belongs_to_its_method(rea, app):
    [hit] = rea.data("search", app, "--kind", "strings", "--pattern", "/v1/orders")["items"]
    assert [user["name"] for user in hit["used_by"]] == ["com.example.Shapes$Api.orders()"]
    assert '@Shapes$Get("/v1/orders")' in rea.pseudocode(app, "orders")


def test_a_field_has_its_reads_and_writes(rea, app):
    assert sorted(row["kind"] for row in rea.data("xrefs", app, "Shapes.count")["items"]) == ["read", "write"]


def test_an_interface_is_referred_to_by_the_classes_that_implement_it(rea, app):
    holders = {row["within"] for row in rea.data("xrefs", app, "com.example.Shapes$Shape")["items"]}
    assert holders == {"com.example.Shapes$Square", "com.example.Shapes$Circle"}


@pytest.mark.parametrize(
    ("function", "parts"),
    [
        ("constants", ["take(1.5f, true, 'x', null, -0.25, "]),
        ("table", ["new int[] {", "3, -1, "]),
        ("total", ["int sum = 0;", "at < values.length", "10 - values[at]"]),
        ("parse", ["try {", "Integer.parseInt(text)", "catch (NumberFormatException ", "return -1;"]),
    ],
)
def test_pseudocode_has_the_types_and_names_of_the_source(rea, app, function, parts):
    text = rea.pseudocode(app, f"Shapes.{function}")
    assert [part for part in parts if part not in text] == [], text


def test_a_new_name_shows_in_the_callers(rea, app):
    rea.text("annotate", app, json.dumps([{"function": "Screen.inherited", "name": "prepare"}]))
    assert "prepare()" in rea.pseudocode(app, "Main.onCreate")


def greeter(literal="hello", initial="https://one.example"):
    body = f"""const-string v0, "{literal}"
        sget-object v1, Lp/Greeter;->home:Ljava/lang/String;
        invoke-static {{v0, v1}}, Lp/Sink;->take(Ljava/lang/String;Ljava/lang/String;)V
        return-void"""
    field = f'.field static home:Ljava/lang/String; = "{initial}"'
    return smali_class("Lp/Greeter;", field, smali_method("static greet()V", body))


SINK = smali_class("Lp/Sink;", smali_method("static take(Ljava/lang/String;Ljava/lang/String;)V"))
FILLER = smali_class("La/Filler;", ".field a:I", smali_method("static a(J)V", 'const-string v0, "a"\nreturn-void'))


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    return write_zip(folder / "first.apk", {"classes.dex": assemble(folder / "one.dex", greeter(), SINK)})


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ([[greeter(literal="hellO"), SINK]], "changed"),
        ([[greeter(initial="https://two.example"), SINK]], "changed"),
        ([[greeter().replace("const-string", "const-string/jumbo"), SINK, FILLER]], "unchanged"),
        ([[SINK, FILLER], [greeter()]], "unchanged"),
    ],
    ids=["literal", "static-value", "renumbered", "moved"],
)
def test_comparison_goes_by_meaning_and_not_by_numbering(rea, first_build, tmp_path, files, status):
    names = ["classes.dex", "classes2.dex"]
    members = {name: assemble(tmp_path / name, *classes) for name, classes in zip(names, files, strict=False)}
    second = write_zip(tmp_path / "second.apk", members)
    assert rea.data("compare-functions", f"{first_build}#greet", f"{second}#greet")["status"] == status
    rows = rea.data("compare-artifacts", first_build, second)["functions"]
    changed = [row["name"] for row in rows if row["status"] not in ("unchanged", "added")]
    assert changed == (["p.Greeter.greet()"] if status == "changed" else [])
