"""inspect_network_capture on packets that the tests write, through the real TShark."""

import gzip
import json
import shutil
import ssl
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.support import network as net
from tests.support.cli import Cli
from tests.support.mcp import eventually, is_running
from tests.support.network import CLIENT, PASSWORD, SERVER, SESSION, TOKEN

TOOL = "inspect-network-capture"


def saved(content, name="capture"):
    Path(name).write_bytes(content)
    return name


def connection(*turns, port=7000, segment=1400):
    return net.tcp_frames((CLIENT, 40000), (SERVER, port), turns, segment)


def said_by(side, data):
    passages = [row for row in data["passages"] if row["from"] == side]
    return b"".join(row["value"].encode() if "value" in row else bytes.fromhex(row["hex"]) for row in passages)


def stand_in(rea, script):
    """A TShark that does this instead of reading a file. It has no sandbox, so that it can leave word."""
    program = Path("tshark").absolute()
    program.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exec tshark --version\n{script}\n')
    program.chmod(0o755)
    return Cli(rea.home, REA_TSHARK=str(program), REA_BUBBLEWRAP="none")


@pytest.mark.parametrize(
    ("kind", "write"),
    [("pcap", net.pcap), ("pcap", lambda frames: net.pcap(frames, ">", nanoseconds=True)), ("pcapng", net.pcapng)],
)
def test_a_summary_adds_up_the_packets(rea, kind, write):
    frames = net.shop_frames()
    reply = rea.json(TOOL, saved(write(frames)))
    data, web = reply["data"], frames[2:]
    assert reply["provider"]["id"] == "tshark"
    assert f" {reply['provider']['version']} " in subprocess.check_output(["tshark", "--version"], text=True)
    assert (reply["coverage"]["status"], reply["authority"]) == ("complete", "shipped-artifact")
    assert (data["format"], data["packet_count"], data["bytes"]) == (kind, len(frames), sum(map(len, frames)))
    assert (data["start"], data["duration_ms"]) == ("2023-11-14T22:13:20.000000Z", len(frames) - 1)
    sent = sum(len(frame) for frame in web if frame[34:36] == struct.pack("!H", 40000))
    assert data["conversations"][0] == {
        "from": f"{CLIENT}:40000",
        "to": f"{SERVER}:80",
        "protocol": "HTTP",
        "packets": len(web),
        "bytes_sent": sent,
        "bytes_received": sum(map(len, web)) - sent,
        "stream": "tcp:0",
        "host": "shop.example",
    }
    assert [(row["frame"], row["stream"], row["method"], row["url"], row["status"]) for row in data["requests"]] == [
        (6, "http:0", "POST", "http://shop.example/login", 200),
        (8, "http:0", "GET", "http://shop.example/orders?page=2&token=[redacted:1]", 404),
    ]
    assert data["lookups"] == [{"domain": "shop.example", "addresses": [SERVER]}]
    counts = {row["protocol"]: row["packets"] for row in data["protocols"]}
    assert counts.items() >= {"ip": len(frames), "tcp": len(web), "http": 4, "dns": 2}.items()
    overview = rea.data("analyze", "capture")
    assert (overview["format"], overview["next_calls"][0]["name"]) == (kind, "inspect_network_capture")
    assert "inspect_network_capture" in rea.error("function", "capture", "main")["remediation"]


def test_conversations_of_other_kinds(rea):
    datagram = net.udp_frame((CLIENT, 5000), (SERVER, 5001), b"\1\2")
    refusal = net.ip_frame(SERVER, CLIENT, 1, b"\3\3" + bytes(6) + datagram[14:])
    sixth = net.tcp_frames(("2001:db8::1", 40000), ("2001:db8::2", 7000), [b"hello"])
    unanswered = net.dns_frames("lost.example", SERVER)[0]
    data = rea.data(TOOL, saved(net.pcap([datagram, datagram, refusal, *sixth, unanswered])))
    rows = {row.get("stream"): (row["from"], row["to"], row["packets"]) for row in data["conversations"]}
    assert rows["udp:0"] == (f"{CLIENT}:5000", f"{SERVER}:5001", 2)
    assert rows["tcp:0"] == ("[2001:db8::1]:40000", "[2001:db8::2]:7000", len(sixth))
    assert rows[None] == (SERVER, CLIENT, 1)
    assert data["lookups"] == [{"domain": "lost.example", "addresses": None}]
    passages = rea.data(TOOL, "capture", "--stream", "udp:0")["passages"]
    assert [(row["frame"], row["hex"]) for row in passages[:2]] == [(1, "0102"), (2, "0102")]


