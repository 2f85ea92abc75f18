"""DataController: the data side of training, with the model zoo's arguments and methods."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from mindspore.dataset import GeneratorDataset

from mindvec.data.batches import COLUMNS
from mindvec.data.pair_dataset import PairBatches
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.samples import store_samples
from mindvec.errors import InputError
from mindvec.inputs.preparing import prepare
from mindvec.inputs.text.sources import Corpus, open_source
from mindvec.io.tables.part import Reading
from mindvec.settings.config import Config
from mindvec.text.word_choice import WordLimits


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
        data_epoch: int = 1,
        batch_size: int = 128,
        rank_size: int = 1,
        rank_id: int = 0,
        *,
        sample: float = 1e-4,
        ns_exponent: float = 0.75,
        seed: int = 1,
        encoding: str = "utf-8",
        tokenizer: str = "whitespace",
        text_field: str | None = None,
        max_vocab: int | None = None,
        keep_words: str | os.PathLike[str] | None = None,
        window_mode: str = "shrinking",
    ) -> None:
        if not 0 <= rank_id < rank_size:
            raise InputError(
                f"rank_id must be from 0 to rank_size - 1, not {rank_id} of {rank_size}"
            )
        self._rank, self._ranks = rank_id, rank_size
        self._config = config = Config(
            optimizer="adam",
            data_epoch=data_epoch,
            batch_size=batch_size,
            min_count=min_count,
            window_size=window_size,
            neg_sample_num=neg_sample_num,
            sample=sample,
            ns_exponent=ns_exponent,
            seed=seed,
            encoding=encoding,
            tokenizer=tokenizer,
            text_field=text_field,
            max_vocab=max_vocab,
            keep_words=keep_words,
            window_mode=window_mode,
        )
        self._source = open_source(
            train_data_dir, Reading.of(config), (), config.tokenizer, text_field
        )
        self._limits = WordLimits.read(config.max_vocab, config.keep_words, config.tokenizer)
        self._records = Path(ms_dir)

    @cached_property
    def id2word(self) -> dict[int, str]:
        """The words by id, most frequent first."""
        return dict(enumerate(self._corpus.vocabulary.words))

    def get_vocabs_size(self) -> int:
        """Returns the number of words in the vocabulary."""
        return len(self._corpus.vocabulary)

    def get_mindrecord_dataset(self, col_list: Sequence[str] = COLUMNS) -> GeneratorDataset:
        """Returns this rank's share of `data_epoch` passes of pairs, shuffled and batched.

        `c_words` and `p_words` are [batch_size], and `n_words` is [batch_size, neg_sample_num]. The
        last batch is padded with -1 in `c_words`, which SkipGram leaves out of the loss.
        """
        if not col_list or not set(col_list) <= set(COLUMNS):
            raise InputError(f"col_list must name some of {', '.join(COLUMNS)}, not {col_list!r}")
        samples = store_samples(self._config, self._corpus)
        batches = PairBatches(samples, self._config, col_list, self._rank, self._ranks)
        if not len(batches):
            raise InputError("subsampling left no pair of words to train on. Use sample=0")
        return GeneratorDataset(
            batches, list(col_list), shuffle=False, python_multiprocessing=False
        )

    @cached_property
    def _corpus(self) -> PreparedCorpus:
        return prepare(self._source, self._config.min_count, self._records, self._limits)
