"""Every loss reaches the optimum of its objective, and reports it truthfully."""

import numpy as np
import pytest
from optimality import SMOOTH, check_optimal, fit_and_check, read_model
from problems import (
    CLASSIFIERS,
    KERNELS,
    METHODS,
    REGRESSORS,
    make_problem,
    new_rows,
    outputs,
    sparse_text,
)

pytestmark = pytest.mark.numeric

WITHOUT_NU = [name for name, options in METHODS.items() if "nu" not in options]
BOXED = [name for name, options in METHODS.items() if options["loss"] not in SMOOTH]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_each_loss(mercer, method, weighted):
    fit_and_check(mercer, make_problem(method, weighted=weighted))


@pytest.mark.parametrize("method", WITHOUT_NU)
def test_without_an_intercept(mercer, method):
    fit_and_check(mercer, make_problem(method, weighted=True, intercept=False))


@pytest.mark.parametrize("class_weights", [[1.5, 0.75], [1, 1.5, 2, 0.8]])
@pytest.mark.parametrize("method", CLASSIFIERS)
def test_class_weights(mercer, method, class_weights):
    classes = len(class_weights)
    problem = make_problem(method, 300, classes=classes, weighted=True, class_weights=class_weights)
    fit_and_check(mercer, problem)


@pytest.mark.parametrize("method", [name for name in CLASSIFIERS if name in WITHOUT_NU])
def test_many_classes_without_an_intercept(mercer, method):
    fit_and_check(mercer, make_problem(method, 300, classes=5, intercept=False))


def test_balanced_classes_weigh_the_same(mercer):
    problem = make_problem("hinge", classes=3, weighted=True)
    summary = problem.fit(mercer, "--class-weight", "balanced")
    problem.class_weights = list(
        problem.weights.sum() / 3 / np.bincount(problem.y, problem.weights)
    )
    check_optimal(problem, summary, *read_model(mercer.folder / "model", len(problem.x)))


@pytest.mark.parametrize("method", REGRESSORS)
def test_several_targets_of_different_scales(mercer, method):
    problem = make_problem(method, targets=3, weighted=True)
    problem.y *= [1, 0.1, 10]
    fit_and_check(mercer, problem)


@pytest.mark.parametrize("kernel", list(KERNELS)[2:])
@pytest.mark.parametrize("method", ["hinge", "squared-hinge", "logistic", "squared", "quantile"])
def test_other_kernels(mercer, method, kernel):
    fit_and_check(mercer, make_problem(method, weighted=True, kernel=kernel))


@pytest.mark.parametrize("method", METHODS)
def test_enough_rows_to_shrink_in_float32(mercer, method):
    fit_and_check(mercer, make_problem(method, 2500 if method in BOXED else 700, weighted=True))


@pytest.mark.parametrize("solver", ["direct", "cg"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("method, classes", [("squared", 0), ("logistic", 2), ("logistic", 3)])
def test_each_exact_solver_of_the_smooth_losses(mercer, method, classes, intercept, solver):
    problem = make_problem(method, 500, classes=classes, weighted=True, intercept=intercept)
    fit_and_check(mercer, problem, "--solver", solver)


@pytest.mark.parametrize("method", ["hinge", "huber"])
def test_many_features_far_from_the_origin(mercer, method):
    problem = make_problem(method, 1500, 24, kernel="rbf(gamma=0.03)", intercept=False)
    problem.x += 1e6
    fit_and_check(mercer, problem)


@pytest.mark.parametrize("method", BOXED)
def test_a_tolerance_beyond_float32(mercer, method):
    """There are enough rows, and support vectors, for float32 to serve at a looser tolerance."""
    problem = make_problem(method, 3000)
    problem.options["tol"] = 1e-8
    fit_and_check(mercer, problem)
    alpha, intercepts = read_model(mercer.folder / "model", len(problem.x))
    rows = new_rows(problem)
    exact = problem.gram(rows) @ alpha.T + intercepts
    assert abs(outputs(mercer, rows, "--scores") - exact).max() <= 1e-8


def test_the_norm_of_nu_svr_is_true_where_large_coefficients_cancel(mercer):
    problem = make_problem("nu-svr", 3000, 1, kernel="rbf(gamma=0.03)")
    problem.options["C"] = 30
    fit_and_check(mercer, problem)


@pytest.mark.parametrize("cost", [1e-4, 1e3])
@pytest.mark.parametrize("method", WITHOUT_NU)
def test_extreme_costs_with_repeated_rows(mercer, method, cost):
    problem = make_problem(method, 200)
    problem.x[100:] = problem.x[:100]
    problem.options["C"] = cost
    fit_and_check(mercer, problem)


@pytest.mark.parametrize("method", BOXED)
def test_crowds_of_equal_rows(mercer, method):
    problem = make_problem(method, 1200, 2, classes=3, weighted=True)
    problem.x, problem.y = problem.x.round(), problem.y.round()
    if method == "nu-svc":
        problem.options["nu"] = 0.65
    fit_and_check(mercer, problem, "--threads", 3)


@pytest.mark.parametrize("layout", ["dense", "sparse"])
@pytest.mark.parametrize(
    "method, classes", [("hinge", 2), ("hinge", 20), ("squared-hinge", 20), ("nu-svr", 0)]
)
def test_costly_kernel_values(mercer, method, classes, layout):
    """Rows of the kernel are then kept, and shared among many small classes."""
    problem = make_problem(method, 700, 150, classes=classes, kernel="rbf(gamma=0.03)")
    problem.x = np.where(abs(problem.x) < 0.6, 0, problem.x / 2).round(3)
    if layout == "dense":
        summary = problem.fit(mercer, "--threads", 3)
    else:
        data = mercer.write("data.svm", sparse_text(problem.x, problem.y.ravel()))
        summary = mercer.fit(data, *problem.flags(), "--threads", 3)
    check_optimal(problem, summary, *read_model(mercer.folder / "model", 700))


def nudge_two_coefficients(summary, alpha, intercepts):
    """Keeps the model feasible, so that only the gap can tell."""
    size = np.where(alpha[0] != 0, abs(alpha[0]), np.inf)
    first, second = np.argsort(size)[2:4]
    alpha[0, [first, second]] += np.array([0.5, -0.5]) * size[first]


DAMAGE = [
    nudge_two_coefficients,
    lambda summary, alpha, intercepts: np.add(intercepts, 0.01, out=intercepts),
    lambda summary, alpha, intercepts: np.multiply(alpha, 1.01, out=alpha),
    lambda summary, alpha, intercepts: alpha.put(0, np.nan),
    lambda summary, alpha, intercepts: intercepts.fill(np.nan),
    lambda summary, alpha, intercepts: summary.update(objective=summary["objective"] * 1.02),
    lambda summary, alpha, intercepts: summary.update(objective=np.nan),
    lambda summary, alpha, intercepts: summary.update(gap=-1e-6),
    lambda summary, alpha, intercepts: summary.update(gap=np.nan),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", METHODS)
def test_the_checker_rejects_a_damaged_model(mercer, method):
    problem = make_problem(method)
    summary = fit_and_check(mercer, problem)
    for damage in DAMAGE:
        model = (dict(summary), *read_model(mercer.folder / "model", len(problem.x)))
        damage(*model)
        with pytest.raises(AssertionError):
            check_optimal(problem, *model)
