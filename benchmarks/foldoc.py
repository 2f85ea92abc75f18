"""A technical corpus with held-out text and labels, from Debian's dict-foldoc.

That is the Free On-line Dictionary of Computing, whose editors tagged its entries by subject.

    python benchmarks/foldoc.py data
"""

import csv
import random
import re
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from make_dict import FEWEST_WORDS, entries, words_of

SOURCE = Path("/usr/share/dictd/foldoc.dict.dz")
SUBJECTS = re.compile(r"<([a-z ,]+)>")
MOST_SUBJECTS = 20


class Foldoc(NamedTuple):
    text: Path
    held_out: Path  # a tenth of the entries
    subjects: Path  # CSV: the entries that have any of the commonest subjects


def make_foldoc(folder: Path) -> Foldoc:
    if not SOURCE.exists():
        sys.exit("This needs Debian's dictionary of computing: apt-get install dict-foldoc")
    found = [
        (" ".join(words), {s.strip() for tag in SUBJECTS.findall(entry) for s in tag.split(",")})
        for entry in entries(SOURCE)
        if len(words := words_of(SUBJECTS.sub(" ", entry))) >= FEWEST_WORDS
    ]
    random.Random(0).shuffle(found)
    made = Foldoc(folder / "foldoc.txt", folder / "held_out.txt", folder / "subjects.csv")
    for path, part in (
        (made.text, found[len(found) // 10 :]),
        (made.held_out, found[: len(found) // 10]),
    ):
        path.write_text("".join(f"{text}\n" for text, _ in part))
    common = dict(Counter(s for _, own in found for s in sorted(own)).most_common(MOST_SUBJECTS))
    rows = [(text, "|".join(sorted(own & set(common)))) for text, own in found if own & set(common)]
    with made.subjects.open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return made


if __name__ == "__main__":
    print(*make_foldoc(Path(sys.argv[1])), sep="\n")
