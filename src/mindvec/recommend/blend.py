"""The blend: a weight for each score that an item has for a history. docs/items.md lists them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from mindvec.kernels.layout import Floats

Method = Literal["blend", "vectors", "counts", "popularity"]
_Chosen = TypeVar("_Chosen")

DECAYS = "newest", "recent", "lasting"
"""Three means of a history: its newest item, its last 8 items, and its last 50."""

VECTOR_SCORES = (*DECAYS, *(f"cosine_{decay}" for decay in DECAYS))
_ONE_HOP = [f"{column}_{decay}" for column in ("after", "near") for decay in DECAYS]
PAIR_SCORES = (*_ONE_HOP, "adjacent", *(f"two_hops_{name}" for name in _ONE_HOP))
ITEM_SCORES = "popularity", "popularity_squared", "popularity_by_length", "endings"
SEEN_SCORES = "seen", "times_seen", "just_seen", "seen_by_habit", "seen_by_length", "repeat"
SCORES = (*VECTOR_SCORES, *PAIR_SCORES, *ITEM_SCORES, *SEEN_SCORES)


@dataclass(frozen=True)
class Blend:
    weights: Mapping[str, float]  # by the names in SCORES; a score that is not named has 0
    may_repeat: bool = False  # whether the history's newest item may be recommended
    searches_all: bool = False  # whether the vectors of all items are searched for candidates

    def __post_init__(self) -> None:
        if unknown := self.weights.keys() - SCORES:
            raise ValueError(f"a blend has no score {min(unknown)!r}")

    @cached_property
    def array(self) -> Floats:
        return np.array([self.weights.get(name, 0) for name in SCORES], np.float32)

    @cached_property
    def uses_pairs(self) -> bool:
        return any(map(self.weights.get, PAIR_SCORES))

    @cached_property
    def uses_vectors(self) -> bool:
        return any(map(self.weights.get, VECTOR_SCORES))


_TIE_BREAK = {"popularity": 1e-6}
POPULARITY = Blend({"popularity": 1})
COUNTING = Blend({"adjacent": 1} | _TIE_BREAK)
BASELINES = {
    "adjacent counts": COUNTING,
    "adjacent counts without seen items": Blend({**COUNTING.weights, "seen": -100}),
    "recently seen items": Blend({"just_seen": 1} | _TIE_BREAK, may_repeat=True),
    "popularity": POPULARITY,
}


def chosen_by(method: str, choices: Mapping[str, _Chosen]) -> _Chosen:
    if method not in choices:
        raise ValueError(f"method must be one of {', '.join(choices)}, not {method!r}")
    return choices[method]
