"""The Tables interface, on each of its implementations."""

from functools import partial

import numpy as np
import pytest

from mindvec import SkipGram
from mindvec.backends import host_merger
from mindvec.backends.cpu.tables import FloatTables, Int16Tables
from mindvec.backends.cuda.binding import GpuModel, Shape
from mindvec.backends.cuda.staleness import RateCaps
from mindvec.backends.cuda.tables import GpuTables
from mindvec.backends.graph_mode.tables import ParameterTables
from mindvec.distributed.merging import caught_up
from mindvec.distributed.ranks import Ranks
from mindvec.kernels.sampling import Sampling
from mindvec.model.table_layout import TableLayout

WORDS, DIMENSIONS, STEP = 6, 3, 1 / 4096
ALL = slice(0, WORDS)
EIGHT_THAT_AGREE = 0, 8, lambda values: 8 * values


@pytest.fixture(
    params=["float32", "int16", "gpu", "parameters on the host", "parameters on a device"]
)
def tables(request, folder):
    model = SkipGram(WORDS, DIMENSIONS, seed=7)
    if request.param.startswith("parameters"):
        yield ParameterTables(model, on_host=request.param.endswith("host"))
        return
    options = {"sample": 0, "ns_exponent": 1, "seed": 1, "window": 1, "negatives": 1}
    sampling = Sampling.from_counts(np.ones(WORDS, np.int64), **options)
    with GpuModel(0, sampling, RateCaps.uncapped(WORDS, 1), Shape(16, 8, 0, 0)) as gpu:
        kind = {
            "float32": FloatTables,
            "int16": partial(Int16Tables, scale=4096),
            "gpu": partial(GpuTables, gpu=gpu),
        }
        tables = kind[request.param](model.layouts, DIMENSIONS)
        tables.randomize(7)
        yield tables


def test_all_start_as_the_cell_does(tables):
    for name, expected in SkipGram(WORDS, DIMENSIONS, seed=7).tables().items():
        np.testing.assert_allclose(
            tables.snapshot()[name], expected, atol=STEP / 2, equal_nan=False
        )


def test_large_tables_start_as_one_stream_of_random_numbers_whatever_their_chunks():
    rows, dimensions = 800_001, 3  # chunks of an odd number of values
    tables = Int16Tables([TableLayout(name, rows, 0.5) for name in "ab"], dimensions, 4096)
    tables.randomize(7)
    stream = np.random.default_rng(7).random((2 * rows, dimensions), np.float32)
    found = np.vstack(list(tables.snapshot().values()))
    assert np.array_equal(found, np.rint((stream - 0.5) * 4096) / 4096)


def test_only_the_rows_named_are_written_and_a_copied_snapshot_stays(tables):
    before, values = tables.snapshot({}), np.float32([[1, 2, 3], [4, 5, 6]])
    tables.write("output_table", slice(3, 5), values)
    assert not before["output_table"].any()
    np.testing.assert_array_equal(
        tables.read("output_table", ALL), np.pad(values, [(3, 1), (0, 0)])
    )
    np.testing.assert_array_equal(tables.read("output_table", slice(4, 5)), values[1:])
    np.testing.assert_array_equal(tables.read("input_table", ALL), before["input_table"])


def merger_of(tables):
    """Returns the merger on the host, also for a device's tables."""
    all_rows = {"input_table": WORDS, "output_table": WORDS}
    return host_merger.HostMerger(tables, all_rows, Ranks(*EIGHT_THAT_AGREE), 1.4)


@pytest.mark.parametrize("rows_per_message", [1, 3, 1000])
def test_only_the_rows_due_are_merged(tables, monkeypatch, rows_per_message):
    monkeypatch.setattr(host_merger, "_VALUES_AT_ONCE", rows_per_message * DIMENSIONS)
    start, merger = tables.snapshot({})["input_table"], merger_of(tables)
    tables.write("input_table", ALL, start + 1)
    tables.write("output_table", ALL, np.full_like(start, 2))
    merger.merge({"input_table": 4, "output_table": 5})
    np.testing.assert_allclose(tables.read("output_table", ALL)[:, 0], [2.8] * 5 + [2], 0.03)
    moved = tables.read("input_table", ALL) - start
    np.testing.assert_allclose(moved[:, 0], [1.4] * 4 + [1, 1], 0.03)


def test_a_late_merge_keeps_what_was_learned_meanwhile(tables):
    def write(values):
        tables.write("output_table", ALL, np.float32(values))

    merger, sent = merger_of(tables), np.float32([[1, 0, 0]] * WORDS)
    write(sent)
    merger.start({"output_table": 4})
    since = [[0, 0, 0], [0, 1, 0], [0.5, 0, 0], [-0.5, 0, 1], [0, 1, 0], [0, 0, 0]]
    write(own := sent + np.float32(since))
    merger.finish()
    expected = np.vstack([caught_up(own, sent, 1.4 * sent)[:4], own[4:]])
    np.testing.assert_allclose(tables.read("output_table", ALL), expected, atol=0.04)
    np.testing.assert_allclose(expected[:3], [[1.4, 0, 0], [1.4, 1, 0], [1.4556, 0, 0]], 1e-4)


def test_a_merge_leaves_nothing_that_a_checkpoint_would_lack(tables):
    merger, merged = merger_of(tables), []
    tables.write("output_table", ALL, np.full((WORDS, DIMENSIONS), 3 * STEP, np.float32))
    for _ in range(2):
        merger.merge({"output_table": WORDS})
        merged.append(tables.snapshot({})["output_table"])
    assert (merged[0] > 3.5 * STEP).all()
    np.testing.assert_array_equal(*merged)


def test_int16_keeps_values_beyond_its_range_at_the_limit():
    tables = Int16Tables(SkipGram(1, 2).layouts, 2, 4096)
    tables.write("input_table", slice(0, 1), np.float32([[100, -100]]))
    np.testing.assert_array_equal(tables.read("input_table", slice(0, 1)), [[8 - STEP, -8]])
