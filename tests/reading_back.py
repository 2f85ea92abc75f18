"""What training would see of a corpus."""

import io

import numpy as np

from mindvec.corpus.scan import ScannedText
from mindvec.corpus.sources import open_source


def lines_of(corpus, min_count=1, limits=None, **reading):
    text = ScannedText(open_source(corpus, **reading), min_count, io.BytesIO(), limits)
    words = [*text.vocabulary.words, "\n"]
    stream = " ".join(words[i] for i in np.concatenate(list(text.ids())))
    return [line.split() for line in stream.split("\n")[:-1]]
