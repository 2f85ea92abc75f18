"""Detects from a sample of tokens that a corpus was read with the wrong settings."""

from __future__ import annotations

import re

_HAN = re.compile("[\u3400-\u9fff]")
_OTHER_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff]")
_PUNCTUATED = re.compile(r"""[("\u201c\u00ab\u00bf]\w.*|.*\w[.,;:!?)"\u201d\u00bb\u0964\u060c]+""")
_JSON_RECORD = re.compile(r'\s*\{\s*"')

# Few Chinese words have over four characters, and few Thai or Japanese words over twelve.
_LONGEST_HAN_WORD, _LONGEST_OTHER_WORD = 5, 12

# In ordinary prose about one token in seven has punctuation attached.
_PUNCTUATED_SHARE = 0.05

# Two ids, and perhaps a weight or NetworkX's attributes.
_EDGE = re.compile(r"[^\s,;]+([\t,; ]) *[^\s,;]+(?:\1 *(?:-?\d[\d.,eE+-]*|\{.*\}))?")
_EDGE_HEADER = re.compile(r"source[\t,;]target([\t,;]weight)?\s*\n", re.IGNORECASE)
_FEWEST_EDGES, _EDGE_SHARE = 5, 0.8


def hint_for(sample: str) -> str | None:
    tokens = sample.split()
    if _JSON_RECORD.match(sample):
        return "The text looks like JSON Lines. Name the field to train on with --text_field"
    if hint := edge_list_hint(sample):
        return hint
    if _is_mostly_in_long_tokens(tokens, _OTHER_UNSPACED, _LONGEST_OTHER_WORD):
        return "The text looks unsegmented. Put spaces between its words first"
    if _is_mostly_in_long_tokens(tokens, _HAN, _LONGEST_HAN_WORD):
        return "The text looks unsegmented. For Chinese, use --tokenizer jieba"
    punctuated = [token for token in tokens if len(token) < 100 and _PUNCTUATED.fullmatch(token)]
    if len(punctuated) > _PUNCTUATED_SHARE * len(tokens):
        return (
            f"{len(punctuated) / len(tokens):.0%} of the tokens have punctuation attached, such as "
            f"{punctuated[0]!r}, and so count as other words. --tokenizer words removes it"
        )
    return None


def edge_list_hint(sample: str) -> str | None:
    lines = {line for line in map(str.strip, sample.split("\n")) if line and line[0] not in "#%"}
    edges = [line for line in lines if len(line) < 200 and _EDGE.fullmatch(line)]
    if len(edges) < max(_FEWEST_EDGES, _EDGE_SHARE * len(lines)) and not _EDGE_HEADER.match(sample):
        return None
    return "The text looks like an edge list. To train vectors for a graph's nodes, use --edges"


def _is_mostly_in_long_tokens(tokens: list[str], script: re.Pattern[str], longest: int) -> bool:
    counts = (len(script.findall(token)) for token in tokens if not token.isascii())
    return 4 * sum(count for count in counts if count > longest) > sum(map(len, tokens))
