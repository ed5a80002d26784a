"""Calls that leave one kind of code for another, and the tools on containers that hold bytecode."""

import shutil
from pathlib import Path

import pytest

from tests.support.android import build_apk, build_bundle, files_in, link_resources, manifest, write_zip
from tests.support.commands import output_of
from tests.support.containers import write_tree

JDK = Path(shutil.which("javac")).resolve().parents[1] / "include"
JNI_FLAGS = ["-shared", "-fPIC", "-I", JDK, "-I", JDK / "linux"]

JNI = r"""
#include <jni.h>
#include <unistd.h>
#define KEPT __attribute__((noinline, used))
static KEPT jint erase(void) { return unlink("/data/marmalade"); }
JNIEXPORT jint Java_com_example_Main_by_1name(JNIEnv *env, jobject self) { return erase() + 1; }
JNIEXPORT jint Java_com_example_Main_twice__I(JNIEnv *env, jobject self, jint n) { return n * 2; }
JNIEXPORT jint Java_com_example_Main_twice___3Ljava_lang_String_2(JNIEnv *env, jobject self, jobject s) { return 7; }
JNIEXPORT jint Java_com_example_Main_00024Inner_gr_000f6_000dfe(JNIEnv *env, jobject self) { return 9; }

static KEPT jint main_check(JNIEnv *env, jobject self, jint n) { return erase() + n; }
static KEPT jint store_check(JNIEnv *env, jobject self, jint n) { return n - 5; }
static KEPT jint late_check(JNIEnv *env, jobject self) { return 11; }
static KEPT int install(JNIEnv *env, const char *name, const JNINativeMethod *methods) {
  jclass found = (*env)->FindClass(env, name);
  return !found || (*env)->RegisterNatives(env, found, methods, 1) < 0;
}
JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *unused) {
  static const JNINativeMethod of_main[] = {{"check", "(I)I", main_check}};
  JNINativeMethod of_store[] = {{"check", "(I)I", store_check}};
  JNIEnv *env;
  if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_6) != JNI_OK) return -1;
  return install(env, "com/example/Main", of_main) || install(env, "com/example/util/Store", of_store) ? -1 : 0x10006;
}
JNIEXPORT void Java_com_example_Main_prepare(JNIEnv *env, jclass own) {
  static const JNINativeMethod later[] = {{"late", "()I", late_check}};
  (*env)->RegisterNatives(env, own, later, 1);
}
"""
JAVA = {
    "com/example/Main.java": """package com.example;
        public class Main {
          native int by_name(); native int twice(int n); native int twice(String[] s);
          native int check(int n); native int late(); native int absent();
          static class Inner { native int größe(); }
          void start() { com.example.util.Store.save(this); }
          public int audit() { return check(3); }
          static int alone() { return 4; }
          static int seed() { return 5; }
          static int reflect(java.lang.reflect.Method m) throws Exception { m.invoke(null); return 1; }
        }""",
    "com/example/util/Store.java": """package com.example.util;
        public class Store {
          static native int check(int n);
          public static String save(com.example.Main main) { main.audit(); return "quince jelly"; }
        }""",
}
ABIS = {"arm64-v8a": "aarch64-linux-gnu-gcc", "armeabi-v7a": "arm-linux-gnueabihf-gcc", "x86_64": "gcc"}


def compiled(path, source, *flags, compiler="gcc"):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = path.with_name(f"{path.name}.c")
    text.write_text(source)
    output_of(compiler, "-O2", *flags, "-o", path, text)
    text.unlink()
    return path


def paths(rea, target, start, goal, *flags):
    trace = rea.data("trace-call-path", target, start, "--goal", goal, *flags)
    assert trace["goal_status"] == "reached"
    return trace["paths"]


def names(path):
    return [step["name"] for step in path]


def users(rea, target, symbol):
    rows = rea.data("xrefs", target, symbol)["items"]
    return {(row["member"], row["function"]["name"]) for row in rows if row["kind"] == "call"}


