"""Models for the tests of export, and what `mercer predict` answers for them."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

SOURCE = Path(__file__).resolve().parents[2] / "src"
# A kernel or a loss that is added to its table is tested here at once.
KINDS = re.findall(r"(?m)^KIND\((\w+)\)", (SOURCE / "kernel/kinds/table.h").read_text())
LOSSES = re.findall(r"(?m)^LOSS\((\w+)\)", (SOURCE / "loss/table.h").read_text())
ARGUMENTS = {
    "constant": "(2)",
    "poly": "(3, gamma=0.2)",
    "periodic": "(period=7, length=3)",
    "sigmoid": "(0.01)",
    "chi2": "(0.5)",
    "nngp": "(depth=3, bias=0.5)",
    "ntk": "(depth=2, bias=0.1)",
    "monomials": "(2)",
    "legendre": "(4, on=[size])",
    "fourier": "(3, period=5, decay=1, on=[day])",
    "rff": "(30)",
    "relu": "(30)",
}
KERNELS = [kind + ARGUMENTS.get(kind, "") for kind in KINDS if kind != "precomputed"]
LOSS_FLAGS = {
    "hinge": ["--target", "kind", "--probability"],
    "squared_hinge": ["--target", "flag"],
    "logistic": ["--target", "kind"],
    "one_class": [],
}
# Each is fitted with the flags after its name, to the target "amount" unless they name another.
VARIANTS = {
    "auto": "--kernel auto",
    "auto classes": "--kernel auto --target kind",
    "rank": "--scale rank --kernel laplacian",
    "unscaled": "--scale none --kernel rbf(length=3)+0.1*exponential(length=40)",
    "learned scales": "--kernel matern(scale=learn) -C learn",
    "matrix": "--kernel exponential(on=[size,weight],matrix=[[1,2],[0,1],[3,0]],scale=[2,0])",
    "dropped column": "--kernel rbf(scale=[1,0,2,0.5])",
    "sum of products": "--kernel 2*(rbf+linear(on=[day]))*laplacian(on=[colour])+constant+nngp",
    "maps in a sum": "--kernel rff(9)+monomials(2,bias=0)*rq+periodic(2,on=[size]) "
    "--scale standard",
    "only constants": "--kernel 2*constant(3)",
    "transforms": "--kernel monomials(2)|scale(0.5)|rotate(3)|first(3)|matrix([[1,2,3],[0,1,0]])",
    "first": "--kernel legendre(9,on=[size])|first(4)|scale(1,2,3,4) --scale minmax",
    "linear map": "--kernel linear|first(2)",
    "constant map": "--kernel constant(2)|scale(3)",
    "indefinite poly": "--kernel poly(2,gamma=0.1,coef0=-0.1) --loss epsilon",
    "large poly": "--kernel poly(7,gamma=0.05)",
    **{f"matern {nu}": f"--kernel matern({nu})" for nu in (0.3, 0.5, 1, 2.5, 7.3)},
    "interpolant": "--kernel exponential --lambda 0",
    "more missing marks": "--missing=2,blue,19000",
    "centres": "--centers 12",
    "no support": "--loss epsilon --epsilon 1000",
    "targets": "--target amount,count --loss poisson",
    "votes": "--target kind",
    "many pairs": "--target grade --probability",
    "against the rest": "--target kind --loss squared --probability",
    "calibrated": "--target flag --probability",
    "weighted": "--target flag --probability --class-weight balanced",
    "score threshold": "--target flag --threshold 0.4",
    "probability threshold": "--target flag --loss logistic --threshold f1 --positive no",
}
TARGETS = ["amount", "count", "kind", "flag", "grade"]
INPUTS = ["size", "colour", "weight", "day"]


def draw_table(rows, seed):
    """Cells as text, by column. Each input has gaps, and some colours occur only from seed 1."""
    random = np.random.default_rng(seed)
    size, weight = random.uniform(0, 3, rows), random.lognormal(size=rows).clip(0.2, 4)
    colour, day = random.integers(3 + seed, size=rows), random.integers(19000, 19060, rows)
    signal = size + np.sin(weight) + colour / 2 + (day - 19000) / 40 + random.normal(0, 0.3, rows)
    order = signal.argsort().argsort() / rows
    table = {
        "size": size,
        "colour": np.array(["red", "Grün", "blue", "mauve"])[colour],
        "weight": weight,
        "day": day.astype("datetime64[D]"),
        "amount": signal.clip(0),
        "count": random.poisson(signal.clip(0)),
        "kind": np.array(["low", "mid", "high"])[(3 * order**1.5).astype(int)],
        "flag": np.where(order > 0.7, "yes", "no"),
        "grade": (12 * order).astype(int) + 5,
    }
    table = {name: [str(cell) for cell in cells] for name, cells in table.items()}
    for name in INPUTS:
        for row, mark in zip(random.integers(rows, size=3), ["", "NA", "?"], strict=True):
            table[name][row] = mark
    table["size"][5], table["day"][6] = "2.0", str(np.datetime64(19000, "D"))
    return table


TRAINING = draw_table(72, 0)
# Training rows meet a kernel at its cusp.
TESTING = {name: draw_table(25, 1)[name] + TRAINING[name][:10] for name in INPUTS}
TESTING["colour"][1:4] = ["RED", "Red", "grün"]


def as_number(name, cell):
    if cell in ("", "NA", "?"):
        return np.nan
    return float(np.datetime64(cell).astype(int)) if name == "day" else float(cell)


def flags_of(kernel, loss):
    scale = "minmax" if kernel.startswith("chi2") else "standard"
    named = ["--kernel", kernel, "--loss", loss.replace("_", "-"), "--scale", scale]
    return named + LOSS_FLAGS.get(loss, ["--target", "amount"])


@dataclass
class Answers:
    predictions: list
    scores: np.ndarray
    probabilities: np.ndarray  # with no columns if the model has none

    def check(self, predictions, scores, probabilities=None):
        """So few support vectors are summed in float64, so only rounding tells the two apart."""
        error = 1e-9 * max(1, np.abs(self.scores).max())
        np.testing.assert_allclose(scores, self.scores, rtol=0, atol=error)
        if self.probabilities.size:
            np.testing.assert_allclose(probabilities, self.probabilities, rtol=0, atol=10 * error)
        if isinstance(predictions[0], float):
            np.testing.assert_allclose(predictions, np.float64(self.predictions), 1e-8, error)
        else:
            assert list(map(str, predictions)) == self.predictions


def answers_of(run, model, data):
    """`run` takes the command's arguments, and returns what it printed."""
    flags = ["--scores", *(["--proba"] if b'"probability":"true"' in model.read_bytes() else [])]
    header, *rows = csv.reader(io.StringIO(run("predict", model, data, *flags)))
    cells = np.array(rows)
    scores, chances = ([name.startswith(start) for name in header] for start in ("score", "p_"))
    return Answers(list(cells[:, 0]), np.float64(cells[:, scores]), np.float64(cells[:, chances]))


