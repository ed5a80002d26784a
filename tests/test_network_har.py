"""inspect_network_capture on HAR files, and through them the rules of redaction."""

import base64
import json
import re
from pathlib import Path

import pytest

from tests.support.network import PASSWORD, SESSION, TOKEN, har, har_entry, named, shop_entries

TOOL = "inspect-network-capture"


def saved(content, name="archive"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def spoken(data):
    return [(row["from"], row.get("value") or bytes.fromhex(row["hex"])) for row in data["passages"]]


def test_a_summary(rea):
    failed = har_entry("GET", "wss://u:p@Live.example:8443/x", 0, response={"_error": "net::ERR_FAILED"}, time=-1)
    reply = rea.json(TOOL, saved(har([*shop_entries(), failed])))
    data = reply["data"]
    assert (reply["provider"]["id"], reply["coverage"]["status"]) == ("builtin", "complete")
    assert (data["creator"], data["entry_count"], data["start"]) == ("tests 1", 4, "2023-11-14T22:13:20.000Z")
    assert data["entries"][1] == {
        "entry": 2,
        "method": "GET",
        "url": "http://shop.example/orders?page=2&token=[redacted:1]",
        "status": 404,
        "type": "application/json",
        "size": 0,
        "time_ms": 13,
    }
    last = data["entries"][3]
    assert (last["status"], last["time_ms"], last["failure"]) == (None, None, "net::ERR_FAILED")
    assert [tuple(row.values()) for row in data["hosts"]] == [
        ("shop.example", 2),
        ("cdn.example", 1),
        ("live.example:8443", 1),
    ]
    overview = rea.data("analyze", "archive")
    assert (overview["format"], overview["next_calls"][0]["name"]) == ("har", "inspect_network_capture")
    assert "shop.example" in rea.text("inspect-artifact", "archive")


def test_filters(rea):
    archive = saved(har(shop_entries()))
    for text, numbers in {
        "GOLD": [1],
        '"plan":"gold"': [1],
        "response.status>=400": [2],
        "response.status < 1000 && request.method != POST": [2, 3],
        'request.method == "POST" or request.url contains ".CSS" and time > 12': [1, 3],
        r'request.url matches "page=\d"': [2],
        "request.headers.authorization": [2],
        "request.headers.name != Cookie": [1],
        "!request.postData": [2, 3],
        "not request.postData && !response.status == 404": [3],
        "not found": [],
    }.items():
        assert [row["entry"] for row in rea.data(TOOL, archive, "--filter", text)["entries"]] == numbers, text
    assert '"response.statuss"' in rea.json(TOOL, archive, "--filter", "response.statuss == 1")["limitations"][0]
    for text in [
        "http.response.code == 404",
        "response.status ==",
        "response.status = 1",
        "(request.postData)",
        "!gold",
        'request.url == "a',
    ]:
        assert rea.error(TOOL, archive, "--filter", text)["details"]["argument"] == "filter"
    assert rea.error(TOOL, archive, "--fields", "ip.src")["details"]["argument"] == "fields"
    assert rea.error(TOOL, archive, "--decode-as", "tcp.port==1,http")["details"]["argument"] == "decode_as"


def test_fields_and_their_secrets(rea):
    entries = shop_entries()
    entries[1]["request"]["cookies"] += named({"a.b": "plain-name"})
    entries[1]["request"]["queryString"] += named({"key": "maps-1"})
    entries[0]["response"]["content"] |= {"encoding": "base64", "text": base64.b64encode(b"pin=4711").decode()}
    archive = saved(har(entries))
    assert rea.data(TOOL, archive, "--fields", "request.headers.AUTHORIZATION,request.cookies.a.b")["rows"] == [
        {"entry": 2, "request.headers.AUTHORIZATION": "Bearer [redacted:1]", "request.cookies.a.b": "[redacted:2]"}
    ]
    [row] = rea.data(TOOL, archive, "--filter", "response.status == 404", "--fields", "time,request.headers.name")[
        "rows"
    ]
    assert row == {"entry": 2, "time": "12.5", "request.headers.name": ["Host", "Authorization", "Cookie"]}
    everything = [TOOL, archive, "--all", "--fields", "request,response,request.headers.value,request.cookies.value"]
    secrets = [PASSWORD, TOKEN, SESSION, "plain-name", "maps-1", "4711"]
    hidden, shown = rea.text(*everything).partition("\n")[2], rea.text(*everything, "--reveal-secrets")
    assert [secret for secret in secrets if secret in hidden] == []
    assert [secret for secret in secrets if secret in shown] == secrets


def test_an_entry_is_read_as_a_stream(rea):
    messages = [
        {"type": "send", "opcode": 1, "data": '{"token":"t-1"}'},
        {"type": "receive", "opcode": 2, "data": base64.b64encode(b"\0\xff").decode()},
    ]
    form = {"postData": {"params": named({"user": "ann", "password": "a b&c"})}}
    socket = har_entry("GET", "ws://shop.example/", 101, _webSocketMessages=messages)
    unsaved = har_entry("POST", "http://shop.example/", request=form, content={"size": -1})
    archive = saved(har([shop_entries()[0], socket, unsaved]))
    (_, request), (_, response) = spoken(rea.data(TOOL, archive, "--stream", 1))
    assert request.startswith("POST http://shop.example/login HTTP/1.1\nHost: shop.example\n")
    assert request.endswith("\n\nuser=ann&password=[redacted:1]")
    assert response.endswith('Set-Cookie: sid=[redacted:2]; Path=/\n\n{"access_token":"[redacted:3]","plan":"gold"}')
    assert spoken(rea.data(TOOL, archive, "--stream", 2))[2:] == [
        ("client", '{"token":"[redacted:1]"}'),
        ("server", b"\0\xff"),
    ]
    reply = rea.json(TOOL, archive, "--stream", 3)
    assert spoken(reply["data"])[0][1].endswith('user="ann"\npassword="[redacted:1]"\n')
    assert reply["coverage"]["gaps"] == ["the body of the response was not saved in the archive"]
    assert rea.error(TOOL, archive, "--stream", 4)["code"] == "not_found"


# What lies between « and » must go, and all else must stay.
TEXTS = [
    "https://«ann:pw»@host/a?key=«k1»&q=key&X-Amz-Signature=«5e»#access_token=«t»",
    "/go?next=%2Fcb%3Fid%3D7%26token%3D«abc%2B1»%26page%3D2&user%5Bpassword%5D=«p»",
    r'{"apiKey": "«a\"b\\»", "pin": «1234», "token_type": "bearer", "auth": true, "tokens_used": 5}',
    r'{"body":"{\"client_secret\":\"«s»\",\"id\":\"7\"}"}',
    '[{"name": "password", "value": "«p»"}, {"key": "city", "value": "Oslo"}, {"name": "pin"}, {"value": "1"}]',
    '{"refresh_token":"«cut off',
    '<a:Password>«p»</a:Password> <b>bold</b><input name="csrf" value="«c»"><input name="city" value="Oslo">',
    '--b\r\nContent-Disposition: form-data; name="password"\r\n\r\n«two\r\nlines»\r\n--b--',
    "Cookie: a=«1»; b=«2»\r\nProxy-Authorization: Basic «dTpw»\r\nWWW-Authenticate: Basic\r\n\r\ncode=«c»&state=1",
    "see «eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln» and Bearer «0123456789abcdef», but Bearer tokens expire",
    "USER ann\r\nPASS «p w»\r\na1 LOGIN ann «pw»\r\nAUTH PLAIN «AGFubgBw»\r\n",
    "-----BEGIN EC PRIVATE KEY-----«\nMHcC\n»-----END EC PRIVATE KEY-----\n-----BEGIN CERTIFICATE-----\nMIIB",
    "const password = '«p»', compass = 'north'; if (token == other) author=ann; passenger: 'bo'; monkey=1",
    "got token: «t1», then User(name=bob, password=«x,y», accessToken=«z») --> Authorization: Basic «dTpw»",
]


def test_the_rules_of_redaction(rea):
    plain = [re.sub("[«»]", "", text) for text in TEXTS]
    fields = [
        TOOL,
        saved(har([har_entry("GET", "/", text=text) for text in plain])),
        "--fields",
        "response.content.text",
    ]
    hidden = [re.sub(r"\[redacted:\d+\]", "«»", row["response.content.text"]) for row in rea.data(*fields)["rows"]]
    assert hidden == [re.sub("«[^»]*»?", "«»", text) for text in TEXTS]
    assert [row["response.content.text"] for row in rea.data(*fields, "--reveal-secrets")["rows"]] == plain


def test_a_known_token_goes_where_nothing_marks_it(rea):
    headers = {"Authorization": f"Bearer {TOKEN}", "X-Api-Key": TOKEN + "-2", "Cookie": "site=shop.example"}
    entry = har_entry("GET", f"http://shop.example/{TOKEN}/me", text=TOKEN + "-2", request={"headers": named(headers)})
    archive = saved(har([entry]))
    assert rea.data(TOOL, archive)["entries"][0]["url"] == "http://shop.example/[redacted:1]/me"
    (_, request), (_, response) = spoken(rea.data(TOOL, archive, "--stream", 1))
    assert request.startswith("GET http://shop.example/[redacted:1]/me")
    assert response.endswith("\n[redacted:2]")
    assert TOKEN not in rea.text(TOOL, archive, "--fields", "request.url,request.headers")
    assert TOKEN in rea.text(TOOL, archive, "--reveal-secrets")


def test_files_as_they_are_saved_read_alike(rea):
    text = har(shop_entries(), indent=2, ensure_ascii=False)
    forms = [
        har(shop_entries(), sort_keys=True, separators=(",", ":")),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        ("\ufeff" + text).encode("utf-16-le"),
        ("\ufeff" + text).encode("utf-16-be"),
        text.replace("12.5", '"12.5"'),
        json.dumps({"exported": [1, "]"]} | json.loads(text)),
    ]
    expected = rea.data(TOOL, saved(text))
    assert expected["entries"][2]["url"].endswith("café.css")
    for number, form in enumerate(forms):
        reply = rea.json(TOOL, saved(form, f"form{number}"))
        assert (reply["data"], reply["coverage"]["gaps"]) == (expected, [])


def test_a_file_that_is_cut_anywhere_keeps_its_whole_entries(rea, serve):
    text = har(shop_entries())
    ends = [text.index(json.dumps(entry)) + len(json.dumps(entry)) for entry in shop_entries()]
    server = serve("--structured")
    for length in [*range(40, len(text), 211), *ends, ends[0] - 1, len(text) - 1]:
        target = Path(saved(text[:length], f"cut{length}")).absolute()
        reply = server.reply("inspect_network_capture", target=str(target))
        whole = sum(end <= length for end in ends)
        assert [row["entry"] for row in reply["data"]["entries"]] == list(range(1, whole + 1))
        assert reply["coverage"]["gaps"][0].startswith(f"the file is cut off or damaged after entry {whole}, at line 1")


def test_a_bad_entry_costs_only_itself(rea):
    odd = har_entry("GET", "/\ud83d/BYTE/TAB", response={"status": "204"})
    text = har([7, {"request": "DEEP"}, {"request": "BAD"}, odd, shop_entries()[0]]).encode()
    for word, content in {
        b'"DEEP"': b"[" * 9999 + b"]" * 9999,
        b'"BAD"': b"{nope}",
        b"BYTE": b"\xe9",
        b"TAB": b"\t",
    }.items():
        text = text.replace(word, content)
    reply = rea.json(TOOL, saved(text + b"\n{}"))
    assert [(row["entry"], row["url"], row["status"]) for row in reply["data"]["entries"]] == [
        (4, "/\ufffd/\ufffd/\t", 204),
        (5, "http://shop.example/login", 200),
    ]
    after, unread, mended = reply["coverage"]["gaps"]
    assert "past the end of its JSON" in after
    assert unread == "3 of the entries could not be read; entry 1: it has no request"
    assert "U+FFFD" in mended


@pytest.mark.parametrize("text", ["", "words", "[]", '{"log": {"level": "info"}}', '{"log": {"entries": null}}'])
def test_other_text_is_refused(rea, text):
    error = rea.error(TOOL, saved(text))
    assert error["code"] == "unsupported_target"
    assert "HAR" in error["message"]


def test_large_content_is_bounded_and_says_so(rea):
    archive = saved(har([har_entry("GET", "data:," + "u" * 9000, text="token%3Da%26" * 400_000)]))
    assert len(rea.data(TOOL, archive)["entries"][0]["url"]) < 400
    assert "1 field cut at 2000 bytes" in rea.json(TOOL, archive, "--fields", "request.url")["coverage"]["gaps"][0]
    reply = rea.text(TOOL, archive, "--stream", 1)
    assert "of the stream are left out" in reply
    assert len(reply) < 10_000
