"""Exported C compiles without a warning, and answers as `mercer predict` does."""

import ctypes
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import export_cases as cases
import numpy as np
import pytest
from conftest import ROOT

COMPILERS = ["gcc", "clang-14"]
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-Wshadow", "-Wvla"]


def build(mercer, names, compiler="gcc"):
    """Exports the models of these names, and compiles them as one unit."""
    for name in names:
        mercer("export", name, "-o", f"{name}.c")
    mercer.write("all.c", "".join(f'#include "{name}.c"\n' for name in names))
    flags = [*STRICT, "-O2", "-shared", "-fPIC", "-o", f"{compiler}.so"]
    subprocess.run([compiler, *flags, "all.c", "-lm"], cwd=mercer.folder, check=True)
    library = ctypes.CDLL(mercer.folder / f"{compiler}.so")
    return [Exported(library, mercer.folder / f"{name}.c") for name in names]


class Exported:
    def __init__(self, library, source):
        def function(name, result):
            found = getattr(library, f"{source.stem}_{name}")
            found.restype = result
            return found

        self.predict_row = function("predict", ctypes.c_double)
        self.category = function("category", ctypes.c_double)
        self.column, self.label = (function(name, ctypes.c_char_p) for name in ("column", "class"))
        sizes = re.search(r"_SCORES = (\d+), \w+_CLASSES = (\d+)", source.read_text())
        self.scores, self.classes = map(int, sizes.groups())

    def predict(self, rows):
        """Values, scores and probabilities."""
        rows = np.array(rows, float)
        outputs = np.zeros((len(rows), self.scores)), np.zeros((len(rows), self.classes))
        values = [
            self.predict_row(*(each.ctypes for each in arrays))
            for arrays in zip(rows, *outputs, strict=True)
        ]
        np.testing.assert_equal([self.predict_row(row.ctypes, None, None) for row in rows], values)
        return values, *outputs

    def check(self, answers, rows):
        values, *rest = self.predict(rows)
        answers.check([self.label(int(v)).decode() if self.classes else v for v in values], *rest)

    def check_table(self, answers):
        def number(j, name, cell):
            text = name == "colour"
            return self.category(j, cell.encode()) if text else cases.as_number(name, cell)

        names = [self.column(j).decode() for j in range(len(cases.INPUTS))]
        columns = [
            [number(j, name, cell) for cell in cases.TESTING[name]] for j, name in enumerate(names)
        ]
        self.check(answers, np.transpose(columns).copy())


@pytest.fixture
def run(mercer):
    return lambda *words: mercer(*words).stdout


@pytest.mark.numeric
@pytest.mark.parametrize("kernel", cases.KERNELS)
def test_every_kernel_under_every_loss(mercer, run, kernel):
    assert len(cases.LOSSES) >= 9
    answers = [
        cases.fit_table(run, mercer.folder / loss, cases.flags_of(kernel, loss))
        for loss in cases.LOSSES
    ]
    for compiler in COMPILERS:
        for model, expected in zip(build(mercer, cases.LOSSES, compiler), answers, strict=True):
            model.check_table(expected)


@pytest.mark.parametrize("variant", cases.VARIANTS)
def test_every_part_of_a_model(mercer, run, variant):
    answers = cases.fit_table(run, mercer.folder / "model", cases.VARIANTS[variant].split())
    for compiler in COMPILERS:
        build(mercer, ["model"], compiler)[0].check_table(answers)


@pytest.mark.parametrize(("columns", "flags"), cases.SPARSE_CASES)
def test_sparse_models_stay_sparse(mercer, run, columns, flags):
    X = cases.draw_sparse(columns)
    answers = cases.fit_sparse(run, mercer.folder / "model", X, flags)
    for compiler in COMPILERS:
        build(mercer, ["model"], compiler)[0].check(answers, X)
    assert "--scale" in flags or (mercer.folder / "model.c").stat().st_size < 50_000


def test_the_exponential_is_exact_to_rounding(mercer):
    flags = "--kernel", "laplacian(1)", "--lambda", 0, "--no-intercept", "--scale", "none"
    mercer.fit(mercer.table(x=[0], y=[1]), *flags, "--task", "regress")
    x = np.append(np.linspace(0, 50, 2001), [1e3, 1e30, 1e300])
    values = build(mercer, ["model"])[0].predict(x[:, None])[0]
    assert values == pytest.approx(np.exp(-x), rel=0, abs=1e-14)
    assert (np.diff(values) <= 0).all()


def test_a_large_model_agrees_within_its_tolerance(mercer):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 3))
    y = X[:, 0] + random.normal(size=1500) > 0
    assert mercer.fit(mercer.npy("data.npy", np.column_stack([X, y])))["support"] > 500
    scores = build(mercer, ["model"])[0].predict(X[:200])[1][:, 0]
    assert scores == pytest.approx(mercer.scores(mercer.npy("x.npy", X[:200])), abs=1e-3)


