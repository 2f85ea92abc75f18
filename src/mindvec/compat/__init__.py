"""gensim 4's common calls: `from mindvec.compat import Word2Vec, KeyedVectors`."""

from mindvec.compat.keyed_vectors import KeyedVectors
from mindvec.compat.sentences import LineSentence
from mindvec.compat.word2vec import Word2Vec

__all__ = ["KeyedVectors", "LineSentence", "Word2Vec"]
