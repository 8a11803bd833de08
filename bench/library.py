"""The few calls of mercer.h that the benchmarks need, through ctypes."""

import ctypes
import functools
import os
from ctypes import byref, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p, sizeof
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from bench.datasets import Array, Matrix
from bench.settings import BUILD

FLOAT64, INT32 = 0, 3


def fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class FitOptions(ctypes.Structure):
    _fields_ = fields(
        (c_size_t, "size"),
        (c_char_p, "kernel loss solver"),
        (c_int, "task scale"),
        (c_double, "C lambda_ epsilon nu delta quantile tolerance time_limit"),
        (c_int64, "class_weight_count"),
        (c_void_p, "class_weight_labels class_weights"),
        (c_bool, "balance_classes intercept probability ties_to_first_class predict_by_score"),
        (c_int64, "centers"),
    )


class Summary(ctypes.Structure):
    """The start of mercer_summary, which its size field allows."""

    _fields_ = fields(
        (c_size_t, "size"),
        (c_int, "task scale"),
        (c_char_p, "kernel loss solver"),
        (c_int64, "rows columns features support class_count"),
        (c_void_p, "classes"),
        (c_int64, "target_count"),
        (c_void_p, "target_names"),
        (c_int64, "score_count function_count"),
        (ctypes.POINTER(c_double), "intercepts"),
    )


class Prediction(ctypes.Structure):
    _fields_ = fields(
        (c_size_t, "size"), (c_void_p, "values scores functions probabilities deviations")
    )


@functools.cache
def library() -> ctypes.CDLL:
    """The variable is read here, since a contender may set it to time another build."""
    loaded = ctypes.CDLL(str(Path(os.environ.get("MERCER_BUILD", BUILD), "lib/libmercer.so")))
    loaded.mercer_context_error.restype = c_char_p
    loaded.mercer_model_coefficients.restype = c_int64
    return loaded


@functools.cache
def context() -> c_void_p:
    handle = c_void_p()
    if library().mercer_context_create(None, byref(handle)):
        raise MemoryError("mercer_context_create failed")
    return handle


def call(name: str, *arguments: object) -> None:
    """Calls a function that takes the context and returns a status."""
    if library()[f"mercer_{name}"](context(), *arguments):
        raise RuntimeError(library().mercer_context_error(context()).decode())


def address(array: Any) -> c_void_p:
    return c_void_p(array.ctypes.data)


def wrap(matrix: Matrix) -> c_void_p:
    """A data handle that borrows `matrix`, which is float64 as datasets.convert leaves it."""
    data = c_void_p()
    rows, columns = map(c_int64, matrix.shape)
    if sparse.issparse(matrix):
        layout = address(matrix.data), INT32, address(matrix.indptr), address(matrix.indices)
        call("data_sparse", rows, columns, FLOAT64, *layout, byref(data))
    else:
        call(
            "data_dense", rows, columns, FLOAT64, address(matrix), columns, c_int64(1), byref(data)
        )
    return data


class Model:
    """Fits with the given fields of mercer_fit_options. Classes are predicted as their indices."""

    def __init__(self, matrix: Matrix, targets: Array, **chosen: object) -> None:
        self.handle = c_void_p()
        options = FitOptions()
        library().mercer_fit_options_init(byref(options), c_size_t(sizeof(options)))
        for name, value in chosen.items():
            setattr(options, name, value.encode() if isinstance(value, str) else value)
        data = wrap(matrix)
        call("data_set_targets", data, c_int64(1), address(targets), None)
        call("fit", data, byref(options), byref(self.handle))
        library().mercer_data_destroy(data)
        self.summary = Summary(size=sizeof(Summary))
        library().mercer_model_summary(self.handle, byref(self.summary))

    def close(self) -> None:
        library().mercer_model_destroy(self.handle)

    def predict(self, matrix: Matrix) -> Array:
        values = np.empty(matrix.shape[0])
        data = wrap(matrix)
        call("predict", self.handle, data, byref(Prediction(sizeof(Prediction), address(values))))
        library().mercer_data_destroy(data)
        return values

    def intercepts(self) -> Array:
        return np.array(self.summary.intercepts[: self.summary.function_count])

    def coefficients(self) -> Matrix:
        """A training row by function matrix."""
        rows, values = np.empty(self.summary.support, np.int64), np.empty(self.summary.support)
        columns = []
        for function in range(self.summary.function_count):
            count = library().mercer_model_coefficients(
                self.handle, c_int64(function), address(rows), address(values)
            )
            entries = values[:count], rows[:count], [0, count]
            columns.append(sparse.csc_matrix(entries, (self.summary.rows, 1), copy=True))
        return sparse.hstack(columns).tocsr()
