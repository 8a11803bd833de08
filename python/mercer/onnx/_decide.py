"""From a model's functions to its scores, probabilities and prediction."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from .._base import class_pairs
from .._library import Array, Matrix, Pointer, lib, text
from ._formula import evaluate, log1p
from ._graph import DOUBLE, INT64, Graph, Tensor, indices
from ._plan import array

PAIR_MARGIN = 1e-7  # as in src/model/probability.c


def logistic(x: Tensor) -> Tensor:
    return 1 / (1 + (-x).op("Exp"))


def spread(places: Array, count: int, factors: Any = 1.0) -> Matrix:
    """The matrix that adds each column, times its factor, to the column at its place."""
    values = np.broadcast_to(np.asarray(factors, float), len(places))
    return sparse.csr_array((values, (np.arange(len(places)), places)), (len(places), count))


def tally(f: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each class's votes, and those plus its summed functions squeezed into (-1/3, 1/3)."""
    earlier, later = class_pairs(count)
    towards_later = spread(later, count) - spread(earlier, count)
    votes = (f > 0).cast(DOUBLE).times(towards_later) + np.arange(count - 1.0, -1, -1)
    sums = f.times(towards_later)
    return votes, votes + sums / (3 * (sums.op("Abs") + 1))


def solve(systems: Tensor, count: int) -> Tensor:
    """Gauss-Jordan elimination on each row's definite matrix, with its right side appended."""
    body = Graph(systems.graph.prefix, systems.graph)
    state, pivot = body.fresh("systems"), body.fresh("pivot")
    row = state.op("Gather", pivot, axis=1)
    unit = (pivot == indices(np.arange(count)[:, None])).cast(DOUBLE)
    factors = (state.op("Gather", pivot, axis=2) - unit) / row.op("Gather", pivot, axis=2)
    shape = None, count, count + 1
    arguments = [state.typed(*shape), pivot.typed(1, kind=INT64)]
    ends = arguments, [(state - factors * row).typed(*shape)]
    [solved] = systems.graph.scan([systems, indices(np.arange(count)[:, None])], *ends, body)
    return solved.op("Gather", indices(count), axis=2)


def couple(logits: Tensor, trained: Array) -> Tensor:
    """The second method of Wu, Lin and Weng (2004), as in src/model/probability.c."""
    count, (a, b) = len(trained), class_pairs(len(trained))

    def into(rows: Array, columns: Array) -> Matrix:
        return spread(rows * (count + 1) + columns, count * (count + 1), trained[a] & trained[b])

    later = logistic(logits).clip(PAIR_MARGIN, 1 - PAIR_MARGIN)
    earlier = 1 - later
    systems = (later * later).times(into(a, a)) + (earlier * earlier).times(into(b, b))
    systems += (1 - later * earlier).times(into(a, b) + into(b, a))
    systems += np.column_stack([np.eye(count), trained]).ravel()
    shares = solve(systems.reshape(0, count, count + 1), count).op("Max", 0)
    return shares / shares.times(np.ones((count, 1)))


def probabilities(plan: Pointer, f: Tensor, trained: Array) -> Tensor:
    if plan.calibration:
        slopes, offsets = array(plan.calibration, plan.summary.function_count, 2).T
        f = f * slopes + offsets
    if len(trained) == 2:
        return logistic(f * np.array([-1.0, 1.0]))
    if plan.pairwise:
        return couple(f, trained)
    if plan.calibration:
        f = f.op("Min", 0) - log1p((-f.op("Abs")).op("Exp"))
    return (f + np.where(trained, 0, -np.inf)).op("Softmax", axis=1)


def classify(plan: Pointer, f: Tensor, by_votes: bool) -> list[Tensor]:
    summary = plan.summary
    trained = array(plan.class_totals, summary.class_count) > 0
    outputs = [f]
    merits = f * np.array([-1.0, 1.0]) if len(trained) == 2 else f
    if plan.pairwise:
        votes, outputs[0] = tally(f, len(trained))
        merits = votes if by_votes else outputs[0]
    thresholded = not math.isnan(summary.threshold)
    if summary.probability:
        outputs.append(probabilities(plan, f, trained))
        merits = outputs[1] if thresholded or plan.most_probable else merits
    if thresholded:
        flagged = merits.columns([summary.positive]) >= summary.threshold
        return [flagged.where(summary.positive, 1 - summary.positive), *outputs]
    return [(merits + np.where(trained, 0, -np.inf)).op("ArgMax", axis=1).cast(DOUBLE), *outputs]


def decide(plan: Pointer, f: Tensor, by_votes: bool) -> list[Tensor]:
    """The `values`, `scores` and any `probabilities` of mercer_prediction. They are NaN in a row
    whose functions are not all finite."""
    if plan.summary.class_count:
        outputs = classify(plan, f, by_votes)
    elif plan.summary.task == lib.MERCER_TASK_NOVELTY:
        outputs = [(f >= -plan.slack).where(1, -1), f]
    else:
        outputs = [evaluate(f.graph, text(plan.link), x=f) if plan.link else f, f]
    spoiled = (f * 0).times(np.ones((plan.summary.function_count, 1)))
    return [each + (spoiled + each * 0) for each in outputs]