HOSTILE = ['a"b\\', "*/ x /*", "??/", "line\nbreak", "%s%n$x${n}", "\x1b[2J", "é1‮", "@end"]


def test_names_stay_text(mercer):
    cells = {name: (HOSTILE * 3)[j:] + HOSTILE[:j] for j, name in enumerate(HOSTILE[:7])}
    mercer.fit(mercer.table(**cells, y=HOSTILE * 3), "--header", "--keep-case")
    for compiler in COMPILERS:
        [model] = build(mercer, ["model"], compiler)
        assert [model.column(j).decode() for j in range(7)] == HOSTILE[:7]
        assert [model.label(c).decode() for c in range(8)] == sorted(HOSTILE)
        assert [model.category(6, text.encode()) for text in sorted(HOSTILE)] == list(range(8))
    assert re.fullmatch(rb"[\n -~]*", (mercer.folder / "model.c").read_bytes())


def test_what_it_cannot_take_is_nan(mercer, run):
    cases.fit_table(run, mercer.folder / "table", ["--target", "flag"])
    mercer.fit(mercer.npy("x.npy", [[1, 2, 0], [2, 1, 1]]), "--kernel", "chi2", model="counts")
    table, counts = build(mercer, ["table", "counts"])
    assert [table.category(1, text) for text in (b"red", b" Red ", b"re", b"reds")] == [
        2,
        2,
        -1,
        -1,
    ]
    assert np.isnan(table.category(1, None))
    listed = re.search(r"(?s)marks\[\] = \{(.*?)\}", (ROOT / "cli/read/cell.c").read_text())
    marks = re.findall(r'"(.*?)"', listed[1])
    assert len(marks) > 9 and np.isnan([table.category(1, mark.encode()) for mark in marks]).all()
    assert table.category(0, b"1") == table.category(9, b"red") == np.inf
    assert table.column(4) is table.column(-1) is table.label(2) is counts.column(0) is None
    bad = [[np.inf, 0, 1, 19000], [1, 3, 1, 19000], [1, 0.5, 1, 19000], [1, -2, 1, 19000]]
    for outputs in table.predict(bad) + counts.predict([[np.nan, 1], [-1, 1], [np.inf, 1]]):
        assert np.isnan(outputs).all()
    _, scores, probabilities = table.predict([[1, 0, 1, 19000]])
    assert np.isfinite(scores).all() and np.isnan(probabilities).all()


def test_it_keeps_no_state_and_needs_only_libm(mercer, run):
    cases.fit_table(run, mercer.folder / "model", cases.VARIANTS["many pairs"].split())
    [model] = build(mercer, ["model"])
    subprocess.run(["gcc", "-c", "-fno-pic", "model.c"], cwd=mercer.folder, check=True)
    table = subprocess.check_output(["nm", "model.o"], cwd=mercer.folder, text=True)
    symbols = [line.split()[-2:] for line in table.splitlines()]
    assert {kind for kind, _ in symbols} == set("TtrU")
    plain = {
        "exp",
        "floor",
        "fmax",
        "fmin",
        "memcpy",
        "memset",
        "strcmp",
        "strspn",
        "__stack_chk_fail",
    }
    assert {name for kind, name in symbols if kind == "U"} <= plain
    rows = np.random.default_rng(0).integers(3, size=(4, 50, 4))
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(model.predict, rows)), list(map(model.predict, rows)))


def test_the_name(mercer, penguins):
    mercer.fit(penguins, "--target", "species")
    assert mercer.json("export", "model", "-o", "my-model 2.c") == {"name": "my_model_2"}
    assert "double model_predict(" in mercer("export", "model").stdout
    assert "double birds_predict(" in mercer("export", "model", "--name", "birds").stdout
    assert "--name" in mercer.error("export", "model", "-o", "2024.c", status=2)
    assert "letter first" in mercer.error("export", "model", "--name", "a(){}", status=2)
    assert "overwrite" in mercer.error("export", "model", "-o", "model", status=2)
    assert "mercer.onnx.export" in mercer.error("export", "model", "-o", "m.onnx", status=2)


def test_what_cannot_be_exported_is_refused_by_name(mercer):
    mercer.fit(mercer.write("k.csv", "2,1,0\n1,2,1\n"), "--kernel", "precomputed")
    assert "precomputed cannot be exported" in mercer.error("export", "model", "-o", "m.c")
    wide = mercer.write("wide.txt", "0 1:1\n1 900000:2\n")
    mercer.fit(wide, "--kernel", "periodic(3)")
    assert "periodic cannot be exported" in mercer.error("export", "model", "-o", "m.c")
    mercer.fit(wide, "--scale", "minmax")
    assert "KB of stack" in mercer.error("export", "model", "-o", "m.c")


def test_it_says_what_is_left_out(mercer, run):
    cases.fit_table(run, mercer.folder / "model", ["--intervals"])
    assert "without their intervals" in mercer("export", "model").stderr
    assert json.loads(mercer("export", "model", "-o", "m.c", "--json").stdout) == {"name": "m"}
