# Better vectors of prose, in about ten times the default's time. Add --subwords where word forms,
# rare words or misspellings matter.
emb_size: 300
neg_sample_num: 10
train_epoch: 15
lr: 0.03
