"""Drives Frida for one run. It reads plan.json beside it, and writes one JSON event to a line.

The end of its input tells it to let go of the process. Frida is called only from other threads than the first, since
any such call may never return.
"""

import contextlib
import json
import os
import select
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

FOLDER = Path(__file__).parent
MOST_MESSAGES = 10_000
MOST_MESSAGE_BYTES = 4 << 20
LONGEST_MESSAGE = 16 << 10
LONGEST_DATA = 4096
LONGEST_OUTPUT = 64 << 10
PIPE_BYTES = 1 << 20
SECONDS_TO_LET_GO = 10

channel = os.fdopen(os.dup(1), "wb")
channel_lock = threading.Lock()


def emit(**event: object) -> None:
    line = json.dumps(event, ensure_ascii=False).encode(errors="replace")
    with channel_lock:
        channel.write(line + b"\n")
        channel.flush()


def refuse(code: str, message: str, remedy: str) -> NoReturn:
    emit(event="error", code=code, message=message, remedy=remedy)
    os._exit(1)


try:
    import frida
except ImportError as error:
    refuse(
        "provider_unavailable",
        f"{sys.executable} cannot import frida: {error}",
        "Have the user run pip install frida, or name a Python that has it in REA_FRIDA_PYTHON.",
    )


def check_process(pid: int, target: str) -> None:
    """Nothing is injected into a process other than the one that was meant, or one that could not take it."""
    try:
        status = Path(f"/proc/{pid}/status").read_text(errors="replace")
        maps = os.fsdecode(Path(f"/proc/{pid}/maps").read_bytes())
    except OSError as error:
        cause = "there is no" if isinstance(error, FileNotFoundError) else "this user may not read"
        refuse("target_unavailable", f"{cause} process {pid}", "Name a running process of this user.")
    fields = {name: value.strip() for name, _, value in (line.partition(":") for line in status.split("\n"))}
    if fields["State"][0] in "TtZ" or fields["TracerPid"] != "0":
        refuse("target_unavailable", f"process {pid} is stopped, has ended or is being debugged", "Let it run first.")
    paths = {line.split(maxsplit=5)[-1] for line in maps.split("\n") if line}
    if f"{target} (deleted)" in paths:
        refuse("target_unavailable", f"{target} was replaced after process {pid} loaded it", "Start the process again.")
    if target not in paths:
        remedy = "Name its program, or a library that it has loaded, as target."
        refuse("target_unavailable", f"process {pid} ({fields['Name']}) has not loaded {target}", remedy)


