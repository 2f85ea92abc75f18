"""Prints findings under float16 products as JSON. It changes MindSpore for its whole process."""

import json
import sys
from pathlib import Path

import mindspore as ms
from test_graph_cells import batch_for, model_and_tables, some_samples

from mindvec import Config
from mindvec.backends.findings import relative_error
from mindvec.backends.graph.check import check_loss, check_steps
from mindvec.backends.graph.sparse_step import SparseStep
from mindvec.backends.reference.skipgram import batch_update
from mindvec.cli.trial_runs import trial_run

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from float16_products import imitate_ascend_910


def error_at_a_tiny_rate():
    (model, tables), samples = model_and_tables(0.01), some_samples()
    step, start = SparseStep(model, "Ascend"), tables.copy()
    step(*batch_for(step, samples)[:-1], ms.Tensor([1e-4, 1e-4], ms.float32))
    batch_update(*tables, samples, 1e-4)
    return relative_error(list(model.tables().values()) - start, tables - start)


ms.set_context(mode=ms.GRAPH_MODE)
imitate_ascend_910()
graph = Config(device_target="CPU", engine="graph")
features = "model skipgram", "optimizer adam", "loss hinge"
found = {
    "steps": [f.error for f in (*check_steps("Ascend"), check_loss(Config(loss="hinge")))],
    "tiny rate": error_at_a_tiny_rate(),
    "runs": [f.passed for name in features for f in trial_run(graph, name, "")],
}
print(json.dumps(found))
