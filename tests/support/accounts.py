"""A user's account in a scratch folder, for setup, uninstall and doctor."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.cli import REA, ROOT

SKILL = "reverse-engineer-anything/SKILL.md"
SKILL_TEXT = (ROOT / "skill" / SKILL).read_text()
COMMAND = str(REA.resolve())


class Account:
    """Inherits no variable, so that no client or engine of the real user is found or touched."""

    def __init__(self, root):
        self.root = root.resolve()
        self.home, self.project, self.bin = (self.root / name for name in ("user", "project", "bin"))
        for folder in (self.home, self.project, self.bin):
            folder.mkdir()
        self.workspace = self.home / ".rea"
        self.rea = Path(COMMAND)
        self.environment = {
            "HOME": str(self.home),
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            "PATH": str(self.bin),
        }

    def run(self, *arguments, status=0, program=None, **variables):
        result = subprocess.run(
            [program or self.rea, *arguments],
            env={**self.environment, **variables},
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options))

    def set_up(self, clients, *flags, **options):
        return self.json("setup", "--client", clients, "--yes", *flags, **options)

    def uninstall(self, *flags, **options):
        return self.json("uninstall", "--yes", *flags, **options)

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def script(self, name, body=""):
        path = self.write(self.bin / name, f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def copy_of_rea(self, name):
        path = self.root / name
        path.parent.mkdir(exist_ok=True)
        return Path(shutil.copy(REA, path))

    def ghidra(self, folder, least_java=21):
        """As much of an install as rea looks at before it starts one."""
        properties = f"application.version=12.1\napplication.java.min={least_java}\n"
        self.write(f"{folder}/Ghidra/application.properties", properties)
        return self.write(f"{folder}/support/analyzeHeadless", "").parents[1]

    def jdk(self, folder, version):
        self.write(f"{folder}/bin/javac", "").chmod(0o755)
        return self.write(f"{folder}/release", f'JAVA_VERSION="{version}"\n').parent

    def tree(self):
        """All that is outside the workspace: each file's bytes and mode, each link's target, and the folders."""
        return {
            path: os.readlink(path)
            if path.is_symlink()
            else (path.is_file() and path.read_bytes(), path.stat().st_mode)
            for top in (self.home, self.project)
            for path in top.rglob("*")
            if not path.is_relative_to(self.workspace)
        }
