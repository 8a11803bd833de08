"""Random fits, each checked against NumPy in float64: the model is optimal, its summary is true,
and its scores are those of its own coefficients. A test's name ends with the seed that draws it.

MERCER_DRAWS and MERCER_FIRST_SEED choose how many seeds run, and the first of them.
"""

import os
import pickle
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
from optimality import SMOOTH, check_optimal
from problems import CLASSIFIERS, METHODS, Problem
from scipy import sparse
from scipy.spatial.distance import cdist

import mercer
from mercer._context import Context
from mercer._data import Data
from mercer._model import Model, fit_options

FIRST_SEED = int(os.environ.get("MERCER_FIRST_SEED", 0))
DRAWS = int(os.environ.get("MERCER_DRAWS", 40))


@dataclass
class DrawnProblem(Problem):
    formula: Callable | None = None

    def gram(self, rows=None):
        return self.formula(self.x if rows is None else rows, self.x)


def log_uniform(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def draw_kernel(random, x):
    """A spec and its formula, from far wider than the data to narrower."""
    gamma = log_uniform(random, 0.005, 5) / x.var(axis=0).sum()
    length, slope = gamma**-0.5, (gamma / x.shape[1]) ** 0.5
    inner = 1 / np.mean(np.sum(x * x, axis=1))

    def rbf(a, b):
        return np.exp(-gamma * cdist(a, b, "sqeuclidean"))

    def matern(a, b):
        s = np.sqrt(3) * cdist(a, b) / length
        return (1 + s) * np.exp(-s)

    others = {
        f"exponential(length={length})": lambda a, b: np.exp(-cdist(a, b) / length),
        f"matern(nu=1.5, length={length})": matern,
        f"laplacian(gamma={slope})": lambda a, b: np.exp(-slope * cdist(a, b, "cityblock")),
        f"3*rbf(gamma={gamma}) + constant": lambda a, b: 3 * rbf(a, b) + 1,
        f"poly(degree=2, gamma={inner})": lambda a, b: (inner * a @ b.T + 1) ** 2,
        f"rbf(gamma={gamma}) + {inner}*linear": lambda a, b: rbf(a, b) + inner * a @ b.T,
        "linear": lambda a, b: a @ b.T,
    }
    choices = [*others.items()] + 5 * [(f"rbf(gamma={gamma})", rbf)]
    return choices[random.integers(len(choices))]


def draw_points(random, count):
    """Rounding errors add up where rows or distances repeat, so most shapes have such ties."""
    features = random.choice([1, 2, 2, 3, 8, 14, 40])
    x = random.normal(size=(count, features))
    shape = random.choice(["normal", "normal", "grid", "clusters", "mostly zero"])
    if shape == "grid":
        x = np.round(2 * x) / 2
    elif shape == "clusters":
        cluster = random.integers(4, size=count)
        x = x * 0.1 ** cluster[:, None] + random.normal(size=(4, features))[cluster]
    elif shape == "mostly zero":
        x = (x > 1) * (x if random.random() < 0.5 else 1.0)
    return x / max(1, features / 4) ** 0.5


def draw_targets(random, method, x):
    count, features = x.shape
    signal = x @ random.normal(size=(features, random.choice([1, 1, 1, 2])))
    signal = signal / signal.std(axis=0)
    y = signal + np.sin(3 * signal) + random.choice([0.3, 1, 3]) * random.normal(size=signal.shape)
    if method in CLASSIFIERS:
        classes = random.choice([2, 2, 2, 3, 5])
        return np.digitize(y[:, 0], np.quantile(y[:, 0], np.linspace(0.1, 1, classes + 1)[1:-1]))
    return y[:, :0] if method == "one-class" else y * random.choice([0.3, 1, 1, 10]) + 5


def draw_problem(random, dtype):
    method = random.choice([*METHODS, "hinge", "hinge", "epsilon"])
    count = round(
        log_uniform(random, 150, 4000) if random.random() < 0.6 else random.uniform(1000, 4000)
    )
    x = draw_points(random, count).astype(dtype).astype(float)
    y = draw_targets(random, method, x)
    if random.random() < 0.3:
        copies = random.integers(count // random.choice([2, 20]), size=count // 2)
        x[-len(copies) :] = x[copies]
        if random.random() < 0.5:
            y[-len(copies) :] = y[copies]
    weighted = random.random() < 0.4
    weights = random.choice([0, 0.1, 1, 1, 3.5], count) if weighted else np.ones(count)
    options = dict(METHODS[method])
    if "C" in options:
        options["C"] = log_uniform(random, 0.01, 300)
    if method == "nu-svc":
        totals = np.bincount(y, weights)
        options["nu"] = random.uniform(0.7, 0.98) * 2 * totals.min() / (totals.min() + totals.max())
    if options["loss"] not in SMOOTH and random.random() < 0.25:
        options["tol"] = log_uniform(random, 1e-6, 1e-2)
    kernel, formula = draw_kernel(random, x)
    intercept = "nu" in options or random.random() < 0.8
    return DrawnProblem(x, y, weights, options, kernel, intercept, formula=formula)


def spread_columns(x):
    """With so many empty columns, the library keeps the data sparse."""
    rows = sparse.csr_matrix(x)
    shape = (len(x), 50 * x.shape[1])
    return sparse.csr_matrix((rows.data, 50 * rows.indices, rows.indptr), shape)


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "CSR": sparse.csr_matrix,
    "wide CSR": spread_columns,
}


def fit(problem, data):
    if problem.classifies:
        data.set_classes(np.arange(problem.y.max() + 1), problem.y.astype(np.int32), problem.y)
    elif problem.y.size:
        data.set_targets(problem.y, problem.y)
    data.set_weights(problem.weights)
    options = fit_options(
        task="classify" if problem.classifies else "auto",
        kernel=problem.kernel,
        scale="none",
        fit_intercept=problem.intercept,
        **problem.options,
    )
    try:
        return Model.fit(data, options)
    except ValueError as error:
        if "there is no margin" in str(error):
            pytest.skip("the classes overlap too much for this nu")
        raise


def score_tolerance(problem, alpha):
    """What the fit's tolerance allows each function, as docs/losses.md states it."""
    options = problem.options
    tolerance = options.get("tol", 1e-3)
    if options["loss"] in SMOOTH:
        return 0
    if options["loss"] == "hinge" and "nu" in options:
        return tolerance * (abs(alpha) / np.where(alpha != 0, problem.weights, 1)).max(axis=1)
    if problem.classifies or options["loss"] == "one-class":
        return tolerance
    variances = [np.cov(y, aweights=problem.weights, ddof=0) for y in problem.y.T]
    return tolerance * np.minimum(1, np.sqrt(variances))


def check_scores(problem, alpha, intercepts, rows, scores):
    values = problem.gram(rows)
    # A smooth loss solves for a small map's weights, and its coefficients follow from those.
    by_weights = problem.kernel.startswith(("linear", "poly")) and problem.options["loss"] in SMOOTH
    float64_rounding = (1e-10 if by_weights else 1e-12) * (
        abs(values) @ abs(alpha).T + abs(intercepts) + 1
    )
    errors = abs(scores - values @ alpha.T - intercepts)
    allowed = score_tolerance(problem, alpha) + float64_rounding
    assert np.all(errors <= allowed), f"a score is out by {(errors / allowed).max()} tolerances"


def draw_queries(random, x):
    """Training rows, rows near them, and rows far outside the data."""
    known, near, far = x[random.integers(len(x), size=(3, 200))]
    near += 0.2 * random.normal(size=near.shape)
    return np.vstack([known, near, far * np.exp(random.uniform(0, 3, (len(far), 1)))])


def check_draw(seed):
    random = np.random.default_rng(seed)
    dtype = random.choice(["float64", "float64", "float32"])
    layout = random.choice(list(LAYOUTS))
    threads = int(random.integers(1, 5))
    problem = draw_problem(random, dtype)
    print(f"To repeat: make test-differential FIRST_SEED={seed} DRAWS=1")
    print(problem.x.shape, dtype, layout, f"{threads} threads", problem.kernel, problem.options)

    def wrap(x):
        return Data(Context(threads=threads), LAYOUTS[layout](x.astype(dtype)), [])

    model = fit(problem, wrap(problem.x))
    alpha = np.zeros((model.summary.function_count, len(problem.x)))
    alpha[:, model.stored_rows()] = model.coefficients()
    if "C" not in problem.options and abs(alpha).max() > 1e5:
        pytest.skip("this nu leaves next to no margin")
    check_optimal(problem, model.describe(), alpha, model.intercepts(), room=10)

    rows = draw_queries(random, problem.x).astype(dtype).astype(float)
    (scores,) = model.predict(wrap(rows), "functions")
    check_scores(problem, alpha, model.intercepts(), rows, scores)
    (reloaded,) = pickle.loads(pickle.dumps(model)).predict(wrap(rows[5:12]), "functions")
    assert np.array_equal(reloaded, scores[5:12]), "a score depends on the batch, or on loading"


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + DRAWS))
def test_a_random_fit(seed, monkeypatch):
    monkeypatch.setenv("MERCER_POLISH", str(seed % 2))
    check_draw(seed)


def test_float64_takes_over_where_float32_stalls():
    """This is the epsilon loss with no intercept, at a tolerance of 1.4e-6. The solver's estimate
    allows float32, whose steps then go round in a circle."""
    check_draw(2007)


@pytest.mark.parametrize(("gamma", "C"), [(0.05, 60), (0.002, 30), (1, 60)])
def test_scores_of_thousands_of_bounded_coefficients_meet_the_tolerance(gamma, C):
    random = np.random.default_rng(0)
    x = random.normal(size=(4000, 2))
    model = mercer.SVC(gamma=gamma, C=C).fit(x, x[:, 0] + 2 * random.normal(size=4000) > 0)
    rows = draw_queries(random, x)
    values = np.exp(-gamma * cdist(rows, model.support_vectors_, "sqeuclidean"))
    exact = values @ model.dual_coef_[0] + model.intercept_
    assert abs(model.decision_function(rows) - exact).max() <= model.tol
