"""Comparing models, and kernel matrices."""

import itertools
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._context import Context
from ._curves import read_curve, read_sizes
from ._data import Data, find_classes, one_each, read_targets
from ._functions import Function, features_of
from ._library import (
    Array,
    Matrix,
    Pointer,
    Struct,
    Texts,
    blank,
    c_array,
    c_text,
    ffi,
    lib,
    numbers,
    read,
    view,
)
from ._machines import KernelClassifier, KernelRegressor, read_centers
from ._model import fit_options, read_features
from ._results import Comparison, Row

Specs = str | Sequence[str]
SETTINGS = {*KernelClassifier().get_params(), *KernelRegressor().get_params()} - {"kernel"}
CANDIDATE = "lambda C score standard_error rank near_best converged degrees_of_freedom noise_gain"


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def read_kernels(kernels: Specs | None) -> dict[str, Any]:
    specs = [] if kernels is None else [kernels] if isinstance(kernels, str) else list(kernels)
    if kernels is not None and not (specs and all(isinstance(spec, str) for spec in specs)):
        raise TypeError(f"kernels must be one or more specs, not {kernels!r}")
    return {"kernel_count": len(specs), "kernels": Texts(specs)}


def flat(values: ArrayLike | None) -> Array | None:
    return None if values is None else numbers(values).ravel()


def read_inputs(context: Context, X: Matrix, like: Data | None = None) -> Data:
    """Here a vector is one input column, since the classic examples have one input."""
    if not hasattr(X, "columns") and np.ndim(X) == 1:
        X = np.reshape(np.asarray(X), (-1, 1))
    return Data.of(context, X, like.columns if like else None)


def set_target(data: Data, y: Any) -> Data:
    if np.asarray(y).dtype.kind in "iuf":
        data.set_targets(read_targets(y), y)
    else:
        data.set_classes(*find_classes(y), y)
    return data


def read_groups(values: ArrayLike | None, rows: int, name: str) -> Array | None:
    if values is None:
        return None
    codes = np.unique(np.asarray(values), return_inverse=True)[1]
    return numbers(one_each(codes, rows, name), np.int64)


def read_folds(folds: int | str | None) -> int | None:
    if folds == "loo":
        return int(lib.MERCER_LEAVE_ONE_OUT)
    if isinstance(folds, str) or (folds is not None and folds < 2):
        raise ValueError(f"folds must be 'loo' or at least 2, not {folds!r}")
    return folds


def read_times(time: Any, X: Matrix, rows: int) -> Array | None:
    """Only their order matters, so they may be of any type that has one."""
    if time is None:
        return None
    values = np.asarray(X[time] if isinstance(time, str) else time)
    ranks = np.unique(values, return_inverse=True)[1]
    return one_each(np.where(values != values, np.nan, ranks), rows, "time")


def read_splits(cv: Any, X: Matrix, y: Any, groups: ArrayLike | None, rows: int) -> Array:
    """A mercer_role for each split and row."""
    splits = list(cv.split(X, y, groups) if hasattr(cv, "split") else cv)
    if not splits:
        raise ValueError("cv gives no splits; a generator of them can be used only once")
    roles = np.full((len(splits), rows), lib.MERCER_ROLE_UNUSED, np.int8)
    for own, (train, test) in zip(roles, splits, strict=True):
        used = np.concatenate([np.arange(rows)[train], np.arange(rows)[test]])
        if len(np.unique(used)) < len(used):
            raise ValueError("cv gives a split in which a row occurs twice")
        own[train], own[test] = lib.MERCER_ROLE_TRAIN, lib.MERCER_ROLE_TEST
    return roles


def read_comparison(handle: Pointer, fits: list[Row], shared: Row) -> Comparison:
    summary, candidate = blank("compare_summary"), blank("compare_candidate")
    lib.mercer_comparison_summary(handle, summary)
    facts = read(summary, "task metric")
    kind = KernelClassifier if facts["task"] == "classify" else KernelRegressor
    varied = [name for name in fits[0] if any(fit[name] is not fits[0][name] for fit in fits)]
    searched = "epsilon" not in fits[0] and any(fit.get("loss") == "epsilon" for fit in fits)
    rows, estimators = list[Row](), list[KernelClassifier | KernelRegressor]()
    while lib.mercer_comparison_candidate(handle, len(rows), candidate):
        fit, chosen = fits[candidate.fit], read(candidate.options, "kernel loss C lambda")
        row = read(candidate.options, "kernel loss") | {name: fit[name] for name in varied}
        found = read(candidate.options, "epsilon probability")
        found = {name: value for name, value in found.items() if value and name not in fit}
        row |= {"epsilon": found.get("epsilon")} if searched else {}
        row |= read(candidate, CANDIDATE + " failure")
        row |= read_curve(handle, len(rows), candidate)
        scores = candidate.fold_scores
        rows.append(row | {"fold_scores": view(scores, summary.folds).tolist() if scores else None})
        chosen["lam"] = chosen.pop("lambda")
        chosen["C"] = "learn" if candidate.options.learn_C else chosen["C"]
        given = {name: value for name, value in fit.items() if name in kind().get_params()}
        estimators.append(kind(**given | found | chosen | shared))
    return Comparison(rows, facts["metric"], summary.best, estimators)


