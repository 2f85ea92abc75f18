# The defaults, as a start for a recipe of your own. docs/settings.md lists every setting.
emb_size: 128
window_size: 5
neg_sample_num:  # 5, but 10 for a graph
min_count:  # 5, but 1 for a graph
sample:  # 1e-4, but up to 1e-3 for a small corpus
ns_exponent: 0.75
train_epoch:  # 5, but up to 50 for a small corpus
lr:  # 0.05 for skip-gram, and 0.025 to 0.06 for other models and for graphs
power: 1
