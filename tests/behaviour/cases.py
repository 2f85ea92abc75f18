"""Every back end and number format with every feature that it declares, and a corpus for them.

Settings that a case does not name keep the defaults of a large corpus: 128 dimensions, subsampling
at 1e-4 and five epochs.
The corpus has Zipfian counts, stop words and several blocks.
"""

from typing import NamedTuple

import numpy as np
from device_under_test import DEVICE
from planted import prose_lines, topic_lines

import mindvec
from mindvec.backends.declared import BACKENDS

LINES = prose_lines(250, length=200, topics=4, words_per_topic=12, on_topic=0.8)
EARLIER = "earlier.txt"
# So few pairs that none is held out.
PAIRS = [(" ".join(line[:3]), " ".join(line[3:])) for line in topic_lines(350, 7)]

FEATURES = {
    "model skipgram": {},
    "model cbow": {"model": "cbow"},
    "model joint": {"model": "joint"},
    "subwords": {"subwords": True},
    "label_smoothing": {"label_smoothing": 0.1},
    "pre_trained": {"pre_trained": EARLIER},
    "l2sp": {"pre_trained": EARLIER, "l2sp": 30},
    "freeze": {"pre_trained": EARLIER, "freeze": True},
    "teacher": {"teacher": EARLIER},
    "samples": {"samples": True},
    "window_mode causal": {"window_mode": "causal"},
    "pairs": {"pairs": PAIRS, "subwords": False, "emb_size": 32, "lr": 0.5},
    "optimizer adam": {"optimizer": "adam", "batch_size": 1024, "lr": 0.01},
    "loss hinge": {"loss": "hinge"},
    "loss global_hinge": {"loss": "global_hinge"},
    "loss softmax": {"loss": "softmax"},
    "loss hierarchical_softmax": {"loss": "hierarchical_softmax"},
}
SAME_AS_SKIPGRAM = {"loss negative_sampling", "optimizer sgd"}


class Case(NamedTuple):
    backend: object
    number_format: str
    feature: str

    def __str__(self):
        return f"{self.backend.name}-{self.number_format}-{self.feature.split()[-1]}"

    @property
    def corpus(self):
        return None if self.feature == "pairs" else LINES

    @property
    def settings(self):
        """Int16 is not asked for, since it must be the default wherever it is declared."""
        device = DEVICE if DEVICE in self.backend.devices else "GPU"
        floats = {"fixed_point": False} if self.number_format == "float32" else {}
        where = {"device_target": device, "engine": self.backend.engine}
        return where | {"sample": 1e-4} | floats | FEATURES[self.feature]


def _cases(declared):
    return [
        Case(backend, number_format, feature)
        for backend in BACKENDS
        for number_format in ["float32", *["int16"] * bool(backend.int16)]
        for feature in sorted({*FEATURES, *backend.features} - SAME_AS_SKIPGRAM)
        if (feature in backend.features) == declared
        and (DEVICE == "CPU" or DEVICE in backend.devices)
        and (
            number_format == "float32"
            or not {feature, *FEATURES[feature]} & {*backend.int16.without}
        )
    ]


DECLARED, UNDECLARED = _cases(True), _cases(False)

# All of the graph engine's cases run on two NPUs. On CPU ranks only these differ in kind.
_ON_CPU_RANKS = "model joint", "subwords", "optimizer adam", "loss global_hinge", "pairs"
ON_TWO_RANKS = [
    case
    for case in DECLARED
    if DEVICE != "CPU" or case.backend.name != "graph_mode" or case.feature in _ON_CPU_RANKS
]


def write_earlier_vectors(folder):
    """Only a third of each topic's words have one, so the others must be learned."""
    generator = np.random.default_rng(0)
    words = [f"t{topic}w{word}" for topic in range(4) for word in (0, 3, 6, 9)]
    words[-1] = "t3w99"  # which the text lacks
    rows = (
        np.repeat(generator.normal(size=(4, 128)), 4, axis=0) + generator.normal(size=(16, 128)) / 3
    )
    mindvec.export(mindvec.WordVectors(words, np.float32(rows / 8)), folder / EARLIER)
