"""The limits on captures of packets, and on pages."""

import json

import pytest

from tests.support.browser import Site
from tests.support.limits import MIB, capped_reply, check, from_file, saved, stand_in
from tests.support.network import har, har_entry, pcap, shop_frames


def capture(*entries):
    return ["inspect-network-capture", saved(har(list(entries)))]


def wide_rows(count):
    fields = {f"_field{number}": "x " * 1000 for number in range(10)}
    return [*capture(*[har_entry("GET", "http://a.test/", **fields)] * count), "--fields", ",".join(fields)]


def chat(turns):
    messages = [{"type": kind, "opcode": 1, "data": "x"} for kind in ("send", "receive")] * (turns // 2)
    return [*capture(har_entry("GET", "ws://a.test/", 101, _webSocketMessages=messages)), "--stream", 1]


CASES = {
    "depth of a HAR": (
        "over 512 levels",
        lambda: [
            "inspect-network-capture",
            saved(har([har_entry("GET", "http://a.test/", _x="@")]).replace('"@"', "[" * 513 + "]" * 513)),
        ],
    ),
    "actions": (
        "at most 200 actions",
        lambda: ["observe-browser", saved("", "a.html"), "--actions", from_file([{"click": "a"}] * 201)],
    ),
    "rows of a capture": ("only 10000 of 10001", lambda: capture(*[har_entry("GET", "http://a.test/")] * 10_001)),
    "values of a field": (
        "or 200 values",
        lambda: [*capture(har_entry("GET", "http://a.test/", _notes=[{"a": 1}] * 201)), "--fields", "_notes.a"],
    ),
    "stream": (
        "are left out",
        lambda: [*capture(har_entry("GET", "http://a.test/", text="x " * 3 * MIB)), "--stream", 1],
    ),
    "field of a capture": (
        "cut at 2000 bytes",
        lambda: [*capture(har_entry("GET", "http://a.test/" + "u" * MIB)), "--fields", "request.url"],
    ),
    "all fields": ("of 900 rows are listed", lambda: wide_rows(900)),
    "turns": ("or 50000 turns", lambda: chat(50_010)),
}


@pytest.mark.parametrize("limit", CASES)
def test_past_a_limit(rea, limit):
    check(rea, *CASES[limit])


PACKET = '{"layers":{"frame_number":["1"],"frame_protocols":["udp"],"udp_stream":["%g"]}}'


@pytest.mark.parametrize(
    ("output", "gap"),
    [
        (f"seq -f '{PACKET}' 250001", "1 packet in conversations after the first 250000"),
        (f"head -c {64 * MIB + 1} /dev/zero", "fields of one packet pass 64 MiB"),
    ],
    ids=["conversations", "packet"],
)
def test_what_tshark_says_past_a_limit(rea, output, gap):
    stand_in(rea, "REA_TSHARK", f'[ "$1" = --version ] && exec tshark --version\n{output}')
    check(rea, gap, lambda: ["inspect-network-capture", saved(pcap(shop_frames()))])


@pytest.fixture
def site():
    site = Site({})
    yield site
    site.close()


def observe(rea, url, *actions, flags=()):
    patient = ["--step-ms", 40_000, "--timeout-ms", 110_000]
    return capped_reply(rea, "observe-browser", url, "--actions", json.dumps(actions), *patient, *flags)


def totals(reply):
    return {window["list"]: window["total"] for window in reply["page"]}


def test_a_page_of_too_many_parts(rea, site):
    url = site.page("""<body><script>
        for (let n = 0; n < 1001; n++) document.body.appendChild(document.createElement("button")).onclick = () => n;
        for (let n = 0; n < 5001; n++) eval(`${n}//# sourceURL=${n}.js`);
        </script>""")
    reply = observe(rea, url, {"evaluate": f'console.log("x".repeat({64 * MIB}))'})
    gaps = " ".join(reply["coverage"]["gaps"])
    for words in "elements passed the limit of 1,000", "first 500 elements", "limit of 5,000 or", "passed 64 MiB":
        assert words in gaps
    assert (totals(reply)["elements"], totals(reply)["scripts"]) == (1000, 5000)


def test_a_page_of_too_much_traffic(rea, site):
    """The policy refuses each image with a console message, which is far quicker than to fetch it."""
    url = site.page("""<meta http-equiv=Content-Security-Policy content="img-src 'none'"><script>
        new WebSocket(`ws://${location.host}/chat`).onopen = async function () {
          await fetch("/api/ping", {headers: Array.from({length: 201}, (_, n) => [`x-${n}`, "1"])}).catch(() => {});
          for (let n = 0; n < 5001; n++) this.send(n < 800 ? "x ".repeat(16385) : "x");
          for (let n = 0; n < 3000; n++) new Image().src = `/${n}.png`;
          document.body.innerHTML = "<h1>Done</h1>";
        };</script><body>""")
    reply = observe(rea, url, {"wait_for": "h1"}, flags=["--all"])
    data, gaps = reply["data"], " ".join(reply["coverage"]["gaps"])
    assert [len(data[name]) for name in ("exchanges", "frames", "console")] == [3000, 5000, 1000]
    for words in "limit of 3,000", "limit of 5,000", "messages passed the limit of 1,000", "cut or left out":
        assert words in gaps
    [ping] = [row for row in data["exchanges"] if row["url"].endswith("/api/ping")]
    assert len(ping["request_headers"]) == 200
    cut = [len(row["value"].removesuffix("…")) for row in data["frames"] if row.get("value", "").endswith("…")]
    assert (len(cut), cut[0], cut[-1]) == (800, 32 << 10, 200)
