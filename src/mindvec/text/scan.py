"""The one pass over the text.

Which words reach min_count is known only at the end, so tokens are first spooled to disk under
provisional ids. Renumbering those is far cheaper than reading the text again.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import IO

import numpy as np

from mindvec.errors import InputError
from mindvec.files import CHUNK_BYTES
from mindvec.kernels.counter import TokenCounter
from mindvec.kernels.layout import NO_WORD, Ids
from mindvec.text.sources import Source
from mindvec.text.vocabulary import Vocabulary

_DROPPED = -2


class ScannedText:
    """A corpus that has been counted and found fit to train on."""

    def __init__(self, source: Source, min_count: int, spool: IO[bytes]) -> None:
        self._spool = spool
        counter, digest = TokenCounter(), hashlib.sha256()
        for piece in source.pieces():
            digest.update(piece)
            spool.write(counter.add(piece).data)
        counts = counter.counts()
        self.fingerprint = digest.hexdigest()
        self.tokens_read = int(counts.sum())
        if not self.tokens_read:
            raise InputError(f"{source.name} holds no text")

        frequent = np.flatnonzero(counts >= min_count)
        words = counter.spellings(frequent.tolist())
        # Ties go by spelling, so the ids do not depend on the order of the text.
        order = np.array(sorted(range(len(words)), key=words.__getitem__), dtype=np.int64)
        order = order[np.argsort(-counts[frequent[order]], kind="stable")]
        self.vocabulary = Vocabulary([words[at] for at in order], counts[frequent[order]])

        self._final_ids = np.full(len(counts) + 1, _DROPPED, np.int32)
        self._final_ids[frequent[order]] = np.arange(len(order))
        self._final_ids[NO_WORD] = NO_WORD
        self._refuse_if_unfit(source.name, min_count, int(counts.max()), len(counts))

    def ids(self) -> Iterator[Ids]:
        """The kept words' ids, with one NO_WORD after each line that keeps any."""
        return self._renumbered(self._final_ids)

    def _renumbered(self, new_ids: Ids) -> Iterator[Ids]:
        self._spool.seek(0)
        after_word = False
        while data := self._spool.read(CHUNK_BYTES):
            ids = new_ids[np.frombuffer(data, np.int32)]
            ids = ids[ids != _DROPPED]
            is_word = np.concatenate([[after_word], ids != NO_WORD])
            after_word = is_word[-1]
            yield ids[is_word[1:] | is_word[:-1]]

    def _has_pair(self, new_ids: Ids) -> bool:
        last = np.zeros(0, bool)
        for ids in self._renumbered(new_ids):
            is_word = np.concatenate([last, ids != NO_WORD])
            if (is_word[1:] & is_word[:-1]).any():
                return True
            last = is_word[-1:]
        return False

    def _refuse_if_unfit(self, name: str, min_count: int, highest: int, distinct: int) -> None:
        if distinct == 1:
            raise InputError(f"{name} has a vocabulary of one word, and training needs two")
        if len(self.vocabulary) >= 2 and self._has_pair(self._final_ids):
            return
        if not self._has_pair(np.append(np.zeros(distinct, np.int32), np.int32(NO_WORD))):
            raise InputError(
                f"no line of {name} has two tokens, so nothing can be learned. Put a sentence on "
                "each line, with spaces between its words"
            )
        reaching = {0: "no word", 1: "only one word"}.get(
            len(self.vocabulary), "no pair of words on one line"
        )
        raise InputError(
            f"{reaching} in {name} reaches min_count {min_count} (the highest count is {highest}). "
            "Lower --min_count or bring more text"
        )
