"""Runs a program under LLDB as scratch/plan.json says. src/providers/lldb writes that, and reads the reports."""

from __future__ import annotations

import json
import os
import re
import signal
import sys
import threading
import time
import traceback
from collections import Counter
from typing import Any

import lldb  # type: ignore[import-not-found]
from rea_breakpoints import Breakpoints
from rea_report import Output, report
from rea_space import Json, Space
from rea_values import PROCESSORS, Stop

SETTINGS = [
    # Nothing that comes with the target is run, and nothing is fetched.
    "set target.load-cwd-lldbinit false",
    "set target.load-script-from-symbol-file false",
    "set symbols.enable-external-lookup false",
    "clear plugin.symbol-locator.debuginfod.server-urls",
    "set target.inherit-env false",
    "set target.detach-on-error false",
    "set target.preload-symbols false",
    "set symbols.load-on-demand true",
    "set plugin.jit-loader.gdb.enable off",
    "set plugin.process.gdb-remote.packet-timeout 30",
    "set target.process.stop-on-sharedlibrary-events true",
]
FAULTS = {signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT, signal.SIGTRAP, signal.SIGSYS}
HARMLESS = {signal.SIGCHLD, signal.SIGCONT, signal.SIGURG, signal.SIGWINCH}
SUSPENDING = {signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
RT_DELETE = b"\2"
CRASH_FRAMES = 24
MOST_HANDLED_FAULTS = 5
MOST_WATCHED_SIGNALS = 200
MOST_STOPPED_THREADS = 8


class CannotRun(Exception):
    pass


def command(debugger: Any, text: str) -> str:
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand(text, result)
    if not result.Succeeded():
        raise RuntimeError(f"{text}: {result.GetError()}")
    return str(result.GetOutput())


def words_to_run(plan: Json) -> list[str]:
    """LLDB starts only machine code, so a script's interpreter is looked up as the kernel would."""
    with open(plan["program"], "rb") as file:
        first = file.readline(256)
    interpreter = os.fsdecode(first[2:]).strip().split(maxsplit=1) if first.startswith(b"#!") else []
    return [*interpreter, plan["program"], *plan["arguments"]]


def launch(debugger: Any, plan: Json, outputs: list[Output]) -> Any:
    words, error = words_to_run(plan), lldb.SBError()
    target = debugger.CreateTarget(words[0], None, None, False, error)
    if error.Fail():
        raise CannotRun(error.GetCString())
    info = lldb.SBLaunchInfo(words)
    info.SetExecutableFile(lldb.SBFileSpec(words[0], False), False)
    info.SetEnvironmentEntries([f"{name}={value}" for name, value in plan["environment"].items()], False)
    info.SetWorkingDirectory(plan["folder"])
    # With no other flag, addresses are as random as in any run.
    info.SetLaunchFlags(lldb.eLaunchFlagStopAtEntry)
    info.AddOpenFileAction(0, os.path.abspath("scratch/input"), True, False)
    for number, output in enumerate(outputs, 1):
        info.AddOpenFileAction(number, output.path, False, True)
    # LLDB looks for a library that was loaded by a relative path from its own folder.
    os.chdir(plan["folder"])
    process = target.Launch(info, error)
    if error.Fail():
        raise CannotRun(error.GetCString())
    return process


def is_in_mask(pid: int, mask: str, number: int) -> bool:
    with open(f"/proc/{pid}/status", errors="replace") as status:
        bits = re.findall(rf"^{mask}:\s*(\w+)", status.read(), re.MULTILINE)[-1]
    return bool(int(bits, 16) >> (number - 1) & 1)


def is_unloading(process: Any, stop: Stop) -> bool:
    """Whether the loader is about to unmap some library: r_state, in the r_debug of link.h."""
    found = stop.frame.GetModule().FindSymbol("_r_debug")
    state = found.GetStartAddress().GetLoadAddress(process.GetTarget()) + 3 * stop.processor.word_size
    return bool(found.IsValid()) and stop.space.read(state, 1) == RT_DELETE


class Run:
    def __init__(self, debugger: Any, process: Any, plan: Json) -> None:
        self.debugger = debugger
        self.process = process
        self.plan = plan
        self.space = Space(process, plan)
        self.breakpoints = Breakpoints(self.space, plan)
        self.signals = process.GetUnixSignals()
        self.handled: Counter[int] = Counter()
        self.fatal: Json | None = None
        self.deadline = time.monotonic() + plan["timeout_ms"] / 1000
        for number in range(1, signal.NSIG):
            self.signals.SetShouldSuppress(number, number in SUSPENDING)
            self.signals.SetShouldStop(number, True)

    def interrupt_at_deadline(self) -> None:
        time.sleep(max(self.deadline - time.monotonic(), 0))
        # One that comes while it is stopped is lost.
        while True:
            self.process.SendAsyncInterrupt()
            time.sleep(0.1)

    def run(self) -> Json:
        threading.Thread(target=self.interrupt_at_deadline, daemon=True).start()
        self.find_target()
        while self.process.GetState() == lldb.eStateStopped:
            if time.monotonic() >= self.deadline and self.fatal is None:
                return {"status": "deadline", "threads": self.stopped_threads()}
            self.process.Continue()
            for thread in self.process if self.process.GetState() == lldb.eStateStopped else []:
                self.look_at(thread)
        return self.ending()

    def find_target(self, is_new_program: bool = False) -> None:
        before = self.space.slide
        self.space.refresh()
        if self.space.slide == before and not is_new_program:
            return
        self.breakpoints.clear()
        if self.space.slide is not None:
            report("loaded", {})
            self.breakpoints.place()

    def stop_of(self, thread: Any) -> Stop:
        return Stop(thread, self.space, PROCESSORS[self.plan["architecture"]])

    def look_at(self, thread: Any) -> None:
        reason = thread.GetStopReason()
        if reason == lldb.eStopReasonExec:
            self.find_target(is_new_program=True)
        elif reason == lldb.eStopReasonSignal:
            self.take_signal(thread, thread.GetStopReasonDataAtIndex(0))
        elif reason == lldb.eStopReasonBreakpoint:
            stop = self.stop_of(thread)
            # The only others are LLDB's own, in the loader.
            if not self.breakpoints.hit(stop):
                self.find_target()
                # LLDB cannot take a breakpoint out of memory that is gone, and would never set it there again.
                self.breakpoints.suspend(self.plan["is_library"] and is_unloading(self.process, stop))

    def take_signal(self, thread: Any, number: int) -> None:
        if number in SUSPENDING:
            return
        is_caught = is_in_mask(self.process.GetProcessID(), "SigCgt", number)
        if not (is_caught or number in HARMLESS or is_in_mask(self.process.GetProcessID(), "SigIgn", number)):
            self.fatal = self.fatal or self.describe(thread, number)
            return
        if is_caught:
            self.breakpoints.interrupt(self.stop_of(thread))
        self.handled[number] += 1
        # To stop for each tick of a quick timer would leave the program no time.
        if number not in FAULTS and self.handled[number] == MOST_WATCHED_SIGNALS:
            self.signals.SetShouldStop(number, False)
            self.signals.SetShouldNotify(number, False)
            self.breakpoints.misses_signals |= is_caught
        if number in FAULTS and self.handled[number] <= MOST_HANDLED_FAULTS:
            report("handled", self.describe(thread, number))

    def describe(self, thread: Any, number: int) -> Json:
        fault = {
            "signal": self.signals.GetSignalAsCString(number) or str(number),
            "thread": thread.GetIndexID(),
            "backtrace": self.space.backtrace(thread, max(CRASH_FRAMES, self.plan["frames"])),
        }
        # "signal SIGSEGV: address not mapped to object (fault address: 0x0)"
        if said := re.match(r"signal \w+: ([^(]+)(?:\(fault address[:=] ?(0x\w+))?", thread.GetStopDescription(256)):
            fault["cause"] = said[1].strip()
            # This is SI_KERNEL, as for a general protection fault, whose address the kernel gives as 0.
            if said[2] and fault["cause"] != "invalid address":
                fault["fault_address"] = said[2]
        return fault

    def stopped_threads(self) -> list[Json]:
        most = min(self.process.GetNumThreads(), MOST_STOPPED_THREADS)
        threads = map(self.process.GetThreadAtIndex, range(most))
        return [{"thread": one.GetIndexID(), "backtrace": self.space.backtrace(one, CRASH_FRAMES)} for one in threads]

    def ending(self) -> Json:
        status = self.process.GetExitStatus()
        if self.process.GetState() != lldb.eStateExited or status < 0:
            return {"status": "lost", "reason": self.process.GetExitDescription() or "LLDB gave no reason"}
        if self.fatal and self.signals.GetSignalNumberFromName(self.fatal["signal"]) == status:
            return {"status": "signalled", "crash": self.fatal}
        # LLDB gives the number of a signal as if it were an exit status. Only its last packet tells them apart.
        if status and re.search(
            rf"read packet: \$X{status:02x}", command(self.debugger, "process plugin packet history")
        ):
            return {"status": "signalled", "crash": {"signal": self.signals.GetSignalAsCString(status) or str(status)}}
        return {"status": "exited", "exit_status": status}


def trace(plan: Json) -> None:
    debugger = lldb.SBDebugger.Create(False)
    debugger.SetAsync(False)
    for setting in SETTINGS:
        command(debugger, "settings " + setting)
    outputs = [Output("scratch/stdout"), Output("scratch/stderr")]
    run = Run(debugger, launch(debugger, plan, outputs), plan)
    report("launched", {})
    try:
        ending = run.run()
    except Exception as error:  # The process may be killed from outside between any two questions about it.
        ending = {"status": "lost", "reason": repr(error)}
    run.breakpoints.finish()
    streams = {"output": outputs[0].summary(), "errors": outputs[1].summary()}
    doubts = {"unset_breakpoints": run.breakpoints.unset, "missed_signals": run.breakpoints.misses_signals}
    report("end", ending | streams | doubts)


def main() -> None:
    # LLDB would look for modules in the current folder, which becomes the program's.
    sys.path = [folder for folder in sys.path if os.path.isabs(folder)]
    version = re.search(r"\d[\w.]*", lldb.SBDebugger.GetVersionString())
    report("started", {"version": version[0] if version else "unknown"})
    try:
        with open("scratch/plan.json", encoding="utf-8") as file:
            trace(json.load(file))
    except CannotRun as error:
        report("refused", {"reason": str(error)})
    except Exception:
        traceback.print_exc(file=sys.__stderr__)
    # rea ends whatever is left, which is quicker than LLDB and misses nothing.
    os._exit(0)
