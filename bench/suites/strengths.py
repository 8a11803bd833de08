"""Every loss under a linear kernel or a small map, from a small C to a huge one, through Python."""

from functools import partial
from typing import Any

import numpy as np

from bench import datasets
from bench.datasets import Array, Matrix
from bench.jobs import Generated, Public
from bench.report import marked, print_table, seconds
from bench.settings import Settings
from bench.timing import best_time

COSTS = (1e-3, 1e-1, 1e1, 1e3, 1e5)
CLASSIFIERS = ("hinge", "squared-hinge", "logistic")
REGRESSORS = ("squared", "epsilon", "huber", "quantile", "poisson")
SETS: dict[str, tuple[Generated | Public, str]] = {
    "overlapping": (Generated(3000, 10, 2, 2), "linear"),
    "separable": (Generated(3000, 40, 2, 9), "linear"),
    "quadratic": (Generated(5000, 8, 2, 2), "poly(degree=2, gamma=0.1)"),
    "a9a": (Public("a9a"), "linear"),
}
ROWS = list(SETS)
REPEAT_SECONDS = 0.1


def counts_of(inputs: Matrix) -> Array:
    """A target for the regressions, whose logarithm is nearly linear in the inputs."""
    random = np.random.default_rng(0)
    scores = inputs @ random.standard_normal(inputs.shape[1])
    return np.asarray(random.poisson(np.exp((scores - scores.mean()) / scores.std())), float)


def sweep(name: str, loss: str) -> tuple[dict[str, str], bool]:
    import mercer  # here, so that other suites' contenders do not load a second library

    source, kernel = SETS[name]
    data = source.load()
    kind: Any = mercer.KernelClassifier if loss in CLASSIFIERS else mercer.KernelRegressor
    targets = data.train_targets if loss in CLASSIFIERS else counts_of(data.train)
    row, times, passed = {"set": name, "loss": loss}, [], True
    for cost in COSTS:
        model = kind(kernel, loss=loss, C=cost)
        times.append(best_time(partial(model.fit, data.train, targets), total=REPEAT_SECONDS))
        row[f"C = {cost:g}"] = marked(seconds(times[-1]), model.summary_["converged"])
        passed &= model.summary_["converged"]
    return row | {"slowest over fastest": f"{max(times) / min(times):.1f}×"}, passed


def run(rows: list[str], _: Settings) -> bool:
    results = [
        sweep(name, loss)
        for name in rows
        if not isinstance(source := SETS[name][0], Public) or datasets.available(source.name)
        for loss in CLASSIFIERS + REGRESSORS
    ]
    print_table("Fits across C", [row for row, _ in results])
    return all(passed for _, passed in results)
