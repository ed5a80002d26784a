"""Reads arguments, results and the destinations of indirect calls from a stopped thread."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import lldb  # type: ignore[import-not-found]
from rea_space import Json, Space

LONGEST_TEXT = 256
SHORTEST_GUESSED_TEXT = 3
SHOWN_BYTES = 16
LARGEST_EXACT_NUMBER = 2**53 - 1
LOWEST_POINTER = 0x10000


@dataclass(frozen=True)
class Processor:
    word_size: int
    link_register: str | None = None
    most_popped: int = 0  # bytes of arguments that a callee may take off the stack

    @property
    def pushed_by_call(self) -> int:
        return 0 if self.link_register else self.word_size


PROCESSORS = {"x86_64": Processor(8), "x86": Processor(4, most_popped=256), "aarch64": Processor(8, "lr")}

# As LLDB prints x86: *%rax, or *%fs:0x10(%rax,%rcx,8) with any part left out.
THROUGH_REGISTER = re.compile(r"\*%(\w+)|(x\d+|lr)\b.*")
THROUGH_MEMORY = re.compile(r"\*(?:%(\w+):)?(-?\w+)?(?:\((?:%(\w+))?(?:, ?%(\w+)(?:, ?(\d))?)?\))?")


def extended_float(data: bytes) -> float:
    fraction, top = struct.unpack("<QH", data)
    sign, exponent = -1 if top >> 15 else 1, top & 0x7FFF
    if exponent == 0x7FFF and fraction % 2**63:
        return math.nan
    return sign * (math.inf if exponent > 16383 + 1023 else math.ldexp(fraction >> 11, exponent - 16383 - 52))


def text_in(data: bytes, is_declared: bool) -> str | None:
    start, end, _ = data.partition(b"\0")
    if is_declared and (end or len(start) == LONGEST_TEXT):
        text = start.decode(errors="backslashreplace")
    elif re.fullmatch(rb"[ -~\t\r\n]{%d,}" % SHORTEST_GUESSED_TEXT, start):
        text = start.decode()
    else:
        return None
    return text if end else text + "…"


class Stop:
    """One thread at one stop."""

    def __init__(self, thread: Any, space: Space, processor: Processor) -> None:
        self.thread = thread
        self.frame = thread.GetFrameAtIndex(0)
        self.pc: int = self.frame.GetPC()
        self.sp: int = self.frame.GetSP()
        self.space = space
        self.processor = processor

    def register_bytes(self, name: str) -> bytes:
        data = self.frame.FindRegister(name).GetData()
        return (data.ReadRawData(lldb.SBError(), 0, data.GetByteSize()) if data.GetByteSize() else None) or b""

    def register(self, name: str) -> int | None:
        data = self.register_bytes(name)
        return int.from_bytes(data, "little") if data else None

    def word_at(self, address: int) -> int | None:
        data = self.space.read(address, self.processor.word_size)
        return int.from_bytes(data, "little") if len(data) == self.processor.word_size else None

    def instruction(self) -> Any:
        target = self.space.process.GetTarget()
        return target.ReadInstructions(target.ResolveLoadAddress(self.pc), 1, "att").GetInstructionAtIndex(0)

    def return_address(self) -> int | None:
        """At a function's entry."""
        link = self.processor.link_register
        return self.register(link) if link else self.word_at(self.sp)

    def value(self, slot: Json, stack_arguments: int) -> Any:
        """As JSON: a number, a text, or an object for whatever is neither. None if it cannot be read."""
        size, kind = slot["size"], slot["kind"]
        if slot["registers"]:
            data = b"".join(map(self.register_bytes, slot["registers"]))[:size]
        else:
            data = self.space.read(stack_arguments + slot["stack_offset"], size)
        if len(data) < size:
            return None
        if kind == "floating" and size in (4, 8, 10):
            real = extended_float(data) if size == 10 else struct.unpack("<f" if size == 4 else "<d", data)[0]
            return real if math.isfinite(real) else {"float": str(real)}
        if size > 8:
            return {"hex": data.hex()}
        bits = int.from_bytes(data, "little")
        if kind in ("pointer", "text", "word") and size == self.processor.word_size and bits:
            pointee = self.space.read(bits, LONGEST_TEXT) if bits >= LOWEST_POINTER else b""
            if pointee or kind != "word":
                return self.pointer(bits, pointee, kind == "text")
        number = int.from_bytes(data, "little", signed=kind != "unsigned_integer")
        return number if abs(number) <= LARGEST_EXACT_NUMBER else {"integer": hex(bits)}

    def pointer(self, address: int, pointee: bytes, is_text: bool) -> Any:
        static = self.space.static(address)
        # Instructions can pass for a few letters, and a file may keep its strings among them.
        may_be_text = is_text or not self.space.is_code(address) or len(pointee.partition(b"\0")[0]) >= SHOWN_BYTES
        if may_be_text and (text := text_in(pointee, is_text)) is not None:
            return text
        place = {"address": static} if static else {"pointer": hex(address)}
        if self.space.is_code(address):
            return place if static else place | {"name": self.space.spot(address)["outside"]}
        return place | {"hex": pointee[:SHOWN_BYTES].hex()} if pointee else place


Destination = Callable[[Stop], int | None]


def destination_of(instruction: Any, target: Any) -> Destination:
    """How to work out where an indirect call or jump will go. To step would cost a second stop of every thread."""
    operand, length = (instruction.GetOperands(target) or "").strip(), instruction.GetByteSize()
    if direct := THROUGH_REGISTER.fullmatch(operand):
        name = direct[1] or direct[2]
        return lambda stop: stop.register(name)
    if not (parts := THROUGH_MEMORY.fullmatch(operand)):
        return lambda _: None
    segment, offset, base, index, scale = parts.groups()
    terms = [(base, 1), (index, int(scale or 1)), (f"{segment}_base" if segment in ("fs", "gs") else None, 1)]
    constant = int(offset or "0", 0) + (length if base == "rip" else 0)

    def through_memory(stop: Stop) -> int | None:
        address = constant
        for register, factor in terms:
            if (value := stop.register(register) if register else 0) is None:
                return None
            address += value * factor
        return stop.word_at(address % 2 ** (8 * stop.processor.word_size))

    return through_memory
