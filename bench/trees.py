"""LightGBM, at its defaults and tuned. Each returns values, or a probability for each class."""

from typing import Any, TypeAlias

import lightgbm
import numpy as np
from sklearn.model_selection import KFold

from bench.datasets import Array

Frame: TypeAlias = Any  # a pandas DataFrame

FOLDS, MOST_ROUNDS, PATIENCE = 5, 1500, 50
TUNED = {"learning_rate": 0.05, "bagging_fraction": 0.8, "bagging_freq": 1, "feature_fraction": 0.7}
SHAPES = [{"num_leaves": 8, "min_data_in_leaf": 10}, {"num_leaves": 63, "min_data_in_leaf": 5}]


def parameters(classes: int, threads: int) -> dict[str, Any]:
    """`classes` is 0 for a regression, and `threads` 0 for every core."""
    objective = {0: "regression", 2: "binary"}.get(classes, "multiclass")
    return {
        "objective": objective,
        "num_class": classes if classes > 2 else 1,
        "num_threads": threads,
        "verbosity": -1,
    }


def predict(models: list[Any], test: Frame, classes: int, threads: int) -> Array:
    mean: Array = np.mean([model.predict(test, num_threads=threads) for model in models], axis=0)
    return np.column_stack([1 - mean, mean]) if classes == 2 else mean


def default(train: Frame, targets: Array, test: Frame, classes: int, threads: int) -> Array:
    model = lightgbm.train(parameters(classes, threads), lightgbm.Dataset(train, targets))
    return predict([model], test, classes, threads)


def validation_loss(models: list[Any]) -> float:
    return float(sum(loss for model in models for loss in model.best_score["valid_0"].values()))


def tune(train: Frame, targets: Array, classes: int, threads: int) -> list[Any]:
    """The folds' models, each stopped early, of the shape that validates better."""
    folds = list(KFold(FOLDS, shuffle=True, random_state=0).split(train))

    def fit(shape: dict[str, int], kept: Any, held: Any) -> Any:
        rows = lightgbm.Dataset(train.iloc[kept], targets[kept])
        return lightgbm.train(
            parameters(classes, threads) | TUNED | shape,
            rows,
            MOST_ROUNDS,
            valid_sets=[rows.create_valid(train.iloc[held], targets[held])],
            callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
        )

    ensembles = [[fit(shape, *fold) for fold in folds] for shape in SHAPES]
    return min(ensembles, key=validation_loss)


def tuned(train: Frame, targets: Array, test: Frame, classes: int, threads: int) -> Array:
    return predict(tune(train, targets, classes, threads), test, classes, threads)
