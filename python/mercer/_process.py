"""A Gaussian process on its training rows: the evidence, its maximum, and the posterior."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from ._context import Context, message_of
from ._covariance import Covariance
from ._data import Data
from ._library import Array, Struct, c_array, ffi, lib, numbers
from ._study import gram

FARTHEST = 100  # stands for an infinite bound on theta


def covariance_matrix(covariance: Covariance, theta: Array, X: Array) -> Array:
    """Of the rows with themselves, so with the white noise."""
    matrix = gram(X, kernel=covariance.spec(theta))
    matrix[np.diag_indices_from(matrix)] += covariance.noise.evaluate(theta)[0]
    return matrix


class Evidence:
    """The log marginal likelihood by theta. It is -inf where the covariance has no factor."""

    def __init__(
        self, context: Context, covariance: Covariance, X: Array, y: Array, noise: Array
    ) -> None:
        self.data, self.noise = Data(context, X), noise
        self.data.set_targets(y, None)
        self.spec, self.numbers = covariance.spec(), covariance.numbers()
        self.failure = ""  # the reason for the last -inf

    def values(self, theta: Array) -> Array:
        return numbers([number.evaluate(theta)[0] for number in self.numbers])

    def call(self, values: Array, gradient: Array | None = None, **bounds: Array) -> float:
        given = {"kernel": self.spec, "noise": self.noise, "count": len(values), "numbers": values}
        process, evidence = Struct("process", **given, **bounds), ffi.new("double *")
        context, data = self.data.context, self.data

        def work() -> float:
            outputs = evidence, ffi.NULL if gradient is None else c_array(gradient)
            arguments = context.pointer, data.pointer, process.pointer, *outputs
            status = lib.mercer_process_evidence(*arguments)
            if status == lib.MERCER_ERROR_NUMERIC:
                self.failure = message_of(lib.mercer_context_error(context.pointer))
                return -np.inf
            context.check(status)
            return float(evidence[0])

        return float(context.run(work))

    def at(self, theta: Array, eval_gradient: bool = False) -> Any:
        if not eval_gradient:
            return self.call(self.values(theta))
        gradient = np.zeros(len(self.numbers))
        value = self.call(self.values(theta), gradient)
        if value == -np.inf:
            return value, np.zeros(len(theta))
        slopes = np.array([number.evaluate(theta)[1] for number in self.numbers])
        return value, gradient @ slopes

    def is_separable(self) -> bool:
        """Whether each number follows its own hyperparameter, so that bounds carry over."""
        places = [place for number in self.numbers for place in number.places()]
        alone = all(len(number.terms) == 1 for number in self.numbers if number.places())
        return alone and len(set(places)) == len(places) == len(self.free())

    def free(self) -> list[int]:
        return [i for i, number in enumerate(self.numbers) if number.places()]

    def climb(self, theta: Array, bounds: Array) -> tuple[Array, float]:
        """A maximum within the bounds, and the evidence there. It must be separable."""
        bounds = np.nan_to_num(bounds, neginf=-FARTHEST, posinf=FARTHEST)
        theta = np.clip(theta, *bounds.T)
        lower, upper = np.sort([self.values(end) for end in bounds.T], axis=0)
        values = np.clip(self.values(theta), lower, upper)
        evidence = self.call(values, lower=lower, upper=upper)
        for i in self.free():
            [(((place, power),), factor)] = self.numbers[i].terms.items()
            theta[place] = np.log(values[i] / factor) / power
        return np.clip(theta, *bounds.T), evidence


class Posterior:
    """The factorisation waits until it is needed."""

    def __init__(
        self, covariance: Covariance, theta: Array, X: Array, y: Array, noise: Array
    ) -> None:
        self.covariance, self.theta, self.X, self.y, self.noise = covariance, theta, X, y, noise

    def factorise(self, jitter: float) -> Array:
        matrix = covariance_matrix(self.covariance, self.theta, self.X)
        matrix[np.diag_indices_from(matrix)] += self.noise + jitter * matrix.diagonal()
        return np.asarray(linalg.cholesky(matrix.T, lower=True, overwrite_a=True))

    @cached_property
    def factor(self) -> Array:
        try:
            return self.factorise(0)
        except linalg.LinAlgError:
            # The library factorised this matrix, so only rounding stands in the way.
            return self.factorise(len(self.X) * float(np.finfo(float).eps))

    @cached_property
    def coefficients(self) -> Array:
        return np.asarray(linalg.cho_solve((self.factor, True), self.y, check_finite=False))

    def cross(self, X: Array) -> Array:
        """The covariance of each row of X with each training row."""
        return gram(self.X, X, kernel=self.covariance.spec(self.theta))

    def whiten(self, cross: Array) -> Array:
        """V, such that V'V is the covariance that the training rows explain."""
        solved = linalg.solve_triangular(self.factor, cross.T, lower=True, check_finite=False)
        return np.asarray(solved)
