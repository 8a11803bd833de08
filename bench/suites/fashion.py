"""All of Fashion-MNIST, against the accuracy that its authors publish, and beside oneDAL."""

from functools import partial

from bench import datasets
from bench.report import print_table
from bench.settings import Settings
from bench.suites.svm import Tables
from bench.svm_contenders import Mercer, Variant
from bench.svm_problems import Problem
from bench.svm_race import Race
from bench.timing import Limits

ROWS = ["fashion-all"]


def run(rows: list[str], settings: Settings) -> bool:
    tables, passed = Tables(), True
    for name in filter(datasets.available, rows):
        race = Race(Problem(name, "hinge", 10, 1 / 784, 89.7, points=0.2), datasets.load(name))
        mercer = race.attempt("mercer", partial(Mercer, race.problem), Limits())
        if "onedal" in settings.peers:
            race.enter(Variant("onedal", dense=True, cache_megabytes=2000))
        passed &= mercer is not None and tables.add(race, mercer, settings)
    print_table("Answers, and each process's peak memory with Python and the data", tables.answers)
    print_table("All 60,000 rows of Fashion-MNIST, standardised", tables.times)
    return passed
