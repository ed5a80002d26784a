"""Runs other programs, which must succeed."""

import subprocess
from typing import Any


def bytes_from(*command: object, **options: Any) -> bytes:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, check=False, **options)
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(words)}\n{result.stderr.decode(errors='replace')}")
    output: bytes = result.stdout
    return output


def output_of(*command: object, **options: Any) -> str:
    return bytes_from(*command, **options).decode(errors="replace").replace("\r\n", "\n")
