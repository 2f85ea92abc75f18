"""Detects from a sample of tokens that a corpus was read with the wrong settings."""

from __future__ import annotations

import re

from mindvec.corpus.delimited import NUMBER
from mindvec.corpus.event_columns import usual_columns
from mindvec.corpus.id_keys import float_id_hint

SAMPLE_LENGTH = 1 << 16

_HAN = re.compile("[\u3400-\u9fff]")
_OTHER_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff]")
_PUNCTUATED = re.compile(r"""[("\u201c\u00ab\u00bf]\w.*|.*\w[.,;:!?)"\u201d\u00bb\u0964\u060c]+""")
_JSON_RECORD = re.compile(r'\s*\{\s*"')

# The start of a list of quoted tokens, or a whole list without quotes, as databases print it.
_PRINTED_LIST = re.compile(r"""\[+u?(['"]).*?\1[,\s\]]|[\[{][^\s,"]+(, ?[^\s,]+)+[\]}]$""")

# Few Chinese words have over four characters, and few Thai or Japanese words over twelve.
_LONGEST_HAN_WORD, _LONGEST_OTHER_WORD = 5, 12

# In ordinary prose about one token in seven has punctuation attached.
_PUNCTUATED_SHARE = 0.05

# Two ids, and perhaps a weight or NetworkX's attributes.
_EDGE = re.compile(r"[^\s,;]+([\t,; ]) *[^\s,;]+(?:\1 *(?:-?\d[\d.,eE+-]*|\{.*\}))?")
_EDGE_HEADER = re.compile(r"source[\t,;]target([\t,;]weight)?\s*\n", re.IGNORECASE)
_FEWEST_EDGES, _EDGE_SHARE = 5, 0.8

# A date with its year first or last, or a Unix time from 1995 to 2033 in seconds or a finer unit.
TIME = re.compile(
    r"(\d{4}[-/]\d\d[-/]\d\d|\d\d?[./]\d\d?[./]\d{4})([T ]\d\d?:[\d:.]+ ?(Z|UTC|[+-][\d:]+)?)?"
    r"|([89]|1\d)\d{8}(\d{3}){0,3}(\.\d+)?"
)
_SEPARATOR = re.compile(r"::|[\t,;|]")
_JSON_KEY = re.compile(r'"([^"]{1,40})"\s*:')
TEXT_COLUMN = re.compile(r"text|review|body|comment|content|message|sentence|tokens", re.IGNORECASE)
_FEWEST_EVENTS, _EVENT_SHARE, _MOST_UNNAMED_COLUMNS = 3, 0.9, 8


def hint_for(sample: str) -> str | None:
    """Returns advice on the reading settings, or None if the sample looks like ordinary tokens."""
    tokens = sample.split()
    if hint := event_log_hint(sample):
        return hint
    if _JSON_RECORD.match(sample):
        return "The text looks like JSON Lines. Name the field to train on with --text_field"
    if hint := printed_list_hint(sample) or edge_list_hint(sample):
        return hint
    if all(map(NUMBER.fullmatch, tokens)):
        return float_id_hint(tokens)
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


def printed_list_hint(sample: str) -> str | None:
    lines = [line for line in map(str.strip, sample.split("\n")) if line]
    if 2 * sum(bool(_PRINTED_LIST.match(line[:2000])) for line in lines) <= len(lines):
        return None
    return (
        f"The text looks like printed lists, such as {lines[0][:40]!r}, whose brackets and commas "
        "become part of the tokens. Join each list's tokens with spaces first"
    )


def event_log_hint(sample: str) -> str | None:
    lines = [line.strip() for line in sample.split("\n", 200)[:200] if 0 < len(line) < 2000]
    if not lines:
        return None
    is_json = _JSON_RECORD.match(lines[0])
    names = _JSON_KEY.findall(lines[0]) if is_json else _cells(lines[0])
    is_named = bool(usual_columns("user", names) and usual_columns("item", names))
    if is_named and not is_json:  # a sentence and a weighted edge list can have these words too
        has_time, widths = usual_columns("time", names), [len(_cells(line)) for line in lines[1:]]
        is_table = 2 * sum(0 <= width - len(names) <= 1 for width in widths) > len(widths)
        if _SEPARATOR.search(lines[0]):
            is_named = is_table and bool(has_time or "weight" not in lines[0].lower())
        else:
            is_named = is_table and bool(has_time) and len(names) <= 4
    if not is_named and (is_json or not _has_timed_rows(lines)):
        return None
    has_text = is_named and any(map(TEXT_COLUMN.search, names))
    return (
        "The text looks like an event log. To train vectors for its items, use --events with "
        "--user_field, --item_field and --time_field"
        + (". To train on the text of one field, set --text_field" if has_text else "")
    )


def _cells(line: str) -> list[str]:
    cells = _SEPARATOR.split(line) if _SEPARATOR.search(line) else line.split()
    return [cell.strip(' "') for cell in cells]


def _has_timed_rows(lines: list[str]) -> bool:
    """Detects rows of equally many short cells, with a time in one column but not in all."""
    rows = [_cells(line) for line in lines]
    width = len(rows[len(rows) // 2])
    even = [row for row in rows if len(row) == width and all(c.count(" ") < 3 for c in row)]
    if not 3 <= width <= _MOST_UNNAMED_COLUMNS or len(even) < _FEWEST_EVENTS:
        return False
    fewest = _EVENT_SHARE * (len(rows) - 2)  # the first row may be a header, and the last cut short
    times = [sum(bool(TIME.fullmatch(row[at])) for row in even) for at in range(width)]
    return max(times) >= max(fewest, _FEWEST_EVENTS) and sorted(times)[1] < len(even) / 2


def edge_list_hint(sample: str) -> str | None:
    lines = {line for line in map(str.strip, sample.split("\n")) if line and line[0] not in "#%"}
    edges = [line for line in lines if len(line) < 200 and _EDGE.fullmatch(line)]
    if len(edges) < max(_FEWEST_EDGES, _EDGE_SHARE * len(lines)) and not _EDGE_HEADER.match(sample):
        return None
    return "The text looks like an edge list. To train vectors for a graph's nodes, use --edges"


def _is_mostly_in_long_tokens(tokens: list[str], script: re.Pattern[str], longest: int) -> bool:
    counts = (len(script.findall(token)) for token in tokens if not token.isascii())
    return 4 * sum(count for count in counts if count > longest) > sum(map(len, tokens))
