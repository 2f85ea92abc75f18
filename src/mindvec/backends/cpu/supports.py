"""What the CPU back end can train."""

from mindvec.settings.supports import Limits, Supports

SUPPORTS = Supports(
    name="cpu",
    title="the CPU kernel",
    engine="fused",
    devices=("CPU",),
    features=(
        *("model skipgram", "model cbow", "loss negative_sampling", "optimizer sgd", "subwords"),
        *("model joint", "label_smoothing", "pre_trained", "l2sp", "freeze"),
        *("loss hierarchical_softmax", "window_mode causal"),
    ),
    repeats="in lockstep",
    # Within these, values stay in the range of an int16, and updates above its resolution.
    int16=Limits(
        {"emb_size": (32, 512), "lr": (0.02, 0.1), "neg_sample_num": (1, 25), "power": (0, 2)},
        without=("decay_step", "pre_trained", "loss hierarchical_softmax"),
    ),
    # A weight in a band's products is a byte, so a center can have only so many outputs.
    bands=Limits(
        {"window_size": (1, 10), "neg_sample_num": (1, 10)},
        without=("model cbow", "model joint", "subwords", "label_smoothing"),
    ),
    own_negatives=Limits(
        without=("model cbow", "model joint", "subwords", "label_smoothing", "l2sp", "freeze")
    ),
    # About a tenth of a second, beside a millisecond that MindSpore spends on any step.
    blocks_per_step=lambda threads: 16 * threads,
)
