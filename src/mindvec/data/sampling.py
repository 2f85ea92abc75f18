"""How a run's settings sample its corpus."""

from __future__ import annotations

from mindvec.config import Config
from mindvec.kernels.layout import MAX_CONTEXTS
from mindvec.kernels.sampling import Sampling
from mindvec.text.vocabulary import Vocabulary


def sampling_for(
    config: Config, vocabulary: Vocabulary, slots: int = MAX_CONTEXTS, noise_parts: int = 1
) -> Sampling:
    return Sampling.from_counts(
        vocabulary.counts,
        sample=config.sample,
        ns_exponent=config.ns_exponent,
        seed=config.seed,
        window=config.window_size,
        negatives=config.neg_sample_num,
        slots=slots,
        noise_parts=noise_parts,
    )
