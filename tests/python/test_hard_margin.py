"""C = inf, against closed forms, scikit-learn at a large C, and a linear program."""

import json
import pickle
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn import svm

import mercer

TWO_POINTS = [[0.0, 0], [2, 0]], [0, 1]


def sample(rows, columns, noise, seed=0):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(rows, columns))
    return X, X[:, 0] + noise * generator.normal(size=rows)


@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
@pytest.mark.parametrize("loss", ["hinge", "squared-hinge"])
def test_two_points_have_the_textbook_margin(size, loss):
    X, y = TWO_POINTS
    model = mercer.KernelClassifier("linear", loss=loss, C=np.inf).fit(np.multiply(X, size), y)
    assert_allclose(model.coef_ * size, [[1, 0]], atol=1e-9)
    assert_allclose(model.intercept_, [-1])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("rows", [30, 1200])
def test_it_is_the_limit_of_large_C_whatever_the_weights(kernel, rows):
    X, t = sample(rows, 3, 0)
    X, y = X + 0.05 * np.floor(t)[:, None] * [1, 0, 0], np.floor(t).clip(-1, 1)
    given = {"kernel": kernel, "gamma": 0.5, "tol": 1e-6, "decision_function_shape": "ovo"}
    weights = np.geomspace(1e-3, 1e3, rows)
    model, peer = (
        mercer.SVC(C=np.inf, **given).fit(X, y, weights),
        svm.SVC(C=1e9, **given).fit(X, y),
    )
    assert_allclose(model.decision_function(X), peer.decision_function(X), rtol=5e-3, atol=5e-3)


def test_it_is_refused_just_where_a_linear_program_is_infeasible():
    outcomes = set()
    for seed in range(40):
        X, t = sample(20 + 2 * seed, 4, 0.2, seed)
        y = np.sign(t)
        sides = -y[:, None] * np.c_[X, np.ones(len(X))]
        separable = linprog(np.zeros(5), sides, -np.ones(len(X)), bounds=(None, None)).success
        outcomes.add(separable)
        model = mercer.SVC(kernel="linear", C=np.inf)
        if separable:
            assert (y * model.fit(X, y).decision_function(X)).min() == pytest.approx(1, abs=1e-3)
        else:
            with pytest.raises(ValueError, match="no hard margin.*'-1' and '1'.*finite C"):
                model.fit(X, y)
    assert outcomes == {True, False}


@pytest.mark.parametrize("kernel", ["linear", "poly(degree=3)", "rbf", "sigmoid"])
def test_a_row_in_both_classes_is_refused_well_within_a_time_limit(kernel):
    X, t = sample(2000, 10, 0)
    model = mercer.KernelClassifier(kernel, C=np.inf, time_limit=60)
    with pytest.raises(ValueError, match="there is no hard margin"):
        model.fit(np.r_[X, X[:1]], np.r_[t, -t[0]] > 0)


def test_a_limit_that_leaves_the_question_open_gives_no_model():
    X, t = sample(300, 2, 1)
    with pytest.raises(ValueError, match="no hard margin was found: the iteration limit"):
        mercer.SVC(C=np.inf, max_iter=2000).fit(X, t > 0)


def test_a_hard_tube_is_the_flattest_line_within_epsilon():
    model = mercer.SVR(kernel="linear", C=np.inf, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [1.5, 0.5])
    with pytest.raises(ValueError, match="no hard margin.*within epsilon of every target"):
        model.fit([[0], [1], [2]], [0, 4, 4])


@pytest.mark.parametrize("loss", ["squared", "huber", "quantile"])
def test_a_loss_without_a_tube_interpolates(loss):
    X, y = sample(15, 3, 1)
    K, new = mercer.gram(X, kernel="rbf(gamma=1)"), sample(5, 3, 0, seed=1)[0]
    model = mercer.KernelRegressor("rbf(gamma=1)", loss=loss, C=np.inf, fit_intercept=False)
    expected = mercer.gram(X, new, kernel="rbf(gamma=1)") @ np.linalg.solve(K, y)
    assert_allclose(model.fit(X, y).predict(new), expected, atol=1e-6)


@pytest.mark.parametrize(
    "model", [mercer.KernelClassifier(loss="logistic", C=np.inf), mercer.NuSVR(C=np.inf)]
)
def test_formulations_without_a_limit_are_refused(model):
    with pytest.raises(ValueError, match="C must be finite"):
        model.fit(*TWO_POINTS)


def test_the_model_is_calibrated_saved_loaded_and_refitted(tmp_path):
    X, t = sample(80, 2, 0)
    model = mercer.SVC(kernel="linear", C=np.inf, probability=True).fit(X, t > 0)
    assert ((model.predict_proba(X)[:, 1] > 0.5) == (t > 0)).mean() > 0.95
    model.save(tmp_path / "m")
    loaded = mercer.load(tmp_path / "m")
    assert loaded.get_params()["C"] == np.inf
    for other in (
        pickle.loads(pickle.dumps(model)),
        loaded,
        mercer.load(tmp_path / "m").fit(X, t > 0),
    ):
        assert_allclose(other.decision_function(X), model.decision_function(X), atol=1e-6)


@pytest.mark.filterwarnings("ignore:the best C", "ignore:1 of the 2 candidates")
def test_compare_scores_it_among_finite_values():
    X, t = sample(100, 2, 0)
    rows = mercer.compare(X, t > 0, "linear", C=[1, np.inf, 1e8], folds=4)
    scores = {row["C"]: row["fold_scores"] for row in rows}
    assert scores[np.inf] == scores[1e8]
    rows = mercer.compare(X, sample(100, 2, 2)[1] > 0, "linear", C=[1, np.inf], folds=4)
    failures = {row["C"]: row["failure"] for row in rows}
    assert failures[1] is None and "no hard margin" in failures[np.inf]


@pytest.mark.filterwarnings("error")
def test_compare_suggests_nothing_beyond_it():
    X, t = sample(100, 2, 0)
    assert np.inf == mercer.compare(X, t > 0, "linear", C=[1e-4, np.inf]).estimator().C


def test_the_command_fits_it_or_says_why_not(command, tmp_path, capfd):
    (tmp_path / "two.csv").write_text("a,b,y\n0,0,no\n2,0,yes\n")
    flags = "-o", "m", "-C", "inf", "--kernel", "linear", "--scale", "none"
    summary = json.loads(command("fit", "two.csv", *flags, "--json"))
    assert (summary["lambda"], summary["interpolates"]) == (0, None)
    assert_allclose([summary["intercept"], summary["norm"]], [-1, 1])
    assert command("predict", "m", "two.csv").split()[-2:] == ["no", "yes"]
    (tmp_path / "three.csv").write_text("a,y\n0,no\n1,yes\n2,no\n")
    with pytest.raises(subprocess.CalledProcessError):
        command("fit", "three.csv", *flags)
    assert "there is no hard margin" in capfd.readouterr().err
