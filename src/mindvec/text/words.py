"""The `words` tokenizer. Python classifies the characters, and csrc/text/words.cc splits the text.

The text is put in lower case and in the normal form NFC. Its tokens are then the matches of
`[\\p{L}\\p{Nd}_]\\w*(?:'\\w+)*`: runs of letters, digits and `_`, which an apostrophe may join.
The lower case of the Turkish dotted capital I is a plain i, without Python's combining dot.
"""

from __future__ import annotations

import re
import unicodedata
from ctypes import byref, c_int64, c_void_p

import numpy as np
import regex  # its \w has the combining marks and joiners that Indic and Arabic scripts need
from numpy.typing import NDArray

from mindvec.kernels.library import library

# In the order of the flags in csrc/text/words.cc. The fourth is a soft hyphen.
_CLASSES = [regex.compile(p).match for p in (r"[\p{L}\p{Nd}_]", r"\w", "['\u2019]", "\xad")]
_IS_SIMPLE = 16

# Marks and Hangul letters can combine with the character before, and a sigma has two lower cases.
_DEPENDS_ON_NEIGHBOURS = regex.compile(r"[\p{M}\u1160-\u11ff\u03a3]").search

# Python normalizes about this much text after each character that is new or not simple.
_BYTES_NORMALIZED = 2048
_GAP = re.compile(rb"[ \n]")


DOTTED_I = "i\u0307"


class WordSplitter:
    def __init__(self, keeps_dot: bool = False) -> None:
        """`keeps_dot` spells words with DOTTED_I, as some stored vocabularies do."""
        self._keeps_dot = keeps_dot
        self._table = np.zeros(0x110000, np.uint32)  # untouched pages take no memory
        self._known: set[str] = set()
        self._learn("".join(map(chr, range(128))))

    def __call__(self, text: str) -> bytes:
        """Returns the tokens and the line feeds in UTF-8, each with a space after it."""
        data, parts, done = text.encode(errors="surrogatepass"), [], 0
        out = np.empty(2 * len(data) + 1, np.uint8)
        while True:
            read, tokens = self._split(data, done, out, is_normalized=False)
            parts.append(tokens)
            if (done := done + read) == len(data):
                return b"".join(parts) or b" "
            gap = _GAP.search(data, done + _BYTES_NORMALIZED)
            end = gap.end() if gap else len(data)
            chunk = data[done:end].decode(errors="surrogatepass")
            self._learn(chunk + (normalized := _normalized(chunk, self._keeps_dot)))
            ready, done = normalized.encode(errors="surrogatepass"), end
            room = np.empty(2 * len(ready) + 1, np.uint8)
            parts.append(self._split(ready, 0, room, is_normalized=True)[1])

    def _split(
        self, data: bytes, first: int, out: NDArray[np.uint8], is_normalized: bool
    ) -> tuple[int, bytes]:
        """Returns how many bytes from `first` on were read, and their tokens."""
        split, written = library().mindvec_split_words, c_int64()
        split.restype = c_int64
        text = np.frombuffer(data, np.uint8)[first:]
        start, table, to = (c_void_p(array.ctypes.data) for array in (text, self._table, out))
        read = split(start, c_int64(len(text)), table, is_normalized, to, byref(written))
        return read, out[: written.value].tobytes()

    def _learn(self, text: str) -> None:
        for character in set(text) - self._known:
            self._table[ord(character)] = _entry(character, self._keeps_dot)
            self._known.add(character)


def _normalized(text: str, keeps_dot: bool) -> str:
    text = text.lower().replace("\u2019", "'").replace("\xad", "")
    return unicodedata.normalize("NFC", text if keeps_dot else text.replace(DOTTED_I, "i"))


def _entry(character: str, keeps_dot: bool) -> int:
    """Returns the kernel's table entry: class flags, and a simple character's lower case."""
    flags, lower = _flags(character), _normalized(character, keeps_dot) or character
    if len(lower) > 1 or _flags(lower) != flags or _DEPENDS_ON_NEIGHBOURS(character + lower):
        return flags
    return ord(lower if flags else " ") << 8 | flags | _IS_SIMPLE


def _flags(character: str) -> int:
    return sum(1 << bit for bit, is_in in enumerate(_CLASSES) if is_in(character))
