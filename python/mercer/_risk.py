"""The bias, variance and risk of squared-loss fits."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from ._context import Context
from ._data import Data, one_each, read_targets
from ._library import (
    Array,
    Matrix,
    Pointer,
    Struct,
    blank,
    enum_value,
    ffi,
    lib,
    numbers,
    read,
    view,
)
from ._machines import KernelRegressor
from ._results import Row, Table
from ._study import Specs, flat, read_inputs, read_kernels, study

RISK = "kernel lambda rank truncated norm bias2 variance risk realized method error same_as"


def truth_callback(
    truth: Callable[[Array], ArrayLike], width: int, failures: list[BaseException]
) -> Pointer:
    def evaluate(_user: Pointer, rows: int, inputs: Pointer, values: Pointer) -> bool:
        points = view(inputs, rows * width).reshape(rows, width).copy()
        view(values, rows)[:] = one_each(np.ravel(truth(points)), rows, "the result of truth")
        return True

    def fail(_kind: object, error: BaseException, _traceback: object) -> None:
        failures.append(error)

    signature = "bool(void *, int64_t, const double *, double *)"
    return ffi.callback(signature, evaluate, error=False, onerror=fail)


def set_test_inputs(
    options: Struct, test: Data | None, distribution: Any, covariance: ArrayLike | None
) -> None:
    options.set(test=test)
    if distribution is not None:
        name, first, second = distribution
        options.set(distribution=enum_value("distribution", name))
        options.set(distribution_parameters=[first, second])
    if covariance is not None:
        matrix, count = check_array(covariance, dtype=np.float64), options.pointer.beta_count
        if matrix.shape != (count, count):
            raise ValueError(
                "covariance needs beta, and a row and a column for each of its entries"
            )
        options.set(covariance=numbers(matrix))


def risk(
    X: Matrix,
    kernels: Specs,
    *,
    noise: float,
    lam: ArrayLike = 0,
    y: ArrayLike | None = None,
    truth: Callable[[Array], ArrayLike] | ArrayLike | None = None,
    beta: ArrayLike | None = None,
    distribution: tuple[Literal["uniform", "normal"], float, float] | None = None,
    test: Matrix | None = None,
    test_truth: ArrayLike | None = None,
    covariance: ArrayLike | None = None,
    samples: int | None = None,
    sample_weight: ArrayLike | None = None,
    threads: int | None = None,
    memory: float | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> Table:
    """The bias and variance of each kernel's squared-loss fit at X, as `mercer risk` finds them.

    The truth is a function from a matrix of inputs to their values; or the values at X, with
    `test_truth` at `test`; or `beta`. The test inputs are a `distribution`, such as
    ("uniform", -1, 1); or the rows of `test`; or the `covariance` of the features."""
    context = Context(
        risk,
        KernelRegressor,
        verbose=verbose,
        random_state=random_state,
        threads=threads,
        memory=memory,
    )
    data = read_inputs(context, X)
    data.set_weights(sample_weight)
    if y is not None:
        data.set_targets(read_targets(y), y)
    held_out = None if test is None else read_inputs(context, test, data)
    options = Struct("risk_options", **read_kernels(kernels), noise=noise, samples=samples)
    options.set(lambda_count=np.size(lam), lambdas=flat(lam))
    options.set(beta_count=None if beta is None else np.size(beta), beta=flat(beta))
    set_test_inputs(options, held_out, distribution, covariance)
    failures: list[BaseException] = []
    if callable(truth):
        options.set(truth=truth_callback(truth, data.width, failures))
    elif truth is not None:
        options.set(truth_values=one_each(truth, data.rows, "truth"))
    if test_truth is not None:
        rows = held_out.rows if held_out else 0
        options.set(test_truth_values=one_each(test_truth, rows, "test_truth"))
    try:
        handle = study(
            data, options, lib.mercer_risk, "risk_result", lib.mercer_risk_result_destroy
        )
    except ValueError as error:
        raise (failures[0] if failures else error) from None
    return read_risks(handle)


def read_risks(handle: Pointer) -> Table:
    candidate, rows = blank("risk_candidate"), list[Row]()
    while lib.mercer_risk_result_candidate(handle, len(rows), candidate):
        rows.append(read(candidate, RISK) | ({"same_as": None} if candidate.same_as < 0 else {}))
    return Table(rows)
