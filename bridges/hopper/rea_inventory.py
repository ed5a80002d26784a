"""All that is found in one pass over a document."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from rea_api import Document, Json, Procedure, Segment
from rea_body import Block, Step, only_jumps_through_pointer, read_blocks

# Hopper makes up an address in it for each import.
EXTERNAL_SEGMENT = "External Symbols"


def link(source: int, target: int, kind: str) -> Json:
    return {"from": hex(source), "to": hex(target), "kind": kind}


def obstacle(source: int, kind: str) -> Json:
    return {"from": hex(source), "kind": kind}


def is_address(value: int) -> bool:
    """Hopper's BAD_ADDRESS is all ones, with or without a sign."""
    return 0 <= value < (1 << 64) - 1


def read_string(segment: Segment, address: int) -> Json | None:
    """From its bytes, since the text that Hopper lists is made for display."""
    content = segment.readBytes(address, segment.getObjectLength(address))
    if isinstance(content, bool):
        return None
    is_wide = segment.getTypeAtAddress(address) == segment.TYPE_UNICODE
    try:
        text = content.decode("utf-16-le" if is_wide else "utf-8").partition("\0")[0]
    except UnicodeDecodeError:
        return None
    encoding = "utf16" if is_wide else "ascii" if text.isascii() else "utf8"
    return {"address": hex(address), "text": text, "encoding": encoding}


class Inventory:
    def __init__(self, document: Document, procedures: dict[int, Procedure], layout: Json) -> None:
        self.document = document
        self.procedures = procedures
        self.segments = [segment for segment in document.getSegmentsList() if segment.getName() != EXTERNAL_SEGMENT]
        self.imports = {int(slot, 16): name for slot, name in layout["import_slots"].items()}
        self.own_slots = {int(slot, 16): target for slot, target in layout["own_slots"].items()}
        self.stub_areas = [range(int(area["start"], 16), int(area["end"], 16)) for area in layout["stub_areas"]]
        self.stubs: dict[int, str] = {}
        self.add_externals()

    def add_externals(self) -> None:
        """The slot that points at one tells its name best, since Hopper may have decorated that."""
        for segment in self.document.getSegmentsList():
            for address in segment.getNamedAddresses() if segment.getName() == EXTERNAL_SEGMENT else ():
                names = [self.imports[slot] for slot in segment.getReferencesOfAddress(address) if slot in self.imports]
                self.imports[address] = names[0] if names else segment.getNameAtAddress(address) or ""

    def collect(self) -> Json:
        functions = [self.describe(procedure) for procedure in self.procedures.values()]
        texts = {address: segment for segment in self.segments for _, address in segment.getStringsList()}
        strings = [row for address, segment in texts.items() if (row := read_string(segment, address))]
        labels = {
            address: segment.getNameAtAddress(address) or ""
            for segment in self.segments
            for address in segment.getNamedAddresses()
        }
        imports = defaultdict(list)
        for address, name in sorted({**self.imports, **self.stubs}.items()):
            imports[name].append(hex(address))
        string_gaps = ["only text that Hopper marked as a string is seen"]
        if len(strings) < len(texts):
            string_gaps.append(f"{len(texts) - len(strings)} of Hopper's strings could not be read as UTF-8 or UTF-16")
        return {
            "functions": functions,
            "names": [
                {"address": hex(address), "name": name}
                for address, name in labels.items()
                # Hopper makes labels of addresses, as sub_1130, and of text, as aHelloWorld.
                if not name.lower().endswith(f"_{address:x}") and not (address in texts and name.startswith("a"))
            ],
            "imports": [{"name": name, "addresses": addresses} for name, addresses in imports.items()],
            "strings": strings,
            "pointers": [row for target in sorted({*self.procedures, *texts, *labels}) for row in self.held(target)],
            "code_gaps": [
                "Hopper does not say which calls never return, nor where exceptions land",
                "a pointer in data is seen only if it leads to a function, a string or a label",
            ],
            "string_gaps": string_gaps,
        }

    def held(self, target: int) -> Iterator[Json]:
        home = self.document.getSegmentAtAddress(target)
        for source in home.getReferencesOfAddress(target) if home else ():
            segment = self.document.getSegmentAtAddress(source)
            if segment and segment.getTypeAtAddress(source) not in (segment.TYPE_CODE, segment.TYPE_PROCEDURE):
                yield link(source, target, "pointer")

    def describe(self, procedure: Procedure) -> Json:
        entry, segment, blocks = procedure.getEntryPoint(), procedure.getSegment(), read_blocks(procedure)
        targets = {
            step.address: set(segment.getReferencesFromAddress(step.address))
            for block in blocks
            for step in block.steps
        }
        for call in procedure.getAllCallees():
            # Zero stands for a callee that is not known.
            if call.fromAddress() in targets and call.toAddress() != 0:
                targets[call.fromAddress()].add(call.toAddress())
        row: Json = {"entry": hex(entry), "references": [], "flows": []}
        if blocks and any(entry in area for area in self.stub_areas) and only_jumps_through_pointer(blocks[0]):
            for slot in sorted(target for step in blocks[0].steps for target in targets[step.address]):
                if slot in self.imports:
                    self.stubs[entry] = self.imports[slot]
                elif slot in self.own_slots:
                    row["stub_for"] = self.own_slots[slot]
        if entry in self.stubs or "stub_for" in row:
            # Any other block is the loader's way in, for binding the slot.
            blocks = blocks[:1]
        else:
            for block in blocks:
                self.add_links(row, block, targets)
        row["ranges"] = [{"start": hex(block.start), "end": hex(block.end)} for block in blocks]
        return row

    def add_links(self, row: Json, block: Block, targets: dict[int, set[int]]) -> None:
        """`targets` has what each instruction of the procedure refers to."""
        references, flows = row["references"], row["flows"]
        for step in block.steps:
            reached = sorted(filter(is_address, targets[step.address]))
            cases = [target for target in block.successors if target in targets] if step is block.steps[-1] else []
            for target in reached:
                if not (step.is_jump and target in targets):
                    references.append(link(step.address, target, self.kind_of(step, target)))
            if step.is_jump and step.is_indirect and cases:
                flows.extend(link(step.address, case, "switch_case") for case in cases)
            elif (step.is_call or step.is_jump) and not self.is_resolved(step, reached or cases):
                flows.append(obstacle(step.address, "unresolved_call" if step.is_call else "unresolved_jump"))
        # A block may run on into another procedure.
        for target in block.successors if block.steps else ():
            if target not in targets and target in self.procedures:
                references.append(link(block.steps[-1].address, target, "jump"))
        if block.undecodable is not None:
            flows.append(obstacle(block.undecodable, "undecodable"))

    def is_fixed_by_loader(self, address: int) -> bool:
        return address in self.imports or address in self.own_slots

    def is_resolved(self, step: Step, reached: list[int]) -> bool:
        """Any other pointer may change, whatever Hopper saw in it."""
        return any(map(self.is_fixed_by_loader, reached)) if step.is_indirect else bool(reached)

    def kind_of(self, step: Step, target: int) -> str:
        leads_there = not step.is_indirect or target in self.procedures or self.is_fixed_by_loader(target)
        return "call" if leads_there and step.is_call else "jump" if leads_there and step.is_jump else "data"
