"""Pairs of texts as a kind of input. benchmarks/pairs.py measures its defaults."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from mindvec.data.pair_stream import PairStream
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.fingerprints import Fingerprints
from mindvec.data.seen.text_keys import KEY_TOKENIZER, text_keys
from mindvec.data.text_pairs import TextPairs, hold_out_pairs
from mindvec.errors import InputError
from mindvec.inputs.base import Input, Preparation
from mindvec.inputs.pairs.reading import read_pairs
from mindvec.inputs.preparing import prepare_stream
from mindvec.inputs.text.tokenizer_advice import tokenizer_advice
from mindvec.io.tables.table import counted
from mindvec.progress import notice
from mindvec.settings.choices import Choices
from mindvec.settings.declarations import Settings
from mindvec.settings.facts import Facts, PairFacts
from mindvec.settings.losses import LOSSES, PAIR_LOSSES
from mindvec.text.numbered_texts import NumberedTexts
from mindvec.text.unspaced import is_largely_unspaced
from mindvec.text.word_choice import WordLimits

_BECAUSE = "the input is pairs of texts"
_DEFAULTS = {
    "loss": "softmax",
    "min_count": 1,  # a rare word is the best evidence that two texts belong together
    "max_vocab": 200_000,
}
_FOR_WINDOWS = "window_size", "sample", "neg_sample_num", "ns_exponent"
_DIMENSIONS, _RATE, _MARGIN, _MOST_SUBWORDS = 256, 0.13, 0.3, 200_000
_BATCH, _SMALLEST_BATCH, _FEWEST_STEPS_PER_EPOCH = 256, 16, 8
_STEPS_PER_ROUND, _STEPS_BETWEEN_MERGES = 32, 8

# Few pairs leave most rows random. Twice the dimensions then match words more exactly.
_FEW_PAIRS = 5000

# The epochs fall as the fourth root of the number of pairs.
_USUAL_PAIRS, _USUAL_EPOCHS, _FEWEST_EPOCHS, _MOST_EPOCHS = 20_000, 6, 2, 12

_TEXTS_SAMPLED, _CHARACTERS_SAMPLED = 200, 300


class PairInput(Input):
    setting, argument, from_python = "pairs", "pairs", "the pairs given from Python"
    title, noun, unit = "the table of pairs", "word", "tokens"
    eval_advice = "Give pairs that it was not trained on with --pairs"

    @classmethod
    def choose_defaults(cls, choices: Choices, facts: Facts) -> None:
        because = _BECAUSE
        for name, value in _DEFAULTS.items():
            choices.default(name, value, because)
        if choices["loss"] not in PAIR_LOSSES:
            raise InputError(
                f"pairs cannot be trained with loss {choices['loss']}. Choose from "
                f"{', '.join(PAIR_LOSSES)}"
            )
        if LOSSES[choices["loss"]].is_ranking:
            choices.default("margin", _MARGIN, because)
        unused = [name for name in _FOR_WINDOWS if name in choices.given]
        choices.warnings += [f"{name} has no effect on pairs" for name in unused]
        choices.propose("lr", _RATE, because)
        choices.require("center_vectors", False, "texts are pooled from the rows as trained")
        if facts.pre_trained_tokenizer:
            because = "pre_trained was trained with that tokenizer"
        choices.default("tokenizer", facts.pre_trained_tokenizer or KEY_TOKENIZER, because)
        if not choices["pre_trained"]:
            size = _DIMENSIONS * (2 if facts.pairs.rows < _FEW_PAIRS else 1)
            choices.default("emb_size", size, f"there are {facts.pairs.rows:,} pairs")
        _choose_subwords(choices, facts.pairs)
        _choose_steps(choices, facts.pairs.rows, facts.ranks)

    def _open(self, spec: Settings, source: Any) -> None:
        pairs, table = read_pairs(source, spec, self.folders.folders)
        self._texts = NumberedTexts.split(pairs.texts, spec.tokenizer)
        pairs, self._name = pairs.usable(self._texts.lengths > 0, table.left_out), table.name
        table.report()
        self._require_negatives(pairs)
        is_alike = spec.tokenizer == KEY_TOKENIZER
        as_words = self._texts if is_alike else NumberedTexts.split(pairs.texts, KEY_TOKENIZER)
        self._keys = text_keys(as_words)
        self.held_out_pairs = self._held_out = hold_out_pairs(pairs, self._keys)
        some = pairs.texts[:: math.ceil(len(pairs.texts) / _TEXTS_SAMPLED)]
        sample = [text[:_CHARACTERS_SAMPLED] for text in some]
        tokens = NumberedTexts.split(sample, spec.tokenizer)
        self._sample = " ".join(tokens.words[at] for at in tokens.ids)

    def with_own_facts(self, facts: Facts) -> Facts:
        lengths = np.fromiter(map(len, self._sample.split()), int)
        is_unspaced = is_largely_unspaced(self._sample)
        found = PairFacts(len(self._held_out.rest), is_unspaced, bool((lengths > 1).any()))
        return replace(facts, pairs=found)

    def prepare(self, job: Preparation) -> PreparedCorpus:
        spec, rest, texts = job.spec, self._held_out.rest, self._texts
        limits = WordLimits.read(spec.max_vocab, spec.keep_words, spec.tokenizer)
        if job.known_phrases:
            texts = NumberedTexts.split(rest.texts, spec.tokenizer, job.known_phrases)
        limits = replace(limits, known_phrases=job.known_phrases)
        stream = PairStream(rest, texts, spec.min_count, limits)
        if hint := tokenizer_advice(self._sample):
            notice(f"Hint: {hint}")
        if dropped := counted(stream.left_out):
            notice(f"With the words that min_count and max_vocab keep, left out {dropped}")
        self._require_negatives(stream.pairs)
        job.check_size(len(stream.vocabulary))
        what = "pairs"
        if rest.has_labels:
            what = f"texts of {len(np.unique(stream.pairs.second)):,} labels"
        held = len(self._held_out.queries)
        notice(
            f"Training on {len(stream.pairs):,} {what}, with {len(stream.vocabulary):,} words"
            + f". Held out {held:,} to compare with BM25" * bool(held)
        )
        return prepare_stream(stream, stream.fingerprint, self.folders.records)

    def fingerprints(self, corpus: PreparedCorpus) -> Fingerprints:
        trained = np.unique(self._keys[self._held_out.rest.texts_of_rows])
        return super().fingerprints(corpus)._replace(texts=trained)

    @classmethod
    def recovered_fingerprints(cls, corpus: PreparedCorpus | None, checkpoint: Any) -> None:
        """The prepared data may lack rare words, which a text's key needs."""

    def _require_negatives(self, pairs: TextPairs) -> None:
        if min(len(np.unique(pairs.first)), len(np.unique(pairs.second))) < 2:
            needed = "labels with two texts each" if pairs.has_labels else "queries and answers"
            raise InputError(
                f"training needs at least two different {needed}, but {self._name} has fewer "
                "that have words. Check the columns, the tokenizer and min_count"
            )


