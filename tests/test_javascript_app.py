"""One Electron app, built four ways. What is true of each build comes from running it, and from Acorn."""

import re
from functools import cache

import pytest

from tests.support.cli import FIXTURES, Cli
from tests.support.commands import output_of
from tests.support.javascript import ADDON, BUNDLERS, Analysed, build_app, parsed_by_acorn, tokens_in
from tests.support.mcp import Server

DYNAMIC = "plugin:chosen-at-run-time"
# Code that only the handler of each channel has, however it was minified.
HANDLERS = {
    "app:version": r"\.returnValue",
    "window:minimize": r"\.fromWebContents",
    "renderer:ready": r"app:welcome",
    "theme:changed": r"\b\w+ ?= ?\w+[;,]\s*[\w$(), .]+\([\w$.]+\.theme,",
    "debug:dump": r"\.memoryUsage",
    "clipboard:write": r"\.writeText",
    "clipboard:read": r"\.readText",
    "notes:list": r"=> ?this\.all\(\)\)",
    "notes:save": r"\bwords:",
    "notes:remove": r"\.delete\(",
    "settings:get": r"return values\[|\),\w+\[\w+\]\)\)",
    "settings:set": r"(; *\s*|\),)\w+\[\w+\] ?= ?\w+;?\s*\}\)",
    "export:pdf": r"pandoc",
    "export:reveal": r"\.showItemInFolder",
    "sync:start": r"\.reply\(",
}
TO_RENDERER = ["app:welcome", "menu:new-note", "notes:changed", "sync:finished", "theme:changed"]
# Code in the renderer, and the handlers that the function around it reaches.
CALLERS = {
    r"Copied to the clipboard": {"clipboard:write"},
    r"\.clipboard\.paste\(": {"clipboard:read"},
    r"\.notes\.remove\(": {"notes:remove"},
    r"= ?window\.jotter\.notes": {"notes:list"},
    r"note saved": {"notes:save"},
    r"\.exportPdf\(": {"export:pdf", "export:reveal"},
    r"\.sync\(\)": {"sync:start"},
    r"\.minimize\(\)": {"window:minimize"},
    r"\.choose\(": {"theme:changed"},
    r"\.get\(\"fontSize": {"settings:get"},
    r"The font size was changed": {"settings:set"},
    r"console\.table": set(),
}

functions_in = cache(lambda file: parsed_by_acorn(file)["functions"])


