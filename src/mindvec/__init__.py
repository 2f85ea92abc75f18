"""word2vec on MindSpore. Each name loads on first use, so using vectors never imports MindSpore."""

import importlib
from typing import TYPE_CHECKING, Any

from mindvec.installation import naming_missing_packages, require_full_package

if TYPE_CHECKING:
    from mindvec.errors import InputError, MindvecError
    from mindvec.inputs.text.controller import DataController
    from mindvec.model.skipgram import SkipGram
    from mindvec.settings.config import Config
    from mindvec.training.job import train
    from mindvec.training.schedule import poly_decay_lr
    from mindvec.vectors.alignment import align
    from mindvec.vectors.exporting import export
    from mindvec.vectors.loading import load
    from mindvec.vectors.neighbour_index import NeighbourIndex
    from mindvec.vectors.text_encoder import TextEncoder
    from mindvec.vectors.word_vectors import WordVectors

__version__ = "0.2.0"  # of both wheels

__all__ = [
    "Config",
    "DataController",
    "InputError",
    "MindvecError",
    "NeighbourIndex",
    "SkipGram",
    "TextEncoder",
    "WordVectors",
    "align",
    "export",
    "load",
    "poly_decay_lr",
    "train",
]

_HOMES = {
    "Config": "settings.config",
    "DataController": "inputs.text.controller",
    "InputError": "errors",
    "MindvecError": "errors",
    "NeighbourIndex": "vectors.neighbour_index",
    "SkipGram": "model.skipgram",
    "TextEncoder": "vectors.text_encoder",
    "WordVectors": "vectors.word_vectors",
    "align": "vectors.alignment",
    "export": "vectors.exporting",
    "load": "vectors.loading",
    "poly_decay_lr": "training.schedule",
    "train": "training.job",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mindvec' has no attribute {name!r}")
    if name == "train":
        require_full_package("mindvec.train")
    with naming_missing_packages(f"mindvec.{name}"):
        return getattr(importlib.import_module(f"mindvec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
