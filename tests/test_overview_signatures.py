import plistlib
import random
import re
import struct

import pytest

from tests.support import loading
from tests.support.commands import output_of
from tests.support.loading import LIBRARY, PROGRAM, patched

ENTITLEMENTS = {"com.apple.security.app-sandbox": True, "keychain-access-groups": ["A1.shared", "R&D <x>"], "limit": 3}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """A folder with an authority, and a certificate that it issued."""
    folder = tmp_path_factory.mktemp("keys")
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-utf8"]
    output_of(*request, "-subj", "/CN=Example Root", "-keyout", "root.key", "-out", "root.pem", cwd=folder)
    issued = ["-CA", "root.pem", "-CAkey", "root.key", "-set_serial", "0x9abc", "-days", "20000"]
    output_of(
        *request,
        "-subj",
        "/C=SE/O=Exämple/CN=Example Tools",
        *issued,
        "-keyout",
        "own.key",
        "-out",
        "own.pem",
        cwd=folder,
    )
    (folder / "chain.pem").write_text((folder / "root.pem").read_text() + (folder / "own.pem").read_text())
    return folder


@pytest.fixture(scope="module")
def signer(keys):
    end = output_of("openssl", "x509", "-in", keys / "own.pem", "-noout", "-enddate", "-dateopt", "iso_8601")
    return {
        "signer": "C=SE, O=Exämple, CN=Example Tools",
        "issuer": "CN=Example Root",
        "serial": "9abc",
        "expires": re.search(r"=(\S+)", end)[1],
    }


@pytest.fixture(scope="module")
def signed_pe(keys):
    program = loading.msvc_style_pe(keys / "plain.exe", "x86_64", [PROGRAM, LIBRARY], "/entry:main")
    output_of(
        "osslsigncode", "sign", "-certs", "chain.pem", "-key", "own.key", "-in", program, "-out", "signed.exe", cwd=keys
    )
    return keys / "signed.exe"


def test_authenticode_names_its_signer_and_is_not_verified(rea, signed_pe, signer):
    reply = rea.json("analyze", signed_pe)
    assert reply["data"]["signature"] == {"kind": "authenticode", **signer}
    assert "not verified" in " ".join(reply["limitations"])
    assert "signature" not in rea.data("analyze", signed_pe.with_name("plain.exe"))


def test_a_damaged_signature_is_a_gap(rea, signed_pe, tmp_path):
    contents = signed_pe.read_bytes()
    (tmp_path / "cut").write_bytes(contents[:-200])
    assert rea.data("analyze", tmp_path / "cut")["signature"] == {"kind": "authenticode"}
    assert "PKCS #7 message at offset" in loading.gaps(rea, "analyze", tmp_path / "cut")
    start, generator = signed_pe.with_name("plain.exe").stat().st_size + 8, random.Random(1)
    assert "nested too deep" in loading.gaps(
        rea, "analyze", patched(signed_pe, tmp_path / "deep", start, b"\x30\x80" * 100)
    )
    for _ in range(20):
        damaged = patched(
            signed_pe, tmp_path / "damaged", generator.randrange(start, len(contents) - 8), generator.randbytes(8)
        )
        assert rea.data("analyze", damaged)["signature"]["kind"] == "authenticode"


def test_a_linker_signs_ad_hoc(rea, tmp_path):
    program = loading.mach_o(tmp_path / "tool", "arm64", [PROGRAM, LIBRARY])
    overview = rea.data("analyze", program)
    assert overview["signature"] == {"kind": "ad hoc", "identifier": "tool", "flags": ["linker-signed"]}
    assert "entitlements" not in overview


def resigned(program, blobs):
    """No tool for Linux in Debian signs a Mach-O file, so the signature's frame is put together here."""
    index, body = b"", b""
    for slot, (magic, contents) in blobs.items():
        index += struct.pack(">II", slot, 12 + 8 * len(blobs) + len(body))
        body += struct.pack(">II", magic, 8 + len(contents)) + contents
    signature = struct.pack(">III", 0xFADE0CC0, 12 + len(index) + len(body), len(blobs)) + index + body
    contents = program.read_bytes()
    command = contents.index(struct.pack("<II", 0x1D, 16))
    program.write_bytes(contents + signature)
    return patched(program, program, command + 8, struct.pack("<II", len(contents), len(signature)))


def test_a_developers_signature_gives_the_team_and_the_entitlements(rea, keys, signer, tmp_path):
    directory = struct.pack(">4I24xI", 0x20200, 0x10000, 0, 52, 68) + b"com.example.app\0TEAM123456\0"
    # Streaming leaves out the lengths, as Apple's tools do.
    sign = [
        "-sign",
        "-binary",
        "-stream",
        "-nodetach",
        "-outform",
        "DER",
        "-signer",
        "own.pem",
        "-inkey",
        "own.key",
        "-certfile",
        "root.pem",
    ]
    output_of("openssl", "cms", *sign, "-in", "root.pem", "-out", tmp_path / "message", cwd=keys)
    blobs = {
        0: (0xFADE0C02, directory),
        5: (0xFADE7171, plistlib.dumps(ENTITLEMENTS)),
        0x10000: (0xFADE0B01, (tmp_path / "message").read_bytes()),
    }
    overview = rea.data("analyze", resigned(loading.mach_o(tmp_path / "app", "arm64", [PROGRAM, LIBRARY]), blobs))
    assert overview["signature"] == {
        "kind": "certificate",
        "identifier": "com.example.app",
        "team": "TEAM123456",
        "flags": ["runtime"],
        **signer,
    }
    assert overview["entitlements"] == [
        "com.apple.security.app-sandbox = true",
        'keychain-access-groups[0] = "A1.shared"',
        'keychain-access-groups[1] = "R&D <x>"',
        "limit = 3",
    ]


@pytest.mark.parametrize(
    ("blobs", "gap"),
    [
        ({5: (0xFADE7171, plistlib.dumps(ENTITLEMENTS)[:-30])}, "the entitlements: "),
        ({7: (0xFADE7172, b"p")}, "only in DER form"),
    ],
    ids=["cut", "DER"],
)
def test_entitlements_that_are_not_read_are_a_gap(rea, tmp_path, blobs, gap):
    assert gap in loading.gaps(
        rea, "analyze", resigned(loading.mach_o(tmp_path / "app", "arm64", [PROGRAM, LIBRARY]), blobs)
    )
