"""Twelve whole tasks, as an agent would work them: each argument is the question's, or is read from an earlier reply.

The answer is read from the text too, and is then held against something that owes nothing to rea.
"""

import ctypes
import gzip
import json
import os
import re
import shutil
import subprocess
import zlib
from collections.abc import Callable
from pathlib import Path

from bench.token_agent import Agent, found
from tests.support.android import to_dex, write_zip
from tests.support.cli import ROOT
from tests.support.containers import router_image

PACKAGES = ROOT / "node_modules"
KEYTAR = PACKAGES / "@github/keytar"
GZIP = Path("/usr/bin/gzip")
# What rea answered, and what is known otherwise.
Outcome = tuple[object, object]


def output(*command: object, **variables: str) -> str:
    words = [str(word) for word in command]
    return subprocess.check_output(words, text=True, env={**os.environ, **variables})


def gzip_magic(agent: Agent, _: Path) -> Outcome:
    """ELF | By what two bytes does gzip know its own format?"""
    agent.call("binary_overview", target=GZIP)
    hits = agent.call("search", target=GZIP, pattern="not in gzip format")
    code = agent.code(GZIP, agent.rows(hits, "items")[0]["used_by"])
    first_tested = found(r"[=!]= (0x[0-9a-f]{4})\b", code)
    return int(first_tested, 16).to_bytes(2, "little"), gzip.compress(b"")[:2]


def windows_credential(agent: Agent, _: Path) -> Outcome:
    """PE | How long does keytar have Windows keep a password?"""
    addon = KEYTAR / "prebuilds/win32-x64/keytar.node"
    agent.call("binary_overview", target=addon)
    imports = agent.rows(agent.call("search", target=addon, kind="imports", pattern="Cred"), "items")
    code = agent.code(addon, next(row["used_by"] for row in imports if "Write" in row["name"]))
    # Persist is at 0x30 in a CREDENTIAL.
    persist = found(found(r"CredWriteW\(&(\w+)", code) + r"\.\w30 = (\d)", code)
    names = {"1": "SESSION", "2": "LOCAL_MACHINE", "3": "ENTERPRISE"}
    return names[persist], found(r"Persist = CRED_PERSIST_(\w+)", (KEYTAR / "src/keytar_win.cc").read_text())


def keychain_update(agent: Agent, _: Path) -> Outcome:
    """Mach-O | What does keytar do when the password to change is not in the keychain?"""
    addon = KEYTAR / "prebuilds/darwin-arm64/keytar.node"
    agent.call("binary_overview", target=addon)
    imports = agent.rows(agent.call("search", target=addon, kind="imports", pattern="keychain"), "items")
    code = agent.code(addon, next(row["used_by"] for row in imports if "Modify" in row["name"]))
    source = (KEYTAR / "src/keytar_mac.cc").read_text().partition(" SetPassword(")[2]
    # -25300 is errSecItemNotFound.
    return found(r"== -25300\)\s+return keytar::(\w+)", code), found(r"errSecItemNotFound\) \{\s+return (\w+)", source)


def ls_and_dir(agent: Agent, _: Path) -> Outcome:
    """Two builds | How does `dir` differ from `ls`?"""
    ls, directory = Path("/usr/bin/ls"), Path("/usr/bin/dir")
    diff = agent.call("compare_artifacts", left=ls, right=directory, diff=True)
    address, before, after = (
        found(pattern, diff) for pattern in (r" -(0x\w+):", r" -0x\w+: (\w+)", r" \+0x\w+: (\w+)")
    )
    agent.call("xrefs", target=directory, symbol=address)
    sections = (re.search(r"\.data +(\w+) +\w+ +\w+ +(\w+)", output("objdump", "-h", path)) for path in (ls, directory))
    data = [
        path.read_bytes()[int(section[2], 16) :][: int(section[1], 16)]
        for path, section in zip((ls, directory), sections, strict=True)
        if section
    ]

    def changes(one: bytes, other: bytes) -> list[tuple[int, int]]:
        return [pair for pair in zip(one, other, strict=True) if pair[0] != pair[1]]

    return changes(bytes.fromhex(before), bytes.fromhex(after)), changes(*data)


