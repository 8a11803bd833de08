"""`compare --extrapolate` from small samples, against the test error of a real fit on 8,000 rows.

Each of three draws of 8,000 training rows is fitted, and then cut into the samples. An error is the
MSE or 1 - accuracy. The forecasts from 2,000 rows of the first three sets pass if they miss by at
most 15% on average."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from bench import datasets
from bench.report import marked, print_table
from bench.settings import Settings
from bench.svm_problems import PROBLEMS, Problem

JUDGED = ["california", "kin40k", "ijcnn1"]
TOGETHER = "the first three"
ROWS = [*JUDGED, "a9a", "shuttle"]

TARGET_ROWS, TEST_ROWS, DRAWS = 8000, 10_000, 3
SAMPLES = {1000: 2, 2000: 4}  # by their rows: how many to take from each draw
JUDGED_ROWS, MOST_MISS = 2000, 0.15


@dataclass(frozen=True)
class Outcome:
    data: str
    model: str
    rows: int
    error: float  # of the real fit
    miss: float  # the forecast's error over that, less 1
    flat_miss: float  # the same, had the sample's own error been the forecast
    covered: bool
    width: float  # the ratio of the errors at the ends of the range


def models(problem: Problem) -> dict[str, dict[str, Any]]:
    """The tuned settings are those of the svm suite. The others have default widths."""
    tuned = f"rbf(gamma={problem.gamma})"
    return {
        "rbf, defaults": {"kernels": "rbf", "C": 1},
        "laplacian, C = 10": {"kernels": "laplacian", "C": 10},
        "rbf, tuned": {"kernels": tuned, "loss": problem.loss, "C": problem.C},
        "rbf, tuned width, squared": {"kernels": tuned, "loss": "squared", "C": 10},
    }


def outcomes(problem: Problem) -> Iterator[Outcome]:
    import mercer  # here, so that other suites' contenders do not load a second library

    data = datasets.load(problem.name).cut(None, TEST_ROWS)
    task = "classify" if problem.classifies else "regress"

    def error_of(score: float) -> float:
        return 1 - score if problem.classifies else score

    for seed in range(DRAWS):
        drawn = np.random.default_rng(seed).permutation(len(data.train_targets))[:TARGET_ROWS]
        X, y = data.train[drawn], data.train_targets[drawn]
        for model, settings in models(problem).items():
            options: dict[str, Any] = settings | {"task": task, "random_state": seed}
            real = mercer.compare(X, y, test=(data.test, data.test_targets), **options)[0]["score"]
            for rows, count in SAMPLES.items():
                for start in range(0, count * rows, rows):
                    part = slice(start, start + rows)
                    found = mercer.compare(X[part], y[part], extrapolate=TARGET_ROWS, **options)[0]
                    forecast = found["forecast"]
                    ends = [error_of(forecast[end]) for end in ("low", "high")]
                    yield Outcome(
                        problem.name,
                        model,
                        rows,
                        error_of(real),
                        miss=error_of(forecast["score"]) / error_of(real) - 1,
                        flat_miss=error_of(found["score"]) / error_of(real) - 1,
                        covered=forecast["low"] <= real <= forecast["high"],
                        width=max(ends) / min(ends),
                    )


def mean_miss(group: list[Outcome]) -> float:
    return fmean(abs(each.miss) for each in group)


def summarise(group: list[Outcome]) -> dict[str, str]:
    return {
        "mean miss": f"{mean_miss(group):.1%}",
        "bias": f"{fmean(each.miss for each in group):+.1%}",
        "miss of no change": f"{fmean(abs(each.flat_miss) for each in group):.0%}",
        "in range": f"{sum(each.covered for each in group)} of {len(group)}",
        "median width": f"{np.median([each.width for each in group]):.2f}×",
    }


def grouped(found: list[Outcome], key: Callable[[Outcome], Any]) -> dict[Any, list[Outcome]]:
    groups: dict[Any, list[Outcome]] = {}
    for each in found:
        groups.setdefault(key(each), []).append(each)
    return groups


def run(rows: list[str], _: Settings) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of rare classes and flat curves, which count all the same
        found = [
            each for name in rows if datasets.available(name) for each in outcomes(PROBLEMS[name])
        ]
    usual = [each for each in found if each.rows == JUDGED_ROWS]
    print_table(
        f"Forecasts from {JUDGED_ROWS:,} rows to {TARGET_ROWS:,}",
        [
            {"set": data, "model": model, "error": f"{fmean(each.error for each in group):.3g}"}
            | summarise(group)
            for (data, model), group in grouped(usual, lambda each: (each.data, each.model)).items()
        ],
    )
    groups = grouped(found, lambda each: (each.data, each.rows))
    if {each.data for each in found} >= set(JUDGED):
        judged = [each for each in found if each.data in JUDGED]
        groups |= grouped(judged, lambda each: (TOGETHER, each.rows))
    verdict = TOGETHER, JUDGED_ROWS
    passed = verdict not in groups or mean_miss(groups[verdict]) <= MOST_MISS
    print_table(
        f"Forecasts to {TARGET_ROWS:,} rows, over all models",
        [
            {"set": key[0], "from rows": marked(str(key[1]), passed or key != verdict)}
            | summarise(group)
            for key, group in groups.items()
        ],
    )
    return passed
