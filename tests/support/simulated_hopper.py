"""A stand-in for Hopper's launcher, which runs rea's real bridge script on an API made from binutils' output.

It shows that our side keeps to the published interface, and nothing about Hopper. It reads x86-64 ELF files only.
Its classes have only calls that read: any other, or one from another thread, is recorded as a violation.
"""

import argparse
import json
import os
import re
import signal
import socket
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

from tests.support.cli import ROOT
from tests.support.commands import output_of

EXTERNALS = 0x100000


class Simulation:
    """An install, as a test sees it. The launcher reads its orders from the folder, and reports there."""

    def __init__(self, folder):
        self.folder = folder
        self.launcher = folder / "Hopper"

    def install(self):
        self.folder.mkdir()
        self.launcher.write_text(
            f"#!{sys.executable} -S\nimport sys\nsys.path.insert(0, {str(ROOT)!r})\n"
            f"from tests.support.simulated_hopper import launch\nlaunch({str(self.folder)!r})\n"
        )
        self.launcher.chmod(0o755)
        self.behave()
        return self

    def behave(self, quirk=""):
        (self.folder / "quirk").write_text(quirk)

    def has(self, quirk):
        return (self.folder / "quirk").read_text() == quirk

    def report(self, topic, value):
        with (self.folder / topic).open("a") as log:
            log.write(json.dumps(value) + "\n")

    def reports(self, topic):
        log = self.folder / topic
        return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []

    @property
    def starts(self):
        return [SimpleNamespace(**start) for start in self.reports("starts")]


class Api:
    """Hopper's names are in camel case, and only those are guarded."""

    simulation = None
    thread = None

    def __getattribute__(self, name):
        if name != name.lower() and threading.current_thread() is not Api.thread:
            Api.violate(f"{name} was called from another thread")
        return super().__getattribute__(name)

    def __getattr__(self, name):
        Api.violate(f"{name} is not among the calls that only read")

    @staticmethod
    def violate(rule):
        Api.simulation.report("violations", rule)
        raise RuntimeError(rule)


class Instruction(Api):
    def __init__(self, address, length, text):
        self.address, self.end = address, address + length
        code, _, remark = text.partition("#")
        self.mnemonic, _, rest = re.sub(r"^(bnd|notrack) ", "", code).strip().partition(" ")
        direct = re.fullmatch(r"([0-9a-f]+) <.*>", rest.strip())
        self.destination = int(direct[1], 16) if direct else None
        self.operands = [f"0x{direct[1]}"] if direct else re.findall("[^,]+", rest.strip().lower().replace(" ptr", ""))
        self.targets = [self.destination] if direct else [int(word, 16) for word in remark.split()[:1]]

    def getInstructionString(self):
        return self.mnemonic

    def getInstructionLength(self):
        return self.end - self.address

    def getArgumentCount(self):
        return len(self.operands)

    def getRawArgument(self, index):
        return self.operands[index]

    def isAnInconditionalJump(self):
        return self.mnemonic == "jmp"

    def isAConditionalJump(self):
        return self.mnemonic.startswith("j") and self.mnemonic != "jmp"


class BasicBlock(Api):
    def __init__(self, instructions, successors):
        self.instructions, self.successors = instructions, successors

    def getStartingAddress(self):
        return self.instructions[0].address

    def getEndingAddress(self):
        last = self.instructions[-1]
        return last.address if Api.simulation.has("ends at the last instruction") else last.end

    def getSuccessorCount(self):
        return len(self.successors)

    def getSuccessorAddressAtIndex(self, index):
        return self.successors[index]


class Procedure(Api):
    def __init__(self, segment, entry, limit):
        self.segment, self.entry = segment, entry
        following, pending = {}, [entry]
        while pending:
            if (address := pending.pop()) not in following:
                onward = segment.flow_from(segment.instructions[address])
                following[address] = [at for at in onward if entry <= at < limit and at in segment.instructions]
                pending += following[address]
        self.body = [segment.instructions[address] for address in sorted(following)]
        leaders = {entry, *(at for step in self.body if step.mnemonic[0] == "j" for at in following[step.address])}
        runs = []
        for step in self.body:
            if step.address in leaders:
                runs.append([])
            runs[-1].append(step)
        self.blocks = [BasicBlock(run, following[run[-1].address]) for run in runs]

    def getSegment(self):
        return self.segment

    def getEntryPoint(self):
        return self.entry

    def getBasicBlockCount(self):
        return len(self.blocks)

    def getBasicBlock(self, index):
        return self.blocks[index]

    def getBasicBlockAtAddress(self, address):
        return next((block for block in self.blocks for step in block.instructions if step.address == address), None)

    def getAllCallees(self):
        return [
            SimpleNamespace(
                fromAddress=lambda step=step: step.address, toAddress=lambda step=step: step.destination or 0
            )
            for step in self.body
            if step.mnemonic == "call"
        ]

    def getLocalVariableList(self):
        return [SimpleNamespace(name=lambda: "var_8")]

    def decompile(self):
        """Only a list of its calls, in Hopper's manner."""
        while Api.simulation.has("late"):
            Api.simulation.report("stalls", self.entry)
            time.sleep(0.05)
        if Api.simulation.has("crash"):
            os.kill(os.getpid(), signal.SIGSEGV)
        if Api.simulation.has("no decompiler"):
            return None
        names = self.segment.names
        calls = [f"    var_8 = {names[step.destination]}(arg0);\n" for step in self.body if step.destination in names]
        return f"int {names[self.entry]}(int arg0) {{\n{''.join(calls)}    return var_8;\n}}\n"


