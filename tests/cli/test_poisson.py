"""Poisson regression, against recomputed optimality and scikit-learn."""

import numpy as np
import pytest
from optimality import read_model
from problems import columns, outputs
from scipy.spatial.distance import cdist
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance

pytestmark = pytest.mark.numeric

POISSON = ("--loss", "poisson", "--scale", "none")
RBF = ("--kernel", "rbf(gamma=0.5)")


def counts(rows, level=3, features=2):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, features))
    return x, random.poisson(level * np.exp(np.sin(2 * x[:, 0]) + x[:, 1] / 2)).astype(float)


def rbf(x, z):
    return np.exp(-cdist(x, z, "sqeuclidean") / 2)


def test_four_counts(mercer):
    data = mercer.table(x0=[0, 1, 2, 4], y=[0, 1, 3, 8])
    summary = mercer.fit(data, *POISSON, *RBF, "-C", 10)
    assert (summary["task"], summary["intercept"]) == ("regress", pytest.approx(0.544197231))
    x = np.array([[0.0], [1], [2], [4]])
    means = [0.241040765, 0.932891506, 2.973478381, 7.852589349]
    np.testing.assert_allclose(outputs(mercer, x)[:, 0], means, rtol=1e-7)
    np.testing.assert_allclose(outputs(mercer, x, "--scores")[:, 0], np.log(means), atol=1e-7)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("rows", "level", "cost", "path"),
    [
        (200, 3, 1, "newton on rows"),
        (200, 1e6, 1, "newton on rows"),
        (1500, 3, 0.1, "newton-cg on rows"),
        (1500, 0.01, 100, "newton-cg on rows"),
        (1500, 1e4, 1, "newton-cg on rows"),
    ],
)
def test_the_exact_fit_is_optimal(mercer, rows, level, cost, path, intercept):
    x, y = counts(rows, level)
    weights = np.arange(rows) % 3 + 0.5
    data = mercer.table(**columns(x), w=weights, y=y)
    flags = ["--weights", "w", "-C", cost] + ["--no-intercept"] * (not intercept)
    summary = mercer.fit(data, *POISSON, *RBF, *flags)
    assert summary["path"].startswith(path)
    (alpha,), (offset,) = read_model(mercer.folder / "model", rows)
    values = rbf(x, x) @ alpha
    residuals = y - np.exp(values + offset) - alpha / (cost * weights)
    assert np.linalg.norm(residuals) <= 1e-7 * np.linalg.norm(y - 1 + intercept)
    assert not intercept or abs(alpha.sum()) <= 1e-8 * abs(alpha).sum()
    losses = np.exp(values + offset) - y * (values + offset)
    objective = (weights @ losses + alpha @ values / (2 * cost)) / weights.sum()
    assert summary["objective"] == pytest.approx(objective, rel=1e-8)


def peer(features, y, cost):
    return PoissonRegressor(alpha=1 / (cost * len(y)), solver="newton-cholesky", tol=1e-12).fit(
        features, y
    )


def test_several_linear_targets_agree_with_scikit_learn(mercer):
    x, y = counts(2000, features=5)
    targets = {"a": y, "b": y[::-1] * 1000, "c": y / 7000}
    data = mercer.table(**columns(x), **targets)
    summary = mercer.fit(data, *POISSON, "--kernel", "linear", "--target", "a,b,c")
    assert summary["path"] == "newton-cg on features"
    expected = np.column_stack([peer(x, each, 1).predict(x[:50]) for each in targets.values()])
    np.testing.assert_allclose(outputs(mercer, x[:50]), expected, rtol=1e-6)


