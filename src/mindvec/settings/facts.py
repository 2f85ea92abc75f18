"""What a run's choices depend on, besides its settings. training/facts.py finds these out."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.settings.config_file import Choice
from mindvec.settings.supports import Device, Supports

ENOUGH_PAIRS = 2_000
"""Adjacent pairs are counted only up to this many."""


class CorpusFacts(NamedTuple):
    words: int
    blocks: int
    windows: int = 1  # expected in an epoch, after subsampling
    longest_line: int | None = None  # measured only for window_mode line
    counts: NDArray[np.int64] | None = None  # of the words; `resolve` sets `windows` from them
    adjacent_pairs: int = ENOUGH_PAIRS


class PairFacts(NamedTuple):
    rows: int = 1  # that are trained on
    is_unspaced: bool = False  # as Chinese is, unless jieba has split it
    has_long_words: bool = True  # of several characters


@dataclass(frozen=True)
class Facts:
    """The machine, the inputs and earlier decisions. None is a fact that is not known yet."""

    run_id: str = ""
    cores: int = 1  # of this machine
    ranks: int = 1
    local_ranks: int = 1
    find_device: Callable[[Supports, str], Device] | None = None
    demo_corpus: str | None = None  # its path, if the run falls back on it
    pre_trained_size: int | None = None
    pre_trained_ngrams: range | None = None  # the n-gram lengths, if pre_trained has subwords
    pre_trained_tokenizer: str | None = None
    prepared_with: Mapping[str, Any] | None = None  # settings, if the input is prepared data
    vocabulary_size: int | None = None  # if the input says it before it is prepared
    mean_line_length: float | None = None  # likewise, in tokens
    pairs: PairFacts = PairFacts()  # noqa: RUF009 - it is immutable
    corpus: CorpusFacts | None = None
    decided: Mapping[str, Choice] = field(default_factory=dict)  # by a resumed run, or by rank 0
