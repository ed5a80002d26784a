"""Writes captures byte by byte. Their addresses are those set aside for examples, and nothing is ever sent."""

import gzip
import ipaddress
import json
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Endpoint = tuple[str, int]

CLIENT, SERVER, RESOLVER = "192.0.2.1", "198.51.100.7", "192.0.2.53"
EPOCH = 1_700_000_000  # 2023-11-14T22:13:20Z; a packet follows each millisecond
FIN, SYN, PUSH, ACK = 1, 2, 8, 16


def ip_frame(source: str, destination: str, protocol: int, payload: bytes) -> bytes:
    """On Ethernet, with no checksums: TShark checks none unless it is asked to."""
    addresses = ipaddress.ip_address(source).packed + ipaddress.ip_address(destination).packed
    if ":" in source:
        header = struct.pack("!HIHBB", 0x86DD, 6 << 28, len(payload), protocol, 64)
    else:
        header = struct.pack("!HBBHIBBH", 0x0800, 0x45, 0, 20 + len(payload), 0, 64, protocol, 0)
    return bytes.fromhex("020000000002020000000001") + header + addresses + payload


def udp_frame(source: Endpoint, destination: Endpoint, payload: bytes) -> bytes:
    header = struct.pack("!HHHH", source[1], destination[1], 8 + len(payload), 0)
    return ip_frame(source[0], destination[0], 17, header + payload)


def tcp_frames(client: Endpoint, server: Endpoint, turns: Iterable[bytes], segment: int = 1400) -> list[bytes]:
    """A whole connection. The client has the first turn."""
    ends, sent, frames = (client, server), [1000, 5000], []

    def send(side: int, flags: int, payload: bytes = b"") -> None:
        source, destination = ends[side], ends[1 - side]
        acknowledged = sent[1 - side] if flags & ACK else 0
        header = struct.pack("!HHIIBBHI", source[1], destination[1], sent[side], acknowledged, 0x50, flags, 65535, 0)
        frames.append(ip_frame(source[0], destination[0], 6, header + payload))
        sent[side] += len(payload) + bool(flags & (SYN | FIN))

    for side, flags in enumerate((SYN, SYN | ACK, ACK)):
        send(side % 2, flags)
    for side, turn in enumerate(turns):
        for start in range(0, len(turn), segment):
            send(side % 2, PUSH | ACK, turn[start : start + segment])
    for side, flags in enumerate((FIN | ACK, FIN | ACK, ACK)):
        send(side % 2, flags)
    return frames


def dns_frames(name: str, address: str) -> list[bytes]:
    question = b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0\0\1\0\1"
    answer = struct.pack("!HHHIH", 0xC00C, 1, 1, 60, 4) + ipaddress.ip_address(address).packed
    asker, resolver = (CLIENT, 40053), (RESOLVER, 53)
    return [
        udp_frame(asker, resolver, struct.pack("!6H", 7, 0x0100, 1, 0, 0, 0) + question),
        udp_frame(resolver, asker, struct.pack("!6H", 7, 0x8180, 1, 1, 0, 0) + question + answer),
    ]


def http_message(first_line: str, headers: dict[str, str], body: bytes = b"") -> bytes:
    lines = [first_line, *(f"{name}: {value}" for name, value in headers.items()), f"Content-Length: {len(body)}"]
    return "\r\n".join([*lines, "", ""]).encode() + body


def pcap(frames: Iterable[bytes], order: str = "<", nanoseconds: bool = False, snap: int = 65535) -> bytes:
    magic, unit = (0xA1B23C4D, 1_000_000) if nanoseconds else (0xA1B2C3D4, 1000)
    parts = [struct.pack(order + "IHHIIII", magic, 2, 4, 0, 0, snap, 1)]
    for number, frame in enumerate(frames):
        time = EPOCH + number // 1000, number % 1000 * unit
        parts += [struct.pack(order + "IIII", *time, len(frame[:snap]), len(frame)), frame[:snap]]
    return b"".join(parts)


