"""Reads what `pre_trained` and `teacher` name, and matches its rows to a text's words."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mindvec.config import Config
from mindvec.corpus.phrases import Phrases
from mindvec.corpus.vocabulary import Vocabulary
from mindvec.distributed.ranks import Ranks
from mindvec.errors import InputError
from mindvec.files import read_text
from mindvec.kernels.layout import Floats
from mindvec.progress import notice
from mindvec.runs.run_folder import RunFolder, newest_checkpoint, open_checkpoint
from mindvec.vectors.loading import load
from mindvec.vectors.rows import require_finite
from mindvec.vectors.search import unit_rows
from mindvec.vectors.word_vectors import WordVectors

_SHAPE_THE_OUTPUTS = "loss", "model", "ns_exponent"


@dataclass(frozen=True)
class Earlier:
    path: Path
    vectors: WordVectors
    offset: Floats | None = None  # of a checkpoint: its input rows less its vectors
    output_table: Floats | None = None  # of a checkpoint, if it was trained alike
    identity: str | None = (
        None  # of a teacher, whose file is read again by each rank and on resuming
    )

    def rows_of(self, vocabulary: Vocabulary) -> NDArray[np.int64]:
        """-1 for a word that has no vector here."""
        vectors = self.vectors
        rows = np.array([vectors.index(w) if w in vectors else -1 for w in vocabulary.words])
        if (rows < 0).all():
            raise InputError(
                f"{self.path} has no word of the text. It starts with {vectors.words[:3]}, and the "
                f"text's commonest are {vocabulary.words[:3]}. Check their case and the tokenizer"
            )
        share = vocabulary.counts[rows >= 0].sum() / vocabulary.counts.sum()
        notice(
            f"{self.path} has {(rows >= 0).sum():,} of the text's {len(rows):,} words "
            f"({share:.0%} of its tokens)"
        )
        return rows

    def as_teacher(self, vocabulary: Vocabulary) -> Floats:
        rows = self.rows_of(vocabulary)
        return unit_rows(self.vectors.matrix[rows]) * (rows >= 0)[:, None]


def open_earlier(
    config: Config, folder: RunFolder, ranks: Ranks
) -> tuple[Config, dict[str, Earlier], Phrases | None]:
    """The settings with the `emb_size` of `pre_trained`, the vectors by their setting, and the
    phrases that new text inherits.

    Only rank 0 reads `pre_trained`, and not if the run resumes, since its folder then has it all.
    """
    earlier = ranks.together(lambda: _read_all(config, folder, ranks))
    if not config.pre_trained:
        return config, earlier, None
    size, listed = config.emb_size, None
    if start := earlier.get("pre_trained"):
        size, phrases = start.vectors.matrix.shape[1], start.vectors.phrases
        listed = phrases and phrases.tsv
    elif ranks.is_first and folder.phrases.exists():
        listed = read_text(folder.phrases)
    size, listed = ranks.from_first([size, listed])
    return config.replace(emb_size=size), earlier, Phrases.from_tsv(listed) if listed else None


def _read_all(config: Config, folder: RunFolder, ranks: Ranks) -> dict[str, Earlier]:
    earlier = {"teacher": _read_teacher(Path(config.teacher))} if config.teacher else {}
    if config.pre_trained and ranks.is_first and not (config.resume and folder.saved_checkpoints()):
        earlier["pre_trained"] = read = _read_pre_trained(Path(config.pre_trained), config)
        size = read.vectors.matrix.shape[1]
        if "emb_size" in config.model_fields_set and config.emb_size != size:
            raise InputError(
                f"emb_size is {config.emb_size}, but {read.path} has {size} dimensions. Leave "
                "emb_size out, or make vectors of another size with --teacher"
            )
    return earlier


def _read_pre_trained(path: Path, config: Config) -> Earlier:
    """Of a run folder it takes the newest checkpoint, if one is left."""
    if path.suffix != ".ckpt" and not (path.is_dir() and newest_checkpoint(path)):
        return Earlier(path, _without_spaced_words(_finite_vectors(path), path))
    checkpoint = open_checkpoint(path)
    center = config.center_vectors and checkpoint.config.center_vectors
    is_alike = all(getattr(checkpoint.config, n) == getattr(config, n) for n in _SHAPE_THE_OUTPUTS)
    outputs = checkpoint.arrays["output_table"] if is_alike else None
    return Earlier(path, checkpoint.vectors(center=center), checkpoint.offset(center), outputs)


def _read_teacher(path: Path) -> Earlier:
    if path.suffix == ".ckpt":
        checkpoint = open_checkpoint(path)
        # The stored rows, since the last bits of centered ones may depend on the processor.
        vectors, stored = checkpoint.vectors(), checkpoint.arrays["input_table"]
    else:
        vectors = _finite_vectors(path)
        stored = vectors.matrix
    digest = hashlib.sha256("\n".join(vectors.words).encode(errors="surrogatepass"))
    digest.update(np.ascontiguousarray(stored).data)
    return Earlier(path, vectors, identity=digest.hexdigest()[:16])


def _finite_vectors(path: Path) -> WordVectors:
    vectors = load(path)
    require_finite(vectors, path)
    return vectors


def _without_spaced_words(vectors: WordVectors, path: Path) -> WordVectors:
    """No text has such a token, and vectors.txt could not hold it."""
    kept = [row for row, word in enumerate(vectors.words) if word.split() == [word]]
    if len(kept) == len(vectors):
        return vectors
    example = next(word for word in vectors.words if word.split() != [word])
    notice(
        f"Warning: left out {len(vectors) - len(kept):,} word(s) of {path} that hold whitespace, "
        f"such as {example!r}"
    )
    return WordVectors(
        [vectors.words[row] for row in kept], vectors.matrix[kept], phrases=vectors.phrases
    )
