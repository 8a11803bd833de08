"""Judging a fitted estimator on labelled rows, and explaining its scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch

from ._base import Classifier, Machine
from ._cells import spell
from ._data import Data, find_classes, read_targets
from ._library import Array, Matrix, Pointer, Struct, blank, c_text, lib, text, view
from ._tables import header_names


def check_estimator(model: Any) -> Machine:
    if not isinstance(model, Machine) or getattr(model, "_parts", None):
        raise TypeError(
            "this needs one of mercer's estimators, other than a Gaussian process or a KernelRidge "
            f"with several alphas, and not {type(model).__name__}; after a Pipeline, give its last "
            "step and the transformed X"
        )
    model._check_fitted()
    return model


def read_rows(model: Machine, X: Matrix) -> Data:
    return model._read(X, reset=False)[0]


def read_scores(summary: Pointer, values: Pointer) -> dict[str, float | None]:
    names = (text(summary.score_names[i]).replace("-", "_") for i in range(summary.score_count))
    numbers = view(values, summary.score_count).tolist()
    return {name: None if x != x else x for name, x in zip(names, numbers, strict=True)}


def read_classes(summary: Pointer, model: Classifier, given: Array) -> dict[str, Any]:
    """In the order of classes_, and then any others among the `given` labels."""
    count = summary.class_count
    order = np.append(model._places, np.arange(len(model._places), count))
    others = {spell(label): label for label in given.tolist()}
    names = (text(summary.classes[c]) for c in range(len(model._places), count))
    labels = [*model.classes_.tolist(), *(others.get(name, name) for name in names)]
    fields = {"rows": "class_weights", "precision": "precision", "recall": "recall", "f1": "f1"}
    columns = {key: view(getattr(summary, name), count)[order] for key, name in fields.items()}
    return {
        "positive": labels[order.tolist().index(summary.positive)]
        if summary.positive >= 0
        else None,
        "classes": [
            Bunch(label=label, **{key: float(column[c]) for key, column in columns.items()})
            for c, label in enumerate(labels)
        ],
        "confusion": view(summary.confusion, count**2)
        .reshape(count, -1)[np.ix_(order, order)]
        .tolist(),
    }


def evaluate(
    model: Any,
    X: Matrix,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    positive: Any = None,
) -> Bunch:
    """The scores of a fitted estimator on labelled rows, as `mercer evaluate --json` gives them.

    The result is a dict whose keys are attributes too. `baseline` holds each score of the constant
    prediction that does best by it. `positive` overrides the model's positive class."""
    estimator = check_estimator(model)
    data = read_rows(estimator, X)
    if isinstance(estimator, Classifier):
        given, codes = find_classes(y)
        data.set_classes(given, codes, y)
    else:
        data.set_targets(read_targets(y), y)
    data.set_weights(sample_weight)
    label = c_text(None if positive is None else spell(positive))
    context, arguments = data.context, (estimator._model.pointer, data.pointer, label)
    report = context.run(
        lambda: context.make("report", lib.mercer_report_destroy, lib.mercer_judge, *arguments),
        data.small,
    )
    summary = blank("report_summary")
    lib.mercer_report_describe(report, summary)
    result = Bunch(rows=summary.rows, **read_scores(summary, summary.scores))
    result.baseline = Bunch(**read_scores(summary, summary.baselines))
    if isinstance(estimator, Classifier):
        result.update(read_classes(summary, estimator, given))
    return result


@dataclass(frozen=True)
class Explanation:
    """`values` has a row for each row and a column for each of `columns`, and with its entry of
    `bases` a row adds up to its score. `errors` are their standard errors. `importance` ranks the
    columns by their mean absolute value. Each attribute can also be read as a key."""

    method: str
    columns: list[str]
    values: Array
    errors: Array
    bases: Array
    base: float
    importance: list[Bunch]

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def to_pandas(self) -> Any:
        """A DataFrame of `base` and then each column, as `mercer explain -o` writes."""
        import pandas

        table = np.column_stack([self.bases, self.values])
        return pandas.DataFrame(table, columns=["base", *self.columns])


def find_output(model: Machine, of: Any) -> Any:
    if of is None or not isinstance(model, Classifier):
        return of
    if len(model.classes_) == 2 or of not in model.classes_.tolist():
        raise ValueError(f"of must be one of more than two classes, not {of!r}")
    return model._places[model.classes_.tolist().index(of)]


def explain(
    model: Any, X: Matrix, background: Matrix | None = None, *, of: Any = None
) -> Explanation:
    """Shapley values of each row's score, as `mercer explain` finds them.

    The score is a regression's prediction, or else decision_function's. With more than two classes
    it is the predicted class's. `of` names another class, or the index of one of several targets.
    An absent column takes the values of the `background` rows: by default at most 100 rows of X."""
    estimator = check_estimator(model)
    data = read_rows(estimator, X)
    others = None if background is None else read_rows(estimator, background)
    options = Struct("explain_options", background=others, output=find_output(estimator, of))
    # The library refuses a wider model, which then needs no room.
    width = estimator._model.summary.columns
    width *= width <= lib.MERCER_MOST_EXPLAINED_COLUMNS
    values, errors = np.empty((2, data.rows, width))
    bases, importance = np.empty(data.rows), np.empty(width)
    found = Struct("explanation", values=values, errors=errors, bases=bases, importance=importance)
    context, fitted = data.context, estimator._model

    def work() -> None:
        context.call(
            lib.mercer_explain, fitted.pointer, data.pointer, options.pointer, found.pointer
        )

    context.run(work, data.small)
    if isinstance(estimator, Classifier) and len(estimator.classes_) == 2:
        values, bases = values * estimator._signs, bases * estimator._signs
    names = header_names(fitted.columns()) or [f"x{j + 1}" for j in range(width)]
    order = np.argsort(-importance, kind="stable")
    ranking = [Bunch(column=names[j], value=float(importance[j])) for j in order]
    method = "exact" if found.pointer.exact else "sampled"
    return Explanation(method, names, values, errors, bases, float(bases.mean()), ranking)
