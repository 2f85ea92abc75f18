"""An approximate index of nearest neighbours, built with faiss.

k-means sorts the unit rows into lists, and each row is kept as a code of 4 bits for 2 dimensions.
A query scans the codes of the nearest lists, and the best candidates get their exact cosines.
"""

from __future__ import annotations

import math
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mindvec.errors import InputError
from mindvec.io.files import user_path
from mindvec.io.tensor_file import reading_tensors, write_tensors
from mindvec.io.writing import make_folder
from mindvec.kernels.layout import Floats
from mindvec.progress import notice
from mindvec.search.exact import nearest_rows, unit_rows
from mindvec.search.scaled_rows import ScaledRows, Table, row_chunks, unit_table

if TYPE_CHECKING:
    from mindvec.vectors.word_vectors import WordVectors

INDEX_VERSION = 1

_STALE = "it was built from other vectors. Build it again"
_FEWEST_ROWS = 1000  # k-means needs examples, and exact search of fewer rows is as fast
_EXAMPLES_PER_LIST = 40
_ROWS_AT_ONCE = 1 << 15
_TRIAL_QUERIES, _TRIAL_NEIGHBOURS = 500, 10
_MOST_CANDIDATES = 256


@dataclass(eq=False)
class NeighbourIndex:
    """An approximate index, for the `indexer` of `most_similar` or `neighbours`.

    It holds no copy of the vectors.
    """

    table: Table = field(repr=False)
    fingerprint: list[int]  # the shape and checksum of the table that was indexed
    lists: Any  # the faiss index
    probes: int = 1  # how many lists a query scans
    candidates: int = 4  # how many rows get exact cosines, for each wanted neighbour
    recall: float = 0  # the share of the ten nearest neighbours that was found in the trial

    @classmethod
    def build(cls, vectors: WordVectors, recall: float = 0.96) -> NeighbourIndex:
        """Builds an index that finds the share `recall` of a word's ten nearest neighbours."""
        faiss, unit = _faiss(), unit_table(vectors.table)
        if not 0 < recall < 1:
            raise InputError(f"recall must be above 0 and below 1, not {recall}")
        if len(unit) < _FEWEST_ROWS:
            raise InputError(
                f"an index needs {_FEWEST_ROWS:,} words. With fewer words, search without an index"
            )
        if not unit.scales.all() or not np.isfinite(unit.scales).all():
            raise InputError("an index needs vectors whose values are all finite")
        count = min(4 * math.isqrt(len(unit)), len(unit) // _EXAMPLES_PER_LIST)
        pairs, generator = (vectors.dimensions + 1) // 2, np.random.default_rng(0)
        lists = faiss.index_factory(
            2 * pairs, f"IVF{count},PQ{pairs}x4fsr", faiss.METRIC_INNER_PRODUCT
        )
        examples = generator.choice(len(unit), count * _EXAMPLES_PER_LIST, replace=False)
        lists.train(_in_pairs(unit[examples]))
        for first in range(0, len(unit), _ROWS_AT_ONCE):
            lists.add(_in_pairs(unit[first : first + _ROWS_AT_ONCE]))
        index = cls(vectors.table, _fingerprint(vectors.table), lists)
        index._tune(unit, recall, generator)
        return index

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the index as one file, without the vectors."""
        path, content = user_path(path), _faiss().serialize_index(self.lists)
        description = {name: getattr(self, name) for name in ("probes", "candidates", "recall")}
        description |= {"vectors": self.fingerprint, "checksum": zlib.crc32(content)}
        make_folder(path.parent)
        write_tensors(path, "index", INDEX_VERSION, description, {"faiss": content})

    @classmethod
    def load(cls, path: str | os.PathLike[str], vectors: WordVectors) -> NeighbourIndex:
        """Opens a saved index, and refuses one that was built from other vectors."""
        faiss = _faiss()
        with reading_tensors(user_path(path), "index", INDEX_VERSION) as (description, arrays):
            if description["vectors"] != _fingerprint(vectors.table):
                raise ValueError(_STALE)
            if description["checksum"] != zlib.crc32(arrays["faiss"].data):
                raise ValueError("the file is damaged: its checksum is wrong")
            try:
                lists = faiss.deserialize_index(arrays["faiss"])
            except RuntimeError as error:
                raise ValueError(f"faiss refuses it. Build it again ({error})") from None
            settings = (description[name] for name in ("probes", "candidates", "recall"))
            return cls(vectors.table, description["vectors"], lists, *settings)

    def require_built_from(self, table: Table) -> None:
        if table is not self.table:
            if _fingerprint(table) != self.fingerprint:
                raise InputError(f"cannot use the index: {_STALE}")
            self.table = table

    def nearest_rows(
        self, queries: Floats, count: int
    ) -> Iterator[tuple[NDArray[np.int64], Floats]]:
        """Yields each query's nearest rows and their exact cosines. Ties go by row."""
        queries, wanted = unit_rows(queries), self.candidates * max(count, _TRIAL_NEIGHBOURS)
        settings = _faiss().SearchParametersIVF(nprobe=self.probes)
        _, found = self.lists.search(
            _in_pairs(queries), min(wanted, len(self.table)), params=settings
        )
        for query, candidates in zip(queries, found, strict=True):
            rows = np.sort(candidates[candidates >= 0])
            if len(rows) < min(count, len(self.table)):  # the scanned lists are too short
                exact_rows, exact = nearest_rows(query[None], unit_table(self.table), count)
                yield exact_rows[0], exact[0]
                continue
            cosines = unit_rows(self.table[rows]) @ query
            best = np.argsort(-cosines, kind="stable")[:count]
            yield rows[best], cosines[best]

    def _tune(self, unit: ScaledRows, wanted: float, generator: np.random.Generator) -> None:
        """Raises `candidates` and `probes` until random and frequent words reach the recall."""
        ends = len(unit), max(len(unit) // 20, _TRIAL_QUERIES)
        asked = np.concatenate([generator.choice(n, _TRIAL_QUERIES, replace=False) for n in ends])
        queries, count = unit[asked], _TRIAL_NEIGHBOURS + 1  # a word is its own nearest
        least = nearest_rows(queries, unit, count)[1][:, -1] - 1e-6  # a tie counts as found

        def recall() -> float:
            found = zip(self.nearest_rows(queries, count), least, strict=True)
            hits = np.array([np.count_nonzero(cosines >= bound) for (_, cosines), bound in found])
            return float(hits.reshape(2, -1).mean(axis=1).min() - 1) / _TRIAL_NEIGHBOURS

        # First the candidates, with all lists scanned. They may cause a third of the misses.
        self.probes = self.lists.nlist
        while recall() < 1 - (1 - wanted) / 3 and self.candidates < _MOST_CANDIDATES:
            self.candidates *= 2
        self.probes = 4
        while (found := recall()) < wanted and self.probes < self.lists.nlist:
            self.probes = min(math.ceil(self.probes * 1.25), self.lists.nlist)
        self.recall = found
        if found < wanted:
            notice(f"Warning: the index finds only {found:.1%} of the nearest words")


def _in_pairs(rows: Floats) -> Floats:
    """Pads the rows to an even width, because each code stands for two dimensions."""
    return np.pad(rows, ((0, 0), (0, 1))) if rows.shape[1] % 2 else rows


def _fingerprint(table: Table) -> list[int]:
    checksum = 0
    for chunk in row_chunks(table):
        checksum = zlib.crc32(table[chunk].data, checksum)
    return [*table.shape, checksum]


def _faiss() -> Any:
    try:
        import faiss
    except ImportError:
        raise InputError(
            "an index needs faiss. Run `pip install faiss-cpu`, or install the extra `index`"
        ) from None
    return faiss
