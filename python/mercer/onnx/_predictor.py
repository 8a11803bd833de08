"""A fitted estimator as ONNX nodes, which take its rows a block at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base import Machine
from .._context import Context
from .._data import Data
from .._gaussian import GaussianProcessRegressor
from .._library import Array, Pointer, Struct, c_array, ffi, lib, numbers, text
from .._model import Model, make_model
from .._tables import header_names
from ._decide import decide
from ._encode import category_numbers, encode, fill_missing, is_category
from ._functions import functions
from ._graph import DOUBLE, INT64, Graph, Tensor, indices
from ._plan import make_plan

BLOCK_NUMBERS = 1 << 18  # in the largest tensor of a block, unless one row needs more


def mean_model(process: GaussianProcessRegressor) -> Model:
    """The posterior mean, as a model of the library's."""
    fitted, context = process._posterior, Context()
    rows = np.arange(len(fitted.X))
    by_target = fitted.coefficients.reshape(len(rows), -1) * process._y_train_std
    coefficients = numbers(by_target.T)
    described = ffi.new("mercer_function[]", len(coefficients))
    for each, values, mean in zip(described, coefficients, process._y_train_mean, strict=True):
        each.size, each.count, each.intercept = ffi.sizeof(each), len(rows), mean
        each.support, each.coefficients = c_array(rows), c_array(values)
    parts = Struct(
        "parts",
        kernel=fitted.covariance.spec(fitted.theta),
        loss="squared",
        support=Data(context, fitted.X),
        function_count=len(described),
        functions=described,
    )
    return Model(make_model(context, lib.mercer_model_create, parts.pointer))


def models_of(estimator: Any) -> list[Model]:
    """One, or one for each target."""
    if isinstance(estimator, GaussianProcessRegressor):
        check_is_fitted(estimator, "_posterior")
        return [mean_model(estimator)]
    if not isinstance(estimator, Machine):
        raise TypeError(
            f"expected one of mercer's estimators or a model file, not {type(estimator).__name__}; "
            "skl2onnx.to_onnx converts a pipeline"
        )
    check_is_fitted(estimator)
    if estimator._training is not None:
        name = getattr(estimator.kernel, "__name__", estimator.kernel)
        raise ValueError(
            f"the kernel {name} cannot be exported, as Python evaluates it; fit with a spec"
        )
    return [part._model for part in getattr(estimator, "_parts", None) or [estimator]]


def in_blocks(plan: Pointer, cells: Tensor, by_votes: bool, by_pairs: bool) -> list[Tensor]:
    """Pads the rows to some blocks of equal size, so that memory does not grow with the rows.

    It gives what `decide` does, but `by_pairs` with the functions in place of the scores."""
    graph, summary = cells.graph, plan.summary
    body = Graph(graph.prefix, graph)
    block = body.fresh("block")
    filled = fill_missing(plan, block)
    spoiled = (filled * 0).op("Gemm", np.ones((summary.columns, 1)))  # NaN unless all are finite
    f = functions(plan, encode(plan, filled), spoiled)
    results = decide(plan, f, by_votes)
    widths = [summary.target_count, summary.score_count, summary.class_count][: len(results)]
    if by_pairs:
        results[1], widths[1] = f, summary.function_count

    def divide_up(count: Tensor, divisor: Tensor | Array) -> Any:
        return (count - one) / divisor + one

    one, rows = indices([1]), cells.rows()
    some = rows.op("Max", one)
    count = divide_up(some, indices([max(BLOCK_NUMBERS // body.widest, 1)]))
    size = divide_up(some, count)
    padded = cells.op("Pad", graph.join([indices([0, 0]), count * size - rows, indices([0])], 0))
    blocks = padded.op("Reshape", graph.join([count, size, indices([summary.columns])], 0))
    typed = [each.typed(None, width) for each, width in zip(results, widths, strict=True)]
    scanned = graph.scan([blocks], [block.typed(None, summary.columns)], typed, body)
    return [
        each.reshape(-1, width).op("Slice", indices([0]), rows, indices([0]))
        for each, width in zip(scanned, widths, strict=True)
    ]


def look_up(labels: Array, places: Tensor) -> Tensor:
    """A label cannot be NaN, so there it is sought past the end, which fails the run."""
    graph = places.graph
    found, name = graph.fresh("label"), "a_row_is_not_finite_or_is_outside_the_kernels_domain"
    safe = (places == places).where(places, len(labels)).cast(INT64).reshape(-1)
    graph.add("Gather", [labels, safe], [found])
    graph.nodes[-1].name += f"_fails_if_{name}"
    return found


@dataclass
class Outputs:
    prediction: Tensor  # a label for each row; or values, with a column for each target
    scores: Tensor
    probabilities: Tensor | None = None


class Predictor:
    """An estimator's models, and the columns that they take."""

    def __init__(self, estimator: Any) -> None:
        self.estimator, self.models = estimator, models_of(estimator)
        self.plans = [make_plan(model) for model in self.models]
        self.summary = self.plans[0].summary
        self.regresses = self.summary.task == lib.MERCER_TASK_REGRESS
        self.targets = sum(plan.summary.target_count for plan in self.plans)
        shape = getattr(estimator, "decision_function_shape", None)
        self.by_pairs = self.plans[0].pairwise and shape == "ovo"
        own = self.summary.function_count if self.by_pairs else self.summary.score_count
        self.scores = max(own, self.targets)

    def is_category(self, column: int) -> bool:
        return is_category(self.plans[0], column)

    def names(self) -> list[str]:
        """Those of a table's columns, if it had a header."""
        return header_names(self.models[0].columns())

    def description(self) -> str:
        return f"{text(self.summary.loss)} loss, kernel {text(self.summary.kernel)}"

    def join_columns(self, columns: list[Tensor]) -> Tensor:
        """The cells as numbers, from a tensor of shape (rows, 1) for each column."""
        cells = [
            category_numbers(self.plans[0], j, each) if self.is_category(j) else each.cast(DOUBLE)
            for j, each in enumerate(columns)
        ]
        return columns[0].graph.join(cells)

    def predict(self, cells: Tensor, labels: Array | None = None) -> Outputs:
        """A classifier gives `labels`, which stand for its classes_, and columns in their order."""
        estimator = self.estimator
        by_votes = not getattr(estimator, "break_ties", not self.summary.ties_to_first_class)
        parts = [in_blocks(plan, cells, by_votes, self.by_pairs) for plan in self.plans]
        values, scores, *rest = (cells.graph.join(each) for each in zip(*parts, strict=True))
        if self.regresses:
            return Outputs(values, scores)
        if labels is None:
            return Outputs(look_up(indices([-1, 1]), (values + 1) / 2), scores)
        places = estimator._places
        if self.by_pairs:  # scikit-learn makes a pair positive for its earlier class
            scores = scores.columns(estimator._functions) * -estimator._signs.astype(float)
        elif len(places) == 2:
            scores *= estimator._signs.astype(float)
        else:
            scores = scores.columns(places)
        chances = [each.columns(places) for each in rest]
        return Outputs(look_up(labels[places.argsort()], values), scores, *chances)
