"""Trains word vectors. The same as `mindvec train`."""

import sys

from mindvec.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
