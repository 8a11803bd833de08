"""The bias, variance and risk of squared-loss fits."""

import inspect
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from ._context import Context
from ._data import Data, one_each, read_targets
from ._functions import (
    Function,
    KernelFunction,
    kernel_callback,
    map_callback,
    name_of,
    truth_callback,
)
from ._library import (
    Array,
    Matrix,
    Pointer,
    Struct,
    Texts,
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
from ._study import flat, read_inputs

RISK = (
    "kernel rows lambda features rank truncated norm bias2 bias2_plus_noise variance mse risk "
    "realized method error same_as"
)


def one_or_more(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def takes(function: Any, count: int) -> bool:
    """Whether it is a function that may be called with so many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # some built-in functions do not say
        pass
    return True


def example_row(data: Data | None, options: Struct) -> Array:
    """A row at which a map should be defined."""
    if data:
        return np.nan_to_num(numbers(data.X[:1].toarray() if data.sparse else data.X[:1]))
    first, second = options.pointer.distribution_parameters
    uniform = options.pointer.distribution == lib.MERCER_DISTRIBUTION_UNIFORM
    return np.full(
        (1, width_of(data, options)), (first + second) / 2 if uniform else first + second
    )


def width_of(data: Data | None, options: Struct) -> int:
    return data.width if data else max(int(options.pointer.features), 1)


def set_kernels(options: Struct, data: Data | None, kernels: Any, maps: Any) -> None:
    names, callbacks = list[str](), list[Struct | None]()
    for place, kernel in enumerate(one_or_more(kernels)):
        if isinstance(kernel, str):
            names.append(kernel)
            callbacks.append(None)
        elif takes(kernel, 2):
            names.append(name_of(kernel, "kernel", place))
            callbacks.append(kernel_callback(kernel, names[-1], width_of(data, options)))
        else:
            raise TypeError(
                f"kernels must be specs or functions of two matrices, not {kernel!r}; "
                "a function of one matrix goes in maps"
            )
    for place, function in enumerate(one_or_more(maps)):
        if not takes(function, 1):
            raise TypeError(
                f"maps must be functions of one matrix, not {function!r}; "
                "a spec or a function of two goes in kernels"
            )
        names.append(name_of(function, "map", place))
        callbacks.append(map_callback(function, names[-1], example_row(data, options)))
    options.set(kernel_count=len(names), kernels=Texts(names))
    if any(callbacks):
        pointers = [each.pointer if each else ffi.NULL for each in callbacks]
        options.set(callbacks=ffi.new("mercer_risk_callback *[]", pointers))
        options.kept += callbacks


def set_sizes(options: Struct, rows: ArrayLike) -> None:
    sizes = np.ravel(rows)
    if sizes.dtype.kind not in "iu":
        raise TypeError(f"rows must be one or more whole numbers, not {rows!r}")
    options.set(rows_count=len(sizes), rows=numbers(sizes, np.int64))


def read_sample(context: Context, X: Matrix, y: Any, like: Data | None = None) -> Data:
    data = read_inputs(context, X, like)
    if y is not None:
        data.set_targets(read_targets(y), y)
    return data


def set_test_inputs(
    options: Struct, test: Data | None, distribution: Any, covariance: ArrayLike | None
) -> None:
    options.set(test=test)
    if isinstance(distribution, str):
        raise TypeError(f'distribution is a tuple such as ("uniform", -1, 1), not {distribution!r}')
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
    X: Matrix = None,
    kernels: str | KernelFunction | Sequence[str | KernelFunction] | None = None,
    *,
    maps: Function | Sequence[Function] | None = None,
    noise: float | None = None,
    lam: ArrayLike = 0,
    y: ArrayLike | None = None,
    truth: Function | ArrayLike | None = None,
    beta: ArrayLike | None = None,
    distribution: tuple[Literal["uniform", "normal"], float, float] | None = None,
    test: Matrix | None = None,
    test_truth: ArrayLike | None = None,
    test_y: ArrayLike | None = None,
    covariance: ArrayLike | None = None,
    samples: int | None = None,
    rows: ArrayLike | None = None,
    features: int | None = None,
    repeats: int | None = None,
    splits: int | None = None,
    predictions: bool = False,
    sample_weight: ArrayLike | None = None,
    threads: int | None = None,
    memory: float | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> Table:
    """The bias and variance of each kernel's squared-loss fit at X, as `mercer risk` finds them.

    `kernels` are specs, or functions k(A, B) that give the matrix of values between the rows of A
    and those of B. `maps` are functions from a matrix of inputs to its design matrix. The
    candidates are the kernels and then the maps.

    The truth is a function from a matrix of inputs to their values; or the values at X, with
    `test_truth` at `test`; or `beta`. The test inputs are a `distribution`, such as
    ("uniform", -1, 1); or the rows of `test`; or the `covariance` of the features. `predictions`
    adds each fit's values at `test`, for which `noise` is not needed.

    In place of X, `rows` lists sample sizes. The figures are then means over `repeats` samples of
    `features` inputs from the distribution. With `splits`, the variance is that across fits to so
    many parts of X and y, which are scored on `test` and `test_y`."""
    context = Context(
        risk,
        KernelRegressor,
        verbose=verbose,
        random_state=random_state,
        threads=threads,
        memory=memory,
    )
    if isinstance(truth, str):
        raise TypeError(f"truth is a function or an array, not the text {truth!r}")
    valued = truth is not None and not callable(truth)
    if X is None and (valued or any(each is not None for each in (y, test, sample_weight))):
        raise ValueError("y, test, sample_weight and an array of truth all need X")
    if test_y is not None and (splits is None or test is None):
        raise ValueError("test_y needs test and splits, whose fits it scores")
    data = None if X is None else read_sample(context, X, y)
    held_out = None if test is None else read_sample(context, test, test_y, data)
    options = Struct("risk_options", noise=noise, samples=samples, predictions=bool(predictions))
    options.set(features=features, repeats=repeats, splits=splits)
    options.set(lambda_count=np.size(lam), lambdas=flat(lam))
    options.set(beta_count=None if beta is None else np.size(beta), beta=flat(beta))
    if rows is not None:
        set_sizes(options, rows)
    set_test_inputs(options, held_out, distribution, covariance)
    set_kernels(options, data, kernels, maps)
    if data:
        data.set_weights(sample_weight)
    if callable(truth):
        options.set(truth=truth_callback(truth, width_of(data, options)))
    elif data and truth is not None:
        options.set(truth_values=one_each(truth, data.rows, "truth"))
    test_rows = held_out.rows if held_out else 0
    if test_truth is not None:
        options.set(test_truth_values=one_each(test_truth, test_rows, "test_truth"))

    def work() -> Pointer:
        arguments = data.pointer if data else ffi.NULL, options.pointer
        return context.make(
            "risk_result", lib.mercer_risk_result_destroy, lib.mercer_risk, *arguments
        )

    return read_risks(context.run(work), options.pointer.beta_count, test_rows)


def read_risks(handle: Pointer, beta_count: int, test_rows: int) -> Table:
    lengths = {"predictions": test_rows, "unseen_beta": beta_count}
    candidate, rows = blank("risk_candidate"), list[Row]()
    while lib.mercer_risk_result_candidate(handle, len(rows), candidate):
        row = read(candidate, RISK) | ({"same_as": None} if candidate.same_as < 0 else {})
        row["features"] = candidate.features or None
        for name, length in lengths.items():
            values = getattr(candidate, name)
            row[name] = view(values, length).tolist() if values else None
        rows.append(row)
    return Table(rows)
