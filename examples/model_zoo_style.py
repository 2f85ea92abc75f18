"""A training script in the model zoo's style, from mindvec's building blocks.

python examples/model_zoo_style.py CORPUS OUTPUT_DIR
"""

import sys
from pathlib import Path

import mindspore as ms
from mindspore import nn
from mindspore.train import CheckpointConfig, LossMonitor, Model, ModelCheckpoint

from mindvec import DataController, SkipGram, poly_decay_lr

EMB_SIZE, EPOCHS = 32, 2


def main(corpus: Path, output: Path) -> None:
    ms.set_context(mode=ms.GRAPH_MODE)
    data = DataController(
        corpus,
        output / "records",
        min_count=5,
        window_size=5,
        neg_sample_num=5,
        data_epoch=10,
        batch_size=128,
    )
    dataset = data.get_mindrecord_dataset(col_list=["c_words", "p_words", "n_words"])
    steps = dataset.get_dataset_size()

    net = SkipGram(data.get_vocabs_size(), EMB_SIZE)
    rates = poly_decay_lr(1e-2, 1e-3, EPOCHS * steps, EPOCHS * steps, power=1)
    step = nn.TrainOneStepCell(net, nn.Adam(net.trainable_params(), learning_rate=rates))
    saving = ModelCheckpoint("w2v", str(output), CheckpointConfig(save_checkpoint_steps=steps))
    Model(step).train(EPOCHS, dataset, callbacks=[LossMonitor(steps), saving])

    restored = SkipGram(data.get_vocabs_size(), EMB_SIZE)
    ms.load_param_into_net(restored, ms.load_checkpoint(saving.latest_ckpt_file_name))
    restored.save_w2v_emb(output, data.id2word)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
