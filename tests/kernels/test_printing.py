"""The native printer of floats, against numpy's shortest decimals."""

from decimal import Decimal

import numpy as np

from mindvec.kernels.text_rows import parse_rows, print_rows


def test_every_kind_of_float_reads_back_and_has_numpys_digits():
    generator = np.random.default_rng(0)
    powers = np.arange(256, dtype=np.uint32)[:, None] << 23
    bits = np.append(generator.integers(2**32, size=20_000), powers + np.uint32([0, 1, 2**23 - 1]))
    values = np.concatenate(
        [
            np.uint32(bits).view(np.float32),
            np.float32(10.0 ** np.arange(-45, 39)),
            generator.normal(size=10_000).astype(np.float32),
            np.float32(generator.integers(-(2**15), 2**15, 10_000) / 4096),
        ]
    )
    values = values[np.isfinite(values)]
    text = bytes(print_rows(["word"], values[None], " "))
    assert parse_rows(text, len(values), 1)[1].tobytes() == values.tobytes()
    assert np.float32(list(map(float, text.split()[1:]))).tobytes() == values.tobytes()
    for value, printed in zip(values, text.decode().split()[1:], strict=True):
        # Above 2^24 numpy may print the midpoint between two floats.
        assert abs(value) >= 2**24 or Decimal(printed) == Decimal(str(value))


def test_the_layout_of_values_and_lines():
    values = np.float32(
        [[0, -0.0, 1, -12.5], [1e-5, 1.5e-6, -1.25e-7, 1e-45], [1e12, 1e13, 0.1, 3e38]]
    )
    assert bytes(print_rows(["a", "\0é", "c"], values, " ")).decode().split("\n") == [
        "a 0.0 -0.0 1.0 -12.5",
        "\0é 0.00001 0.0000015 -1.25e-7 1e-45",
        "c 1000000000000.0 1e+13 0.1 3e+38",
        "",
    ]
    assert bytes(print_rows(None, values[:1, ::2], "\t")) == b"0.0\t1.0\n"
