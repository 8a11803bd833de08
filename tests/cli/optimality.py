"""Recomputes a model's optimality in float64, from its coefficients and the raw inputs alone.

A fit is optimal when each coefficient, over its row's cost c = C w, is a slope of the loss in the
residual r = y - f, and, with an intercept, the coefficients sum to zero. Every comparison is
written so that NaN fails it.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from safetensors.numpy import load_file
from scipy.special import expit, logsumexp, softmax

ROUNDING = 1e-9
SMOOTH = ("squared", "logistic")


def read_model(path, rows):
    """The coefficients by function and training row, and the intercepts."""
    tensors = load_file(path)
    intercepts = tensors["intercepts"]
    functions = np.repeat(range(len(intercepts)), np.diff(tensors["coefficients.offsets"]))
    alpha = np.zeros((len(intercepts), rows))
    owners = tensors["support.rows"][tensors["coefficients.support"]]
    alpha[functions, owners] = tensors["coefficients.values"]
    return alpha, intercepts.copy()


@dataclass
class Function:
    """One function, on the rows that it was fitted to."""

    y: np.ndarray
    weights: np.ndarray  # class weights included
    alpha: np.ndarray
    f: np.ndarray
    intercept: float

    @property
    def squared_norm(self):
        return self.alpha @ (self.f - self.intercept)


def function_targets(problem):
    """Each function's target, which is NaN on the rows that it leaves out."""
    if not problem.classifies:
        return list(problem.y.T) or [np.zeros(len(problem.x))]
    y, classes = problem.y, range(problem.y.max() + 1)
    if len(classes) == 2 or "hinge" in problem.options["loss"]:
        return [np.select([y == a, y == b], [-1, 1], np.nan) for a, b in combinations(classes, 2)]
    return [np.where(y == c, 1.0, -1.0) for c in classes]


def list_functions(problem, alpha, intercepts):
    weights = problem.weights * (
        np.take(problem.class_weights, problem.y) if problem.class_weights else 1
    )
    values = alpha @ problem.gram()
    for y, a, value, b in zip(function_targets(problem), alpha, values, intercepts, strict=True):
        used = (weights > 0) & ~np.isnan(y)
        assert not a[~used].any(), "a coefficient on a row that takes no part"
        assert problem.intercept or b == 0, "an intercept that was not asked for"
        yield Function(y[used], weights[used], a[used], value[used] + b, b)


def loss_shape(options, y, r):
    """The least and greatest slope, whether the loss is curved between them, and its values."""
    loss = options["loss"]
    if loss == "hinge":
        return np.minimum(y, 0), np.maximum(y, 0), False, np.maximum(y * r, 0)
    if loss == "squared-hinge":
        least, greatest = np.where(y > 0, 0, -np.inf), np.where(y > 0, np.inf, 0)
        return least, greatest, True, np.maximum(y * r, 0) ** 2 / 2
    if loss == "huber":
        slope = np.clip(r, -options["delta"], options["delta"])
        return -options["delta"], options["delta"], True, slope * (r - slope / 2)
    if loss == "quantile":
        q = options["quantile"]
        return q - 1, q, False, np.maximum(q * r, (q - 1) * r)
    if loss == "epsilon":
        return -1, 1, False, np.maximum(abs(r) - options["epsilon"], 0)
    return 0, 1, False, np.maximum(r, 0)


def solve_for_nu(options, function, tolerance):
    """Adds what nu leaves open: the C of the equivalent C-SVC, or the width of the tube."""
    mass, size = options["nu"] * function.weights.sum(), abs(function.alpha)
    if options["loss"] == "hinge":
        return options | {"C": size.sum() / mass}
    if options["loss"] == "one-class":
        return options | {"C": 1}
    # Rows with a coefficient lie on or outside the tube, and those short of a bound on or inside.
    r = function.y - function.f
    reach = np.where(size > 0, np.sign(function.alpha) * r, abs(r))
    short = size < options["C"] * function.weights * (1 - ROUNDING)
    epsilon = (reach[short].max(initial=0) + reach[size > 0].min(initial=reach.max())) / 2
    spare = 1 - size.sum() / (options["C"] * mass)
    assert spare >= -ROUNDING and (spare <= ROUNDING or epsilon <= tolerance), "nu is not met"
    return options | {"epsilon": max(epsilon, 0)}


