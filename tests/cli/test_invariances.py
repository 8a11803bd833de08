"""Changes to a problem, or to the machine, that must leave the fitted function as it is."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import METHODS, columns, make_problem, new_rows, outputs, sparse_text

pytestmark = pytest.mark.numeric

TIGHT = ("--tol", 1e-9)
each_method = pytest.mark.parametrize("method", METHODS)


def scores(mercer, problem, rows, **options):
    problem.fit(mercer, *TIGHT, **options)
    return outputs(mercer, rows, "--scores")


def take(problem, rows):
    return replace(problem, x=problem.x[rows], y=problem.y[rows], weights=problem.weights[rows])


@each_method
def test_shift_and_row_order(mercer, method):
    problem = make_problem(method, 120, classes=3, weighted=True)
    rows = new_rows(problem)
    expected = scores(mercer, problem, rows)
    shifted = replace(problem, x=problem.x + [1e6, -30, 0])
    assert_allclose(scores(mercer, shifted, rows + [1e6, -30, 0]), expected, atol=1e-6)
    shuffled = take(problem, np.random.default_rng(1).permutation(120))
    assert_allclose(scores(mercer, shuffled, rows), expected, atol=1e-6)


@each_method
def test_weights_equal_copies_in_scaling_and_widths_too(mercer, method):
    problem = make_problem(method, 80, classes=3, kernel="rbf")
    problem.weights = np.random.default_rng(2).integers(0, 4, 80)
    copies = take(problem, np.repeat(range(80), problem.weights))
    copies.weights = np.ones(len(copies.x))
    rows = new_rows(problem)
    for scale in ("standard", "minmax", "rank"):
        found = [scores(mercer, each, rows, scale=scale) for each in (problem, copies)]
        assert_allclose(*found, atol=1e-6)


@pytest.mark.parametrize("method", ["hinge", "nu-svc", "logistic", "squared-classes"])
def test_class_names_only_order_the_columns(mercer, method):
    problem = make_problem(method, classes=4)
    rows = new_rows(problem)
    expected = scores(mercer, problem, rows)
    for names, order in [(["d", "B", "a", "C"], [1, 3, 2, 0]), ([10, 9, -1, 2.5], [2, 3, 1, 0])]:
        renamed = replace(problem, y=np.take(names, problem.y))
        assert_allclose(scores(mercer, renamed, rows), expected[:, order], atol=1e-6)


@each_method
def test_dense_sparse_and_precomputed_agree(mercer, method):
    problem = make_problem(method, 130, 6)
    rows = new_rows(problem)
    for x in (problem.x, rows):
        x[abs(x) < 0.7] = 0
    expected = scores(mercer, problem, rows)[:, 0]

    labels = problem.y.ravel() if problem.y.size else [1] * 130
    mercer.fit(mercer.write("a.svm", sparse_text(problem.x, labels)), *problem.flags(), *TIGHT)
    found = mercer.scores(mercer.write("b.svm", sparse_text(rows, [1] * len(rows))))
    assert_allclose(found, expected, atol=1e-6)

    precomputed = replace(problem, x=problem.gram(), kernel="precomputed")
    assert_allclose(scores(mercer, precomputed, problem.gram(rows))[:, 0], expected, atol=1e-6)


@pytest.mark.parametrize("method", ["hinge", "epsilon", "squared"])
def test_a_kernel_equals_its_explicit_map(mercer, method):
    problem = make_problem(method, 60, kernel="poly(degree=2, gamma=0.3)")
    rows = new_rows(problem)
    mapped = replace(problem, kernel=problem.kernel + " | rotate(seed=3)")
    assert_allclose(scores(mercer, mapped, rows), scores(mercer, problem, rows), atol=1e-6)


@pytest.mark.parametrize("isa", ["avx512", "avx2", "neon"])
@pytest.mark.parametrize("method", ["hinge", "nu-svr", "squared"])
def test_instruction_sets_agree(mercer, monkeypatch, method, isa):
    problem = make_problem(method, 301, 13, classes=3, kernel="rbf(gamma=0.03)")
    found = []
    for name in (isa, "plain"):
        monkeypatch.setenv("MERCER_ISA", name)
        probe = mercer("gram", mercer.table(x=[0.5]), "--kernel", "linear", status=None)
        if "this processor" in probe.stderr:
            pytest.skip(f"this processor has no {name}")
        problem.fit(mercer)
        found.append(outputs(mercer, problem.x, "--scores"))
    assert_allclose(*found, atol=1e-2)


@pytest.mark.parametrize("method", ["hinge", "squared-hinge", "epsilon", "one-class"])
def test_threads_do_not_change_one_bit_of_a_support_vector_model(mercer, method):
    problem = make_problem(method, 1500, classes=3 if method == "hinge" else 2)
    for threads in (1, 3):
        problem.fit(mercer, "--threads", threads, model=f"model{threads}")
    assert (mercer.folder / "model1").read_bytes() == (mercer.folder / "model3").read_bytes()


@pytest.mark.parametrize("kernel", ["rbf", "linear", "matern(nu=0.8) * poly", "rff(features=50)"])
@pytest.mark.parametrize("method", ["hinge", "squared"])
def test_batch_and_threads_do_not_change_one_bit_of_a_prediction(mercer, method, kernel):
    problem = make_problem(method, 300, 13, classes=3, kernel=kernel)
    problem.fit(mercer, scale="standard")
    rows = new_rows(problem, 700)

    def lines(part, threads):
        data = mercer.table("new.csv", **columns(rows[part]))
        return mercer("predict", "model", data, "--scores", "--threads", threads).stdout.split()[1:]

    whole = lines(slice(None), 1)
    for part in (slice(None), slice(699, None), slice(5, 42)):
        assert lines(part, 3) == whole[part]


@pytest.mark.parametrize(("features", "density"), [(120, 0.1), (3000, 0.02)], ids=["ones", "words"])
def test_a_sparse_prediction_does_not_depend_on_its_neighbours(mercer, features, density):
    """Binary rows are counted, unless a row beside them is not binary. Words are indexed."""
    random = np.random.default_rng(features)
    x = (random.random((1200, features)) < density).astype(float)
    (mercer.folder / "train.svm").write_text(sparse_text(x, x[:, :40].sum(axis=1) % 3))
    mercer("fit", "train.svm", "--kernel", "rbf(gamma=0.05)", "--task", "classify", "-o", "model")
    rows = x[:100].copy()
    rows[80] *= 0.3

    def lines(part):
        (mercer.folder / "new.svm").write_text(sparse_text(rows[part], np.zeros(100)[part]))
        return mercer("predict", "model", "new.svm", "--scores").stdout.split()[1:]

    whole = lines(slice(None))
    assert len(set(whole)) > 90
    for part in (slice(70, 71), slice(60, 80), slice(30, 90)):
        assert lines(part) == whole[part]