def _choose_subwords(choices: Choices, facts: PairFacts) -> None:
    """N-grams of one length do as well as those of several, in a fraction of the time."""
    is_wanted, because = True, "subwords match the forms of a word with each other"
    if choices["l2sp"] or choices["freeze"]:
        is_wanted, because = False, "each pre-trained word is to stay near its vector"
    elif not (facts.has_long_words or facts.is_unspaced):
        is_wanted, because = False, "the words are single characters"
    inherited = set(choices.reasons)  # from pre_trained
    if "subwords" not in inherited:
        choices.default("subwords", is_wanted, because)
    if not choices["subwords"]:
        return
    choices.default("max_subwords", _MOST_SUBWORDS, _BECAUSE)
    if inherited.isdisjoint(["min_ngram", "max_ngram"]):
        shortest, longest = (1, 2) if facts.is_unspaced else (4, 4)
        because = "the script has no spaces" if facts.is_unspaced else _BECAUSE
        shortest = min(shortest, choices.given.get("max_ngram", shortest))
        choices.default("min_ngram", shortest, because)
        choices.default("max_ngram", max(longest, choices["min_ngram"]), because)


def _choose_steps(choices: Choices, pairs: int, ranks: int) -> None:
    because, size = f"there are {pairs:,} pairs", _BATCH
    epochs = round(_USUAL_EPOCHS * (_USUAL_PAIRS / pairs) ** 0.25)
    choices.default("train_epoch", min(max(epochs, _FEWEST_EPOCHS), _MOST_EPOCHS), because)
    while size > _SMALLEST_BATCH and pairs < _FEWEST_STEPS_PER_EPOCH * size * ranks:
        size //= 2
    choices.default("batch_size", size, because)
    steps = _STEPS_PER_ROUND if ranks == 1 else _STEPS_BETWEEN_MERGES
    rounds = math.ceil(pairs / (steps * choices["batch_size"] * ranks))
    choices.default("rounds_per_epoch", rounds, f"a round has up to {steps} steps")
