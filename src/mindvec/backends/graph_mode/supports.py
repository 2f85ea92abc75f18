"""What the graph back end can train."""

from mindvec.settings.losses import LOSSES
from mindvec.settings.supports import Supports

SUPPORTS = Supports(
    name="graph_mode",
    title="the graph engine",
    engine="graph",
    devices=("Ascend", "GPU", "CPU"),
    features=(
        *("model skipgram", "model cbow", "model joint", *(f"loss {name}" for name in LOSSES)),
        *("optimizer sgd", "optimizer adam", "subwords", "label_smoothing"),
        *("pre_trained", "l2sp", "freeze", "teacher", "samples", "window_mode causal", "pairs"),
    ),
    repeats="on one thread",
)
