"""The ordinary jobs of the suite `everywhere`: their data, and each contender's estimator."""

import importlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench import datasets
from bench.datasets import Dataset

TOLERANCE = 1e-3  # of the SVM losses
LOGISTIC_TOLERANCE = 1e-4
TEST_ROWS = 3000


@dataclass(frozen=True)
class Generated:
    """Unit normal noise about a centre for each class. Two centres lie about `spread` apart."""

    rows: int
    columns: int
    classes: int
    spread: float

    def load(self) -> Dataset:
        random = np.random.default_rng(0)
        scale = self.spread / np.sqrt(2 * self.columns)
        centres = scale * random.standard_normal((self.classes, self.columns))
        labels = np.arange(self.rows + TEST_ROWS) % self.classes
        inputs = centres[labels] + random.standard_normal((len(labels), self.columns))
        n, targets = self.rows, labels.astype(float)
        return Dataset(inputs[:n], targets[:n], inputs[n:], targets[n:])


@dataclass(frozen=True)
class Public:
    name: str
    rows: int | None = None

    def load(self) -> Dataset:
        return datasets.load(self.name).cut(self.rows, TEST_ROWS)


@dataclass(frozen=True)
class Recipe:
    """An estimator by name, so that only the process that runs it imports its library."""

    label: str
    path: str
    parameters: dict[str, Any]

    @property
    def peer(self) -> str:
        return "onedal" if self.path.startswith("sklearnex") else "sklearn"

    def make(self) -> Any:
        module, name = self.path.rsplit(".", 1)
        return getattr(importlib.import_module(module), name)(**self.parameters)


@dataclass(frozen=True)
class Job:
    data: Generated | Public
    loss: str
    own: Recipe
    peers: list[Recipe] = field(default_factory=list)  # the likely fastest first
    one_row: bool = False  # whether it times the prediction of single rows, and not the fit

    @property
    def classifies(self) -> bool:
        return self.loss in ("hinge", "squared-hinge", "logistic")


def svm(data: Generated | Public, name: str, one_row: bool = False, **given: Any) -> Job:
    given["tol"] = TOLERANCE
    peers = [
        Recipe("scikit-learn", f"sklearn.svm.{name}", given | {"cache_size": 2000}),
        Recipe("oneDAL", f"sklearnex.svm.{name}", given),
    ]
    loss = "hinge" if name == "SVC" else "epsilon"
    if given.get("kernel") == "linear":
        own = {"loss": "hinge"} if name == "SVC" else {"epsilon": 0.1}
        own |= {"C": given["C"], "tol": TOLERANCE, "random_state": 0}
        peers = [Recipe("LIBLINEAR", f"sklearn.svm.Linear{name}", own), *peers[::-1]]
    return Job(data, loss, Recipe("mercer", f"mercer.{name}", given), peers, one_row)


def linear_classifier(loss: str, **given: Any) -> Recipe:
    return Recipe("mercer", "mercer.KernelClassifier", {"kernel": "linear", "loss": loss} | given)


def squared_hinge(data: Generated | Public, cost: float) -> Job:
    """LIBLINEAR's loss lacks mercer's factor of a half."""
    given = {"C": cost / 2, "tol": TOLERANCE, "random_state": 0}
    peers = [
        Recipe("LIBLINEAR", "sklearn.svm.LinearSVC", given | {"dual": dual})
        for dual in (False, True)
    ]
    own = linear_classifier("squared-hinge", C=cost, tol=TOLERANCE)
    return Job(data, "squared-hinge", own, peers)


def logistic(data: Generated | Public, cost: float, *solvers: str) -> Job:
    given = {"C": cost, "tol": LOGISTIC_TOLERANCE}
    peers = [
        Recipe(
            "LIBLINEAR" if solver == "liblinear" else f"LogisticRegression, {solver}",
            "sklearn.linear_model.LogisticRegression",
            given | {"solver": solver, "max_iter": 10_000},
        )
        for solver in ("lbfgs", "newton-cg", *solvers)
    ]
    return Job(data, "logistic", linear_classifier("logistic", **given), peers)


JOBS = {
    "logistic-100-classes": logistic(Generated(2000, 40, 100, 5), 1),
    "logistic-letter": logistic(Public("letter"), 1, "newton-cholesky"),
    "logistic-a9a": logistic(Public("a9a"), 1, "newton-cholesky", "liblinear"),
    "logistic-reuters": logistic(Public("reuters"), 10, "liblinear"),
    "squared-hinge-C=100": squared_hinge(Generated(3000, 10, 2, 2), 100),
    "squared-hinge-C=1000": squared_hinge(Generated(3000, 10, 2, 2), 1000),
    "squared-hinge-ijcnn1": squared_hinge(Public("ijcnn1"), 100),
    "300-classes": svm(Generated(900, 20, 300, 8), "SVC"),
    "26-small-classes": svm(Public("letter", 260), "SVC", C=10),
    "one-row-svmguide1": svm(Public("svmguide1"), "SVC", one_row=True),
    "one-row-california": svm(Public("california", 2000), "SVR", one_row=True),
    "100-rows-svmguide1": svm(Public("svmguide1", 100), "SVC"),
    "100-rows-generated": svm(Generated(100, 20, 2, 2), "SVC"),
    "500-rows-svmguide1": svm(Public("svmguide1", 500), "SVC"),
    "500-rows-generated": svm(Generated(500, 20, 2, 2), "SVC"),
    "linear-hinge-ijcnn1": svm(Public("ijcnn1"), "SVC", kernel="linear", C=1),
    "linear-hinge-generated": svm(Generated(20_000, 100, 2, 3), "SVC", kernel="linear", C=1),
    "linear-hinge-a9a": svm(Public("a9a"), "SVC", kernel="linear", C=1),
    "linear-epsilon-california": svm(Public("california"), "SVR", kernel="linear", C=1),
    "linear-epsilon-kin40k": svm(Public("kin40k"), "SVR", kernel="linear", C=1),
    "linear-hinge-reuters": svm(Public("reuters"), "SVC", kernel="linear", C=1),
    "linear-hinge-sector": svm(Public("sector"), "SVC", kernel="linear", C=1),
    "poly-ijcnn1": svm(Public("ijcnn1", 10_000), "SVC", kernel="poly", C=10),
    "poly-generated": svm(Generated(5000, 10, 2, 2), "SVC", kernel="poly", C=10),
    "large-C-svmguide1": svm(Public("svmguide1"), "SVC", C=1e4),
    "large-C-generated": svm(Generated(3000, 10, 2, 2), "SVC", C=1e4),
}
