"""observe_browser with real Chromium and real Node. The oracles are the server's own log, and the source."""

import hashlib
import json
import re
import socket
import struct
import subprocess
import urllib.request
from pathlib import Path

import pytest

from tests.support.browser import COOKIE, TOKEN, Site, chromium_with, debugged, users_chromium
from tests.support.cli import FIXTURES, ROOT
from tests.support.contract import check_reply, record_of
from tests.support.mcp import children_of, error_of, eventually, is_running

# Far more than any step needs, so that a loaded machine changes no result.
PATIENT = ("--step-ms", 40_000, "--timeout-ms", 110_000)
HASTY = ("--step-ms", 3000, "--timeout-ms", 110_000)


@pytest.fixture(scope="session")
def bundle():
    command = [ROOT / "node_modules/.bin/esbuild", FIXTURES / "site/shop.js", "--bundle", "--minify", "--charset=utf8"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def site(bundle):
    site = Site({"/": (FIXTURES / "site/index.html").read_text(), "/assets/shop.min.js": bundle})
    yield site
    site.close()


def observe(rea, url, *actions, flags=PATIENT):
    return rea.json("observe-browser", url, "--actions", json.dumps(actions), "--all", *flags)


def code_of(rea, data, function):
    dossier = rea.data("analyze-function", data["scripts_folder"], function, "--facets", "pseudocode")
    return "\n".join(line["text"] for line in dossier["pseudocode"])


def outcomes(reply):
    return [step["outcome"] for step in reply["data"]["steps"]]


def only(rows, **wanted):
    (row,) = (row for row in rows if wanted.items() <= row.items())
    return row


def test_a_click_its_request_and_the_minified_function_that_sent_it(rea, serve, site, bundle):
    server = serve("--structured", "--allow", "runtime")
    actions = [{"type": "#item", "text": "Earl Grey é"}, {"select": "#size", "text": "Large"}, {"click": "text=Order"}]
    arguments = {"url": site.url, "actions": [*actions, {"click": "#chat"}], "step_ms": 40_000, "timeout_ms": 110_000}
    reply = server.reply("observe_browser", **arguments, detail="complete")
    check_reply(rea, "observe_browser", reply)
    data = reply["data"]
    assert (outcomes(reply), reply["coverage"]["gaps"], data["title"]) == (["done"] * 5, [], "Tea shop")

    order = only(data["requests"], url="/api/order")
    assert (order["step"], order["method"], order["status"], order["received"]) == (3, "POST", 201, '{"number":41}')
    assert ("POST", "/api/order", json.loads(order["sent"])) in site.seen
    assert json.loads(data["exchanges"][order["id"]]["request_body"]) == {"item": "Earl Grey é", "size": "l"}
    assert "placeOrder" not in bundle
    assert (Path(data["scripts_folder"]) / "assets/shop.min.js").read_text() == bundle
    sender, caller = code_of(rea, data, order["sent_by"]), code_of(rea, data, order["callers"][0])
    assert "fetch(" in sender
    assert "/api/order" not in sender
    assert "Ordered" in caller
    assert "fetch(" not in caller
    assert code_of(rea, data, only(data["listeners"], selector="#order")["function"]) == caller

    def ran_in(step):
        return [code_of(rea, data, row["function"]) for row in data["functions"] if row["step"] == step]

    assert {sender, caller} < set(ran_in(3))
    assert len(ran_in(3)) == 3
    marks = ["new WebSocket", "hello shop", "Chat: ", "getElementById"]
    assert sorted(next(mark for mark in marks if mark in code) for code in ran_in(4)) == sorted(marks)

    chat = only(data["requests"], type="websocket")
    frames = [
        (row["step"], row["request"], row["direction"], row.get("value") or bytes.fromhex(row["hex"]))
        for row in data["frames"]
    ]
    assert frames == [
        (4, chat["id"], *rest) for rest in [("sent", "hello shop"), ("received", b"\0\1\xff"), ("received", "welcome")]
    ]
    assert only(data["console"], level="log")["value"] == 'ordered {"number":41}'
    assert {"text": "Chat: welcome"} in data["page_text"]
    assert data["storage"] == [{"area": "local", "key": "theme", "value": "dark"}]
    png = Path(data["screenshot"]["path"]).read_bytes()
    assert (data["screenshot"]["width"], data["screenshot"]["height"]) == struct.unpack("!II", png[16:24])
    assert data["screenshot"]["sha256"] == hashlib.sha256(png).hexdigest()

    record = record_of(rea, reply["evidence_id"])
    assert (
        record["provider"]["version"]
        in subprocess.run(["chromium", "--version"], capture_output=True, text=True).stdout
    )
    assert ("--no-sandbox" in record["environment"]["isolation"]) == (Path("/proc/self").stat().st_uid == 0)


def test_source_maps_are_fetched_when_asked_for_and_only_from_the_scripts_origin(rea, site, tmp_path):
    command = [ROOT / "node_modules/.bin/esbuild", FIXTURES / "site/shop.js", "--bundle", "--minify", "--sourcemap"]
    subprocess.run([*command, f"--outdir={tmp_path}"], capture_output=True, check=True)
    site.pages["/assets/shop.min.js"] = (tmp_path / "shop.js").read_text()
    site.pages["/assets/shop.js.map"] = (tmp_path / "shop.js.map").read_text()
    site.pages["/"] += f"<script>0\n//# sourceMappingURL=//localhost:{site.server_port}/other.map\n</script>"
    site.pages["/"] += "<script>1\n//# sourceURL=https\n//# sourceMappingURL=//of/no/origin.map\n</script>"
    reply = observe(rea, site.url, {"click": "#order"}, flags=(*PATIENT, "--source-maps"))
    caller = only(reply["data"]["requests"], url="/api/order")["callers"][0]
    assert "function placeOrder(" in code_of(rea, reply["data"], caller)
    assert [path for _, path, _ in site.seen if path.endswith(".map")] == ["/assets/shop.js.map"]
    assert reply["coverage"]["gaps"] == ["2 source maps could not be had from the script's own origin"]


def test_secrets_are_kept_out_of_the_record_unless_asked_for(rea, site):
    password = 'open "sesame" 7'
    actions = [{"type": "input[name=word]", "text": password}, {"press": "Enter"}]
    reply = observe(rea, site.url + "/?api_key=k3y-in-the-url", *actions)
    record = rea.text("inspect-analysis-view", reply["evidence_id"], "--view", "record", "--json")
    assert [secret for secret in (TOKEN, COOKIE, "sesame", "k3y-in") if secret in record] == []
    assert ("POST", "/api/login", {"user": "ada", "proof": password}) in site.seen
    data = reply["data"]
    given = json.loads(only(data["requests"], url="/api/login")["received"])["token"]
    headers = data["exchanges"][only(data["requests"], url="/api/order")["id"]]["request_headers"]
    assert headers["authorization"] == f"Bearer {given}"
    assert headers["cookie"] == "visit=" + only(data["storage"], area="cookie", key="visit")["value"]

    revealed = json.dumps(observe(rea, site.url, *actions, flags=(*PATIENT, "--reveal-secrets")))
    assert [secret for secret in (TOKEN, COOKIE, "sesame") if secret not in revealed] == []


def test_every_listed_selector_leads_back_to_its_element(rea, site):
    site.pages["/inner"] = "<button onclick=\"fetch('/api/framed')\">Go</button>"
    url = site.page("""<ul><li><button>Go</button><li><button>Go</button></ul><button id="1 a">Go</button>
        <div id=host></div><iframe src=/inner></iframe><script>
        host.attachShadow({mode: "open"}).innerHTML = "<button>Go</button>";
        [...document.querySelectorAll("button"), host.shadowRoot.firstChild].forEach((button, number) => {
          button.onclick = function tell() { fetch("/api/" + number); };
        });</script>""")
    text = rea.text("observe-browser", url, *PATIENT)
    assert len(text) < 2500
    selectors = re.findall(r"^ (.*)\tbutton\t", text, re.MULTILINE)
    data = observe(rea, url, *({"click": selector} for selector in selectors))["data"]
    sent = [row for row in data["requests"] if row["type"] == "fetch"]
    assert [(row["step"], row["url"]) for row in sent] == [
        (step + 1, f"/api/{name}") for step, name in enumerate([0, 1, 2, 3, "framed"])
    ]
    # Code inside a page is saved apart from it, and its places are counted anew.
    assert "tell" in code_of(rea, data, sent[0]["sent_by"])
    for row in (sent[0], sent[-1]):
        file, line, column = row["sent_by"].partition("#")[0].split(":")
        assert (
            (Path(data["scripts_folder"]) / file)
            .read_text()
            .split("\n")[int(line) - 1][int(column) - 1 :]
            .startswith("fetch(")
        )


def test_workers_other_origins_redirects_and_a_page_that_is_left(rea, site):
    site.pages["/worker.js"] = "onmessage = function each() { fetch('/api/worker'); };"
    site.pages["/inner"] = "<script>fetch('/api/framed')</script>"
    url = site.page(f"""<iframe src="http://localhost:{site.server_port}/inner"></iframe><a href=/>Shop</a>
        <button onclick="worker.postMessage(1); fetch('/moved')">Go</button>
        <script>const worker = new Worker("/worker.js"); debugger; console.log("\\ud800"); null.x;</script>""")
    wait = {"evaluate": "new Promise((done) => setTimeout(done, 500, [6 * 7]))"}
    reply = observe(
        rea, url, wait, {"click": "button"}, {"click": "a"}, {"click": "#cancel"}, {"click": "#cancel", "answer": "yes"}
    )
    data = reply["data"]
    assert (outcomes(reply), data["steps"][1]["result"]) == (["done"] * 6, "[42]")
    assert only(data["requests"], url="/api/worker")["sent_by"] == "worker.js:1:31#each"
    # That name could also be read as a hex number.
    for function in ("worker.js:1:31#each", "worker.js#each"):
        assert "function each(" in code_of(rea, data, function)
    assert only(data["requests"], url=f"http://localhost:{site.server_port}/api/framed")["status"] == 200
    assert [only(data["requests"], url=path)["status"] for path in ("/moved", "/api/ping")] == [302, 200]
    assert only(data["console"], level="log")["value"] == "\ufffd"
    assert only(data["console"], level="uncaught")["value"].startswith("TypeError")
    assert [row["value"] for row in data["console"] if row["level"] == "dialog"] == ["confirm: Cancel it?"] * 2
    assert only(data["requests"], url="/api/cancel")["step"] == 5
    assert any("left in step 3" in gap for gap in reply["coverage"]["gaps"])


def test_chromium_asks_for_nothing_but_the_page(rea, site, tmp_path):
    log = tmp_path / "net.json"
    # Were it to try, this rule would stop it, and the log would still show it.
    rules = "'--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'"
    chromium = chromium_with(tmp_path / "chromium", f"--log-net-log={log}", rules)
    rea.environment |= {"REA_CHROMIUM": chromium, "REA_BUBBLEWRAP": "none"}
    observe(rea, site.url, {"type": "input[name=word]", "text": "sesame"}, {"press": "Enter"}, {"wait_ms": 3000})
    # The log is cut off where Chromium was ended.
    head, _, *lines = log.read_text().split("\n")[:-1]
    names = {number: name for name, number in json.loads(head[:-1] + "}")["constants"]["logEventTypes"].items()}
    events = [json.loads(line[:-1]) for line in lines]
    urls = {event["source"]["id"]: event["params"]["url"] for event in events if "url" in event.get("params", {})}
    direct = [urls[event["source"]["id"]] for event in events if event.get("params") == {"proxy_info": "DIRECT"}]
    assert site.url + "/api/login" in direct
    assert [url for url in direct if not url.startswith(site.url)] == []
    assert "UDP_BYTES_SENT" in set(names.values()) - {names[event["type"]] for event in events}


def test_a_page_that_never_settles_and_an_action_that_cannot_be_done(rea, site):
    url = site.page("""<button onclick="setTimeout(() => fetch('/api/clicked'), 10)">Go</button><script>
        setInterval(function poll() { fetch("/api/poll"); }, 200); fetch("/never");</script>""")
    reply = observe(rea, url, {"click": "button"}, {"click": "#absent"}, {"click": "button"}, flags=HASTY)
    assert outcomes(reply) == ["done, but not settled", "done", "failed: no element matches", "not run"]
    requests = reply["data"]["requests"]
    assert [row["url"] for row in requests if row["step"] != 0 and not row.get("background")] == ["/api/clicked"]
    assert only(requests, url="/never")["status"] is None
    assert reply["coverage"]["status"] == "partial"


def test_floods_are_bounded(rea, site):
    url = site.page("""<script>for (let n = 0; n < 5500; n++) console.log("line", n);
        alert("one"); console.log("x".repeat(1e6));
        new WebSocket(`ws://${location.host}/chat`).onopen = function () {
          for (let n = 0; n < 7500; n++) this.send(n);
        };</script><h1>Still here</h1>""")
    text = rea.text("observe-browser", url, *PATIENT)
    assert len(text) < 3000
    assert "console (1-6 of 1000)" in text
    assert "gap: the console was flooded" in text
    assert "frames (1-6 of 5000)" in text
    assert "gap: after that flood, no more traffic" in text
    assert "Still here" in text


def test_a_script_that_spins_is_stopped_and_the_page_is_still_read(rea, site):
    url = site.page(
        "<button onclick=spin()>Go</button><script>function spin() { console.log('in'); for (;;); }</script>"
    )
    reply = observe(rea, url, {"click": "button"}, flags=HASTY)
    assert "was stopped" in outcomes(reply)[1]
    assert [row["value"] for row in reply["data"]["console"]] == ["in"]
    assert [row["selector"] for row in reply["data"]["elements"]] == ["button"]


def test_a_server_that_never_answers_and_a_window_that_is_not_followed(rea, site):
    url = site.page("<button onclick=window.open('/api/window')>Open</button><a href=/never>Leave</a>")
    reply = observe(rea, url, {"click": "button"}, {"click": "a"}, flags=HASTY)
    assert "loading was stopped" in outcomes(reply)[2]
    assert only(reply["data"]["console"], level="window")["value"] == site.url + "/api/window"
    assert only(reply["data"]["requests"], url="/never")["status"] is None
    assert any("a window was opened" in gap for gap in reply["coverage"]["gaps"])


def test_a_crashed_tab_keeps_what_was_seen(rea, site, tmp_path):
    rea.environment["REA_CHROMIUM"] = chromium_with(tmp_path / "chromium", "--js-flags=--max-old-space-size=32")
    url = site.page("""<button onclick="for (const all = []; ; ) all.push(Array(1e5).fill(0))">Go</button>
        <script>console.log("before")</script>""")
    reply = observe(rea, url, {"click": "button"}, {"wait_ms": 1})
    assert outcomes(reply) == ["done", "failed: the page crashed", "not run"]
    data = reply["data"]
    assert (data["console"][0]["value"], data["elements"], data["screenshot"]) == ("before", None, None)


def test_cancelling_leaves_no_process_and_no_folder(serve, rea, site, tmp_path):
    temporary = tmp_path / ("long" * 25)
    temporary.mkdir()
    server = serve("--allow", "runtime", TMPDIR=str(temporary))
    call = server.start_call("observe_browser", url=site.url + "/never", timeout_ms=600_000)
    eventually(lambda: site.seen)
    family = children_of(server.process.pid)
    for pid in family:
        family += children_of(pid)
    assert len(family) > 3
    server.cancel(call)
    eventually(lambda: not any(map(is_running, family)))
    eventually(lambda: [*temporary.iterdir(), *(rea.home / "captures").iterdir()] == [])


def test_an_attached_browser_is_left_as_it_was(rea, site, tmp_path):
    site.pages["/"] += "<script>window.ticks = 0; setInterval(() => { debugger; ticks++; }, 20)</script>"
    with users_chromium(tmp_path / "profile", site.url) as (browser, endpoint):
        port = re.search(r":(\d+)/", endpoint)[1]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        eventually(lambda: b"Tea shop" in opener.open(f"http://127.0.0.1:{port}/json/list").read())
        attach = (*PATIENT, "--attach")
        data = observe(rea, endpoint, {"wait_for": "#order"}, {"click": "#order"}, flags=attach)["data"]
        order = only(data["requests"], url="/api/order")
        assert order["step"] == 2
        assert "fetch(" in code_of(rea, data, order["sent_by"])
        assert "Ordered" in "".join(
            code_of(rea, data, row["function"]) for row in data["functions"] if row["step"] == 2
        )

        opener.open(urllib.request.Request(f"http://127.0.0.1:{port}/json/new?about:blank", method="PUT")).read()
        assert len(rea.error("observe-browser", port, "--attach")["details"]["candidates"]) == 2
        tick = "new Promise((done) => { const from = ticks; setInterval(() => ticks > from && done(1), 20); })"
        later = observe(rea, port, {"evaluate": tick}, flags=(*attach, "--page", "Tea"))["data"]
        assert later["steps"][1]["result"] == "1"
        assert {"text": "Ordered 😀 41"} in later["page_text"]
        assert (browser.poll(), site.seen.count(("GET", "/", None))) == (None, 1)

        url = site.page("""<script>const ask = new XMLHttpRequest(); ask.open("GET", "/api/before", false); ask.send();
            alert("For the user"); fetch("/api/after");</script>""")
        opener.open(urllib.request.Request(f"http://127.0.0.1:{port}/json/new?{url}", method="PUT")).read()
        eventually(lambda: ("GET", "/api/before", None) in site.seen)
        blocked = observe(rea, port, flags=("--attach", "--page", "/page", "--step-ms", 1000))
        assert "dialog" in outcomes(blocked)[0]
        assert (blocked["data"]["functions"], ("GET", "/api/after", None) in site.seen) == (None, False)


def test_node_is_observed_and_goes_on(rea, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/prices.js").write_text("exports.total = (n) => n * 3;\nexports.unused = () => 0;\n")
    (tmp_path / "main.js").write_text("""const { total } = require("./lib/prices");
        globalThis.quote = function quote(n) {
          debugger; console.error("quoted", { n, password: "hunter2" }); return total(n);
        };
        process.stdin.on("data", () => console.log("alive")); console.log("ready");""")
    with debugged("node", "--inspect=127.0.0.1:0", tmp_path / "main.js") as (node, endpoint):
        assert node.stdout.readline() == "ready\n"
        reply = observe(rea, endpoint, {"evaluate": "quote(1) + quote(2)"}, flags=(*PATIENT, "--attach"))
        data = reply["data"]
        assert (reply["provider"]["id"], data["steps"][1]["result"], "elements" in data) == ("node", "9", False)
        ran = {row["function"]: row["calls"] for row in data["functions"] if row["step"] == 1}
        assert ran == {"main.js:2:28#quote": 2, "lib/prices.js:1:17#exports.total": 2}
        assert "n * 3" in code_of(rea, data, "lib/prices.js:1:17#exports.total")
        assert data["console"][0]["value"] == 'quoted {"n":1,"password":"[redacted:1]"}'

        assert (
            "no page" in rea.error("observe-browser", endpoint, "--attach", "--actions", '[{"click":"a"}]')["message"]
        )
        endless = observe(rea, endpoint, {"evaluate": "for (;;);"}, flags=("--attach", "--step-ms", 1000))
        assert outcomes(endless)[1].startswith("failed")
        node.stdin.write("\n")
        node.stdin.flush()
        assert node.stdout.readline() == "alive\n"
        ended = observe(
            rea, endpoint, {"evaluate": "process.stdin.destroy(), 0"}, {"wait_ms": 60_000}, flags=(*PATIENT, "--attach")
        )
        assert "the program ended while it was observed" in ended["limitations"]
        assert node.wait(60) == 0


def test_only_a_live_loopback_endpoint_is_attached_to(rea, site):
    # Each of these would reach the test's own server, if it were not refused.
    port = site.server_port
    for host in ("0.0.0.0", "[::ffff:127.0.0.1]", "localhost@127.0.0.1", "2130706433"):
        assert rea.error("observe-browser", f"http://{host}:{port}", "--attach")["code"] == "invalid_request"
    assert site.seen == []
    assert "no debugging port" in rea.error("observe-browser", port, "--attach")["message"]
    listing = [{"id": "1", "type": "page", "webSocketDebuggerUrl": f"ws://0.0.0.0:{port}/chat"}]
    site.pages |= {"/json/version": "{}", "/json/list": json.dumps(listing)}
    assert "no loopback address" in rea.error("observe-browser", port, "--attach")["message"]
    assert ("GET", "/chat", None) not in site.seen

    with socket.socket() as idle:
        idle.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{idle.getsockname()[1]}"
        assert "refused" in rea.error("observe-browser", address, "--attach")["message"]
        error = rea.error("observe-browser", f"http://{address}", *PATIENT)
        assert (error["code"], "ERR_CONNECTION_REFUSED" in error["message"]) == ("target_unavailable", True)
        idle.listen()
        assert "in time" in rea.error("observe-browser", address, "--attach", "--timeout-ms", 500)["message"]


def test_an_absent_browser_and_wrong_arguments(rea, serve):
    for chromium, said in [("none", "not installed"), ("/bin/false", "exit status 1")]:
        rea.environment["REA_CHROMIUM"] = chromium
        error = rea.error("observe-browser", "about:blank")
        assert (error["code"], said in error["message"]) == ("provider_unavailable", True)
    for action in ({}, {"click": "a", "press": "b"}, {"press": "Entr"}, {"navigate": "chrome://quit"}, {"tap": "a"}):
        error = rea.error("observe-browser", "about:blank", "--actions", json.dumps([action]))
        assert (error["code"], "actions[0]" in error["message"]) == ("invalid_request", True)
    assert error_of(serve("--allow", "runtime").call("observe_browser", url="9222"))["code"] == "invalid_request"


def test_hover_navigate_and_what_an_action_was_given(rea, site):
    site.pages["/next"] = """<!doctype html><form action=/api/sent><input type=password name=q></form>
        <button onclick="document.title = prompt('PIN').length">Ask</button>"""
    url = site.page("""<p style="height: 3000px"></p><b onmouseover="fetch('/api/hovered')">Menu</b>""")
    actions = [{"hover": "b"}, {"navigate": site.url + "/next"}, {"click": "button", "answer": "open-sesame"}]
    actions += [{"evaluate": "document.title"}, {"type": "input", "text": "Tr0ub4dor! 2024~"}, {"press": "Enter"}]
    reply = observe(rea, url, *actions)
    assert outcomes(reply) == ["done"] * 7
    assert [only(reply["data"]["requests"], url=path)["step"] for path in ("/api/hovered", "/next")] == [1, 2]
    assert reply["data"]["steps"][4]["result"] == '"11"'
    assert reply["data"]["url"].startswith(site.url + "/api/sent?q=[redacted:")
    record = json.dumps(record_of(rea, reply["evidence_id"]))
    assert [secret for secret in ("sesame", "Tr0ub") if secret in record] == []


def test_evaluate_describes_what_json_cannot_hold(rea, site):
    results = {
        "({a: new Map([['k', new Set([1])]]), b: new RangeError('no'), c: document.querySelectorAll('p'), d: {}})": (
            '{"a":{"k":[1]},"b":"RangeError: no","c":["p#one.two"],"d":{}}'
        ),
        "window": "Window",
        "NaN": "NaN",
        "null": "null",
    }
    steps = observe(rea, site.page("<p id=one class=two>"), *({"evaluate": code} for code in results))["data"]["steps"]
    assert [step["result"] for step in steps[1:]] == list(results.values())


def test_places_after_many_lines_and_too_many_secrets(rea, site):
    site.pages["/long.js"] = "\n" * 100_000 + "// é😀\r\n" * 100 + "'😀'; function late() {} late();"
    script = "for (let n = 0; n < 310; n++) console.log(`token=a-long-secret-${n}`)"
    reply = observe(rea, site.page(f"<script src=/long.js></script><script>{script}</script>"))
    assert only(reply["data"]["functions"], function="long.js:100101:7#late")["calls"] == 1
    assert "secrets past the first 300" in reply["coverage"]["gaps"][0]
    assert "#late" in rea.text("observe-browser", site.url + "/page", *PATIENT)
