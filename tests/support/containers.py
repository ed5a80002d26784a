"""Builds containers with their own tools, and says what other tools find in them."""

import hashlib
import lzma
import random
import struct
import zlib
from pathlib import Path
from urllib.parse import unquote

from tests.support.cli import FIXTURES
from tests.support.commands import output_of


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def write_tree(root: Path, files: dict[str, bytes | str]) -> Path:
    """A str is where a link leads."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (root / name).symlink_to(content)
        else:
            (root / name).write_bytes(content)
    return root


def files_in(root: Path) -> dict[str, str]:
    """The digest of each file, and where each link leads."""
    return {
        str(path.relative_to(root)): f"-> {path.readlink()}" if path.is_symlink() else sha256(path.read_bytes())
        for path in root.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def files_listed(members: list[dict[str, str]], inside: str = "") -> dict[str, str]:
    """As `files_in`, for the rows of one container."""
    prefix = inside + "!" if inside else ""
    names = {row["member"].removeprefix(prefix): row for row in members if row["member"].startswith(prefix)}
    return {
        unquote(name, errors="surrogateescape"): f"-> {unquote(row['link'])}" if "link" in row else row["sha256"]
        for name, row in names.items()
        if "!" not in name
    }


def noise(size: int, seed: int = 1) -> bytes:
    return random.Random(seed).randbytes(size)


def squashfs(folder: Path, compression: str = "xz", *flags: str) -> Path:
    image = folder.with_name(f"{folder.name}.{compression}.squashfs")
    output_of("mksquashfs", folder, image, "-comp", compression, "-noappend", "-all-root", "-processors", "1", *flags)
    return image


def u_image(path: Path, payload: bytes, *flags: str) -> Path:
    path.with_suffix(".payload").write_bytes(payload)
    output_of("mkimage", "-O", "linux", "-T", "kernel", *flags, "-d", path.with_suffix(".payload"), path)
    return path


def router_root(root: Path, compiler: str = "mips-linux-gnu-gcc", *flags: str) -> Path:
    """Two stripped daemons and their library."""
    sources = FIXTURES / "router"
    write_tree(
        root,
        {
            "etc/passwd": b"root:x:0:0::/root:/bin/sh\r\nadmin:factory-1234:0:0::/:/bin/sh\r\n",
            "etc/init.d/httpd": b"#!/bin/sh\n/usr/sbin/httpd &\n",
            "lib/libauth.so.1": "/usr/lib/libauth.so.1.2",
            "usr/lib/libauth.so.1.2": b"",
            "usr/sbin/httpd": b"",
        },
    )
    library = root / "usr/lib/libauth.so.1.2"
    common = [compiler, "-O2", "-s", *flags]
    output_of(*common, "-shared", "-fPIC", "-Wl,-soname,libauth.so.1", sources / "auth.c", "-o", library)
    for daemon in ("httpd", "telnetd"):
        output_of(*common, sources / f"{daemon}.c", library, "-o", root / "usr/sbin" / daemon)
    return root


def router_image(path: Path, root: Path, kernel_size: int = 20_000) -> Path:
    """A vendor's header, a uImage with an LZMA kernel, padding, an xz SquashFS and erased flash."""
    kernel = b"Linux version 4.4.60 (router)\0" + noise(kernel_size) + bytes(kernel_size)
    packed = lzma.compress(kernel, lzma.FORMAT_ALONE, preset=1)
    flags = ["-A", "mips", "-C", "lzma", "-a", "0x80000000", "-e", "0x80000020", "-n", "Linux-4.4.60"]
    body = u_image(path.with_suffix(".uimage"), packed, *flags).read_bytes()
    body += b"\xff" * (-len(body) % 0x4000) + squashfs(root).read_bytes()
    header = struct.pack(">8sII", b"ROUTER01", len(body), zlib.crc32(body)).ljust(0x200, b"\0")
    path.write_bytes(header + body + b"\xff" * 0x2000)
    return path