@pytest.mark.parametrize(
    ("compiler", "level"),
    [("gcc", "-O0"), ("clang-19", "-O2"), ("aarch64-linux-gnu-gcc", "-O2"), ("arm-linux-gnueabihf-gcc", "-Os")],
)
def test_registered_methods_of_a_library(rea, tmp_path, compiler, level):
    library = compiled(tmp_path / "libx.so", JNI, level, *JNI_FLAGS, compiler=compiler)
    rows = map(str.split, output_of("llvm-nm-19", "--defined-only", library).splitlines())
    thumb_bit = 1 if compiler.startswith("arm") else 0
    address = {name: hex(int(value, 16) & ~thumb_bit) for value, _, name in rows}
    output_of("llvm-strip-19", library)
    hits = rea.data("search", library, "--kind", "exports")["items"]
    assert {(hit["value"], hit["address"], hit.get("confidence")) for hit in hits if hit["kind"] == "registered"} == {
        ("Lcom/example/Main;->check(I)I", address["main_check"], None),
        ("Lcom/example/util/Store;->check(I)I", address["store_check"], None),
        ("late()I", address["late_check"], "inferred"),
    }
    assert rea.data("function", library, "late")["function"]["address"] == address["late_check"]


@pytest.fixture(scope="module")
def apk(tmp_path_factory):
    root = tmp_path_factory.mktemp("jni")
    files = {
        f"lib/{abi}/libx.so": compiled(root / abi / "libx.so", JNI, *JNI_FLAGS, compiler=compiler)
        for abi, compiler in ABIS.items()
    }
    return build_apk(root / "app.apk", JAVA, files=files, second_dex=["com/example/util/"])


@pytest.mark.parametrize(
    ("method", "function"),
    [
        ("by_name", "Java_com_example_Main_by_1name"),
        ("twice(int)", "Java_com_example_Main_twice__I"),
        ("twice(String[])", "Java_com_example_Main_twice___3Ljava_lang_String_2"),
        ("größe", "Java_com_example_Main_00024Inner_gr_000f6_000dfe"),
        ("Main.check", "main_check"),
        ("Store.check", "store_check"),
        ("Main.late", "late_check"),
    ],
)
def test_a_native_method_leads_to_its_function(rea, apk, method, function):
    reply = rea.json("function", apk, method)
    assert reply["data"]["function"]["name"] == function


def test_a_path_runs_through_each_dex_file_into_each_abi(rea, apk):
    found = paths(rea, apk, "Main.start", "unlink")
    assert {path[3]["member"] for path in found} == {f"lib/{abi}/libx.so" for abi in ABIS}
    assert [step["member"] for step in found[0][:3]] == ["classes.dex", "classes2.dex", "classes.dex"]
    assert names(found[0])[3:] == ["main_check", "erase", "unlink"]
    assert f"{found[0][3]['at']}: invoke" in rea.text("trace-call-path", apk, "Main.start", "--goal", "unlink")
    assert "check" in found[0][3]["code"]
    for goal in ("Main.check", "erase"):
        assert "main_check" in names(paths(rea, apk, "Main.start", goal)[0])
    assert users(rea, apk, "x86_64/libx.so#main_check") == {("classes.dex", "com.example.Main.audit()")}
    callers = rea.data("trace-call-path", apk, "x86_64/libx.so#erase", "--direction", "callers")["functions"]
    assert "com.example.Main.start()" in names(callers)


def test_what_is_not_reached_in_an_app(rea, apk):
    def status(start):
        return rea.data("trace-call-path", apk, start, "--goal", "Main.seed")["goal_status"]

    assert (status("Main.alone"), status("Main.reflect")) == ("not_reached", "unknown")
    absent = rea.data("function", apk, "Main.absent")
    assert "Java_com_example_Main_absent" in absent["facet_availability"]["pseudocode"]["reason"]


