"""The learning curves and forecasts of `compare`."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._library import Pointer, blank, lib, numbers, read
from ._results import Row, cell

FORECAST = "rows score low high from_rows from_score exponent caution"


class Forecast(dict[str, Any]):
    """A dict that prints briefly, as a cell of a table."""

    def __str__(self) -> str:
        score = "none" if self["score"] is None else "{score:.4g}"
        spread = "" if self["low"] is None else " ({low:.4g} to {high:.4g})"
        caution = "; {caution}" if self["caution"] else ""
        return (score + spread + " at {rows} rows" + caution).format(**self)


class Curve(list[Row]):
    """A list of points that prints briefly, as a cell of a table."""

    def __str__(self) -> str:
        return ", ".join(f"{point['rows']}: {cell(point['score'])}" for point in self)


def read_sizes(sizes: ArrayLike | None, extrapolate: int | None) -> dict[str, Any]:
    if extrapolate is not None and (not isinstance(extrapolate, Integral) or extrapolate == 0):
        raise ValueError(
            f"extrapolate must be an integer number of training rows, not {extrapolate!r}"
        )
    if sizes is None:
        return {"extrapolate": extrapolate}
    rows = np.ravel(sizes)
    if rows.dtype.kind not in "iu" or len(rows) == 0:
        raise ValueError(f"sizes must be whole numbers of training rows, not {sizes!r}")
    return {"size_count": len(rows), "sizes": numbers(rows, np.int64), "extrapolate": extrapolate}


def read_curve(handle: Pointer, index: int, candidate: Pointer) -> Row:
    """The candidate's curve and forecast, where they were asked for."""
    found: Row = {}
    for i in range(candidate.curve_count):
        point = {
            "rows": candidate.curve_rows[i],
            "score": candidate.curve_scores[i],
            "standard_error": candidate.curve_standard_errors[i],
        }
        found.setdefault("curve", Curve()).append(
            {k: None if v != v else v for k, v in point.items()}
        )
    if lib.mercer_comparison_forecast(handle, index, forecast := blank("forecast")):
        found["forecast"] = Forecast(read(forecast, FORECAST))
    return found
