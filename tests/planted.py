"""A corpus with a known answer: each line draws its words from one topic."""

import numpy as np

TOPICS, WORDS_A_TOPIC = 8, 12


def topic_lines(count=3000, length=12, seed=0):
    generator = np.random.default_rng(seed)
    topics = generator.integers(TOPICS, size=count)
    return [[f"t{t}w{w}" for w in generator.integers(WORDS_A_TOPIC, size=length)] for t in topics]


def topic_ids(**options):
    """The same corpus as word ids, with -1 after each line. Word i has topic i // WORDS_A_TOPIC."""
    pairs = [[word[1:].split("w") for word in line] for line in topic_lines(**options)]
    lines = [[int(t) * WORDS_A_TOPIC + int(w) for t, w in line] + [-1] for line in pairs]
    return np.array(lines, np.int32).ravel()


def purity(matrix, topics):
    """The share of each word's nearest neighbours that are of its topic. Chance is about 0.12."""
    unit = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    nearest = np.argsort(-unit @ unit.T, axis=1)[:, 1:WORDS_A_TOPIC]
    topics = np.asarray(topics)
    return (topics[nearest] == topics[:, None]).mean()


def topic_purity(vectors):
    return purity(vectors.matrix, [word.split("w")[0] for word in vectors.words])
