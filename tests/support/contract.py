"""What holds for every reply and its record."""

import hashlib

import jsonschema
import rfc8785

FIELDS = """evidence_id subject provider analysis_profile predicate_type operation parameters raw_result
    normalized_result confidence authority environment limitations relationship_coverage locations evidence_links"""


def record_of(rea, evidence_id):
    return rea.json("inspect-analysis-view", evidence_id, "--view", "record")["data"]["record"]


def expected_id(record):
    content = {name: value for name, value in record.items() if name != "evidence_id"}
    if record["subject"]:
        content["subject"] = {
            name: value for name, value in record["subject"].items() if name not in ("name", "local_path")
        }
    return "ev_" + hashlib.sha256(rfc8785.dumps(content)).hexdigest()


def check_reply(rea, tool, reply):
    """`tool` is a name, or what `rea tools` lists for it."""
    if isinstance(tool, str):
        [tool] = [listed for listed in rea.json("tools")["tools"] if listed["name"] == tool]
    jsonschema.validate(reply, tool["outputSchema"])
    assert reply["tool"] == tool["name"]
    assert reply["coverage"]["scope"]
    assert (reply["coverage"]["status"] == "complete") == (reply["coverage"]["gaps"] == [])
    record = record_of(rea, reply["evidence_id"])
    assert sorted(record) == sorted(FIELDS.split())
    assert record["evidence_id"] == expected_id(record) == reply["evidence_id"]
