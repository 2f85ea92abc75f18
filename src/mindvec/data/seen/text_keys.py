"""The keys by which a text of a pair is recognised. Runs store them, so they must never change."""

from __future__ import annotations

from mindvec.data.seen.hashing import Keys, hashes_of
from mindvec.text.numbered_texts import NumberedTexts

KEY_TOKENIZER = "words"
"""Keys are made with this tokenizer, whichever a run trains with."""


def text_keys(texts: NumberedTexts) -> Keys:
    """A key ignores the letter case, the punctuation and the order of the words."""
    return texts.sums(hashes_of(texts.words))
