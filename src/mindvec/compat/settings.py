"""Translates gensim's arguments into a Config. benchmarks/compat.py measures the result."""

from __future__ import annotations

import re
from dataclasses import dataclass

from mindvec.compat.refusals import refuse
from mindvec.config import MAX_WINDOW, Config
from mindvec.errors import InputError

_GENSIM_NAMES = {
    "emb_size": "vector_size",
    "window_size": "window",
    "neg_sample_num": "negative",
    "train_epoch": "epochs",
    "lr": "alpha",
    "end_lr": "min_alpha",
}

# gensim takes a sample of 1 or more as a count. This multiple of it is where subsampling starts.
_THRESHOLD_PER_COUNT = (3 + 5**0.5) / 2
RATE = 1.0
FIXED = False

@dataclass(eq=False)
class Arguments:
    """What a Word2Vec is told, under gensim's names. A program may change these between calls."""

    vector_size: int
    alpha: float
    window: int
    min_count: int
    max_vocab_size: int | None
    sample: float
    seed: int
    workers: int
    min_alpha: float
    sg: int
    hs: int
    negative: int
    ns_exponent: float
    cbow_mean: int
    epochs: int
    sorted_vocab: int
    batch_words: int
    compute_loss: bool
    comment: str | None
    max_final_vocab: int | None
    shrink_windows: bool


def config_for(given: Arguments, tokens: int = 1, longest: int = 2) -> Config:
    """`tokens` sums the vocabulary's counts, and `longest` is the length of the longest sentence."""
    refuse("Word2Vec", cbow_mean=not (given.cbow_mean or given.sg))
    if not (given.hs or given.negative):
        raise InputError("hs and negative are both 0, so there is nothing to train")
    window, is_shrinking = given.window, given.shrink_windows
    if window > MAX_WINDOW:  # programs for items ask for whole sentences in this way
        if longest > MAX_WINDOW + 1:
            raise InputError(
                f"window may be above {MAX_WINDOW} only if no sentence has more than "
                f"{MAX_WINDOW + 1} tokens, but one has {longest:,}"
            )
        window, is_shrinking = longest - 1, False
    sample = given.sample or 0
    if sample >= 1:
        share = int(sample * _THRESHOLD_PER_COUNT) / tokens
        sample = share if share < 1 else 0
    settings = {
        "model": "skipgram" if given.sg else "cbow",
        **({"loss": "hierarchical_softmax"} if given.hs else {"neg_sample_num": given.negative}),
        "emb_size": given.vector_size,
        "window_size": window,
        "window_mode": "shrinking" if is_shrinking else "fixed",
        "sample": sample,
        "ns_exponent": given.ns_exponent,
        "train_epoch": given.epochs,
        "lr": RATE * max(given.alpha, given.min_alpha),  # gensim never goes below min_alpha
        "end_lr": RATE * given.min_alpha,
        "seed": given.seed,
        "center_vectors": False,
        **({} if FIXED else {"fixed_point": False}),
    }
    try:
        return Config(**settings)
    except InputError as error:
        message = re.sub(r"\w+", lambda word: _GENSIM_NAMES.get(word[0], word[0]), str(error))
        raise InputError(message) from None
