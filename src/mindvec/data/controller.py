"""DataController: the data side of training, with the model zoo's arguments and methods."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path

from mindvec.config import Config
from mindvec.data.prepared import PreparedCorpus, prepare
from mindvec.text.sources import Corpus, open_source


class DataController:
    """Streams text to a vocabulary and to MindRecord under `ms_dir`, on first use.

    `train_data_dir` is a file, a folder, a glob, or an iterable of token lists.
    """

    def __init__(
        self,
        train_data_dir: Corpus,
        ms_dir: str | os.PathLike[str],
        min_count: int = 5,
        window_size: int = 5,
        neg_sample_num: int = 5,
        *,
        sample: float = 1e-4,
        ns_exponent: float = 0.75,
        seed: int = 1,
        encoding: str = "utf-8",
    ) -> None:
        self._config = Config(
            min_count=min_count,
            window_size=window_size,
            neg_sample_num=neg_sample_num,
            sample=sample,
            ns_exponent=ns_exponent,
            seed=seed,
            encoding=encoding,
        )
        self._source = open_source(train_data_dir, encoding)
        self._records = Path(ms_dir)

    @property
    def id2word(self) -> list[str]:
        """The words by id, most frequent first."""
        return self._corpus.vocabulary.words

    def get_vocabs_size(self) -> int:
        return len(self._corpus.vocabulary)

    @cached_property
    def _corpus(self) -> PreparedCorpus:
        return prepare(self._source, self._config.min_count, self._records)
