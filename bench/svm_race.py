"""Finds the fastest peer on an SVM problem, to fit and to predict, and checks answers."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from scipy import sparse

from bench import datasets
from bench.report import marked
from bench.settings import Settings
from bench.svm_contenders import Estimator, Libsvm, LibsvmPredictor, Solution, Variant
from bench.svm_problems import TOLERANCE, Problem, kkt_gap
from bench.timing import REPEAT_SECONDS, Contender, Limits, Result, measure

MOST_DENSE_CELLS = 10**8  # a larger sparse set is not tried as an array
ONEDAL_PATIENCE = 3  # its slower layout to fit may be its faster to predict


@dataclass(frozen=True)
class Run:
    name: str
    result: Result[Solution]
    score: float


@dataclass
class Race:
    """The peers' best runs on one problem. A peer's time sets the bar even if its answer fails."""

    problem: Problem
    data: datasets.Dataset
    total: float = REPEAT_SECONDS  # for the repeats of a call
    best: dict[str, Run] = field(default_factory=dict)  # by phase

    def time(self, phase: str) -> float:
        return getattr(self.best[phase].result, phase) if phase in self.best else math.inf

    def attempt(
        self, name: str, make: Callable[[], Contender[Solution]], limits: Limits
    ) -> Run | None:
        print(f"{self.problem.name}: {name}: ", end="", flush=True)
        try:
            result = measure(make, replace(limits, total=self.total))
        except ChildProcessError as error:
            print(error)
            return None
        if result is None:
            print("stopped, as a peer was faster")
            return None
        score = self.problem.score(result.predictions, self.data.test_targets)
        print(f"fit {result.fit:.3f}, predict {result.predict:.4f}, {self.problem.show(score)}")
        return Run(name, result, score)

    def record(self, run: Run | None, *phases: str) -> None:
        for phase in phases:
            if run and getattr(run.result, phase) < self.time(phase):
                self.best[phase] = run

    def enter(self, variant: Variant, patience: float = 1) -> None:
        make = partial(Libsvm if variant.peer == "libsvm" else Estimator, self.problem, variant)
        limits = Limits(self.time("fit"), self.time("predict"), patience)
        self.record(self.attempt(str(variant), make, limits), "fit", "predict")

    def run_peers(self, peers: tuple[str, ...], solution: Solution) -> None:
        """Each peer in each layout with a large cache, then the winner with a small one."""
        variants = [Variant(peer, dense, 2000) for peer in peers for dense in self.layouts(peer)]
        for variant in variants:
            self.enter(variant, ONEDAL_PATIENCE if variant.peer == "onedal" else 1)
        for variant in variants:
            if "fit" in self.best and self.best["fit"].name == str(variant):
                self.enter(replace(variant, cache_megabytes=200))
        if "libsvm" in peers:
            make = partial(LibsvmPredictor, self.problem, variants[-1], solution)
            limits = Limits(0, self.time("predict"))  # its fit is not in the race
            self.record(self.attempt("libsvm given the model", make, limits), "predict")

    def layouts(self, peer: str) -> list[bool]:
        """The values of Variant.dense worth trying."""
        if peer == "libsvm":
            return [False]
        if not sparse.issparse(self.data.train):
            return [True]
        return [False, True] if math.prod(self.data.train.shape) <= MOST_DENSE_CELLS else [False]

    def judge(self, run: Run, settings: Settings) -> tuple[dict[str, str], bool]:
        """A run's cells in the table of answers, and whether it passes."""
        passed = self.problem.accepts(run.score)
        cells = {
            "set": self.problem.name,
            "contender": run.name,
            "peak MB": f"{run.result.peak_megabytes:.0f}",
            "test": marked(self.problem.show(run.score), passed),
            "expected": self.problem.show(self.problem.expected),
        }
        if settings.check_gap:
            coefficients = run.result.answer.coefficients
            gap = kkt_gap(self.problem, self.data.train, self.data.train_targets, coefficients)
            cells["KKT gap"] = marked(f"{gap:.1e}", gap <= 2 * TOLERANCE)
            passed &= gap <= 2 * TOLERANCE
        return cells, passed
