"""mercer and its peers on an SVM problem. Each imports its own library, and no other's."""

import importlib
import os
import tempfile
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from bench import datasets, library
from bench.datasets import Array, Matrix, convert
from bench.svm_problems import TOLERANCE, Problem, groups, pair_table


@dataclass(frozen=True)
class Solution:
    coefficients: Matrix  # as kkt_gap takes them
    intercepts: Array | None = None


@dataclass(frozen=True)
class Variant:
    peer: str
    dense: bool
    cache_megabytes: int

    def __str__(self) -> str:
        return f"{self.peer} {'dense' if self.dense else 'CSR'} {self.cache_megabytes} MB"


class Mercer:
    def __init__(self, problem: Problem, **environment: str) -> None:
        os.environ.update(environment)  # before the library is loaded
        self.problem, self.data = problem, problem.load()
        self.classes = np.unique(self.data.train_targets)
        self.model: library.Model | None = None
        library.context()  # which loads the library, as an import does a peer's

    def fit(self) -> None:
        if self.model:
            self.model.close()
        problem = self.problem
        own = {"ties_to_first_class": True} if problem.classifies else {"epsilon": problem.epsilon}
        self.model = library.Model(
            self.data.train,
            self.data.train_targets,
            kernel=f"rbf(gamma={problem.gamma})",
            loss=problem.loss,
            C=problem.C,
            tolerance=TOLERANCE,
            **own,
        )

    def predict(self) -> Array:
        assert self.model
        values = self.model.predict(self.data.test)
        return self.classes[values.astype(int)] if self.problem.classifies else values

    def answer(self) -> Solution:
        assert self.model
        return Solution(self.model.coefficients(), self.model.intercepts())


class Estimator:
    """scikit-learn, which computes in float64, or its oneDAL extension on float32."""

    def __init__(self, problem: Problem, variant: Variant) -> None:
        onedal = variant.peer == "onedal"
        module = importlib.import_module("sklearnex.svm" if onedal else "sklearn.svm")
        dtype = np.float32 if onedal else np.float64
        data = problem.load()
        self.problem, self.targets = problem, data.train_targets
        self.train = convert(data.train, variant.dense, dtype)
        self.test = convert(data.test, variant.dense, dtype)
        self.model = module.SVC() if problem.classifies else module.SVR(epsilon=problem.epsilon)
        self.model.set_params(
            C=problem.C, gamma=problem.gamma, tol=TOLERANCE, cache_size=variant.cache_megabytes
        )

    def fit(self) -> None:
        self.model.fit(self.train, self.targets)

    def predict(self) -> Array:
        return np.asarray(self.model.predict(self.test))

    def answer(self) -> Solution:
        packed = convert(self.model.dual_coef_, dense=True)
        rows = np.asarray(self.model.support_, int)
        return unpack(self.problem, self.targets, np.unique(self.targets), rows, packed)


class Libsvm:
    def __init__(self, problem: Problem, variant: Variant) -> None:
        self.svm = importlib.import_module("libsvm.svm")
        self.problem, self.data = problem, problem.load()
        self.train = self.svm.svm_problem(self.data.train_targets, convert(self.data.train, False))
        self.test = self.svm.svm_problem(self.data.test_targets, convert(self.data.test, False))
        flags = [*libsvm_flags(problem), "-m", str(variant.cache_megabytes)]
        self.parameters = self.svm.svm_parameter(flags)
        self.svm.libsvm.svm_set_print_string_function(self.parameters.print_func)

    def fit(self) -> None:
        self.model = self.svm.toPyModel(self.svm.libsvm.svm_train(self.train, self.parameters))

    def predict(self) -> Array:
        rows = self.test.x[: self.test.l]
        return np.array([self.svm.libsvm.svm_predict(self.model, row) for row in rows])

    def answer(self) -> Solution:
        rows = np.array(self.model.get_sv_indices()) - 1
        packed = np.array(self.model.get_sv_coef()).T
        order = np.array(self.model.get_labels())
        return unpack(self.problem, self.data.train_targets, order, rows, packed)


class LibsvmPredictor(Libsvm):
    """LIBSVM with a ready model, so that it can race to predict even if its fit was stopped."""

    def __init__(self, problem: Problem, variant: Variant, solution: Solution) -> None:
        super().__init__(problem, variant)
        self.solution = solution
        with tempfile.NamedTemporaryFile("w") as file:
            file.write(libsvm_model_text(problem, self.data, solution))
            file.flush()
            self.model = self.svm.toPyModel(self.svm.libsvm.svm_load_model(file.name.encode()))

    def fit(self) -> None:
        """The model is fitted already."""

    def answer(self) -> Solution:
        return self.solution


def libsvm_flags(problem: Problem) -> list[str]:
    kind = "-s 0" if problem.classifies else f"-s 3 -p {problem.epsilon}"
    return f"{kind} -c {problem.C} -g {problem.gamma} -e {TOLERANCE} -q".split()


def unpack(problem: Problem, targets: Array, order: Array, rows: Any, packed: Array) -> Solution:
    """Reads LIBSVM's layout: a column for each support row, down the other classes in `order`."""
    functions = np.zeros(packed.shape, int)
    if problem.classifies:
        ranks = np.argsort(np.argsort(order))
        position = np.argmax(targets[rows] == order[:, None], axis=0)
        slots = np.arange(len(packed))[:, None]
        own, other = ranks[position], ranks[slots + (slots >= position)]
        functions = pair_table(len(order))[own, other]
        packed = abs(packed) * np.sign(own - other)
    entries = packed.ravel(), (np.tile(rows, len(packed)), functions.ravel())
    coefficients = sparse.csr_matrix(entries, (len(targets), functions.max() + 1))
    coefficients.eliminate_zeros()
    return Solution(coefficients)


def libsvm_model_text(problem: Problem, data: datasets.Dataset, solution: Solution) -> str:
    """LIBSVM's functions are positive for a pair's earlier class, and subtract their intercept."""
    assert solution.intercepts is not None
    sign = -1 if problem.classifies else 1
    points = convert(data.train, dense=False)
    lines, counts = [], []
    for rows, functions, _ in groups(problem, data.train_targets):
        own = sign * solution.coefficients[rows][:, functions].toarray()
        used = own.any(axis=1)
        counts.append(used.sum())
        for weights, point in zip(own[used], points[rows[used]], strict=True):
            cells = map("{}:{}".format, point.indices + 1, point.data)
            lines.append(" ".join([*map(str, weights), *cells]))
    header: dict[str, Any] = {
        "svm_type": ["c_svc" if problem.classifies else "epsilon_svr"],
        "kernel_type": ["rbf"],
        "gamma": [problem.gamma],
        "nr_class": [max(2, len(counts))],
        "total_sv": [len(lines)],
        "rho": -sign * solution.intercepts,
    }
    if problem.classifies:
        header |= {"label": np.unique(data.train_targets).astype(int), "nr_sv": counts}
    fields = [" ".join([key, *map(str, values)]) for key, values in header.items()]
    return "\n".join([*fields, "SV", *lines, ""])