def external_links(agent: Agent, _: Path) -> Outcome:
    """Electron | Which kinds of URL can a page of electron-markdown-editor have the system open?"""
    app = PACKAGES / "electron-markdown-editor"
    processes = agent.rows(agent.call("analyze_javascript_application", target=app), "child_processes")
    site = next(row["sites"] for row in processes if row["api"] == "shell.openExternal" and row["name"] == "unknown")
    handler = site.partition(" at ")[0]
    agent.call("trace_call_path", target=app, start=handler, direction="callers")
    allowed = found(r"new Set\((.*)\)", agent.code(app, handler))
    return allowed, found(r"allowedProtocols = new Set\((.*)\)", (app / "app.js").read_text())


def ajax_header(agent: Agent, _: Path) -> Outcome:
    """JavaScript bundle | When does minified jQuery leave out X-Requested-With?"""
    bundle = PACKAGES / "jquery/dist/jquery.min.js"
    agent.call("binary_overview", target=bundle)
    hits = agent.rows(agent.call("search", target=bundle, pattern="X-Requested-With"), "items")
    code = agent.code(bundle, hits[0]["used_by"].partition(" (")[0])
    source = bundle.with_name("jquery.js").read_text()
    return found(r'\.(\w+) \|\| \w+\["X-Req', code), found(r'!options\.(\w+) && !headers\[ "X-Req', source)


def strong_names(agent: Agent, _: Path) -> Outcome:
    """.NET | How short a public key does gacutil take for no strong name?"""
    program = Path("/usr/lib/mono/4.5/gacutil.exe")
    agent.call("binary_overview", target=program)
    ranked = agent.rows(agent.call("trace_feature", target=program, query="verify strong name"), "functions")
    code = agent.code(program, ranked[0]["name"])
    listing = found(r"(?s) VerifyStrongName \([^\n]*cil managed(.*?)end of method", output("monodis", program))
    return int(found(r"Length < (\d+)\) return \S+WeakNamed", code)), int(
        found(r"(?s)ldlen.*?ldc.i4.s (\w+)", listing), 0
    )


def html_escapes(agent: Agent, folder: Path) -> Outcome:
    """Android | Which characters does an app's Gson escape to be safe in HTML?"""
    jar = Path("/usr/share/java/gson.jar")
    app = write_zip(folder / "gson.apk", {dex.name: dex for dex in to_dex(folder / "dex", [jar], "--release")})
    agent.call("binary_overview", target=app)
    hits = agent.rows(agent.call("search", target=app, pattern="u003c"), "items")
    code = agent.code(app, hits[0]["used_by"])
    listing = output("javap", "-c", "-p", "-cp", jar, "com.google.gson.stream.JsonWriter").partition("static {}")[2]
    escapes = re.findall(r"bipush +(\d+)\n.*String \\+u00", listing)
    return re.findall(r'\[(\d+)\] = "\\\\u00', code), escapes


def key_length(agent: Agent, _: Path) -> Outcome:
    """WebAssembly | How long must a key of blake3-wasm be?"""
    module = PACKAGES / "blake3-wasm/dist/wasm/nodejs/blake3_js_bg.wasm"
    agent.call("binary_overview", target=module)
    exports = agent.rows(agent.call("search", target=module, kind="exports", pattern="key"), "items")
    length = int(found(r"a2 != (\d+)", agent.code(module, exports[0]["name"])))
    try_each = """const {create_keyed} = require(process.argv[1]);
      const works = (n) => { try { return create_keyed(new Uint8Array(n)); } catch { return false; } };
      console.log(JSON.stringify([...Array(65).keys()].filter(works)))"""
    return [length], json.loads(output("node", "-e", try_each, module.with_name("blake3_js.js")))


