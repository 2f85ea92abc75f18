import pytest
from device_under_test import DEVICE

from behaviour.cases import LINES, PAIRS, write_earlier_vectors
from mindvec.backends.cuda.binding import why_no_gpu
from mindvec.backends.reference import skipgram as reference
from mindvec.inputs.preparing import prepare
from mindvec.inputs.text.sources import open_source
from mindvec.kernels.layout import NO_WORD
from mindvec.kernels.sampling import Sampling, Side


@pytest.fixture(scope="session")
def kernels(request):
    """The environment in which the CUDA back end runs: on a GPU, or else through the stand-in."""
    if DEVICE != "CPU" or not why_no_gpu():
        return {}
    return {"MINDVEC_KERNELS": str(request.getfixturevalue("stand_in_folder"))}


@pytest.fixture
def folder(tmp_path, monkeypatch, kernels):
    """The current folder, with the earlier vectors that some features need."""
    for name, value in kernels.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    write_earlier_vectors(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def expected_pairs(tmp_path_factory):
    """A function from a case to the pairs of its first two epochs, by the numpy reference."""
    corpus = prepare(open_source(LINES), 5, tmp_path_factory.mktemp("records"))
    ids = (
        corpus.read_blocks(range(corpus.block_count)).tokens[:, corpus.halo : -corpus.halo].ravel()
    )
    options = {"sample": 1e-4, "ns_exponent": 0.75, "seed": 1, "window": 5, "negatives": 1}
    sampling = Sampling.from_counts(corpus.vocabulary.counts, **options)
    contexts = [reference.draw_samples(sampling, ids, epoch).contexts for epoch in range(2)]
    causal = Sampling.from_counts(
        corpus.vocabulary.counts, **options, fixed_window=True, side=Side.EARLIER
    )
    earlier = [reference.draw_samples(causal, ids, epoch).contexts for epoch in range(2)]

    def pairs(case):
        if case.feature == "pairs":
            return [len(PAIRS)] * 2
        if case.feature == "window_mode causal":
            return [(c != NO_WORD).sum() for c in earlier]
        counts = [
            len(c) if case.feature == "model cbow" else (c != NO_WORD).sum() for c in contexts
        ]
        return counts[:1] * 2 if case.feature == "samples" else counts

    return pairs
