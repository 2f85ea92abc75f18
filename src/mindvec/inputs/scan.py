"""Counts a corpus in a single pass over its text, and chooses its words and phrases."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from mindvec.errors import InputError
from mindvec.inputs.counting import count_text
from mindvec.inputs.crew import Crew
from mindvec.inputs.segments import Numbering, Segment, renumbered_ids
from mindvec.inputs.source import Source
from mindvec.inputs.totals import Candidates, Totals, sum_counts
from mindvec.kernels.counter import NO_TOKEN, TokenCounter, listed
from mindvec.kernels.layout import NO_WORD, Ids
from mindvec.progress import Progress, notice
from mindvec.text.phrases import Phrases, find_phrases
from mindvec.text.vocabulary import Vocabulary
from mindvec.text.word_choice import WordLimits, choose_words

_JOINED_IDS_PER_SEGMENT = 1 << 26


class ScannedText:
    """A corpus that has been counted and found fit to train on. Its segments are in `folder`.

    With phrases, the crew must be a single rank. See `count_text` for `meanwhile`.
    """

    def __init__(
        self,
        source: Source,
        min_count: int,
        folder: Path,
        limits: WordLimits | None = None,
        crew: Crew | None = None,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> None:
        limits, crew = limits or WordLimits(), crew or Crew()
        text = count_text(source, folder, crew, meanwhile)
        self.segments, self.tokens_read, self.fingerprint, sample = text
        self._name = "standard input" if source.name == "-" else source.name
        if not self.tokens_read:
            raise InputError(f"{self._name} holds no {source.nouns[2]}")

        most = None if limits.has_phrases else limits.max_vocab  # joining changes the counts
        totals = sum_counts(self.segments, Candidates(min_count, most, limits.keep_words), crew)
        self._counter, self.phrases = totals.counter, limits.known_phrases
        self._counter_ids: Numbering = lambda segment: segment.ids_in(totals.counter)
        if limits.has_phrases:
            totals = self._with_phrases(totals, min_count, limits.phrase_threshold, folder)
        crew.peers.together(lambda: self._choose(min_count, limits))
        hint = source.hint(sample)
        if fault := crew.from_first(lambda: self._why_unfit(source.nouns, min_count, totals)):
            raise InputError(f"{fault}. {hint}" if hint else fault)
        if hint:
            notice(f"Hint: {hint}")

    def final_ids(self, segment: Segment) -> Ids:
        """The `Numbering` by the vocabulary."""
        return self._final_ids[self._counter_ids(segment)]

    def ids(self) -> Iterator[Ids]:
        return renumbered_ids(self.segments, self.final_ids)

    def _choose(self, min_count: int, limits: WordLimits) -> None:
        counts = np.append(self._counter.counts(), 0)  # the last is NO_WORD's
        chosen = choose_words(self._counter, counts, min_count, limits)
        self.vocabulary = Vocabulary(self._counter.spellings(chosen), counts[chosen])
        self._final_ids = np.full(len(counts), NO_WORD, np.int32)
        self._final_ids[chosen] = np.arange(len(chosen))

    def _with_phrases(
        self, totals: Totals, min_count: int, threshold: float | None, folder: Path
    ) -> Totals:
        """Finds the phrases, and replaces the segments with ones in which they are joined."""
        counter = self._counter
        (rare,) = _add_uncounted(counter, NO_TOKEN + b" ")

        def spooled(task: str) -> Iterator[Ids]:
            """Yields the counter's ids. A rare word stays, since it keeps its neighbours apart."""

            def numbering(segment: Segment) -> Ids:
                return np.where((ids := segment.ids_in(counter)) == NO_WORD, rare, ids)

            with Progress(task, self.tokens_read, "tokens") as progress:
                for ids in renumbered_ids(self.segments, numbering):
                    progress.advance(int(np.count_nonzero(ids != NO_WORD)))
                    yield ids

        if threshold:
            stream = spooled("finding phrases")
            found = find_phrases(stream, counter, self.tokens_read, min_count, threshold)
            self.phrases = self.phrases.followed_by(found) if self.phrases else found
        assert isinstance(self.phrases, Phrases)
        _add_uncounted(counter, listed([word for pair in self.phrases.pairs for word in pair]))
        counts = np.zeros(len(counter) + len(self.phrases.pairs), np.int64)
        with (path := folder / "joined").open("wb") as file:
            for ids in self.phrases.join_ids(spooled("joining phrases"), counter):
                file.write(ids.data)
                np.add.at(counts, ids[ids != NO_WORD], 1)
            length, step = file.tell() // 4, _JOINED_IDS_PER_SEGMENT
        counts[rare] = 0
        counts = counter.recount(counts)
        self.segments = [
            Segment(path, 4 * first, min(step, length - first), len(counts))
            for first in range(0, length, step)
        ]
        self._counter_ids = lambda segment: np.arange(segment.words, dtype=np.int32)
        frequent, highest = int((counts >= min_count).sum()), int(counts.max())
        return totals._replace(frequent=frequent, highest=highest or totals.highest)

    def _has_pair(self, numbering: Numbering) -> bool:
        last = np.zeros(0, bool)
        for ids in renumbered_ids(self.segments, numbering):
            is_word = np.concatenate([last, ids != NO_WORD])
            if (is_word[1:] & is_word[:-1]).any():
                return True
            last = is_word[-1:]
        return False

    def _why_unfit(self, nouns: tuple[str, str, str], min_count: int, totals: Totals) -> str | None:
        (word, line, text), name = nouns, self._name
        if totals.distinct == 1:
            return f"{name} has a vocabulary of one {word}, and training needs two"
        if len(self.vocabulary) >= 2 and self._has_pair(self.final_ids):
            return None
        if not self._has_pair(lambda segment: np.zeros(segment.words, np.int32)):
            return (
                f"no line of {name} has two tokens, so nothing can be learned. Put a sentence on "
                "each line, with spaces between its words"
            )
        if totals.frequent > len(self.vocabulary):
            return (
                f"no {line} of {name} has two of the {word}s that max_vocab keeps. "
                "Raise --max_vocab"
            )
        subjects = f"no {word}", f"only one {word}", f"no pair of {word}s of one {line}"
        reaching = subjects[min(len(self.vocabulary), 2)]
        return (
            f"{reaching} in {name} reaches min_count {min_count} (the highest count is "
            f"{totals.highest}). Lower --min_count or bring more {text}"
        )


def _add_uncounted(counter: TokenCounter, listing: bytes) -> Ids:
    return counter.add_listing(listing, np.zeros(listing.count(b" "), np.int64))