class Stream:
    """The start of a spawned program's standard output or error."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.ours, self.theirs = os.pipe()
        os.set_blocking(self.ours, False)
        self.size = 0

    def take(self) -> None:
        with contextlib.suppress(BlockingIOError):
            part = os.read(self.ours, PIPE_BYTES)
            if kept := part[: max(0, LONGEST_OUTPUT - self.size)]:
                emit(event="output", stream=self.name, hex=kept.hex())
            if self.size <= LONGEST_OUTPUT < self.size + len(part):
                emit(event="gap", text=f"only the first 64 KiB of {self.name} are kept")
            self.size += len(part)


@contextlib.contextmanager
def standard_streams(*descriptors: int) -> Iterator[None]:
    """Frida's own pipes cannot end a program's input, so it inherits these."""
    saved = [os.dup(number) for number in range(3)]
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
    try:
        yield
    finally:
        for number, descriptor in enumerate(saved):
            os.dup2(descriptor, number)


class Run:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self.streams = [Stream("stdout"), Stream("stderr")]
        self.attached = threading.Event()
        self.detached = threading.Event()
        self.session: frida.Session | None = None
        self.agent: frida.Script | None = None
        self.script: frida.Script | None = None
        self.ending: str | None = None
        self.is_loading = False
        self.messages = self.message_bytes = 0

    def end(self, ending: str) -> None:
        self.ending = self.ending or ending

    def on_detached(self, *_: object) -> None:
        self.detached.set()
        self.end("lost")

    def on_event(self, message: Any, _: bytes | None) -> None:
        if message["type"] != "send":
            emit(event="gap", text=f"a hook failed: {message['description']}")
            return
        emit(**message["payload"])
        if self.agent and "awaits" in message["payload"]:
            self.agent.post({"type": "received"})

    def on_message(self, message: Any, data: bytes | None) -> None:
        if message["type"] == "send":
            self.keep("send", json.dumps(message.get("payload"), ensure_ascii=False, separators=(",", ":")), data)
        else:
            self.keep("error", str(message.get("stack") or message.get("description")))

    def keep(self, kind: str, text: str, data: bytes | None = None) -> None:
        if self.messages >= MOST_MESSAGES or self.message_bytes >= MOST_MESSAGE_BYTES:
            self.end("output_limit")
            return
        row: dict[str, object] = {"kind": kind, "message": text[:LONGEST_MESSAGE]}
        if data is not None:
            row["hex"] = data[:LONGEST_DATA].hex()
        if len(text) > LONGEST_MESSAGE or len(data or b"") > LONGEST_DATA:
            row["is_cut"] = True
        self.messages += 1
        self.message_bytes += min(len(text), LONGEST_MESSAGE) + min(len(data or b""), LONGEST_DATA)
        emit(event="message", **row)

    def spawn(self, device: frida.Device) -> int:
        words, place = self.plan["words"], {"envp": self.plan["variables"], "cwd": self.plan["folder"]}
        with (
            (FOLDER / "input").open("rb") as given,
            standard_streams(given.fileno(), *(stream.theirs for stream in self.streams)),
        ):
            return device.spawn(words[0], argv=words, stdio="inherit", **place)

    def instrument(self) -> None:
        device = frida.get_local_device()
        pid = self.plan.get("pid") or self.spawn(device)
        self.session = device.attach(pid)
        self.session.on("detached", self.on_detached)
        self.attached.set()
        if "script" in self.plan:
            try:
                self.script = self.session.create_script(self.plan["script"], name="script")
            except frida.InvalidArgumentError as error:
                refuse("invalid_request", f"the script does not compile: {error}", "Correct it.")
            self.script.on("message", self.on_message)
            self.script.set_log_handler(lambda _, text: self.keep("log", text))
        self.agent = self.session.create_script((FOLDER / "agent.js").read_text(encoding="utf-8"), name="rea")
        self.agent.on("message", self.on_event)
        self.agent.load()
        self.agent.exports_sync.start({name: self.plan[name] for name in ("files", "hooks", "max_calls")})
        if self.script:
            self.is_loading = True
            self.script.load()
            self.is_loading = False
        if self.ending is None:
            emit(event="ready")
            if "pid" not in self.plan:
                device.resume(pid)

    def start(self) -> None:
        try:
            self.instrument()
        except Exception as error:
            if not self.attached.is_set():
                cause = str(error).partition("\n")[0].removesuffix("; please file a bug")
                remedy = "It needs a dynamically linked program of this machine, and the right to use ptrace on it."
                refuse("capability_unavailable", f"Frida could not enter the process: {cause}", remedy)
            if self.ending is None:
                emit(event="gap", text=f"Frida failed: {error}")
            self.end("lost")

    def watch(self, control: int) -> None:
        # An injection that is cut short would wreck the process, so not even a cancellation interrupts it.
        if not self.attached.wait(self.plan["start_ms"] / 1000):
            refuse("capability_unavailable", "Frida did not get into the process in time", "Try once more.")
        deadline = time.monotonic() + self.plan["timeout_ms"] / 1000
        while self.ending is None:
            ready = select.select([control, *(stream.ours for stream in self.streams)], [], [], 0.02)[0]
            for stream in self.streams:
                if stream.ours in ready:
                    stream.take()
            if control in ready or time.monotonic() >= deadline:
                self.end("deadline")

    def let_go(self) -> None:
        # No failure may keep it from detaching.
        with contextlib.suppress(Exception):
            if self.script and (self.is_loading or self.ending == "output_limit"):
                self.script.terminate()
        with contextlib.suppress(Exception):
            if self.agent:
                emit(event="totals", totals=self.agent.exports_sync.totals())
        if self.session:
            self.session.detach()
        if "pid" in self.plan:
            # Frida enters the process once more, to free its loader. To exit in the middle of that would wreck it.
            frida.shutdown()


def in_background(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def main() -> None:
    plan = json.loads((FOLDER / "plan.json").read_bytes())
    if int(frida.__version__.split(".")[0]) < 17:
        refuse("provider_unavailable", f"Frida {frida.__version__} is too old", "Run: pip install --upgrade frida")
    emit(event="version", version=frida.__version__)
    if "pid" in plan:
        check_process(plan["pid"], plan["files"][0]["path"])
    control = os.dup(0)
    run = Run(plan)
    in_background(run.start)
    run.watch(control)
    if not run.detached.is_set():
        letting_go = in_background(run.let_go)
        letting_go.join(SECONDS_TO_LET_GO)
        if letting_go.is_alive() and run.detached.is_set():
            emit(event="gap", text="Frida detached, but did not finish unloading: its library is still in the process")
    for stream in run.streams:
        stream.take()
    emit(event="end", ending=run.ending, detached=run.detached.is_set())
    # Frida's threads may be stuck. A program that was spawned is ended by rea, with all that it started.
    os._exit(0)


if __name__ == "__main__":
    main()
