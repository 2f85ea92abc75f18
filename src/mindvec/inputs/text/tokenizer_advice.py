"""Says from a sample of a corpus's tokens whether another tokenizer would suit the text."""

from __future__ import annotations

import re

from mindvec.text.unspaced import HAN, OTHER_UNSPACED

_PUNCTUATED = re.compile(r"""[("\u201c\u00ab\u00bf]\w.*|.*\w[.,;:!?)"\u201d\u00bb\u0964\u060c]+""")

# Few Chinese words have over four characters, and few Thai or Japanese words over twelve.
_LONGEST_HAN_WORD, _LONGEST_OTHER_WORD = 5, 12

# In ordinary prose about one token in seven has punctuation attached.
_PUNCTUATED_SHARE = 0.05


def tokenizer_advice(sample: str) -> str | None:
    tokens = sample.split()
    if _is_mostly_in_long_tokens(tokens, OTHER_UNSPACED, _LONGEST_OTHER_WORD):
        return "The text is unsegmented. Put spaces between its words first"
    if _is_mostly_in_long_tokens(tokens, HAN, _LONGEST_HAN_WORD):
        return "The text is unsegmented. For Chinese, use --tokenizer jieba"
    punctuated = [token for token in tokens if len(token) < 100 and _PUNCTUATED.fullmatch(token)]
    if len(punctuated) > _PUNCTUATED_SHARE * len(tokens):
        return (
            f"{len(punctuated) / len(tokens):.0%} of the tokens have punctuation attached, such as "
            f"{punctuated[0]!r}, and so count as other words. --tokenizer words removes it"
        )
    return None


def _is_mostly_in_long_tokens(tokens: list[str], script: re.Pattern[str], longest: int) -> bool:
    counts = (len(script.findall(token)) for token in tokens if not token.isascii())
    return 4 * sum(count for count in counts if count > longest) > sum(map(len, tokens))
