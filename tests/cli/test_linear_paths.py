"""Under a linear kernel or a small map, each method on the weights ends at the optimum."""

import numpy as np
import pytest
from optimality import fit_and_check
from problems import make_problem

pytestmark = pytest.mark.numeric

WITH_C = ["hinge", "squared-hinge", "epsilon", "nu-svr", "huber", "quantile"]
BOXED = [*WITH_C, "nu-svc", "one-class"]
QUADRATIC = "poly(degree=2, gamma=0.3)"
NEWTON, COORDINATES = "primal newton", "coordinate descent"


def linear_problem(method, rows, features, density=1, **fields):
    problem = make_problem(method, rows, features, **{"kernel": "linear"} | fields)
    problem.x *= np.random.default_rng(1).random(problem.x.shape) < density
    if method == "one-class":
        problem.x = abs(problem.x)  # or the weights would be zero
    if method == "nu-svc":
        problem.x[:, 0] += 2 * problem.y  # or there would be no margin
    return problem


@pytest.mark.parametrize("method", WITH_C)
@pytest.mark.parametrize("cost", [1e-3, 1e5])
@pytest.mark.parametrize("intercept", [True, False])
def test_newton_takes_few_steps_whatever_the_cost(mercer, method, cost, intercept):
    problem = linear_problem(method, 1500, 6, weighted=True)
    problem.intercept = intercept or method == "nu-svr"
    problem.options["C"] = cost
    assert fit_and_check(mercer, problem, path=[NEWTON], room=1000)["iterations"] < 100


@pytest.mark.parametrize("method", BOXED)
@pytest.mark.parametrize(
    "fields",
    [{"features": 6}, {"features": 40, "density": 0.1}, {"features": 3, "kernel": QUADRATIC}],
)
def test_newton_on_dense_sparse_and_implicit_features(mercer, method, fields):
    problem = linear_problem(method, 2500, classes=3, **fields)
    assert fit_and_check(mercer, problem, path=[NEWTON])["iterations"] < 600


def test_newton_gives_one_model_on_any_threads(mercer):
    problem = linear_problem("hinge", 6000, 8)
    problem.fit(mercer, "--threads", 3)
    problem.fit(mercer, "--threads", 1, model="alone")
    assert (mercer.folder / "alone").read_bytes() == (mercer.folder / "model").read_bytes()


@pytest.mark.parametrize(("cost", "newton"), [(1e-3, False), (1e3, True)])
def test_newton_takes_over_where_smo_is_slow(mercer, cost, newton):
    problem = linear_problem("epsilon", 500, 120)
    problem.options["C"] = cost
    assert (NEWTON in fit_and_check(mercer, problem, room=100)["path"]) == newton


@pytest.mark.parametrize("method", BOXED)
@pytest.mark.parametrize("intercept", [True, False])
def test_coordinate_descent_on_long_sparse_rows(mercer, method, intercept):
    problem = linear_problem(method, 300, 500, 0.03, weighted=True)
    problem.x[0] = 0
    problem.intercept = intercept or "nu" in problem.options
    fit_and_check(mercer, problem, path=[COORDINATES], avoiding=[NEWTON])


def test_coordinate_descent_makes_up_a_sum_with_every_variable_at_a_bound(mercer):
    problem = linear_problem("hinge", 170, 200, 0.05)
    problem.options["C"] = 1e-3
    fit_and_check(mercer, problem, path=[COORDINATES])


@pytest.mark.parametrize("cost", [0.1, 10])
@pytest.mark.parametrize("fields", [{"features": 8}, {"features": 3, "kernel": QUADRATIC}])
def test_many_classes_take_few_steps_on_their_own_blocks(mercer, cost, fields):
    problem = linear_problem("logistic", 1200, classes=30, weighted=True, **fields)
    problem.x[:, 1:] += 3 * np.random.default_rng(2).normal(size=(30, 1))[problem.y]
    problem.options["C"] = cost
    summary = fit_and_check(mercer, problem, path=["newton-cg on features"], room=100)
    assert summary["iterations"] < 1000


@pytest.mark.parametrize("method", ["logistic", "squared-classes"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("features", "density"), [(40, 0.1), (700, 0.01)])
def test_smooth_losses_keep_sparse_features_sparse(mercer, method, classes, features, density):
    problem = linear_problem(method, 1300, features, density, classes=classes)
    fit_and_check(mercer, problem, path=["newton-cg on features"])
