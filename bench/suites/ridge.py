"""Kernel ridge past the size of a direct solve: exact against KernelRidge, and on centres against
Nystroem with Ridge. Each contender has a process of its own, whose peak memory counts."""

import functools
import importlib
import os
from dataclasses import dataclass, replace
from unittest import mock

import numpy as np

from bench import datasets, library, release
from bench.datasets import Array
from bench.report import marked, print_table, seconds
from bench.settings import Settings
from bench.timing import Limits, Result, measure


@dataclass(frozen=True)
class Workload:
    dataset: str
    rows: int | None
    gamma: float
    cost: float
    expected: float  # the test MSE, or with centres the accuracy of the sign
    centres: int = 0
    tolerance: float = 1e-8

    def score(self, predictions: Array) -> float:
        targets = datasets.load(self.dataset).test_targets
        if self.centres:
            return float(np.mean((predictions > 0) == (targets > 0)))
        return float(np.mean((predictions - targets) ** 2))

    def show(self, score: float) -> str:
        return f"{100 * score:.2f}%" if self.centres else f"MSE {score:.4g}"

    def accepts(self, score: float) -> bool:
        """Within 0.5% of the MSE, or 0.2 point of accuracy, as other centres were drawn."""
        if self.centres:
            return score >= self.expected - 0.002
        return abs(score - self.expected) <= 0.005 * self.expected


WORKLOADS = {
    "ridge-california": Workload("california", None, 0.25, 10, 0.3061),
    "ridge-kin40k": Workload("kin40k", 16_512, 0.25, 100, 0.01166),
    "nystrom-flights": Workload("flights", None, 0.2, 10, 0.7106, 3000),
    "nystrom-flights-rough": Workload("flights", None, 0.2, 10, 0.7106, 3000, 1e-3),
}
ROWS = list(WORKLOADS)


class Regression:
    """Exact fits have no intercept, as KernelRidge has none."""

    def __init__(self, work: Workload) -> None:
        data = datasets.load(work.dataset)
        self.work = work
        self.train = datasets.convert(data.train[: work.rows], dense=True)
        self.targets = data.train_targets[: work.rows]
        self.test = datasets.convert(data.test, dense=True)

    def answer(self) -> None:
        return None


class Mercer(Regression):
    model: library.Model | None = None

    def __init__(self, work: Workload, **environment: str) -> None:
        os.environ.update(environment)  # before the library is loaded
        super().__init__(work)

    def fit(self) -> None:
        if self.model:
            self.model.close()
        self.model = library.Model(
            self.train,
            self.targets,
            kernel=f"rbf(gamma={self.work.gamma})",
            loss="squared",
            C=self.work.cost,
            tolerance=self.work.tolerance,
            intercept=self.work.centres > 0,
            centers=self.work.centres,
        )

    def predict(self) -> Array:
        assert self.model
        return self.model.predict(self.test)


class ScikitLearn(Regression):
    def __init__(self, work: Workload) -> None:
        super().__init__(work)
        # Imported here, so that it does not count towards mercer's peak memory.
        exact, approximate, linear, pipeline = (
            importlib.import_module(f"sklearn.{name}")
            for name in ("kernel_ridge", "kernel_approximation", "linear_model", "pipeline")
        )
        if work.centres:
            features = approximate.Nystroem(
                gamma=work.gamma, n_components=work.centres, random_state=0
            )
            self.model = pipeline.make_pipeline(features, linear.Ridge(alpha=1 / work.cost))
        else:
            self.model = exact.KernelRidge(alpha=1 / work.cost, kernel="rbf", gamma=work.gamma)

    def fit(self) -> None:
        self.model.fit(self.train, self.targets)

    def predict(self) -> Array:
        return np.asarray(self.model.predict(self.test))


def time_fit(
    contender: type[Mercer | ScikitLearn], work: Workload, **environment: str
) -> Result[None]:
    result = measure(functools.partial(contender, work, **environment), Limits())
    assert result  # there is no limit to pass
    return result


@functools.cache
def time_peer(work: Workload) -> tuple[Result[None], str]:
    """With AVX-512 and two threads, SciPy's OpenBLAS crashes on a matrix of 16,512 rows."""
    try:
        return time_fit(ScikitLearn, work), ""
    except ChildProcessError as error:
        print(f"{work.dataset}: scikit-learn {error}, so it runs again on OpenBLAS's AVX2 kernels")
        with mock.patch.dict(os.environ, OPENBLAS_CORETYPE="Haswell"):
            return time_fit(ScikitLearn, work), " (AVX2)"


def compare(name: str, settings: Settings) -> tuple[dict[str, str], bool]:
    work = WORKLOADS[name]
    datasets.load(work.dataset)  # parsed here, and not on a contender's account
    own = time_fit(Mercer, work)
    score = work.score(own.predictions)
    passed = work.accepts(score)
    row = {
        "workload": name,
        "test": work.show(score),
        "mercer fit": marked(seconds(own.fit), passed),
        "mercer MB": f"{own.peak_megabytes:.0f}",
    }
    if work.centres and (build := release.build()):
        row[release.COMMIT] = seconds(time_fit(Mercer, work, MERCER_BUILD=build).fit)
    if "sklearn" in settings.peers:
        # The peer solves directly, so one run serves every tolerance.
        peer, remark = time_peer(replace(work, tolerance=0))
        row["scikit-learn test"] = work.show(work.score(peer.predictions))
        row["scikit-learn fit"] = seconds(peer.fit) + remark
        row["scikit-learn MB"] = f"{peer.peak_megabytes:.0f}"
        row["ratio"] = f"{peer.fit / own.fit:.1f}×" if passed else ""
    return row, passed


def run(rows: list[str], settings: Settings) -> bool:
    results = [
        compare(name, settings) for name in rows if datasets.available(WORKLOADS[name].dataset)
    ]
    print_table("Kernel ridge, exact and on centres", [row for row, _ in results])
    return all(passed for _, passed in results)
