"""Corpora with a known answer: each line draws its words mostly from one topic.

A word's topic is what stands before the `w` in its name, except in `id_lines`.
"""

import numpy as np

TOPICS, WORDS_PER_TOPIC = 8, 12


def topic_lines(count=3000, length=12, seed=0, topics=TOPICS, words_per_topic=WORDS_PER_TOPIC):
    """All words are equally frequent, and no line leaves its topic."""
    generator = np.random.default_rng(seed)
    chosen = generator.integers(topics, size=count)
    return [[f"t{t}w{w}" for w in generator.integers(words_per_topic, size=length)] for t in chosen]


def topic_ids(**options):
    """The same corpus as ids, with -1 after each line. Word i has topic i // WORDS_PER_TOPIC."""
    pairs = [[word[1:].split("w") for word in line] for line in topic_lines(**options)]
    lines = [[int(t) * WORDS_PER_TOPIC + int(w) for t, w in line] + [-1] for line in pairs]
    return np.array(lines, np.int32).ravel()


def prose_lines(count, length=20, topics=20, words_per_topic=50, on_topic=0.6, seed=0):
    """Zipfian counts. The other words are stop words, which have no topic."""
    generator = np.random.default_rng(seed)

    def zipfian(size):
        weights = 1 / np.arange(2, size + 2)
        return generator.choice(size, (count, length), p=weights / weights.sum())

    names = [f"t{t}w{w}" for t in range(topics) for w in range(words_per_topic)]
    names = np.array(names + [f"stop{w}" for w in range(30)], object)
    own = generator.integers(topics, size=(count, 1)) * words_per_topic + zipfian(words_per_topic)
    stop_words = topics * words_per_topic + zipfian(30)
    return names[np.where(generator.random(own.shape) < on_topic, own, stop_words)].tolist()


def play_lines(count, most_repeats, topics=20, items_per_topic=50, loop=1, seed=0):
    """Sessions of 8 items, 60% from one topic. Each `loop` of items is played repeatedly."""
    generator = np.random.default_rng(seed)
    names = np.array([f"t{t}w{w}" for t in range(topics) for w in range(items_per_topic)], object)
    own = generator.integers(topics, size=(count, 1)) * items_per_topic
    own = own + generator.integers(items_per_topic, size=(count, 8))
    others = generator.integers(len(names), size=own.shape)
    loops = names[np.where(generator.random(own.shape) < 0.6, own, others)].reshape(count, -1, loop)
    repeats = generator.integers(1, most_repeats + 1, loops.shape[:2])
    return [
        items.repeat(n, axis=0).ravel().tolist() for items, n in zip(loops, repeats, strict=True)
    ]


def grouped_lines(count, topics, on_topic, words_per_topic=50, seed=0):
    """Lines of 20 equally frequent words, with all lines of a topic next to each other."""
    generator = np.random.default_rng(seed)
    names = np.array([f"t{t}w{w}" for t in range(topics) for w in range(words_per_topic)], object)
    own = np.sort(generator.integers(topics, size=count))[:, None] * words_per_topic
    own = own + generator.integers(words_per_topic, size=(count, 20))
    others = generator.integers(len(names), size=own.shape)
    return names[np.where(generator.random(own.shape) < on_topic, own, others)].tolist()


def id_lines(count, topics, ids_per_topic=20, seed=0):
    """Lines of random ids of 20 hex digits, and each id's topic."""
    generator = np.random.default_rng(seed)
    ids = np.array([generator.bytes(10).hex() for _ in range(topics * ids_per_topic)], object)
    places = generator.integers(topics, size=(count, 1)) * ids_per_topic
    lines = ids[places + generator.integers(ids_per_topic, size=(count, 20))].tolist()
    return lines, {name: place // ids_per_topic for place, name in enumerate(ids)}


def translated_pairs(count, seed=0, meanings=60):
    """Queries of three words, whose answers say the same in other words, among stop words.

    The words are random hex digits, so neither BM25 nor spelling finds an answer.
    """
    naming, generator = np.random.default_rng(0), np.random.default_rng(seed)
    asked, answered, stop = ([naming.bytes(3).hex() for _ in range(meanings)] for _ in range(3))
    pairs = []
    for _ in range(count):
        own = generator.choice(meanings, 3, replace=False)
        answer = [answered[at] for at in own] + [stop[at] for at in generator.integers(5, size=4)]
        pairs.append((" ".join(asked[at] for at in own), " ".join(answer)))
    return pairs


def purity(matrix, topics, neighbours=10):
    """The share of each word's nearest neighbours that are of its topic."""
    unit = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -2)
    nearest = np.argpartition(-cosines, neighbours, axis=1)[:, :neighbours]
    topics = np.asarray(topics)
    return (topics[nearest] == topics[:, None]).mean()


def topic_purity(vectors, topic_of=None, neighbours=10):
    words = [word for word in vectors.words if not word.startswith("stop")]
    topics = [topic_of[word] if topic_of else word.split("w")[0] for word in words]
    return purity(vectors[words], topics, neighbours)
