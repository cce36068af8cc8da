"""Bytes to UTF-8 text."""

import codecs
import io
import mmap
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from andon.errors import InputError

Bytes = bytes | mmap.mmap

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_WINDOWS = (*(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949)), "gb18030", "big5")
_BLOCK_BYTES = 2**17
_SAMPLE_BYTES = 100_000


@dataclass(frozen=True, slots=True)
class Text:
    """A file's content in UTF-8. `utf8` is the very object passed in if nothing had to change."""

    utf8: Bytes
    encoding: str
    notes: tuple[str, ...] = ()


def decode(data: Bytes, name: str, encoding: str | None) -> Text:
    """Return `data` in UTF-8, from the given encoding or a detected one."""
    start = _first_telling_line(data)
    if start is None and encoding is None:
        return Text(data, "utf-8")
    is_guess = encoding is None
    if encoding is None:
        import chardet

        sample = _words_around(data, start or 0)
        encoding = chardet.detect(sample, include_encodings=_UNICODE + _WINDOWS)["encoding"]
        if encoding is None:
            raise InputError(
                f"'{name}' is not a table: it holds binary data, not text. Export the data as CSV "
                "or xlsx. If it is text in an unusual encoding, name that with --encoding."
            )
    try:
        b"test".decode(encoding, "ignore")
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {encoding} is not a known encoding. Try utf-8, utf-16 or cp1252."
        ) from None
    encoding = codecs.lookup(encoding).name.removesuffix("-sig")
    pieces = _decoded_pieces(data, encoding, name)
    if encoding == "utf-8":
        deque(pieces, maxlen=0)  # Only to check it.
        return Text(data, encoding)
    utf8 = io.BytesIO()
    utf8.writelines(piece.encode(errors="replace") for piece in pieces)
    if not is_guess or encoding.startswith("utf"):
        return Text(utf8.getvalue(), encoding)
    example = re.search(r"\S{0,20}[^\0-\x7f]\S{0,20}", sample.decode(encoding, "ignore"))
    note = (
        f"Read the text as code page {encoding}, which gives '{example[0] if example else ''}'. "
        "If that looks wrong, name the right one with --encoding."
    )
    return Text(utf8.getvalue(), encoding, (note,))


def blocks_of(data: Bytes, start: int = 0, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
    """Yield views of `data` that are small enough to stay in the processor's cache."""
    codes = np.frombuffer(data, np.uint8)
    for offset in range(start, len(data), _BLOCK_BYTES):
        yield codes[offset : offset + _BLOCK_BYTES + overlap]


def release(data: Bytes) -> None:
    """Give back the pages of a mapped file, which count as memory once they have been read."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        data.madvise(mmap.MADV_DONTNEED)


def _first_telling_line(data: Bytes) -> int | None:
    """Return the offset of the first line that is more than ASCII: all a detector can go by."""
    if b"\0" in data[:16]:
        return 0
    for index, block in enumerate(blocks_of(data)):
        if block.max() > 127:
            position = index * _BLOCK_BYTES + int((block > 127).argmax())
            return max(data.rfind(b"\n", 0, position) + 1, position - _SAMPLE_BYTES // 2)
    return None


def _words_around(data: Bytes, start: int) -> bytes:
    """Return each word once. A detector knows languages, and drowns in a table's numbers."""
    window = data[start : start + _SAMPLE_BYTES]
    if b"\0" in window.rstrip(b"\0") or b"\0" in window[:16]:  # UTF-16, or no text at all.
        return window
    text = data[: min(start, 2000)] + b"\n" + window[: window.rfind(b"\n") + 1 or None]
    return b" ".join(dict.fromkeys(re.findall(rb"[A-Za-z\x80-\xff][^\r\n\t\0;,]*", text)))


def _decoded_pieces(data: Bytes, encoding: str, name: str) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)()
    for offset in range(0, len(data), _BLOCK_BYTES):
        end = offset + _BLOCK_BYTES
        try:
            yield decoder.decode(data[offset:end], final=end >= len(data))
        except UnicodeError as error:
            line = data[: offset + getattr(error, "start", 0)].count(b"\n") + 1
            raise InputError(
                f"Line {line} of '{name}' is not {encoding} text. Give the file's encoding with "
                "--encoding, such as cp1252, or save it as CSV UTF-8."
            ) from None
