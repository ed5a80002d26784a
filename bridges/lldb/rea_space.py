"""Where things lie in the traced process, and what they are called."""

from __future__ import annotations

import hashlib
import itertools
import os
from bisect import bisect_right
from dataclasses import dataclass
from typing import Any

import lldb  # type: ignore[import-not-found]

Json = dict[str, Any]


@dataclass
class Mapping:
    start: int
    end: int
    is_code: bool
    path: str


def read_mappings(pid: int) -> list[Mapping]:
    mappings = []
    with open(f"/proc/{pid}/maps", errors="surrogateescape", newline="\n") as lines:
        for line in lines:
            span, permissions, *rest = line.rstrip("\n").split(maxsplit=5)
            start, end = (int(bound, 16) for bound in span.split("-"))
            mappings.append(Mapping(start, end, "x" in permissions, rest[3] if len(rest) > 3 else ""))
    return mappings


class Space:
    """The kernel says where the target is, since LLDB places a file by its sections, and a file may have none."""

    def __init__(self, process: Any, plan: Json) -> None:
        self.process = process
        self.plan = plan
        self.image = range(int(plan["image_base"], 16), int(plan["image_end"], 16))
        self.slide: int | None = None  # None while the target is not loaded
        self.mappings: list[Mapping] = []
        self.files: dict[str, bool] = {}
        self.names: dict[tuple[int, bool], str] = {}

    def refresh(self) -> None:
        self.mappings = read_mappings(self.process.GetProcessID())
        self.names.clear()
        self.slide = None
        for path, group in itertools.groupby(self.mappings, lambda mapping: mapping.path):
            run = list(group)
            if any(mapping.is_code for mapping in run) and self.is_target(path):
                self.slide = run[0].start - self.image.start
                return

    def is_target(self, path: str) -> bool:
        """By its bytes: a program may load a copy."""
        if path not in self.files:
            self.files[path] = os.path.isfile(path) and os.path.getsize(path) == self.plan["size"]
            if self.files[path]:
                digest = hashlib.sha256()
                with open(path, "rb") as file:
                    while part := file.read(1 << 20):
                        digest.update(part)
                self.files[path] = digest.hexdigest() == self.plan["sha256"]
        return self.files[path]

    def loaded(self, static: str) -> int:
        assert self.slide is not None
        return int(static, 16) + self.slide

    def static(self, address: int) -> str | None:
        return hex(address - self.slide) if self.slide is not None and address - self.slide in self.image else None

    def is_code(self, address: int) -> bool:
        """As of the last library that was loaded, so code that the program made later is not."""
        place = bisect_right(self.mappings, address, key=lambda mapping: mapping.start)
        return place > 0 and address < self.mappings[place - 1].end and self.mappings[place - 1].is_code

    def read(self, address: int, size: int) -> bytes:
        """As many of the bytes as can be read."""
        return self.process.ReadMemory(address, size, lldb.SBError()) or b""

    def spot(self, address: int, is_return: bool = False) -> Json:
        if static := self.static(address):
            return {"address": static, "is_return": is_return}
        if (address, is_return) not in self.names:
            self.names[address, is_return] = self.outside_name(address, is_return)
        return {"outside": self.names[address, is_return]}

    def outside_name(self, address: int, is_return: bool) -> str:
        target = self.process.GetTarget()
        # A call may be the last instruction of its function.
        place = target.ResolveLoadAddress(max(address - is_return, 0))
        if not place.GetModule().IsValid():
            return f"?#{address:#x}"
        file, symbol = place.GetModule().GetFileSpec().GetFilename(), place.GetSymbol()
        name = symbol.GetName() if symbol.IsValid() else None
        if not name or name.startswith("___lldb_unnamed_symbol"):
            return f"{file}#{place.GetFileAddress() + is_return:#x}"
        offset = address - symbol.GetStartAddress().GetLoadAddress(target)
        return f"{file}#{name[:200]}" + (f"+{offset:#x}" if offset else "")

    def import_at(self, address: int, word_size: int) -> str | None:
        """The target's own address for a function in another file, if it imports that."""
        target = self.process.GetTarget()
        module = target.ResolveLoadAddress(address).GetModule()
        for row in self.plan["imports"] if module.IsValid() else []:
            places = [
                found.GetSymbol().GetStartAddress().GetLoadAddress(target) for found in module.FindSymbols(row["name"])
            ]
            # Only the slot knows which implementation an ifunc chose.
            places += [int.from_bytes(self.read(self.loaded(slot), word_size), "little") for slot in row["slots"]]
            if address in places:
                return str(row["address"])
        return None

    def backtrace(self, thread: Any, most: int) -> list[Json]:
        spots: list[Json] = []
        for number in itertools.count():
            if len(spots) == most or not (frame := thread.GetFrameAtIndex(number)).IsValid():
                break
            # The static analysis knows only the functions that are in the machine code.
            if not frame.IsInlined() and not frame.IsArtificial():
                spots.append(self.spot(frame.GetPC(), is_return=bool(spots)))
                # Past a return to what is no code, the stack is damaged, and LLDB takes any word for a frame.
                if not self.is_code(frame.GetPC()) and (len(spots) > 1 or self.has_returned_to(frame)):
                    break
        return spots

    def has_returned_to(self, frame: Any) -> bool:
        """Or else it was called, as through a null pointer, and its caller can be found."""
        size = self.process.GetAddressByteSize()
        popped = int.from_bytes(self.read(max(frame.GetSP() - size, 0), size), "little")
        return bool(popped != 0 and popped == frame.GetPC())
