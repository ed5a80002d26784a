"""Each way of installing, used from another folder by somebody who is not root."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.cli import IS_SANITIZED, REA, ROOT
from tests.support.commands import output_of
from tests.support.programs import GZIP

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="a sanitized build is never packaged")

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


@pytest.fixture(scope="module")
def shelf():
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        output_of("cpack", "--config", REA.with_name("CPackConfig.cmake"), "-B", name)
        yield Path(name)


@pytest.fixture(scope="module", params=["prefix", "tarball", "deb"])
def prefix(request, shelf):
    folder = shelf / f"the {request.param}"
    folder.mkdir(mode=0o755)
    if request.param == "deb":
        output_of("dpkg-deb", "--extract", next(shelf.glob("rea_*.deb")), folder)
        return folder / "usr"
    if request.param == "tarball":
        output_of("tar", "-xf", next(shelf.glob("rea-*.tar.gz")), "-C", folder, "--strip-components=1")
    else:
        output_of("cmake", "--install", REA.parent, "--prefix", folder)
    return folder


def test_it_does_the_main_job(prefix):
    home = prefix.parent / f"home of {prefix.name}"
    home.mkdir()
    if NOBODY:
        shutil.chown(home, NOBODY["user"])

    def rea(*words):
        environment = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
        command = [prefix / "bin/rea", *words]
        result = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True, **NOBODY)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    hit = json.loads(rea("search", GZIP, "--pattern", "not in gzip format", "--json"))["data"]["items"][0]
    assert "not in gzip format" in rea("decompile", GZIP, hit["used_by"][0]["name"])
    assert "result: 1" in rea("emulate-function", "/usr/bin/false", "main", "--arguments", "[1]")
    rea("setup", "--client", "cursor", "--yes")
    assert json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"]["rea"]["command"] == f"{prefix}/bin/rea"
    assert json.loads(rea("doctor", "--json"))["healthy"]
    rea("report", GZIP, "-o", "report.html")
    assert "not in gzip format" in (home / "report.html").read_text()


def test_it_holds_the_bridges_the_skill_and_the_notices(prefix):
    for name in output_of("git", "-C", ROOT, "ls-files", "bridges", "skill").split():
        assert (prefix / "share/rea" / name).read_bytes() == (ROOT / name).read_bytes()
    libraries = set(re.findall(r"^\S+-dev$", (ROOT / "packages/build.txt").read_text(), re.MULTILINE))
    notices = {path.name for path in (prefix / "share/doc/rea/licences").iterdir() if path.stat().st_size}
    assert libraries - notices == {"libstdc++-12-dev"}
    for pattern in ("man/man1/rea.1.gz", "bash-completion/*/rea", "zsh/*/_rea", "fish/*/rea.fish"):
        assert len(list((prefix / "share").glob(pattern))) == 1


def test_it_looks_for_nothing_in_the_checkout_or_the_current_folder(prefix):
    for program in (prefix / "bin").iterdir():
        assert str(ROOT).encode() not in program.read_bytes()
        assert re.findall(r"runpath: \[(.*)\]", output_of("readelf", "-d", program)) == ["$ORIGIN/../lib/rea"]
    assert "libunicorn" not in output_of("readelf", "-d", prefix / "bin/rea")


def test_each_library_is_brought_or_depended_on(shelf):
    depends = output_of("dpkg-deb", "--field", next(shelf.glob("rea_*.deb")), "Depends").lower()
    brought = output_of("tar", "-tf", next(shelf.glob("rea-*.tar.gz")))
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "-d", REA, REA.with_name("rea-replay"))))
    unusual = {name for name in needed if not re.match(r"lib(c|m|gcc_s|stdc\+\+|crypto)\.|ld-linux", name)}
    assert unusual
    for library in unusual:
        assert f"lib/rea/{library}\n" in brought
        assert library.split(".")[0].lower() in depends
