"""What a run read and how it split its text, kept apart from config.yaml, which users edit."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mindvec.errors import InputError
from mindvec.io.checksum_files import read_checked_text, write_checked_text
from mindvec.io.file_search import files_named_by
from mindvec.io.protection import protect_found
from mindvec.settings.declarations import Settings

FILE_NAME = ".run.json"
RECORD_VERSION = 1

DATA_SETTINGS = "train_data_dir", "edges", "events", "pairs", "keep_words", "eval_data_dir"
VECTOR_SETTINGS = "pre_trained", "teacher"


class RunRecord(NamedTuple):
    run_id: str | None
    tokenizer: str
    inputs: list[str]  # the absolute path of each file

    def write(self, folder: Path) -> None:
        stored = {"version": RECORD_VERSION, **self._asdict()}
        write_checked_text(folder / FILE_NAME, json.dumps(stored) + "\n")


def read_record(folder: Path, run_id: str | None) -> RunRecord | None:
    """Returns None if the folder has no record, or only that of another run."""
    if not (path := folder / FILE_NAME).exists():
        return None
    text = read_checked_text(path)
    try:
        stored = json.loads(text)
        if stored["version"] > RECORD_VERSION:
            raise ValueError(f"its format version {stored['version']} needs a newer mindvec")
        record = RunRecord(*(stored[name] for name in RunRecord._fields))
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    return record if run_id in (None, record.run_id) else None


def protect_inputs_of_run(folder: Path, settings: Settings, run_id: str | None) -> None:
    """Keeps every writer from replacing the files that a stored run was trained from."""
    folder, start = folder.resolve(), Path().absolute()
    protect_found((folder, start, run_id), partial(_inputs_of, folder, settings, run_id, start))


def named_inputs(settings: Settings, names: Iterable[str]) -> list[Path]:
    """Returns the files, folders and globs that these settings name."""
    return [Path(value) for name in names if (value := getattr(settings, name))]


def _inputs_of(folder: Path, settings: Settings, run_id: str | None, start: Path) -> Iterator[Path]:
    """Yields the recorded files, and those that the settings name now, since files may move."""
    record = None
    with contextlib.suppress(InputError):
        record = read_record(folder, run_id)
    recorded = list(map(Path, record.inputs)) if record else []
    yield from recorded
    names = {path.name for path in recorded}
    # A relative output_dir tells from which folder the run was started.
    output = Path(settings.output_dir)
    depth = 1 if output.is_absolute() else len(output.parts)
    starts = {start, folder.joinpath(*[".."] * depth)}
    for named in named_inputs(settings, (*DATA_SETTINGS, *VECTOR_SETTINGS)):
        for pattern in {each / named for each in starts}:
            for path in files_named_by(pattern):
                is_read = path.name in names if record else folder not in path.resolve().parents
                if path == pattern or is_read:  # a folder of inputs may have gained outputs
                    yield path
