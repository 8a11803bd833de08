"""Each shortcut that SMO can take still ends at the optimum."""

import numpy as np
import pytest
from optimality import fit_and_check
from problems import RBF, make_problem

pytestmark = pytest.mark.numeric

BOXED = ["hinge", "nu-svc", "epsilon", "nu-svr", "quantile", "one-class"]
WIDE = {"features": 90, "kernel": "rbf(gamma=0.03)"}


@pytest.mark.parametrize("method", BOXED)
@pytest.mark.parametrize("rows", [300, 4000])
def test_repeated_rows_with_mixed_targets_and_weights(mercer, method, rows):
    problem = make_problem(method, rows, weighted=True)
    problem.x = np.round(problem.x * (1 if rows < 1000 else 3)) / 2
    problem.y = np.round(problem.y)
    assert len(np.unique(np.column_stack([problem.x, problem.y]), axis=0)) < 0.9 * rows
    fit_and_check(mercer, problem)


@pytest.mark.parametrize("method", ["hinge", "nu-svr"])
def test_dear_kernel_values_take_one_block(mercer, method):
    fit_and_check(mercer, make_problem(method, 3200, **WIDE))


@pytest.mark.parametrize("method", ["epsilon", "nu-svr", "squared-hinge"])
@pytest.mark.parametrize("kernel", [RBF, "rbf(gamma=0.03)"])
def test_both_kinds_of_block(mercer, method, kernel):
    fit_and_check(mercer, make_problem(method, 4000, features=6, kernel=kernel))


@pytest.mark.parametrize("method", ["hinge", "nu-svr", "squared-hinge"])
def test_updates_run_beside_the_next_block_on_any_threads(mercer, method):
    problem = make_problem(method, 5600, features=4)
    fit_and_check(mercer, problem, "--threads", 3)
    problem.fit(mercer, "--threads", 1, model="alone")
    assert (mercer.folder / "alone").read_bytes() == (mercer.folder / "model").read_bytes()


def test_blocks_get_smaller_once_their_rows_fill_the_budget(mercer):
    fit_and_check(mercer, make_problem("hinge", 3200, **WIDE), "--memory", "60M")


@pytest.mark.parametrize("method", ["hinge", "squared-hinge"])
def test_many_small_classes_share_stored_values(mercer, method):
    fit_and_check(mercer, make_problem(method, 500, classes=9, weighted=True, **WIDE))


@pytest.mark.parametrize("method", ["hinge", "epsilon", "quantile"])
@pytest.mark.parametrize("intercept", [True, False])
def test_newton_steps_cross_a_flat_valley(mercer, method, intercept):
    problem = make_problem(method, 400, features=6, kernel="linear", intercept=intercept)
    problem.options["C"] = 2000
    assert fit_and_check(mercer, problem)["iterations"] < 400_000
