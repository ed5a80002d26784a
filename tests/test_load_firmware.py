import json
import random
import re
import struct
from pathlib import Path

import pytest

from tests.support import loading
from tests.support.cli import FIXTURES
from tests.support.commands import output_of
from tests.support.loading import built

FLASH = 0x08000000
HANDLERS = ["Reset_Handler", "Default_Handler", "HardFault_Handler", "SysTick_Handler", "IRQ2_Handler"]
OBJCOPY = "arm-linux-gnueabihf-objcopy"


def build(folder, base=FLASH, cpu="cortex-m3", level="-Os"):
    source, script = FIXTURES / "firmware/thermostat.c", FIXTURES / "firmware/flash.ld"
    (unit,) = loading.objects(folder, "thumbv7m-none-eabi", [source], f"-mcpu={cpu}", level)
    return built(folder / "thermostat.elf", "ld.lld-19", f"--defsym=flash={base:#x}", "-T", script, unit)


def converted(program, form, *options):
    output = program.with_suffix(f".{form}")
    output_of(OBJCOPY, "-O", form, *options, program, output)
    return output


def uf2_blocks(data, base, family=None):
    pages = [data[at : at + 64] for at in range(0, len(data), 64)]
    flags = 0 if family is None else 0x2000
    return [
        struct.pack(
            "<8I476sI",
            0x0A324655,
            0x9E5D5157,
            flags,
            base + 64 * number,
            len(page),
            number,
            len(pages),
            family or 0,
            page,
            0x0AB16F30,
        )
        for number, page in enumerate(pages)
    ]


def record(kind, address, data):
    body = bytes([len(data), address >> 8, address & 0xFF, kind, *data])
    return f":{body.hex().upper()}{-sum(body) & 0xFF:02X}"


def saved(contents, name="firmware"):
    path = Path(name)
    path.write_bytes(contents if isinstance(contents, bytes) else ("\n".join(contents) + "\n").encode())
    return path


def handlers_of(program):
    symbols = loading.nm(program)
    return {name: symbols[name] & ~1 for name in HANDLERS}


def memory(rea, target, *options):
    """The bytes of each block, by its address."""
    blocks = {}
    for row in rea.data("analyze", target, *options)["layout"]:
        if row["name"] != "ram":
            items = rea.data("read-data", target, row["address"], "--length", row["size"], *options)["items"]
            blocks[int(row["address"], 16)] = bytes.fromhex("".join(item["hex"] for item in items))
    return blocks


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("firmware"))


@pytest.fixture(scope="module")
def forms(program):
    files = {
        "intel-hex": converted(program, "ihex"),
        "s-record": converted(program, "srec"),
        "raw": converted(program, "binary"),
    }
    files["uf2"] = program.with_suffix(".uf2")
    files["uf2"].write_bytes(b"".join(uf2_blocks(files["raw"].read_bytes(), FLASH)))
    return files


@pytest.fixture(scope="module")
def image(forms):
    return forms["raw"].read_bytes()


@pytest.mark.parametrize("form", ["intel-hex", "s-record", "uf2", "raw"])
def test_each_form_gives_the_bytes_and_handlers_of_the_linked_program(rea, program, forms, image, form):
    reply = rea.json("analyze", forms[form], "--all")
    overview = reply["data"]
    assert (overview["format"], overview["architecture"], overview["kind"]) == (form, "thumb", "Cortex-M firmware")
    assert overview["size"] == forms[form].stat().st_size
    assert reply["confidence"] == "inferred"
    assert {entry["kind"]: int(entry["address"], 16) for entry in overview["entry_points"]} == handlers_of(program)
    assert memory(rea, forms[form]) == {FLASH: image}
    (hit,) = rea.data("search", forms[form], "--kind", "bytes", "--pattern", b"hard fault".hex())["items"]
    assert int(hit["address"], 16) == FLASH + image.index(b"hard fault")
    assert ("file_offset" in hit) == (form == "raw")