def test_a_filter_and_fields(rea):
    capture = saved(net.pcap(net.shop_frames()))
    [packet] = rea.data(TOOL, capture, "--filter", "http.response.code >= 400")["packets"]
    assert (packet["frame"], packet["time"], packet["from"]) == (9, "0.008000", f"{SERVER}:80")
    assert packet["info"] == "HTTP/1.1 404 Not Found"
    assert rea.data(TOOL, capture, "--fields", "dns.a,urlencoded-form.key")["rows"] == [
        {"frame": 2, "dns.a": SERVER},
        {"frame": 6, "urlencoded-form.key": ["user", "password"]},
    ]
    nothing = rea.json(TOOL, capture, "--filter", "arp")
    assert (nothing["data"]["packets"], nothing["data"]["start"], nothing["coverage"]["gaps"]) == ([], None, [])


def test_no_field_gives_a_secret_away(rea):
    ftp = net.tcp_frames((CLIENT, 40001), (SERVER, 21), [b"", b"220 hi\r\n", f"PASS {PASSWORD}\r\n".encode()])
    basic = net.http_message("GET / HTTP/1.1", {"Authorization": "Basic dTpwdy05OQ=="})
    capture = saved(net.pcap(net.shop_frames() + ftp + net.tcp_frames((CLIENT, 40002), (SERVER, 80), [basic])))
    fields = [
        "http.authorization",
        "http.authbasic",
        "http.cookie",
        "http.cookie_pair",
        "http.set_cookie",
        "http.request.line",
        "http.response.line",
        "http.request.uri.query.parameter",
        "http.file_data",
        "urlencoded-form.value",
        "json.value.string",
        "json.member_with_value",
        "json.path_with_value",
        "ftp.request.arg",
        "tcp.payload",
        "text",
        "_ws.col.Info",
    ]
    secrets = [PASSWORD, TOKEN, SESSION, "u:pw-99", "dTpwdy05OQ=="]
    spellings = secrets + [secret.encode().hex() for secret in (PASSWORD, TOKEN, SESSION)]

    def telling(*flags):
        rows = rea.data(TOOL, capture, "--fields", json.dumps(fields), *flags)["rows"]
        return [name for name in fields if any(word in str(row.get(name)) for row in rows for word in spellings)], rows

    assert telling("--reveal-secrets")[0] == fields
    leaks, rows = telling()
    assert leaks == []
    assert rows[5]["urlencoded-form.value"] == ["ann", "[redacted:1]"]
    assert rows[5]["tcp.payload"].endswith(b"password=".hex() + "[redacted:1]")
    assert PASSWORD not in rea.text(TOOL, capture, "--filter", "ftp")


def test_a_token_is_followed_through_a_stream_across_packets(rea):
    capture = saved(net.pcap(net.shop_frames(segment=31)))
    reply = rea.json(TOOL, capture, "--stream", "http:0")
    assert b'{"access_token":"[redacted:3]","plan":"gold"}' in said_by("server", reply["data"])
    assert b"Authorization: Bearer [redacted:3]\r\nCookie: sid=[redacted:2]\r\n" in said_by("client", reply["data"])
    assert reply["limitations"][-1].startswith("3 secrets redacted")
    raw = said_by("client", rea.data(TOOL, capture, "--stream", "0"))
    assert b"user=ann&password=[redacted:1]" in raw
    assert TOKEN.encode() not in raw


def test_a_bearer_token_goes_from_a_path_too(rea):
    request = net.http_message(f"GET /{TOKEN}/me HTTP/1.1", {"Authorization": f"Bearer {TOKEN}"})
    capture = saved(net.pcap(connection(request, port=80)))
    assert rea.data(TOOL, capture)["requests"][0]["url"] == "/[redacted:1]/me"
    assert rea.data(TOOL, capture, "--filter", "http")["packets"][0]["info"] == "GET /[redacted:1]/me HTTP/1.1"


