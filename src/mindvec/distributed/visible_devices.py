"""Which of the machine's Ascend NPUs this process can use."""

from __future__ import annotations

import itertools
import os
from pathlib import Path

VARIABLE = "ASCEND_RT_VISIBLE_DEVICES"
_DEVICE_FOLDER = Path("/dev")


def visible_npus() -> list[int] | None:
    """Returns the physical ids of the visible NPUs, or None if no node or variable tells of any.

    CANN numbers these NPUs from 0, so an id's place in the list is its `device_id`. It first
    numbers the NPUs that have a node, which in a container may be only some of the machine's.
    The variable then selects by those numbers, and not by physical ids.
    """
    suffixes = (node.name.removeprefix("davinci") for node in _DEVICE_FOLDER.glob("davinci*"))
    present = sorted(int(suffix) for suffix in suffixes if suffix.isdecimal())
    if not (text := os.environ.get(VARIABLE, "").strip()):
        return present or None

    def is_valid(entry: str) -> bool:
        return entry.isdecimal() and (not present or int(entry) < len(present))

    selected = list(map(int, itertools.takewhile(is_valid, map(str.strip, text.split(",")))))
    if selected != sorted(set(selected)):  # CANN then rejects the whole list
        return []
    return [present[number] for number in selected] if present else selected