class Segment(Api):
    TYPE_INT64, TYPE_ASCII, TYPE_UNICODE, TYPE_CODE, TYPE_PROCEDURE = 6, 7, 8, 65, 66

    def __init__(self, name, references):
        self.name, self.references = name, references
        self.names, self.instructions, self.strings, self.cases, self.procedures = {}, {}, {}, {}, []

    def flow_from(self, step):
        if step.mnemonic == "jmp":
            return [step.destination] if step.destination else self.cases.get(step.address, [])
        if step.mnemonic in ("ret", "hlt"):
            return []
        return [step.end, step.destination] if step.mnemonic[0] == "j" else [step.end]

    def getName(self):
        return self.name

    def getProcedureCount(self):
        return len(self.procedures)

    def getProcedureAtIndex(self, index):
        return self.procedures[index]

    def getInstructionAtAddress(self, address):
        return self.instructions.get(address)

    def getReferencesFromAddress(self, address):
        return self.references.get(address, [])

    def getReferencesOfAddress(self, address):
        return [source for source, targets in self.references.items() if address in targets]

    def getNamedAddresses(self):
        return list(self.names)

    def getNameAtAddress(self, address):
        return self.names.get(address)

    def getStringsList(self):
        return [(repr(content[:20]), address) for address, (_, content) in self.strings.items()]

    def getTypeAtAddress(self, address):
        if address in self.strings:
            return self.strings[address][0]
        return Segment.TYPE_CODE if address in self.instructions else Segment.TYPE_INT64

    def getObjectLength(self, address):
        return len(self.strings[address][1])

    def readBytes(self, address, length):
        return self.strings[address][1][:length]


class Document(Api):
    def __init__(self, path):
        self.path, self.content = path, Path(path).read_bytes()
        self.references = defaultdict(list)
        self.own, self.externals = Segment("Segment 0", self.references), Segment("External Symbols", self.references)
        headers = output_of("readelf", "--wide", "--sections", "--relocs", "--symbols", "--debug-dump=frames", path)
        self.sections = {
            name: [int(number, 16) for number in numbers]
            for name, *numbers in re.findall(r"\] (\S+) +PROGBITS +(\w+) (\w+) (\w+) \w+ +W?A", headers)
        }
        self.read_strings()
        self.read_relocations(headers)
        self.read_code(output_of("objdump", "--disassemble", "--wide", "-Mintel", path), headers)

    def read_strings(self):
        start, offset, size = self.sections.get(".rodata", (0, 0, 0))
        pattern = rb"((?:[ -~\xa0-\xff]\0){6,}\0\0)|[ -~\n\x1b\x80-\xff]{6,}\0"
        for found in re.finditer(pattern, self.content[offset : offset + size]):
            self.own.strings[start + found.start()] = Segment.TYPE_UNICODE if found[1] else Segment.TYPE_ASCII, found[0]
            self.own.names[start + found.start()] = f"aText{found.start()}"

    def read_relocations(self, headers):
        for slot, target in re.findall(r"^(\w+) +\w+ R_X86_64_RELATIVE +(\w+)", headers, re.MULTILINE):
            self.references[int(slot, 16)].append(int(target, 16))
        pattern = r"^(\w+) +\w+ R_X86_64_(?:GLOB_DAT|JUMP_SLOT) +(\w+) (\w+)"
        for slot, value, name in re.findall(pattern, headers, re.MULTILINE):
            target = int(value, 16) or EXTERNALS + 8 * len(self.externals.names)
            self.references[int(slot, 16)].append(target)
            if target >= EXTERNALS:
                self.externals.names[target] = name

    def read_code(self, listing, headers):
        own = self.own
        for address, code, text in re.findall(r"^ *(\w+):\t([^\t]+)\t(.+)", listing, re.MULTILINE):
            step = own.instructions[int(address, 16)] = Instruction(int(address, 16), len(code.split()), text)
            self.references[step.address] += step.targets
        self.read_jump_tables(list(own.instructions.values()))
        symbols = re.findall(r": (\w+) +\d+ (FUNC|OBJECT) +\w+ +\w+ +\d+ (\S+)", headers)
        functions = {int(start, 16): f"sub_{int(start, 16):x}" for start in re.findall(r" pc=(\w+)", headers)}
        functions |= {
            int(at, 16): f"j_{name}" for at, name in re.findall(r"^(\w+) <(\w+)@plt>:", listing, re.MULTILINE)
        }
        functions |= {int(at, 16): name for at, kind, name in symbols if kind == "FUNC"}
        own.names |= {int(at, 16): name for at, _, name in symbols} | functions
        entries = sorted(functions)
        own.procedures = [Procedure(own, *span) for span in zip(entries, [*entries[1:], EXTERNALS], strict=True)]

    def read_jump_tables(self, steps):
        """In the one form that gcc gives position-independent code."""
        for index, step in enumerate(steps):
            before = {earlier.mnemonic: earlier for earlier in steps[max(index - 8, 0) : index]}
            if step.mnemonic == "jmp" and not step.targets and {"cmp", "lea", "movsxd"} <= before.keys():
                [table], count = before["lea"].targets, int(before["cmp"].operands[1], 16) + 1
                start, offset, _ = self.sections[".rodata"]
                distances = memoryview(self.content)[table - start + offset :][: 4 * count].cast("i")
                self.own.cases[step.address] = [table + distance for distance in distances]

    def getExecutableFilePath(self):
        return self.path

    def backgroundProcessActive(self):
        return Api.simulation.has("endless analysis")

    def getAddressFromFileOffset(self, wanted):
        slide = 0x10000 if Api.simulation.has("rebased") else 0
        found = [
            start + wanted - offset for start, offset, size in self.sections.values() if 0 <= wanted - offset < size
        ]
        return found[0] + slide if found else -1

    def getSegmentsList(self):
        return [self.own, self.externals]

    def getSegmentAtAddress(self, address):
        return self.externals if address >= EXTERNALS else self.own


