"""Nystrom models, against linear models on the same features."""

import numpy as np
import pytest
from problems import KERNELS, RBF, columns, make_problem, new_rows, outputs
from safetensors.numpy import load_file
from sklearn.linear_model import LogisticRegression, Ridge

pytestmark = pytest.mark.numeric


def stored(mercer, name):
    return load_file(mercer.folder / "model")[name]


def features(problem, centres, x):
    kernel = KERNELS[problem.kernel]
    return np.linalg.solve(np.linalg.cholesky(kernel(centres, centres)), kernel(centres, x)).T


def fit_peer(problem, centres):
    train = features(problem, centres, problem.x)
    cost, intercept = problem.options["C"], problem.intercept
    if problem.classifies:
        peer = LogisticRegression(C=cost, fit_intercept=intercept, solver="newton-cg", tol=1e-11)
    else:
        peer = Ridge(1 / cost, fit_intercept=intercept)
    return peer.fit(train, problem.y, problem.weights), train


def check_against_peer(mercer, problem, centres):
    peer, _ = fit_peer(problem, centres)
    test = features(problem, centres, new_rows(problem))
    expected = peer.predict_proba(test) if problem.classifies else peer.predict(test)
    found = outputs(mercer, new_rows(problem), *["--proba"] * problem.classifies)
    np.testing.assert_allclose(found, expected, atol=2e-5)
    return peer


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("rows", [200, 9000])
@pytest.mark.parametrize(
    ("method", "classes", "choice"),
    [("squared", 0, "uniform"), ("logistic", 2, "pivoted"), ("logistic", 3, "uniform")],
)
def test_the_fit_is_the_best_on_its_centres(mercer, method, classes, choice, rows, intercept):
    targets = 1 if classes else 2
    problem = make_problem(method, rows, 4, classes, targets, weighted=True, intercept=intercept)
    summary = problem.fit(mercer, "--centers", 120, "--center-choice", choice)
    assert summary["centers"] == summary["support"] == 120
    chosen = stored(mercer, "support.rows")
    assert problem.weights[chosen].all()
    peer = check_against_peer(mercer, problem, problem.x[chosen])
    assert summary["norm"] == pytest.approx(np.linalg.norm(peer.coef_), rel=1e-4)


@pytest.mark.parametrize(("method", "classes"), [("squared", 0), ("logistic", 2)])
def test_many_sorted_rows_are_sketched_in_windows(mercer, method, classes):
    problem = make_problem(method, 70_000, 4, classes)
    order = np.argsort(problem.x[:, 0])
    problem.x, problem.y = problem.x[order], problem.y[order]
    data = mercer.folder / "rows.npy"
    np.save(data, np.column_stack([problem.x, problem.y]))
    flags = ("--loss", method, "--kernel", RBF, "-C", problem.options["C"], "--centers", 120)
    summary = mercer.json("fit", data, *flags, "-o", "model")
    assert summary["iterations"] < (60 if classes else 20)
    centres = problem.x[stored(mercer, "support.rows")]
    peer, train = fit_peer(problem, centres)
    assert summary["norm"] == pytest.approx(np.linalg.norm(peer.coef_), rel=1e-4)
    if not classes:
        errors = np.sum((peer.predict(train).ravel() - problem.y.ravel()) ** 2)
        objective = errors + np.sum(peer.coef_**2) / problem.options["C"]
        assert summary["objective"] == pytest.approx(objective / 2 / len(train), rel=1e-9)


def test_many_classes_share_one_preconditioner(mercer):
    problem = make_problem("logistic", 900, 5, classes=15)
    problem.fit(mercer, "--centers", 300)
    check_against_peer(mercer, problem, problem.x[stored(mercer, "support.rows")])


@pytest.mark.parametrize("method", ["squared", "logistic"])
def test_given_centres_are_matched_by_name_and_stored(mercer, method):
    problem = make_problem(method, 60, targets=1 + (method == "squared"))
    centres = np.random.default_rng(1).normal(size=(80, 3))
    backwards = dict(reversed(columns(centres).items()))
    problem.fit(mercer, "--center-file", mercer.table("centres.csv", **backwards))
    np.testing.assert_array_equal(stored(mercer, "support.values"), centres)
    check_against_peer(mercer, problem, centres)


@pytest.mark.parametrize("method", ["squared", "logistic"])
@pytest.mark.parametrize(("kernel", "kept"), [(RBF, 40), ("linear", 3)])
def test_centres_that_span_the_rows_give_the_exact_fit(mercer, method, kernel, kept):
    problem = make_problem(method, 80, kernel=kernel)
    problem.x[40:] = problem.x[:40]
    exact = problem.fit(mercer)
    expected = outputs(mercer, new_rows(problem), "--scores")
    summary = problem.fit(mercer, "--centers", 1000)
    assert summary["support"] == kept
    assert summary["objective"] == pytest.approx(exact["objective"])
    np.testing.assert_allclose(outputs(mercer, new_rows(problem), "--scores"), expected, atol=1e-6)


def test_the_seed_chooses_the_centres_and_pivots_spread_them(mercer):
    problem = make_problem("squared", 600)

    def unexplained(*flags):
        problem.fit(mercer, "--centers", 100, *flags)
        z = features(problem, stored(mercer, "support.values"), problem.x)
        return 1 - (z**2).sum(1).mean()

    assert unexplained() == unexplained("--threads", 1) != unexplained("--seed", 5)
    assert unexplained("--center-choice", "pivoted") < 0.7 * unexplained()


@pytest.mark.parametrize(
    ("flags", "words", "status"),
    [
        ("--centers 2", "--loss logistic", 2),
        ("--loss squared --centers 0", "--centers", 2),
        ("--loss squared --center-choice pivoted", "--centers", 2),
        ("--loss squared --centers 2 --center-choice best", "uniform or pivoted", 2),
        ("--loss squared --centers 2 --center-file data.csv", "not both", 2),
        ("--loss squared --centers 2 --lambda 0", "lambda above 0", 2),
        ("--loss squared --centers 2 --solver gd", "other than gd", 2),
        ("--loss squared --centers 900 --memory 8M", "use fewer (--centers)", 1),
    ],
)
def test_bad_requests_name_the_cause(mercer, flags, words, status):
    data = mercer.table(x=range(1000), y=np.arange(1000) % 2)
    assert words in mercer.error("fit", data, "-o", "model", *flags.split(), status=status)


def test_deviations_need_an_exact_fit(mercer):
    make_problem("squared").fit(mercer, "--centers", 20)
    assert "exact regression" in mercer.error("predict", "model", "data.csv", "--std", status=None)
