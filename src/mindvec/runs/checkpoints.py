"""Checkpoints: MindSpore files that hold all that is needed to export the vectors."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.data.ckpt_file import read_arrays, write_arrays
from mindvec.data.lonely_words import LONELY_WORDS
from mindvec.data.plan import Place
from mindvec.errors import InputError
from mindvec.inputs.graph.smoothing import DEGREES, smoothed
from mindvec.kernels.layout import Floats, WordSubwords
from mindvec.kernels.sampling import noise_probabilities
from mindvec.model.origin import Origin
from mindvec.model.pair_weights import POOLING_WEIGHTS
from mindvec.model.untrained_rows import untrained_rows
from mindvec.runs.history import History
from mindvec.settings.config import Config
from mindvec.settings.config_file import SETTINGS_OF_VERSION_1
from mindvec.settings.losses import LOSSES
from mindvec.text.phrases import Phrases
from mindvec.text.subwords import SubwordIndex, compose
from mindvec.text.vocabulary import Vocabulary
from mindvec.vectors.pooling import Pooling
from mindvec.vectors.unseen_words import SubwordRows, UnseenWords
from mindvec.vectors.word_vectors import WordVectors

CHECKPOINT_VERSION = 4
_RUN, _VOCABULARY, _PHRASES = "mindvec.run", "mindvec.vocabulary", "mindvec.phrases"
HASHES = "subword_hashes"  # as bytes
_LEAST_CHANGE_OF_LOSS = 0.01

# The weight of skip-gram's output row in a word's vector, under the joint model. It gains 0.007 on
# similarity and 2 points on semantic analogies, and costs a point or two on syntactic ones.
_SHARE_OF_OUTPUTS = np.float32(0.5)


@dataclass(frozen=True)
class Checkpoint:
    arrays: dict[str, NDArray[Any]]  # the tables, the optimizer's state, any origin and any edges
    vocabulary: Vocabulary
    settings: dict[str, Any]
    corpus_identity: str
    history: History
    place: Place
    phrases: Phrases | None = None
    teacher_identity: str | None = None
    subwords: WordSubwords | None = None  # not stored: they follow from the words and the hashes
    run_id: str | None = None
    reasons: dict[str, str] = field(default_factory=dict)  # of the RunSpec

    @cached_property
    def config(self) -> Config:
        return Config(**SETTINGS_OF_VERSION_1 | self.settings)

    @cached_property
    def inputs(self) -> Floats:
        """Each word's input vector: its row, or with subwords the mean of its rows.

        An earlier word that the text lacks has no subwords, so that it keeps its vector.
        """
        own = self.arrays["input_table"]
        if not self.subwords:
            return own
        seen = len(self.subwords.starts) - 1
        means = compose(own[:seen], self.arrays["subword_table"], self.subwords)
        return means if seen == len(own) else np.concatenate([means, own[seen:]])

    @cached_property
    def untrained(self) -> NDArray[np.bool_]:
        origin, lonely = Origin.from_arrays(self.arrays), self.arrays.get(LONELY_WORDS)
        return untrained_rows(self.arrays["input_table"], self.config, origin, lonely)

    @property
    def planned_steps(self) -> int:
        return self.config.passes * self.place.rounds_per_epoch * self.place.steps_per_round

    @property
    def is_finished(self) -> bool:
        return self.place.steps_done >= self.planned_steps

    def quality_warning(self) -> str | None:
        """Says why the vectors may be of little use, or returns None."""
        if not self.is_finished:
            return (
                f"training is unfinished at step {self.place.steps_done:,} of "
                f"{self.planned_steps:,}, so the vectors may be poor. A stopped run can be "
                "finished with --resume"
            )
        start, last = self.config.untrained_loss, self.history.epochs[-1].mean_loss
        if start and last and abs(last / start - 1) < _LEAST_CHANGE_OF_LOSS:
            return (
                f"the loss never left its starting value of {start:.4f}, so the vectors have "
                "learned next to nothing. Raise train_epoch, sample or lr, or train on more text"
            )
        return None

    def vectors(self, table: str = "input", center: bool | None = None) -> WordVectors:
        """Returns the `input` or `output` rows or their `sum`, centered if the settings say so.

        A word that was never trained gets zeros. Otherwise all such words would look alike.
        """
        center = self.config.center_vectors if center is None else center
        origin, unseen = Origin.from_arrays(self.arrays), None
        if self.config.pairs and (center or table != "input"):
            raise InputError("a run on pairs has only the input table, and pools it uncentered")
        if table != "input":
            if LOSSES[self.config.loss].has_tree:
                raise InputError(
                    f"table {table} needs an output row for each word, but with loss "
                    f"{self.config.loss} those rows belong to a tree's nodes. Use the input table"
                )
            matrix = self.arrays["output_table"]
            matrix = matrix + self.inputs if table == "sum" else matrix
            matrix = matrix - self._mean(matrix) if center else matrix
        else:
            offset = self.offset(center)
            matrix = (
                origin.exported(self.inputs)
                if origin and center
                else self._finished(offset, is_adapted=bool(origin))
            )
            unseen = self._unseen_words(offset, origin) if HASHES in self.arrays else None
        # A causal window's last token is trained in the output table alone.
        if table == "input" or self.config.window_mode != "causal":
            matrix = (
                np.where(self.untrained[:, None], 0, matrix) if self.untrained.any() else matrix
            )
        words, tokenizer = self.vocabulary.words, self.config.tokenizer
        counts, weights = self.vocabulary.counts, self.arrays.get(POOLING_WEIGHTS)
        pooling = None if weights is None else Pooling(weights[:-1], float(weights[-1]))
        return WordVectors(
            words,
            matrix,
            tokenizer,
            phrases=self.phrases,
            unseen=unseen,
            counts=counts,
            pooling=pooling,
        )

    def _finished(self, offset: Floats, is_adapted: bool) -> Floats:
        """Returns the input vectors minus `offset`, with what the joint model or a graph adds."""
        matrix = self.inputs
        if self.config.model == "joint" and not is_adapted:  # adapted vectors keep their space
            outputs = self.arrays["output_table"]
            matrix = matrix + _SHARE_OF_OUTPUTS * (outputs - self._mean(outputs))
        if DEGREES in self.arrays:
            return smoothed(matrix, self.arrays, self.config.neighbour_weight, offset)
        return matrix - offset if offset.any() else matrix

    def _unseen_words(self, offset: Floats, origin: Origin | None) -> UnseenWords:
        hashes, rows = self.arrays[HASHES], self.arrays["subword_table"]
        lengths = self.config.ngram_lengths
        if not origin or origin.subword_hashes is None or origin.subword_rows is None:
            return UnseenWords(lambda: SubwordRows(hashes.view("<u8"), rows, offset, lengths))
        joined, parts = np.append(hashes, origin.subword_hashes), [rows, origin.subword_rows]
        return UnseenWords(
            lambda: SubwordRows(joined.view("<u8"), np.concatenate(parts), offset, lengths)
        )

    def offset(self, center: bool) -> Floats:
        """Returns the vector that centering subtracts from the inputs.

        Negative sampling pushes all rows one way. That offset says nothing about any word, and
        inflates every cosine. A run that adapts earlier vectors keeps theirs.
        """
        if not center:
            return np.zeros(self.arrays["input_table"].shape[1], np.float32)
        origin = Origin.from_arrays(self.arrays)
        return origin.offset if origin else self._mean(self.inputs)

    def _mean(self, matrix: Floats) -> Floats:
        """Averages the rows under the noise distribution."""
        weights = noise_probabilities(self.vocabulary.seen_counts, self.config.ns_exponent)
        # einsum, because the last bits of a BLAS product depend on its number of threads.
        return np.asarray(np.einsum("w,wd->d", weights, matrix[: len(weights)]), np.float32)

    def write(self, path: Path) -> None:
        run = {
            "version": CHECKPOINT_VERSION,
            "settings": self.settings,
            "corpus_identity": self.corpus_identity,
            "teacher_identity": self.teacher_identity,
            "run_id": self.run_id,
            "reasons": self.reasons,
            "history": dataclasses.asdict(self.history),
            "place": dataclasses.asdict(self.place),
        }
        texts = {_RUN: json.dumps(run), _VOCABULARY: self.vocabulary.tsv}
        texts |= {_PHRASES: self.phrases.tsv} if self.phrases else {}
        arrays = self.arrays | {
            name: np.frombuffer(text.encode(), np.uint8) for name, text in texts.items()
        }
        write_arrays(path, arrays)

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        arrays = read_arrays(path)
        if _RUN not in arrays:
            raise InputError(f"{path} was not written by mindvec, so it has no vocabulary")
        run = json.loads(arrays.pop(_RUN).tobytes())
        if run["version"] > CHECKPOINT_VERSION:
            raise InputError(
                f"{path} has format version {run['version']} and needs a newer mindvec"
            )
        vocabulary = Vocabulary.from_tsv(arrays.pop(_VOCABULARY).tobytes().decode())
        listed, hashes = arrays.pop(_PHRASES, None), arrays.get(HASHES)
        checkpoint = cls(
            arrays,
            vocabulary,
            run["settings"],
            run["corpus_identity"],
            History.from_dict(run["history"]),
            Place(**run["place"]),
            None if listed is None else Phrases.from_tsv(listed.tobytes().decode()),
            run.get("teacher_identity"),
            run_id=run.get("run_id"),
            reasons=run.get("reasons", {}),
        )
        if hashes is None:
            return checkpoint
        index = SubwordIndex(hashes.view("<u8"), checkpoint.config.ngram_lengths)
        seen = vocabulary.words[: len(vocabulary.seen_counts)]
        return dataclasses.replace(checkpoint, subwords=index.subwords_of(seen))
