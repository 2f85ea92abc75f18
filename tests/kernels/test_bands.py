"""The CPU kernel's step for bands against its reference, and against the windows it stands for."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import purity
from reference.bands import BAND_CENTERS, draw_band_panels, pair_weights, update_band_panel
from test_panels import FIXED, ONE, for_kernel, random_table, values_of
from test_sampler import blocks_of, sampling_of, start_tables

from mindvec.backends.cpu import binding as cpu
from mindvec.kernels.layout import NO_WORD, Tally

BANDS = FIXED._replace(has_bands=True)
WORDS = 900


def random_text(tokens, line_ends, words=WORDS):
    generator = np.random.default_rng(tokens)
    ids = generator.permutation(np.resize(np.arange(words), max(tokens, words)))[:tokens]
    return np.append(0, np.where(generator.random(tokens) < line_ends, NO_WORD, ids))


def assert_matches_reference(ids, dimensions=128, build=0, rate=0.05, scale=1, **settings):
    generator = np.random.default_rng(0)
    sampling = sampling_of(settings.pop("counts", np.arange(WORDS, 0, -1)), **settings)
    tables = [for_kernel(scale * random_table(generator, WORDS, dimensions), ONE) for _ in "io"]
    start = values_of(np.array(tables), ONE)
    expected, wanted = start.copy(), Tally()
    for panel in draw_band_panels(sampling, ids, 2):
        wanted += update_band_panel(*expected, panel, sampling.negatives, rate)
    tally = cpu.train(*tables, sampling, blocks_of(ids), 2, (rate, rate), 1, build, method=BANDS)

    assert tally.pairs == pytest.approx(wanted.pairs, abs=0.501)
    assert tally.loss == pytest.approx(wanted.loss, rel=2e-3)
    found = values_of(np.array(tables), ONE)
    assert not found[..., dimensions:].any()
    # Rounding the rows and the weights to bytes costs a few hundredths of a change.
    errors, changes = (
        np.linalg.norm(a - b, axis=2) for a, b in [(found, expected), (expected, start)]
    )
    assert (errors[changes == 0] == 0).all()
    assert (errors <= 0.15 * changes + 2 * dimensions**0.5 / ONE).all()
    assert np.linalg.norm(errors) <= 0.06 * np.linalg.norm(changes)


@pytest.mark.parametrize("build", range(len(cpu.instruction_sets())))
@pytest.mark.parametrize("dimensions", [32, 100, 128, 300])
def test_dimensions(build, dimensions):
    assert_matches_reference(random_text(300, 0.08), dimensions, build)


@given(st.integers(60, 260), st.sampled_from([0, 0.1, 0.3]), st.integers(1, 10), st.integers(1, 5))
def test_any_shape(tokens, line_ends, window, negatives):
    ids = random_text(tokens, line_ends)
    assert_matches_reference(ids, window=window, negatives=negatives, seed=tokens)


@pytest.mark.parametrize("scale", [1, 3])
def test_rates_are_capped_where_a_row_has_a_heavy_load(scale):
    """Nearly every negative is one word, and at the larger scale the rows are long too."""
    counts = np.append(10**9, np.ones(WORDS - 1))
    assert_matches_reference(random_text(40, 0), 300, rate=0.1, scale=scale, counts=counts)


@pytest.mark.parametrize("window", range(1, 11))
def test_on_average_a_pair_weighs_as_in_a_window_of_random_size(window):
    weights = pair_weights(window)
    margin = (weights.shape[1] - BAND_CENTERS) // 2
    for distance in range(-12, 13):
        chance = np.mean([0 < abs(distance) <= reach for reach in range(1, window + 1)])
        assert np.trace(weights, margin + distance) / BAND_CENTERS == pytest.approx(chance)


@pytest.mark.parametrize("line_ends", [0, 0.05, 0.4])
@pytest.mark.parametrize("own", [40, 16384])
def test_bands_estimate_the_loss_of_windows_also_across_the_edges_of_blocks(line_ends, own):
    generator = np.random.default_rng(0)
    tables = [for_kernel(2 * random_table(generator, WORDS, 32), ONE) for _ in "io"]
    sampling = sampling_of(np.arange(WORDS, 0, -1), sample=2e-4)
    arguments = sampling, blocks_of(random_text(150_000, line_ends), own), 0, (0, 0)
    windows, bands = (cpu.train(*tables, *arguments, method=m) for m in (FIXED, BANDS))
    assert bands.words == windows.words
    assert bands.pairs == pytest.approx(windows.pairs, rel=0.01)
    assert bands.loss == pytest.approx(windows.loss, rel=0.01)
    assert bands.loss != windows.loss


@pytest.mark.parametrize("ids", [random_text(300, 0).repeat(6), random_text(300, 0, words=5)])
def test_tokens_that_repeat_are_trained_as_windows(ids):
    results = []
    for method in FIXED, BANDS:
        tables = [for_kernel(table, ONE) for table in start_tables(WORDS)]
        cpu.train(*tables, sampling_of(np.ones(WORDS)), blocks_of(ids), 0, (0.05, 0), method=method)
        results.append(np.array(tables).tobytes())
    assert results[0] == results[1]


@pytest.mark.parametrize(("threads", "is_lockstep"), [(4, False), (7, True)])
def test_threads_learn_planted_topics(threads, is_lockstep):
    generator, results = np.random.default_rng(0), []
    lines = 30 * generator.integers(30, size=(6000, 1)) + generator.integers(30, size=(6000, 12))
    blocks = blocks_of(np.pad(lines, [(0, 0), (0, 1)], constant_values=NO_WORD).ravel())
    sampling, method = sampling_of(np.ones(WORDS)), BANDS._replace(is_lockstep=is_lockstep)
    for _ in range(2):
        tables = [for_kernel(table, ONE) for table in start_tables(WORDS)]
        for epoch in range(4):
            cpu.train(*tables, sampling, blocks, epoch, (0.04, 0.04), threads, method=method)
        assert purity(values_of(tables[0], ONE), np.arange(WORDS) // 30) > 0.95
        results.append(np.array(tables).tobytes())
    assert not is_lockstep or results[0] == results[1]


@pytest.mark.parametrize("change", [{"is_cbow": True}, {"fixed_one": 0}, {"smoothing": 0.1}])
def test_other_methods_are_refused(change):
    arguments = sampling_of(np.ones(9)), blocks_of(np.arange(9)), 0, (0, 0)
    with pytest.raises(ValueError, match="outside what the kernel supports"):
        cpu.train(*start_tables(9), *arguments, method=BANDS._replace(**change))
