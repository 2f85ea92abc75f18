"""Reads what `pre_trained` and `teacher` name, and matches its rows to a text's words."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mindvec.distributed.ranks import Ranks
from mindvec.errors import InputError
from mindvec.inputs.graph.smoothing import DEGREES
from mindvec.io.checksum_files import read_checked_text
from mindvec.kernels.layout import Floats
from mindvec.progress import notice
from mindvec.runs.run_folder import RunFolder, newest_checkpoint, open_checkpoint
from mindvec.search.exact import unit_rows
from mindvec.settings.config import Config
from mindvec.settings.declarations import Settings
from mindvec.settings.losses import LOSSES
from mindvec.text.keys import BREAKS
from mindvec.text.phrases import Phrases
from mindvec.text.vocabulary import Vocabulary
from mindvec.vectors import unseen_words
from mindvec.vectors.formats.rows import require_finite
from mindvec.vectors.loading import load, vector_file_of
from mindvec.vectors.unseen_words import SubwordRows, UnseenWords
from mindvec.vectors.word_vectors import WordVectors

# An earlier output table is reused only if these settings are the same.
_OUTPUT_SETTINGS = "loss", "model", "ns_exponent"


@dataclass(frozen=True)
class Earlier:
    """The vectors that `pre_trained` or `teacher` names."""

    path: Path
    vectors: WordVectors
    offset: Floats | None = None  # what centering subtracted from the vectors, if that is stored
    output_table: Floats | None = None  # of a checkpoint, if it was trained alike
    identity: str | None = None  # of a teacher, which each rank and each resumed run reads again

    @property
    def ngram_lengths(self) -> range | None:
        return self.vectors.unseen.stored.lengths if self.vectors.unseen else None

    def rows_of(self, vocabulary: Vocabulary) -> NDArray[np.int64]:
        """Returns each word's row in these vectors, or -1 for a word that they lack."""
        vectors = self.vectors
        rows = np.array([vectors.index(w) if w in vectors else -1 for w in vocabulary.words])
        if (rows < 0).all():
            raise InputError(
                f"{self.path} has no word of the text. Its first words are {vectors.words[:3]}. "
                f"The text's most frequent words are {vocabulary.words[:3]}. Check the letter case "
                "and the tokenizer"
            )
        share = vocabulary.counts[rows >= 0].sum() / vocabulary.counts.sum()
        notice(
            f"{self.path} has {(rows >= 0).sum():,} of the text's {len(rows):,} words "
            f"({share:.0%} of its tokens)"
        )
        return rows

    def as_teacher(self, vocabulary: Vocabulary) -> Floats:
        rows = self.rows_of(vocabulary)
        return unit_rows(self.vectors.table[rows]) * (rows >= 0)[:, None]


def read_earlier(spec: Settings, wants_pre_trained: bool) -> dict[str, Earlier]:
    """Returns the vectors that the settings name, by the setting's name."""
    earlier = {"teacher": _read_teacher(Path(spec.teacher), spec)} if spec.teacher else {}
    if spec.pre_trained and wants_pre_trained:
        earlier["pre_trained"] = _read_pre_trained(Path(spec.pre_trained), spec)
    return earlier


def inherited_phrases(
    pre_trained: Earlier | None, folder: RunFolder, ranks: Ranks
) -> Phrases | None:
    """Returns the phrases of the pre-trained vectors, or on resuming those of the run folder."""
    listed = None
    if pre_trained:
        listed = pre_trained.vectors.phrases and pre_trained.vectors.phrases.tsv
    elif ranks.is_first and folder.phrases.exists():
        listed = read_checked_text(folder.phrases)
    return Phrases.from_tsv(listed) if (listed := ranks.from_first(listed)) else None


def inherited_tokenizer(pre_trained: Earlier | None, folder: RunFolder, ranks: Ranks) -> str | None:
    """Returns the tokenizer of the pre-trained vectors, or on resuming that of the run folder."""
    name = None
    if pre_trained:
        name, is_pooled = pre_trained.vectors.tokenizer, bool(pre_trained.vectors.pooling)
        name = name if name != "whitespace" or is_pooled else None  # a plain file says nothing
    elif ranks.is_first and folder.config.exists():
        name = Config.from_yaml(folder.config).tokenizer
    told: str | None = ranks.from_first(name)
    return told


