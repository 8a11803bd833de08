"""Exact RBF SVMs on data in memory: mercer against the fastest peer, to fit and to predict."""

import os
from dataclasses import dataclass, field
from functools import partial

from bench import chart, datasets, release
from bench.report import marked, print_ratios, print_table, seconds
from bench.settings import Settings
from bench.svm_contenders import Mercer
from bench.svm_problems import PROBLEMS, Problem
from bench.svm_race import Race, Run
from bench.timing import Limits

ROWS = list(PROBLEMS)


@dataclass
class Tables:
    times: list[dict[str, str]] = field(default_factory=list)
    answers: list[dict[str, str]] = field(default_factory=list)
    progress: list[dict[str, str]] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)  # over the first release
    ratios: dict[str, dict[str, float]] = field(default_factory=dict)  # by set and phase

    def add_progress(self, race: Race, mercer: Run) -> bool:
        """Adds the fits on one thread and by the first release. Says whether the former passes."""
        problem, own = race.problem, mercer.result.fit
        alone = race.attempt("one thread", partial(Mercer, problem, OMP_NUM_THREADS="1"), Limits())
        if not alone:
            return False
        gain, cores = alone.result.fit / own, len(os.sched_getaffinity(0))
        row = {
            "set": problem.name,
            "fit": seconds(own),
            "one thread": marked(seconds(alone.result.fit), problem.accepts(alone.score)),
            "gain": f"{gain:.2f}×",
            # What Amdahl's law makes of that gain, as a share of the time on one thread.
            "serial share": f"{max(cores / gain - 1, 0) / (cores - 1):.0%}" if cores > 1 else "",
        }
        if (build := release.build()) and (
            first := race.attempt(
                release.COMMIT, partial(Mercer, problem, MERCER_BUILD=build), Limits()
            )
        ):
            self.gains.append(first.result.fit / own)
            row |= {release.COMMIT: seconds(first.result.fit), "ratio": f"{self.gains[-1]:.2f}×"}
        self.progress.append(row)
        return problem.accepts(alone.score)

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
    race = Race(problem, problem.load())
    mercer = race.attempt("mercer", partial(Mercer, problem), Limits())
    if not mercer:
        return False
    passed = tables.add_progress(race, mercer)
    race.run_peers(settings.peers, mercer.result.answer)
    return tables.add(race, mercer, settings) and passed


def run(rows: list[str], settings: Settings) -> bool:
    tables = Tables()
    passed = [
        race_on(PROBLEMS[name], tables, settings) for name in filter(datasets.available, rows)
    ]
    print_table("Answers, and each process's peak memory with Python and the data", tables.answers)
    print_table("mercer's fit on one thread, and by its first release", tables.progress)
    print_ratios("over the first release", tables.gains)
    print_table("Exact SVM with the RBF kernel, data in memory", tables.times)
    for phase in ("fit", "predict"):
        print_ratios(phase, [each[phase] for each in tables.ratios.values()])
    chart.add_speeds("large RBF fits", {name: each["fit"] for name, each in tables.ratios.items()})
    return all(passed)