def test_an_app_is_searched_and_annotated_as_one_program(rea, apk):
    [hit] = rea.data("search", apk, "--pattern", "quince jelly")["items"]
    assert (hit["member"], names(hit["used_by"])) == ("classes2.dex", ["com.example.util.Store.save(Main)"])
    rea.data("annotate", apk, '[{"function": "classes2.dex#Store.save", "name": "keep"}]')
    assert rea.data("function", apk, "keep")["function"]["address"] == hit["used_by"][0]["address"]
    assert names(rea.data("annotate", apk, "[]")["annotations"]) == ["keep"]
    assert "Store.save" in rea.data("function", f"{apk}!classes2.dex", "save")["function"]["name"]
    assert "#app" not in rea.text("trace-feature", apk, "quince jelly") + rea.text("xrefs", apk, "keep")
    assert "machine code" in rea.error("emulate-function", apk, "Main.alone")["message"]


def test_undo_takes_back_the_newest_batch_of_any_program_in_an_app(rea, apk):
    library = f"{apk}!lib/x86_64/libx.so"
    for function, name in [("Main.alone", "first"), ("x86_64/libx.so#erase", "second"), ("Main.seed", "third")]:
        rea.data("annotate", apk, f'[{{"function": "{function}", "name": "{name}"}}]')
    assert "lib/x86_64/libx.so" in rea.json("annotate", apk, "[]")["coverage"]["gaps"][0]
    assert rea.data("function", apk, "Main.first")["function"]["name"] == "first"
    assert rea.error("function", apk, "Store.first")["code"] == "not_found"
    for standing in (["first", "second"], ["first"], []):
        rea.data("annotate", apk, '[{"undo": true}]')
        assert [
            name for at in (apk, library) for name in names(rea.data("annotate", at, "[]")["annotations"])
        ] == standing
    assert rea.error("annotate", apk, '[{"undo": true}]')["code"] == "not_found"


def test_an_app_with_one_library_and_kotlin_s_metadata(rea, apk, tmp_path):
    files = {name: data for name, data in files_in(apk).items() if not name.startswith("lib/arm")}
    files["kotlin/kotlin.kotlin_builtins"] = bytes.fromhex("00000003 00000001 00000000 00000007 0af4160a") + b"kotlin"
    app = tmp_path / "one.apk"
    write_zip(app, files)
    assert rea.json("inspect-artifact", app)["coverage"]["gaps"] == []
    note = f"// member: lib/x86_64/libx.so; the Dalvik code is at {app}!classes.dex\n"
    assert rea.text("decompile", app).startswith(note)
    assert "// member" not in rea.text("decompile", app, "erase")


def split_apart(apk, folder, package="com.example"):
    """A base with the first DEX file, and a split with the rest."""
    files = files_in(apk)
    rest = {"classes.dex": files["classes2.dex"], "lib/x86_64/libx.so": files["lib/x86_64/libx.so"]}
    parts = {"base.apk": ("", {"classes.dex": files["classes.dex"]}), "more.apk": ('split="more"', rest)}
    for name, (attributes, members) in parts.items():
        linked = link_resources(folder / name, manifest(package=package, attributes=attributes))
        yield name, write_zip(folder / f"{name}.zip", files_in(linked) | members).read_bytes()


def test_splits_and_bundles_are_one_app_and_two_apps_stay_apart(rea, apk, tmp_path):
    own = dict(split_apart(apk, tmp_path / "own"))
    other = dict(split_apart(apk, tmp_path / "other", "org.other"))
    packed = write_zip(tmp_path / "app.apks", {f"splits/{name}": content for name, content in own.items()})
    for target in (write_tree(tmp_path / "beside", own), packed, build_bundle(tmp_path / "app.aab", apk)):
        assert paths(rea, target, "Main.start", "unlink")
    mixed = write_tree(tmp_path / "mixed", {"base.apk": own["base.apk"], "more.apk": other["more.apk"]})
    assert rea.data("trace-call-path", mixed, "Main.start", "--goal", "unlink")["goal_status"] != "reached"
    two = write_tree(tmp_path / "two", {"a.apk": own["base.apk"], "b.apk": other["base.apk"]})
    candidates = rea.error("function", two, "Main.alone")["details"]["candidates"]
    assert [rea.data("function", two, one)["function"]["member"] for one in candidates] == [
        "a.apk!classes.dex",
        "b.apk!classes.dex",
    ]


