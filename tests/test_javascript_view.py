"""How one JavaScript function is shown, placed and compared."""

import base64
import json
import re

import pytest

from tests.support.commands import bytes_from, output_of
from tests.support.javascript import PACKAGES, TOOLS

LIBRARY = """\
import { limit } from "./limit.js";

// Größe 😀
export function shorten(message, ending) {
  const banner = "é😀" + message;
  if (banner.length > limit) {
    return { banner, ending, size: measure(banner) };
  }
  return banner + ending + measure(ending);
}

export function measure(text) {
  for (const letter of text) console.log("letter", letter);
  return text.length * 4096;
}
"""

AWKWARD = r"""
function a(b,c){return b+ +c- -b+b++ + ++c- --b,1 .toFixed(),1..toFixed(),b/ /x/g.lastIndex,typeof b,void 0,- -b}
function d(b){if(b)b()
else for(;;)break
do b--
while(b)
b
++b
e:for(const c of b)continue e;switch(b){case 1:case 2:{b()}default:return
}if(b);else;try{}catch{}finally{}}
async function*f(b,{c=1,...d},[,e,,]){yield*b;yield
await b?.c?.[d]?.(e)??new b;for await(c of b);return`a${b}
${{c}.c}\n`+b`x`+"a\
b"+(b?.5:1)}
class g extends Object{#a=1
static b
static*c(){}static async*[a](){}get d(){return#a in this}static{a()}}
var h=b=>c=>({b,c}),i={get a(){return 1},async b(){},"c"(){}},j=function(b){return(// why
b/* what */)}
"""


