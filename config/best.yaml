# Better vectors of prose, in four to six times the default's time: `--config best`.
# For Chinese, add --min_ngram 1 --max_ngram 3.
model: joint
subwords: true
train_epoch: 12
sample: 3.0e-5
lr: 0.032
