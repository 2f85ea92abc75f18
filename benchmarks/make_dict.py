"""Writes `dict`, the benchmarks' corpus, from Debian's GCIDE and WordNet dictionaries.

    apt-get install dict-gcide dict-wn
    python benchmarks/make_dict.py data/dict.txt

Each entry becomes one line of lower-case words. The lines are shuffled, since no real corpus is in
alphabetical order.
"""

import gzip
import random
import re
import sys
from pathlib import Path

DICTIONARIES = [Path(f"/usr/share/dictd/{name}.dict.dz") for name in ("gcide", "wn")]
PRONUNCIATION = r"\\[^\\\n]*\\"
SOURCE_NOTE = r"\[(?:1913 Webster|Webster 1913|PJC|WordNet)[^\]]*\]"
FEWEST_WORDS = 4


def entries(dictionary: Path) -> list[str]:
    """An entry begins at each line that is not indented."""
    with gzip.open(dictionary, "rt", encoding="latin-1", newline="") as file:
        return re.split(r"\n(?=\S)", file.read())


def words_of(entry: str) -> list[str]:
    return re.findall("[a-z]+", re.sub(f"{PRONUNCIATION}|{SOURCE_NOTE}", " ", entry).lower())


def make_dict(path: Path) -> None:
    if not all(dictionary.exists() for dictionary in DICTIONARIES):
        sys.exit("The corpus needs Debian's dictionaries: apt-get install dict-gcide dict-wn")
    lines = [
        " ".join(words) + "\n"
        for dictionary in DICTIONARIES
        for words in map(words_of, entries(dictionary))
        if len(words) >= FEWEST_WORDS
    ]
    random.Random(0).shuffle(lines)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    make_dict(Path(sys.argv[1]))
