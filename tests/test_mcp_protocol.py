import json
import random

import pytest

from tests.support.mcp import MODERN, error_of
from tests.support.programs import GZIP


@pytest.mark.parametrize(
    ("asked", "given"),
    [("2024-11-05", "2024-11-05"), ("2025-06-18", "2025-06-18"), ("2026-07-28", "2025-11-25"), (7, "2025-11-25")],
)
def test_initialize_echoes_only_a_legacy_version(serve, asked, given):
    result = serve().initialize(asked)
    assert result["protocolVersion"] == given
    assert "resultType" not in result
    assert len(result["instructions"]) < 2000


def test_each_request_chooses_its_era(rea, serve):
    server = serve()
    discovered = server.request("server/discover", {"_meta": MODERN})["result"]
    listed = server.request("tools/list", {"_meta": MODERN})["result"]
    assert "2026-07-28" in discovered["supportedVersions"]
    for result in (discovered, listed):
        assert (result["resultType"], result["cacheScope"]) == ("complete", "public")
        assert result["ttlMs"] > 0
    assert not rea.home.exists(), "a probing client must find no lock taken and leave nothing behind"

    assert server.initialize()["protocolVersion"] == "2025-11-25"
    assert server.request("tools/list")["result"] == {"tools": listed["tools"]}
    assert server.call("open_binary", _meta=MODERN, target=GZIP)["resultType"] == "complete"
    assert server.call("search", _meta=MODERN)["resultType"] == "complete"
    assert server.request("tools/list", {"_meta": MODERN})["result"] == listed

    unknown = {**MODERN, "io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    error = server.request("tools/list", {"_meta": unknown})["error"]
    assert error["code"] == -32022
    assert error["data"] == {"supported": discovered["supportedVersions"], "requested": "2099-01-01"}


def test_the_catalogue_is_small(serve):
    server = serve()
    server.request("tools/list", {"_meta": MODERN})
    assert len(server.lines[-1]) < 32_000


def test_tools_that_touch_live_software_must_be_allowed(serve):
    def listed(*flags):
        return {tool["name"]: tool for tool in serve(*flags).request("tools/list")["result"]["tools"]}

    usual, runtime, device = listed(), listed("--allow", "runtime"), listed("--allow", "device")
    watchers = {"capture_process", "observe_browser", "trace_runtime_calls", "instrument_with_frida", "inspect_device"}
    assert runtime.keys() - usual.keys() == watchers
    assert device.keys() - usual.keys() == {"inspect_device", "control_device"}
    assert listed("--allow", "runtime,device") == runtime | device
    for tool in (runtime["capture_process"], runtime["instrument_with_frida"], device["control_device"]):
        assert tool["annotations"] == {"readOnlyHint": False, "openWorldHint": True, "destructiveHint": True}
    server = serve("--allow", "device")
    error = server.answer(server.start_call("capture_process", target="/usr/bin/true"))["error"]
    assert (error["code"], "--allow device,runtime" in error["message"]) == (-32602, True)


def test_only_tools_that_write_say_so(serve):
    for tool in serve().request("tools/list")["result"]["tools"]:
        writes = tool["name"].startswith(
            ("annotate", "record_", "update_", "import_", "export_", "extract_", "track_", "verify_")
        )
        assert (tool["annotations"]["readOnlyHint"], tool["annotations"]["openWorldHint"]) == (not writes, False)


def test_input_schemas_are_those_that_every_client_accepts(serve):
    for tool in serve("--allow", "runtime,device").request("tools/list")["result"]["tools"]:
        assert "outputSchema" not in tool
        assert len(json.dumps(tool["inputSchema"])) < 4000
        for schema in tool["inputSchema"]["properties"].values():
            assert isinstance(schema["type"], str)
            assert schema["description"]
            assert set(schema) <= {"type", "description", "enum", "items"}


@pytest.mark.parametrize(
    ("line", "code", "request_id"),
    [
        (b"{not json", -32700, None),
        (b'{"jsonrpc":"2.0","id":1,"method":"\xff"}', -32700, None),
        pytest.param(b"[" * 100_000, -32700, None, id="deep"),
        pytest.param(b" " * (17 << 20), -32700, None, id="long"),
        (b"42", -32600, None),
        (b"[]", -32600, None),
        (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600, None),
        (b'{"jsonrpc":"2.0","id":{},"method":"ping"}', -32600, None),
        (b'{"id":3,"method":"ping"}', -32600, 3),
        (b'{"jsonrpc":"2.0","id":"a","method":7}', -32600, "a"),
        (b'{"jsonrpc":"2.0","id":0,"method":"nothing"}', -32601, 0),
        (b'{"jsonrpc":"2.0","id":4,"method":"tools/call","params":[1]}', -32602, 4),
        (b'{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"nothing"}}', -32602, 5),
        (b'{"jsonrpc":"2.0","id":6,"method":"tools/call"}', -32602, 6),
    ],
)
def test_a_malformed_message_is_refused_and_the_server_stays(serve, line, code, request_id):
    server = serve()
    server.send(line)
    answer = server.take()
    assert answer["error"]["code"] == code
    assert answer.get("id", "absent") == ("absent" if request_id is None else request_id)
    assert server.request("ping")["result"] == {}


def test_blank_lines_notifications_and_responses_get_no_answer(serve):
    server = serve()
    for line in [b"", b"\r", b'{"jsonrpc":"2.0","method":"other","params":3}', b'{"jsonrpc":"2.0","id":1,"result":{}}']:
        server.send(line)
    server.cancel(99)
    server.send(b'{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1e999}}')
    server.send(b'\xef\xbb\xbf{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}\r')
    assert server.take() == {"jsonrpc": "2.0", "id": 9007199254740993, "result": {}}


def test_batches_belong_to_one_version(serve):
    batch = [
        {"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": {"name": "binary_session"}},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": "b", "method": "ping"},
    ]
    old, new = serve(), serve()
    old.initialize("2025-03-26")
    new.initialize("2025-06-18")
    old.send(batch)
    new.send(batch)
    assert sorted(answer["id"] for answer in old.take() if "result" in answer) == ["a", "b"]
    assert new.take()["error"]["code"] == -32600


def test_arguments_are_read_for_what_they_mean(serve, notes):
    server = serve("--structured")
    entry = notes.address["never_called"]
    proper = server.reply(
        "analyze_function",
        target=notes.stripped,
        function=entry,
        facets=["cfg"],
        max_instructions=9,
        load={"entry_points": [entry]},
    )
    for facets in ['["cfg"]', "cfg", " CFG "]:
        loose = server.reply(
            "analyze_function",
            target=notes.stripped,
            function=entry,
            facets=facets,
            max_instructions="9",
            load=json.dumps({"entry_points": [int(entry, 16)]}),
            provider=None,
            sha256="",
        )
        assert loose == proper


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({}, "target"),
        ({"target": ["a"]}, "target"),
        ({"target": GZIP, "patern": "x"}, "patern"),
        ({"target": GZIP, "kind": "stuff"}, "kind"),
        ({"target": GZIP, "limit": 0}, "limit"),
        ({"target": GZIP, "limit": 1.5}, "limit"),
        ({"target": GZIP, "regex": "maybe"}, "regex"),
        ({"target": GZIP, "load": {"base": "high"}}, "load.base"),
        ({"target": GZIP, "load": "{broken"}, "load"),
        ({"target": GZIP, "sha256": "abc"}, "sha256"),
        ({"target": GZIP + "\0x"}, "target"),
        ({"target": GZIP, "pattern": "(", "regex": True}, "pattern"),
    ],
)
def test_a_wrong_argument_is_a_result_that_names_it(serve, arguments, named):
    result = serve("--structured").call("search", **arguments)
    error = error_of(result)
    assert "structuredContent" not in result
    assert (error["code"], error["retryable"]) == ("invalid_request", False)
    assert named in error["message"]
    assert error["remediation"]


