"""How a run's settings sample its corpus."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mindvec.data.prepared import PreparedCorpus
from mindvec.kernels.layout import MAX_CONTEXTS, NO_WORD
from mindvec.kernels.sampler import draw_samples
from mindvec.kernels.sampling import Sampling, Side, keep_probabilities
from mindvec.settings.declarations import Settings
from mindvec.settings.losses import LOSSES, is_plain_sampling
from mindvec.text.vocabulary import Vocabulary

_BLOCKS_MEASURED = 16


def sampling_for(
    config: Settings,
    vocabulary: Vocabulary,
    slots: int = MAX_CONTEXTS,
    noise_parts: int = 1,
    *,
    center_is_input: bool = False,
) -> Sampling:
    """Returns the tables and settings with which the kernels draw a run's windows.

    A causal input comes before its target, so the contexts' side depends on the step that will
    train. Most steps take a window's contexts as their inputs. The others set `center_is_input`.
    """
    causal_side = Side.LATER if center_is_input else Side.EARLIER
    return Sampling.from_counts(
        vocabulary.counts,
        sample=config.sample,
        ns_exponent=config.ns_exponent,
        seed=config.seed,
        window=config.window_size,
        negatives=config.neg_sample_num,
        slots=slots,
        noise_parts=noise_parts,
        fixed_window=config.window_mode != "shrinking",
        side=causal_side if config.window_mode == "causal" else Side.BOTH,
    )


def is_cpu_input_center(config: Settings, shares_negatives: bool) -> bool:
    """Whether the CPU kernel takes a center as the input, as skip-gram's panels do."""
    return shares_negatives and config.model != "cbow" and not LOSSES[config.loss].has_tree


def is_graph_input_center(config: Settings) -> bool:
    """Whether the graph engine takes a center as the input, as its general step does for skip-gram.

    The step for panels takes the contexts as its inputs.
    """
    is_plain = is_plain_sampling(config.loss, config.teacher)
    return config.model == "skipgram" and not (is_plain or LOSSES[config.loss].has_tree)


def expected_pairs(config: Settings, corpus: PreparedCorpus) -> NDArray[np.float64]:
    """Estimates for each word the number of an epoch's pairs in which it is the input.

    The pairs that a kept token makes depend on the lines' lengths, so some blocks are measured.
    """
    keep = keep_probabilities(corpus.vocabulary.counts, config.sample)
    sampling = sampling_for(config.model_copy(update={"neg_sample_num": 1}), corpus.vocabulary)
    pairs = kept = 0.0
    for index in range(0, corpus.block_count, -(-corpus.block_count // _BLOCKS_MEASURED)):
        block = corpus.read_blocks([index])
        own = block.tokens[0, corpus.halo : corpus.halo + corpus.block_tokens]
        pairs += np.count_nonzero(draw_samples(sampling, block, 0).contexts != NO_WORD)
        kept += keep[own[own != NO_WORD]].sum()
    return np.asarray(corpus.vocabulary.counts * keep * max(pairs, 1) / kept)


def adjacent_pairs(corpus: PreparedCorpus, most: int) -> int:
    """Counts the tokens that follow another in their line, until there are `most`."""
    count = 0
    for index in range(corpus.block_count):
        is_word = corpus.read_blocks([index]).tokens[0, corpus.halo - 1 : -corpus.halo] != NO_WORD
        if (count := count + np.count_nonzero(is_word[1:] & is_word[:-1])) >= most:
            break
    return min(int(count), most)


def longest_line(corpus: PreparedCorpus) -> int:
    """Counts the tokens of the corpus's longest line."""
    longest, last_end = 0, -1
    with corpus.watching_pass("measuring the lines"):
        for index in range(corpus.block_count):
            own = corpus.read_blocks([index]).tokens[0, corpus.halo :]
            ends = index * corpus.block_tokens + np.flatnonzero(own == NO_WORD)
            ends = np.append(last_end, ends[ends > last_end])
            longest, last_end = max(longest, np.diff(ends).max(initial=1) - 1), ends[-1]
    return int(longest)