def _read_pre_trained(path: Path, spec: Settings) -> Earlier:
    """Reads pre-trained vectors. A run folder stands for its newest checkpoint, if it has one."""
    if path.suffix != ".ckpt" and not (path.is_dir() and newest_checkpoint(path)):
        return _read_vector_file(path, spec)
    checkpoint = open_checkpoint(path)
    if spec.pairs or checkpoint.config.pairs:  # with no output table, there is no offset to keep
        return Earlier(path, checkpoint.vectors())
    center = spec.center_vectors and checkpoint.config.center_vectors
    is_alike = all(getattr(checkpoint.config, n) == getattr(spec, n) for n in _OUTPUT_SETTINGS)
    is_alike &= spec.model != "joint" and DEGREES not in checkpoint.arrays  # vectors are not inputs
    is_alike &= not LOSSES[spec.loss].has_tree  # another text has another tree
    is_alike &= (checkpoint.config.window_mode == "causal") == (spec.window_mode == "causal")
    outputs = checkpoint.arrays["output_table"] if is_alike else None
    return Earlier(path, checkpoint.vectors(center=center), checkpoint.offset(center), outputs)


def _read_vector_file(path: Path, spec: Settings) -> Earlier:
    vectors, file = _without_broken_words(_finite_vectors(path, spec), path), vector_file_of(path)
    beside = file.with_name(unseen_words.FILE_NAME)
    if not vectors.unseen and file.name == "vectors.txt" and beside.exists():  # with no config.yaml
        vectors.unseen = UnseenWords.open(beside)
    if not vectors.unseen:
        return Earlier(path, vectors)
    if not isinstance(stored := vectors.unseen.stored, SubwordRows):
        notice(f"The word vectors of {path} are used, but not its fastText buckets")
        vectors.unseen = None
        return Earlier(path, vectors)
    hashes, rows, offset, _ = expanded = stored._replace(rows=stored.rows[:])  # as float32
    vectors.unseen = UnseenWords(lambda: expanded)
    if not rows.shape == (*hashes.shape, *offset.shape) == (len(hashes), vectors.matrix.shape[1]):
        raise InputError(f"{beside} does not belong to {file}, whose vectors have another size")
    if not np.isfinite(rows.sum(axis=0) + offset).all():
        raise InputError(f"{beside} holds values that are not finite")
    return Earlier(path, vectors, offset if spec.center_vectors and offset.any() else None)


def _read_teacher(path: Path, spec: Settings) -> Earlier:
    if path.suffix == ".ckpt":
        checkpoint = open_checkpoint(path)
        # The stored rows, since the last bits of centered ones may depend on the processor.
        vectors, stored = checkpoint.vectors(), checkpoint.arrays["input_table"]
    else:
        vectors = _finite_vectors(path, spec)
        stored = vectors.matrix
    digest = hashlib.sha256("\n".join(vectors.words).encode(errors="surrogatepass"))
    digest.update(np.ascontiguousarray(stored).data)
    return Earlier(path, vectors, identity=digest.hexdigest()[:16])


def _finite_vectors(path: Path, spec: Settings) -> WordVectors:
    vectors = load(path, encoding_errors=spec.encoding_errors)
    require_finite(vectors, path)
    return vectors


def _without_broken_words(vectors: WordVectors, path: Path) -> WordVectors:
    """Drops the words that hold a tab or a line break, which no run's vocabulary can hold."""
    kept = [row for row, word in enumerate(vectors.words) if word and not BREAKS.search(word)]
    if len(kept) == len(vectors):
        return vectors
    notice(
        f"Left out {len(vectors) - len(kept):,} word(s) of {path} that hold a tab or a line break"
    )
    words = [vectors.words[row] for row in kept]
    return WordVectors(
        words,
        vectors.matrix[kept],
        vectors.tokenizer,
        phrases=vectors.phrases,
        unseen=vectors.unseen,
        pooling=vectors.pooling and vectors.pooling.of_rows(kept),
    )
