"""Stores fingerprints: in training_data.safetensors, and as a part of a model file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mindvec.data.seen.fingerprints import Fingerprints, TrainingData
from mindvec.io.tensor_file import Arrays, reading_tensors, write_tensors

FILE_NAME = "training_data.safetensors"
TRAINING_DATA_VERSION = 1

_KIND = "training_data"
_NUMBERS = "stride", "has_times", "sketch_size"
_ARRAYS = [name for name in Fingerprints._fields if name not in _NUMBERS]


def to_stored(data: TrainingData) -> tuple[dict[str, Any], Arrays]:
    runs = [{name: getattr(run, name) for name in _NUMBERS} for run in data.runs]
    arrays = {
        f"{number}.{name}": array
        for number, run in enumerate(data.runs)
        for name in _ARRAYS
        if len(array := getattr(run, name))
    }
    return {"is_complete": data.is_complete, "runs": runs}, arrays


def from_stored(description: dict[str, Any], arrays: Arrays) -> TrainingData:
    runs = []
    for number, numbers in enumerate(description["runs"]):
        own = {name: arrays[key] for name in _ARRAYS if (key := f"{number}.{name}") in arrays}
        runs.append(Fingerprints(**numbers | own))
    return TrainingData(runs, description["is_complete"])


def write_training_data(path: Path, data: TrainingData, run_id: str) -> None:
    description, arrays = to_stored(data)
    write_tensors(path, _KIND, TRAINING_DATA_VERSION, {"run_id": run_id, **description}, arrays)


def read_training_data(path: Path, run_id: str | None) -> TrainingData | None:
    """Returns None if there is no such file, or if it belongs to another run than `run_id`."""
    if not path.is_file():
        return None
    with reading_tensors(path, _KIND, TRAINING_DATA_VERSION) as (header, arrays):
        return None if run_id and header["run_id"] != run_id else from_stored(header, arrays)
