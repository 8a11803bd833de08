"""90% intervals from `--kernel auto`, beside split-conformal ones around tuned LightGBM."""

import json
import math
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from bench import tables, trees
from bench.report import marked, print_table
from bench.settings import Settings
from bench.suites.accuracy import AUTO, REGRESSIONS, open_tables
from bench.suites.command import MERCER, execute
from bench.tables import Table

ROWS = REGRESSIONS

LEVEL, HELD_SHARE, STANDARD_ERRORS = 0.9, 0.2, 3


def around_trees(table: Table) -> tuple[float, float]:
    """The coverage and the width."""
    train, test = table.read()
    inputs, queries = tables.tree_inputs(train, test)
    targets = train.iloc[:, -1].to_numpy(float)
    order = np.random.default_rng(0).permutation(len(train))
    held, kept = np.split(order, [int(HELD_SHARE * len(train))])
    models = trees.tune(inputs.iloc[kept], targets[kept], 0, 0)
    misses = np.sort(abs(targets[held] - trees.predict(models, inputs.iloc[held], 0, 0)))
    reach = misses[math.ceil((len(held) + 1) * LEVEL) - 1]
    inside = abs(test.iloc[:, -1] - trees.predict(models, queries, 0, 0)) <= reach
    return float(inside.mean()), 2 * float(reach)


def compare(name: str, table: Table, ratios: list[float]) -> tuple[dict[str, str], bool]:
    model = table.train.with_suffix(".model")
    tables.execute("fit", table.train, *AUTO, *table.task(), "-o", model)
    report = json.loads(execute(MERCER, "evaluate", model, table.test, "--json", "--quiet"))
    error = math.sqrt(LEVEL * (1 - LEVEL) / report["rows"])
    passed = abs(report["coverage"] - LEVEL) <= STANDARD_ERRORS * error
    coverage, width = around_trees(table)
    ratios.append(report["width"] / width)
    return {
        "table": name,
        "coverage": marked(f"{report['coverage']:.1%}", passed),
        "in standard errors": f"{(report['coverage'] - LEVEL) / error:+.1f}",
        "width": f"{report['width']:.4g}",
        "LightGBM's coverage": f"{coverage:.1%}",
        "its width": f"{width:.4g}",
        "ratio": f"{ratios[-1]:.2f}",
    }, passed


def run(rows: list[str], _: Settings) -> bool:
    ratios: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        results = [compare(*entry, ratios) for entry in open_tables(rows, Path(folder)).items()]
    print_table("Intervals at 90%", [row for row, _ in results])
    if ratios:
        print(f"width over LightGBM's: {geometric_mean(ratios):.2f} in geometric mean")
    return all(passed for _, passed in results)
