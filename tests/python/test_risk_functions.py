"""risk and gram with functions as maps and kernels, and risk over many samples."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

import mercer

LINE = {"noise": 0.5, "distribution": ("uniform", -1, 1)}
X, Y = np.linspace(-1, 1, 8), np.cos(np.arange(8))
SAMPLES = [
    {"X": X, "y": Y, "truth": np.sin, **LINE},
    {"rows": [2, 5], "repeats": 3, "truth": np.sin, **LINE},
    {"X": X, "y": Y, "test": X / 2, "test_y": Y, "splits": 2},
]


def quadratic(x):
    return np.hstack([x**0, x, x**2])


def bell(a, b):
    return rbf_kernel(a, b, gamma=3)


@pytest.mark.parametrize("given", SAMPLES)
def test_functions_equal_the_built_in_kernels(given):
    own = mercer.risk(kernels=[bell, "linear"], maps=quadratic, lam=[0, 0.1], **given).to_pandas()
    specs = ["rbf(gamma=3)", "linear", "monomials(degree=2)"]
    built_in = mercer.risk(kernels=specs, lam=[0, 0.1], **given).to_pandas()
    assert own.kernel.unique().tolist() == ["kernel(bell)", "linear", "map(quadratic)"]
    figures = ["rows", "rank", "variance", "mse" if "splits" in given else "risk"]
    assert_allclose(own[figures], built_in[figures], rtol=1e-6)


def test_the_variance_of_a_mean():
    table = mercer.risk(maps=lambda x: x[:, 0] ** 0, rows=[4, 10], features=3, repeats=2, **LINE)
    assert_allclose([row["variance"] for row in table], [0.25 / 4, 0.25 / 10])
    assert table[0]["kernel"] == "maps[0]"

    y = np.array([1.0, 2, 4, 8])
    (row,) = mercer.risk(y, maps=np.ones_like, y=y, test=[0], test_y=[3], splits=4)
    assert_allclose([row["variance"], row["mse"]], [y.var(ddof=1), ((y - 3) ** 2).mean()])


def test_predictions_and_the_unseen_part_of_beta():
    table = mercer.risk(
        [0, 1], maps=quadratic, y=[1.5, 2], beta=[1, 1, 0], test=[2], predictions=True
    )
    assert_allclose(table[0]["predictions"], [3])
    assert_allclose(table[0]["unseen_beta"], [0, 0.5, -0.5], atol=1e-12)
    assert table[0]["variance"] is None
    assert "predictions" not in repr(table)


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({"kernels": quadratic}, TypeError, "goes in maps"),
        ({"maps": bell}, TypeError, "goes in kernels"),
        ({"maps": "linear"}, TypeError, "goes in kernels"),
        ({"maps": lambda x: quadratic(x).T}, ValueError, r"gave shape \(3, 1\)"),
        ({"maps": lambda x: x @ x.T}, ValueError, "always of one length"),
        ({"maps": lambda x: x / x.std().clip(0.1)}, ValueError, "alone than among others"),
        ({"kernels": lambda a, b: np.float32(a @ b.T)}, TypeError, "float64"),
        ({"kernels": "rbf", "truth": "1 + x"}, TypeError, "a function or an array"),
        ({"kernels": lambda a, b: a}, ValueError, "each pair of rows"),
        ({"kernels": lambda a, b: a + 0 * b.T}, ValueError, r"kernels\[0\]: .*symmetric"),
        ({"kernels": ["rbf", lambda a, b: 1 / 0]}, ZeroDivisionError, "division"),
        ({"kernels": "rbf", "rows": 5}, ValueError, "either the data, or rows"),
        ({"kernels": "rbf", "rows": 2.5}, TypeError, "whole numbers"),
        ({"kernels": "rbf", "test_y": Y}, ValueError, "test_y needs"),
        ({}, ValueError, "at least one kernel"),
    ],
)
def test_bad_functions_and_samples(given, error, words):
    with pytest.raises(error, match=words):
        mercer.risk(X, **given, **LINE)


def test_gram_of_a_map():
    z, other = quadratic(X[:, None]), quadratic(Y[:3, None])
    assert_allclose(mercer.gram(X, map=quadratic), z @ z.T)
    assert_allclose(mercer.gram(X, Y[:3], map=quadratic), other @ z.T)
    assert_allclose(mercer.gram(X, Y[:3], map=quadratic, features=True), other)
    with pytest.raises(ValueError, match="not both"):
        mercer.gram(X, kernel="linear", map=quadratic)
    with pytest.raises(ValueError, match="plain numbers"):
        mercer.gram(pd.DataFrame({"kind": ["a", "b"]}), map=quadratic)
    with pytest.raises(ValueError, match="not finite at row 5"):
        mercer.gram(X, map=lambda x: np.where(x > 0, np.inf, x))


def test_long_specs_print_short_and_apart():
    def printed(changes):
        specs = ["a" * 40 + first + "b" * 60 + second + "c" * 40 for first, second in changes]
        table = mercer.Table([{"kernel": spec} for spec in specs])
        assert [row["kernel"] for row in table] == specs
        return [line.split()[1] for line in repr(table).splitlines()[1:]]

    cells = printed(["01", "02", "01"])
    assert max(map(len, cells)) <= 60
    assert cells[0] == cells[2] != cells[1]
    assert len(set(printed(list(itertools.product("01", repeat=2))))) == 4
