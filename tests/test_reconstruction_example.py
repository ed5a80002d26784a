import re
import shlex

from tests.support.cli import FIXTURES, ROOT
from tests.support.commands import output_of


def without_ids(text):
    return re.sub(r"\bev_\w+", "ev_", text)


def test_the_worked_example_runs_as_it_is_shown(rea, tmp_path):
    output_of("i686-w64-mingw32-gcc", "-O2", "-s", FIXTURES / "replay/bricks.c", "-o", tmp_path / "bricks.exe")
    page = (ROOT / "docs/reconstruction.md").read_text()
    output, verdicts = "", []
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "c":
            (tmp_path / block.split()[1]).write_text(block)
            continue
        for step in block.split("$ rea ")[1:]:
            command, *shown = step.splitlines()
            output = rea.text(*shlex.split(re.sub(r"\bev_\w+", output[:15], command)))
            assert set(map(without_ids, shown)) <= set(without_ids(output).splitlines()), output
            verdicts += re.findall(r"^(?:verdict|status): (differs|agrees|passed)", output, re.MULTILINE)
    assert verdicts == ["differs", "agrees", "passed"]