def test_a_method_that_moves_to_another_dex_file_is_unchanged(rea, apk, tmp_path):
    sources = {name: text.replace("quince", "medlar") for name, text in JAVA.items()}
    newer = build_apk(tmp_path / "newer.apk", sources)
    [row] = rea.data("compare-artifacts", apk, newer)["functions"]
    assert (row["name"], row["differs"], row["member"]) == (
        "com.example.util.Store.save(Main)",
        ["strings"],
        "classes.dex",
    )


CALC = """
#include <stdio.h>
__attribute__((noinline)) static int erase(void) { return remove("marmalade"); }
int calc_wipe(int n) { return erase() + n; }
int greetW(void) { return 2; }
"""
CORE = """
using System.Runtime.InteropServices;
namespace Core { public class Engine {
  [DllImport("calc", EntryPoint = "calc_wipe")] public static extern int Wipe(int n);
  [DllImport("calc", CharSet = CharSet.Unicode)] static extern int greet();
  public static int Run(int n) { return Wipe(n); }
  public static int Run(string s) { return greet(); }
} }"""
APP = """class Program {
  static int Main() { return Core.Engine.Run(3); }
  static int Direct() { return Core.Engine.Wipe(1); }
  static int Greet() { return Core.Engine.Run("x"); }
}"""


def assembly(folder, name, source, *flags):
    text = folder.parent / f"{name}.cs"
    text.write_text(source)
    output_of("mcs", f"-target:{'library' if name.endswith('.dll') else 'exe'}", f"-out:{folder / name}", *flags, text)
    return folder / name


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """App.exe was built against Facade.dll, which now only forwards to Core.dll."""
    folder = tmp_path_factory.mktemp("dotnet") / "app"
    compiled(folder / "runtimes/linux-x64/native/libcalc.so", CALC, "-shared", "-fPIC")
    compiled(folder / "runtimes/win-x64/native/calc.dll", CALC, "-shared", compiler="x86_64-w64-mingw32-gcc")
    compiled(folder / "elsewhere/libcalc.so", "int calc_wipe(int n) { return n; }", "-shared", "-fPIC")
    assembly(folder, "App.exe", APP, f"-r:{assembly(folder, 'Facade.dll', CORE)}")
    forwarder = "[assembly: System.Runtime.CompilerServices.TypeForwardedTo(typeof(Core.Engine))]"
    assembly(folder, "Facade.dll", forwarder, f"-r:{assembly(folder, 'Core.dll', CORE)}")
    return folder


def test_a_path_runs_through_a_forwarder_and_a_platform_invoke(rea, published):
    found = paths(rea, published, "Program.Main", "remove")
    assert {tuple(step["member"] for step in path[:3]) for path in found} == {
        ("App.exe", "Core.dll", "runtimes/linux-x64/native/libcalc.so"),
        ("App.exe", "Core.dll", "runtimes/win-x64/native/calc.dll"),
    }
    assert names(paths(rea, published, "Program.Direct", "Engine.Wipe")[0])[1:] == ["calc_wipe"]
    last = paths(rea, published, "Program.Greet", "win-x64/native/calc.dll#greetW")[0][-1]
    assert last["confidence"] == "inferred"


def test_users_in_other_assemblies(rea, published):
    assert users(rea, published, "Engine.Run(int)") == {("App.exe", "Program.Main()")}
    expected = {("App.exe", "Program.Direct()"), ("Core.dll", "Core.Engine.Run(int)")}
    assert users(rea, published, "linux-x64/native/libcalc.so#calc_wipe") == expected
    assert users(rea, published, "elsewhere/libcalc.so#calc_wipe") == set()
    assert len(rea.error("function", published, "Engine.Run")["details"]["candidates"]) == 2
    hits = rea.data("search", published, "--pattern", "Core.Engine.Run")["items"]
    assert {hit["member"] for hit in hits} == {"App.exe", "Core.dll"}


def test_a_platform_invoke_says_where_it_leads(rea, published):
    assert rea.data("function", published, "Engine.Wipe")["function"]["name"] == "calc_wipe"
    alone = rea.data("function", published / "Core.dll", "Wipe")
    assert "calc_wipe in the native library calc" in alone["facet_availability"]["pseudocode"]["reason"]
    assert names(alone["callers"]) == ["Core.Engine.Run(int)"]