def compare(
    X: Matrix,
    y: ArrayLike,
    kernels: Specs | None = None,
    *,
    C: ArrayLike | Literal["learn"] | None = None,
    lam: ArrayLike | None = None,
    task: Literal["auto", "classify", "regress"] = "auto",
    metric: str | None = None,
    folds: int | Literal["loo"] | None = None,
    groups: ArrayLike | None = None,
    fold_labels: ArrayLike | None = None,
    time: str | ArrayLike | None = None,
    cv: Any = None,
    test: tuple[Matrix, ArrayLike] | None = None,
    sizes: ArrayLike | None = None,
    extrapolate: int | None = None,
    sample_weight: ArrayLike | None = None,
    threads: int | None = None,
    memory: float | None = None,
    random_state: Any = None,
    verbose: bool = False,
    **settings: Any,
) -> Comparison:
    """Scores each kernel at each C or lam on the same held-out rows, as `mercer compare` does.

    A spec may hold lists, as in "rbf(gamma={0.1, 1})". With no kernels, or no C or lam, they are
    searched. "auto", `learn` in a spec and C="learn" learn from each fold's training rows.
    `settings` are any other parameters of KernelClassifier or KernelRegressor, each one value or
    a list of values to try.

    `time` is a column's name or a time for each row, by which to validate forwards. `cv` is a
    scikit-learn splitter, which gets any `groups`, or a list of (train, test) indices.

    `sizes` are numbers of training rows, and give each candidate a "curve" of its scores at them.
    `extrapolate` adds a "forecast" of its score at that many, with a range from "low" to "high"
    and any "caution". It is for a fit at the candidate's C, even if lam was given."""
    if unknown := sorted(settings.keys() - SETTINGS):
        raise TypeError(f"compare() got an unexpected keyword argument {unknown[0]!r}")
    if C is not None and lam is not None:
        raise ValueError("give C or lam, not both: they are one number, C = 1 / (n lam)")
    if cv is not None and folds is not None:
        raise ValueError("give cv or folds, not both")
    shared = {"threads": threads, "memory": memory, "random_state": random_state}
    context = Context(compare, KernelClassifier, KernelRegressor, verbose=verbose, **shared)
    data = set_target(Data.of(context, X), y)
    data.set_weights(sample_weight)
    grid = itertools.product(*map(listed, settings.values()))
    fits = [dict(zip(settings, values, strict=True)) for values in grid]
    if not fits:
        raise ValueError("a list of settings is empty")
    learn_C = isinstance(C, str) and C == "learn"
    structs = [fit_options(task=task, learn_C=learn_C, **read_centers(fit, data)) for fit in fits]
    strengths = None if learn_C else flat(lam if C is None else C)
    options = Struct(
        "compare_options",
        **read_kernels(kernels),
        **{"lambda" if C is None else "C": strengths},
        strength_count=None if strengths is None else len(strengths),
        fit_count=len(fits),
        fits=ffi.new("mercer_fit_options *[]", [struct.pointer for struct in structs]),
        **read_sizes(sizes, extrapolate),
        metric=metric,
        times=read_times(time, X, data.rows),
        fold_labels=read_groups(fold_labels, data.rows, "fold_labels"),
        test=test and set_target(Data.of(context, test[0], data.columns), test[1]),
    )
    options.kept += structs
    if cv is None or isinstance(cv, Integral):
        options.set(folds=read_folds(folds if cv is None else int(cv)))
        options.set(groups=read_groups(groups, data.rows, "groups"))
    else:
        roles = read_splits(cv, X, y, groups, data.rows)
        options.set(folds=len(roles), roles=ffi.from_buffer("int8_t[]", roles))
    handle = study(data, options, lib.mercer_compare, "comparison", lib.mercer_comparison_destroy)
    return read_comparison(handle, fits, shared)


def study(data: Data, options: Struct, function: Any, kind: str, destroy: Any) -> Pointer:
    context = data.context
    return context.run(lambda: context.make(kind, destroy, function, data.pointer, options.pointer))


def design_of(function: Function, data: Data, X: Matrix, other: Matrix | None) -> Array:
    """The features of `linear` are the inputs, with missing cells filled from X."""
    inputs = gram(X, other, kernel="linear", features=True)
    if inputs.shape[1] != data.width or any(column.kind == "category" for column in data.columns):
        raise ValueError("map needs inputs that are plain numbers; leave out any categories")
    design = features_of(function, inputs, "map")
    if not (finite := np.isfinite(design).all(axis=1)).all():
        raise ValueError(f"map is not finite at row {finite.argmin() + 1}")
    return design


def gram(
    X: Matrix,
    other: Matrix | None = None,
    *,
    kernel: str = "rbf",
    map: Function | None = None,
    features: bool = False,
) -> Array:
    """The kernel matrix k(other, X), or with `features` the design matrix of `other`.

    `other` defaults to X. Nothing is scaled, and missing widths follow X. In place of a kernel,
    `map` is a function from a matrix of inputs to its design matrix."""
    context = Context(gram)
    data = read_inputs(context, X)
    if map is not None:
        if kernel != "rbf":
            raise ValueError("give kernel or map, not both")
        design = design_of(map, data, X, other)
        if features:
            return design
        return gram(
            design if other is None else design_of(map, data, X, None), design, kernel="linear"
        )
    queries = data if other is None else read_inputs(context, other, data)

    def work() -> Array:
        arguments = c_text(kernel), data.pointer, ffi.NULL if other is None else queries.pointer
        if features:
            return read_features(context, lib.mercer_design_matrix, *arguments)[0]
        values = np.empty((queries.rows, data.rows))
        context.call(lib.mercer_gram, *arguments, c_array(values))
        return values

    return np.asarray(context.run(work))
