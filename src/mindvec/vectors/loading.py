"""Loads vectors from a run folder, or from a file of any supported format."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mindvec.data.seen import storage
from mindvec.data.seen.fingerprints import TrainingData
from mindvec.data.seen.sketches import sketched
from mindvec.errors import InputError
from mindvec.io.checksum_files import read_checked_text
from mindvec.io.files import CHUNK_BYTES, opened, read_text, user_path
from mindvec.io.protection import protect, protect_found
from mindvec.io.writing import checksum_file_of
from mindvec.progress import notice
from mindvec.recommend import recommender
from mindvec.recommend.storage import AnyRecommender, read_recommender, suits
from mindvec.settings import run_record
from mindvec.settings.config import Config
from mindvec.settings.run_ids import files_of_run, places_of, run_settings
from mindvec.settings.run_record import protect_inputs_of_run, read_record
from mindvec.text import phrases
from mindvec.text.keys import has_spaces, without_spaces
from mindvec.text.phrases import Phrases
from mindvec.text.vocabulary import Vocabulary
from mindvec.vectors import pooling, unseen_words
from mindvec.vectors.formats.base import formats
from mindvec.vectors.formats.text import read_text_vectors
from mindvec.vectors.unseen_words import UnseenWords
from mindvec.vectors.word_vectors import WordVectors


def load(
    path: str | os.PathLike[str], limit: int | None = None, *, encoding_errors: str = "strict"
) -> WordVectors:
    """Reads a run folder or a vector file, or only its first `limit` rows.

    The file is a whole model, word2vec text or binary, GloVe, or fastText .vec or .bin; or .npy
    with its word list. The content decides the format. With `encoding_errors="replace"`, a byte
    of a word that is not UTF-8 becomes U+FFFD.
    """
    path = user_path(path)
    if limit is not None and limit < 1:
        raise InputError(f"limit must be at least 1, not {limit}")
    if path.suffix == ".ckpt":
        raise InputError(
            f"{path} is a checkpoint. If a run wrote it, `mindvec export` makes a vector file of it"
        )
    file, folder = vector_file_of(path), run_folder_of(path)
    config = _settings_of(folder) if folder else None
    if folder:
        protect_run(folder, config, file)
    if not (folder and config and file in _own_vectors(folder, config)):
        return _read(file, limit, encoding_errors)
    # The small files come first, since another run may take the folder while the vectors are read.
    listed, subwords = folder / phrases.FILE_NAME, file.with_name(unseen_words.FILE_NAME)
    # The files and the record say what the run holds, since its settings may have been edited.
    record = read_record(folder, config.record.run_id)
    has_phrases = listed.exists() or checksum_file_of(listed).exists()
    joined = _read_phrases(listed) if has_phrases or (config.phrases and not record) else None
    unseen = _unseen_words(subwords) if config.subwords or subwords.exists() else None
    tokenizer = record.tokenizer if record else config.tokenizer
    ranking, vocabulary = recommender_of(folder), _read_vocabulary(folder / "vocab.tsv")
    weights = file.with_name(pooling.FILE_NAME)
    has_pooling = weights.exists() or (config.pairs and config.record.for_settings)
    pooling_of = pooling.Pooling.read(weights) if has_pooling else None
    vectors = _read(file, limit, encoding_errors)
    if vocabulary and has_spaces(vocabulary.words):  # which vectors.txt cannot hold
        as_typed = dict(zip(without_spaces(vocabulary.words), vocabulary.words, strict=True))
        vectors = WordVectors(map(as_typed.get, vectors.words, vectors.words), vectors.table)
    vectors.tokenizer, vectors.phrases, vectors.unseen = tokenizer, joined, unseen
    vectors.counts = _counts_of(vectors.words, vocabulary) if vocabulary else None
    vectors.pooling = pooling_of(vectors.words) if pooling_of else None
    fingerprints = file.with_name(storage.FILE_NAME).absolute()
    vectors.read_sketch = partial(_sketch_of, fingerprints, config.record.run_id, len(vectors))
    if ranking and not suits(ranking, vectors.words, vectors.dimensions, is_whole=limit is None):
        stored = file.with_name(recommender.FILE_NAME)
        notice(f"Warning: ignoring {stored}, because {file} has been changed since training")
    else:
        vectors.recommender = ranking
    return vectors


def _sketch_of(path: Path, run_id: str | None, vector_count: int) -> TrainingData | None:
    data = storage.read_training_data(path, run_id)
    return sketched(data, vector_count) if data else None


def protect_run(folder: Path, config: Config | None, vector_file: Path) -> None:
    """Keeps every writer from replacing a run's inputs, or the files that go with its vectors."""
    if config:
        protect_inputs_of_run(folder, config, config.record.run_id)
        protect(companions_of(folder, vector_file))
        records = Path(config.ms_dir or folder / "records").absolute()
        protect_found(records, partial(records.glob, "*-*/*"))


