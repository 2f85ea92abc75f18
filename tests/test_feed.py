"""The graph back end's batches, against a plain statement in numpy of what they hold."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindvec import Config
from mindvec.backends.blueprint import Blueprint
from mindvec.backends.declared import BACKENDS
from mindvec.backends.graph.backend import Backend
from mindvec.corpus.sources import open_source
from mindvec.data import samples as sample_sources
from mindvec.data.batches import PANEL_HEIGHT, blank_panels, blank_samples, join, padded, pick
from mindvec.data.blocks import cut_blocks
from mindvec.data.plan import Plan
from mindvec.data.prepared import prepare
from mindvec.distributed.ranks import Ranks
from mindvec.kernels.layout import NO_WORD, Blocks, Panels
from mindvec.kernels.sampler import count_samples, draw_batches, draw_samples, pack_batches
from mindvec.kernels.sampling import Sampling
from mindvec.spec.facts import Facts
from mindvec.spec.resolve import resolve
from mindvec.training.facts import with_corpus
from mindvec.training.loop import Feed
from mindvec.training.schedule import PolynomialDecay


def reference_panels(samples, width):
    count = -(-len(samples.centers) // PANEL_HEIGHT)
    windows, centers, negatives = (
        array.reshape(count, PANEL_HEIGHT, *array.shape[1:])
        for array in padded(samples, count * PANEL_HEIGHT)
    )
    contexts = centers[:, :1].repeat(width, axis=1)
    pairs = np.zeros((count, width, PANEL_HEIGHT), np.uint8)
    for panel, words in enumerate(windows):
        distinct = list(dict.fromkeys(words[words != NO_WORD].tolist()))
        contexts[panel, : len(distinct)] = distinct
        pairs[panel, : len(distinct)] = np.equal.outer(distinct, words).sum(axis=2)
    return Panels(contexts, centers, negatives, pairs)


def assert_batches_hold(blocks, batches):
    """`blocks` has each block's samples, and `batches` each step's columns."""
    size, width = batches[0][0].shape
    if len(batches[0]) == len(Panels._fields):
        blocks = [reference_panels(samples, width) for samples in blocks]
    rows = join(blocks)
    assert len(rows.centers) <= len(batches) * size
    for step, batch in enumerate(batches):
        expected = padded(pick(rows, slice(step, None, len(batches))), size)
        for found, column in zip(batch, expected, strict=True):
            np.testing.assert_array_equal(found, column, strict=True)


def text_of(ids, own, **changes):
    options = {"sample": 0, "ns_exponent": 0.75, "seed": 1, "window": 5, "negatives": 2} | changes
    tokens = np.stack(list(cut_blocks([np.int32(ids)], own, 20)))
    blocks = Blocks(tokens, np.arange(len(tokens), dtype=np.int32), 20)
    return Sampling.from_counts(np.arange(max(ids) + 1, 0, -1), **options), blocks


@pytest.mark.parametrize("form", ["panels", "windows", "pairs"])
@given(
    seed=st.integers(0, 99),
    length=st.sampled_from([1, 9, 150, 2500]),
    words=st.sampled_from([2, 30]),
    own=st.sampled_from([40, 1100]),
    window=st.sampled_from([1, 2, 5, 6, 40]),
    sample=st.sampled_from([0, 1e-5]),
    steps=st.integers(1, 7),
    threads=st.integers(1, 4),
)
def test_batches_hold_each_blocks_rows_in_turn(
    form, seed, length, words, own, window, sample, steps, threads
):
    # Words that are 4,096 apart share a bucket, where a panel looks for repeated contexts.
    ids = np.random.default_rng(seed).integers(NO_WORD, words, length)
    ids = [0, *np.where(ids < 0, NO_WORD, ids % 8 + ids // 8 * 4096)]
    slots = 1 if form == "pairs" else 10
    sampling, blocks = text_of(ids, own, window=window, slots=slots, sample=sample)
    drawn = [
        draw_samples(sampling, Blocks(tokens[None], index[None], blocks.halo), 2)
        for tokens, index in zip(blocks.tokens, blocks.indices, strict=True)
    ]
    counts = count_samples(sampling, blocks, 2, threads)
    rows = int(np.ceil(counts / (PANEL_HEIGHT if form == "panels" else 1)).sum())
    shape = steps, rows // steps + 1
    for fill in (
        lambda out: draw_batches(sampling, blocks, 2, counts, out, threads),
        lambda out: pack_batches(drawn, out, threads),
    ):
        is_panels = form == "panels"
        out = (
            blank_panels(shape, window, 2) if is_panels else blank_samples(shape, sampling.slots, 2)
        )
        for array in out:
            array.fill(99)
        fill(out)
        assert_batches_hold(drawn, list(zip(*out, strict=True)))


@pytest.mark.parametrize(
    ("miscount", "out"),
    [
        (-1, blank_samples((2, 99), 10, 2)),
        (1, blank_samples((2, 99), 10, 2)),
        (0, blank_samples((2, 29), 10, 2)),
        (0, blank_samples((2, 99), 9, 2)),
        (0, blank_samples((2, 99), 10, 1)),
        (0, blank_panels((2, 99), 1, 2)),
    ],
)
def test_batches_that_do_not_fit_the_text_are_refused(miscount, out):
    sampling, blocks = text_of(list(range(60)), 30)
    counts = count_samples(sampling, blocks, 0) + miscount
    with pytest.raises(ValueError, match="outside what the kernel supports"):
        draw_batches(sampling, blocks, 0, counts, out, 2)


@pytest.fixture(scope="module")
def prepared(corpus, tmp_path_factory):
    return prepare(open_source(corpus), 1, tmp_path_factory.mktemp("records"))


def backend_for(prepared, ranks, **settings):
    config = Config(device_target="CPU", engine="graph", emb_size=4, train_epoch=2, **settings)
    spec = resolve(config, with_corpus(Facts(), config, prepared), BACKENDS)
    return Backend(spec, Blueprint(prepared, prepared.vocabulary), ranks), spec


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("settings", [{}, {"model": "cbow"}, {"optimizer": "adam"}], ids=str)
@pytest.mark.parametrize("size", [1, 4])
def test_a_back_end_deals_its_ranks_blocks(prepared, settings, stored, size):
    ranks = Ranks()
    ranks.share = Ranks(2, size).share  # of four ranks, this one has no block in the second round
    backend, spec = backend_for(prepared, ranks, threads=3, samples=stored, **settings)
    source = sample_sources.open_samples(spec, prepared)
    for round_ in backend.plan.rounds():
        own = [source.read(b, round_.epoch) for b in ranks.share(round_.blocks, round_.number)]
        assert_batches_hold(own or [source.none()], list(backend.batches(round_)))


@pytest.mark.parametrize("skip", [0, 4])
def test_the_next_round_is_built_while_this_one_trains(skip):
    started = [threading.Event() for _ in range(4)]

    def batches(round_):
        started[round_.number].set()
        return [(3 * round_.number + step,) for step in range(3)]

    backend = SimpleNamespace(
        plan=Plan(2, 2, 2, 1), steps_per_round=3, batches=batches, builds_ahead=True
    )
    feed = iter(Feed(backend, PolynomialDecay(1, 0, 12, 1), skip))
    first = next(feed)
    assert started[skip // 3 + 1].wait(30)
    assert not started[skip // 3 + 2].is_set()
    found = [(step, round(12 * (1 - rates[0]))) for step, rates in [first, *feed]]
    assert found == [(step, step) for step in range(skip, 12)]
