"""Lets a preparation that was killed keep the files that it had finished."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mindvec.io.crc import crc32, crc32_of_file

Record = dict[str, Any]
"""The result of a task, fit for JSON. Its entry `crc32` has the checksum of each file by name."""


def finished_or_done(marker: Path, folder: Path, task: Callable[[], Record]) -> tuple[Record, bool]:
    """Returns the record of a task that writes files in `folder`, and whether it ran just now.

    The files are checked, since a machine that lost its power may not have stored them.
    """
    with contextlib.suppress(OSError, ValueError):
        checksum, _, text = marker.read_bytes().partition(b" ")
        if int(checksum) == crc32(text):
            stored: Record = json.loads(text)
            if all(crc32_of_file(folder / name) == crc for name, crc in stored["crc32"].items()):
                return stored, False
    text = json.dumps(record := task()).encode()
    marker.write_bytes(b"%d %s" % (crc32(text), text))
    return record, True