def test_no_arguments_bring_an_internal_error(serve, notes):
    server = serve("--structured")
    evidence_id = server.reply("search", target=notes.named)["evidence_id"]
    values = [None, "", " ", 0, -1, 2**64, 1e300, True, [], {}, [[]], "0xffffffffffffffff", "+", "@0x", "main+0x", "::"]
    values += [
        "main",
        "commands",
        "history",
        "puts",
        "\ud7ff\u202e",
        "a" * 5000,
        "items:1",
        "double[3]",
        "string",
        1,
        9,
    ]
    chance = random.Random(2)
    tools = server.request("tools/list")["result"]["tools"]
    for tool in tools * 40:
        schema = tool["inputSchema"]
        names = [name for name in schema["properties"] if name in schema.get("required", []) or chance.random() < 0.2]
        arguments = {name: chance.choice(values + 9 * schema["properties"][name].get("enum", [])) for name in names}
        known = {"target": notes.named, "evidence_id": evidence_id}
        result = server.call(tool["name"], **arguments | {name: known[name] for name in known if name in names})
        assert not result.get("isError") or error_of(result)["code"] != "internal_error", (arguments, result)


def test_progress_is_sent_only_for_a_token_and_before_the_answer(serve):
    server = serve()
    server.call("search", target="/usr/bin/ls")
    assert server.messages == []
    server.call("search", _meta={"progressToken": 0}, target="/usr/bin/bash")
    steps = [message["params"] for message in server.messages]
    assert steps
    assert [(step["progressToken"], step["progress"]) for step in steps] == [(0, n + 1) for n in range(len(steps))]
    assert "result" in json.loads(server.lines[-1])


def test_requests_that_were_piped_in_are_answered(rea):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "search"}}
    result = rea.run("mcp", input=json.dumps(request))
    assert result.returncode == 0
    assert json.loads(result.stdout)["id"] == 1
