"""`Pooling`: the weights with which a model that was trained on pairs sums a text's words."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mindvec.io.json_arrays import as_json, from_json
from mindvec.io.tensor_file import Arrays, reading_tensors, write_tensors
from mindvec.kernels.layout import Floats, Ids

FILE_NAME = "pooling.safetensors"
POOLING_VERSION = 1


class Pooling(NamedTuple):
    weights: Floats  # of each word's vector. A word with a weight of 0 counts as unknown
    unknown: float  # of the unit vector of a word that has no row

    def of_rows(self, rows: slice | list[int]) -> Pooling:
        return self._replace(weights=self.weights[rows])

    def with_likes(self, likes: list[Ids]) -> Pooling:
        """Adds a word for each list of rows, with their mean weight."""
        added = np.array([self.weights[rows].mean() for rows in likes], np.float32)
        return self._replace(weights=np.append(self.weights, added))

    def to_stored(self) -> tuple[dict[str, Any], Arrays]:
        return {"unknown": self.unknown}, {"weights": self.weights}

    @classmethod
    def from_stored(cls, description: dict[str, Any], arrays: Arrays) -> Pooling:
        weights, unknown = np.asarray(arrays["weights"], np.float32), float(description["unknown"])
        if weights.ndim != 1 or not np.isfinite(weights.sum() + unknown):
            raise ValueError("its pooling weights are not a list of finite numbers")
        return cls(weights, unknown)

    def write(self, path: Path, words: list[str]) -> None:
        description, arrays = self.to_stored()
        arrays["words"] = as_json(words)
        write_tensors(path, "pooling", POOLING_VERSION, description, arrays)

    @classmethod
    def read(cls, path: Path) -> Callable[[list[str]], Pooling]:
        """Returns a function from words to their weights, as vectors.txt may have been edited."""
        with reading_tensors(path, "pooling", POOLING_VERSION) as (description, arrays):
            stored = cls.from_stored(description, arrays)
            by_word = dict(zip(from_json(arrays["words"]), stored.weights.tolist(), strict=True))
        return lambda words: cls(np.array([by_word.get(w, 0) for w in words], "f4"), stored.unknown)
