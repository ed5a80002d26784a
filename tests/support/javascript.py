"""Builds the Electron app in the fixtures, and says what V8 and Acorn find in JavaScript."""

import json
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tests.support.cli import FIXTURES, ROOT
from tests.support.containers import run

PACKAGES = ROOT / "node_modules"
TOOLS = Path(__file__).with_name("javascript_tools")
BUNDLERS = ["unbundled", "esbuild", "webpack", "vite"]
ADDON = "native/codec.node"


@dataclass
class App:
    folder: Path
    asar: Path

    @cached_property
    def recording(self) -> Any:
        """What it does when it runs. A place is [file, offset in bytes]."""
        return json.loads(run("node", TOOLS / "record.cjs", self.folder))


def build_app(folder: Path, bundler: str, edit: tuple[str, str, str] | None = None) -> App:
    """`edit` replaces a text in a source file, and has the minifier choose other names."""
    project = shutil.copytree(FIXTURES / "electron", folder / "project")
    (project / "node_modules").symlink_to(PACKAGES)
    if edit:
        file, old, new = project / "src" / edit[0], edit[1], edit[2]
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
    app = App(folder / "app", folder / "app.asar")
    (app.folder / ADDON).parent.mkdir(parents=True)
    shutil.copy(project / "package.json", app.folder)
    headers = PACKAGES / "node-api-headers/include"
    run("gcc", "-O2", "-shared", "-fPIC", "-I", headers, "-o", app.folder / ADDON, project / "native/codec.c")
    run("node", TOOLS / "build.mjs", bundler, project / "src", app.folder / "out", *(["renamed"] if edit else []))
    run(PACKAGES / ".bin/asar", "pack", app.folder, app.asar, "--unpack", "*.node")
    return app