def test_an_assembly_that_does_not_declare_a_name_is_not_analysed(rea, published, tmp_path):
    def cache_size():
        return sum(file.stat().st_size for file in (rea.home / "cache").rglob("*") if file.is_file())

    library = Path("/usr/lib/mono/4.5/mscorlib.dll")
    folder = write_tree(tmp_path / "sdk", {file.name: file.read_bytes() for file in (library, published / "Core.dll")})
    rea.data("function", folder, "Engine.Run(int)")
    before = cache_size()
    rea.data("function", folder, "String.IsNullOrEmpty")
    assert cache_size() - before > library.stat().st_size


def test_obfuscated_names_are_taken_back_in_a_container(rea, published, tmp_path):
    content = (
        (published / "Core.dll").read_bytes().replace(b"\0Engine\0", b"\0a#b!`\x01\0").replace(b"\0Run\0", b"\0$ <\0")
    )
    folder = write_tree(tmp_path / "app", {"Core.dll": content, "App.exe": (published / "App.exe").read_bytes()})
    hits = [hit for hit in rea.data("search", folder, "--kind", "functions")["items"] if "a#b" in hit["name"]]
    assert len(hits) == 3
    for hit in hits:
        for name in (hit["name"], f"Core.dll#{hit['name']}"):
            assert rea.data("function", folder, name)["function"]["address"] == hit["address"]
            assert rea.data("xrefs", folder, name)["symbol"]["address"] == hit["address"]


def test_names_are_taken_back_as_the_code_spells_them(rea, tmp_path):
    source = """class G<X> { public static int n; public void M(X x) {} public void M(X x, bool b) {} }
        class G<X, Y> { public void M(X x) {} }
        struct S {}
        class T {
          static S Run(G<int> g, string s) {
            g.M(G<int>.n + int.Parse(string.Concat(s, s)));
            return System.Activator.CreateInstance<S>();
          }
        }"""
    (tmp_path / "out").mkdir()
    library = assembly(tmp_path / "out", "Spelled.dll", source)
    for spelled in (
        "G<int>.M(int)",
        "G<int>.n",
        "System.Activator.CreateInstance<S>()",
        "int.Parse(string)",
        "string.Concat(string, string)",
    ):
        assert "T.Run(G<int>, string)" in [
            row["function"]["name"] for row in rea.data("xrefs", library, spelled)["items"]
        ]
    assert rea.data("function", library, "G<int, G<S>>.M(int)")["function"]["name"] == "G<X, Y>.M(X)"
    assert rea.error("function", library, "G<int>.M(int, string)")["code"] == "not_found"


def test_a_finding_about_an_app_is_reported(rea, apk):
    record = rea.json("function", apk, "Store.save")["evidence_id"]
    rea.data("record-finding", "It names a jelly", f'[{{"evidence_id": "{record}", "quote": "quince jelly"}}]')
    assert "main.audit()" in rea.text("report", apk, "--format", "markdown")


def test_javascript_leads_into_a_module(rea, tmp_path):
    script = """const fs = require("fs");
        const bytes = fs.readFileSync(__dirname + "/calc.wasm");
        const { exports: calc } = new WebAssembly.Instance(new WebAssembly.Module(bytes));
        function total(n) { return calc.sum(n); }"""
    folder = write_tree(tmp_path / "package", {"index.js": script.encode()})
    (tmp_path / "calc.wat").write_text("""(module
        (func $inner (result i32) i32.const 4)
        (func $outer (export "sum") (result i32) call $inner))""")
    output_of("wat2wasm", "--debug-names", tmp_path / "calc.wat", "-o", folder / "calc.wasm")
    [path] = paths(rea, folder, "total", "inner")
    assert [step["member"] for step in path] == ["index.js", "calc.wasm", "calc.wasm"]
    for name in ("total", "inner"):
        assert "machine code" in rea.error("emulate-function", folder, name)["message"]
    assert users(rea, folder, "calc.wasm#outer") == {("index.js", "total")}
