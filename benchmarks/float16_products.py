"""Trains on the CPU as a first-generation Ascend 910 would, beside the same run in float32."""

import sys
from pathlib import Path

import mindspore as ms
from mindspore import nn, ops

from mindvec import cli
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
    batched, plain, start = ops.BatchMatMul, ops.MatMul, SparseStep.__init__

    class BatchMatMul(Float16Product):
        def __init__(self, transpose_a: bool = False, transpose_b: bool = False) -> None:
            super().__init__(batched(transpose_a, transpose_b))

    class MatMul(Float16Product):
        def __init__(self, transpose_b: bool = False) -> None:
            super().__init__(plain(transpose_b=transpose_b))

    ops.BatchMatMul, ops.MatMul = BatchMatMul, MatMul
    SparseStep.__init__ = lambda step, model, _, *rest: start(step, model, "Ascend", *rest)


def main() -> None:
    from harness import measure, parser, print_runs, run_mindvec

    flags = parser(__doc__).parse_args()
    command, seeds = [sys.executable, Path(__file__), "train"], range(1, flags.seeds + 1)
    print_runs(
        {
            "float32": [run_mindvec(flags.corpus, engine="graph", seed=seed) for seed in seeds],
            "float16": [measure(command, flags.corpus, engine="graph", seed=s) for s in seeds],
        }
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["train"]:
        imitate_ascend_910()
        sys.exit(cli.main())
    main()