def pcapng(frames: Iterable[bytes]) -> bytes:
    def block(kind: int, body: bytes) -> bytes:
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    parts = [block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)), block(1, struct.pack("<HHI", 1, 0, 0))]
    for number, frame in enumerate(frames):
        time = divmod(EPOCH * 1_000_000 + number * 1000, 1 << 32)
        parts.append(block(6, struct.pack("<5I", 0, *time, len(frame), len(frame)) + frame))
    return b"".join(parts)


def named(pairs: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs.items()]


def har_entry(method: str, url: str, status: int = 200, text: str = "", **more: Any) -> dict[str, Any]:
    """`request`, `response` and `content` add to those parts, and anything else to the entry."""
    message = {"httpVersion": "HTTP/1.1", "headers": [], "cookies": [], "headersSize": -1, "bodySize": -1}
    content = {"size": len(text.encode()), "mimeType": "application/json", "text": text} | more.pop("content", {})
    request = message | {"method": method, "url": url, "queryString": []} | more.pop("request", {})
    response = message | {"status": status, "statusText": "", "content": content} | more.pop("response", {})
    return {
        "startedDateTime": "2023-11-14T22:13:20.000Z",
        "time": 12.5,
        "request": request,
        "response": response,
    } | more


def har(entries: list[Any], **options: Any) -> str:
    log = {"version": "1.2", "creator": {"name": "tests", "version": "1"}, "entries": entries}
    return json.dumps({"log": log}, **options)


# A visit to a shop: the login gives a token, which the order uses.
PASSWORD, TOKEN, SESSION = "hunter2-Zq", "tok-81fa02c7", "sess-77d1e0"
LOGIN_FORM, LOGIN_REPLY = f"user=ann&password={PASSWORD}", f'{{"access_token":"{TOKEN}","plan":"gold"}}'
LOGIN_HEADERS = {"Host": "shop.example", "Content-Type": "application/x-www-form-urlencoded"}
REPLY_HEADERS = {"Content-Type": "application/json", "Set-Cookie": f"sid={SESSION}; Path=/"}
ORDER_HEADERS = {"Host": "shop.example", "Authorization": f"Bearer {TOKEN}", "Cookie": f"sid={SESSION}"}
ORDER_PATH = f"/orders?page=2&token={TOKEN}"


def shop_frames(segment: int = 1400) -> list[bytes]:
    packed = gzip.compress(LOGIN_REPLY.encode(), mtime=0)
    turns = [
        http_message("POST /login HTTP/1.1", LOGIN_HEADERS, LOGIN_FORM.encode()),
        http_message("HTTP/1.1 200 OK", REPLY_HEADERS | {"Content-Encoding": "gzip"}, packed),
        http_message(f"GET {ORDER_PATH} HTTP/1.1", ORDER_HEADERS),
        http_message("HTTP/1.1 404 Not Found", {}),
    ]
    return dns_frames("shop.example", SERVER) + tcp_frames((CLIENT, 40000), (SERVER, 80), turns, segment)


def shop_entries() -> list[dict[str, Any]]:
    form = {"text": LOGIN_FORM, "params": named({"user": "ann", "password": PASSWORD})}
    login = {"headers": named(LOGIN_HEADERS), "postData": form}
    cookies = named({"sid": SESSION})
    order = {"headers": named(ORDER_HEADERS), "cookies": cookies, "queryString": named({"page": "2", "token": TOKEN})}
    reply = {"headers": named(REPLY_HEADERS), "cookies": cookies}
    return [
        har_entry("POST", "http://shop.example/login", 200, LOGIN_REPLY, request=login, response=reply),
        har_entry("GET", "http://shop.example" + ORDER_PATH, 404, request=order),
        har_entry("GET", "https://cdn.example/café.css", 200, "a{content:'é😀'}", content={"mimeType": "text/css"}),
    ]


def write_shop(folder: Path) -> tuple[Path, Path]:
    (folder / "shop.pcap").write_bytes(pcap(shop_frames()))
    (folder / "shop.har").write_text(har(shop_entries(), indent=2, ensure_ascii=False))
    return folder / "shop.pcap", folder / "shop.har"
