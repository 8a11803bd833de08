"""From a model's input columns to its features."""

from collections import Counter

import numpy as np
from scipy import sparse

from .._library import Pointer, lib
from ._graph import DOUBLE, Tensor
from ._plan import array, strings


def is_category(plan: Pointer, j: int) -> bool:
    return bool(plan.columns) and plan.columns[j].described.kind == lib.MERCER_COLUMN_CATEGORY


def category_numbers(plan: Pointer, j: int, cells: Tensor) -> Tensor:
    """The index of each cell's category, or -1 if training never saw it. Like the command, it takes
    the usual other letter cases, where they stand for just one category."""
    column = plan.columns[j]
    known = strings(column.described.categories, column.described.category_count)
    alike = Counter(name.lower() for name in known)
    codes = {
        spelling: code
        for code, name in enumerate(known)
        if alike[name.lower()] == 1
        for spelling in (name.lower(), name.upper(), name.capitalize(), name.title())
    }
    codes |= dict.fromkeys(strings(plan.missing, plan.missing_count), int(column.fill))
    codes |= {name: code for code, name in enumerate(known)}
    table = {"keys_strings": list(codes), "values_int64s": list(codes.values())}
    return cells.op("LabelEncoder", domain="ai.onnx.ml", default_int64=-1, **table).cast(DOUBLE)


def fill_missing(plan: Pointer, cells: Tensor) -> Tensor:
    if not plan.summary.table:
        return cells
    columns = [plan.columns[j] for j in range(plan.summary.columns)]
    numeric = np.array([each.described.kind == lib.MERCER_COLUMN_NUMBER for each in columns])
    present = cells == cells
    for i in range(plan.missing_number_count):
        marked = cells == np.where(numeric, plan.missing_numbers[i], np.nan)
        present = present.op("And", marked.op("Not"))
    return present.where(cells, np.array([each.fill for each in columns]))


def rank_levels(columns: list[Pointer], cells: Tensor) -> Tensor:
    """A column's first level, and of each rise between two knots the share that the cell passed."""
    knots = [array(each.knots, each.knot_count) for each in columns]
    levels = [array(each.levels, each.knot_count) for each in columns]
    owners = np.repeat(np.arange(len(columns)), [len(each[1:]) for each in knots])
    starts = np.concatenate([each[:-1] for each in knots])
    widths, rises = (np.concatenate([np.diff(each) for each in part]) for part in (knots, levels))
    shares = ((cells.columns(owners) - starts) / widths).clip(0, 1)
    sums = sparse.csr_array((rises, (np.arange(len(owners)), owners)), (len(owners), len(columns)))
    return shares.times(sums) + np.array([each[:1].sum() for each in levels])


def encode(plan: Pointer, cells: Tensor) -> Tensor:
    """`cells` has none missing, and holds the numbers of categories."""
    cells.graph.hold(plan.summary.columns)
    if not plan.columns:
        return cells
    columns = [plan.columns[j] for j in range(plan.summary.columns)]
    shifts, divisors = np.array([(each.shift, each.divisor) for each in columns]).T
    scaled: Tensor = (cells - shifts) / divisors
    if any(each.knot_count > 1 for each in columns):
        scaled += rank_levels(columns, cells)
    categorical = np.array([is_category(plan, j) for j in range(len(columns))])
    if not categorical.any():
        return scaled
    firsts = np.array([each.feature for each in columns])
    owners = np.repeat(np.arange(len(columns)), np.diff(firsts, append=plan.features))
    features = scaled.columns(owners)
    indicators = (features == np.arange(plan.features, dtype=float) - firsts[owners]).cast(DOUBLE)
    return cells.graph.op("Where", categorical[owners], indicators, features)