def check_boxed(problem, function, tolerance):
    """Returns LIBSVM's KKT gap, and n times the objective."""
    options = problem.options
    if "nu" in options:
        options = solve_for_nu(options, function, tolerance)
    loss, alpha, weights = options["loss"], function.alpha, function.weights
    r = function.y - function.f
    least, greatest, curved, losses = loss_shape(options, function.y, r)
    slope = alpha / (options["C"] * weights)
    assert np.all((slope >= least - ROUNDING) & (slope <= greatest + ROUNDING)), "outside the box"
    mass = options["nu"] * weights.sum() if loss == "one-class" else 0
    if problem.intercept:
        assert abs(alpha.sum() - mass) <= ROUNDING * abs(alpha).sum(), "the sum is wrong"

    # How far each residual lies above, and below, the range in which the loss has that slope.
    tube = options.get("epsilon", 0)
    above = r - curved * slope - np.where(slope < 0, -tube, tube)
    below = curved * slope - r + np.where(slope > 0, tube, -tube)
    above[slope >= greatest - ROUNDING] = below[slope <= least + ROUNDING] = -np.inf
    # The nu-SVC gap is taken within each class, before the scores are divided by the margin.
    by_class = loss == "hinge" and "nu" in options
    unit = options["C"] if by_class else 1
    groups = [function.y > 0, function.y < 0] if by_class else [slice(None)]
    worst = np.max([above.max(), below.max(), 0]) / unit
    gap = np.max([above[g].max() + below[g].max() for g in groups] + [0]) / unit
    if loss == "one-class":
        tolerance *= min(1, mass)
    elif not problem.classifies:
        tolerance *= min(1, np.sqrt(np.cov(function.y, aweights=weights, ddof=0)))
    assert worst <= tolerance, f"a residual is out by {worst}"
    gap = worst if not problem.intercept else gap
    assert gap <= tolerance * (2 if "nu" in options and loss == "epsilon" else 1), f"gap {gap}"
    penalty = function.squared_norm / (2 * options["C"])
    return gap, weights @ losses + penalty + mass * function.intercept


def check_smooth(problem, functions, tolerance):
    """Returns the relative residual, and n times the objective."""
    y, f, alpha = (np.array([getattr(g, name) for g in functions]) for name in ("y", "f", "alpha"))
    weights, cost = functions[0].weights, problem.options["C"]
    if problem.options["loss"] == "squared":
        slopes, losses = y - f, ((y - f) ** 2).sum(0) / 2
        y = y - problem.intercept * np.average(y, axis=1, weights=weights)[:, None]
    elif len(functions) == 1:
        slopes, losses = y * expit(-y * f), np.logaddexp(0, -y * f)[0]
    else:
        slopes, losses = (y > 0) - softmax(f, axis=0), logsumexp(f, axis=0) - (f * (y > 0)).sum(0)
    gap = np.sqrt((slopes - alpha / (cost * weights)) ** 2 @ weights / (y**2 @ weights)).max()
    assert gap <= tolerance, f"relative residual {gap}"
    if problem.intercept:
        assert np.all(abs(alpha.sum(1)) <= 1e-7 * abs(alpha).sum(1)), "the sum is wrong"
    return gap, weights @ losses + sum(g.squared_norm for g in functions) / (2 * cost)


def is_near(reported, expected, share):
    return abs(reported - expected) <= share * abs(expected) + ROUNDING


def check_optimal(problem, summary, alpha, intercepts, room=1):
    """Asserts that the model is optimal to its tolerance, and that its summary is true. `room`
    multiplies the errors that the summary may have, and leaves the tolerance alone."""
    functions = list(list_functions(problem, alpha, intercepts))
    smooth = problem.options["loss"] in SMOOTH
    tolerance = problem.options.get("tol", 1e-8 if smooth else 1e-3)
    if smooth:
        results = [check_smooth(problem, functions, tolerance)]
    else:
        results = [check_boxed(problem, function, tolerance) for function in functions]
    gaps, objectives = np.array(results).T
    n = problem.weights.sum()
    assert summary["converged"]
    assert summary["gap"] <= tolerance
    if problem.options["loss"] == "epsilon" and "nu" in problem.options:
        # The tube's width is known only to the tolerance, and each side has its own gap.
        assert gaps.max() <= 2 * summary["gap"] + ROUNDING, "the reported gap is too small"
        assert abs(summary["objective"] - objectives.sum() / n) <= room * tolerance
    else:
        assert gaps.max() <= summary["gap"] + room * ROUNDING, "the reported gap is too small"
        assert is_near(summary["objective"], objectives.sum() / n, room * 1e-5), "wrong objective"
    squared_norm = sum(g.squared_norm for g in functions)
    float64_rounding = 1e-16 * sum(abs(g.alpha).sum() ** 2 for g in functions) + ROUNDING
    allowed = room * (1e-4 * abs(squared_norm) + float64_rounding)
    assert abs(summary["norm"] ** 2 - squared_norm) <= allowed, "wrong norm"
    assert summary["support"] == alpha.any(axis=0).sum()


def fit_and_check(mercer, problem, *flags, path=(), avoiding=(), room=1):
    """`path` and `avoiding` list parts of the summary's path that must, and must not, be there."""
    summary = problem.fit(mercer, *flags)
    taken = set(summary["path"].split(", "))
    assert taken >= set(path) and not taken & set(avoiding), summary["path"]
    check_optimal(problem, summary, *read_model(mercer.folder / "model", len(problem.x)), room)
    return summary