def host_aliases(agent: Agent, folder: Path) -> Outcome:
    """Firmware | What in an image of Debian's MIPS libraries reads HOSTALIASES, and what does it do with it?"""
    libraries = folder / "root/lib"
    libraries.mkdir(parents=True)
    for name in ("ld.so.1", "libc.so.6", "libm.so.6", "libresolv.so.2", "libnsl.so.1", "libgcc_s.so.1"):
        shutil.copy(Path("/usr/mips-linux-gnu/lib", name), libraries)
    image = router_image(folder / "router.bin", libraries.parent)
    agent.call("binary_overview", target=image)
    hits = agent.rows(agent.call("search", target=image, pattern="HOSTALIASES"), "items")
    hit = next(row for row in hits if "alias" in row["used_by"])
    code = agent.code(image, f"{hit['member']}#{hit['used_by']}")
    opens_it = "fopen" in found(r'(?s)getenv\("HOSTALIASES"\)(.*)', code)
    symbol = found(r"(\w+) T __res_context_hostalias", output("nm", "-D", libraries / "libc.so.6"))
    answer = Path(hit["member"]).name, int(hit["used_by"].rpartition("@")[2], 16), opens_it
    return answer, ("libc.so.6", int(symbol, 16), True)


CRC = """extern unsigned long {state};
unsigned long {name}(const unsigned char* bytes, unsigned count) {{
  if (!bytes) return {state} = 0xffffffff, 0;
  for (unsigned at = 0; at < count; at++) {{
    unsigned long low = ({state} ^ bytes[at]) & 0xff;
    for (int bit = 0; bit < 8; bit++) low = low >> 1 ^ (low & 1 ? {polynomial} : 0);
    {state} = {state} >> 8 ^ low;
  }}
  return {state} ^ 0xffffffff;
}}"""


def crc_rewrite(agent: Agent, folder: Path) -> Outcome:
    """Proved rewrite | Write gzip's checksum with no table, and prove it."""
    hits = agent.rows(agent.call("search", target=GZIP, kind="constants", pattern="0x77073096"), "items")
    name = hits[0]["used_by"].partition(" ")[0]
    code = agent.code(GZIP, name)
    # The entry for a byte's top bit is the polynomial.
    table, state = found(r"(g_\w+)\[", code), found(r"(g_\w+) = ", code)
    entry = agent.call("read_data", target=GZIP, address=f"{table}+{128 * 8}", length=4)
    polynomial = int.from_bytes(bytes.fromhex(found(r"\t((?:[0-9a-f]{2} ?){4})", entry)), "little")
    source = CRC.format(name=name, state=state, polynomial=hex(polynomial))
    verdict = found(r"verdict: (\w+)", agent.call("verify_reconstruction", target=GZIP, function=name, source=source))
    (folder / "crc.c").write_text(f"{source}\nunsigned long {state} = 0xffffffff;")
    output("gcc", "-shared", "-fPIC", "-o", folder / "crc.so", folder / "crc.c")
    checksum = ctypes.CDLL(str(folder / "crc.so"))[name](b"123456789", 9) & 0xFFFFFFFF
    return (verdict, checksum), ("agrees", zlib.crc32(b"123456789"))


GETENV = """#include <stdio.h>
char* getenv(const char* name) { printf("getenv %s\\n", name); return 0; }"""


def variables_read(agent: Agent, folder: Path) -> Outcome:
    """Runtime | Which environment variables does `du` read in a run?"""
    program, arguments = Path("/usr/bin/du"), ["/dev/null"]
    agent.call("search", target=program, kind="imports", pattern="env")
    run = agent.call("trace_runtime_calls", target=program, functions=["getenv"], arguments=arguments)
    (folder / "getenv.c").write_text(GETENV)
    output("gcc", "-shared", "-fPIC", "-o", folder / "getenv.so", folder / "getenv.c")
    logged = re.findall(r"getenv (\w+)", output(program, *arguments, LD_PRELOAD=str(folder / "getenv.so")))
    return [json.loads(row["arguments"])[0] for row in agent.rows(run, "calls")], logged


TASKS: list[Callable[[Agent, Path], Outcome]] = [
    gzip_magic,
    windows_credential,
    keychain_update,
    ls_and_dir,
    external_links,
    ajax_header,
    strong_names,
    html_escapes,
    key_length,
    host_aliases,
    crc_rewrite,
    variables_read,
]
