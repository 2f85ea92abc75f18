"""Encodes a JSON list of texts with all-MiniLM-L6-v2: minilm_peer.py TEXTS.json VECTORS.npy

It needs onnxruntime, tokenizers<1 and huggingface_hub, and prints the seconds that encoding took.
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL, MOST_TOKENS, BATCH = "Xenova/all-MiniLM-L6-v2", 256, 32

tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
tokenizer.enable_truncation(MOST_TOKENS)
tokenizer.enable_padding()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)
texts = json.loads(Path(sys.argv[1]).read_text())

started, vectors = time.perf_counter(), np.zeros((len(texts), 384), np.float32)
order = np.argsort(list(map(len, texts)))  # so that a batch needs little padding
for first in range(0, len(texts), BATCH):
    some = order[first : first + BATCH]
    encoded = tokenizer.encode_batch([texts[at] for at in some])
    ids, mask = np.array([e.ids for e in encoded]), np.array([e.attention_mask for e in encoded])
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
    vectors[some] = np.einsum("bt,btd->bd", mask, session.run(None, inputs)[0])
print(time.perf_counter() - started)
np.save(sys.argv[2], vectors)
