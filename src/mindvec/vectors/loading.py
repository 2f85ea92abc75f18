"""Opens vectors, wherever and however they are kept."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from mindvec.config import Config
from mindvec.corpus import phrases
from mindvec.corpus.phrases import Phrases
from mindvec.errors import InputError
from mindvec.files import CHUNK_BYTES, opened, read_text, user_path
from mindvec.progress import notice
from mindvec.vectors import npy_format, unseen_words
from mindvec.vectors.binary_format import is_binary, read_binary_vectors
from mindvec.vectors.text_format import read_text_vectors
from mindvec.vectors.unseen_words import UnseenWords
from mindvec.vectors.word_vectors import WordVectors

_OTHER_KINDS = {
    b"\x80": "a pickle, which can run code and is never opened. Use gensim's save_word2vec_format",
    b"\xba\x16\x4f\x2f": "a fastText model. Give its .vec file",
    b"PK\x03\x04": "a zip archive. Unpack it, and give the vector file inside",
}


def load(path: str | os.PathLike[str], limit: int | None = None) -> WordVectors:
    """Reads a run folder or a vector file, or only its first `limit` rows.

    The file is word2vec text or binary, GloVe or fastText .vec, plain or compressed, or .npy with
    its word list. Its content says which.
    """
    path = user_path(path)
    if limit is not None and limit < 1:
        raise InputError(f"limit must be at least 1, not {limit}")
    if path.suffix == ".ckpt":
        raise InputError(f"{path} is a checkpoint. `mindvec export` makes a vector file of it")
    vectors = _read(vector_file_of(path), limit)
    if config := run_settings(path):
        vectors.tokenizer = config.tokenizer
        listed = (run_folder_of(path) or path) / phrases.FILE_NAME
        if config.phrases or (config.pre_trained and listed.exists()):
            vectors.phrases = _read_phrases(listed)
        if config.subwords:
            vectors.unseen = _unseen_words(vector_file_of(path).with_name(unseen_words.FILE_NAME))
    return vectors


def vector_file_of(path: Path) -> Path:
    """A run folder's vectors.txt, also if w2v_emb_save_dir has moved it."""
    if not path.is_dir():
        return path
    config, own = run_settings(path), path / "vectors.txt"
    moved = Path(config.w2v_emb_save_dir, own.name) if config and config.w2v_emb_save_dir else own
    return moved if moved.is_absolute() and not own.exists() else own


def run_folder_of(path: Path) -> Path | None:
    return path if path.is_dir() else path.parent if path.name == "vectors.txt" else None


def run_settings(path: Path) -> Config | None:
    """Of a run folder, or of the one that holds this vectors.txt."""
    if folder := run_folder_of(path):
        with contextlib.suppress(InputError):  # there is none, or it is another program's
            return Config.from_yaml(folder / "config.yaml")
    return None


def _read_phrases(path: Path) -> Phrases:
    text = read_text(path)
    try:
        return Phrases.from_tsv(text)
    except ValueError as error:
        raise InputError(f"{path} is not a list of phrases: {error}") from None


def _unseen_words(path: Path) -> UnseenWords | None:
    if path.exists():
        return UnseenWords.open(path)
    notice(f"Warning: {path} is missing, so unseen words have no vectors")
    return None


def _read(path: Path, limit: int | None) -> WordVectors:
    if not path.is_file():  # a pipe can be opened only once
        return read_text_vectors(path, limit)
    with opened(path) as (file, _):
        start = file.read(CHUNK_BYTES)
    for magic, kind in _OTHER_KINDS.items():
        if start.startswith(magic):
            raise InputError(f"{path} is {kind}")
    if start.startswith(npy_format.MAGIC):
        return npy_format.read_npy_vectors(path, limit)
    return (read_binary_vectors if is_binary(start, path) else read_text_vectors)(path, limit)
