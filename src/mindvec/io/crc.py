"""The CRC-32 of stored data."""

from __future__ import annotations

from pathlib import Path


def crc32(data: bytes | memoryview, start: int = 0) -> int:
    from zlib_ng import zlib_ng  # here, since the benchmark of the bare kernels has only numpy

    return zlib_ng.crc32(data, start)


def crc32_of_file(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while data := file.read(1 << 20):
            checksum = crc32(data, checksum)
    return checksum