def test_a_stream_is_exact_whatever_the_order_and_says_what_is_missing(rea):
    asked, answer = bytes(range(256)) * 5 + "naïve text that is long enough\n".encode() * 60, b"\xff\0ok"
    frames = connection(asked, answer, segment=500)
    shuffled = [*frames[:3], frames[4], frames[3], frames[3], *frames[5:]]
    data = rea.data(TOOL, saved(net.pcap(shuffled)), "--stream", "tcp:0")
    assert (said_by("client", data), said_by("server", data)) == (asked, answer)
    assert (data["client"], data["server"]) == (f"{CLIENT}:40000", f"{SERVER}:7000")
    holed = rea.json(TOOL, saved(net.pcap(frames[:4] + frames[5:]), "holed"), "--stream", "tcp:0", "--all")
    assert said_by("client", holed["data"]) == asked[:500] + asked[1000:]
    assert holed["coverage"]["gaps"][0].startswith("500 bytes of the stream are not in the capture")


def test_http2(rea):
    def frame(kind, flags, stream, payload):
        return len(payload).to_bytes(3) + struct.pack("!BBI", kind, flags, stream) + payload

    def headers(stream, pairs):
        literals = (f"\0{len(name):c}{name}{len(value):c}{value}" for name, value in pairs.items())
        return frame(1, 4, stream, "".join(literals).encode())

    def get(stream, path):
        place = {":method": "GET", ":scheme": "http", ":authority": "shop.example", ":path": path}
        return headers(stream, place | {"x-api-key": TOKEN})

    asked = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0, b"") + get(1, "/a") + get(3, "/b")
    answers = headers(3, {":status": "404"}) + headers(1, {":status": "200"}) + frame(0, 1, 1, b"first")
    capture = saved(net.pcap(connection(asked, answers)))
    rule = ["--decode-as", "tcp.port==7000,http2 udp.port==1,dns"]
    assert [(row["stream"], row["url"], row["status"]) for row in rea.data(TOOL, capture, *rule)["requests"]] == [
        ("http2:0:1", "http://shop.example/a", 200),
        ("http2:0:3", "http://shop.example/b", 404),
    ]
    data = rea.data(TOOL, capture, "--stream", "http2:0:1", *rule)
    assert b"x-api-key: [redacted:1]" in said_by("client", data)
    assert said_by("server", data).endswith(b"first")
    assert TOKEN not in rea.text(TOOL, capture, "--fields", "http2.header.value", *rule)


