"""The messages of the merge on a device. tests/behaviour runs that merge on two ranks."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mindvec.backends.graph_mode.device_merger import message_sizes, messages

ON_A_DEVICE = """
import mindspore as ms, mindvec
from mindvec.backends.graph_mode.tables import ParameterTables
from mindvec.distributed.ranks import Ranks
ms.set_context(mode=ms.GRAPH_MODE)
tables = ParameterTables(mindvec.SkipGram(9, 4), on_host=False)
merger = tables.merger(Ranks(), 0.5)
tables.write("output_table", slice(1, 3), tables.read("output_table", slice(1, 3)) + 1)
merger.merge({"output_table": 2})
print(tables.read("output_table", slice(0, 3))[:, 0].tolist())
"""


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
