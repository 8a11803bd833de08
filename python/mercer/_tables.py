"""pandas DataFrames as described columns: numbers, categories and dates."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._library import Array, Matrix


@dataclass(frozen=True)
class Column:
    name: str | None
    kind: str = "number"
    categories: tuple[str, ...] = ()


def is_table(X: Matrix) -> bool:
    """Whether this is a DataFrame with more to say than an array has."""
    pandas = sys.modules.get("pandas")
    if not pandas or not isinstance(X, pandas.DataFrame):
        return False
    return has_names(X) or any(dtype.kind not in "iuf" for dtype in X.dtypes)


def has_names(frame: Any) -> bool:
    return all(isinstance(name, str) for name in frame.columns)


def header_names(columns: list[Column]) -> list[str]:
    """A model's column names; none if it lacks any, or they are all positions such as "2 of 3"."""
    names = [column.name for column in columns if column.name]
    positions = all(re.fullmatch(r"\d+ of \d+", name) for name in names)
    return [] if positions or len(names) < len(columns) else names


def spell(value: Any) -> str:
    """A category or class as a CSV file has it. pandas reads 3 as 3.0 in a column with gaps."""
    whole = (
        isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**53
    )
    return str(int(value) if whole else value)


def kind_of(cells: Any) -> str:
    import pandas

    found = pandas.api.types.infer_dtype(cells)
    if found in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
        return "number"
    if found in ("datetime64", "datetime", "date"):
        return "date"
    if found in ("string", "categorical", "boolean"):
        return "category"
    raise TypeError(f"it holds {found} values; convert it to numbers, text or dates")


def encode(cells: Any, name: str | None, kind: str) -> tuple[Array, Column]:
    import pandas

    if kind == "category":
        codes, values = pandas.factorize(cells)
        categories, merged = np.unique([spell(value) for value in values], return_inverse=True)
        return np.append(merged, np.nan)[codes], Column(name, kind, tuple(categories.tolist()))
    if (kind == "date") != (kind_of(cells) == "date") and cells.dtype.kind != "O":
        if cells.notna().any():
            raise TypeError(f"it held {kind}s in training, but has the type {cells.dtype}")
    elif kind == "date":
        dates = pandas.to_datetime(cells, utc=True, format="ISO8601")
        cells = (dates - pandas.Timestamp(0, unit="s", tz="UTC")) / pandas.Timedelta(days=1)
    return cells.to_numpy(np.float64, na_value=np.nan), Column(name, kind)


def read_table(frame: Any, known: list[Column] | None = None) -> tuple[Array, list[Column]]:
    """The cells as numbers, and their columns. Those `known` are read as they were in training."""
    named = has_names(frame)
    if named and frame.columns.has_duplicates:
        raise ValueError(f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}")
    kinds: Mapping[object, str] = dict(enumerate(column.kind for column in known or []))
    if known and not header_names(known):  # then columns go by position, unless named for theirs
        named = named and all(column.name in frame.columns for column in known)
    if by_name := bool(known and named):
        kinds = {column.name: column.kind for column in known or []}
        used = frame.columns.isin(kinds)
        frame = frame if used.all() else frame.loc[:, used]  # which may copy
    if set(kinds.values()) <= {"number"} and all(each in ("f4", "f8") for each in frame.dtypes):
        return frame.to_numpy(), [Column(name if named else None) for name in frame.columns]
    values, columns = np.empty(frame.shape, order="F"), []
    for j, (name, cells) in enumerate(frame.items()):
        try:
            kind = kinds.get(name if by_name else j) or kind_of(cells)
            values[:, j], column = encode(cells, name if named else None, kind)
        except (TypeError, ValueError) as error:
            family = TypeError if isinstance(error, TypeError) else ValueError
            raise family(f"column {name!r}: {error}") from None
        columns.append(column)
    return values, columns
