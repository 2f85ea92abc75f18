"""WordVectors: words and their vectors, with similarity queries."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mindvec.data.seen.fingerprints import TrainingData
from mindvec.kernels.layout import Floats, Ids
from mindvec.progress import notice
from mindvec.recommend.links import LinkRanker
from mindvec.recommend.ranking import ItemRanker
from mindvec.recommend.recommender import Recommender
from mindvec.recommend.storage import AnyRecommender
from mindvec.search.exact import are_unit, is_vector, nearest_rows, unit_rows
from mindvec.search.scaled_rows import ScaledRows, Table, as_table, top_of, unit_table, zero_rows
from mindvec.text.keys import has_spaces, underscored, without_spaces
from mindvec.text.phrases import Phrases
from mindvec.text.tokenizers import split_as_trained, tokens_as_trained
from mindvec.vectors import model_file, recommending, sentences, spelling
from mindvec.vectors.neighbour_index import NeighbourIndex
from mindvec.vectors.pooling import Pooling
from mindvec.vectors.spelling import UnknownWordError as UnknownWordError
from mindvec.vectors.unseen_words import UnseenWords

Word = str | int | np.integer[Any]
"""An integer id stands for its decimal text."""

Query = Word | NDArray[Any]
"""A word, or a vector."""

Neighbours = list[tuple[str, float]]

_MADE_FROM_TABLE = "_unit", "_is_zero", "_recommender_by_cosine", "_unit_for_links", "_ranker"


class WordVectors:
    """Row i of `matrix` is the vector of `words[i]`.

    `tokenizer` and `phrases` split texts as in training. With `unseen`, a word that is not among
    `words` still has a vector, from its subwords. `recommender` ranks items or links.
    `pooling` has the weights with which a model that was trained on pairs sums a text.
    `table` holds the rows as they were stored, which may be float16 or int8.
    `read_sketch` returns a sample of the training data's fingerprints, which `save` stores.
    """

    pooling: Pooling | None = None
    _ranker: ItemRanker | LinkRanker | None = None

    def __init__(
        self,
        words: Iterable[Word],
        matrix: ArrayLike,
        tokenizer: str = "whitespace",
        *,
        phrases: Phrases | None = None,
        unseen: UnseenWords | None = None,
        recommender: AnyRecommender | None = None,
        pooling: Pooling | None = None,
        counts: ArrayLike | None = None,
        read_sketch: Callable[[], TrainingData | None] | None = None,
    ) -> None:
        self.words, self.tokenizer = _as_words(words), tokenizer
        self.phrases, self.unseen, self.recommender = phrases, unseen, recommender
        self.counts = None if counts is None else np.asarray(counts, np.int64)
        self.matrix, self.read_sketch, self.pooling = matrix, read_sketch, pooling
        if len(self.table.shape) != 2 or len(self.table) != len(self.words):
            raise ValueError(f"{len(self.words)} words need as many rows, not {self.table.shape}")

    @property
    def matrix(self) -> Floats:
        """All rows as a float32 array. Reading it converts a float16 or int8 table for good."""
        if isinstance(self.table, ScaledRows):
            self.matrix = self.table[:]
        return np.asarray(self.table)

    @matrix.setter
    def matrix(self, rows: ArrayLike) -> None:
        self.table: Table = as_table(rows)
        for name in _MADE_FROM_TABLE:
            vars(self).pop(name, None)

    @property
    def dimensions(self) -> int:
        """The number of values in each vector."""
        return int(self.table.shape[1])

    def __getstate__(self) -> dict[str, Any]:
        return {
            k: v
            for k, v in vars(self).items()
            if k not in ("_rows", "_respelled", "_unpadded", *_MADE_FROM_TABLE)
        }

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return self._row(_key(word)) is not None

    def __getitem__(self, words: Word | Sequence[Word]) -> Floats:
        """Returns a copy of a word's vector, or a matrix for a list of words."""
        if not isinstance(words, list | tuple | np.ndarray):
            return self._vector(words)  # type: ignore[arg-type]
        if self.unseen:
            return self._vectors(list(words))
        return np.asarray(self.table[list(map(self.index, words))])

    def __repr__(self) -> str:
        return f"<WordVectors: {len(self):,} words, {self.dimensions} dimensions>"

    def index(self, word: Word) -> int:
        """Returns the word's row number."""
        if (row := self._row(_key(word))) is None:
            raise UnknownWordError(_key(word), self.close_spellings)
        return row

    def rows_of(self, words: Iterable[str]) -> Ids:
        """Returns each word's row number, or -1 for an unknown word."""
        return np.array([-1 if row is None else row for row in map(self._row, words)], np.int32)

    def has_vector(self, word: Word) -> bool:
        """Tells whether the word has a vector. Unlike `in`, counts one made from subwords."""
        return word in self or bool(self.unseen and self.unseen.vector(_key(word)) is not None)

    def tokenize(self, text: str | Sequence[str]) -> list[str]:
        """Tokenizes a text as training did. The known words of a token list are not respelled."""
        if isinstance(text, str):
            tokens = split_as_trained(self.tokenizer, text, self).split()
        else:
            tokens = tokens_as_trained(self.tokenizer, text, self)
        return self.phrases.join(tokens) if self.phrases else list(tokens)

    def close_spellings(self, word: str, count: int = 5) -> list[str]:
        """Returns known words with a similar spelling."""
        return spelling.close_spellings(word, self.words, self._rows, count)

    def similarity(self, first: Query, second: Query) -> float:
        """Returns the cosine similarity of two words or vectors."""
        one, other = unit_rows(self._vectors(self._listed([first, second])))
        return float(one @ other)

    def most_similar(
        self,
        positive: Query | Iterable[Query] = (),
        negative: Query | Iterable[Query] = (),
        topn: int = 10,
        restrict_vocab: int | None = None,
        *,
        indexer: NeighbourIndex | None = None,
    ) -> Neighbours:
        """Returns the words nearest by cosine to the positive minus the negative unit vectors.

        A word whose row is zeros has no neighbours, and is nobody's. With an `indexer`, the
        search is approximate and far faster.
        """
        added, removed = self._listed(positive), self._listed(negative)
        if not added + removed:
            raise ValueError("most_similar needs at least one word")
        query = unit_rows(self._vectors(added)).sum(0) - unit_rows(self._vectors(removed)).sum(0)
        return self._nearest(query[None], [added + removed], topn, restrict_vocab, indexer)[0]

    def neighbours(
        self,
        queries: Iterable[Query],
        topn: int = 10,
        restrict_vocab: int | None = None,
        *,
        indexer: NeighbourIndex | None = None,
    ) -> list[Neighbours]:
        """Returns `most_similar` for each word or vector, far faster than one call each."""
        asked = self._listed(queries)
        return self._nearest(
            self._vectors(asked), [[q] for q in asked], topn, restrict_vocab, indexer
        )

    def doesnt_match(self, words: Iterable[Word]) -> str:
        """Returns the word farthest from the words' mean. Like gensim, skips unknown words."""
        known = [word for word in _as_words(words) if self.has_vector(self._normalized(word))]
        if not known or isinstance(words, str):
            raise ValueError("doesnt_match needs a list with some words that have vectors")
        unit = unit_rows(self._vectors(self._listed(known)))
        return known[int((unit @ unit.sum(axis=0)).argmin())]

    text_vectors = sentences.text_vectors
    save = model_file.save
    recommend = recommending.recommend
    recommend_many = recommending.recommend_many
    link_scores = recommending.link_scores
    with_keys = recommending.with_keys

    def _row(self, key: Any) -> int | None:
        """`New York` and its spelling in a word2vec file, `New_York`, find each other."""
        row = self._rows.get(key)
        if row is not None or not isinstance(key, str):
            return row
        if " " in key.strip():
            return self._rows.get(underscored(key))
        return self._respelled.get(key) if "_" in key else None

    @cached_property
    def _respelled(self) -> dict[str, int]:
        if not has_spaces(self.words):
            return {}
        spellings = enumerate(without_spaces(self.words))
        return {spelling: row for row, spelling in spellings if spelling != self.words[row]}

    @cached_property
    def _unpadded(self) -> dict[str, str]:
        """The ids with leading zeros, by their numbers."""
        return {w.lstrip("0"): w for w in self.words if w.startswith("0") and w.isdecimal()}

    @cached_property
    def _recommender_by_cosine(self) -> Recommender:
        notice(
            "Warning: these vectors have no recommender, so items are ranked by cosine, which "
            "often loses to counting. Train with --events or --recommender, and load the run folder"
        )
        return Recommender.from_vectors_alone(self.table)

    @cached_property
    def _unit_for_links(self) -> ScaledRows:
        notice(
            "Warning: these vectors have no link model, so links are scored by cosine, which is "
            "far weaker. Load a graph's run folder or model file. If version 0.1 trained the run, "
            "`mindvec train --resume` adds its link model"
        )
        return self._unit

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @cached_property
    def _unit(self) -> ScaledRows:
        return unit_table(self.table)

    @cached_property
    def _is_zero(self) -> NDArray[np.bool_]:
        return zero_rows(self.table)

    def _listed(self, queries: Query | Iterable[Query]) -> list[Query]:
        is_one = is_vector(queries) or isinstance(queries, str | int | np.integer)
        keys = map(_key, [queries] if is_one else queries)  # type: ignore[arg-type]
        return [self._normalized(key) if isinstance(key, str) else key for key in keys]

    def _normalized(self, word: str) -> str:
        """Returns the known word that training made of this spelling, such as king for King."""
        if (row := self._row(word)) is not None:
            return self.words[row]
        if self.tokenizer != "words":  # no other tokenizer respells
            return word
        tokens = self.tokenize(word)
        is_whole = len(tokens) == 1 and len(tokens[0]) >= len(unicodedata.normalize("NFC", word))
        return tokens[0] if is_whole and tokens[0] in self._rows else word  # C++ is not c

    def _vector(self, word: Word) -> Floats:
        word = _key(word)
        is_unseen = isinstance(word, str) and word not in self
        composed = self.unseen.vector(word) if self.unseen and is_unseen else None
        return np.array(self.table[self.index(word)]) if composed is None else composed

    def _vectors(self, queries: list[Query]) -> Floats:
        found = [query if np.ndim(query) else self._vector(query) for query in queries]  # type: ignore[arg-type]
        if any(np.shape(vector) != (self.dimensions,) for vector in found):
            raise ValueError(f"a query must be a word or a vector of {self.dimensions} values")
        return np.array(found, np.float32).reshape(-1, self.dimensions)

    def _nearest(
        self,
        queries: Floats,
        asked: list[list[Query]],
        topn: int,
        restrict_vocab: int | None,
        indexer: NeighbourIndex | None,
    ) -> list[Neighbours]:
        """Returns each query's nearest words, without the words that the query was made of."""
        if topn < 0 or (restrict_vocab is not None and restrict_vocab < 1):
            raise ValueError("topn must be at least 0, and restrict_vocab at least 1")
        count = topn + max(map(len, asked), default=0)
        if indexer and restrict_vocab is not None:
            raise ValueError("an indexer searches all words, so it takes no restrict_vocab")
        search: Callable[[Floats, int], Iterable[tuple[NDArray[np.int64], Floats]]]
        if indexer:
            indexer.require_built_from(self.table)
        search = (
            indexer.nearest_rows if indexer else partial(self._nearest_rows, among=restrict_vocab)
        )
        answers: list[Neighbours] = []
        for parts, query, (rows, cosines) in zip(
            asked, queries, search(queries, count), strict=True
        ):
            if not query.any():
                answers.append([])
                continue
            if not cosines.all():  # a row of zeros was never trained, so it is near nothing
                ((rows, cosines),) = search(query[None], count + np.count_nonzero(self._is_zero))
                rows, cosines = rows[~self._is_zero[rows]], cosines[~self._is_zero[rows]]
            own = {part for part in parts if isinstance(part, str)}
            pairs = zip(map(self.words.__getitem__, rows), cosines.tolist(), strict=True)
            answers.append([pair for pair in pairs if pair[0] not in own][:topn])
        return answers

    def _nearest_rows(
        self, queries: Floats, count: int, among: int | None
    ) -> Iterator[tuple[NDArray[np.int64], Floats]]:
        rows, cosines = nearest_rows(queries, top_of(self._unit, among), count)
        if not are_unit(self._unit[np.unique(rows)]):  # `matrix` was edited in place
            self.matrix = self.table  # the setter drops all that was derived from the table
            rows, cosines = nearest_rows(queries, top_of(self._unit, among), count)
        return zip(rows, cosines, strict=True)


def _key(word: Any) -> Any:
    return str(word) if isinstance(word, int | np.integer) else word


def _as_words(words: Iterable[Word]) -> list[str]:
    listed: list[Any] = list(words)
    if set(map(type, listed)) <= {str}:
        return listed
    return [str(word) if isinstance(word, np.str_) else _key(word) for word in listed]
