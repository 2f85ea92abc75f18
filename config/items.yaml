# Items in sessions: one session a line, with ids for tokens. For baskets, whose order means
# nothing, add --window_mode line. A raw log needs no recipe: give it to --events.
window_mode: fixed  # an adjacent item matters little more than an item a few steps away
sample: 0  # subsampling would drop popular items, and nearly all of a small catalogue
min_count: 2
ns_exponent: 0.5  # the setting most worth tuning: try -0.5 to 1
neg_sample_num: 10
emb_size: 64
train_epoch: 10
lr: 0.025
recommender: true
