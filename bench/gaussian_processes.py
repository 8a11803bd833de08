"""Gaussian-process regressions that learn their kernels, by mercer or by scikit-learn."""

import importlib
from typing import Any

import numpy as np

from bench.datasets import Array
from bench.settings import DATA

CO2 = DATA / "tables/co2.csv"
CALIFORNIA, CALIFORNIA_ROWS = DATA / "accuracy/california.train.csv.xz", 2000


def mauna_loa(kernels: Any) -> tuple[Array, Array, dict[str, Any]]:
    """From Rasmussen and Williams's kernel, with the period held."""
    table = np.loadtxt(CO2, delimiter=",", skiprows=1)
    season = kernels.ExpSineSquared(length_scale=1.3, periodicity=1, periodicity_bounds="fixed")
    kernel = (
        66**2 * kernels.RBF(67)
        + 2.4**2 * kernels.RBF(90) * season
        + 0.66**2 * kernels.RationalQuadratic(length_scale=1.2, alpha=0.78)
        + 0.18**2 * kernels.RBF(0.134)
        + kernels.WhiteKernel(0.19**2)
    )
    return table[:, :1], table[:, 1] - table[:, 1].mean(), {"kernel": kernel}


def california(kernels: Any) -> tuple[Array, Array, dict[str, Any]]:
    table = np.loadtxt(CALIFORNIA, delimiter=",", skiprows=1, max_rows=CALIFORNIA_ROWS)
    inputs, targets = table[:, :-1], table[:, -1]
    matern = kernels.Matern(np.ones(inputs.shape[1]), nu=1.5)
    kernel = kernels.ConstantKernel() * matern + kernels.WhiteKernel()
    return inputs, targets, {"kernel": kernel, "normalize_y": True}


PROBLEMS = {"gp-co2": mauna_loa, "gp-california": california}


class Process:
    """The GaussianProcessRegressor of a module. Its answer is the log marginal likelihood."""

    def __init__(self, module: str, problem: str) -> None:
        # Imported here, so that other contenders load neither library.
        from sklearn.gaussian_process import kernels

        self.inputs, self.targets, parameters = PROBLEMS[problem](kernels)
        self.estimator = importlib.import_module(module).GaussianProcessRegressor(**parameters)

    def fit(self) -> None:
        self.estimator.fit(self.inputs, self.targets)

    def predict(self) -> Array:
        return np.asarray(self.estimator.predict(self.inputs))

    def answer(self) -> float:
        return float(self.estimator.log_marginal_likelihood_value_)