class EmptyDocument(Api):
    def getExecutableFilePath(self):
        return None


class Documents(Api):
    def __init__(self, path):
        self.documents = [EmptyDocument(), Document(path)]

    def getAllDocuments(self):
        return self.documents


def read_options():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("-l", dest="loader", required=True, choices=["ELF", "WinPE", "Mach-O"])
    processors = parser.add_mutually_exclusive_group(required=True)
    for flag in ("--intel-32", "--intel-64", "--armv7", "--aarch64"):
        processors.add_argument(flag, dest="processor", action="store_const", const=flag)
    parser.add_argument("--analysis", action="store_true", required=True)
    parser.add_argument("--python", type=Path, required=True)
    parser.add_argument("--executable", required=True)
    return parser.parse_args()


def detach_grandchild():
    """With a session of its own and no parent, as a crash reporter would have. It keeps the launcher's output open."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        os.setsid()
        if (grandchild := os.fork()) == 0:
            time.sleep(600)
        os.write(writing, b"%d" % grandchild)
        os._exit(0)
    os.waitpid(child, 0)
    return int(os.read(reading, 20))


def garble_replies(simulation):
    send = socket.socket.sendall

    def send_garbled(client, line):
        if b'"lines"' in line and simulation.has("garbled"):
            line = line[:20] + b"\xff\n"
        if b'"lines"' in line and simulation.has("misshapen"):
            line = json.dumps({**json.loads(line), "result": {"lines": 7}}).encode() + b"\n"
        if b'"lines"' in line and simulation.has("oversized"):
            line = b" " * (33 << 20) + line
        if b'"functions"' in line and simulation.has("huge inventory"):
            for _ in range(513):
                send(client, b" " * (1 << 20))
        send(client, line)

    socket.socket.sendall = send_garbled


def launch(folder):
    simulation = Api.simulation = Simulation(Path(folder))
    options = read_options()
    start = {"processes": [os.getpid(), detach_grandchild()], "folder": os.getcwd(), "environment": dict(os.environ)}
    simulation.report("starts", {**start, "loader": [options.loader, options.processor]})
    if simulation.has("exit"):
        sys.exit("error: could not connect to display")
    if simulation.has("wrong token"):
        settings = options.python.with_name("bridge.json")
        settings.write_text(json.dumps({**json.loads(settings.read_text()), "token": "0" * 64}))
    if simulation.has("handed over"):
        os.environ.clear()
    garble_replies(simulation)
    # A script is promised neither __file__ nor a working folder.
    os.chdir("/")
    names = {"__name__": "__main__", "Document": Documents(options.executable)}
    Api.thread = threading.Thread(target=exec, args=(options.python.read_text(), names), daemon=True)
    Api.thread.start()
    threading.Thread.start = lambda _: Api.violate("a thread was started")
    Api.thread.join()
    simulation.report("script ends", sorted(os.listdir(start["folder"])))
    # The window stays open.
    time.sleep(0 if simulation.has("handed over") else 600)
