"""recommender.safetensors, which holds the recommender of items or the link model of a graph."""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import Any

from mindvec.io.tensor_file import Arrays, reading_tensors, write_tensors
from mindvec.recommend.links import LinkModel
from mindvec.recommend.recommender import Recommender

RECOMMENDER_VERSION = 2

AnyRecommender = Recommender | LinkModel


def from_stored(description: dict[str, Any], arrays: Arrays) -> AnyRecommender:
    kind = LinkModel if description.get("kind") == "links" else Recommender
    return kind.from_stored(description, arrays)


def write_recommender(recommender: AnyRecommender, path: Path) -> None:
    write_tensors(path, "recommender", RECOMMENDER_VERSION, *recommender.stored())


def read_recommender(path: Path) -> AnyRecommender:
    with reading_tensors(path, "recommender", RECOMMENDER_VERSION, checks_lazily=True) as stored:
        return from_stored(*stored)


def checksum_of(items: list[str]) -> int:
    return zlib.crc32("\n".join(items).encode())


def suits(recommender: AnyRecommender, items: list[str], dimensions: int, is_whole: bool) -> bool:
    """Tells whether these are the run's items and dimensions, or unless `is_whole` a part."""
    rows, columns = recommender.outputs.shape
    if dimensions != columns or len(items) > rows:
        return False
    return not is_whole or recommender.items_checksum in (None, checksum_of(items))
