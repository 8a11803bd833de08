"""From a model's features to its functions."""

from typing import Any

import numpy as np
from scipy import sparse

from .._library import Matrix, Pointer, lib, text
from ._formula import evaluate
from ._graph import Tensor
from ._plan import array, read_table

# A squared distance from norms and a matrix product errs by a rounding of the norms. It serves
# where that moves a kernel value by at most so many roundings.
MOST_ROUNDINGS = 1000


def polynomials(step: Pointer, x: Tensor) -> Tensor:
    """A degree at a time, each from the two before it."""
    names = "picks", "parents", "values", "drops"
    picks, parents, gains, drops = (array(getattr(step, name), step.outputs) for name in names)
    degrees, starts = [x.columns([0]) * 0 + 1], [0, 1]
    while (first := starts[-1]) < step.outputs:
        own = slice(first, first + int((parents[first:] < first).sum()))
        made = x.columns(picks[own]) * degrees[-1].columns(parents[own] - starts[-2]) * gains[own]
        if drops[own].any():
            made -= degrees[-2].columns(parents[parents[own]] - starts[-3]) * drops[own]
        degrees.append(made)
        starts.append(own.stop)
    return x.graph.join(degrees)


def take_step(step: Pointer, x: Tensor) -> Any:
    x.graph.hold(step.outputs)
    if step.kind == lib.STEP_PICK:
        return x.columns(array(step.picks, step.outputs)) * array(step.values, step.outputs)
    if step.kind == lib.STEP_MATRIX:
        return x.times(array(step.values, step.outputs, step.inputs).T)
    if step.kind == lib.STEP_POLYNOMIALS:
        return polynomials(step, x)
    offsets = array(step.values, step.outputs) if step.values else None
    return evaluate(x.graph, text(step.formula), x=x, offset=offsets)


def squared_norms(x: Tensor, width: int) -> Tensor:
    return (x * x).times(np.ones((width, 1)))


def sum_dense(summand: str, x: Tensor, vectors: Matrix) -> Tensor:
    x.graph.hold(vectors.size)
    parts = evaluate(x.graph, summand, x=x.reshape(0, -1, 1), z=x.graph.constant(vectors.T))
    return x.graph.op("MatMul", np.ones((1, vectors.shape[1])), parts).reshape(0, -1)


def sum_sparse(summand: str, x: Tensor, vectors: Matrix) -> Tensor:
    """The measure against zero, changed where a vector has entries. The part that they replace is
    summed in the same order, so that equal vectors are exactly 0 apart."""
    (count, width), entries = vectors.shape, vectors.tocoo()
    alone = evaluate(x.graph, summand, x=x, z=0)
    replaced = alone.columns(entries.col).sum_into(entries.row, count)
    rest = alone.sum_into(np.zeros(width), 1) - replaced
    parts = evaluate(x.graph, summand, x=x.columns(entries.col), z=x.graph.constant(entries.data))
    measures: Tensor = parts.sum_into(entries.row, count) + (rest < 0).where(0, rest)
    return measures


def measure(term: Pointer, x: Tensor, vectors: Matrix) -> Tensor:
    if text(term.measure) == "dot":
        return x.times(vectors.T)
    if text(term.measure) == "squares":
        centre = 0 if sparse.issparse(vectors) else vectors.mean(axis=0)
        centred = vectors - centre
        norms = (centred * centred).sum(axis=1)
        if norms.max() < MOST_ROUNDINGS / term.slope:
            x -= centre
            rest: Tensor = x.times(-2 * centred.T) + norms
            return rest + squared_norms(x, vectors.shape[1])
    return (sum_sparse if sparse.issparse(vectors) else sum_dense)(text(term.summand), x, vectors)


def kernel_values(plan: Pointer, features: Tensor) -> Any:
    points: dict[int, Tensor] = {}  # by block
    stack: list[Any] = []
    for term in plan.terms[0 : plan.term_count]:
        if term.operation != b"\0":
            right, left = stack.pop(), stack.pop()
            stack.append(left + right if term.operation == b"+" else left * right)
            continue
        given: dict[str, Any] = {}
        if term.measure:
            block = plan.blocks[term.block]
            if term.block not in points:
                points[term.block] = features
                for step in block.steps[0 : block.step_count]:
                    points[term.block] = take_step(step, points[term.block])
            x, vectors = points[term.block], read_table(block.vectors)
            given["measure"] = measure(term, x, vectors)
            if "zz" in text(term.formula):
                given["xx"] = squared_norms(x, vectors.shape[1])
                given["zz"] = x.graph.constant(array(block.norms, vectors.shape[0]))
        stack.append(evaluate(features.graph, text(term.formula), **given))
    return stack.pop()


def functions(plan: Pointer, features: Tensor, start: Tensor) -> Tensor:
    """A column for each function, added to the one column of `start`."""
    coefficients = read_table(plan.coefficients)
    features.graph.hold(max(coefficients.shape))
    values: Any = kernel_values(plan, features) if coefficients.shape[0] else 0
    varies = isinstance(values, Tensor)
    sums = values.times(coefficients) if varies else values * coefficients.sum(axis=0)
    total: Tensor = start + array(plan.summary.intercepts, plan.summary.function_count) + sums
    return total
