# The skip-gram recipe of MindSpore's model zoo: dense Adam on plain pairs. Every step moves every
# row, so it is far slower than the default. docs/benchmarks.md has the figures.
engine: graph
optimizer: adam
emb_size: 288
batch_size: 128
lr: 1e-3
end_lr: 1e-4
data_epoch: 10
train_epoch: 1
center_vectors: false
