"""Records calls, returns and indirect calls. Each breakpoint has a budget, past which the program runs freely."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from rea_report import report
from rea_space import Json, Space
from rea_values import Destination, Stop, destination_of

MOST_CALLS = 20_000
MOST_TARGETS_OF_SITE = 1000
# Calls that are no longer recorded return to the same address as one that is, as in a recursion.
MOST_OTHER_RETURNS = 200
# A timer that is quicker than a stop would keep a thread at one breakpoint for ever.
MOST_REPEATS = 50


@dataclass
class Site:
    static: str
    destination: Destination | None = None
    counts: Counter[int | None] = field(default_factory=Counter)
    targets: dict[int | None, Json] = field(default_factory=dict)
    repeats: int = 0  # since the last new target
    is_watched: bool = True


@dataclass
class Point:
    """All that is watched at one address."""

    breakpoint: Any
    entry_of: int | None = None  # the number of a function
    call_of: int | None = None  # likewise, for an import that is called with no stub
    site: Site | None = None
    # For a thread and its stack pointer after the return, the call of each function: a tail call shares them.
    returns: defaultdict[tuple[int, int], dict[int, int]] = field(default_factory=lambda: defaultdict(dict))
    other_returns: int = 0
    repeats: int = 0


class Breakpoints:
    def __init__(self, space: Space, plan: Json) -> None:
        self.space = space
        self.plan = plan
        self.target = space.process.GetTarget()
        self.points: dict[int, Point] = {}
        self.hits = [0] * len(plan["functions"])
        self.sites = [Site(static) for static in plan["sites"]]
        self.calls = 0
        self.unset = 0
        self.is_suspended = False
        self.last_hits: dict[int, tuple[int, int]] = {}  # the pc and the stack pointer, for each thread
        self.interrupted: set[tuple[int, int, int]] = set()
        self.misses_signals = False

    def clear(self) -> None:
        self.target.DeleteAllBreakpoints()
        self.points.clear()

    def suspend(self, is_suspended: bool) -> None:
        if is_suspended != self.is_suspended:
            self.is_suspended = is_suspended
            for point in self.points.values():
                point.breakpoint.SetEnabled(not is_suspended)

    def place(self) -> None:
        for number, function in enumerate(self.plan["functions"]):
            for entry in function["entries"]:
                self.point(self.space.loaded(entry)).entry_of = number
            for call in function["calls"]:
                self.point(self.space.loaded(call)).call_of = number
        for site in self.sites:
            if site.is_watched:
                self.point(self.space.loaded(site.static)).site = site

    def point(self, address: int) -> Point:
        if address not in self.points:
            self.points[address] = Point(self.target.BreakpointCreateByAddress(address))
            self.unset += self.points[address].breakpoint.GetNumResolvedLocations() == 0
        return self.points[address]

    def hit(self, stop: Stop) -> bool:
        """False if no breakpoint of ours is there."""
        if (point := self.points.get(stop.pc)) is None:
            return False
        if self.is_repeated(point, stop):
            return True
        if point.returns:
            self.leave(point, stop)
        if point.entry_of is not None and not self.enter(point.entry_of, stop, is_inside=True):
            point.entry_of = None
        if point.call_of is not None and not self.enter(point.call_of, stop, is_inside=False):
            point.call_of = None
        if point.site is not None and not self.follow(point.site, stop):
            point.site = None
        if not point.returns and point.entry_of is None and point.call_of is None and point.site is None:
            self.target.BreakpointDelete(self.points.pop(stop.pc).breakpoint.GetID())
        return True

    def interrupt(self, stop: Stop) -> None:
        """A signal that comes while a thread is at a breakpoint runs its handler, which returns to that breakpoint."""
        thread = stop.thread.GetIndexID()
        if self.last_hits.get(thread) == (stop.pc, stop.sp) and stop.pc in self.points:
            self.interrupted.add((thread, stop.pc, stop.sp))

    def is_repeated(self, point: Point, stop: Stop) -> bool:
        thread = stop.thread.GetIndexID()
        last, self.last_hits[thread] = self.last_hits.get(thread), (stop.pc, stop.sp)
        if (thread, stop.pc, stop.sp) in self.interrupted:
            self.interrupted.remove((thread, stop.pc, stop.sp))
            return True
        # Where signals go unseen, the sign is a second entry with no return in between.
        if not self.misses_signals or last != (stop.pc, stop.sp) or point.entry_of is None:
            point.repeats = 0
            return False
        point.repeats += 1
        if point.repeats == MOST_REPEATS:
            report("spent_function", {"function": point.entry_of})
            point.entry_of = None
        return True

    def enter(self, number: int, stop: Stop, is_inside: bool) -> bool:
        """False once the function has had its share."""
        function = self.plan["functions"][number]
        if is_inside:
            back, stack = stop.return_address(), stop.sp + stop.processor.pushed_by_call
        else:
            back, stack = stop.pc + stop.instruction().GetByteSize(), stop.sp
        place = (stop.thread.GetIndexID(), stack)
        # An earlier call from this very place was left by longjmp or an exception.
        if back in self.points and number in self.points[back].returns.get(place, {}):
            del self.points[back].returns[place][number]
        if self.hits[number] == self.plan["max_calls"] or self.calls == MOST_CALLS:
            report("spent_function", {"function": number})
            return False
        arguments = [stop.value(slot, stack) for slot in function["parameters"]]
        callers = []
        # What _start has on its stack is no return address, and a breakpoint in data would change the data.
        if back is not None and self.space.is_code(back):
            self.point(back).returns[place][number] = self.calls
            callers = self.callers(stop, back, is_inside)
        report("call", {"function": number, "thread": place[0], "arguments": arguments, "backtrace": callers})
        self.hits[number] += 1
        self.calls += 1
        return True

    def callers(self, stop: Stop, back: int, is_inside: bool) -> list[Json]:
        """The first is known for sure, and tells whether LLDB could unwind from here."""
        first, most = self.space.spot(back, is_return=True), self.plan["frames"]
        if most <= 1:
            return [first] if most else []
        unwound = self.space.backtrace(stop.thread, most + is_inside)[is_inside:]
        return [first, *unwound[1:]] if not is_inside or unwound[:1] == [first] else [first]

    def leave(self, point: Point, stop: Stop) -> None:
        for popped in range(0, stop.processor.most_popped + 1, stop.processor.word_size):
            if calls := point.returns.pop((stop.thread.GetIndexID(), stop.sp - popped), None):
                for number, call in calls.items():
                    slot = self.plan["functions"][number].get("result")
                    report("return", {"call": call} | ({"result": stop.value(slot, 0)} if slot else {}))
                point.other_returns = 0
                return
        point.other_returns += 1
        if point.other_returns >= MOST_OTHER_RETURNS:
            point.returns.clear()

    def follow(self, site: Site, stop: Stop) -> bool:
        """False once the site has long shown nothing new."""
        site.destination = site.destination or destination_of(stop.instruction(), self.target)
        address = site.destination(stop)
        site.counts[address] += 1
        site.repeats += 1
        if address not in site.targets:
            site.repeats = 0
            site.targets[address] = {} if address is None else {"to": self.describe(address, stop)}
            self.report_target(site, address)
        site.is_watched = site.repeats < self.plan["max_calls"] and len(site.targets) < MOST_TARGETS_OF_SITE
        if not site.is_watched:
            report("spent_site", {"site": site.static})
        return site.is_watched

    def describe(self, address: int, stop: Stop) -> Json:
        spot = self.space.spot(address)
        if "outside" in spot and (imported := self.space.import_at(address, stop.processor.word_size)):
            return {"address": imported}
        return spot

    def report_target(self, site: Site, address: int | None) -> None:
        key = f"{site.static} {address}"
        report("target", {"key": key, "site": site.static, "count": site.counts[address]} | site.targets[address])

    def finish(self) -> None:
        for site in self.sites:
            for address, count in site.counts.items():
                if count > 1:
                    self.report_target(site, address)
