"""scikit-learn's kernel parameters as kernel specs."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from ._data import canonical
from ._library import Array, Matrix

SPECS = {
    "linear": "linear",
    "precomputed": "precomputed",
    "poly": "poly(degree={degree!r}, gamma={gamma!r}, coef0={coef0!r})",
    "rbf": "rbf(gamma={gamma!r})",
    "sigmoid": "sigmoid(gamma={gamma!r}, coef0={coef0!r})",
}
BLOCK_CELLS = 1 << 16  # so that centring stays in the cache, and copies no large matrix


def kernel_spec(estimator: Any, specs: dict[str, str], default_gamma: Callable[[], float]) -> str:
    """`default_gamma` is called if the kernel has a gamma that is not given as a number."""
    kernel = estimator.kernel
    if not isinstance(kernel, str):
        raise TypeError(f"kernel must be text or a callable, not {kernel!r}")
    given = {name: getattr(estimator, name) for name in ("degree", "gamma", "coef0")}
    if kernel not in specs:
        defaults = type(estimator)()
        for name, value in given.items():
            if value != getattr(defaults, name):
                raise ValueError(f"{name} has no effect on {kernel!r}; write it inside the spec")
        return kernel
    if not isinstance(given["gamma"], Real):
        given["gamma"] = default_gamma() if "gamma" in specs[kernel] else 0
    for name, value in given.items():
        if not isinstance(value, Real):
            raise TypeError(f"{name} must be a number, not {value!r}")
    return specs[kernel].format(**{name: float(value) for name, value in given.items()})


def dense_moment(X: Array, weights: Array, centre: float, power: int) -> float:
    step = BLOCK_CELLS // X.shape[1] + 1
    total = 0.0
    for first in range(0, len(X), step):
        block = np.subtract(X[first : first + step], centre, dtype=np.float64)
        sums = np.einsum("ij->i", block) if power == 1 else np.einsum("ij,ij->i", block, block)
        total += np.einsum("i,i", sums, weights[first : first + step])
    return total


def sparse_moment(X: Matrix, weights: Array, centre: float, power: int) -> float:
    counts = np.diff(X.indptr)
    stored = np.subtract(X.data[: X.nnz], centre, dtype=np.float64) ** power
    zeros = (weights * (X.shape[1] - counts.astype(float))).sum()
    return float((np.repeat(weights, counts) * stored).sum() + zeros * np.float64(-centre) ** power)


def scale_gamma(X: Matrix, weights: Array | None) -> float:
    """1 / (columns * the variance of all cells), with a row counted as often as it weighs.

    The sums avoid BLAS, whose threads would go on spinning into the fit."""
    X, moment = (canonical(X), sparse_moment) if sparse.issparse(X) else (X, dense_moment)
    weights = np.ones(X.shape[0]) if weights is None else weights
    with np.errstate(all="ignore"):
        mean = moment(X, weights, 0, 1) / (weights.sum() * X.shape[1])
        spread = moment(X, weights, mean, 2) / weights.sum()
        overflows = not np.isfinite(spread) and 0 < weights.sum() < np.inf
    if overflows and np.isfinite(X.data if sparse.issparse(X) else X).all():
        raise ValueError("the variance of X overflows, so gamma='scale' has no value; scale X")
    # NaN comes from cells or weights that the fit will refuse by name.
    return float(1 / spread) if 0 < spread < np.inf else 1.0
