"""Python functions as the truth, the maps and the kernels of a study."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._context import raised
from ._data import one_each
from ._library import Array, Pointer, Struct, ffi, numbers, view

Function: TypeAlias = Callable[[Array], ArrayLike]
KernelFunction: TypeAlias = Callable[[Array, Array], ArrayLike]
ROUNDING = 1e-4  # of a map's features, which may come in float32


def name_of(function: object, kind: str, place: int) -> str:
    """A lambda has no name, so it goes by its place in the argument."""
    name = getattr(function, "__name__", "")
    return f"{kind}({name})" if name.isidentifier() else f"{kind}s[{place}]"


def features_of(function: Function, inputs: Array, name: str, count: int | None = None) -> Array:
    """A map's design matrix, with `count` columns if that is known. A vector is one feature."""
    found = numbers(function(inputs))
    design = found[:, None] if found.ndim == 1 else found
    if design.ndim != 2 or design.shape != (len(inputs), count or design.shape[1]):
        raise ValueError(
            f"{name} must return a row of features for each row of inputs, always of one length, "
            f"but gave shape {found.shape} for shape {inputs.shape}"
        )
    return design


def rows_at(pointer: Pointer, rows: int, width: int) -> Array:
    return view(pointer, rows * width).reshape(rows, width).copy()


def c_function(arguments: str, function: Callable[..., bool]) -> Pointer:
    """What it raises cancels the library's call, and is raised again after that."""
    return ffi.callback(f"bool(void *, {arguments})", function, error=False, onerror=raised.keep)


def truth_callback(truth: Function, width: int) -> Pointer:
    def evaluate(_user: Pointer, rows: int, inputs: Pointer, values: Pointer) -> bool:
        found = np.ravel(truth(rows_at(inputs, rows, width)))
        view(values, rows)[:] = one_each(found, rows, "the result of truth")
        return True

    return c_function("int64_t, const double *, double *", evaluate)


def map_callback(function: Function, name: str, example: Array) -> Struct:
    """`example` is a matrix of one row of inputs, on which the features are counted."""
    count = features_of(function, example.copy(), name).shape[1]

    def evaluate(_user: Pointer, rows: int, inputs: Pointer, features: Pointer) -> bool:
        points = rows_at(inputs, rows, example.shape[1])
        last = points[-1:].copy()
        design = features_of(function, points, name, count)
        alone, size = features_of(function, last, name, count), np.abs(design[-1]).max()
        if np.isfinite(size) and np.abs(alone - design[-1]).max() > ROUNDING * size:
            raise ValueError(
                f"{name} gave a row other features alone than among others; compute any scaling "
                "or random weights outside the function"
            )
        view(features, rows * count)[:] = design.ravel()
        return True

    pointer = c_function("int64_t, const double *, double *", evaluate)
    return Struct("risk_callback", feature_count=count, map=pointer)


def kernel_callback(function: KernelFunction, name: str, width: int) -> Struct:
    def evaluate(
        _user: Pointer, rows: int, inputs: Pointer, columns: int, others: Pointer, values: Pointer
    ) -> bool:
        found = np.asarray(function(rows_at(inputs, rows, width), rows_at(others, columns, width)))
        if found.dtype.kind == "f" and found.itemsize < 8:
            raise TypeError(f"{name} must return float64: a fit would take rounding for features")
        if found.shape != (rows, columns):
            raise ValueError(
                f"{name} must return a value for each pair of rows, in shape {(rows, columns)}, "
                f"not {found.shape}"
            )
        view(values, rows * columns)[:] = found.ravel()
        return True

    pointer = c_function("int64_t, const double *, int64_t, const double *, double *", evaluate)
    return Struct("risk_callback", kernel=pointer)
