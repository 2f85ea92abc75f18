"""Stores fingerprints: in training_data.safetensors, and as a part of a model file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mindvec.data.seen.fingerprints import Fingerprints, TrainingData
from mindvec.io.tensor_file import Arrays, reading_tensors, write_tensors

FILE_NAME = "training_data.safetensors"
TRAINING_DATA_VERSION = 1

Parts = dict[str, tuple[dict[str, Any], Arrays]]
"""Further things to store, by name. Each has a description for JSON, and arrays."""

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


def write_training_data(path: Path, data: TrainingData, run_id: str, parts: Parts) -> None:
    description, arrays = to_stored(data)
    description |= {"run_id": run_id, "parts": {name: part[0] for name, part in parts.items()}}
    for name, (_, own) in parts.items():
        arrays |= {f"{name}.{key}": array for key, array in own.items()}
    write_tensors(path, _KIND, TRAINING_DATA_VERSION, description, arrays)


def read_training_data(path: Path, run_id: str | None) -> TrainingData | None:
    """Returns None if there is no such file, or if it belongs to another run than `run_id`."""
    if not path.is_file():
        return None
    with reading_tensors(path, _KIND, TRAINING_DATA_VERSION) as (header, arrays):
        return None if run_id and header["run_id"] != run_id else from_stored(header, arrays)


def read_parts(path: Path, run_id: str | None) -> Parts:
    """Returns what the file holds besides the fingerprints, if it is the file of that run."""
    if not path.is_file():
        return {}
    with reading_tensors(path, _KIND, TRAINING_DATA_VERSION) as (header, arrays):
        listed = {} if run_id and header["run_id"] != run_id else header.get("parts", {})
        return {name: (own, arrays_of_part(name, arrays)) for name, own in listed.items()}


def arrays_of_part(name: str, arrays: Arrays) -> Arrays:
    """The names of a part's arrays start with the part's own name."""
    own = (key for key in arrays if key.startswith(f"{name}."))
    return {key.removeprefix(f"{name}."): arrays[key] for key in own}
