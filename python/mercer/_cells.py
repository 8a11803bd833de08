"""One column of a data frame, from any library, as numbers: values, category codes or days."""

import re
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from itertools import repeat
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import Series

from ._library import Array

# The first that fits a value's type gives its kind. NumPy's timedelta64 passes for an integer.
KINDS: list[tuple[Any, str | None]] = [
    (str | bool | np.bool_, "category"),
    (date | np.datetime64, "date"),
    (np.timedelta64, None),
    (Real | Decimal, "number"),
]
ISO_DATE = re.compile(r"(\d{4})(?:[-/.]?(\d\d?)(?:[-/.]?(\d\d?))?)?(?:[T ](.+))?")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
DATES = nw.Date, nw.Datetime
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def spell(value: Any) -> str:
    """A category or class as a CSV file has it. pandas reads 3 as 3.0 in a column with gaps."""
    whole = (
        isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**53
    )
    return str(int(value) if whole else value)


def kind_of(values: Array, dtype: Any) -> str:
    """Of the values that are not null. A pandas column of objects may hold anything."""
    if dtype in (nw.Categorical, nw.Enum, nw.Boolean):
        return "category"
    if len(values) == 0:
        return "category" if dtype == nw.String else "date" if dtype in DATES else "number"
    types = set(map(type, values if values.dtype == object else values[:1]))
    kinds = {next((kind for base, kind in KINDS if issubclass(each, base)), None) for each in types}
    if len(kinds) > 1 or (kind := kinds.pop()) is None:
        names = " and ".join(sorted(each.__name__ for each in types))
        raise TypeError(f"it holds {names} values; convert it to numbers, text or dates")
    return kind


def category_codes(values: Array) -> tuple[Array, tuple[str, ...]]:
    """Each cell's index among the sorted categories, and those. NaN is missing, as null is."""
    cells = values.tolist()
    spellings = {value: spell(value) for value in set(cells) if value == value}
    categories = sorted(set(spellings.values()))
    places = {category: place for place, category in enumerate(categories)}
    codes = {value: places[spelling] for value, spelling in spellings.items()}
    return np.fromiter(map(codes.get, cells, repeat(np.nan)), np.float64), tuple(categories)


def parse_date(text: str) -> datetime:
    if not (found := ISO_DATE.fullmatch(text.strip())):
        raise ValueError(f"it held dates in training, and {text!r} is no date such as 2024-03-31")
    day = date(*(int(part or 1) for part in found.groups()[:3]))
    clock = (found[4] or "00:00").replace("Z", "+00:00").replace(" ", "")
    return datetime.combine(day, time.fromisoformat(clock))


def day_of(value: Any) -> float:
    """Days since 1970. A time with no zone is in UTC."""
    if isinstance(value, np.datetime64):
        return float(days_of(value))
    if value in ("", "NaT"):
        return np.nan
    moment = value if isinstance(value, date) else parse_date(str(value))
    moment = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    return (moment.replace(tzinfo=moment.tzinfo or timezone.utc) - EPOCH) / timedelta(days=1)


def days_of(moments: Any) -> Any:
    return (moments - np.datetime64(0, "D")) / np.timedelta64(1, "D")


def read_values(values: Array, kind: str, dtype: Any) -> Array:
    """Numbers or days. Text is parsed, for a column that training saw as one of those."""
    if values.dtype == object:
        return np.array(list(map(day_of, values)) if kind == "date" else values, np.float64)
    if (kind == "date") == (dtype in DATES):
        return np.asarray(days_of(values) if kind == "date" else values)
    if not np.isnan(values).all():
        raise TypeError(f"it held {kind}s in training, but has the type {dtype}")
    return np.full(len(values), np.nan)


def read_cells(
    cells: Series[Any], kind: str | None, marks: tuple[str, ...], out: Array
) -> tuple[str, tuple[str, ...]]:
    """Fills `out`, with NaN for null and for text among `marks`. Returns the kind, given or found,
    and any categories."""
    missing, dtype = np.asarray(cells.is_null().to_numpy(), bool), cells.dtype
    if marks and dtype in (nw.String, nw.Object):
        missing = missing | np.asarray(cells.is_in(list(marks)).fill_null(False).to_numpy(), bool)
    if kind != "category" and (dtype.is_integer() or dtype.is_float() or dtype in DATES):
        values = (cells.drop_nulls() if missing.any() else cells).to_numpy()
    elif dtype == nw.String:
        values = np.asarray(cells.to_numpy(), object)[~missing]
    else:  # by way of NumPy, whole numbers beside nulls would lose digits
        values = np.fromiter(cells.to_list(), object, len(cells))[~missing]
    kind = kind or kind_of(values, dtype)
    out[missing] = np.nan
    out[~missing], categories = (
        category_codes(values) if kind == "category" else (read_values(values, kind, dtype), ())
    )
    if kind == "number" and dtype == nw.Float32:  # widened, a cell may no longer equal its mark
        out[np.isin(out, np.array(list(filter(NUMBER.fullmatch, marks)), np.float32))] = np.nan
    return kind, categories
