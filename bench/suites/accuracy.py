"""Test error and cost of learned kernels: `--kernel auto` beside LightGBM on tables, and
GaussianProcessRegressor beside scikit-learn's."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from bench import chart, datasets, tables
from bench.gaussian_processes import CALIFORNIA, CO2, PROBLEMS, Process
from bench.report import marked, print_table, seconds
from bench.settings import CACHE, Settings
from bench.tables import Outcome, Table
from bench.timing import Limits, measure

REGRESSIONS = [
    *("airfoil", "pol", "elevators", "pumadyn", "skillcraft"),
    *("energy", "protein", "california", "whitewine", "abalone"),
]
CLASSIFICATIONS = [
    *("bank", "credit", "attrition", "hpc"),
    *("phoneme", "german", "adult", "mammography"),
]
TABLES = REGRESSIONS + CLASSIFICATIONS
ROWS = [*TABLES, "noise", "matrix", "flights", "compare", *PROBLEMS]

AUTO = ["--kernel", "auto"]
MATRIX = ["--kernel", "matern(matrix=learn)", "-C", "learn", "--loss", "squared"]
NOISE_COLUMNS, MATRIX_ROWS = 20, 1000
EVIDENCE_SHORTFALL = 0.5
DEFAULT, TUNED = "default LightGBM", "tuned LightGBM"


def present(name: str, path: Path) -> bool:
    if not path.exists():
        print(f"{name}: skipped, as {path} is missing (see docs/building.md)")
    return path.exists()


def open_tables(names: list[str], folder: Path) -> dict[str, Table]:
    found = [name for name in names if present(name, tables.source(name, "train"))]
    return {name: tables.unpack(name, name in REGRESSIONS, folder) for name in found}


def race(table: Table, threads: int = 1) -> dict[str, Outcome]:
    return {
        DEFAULT: tables.run_lightgbm(table, False, threads),
        TUNED: tables.run_lightgbm(table, True, threads),
        "mercer": tables.run_mercer(table, AUTO, threads),
    }


def flagged(text: str, converged: bool) -> str:
    return text if converged else f"{text} (not converged)"


def print_measure(title: str, field: str, races: dict[str, dict[str, Outcome]]) -> dict[str, float]:
    """Prints one field of the outcomes that have it. Returns mercer's ratios to tuned LightGBM."""
    rows = []
    ratios: dict[str, dict[str, float]] = {DEFAULT: {}, "mercer": {}}
    for name, outcomes in races.items():
        values = {who: getattr(outcome, field) for who, outcome in outcomes.items()}
        if values[TUNED] is not None:
            for who in ratios:
                ratios[who][name] = values[who] / values[TUNED]
            cells = {who: flagged(f"{values[who]:.4g}", outcomes[who].converged) for who in values}
            rows.append({"table": name, **cells, "ratio": f"{ratios['mercer'][name]:.3f}"})
    print_table(title, rows)
    for who, each in ratios.items():
        if each:
            worst = max(each, key=each.__getitem__)
            print(
                f"{who} over tuned: {geometric_mean(each.values()):.3f} in geometric mean, "
                f"{sum(ratio < 1 for ratio in each.values())} wins of {len(each)}, "
                f"{each[worst]:.3f} at worst ({worst})"
            )
    return ratios["mercer"]


def run_tables(names: list[str], folder: Path) -> bool:
    races = {name: race(table) for name, table in open_tables(names, folder).items()}
    print_measure("CPU seconds to fit and predict, on one thread", "cpu", races)
    print_measure("Test log loss", "log_loss", races)
    if ratios := print_measure("Test error: RMSE, or 1 − AUC", "error", races):
        chart.draw_accuracy(ratios, CACHE / "accuracy.svg")
    return all(outcomes["mercer"].converged for outcomes in races.values())


def run_noise(folder: Path) -> bool:
    if not (plain := open_tables(["california"], folder).get("california")):
        return True
    frames, random = list(plain.read()), np.random.default_rng(0)
    for frame in frames:
        for j in range(NOISE_COLUMNS):
            frame.insert(frame.shape[1] - 1, f"noise{j + 1}", random.normal(size=len(frame)))
    before, after = race(plain), race(tables.write("noise", frames, True, folder))
    rows = [
        {
            "contender": who,
            "without": flagged(f"{before[who].error:.4g}", before[who].converged),
            "with": flagged(f"{after[who].error:.4g}", after[who].converged),
            "rise": f"{after[who].error / before[who].error - 1:.1%}",
        }
        for who in before
    ]
    print_table(f"Test RMSE on california, and {NOISE_COLUMNS} columns of noise", rows)
    return before["mercer"].converged and after["mercer"].converged


def run_matrix(folder: Path) -> bool:
    if not datasets.available("kin40k"):
        return True
    fit = tables.run_mercer(tables.from_libsvm("kin40k", True, folder, MATRIX_ROWS), MATRIX, 1)
    row = {"test MSE": flagged(f"{fit.error**2:.4f}", fit.converged), "CPU": seconds(fit.cpu)}
    print_table(f"{MATRIX[1]} on {MATRIX_ROWS:,} rows of kin40k", [row])
    return fit.converged


def run_flights(folder: Path) -> bool:
    if not datasets.available("flights"):
        return True
    outcomes = race(tables.from_libsvm("flights", False, folder), threads=0)
    rows = [
        {
            "contender": who,
            "1 − AUC": flagged(f"{outcome.error:.4f}", outcome.converged),
            "log loss": f"{outcome.log_loss:.4f}",
            "wall seconds": seconds(outcome.wall),
        }
        for who, outcome in outcomes.items()
    ]
    print_table("All of flights, on every core", rows)
    return outcomes["mercer"].converged


def run_compare(names: list[str], folder: Path) -> bool:
    rows, passed = [], True
    for name, table in open_tables(names, folder).items():
        start = tables.clocks()
        converged = tables.execute("compare", table.train, *table.task(), "--threads", "1")
        cpu, _ = tables.clocks() - start
        rows.append({"table": name, "CPU seconds": flagged(seconds(cpu), converged)})
        passed &= converged
    print_table("A default compare, on one thread", rows)
    return passed


def race_processes(name: str) -> tuple[dict[str, str], bool]:
    own, peer = (
        measure(partial(Process, module, name), Limits())
        for module in ("mercer", "sklearn.gaussian_process")
    )
    assert own and peer
    passed = own.answer >= peer.answer - EVIDENCE_SHORTFALL
    return {
        "problem": name,
        "evidence": marked(f"{own.answer:.3f}", passed),
        "scikit-learn's": f"{peer.answer:.3f}",
        "fit": seconds(own.fit),
        "scikit-learn's fit": seconds(peer.fit),
        "ratio": f"{peer.fit / own.fit:.1f}×" if passed else "",
    }, passed


def run_processes(names: list[str]) -> bool:
    results = [
        race_processes(name)
        for name in names
        if present(name, CO2 if name == "gp-co2" else CALIFORNIA)
    ]
    print_table("GaussianProcessRegressor, on every core", [row for row, _ in results])
    return all(passed for _, passed in results)


def run(rows: list[str], _: Settings) -> bool:
    names = [row for row in rows if row in TABLES]
    further: dict[str, Callable[[Path], bool]] = {
        "noise": run_noise,
        "matrix": run_matrix,
        "flights": run_flights,
        "compare": partial(run_compare, names or TABLES),
    }
    with tempfile.TemporaryDirectory() as folder:
        passed = [run_tables(names, Path(folder))]
        passed += [further[row](Path(folder)) for row in rows if row in further]
    return run_processes([row for row in rows if row in PROBLEMS]) and all(passed)
