"""Arrays and sparse matrices as data handles, with their targets and weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ._cells import spell
from ._context import Context
from ._library import (
    DTYPES,
    Array,
    Matrix,
    Struct,
    Texts,
    c_array,
    c_text,
    enum_value,
    ffi,
    lib,
    numbers,
)
from ._tables import Column, open_frame, open_table, read_table

# What the library reads in place. It checks the values itself.
ACCEPTED = {"accept_sparse": "csr", "dtype": [np.float64, np.float32], "ensure_all_finite": False}


TYPES = {dtype: getattr(lib, f"MERCER_{dtype.name.upper()}") for dtype in DTYPES.values()}
# On data within these limits, the library takes no long step that cannot be cancelled.
SMALL_ROWS, SMALL_CELLS = 10_000, 1_000_000


def type_of(array: Array) -> int:
    return int(TYPES[array.dtype])


def is_plain_matrix(X: Matrix) -> bool:
    """Whether check_array(**ACCEPTED) would return it as it is."""
    layouts = (np.ndarray, sparse.csr_matrix, sparse.csr_array)
    return type(X) in layouts and X.ndim == 2 and X.dtype in ("f8", "f4") and 0 not in X.shape


def is_plain_vector(y: Any) -> bool:
    """Whether it is an array of finite numbers, which check_array would pass."""
    numeric = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuf"
    return numeric and len(y) > 0 and bool(np.isfinite(y).all())


def canonical(X: Matrix) -> Matrix:
    """CSR whose indices rise in each row. The caller's matrix stays as it is."""
    entries = min(len(X.indices), len(X.data))
    offsets = X.indptr
    if len(offsets) != X.shape[0] + 1 or np.diff(offsets, prepend=0, append=entries).min() < 0:
        raise ValueError("the sparse matrix is damaged: its indptr does not fit its other arrays")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def one_each(values: ArrayLike, rows: int, name: str) -> Array:
    """A number for each row."""
    array = numbers(values)
    if array.shape != (rows,):
        raise ValueError(f"{name} needs one value for each of {rows} rows, not shape {array.shape}")
    return array


def row_weights(weights: ArrayLike | None, rows: int) -> Array | None:
    if weights is None:
        return None
    array = np.asarray(weights)
    return one_each(array if array.ndim else np.full(rows, array), rows, "sample_weight")


def names_of(y: Any, count: int) -> list[str | None]:
    """The names of a series or data frame."""
    names = frame.labels if (frame := open_frame(y)) else [None] * count
    return [name if isinstance(name, str) else None for name in names]


def refuse_nulls(missing: Array) -> None:
    if missing.any():
        row = missing.argmax() + 1
        raise ValueError(f"Input y contains NaN or null, first in row {row}; drop such rows")


def present(y: Any) -> Any:
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    for column in frame.cells.iter_columns() if (frame := open_frame(y)) else ():
        refuse_nulls(column.is_null().to_numpy())
    return y


def find_classes(y: Any) -> tuple[Array, Array]:
    """The sorted classes, and each row's index among them."""
    labels = y
    if not (plain := is_plain_vector(y)):
        labels = check_array(present(y), ensure_2d=False, dtype=None, input_name="y")
        labels = column_or_1d(labels, warn=True)
        if labels.dtype == object:
            refuse_nulls(np.equal(labels, np.array(None)))
    classes = np.unique(labels)
    if not plain or any(label != int(label) or abs(label) > 2**53 for label in classes.tolist()):
        # The classes alone are quicker to check. Doubled, they draw no warning that none recurs.
        check_classification_targets(classes.repeat(2))
    return classes, np.searchsorted(classes, labels)


def read_targets(y: Any) -> Array:
    if is_plain_vector(y):
        return numbers(y)
    return numbers(check_array(present(y), ensure_2d=False, dtype=np.float64, input_name="y"))


class Data:
    """A data handle, and the arrays that it borrows."""

    def __init__(self, context: Context, X: Matrix, columns: Sequence[Column] = ()) -> None:
        """X has passed check_array(**ACCEPTED)."""
        self.context, self.X, self.columns = context, X, list(columns)
        self.rows, self.width = X.shape
        self.sparse = sparse.issparse(X)
        self.small = self.rows <= SMALL_ROWS and X.size <= SMALL_CELLS
        self.pointer = self.wrap_sparse(X) if self.sparse else self.wrap_dense(X)
        for j, column in enumerate(columns):
            description = Struct(
                "column",
                name=column.name,
                kind=enum_value("column", column.kind),
                category_count=len(column.categories),
                categories=Texts(column.categories),
            )
            context.call(lib.mercer_data_set_column, self.pointer, j, description.pointer)

    @classmethod
    def of(cls, context: Context, X: Matrix, known: list[Column] | None = None) -> "Data":
        """Any input. A table's columns are read like those `known`."""
        if table := open_table(X):
            return cls(context, *read_table(table, known))
        return cls(context, check_array(X, **ACCEPTED))

    def wrap_dense(self, X: Array) -> Any:
        if not X.flags.aligned:
            X = X.copy()
        self.borrowed = [X]
        strides = [stride // X.itemsize for stride in X.strides]
        layout = type_of(X), ffi.cast("void *", X.ctypes.data), *strides
        return self.wrap(lib.mercer_data_dense, *layout)

    def wrap_sparse(self, X: Matrix) -> Any:
        X = canonical(X)
        narrow = X.indptr.dtype == X.indices.dtype == np.int32
        offsets, indices = (
            numbers(a, np.int32 if narrow else np.int64) for a in (X.indptr, X.indices)
        )
        values = numbers(X.data, X.dtype)
        self.borrowed = [values, offsets, indices]
        layout = type_of(values), c_array(values), type_of(offsets), c_array(offsets)
        return self.wrap(lib.mercer_data_sparse, *layout, c_array(indices))

    def wrap(self, function: Any, *layout: object) -> Any:
        shape = self.rows, self.width
        return self.context.make("data", lib.mercer_data_destroy, function, *shape, *layout)

    def check_length(self, y: Array) -> None:
        if len(y) != self.rows:
            raise ValueError(
                f"X and y have inconsistent numbers of samples: {self.rows} and {len(y)}"
            )

    def set_weights(self, weights: ArrayLike | None) -> Array | None:
        if (array := row_weights(weights, self.rows)) is not None:
            self.context.call(lib.mercer_data_set_weights, self.pointer, c_array(array))
        return array

    def set_targets(self, targets: Array, y: Any) -> None:
        """`y` is what the targets came from, which may name them."""
        self.check_length(targets)
        count = targets.size // len(targets)
        names = Texts(names_of(y, count))
        values = c_array(numbers(targets))
        self.context.call(lib.mercer_data_set_targets, self.pointer, count, values, names.pointer)

    def set_classes(self, classes: Array, codes: Array, y: Any) -> None:
        if classes.dtype.kind in "iuf" and np.abs(classes.astype(float)).max() < 2**53:
            return self.set_targets(classes[codes], y)
        self.check_length(codes)
        names = Texts(map(spell, classes))
        labels = np.frombuffer(ffi.buffer(names.pointer), np.uintp)[codes]
        arguments = ffi.from_buffer("char *[]", labels), c_text(names_of(y, 1)[0])
        self.context.call(lib.mercer_data_set_labels, self.pointer, *arguments)