@pytest.mark.parametrize("level", [0.05, 3, 1e4])
def test_centres_agree_with_scikit_learn_on_nystrom_features(mercer, level):
    x, y = counts(5000, level)
    centres = np.mgrid[-2:3, -2:3].reshape(2, -1).T.astype(float)
    given = ("--center-file", mercer.table("centres.csv", **columns(centres)))
    summary = mercer.fit(mercer.table(**columns(x), y=y), *POISSON, *RBF, *given, "-C", 2)
    assert summary["path"].startswith("newton-cg on centres")
    features = np.linalg.solve(np.linalg.cholesky(rbf(centres, centres)), rbf(centres, x)).T
    expected = peer(features, y, 2).predict(features[:50])
    np.testing.assert_allclose(outputs(mercer, x[:50])[:, 0], expected, rtol=1e-5)


@pytest.mark.parametrize("flags", [(), ("--centers", 3), ("--kernel", "linear")])
@pytest.mark.parametrize("level", [0.3, 1, 7])
def test_a_constant_target_is_the_prediction(mercer, level, flags):
    x, _ = counts(20)
    mercer.fit(mercer.table(**columns(x), y=np.full(20, level)), *POISSON, *flags)
    np.testing.assert_allclose(outputs(mercer, x), level, rtol=1e-12)


def test_compare_ranks_by_deviance(mercer):
    x, y = counts(400)
    train = mercer.table(**columns(x[:300]), y=y[:300])
    test = mercer.table("test.csv", **columns(x[300:]), y=y[300:])
    result = mercer.json(
        "compare", train, *POISSON, *RBF, "-C", "1e-4,0.5", "--test", test, "-o", "model"
    )
    best = min(candidate["score"] for candidate in result["candidates"])
    assert result["metric"] == "poisson-deviance"
    assert best == pytest.approx(mean_poisson_deviance(y[300:], outputs(mercer, x[300:])[:, 0]))


@pytest.mark.parametrize(
    ("y", "flags", "words", "status"),
    [
        ([1, -2, 3], "", "zero or positive, but row 2 has -2", 1),
        ([0, 0, 0], "", "target 1 is always 0", 1),
        ([0, 1, 2], "--lambda 0", "0 needs --loss squared", 2),
        ([0, 1, 2], "--task classify", "cannot classify", 2),
    ],
)
def test_bad_requests_name_the_cause(mercer, y, flags, words, status):
    fit = ("fit", mercer.table(x=[1, 2, 3], y=y), "-o", "model", *POISSON, *flags.split())
    assert words in mercer.error(*fit, status=status)


def test_a_mean_beyond_float64_is_an_error(mercer):
    mercer.fit(mercer.table(x=[1, 2, 3], y=[1, 5, 20]), *POISSON, "--kernel", "linear")
    assert "overflows" in mercer.error("predict", "model", mercer.table("far.csv", x=[1e4]))


def test_deviance_refuses_negative_targets(mercer):
    data = mercer.table(x=np.arange(20), y=-1.5 - np.arange(20))
    message = mercer.error("compare", data, *RBF, "-C", 1, "--metric", "poisson-deviance")
    assert "needs targets that are not negative; use another metric" in message


def test_convert_lists_its_obstacles_on_one_line(mercer):
    mercer.fit(mercer.table(x=[1, 2, 3], y=[1, 5, 20]), "--loss", "poisson")
    message = mercer.error("convert", "model", "model.txt")
    assert "model: its loss is poisson" in message and "; it scales" in message
    assert "\\n" not in message


@pytest.mark.parametrize("flags", [(), ("--centers", 30)])
def test_several_targets_are_each_fitted_as_if_alone(mercer, flags):
    x, y = counts(500)
    data = mercer.table(**columns(x), a=y, b=100 * y[::-1])
    mercer.fit(data, *POISSON, *RBF, *flags, "--target", "a,b")
    together = outputs(mercer, x[:20])
    for j, (target, other) in enumerate(["ab", "ba"]):
        mercer.fit(data, *POISSON, *RBF, *flags, "--target", target, "--ignore", other)
        np.testing.assert_allclose(together[:, j], outputs(mercer, x[:20])[:, 0], rtol=1e-12)
