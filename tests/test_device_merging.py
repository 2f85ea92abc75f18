"""The compiled merge of ranks on devices, run on CPU."""

import json
from functools import partial

import merging_rank
import mindspore as ms
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from merging_rank import BOOST, DIMENSIONS, WORDS, tables_after_each_merge
from operators import compiled_operators, is_portable
from planted import topic_purity
from rank_processes import run_on_two_ranks
from test_ranks import on_ranks

import mindvec
from mindvec.backends.cpu.tables import FloatTables
from mindvec.backends.graph.device_merger import MergeRows, message_sizes, messages
from mindvec.distributed.merging import merged_change

ON_A_DEVICE = """
import mindspore as ms, mindvec
from mindvec.backends.graph.tables import ParameterTables
from mindvec.distributed.ranks import Ranks
ms.set_context(mode=ms.GRAPH_MODE)
tables = ParameterTables(mindvec.SkipGram(9, 4), on_host=False)
merge = tables.merger(Ranks(), 0.5)
tables.write("output_table", slice(1, 3), tables.read("output_table", slice(1, 3)) + 1)
merge({"output_table": 2})
print(tables.read("output_table", slice(0, 3))[:, 0].tolist())
"""


@pytest.fixture(scope="module")
def two_ranks(tmp_path_factory):
    return run_on_two_ranks([merging_rank.__file__], tmp_path_factory)


def test_two_real_ranks_merge_by_the_numpy_rule(two_ranks):
    layouts = mindvec.SkipGram(WORDS, DIMENSIONS).layouts

    def on_the_host(ranks):
        tables = FloatTables(layouts, DIMENSIONS)
        tables.randomize(1)
        tables.start_merging()
        combine = partial(merged_change, ranks=ranks, boost=BOOST, rounded=False)
        merge = partial(tables.merge, combine=combine, most=99)
        return tables_after_each_merge(tables, merge, ranks.rank)

    found = np.array([np.load(folder / "found.npz")["merged"] for folder in two_ranks])
    np.testing.assert_allclose(found, on_ranks(2, on_the_host), atol=1e-5, equal_nan=False)
    np.testing.assert_array_equal(found[0, -1], found[1, -1])


def test_a_run_that_merges_so_ends_alike_on_both_ranks(two_ranks):
    np.testing.assert_array_equal(*(np.load(f / "found.npz")["vectors"] for f in two_ranks))
    assert topic_purity(mindvec.load(two_ranks[0] / "run")) > 0.9
    metrics = json.loads((two_ranks[0] / "run/metrics.json").read_text())
    assert metrics["merged_bytes"] == metrics["merges"] * 2 * 96 * (16 + 1) * 4 > 0


def test_the_cell_has_static_shapes_and_operators_for_every_device():
    ms.set_context(mode=ms.GRAPH_MODE)
    table, agreed = (ms.Parameter(np.ones((9, 4), np.float32), name) for name in "ab")
    inputs = ms.Tensor(1, ms.int32), ms.Tensor(np.ones((5, 1), bool))
    names, shapes = compiled_operators(MergeRows(table, agreed, 5, 1, 1.4), *inputs)
    assert "ScatterUpdate" in names
    assert [name for name in names | {"AllReduce"} if not is_portable(name)] == []
    assert all(size >= 0 for shape in shapes for size in shape)


@given(st.integers(1, 10**7), st.integers(1, 1000), st.floats(0, 1))
def test_messages_of_few_sizes_cover_the_rows_due_with_little_to_spare(rows, columns, share):
    sizes, count = message_sizes(rows, columns), round(share * rows)
    sent = list(messages(count, sizes))
    ends = np.cumsum([0, *(size for _, size in sent)]).tolist()
    assert [first for first, _ in sent] == ends[:-1]
    assert count <= ends[-1] <= 2 * count + sizes[-1]
    assert len(sizes) <= 3
    assert max(sizes) <= rows


def test_a_merge_prints_no_false_import_error(python):
    result = python("-c", ON_A_DEVICE)
    assert (result.stdout.strip(), result.stderr) == ("[0.0, 0.5, 1.0]", "")
