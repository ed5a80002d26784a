import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import REA, ROOT, Cli
from tests.support.network import write_shop
from tests.support.programs import GZIP, SQLITE


def test_the_reference_page_is_current_and_its_examples_run(rea, tmp_path, with_device):
    rea.environment |= with_device
    (tmp_path / "resources/app").mkdir(parents=True)
    (tmp_path / "resources/app/main.js").write_text('fetch("https://example.test");')
    write_shop(tmp_path)
    page = (ROOT / "docs/tools.md").read_text()
    assert page == rea.text("tools", "--markdown"), "run: ./dev rea tools --markdown > docs/tools.md"
    evidence_id = rea.json("search", GZIP, "--pattern", "not in gzip format")["evidence_id"]
    unknown_id = rea.json("record-unknown", "Why?")["data"]["unknown_id"]
    rea.json("export-evidence-bundle", "earlier.bundle.json")
    examples = re.findall(r"```sh\nrea (.*)\n```", page)
    assert len(examples) == len(rea.json("tools")["tools"])
    capture_id = rea.json("capture-process", "/usr/bin/true")["evidence_id"]
    for example in examples:
        cited = capture_id if example.startswith("compare-captures") else evidence_id
        words = shlex.split(re.sub(r"\bev_\w+", cited, re.sub(r"\bunk_\w+", unknown_id, example)))
        assert rea.text(*words).startswith("ev_")


def test_every_error_code_is_documented():
    declared = re.search(r"ErrorCode,(.*?)\)", (ROOT / "src/base/error.h").read_text(), re.DOTALL)[1]
    documented = re.findall(
        r"^\| `(\w+)` \|", (ROOT / "docs/results.md").read_text().split("## Errors")[1], re.MULTILINE
    )
    assert documented == re.findall(r"\w+", declared)


def test_help_shows_every_argument(rea):
    for tool in rea.json("tools")["tools"]:
        assert tool["command"] in rea.text("--help")
        text = rea.text(tool["command"], "--help")
        for name in tool["inputSchema"]["properties"]:
            assert name.replace("_", "-") in text.lower().replace("_", "-")
    assert re.fullmatch(r"rea \d+\.\d+\.\d+\n", rea.text("--version"))


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ([], 2, "rea --help"),
        (["serach", GZIP], 2, "Did you mean search?"),
        (["search"], 2, "target"),
        (["search", GZIP, "--bogus"], 2, "--bogus"),
        (["search", GZIP, "--jobs", "0"], 2, "jobs must be"),
        (["search", GZIP, "--kind", "stuff"], 2, "functions, strings"),
        (["search", GZIP, "--load", "@absent.json"], 2, "absent.json"),
        (["function", GZIP, "nothing"], 1, "not_found"),
    ],
)
def test_a_failure_has_its_status_and_leaves_standard_output_alone(rea, words, status, said):
    result = rea.run(*words)
    assert (result.returncode, result.stdout) == (status, "")
    assert said in result.stderr
    assert set(rea.error(*words)) == {"code", "message", "retryable", "remediation", "details"}


@pytest.mark.parametrize(
    ("make", "code", "cause"),
    [
        (lambda path: None, "target_unavailable", "No such file"),
        (lambda path: path.symlink_to(path), "target_unavailable", "symbolic links"),
        (lambda path: path.touch(), "unsupported_target", "empty"),
        (lambda path: path.write_text("plain words\n"), "unsupported_target", "text"),
        (os.mkfifo, "unsupported_target", "FIFO"),
        (lambda path: path.symlink_to("/dev/zero"), "unsupported_target", "device"),
        (lambda path: (path.touch(), os.truncate(path, 5 << 30)), "resource_constraint", "4 GiB"),
    ],
)
def test_a_bad_target_is_refused_with_its_cause(rea, tmp_path, make, code, cause):
    make(tmp_path / "target")
    error = rea.error("analyze", tmp_path / "target")
    assert error["code"] == code
    assert cause in error["message"]
    assert error["remediation"]


def test_a_target_may_be_named_in_any_usual_way(tmp_path):
    rea = Cli(tmp_path / "home", HOME=str(tmp_path))
    expected = rea.json("analyze", GZIP)["evidence_id"]
    for name in ("with!mark", os.fsdecode(b"latin\xe9")):
        shutil.copy(GZIP, tmp_path / name)
        assert rea.json("analyze", f"~/{name}")["evidence_id"] == expected
        assert json.loads(rea.run("--json", "analyze", name, cwd=tmp_path).stdout)["evidence_id"] == expected
    assert "no member" in rea.error("analyze", GZIP + "!arm64")["message"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_object_may_come_from_a_file_as_editors_save_it(rea, notes, tmp_path, encoding):
    load = {"entry_points": [notes.address["main"]]}
    (tmp_path / "load.json").write_bytes(json.dumps(load, indent=2).replace("\n", "\r\n").encode(encoding))
    assert rea.data("open-binary", notes.stripped, "--load", f"@{tmp_path}/load.json")["load"] == load


def test_a_pattern_may_look_like_a_flag(rea):
    assert rea.data("search", GZIP, "--pattern", "--help")["total"] > 0


def test_a_closed_pipe_ends_it_quietly(rea):
    words = [REA, "search", SQLITE, "--all"]
    with subprocess.Popen(words, env=rea.environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as command:
        command.stdout.close()
        assert command.stderr.read() == b""
    assert command.returncode == 141


def test_the_manual_has_no_broken_link():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for link in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), (page.name, link)


def test_a_truncated_file_counts_nothing_as_zero(rea, tmp_path):
    (tmp_path / "cut").write_bytes(Path(GZIP).read_bytes()[:3000])
    data = rea.data("analyze", tmp_path / "cut")
    assert data["analysis"]["functions"] is None
    assert 0 not in data["analysis"].values()
    assert "the file ends" in rea.error("function", tmp_path / "cut", data["entry_points"][0]["address"])["message"]