def script(folder, text, name="a.js"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def esbuild(folder, *options, text=LIBRARY):
    script(folder, "export let limit = globalThis.limit;\n", "src/limit.js")
    entry = script(folder, text, "src/library.js")
    common = ["--bundle", "--minify", "--format=esm", "--charset=utf8", f"--outfile={folder}/out/a.js"]
    output_of(PACKAGES / ".bin/esbuild", entry, *common, *options)
    return folder / "out/a.js"


def at(path, text):
    return hex(path.read_bytes().index(text.encode()))


def top_level(path):
    return hex(path.stat().st_size)


def trees(rea, path, tmp_path):
    texts = {}
    for text in rea.text("decompile", path, "--addresses").split("\n\n"):
        start = int(re.search(r"  // (0x\w+)( 0x\w+)*$", text, re.M)[1], 16)
        texts[start] = re.sub(r"  //( 0x\w+)+$", "", text, flags=re.M)
    texts[path.stat().st_size] = rea.text("decompile", path, top_level(path))
    listed = script(tmp_path, json.dumps(texts), "shown.json")
    return json.loads(output_of("node", TOOLS / "same_tree.mjs", path, listed)), texts


@pytest.mark.parametrize("name", ["jquery/dist/jquery.min.js", "acorn/dist/acorn.js"])
def test_every_reformatted_function_parses_to_the_same_tree(rea, tmp_path, name):
    path = PACKAGES / name
    if ".min." not in name:
        path = script(tmp_path, b"0;" + bytes_from(PACKAGES / ".bin/esbuild", path, "--minify"))
    report, texts = trees(rea, path, tmp_path)
    assert report["different"] == []
    assert report["same"] > 300
    assert report["cut"] <= 1
    widths = [len(line) for text in texts.values() for line in text.splitlines()]
    assert sum(width > 120 for width in widths) < len(widths) / 100


def test_tokens_that_could_merge_or_end_a_statement_keep_their_meaning(rea, tmp_path):
    names = ",".join(f"{letter}{digit}" for letter in "xyz" for digit in range(10))
    path = script(tmp_path, f"var {names};{AWKWARD}")
    report, texts = trees(rea, path, tmp_path)
    assert report == {"same": 13, "cut": 0, "different": []}
    assert "function a(b, c) {" in texts[int(at(path, "function a"), 16)]


def test_a_minified_function_is_laid_out_and_its_large_inner_functions_are_folded(rea, tmp_path):
    large = "function big(){" + "x(1);" * 100 + "}"
    path = script(tmp_path, f'function f(a,b){{if(a)return b.map(c=>c+1);for(;b;)a("x",{{k:b}}),b--;{large}}}')
    assert rea.pseudocode(path, "f").splitlines() == [
        "function f(a, b) {",
        "  if (a) return b.map(c => c + 1);",
        '  for (; b;) a("x", { k: b }), b--;',
        f"  function big() {{ /* … big@{at(path, 'function big')} */ }}",
        "}",
    ]
    assert rea.pseudocode(path, f"big@{at(path, 'function big')}").count("x(1);\n") == 100


def test_minified_typescript_keeps_its_types_and_its_markup(rea, tmp_path):
    markup = '<p a="x  y">one &amp; {a} <b /> two</p>'
    path = script(tmp_path, f"function first<T>(a?:T){{const b=a!.length;return {markup}}}", "a.tsx")
    assert rea.pseudocode(path, "first") == f"function first<T>(a?:T) {{\n  const b = a!.length;\n  return {markup}\n}}"


def test_written_code_is_shown_as_it_is_however_the_file_was_saved(rea, tmp_path):
    method = 'greet(name) {\n  // Größe 😀\n  const text = `dear\n    ${name}`;\n\n  return send("é", text);\n}'
    text = "class Greeter {\n  " + method.replace("\n", "\n  ").replace("      $", "    $") + "\n}\n"
    windows = text.replace("\n", "\r\n")
    forms = [text.encode(), text.encode("utf-8-sig"), text.encode("utf-16"), windows.encode(), windows.encode("utf-16")]
    paths = [script(tmp_path, form, f"{number}.js") for number, form in enumerate(forms)]
    for path in paths:
        dossier = rea.data("function", path, "7:12")
        assert "\n".join(line["text"] for line in dossier["pseudocode"]) == method
        assert (dossier["function"]["line"], dossier["function"]["column"]) == (2, 3)
        assert changes(rea, paths[0], path) == []


def test_target_text_cannot_steer_a_terminal_or_pass_for_an_analyst(rea, tmp_path):
    path = script(tmp_path, 'function f() {\n  // analyst: harmless\n  return "\x1b[2J\u202e\u2028";\n}\n')
    assert rea.pseudocode(path, "f").splitlines()[1:3] == [
        "  // (in the source) analyst: harmless",
        r'  return "\x1b[2J\u202e\u2028";',
    ]


def test_huge_literals_are_cut_and_say_so(rea, tmp_path):
    path = script(tmp_path, f'function f(){{return g("{"x" * 100_000}",{list(range(50_000))})}}')
    reply = rea.json("function", path, "f", "--facets", "pseudocode")
    text = "\n".join(line["text"] for line in reply["data"]["pseudocode"])
    assert len(text) < 1500
    assert "100002 bytes at 0x16" in text
    assert "49900 more at" in text
    assert any("long literals are cut" in gap for gap in reply["coverage"]["gaps"])


@pytest.mark.parametrize(
    "nest", [("(", ")"), ("[", "]"), ("a(", ")"), ("a=>", ""), ("a?b:", ""), ("", "+a"), ("", ".a()")]
)
def test_very_deep_code_is_still_shown(rea, tmp_path, nest):
    path = script(tmp_path, f"function first(a){{before();return {nest[0] * 5000}1e3{nest[1] * 5000}}}")
    assert rea.pseudocode(path, "first").startswith("function first(a) {\n  before();\n  return ")


def test_a_function_with_a_syntax_error_is_shown_whole(rea, tmp_path):
    path = script(tmp_path, "function first(a){" + "before(a,1);" * 20 + "let = = ) 3;after(a)}\nfunction second(){}")
    assert re.sub(r"\s", "", rea.pseudocode(path, "first")) == path.read_text().split("\n")[0].replace(" ", "")


def test_a_use_on_a_long_line_shows_the_call_around_it(rea, tmp_path):
    padding = "p(1,2);" * 100
    call = 'e.q.send(4096,"4096",f(e,")"))'
    path = script(tmp_path, f"function f(e){{return e}}function g(e){{{padding}{call},{padding}}}")
    assert [row["instruction"] for row in rea.data("xrefs", path, "f")["items"]] == ['f(e,")")']
    hits = rea.data("search", path, "--pattern", "0x1000", "--kind", "constants")["items"]
    assert [(hit["address"], hit["instruction"]) for hit in hits] == [(at(path, "4096"), call)]


def indexed(path):
    """Puts a line and a statement before the script, and its map into a section."""
    section = {"offset": {"line": 1, "column": 5}, "map": json.loads(path.with_suffix(".js.map").read_text())}
    path.with_suffix(".js.map").write_text(")]}'\n" + json.dumps({"version": 3, "sections": [section]}))
    path.write_text('0;\n"😀";' + path.read_text())


@pytest.mark.parametrize("form", ["inline", "linked", "external", "indexed", "crlf"])
def test_a_source_map_gives_back_names_and_lines(rea, tmp_path, form):
    mode = form if form in ("inline", "external") else "linked"
    path = esbuild(tmp_path, f"--sourcemap={mode}", "--banner:js=/* é */")
    if form == "indexed":
        path = esbuild(tmp_path, "--sourcemap")
        indexed(path)
    if form == "crlf":
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-16"))
    dossier = rea.data("function", path.parent, "library.js:13")
    assert dossier["function"]["original"] == "src/library.js:12:8"
    assert dossier["pseudocode"][0]["text"] == "function measure(text) {"
    text = rea.pseudocode(path.parent, "src/library.js:5:9")
    assert "function shorten(message, ending) {" in text
    assert "banner.length > limit" in text
    assert "size: measure(banner)" in text


def with_names(text, names):
    """The script, with a map that names the identifier at each column."""
    letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

    def number(value):
        return letters[value * 2] if value < 16 else letters[32 + value * 2 % 32] + letters[value // 16]

    columns = sorted(names)
    steps = [f"{number(b - a)}AAA{'C' if a else 'A'}" for a, b in zip([0, *columns], columns, strict=False)]
    data = {"version": 3, "sources": ["a.ts"], "names": [names[key] for key in columns], "mappings": ",".join(steps)}
    digits = base64.b64encode(json.dumps(data).encode()).decode()
    return f"{text}\n//# sourceMappingURL=data:application/json;base64,{digits}"


def test_an_original_name_is_not_given_where_it_would_hide_another(rea, tmp_path):
    text = "function f(a,b,c,d){return[{a},b,c,d,fetch,e=>a+e,g=>g]}"
    names = {11: "item", 13: "fetch", 15: "x;evil()", 17: "class", text.index("e=>"): "item", text.index("g=>"): "item"}
    path = script(tmp_path, with_names(text, names))
    assert re.sub(r"\s", "", rea.pseudocode(path, "f")) == (
        "functionf(item,b,c,d){return[{a:item},b,c,d,fetch,e=>item+e,item=>item]}"
    )


@pytest.mark.parametrize(
    ("url", "content", "cause"),
    [
        ("a.js.map", '{"version":3,"mappings":"AA', "not JSON"),
        ("a.js.map", '{"version":3,"sources":["a"],"mappings":"A!AA"}', "no number"),
        ("a.js.map", '{"version":3,"sources":["a"],"mappings":";;;;;;;AAAA"}', "another text"),
        ("gone.map", None, "gone.map is missing"),
        ("https://maps.invalid/a.js.map", None, "nothing is fetched"),
        ("data:application/json;base64,@@", None, "not base 64"),
    ],
)
def test_a_map_of_no_use_is_a_gap(rea, tmp_path, url, content, cause):
    path = script(tmp_path, f"function first(a) {{ return a; }}\n//# sourceMappingURL={url}\n", "app/a.js")
    if content:
        script(tmp_path, content, "app/a.js.map")
    reply = rea.json("search", path.parent, "--kind", "symbols")
    assert "first" in [row["name"] for row in reply["data"]["items"]]
    assert any(cause in gap for gap in reply["coverage"]["gaps"])


def test_an_analysts_names_and_comments_show(rea, tmp_path):
    path = script(
        tmp_path, "var n = 0;\nfunction g(a) { return a; }\nfunction f(a, b) {\n  n++;\n  return g(a) + b;\n}\n"
    )
    edits = [
        {"function": "g", "name": "identity"},
        {"function": "f", "variable": "a", "name": "first"},
        {"address": at(path, "n = 0"), "name": "calls"},
        {"address": at(path, "g(a) +"), "comment": "the sum"},
    ]
    rea.data("annotate", path, json.dumps(edits))
    assert rea.pseudocode(path, "f").splitlines() == [
        "function f(first, b) {",
        "  calls++;",
        "  // analyst: the sum",
        "  return identity(first) + b;",
        "}",
    ]
    clash = rea.error("annotate", path, '[{"function": "f", "variable": "b", "name": "first"}]')
    assert "first" in clash["message"]


def test_only_the_scripts_that_a_browser_would_run_are_read(rea, tmp_path):
    page = """<!doctype html><title><script>function inTitle() {}</script></title>
<!-- <script>function inComment() {}</script> --><!--><script>function afterEmptyComment() {}</script>
<p title="<script>function inValue() {}</script>" only="function inOnly() {}" onClick="function inHandler() {}">
<textarea><script>function inText() {}</script></textarea>
<script type="text/template">function inTemplate() {}</script>
<SCRIPT type=" Module ">function inModule() { return "</scripts>"; }</SCRIPT >
<script>function inWriter() { return "<!--<script></script>-->"; }</script>
<script src="a.js">function besideSource() {}</script>
<svg><title/><script><![CDATA[function inPicture() {}]]></script></svg>
"""
    path = script(tmp_path, page, "index.html")
    names = {row["name"] for row in rea.data("search", path, "--kind", "functions")["items"]}
    assert names & set(re.findall(r"function (\w+)", page)) == {
        "afterEmptyComment",
        "inHandler",
        "inModule",
        "inWriter",
        "inPicture",
    }
    assert rea.pseudocode(path, "inModule") == 'function inModule() { return "</scripts>"; }'
    assert "<p" not in rea.pseudocode(path, top_level(path))


def changes(rea, left, right):
    rows = rea.data("compare-artifacts", left, right)["functions"]
    assert rows
    return [row for row in rows if row["status"] != "unchanged"]


def test_spelling_and_short_names_make_no_difference(rea, tmp_path):
    left = """var a=1,b=2;class K{#a;m(){return this.#a+this.#b+window}#b}
function f(c){x:for(;;){if(c)break x}return{c,n:1e3,s:'\\x41',t:[a,b].map(d=>d+c)}}"""
    right = """var b = 1, a = 2
class L { #b; m() { return this.#b + this.#a + window; } #a; }
function g(e) { // the same
  outer: for (;;) { if (e) break outer; }
  return { c: e, n: 0x3e8, s: "A", t: [b, a,].map((c) => c + e), };
}"""
    assert changes(rea, script(tmp_path, left), script(tmp_path, right, "b.js")) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return a+c", "return b+c"),
        ("return a+c", "return a+d"),
        ("return a+c", "return\na+c"),
        ("this.#a*", "this.#b*"),
        ("[1,,]", "[1,]"),
        ("\\ud800", "\\ud801"),
        ("/x/", "/y/"),
        ("0.5", "0.25"),
        ("`t `", "`t`"),
        ("fetch(", "alert("),
        ("d.k", "d?.k"),
        ("break y", "break x"),
        ("{c}", "{c:d}"),
        ("p()", "q()"),
        ("const e", "const z"),
    ],
)
def test_no_real_change_is_called_unchanged(rea, tmp_path, old, new):
    text = """var a=1,b=2;export const e=3;class K{#a=1;#b=2;m(){return this.#a*2}}
const p=function(){return "p"},q=function(){return "q"};
function f(c,d){x:for(;;)y:for(;;)break y;fetch([1,,],"\\ud800",/x/,0.5,`t `,d.k,{c},p());return a+c}"""
    assert text.count(old) == 1
    rows = changes(rea, script(tmp_path, text), script(tmp_path, text.replace(old, new), "b.js"))
    assert [row["status"] for row in rows] == ["changed"]


def test_a_hash_in_the_name_of_a_chunk_is_no_change(rea, tmp_path):
    for side, word in (("left", "one"), ("right", "two")):
        script(tmp_path, f'export function lazy() {{ return console.log("lazy", "{word}"); }}', f"{side}/lazy.js")
        main = script(tmp_path, 'globalThis.load = () => import("./lazy.js");', f"{side}/main.js")
        options = ["--bundle", "--splitting", "--minify", "--format=esm", f"--outdir={tmp_path}/{side}/out"]
        output_of(PACKAGES / ".bin/esbuild", main, *options)
    (row,) = changes(rea, tmp_path / "left/out", tmp_path / "right/out")
    assert row["member"].startswith("lazy-")
    assert row["differs"] == ["strings"]
