"""A MindRecord file whose rows are arrays of int32, written in order and read by number."""

from __future__ import annotations

import contextlib
import itertools
import os
import resource
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from mindspore.dataset import MindDataset
from mindspore.mindrecord import FileWriter

from mindvec.errors import InputError, is_out_of_room
from mindvec.io.crc import crc32
from mindvec.io.writing import start_sync
from mindvec.kernels.layout import Ids

MAX_ROW_BYTES = 1 << 27
"""Half of MindRecord's largest page."""

_MAX_HEADER_BYTES = 1 << 27
_HEADER_BYTES_PER_PAGE = 256
_EXTRA_BYTES_PER_ROW = 256  # for its lengths and its checksum, or for its entry in the index


def write_rows(
    path: Path,
    shapes: Mapping[str, list[int] | None],
    rows: Iterable[Sequence[Ids]],
    row_bytes: int,
    most_rows: int,
) -> int:
    """Writes rows of at most `row_bytes` each, and returns how many there were.

    A column with no shape is stored as bytes, which is several times faster to write and to read:
    MindRecord packs an int32 column a number at a time.
    """
    # The header lists the pages. With the default sizes even an empty file takes 48 MiB.
    sixteenth = row_bytes * most_rows // 16
    page_bytes = _power_of_two(max(2 * row_bytes, min(sixteenth, 1 << 25), 1 << 15))
    rows_per_page = page_bytes // row_bytes - 1
    pages = 4 + 2 * most_rows // rows_per_page
    writer = FileWriter(str(path))
    header_bytes = _power_of_two((1 << 14) + pages * _HEADER_BYTES_PER_PAGE)
    header_bytes = min(header_bytes, _MAX_HEADER_BYTES)
    writer.set_header_size(header_bytes)
    writer.set_page_size(page_bytes)
    types = {
        n: {"type": "int32", "shape": s} if s else {"type": "bytes"} for n, s in shapes.items()
    }
    writer.add_schema({"crc32": {"type": "int64"}} | types)

    records = (
        {"crc32": _checksum(row)}
        | {n: ids if shapes[n] else ids.tobytes() for n, ids in zip(shapes, row, strict=True)}
        for row in rows
    )
    count = 0
    while batch := list(itertools.islice(records, min(rows_per_page, 64))):
        pages_begun = -((header_bytes - path.stat().st_size) // page_bytes) if count else 0
        batch_bytes = len(batch) * (row_bytes + _EXTRA_BYTES_PER_ROW)
        _require_room(path.parent, header_bytes + pages_begun * page_bytes, batch_bytes)
        with _as_os_error(path.parent):
            writer.write_raw_data(batch)
        start_sync(path)
        count += len(batch)
    _require_room(path.parent, 0, header_bytes + count * _EXTRA_BYTES_PER_ROW)
    with _as_os_error(path.parent):
        writer.commit()
    for file in path.parent.glob(f"{path.name}*"):  # MindRecord makes them private to their owner
        file.chmod(path.parent.stat().st_mode & 0o666)
    return count


class RowReader:
    """Random access to the rows, through a MindDataset.

    MindDataset's own samplers cannot give a run's order of blocks, which repeats rows and puts
    padding between them.
    """

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._path = path
        names = ["crc32", *columns]
        try:
            self._dataset = MindDataset(str(path), names, num_parallel_workers=1, shuffle=False)
        except (RuntimeError, ValueError):
            raise self._damaged() from None

    def __getitem__(self, index: int) -> list[Ids]:
        try:
            checksum, *blobs = self._dataset[index]
            row = [blob.view(np.int32) for blob in blobs]
        except (RuntimeError, ValueError):
            raise self._damaged() from None
        if _checksum(row) != checksum:
            raise self._damaged()
        return row

    def _damaged(self) -> InputError:
        return InputError(
            f"{self._path} is damaged. Delete its folder if you still have its input, and the "
            "next run on the input prepares the data again"
        )


def _require_room(folder: Path, offset: int, size: int) -> None:
    """Tries a write's place and size on a scratch file, since MindRecord may crash if it fails."""
    with tempfile.TemporaryFile(dir=folder) as scratch:
        try:
            os.posix_fallocate(scratch.fileno(), offset, size)
        except OSError as error:
            if is_out_of_room(error):  # some file systems cannot allocate ahead
                raise


@contextlib.contextmanager
def _as_os_error(folder: Path) -> Iterator[None]:
    """Turns MindRecord's errors into an OSError, because they never mention a full disk."""
    try:
        yield
    except RuntimeError as error:
        free = shutil.disk_usage(folder).free
        reason = f"MindRecord failed, with {free / 1e6:,.0f} MB free on the disk"
        if (limit := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) != resource.RLIM_INFINITY:
            reason += f" and a limit of {limit:,} bytes for a file"
        raise OSError(reason) from error


def _checksum(row: Sequence[Ids]) -> int:
    checksum = 0
    for ids in row:
        checksum = crc32(np.ascontiguousarray(ids).reshape(-1).data, checksum)
    return checksum


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()
