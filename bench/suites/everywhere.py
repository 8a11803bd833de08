"""Ordinary jobs in Python, where a user changes one import: mercer against the fastest peer."""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from bench import chart, datasets
from bench.datasets import Array, Dataset
from bench.jobs import JOBS, Job, Public, Recipe
from bench.report import marked, print_ratios, print_table, seconds
from bench.settings import Settings
from bench.timing import Limits, Result, measure

ROWS = list(JOBS)

SINGLE_ROWS = 200  # predicted one by one
# The room for mercer's answer against a peer's. LIBLINEAR fits another model: it penalises the
# intercept, and takes each class against the rest.
POINTS, ERROR_SHARE, OBJECTIVE_SHARE = 1.5, 0.01, 1e-3


@dataclass(frozen=True)
class Answer:
    converged: bool
    objective: float | None


def linear_objective(job: Job, data: Dataset, weights: Array, intercepts: Array) -> float | None:
    """mercer's objective at any contender's weights, or None where classes go in pairs."""
    scores = data.train[:, : weights.shape[1]] @ weights.T + intercepts  # oneDAL omits last zeros
    classes, codes = np.unique(data.train_targets, return_inverse=True)
    if job.loss == "epsilon":
        losses = np.maximum(abs(data.train_targets - scores[:, 0]) - 0.1, 0)
    elif job.loss == "logistic":
        logits = scores if len(classes) > 2 else np.column_stack([0 * scores, scores])
        losses = np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(codes)), codes]
    elif len(classes) == 2:
        shortfalls = np.maximum(1 - (2 * codes - 1) * scores[:, 0], 0)
        losses = shortfalls if job.loss == "hinge" else shortfalls**2 / 2
    else:
        return None
    return float(job.own.parameters["C"] * losses.sum() + (weights**2).sum() / 2)


class Estimator:
    """oneDAL gets float32, on which it is the faster."""

    def __init__(self, job: Job, recipe: Recipe) -> None:
        warnings.simplefilter("ignore")  # LIBLINEAR often stops at its limit of steps
        self.job, self.data, self.model = job, job.data.load(), recipe.make()
        dtype = np.float32 if recipe.peer == "onedal" else np.float64
        self.train, self.test = (
            datasets.convert(part, not sparse.issparse(part), dtype)
            for part in (self.data.train, self.data.test)
        )

    def fit(self) -> None:
        self.model.fit(self.train, self.data.train_targets)

    def predict(self) -> Array:
        if not self.job.one_row:
            return np.asarray(self.model.predict(self.test))
        return np.hstack([self.model.predict(self.test[i : i + 1]) for i in range(SINGLE_ROWS)])

    def answer(self) -> Answer:
        converged = getattr(self.model, "summary_", {"converged": True})["converged"]
        if self.job.own.parameters.get("kernel") != "linear":
            return Answer(converged, None)
        weights = np.atleast_2d(datasets.convert(self.model.coef_, dense=True))
        intercepts = np.ravel(self.model.intercept_)
        return Answer(converged, linear_objective(self.job, self.data, weights, intercepts))


def time_of(job: Job, result: Result[Answer]) -> float:
    return result.predict / SINGLE_ROWS if job.one_row else result.fit


def fastest_peer(job: Job, settings: Settings) -> tuple[str, Result[Answer]] | None:
    best: tuple[str, Result[Answer]] | None = None
    for recipe in (each for each in job.peers if each.peer in settings.peers):
        limits = Limits(best[1].fit) if best and not job.one_row else Limits()
        result = measure(partial(Estimator, job, recipe), limits)
        if result and (not best or time_of(job, result) < time_of(job, best[1])):
            best = recipe.label, result
    return best


def test_score(job: Job, result: Result[Answer]) -> float:
    """The accuracy in per cent, or the mean squared error."""
    targets = job.data.load().test_targets[: len(result.predictions)]
    if job.classifies:
        return 100 * float(np.mean(result.predictions == targets))
    return float(np.mean((result.predictions - targets) ** 2))


def is_as_good(job: Job, own: Result[Answer], peer: Result[Answer]) -> bool:
    """By the objective where that can be compared, and otherwise by the test rows."""
    if own.answer.objective is not None and peer.answer.objective is not None:
        return own.answer.objective <= (1 + OBJECTIVE_SHARE) * peer.answer.objective
    score, bar = test_score(job, own), test_score(job, peer)
    return score >= bar - POINTS if job.classifies else score <= (1 + ERROR_SHARE) * bar


def compare(name: str, settings: Settings, ratios: dict[str, float]) -> tuple[dict[str, str], bool]:
    job = JOBS[name]
    own = measure(partial(Estimator, job, job.own), Limits())
    assert own  # there is no limit to pass
    best = fastest_peer(job, settings)
    passed = own.answer.converged and (not best or is_as_good(job, own, best[1]))
    show = "{:.2f}%".format if job.classifies else "MSE {:.4g}".format
    row = {
        "job": name,
        "test": show(test_score(job, own)),
        "mercer": marked(seconds(time_of(job, own)), passed),
    }
    if best:
        label, peer = best
        row |= {"fastest peer": label, "its test": show(test_score(job, peer))}
        row["its time"] = seconds(time_of(job, peer))
        if passed:
            ratios[name] = time_of(job, peer) / time_of(job, own)
            row["ratio"] = f"{ratios[name]:.1f}×"
    print(*row.values(), sep=", ", flush=True)
    return row, passed


def run(rows: list[str], settings: Settings) -> bool:
    ratios: dict[str, float] = {}
    results = [
        compare(name, settings, ratios)
        for name in rows
        if not isinstance(data := JOBS[name].data, Public) or datasets.available(data.name)
    ]
    print_table("Ordinary jobs, through Python", [row for row, _ in results])
    print_ratios("everywhere", list(ratios.values()))
    chart.add_speeds("ordinary jobs", ratios)
    return all(passed for _, passed in results)
