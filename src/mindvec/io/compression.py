"""gzip, bzip2, xz and zstd. The first bytes tell the format, since a pipe has no name."""

from __future__ import annotations

import bz2
import gzip
import importlib
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

ERRORS = OSError, EOFError, zlib.error

WRITERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda *arguments: zstd().open(*arguments),
}


def zstd() -> Any:
    """Imports the zstd module on first use, since only Python 3.14 and later come with it."""
    return importlib.import_module(
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    )


def decompressed(file: Any) -> Any:
    start = file.peek(10)
    if start.startswith(b"\x1f\x8b"):
        return io.BufferedReader(_Streams(file, _Inflater))
    if re.match(rb"BZh[1-9](1AY&SY|\x17rE8P)", start):
        return io.BufferedReader(_Streams(file, bz2.BZ2Decompressor))
    if start.startswith(b"\xfd7zXZ"):
        return io.BufferedReader(_Streams(file, lzma.LZMADecompressor))
    if re.match(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", start):  # or a skippable frame
        # Large dumps, such as Reddit's, are written with `zstd --long=31`.
        options = {zstd().DecompressionParameter.window_log_max: 31}
        return io.BufferedReader(_Streams(file, lambda: zstd().ZstdDecompressor(None, options)))
    return file


def open_for_writing(path: Path) -> Any:
    """Opens a binary file for writing, compressed if its suffix says so."""
    return WRITERS.get(path.suffix.lower(), open)(path, "wb")


class _Inflater:
    """One gzip stream through zlib-ng, with the interface of bz2's decompressor."""

    def __init__(self) -> None:
        from zlib_ng import zlib_ng  # here, since the benchmark of the bare kernels has only numpy

        self._stream = zlib_ng.decompressobj(16 + zlib_ng.MAX_WBITS)
        self.needs_input, self.eof, self.unused_data = True, False, b""

    def decompress(self, data: bytes, most: int) -> bytes:
        stream = self._stream
        found = stream.decompress(stream.unconsumed_tail + data, most)
        self.needs_input = len(found) < most
        self.eof, self.unused_data = stream.eof, stream.unused_data
        return found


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
            try:
                found = self._stream.decompress(data, len(buffer))
            except Exception as error:  # each format has its own class
                raise OSError(error) from error
            if found:
                buffer[: len(found)] = found
                return len(found)
