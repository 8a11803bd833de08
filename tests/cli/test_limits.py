"""Each stated limit is refused by name, in little memory and time; sizes within them just work."""

import gzip
import os
import resource
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose

ROWS = "1,2,3,4,5\n2,1,0,3,1\n4,4,1,0,2\n"
FIT = ("fit", "data", "-o", "model")
LIMITS = {
    "nesting": (ROWS, (*FIT, "--kernel", "(" * 50_000 + "rbf"), "limit on nesting"),
    "terms": (ROWS, (*FIT, "--kernel", "rbf+" * 30_000 + "rbf"), "limit on terms"),
    "candidates": (
        ROWS,
        ("compare", "data", "--kernel", "poly(degree={1..9999}, gamma={1..9999}, coef0={1..9999})"),
        "limit on candidate count",
    ),
    "features": (ROWS, (*FIT, "--kernel", "monomials(degree=1000)"), "limit on explicit features"),
    "index": ("1 1:1\n2 2147483648:1\n", FIT, "2147483646"),
    "classes": (
        "".join(f"{i % 7},c{i % 20_000}\n" for i in range(100_000)),
        (*FIT, "--no-header"),
        "limit of 10000 classes",
    ),
    "job": (
        "".join(f"{i},{i / 7}\n" for i in range(100_000)),
        (*FIT, "--lambda", 0),
        "the memory budget is",
    ),
}


def run_capped(mercer, *arguments):
    """The system ends it if it takes more than a few seconds of a processor, or much memory."""

    def cap():
        seconds = 30 if mercer.sanitised else 5  # the sanitiser is several times slower
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        if not mercer.sanitised:  # the sanitiser reserves terabytes
            resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    command = [mercer.binary, *map(str, arguments), "--threads", "1"]
    return subprocess.run(
        command,
        cwd=mercer.folder,
        capture_output=True,
        text=True,
        preexec_fn=cap,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )


@pytest.mark.parametrize("limit", LIMITS)
def test_a_limit_is_refused_at_once(mercer, limit):
    content, arguments, words = LIMITS[limit]
    mercer.write("data", content)
    result = run_capped(mercer, *arguments)
    assert result.returncode in (1, 2) and words in result.stderr
    assert mercer.files() == ["data"]


def test_an_endless_line_is_refused_before_it_is_read(mercer):
    mercer.write("data", gzip.compress(b"1" * 2**24) * 256)
    assert "limit of 64 MB" in run_capped(mercer, *FIT).stderr
    assert "--memory" in run_capped(mercer, *FIT, "--memory", "8M").stderr


def test_the_highest_index_takes_no_memory(mercer):
    mercer.write("data", "1 1:1\n2 2147483646:1\n")
    assert run_capped(mercer, *FIT).returncode == 0
    assert run_capped(mercer, "predict", "model", "data").stdout.split()[1:] == ["1", "2"]


def test_rows_whose_square_passes_32_bits(mercer):
    x = np.linspace(-3, 3, 47_000)
    data = mercer.npy("data.npy", np.column_stack([x, np.sin(x)]))
    for flags in (("--loss", "epsilon", "--epsilon", 0.01), ("--centers", 30)):
        assert mercer.fit(data, *flags, "-C", 10)["converged"]
        assert_allclose(mercer.values(data), np.sin(x), atol=0.02)
    message = mercer.error("fit", data, "-o", "big", "--solver", "direct", "--memory", "5G")
    assert "about 16.5 GB, but the memory budget is 5 GB" in message


@pytest.mark.parametrize(
    "text",
    [
        lambda n: "".join(f"{i / 7},c{i % 20},2024-01-{i % 28 + 1},{i % 2}\n" for i in range(n)),
        lambda n: "".join(f"{i % 2} {i % 9 + 1}:{i / 7} {i + 10}:1\n" for i in range(n)),
        lambda n: "".join(",".join([str(i)] * n) + "\n" for i in (0.5, 1.5, 4)),
    ],
    ids=["long table", "LIBSVM text", "wide table"],
)
@pytest.mark.parametrize("size", [20_000, 200_000])
def test_reading_is_linear(mercer, text, size):
    """Work in proportion to the square of the larger size would take minutes, or gigabytes."""
    mercer.write("data", text(size))
    budget = 2**22 + 1000 * size
    flags = ("--loss", "one-class", "--nu", 1e-4, "--kernel", "linear", "--time-limit", 1e-3)
    result = run_capped(mercer, *FIT, *flags, "--memory", budget)
    assert result.returncode in (0, 3), result.stderr
