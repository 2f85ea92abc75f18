"""Scores word vectors. The same as `mindvec eval`."""

import sys

from mindvec.cli import main

if __name__ == "__main__":
    sys.exit(main(["eval", *sys.argv[1:]]))
