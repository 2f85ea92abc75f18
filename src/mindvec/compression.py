"""gzip, bzip2 and xz. The format is detected from the first bytes, since a pipe has no name."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

ERRORS = OSError, EOFError, lzma.LZMAError, zlib.error

WRITERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def decompressed(file: io.BufferedReader) -> Any:
    start = file.peek(10)
    if start.startswith(b"\x1f\x8b"):
        return gzip.open(file)
    if re.match(rb"BZh[1-9](1AY&SY|\x17rE8P)", start):
        return io.BufferedReader(_Streams(file, bz2.BZ2Decompressor))
    if start.startswith(b"\xfd7zXZ"):
        return io.BufferedReader(_Streams(file, lzma.LZMADecompressor))
    return file


def open_for_writing(path: Path) -> Any:
    """Opens a binary file for writing, compressed if its suffix says so."""
    return WRITERS.get(path.suffix.lower(), open)(path, "wb")


class _Streams(io.RawIOBase):
    """Reads concatenated compressed streams, as in Wikipedia dumps and from parallel compressors.

    bz2.open and lzma.open silently treat damage early in a later stream as the end of the file.
    """

    def __init__(self, file: io.BufferedReader, new_decompressor: Callable[[], Any]) -> None:
        self._file, self._new, self._stream = file, new_decompressor, new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            data = b""
            if self._stream.eof:
                data = self._stream.unused_data
                while not (data := data.lstrip(b"\0")):  # padding
                    if not (data := self._file.read(1 << 16)):
                        return 0
                self._stream = self._new()
            elif self._stream.needs_input and not (data := self._file.read(1 << 16)):
                raise EOFError("the compressed file ended before its last stream did")
            if found := self._stream.decompress(data, len(buffer)):
                buffer[: len(found)] = found
                return len(found)
