"""Damaged and obfuscated assemblies: a bad item costs only itself."""

import random
import struct

import pytest

from tests.support.cli import Cli
from tests.support.dotnet import BUNDLE_MARK, SOURCES, bundle, compile_csharp, our_methods
from tests.support.programs import build_source


class Patient:
    """The bytes of Shop.exe, whose first section holds all that is changed here."""

    def __init__(self, original, path):
        self.data, self.path = bytearray(original.read_bytes()), path
        self.methods = {method.name: int(method.address, 16) for method in our_methods(original)}
        rva, _, offset = struct.unpack_from("<III", self.data, self.data.index(b".text") + 12)
        self.shift = 0x400000 + rva - offset
        self.header = 0x402008 - self.shift

    def code(self, name):
        [address] = [address for full, address in self.methods.items() if f".{name}(" in full]
        return address - self.shift

    def row(self, name):
        """Of a method with a header of one byte."""
        return self.data.index(struct.pack("<IH", self.code(name) + self.shift - 0x400001, 0))

    def put(self, offset, content):
        self.data[offset : offset + len(content)] = content
        self.path.write_bytes(self.data)
        return self.path

    def rename(self, old, new):
        return self.put(self.data.index(old + b"\0", self.data.index(b"<Module>")), new.ljust(len(old), b"\0"))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return compile_csharp(tmp_path_factory.mktemp("shop") / "Shop.exe", SOURCES / "Shop.cs")


@pytest.fixture
def patient(original, tmp_path):
    return Patient(original, tmp_path / "patient.exe")


def gaps_of(reply):
    return " | ".join(reply["coverage"].get("gaps", []))


def check_the_rest_is_read(rea: Cli, path):
    assert '"owner"' in rea.text("function", path, "Describe", "--facets", "pseudocode")


def test_every_obfuscated_name_can_be_sent_back(rea, serve, patient):
    names = [
        b"$",
        b"\x01\x1b[2J",
        "\u200b\u202e".encode(),
        b"\xff\xfe",
        b"",
        b" ",
        b"a)b(",
        b"a#b!c",
        b"0x402",
        b"Main",
    ]
    victims = [
        b"Sum",
        b"Greeting",
        b"Describe",
        b"Charge",
        b"Boxed",
        b"Keys",
        b"Fetch",
        b"Address",
        b"Discover",
        b"Checked",
    ]
    for old, new in zip(victims, names, strict=True):
        patient.rename(old, new)
    patient.rename(b"Unrelated", b"Flat")
    patient.rename(b"Settings", b" \n")
    path = patient.rename(b"visits", b"x ")
    rows = rea.data("search", path, "--kind", "symbols")["items"]
    text = rea.text("search", path, "--kind", "symbols", "--all")
    assert text.replace("\t", "").replace("\n", "").isprintable()
    assert len([row for row in rows if row["name"].startswith("Shop.Flat.Total(int)@0x")]) == 2
    server = serve("--structured")
    for row in rows:
        assert row["name"] in text
        reply = server.reply("read_data", target=str(path), address=row["name"], length=1)
        assert reply["data"]["address"] == row["address"], row["name"]
    assert rea.text("decompile", path).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("offset", "content", "cause"),
    [
        (0, b"\xa6", "0xa6 is no instruction"),
        (-1, b"\x00", "starts no header"),
        (-1, b"\x03\x30\x08\x00\xff\xff\xff\x7f", "its body"),
        (1, b"\xff\xff\xff\x70", "#US heap"),
        (0, b"\x28\xff\xff\x00\x06", "0x0600ffff names no method"),
        (0, b"\x38\x00\x00\x00\x10", "flow leaves its IL"),
        (0, b"\x45\xff\xff\xff\xff", "its IL"),
    ],
)
def test_a_bad_body_costs_only_its_method(rea, patient, offset, content, cause):
    path = patient.put(patient.code("Greeting") + offset, content)
    assert cause in gaps_of(rea.json("analyze", path))
    assert "could not be followed" in gaps_of(rea.json("function", path, "Greeting"))
    assert "Greeting" in rea.text("function", path, "Main", "--facets", "callees")
    check_the_rest_is_read(rea, path)


def test_bytes_that_no_flow_reaches_are_no_damage(rea, patient):
    path = patient.put(patient.code("Greeting"), b"\x2b\x02\xa6\x20\x14\x2a")
    reply = rea.json("function", path, "Greeting")
    assert [line["text"].split()[0] for line in reply["data"]["assembly"]] == ["br.s", "ldnull", "ret"]
    assert "followed" not in gaps_of(reply)


def test_an_empty_stack_is_a_gap_of_the_pseudocode(rea, patient):
    path = patient.put(patient.code("Greeting"), b"\x58\x00\x00\x00\x00")
    assert "the stack is empty" in gaps_of(rea.json("function", path, "Greeting"))