def test_tls_is_read_only_with_its_keys(rea):
    key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=shop.example -keyout key -out cert"
    subprocess.run(["openssl", *key.split()], check=True, capture_output=True)
    asker, answerer = ssl.create_default_context(cafile="cert"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    asker.keylog_filename = "keys.log"
    answerer.load_cert_chain("cert", "key")
    up, down, turns = ssl.MemoryBIO(), ssl.MemoryBIO(), []
    client = asker.wrap_bio(down, up, server_hostname="shop.example")
    server = answerer.wrap_bio(up, down, server_side=True)
    messages = [b"", b"", net.http_message("GET /private HTTP/1.1", {}), net.http_message("HTTP/1.1 201 Created", {})]
    for message, (side, wire) in zip(messages, [(client, up), (server, down)] * 2, strict=True):
        try:
            side.do_handshake()
            side.write(message)
        except ssl.SSLWantReadError:
            assert not message
        turns.append(wire.read())
        wire.write(turns[-1])
    capture = saved(net.pcap(connection(*turns, port=443)))
    closed = rea.json(TOOL, capture)
    assert (closed["data"]["conversations"][0]["host"], closed["data"]["requests"]) == ("shop.example", [])
    assert closed["data"]["conversations"][0]["protocol"] == client.version()
    assert any("tls_keys" in limitation for limitation in closed["limitations"])
    assert "tls_keys" in rea.error(TOOL, capture, "--stream", "tls:0")["remediation"]
    opened = rea.json(TOOL, capture, "--stream", "tls:0", "--tls-keys", "keys.log")
    assert (said_by("client", opened["data"]), said_by("server", opened["data"])) == tuple(messages[2:])
    assert (opened["data"]["client"], opened["data"]["server"]) == (f"{CLIENT}:40000", f"{SERVER}:443")
    record = rea.text("inspect-analysis-view", opened["evidence_id"], "--view", "record")
    assert "keys.log" not in record
    assert Path("keys.log").read_text().split()[-1] not in record


@pytest.mark.parametrize("write", [net.pcap, net.pcapng])
def test_a_capture_that_is_cut_off_keeps_what_came_before(rea, write):
    frames = net.shop_frames()
    capture = saved(write(frames[:9])[:-10])
    reply = rea.json(TOOL, capture)
    assert reply["data"]["packet_count"] == 8
    assert [row["status"] for row in reply["data"]["requests"]] == [200, None]
    assert reply["coverage"]["gaps"] == [
        "the file is cut off in the middle of a record, and the rest was not read; the last frame read is 8"
    ]
    stream = rea.json(TOOL, capture, "--stream", "tcp:0")
    assert b"GET /orders" in said_by("client", stream["data"])
    assert stream["coverage"]["status"] == "partial"
    assert rea.json(TOOL, capture, "--stream", "tcp:1")["coverage"]["status"] == "unknown"


def test_damage_and_sliced_packets_are_gaps(rea):
    frames = net.shop_frames()
    damaged = rea.json(TOOL, saved(net.pcap(frames[:6]) + b"\xff" * 100))
    assert damaged["data"]["packet_count"] == 6
    assert "damaged or corrupt" in damaged["coverage"]["gaps"][0]
    sliced = rea.json(TOOL, saved(net.pcap(frames, snap=100), "sliced"))
    count = sum(len(frame) > 100 for frame in frames)
    assert sliced["coverage"]["gaps"] == [f"only the start of {count} packets was captured"]
    assert rea.json(TOOL, saved(net.pcap([])[:10], "stub"))["coverage"]["status"] == "partial"
    empty = rea.json(TOOL, saved(net.pcap([]), "empty"))
    assert (empty["data"]["packet_count"], empty["coverage"]["status"]) == (0, "complete")


@pytest.mark.parametrize(
    ("words", "argument", "said"),
    [
        (["--filter", "port 80"], "filter", '"80" was unexpected'),
        (["--filter=-w out"], "filter", "TShark says"),
        (["--fields", "ip.src,ip.srcc"], "fields", "ip.srcc"),
        (["--decode-as", "tcp.port==1,nothing"], "decode_as", "TShark"),
        (["--stream", "tcp:0,1"], "stream", "names none"),
        (["--stream", "0", "--filter", "ip"], "stream", "cannot go with"),
    ],
)
def test_what_is_refused_names_its_argument(rea, words, argument, said):
    error = rea.error(TOOL, saved(net.pcap(net.shop_frames())), *words)
    assert (error["code"], error["details"]["argument"]) == ("invalid_request", argument)
    assert said in error["message"]


def test_what_is_not_there(rea, tmp_path):
    packets, archive = net.write_shop(tmp_path)
    assert rea.error(TOOL, packets, "--stream", "tcp:5")["code"] == "not_found"
    assert rea.error(TOOL, "/bin/true")["code"] == "unsupported_target"
    without = Cli(rea.home, PATH=str(tmp_path))
    error = without.error(TOOL, packets)
    assert error["code"] == "provider_unavailable"
    assert "apt install tshark" in error["remediation"]
    assert without.data(TOOL, archive)["entry_count"] == 3


def test_a_container_stands_for_its_only_capture(rea):
    content = net.pcap(net.shop_frames())
    assert rea.data(TOOL, saved(gzip.compress(content), "./-odd $(name).gz"))["packet_count"] == 12
    with zipfile.ZipFile("both.zip", "w") as archive:
        archive.writestr("a.pcap", content)
        archive.writestr("b.har", net.har(net.shop_entries()))
    candidates = rea.error(TOOL, "both.zip")["details"]["candidates"]
    assert [rea.data(TOOL, target)["format"] for target in candidates] == ["pcap", "har"]


def test_the_users_profile_and_plug_ins_are_not_used(rea, tmp_path):
    packets, _ = net.write_shop(tmp_path)
    profile = tmp_path / "account/.config/wireshark"
    profile.mkdir(parents=True)
    (profile / "disabled_protos").write_text("http\n")
    (profile / "hosts").write_text(f"{CLIENT} resolved.example\n")
    (profile / "preferences").write_text("nameres.network_name: TRUE\nnameres.use_external_name_resolver: FALSE\n")
    user = Cli(rea.home, HOME=str(tmp_path / "account"), WIRESHARK_CONFIG_DIR=str(profile))
    by_itself = subprocess.check_output(["tshark", "-r", packets], env=user.environment, text=True)
    assert "resolved.example" in by_itself
    assert "HTTP" not in by_itself
    reply = user.json(TOOL, packets)
    assert (reply["data"]["conversations"][0]["from"], len(reply["data"]["requests"])) == (f"{CLIENT}:40000", 2)
    record = user.data("inspect-analysis-view", reply["evidence_id"], "--view", "record")["record"]
    trial = [shutil.which("bwrap") or "false", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    has_sandbox = subprocess.run(trial, capture_output=True).returncode == 0
    assert record["environment"]["isolation"] == ("bubblewrap: no network, read-only host" if has_sandbox else "none")


def test_a_tshark_that_hangs_or_dies_keeps_what_it_said(rea, tmp_path):
    packets, _ = net.write_shop(tmp_path)
    said = tmp_path / "said"
    said.write_text(subprocess.check_output(["tshark", "-nr", packets, "-c3", "-Tek", "-eframe.number"], text=True))
    hung = stand_in(rea, f"cat {said}; sleep 600").json(TOOL, packets, "--timeout-ms", 2500)
    assert hung["coverage"]["gaps"][0].startswith("TShark was stopped at timeout_ms")
    dead = stand_in(rea, f"cat {said}; kill -SEGV $$").json(TOOL, packets)
    assert "signal 11" in dead["coverage"]["gaps"][0]
    assert hung["data"]["packet_count"] == dead["data"]["packet_count"] == 3
    assert any("no sandbox" in limitation for limitation in dead["limitations"])


def test_cancelling_ends_tshark(rea, serve, tmp_path):
    packets, _ = net.write_shop(tmp_path)
    note = tmp_path / "note"
    variables = stand_in(rea, f"echo $$ $PWD > {note}.new; mv {note}.new {note}; exec sleep 600").environment
    server = serve(**variables)
    call = server.start("tools/call", {"name": "inspect_network_capture", "arguments": {"target": str(packets)}})
    eventually(note.exists)
    pid, folder = note.read_text().split()
    server.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": call}})
    eventually(lambda: not is_running(pid) and not Path(folder).exists())


def test_a_long_list_is_bounded_and_says_so(rea):
    frames = [net.udp_frame((CLIENT, 20000 + number), (SERVER, 9), b"x") for number in range(10_050)]
    reply = rea.json(TOOL, saved(net.pcap(frames)), "--filter", "udp")
    assert (reply["data"]["packet_count"], reply["page"][0]["total"]) == (10_050, 10_000)
    assert [gap.split(" are ")[0] for gap in reply["coverage"]["gaps"]] == [
        "only 10000 of 10050 conversations",
        "only 10000 of 10050 packets",
    ]


def get(path):
    return net.http_message(f"GET {path} HTTP/1.1", {"Host": "shop.example"})


def status(code):
    return f"HTTP/1.1 {code} X\r\n\r\n".encode() if code < 200 else net.http_message(f"HTTP/1.1 {code} X", {})


def test_each_request_has_its_own_final_status(rea):
    connections = [
        [get("/a"), b"", get("/b"), status(200), b"", status(404)],
        [get("/c") + get("/d"), status(201) + status(403)],
        [get("/e"), status(100), b"", status(103), b"", status(500), get("/f"), status(103)],
    ]
    frames = [
        frame
        for port, turns in enumerate(connections)
        for frame in net.tcp_frames((CLIENT, 40000 + port), (SERVER, 80), turns)
    ]
    reply = rea.json(TOOL, saved(net.pcap(frames)))
    assert [row["status"] for row in reply["data"]["requests"]] == [200, 404, 201, 403, 500, None]
    assert reply["coverage"]["gaps"] == rea.json(TOOL, "capture", "--stream", "http:0")["coverage"]["gaps"] == []


def test_a_missing_packet_is_a_gap_and_shifts_no_status(rea):
    frames = connection(get("/a"), status(200), get("/b"), status(404), get("/c"), status(500), port=80)
    reply = rea.json(TOOL, saved(net.pcap(frame for frame in frames if b" 404 " not in frame)))
    assert [row["status"] for row in reply["data"]["requests"]] == [200, None, None]
    assert "missing or out of order in 1 connection, such as tcp:0" in reply["coverage"]["gaps"][0]
    reply = rea.json(TOOL, "capture", "--stream", "http:0")
    assert "first before frame 7" in reply["coverage"]["gaps"][0]
    assert said_by("client", reply["data"]) == get("/a") + get("/b") + get("/c")


def test_a_long_turn_says_that_it_continues(rea):
    passages = rea.data(TOOL, saved(net.pcap(connection(b"x" * 1500, b"ok"))), "--stream", "tcp:0", "--all")["passages"]
    assert [row.get("continues") for row in passages] == [True, None, None]
