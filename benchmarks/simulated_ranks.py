"""The scores of many CPU ranks, which are simulated by threads of one process.

The settings, the kernel, the schedule and the merger are those of a real job. Only AllReduce is
replaced. A rank of 128 dimensions takes about 230 MB on `dict`.
"""

import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import parser
from scoring import SCORE_HEADINGS, ensure_corpus, print_table, score, score_cells

from mindvec import Config, WordVectors
from mindvec.backends.blueprint import Blueprint
from mindvec.backends.cpu import binding
from mindvec.backends.cpu.tables import FloatTables, Int16Tables, fixed_point_scale
from mindvec.data.plan import Plan
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.sampling import is_cpu_input_center, sampling_for
from mindvec.distributed.merging import MergeSchedule
from mindvec.distributed.ranks import Ranks
from mindvec.inputs.preparing import prepare
from mindvec.inputs.text.sources import open_source
from mindvec.kernels.layout import Floats, Method
from mindvec.kernels.sampling import noise_probabilities
from mindvec.settings.facts import Facts
from mindvec.settings.run_spec import RunSpec
from mindvec.training.facts import with_corpus
from mindvec.training.resolving import resolve_run
from mindvec.training.schedule import PolynomialDecay


def linked_ranks(size: int) -> list[Ranks]:
    messages, total = [np.zeros(0)] * size, [np.zeros(0)]

    def add() -> None:
        total[0] = sum(messages)

    barrier = threading.Barrier(size, add, timeout=300)

    def link(rank: int) -> Ranks:
        def all_reduce(values: Floats) -> Floats:
            messages[rank] = values
            barrier.wait()
            return total[0]

        return Ranks(rank, size, all_reduce)

    return list(map(link, range(size)))


def simulate(spec: RunSpec, corpus: PreparedCorpus) -> tuple[WordVectors, int]:
    """Returns the vectors, and the bytes that each rank put into AllReduce."""
    blueprint, vocabulary = Blueprint(corpus, corpus.vocabulary), corpus.vocabulary
    plan = Plan(corpus.block_count, spec.passes, spec.rounds_per_epoch, spec.seed)
    schedule = MergeSchedule(blueprint.row_counts(spec), plan, spec)
    rates = PolynomialDecay(spec.lr, spec.end_lr, plan.round_count, spec.power)
    from_center = is_cpu_input_center(spec, spec.shared_negatives)
    sampling = sampling_for(spec, vocabulary, center_is_input=from_center)
    reading = threading.Lock()

    def train(ranks: Ranks) -> tuple[Floats | None, int]:
        shape = blueprint.table_layouts(spec), spec.emb_size
        is_int16, scale = spec.fixed_point, fixed_point_scale(spec.inputs_are_means)
        tables = Int16Tables(*shape, scale) if is_int16 else FloatTables(*shape)
        tables.randomize(spec.seed)
        merger = tables.merger(ranks, spec.merge_boost)
        method = Method(spec.shared_negatives, fixed_one=tables.scale, has_bands=spec.bands)
        for done, round_ in enumerate(plan.rounds(), 1):
            if own := ranks.share(round_.blocks, round_.number):
                with reading:
                    blocks = corpus.read_blocks(own)
                step = sampling, blocks, round_.epoch, rates.at([done - 1, done]).tolist()
                binding.train(*tables.arrays.values(), *step, method=method)
            if ranks.size > 1:
                merger.finish()
                if schedule.is_full(done):
                    merger.merge(schedule.all_rows)
                else:
                    (merger.start if spec.merges_late else merger.merge)(schedule.due(done))
        inputs = tables.read("input_table", slice(0, len(vocabulary))) if ranks.is_first else None
        return inputs, merger.bytes_summed

    with ThreadPoolExecutor(spec.ranks) as pool:
        (rows, sent), *_ = pool.map(train, linked_ranks(spec.ranks))
    weights = noise_probabilities(vocabulary.counts, spec.ns_exponent)
    return WordVectors(vocabulary.words, rows - weights @ rows), sent


def spec_for(corpus: PreparedCorpus, ranks: int, **settings: object) -> RunSpec:
    config = Config(device_target="CPU", **settings)
    return resolve_run(config, with_corpus(Facts(ranks=ranks), config, corpus))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--ranks", type=int, nargs="+", default=[1, 8, 64])
    arguments.add_argument("--emb_size", type=int, default=128)
    arguments.add_argument("--late", action="store_true", help="merge a round late in any case")
    flags = arguments.parse_args()

    def row(corpus: PreparedCorpus, ranks: int) -> list[object]:
        scores = []
        for seed in range(1, flags.seeds + 1):
            spec = spec_for(corpus, ranks, seed=seed, emb_size=flags.emb_size)
            spec = spec.model_copy(update={"merges_late": spec.merges_late or flags.late})
            vectors, sent = simulate(spec, corpus)
            scores.append(score(vectors))
        return [ranks, *score_cells(scores), f"{sent / 1e6:.0f}"]

    with tempfile.TemporaryDirectory() as folder:
        corpus = prepare(open_source(ensure_corpus(flags.corpus)), 5, Path(folder))
        rows = (row(corpus, ranks) for ranks in flags.ranks)
        print_table(["Ranks", *SCORE_HEADINGS, "MB sent by a rank"], rows)


if __name__ == "__main__":
    main()
