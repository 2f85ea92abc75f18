"""What ranking items needs besides their vectors, and its stored form."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from mindvec.io.tensor_file import Arrays
from mindvec.kernels.layout import Floats, Ids
from mindvec.recommend.blend import COUNTING, Blend
from mindvec.recommend.item_counts import COLUMNS, ItemCounts
from mindvec.recommend.sparse_rows import require_possible_rows
from mindvec.search.scaled_rows import Table, top_of, unit_table, with_means

FILE_NAME = "recommender.safetensors"
BLENDS = "for_one_item", "for_history"


@dataclass(frozen=True, eq=False)
class Recommender:
    """Items are the rows of the vectors."""

    outputs: Table
    offset: Floats  # what centering subtracted from the vectors
    counts: ItemCounts
    noise_exponent: float = 0  # negative sampling learns odds against counts to this power
    for_one_item: Blend = COUNTING
    for_history: Blend = COUNTING
    items_checksum: int | None = None  # ties the rows to the order of the vectors' words
    has_unit_queries: bool = False  # with unit `outputs`, their products are cosines

    @classmethod
    def from_vectors_alone(cls, matrix: Table) -> Recommender:
        """Scores items by their cosines. By convention, earlier rows are more frequent items."""
        counts = ItemCounts.empty(len(matrix))._replace(events=np.arange(len(matrix), 0, -1))
        offset, blend = np.zeros(matrix.shape[1], np.float32), Blend({"recent": 1}, False, True)
        return cls(unit_table(matrix), offset, counts, 0, blend, blend, has_unit_queries=True)

    def with_likes(self, rows: int, likes: list[Ids]) -> Recommender:
        """Keeps the first `rows` items, and adds for each list an item that is like its items."""
        counts, numbers = self.counts, np.arange(len(self.outputs))
        if rows < len(numbers):
            counts = counts.renumbered(np.where(numbers < rows, numbers, -1), rows)
        outputs = with_means(top_of(self.outputs, rows), likes)
        return replace(self, outputs=outputs, counts=counts.with_likes(likes), items_checksum=None)

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns a description for JSON, and the arrays."""
        blends = {name: asdict(getattr(self, name)) for name in BLENDS}
        numbers = {"noise_exponent": self.noise_exponent, "items_checksum": self.items_checksum}
        arrays = {"outputs": self.outputs, "offset": self.offset}
        return {"kind": "items"} | blends | numbers, arrays | self.counts._asdict()

    @classmethod
    def from_stored(cls, description: dict[str, Any], arrays: Arrays) -> Recommender:
        if "kind" not in description:
            description, arrays = _from_version_1(description, arrays)
        outputs, offset = arrays["outputs"], arrays["offset"]
        counts = ItemCounts(*(arrays[name] for name in ItemCounts._fields))
        items, entries = len(counts.starts) - 1, len(counts.neighbours)
        shapes = [own.shape for own in (outputs, *counts[:3], counts.pairs)]
        tables = [(rows, len(COLUMNS)) for rows in (items, entries)]
        if shapes != [(items, len(offset)), (items,), (items,), *tables]:
            raise ValueError("the sizes of its arrays disagree")
        one, many = (Blend(**description[name]) for name in BLENDS)
        exponent, checksum = description["noise_exponent"], description.get("items_checksum")
        return cls(outputs, offset, counts, exponent, one, many, checksum)


def _from_version_1(description: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """Version 1 had only each item's shares of adjacent items, and a blend that scored all items.

    Its files may lack checksums, so impossible values are refused here.
    """
    events, starts, neighbours, shares = (
        np.asarray(arrays[name]) for name in ("counts", "starts", "neighbours", "shares")
    )
    require_possible_rows(starts, neighbours, len(events))
    are_possible = ((shares >= 0) & (shares <= 1)).all() and (events >= 0).all()
    outputs = arrays["outputs"]
    is_finite = not isinstance(outputs, np.ndarray) or np.isfinite(outputs.sum(axis=0)).all()
    if not (are_possible and is_finite and np.isfinite(arrays["offset"]).all()):
        raise ValueError("the file is damaged: it holds impossible values")
    # An event has about two adjacent items, one of which comes after it.
    totals = np.array([1, 2, 2], np.float32) * np.maximum(events, 1, dtype=np.float32)[:, None]
    pairs = totals.repeat(np.diff(starts), axis=0) * shares[:, None]
    counts = ItemCounts(events, np.zeros_like(events), totals, starts, neighbours, pairs)
    blends = {name: {"weights": description[name], "searches_all": True} for name in BLENDS}
    return description | blends, arrays | counts._asdict()
