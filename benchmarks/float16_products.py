"""Trains on the CPU as a first-generation Ascend 910 would, beside the same run in float32."""

import sys

import mindspore as ms
from mindspore import nn, ops

from mindvec import cli
from mindvec.backends.graph.adam_step import AdamStep
from mindvec.backends.graph.sparse_step import SparseStep


def _rounded(values: ms.Tensor) -> ms.Tensor:
    return ops.cast(ops.cast(values, ms.float16), ms.float32)


class Float16Product(nn.Cell):
    """Rounds both factors and the result, and through autodiff their gradients too."""

    def __init__(self, product: ops.Primitive) -> None:
        super().__init__()
        self.product = product

    def construct(self, left: ms.Tensor, right: ms.Tensor) -> ms.Tensor:
        return _rounded(self.product(_rounded(left), _rounded(right)))


def imitate_ascend_910() -> None:
    """Rounds every matrix product of the cells made from now on, which take Ascend's form."""
    batched, plain = ops.BatchMatMul, ops.MatMul
    sparse, adam = SparseStep.__init__, AdamStep.__init__

    class BatchMatMul(Float16Product):
        def __init__(self, transpose_a: bool = False, transpose_b: bool = False) -> None:
            super().__init__(batched(transpose_a, transpose_b))

    class MatMul(Float16Product):
        def __init__(self, transpose_b: bool = False) -> None:
            super().__init__(plain(transpose_b=transpose_b))

    ops.BatchMatMul, ops.MatMul = BatchMatMul, MatMul
    SparseStep.__init__ = lambda step, model, _, *rest: sparse(step, model, "Ascend", *rest)
    AdamStep.__init__ = lambda step, model, ranks=1, device="": adam(step, model, ranks, "Ascend")


def main() -> None:
    from harness import MINDVEC, measure, parser, print_runs

    arguments = parser(__doc__)
    arguments.add_argument("--epochs", type=int, default=5)
    flags = arguments.parse_args()
    commands = {"float32": [*MINDVEC, "train"], "float16": [sys.executable, __file__, "train"]}
    settings = {"engine": "graph", "threads": 1, "train_epoch": flags.epochs}
    seeds = range(1, flags.seeds + 1)
    print_runs(
        {
            name: [measure(command, flags.corpus, seed=seed, **settings) for seed in seeds]
            for name, command in commands.items()
        }
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["train"]:
        imitate_ascend_910()
        sys.exit(cli.main())
    main()
