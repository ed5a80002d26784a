"""Calls and o200k tokens of whole tasks through MCP, and of the catalogue. TRANSCRIPT names a file for all the text."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.token_agent import Agent
from bench.token_tasks import TASKS
from tests.support.cli import ROOT, Cli
from tests.support.mcp import Server

COUNT = """
import { readFileSync } from "node:fs";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map((text) => countTokens(text))));
"""


def tokens_of(texts: list[str]) -> list[int]:
    command = ["node", "--input-type=module", "-e", COUNT]
    counts: list[int] = json.loads(subprocess.check_output(command, input=json.dumps(texts), text=True, cwd=ROOT))
    return counts


def print_catalogue(environment: dict[str, str]) -> None:
    rows = []
    for flags in ([], ["--allow", "runtime,device"]):
        server = Server(environment, *flags)
        instructions = server.initialize()["instructions"]
        tools = server.request("tools/list")["result"]["tools"]
        server.close()
        rows.append((" ".join(["rea mcp", *flags]), len(tools), json.dumps(tools, separators=(",", ":")), instructions))
    skill = (ROOT / "skill/reverse-engineer-anything/SKILL.md").read_text()
    counts = iter(tokens_of([*(text for row in rows for text in row[2:]), skill]))
    print("| Server | Tools | Catalogue (aim: under 8,000) | Instructions |\n|---|---|---|---|")
    for command, tools_listed, *_ in rows:
        print(f"| `{command}` | {tools_listed} | {next(counts):,} | {next(counts):,} |")
    print(f"\nThe skill has {next(counts):,}.\n")


def work_tasks(folder: Path) -> list[tuple[str, Agent, bool]]:
    done = []
    for task in TASKS:
        own = folder / task.__name__
        own.mkdir()
        server = Server(Cli(own / "home").environment, "--allow", "runtime")
        agent = Agent(server)
        try:
            server.initialize()
            answer, known = task(agent, own)
        except (LookupError, RuntimeError, StopIteration) as error:
            answer, known = repr(error), "an answer"
        finally:
            server.close()
        is_right = bool(known) and answer == known
        if not is_right:
            print(f"{task.__name__}: {answer}, and not {known}", file=sys.stderr)
        done.append((task.__doc__ or "", agent, is_right))
    return done


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_catalogue(Cli(Path(folder, "home")).environment)
        done = work_tasks(Path(folder))
    counts = tokens_of(["".join(texts) for _, agent, _ in done for texts in (agent.requests, agent.replies)])
    calls, sent, received = [len(agent.replies) for _, agent, _ in done], counts[::2], counts[1::2]
    print("| Target | Task | Calls | Tokens sent | Tokens of results | Answer |\n|---|---|---|---|---|---|")
    for (title, _, is_right), *figures in zip(done, calls, sent, received, strict=True):
        print(f"| {title} | {' | '.join(f'{n:,}' for n in figures)} | {'right' if is_right else 'WRONG'} |")
    medians = [f"{statistics.median(figures):,g}" for figures in (calls, sent, received)]
    print(f"| Median (aim) | | {medians[0]} (5) | {medians[1]} | {medians[2]} (4,000) | |")
    if path := os.environ.get("TRANSCRIPT"):
        turns = (turn for _, agent, _ in done for turn in zip(agent.requests, agent.replies, strict=True))
        Path(path).write_text("".join(f"> {request}\n{reply}\n" for request, reply in turns))
    if not all(is_right for *_, is_right in done):
        sys.exit("a task was answered wrongly")