def test_from_a_string_in_a_hex_file_to_pseudocode(rea, program, forms):
    target, symbols = forms["intel-hex"], {name: at & ~1 for name, at in loading.nm(program).items()}
    found = rea.json("search", target, "--pattern", "overheated")
    assert found["confidence"] == "inferred"
    assert "Cortex-M vector table" in " ".join(found["limitations"])
    (user,) = found["data"]["items"][0]["used_by"]
    assert int(user["address"], 16) == symbols["check_limit"]
    functions = {symbols[name] for name in [*HANDLERS, "send", "celsius", "check_limit"]}
    assert set(loading.addresses(rea, target, "functions").values()) == functions

    # The strings follow it in the same section.
    size = int(re.search(r"(\w+) T IRQ2_Handler", output_of("llvm-nm-19", "--print-size", program))[1], 16)
    span = [f"--start-address={symbols['IRQ2_Handler']}", f"--stop-address={symbols['IRQ2_Handler'] + size}"]
    listing = output_of("llvm-objdump-19", "--disassemble", *span, "--no-show-raw-insn", program)
    expected = re.findall(r"^ *(\w+): +\t([a-z]\w*)", listing, re.MULTILINE)
    assembly = rea.data("function", target, "IRQ2_Handler")["assembly"]
    assert [(line["address"][2:], re.match(r"\w+", line["text"])[0]) for line in assembly] == expected
    writers = rea.data("xrefs", target, hex(symbols["temperature"]))["items"]
    assert "IRQ2_Handler" in json.dumps(writers)
    assert '"overheated: heater off\\n"' in rea.text("decompile", target, user["address"])


@pytest.mark.parametrize(
    ("base", "cpu", "level"),
    [
        (0, "cortex-m0", "-Os"),
        (0x08004000, "cortex-m4", "-O2"),
        (0x26000, "cortex-m33", "-O0"),
        (0x10000100, "cortex-m0plus", "-O1"),
    ],
)
def test_the_base_of_a_raw_image_is_worked_out(rea, tmp_path, base, cpu, level):
    program = build(tmp_path, base, cpu, level)
    # The rest of the flash allows many bases. The last image follows a boot stage, as an RP2040's does.
    noise = random.Random(base)
    before = noise.randbytes(base & 0x100)
    target = saved(before + converted(program, "binary").read_bytes() + noise.randbytes(1 << 16))
    reply = rea.json("search", target, "--kind", "symbols", "--all")
    assert f"the base {base - len(before):#x}" in " ".join(reply["limitations"])
    assert {item["source"] for item in reply["data"]["items"]} == {"heuristic"}
    assert loading.addresses(rea, target) == {**handlers_of(program), "vector_table": base}


def test_handlers_that_are_copied_to_ram_do_not_hide_the_table(rea, program, image):
    vectors = struct.unpack_from("<17I", image, 8)
    moved = struct.pack("<17I", *(vector and vector - FLASH + 0x20000000 for vector in vectors))
    target = saved(image[:8] + moved + image[76:])
    assert loading.addresses(rea, target) == {
        "vector_table": FLASH,
        "Reset_Handler": handlers_of(program)["Reset_Handler"],
    }


def test_what_the_user_or_the_file_declares_is_not_called_a_guess(rea, forms, image):
    declared = saved(b"".join(uf2_blocks(image, FLASH, 0x5EE21072)))
    assert rea.data("analyze", declared)["toolchain"] == ["for STM32F1"]
    for target, load in [
        (declared, {}),
        (forms["intel-hex"], {"architecture": "thumb"}),
        (forms["raw"], {"architecture": "arm", "base": hex(FLASH)}),
    ]:
        reply = rea.json("read-data", target, hex(FLASH), "--length", 4, "--load", json.dumps(load))
        assert reply["confidence"] == "observed"
        assert "inferred" not in " ".join(reply["limitations"])


def test_a_bootloader_and_its_application_each_have_a_table(rea, tmp_path, forms, program):
    application = build(tmp_path, FLASH + 0x10000)
    boot = forms["intel-hex"].read_text().split()[:-1]
    target = saved(boot + converted(application, "ihex").read_text().split())
    resets = {
        int(item["address"], 16) for item in loading.items(rea, target, "symbols") if item["name"] == "Reset_Handler"
    }
    assert resets == {handlers_of(each)["Reset_Handler"] for each in (program, application)}


def test_other_code_needs_its_architecture(rea):
    target = saved([record(0, 0, bytes.fromhex("e801000000 c3 c3")), record(1, 0, b"")])
    assert rea.data("analyze", target)["architecture"] == "unknown"
    assert "give architecture" in rea.error("function", target, "0x0")["message"]
    load = json.dumps({"architecture": "x86_64", "base": "0x8000", "entry_points": ["0x8000"]})
    functions = rea.data("search", target, "--kind", "functions", "--load", load)["items"]
    assert [function["address"] for function in functions] == ["0x8000", "0x8006"]


@pytest.mark.parametrize(("form", "base"), [("ihex", 0x1FFF8), ("ihex", 0xFFFFF8), ("srec", 0x100), ("srec", 0x123456)])
def test_each_kind_of_address_is_read_as_objcopy_writes_it(rea, tmp_path, form, base):
    data = random.Random(base).randbytes(100)
    target = converted(saved(data, tmp_path / "data"), form, "-I", "binary", f"--change-addresses={base}")
    assert memory(rea, target) == {base: data}
    assert rea.data("analyze", target)["entry_points"] == [{"address": hex(base), "kind": "entry"}]


