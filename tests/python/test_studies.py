"""compare, risk and gram."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import PredefinedSplit, cross_val_score

import mercer

MAPS = ["monomials(degree=2)", "monomials(degree=2) | scale(1, 1, 2)"]
LINE = {"noise": 0.5, "distribution": ("uniform", -1, 1)}


@pytest.mark.filterwarnings("ignore:.*edge")
def test_fold_scores_are_those_of_separate_fits(real):
    X, y = real("wine")
    folds = np.arange(len(y)) % 3
    result = mercer.compare(X, y, "rbf(gamma={0.01, 0.1, 1})", C=[0.1, 1, 10], fold_labels=folds)
    assert len(result) == 9
    for row, (gamma, C) in zip(result, np.ndindex(3, 3), strict=True):
        peer = svm.SVC(gamma=10.0 ** (gamma - 2), C=10.0 ** (C - 1), break_ties=True)
        assert_allclose(row["fold_scores"], cross_val_score(peer, X, y, cv=PredefinedSplit(folds)))
    frame = result.to_pandas()
    assert frame.score[result.best] == frame.score.max()
    assert "rbf(gamma=0.01)" in str(result).splitlines()[1]


@pytest.mark.filterwarnings("ignore:.*edge")
def test_the_best_candidate_refits_to_its_test_score(penguins):
    X, y = penguins
    result = mercer.compare(
        X[::2], y[::2], test=(X[1::2], y[1::2]), C=1, loss=["hinge", "logistic"], scale="minmax"
    )
    assert {row["loss"] for row in result} == {"hinge", "logistic"}
    for index in 0, result.best, len(result) - 1:
        model = result.estimator(index).fit(X[::2], y[::2])
        assert model.score(X[1::2], y[1::2]) == pytest.approx(result[index]["score"])


@pytest.mark.parametrize(("kernel", "C"), [("auto", None), ("rbf", "learn")])
def test_a_candidate_that_learns_refits_to_its_test_score(penguins, kernel, C):
    X, y = penguins
    result = mercer.compare(X[::4], y[::4], kernel, C=C, test=(X[1::2], y[1::2]))
    assert len(result) == 1 and result[0]["C"] is None
    model = result.estimator().fit(X[::4], y[::4])
    assert model.C == "learn"
    assert model.score(X[1::2], y[1::2]) == pytest.approx(result[0]["score"])


def test_leaving_one_out_equals_refits():
    x, y = np.array([[0], [1], [2], [4.0]]), np.array([1, 3, 2, 7])
    result = mercer.compare(x, y, "rbf(gamma=0.5)", C=1, task="regress", folds="loo")
    scores = cross_val_score(result.estimator(), x, y, cv=4, scoring="neg_mean_squared_error")
    assert result[0]["score"] == pytest.approx(-scores.mean())


@pytest.mark.parametrize("truth", [{"truth": lambda x: 1 + x}, {"beta": [1, 1, 0]}])
def test_risks_in_closed_form(truth):
    frame = mercer.risk([0, 1], MAPS, y=[1.5, 2], **LINE, **truth).to_pandas()
    expected = [[2 / 15, 7 / 30, 8 / 15], [128 / 375, 281 / 1500, 257 / 375]]
    assert_allclose(frame[["bias2", "variance", "realized"]], expected)


def test_risk_under_a_covariance_or_at_test_rows():
    X, beta, test = np.array([[1, 0, 1], [0, 1, 1]]), [1, 2, -1], np.diag(np.sqrt([3, 6, 9]))
    for given in (
        {"beta": beta, "covariance": np.diag([1, 2, 3])},
        {"truth": X @ beta, "test": test, "test_truth": test @ beta},
    ):
        (row,) = mercer.risk(X, "linear", noise=0.5, **given)
        assert_allclose([row["bias2"], row["variance"]], [32 / 3, 7 / 12])


def test_bad_studies(real):
    with pytest.raises(ZeroDivisionError):
        mercer.risk([0, 1], MAPS, truth=lambda x: 1 / 0, **LINE)
    with pytest.raises(ValueError, match="truth needs one value"):
        mercer.risk([0, 1], MAPS, truth=lambda x: [1], **LINE)
    with pytest.raises(ValueError, match="covariance needs"):
        mercer.risk([0, 1], MAPS, noise=1, beta=[1, 1, 0], covariance=np.eye(2))
    with pytest.raises(ValueError, match="groups needs"):
        mercer.compare(*real("wine"), groups=[1, 2])
    with pytest.raises(TypeError, match="gamma"):
        mercer.compare(*real("wine"), gamma=1)


def test_gram(real):
    X = real("iris")[0]
    assert_allclose(mercer.gram(X, X[:3]), rbf_kernel(X[:3], X, gamma=0.25))
    assert mercer.gram([2, 3], kernel=MAPS[1], features=True).tolist() == [[1, 2, 8], [1, 3, 18]]
