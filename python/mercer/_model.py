"""A fitted model of the library's, and the options that make one."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from ._cells import spell
from ._context import Context
from ._data import Data
from ._library import (
    Array,
    Matrix,
    Pointer,
    Struct,
    Texts,
    blank,
    c_array,
    enum_value,
    ffi,
    lib,
    numbers,
    read,
    record_type,
    text,
    view,
)
from ._tables import Column

SUMMARY = """task kernel loss solver scale rows features support lambda C epsilon nu delta quantile
    tolerance converged gap iterations objective norm rank condition interpolates centers noise
    threshold"""
FUNCTION = record_type("function")


def fit_options(
    *,
    task: str = "auto",
    scale: str = "auto",
    loss: str | None = None,
    C: float | str | None = None,
    lam: float | None = None,
    tol: float | None = None,
    fit_intercept: bool = True,
    probability: bool = False,
    class_weight: object = None,
    threshold: float | str | None = None,
    positive: object = None,
    **fields: Any,
) -> Struct:
    """mercer_fit_options, from parameters as Python spells them."""
    options = Struct("fit_options", **fields, **{"lambda": lam}, tolerance=tol)
    options.set(loss=None if loss == "auto" else loss)
    options.set(**{"learn_C": True} if isinstance(C, str) and C == "learn" else {"C": C})
    options.set(task=enum_value("task", task), scale=enum_value("scale", scale))
    options.set(intercept=fit_intercept, probability=probability)
    options.set(**{"threshold_rule" if isinstance(threshold, str) else "threshold": threshold})
    options.set(positive=None if positive is None else spell(positive))
    if isinstance(class_weight, Mapping):
        options.set(
            class_weight_count=len(class_weight),
            class_weight_labels=Texts(map(spell, class_weight)),
            class_weights=numbers([float(weight) for weight in class_weight.values()]),
        )
    elif class_weight == "balanced":
        options.set(balance_classes=True)
    elif class_weight is not None:
        raise ValueError(f"class_weight must be a dict, 'balanced' or None, not {class_weight!r}")
    return options


def read_features(context: Context, function: Any, *arguments: object) -> tuple[Array, list[str]]:
    """The values and column names from a call that makes mercer_features."""
    handle = context.make("features", lib.mercer_features_destroy, function, *arguments)
    table = blank("matrix")
    lib.mercer_features_matrix(handle, table)
    values = view(table.values, table.rows * table.columns).reshape(table.rows, table.columns)
    return values.copy(), [text(table.names[j]) for j in range(table.columns)]


def make_model(context: Context, function: Any, *arguments: object) -> Pointer:
    return context.make("model", lib.mercer_model_destroy, function, *arguments)


class Model:
    """A model handle. It is pickled as the bytes of its file."""

    def __init__(self, pointer: Pointer) -> None:
        self.pointer = pointer
        self.summary = blank("summary")
        lib.mercer_model_summary(pointer, self.summary)

    @classmethod
    def fit(cls, data: Data, options: Struct) -> "Model":
        context = data.context

        def work() -> Pointer:
            return make_model(context, lib.mercer_fit, data.pointer, options.pointer)

        return cls(context.run(work, data.small))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        return cls(make_model(Context(), lib.mercer_model_load, c_path(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        Context().call(lib.mercer_model_save, self.pointer, c_path(path))

    def __getstate__(self) -> bytes:
        context, size = Context(), ffi.new("size_t *")
        context.call(lib.mercer_model_save_bytes, self.pointer, ffi.NULL, 0, size)
        room = ffi.new("char[]", size[0])
        context.call(lib.mercer_model_save_bytes, self.pointer, room, size[0], size)
        return bytes(ffi.buffer(room))

    def __setstate__(self, file: bytes) -> None:
        Model.__init__(self, make_model(Context(), lib.mercer_model_load_bytes, file, len(file)))

    def predict(self, data: Data, *outputs: str, **given: float) -> list[Array]:
        """The named fields of mercer_prediction, each with a row for each row of the data."""
        summary, context = self.summary, data.context
        widths = {
            "scores": summary.score_count,
            "functions": summary.function_count,
            "probabilities": summary.class_count,
        }
        arrays = {
            name: np.empty((data.rows, widths.get(name, summary.target_count))) for name in outputs
        }
        wanted = Struct("prediction", **arrays, **given)

        def work() -> None:
            context.call(lib.mercer_predict, self.pointer, data.pointer, wanted.pointer)
            if data.sparse and not summary.table:
                # The one warning about such data is of a column that was empty in training. That
                # hints at a misnumbered file, but is ordinary in a matrix of the right width.
                heard = context.listener.warnings
                heard[:] = [each for each in heard if each[0] != lib.MERCER_WARNING_DATA]

        context.run(work, data.small)
        return list(arrays.values())

    def describe(self) -> dict[str, Any]:
        facts = read(self.summary, SUMMARY)
        counts = ("rows", "iterations", "rank", "centers")
        return facts | {name: None for name in counts if facts[name] < 0}

    def classes(self) -> list[str]:
        return [text(self.summary.classes[c]) for c in range(self.summary.class_count)]

    def columns(self) -> list[Column]:
        """The names and kinds of a table's columns; none for other data."""
        column, found = blank("column"), list[Column]()
        marks = tuple(text(self.summary.missing[i]) for i in range(self.summary.missing_count))
        while self.summary.table and lib.mercer_model_column(self.pointer, len(found), column):
            found.append(Column(**read(column, "name kind"), missing=marks))
        return found

    def stored_rows(self) -> Array:
        support = blank("support")
        lib.mercer_model_support(self.pointer, support)
        return view(support.rows, support.count).copy()

    def intercepts(self) -> Array:
        return view(self.summary.intercepts, self.summary.function_count).copy()

    def functions(self) -> tuple[Array, Array, Array]:
        """A record of mercer_function for each. Then the stored row and the coefficient of each of
        their terms, function after function."""
        described = ffi.new("mercer_function[]", self.summary.function_count)
        described[0].size = ffi.sizeof("mercer_function")
        lib.mercer_model_functions(self.pointer, described)
        records = np.frombuffer(ffi.buffer(described), FUNCTION)
        terms = int(records["count"].sum())
        return records, view(described[0].support, terms), view(described[0].coefficients, terms)

    def sparse_coefficients(self) -> Matrix:
        """A row for each function, and a column for each stored row."""
        records, stored, values = self.functions()
        offsets = np.append(0, records["count"].cumsum())
        shape = len(records), len(self.stored_rows())
        return sparse.csr_array((values, stored, offsets), shape, copy=True)

    def coefficients(self) -> Array:
        return np.asarray(self.sparse_coefficients().toarray())

    def relevance(self) -> Array | None:
        scales = np.empty(self.summary.columns)
        return scales if lib.mercer_model_relevance(self.pointer, c_array(scales)) else None

    def weights(self) -> Array:
        return read_features(Context(), lib.mercer_model_weights, self.pointer)[0]


def c_path(path: str | os.PathLike[str]) -> bytes:
    if b"\0" in (encoded := os.fsencode(path)):
        raise ValueError("a path cannot hold a NUL character")
    return encoded
