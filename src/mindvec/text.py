"""Lets pickled vectors of earlier releases find their phrases, which were in `mindvec.text`."""

import sys

from mindvec.corpus import phrases

sys.modules[f"{__name__}.phrases"] = phrases
