"""Exact RBF SVMs on data in memory: mercer against the fastest peer, to fit and to predict."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from scipy import sparse

from bench import chart, datasets
from bench.report import marked, print_ratios, print_table, seconds
from bench.settings import CACHE, Settings
from bench.svm_contenders import Estimator, Libsvm, LibsvmPredictor, Mercer, Solution, Variant
from bench.svm_problems import PROBLEMS, TOLERANCE, Problem, kkt_gap
from bench.timing import Contender, Limits, Result, measure

ROWS = list(PROBLEMS)

MOST_DENSE_CELLS = 10**8  # a larger sparse set is not tried as an array
RESTRICTIONS = {"one thread": {"OMP_NUM_THREADS": "1"}, "AVX2": {"MERCER_ISA": "avx2"}}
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
    best: dict[str, Run] = field(default_factory=dict)  # by phase

    def time(self, phase: str) -> float:
        return getattr(self.best[phase].result, phase) if phase in self.best else math.inf

    def attempt(
        self, name: str, make: Callable[[], Contender[Solution]], limits: Limits
    ) -> Run | None:
        print(f"{self.problem.name}: {name}: ", end="", flush=True)
        try:
            result = measure(make, limits)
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


@dataclass
class Tables:
    times: list[dict[str, str]] = field(default_factory=list)
    answers: list[dict[str, str]] = field(default_factory=list)
    restricted: list[dict[str, str]] = field(default_factory=list)
    ratios: dict[str, dict[str, float]] = field(default_factory=dict)  # by set and phase

    def add_restricted(self, race: Race, mercer: Run, runs: dict[str, Run | None]) -> bool:
        """Adds the fits on one thread and on AVX2, and says whether their test results pass."""
        row, passed = {"set": race.problem.name}, True
        for name, run in runs.items():
            if run:
                right = race.problem.accepts(run.score)
                passed &= right
                row[name] = marked(seconds(run.result.fit), right)
                if name == "one thread":
                    row["gain from threads"] = f"{run.result.fit / mercer.result.fit:.2f}×"
                elif "fit" in race.best:
                    row["AVX2 against the peer"] = f"{race.time('fit') / run.result.fit:.1f}×"
        self.restricted.append(row)
        return passed

    def add(self, race: Race, mercer: Run, settings: Settings) -> bool:
        """Adds a problem's rows, and says whether mercer's answer passes."""
        passed = {}
        for name, run in {run.name: run for run in (mercer, *race.best.values())}.items():
            cells, passed[name] = race.judge(run, settings)
            self.answers.append(cells)
        row = {"set": race.problem.name}
        for phase in ("fit", "predict"):
            own = getattr(mercer.result, phase)
            row[f"mercer {phase}"] = marked(seconds(own), passed[mercer.name])
            if peer := race.best.get(phase):
                text = f"{seconds(race.time(phase))} {peer.name.split()[0]}"
                row[f"peer {phase}"] = marked(text, passed[peer.name])
                row[f"{phase} ratio"] = ""
                if passed[mercer.name]:
                    ratio = race.time(phase) / own
                    self.ratios.setdefault(race.problem.name, {})[phase] = ratio
                    row[f"{phase} ratio"] = f"{ratio:.1f}×"
        self.times.append(row)
        return passed[mercer.name]


def race_on(problem: Problem, tables: Tables, settings: Settings) -> bool:
    race = Race(problem, datasets.load(problem.name))
    mercer = race.attempt("mercer", partial(Mercer, problem), Limits())
    if not mercer:
        return False
    restricted = {
        name: race.attempt(f"mercer, {name}", partial(Mercer, problem, **environment), Limits())
        for name, environment in RESTRICTIONS.items()
        if name != "AVX2" or "avx2" in Path("/proc/cpuinfo").read_text()
    }
    race.run_peers(settings.peers, mercer.result.answer)
    return tables.add(race, mercer, settings) & tables.add_restricted(race, mercer, restricted)


def run(rows: list[str], settings: Settings) -> bool:
    tables = Tables()
    passed = [
        race_on(PROBLEMS[name], tables, settings) for name in filter(datasets.available, rows)
    ]
    print_table("Answers, and each process's peak memory with Python and the data", tables.answers)
    print_table("mercer's fit on one thread, and without AVX-512", tables.restricted)
    print_table("Exact SVM with the RBF kernel, data in memory", tables.times)
    for phase in ("fit", "predict"):
        print_ratios(phase, [each[phase] for each in tables.ratios.values()])
    if tables.ratios:
        chart.draw_speed(tables.ratios, CACHE / "speed.svg")
    return all(passed)
