"""Each loss against an independent solver or a closed form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import make_problem, new_rows, outputs
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import huber
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

pytestmark = pytest.mark.numeric

TIGHT = {"gamma": 0.5, "tol": 1e-7}
MACHINES = {
    "hinge": svm.SVC(C=3, **TIGHT),
    "nu-svc": svm.NuSVC(nu=0.45, **TIGHT),
    "epsilon": svm.SVR(C=3, epsilon=0.2, **TIGHT),
    "nu-svr": svm.NuSVR(C=3, nu=0.4, **TIGHT),
    "one-class": svm.OneClassSVM(nu=0.2, **TIGHT),
}


def eigenfeatures(problem, rows):
    """Features of the training rows and of new ones, in which the kernel is linear."""
    values, vectors = np.linalg.eigh(problem.gram())
    return vectors * np.sqrt(values), problem.gram(rows) @ vectors / np.sqrt(values)


@pytest.mark.parametrize(
    "method, classes", [(name, 2) for name in MACHINES] + [("hinge", 4), ("nu-svc", 4)]
)
def test_support_vector_machines_match_scikit_learn(mercer, method, classes):
    problem = make_problem(method, classes=classes, weighted=True)
    problem.weights += 0.25
    problem.fit(mercer, "--tol", 1e-7)
    y = problem.y.ravel() if problem.y.size else None
    peer = MACHINES[method].fit(problem.x, y, sample_weight=problem.weights)
    rows = new_rows(problem)
    expected = getattr(peer, "decision_function", peer.predict)(rows)
    assert_allclose(outputs(mercer, rows, "--scores").squeeze(), expected, atol=1e-4)


PRIMAL_LOSSES = {  # the value, and the derivative in f
    "squared-hinge": lambda y, f: (
        np.maximum(1 - y * f, 0) ** 2 / 2,
        -y * np.maximum(1 - y * f, 0),
    ),
    "huber": lambda y, f: (huber(0.3, f - y), np.clip(f - y, -0.3, 0.3)),
}


@pytest.mark.parametrize("method", PRIMAL_LOSSES)
def test_differentiable_losses_match_a_primal_minimiser(mercer, method):
    problem = make_problem(method, 60, weighted=True)
    summary = problem.fit(mercer, "--tol", 1e-8)
    rows = new_rows(problem)
    z, new = eigenfeatures(problem, rows)
    y = 2 * problem.y - 1 if problem.classifies else problem.y[:, 0]

    def objective(w):
        losses, slopes = problem.weights * PRIMAL_LOSSES[method](y, z @ w[1:] + w[0])
        return losses.sum() + w[1:] @ w[1:] / 6, np.r_[slopes.sum(), slopes @ z + w[1:] / 3]

    best = minimize(objective, np.zeros(61), jac=True, method="BFGS", tol=1e-9)
    assert_allclose(summary["objective"], best.fun / problem.weights.sum(), rtol=1e-7)
    assert_allclose(
        outputs(mercer, rows, "--scores")[:, 0], new @ best.x[1:] + best.x[0], atol=1e-5
    )


def test_quantile_loss_matches_a_quadratic_program(mercer):
    problem = make_problem("quantile", 30, weighted=True)
    summary = problem.fit(mercer, "--tol", 1e-8)
    z, _ = eigenfeatures(problem, problem.x)
    y, n = problem.y[:, 0], 30
    # The unknowns are the feature weights, the intercept, and a bound on each row's loss.
    sides = np.vstack([np.c_[slope * z, np.full(n, slope), np.eye(n)] for slope in (0.8, -0.2)])
    best = minimize(
        lambda v: v[:n] @ v[:n] / 6 + problem.weights @ v[n + 1 :],
        np.zeros(2 * n + 1),
        jac=lambda v: np.r_[v[:n] / 3, 0, problem.weights],
        constraints={
            "type": "ineq",
            "fun": lambda v: sides @ v - np.r_[0.8 * y, -0.2 * y],
            "jac": lambda v: sides,
        },
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 500},
    )
    assert_allclose(summary["objective"], best.fun / problem.weights.sum(), rtol=1e-6)
    assert_allclose(outputs(mercer, problem.x)[:, 0], z @ best.x[:n] + best.x[n], atol=1e-4)


@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_loss_matches_scikit_learn(mercer, classes):
    problem = make_problem("logistic", 80, classes=classes, weighted=True)
    problem.fit(mercer)
    rows = new_rows(problem)
    z, new = eigenfeatures(problem, rows)
    peer = LogisticRegression(C=3, solver="newton-cg", tol=1e-10)
    peer.fit(z, problem.y, sample_weight=problem.weights)
    assert_allclose(outputs(mercer, rows, "--proba"), peer.predict_proba(new), atol=1e-6)


@pytest.mark.parametrize("kernel", ["rbf(gamma=0.5)", "linear", "poly(degree=2, gamma=0.3)"])
@pytest.mark.parametrize("intercept", [True, False])
def test_ridge_matches_a_dense_solve(mercer, intercept, kernel):
    problem = make_problem("squared", 300, targets=2, weighted=True)
    problem.intercept, problem.kernel = intercept, kernel
    problem.weights += 0.25
    problem.options = {"loss": "squared", "lambda": 1e-5}
    problem.fit(mercer)
    rows = new_rows(problem)
    system = problem.gram() + np.diag(problem.weights.sum() * 1e-5 / problem.weights)
    border = np.full((300, 1), float(intercept))
    bordered = np.block([[system, border], [border.T, 1 - border[:1]]])
    solution = np.linalg.solve(bordered, np.vstack([problem.y, [0, 0]]))
    expected = problem.gram(rows) @ solution[:-1] + solution[-1]
    assert_allclose(outputs(mercer, rows), expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    "kernel, features, rank",
    [
        ("exponential(length=2)", 3, 40),
        ("linear", 100, 40),
        ("linear", 7, 7),
        ("poly(degree=2, gamma=0.3)", 3, 10),
    ],
)
def test_no_penalty_gives_the_pseudo_inverse(mercer, kernel, features, rank):
    problem = make_problem("squared", 40, features, kernel=kernel, intercept=False)
    problem.options = {"loss": "squared", "lambda": 0}
    summary = problem.fit(mercer)
    rows = new_rows(problem)
    alpha = np.linalg.pinv(problem.gram(), 1e-10) @ problem.y
    assert_allclose(outputs(mercer, rows), problem.gram(rows) @ alpha, atol=1e-8)
    assert_allclose(summary["norm"] ** 2, alpha.T @ problem.gram() @ alpha, rtol=1e-8)
    assert (summary["rank"], summary["interpolates"]) == (rank, rank == 40)


@pytest.mark.parametrize("intercept", [True, False])
def test_deviations_match_a_gaussian_process(mercer, intercept):
    problem = make_problem("squared", 60, targets=2, intercept=intercept)
    problem.weights = np.linspace(0.5, 1.5, 60)
    problem.fit(mercer)
    rows = new_rows(problem, 300)
    # A flat prior on the intercept is the limit of a large constant kernel.
    prior = kernels.RBF(1) + kernels.ConstantKernel(1e7) if intercept else kernels.RBF(1)
    peer = GaussianProcessRegressor(prior, alpha=1 / (3 * problem.weights), optimizer=None)
    _, deviations = peer.fit(problem.x, problem.y).predict(rows, return_std=True)
    amplitudes = (problem.y * peer.alpha_).mean(axis=0)
    assert_allclose(outputs(mercer, rows, "--std"), deviations * np.sqrt(amplitudes), rtol=1e-5)


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_scaling_and_the_default_width(mercer, scale):
    problem = make_problem("squared", 50, weighted=True, intercept=False)
    problem.x = problem.x * [1, 100, 0.01] + [0, -50, 3]
    problem.weights += 0.25
    problem.kernel = "rbf"
    problem.fit(mercer, scale=scale)

    def variances(x):
        return np.cov(x.T, aweights=problem.weights, ddof=0).diagonal()

    x = problem.x / (np.sqrt(variances(problem.x)) if scale == "standard" else np.ptp(problem.x, 0))
    gram = np.exp(-cdist(x, x, "sqeuclidean") / variances(x).sum())
    alpha = np.linalg.solve(gram + np.diag(1 / (3 * problem.weights)), problem.y)
    assert_allclose(outputs(mercer, problem.x), gram @ alpha, atol=1e-8)


@pytest.mark.parametrize("method", ["hinge", "nu-svc", "squared-hinge", "squared-classes"])
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_as_good_as_scikit_learns(mercer, method, classes):
    problem = make_problem(method, 1000, classes=classes)
    rows, truth = problem.x[500:], problem.y[500:]
    problem.x, problem.y, problem.weights = problem.x[:500], problem.y[:500], problem.weights[:500]
    problem.fit(mercer, "--probability")
    found = outputs(mercer, rows, "--proba")
    assert np.all(found >= 0)
    assert_allclose(found.sum(axis=1), 1, atol=1e-12)
    assert np.array_equal(outputs(mercer, rows)[:, 0], found.argmax(axis=1))
    peer = CalibratedClassifierCV(svm.SVC(C=3, gamma=0.5), ensemble=False)
    expected = peer.fit(problem.x, problem.y).predict_proba(rows)
    assert log_loss(truth, found) <= log_loss(truth, expected) + 0.03
    if classes == 2:
        order = outputs(mercer, rows, "--scores")[:, 0].argsort()
        assert np.all(np.diff(found[order, 1]) > 0)
    if (method, classes) == ("hinge", 2):
        assert_allclose(found, expected, atol=0.04)


def test_probabilities_follow_the_seed(mercer):
    problem = make_problem("hinge", classes=3)
    found = []
    for seed, threads in [(1, 1), (1, 3), (2, 1)]:
        problem.fit(mercer, "--probability", "--seed", seed, "--threads", threads)
        found.append(outputs(mercer, problem.x, "--proba"))
    assert np.array_equal(found[0], found[1])
    assert not np.array_equal(found[0], found[2])
