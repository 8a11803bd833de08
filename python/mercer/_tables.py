"""Data frames, of any library that narwhals knows, as columns of numbers, categories and dates."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ._cells import read_cells
from ._library import Array, Matrix


@dataclass(frozen=True)
class Column:
    name: str | None
    kind: str = "number"
    categories: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # a model's own spellings of a missing cell


@dataclass(frozen=True)
class Frame:
    """`labels` are the columns' own, for narwhals may know them by others."""

    cells: nw.DataFrame[Any]
    labels: list[Any]

    @property
    def named(self) -> bool:
        return all(isinstance(label, str) for label in self.labels)


def open_frame(X: Any) -> Frame | None:
    """None if it is no data frame or series. A series becomes a frame of one column."""
    if isinstance(X, np.ndarray):
        return None
    if nw.dependencies.is_pandas_like_dataframe(X):
        # Its labels may repeat or be of any type, and narwhals needs distinct text.
        labels, X = list(X.columns), X.copy(deep=False)
        X.columns = [str(j) for j in range(len(labels))]
        return Frame(nw.from_native(X, eager_only=True), labels)
    found = nw.from_native(X, pass_through=True, allow_series=True)
    if isinstance(found, nw.LazyFrame):
        raise TypeError("a lazy frame holds no rows yet; collect() it first")
    if isinstance(found, nw.Series):
        return Frame(found.alias("0").to_frame(), [found.name or None])
    return Frame(found, found.columns) if isinstance(found, nw.DataFrame) else None


def open_table(X: Matrix) -> Frame | None:
    """None unless this is a data frame with more to say than an array has."""
    if nw.dependencies.is_into_series(X) or not (frame := open_frame(X)):
        return None
    plain = (dtype.is_integer() or dtype.is_float() for dtype in frame.cells.schema.values())
    return frame if frame.named or not all(plain) else None


def header_names(columns: list[Column]) -> list[str]:
    """A model's column names; none if it lacks any, or they are all positions such as "2 of 3"."""
    names = [column.name for column in columns if column.name]
    positions = all(re.fullmatch(r"\d+ of \d+", name) for name in names)
    return [] if positions or len(names) < len(columns) else names


def read_table(frame: Frame, known: list[Column] | None = None) -> tuple[Array, list[Column]]:
    """The cells as numbers, and their columns. Those `known` are read as they were in training."""
    cells, labels, named = frame.cells, frame.labels, frame.named
    if named and len(set(labels)) < len(labels):
        raise ValueError(f"two columns are named {Counter(labels).most_common(1)[0][0]!r}")
    kinds: dict[Any, str] = dict(enumerate(column.kind for column in known or []))
    if known and not header_names(known):  # then columns go by position, unless named for theirs
        named = named and {column.name for column in known} <= set(labels)
    if by_name := bool(known and named):
        kinds = {column.name: column.kind for column in known or []}
        used = [j for j, label in enumerate(labels) if label in kinds]
        if len(used) < len(labels):
            cells, labels = cells[:, used], [labels[j] for j in used]  # which may copy
    floats = labels and all(dtype in (nw.Float32, nw.Float64) for dtype in cells.schema.values())
    if (
        floats
        and set(kinds.values()) <= {"number"}
        and (whole := cells.to_numpy()).dtype.kind == "f"
    ):
        return whole, [Column(label if named else None) for label in labels]
    values, columns = np.empty((len(frame.cells), len(labels)), order="F"), []
    for j, (label, column) in enumerate(zip(labels, cells.iter_columns(), strict=True)):
        try:
            kind = kinds.get(label if by_name else j)
            found = read_cells(column, kind, known[0].missing if known else (), values[:, j])
        except (TypeError, ValueError) as error:
            family = TypeError if isinstance(error, TypeError) else ValueError
            raise family(f"column {label!r}: {error}") from None
        columns.append(Column(label if named else None, *found))
    return values, columns