def write_table(path, table):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([table, *zip(*table.values(), strict=True)])
    return path


def fit_table(run, model, flags):
    """Writes `model`, and returns its answers for TESTING."""
    if "--target" not in flags and "one-class" not in flags:
        flags = [*flags, "--target", "amount"]
    targets = flags[flags.index("--target") + 1].split(",") if "--target" in flags else []
    training = {name: TRAINING[name] for name in INPUTS + targets}
    run("fit", write_table(model.with_name("train.csv"), training), "-o", model, *flags)
    return answers_of(run, model, write_table(model.with_name("test.csv"), TESTING))


def draw_sparse(columns, rows=60):
    """Rows with a few entries each. Some in the second half lie in columns that the first lacks."""
    random = np.random.default_rng(0)
    used = np.append(random.choice(columns - 1, 59, replace=False), columns - 1)
    X = np.zeros((rows, columns))
    for i, row in enumerate(X):
        row[random.choice(used[10 * (i < rows // 2) :], 5, replace=False)] = random.uniform(1, 2, 5)
    X[0, -1] = 1
    return X


def fit_sparse(run, model, X, flags):
    """Fits the first half of the rows as LIBSVM text, and returns the answers for them all."""
    lines = [
        f"{i % 3} " + " ".join(f"{j + 1}:{float(row[j])!r}" for j in np.flatnonzero(row)) + "\n"
        for i, row in enumerate(X)
    ]
    model.with_name("train.txt").write_text("".join(lines[: len(X) // 2]))
    model.with_name("test.txt").write_text("".join(lines))
    run("fit", model.with_name("train.txt"), "-o", model, *flags.split())
    return answers_of(run, model, model.with_name("test.txt"))


# The wide ones keep only the columns that occur.
SPARSE_CASES = [
    (200, "--kernel rbf+exponential+laplacian*chi2+tanimoto+ntk"),
    (200, "--kernel periodic(3) --scale standard"),
    (200, "--kernel linear --scale rank"),
    (140_000, "--kernel exponential+rbf(on=[140000,7],gamma=1)+relu(5)"),
    (140_000, "--kernel linear"),
    (140_000, "--kernel rbf --scale minmax"),
]
