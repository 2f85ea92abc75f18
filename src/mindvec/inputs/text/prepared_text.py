"""Finds the prepared data that a run takes in place of its text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mindvec.data.prepared import is_prepared, prepared_in, settings_of
from mindvec.errors import InputError
from mindvec.io.file_search import files_besides_results
from mindvec.settings.choices import Choices
from mindvec.settings.declarations import Settings

RECORDED_SETTINGS = (
    "tokenizer",
    "min_count",
    "max_vocab",
    "keep_words",
    "phrases",
    "phrase_threshold",
)
"""The settings that shape prepared text. Its manifest has their values."""


def prepared_data_at(path: Path, given: Mapping[str, Any], results: Sequence[Path]) -> Path | None:
    """Returns the prepared data that a corpus's path names, or None if the path names text.

    The path may be the `output_dir` or the `ms_dir` of `mindvec prepare`, or what that printed.
    """
    if is_prepared(path):
        found = [path]
    elif not (found := prepared_in(path) or prepared_in(path / "records")):
        return None
    elif others := files_besides_results(path):
        if found[0].parent.resolve() in map(Path.resolve, results):  # which the search skips
            return None
        raise InputError(
            f"{path} holds prepared data, but also other files such as {others[0]}. Name either "
            f"{found[0]} or the files of text"
        )
    if not (recorded := {folder: own for folder in found if (own := settings_of(folder))}):
        raise InputError(
            f"{found[0]} was prepared from a graph, an event log or pairs, or by mindvec 0.1, so "
            "it cannot stand for its input. Name that input, or prepare the text in a new folder"
        )
    fitting = [folder for folder, own in recorded.items() if not _conflict(own, given)]
    if len(fitting) > 1:
        raise InputError(
            f"{path} holds {len(fitting)} prepared corpora. Name one of them: "
            + ", ".join(map(str, fitting))
        )
    if not fitting:
        folder, own = next(iter(recorded.items()))
        raise InputError(f"{folder} {_conflict(own, given)}. Leave that out, or name the text")
    return fitting[0]


def follow_prepared_data(choices: Choices, recorded: Mapping[str, Any]) -> None:
    if "tokenizer" in choices.reasons and choices["tokenizer"] != recorded["tokenizer"]:
        raise InputError(
            f"the data was prepared with tokenizer {recorded['tokenizer']}, but pre_trained was "
            f"trained with {choices['tokenizer']}. Name the text, or give --tokenizer "
            f"{recorded['tokenizer']}"
        )
    for name in RECORDED_SETTINGS:
        if name not in choices.given and choices[name] != recorded[name]:
            choices.require(name, recorded[name], "the data was prepared with this value")


def require_prepared_as(spec: Settings, folder: Path) -> None:
    """Refuses a resumed run's other settings, even if the run has no checkpoint to compare with."""
    # Runs share data although they name keep_words by other paths, or leave a threshold unused.
    names = "tokenizer", "min_count", "max_vocab", "phrases"
    now, recorded = {name: getattr(spec, name) for name in names}, settings_of(folder)
    if recorded and (conflict := _conflict(recorded, now)):
        raise InputError(f"{spec.train_data_dir} is gone, and {folder} {conflict}")


def _conflict(recorded: Mapping[str, Any], given: Mapping[str, Any]) -> str | None:
    for name in RECORDED_SETTINGS:
        if given.get(name, recorded[name]) != recorded[name]:
            return f"was prepared with {name} {recorded[name]}, but {name} is {given[name]}"
    return None
