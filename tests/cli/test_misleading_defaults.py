"""Settings that would give a poor model without a word."""

import numpy as np
import pytest
from pytest import approx
from sklearn import datasets, metrics
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import TimeSeriesSplit, cross_val_score


def rare_positives(mercer):
    random = np.random.default_rng(0)
    y = random.random(1500) < 0.05
    x = random.normal(size=(1500, 4)) + 0.7 * y[:, None]
    return mercer.npy("a.npy", np.column_stack([x, y])), y


def test_probabilities_keep_the_weighted_decision(mercer):
    data, y = rare_positives(mercer)
    mercer.fit(data, "--class-weight", "balanced")
    weighted = mercer.values(data)
    mercer.fit(data, "--class-weight", "balanced", "--probability")
    assert np.array_equal(mercer.values(data), weighted) and weighted[y].mean() > 0.6
    assert mercer.values(data, "--proba", column="p_1").mean() == approx(y.mean(), abs=0.015)


@pytest.mark.parametrize("metric", ["auc", "average-precision"])
def test_the_best_by_a_ranking_is_refitted_with_probabilities(mercer, metric):
    flags = ["--kernel", "rbf", "-C", 1, "--metric", metric, "-o", "model"]
    assert mercer.json("compare", rare_positives(mercer)[0], *flags)["model"]["probability"]


def wave(mercer, deviation):
    random = np.random.default_rng(0)
    x = random.uniform(-3, 3, 200)
    y = deviation * (1.4 * np.sin(x) + 0.2 * random.normal(size=200))
    return mercer.table(x=x, y=y), y


def test_quantile_fits_are_ranked_by_their_own_loss(mercer):
    data, y = wave(mercer, 1000)
    flags = ["--loss", "quantile", "--quantile", 0.9, "--kernel", "rbf", "-o", "model"]
    report = mercer.json("compare", data, *flags, "--test", data)
    predicted = mercer.values(data)
    assert report["metric"] == "pinball" and (y <= predicted).mean() == approx(0.9, abs=0.05)
    best = report["candidates"][report["best"]]["score"]
    assert best == approx(metrics.mean_pinball_loss(y, predicted, alpha=0.9), rel=1e-3)


@pytest.mark.parametrize(
    ("loss", "deviation", "words"),
    [
        ("epsilon", 0.01, "lower --epsilon"),
        ("epsilon", 0.07, "lower --epsilon to about 0.007"),
        ("epsilon", 1e5, "raise -C to about"),
        ("quantile", 1e5, "raise -C to about"),
        ("huber", 1e5, "raise -C to about"),
        ("epsilon", 1, ""),
        ("quantile", 0.01, ""),
    ],
)
def test_a_target_in_other_units(mercer, loss, deviation, words):
    data, _ = wave(mercer, deviation)
    message = mercer("fit", data, "-o", "model", "--loss", loss).stderr
    assert words in message and ("constant" in message) == bool(words)
    report = mercer.json("compare", data, "--loss", loss, "--kernel", "rbf", "--metric", "r2")
    assert report["candidates"][report["best"]]["score"] > 0.93


def test_a_few_columns_swamp_the_distance(mercer):
    def warns(data, *flags):
        return "swamp the distance" in mercer("fit", data, "-o", "model", *flags).stderr

    wine = mercer.npy("wine.npy", np.column_stack(datasets.load_wine(return_X_y=True)))
    assert "--scale standard" in mercer("fit", wine, "-o", "model").stderr
    assert warns(wine) and "swamp" in mercer("compare", wine, "-C", 1).stderr
    assert not any(warns(wine, "--scale", scale) for scale in ("none", "standard"))
    assert not warns(wine, "--kernel", "linear")
    for load in (datasets.load_iris, datasets.load_digits):
        assert not warns(mercer.npy("a.npy", np.column_stack(load(return_X_y=True))))


RIDGE = ["--kernel", "rbf(gamma=0.5)", "-C", 10, "--scale", "none", "--no-intercept"]


def ridge_scores(x, y, splits):
    peer = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.5)
    return -cross_val_score(peer, x, y, cv=splits, scoring="neg_mean_squared_error")


@pytest.mark.parametrize("folds", [3, 5])
@pytest.mark.parametrize("ignored", [False, True])
def test_forward_folds_are_those_of_a_time_series_split(mercer, folds, ignored):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, 103))
    times, order = np.arange(103) / 50, random.permutation(103)
    data = mercer.table(x=x[order], y=y[order], t=times[order])
    flags = ["--time", "t", "--folds", folds, *["--ignore", "t"] * ignored]
    (found,) = mercer.json("compare", data, *RIDGE, *flags)["candidates"]
    inputs = np.column_stack([x] if ignored else [x, times])
    assert found["fold_scores"] == approx(ridge_scores(inputs, y, TimeSeriesSplit(folds)))


def test_equal_times_stay_together(mercer):
    x, y = np.random.default_rng(0).normal(size=(2, 60))
    days = np.repeat([1, 2, 3, 4, 5], [13, 4, 26, 9, 8])
    data = mercer.table(day=[f"2024-03-0{day}" for day in days], x=x, y=y)
    (found,) = mercer.json("compare", data, *RIDGE, "--time", "day", "--ignore", "day")[
        "candidates"
    ]
    runs = [(2, 3), (4, 4), (5, 5)]
    splits = [
        (np.flatnonzero(days < a), np.flatnonzero((a <= days) & (days <= b))) for a, b in runs
    ]
    assert found["fold_scores"] == approx(ridge_scores(x[:, None], y, splits))
    assert "--time" in mercer("compare", data, *RIDGE).stderr
    assert "--time" not in mercer("compare", data, *RIDGE, "--time", "day").stderr


@pytest.mark.parametrize(
    ("times", "flags", "status", "words"),
    [
        ([1] * 9 + [2] * 3, (), 1, "too few different times"),
        (["soon"] * 12, (), 1, "'soon' is neither a number nor a date; give --time"),
        ([*range(11), ""], (), 1, "--time needs a value"),
        (range(12), ("--folds", "loo"), 2, "a number of folds"),
        (range(12), ("--groups", "x"), 2, "choose one way"),
    ],
)
def test_times_that_give_no_folds(mercer, times, flags, status, words):
    data = mercer.table(t=times, x=range(12), y=np.arange(12) / 7)
    assert words in mercer.error("compare", data, "--time", "t", *flags, status=status)
