"""Turns the ids of nodes and items into the keys of vectors, which cannot hold whitespace."""

from __future__ import annotations

import itertools
import reprlib
import unicodedata
from collections.abc import Iterable

import numpy as np

from mindvec.corpus.delimited import NUMBER
from mindvec.corpus.token_lines import UNWRITABLE
from mindvec.errors import InputError
from mindvec.progress import notice

_DECIMALS_CHECKED = 1000


def is_integer_id(value: object) -> bool:
    """Tells whether a value is an integer, which stands for its decimal text. A bool is not one."""
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def id_key(text: str) -> str:
    """Returns an id without outer whitespace, and with `_` for each inner run of it."""
    return "_".join(text.split())


def float_id_hint(ids: Iterable[str]) -> str | None:
    """Returns advice if some ids have a decimal point, and all of those are whole numbers."""
    dotted = itertools.islice((text for text in ids if "." in text), _DECIMALS_CHECKED)
    decimals = list(filter(NUMBER.fullmatch, dotted))
    if not decimals or not all(float(text).is_integer() for text in decimals):
        return None
    return (
        f"Ids stay text, so {decimals[0]!r} is not '{float(decimals[0]):.0f}'. Save the ids as "
        "integers, as with astype('Int64') in pandas or fmt='%d' in numpy.savetxt"
    )


def distinct_keys(ids: list[str], name: str, noun: str = "node") -> list[str]:
    """Returns the key of each id. Refuses two ids that would share a key."""
    joined = "".join(ids)
    if UNWRITABLE.search(joined) or not all(map(str.strip, ids)):
        bad = next(text for text in ids if UNWRITABLE.search(text) or not text.strip())
        raise InputError(f"{name} has the {noun} id {reprlib.repr(bad)}, which cannot be a key")
    if not unicodedata.is_normalized("NFC", joined):
        _warn_of_look_alikes(ids, name, noun)
    if joined.split(maxsplit=1) == [joined]:
        return ids
    owners: dict[str, str] = {}
    for text in ids:
        if (owner := owners.setdefault(key := id_key(text), text)) != text:
            raise InputError(
                f"{name} has the {noun}s {owner!r} and {text!r}, which would share the key {key!r} "
                "because a key cannot hold whitespace. Rename one of them"
            )
    changed = [text for key, text in owners.items() if key != text]
    notice(
        f"{name}: a key cannot hold whitespace, so {len(changed):,} {noun} id(s) are respelled, "
        f"such as {changed[0]!r} as {id_key(changed[0])!r}"
    )
    return list(owners)


def _warn_of_look_alikes(ids: list[str], name: str, noun: str) -> None:
    first_spellings: dict[str, str] = {}
    for text in ids:
        if (first := first_spellings.setdefault(unicodedata.normalize("NFC", text), text)) != text:
            notice(
                f"Warning: {name} has the {noun}s {first!a} and {text!a}, which look alike but get "
                "separate vectors. To join them, save the ids in Unicode's normal form NFC"
            )
            return