def test_methods_that_share_a_body_stay_apart(rea, patient):
    path = patient.put(patient.row("Address"), patient.data[patient.row("Greeting") :][:4])
    for name in "Greeting", "Address":
        dossier = rea.data("function", path, name)
        assert dossier["function"]["name"] == f"Shop.Program.{name}()"
        assert [row["value"] for row in dossier["strings"]] == ["Welcome, guest"]
        assert len(dossier["callers"]) == (name == "Greeting")


@pytest.mark.parametrize(("column", "cause"), [(8, "outside the #Strings heap"), (10, "#Blob heap")])
def test_a_bad_row_is_named_by_its_token(rea, patient, column, cause):
    path = patient.put(patient.row("Greeting") + column, b"\xff\xff")
    assert cause in gaps_of(rea.json("analyze", path))
    [row] = rea.data("search", path, "--kind", "functions", "--pattern", "token_06")["items"]
    assert "Welcome, guest" in rea.text("function", path, row["name"])
    check_the_rest_is_read(rea, path)


def test_a_bad_attribute_costs_only_its_arguments(rea, patient):
    path = patient.put(patient.data.index(b"/orders/{id}") - 1, b"\x7f")
    text = rea.text("function", path, "Charge", "--facets", "pseudocode")
    assert "[Route(/* an attribute's arguments" in text
    assert "price.Total(count)" in text


def test_a_file_that_ends_in_its_heaps_keeps_its_code(rea, patient):
    patient.path.write_bytes(patient.data[: patient.data.index("shop-realm".encode("utf-16-le"))])
    assert "#Blob stream is cut short" in gaps_of(rea.json("analyze", patient.path))
    [row] = rea.data("search", patient.path, "--kind", "strings", "--pattern", "Welcome")["items"]
    assert 'ldstr "Welcome, guest"' in rea.text("function", patient.path, row["used_by"][0]["name"])


@pytest.mark.parametrize(("old", "new", "cause"), [(b"BSJB", b"XXXX", "BSJB"), (b"#~\0", b"#x", "no stream of tables")])
def test_without_tables_it_is_a_native_file_that_says_why(rea, patient, old, new, cause):
    reply = rea.json("analyze", patient.put(patient.data.index(old), new))
    assert reply["data"]["kind"] == ".NET assembly"
    assert cause in gaps_of(reply)
    assert "managed code is not read" in gaps_of(reply)


def test_machine_code_beside_the_il_is_declared_and_read(rea, patient):
    """mcs makes no such file, so one method is given machine code, as C++/CLI would."""
    start = patient.code("Greeting") - 1
    patient.put(patient.header + 16, b"\0")
    patient.put(patient.row("Greeting") + 4, b"\x05")
    path = patient.put(start, b"\xb8\x2a\0\0\0\xc3")
    reply = rea.json("analyze", path)
    assert reply["data"]["dotnet"]["form"] == "mixed-mode"
    assert "mixed-mode" in gaps_of(reply)
    dossier = rea.data("function", path, "Greeting")
    assert dossier["assembly"][0]["text"] == "mov eax, 0x2a"
    assert [row["name"] for row in dossier["callers"]] == ["Shop.Program.Main(string[])"]
    check_the_rest_is_read(rea, path)


def test_ready_to_run_says_that_its_il_is_read(rea, patient):
    """Only the header is imitated. bench/dotnet.py reads real ones."""
    mark = patient.code("Greeting")
    patient.put(patient.header + 64, struct.pack("<I", mark + patient.shift - 0x400000))
    reply = rea.json("analyze", patient.put(mark, b"RTR\0"))
    assert reply["data"]["dotnet"]["form"] == "ready-to-run"
    assert any("its IL is read" in line for line in reply["limitations"])


def test_a_bundle_that_is_cut_short_keeps_its_first_members(rea, original, tmp_path):
    host = build_source(tmp_path, "host.c", "int main() { return 0; }").named.read_bytes() + bytes(8) + BUNDLE_MARK
    app = tmp_path / "app"
    app.write_bytes(bundle(host, {"Shop.dll": original.read_bytes(), "other.txt": b"text"})[:-4])
    assert "manifest of the .NET bundle" in gaps_of(rea.json("inspect-artifact", app))
    check_the_rest_is_read(rea, f"{app}!Shop.dll")


def test_random_damage_never_ends_a_call(serve, patient, tmp_path):
    server, generator = serve("--structured"), random.Random(10)
    end = patient.data.index(b"_CorExeMain")
    for number in range(25):
        data = bytearray(patient.data)
        for _ in range(30):
            data[generator.randrange(patient.header + 72, end)] = generator.choice([0, 1, 0x7F, 0x80, 0xFF])
        path = tmp_path / f"{number}.exe"
        path.write_bytes(data)
        for kind, pattern in ("symbols", "a"), ("types", "a"), ("code", "return"):
            assert "data" in server.reply("search", target=str(path), kind=kind, pattern=pattern), (number, kind)
