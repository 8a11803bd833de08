"""Model files as fitted estimators."""

import os
import re
from typing import Any

import numpy as np

from ._cells import spell
from ._library import Array
from ._machines import KernelClassifier, KernelRegressor
from ._model import Model
from ._svm import OneClassSVM
from ._tables import header_names

INTEGER = r"[+-]?(0|[1-9]\d*)"  # 007 is a code, and stays text
NUMBER = INTEGER + r"(\.\d*)?([eE][+-]?\d+)?"


def parse_classes(names: list[str]) -> Array:
    """A file holds its classes as text."""
    if names == ["False", "True"]:
        return np.array([False, True])
    for pattern, kind in (INTEGER, int), (NUMBER, float):
        if all(re.fullmatch(pattern, name) for name in names):
            return np.array([kind(name) for name in names])
    return np.array(sorted(names))


def blank_estimator(model: Model) -> Any:
    """An estimator with the settings that the file records."""
    facts, summary = model.describe(), model.summary
    given = {name: facts[name] for name in ("kernel", "nu") if facts[name] is not None}
    if facts["task"] == "novelty":
        return OneClassSVM(**given)
    given |= {"loss": facts["loss"], "scale": facts["scale"], "centers": facts["centers"]}
    given |= {"fit_intercept": summary.intercept, "tol": facts["tolerance"]}
    if facts["lambda"] == 0 and facts["loss"] == "squared":
        given["lam"] = 0
    elif not (facts["nu"] and facts["task"] == "classify"):
        given["C"] = facts["C"]
    if facts["task"] == "classify":
        classifier = KernelClassifier(**given, probability=summary.probability)
        classifier.classes_ = parse_classes(model.classes())
        if facts["threshold"] is not None:
            places = {name: c for c, name in enumerate(map(spell, classifier.classes_))}
            positive = places.get(model.classes()[summary.positive], summary.positive)
            classifier.set_params(
                threshold=facts["threshold"], positive=classifier.classes_.tolist()[positive]
            )
        return classifier
    given["intervals"] = summary.residuals >= 0
    epsilon = None if facts["nu"] else facts["epsilon"]
    regressor = KernelRegressor(
        **given, epsilon=epsilon, delta=facts["delta"], quantile=facts["quantile"]
    )
    regressor._target_shape = (summary.target_count,) if summary.target_count > 1 else ()
    return regressor


def load(path: str | os.PathLike[str]) -> KernelClassifier | KernelRegressor | OneClassSVM:
    """Reads a model file, written by an estimator's `save` or by the `mercer` command."""
    model = Model.load(path)
    estimator: KernelClassifier | KernelRegressor | OneClassSVM = blank_estimator(model)
    estimator._reads_tables, estimator._training = True, None
    estimator._adopt(model)
    estimator.n_features_in_ = model.summary.columns
    if names := header_names(model.columns()):
        estimator.feature_names_in_ = np.array(names, object)
    return estimator
