"""The table of losses, and the models' limits. Settings are checked against these."""

from __future__ import annotations

from typing import NamedTuple


class Loss(NamedTuple):
    cell: str  # its class in model/objectives.py
    terms: tuple[str, ...]  # what the cell sums, in its order
    is_ranking: bool = False  # it compares cosines, and has no labels and no probabilities
    has_kernel: bool = False  # the fused engine can train it
    lr: float | None = None  # the default, if that of negative sampling does not suit it
    has_tree: bool = False  # its output rows belong to the nodes of a Huffman tree, not to words


LOSSES = {
    "negative_sampling": Loss("SharedNegatives", ("negative_sampling",), has_kernel=True),
    "hinge": Loss("Hinge", ("hinge",), is_ranking=True),
    "global_hinge": Loss("GlobalHinge", ("local_centers", "local_negatives"), is_ranking=True),
    "softmax": Loss("Softmax", ("softmax",)),
    "hierarchical_softmax": Loss(
        "HierarchicalSoftmax", ("hierarchical_softmax",), has_kernel=True, lr=0.05, has_tree=True
    ),
}

PAIR_LOSSES = "softmax", "hinge", "global_hinge"
"""These can take a batch's other answers as their negatives."""

SOFTMAX_TERMS = ("softmax", "hierarchical_softmax", "distillation")
"""These are in nats, and are also reported in bits and as perplexity."""

MAX_SOFTMAX_WORDS = 100_000
MAX_NGRAM = 20


def is_plain_sampling(loss: str, teacher: str | None) -> bool:
    """Whether the objective is negative sampling alone, which the graph engine trains in panels."""
    return loss == "negative_sampling" and not teacher
