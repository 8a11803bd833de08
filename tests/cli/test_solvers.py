"""Conjugate gradients, Newton steps and gradient descent, and the choice between solvers."""

import numpy as np
import pytest
from optimality import fit_and_check, read_model
from problems import KERNELS, RBF, columns, make_problem, new_rows, outputs
from safetensors.numpy import load_file
from sklearn.linear_model import LogisticRegression

pytestmark = pytest.mark.numeric

QUADRATIC = "poly(degree=2, gamma=0.3)"
INTERPOLATE = ("--loss", "squared", "--lambda", 0, "--scale", "none", "--no-intercept")


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("cost", [0.01, 3, 1e4])
@pytest.mark.parametrize("kernel", KERNELS)
def test_cg_predicts_as_the_direct_solve(mercer, kernel, cost, intercept):
    problem = make_problem("squared", 700, targets=3, weighted=True, kernel=kernel)
    problem.intercept, problem.options["C"] = intercept, cost
    exact = problem.fit(mercer, "--solver", "direct")
    expected = outputs(mercer, new_rows(problem))
    summary = problem.fit(mercer, "--solver", "cg")
    assert (exact["solver"], summary["solver"]) == ("direct", "cg")
    assert summary["objective"] == pytest.approx(exact["objective"], rel=1e-7)
    np.testing.assert_allclose(outputs(mercer, new_rows(problem)), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("method", ["squared", "squared-classes", "logistic"])
@pytest.mark.parametrize("features", [2, 40])
def test_large_fits_report_their_true_residual(mercer, method, features):
    problem = make_problem(method, 2500, features, 3, weighted=True, kernel="rbf(gamma=0.03)")
    assert (
        fit_and_check(mercer, problem, "--memory", "24M", path=["newton-cg on rows"])["solver"]
        == "cg"
    )


@pytest.mark.parametrize("solver", ["direct", "cg"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("cost", [1e-3, 3, 1e5])
@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_is_optimal(mercer, classes, cost, intercept, solver):
    problem = make_problem("logistic", 240, classes=classes, weighted=True, intercept=intercept)
    problem.options["C"] = cost
    problem.class_weights = [1, 2.5, 1, 0.5][:classes]
    assert fit_and_check(mercer, problem, "--solver", solver)["solver"] == solver


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kernel", ["linear", QUADRATIC, RBF])
def test_logistic_agrees_with_scikit_learn(mercer, kernel, classes, intercept):
    problem = make_problem("logistic", 400, classes=classes, weighted=True, kernel=kernel)
    problem.intercept = intercept
    values, vectors = np.linalg.eigh(problem.gram())
    features = vectors[:, values > 1e-10] * np.sqrt(values[values > 1e-10])
    peer = LogisticRegression(C=3, fit_intercept=intercept, solver="newton-cg", tol=1e-10)
    peer.fit(features, problem.y, problem.weights)
    problem.fit(mercer)
    found = outputs(mercer, problem.x, "--proba")
    np.testing.assert_allclose(found, peer.predict_proba(features), atol=1e-5)


@pytest.mark.parametrize("kernel", ["linear", RBF])
def test_a_class_of_no_weight_leaves_the_softmax(mercer, kernel):
    problem = make_problem("logistic", classes=4, kernel=kernel, class_weights=[1, 0, 1, 1])
    problem.fit(mercer)
    found = outputs(mercer, new_rows(problem), "--proba")
    kept = problem.y != 1
    problem.x, problem.y, problem.weights = problem.x[kept], problem.y[kept], problem.weights[kept]
    problem.class_weights = []
    problem.fit(mercer)
    expected = np.insert(outputs(mercer, new_rows(problem), "--proba"), 1, 0, axis=1)
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("kernel", ["linear", "rbf(gamma=1)"])
def test_logistic_where_zero_is_already_optimal_or_classes_separate(mercer, kernel):
    flags = ("--loss", "logistic", "--kernel", kernel, "--scale", "none")
    tied = mercer.table(x=[0.1, 0.1, 0.7, 0.7], y=[0, 1, 1, 0])
    assert mercer.fit(tied, *flags)["objective"] == pytest.approx(np.log(2))
    apart = mercer.table(x=[0, 1, 5, 6], y=[0, 0, 1, 1])
    assert mercer.fit(apart, *flags, "-C", 1e9)["objective"] < 1e-6
    assert mercer.predict(apart) == ["0", "0", "1", "1"]


def test_descent_reaches_the_weights_of_minimum_norm(mercer):
    data = mercer.table(x=[0, 1], y=[1.5, 2])
    summary = mercer.fit(data, *INTERPOLATE, "--kernel", "monomials(degree=2)", "--solver", "gd")
    assert (
        summary["path"] == "descent on features"
        and summary["solver"] == "gd"
        and summary["interpolates"]
    )
    weights = load_file(mercer.folder / "model")["weights"][0]
    np.testing.assert_allclose(weights, [1.5, 0.25, 0.25], rtol=0, atol=1e-10)


@pytest.mark.parametrize("solver", ["direct", "gd"])
@pytest.mark.parametrize(("y", "warns"), [([1.5, 3, 4.5], False), ([1.5, 3, 0.5], True)])
def test_a_warning_tells_when_no_exact_fit_exists(mercer, solver, y, warns):
    flags = (*INTERPOLATE, "--kernel", "linear", "--solver", solver)
    result = mercer("fit", mercer.table(x=[1, 2, 3], y=y), "-o", "model", *flags)
    assert ("no exact fit" in result.stderr) == warns


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("strength", [{"C": 3}, {"lambda": 0}])
@pytest.mark.parametrize(
    "kernel", ["linear", "rff(features=200, gamma=3)", "exponential(length=2)"]
)
def test_descent_agrees_with_the_direct_solve(mercer, kernel, strength, intercept):
    problem = make_problem("squared", 30, targets=2, weighted=True, kernel=kernel)
    problem.intercept, problem.options = intercept, {"loss": "squared"} | strength
    exact = problem.fit(mercer, "--solver", "direct")
    expected = outputs(mercer, new_rows(problem))
    alpha, _ = read_model(mercer.folder / "model", 30)
    assert problem.fit(mercer, "--solver", "gd")["norm"] == pytest.approx(exact["norm"])
    np.testing.assert_allclose(outputs(mercer, new_rows(problem)), expected, atol=1e-8)
    if "C" in strength:
        np.testing.assert_allclose(read_model(mercer.folder / "model", 30)[0], alpha, atol=1e-7)


@pytest.mark.parametrize("kernel", ["rbf(gamma=1)", "monomials(degree=11)"])
@pytest.mark.repetitive
def test_descent_admits_defeat(mercer, kernel):
    data = mercer.table(x=np.linspace(0, 1, 12), y=np.arange(12) % 3 / 2)
    flags = (*INTERPOLATE, "--kernel", kernel, "--solver", "gd")
    assert "--solver direct" in mercer("fit", data, "-o", "model", *flags, status=3).stderr


@pytest.mark.parametrize(
    ("method", "rows", "fields", "flags", "path"),
    [
        ("squared", 300, {}, "", "cholesky on rows"),
        ("squared", 300, {"kernel": "linear"}, "", "qr on features"),
        ("squared", 8, {"kernel": QUADRATIC}, "", "spectral on features"),
        ("squared", 300, {"kernel": "linear"}, "--solver cg", "newton-cg on features"),
        ("squared", 2500, {}, "", "newton-cg on rows, float32"),
        ("squared", 900, {"features": 90}, "--solver cg", "newton-cg on rows, stored, float32"),
        ("logistic", 200, {}, "", "newton on rows"),
        ("logistic", 200, {"kernel": "linear"}, "", "newton on features"),
        ("logistic", 900, {"kernel": "linear"}, "", "newton-cg on features"),
        ("hinge", 300, {}, "", "smo on rows"),
        ("hinge", 1500, {}, "", "smo on rows, float32"),
    ],
)
def test_the_choice_of_method(mercer, method, rows, fields, flags, path):
    problem = make_problem(method, rows, **fields)
    fit_and_check(mercer, problem, *flags.split(), path=path.split(", "))


def test_auto_keeps_within_the_budget(mercer):
    problem = make_problem("squared", 1100)
    assert fit_and_check(mercer, problem)["solver"] == "direct"
    assert fit_and_check(mercer, problem, "--memory", "4M")["solver"] == "cg"
    fit = ("fit", "data.csv", "-o", "other", "--target", "y0", "--ignore", "w")
    assert "--solver cg" in mercer.error(*fit, "--memory", "4M", "--solver", "direct")
    assert "an exact fit needs about" in mercer.error(*fit, "--memory", "600K")


def test_auto_solves_an_indefinite_matrix(mercer):
    random = np.random.default_rng(0)
    z = random.normal(size=(1300, 6))
    gram, y = (z * [9, 9, 9, 9, 9, -1]) @ z.T, random.normal(size=1300)
    data = mercer.npy("gram.npy", np.column_stack([gram, y]))
    summary = mercer.fit(data, "--kernel", "precomputed", "--no-intercept")
    assert (summary["solver"], summary["path"]) == ("direct", "spectral on rows")
    alpha, _ = read_model(mercer.folder / "model", 1300)
    np.testing.assert_allclose(gram @ alpha[0] + alpha[0], y, atol=1e-7)


@pytest.mark.parametrize(
    "flags",
    [("--solver", "cg"), ("--solver", "gd"), ("--loss", "logistic"), ("--centers", 50)],
)
def test_a_time_limit_leaves_a_usable_model(mercer, flags):
    problem = make_problem("logistic", 500)
    data = mercer.table(**columns(problem.x), y=problem.y)
    loss = () if "--loss" in flags else ("--loss", "squared")
    summary = mercer.fit(data, *loss, *flags, "--time-limit", 1e-9, status=3)
    assert not summary["converged"] and summary["gap"] > 1e-8
    assert np.isfinite(mercer.values(data)).all()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--solver gd --loss logistic", "cannot fit the logistic loss"),
        ("--solver cg --loss hinge", "cannot fit the hinge loss"),
        ("--solver cg --loss squared --lambda 0", "lambda above 0"),
    ],
)
def test_a_solver_that_does_not_apply_is_refused(mercer, flags, words):
    data = mercer.table(x=[0, 1, 2], y=[0, 1, 1])
    assert words in mercer.error("fit", data, "-o", "model", *flags.split(), status=2)


@pytest.mark.parametrize(
    ("method", "flags"),
    [
        ("squared", ("--solver", "cg")),
        ("squared", ("--centers", 40)),
        ("logistic", ("--solver", "cg", "--metric", "log-loss")),
        ("logistic", ("--centers", 40, "--metric", "log-loss")),
    ],
)
def test_strengths_that_share_work_score_as_they_do_alone(mercer, method, flags):
    problem = make_problem(method, 400, classes=3)
    data = mercer.table(**columns(problem.x), **problem.targets())
    search = ("compare", data, "--kernel", RBF, "--loss", method, "--folds", 2, *flags)

    def scores(costs):
        return [entry["score"] for entry in mercer.json(*search, "-C", costs)["candidates"]]

    alone = scores("0.1") + scores("1000") + scores("10")
    np.testing.assert_allclose(scores("0.1,1000,10"), alone, rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-42, 1e40])
def test_targets_beyond_float32_are_fitted_in_float64(mercer, unit):
    problem = make_problem("squared", 400)
    problem.y = problem.y * unit
    fit_and_check(mercer, problem, "--solver", "cg")
