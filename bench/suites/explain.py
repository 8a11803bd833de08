"""Shapley values of rows of the bank table, beside SHAP's KernelExplainer on the same model and
background. The peer calls mercer's own decision_function."""

import importlib
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from bench.datasets import Array
from bench.report import marked, print_table, seconds
from bench.settings import Settings
from bench.suites.accuracy import open_tables
from bench.tables import Table
from bench.timing import best_time

KERNELS = {"explain-rbf": "rbf", "explain-auto": "auto"}
ROWS = list(KERNELS)

BACKGROUND_ROWS, EXPLAINED_ROWS = 100, 10
# The peer samples, so the two differ by its error: at most this share of the largest value.
AGREEMENT = 0.1


def compare(name: str, table: Table) -> tuple[dict[str, str], bool]:
    import mercer  # here, so that other suites' contenders do not load a second library

    train, test = table.read()
    inputs = train.iloc[:, :-1]
    kinds = {j: inputs[j].astype("category").dtype for j in inputs.select_dtypes(exclude="number")}
    model = mercer.KernelClassifier(KERNELS[name]).fit(inputs, train.iloc[:, -1])
    background, rows = inputs[:BACKGROUND_ROWS], test.iloc[:EXPLAINED_ROWS, :-1]

    def encode(frame: pd.DataFrame) -> Array:
        codes = {j: frame[j].astype(kind).cat.codes for j, kind in kinds.items()}
        return np.asarray(frame.assign(**codes), float)

    def score(cells: Array) -> Array:
        frame = pd.DataFrame(cells, columns=inputs.columns)
        decoded = {
            j: pd.Categorical.from_codes(frame[j].astype(int), dtype=kinds[j]) for j in kinds
        }
        return model.decision_function(frame.assign(**decoded))

    own = best_time(lambda: mercer.explain(model, rows, background)) / len(rows)
    found = mercer.explain(model, rows, background)
    peer = importlib.import_module("shap").KernelExplainer(score, encode(background))
    start = time.perf_counter()
    values = peer.shap_values(encode(rows), l1_reg=False, silent=True)
    theirs = (time.perf_counter() - start) / len(rows)
    difference = abs(values - found.values).max() / abs(found.values).max()
    passed = difference <= AGREEMENT
    return {
        "kernel": KERNELS[name],
        "support": str(len(model.support_)),
        "method": found.method,
        "a row": marked(seconds(own), passed),
        "KernelExplainer": seconds(theirs),
        "ratio": f"{theirs / own:.0f}×" if passed else "",
        "largest difference": f"{difference:.1%}",
    }, passed


def run(rows: list[str], _: Settings) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        bank = open_tables(["bank"], Path(folder))
        results = [compare(name, table) for table in bank.values() for name in rows]
    print_table("Shapley values on the bank table", [row for row, _ in results])
    return all(passed for _, passed in results)
