"""Makes `prose`: novels, news, film reviews and speeches from the NLTK data collection.

    python -m nltk.downloader -d nltk_data abc brown europarl_raw gutenberg inaugural \
        movie_reviews reuters state_union webtext    # and unzip reuters.zip there
    python benchmarks/make_prose.py nltk_data/corpora data/prose.txt
"""

import random
import re
import sys
from pathlib import Path

FILES = [
    *("abc/*.txt", "brown/c???", "europarl_raw/english/*", "gutenberg/*.txt", "inaugural/*.txt"),
    *("movie_reviews/*/*.txt", "reuters/t*/*", "state_union/*.txt", "webtext/*.txt"),
]
LINE_TOKENS = 100


def make_prose(corpora: Path, out: Path) -> None:
    """The lines are shuffled, because gensim and fastText read a file in its order."""
    lines = []
    for pattern in FILES:
        paths = sorted(corpora.glob(pattern)) or sys.exit(f"{corpora} has no {pattern}")
        for path in paths:
            text = path.read_text("latin-1").lower()
            if pattern.startswith("brown"):
                text = re.sub(r"/\S+", "", text)  # its part-of-speech tags
            words = re.findall("[a-z]+", text)
            lines += [words[at : at + LINE_TOKENS] for at in range(0, len(words), LINE_TOKENS)]
    random.Random(0).shuffle(lines)
    out.write_text("".join(" ".join(line) + "\n" for line in lines))


if __name__ == "__main__":
    make_prose(*map(Path, sys.argv[1:]))