def companions_of(folder: Path, vector_file: Path) -> list[Path]:
    """Lists the files that a run may have besides its vectors and its checkpoints."""
    own = "config.yaml", "metrics.json", "vocab.tsv", phrases.FILE_NAME, run_record.FILE_NAME
    beside = unseen_words.FILE_NAME, recommender.FILE_NAME, storage.FILE_NAME, pooling.FILE_NAME
    return [*map(folder.joinpath, own), *map(vector_file.with_name, beside)]


def vector_file_of(path: Path) -> Path:
    """Returns a run folder's own vectors.txt, also if w2v_emb_save_dir or a later run moved it."""
    if not path.is_dir():
        return path
    if not (config := run_settings(path)):
        return path / "vectors.txt"
    if found := _own_vectors(path, config):
        return found[0]
    expected = places_of(path, config.w2v_emb_save_dir)[-1] / "vectors.txt"
    if expected.exists() and expected.parent != path:
        raise InputError(
            f"{expected} was written by another run than {path}. Look for the vectors of {path} "
            f"in the subfolders of {expected.parent}"
        )
    if expected.exists():
        notice(f"Warning: {expected} was written by another run than the config.yaml beside it")
    return expected


def recommender_of(folder: Path) -> AnyRecommender | None:
    config = _settings_of(folder)
    for file in _own_vectors(folder, config)[:1] if config else []:
        if (stored := file.with_name(recommender.FILE_NAME)).exists():
            return read_recommender(stored)
    return None


def has_finished_vectors(folder: Path) -> bool:
    return bool((config := _settings_of(folder)) and _own_vectors(folder, config))


def _settings_of(folder: Path) -> Config | None:
    """A folder with a record is a run's, even if an edit has spoiled its config.yaml."""
    return run_settings(folder) or (Config() if read_record(folder, None) else None)


def _own_vectors(folder: Path, config: Config) -> list[Path]:
    return files_of_run(config.record.run_id, "vectors", places_of(folder, config.w2v_emb_save_dir))


def run_folder_of(path: Path) -> Path | None:
    return path if path.is_dir() else path.parent if path.name == "vectors.txt" else None


def _read_phrases(path: Path) -> Phrases:
    text = read_checked_text(path)
    try:
        return Phrases.from_tsv(text)
    except ValueError as error:
        raise InputError(f"{path} is not a list of phrases: {error}") from None


def _read_vocabulary(path: Path) -> Vocabulary | None:
    """The vectors are of use without their counts, so only a wrong checksum is an error."""
    if not path.is_file():
        return None
    text = read_checked_text(path) if checksum_file_of(path).exists() else None
    try:
        vocabulary = Vocabulary.from_tsv(text or read_text(path))
        if len(vocabulary.words) == len(vocabulary.counts):
            return vocabulary
    except (ValueError, OverflowError):
        pass
    notice(f"Warning: ignoring {path}, which is not a list of words and counts")
    return None


def _counts_of(words: list[str], vocabulary: Vocabulary) -> NDArray[np.int64]:
    if vocabulary.words[: len(words)] == words:
        return vocabulary.counts[: len(words)]
    counts = dict(zip(vocabulary.words, vocabulary.counts.tolist(), strict=True))
    return np.array([counts.get(word, 0) for word in words], np.int64)


def _unseen_words(path: Path) -> UnseenWords | None:
    if path.exists():
        return UnseenWords.open(path)
    notice(f"Warning: {path} is missing, so unseen words have no vectors")
    return None


def _read(path: Path, limit: int | None, errors: str) -> WordVectors:
    if not path.is_file():  # a pipe can be opened only once
        return read_text_vectors(path, limit, errors)
    with opened(path) as (file, _):
        start = file.read(CHUNK_BYTES)
    for own in formats().values():
        if own.read and own.is_own and own.is_own(start, path):
            return own.read(path, limit, errors)
    if start.startswith(b"\x80"):
        raise InputError(
            f"{path} is a pickle, which can run code and is never opened. Save the vectors with "
            "gensim's save_word2vec_format"
        )
    return read_text_vectors(path, limit, errors)
