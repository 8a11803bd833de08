"""Tables in CSV files, and the error and cost of mercer's commands and of LightGBM on them."""

import lzma
import resource
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

from bench import datasets, trees
from bench.datasets import Array
from bench.settings import BUILD, DATA
from bench.trees import Frame

MERCER = BUILD / "bin/mercer"
NOT_CONVERGED = 3  # the exit status
PARTS = ("train", "test")


@dataclass(frozen=True)
class Table:
    """The target is the last column. Classes are text."""

    train: Path
    test: Path
    regression: bool

    def read(self) -> tuple[Frame, Frame]:
        return pd.read_csv(self.train), pd.read_csv(self.test)

    def task(self) -> list[str]:
        return ["--task", "regress"] if self.regression else []


@dataclass(frozen=True)
class Outcome:
    error: float  # the RMSE, or the mean over classes of 1 - AUC against the rest
    log_loss: float | None
    cpu: float
    wall: float
    converged: bool


def source(name: str, part: str) -> Path:
    return DATA / f"accuracy/{name}.{part}.csv.xz"


def unpack(name: str, regression: bool, folder: Path) -> Table:
    train, test = (folder / f"{name}.{part}.csv" for part in PARTS)
    for path, part in zip((train, test), PARTS, strict=True):
        path.write_bytes(lzma.decompress(source(name, part).read_bytes()))
    return Table(train, test, regression)


def write(name: str, frames: list[Frame], regression: bool, folder: Path) -> Table:
    train, test = (folder / f"{name}.{part}.csv" for part in PARTS)
    for path, frame in zip((train, test), frames, strict=True):
        frame.to_csv(path, index=False)
    return Table(train, test, regression)


def from_libsvm(name: str, regression: bool, folder: Path, rows: int | None = None) -> Table:
    data = datasets.load(name)
    frames = []
    for inputs, targets in (data.train, data.train_targets), (data.test, data.test_targets):
        frame = pd.DataFrame(datasets.convert(inputs, dense=True)).add_prefix("x")
        frames.append(frame.assign(y=targets if regression else np.where(targets > 0, "yes", "no")))
    return write(name, [frames[0][:rows], frames[1]], regression, folder)


def clocks() -> Array:
    """CPU seconds, with those of finished commands, and wall seconds."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = time.process_time() + children.ru_utime + children.ru_stime
    return np.array([cpu, time.perf_counter()])


def execute(*arguments: str | Path) -> bool:
    """Whether the command converged."""
    result = subprocess.run([MERCER, *arguments, "--quiet"], stdout=subprocess.DEVNULL)
    if result.returncode != NOT_CONVERGED:
        result.check_returncode()
    return result.returncode == 0


def classes_of(table: Table, train: Frame) -> list[str]:
    return [] if table.regression else sorted(set(train.iloc[:, -1]))


def score(
    test: Frame, classes: list[str], predicted: Array, spent: Array, converged: bool = True
) -> Outcome:
    actual = test.iloc[:, -1].to_numpy()
    cpu, wall = spent
    if not classes:
        return Outcome(np.sqrt(np.mean((predicted - actual) ** 2)), None, cpu, wall, converged)
    areas = [roc_auc_score(actual == name, predicted[:, k]) for k, name in enumerate(classes)]
    loss = log_loss(actual, predicted, labels=classes)
    return Outcome(1 - float(np.mean(areas)), loss, cpu, wall, converged)


def run_mercer(table: Table, flags: list[str], threads: int) -> Outcome:
    """`fit` and then `predict`, as whole processes. `threads` is 0 for every core."""
    model, output = table.train.with_suffix(".model"), table.test.with_suffix(".predicted.csv")
    limit = ["--threads", str(threads)] if threads else []
    wanted = [] if table.regression else ["--proba"]
    start = clocks()
    converged = execute("fit", table.train, *flags, *table.task(), *limit, "-o", model)
    execute("predict", model, table.test, *wanted, *limit, "-o", output)
    spent = clocks() - start
    train, test = table.read()
    classes = classes_of(table, train)
    predicted = pd.read_csv(output)[[f"p_{name}" for name in classes] or "prediction"]
    return score(test, classes, predicted.to_numpy(), spent, converged)


def tree_inputs(train: Frame, test: Frame) -> list[Frame]:
    """Each frame without its target, and with its text as categories."""
    kinds = dict.fromkeys(train.iloc[:, :-1].select_dtypes(exclude="number"), "category")
    return [frame.iloc[:, :-1].astype(kinds) for frame in (train, test)]


def run_lightgbm(table: Table, tune: bool, threads: int) -> Outcome:
    """To fit and predict, with the data in memory."""
    train, test = table.read()
    classes = classes_of(table, train)
    targets = pd.Categorical(train.iloc[:, -1], classes).codes if classes else train.iloc[:, -1]
    inputs, queries = tree_inputs(train, test)
    method = trees.tuned if tune else trees.default
    start = clocks()
    predicted = method(inputs, np.asarray(targets, float), queries, len(classes), threads)
    return score(test, classes, predicted, clocks() - start)
