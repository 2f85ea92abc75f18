import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import TOPICS, WORDS_PER_TOPIC, purity, topic_ids

from mindvec.backends.cpu import binding as cpu
from mindvec.backends.reference import skipgram as reference
from mindvec.data.blocks import cut_blocks
from mindvec.kernels.layout import NO_WORD, Blocks, zero_table
from mindvec.kernels.sampler import count_samples, draw_samples
from mindvec.kernels.sampling import Sampling, Side, noise_tables

ZIPF = 10**6 // np.arange(1, 301) ** 2 + 1


def sampling_of(counts, **changes):
    options = {"sample": 0, "ns_exponent": 0.75, "seed": 1, "window": 5, "negatives": 5}
    return Sampling.from_counts(np.asarray(counts, np.int64), **options | changes)


def blocks_of(ids, own=16384, halo=64):
    tokens = np.stack(list(cut_blocks([np.asarray(ids, np.int32)], own, halo)))
    return Blocks(tokens, np.arange(len(tokens), dtype=np.int32), halo)


def as_sorted_rows(samples):
    return sorted(np.column_stack(samples).tolist())


def assert_frequencies(drawn, probabilities):
    counts = np.bincount(drawn.ravel(), minlength=len(probabilities))
    expected = drawn.size * probabilities
    assert (np.abs(counts - expected) <= 5 * np.sqrt(expected) + 1).all()


@given(
    ids=st.lists(st.integers(NO_WORD, 19), max_size=150).map(lambda ids: [0, *ids]),
    own=st.integers(1, 60),
    window=st.integers(1, 14),
    slots=st.integers(1, 10),
    sample=st.sampled_from([0, 0.02]),
    seed=st.integers(0, 2**63 - 1),
    fixed=st.booleans(),
    side=st.sampled_from(Side),
)
def test_blocks_of_any_size_give_the_windows_of_the_uncut_corpus(
    ids, own, window, slots, sample, seed, fixed, side
):
    sampling = sampling_of(
        ZIPF[:20],
        window=window,
        slots=slots,
        sample=sample,
        seed=seed,
        fixed_window=fixed,
        side=side,
    )
    blocks = blocks_of(ids, own, halo=150)
    expected = reference.draw_samples(sampling, np.array(ids), epoch=3)
    assert as_sorted_rows(draw_samples(sampling, blocks, 3)) == as_sorted_rows(expected)
    assert count_samples(sampling, blocks, 3).sum() == len(expected.centers)


def test_no_pair_is_lost_along_one_long_line():
    ids = np.random.default_rng(0).integers(300, size=9000)
    sampling = sampling_of(ZIPF, sample=1e-5)
    drawn = draw_samples(sampling, blocks_of(ids, own=4096), 0)
    assert as_sorted_rows(drawn) == as_sorted_rows(reference.draw_samples(sampling, ids, 0))


def test_windows_stop_at_line_ends():
    samples = draw_samples(sampling_of(np.ones(96)), blocks_of(topic_ids(length=4)), 0)
    same_topic = samples.contexts // WORDS_PER_TOPIC == samples.centers[:, None] // WORDS_PER_TOPIC
    assert len(samples.centers) == 3000 * 4
    assert (same_topic | (samples.contexts == NO_WORD)).all()


@pytest.mark.parametrize("side", [Side.EARLIER, Side.LATER])
@pytest.mark.parametrize("window", [1, 4, 13])
def test_either_side_gives_each_earlier_token_with_each_later_one(side, window):
    ids = np.where(np.isin(np.arange(60), [1, 2, 30]), NO_WORD, np.arange(60))
    sampling = sampling_of(np.ones(60), window=window, fixed_window=True, side=side)
    contexts, centers, _ = draw_samples(sampling, blocks_of(ids, own=7), 0)
    windows, slots = np.nonzero(contexts != NO_WORD)
    pairs = np.column_stack([centers[windows], contexts[windows, slots]])[:, ::side]
    lines = range(3, 30), range(31, 60)
    expected = [[a, b] for line in lines for a in line for b in line if 0 < b - a <= window]
    assert sorted(pairs.tolist()) == expected


def test_windows_shrink_uniformly():
    samples = draw_samples(sampling_of([1, 1]), blocks_of(np.zeros(16000)), 0)
    reaches = (samples.contexts[5:-5] != NO_WORD).sum(axis=1) // 2
    assert_frequencies(reaches - 1, np.full(5, 0.2))


