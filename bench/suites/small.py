"""The problems of the suite `svm`, cut to 3,000 rows. Each time is of a process's first call."""

from dataclasses import replace
from functools import partial

from bench import datasets
from bench.report import print_ratios, print_table
from bench.settings import Settings
from bench.suites.svm import Tables
from bench.svm_contenders import Mercer
from bench.svm_problems import PROBLEMS
from bench.svm_race import Race
from bench.timing import Limits

ROWS = list(PROBLEMS)

CUT = 3000
# scikit-learn's test results on the cut sets.
EXPECTED = {
    "a9a": 84.07,
    "w8a": 97.97,
    "ijcnn1": 95.9,
    "letter": 89.6,
    "shuttle": 99.83,
    "california": 0.372,
    "kin40k": 0.06819,
    "fashion": 83.97,
    "reuters": 96.57,
    "sector": 74.9,
}


def race_on(name: str, tables: Tables, settings: Settings) -> bool:
    problem = replace(PROBLEMS[name], rows=CUT, expected=EXPECTED[name])
    race = Race(problem, problem.load(), total=0)
    mercer = race.attempt("mercer", partial(Mercer, problem), Limits())
    if not mercer:
        return False
    race.run_peers(settings.peers, mercer.result.answer)
    return tables.add(race, mercer, settings)


def run(rows: list[str], settings: Settings) -> bool:
    tables = Tables()
    passed = [race_on(name, tables, settings) for name in filter(datasets.available, rows)]
    print_table(f"Answers on {CUT} rows", tables.answers)
    print_table(f"Exact SVM on {CUT} rows, first calls", tables.times)
    for phase in ("fit", "predict"):
        print_ratios(phase, [each[phase] for each in tables.ratios.values()])
    return all(passed)
