"""What a run with a recommender keeps in training_data.safetensors, for a refresh.

The users' histories are for the next refresh. What this run took over from an earlier one is for
resuming, since the earlier run's folder may have changed by then.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mindvec.data.seen.hashing import Mask
from mindvec.data.seen.storage import Parts, read_parts
from mindvec.inputs.events.histories import Histories
from mindvec.io.json_arrays import as_json, from_json
from mindvec.recommend.recommender import Recommender


class Carried(NamedTuple):
    """The counts and blends of a pre-trained run."""

    items: list[str]
    recommender: Recommender


class KeptEvents(NamedTuple):
    histories: Histories | None = None  # of all users, if the input is a log
    is_new: Mask | None = None  # of those events, if earlier histories were continued
    carried: Carried | None = None

    def as_parts(self) -> Parts:
        parts: dict[str, Any] = {}
        if self.histories:
            description, arrays = self.histories.stored()
            marks = {} if self.is_new is None else {"is_new": np.packbits(self.is_new)}
            parts["histories"] = description, arrays | marks
        if self.carried:
            description, arrays = self.carried.recommender.stored()
            unused = {"outputs": np.zeros((len(self.carried.items), 1), np.float32)}
            unused["offset"] = np.zeros(1, np.float32)
            parts["carried"] = description, arrays | unused | {"items": as_json(self.carried.items)}
        return parts

    @classmethod
    def read(cls, path: Path, run_id: str | None) -> KeptEvents:
        parts, kept = read_parts(path, run_id), cls()
        if part := parts.get("histories"):
            kept = cls(histories := Histories.from_stored(*part))
            if (marks := part[1].get("is_new")) is not None:
                kept = cls(histories, np.unpackbits(marks, count=len(histories.events)) > 0)
        if part := parts.get("carried"):
            carried = Carried(from_json(part[1]["items"]), Recommender.from_stored(*part))
            kept = kept._replace(carried=carried)
        return kept
