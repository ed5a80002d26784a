"""A procedure's blocks and instructions. Hopper does not say which are calls or indirect, so their text must."""

from __future__ import annotations

import re
from dataclasses import dataclass

from rea_api import BasicBlock, Instruction, Procedure

CALL = re.compile(r"call[lq]?|blr\w*|blx?(eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?(\.w)?")
COMPUTED_JUMP = re.compile(r"jmpq?|br(a[ab]z?)?|bx|tb[bh]")
RETURN = re.compile(r"(\w+ )?i?ret.*|bx\w* lr|(pop|ldm).*\bpc\b.*|mov pc, lr|ldr(\.w)? pc, \[sp\].*")
REGISTER = re.compile(r"[re]?([a-d]x|[sd]i|[sb]p)|[rxw]\d+[dw]?|ip|lr|sb|sl|fp")
# What a linker puts before a stub's jump: a landing mark, or work in the registers that the ABI sets aside for it.
STUB_PREAMBLE = re.compile(r"(endbr\d\d|bti|nop|autia1716)\b.*|\w+ (x16|x17|ip|r12),.*")


@dataclass
class Step:
    address: int
    end: int
    text: str
    is_call: bool
    is_jump: bool
    is_indirect: bool


@dataclass
class Block:
    start: int
    end: int
    steps: list[Step]
    successors: list[int]
    undecodable: int | None


def read_step(address: int, instruction: Instruction) -> Step:
    # Raw operands hold numbers where formatted ones hold Hopper's labels, and rea has its own names for those.
    operands = [instruction.getRawArgument(index) or "?" for index in range(instruction.getArgumentCount())]
    mnemonic = instruction.getInstructionString().strip()
    text = f"{mnemonic} {', '.join(operands)}".strip()
    operation = mnemonic.rpartition(" ")[2]
    sets_counter = operands[:1] == ["pc"]
    is_call = bool(CALL.fullmatch(operation))
    is_jump = not (is_call or RETURN.fullmatch(text)) and bool(
        instruction.isAnInconditionalJump()
        or instruction.isAConditionalJump()
        or COMPUTED_JUMP.fullmatch(operation)
        or sets_counter
    )
    is_indirect = sets_counter or any("]" in last or REGISTER.fullmatch(last) for last in operands[-1:])
    return Step(address, address + instruction.getInstructionLength(), text, is_call, is_jump, is_indirect)


def read_block(procedure: Procedure, block: BasicBlock) -> Block:
    segment = procedure.getSegment()
    start, end = block.getStartingAddress(), block.getEndingAddress()
    # The manual puts the end after the last instruction. A version that puts it at that instruction owns its end.
    owner = procedure.getBasicBlockAtAddress(end)
    if owner is not None and owner.getStartingAddress() == start:
        end += 1
    steps = []
    address = start
    while address < end:
        instruction = segment.getInstructionAtAddress(address)
        if instruction is None or instruction.getInstructionLength() <= 0:
            break
        steps.append(read_step(address, instruction))
        address = steps[-1].end
    successors = {block.getSuccessorAddressAtIndex(index) for index in range(block.getSuccessorCount())}
    return Block(start, max(address, end), steps, sorted(successors), address if address < end else None)


def read_blocks(procedure: Procedure) -> list[Block]:
    """That of the entry comes first."""
    blocks = [read_block(procedure, procedure.getBasicBlock(index)) for index in range(procedure.getBasicBlockCount())]
    entry = procedure.getEntryPoint()
    return sorted(blocks, key=lambda block: (block.start != entry, block.start))


def only_jumps_through_pointer(block: Block) -> bool:
    if not block.steps:
        return False
    *preamble, last = block.steps
    return last.is_jump and last.is_indirect and all(STUB_PREAMBLE.fullmatch(step.text) for step in preamble)
