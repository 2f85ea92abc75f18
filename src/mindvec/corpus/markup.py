"""Detects from the start of a corpus that markup would be trained as if it were words."""

from __future__ import annotations

import re

# Kinds of file that the start of one line gives away.
_KINDS = {
    r"^<doc id=": (
        "WikiExtractor's output, whose <doc> markup would be trained as words. Remove those lines, "
        "or run WikiExtractor with --json and set --text_field text"
    ),
    r"^[\d:]+[.,]\d{3} --> \d|^Dialogue: \d+,\d:\d\d:": (
        "subtitles, whose times and other markup would be trained as words. Keep only the spoken "
        "lines"
    ),
    r"^\{\\rtf1|^%PDF-\d": (
        "an RTF or PDF document, whose markup would be trained as words. Save it as plain text"
    ),
    r"^version https://git-lfs": "a Git LFS pointer. Fetch the file itself with `git lfs pull`",
    r'\A\s*\[\s*\{\s*"': (
        "a JSON array of records. Write one record on each line, as with lines=True in pandas' "
        "to_json, and name the field to train on with --text_field"
    ),
}
_DOCUMENT = re.compile(r"\s*<(\?xml|!doctype|html)\b", re.IGNORECASE)

# Closing tags, line breaks and tags with attributes. `<unk>`, `<s>` and `</s>` are meant as tokens.
_TAG = re.compile(r"""</(?!s>)[a-z][\w:-]*>|<br ?/?>|<[a-z][\w:-]* [\w:-]+=["']""", re.IGNORECASE)
_WIKI_MARKUP = re.compile(r"\[\[[^\W\d][^\[\]\n]*\]\]|\{\{[^\W\d][^{}\n]*\}\}")
_FEWEST_TAGS, _TAGS_PER_TOKEN = 2, 0.005

_CONLL_U = re.compile(r"\d[\d.-]*(\t[^\t]+){9,}")
_TAGGED_TOKEN = re.compile(r"\S+([ \t]+\S+){0,4}[ \t]+(O|[BIES]-\S+)")
_CONLL_SHARE = 0.8


def markup_hint(sample: str) -> str | None:
    for line_start, kind in _KINDS.items():
        if re.search(line_start, sample, re.MULTILINE):
            return f"The text looks like {kind}"
    lines = [line for line in map(str.strip, sample.split("\n")) if line and line[0] != "#"]
    tagged = [line for line in lines if _CONLL_U.fullmatch(line) or _TAGGED_TOKEN.fullmatch(line)]
    if len(tagged) > _CONLL_SHARE * len(lines):
        return (
            "The text looks like CoNLL, with one token and its markup on each line, so the tags "
            "would be trained as words. Write the words of each sentence on one line"
        )
    fewest = max(_FEWEST_TAGS, _TAGS_PER_TOKEN * len(sample.split()))
    for kind, pattern in (("XML or HTML", _TAG), ("wiki text", _WIKI_MARKUP)):
        if len(pattern.findall(sample)) >= fewest or _DOCUMENT.match(sample):
            return (
                f"The text looks like {kind}, whose markup would be trained as words. Extract the "
                "plain text first"
            )
    return None
