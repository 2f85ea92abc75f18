"""Checkpoints: MindSpore files that hold all that is needed to export the vectors."""

from __future__ import annotations

import dataclasses
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mindspore as ms
import numpy as np
from numpy.typing import NDArray

from mindvec.errors import InputError
from mindvec.files import publishing
from mindvec.kernels.layout import Tally
from mindvec.text.vocabulary import Vocabulary
from mindvec.training.history import History
from mindvec.vectors.word_vectors import WordVectors

CHECKPOINT_VERSION = 1
_RUN, _VOCABULARY = "mindvec.run", "mindvec.vocabulary"

# MindSpore ends a file with this and a 10-byte CRC, but takes one cut short for a file with no CRC.
_CRC_MARK, _CRC_BYTES = b"crc_num", 10


@dataclass(frozen=True)
class Checkpoint:
    arrays: dict[str, NDArray[Any]]  # the tables, under the names of SkipGram's parameters
    vocabulary: Vocabulary
    settings: dict[str, Any]
    corpus_identity: str
    history: History

    def vectors(self) -> WordVectors:
        return WordVectors(self.vocabulary.words, self.arrays["input_table"])

    def save(self, path: Path) -> None:
        run = {
            "version": CHECKPOINT_VERSION,
            "settings": self.settings,
            "corpus_identity": self.corpus_identity,
            "history": dataclasses.asdict(self.history),
        }
        texts = {_RUN: json.dumps(run), _VOCABULARY: self.vocabulary.tsv}
        arrays = self.arrays | {
            name: np.frombuffer(text.encode(), np.uint8).copy() for name, text in texts.items()
        }
        entries = [
            {"name": name, "data": ms.Tensor.from_numpy(array)} for name, array in arrays.items()
        ]
        with publishing(path) as draft:
            ms.save_checkpoint(entries, str(draft), crc_check=True)
            draft.chmod(path.parent.stat().st_mode & 0o666)  # MindSpore makes it private

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        arrays = _load_arrays(path)
        if _RUN not in arrays:
            raise InputError(f"{path} was not written by mindvec, so it has no vocabulary")
        run = json.loads(arrays.pop(_RUN).tobytes())
        if run["version"] > CHECKPOINT_VERSION:
            raise InputError(
                f"{path} has format version {run['version']} and needs a newer mindvec"
            )
        vocabulary = Vocabulary.from_tsv(arrays.pop(_VOCABULARY).tobytes().decode())
        history = History(
            **run["history"] | {"epochs": [Tally(**e) for e in run["history"]["epochs"]]}
        )
        return cls(arrays, vocabulary, run["settings"], run["corpus_identity"], history)


def _load_arrays(path: Path) -> dict[str, NDArray[Any]]:
    damaged = InputError(f"{path} is damaged, or is not a mindvec checkpoint")
    try:
        with path.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - len(_CRC_MARK) - _CRC_BYTES))
            if file.read(len(_CRC_MARK)) != _CRC_MARK:
                raise damaged
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        parameters = ms.load_checkpoint(str(path), crc_check=True)
    except (ValueError, RuntimeError):
        raise damaged from None
    return {name: parameter.asnumpy() for name, parameter in parameters.items()}
