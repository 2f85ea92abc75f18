"""Going on from a checkpoint. Only rank 0 has one, so it hands the state to the others."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from numpy.typing import NDArray

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.interface import Engine
from mindvec.config import Config
from mindvec.corpus.vocabulary import Vocabulary
from mindvec.distributed.ranks import Ranks
from mindvec.errors import InputError
from mindvec.progress import notice
from mindvec.runs.checkpoints import Checkpoint
from mindvec.runs.ckpt_file import DamagedCheckpointError
from mindvec.runs.run_folder import RunFolder
from mindvec.spec.resolve import training_settings


def find_start(config: Config, blueprint: Blueprint, folder: RunFolder) -> Checkpoint | None:
    """The newest whole checkpoint, which must be of the same text, teacher and settings."""
    paths, corpus = folder.saved_checkpoints(), blueprint.corpus
    for path in reversed(paths):
        try:
            checkpoint = Checkpoint.load(path)
        except DamagedCheckpointError as error:
            if path == paths[0]:
                raise InputError(
                    f"{error}, and there is no earlier one. Start again without --resume"
                ) from None
            notice(f"Warning: {error}. Trying the one before")
            continue
        saved, given = training_settings(checkpoint.config), training_settings(config)
        if config.window_mode == "line":  # its size follows from the text
            del given["window_size"]
        changes = [f"{n} was {saved[n]} and is {given[n]}" for n in given if saved[n] != given[n]]
        if not changes and checkpoint.corpus_identity != corpus.identity:
            changes = [_change_of_text(checkpoint.vocabulary, corpus.vocabulary)]
            if config.keep_words or checkpoint.settings.get("keep_words"):
                changes.append("or else keep_words has")
        if changes:
            raise InputError(
                f"cannot resume from {path}: {'; '.join(changes)}. Give it the same text and "
                f"--config {folder.config}"
            )
        if checkpoint.teacher_identity not in (None, blueprint.teacher_identity):
            raise InputError(
                f"cannot resume from {path}: {config.teacher} holds other vectors than the teacher "
                "that it was trained with. Give it that one, or start again without --resume"
            )
        notice(f"Resuming from {path}")
        return checkpoint
    return None


def _change_of_text(before: Vocabulary, now: Vocabulary) -> str:
    sizes = [f"{v.counts.sum():,} tokens of {len(v.seen_counts):,} words" for v in (before, now)]
    if sizes[0] != sizes[1]:
        return f"the text has changed from {sizes[0]} to {sizes[1]}"
    return f"the text has changed in its {'order' if before.tsv.startswith(now.tsv) else 'words'}"


def restore(engine: Engine, arrays: dict[str, NDArray[Any]], ranks: Ranks) -> None:
    """`arrays` is empty on every rank but the first. It loses its tables, to save memory."""
    for name, table in engine.model.tables().items():
        values = ranks.array_from_first(arrays.pop(name, table))
        engine.model.set_table(name, values)
        del values  # before the next table is touched
    engine.upload()
    for parameter in engine.optimizer_state():
        values = arrays.get(parameter.name, parameter.asnumpy())
        parameter.set_data(ms.Tensor(ranks.array_from_first(values).reshape(parameter.shape)))
