"""Seeded fitting problems, each held as raw arrays and as the command's flags."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.distance import cdist

RBF = "rbf(gamma=0.5)"
KERNELS = {
    RBF: lambda x, z: np.exp(-0.5 * cdist(x, z, "sqeuclidean")),
    "rbf(gamma=0.03)": lambda x, z: np.exp(-0.03 * cdist(x, z, "sqeuclidean")),
    "linear": lambda x, z: x @ z.T,
    "linear + linear": lambda x, z: 2 * x @ z.T,  # of low rank, but with no features
    "poly(degree=2, gamma=0.3)": lambda x, z: (0.3 * x @ z.T + 1) ** 2,
    "exponential(length=2)": lambda x, z: np.exp(-cdist(x, z) / 2),
    "2*laplacian(gamma=0.2) + linear": lambda x, z: (
        2 * np.exp(-0.2 * cdist(x, z, "cityblock")) + x @ z.T
    ),
}

CLASSIFIERS = {
    "hinge": {"loss": "hinge", "C": 3},
    "nu-svc": {"loss": "hinge", "nu": 0.45},
    "squared-hinge": {"loss": "squared-hinge", "C": 3},
    "logistic": {"loss": "logistic", "C": 3},
    "squared-classes": {"loss": "squared", "C": 3},
}
REGRESSORS = {
    "squared": {"loss": "squared", "C": 3},
    "epsilon": {"loss": "epsilon", "C": 3, "epsilon": 0.2},
    "nu-svr": {"loss": "epsilon", "C": 3, "nu": 0.4},
    "huber": {"loss": "huber", "C": 3, "delta": 0.3},
    "quantile": {"loss": "quantile", "C": 3, "quantile": 0.8},
}
METHODS = CLASSIFIERS | REGRESSORS | {"one-class": {"loss": "one-class", "nu": 0.2}}


@dataclass
class Problem:
    x: np.ndarray
    y: np.ndarray  # class numbers, or a column for each target
    weights: np.ndarray
    options: dict
    kernel: str = RBF
    intercept: bool = True
    class_weights: list = field(default_factory=list)

    @property
    def classifies(self):
        return self.y.ndim == 1

    def gram(self, rows=None):
        return KERNELS[self.kernel](self.x if rows is None else rows, self.x)

    def targets(self):
        return {"y": self.y} if self.classifies else {f"y{t}": y for t, y in enumerate(self.y.T)}

    def flags(self):
        flags = ["--kernel", self.kernel] + ["--task", "classify"] * self.classifies
        for name, value in self.options.items():
            flags += ["-C" if name == "C" else f"--{name}", value]
        if self.class_weights:
            listed = ",".join(f"{c}={weight}" for c, weight in enumerate(self.class_weights))
            flags += ["--class-weight", listed]
        return flags + ["--no-intercept"] * (not self.intercept)

    def fit(self, mercer, *flags, scale="none", **options):
        """Writes data.csv and the model, and returns the summary."""
        targets = self.targets()
        data = mercer.table(**columns(self.x), w=self.weights, **targets)
        flags += ("--target", ",".join(targets)) if targets else ()
        return mercer.fit(
            data, "--weights", "w", "--scale", scale, *self.flags(), *flags, **options
        )


def columns(x):
    return {f"x{j}": column for j, column in enumerate(x.T)}


def make_problem(method, rows=150, features=3, classes=2, targets=1, weighted=False, **fields):
    """A smooth function with noise, cut into classes where the method classifies."""
    random = np.random.default_rng([rows, features])
    x = random.normal(size=(rows, features))
    directions = random.normal(size=(features, targets)) / np.sqrt(features)
    y = 2 * np.sin(1.5 * x @ directions) + x[:, :1] + 0.5 * random.normal(size=(rows, targets)) + 5
    if method in CLASSIFIERS:
        y = np.digitize(y[:, 0], np.quantile(y, np.linspace(0.1, 1, classes + 1)[1:-1]))
    elif method == "one-class":
        y = y[:, :0]
    weights = random.choice([0, 0.5, 1, 2, 3.5], rows) if weighted else np.ones(rows)
    return Problem(x, y, weights, dict(METHODS[method]), **fields)


def outputs(mercer, x, *flags):
    """What a model says of new rows: the columns that a flag adds, or else its predictions."""
    table = mercer.csv("predict", "model", mercer.table("new.csv", **columns(x)), *flags)
    kept = [cells for name, cells in table.items() if name.startswith("prediction") != bool(flags)]
    return np.array(kept, dtype=float).T


def new_rows(problem, count=40):
    return np.random.default_rng(7).normal(size=(count, problem.x.shape[1]))


def sparse_text(x, labels):
    """LIBSVM text whose indices are spread out, so that it stays sparse."""
    entries = [" ".join(f"{50 * j + 1}:{row[j]}" for j in np.flatnonzero(row)) for row in x]
    return "".join(f"{label} {row}\n" for label, row in zip(labels, entries, strict=True))
