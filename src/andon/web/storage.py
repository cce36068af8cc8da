"""Put the files that a client sent on the disk, whatever they are called."""

import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from starlette.exceptions import HTTPException

from andon.errors import InputError

_LONGEST_NAME_BYTES = 120
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*\ud800-\udfff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\w|lpt\w|conin\$|conout\$) *(\.|$)", re.IGNORECASE)

NamedFile = tuple[str, BinaryIO]


def store(files: Sequence[NamedFile], folder: Path) -> tuple[Path, ...]:
    """Each file has a folder of its own, so that it can keep its name in reports."""
    paths = tuple(folder / str(n) / safe_name(name) for n, (name, _) in enumerate(files))
    for path, (_, content) in zip(paths, files, strict=True):
        try:
            path.parent.mkdir(parents=True)
            with path.open("xb") as file:
                shutil.copyfileobj(content, file, 2**20)
        except OSError as error:
            raise HTTPException(
                507, f"The server cannot store '{path.name}': {error.strerror}."
            ) from None
        _refuse_if_fatal(path)
    return paths


def safe_name(name: str) -> str:
    r"""What a client calls its file, reduced to a plain name on any system.

    >>> safe_name(r"..\exports/Linie 3: März.csv"), safe_name(".."), safe_name("nul.csv")
    ('Linie 3_ März.csv', 'table', '_nul.csv')
    """
    name = _UNSAFE.sub("_", re.split(r"[/\\]", name)[-1])
    name = name.encode()[-_LONGEST_NAME_BYTES:].decode(errors="ignore").strip(". ")
    return f"_{name}" if _DEVICE.match(name) else name or "table"


def _refuse_if_fatal(path: Path) -> None:
    """A corrupt Parquet page can abort the process that reads it, so another one tries first."""
    with path.open("rb") as file:
        if not file.read(4).startswith((b"PAR1", b"\x1f\x8b")):  # A gzip may hold one.
            return
    trial = [sys.executable, "-P", "-c", "import sys, andon; andon.read_table(sys.argv[1])"]
    # An exception exits with 1, and is put into words when the file is read for real.
    if subprocess.run([*trial, str(path)], capture_output=True).returncode not in (0, 1):
        raise InputError(f"'{path.name}' is damaged, or too large to read. Export it again.")
