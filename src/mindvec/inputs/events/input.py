"""An event log as a kind of input. benchmarks/items.py measures its defaults."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.event_keys import EventKeys
from mindvec.data.seen.fingerprints import Fingerprints
from mindvec.inputs.base import Input, Preparation
from mindvec.inputs.events.continuation import Continuation, SessionLines
from mindvec.inputs.events.event_log import EventLog
from mindvec.inputs.preparing import prepare
from mindvec.inputs.source import Source
from mindvec.progress import notice
from mindvec.settings.choices import Choices
from mindvec.settings.declarations import Settings
from mindvec.settings.facts import ENOUGH_PAIRS, Facts
from mindvec.text.word_choice import WordLimits

_DEFAULTS = {
    "min_count": 1,  # every item can be looked up and recommended
    "ns_exponent": 0.5,
    "neg_sample_num": 10,
    "center_vectors": True,
    "recommender": True,
}
_RATE, _HIGHEST_RATE = 0.025, 0.2

# The epochs fall as the square root of the log's size.
_EPOCHS_AT_A_MILLION_EVENTS, _FEWEST_EPOCHS, _MOST_EPOCHS = 15, 5, 40


class EventInput(Input):
    setting, argument, from_python = "events", "events", "the events given from Python"
    title, noun, unit = "the event log", "item", "events"
    is_read_again = True  # `mindvec recommend` takes the users' histories from it
    eval_advice = "Give a later event log with --events, or later sessions with --heldout"

    @classmethod
    def choose_defaults(cls, choices: Choices, facts: Facts) -> None:
        for name, value in _DEFAULTS.items():
            choices.default(name, value, "the input is an event log")
        choices.default("sample", 0.0, "subsampling would drop popular items")
        pairs = facts.corpus.adjacent_pairs if facts.corpus else ENOUGH_PAIRS
        if pairs < ENOUGH_PAIRS and not choices["pre_trained"]:  # more epochs would take longer
            rate = min(round(_RATE * ENOUGH_PAIRS / max(pairs, 1), 3), _HIGHEST_RATE)
            choices.propose("lr", rate, f"only {pairs:,} events follow another in their session")
        elif choices["model"] != "cbow":
            choices.propose("lr", _RATE, "the default for items")

    @classmethod
    def choose_by_counts(cls, choices: Choices, counts: NDArray[np.int64]) -> None:
        events = int(counts.sum())
        if because := choices.reason_to_keep_default("train_epoch"):
            choices.default("train_epoch", _FEWEST_EPOCHS, because)
            return
        epochs = round(_EPOCHS_AT_A_MILLION_EVENTS * (1e6 / events) ** 0.5)
        epochs = min(max(epochs, _FEWEST_EPOCHS), _MOST_EPOCHS)
        choices.default("train_epoch", epochs, f"the log has {events:,} events")

    def _open(self, spec: Settings, source: Any) -> None:
        self.log = EventLog(source, spec, self.folders.records, self.folders.folders)
        self.source: Source = self.log
        self._continuation: Continuation | None = None

    def train_on(self, text: bytes, continuation: Continuation | None) -> None:
        """Puts the text of a continuation in place of the log. Only rank 0 has the continuation."""
        self.source = SessionLines(self.log.name, self.log.nouns, text)
        self._continuation = continuation

    def prepare(self, job: Preparation) -> PreparedCorpus:
        spec, records = job.spec, self.folders.records
        limits = WordLimits.read(spec.max_vocab, spec.keep_words, spec.tokenizer, has_ids=True)
        may_be_stored = spec.resume and self.source is self.log
        stored_as = self.log.first_fingerprint() if may_be_stored else None
        data = prepare(self.source, spec.min_count, records, limits, job.check_size, stored_as)
        kept = int(data.vocabulary.counts.sum())
        dropped = data.tokens_read - kept
        rare = f", and dropped {dropped:,} events of rarer items" if dropped else ""
        notice(f"Kept {kept:,} events of {len(data.vocabulary):,} items{rare}")
        return data

    def fingerprints(self, corpus: PreparedCorpus) -> Fingerprints:
        return super().fingerprints(corpus).with_events(self.log.as_arrays.keys())

    def event_keys(self, corpus: PreparedCorpus) -> EventKeys:
        words, continuation = corpus.vocabulary.words, self._continuation
        histories = continuation.histories if continuation else self.log.as_arrays
        is_kept = continuation.is_trained(words) if continuation else histories.have_items(words)
        return histories.keys().among(is_kept)
