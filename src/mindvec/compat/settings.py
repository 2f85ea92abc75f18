"""Translates gensim's arguments into a Config. benchmarks/compat.py measures the result."""

from __future__ import annotations

import re
import secrets
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.compat.sentences import EncodedSentences
from mindvec.errors import InputError
from mindvec.kernels.sampling import keep_probabilities
from mindvec.settings.config import Config
from mindvec.settings.declarations import MAX_WINDOW
from mindvec.settings.small_vocabularies import share_of_rate

_GENSIM_NAMES = {
    "emb_size": "vector_size",
    "window_size": "window",
    "neg_sample_num": "negative",
    "train_epoch": "epochs",
    "lr": "alpha",
    "end_lr": "min_alpha",
    "threads": "workers",
}

# gensim takes a sample of 1 or more as a count. This multiple of it is where subsampling starts.
_THRESHOLD_PER_COUNT = (3 + 5**0.5) / 2

# gensim's alpha suits words that are seen often, as in a graph's walks, where a higher rate fits
# noise. Text has mostly rare words, which it leaves undertrained. So the rates are raised until
# alpha, summed over the median word's updates, reaches this much. Only the first training is
# raised: a later call's corpus says nothing of the updates so far, and its alpha may be falling.
_ENOUGH_SUMMED_ALPHA, _MOST_TIMES_ALPHA = 25.0, 2.0

# A call for one epoch is most often one of a loop, whose calls share the bound on the summed rate.
_CALLS_IN_A_LOOP = 10

# Fixed point saves a shorter run no time, and would round away a tiny corpus's small updates.
_FEWEST_TOKENS_IN_FIXED_POINT = 1_000_000


def checked_config(given: Any) -> Config:
    """Returns a model's settings that do not depend on the corpus. Errors have gensim's names."""
    if not (given.cbow_mean or given.sg):
        raise InputError("mindvec.compat cannot honour cbow_mean=0")
    if not (given.hs or given.negative):
        raise InputError("hs and negative are both 0, so there is nothing to train")
    try:
        return Config(
            model="skipgram" if given.sg else "cbow",
            **{"loss": "hierarchical_softmax"} if given.hs else {"neg_sample_num": given.negative},
            emb_size=given.vector_size,
            window_size=min(given.window, MAX_WINDOW),
            window_mode="shrinking" if given.shrink_windows else "fixed",
            sample=given.sample if given.sample and given.sample < 1 else 0,
            ns_exponent=given.ns_exponent,
            train_epoch=given.epochs,
            lr=max(given.alpha, given.min_alpha),  # gensim never goes below min_alpha
            end_lr=given.min_alpha,
            # Each call of `train` has a seed of its own, or each would draw the same windows.
            seed=secrets.randbits(32) if given.seed is None else given.seed + given.train_count,
            threads=given.workers if given.workers > 0 else None,
        )
    except InputError as error:
        message = re.sub(r"\w+", lambda word: _GENSIM_NAMES.get(word[0], word[0]), str(error))
        raise InputError(message) from None


def config_for(given: Any, corpus: EncodedSentences, is_untrained: bool) -> Config:
    """Returns the settings for one call of `train`, with the rates adapted to the corpus."""
    config, counts = checked_config(given), corpus.vocabulary.counts
    if given.window > MAX_WINDOW:  # programs for items ask for whole sentences in this way
        if corpus.longest > MAX_WINDOW + 1:
            raise InputError(
                f"window may be above {MAX_WINDOW} only if no sentence has more than "
                f"{MAX_WINDOW + 1} tokens, but one has {corpus.longest:,}"
            )
        config = config.replace(window_size=corpus.longest - 1, window_mode="fixed")
    config = config.replace(sample=sample_as_share(given.sample, counts))
    if corpus.tokens_kept * config.passes < _FEWEST_TOKENS_IN_FIXED_POINT:
        config = config.replace(fixed_point=False)
    alpha, factor = max(given.alpha, given.min_alpha), 1.0
    if is_untrained:
        wanted = _ENOUGH_SUMMED_ALPHA / (alpha * _median_updates(config, corpus))
        factor = min(max(wanted, 1), _MOST_TIMES_ALPHA)
    else:  # the loss may start anywhere, and values may be too large for an int16
        config = config.replace(pre_trained="the model's own tables")
    share_of_counts = corpus.tokens_kept / counts.sum()  # a later corpus may be far smaller
    mean_rate = factor * (alpha + given.min_alpha) / 2
    calls = max(given.train_count + 1, _CALLS_IN_A_LOOP if given.epochs == 1 else 1)
    factor *= share_of_rate(config, mean_rate * share_of_counts * calls, counts)
    return config.replace(lr=factor * alpha, end_lr=factor * given.min_alpha)


def sample_as_share(sample: float | None, counts: NDArray[np.int64]) -> float:
    """Returns gensim's `sample` as a share of all tokens."""
    if not sample or sample < 1:
        return sample or 0
    threshold = int(sample * _THRESHOLD_PER_COUNT)
    return float(threshold / counts.sum()) if threshold < counts.max() else 0


def _median_updates(config: Config, corpus: EncodedSentences) -> float:
    counts = corpus.vocabulary.counts
    windows = float(np.median(counts * keep_probabilities(counts, config.sample))) * config.passes
    contexts = 2 * config.window_size if config.window_mode == "fixed" else config.window_size + 1
    return windows * (1 if config.model == "cbow" else min(contexts, corpus.longest - 1))