class Build(Analysed):
    def __init__(self, server, bundler, app):
        super().__init__(server, app.asar, app.folder)
        self.bundler, self.app, self.uses = bundler, app, app.recording["uses"]

    def scripts(self, part=""):
        return [str(file.relative_to(self.files)) for file in sorted((self.files / "out" / part).rglob("*.js"))]

    def around(self, place):
        """The innermost function, or the top-level code."""
        file, offset = place
        starts = [start for start, end in functions_in(self.files / file) if start <= offset < end]
        return file, max(starts, default=self.ends[file] - self.bases[file])

    def function_with(self, part, pattern):
        texts = {file: (self.files / file).read_bytes() for file in self.scripts(part)}
        hits = [(file, hit) for file, text in texts.items() for hit in re.finditer(pattern.encode(), text)]
        [function] = {self.around((file, (hit.start() + hit.end()) // 2)) for file, hit in hits}
        return function

    def handlers(self):
        return {channel: self.function_with("main", pattern) for channel, pattern in HANDLERS.items()}

    def reached_from(self, place):
        rows = self.data("trace_call_path", start=self.name(place))["functions"]
        return {self.place(row["address"]) for row in rows if row.get("member") != ADDON}

    def ends_of(self, channel):
        rows = self.data("xrefs", symbol=f"ipc:{channel}")["items"]
        return [({"write": "sends", "read": "listens"}[row["kind"]], self.place(row["address"])) for row in rows]


@pytest.fixture(scope="module", params=BUNDLERS)
def build(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    server = Server(Cli(folder / "home").environment, "--structured")
    try:
        yield Build(server, request.param, build_app(folder, request.param))
    finally:
        server.close()


def places(rows):
    return {tuple(row) for row in rows}


def process_of(place):
    return "main" if "/main/" in place[0] else "renderer"


def test_the_handlers_named_here_are_those_that_run(build):
    ran = {
        use["channel"]: places(use["ran"])
        for use in build.uses
        if use["end"] == "sends" and use["route"] != "to_renderer"
    }
    handlers = build.handlers()
    assert len(set(handlers.values())) == len(HANDLERS)
    assert {channel for channel in ran if ran[channel]} == set(HANDLERS) - {"debug:dump"}
    for channel, functions in ran.items():
        assert {name for name, handler in handlers.items() if handler in functions} == {channel} & set(HANDLERS)


def test_every_function_is_found(build):
    for file in build.scripts():
        assert build.starts(file) == [start for start, _ in functions_in(build.files / file)], file


def test_each_channel_has_the_ends_that_it_has_when_run(build):
    channels = {use["channel"] for use in build.uses} - {DYNAMIC}
    assert len(channels) == 20
    listed = {row["name"] for row in build.data("search", kind="symbols", pattern="ipc:")["items"]}
    assert {name for name in listed if name.startswith("ipc:")} == {f"ipc:{channel}" for channel in channels}
    for channel in channels:
        uses = [use for use in build.uses if use["channel"] == channel]
        found = [(end, process_of(place)) for end, place in build.ends_of(channel)]
        assert sorted(found) == sorted((use["end"], process_of(use["stack"][0])) for use in uses), channel


def test_each_message_leads_only_to_code_that_it_runs(build):
    sites = {}
    for channel in {use["channel"] for use in build.uses} - {DYNAMIC}:
        sites.update({place: channel for end, place in build.ends_of(channel) if end == "sends"})
    edges = set()
    for file in build.scripts("main") + build.scripts("preload"):
        for start in [*build.starts(file), build.ends[file] - build.bases[file]]:
            reply = build.data("xrefs", symbol=build.name((file, start)), direction="both")
            for row in (row for row in reply["items"] if row["kind"] == "message"):
                edges.add((build.place(row["address"]), build.place(row.get("to", reply["symbol"])["address"])))

    sends = {(use["channel"], process_of(use["stack"][0])): use for use in build.uses if use["end"] == "sends"}
    paired = set()
    for site, target in edges:
        if site not in sites:
            # Inside a wrapper an edge serves all its callers, so it must be true of each.
            through = [use for use in sends.values() if site in places(use["stack"])]
            assert through, site
            assert all(target in places(use["ran"]) for use in through), site
            continue
        key = sites[site], process_of(site)
        # The recording gave callbacks of its own where the page gives these.
        is_page_callback = key[1] == "main" and "/renderer/" in target[0]
        assert is_page_callback or target in places(sends[key]["ran"]), key
        paired.add(key)
    assert paired == {key for key, use in sends.items() if use["ran"]}


def test_every_bridge_function_reaches_its_own_handler_and_no_other(build):
    handlers, expected = build.handlers(), {}
    for call in build.app.recording["bridge"].values():
        frames = [build.around(use["stack"][-1]) for use in call["uses"]]
        # Two that one factory made are one function.
        channels = expected.setdefault(frames[0] if frames else build.function_with("preload", "tour:rehearsed"), set())
        channels.update(use["channel"] for use in call["uses"] if use["end"] == "sends" and use["channel"] in handlers)
    assert len(expected) == 19
    for function, channels in expected.items():
        reached = build.reached_from(function)
        found = {channel for channel, handler in handlers.items() if handler in reached}
        assert found == channels or (len(channels) > 1 and found <= channels), function


def test_every_caller_in_the_renderer_reaches_its_own_handlers_and_no_other(build):
    handlers, found = build.handlers(), {}
    for pattern in CALLERS:
        reached = build.reached_from(build.function_with("renderer", pattern))
        found[pattern] = {channel for channel, handler in handlers.items() if handler in reached}
    assert found == CALLERS


def test_a_message_from_main_reaches_the_page(build):
    reached = build.reached_from(build.function_with("main", "menu:new-note"))
    assert build.function_with("renderer", "Untitled note") in reached
    assert build.function_with("renderer", r"setItem\(\"jotter\.theme") not in reached


def test_a_channel_chosen_at_run_time_is_unknown(build):
    [use] = build.app.recording["bridge"]["jotter.runPlugin"]["uses"]
    start, goal = build.name(build.around(use["stack"][0])), build.name(build.handlers()["debug:dump"])
    assert build.data("trace_call_path", start=start, goal=goal)["goal_status"] == "unknown"


def test_two_functions_of_one_name_stay_apart(build):
    handlers = build.handlers()
    checks = {"notes:save": "A note must be text", "settings:set": "There is no such setting"}
    checks = {channel: build.function_with("main", message) for channel, message in checks.items()}
    for channel, check in checks.items():
        assert (build.reached_from(handlers[channel]) | {handlers[channel]}) & set(checks.values()) == {check}


def test_the_page_reaches_its_worker(build):
    reached = build.reached_from(build.function_with("renderer", r"\.current\.postMessage"))
    assert build.function_with("renderer", "NFKD") in reached


def check_channels(found):
    assert sorted(row["channel"] for row in found["channels"]) == sorted(
        [*TO_RENDERER, *set(HANDLERS) - {"debug:dump"}]
    )
    assert sorted(row["name"] for row in found["unpaired"]) == ["debug:dump", "telemetry:event"]
    assert [(row["name"], row["api"]) for row in found["unresolved"]] == [(None, "ipcRenderer.invoke")]


def test_the_source_with_its_jsx_has_the_same_channels(rea):
    check_channels(rea.data("analyze-javascript-application", FIXTURES / "electron"))


def test_the_map_has_all_that_the_app_does(build):
    found, window = build.data("analyze_javascript_application"), dict(build.app.recording["window"])
    check_channels(found)
    assert [(row["page"], row["options"]) for row in found["windows"]] == [(window.pop("page"), window)]
    assert {row["exposed"].removeprefix("window.") for row in found["bridges"]} == set(build.app.recording["bridge"])
    assert [row["member"] for row in found["workers"]] == [build.function_with("renderer", "NFKD")[0]]
    names = {topic: {row["name"] for row in found[topic]} for topic in ("endpoints", "storage", "child_processes")}
    assert names["endpoints"] >= {f"https://api.jotter.example/v2/{path}" for path in ("notes", "plugins")}
    assert names["storage"] == {"jotter.draft", "jotter.theme"}
    assert [name.split()[0] for name in names["child_processes"]] == ["pandoc"]
    assert {row["exported"]: row["function"] for row in found["addons"]} == {
        "checksum": f"{ADDON}#checksum_text",
        "countWords": f"{ADDON}#count_words",
    }


def test_one_short_trace_leads_from_the_renderer_to_native_code(build, serve):
    start = build.function_with("renderer", "Copied to the clipboard")
    arguments = {"start": build.name(start), "goal": "checksum_text"}
    [path] = build.data("trace_call_path", **arguments)["paths"]
    [sent] = build.app.recording["bridge"]["jotter.clipboard.copy"]["uses"]
    hops = [start, build.around(sent["stack"][0]), build.handlers()["clipboard:write"]]
    assert [build.place(step["address"]) for step in path[:-1]] == [*hops, build.function_with("main", r"\.checksum\(")]
    native = re.search(r"(\w+) t checksum_text", output_of("nm", build.files / ADDON))[1]
    assert (path[-1]["member"], int(path[-1]["address"], 16)) == (ADDON, int(native, 16))

    text = serve().call("trace_call_path", target=build.target, **arguments)["content"][0]["text"]
    assert tokens_in(text) < 1000
    for step in path[1:]:
        file, offset = build.place(step["at"])
        source, code = (build.files / file).read_bytes(), step["code"].encode()
        assert code in source[max(0, offset - len(code)) : offset + len(code)]
        assert step["site"].split(":")[:2] == [file, str(source.count(b"\n", 0, offset) + 1)]
        assert step["code"] in text
    assert re.search(r"jotter\.clipboard\.copy\(.*ipcRenderer\.invoke\(.*\.checksum\(", text, re.DOTALL)

    other = build.data("trace_call_path", start=build.name(start), goal="count_words")
    assert other["goal_status"] != "reached"


def test_two_builds_that_differ_in_one_handler_compare_as_that_change(build, rea, tmp_path):
    edit = ("main/services/clipboard.js", "readText().trim()", "readText().trim().slice(0, 4096)")
    newer = build_app(tmp_path, build.bundler, edit)
    if build.bundler != "unbundled":
        preloads = [(folder / "out/preload/index.js").read_text() for folder in (build.files, newer.folder)]
        assert preloads[0] != preloads[1], "the minifier chose the same names"
    changes = [
        row
        for row in rea.data("compare-artifacts", build.target, newer.asar)["functions"]
        if row["status"] != "unchanged"
    ]
    assert [(row["status"], build.place(row["left"] or "0")) for row in changes] == [
        ("changed", build.handlers()["clipboard:read"])
    ]
