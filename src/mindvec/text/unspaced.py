"""The scripts that are written without spaces between their words."""

from __future__ import annotations

import re

HAN = re.compile("[\u3400-\u9fff]")
OTHER_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff]")

_ANY_UNSPACED = re.compile(f"{HAN.pattern}|{OTHER_UNSPACED.pattern}")


def with_characters_apart(text: str) -> str:
    return text if text.isascii() else _ANY_UNSPACED.sub(r" \g<0> ", text)


def is_largely_unspaced(text: str) -> bool:
    return 4 * len(_ANY_UNSPACED.findall(text)) > len(text)
