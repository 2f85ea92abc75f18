# text8, which `mindvec fetch text8` downloads, with the window and negatives of the C tool's demo.
# This recipe has not been run on text8.
train_data_dir: data/text8
emb_size: 200
window_size: 8
neg_sample_num: 25
sample: 1e-4
train_epoch: 15
lr: 0.025
