"""Ten components of kernel PCA on 20,000 rows, against scikit-learn's two iterative solvers. Its
dense solver takes many minutes there. Each contender has a process of its own."""

import functools
import importlib

import numpy as np

from bench import datasets
from bench.datasets import Array
from bench.report import marked, print_ratios, print_table, seconds
from bench.settings import Settings
from bench.timing import Limits, measure

ROWS = [f"pca-{name}" for name in ("california", "shuttle", "kin40k", "ijcnn1", "letter", "a9a")]
SIZE, COMPONENTS = 20_000, 10
AGREEMENT = 1e-3  # with ARPACK's coordinates, as a share of the largest


class Analysis:
    """An RBF kernel at its default width, on standardised columns. Where the training rows are too
    few, test rows follow them."""

    def __init__(self, name: str, package: str, solver: str) -> None:
        data = datasets.load(name)
        parts = [datasets.convert(part[:SIZE], dense=True) for part in (data.train, data.test)]
        rows = np.vstack(parts)[:SIZE]
        self.rows = (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), 1e-12)
        kind = importlib.import_module(package).KernelPCA
        self.model = kind(COMPONENTS, kernel="rbf", eigen_solver=solver, random_state=0)

    def fit(self) -> None:
        self.coordinates: Array = self.model.fit_transform(self.rows)

    def predict(self) -> Array:
        return self.coordinates

    def answer(self) -> None:
        return None


def error_of(found: Array, exact: Array) -> float:
    signs = np.sign((found * exact).sum(axis=0))
    return float(np.abs(found * signs - exact).max() / np.abs(exact).max())


def compare(name: str, settings: Settings, ratios: list[float]) -> tuple[dict[str, str], bool]:
    own = measure(functools.partial(Analysis, name, "mercer", "auto"), Limits())
    assert own
    row = {"set": name, "mercer": seconds(own.fit), "MB": f"{own.peak_megabytes:.0f}"}
    if "sklearn" not in settings.peers:
        return row, True
    exact, rough = (
        measure(functools.partial(Analysis, name, "sklearn.decomposition", solver), Limits())
        for solver in ("arpack", "randomized")
    )
    assert exact and rough
    error = error_of(own.predictions, exact.predictions)
    row["error"] = marked(f"{error:.0e}", error <= AGREEMENT)
    row |= {"ARPACK": seconds(exact.fit), "randomized": seconds(rough.fit)}
    row["its error"] = f"{error_of(rough.predictions, exact.predictions):.0e}"
    row["their MB"] = f"{min(exact.peak_megabytes, rough.peak_megabytes):.0f}"
    if error <= AGREEMENT:
        ratios.append(min(exact.fit, rough.fit) / own.fit)
        row["ratio"] = f"{ratios[-1]:.1f}×"
    return row, error <= AGREEMENT


def run(rows: list[str], settings: Settings) -> bool:
    ratios: list[float] = []
    names = filter(datasets.available, (row.removeprefix("pca-") for row in rows))
    results = [compare(name, settings, ratios) for name in names]
    print_table(f"Kernel PCA: {COMPONENTS} components of {SIZE} rows", [row for row, _ in results])
    print_ratios("kernel PCA", ratios)
    return all(passed for _, passed in results)
