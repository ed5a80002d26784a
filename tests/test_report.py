"""The report, in Chromium, and its other formats in their own parsers."""

import itertools
import json
import re
import shutil
import sqlite3
import subprocess
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright

from tests.support.cli import FIXTURES, Cli
from tests.support.commands import output_of
from tests.support.contract import expected_id
from tests.support.programs import GZIP, build_source

PAN = """extern int stereo, width;
int pan(int x) {
  if (x < 0) x = 0;
  return stereo ? ((x < width ? x : width - 1) - width / 2) * 125 / 8 : 0;
}"""
HOSTILE = (
    "</q></div></script><script>window.hit=1</script><img src=x onerror='hit=1'> \"]; x [URL=y] ``` | "
    "[a](b) www.example.com &amp; \\"
)


def record_finding(rea, claim, *citations):
    given = [{"evidence_id": reply["evidence_id"], "quote": quote} for reply, quote in citations]
    return rea.json("record-finding", claim, json.dumps(given))["evidence_id"]


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. Afterwards, the page must have asked for no other file and raised no error."""
    context = browser.new_context(viewport={"width": 1280, "height": 800}, offline=True)
    noise = []

    def open_report(rea, *words):
        path = tmp_path / "report.html"
        rea.text("report", *words, "-o", path)
        page = context.new_page()
        page.on("request", lambda request: request.url == path.as_uri() or noise.append(request.url))
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", noise.append)
        page.goto(path.as_uri())
        assert page.evaluate(
            "[...document.querySelectorAll('a')].every(a => document.querySelector(a.getAttribute('href')))"
        )
        return page

    yield open_report
    context.close()
    assert noise == []


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    folder = tmp_path_factory.mktemp("game")
    rea, target, later = Cli(folder / "home"), folder / "bricks.exe", folder / "bricks-1.1.exe"
    (folder / "later.c").write_text((FIXTURES / "replay/bricks.c").read_text().replace("125", "121"))
    output_of("i686-w64-mingw32-gcc", "-O2", "-s", FIXTURES / "replay/bricks.c", "-o", target)
    output_of("i686-w64-mingw32-gcc", "-O2", "-s", folder / "later.c", "-o", later)
    search = rea.json("search", target, "--pattern", "pan %d")
    code = rea.json("function", target, "sub_4015b0", "--facets", "pseudocode")
    names = {"0x4015b0": "pan", "0x403008": "stereo", "0x40300c": "width"}
    rea.json("annotate", target, json.dumps([{"address": at, "name": name} for at, name in names.items()]))
    trace = rea.json("trace-call-path", target, "sub_4015f0", "--goal", "pan")
    replay = rea.json("verify-reconstruction", target, "pan", "--source", PAN, "--max-cases", "500")
    rea.json("compare-artifacts", target, later, "--diff")
    scale = record_finding(rea, "A pixel is 125/8 units", (code, "* 125 / 8"), (replay, "verdict: agrees"))
    text = record_finding(rea, "The pan is sent as text", (search, "play %s, pan %d"))
    rea.json("record-unknown", "Is stereo ever off?", "--target", target, "--severity", "high")
    rea.json("record-unknown", "Is this about another file?", "--target", GZIP)
    edits = [{"name": "pan", "evidence_id": replay["evidence_id"]}, {"name": "volume", "requirement": "Fades out"}]
    rea.json("track-obligations", "audio", "--edits", json.dumps(edits))
    return SimpleNamespace(rea=rea, target=target, scale=scale, text=text, trace=trace["evidence_id"])


def test_a_finding_leads_to_its_line_and_the_instructions_behind_it(game, show):
    page = show(game.rea, game.target)
    page.locator(f"#{game.scale} blockquote a").first.click()
    card = page.locator("details:target")
    # It shows what the agent read, though the names have changed since, and it had asked for no assembly.
    (line,) = card.locator(".pseudocode .marked").all_inner_texts()
    assert "g_40300c / 2) * 125 / 8" in line
    listed = output_of("objdump", "-d", "--start-address=0x4015b0", "--stop-address=0x4015f0", game.target)
    multiply = "0x" + re.search(r"(\w+):.*imul +\$0x7d", listed)[1]
    assert multiply in card.locator(".assembly .marked b").all_inner_texts()
    left, right = (card.locator(pane).bounding_box() for pane in (".pseudocode", ".assembly"))
    assert left["x"] + left["width"] <= right["x"]
    assert 0 <= left["y"] == right["y"] < 800

    card.locator(f".assembly [data-at='{multiply}']").click()
    assert card.locator(".pseudocode .paired").all_inner_texts() == [line]


def test_a_quoted_string_leads_to_the_code_that_uses_it(game, show):
    page = show(game.rea, game.target)
    page.locator(f"#{game.text}").get_by_text("sub_4015f0").click()
    card = page.locator("details:target")
    assert "read for this report" in card.inner_text()
    assert ["wsprintfA(" in line for line in card.locator(".pseudocode .marked").all_inner_texts()] == [True]
    assert "play %s, pan %d" in card.locator(".assembly .marked").first.inner_text()


def test_it_shows_what_is_open_what_changed_and_what_was_covered(game, show):
    page = show(game.rea, game.target)
    assert "Is stereo ever off?" in page.inner_text("#unknowns")
    assert "another file" not in page.content()
    assert page.locator("#obligations .badge").all_inner_texts() == ["unknown", "open", "closed", "agrees"]
    assert "* 125 / 8" in page.text_content("#changes .removed >> nth=-1")
    assert "* 121 / 8" in page.text_content("#changes .added >> nth=-1")
    assert "executable bytes in no function" in page.inner_text("#coverage")
    assert "stereo" in page.text_content("#annotations")
    page.click(f"#{game.trace} summary")
    assert page.locator(f"#{game.trace} .node title").all_text_contents() == ["sub_4015f0", "pan"]
    page.locator(f"#{game.trace} svg a").last.click()
    assert "sub_4015b0" in page.inner_text("details:target summary")


def test_a_report_retains_no_analysis_and_is_the_same_each_time(game):
    assert game.rea.text("report", game.target) == game.rea.text("report", game.target)
    assert "another file" in game.rea.text("report")


def test_a_drawn_graph_is_the_functions_own_and_nothing_overlaps(rea, show):
    functions = rea.data("search", GZIP, "--kind", "functions")["items"]
    chosen = [row["address"] for row in functions if 300 < row["size"] < 900][:8]
    page = show(rea, GZIP, "--function", ",".join(chosen))
    drawings = page.evaluate("""[...document.querySelectorAll('svg')].map(svg => ({
        boxes: [...svg.querySelectorAll('.node')].map(node => {
          const {x, y, width, height} = node.querySelector('rect').getBBox();
          const [name] = node.querySelector('title').textContent.split(' ');
          return [name, x, y, x + width, y + height, node.getBBox().width];
        }),
        edges: [...svg.querySelectorAll('.edge')].map(edge => {
          const path = edge.querySelector('path'), length = path.getTotalLength();
          const points = Array.from({length: 101}, (_, at) => path.getPointAtLength(length * at / 100));
          return (edge.matches('.back') ? points.reverse() : points).map(({x, y}) => [x, y]);
        })}))""")
    for address, drawing in zip(chosen, drawings, strict=True):
        boxes = drawing["boxes"]

        def touched(point, margin, boxes=boxes):
            x, y = point
            return [
                name for name, a, b, c, d, _ in boxes if a - margin < x < c + margin and b - margin < y < d + margin
            ]

        graph = rea.data("function", GZIP, address, "--facets", "cfg")["cfg"]
        drawn = sorted((*touched(points[0], 2), *touched(points[-1], 2)) for points in drawing["edges"])
        assert drawn == sorted((block["start"], to) for block in graph for to in block["successors"])
        assert not any(touched(point, -2) for points in drawing["edges"] for point in points)
        assert all(whole <= right - left + 1 for _, left, _, right, _, whole in boxes)
        for one, other in itertools.combinations(boxes, 2):
            assert one[3] <= other[1] or other[3] <= one[1] or one[4] <= other[2] or other[4] <= one[2]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    source = f"int puts(const char*); int shout(int n) {{ return n ? puts({json.dumps(HOSTILE)}) : 3; }}"
    program = build_source(folder, "h.c", source + "int main(int n) { return shout(n) + 1; }", "-fno-inline")
    target = folder / "<img src=x>`|.bin"
    output_of("objcopy", "--redefine-sym", 'shout=<b>"]`&lt;', program.named, target)
    rea = Cli(folder / "home")
    search = rea.json("search", target, "--pattern", "<script>")
    trace = rea.json("trace-call-path", target, "main", "--goal", "puts")
    record_finding(rea, f"# {HOSTILE}\n\n- \u202e", (search, HOSTILE), (trace, "puts"))
    rea.json("record-unknown", HOSTILE, "--target", target)
    rea.json("annotate", target, json.dumps([{"function": "main", "comment": HOSTILE}]))
    rea.json("track-obligations", HOSTILE, "--edits", json.dumps([{"name": HOSTILE, "requirement": HOSTILE}]))
    return rea


def test_target_text_stays_text_in_a_page(hostile, show):
    page = show(hostile)
    assert page.evaluate("[window.hit, document.scripts.length, document.images.length]") == [None, 1, 0]
    assert page.inner_text("q >> nth=0") == HOSTILE
    assert page.title() == "Report on <img src=x>`|.bin"
    assert "\u202e" not in page.content()
    assert any('<b>"]`&lt;' in name for name in page.locator("#calls .node title").all_text_contents())


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.links, self.text = set(), set(), ""
        command = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"]
        self.feed(subprocess.run(command, input=markdown, capture_output=True, text=True, check=True).stdout)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links |= {value for name, value in attrs if name == "href"}

    def handle_data(self, data):
        self.text += data


def test_target_text_stays_text_in_markdown(hostile):
    rendered = Rendered(hostile.text("report"))
    ours = {
        "a",
        "blockquote",
        "code",
        "h1",
        "h2",
        "h3",
        "p",
        "pre",
        "strong",
        "table",
        "tbody",
        "td",
        "th",
        "thead",
        "tr",
    }
    assert rendered.tags == ours
    assert {link[0] for link in rendered.links} == {"#"}
    # The claim, its quote, the unknown, and the ledger's name twice, with its obligation's name and requirement.
    assert rendered.text.count(HOSTILE) >= 7
    assert "◀ cited" in rendered.text


def test_graphviz_and_mermaid_get_the_same_graphs(hostile):
    dot = hostile.text("report", "--format", "dot")
    graph = json.loads(subprocess.run(["dot", "-Tjson"], input=dot, capture_output=True, text=True, check=True).stdout)
    nodes = [node for node in graph["objects"] if "nodes" not in node]
    assert any('<b>"]`&lt;' in step.get("text", "") for node in nodes for step in node["_ldraw_"])
    assert not any("URL" in node for node in nodes)
    mermaid = hostile.text("report", "--format", "mermaid")
    labels = re.findall(r'^  g\d+n\d+\["((?:[\w ,…]|#\d+;|<br>)*)"\](?::::\w+)?$', mermaid, re.MULTILINE)
    assert (len(labels), len(re.findall(r"-\.?->", mermaid))) == (len(nodes), len(graph["edges"]))


def test_a_file_that_is_gone_and_a_damaged_record_are_said_to_be(rea, notes, tmp_path):
    target = shutil.copy(notes.named, tmp_path / "notes")
    code, search = rea.json("function", target, "main", "--facets", "pseudocode"), rea.json("search", target)
    record_finding(rea, "It has a main", (code, "main("), (search, "main"))
    shutil.copy(GZIP, target)
    with sqlite3.connect(rea.home / "workspace.sqlite") as database:
        database.execute("UPDATE evidence SET record = x'00' WHERE id = ?", [search["evidence_id"]])
    text = rea.text("report")
    assert "notes does not have the expected digest" in text
    assert "The next record is missing or damaged" in text
    assert "```c\n" in text
    assert "```asm" not in text
    assert "```asm" in rea.text("report", notes.named)


def test_an_imported_finding_is_checked_again_and_any_shape_of_record_is_shown(rea, notes, tmp_path):
    record_finding(rea, "It has a main", (rea.json("function", notes.named, "main"), "main("))
    rea.json("trace-call-path", notes.named, "main")
    rea.json("export-evidence-bundle", "all.json")
    bundle = json.loads((tmp_path / "all.json").read_text())
    for record in list(bundle["records"]):
        for odd in (
            None,
            7,
            "x",
            [],
            [[1], 2, {"text": 3}, {"name": []}],
            [{"text": ""}],
            {"address": "0x1", "name": 4},
        ):
            forged = json.loads(json.dumps(record))
            forged["normalized_result"]["data"] = dict.fromkeys(record["normalized_result"]["data"], odd)
            if record["operation"] == "record_finding":
                citation = {"evidence_id": record["evidence_links"][0], "quote": "never said"}
                forged["normalized_result"]["data"]["citations"] = [citation]
            bundle["records"].append(forged | {"evidence_id": expected_id(forged)})
    (tmp_path / "all.json").write_text(json.dumps(bundle))
    other = Cli(tmp_path / "other")
    other.json("import-evidence-bundle", "all.json")
    assert other.text("report", "--format", "html").count("The next quote is not in its record") == 7


def test_a_record_counts_as_imported_until_it_is_made_here(rea, notes, tmp_path):
    record_finding(rea, "It has a main", (rea.json("function", notes.named, "main"), "main("))
    rea.json("export-evidence-bundle", "all.json")
    rea.json("import-evidence-bundle", "all.json")
    assert "imported" not in rea.text("report")
    other = Cli(tmp_path / "other")
    other.json("import-evidence-bundle", "all.json")
    marked = other.text("report").count("imported")
    other.json("function", notes.named, "main")
    assert 0 < other.text("report").count("imported") < marked


def test_only_an_earlier_report_is_replaced_unasked(rea, tmp_path):
    assert "None has been recorded" in rea.text("report")
    for _ in range(2):
        rea.text("report", "-o", "empty.md")
    (tmp_path / "empty.md").write_text("My remark\n" + (tmp_path / "empty.md").read_text())
    assert "exists" in rea.run("report", "-o", "empty.md").stderr
    (tmp_path / "mine.html").write_text("mine")
    assert "exists" in rea.run("report", "-o", "mine.html").stderr
    assert (tmp_path / "mine.html").read_text() == "mine"
    rea.text("report", "-o", "mine.html", "--overwrite")
    assert (tmp_path / "mine.html").read_text().startswith("<!doctype html>")
    assert "--format" in rea.run("report", "-o", "report.pdf").stderr
    assert "no graph" in rea.run("report", "-o", "report.dot").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty.md", "home", "mine.html"]