def test_subsampling_follows_word2vec():
    counts = np.array([60_000, 30_000, 9_000, 990, 10])
    ids = np.random.default_rng(0).permutation(np.repeat(np.arange(5), counts))
    samples = draw_samples(sampling_of(counts, sample=0.01), blocks_of(ids), 0)
    ratio = 0.01 / (counts / counts.sum())
    expected = counts * np.minimum(1, np.sqrt(ratio) + ratio)
    assert (np.abs(np.bincount(samples.centers) - expected) < 4 * np.sqrt(expected)).all()


@pytest.mark.parametrize("exponent", [0.75, 0, 1, -0.5])
def test_negatives_follow_the_counts_to_a_power(exponent):
    sampling = sampling_of(ZIPF // 50 + 1, ns_exponent=exponent, negatives=20)
    samples = draw_samples(sampling, blocks_of(np.zeros(50_000)), 0)
    weights = (ZIPF // 50 + 1.0) ** exponent
    assert_frequencies(samples.negatives, weights / weights.sum())


@given(
    st.lists(st.integers(1, 4) | st.integers(1, 10**12), min_size=2, max_size=300),
    st.floats(-2, 2),
    st.integers(1, 4),
)
def test_the_noise_tables_hold_the_distribution(counts, exponent, parts):
    found = np.zeros(len(counts))
    for table in noise_tables(np.array(counts), exponent, parts).tolist():
        for column in table:
            for (_, _, first, size), share in (
                (column, column[0]),
                (table[column[1]], 2**32 - column[0]),
            ):
                found[first : first + size] += share / 2**32 / size / len(table) / parts
    weights = np.array(counts, float) ** exponent
    np.testing.assert_allclose(found, weights / weights.sum(), atol=1e-8)


def test_draws_differ_by_seed_and_epoch():
    blocks = blocks_of(np.zeros(100))
    draws = [
        draw_samples(sampling_of(ZIPF, seed=seed), blocks, epoch).negatives.tobytes()
        for seed in (1, 2)
        for epoch in (0, 1, 2)
    ]
    assert len(set(draws)) == 6


def test_an_id_outside_the_vocabulary_is_refused():
    sampling, blocks = sampling_of([1, 1]), blocks_of([0, 1, 2])
    with pytest.raises(ValueError, match="outside the vocabulary"):
        cpu.train(zero_table(2, 16), zero_table(2, 16), sampling, blocks, 0, (0.1, 0.1), threads=2)


def start_tables(words):
    inputs, outputs = zero_table(words, 16), zero_table(words, 16)
    inputs[:] = np.random.default_rng(0).uniform(-0.1, 0.1, inputs.shape)
    return inputs, outputs


def test_the_fused_step_is_the_reference_draw_and_update():
    ids, sampling = topic_ids(count=60), sampling_of(np.arange(96, 0, -1), sample=0.005)
    tables = start_tables(96)
    expected = np.array(tables, np.float64)
    expected_tally = reference.update(*expected, reference.draw_samples(sampling, ids, 2), 0.05)
    tally = cpu.train(*tables, sampling, blocks_of(ids), 2, (0.05, 0.05))
    np.testing.assert_allclose(tables, expected, atol=1e-5, equal_nan=False)
    assert (tally.pairs, tally.words) == (expected_tally.pairs, 60 * 12)
    assert tally.loss == pytest.approx(expected_tally.loss, rel=1e-5)


@pytest.mark.parametrize(("threads", "parts"), [(1, 1), (2, 1), (2, 2), (7, 3), (1, 4)])
def test_threads_train_every_pair_once_and_learn(threads, parts):
    words, blocks = TOPICS * WORDS_PER_TOPIC, blocks_of(topic_ids())
    tables, sampling = start_tables(words), sampling_of(np.ones(words), noise_parts=parts)
    for epoch in range(3):
        tally = cpu.train(*tables, sampling, blocks, epoch, (0.02, 0.02), threads)
        contexts = draw_samples(sampling_of(np.ones(words)), blocks, epoch).contexts
        assert (tally.pairs, tally.words) == ((contexts != NO_WORD).sum(), 36_000)
    assert purity(tables[0], np.arange(words) // WORDS_PER_TOPIC) > 0.95
