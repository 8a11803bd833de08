"""The SVM workloads, and the checks that an answer to one must pass."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bench import datasets
from bench.datasets import Array, Dataset, Matrix

TOLERANCE = 1e-3
BLOCK_CELLS = 500_000  # kernel values held at once
DENSE_FEATURES = 1000  # up to here, dense products are the faster
SLACK = 1e-6  # relative room for rounding in a constraint, as float32 solvers need


@dataclass(frozen=True)
class Problem:
    name: str
    loss: str
    C: float
    gamma: float
    expected: float  # the peers' test accuracy in per cent, or their mean squared error
    points: float = 0.1  # how far the accuracy may be from that
    rows: int | None = None  # if it is cut: of training, and of the test

    def load(self) -> Dataset:
        data = datasets.load(self.name)
        return data.cut(self.rows, self.rows) if self.rows else data

    @property
    def classifies(self) -> bool:
        return self.loss == "hinge"

    @property
    def epsilon(self) -> float:
        return 0 if self.classifies else 0.1

    def score(self, predictions: Array, targets: Array) -> float:
        if self.classifies:
            return 100 * float(np.mean(predictions == targets))
        return float(np.mean((predictions - targets) ** 2))

    def accepts(self, score: float) -> bool:
        """Within `points` of accuracy, or 0.5% of mean squared error."""
        room = self.points if self.classifies else 0.005 * self.expected
        return round(abs(score - self.expected), 9) <= room

    def show(self, score: float) -> str:
        return f"{score:.2f}%" if self.classifies else f"{score:.4g}"


PROBLEMS = {
    problem.name: problem
    for problem in [
        Problem("a9a", "hinge", 1, 0.05, 85.09),
        Problem("w8a", "hinge", 10, 0.05, 98.82),
        Problem("ijcnn1", "hinge", 32, 2, 98.70),
        Problem("letter", "hinge", 16, 4, 97.7),
        Problem("shuttle", "hinge", 512, 8, 99.89),
        Problem("california", "epsilon", 10, 0.5, 0.2999),
        Problem("kin40k", "epsilon", 10, 0.25, 0.01124),
        Problem("fashion", "hinge", 10, 0.01, 87.98),
        Problem("reuters", "hinge", 10, 1, 97.15),
        Problem("sector", "hinge", 10, 1, 89.24),
    ]
}


def pair_table(class_count: int) -> NDArray[np.int64]:
    """The function of each pair of classes, in the order (0,1), (0,2), ..., (1,2), ...."""
    table = np.zeros((class_count, class_count), np.int64)
    table[np.triu_indices(class_count, 1)] = np.arange(math.comb(class_count, 2))
    return table + table.T


def squared_norms(matrix: Matrix) -> Array:
    squares = matrix.multiply(matrix) if sparse.issparse(matrix) else matrix**2
    return np.asarray(squares.sum(axis=1)).ravel()


def kernel_product(points: Matrix, centres: Matrix, gamma: float, weights: Array) -> Array:
    """K(points, centres) times weights, for the RBF kernel, a block of points at a time."""
    offsets = gamma * squared_norms(centres)
    columns = 2 * gamma * (centres.T.tocsr() if sparse.issparse(centres) else centres.T)
    step = max(64, BLOCK_CELLS // max(1, len(offsets)))
    products = []
    for start in range(0, points.shape[0], step):
        block = points[start : start + step]
        exponents = (block @ columns).toarray() if sparse.issparse(block) else block @ columns
        exponents -= offsets
        exponents -= gamma * squared_norms(block)[:, None]
        products.append(np.exp(exponents, out=exponents) @ weights)
    return np.vstack(products)


def intercept_bounds(
    problem: Problem, targets: Array, values: Array, coefficients: Array
) -> tuple[Array, Array]:
    """The least and greatest intercept that these rows allow each function (a column).

    A coefficient lies in [0, C] or [-C, 0] by its label, or in [-C, C] in regression. With residual
    r, one that can still rise needs intercept >= r - epsilon, or r + epsilon while it is negative.
    One that can still fall bounds the intercept from above likewise.
    """
    slack = SLACK * problem.C
    lower = np.where(problem.classifies & (targets > 0), 0, -problem.C)
    upper = np.where(problem.classifies & (targets < 0), 0, problem.C)
    residuals = targets - values
    rising = residuals + np.where(coefficients < -slack, problem.epsilon, -problem.epsilon)
    falling = residuals - np.where(coefficients > slack, problem.epsilon, -problem.epsilon)
    least = np.where(coefficients < upper - slack, rising, -np.inf)
    greatest = np.where(coefficients > lower + slack, falling, np.inf)
    least[~((lower - slack <= coefficients) & (coefficients <= upper + slack))] = np.inf
    return least.max(axis=0), greatest.min(axis=0)


def kkt_gap(problem: Problem, points: Matrix, targets: Array, coefficients: Matrix) -> float:
    """LIBSVM's stopping measure, in float64 from the raw data; the worst over pairs of classes.

    `coefficients` has a row for each point and a column for each function, positive for the later
    class of a pair. The gap is infinite if they break a constraint.
    """
    if not np.all(abs(coefficients.sum(axis=0)) <= SLACK * abs(coefficients).sum(axis=0)):
        return math.inf
    if sparse.issparse(points) and points.shape[1] <= DENSE_FEATURES:
        points = points.toarray()
    least = np.full(coefficients.shape[1], -np.inf)
    greatest = -least
    for rows, functions, wanted in groups(problem, targets):
        own = coefficients[:, functions]
        support = np.flatnonzero(own.getnnz(axis=1))
        weights = own[support].toarray()
        values = kernel_product(points[rows], points[support], problem.gamma, weights)
        low, high = intercept_bounds(problem, wanted, values, own[rows].toarray())
        least[functions] = np.maximum(least[functions], low)
        greatest[functions] = np.minimum(greatest[functions], high)
    return float(np.max(least - greatest))


def groups(
    problem: Problem, targets: Array
) -> list[tuple[NDArray[np.int64], NDArray[np.int64], Array]]:
    """Rows that take part in the same functions, those functions, and the rows' targets in them."""
    if not problem.classifies:
        return [(np.arange(len(targets)), np.array([0]), targets[:, None])]
    classes = np.unique(targets)
    return [
        (
            np.flatnonzero(targets == label),
            functions[classes != label],
            np.sign(label - classes[classes != label])[None, :],
        )
        for label, functions in zip(classes, pair_table(len(classes)), strict=True)
    ]
