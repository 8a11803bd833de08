"""Each shortcut that SMO can take still ends at the optimum."""

import numpy as np
import pytest
from optimality import fit_and_check
from problems import RBF, make_problem

pytestmark = pytest.mark.numeric

BOXED = ["hinge", "nu-svc", "epsilon", "nu-svr", "quantile", "one-class"]
BLOCKS = ["working sets", "neighbourhoods"]
WIDE = {"features": 90, "kernel": "rbf(gamma=0.03)"}


@pytest.mark.parametrize("method", BOXED)
@pytest.mark.parametrize("rows", [300, 4000])
def test_repeated_rows_with_mixed_targets_and_weights(mercer, method, rows):
    problem = make_problem(method, rows, weighted=True)
    problem.x = np.round(problem.x * (1 if rows < 1000 else 3)) / 2
    problem.y = np.round(problem.y)
    assert len(np.unique(np.column_stack([problem.x, problem.y]), axis=0)) < 0.9 * rows
    fit_and_check(mercer, problem, path=["merged rows"])


@pytest.mark.parametrize("method", ["hinge", "nu-svr"])
def test_costly_kernel_values_take_one_block(mercer, method):
    fit_and_check(mercer, make_problem(method, 3200, **WIDE), avoiding=BLOCKS)


@pytest.mark.parametrize("method", ["epsilon", "nu-svr", "squared-hinge"])
@pytest.mark.parametrize(("kernel", "path"), [(RBF, BLOCKS), ("rbf(gamma=0.03)", BLOCKS[:1])])
def test_both_kinds_of_block(mercer, method, kernel, path):
    fit_and_check(mercer, make_problem(method, 4000, features=6, kernel=kernel), path=path)


@pytest.mark.parametrize("method", ["hinge", "nu-svr", "squared-hinge"])
def test_updates_run_beside_the_next_block_on_any_threads(mercer, method):
    problem = make_problem(method, 5600, features=4)
    fit_and_check(mercer, problem, "--threads", 3, path=["overlapped"])
    problem.fit(mercer, "--threads", 1, model="alone")
    assert (mercer.folder / "alone").read_bytes() == (mercer.folder / "model").read_bytes()


def test_blocks_get_smaller_once_their_rows_fill_the_budget(mercer):
    problem = make_problem("hinge", 3200, **WIDE)
    fit_and_check(mercer, problem, "--memory", "60M", path=["working sets"])


@pytest.mark.parametrize("method", ["hinge", "squared-hinge"])
def test_many_small_classes_share_stored_values(mercer, method):
    problem = make_problem(method, 500, classes=9, weighted=True, **WIDE)
    fit_and_check(mercer, problem, path=["stored"])


@pytest.mark.parametrize("method", ["hinge", "nu-svc", "squared-hinge"])
def test_many_tiny_classes(mercer, method):
    fit_and_check(mercer, make_problem(method, 200, classes=20), path=["stored"])


@pytest.mark.parametrize("method", ["hinge", "epsilon", "quantile"])
@pytest.mark.parametrize("intercept", [True, False])
def test_newton_steps_cross_a_flat_valley(mercer, method, intercept):
    problem = make_problem(method, 400, features=6, kernel="linear + linear", intercept=intercept)
    problem.options["C"] = 1000
    assert fit_and_check(mercer, problem, path=["newton steps"])["iterations"] < 400_000


@pytest.mark.parametrize("method", [*BOXED, "squared-hinge", "huber"])
@pytest.mark.parametrize("rows", [12, 24, 100])
def test_small_fits_are_optimal_with_and_without_polish(mercer, monkeypatch, method, rows):
    problem = make_problem(method, rows)
    assert fit_and_check(mercer, problem, path=["polished"])["gap"] < 1e-9
    monkeypatch.setenv("MERCER_POLISH", "0")
    summary = fit_and_check(mercer, problem, avoiding=["polished"])
    assert rows < 100 or summary["gap"] > 1e-5, "it should stop at the tolerance"