SAVED_FORMS = {
    "line feeds": lambda text: text.encode(),
    "carriage returns": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "lower case": lambda text: text.lower().encode(),
    "blanks": lambda text: ("\n" + text.replace("\n", " \n\n\t")).encode(),
    "title and comments": lambda text: ("Thermostat 1.2\n" + text.replace("\n", " ; next\n# more\n")).encode(),
    "no last line end": lambda text: text.strip().encode(),
    "trailing junk": lambda text: text.encode() + b"\x1a\0\0\xff\xfe sent from my programmer",
}


@pytest.mark.parametrize("form", ["intel-hex", "s-record"])
@pytest.mark.parametrize("change", SAVED_FORMS)
def test_a_file_as_people_save_it_reads_the_same(rea, forms, image, form, change):
    target = saved(SAVED_FORMS[change](forms[form].read_text()))
    assert memory(rea, target) == {FLASH: image}
    assert loading.gaps(rea, "analyze", target) == loading.gaps(rea, "analyze", forms[form])


FIRST, SECOND, END = record(0, 0, b"abcd"), record(0, 4, b"efgh"), record(1, 0, b"")


@pytest.mark.parametrize(
    ("lines", "gap", "blocks"),
    [
        (
            [FIRST, SECOND[:-2] + "00", END],
            "line 2 is not read: its checksum is 00, and its bytes give 5E",
            {0: b"abcd"},
        ),
        ([FIRST, SECOND[:11]], "line 2 is not read: it is cut short", {0: b"abcd"}),
        ([FIRST, SECOND], "no end record", {0: b"abcdefgh"}),
        ([FIRST, SECOND.replace("65", "6G"), END], '"6G" is not hex', {0: b"abcd"}),
        ([FIRST, "words", SECOND, END], "line 2 is not read: it is no record", {0: b"abcdefgh"}),
        ([FIRST, record(0, 2, b"cXYZ"), END], "give both 0x64 and 0x58 for 0x3", {0: b"abcdYZ"}),
        ([FIRST, record(4, 0, b"\0\1")[:-2] + "00", SECOND, END], "under a damaged address record", {0: b"abcd"}),
        ([FIRST, record(9, 0, b"?"), END], "its type is 09", {0: b"abcd"}),
        ([FIRST, END, SECOND, END], "records from line 3 follow an end record", {0: b"abcd"}),
        (["S1070000616263646E", "S5030002FA", "S9030000FC"], "counts 2 data records, and the file has 1", {0: b"abcd"}),
        (["S1070000616263646E", "S10700046566676800", "S9030000FC"], "its bytes give 5A", {0: b"abcd"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named_and_the_rest_is_read(rea, lines, gap, blocks):
    target = saved(lines)
    assert gap in loading.gaps(rea, "analyze", target)
    assert memory(rea, target) == blocks


def test_records_may_repeat_and_come_in_any_order(rea):
    target = saved([SECOND, FIRST, record(0, 2, b"cdef"), record(2, 0, b"\x10\0"), record(0, 0xFFFF, b"yz"), END])
    assert memory(rea, target) == {0: b"abcdefgh", 0x10000: b"z", 0x1FFFF: b"y"}
    assert rea.json("read-data", target, "0x0")["coverage"]["status"] == "complete"
    assert "no data record" in rea.error("analyze", saved([END]))["message"]


def test_uf2_blocks_may_be_shuffled_lost_or_for_another_chip(rea, image):
    blocks = uf2_blocks(image, FLASH, 0xE48BFF56)
    target = saved(b"".join([*uf2_blocks(b"other", FLASH, 0xE48BFF57), *reversed(blocks), blocks[0], b"junk"]))
    assert memory(rea, target) == {FLASH: image}
    assert "family 0xe48bff57 is not read" in loading.gaps(rea, "analyze", target)
    gaps = loading.gaps(rea, "analyze", saved(b"".join(blocks)[:-100]))
    assert "truncated" in gaps
    assert f"{len(blocks) - 1} of its {len(blocks)} blocks" in gaps


@pytest.mark.parametrize(
    "contents",
    [
        b":: a batch file\n:again\ngoto again\n",
        b"S1 was the first season\n",
        b"Records look like this:\n" + FIRST.encode() + b"\nand end so:\n" + END.encode(),
        struct.pack("<16I", 0x20001000, *range(0x101, 0x2E1, 0x20)) + bytes(1024),
        random.Random(1).randbytes(4096),
    ],
    ids=["batch file", "prose", "a manual", "a table of odd numbers", "noise"],
)
def test_other_files_are_not_taken_for_firmware(rea, contents):
    assert rea.error("search", saved(contents))["code"] == "unsupported_target"
