"""An analysed document, in the terms of src/providers/bridge/engine.h."""

from __future__ import annotations

import re

from rea_api import Document, Json
from rea_body import read_blocks
from rea_inventory import Inventory, is_address

PARAMETER = re.compile(r"[(,]\s*([^(),]*?)\s*\b(arg(\d+))(?=\s*[,)])")


class Program:
    def __init__(self, document: Document, analysis: Json) -> None:
        self.document = document
        self.analysis = analysis
        # The API has no image base, but it tells where a byte of the file was put.
        code = document.getAddressFromFileOffset(analysis["code_offset"])
        if not is_address(code):
            raise LookupError("the target's code is in no segment")
        self.image_base: int = (code - analysis["code_past_base"]) % (1 << 64)
        self.procedures = {
            procedure.getEntryPoint(): procedure
            for segment in document.getSegmentsList()
            for procedure in map(segment.getProcedureAtIndex, range(segment.getProcedureCount()))
        }

    def inventory(self) -> Json:
        return Inventory(self.document, self.procedures, self.analysis).collect()

    def listing(self, entry: int) -> Json:
        if entry not in self.procedures:
            return {"is_missing": True}
        blocks = read_blocks(self.procedures[entry])
        starts = {block.start for block in blocks}
        return {
            "instructions": [
                {"address": hex(step.address), "text": step.text} for block in blocks for step in block.steps
            ],
            "blocks": [
                {
                    "start": hex(block.start),
                    "end": hex(block.end),
                    "successors": [hex(target) for target in block.successors if target in starts],
                }
                for block in blocks
            ],
        }

    def pseudocode(self, entry: int) -> Json:
        if entry not in self.procedures:
            return {"failure": "Hopper has no procedure here"}
        text = self.procedures[entry].decompile()
        if not text:
            return {"failure": "Hopper could not decompile it"}
        parameters = [
            {"key": f"a{int(number) + 1}", "name": name, "type": declared}
            for declared, name, number in PARAMETER.findall(text.partition("{")[0])
        ]
        words = set(re.findall(r"\w+", text)) - {parameter["name"] for parameter in parameters}
        names = [variable.name() for variable in self.procedures[entry].getLocalVariableList()]
        return {
            "lines": [{"text": line} for line in text.split("\n")],
            "variables": parameters + [{"key": name, "name": name, "type": ""} for name in names if name in words],
            "limitations": ["Hopper gives no addresses for lines of pseudocode, and no types for locals"],
        }
