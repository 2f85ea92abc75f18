# Better vectors of prose, in about five times the default's time: `--config best`. The joint
# model with subwords takes 12 epochs and a `sample` of 4e-5, or higher values for a small corpus.
# For Chinese, add --min_ngram 1 --max_ngram 3.
model: joint
subwords: true
lr: 0.028
