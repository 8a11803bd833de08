"""compare's learning curves and forecasts, and what lam=0 implies."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import ShuffleSplit

import mercer

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(120, 2))
Y = np.sin(X[:, 0]) + RANDOM.normal(scale=0.3, size=120)


def test_the_figures_are_the_commands(command):
    np.save("data.npy", np.column_stack([X, Y]))
    flags = "compare data.npy --kernel rbf -C 1 --sizes 20,50 --extrapolate 400 --seed 3 --json"
    expected = json.loads(command(*flags.split()).replace("stderr", "standard_error"))
    result = mercer.compare(X, Y, "rbf", C=1, sizes=[20, 50], extrapolate=400, random_state=3)
    for key in ("curve", "forecast"):
        assert result[0][key] == expected["candidates"][0][key]
        assert key not in mercer.compare(X, Y, "rbf", C=1)[0]
    assert "({low:.4g} to {high:.4g}) at 400 rows".format(**result[0]["forecast"]) in str(result)
    assert "{rows}: {score:.6g}".format(**result[0]["curve"][0]) in str(result)


def test_given_splits_count_only_rows_that_have_weight():
    """On rows x = y = 1 of total weight w, the fit misses by 1 / (1 + w C)."""
    ones, weights = np.ones((100, 1)), np.resize([3, 0], 100)
    result = mercer.compare(
        ones,
        ones[:, 0],
        "linear",
        C=1,
        loss="squared",
        fit_intercept=False,
        metric="mae",
        sample_weight=weights,
        cv=ShuffleSplit(3, random_state=0),
        sizes=(5, 20),
    )
    assert_allclose([point["score"] for point in result[0]["curve"]], [1 / 16, 1 / 61])


def test_least_squares_follows_its_expected_risk():
    """With d normal inputs and unit noise, the excess risk on n rows is d / (n - d - 1)."""
    random, d, sizes = np.random.default_rng(1), 10, np.array([30, 60, 120])
    inputs, queries = random.normal(size=(2, 3000, d))
    result = mercer.compare(
        inputs,
        random.normal(size=3000),
        "linear",
        lam=0,
        fit_intercept=False,
        test=(queries, np.zeros(3000)),
        sizes=sizes,
    )
    for point, expected in zip(result[0]["curve"], d / (sizes - d - 1), strict=True):
        assert abs(point["score"] - expected) < 3 * point["standard_error"] < expected


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"sizes": [0.5, 1]}, "whole numbers"),
        ({"sizes": []}, "whole numbers"),
        ({"sizes": [10, -1]}, "at least 2, not -1"),
        ({"extrapolate": 0}, "number of training rows"),
        ({"extrapolate": 1}, "at least 2, not 1"),
        ({"sizes": 10, "folds": "loo"}, "need a number of folds"),
    ],
)
def test_wrong_requests(arguments, words):
    with pytest.raises(ValueError, match=words):
        mercer.compare(X, Y, "rbf", C=1, **arguments)


def test_lambda_zero_implies_the_squared_loss(capsys):
    x, y = [[0], [1], [2]], [1, 2, 5]
    model = mercer.compare(x, y, "monomials(3)", lam=0, folds=3, verbose=True).estimator()
    assert "that risk describes; for that one, give fit_intercept=False" in capsys.readouterr().err
    assert isinstance(model, mercer.KernelRegressor)
    classifier = mercer.KernelClassifier("monomials(3)", lam=0).fit(x, y)
    assert classifier.summary_["loss"] == "squared"
    assert list(classifier.predict(x)) == y
