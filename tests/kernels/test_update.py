"""The update of windows with their own negatives, in every build, against the numpy reference."""

import functools
import platform
from pathlib import Path

import numpy as np
import pytest
from foreign_builds import FOREIGN, driver
from hypothesis import given
from hypothesis import strategies as st

from mindvec.backends.cpu import binding as cpu
from mindvec.backends.reference import skipgram as reference
from mindvec.kernels.layout import NO_WORD, Samples, Tally, padded_columns, zero_table
from mindvec.kernels.library import library_path


@pytest.fixture(scope="module", params=[*cpu.instruction_sets(), *FOREIGN])
def update(request, tmp_path_factory):
    if request.param not in FOREIGN:
        index = cpu.instruction_sets().index(request.param)
        return functools.partial(cpu.update, instruction_set=index)
    run_driver = driver(request.param, "update_driver", tmp_path_factory)

    def run(inputs, outputs, samples, rate):
        sizes = np.array([*inputs.shape, *samples.contexts.shape, samples.negatives.shape[1]])
        data = b"".join(a.tobytes() for a in [sizes, np.float32(rate), inputs, outputs, *samples])
        out = run_driver(data)
        inputs[:], outputs[:] = np.frombuffer(out[:-24], np.float32).reshape(2, *inputs.shape)
        return Tally(*np.frombuffer(out[-24:]))

    return run


def random_case(dimensions, words=50, count=60, negatives=5, slots=10, seed=0):
    generator = np.random.default_rng(seed)
    tables = generator.normal(size=(2, words, dimensions)) / dimensions**0.25
    contexts = generator.integers(words, size=(count, slots), dtype=np.int32)
    contexts[np.arange(slots) >= generator.integers(slots + 1, size=(count, 1))] = NO_WORD
    centers = generator.integers(words, size=count, dtype=np.int32)
    noise = generator.integers(words, size=(count, negatives), dtype=np.int32)
    return tables, Samples(contexts, centers, noise)


def assert_matches_reference(update, tables, samples, rate=0.05):
    _, words, dimensions = tables.shape
    native = [zero_table(words, padded_columns(dimensions)) for _ in tables]
    for table, values in zip(native, tables, strict=True):
        table[:, :dimensions] = values
    expected = tables.astype(np.float32).astype(np.float64)
    expected_tally = reference.update(*expected, samples, rate)
    tally = update(*native, samples, rate)

    for table, values in zip(native, expected, strict=True):
        np.testing.assert_allclose(table[:, :dimensions], values, 1e-4, 2e-5, equal_nan=False)
        assert not table[:, dimensions:].any()
    assert tally.pairs == expected_tally.pairs
    assert tally.loss == pytest.approx(expected_tally.loss, rel=1e-4, abs=1e-5)
    return tally


def test_the_fastest_instruction_set_is_one_the_processor_has():
    flags = Path("/proc/cpuinfo").read_text().split()
    builds = {"avx512_vnni": "avx512_vnni", "avx512bw": "avx512", "avx2": "avx2"}
    if b"avx512_vnni" not in Path(library_path()).read_bytes():  # GCC 7 cannot build it
        del builds["avx512_vnni"]
    on_x86 = next((build for flag, build in builds.items() if flag in flags), "portable")
    assert cpu.instruction_sets()[0] == ("neon" if platform.machine() == "aarch64" else on_x86)


@pytest.mark.parametrize("dimensions", [1, 33, 128, 300])
def test_dimensions(update, dimensions):
    assert_matches_reference(update, *random_case(dimensions))


@pytest.mark.parametrize("negatives", [1, 2, 3, 4, 6, 11, 255])
def test_numbers_of_negatives(update, negatives):
    assert_matches_reference(update, *random_case(20, words=400, negatives=negatives), rate=0.01)


def test_repeated_ids_get_every_gradient(update):
    assert_matches_reference(update, *random_case(24, words=3, count=12), rate=0.01)


def test_a_run_of_one_word_is_scored_a_context_at_a_time(update):
    tables, samples = random_case(24, count=4, negatives=7)
    samples.contexts[:] = [7, 7, 7, 7, 7, 8, 9, 8, 9, NO_WORD]
    assert_matches_reference(update, tables, samples)


def test_a_negative_equal_to_the_center_is_left_out(update):
    tables, samples = random_case(16, count=5)
    samples.negatives[:] = samples.centers[:, None]
    tally = assert_matches_reference(update, 0 * tables, samples)
    assert tally.loss == pytest.approx(tally.pairs * np.log(2), rel=1e-5)


@pytest.mark.parametrize("score", [-1e4, -90, -25, 25, 90, 1e4])
def test_extreme_scores_stay_finite(update, score):
    tables = np.array([[[1.0], [1.0]], [[score], [score]]])
    samples = Samples(*(np.array(ids, np.int32) for ids in ([[0]], [0], [[1]])))
    assert assert_matches_reference(update, tables, samples).loss == pytest.approx(abs(score))


def test_the_loss_of_many_windows_does_not_overflow(update):
    tables, samples = random_case(8, count=500)
    samples.contexts[:] = 1
    assert_matches_reference(update, 0 * tables, samples)


def test_a_nan_shows_in_the_loss(update):
    inputs, outputs = zero_table(2, 16), zero_table(2, 16)
    inputs[0, 3] = np.nan
    samples = Samples(*(np.array(ids, np.int32) for ids in ([[0]], [0], [[1]])))
    assert np.isnan(update(inputs, outputs, samples, 0.05).loss)


@given(st.integers(1, 70), st.integers(1, 14), st.integers(1, 10), st.integers(0, 2**32))
def test_any_shape(dimensions, negatives, slots, seed):
    case = random_case(dimensions, count=8, negatives=negatives, slots=slots, seed=seed)
    assert_matches_reference(cpu.update, *case)


def test_rows_beyond_two_billion_floats():
    words, columns = 2**21 + 8, 1024  # the pages that are never touched cost nothing
    try:
        inputs, outputs = zero_table(words, columns), zero_table(words, columns)
    except OSError:
        pytest.skip("needs 16 GB of address space")
    inputs[-1] = 1
    samples = Samples(*(np.array(i, np.int32) for i in ([[words - 1]], [words - 2], [[words - 3]])))
    cpu.update(inputs, outputs, samples, 1.0)
    np.testing.assert_allclose(outputs[-3:, 0], [-0.5, 0.5, 0], atol=1e-5)


def test_the_reference_descends_the_gradient_of_its_loss():
    tables, samples = random_case(3, words=6, count=1, seed=2)
    assert (samples.contexts != NO_WORD).sum() > 1
    moved, nudge = tables.copy(), 1e-6
    reference.update(*moved, samples, nudge)
    for place in np.ndindex(tables.shape):
        shift = np.zeros_like(tables)
        shift[place] = nudge
        up, down = (reference.update(*(tables + s), samples, 0).loss for s in (shift, -shift))
        assert (tables - moved)[place] / nudge == pytest.approx((up - down) / (2 * nudge), abs=1e-4)


def test_an_id_outside_the_tables_is_refused():
    _, samples = random_case(16, words=50)
    with pytest.raises(ValueError, match="outside"):
        cpu.update(zero_table(5, 16), zero_table(5, 16), samples, 0.05)
