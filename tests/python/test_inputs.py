"""Layouts of arrays, and bad input."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import mercer

X = np.random.default_rng(0).integers(0, 4, (60, 5)).astype(float)
Y = X[:, 0] + X[:, 1] > 3


def wide_indices(values):
    matrix = sparse.csr_array(values)
    matrix.indices, matrix.indptr = np.int64(matrix.indices), np.int64(matrix.indptr)
    return matrix


def unsorted_halves(values):
    """Each cell as two entries, in falling order."""
    rows, width = values.shape
    indices = np.tile(np.arange(width)[::-1], 2 * rows)
    halves = np.tile(values[:, ::-1] / 2, 2).ravel()
    return sparse.csr_matrix((halves, indices, np.arange(rows + 1) * 2 * width))


def unaligned(values):
    records = np.zeros(values.shape, [("pad", "i1"), ("value", "f8")])
    records["value"] = values
    return records["value"]


IN_PLACE = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "float32": np.float32,
    "strided": lambda values: values.repeat(2, axis=1)[:, ::2],
    "reversed": lambda values: values[::-1, ::-1].copy()[::-1, ::-1],
    "frame": lambda values: pd.DataFrame(values).add_prefix("x"),
    "csr": sparse.csr_matrix,
    "csr float32": lambda values: sparse.csr_array(np.float32(values)),
    "csr int64": wide_indices,
}
COPIED = {
    "list": np.ndarray.tolist,
    "integers": np.uint8,
    "big-endian": lambda values: values.astype(">f8"),
    "unaligned": unaligned,
    "csc": sparse.csc_array,
    "unsorted": unsorted_halves,
}


@pytest.mark.parametrize("layout", IN_PLACE | COPIED)
def test_every_layout_gives_the_same_model(layout):
    given = (IN_PLACE | COPIED)[layout](X)
    expected = mercer.SVC(tol=1e-9).fit(X, Y).decision_function(X)
    assert_allclose(
        mercer.SVC(tol=1e-9).fit(given, Y).decision_function(given), expected, atol=1e-7
    )


@pytest.mark.parametrize("layout", IN_PLACE)
@pytest.mark.parametrize("kind", [mercer.KernelRidge, mercer.KernelRegressor])
def test_input_is_not_copied(kind, layout):
    values = np.random.default_rng(0).random((5000, 100))
    given, y = IN_PLACE[layout](values), values[:, 0].copy()
    kind(kernel="linear").fit(given, y)  # whatever is imported on first use is no copy
    tracemalloc.start()
    kind(kernel="linear").fit(given, y).predict(given)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 4


def test_the_callers_sparse_matrix_is_left_unsorted():
    given = unsorted_halves(X)
    mercer.SVC().fit(given, Y)
    assert_array_equal(given.indices, unsorted_halves(X).indices)


@pytest.mark.parametrize("labels", [[2**62, 2**62 + 1], [False, True], ["é", "z"], [-1.0, 3.0]])
def test_labels_round_trip(tmp_path, labels):
    y = np.array(labels)[Y.astype(int)]
    model = mercer.SVC(C=100, class_weight={labels[0]: 2}).fit(X, y)
    model.save(tmp_path / "model")
    assert model.predict(X).tolist() == y.tolist()
    assert mercer.load(tmp_path / "model").predict(X).tolist() == y.tolist()


def test_rows_of_weight_zero_keep_their_numbers():
    x = [[9], [0], [1], [3], [4]]
    model = mercer.SVC(kernel="linear", C=10).fit(x, [1, 0, 0, 1, 1], [0, 1, 1, 1, 1])
    assert model.support_.tolist() == [2, 3]
    assert_allclose(model.decision_function(x), [7, -2, -1, 1, 2])


def damaged(part, value):
    matrix = sparse.csr_matrix(X)
    getattr(matrix, part)[-1] = value
    return matrix


@pytest.mark.parametrize(
    ("estimator", "arguments", "error", "message"),
    [
        (mercer.SVC(C=-1), (X, Y), ValueError, "C must be above 0"),
        (mercer.SVC(C=np.nan), (X, Y), ValueError, "C cannot be NaN"),
        (mercer.SVC(C="1"), (X, Y), TypeError, "C cannot be '1'"),
        (mercer.NuSVC(nu=None), (X, Y), TypeError, "nu must be a number"),
        (mercer.SVC(max_iter=0), (X, Y), ValueError, "max_iter must be"),
        (mercer.SVC(kernel="rfb"), (X, Y), ValueError, "rfb"),
        (mercer.SVC(kernel=3), (X, Y), TypeError, "kernel must be"),
        (mercer.SVC(kernel="matern", gamma=2), (X, Y), ValueError, "gamma has no effect"),
        (mercer.SVC(gamma="wide"), (X, Y), ValueError, "gamma must be"),
        (mercer.SVC(kernel="precomputed"), (X, Y), ValueError, "a column for each row"),
        (mercer.SVC(), (np.where(X == 3, np.nan, X), Y), ValueError, "row 1, column 1 holds NaN"),
        (mercer.SVC(), (IN_PLACE["frame"](X).replace(3, np.nan), Y), ValueError, "NaN"),
        (mercer.SVC(), (X, Y[1:]), ValueError, "60 and 59"),
        (mercer.SVC(), (X, Y, -np.ones(60)), ValueError, "weight of row 1"),
        (mercer.SVC(), (X, np.array(["1", "1.0", "2"] * 20)), ValueError, "the same number"),
        (mercer.SVC(), (X, np.array(["a\0b", "a\0c"] * 30)), ValueError, "NUL"),
        (mercer.SVR(), (damaged("indptr", 10**6), Y), ValueError, "damaged"),
        (mercer.SVR(), (damaged("indices", 10**6), Y), ValueError, "indices of sparse row 60"),
        (mercer.KernelClassifier(C=1, lam=1), (X, Y), ValueError, "not both"),
        (mercer.KernelClassifier(scale="unit"), (X, Y), ValueError, "minmax"),
        (mercer.KernelClassifier(threads=-1), (X, Y), ValueError, "threads=-1"),
        (mercer.KernelRegressor(delta=2), (X, Y), ValueError, "delta has no meaning"),
        (mercer.KernelRegressor(lam=0, memory=1000), (X, Y), MemoryError, "memory"),
    ],
)
def test_bad_input_is_named_and_leaves_no_model(estimator, arguments, error, message):
    with pytest.raises(error, match=message):
        estimator.fit(*arguments)
    assert vars(estimator).keys() == estimator.get_params().keys()


def test_bad_files(tmp_path):
    with pytest.raises(OSError, match="absent"):
        mercer.load(tmp_path / "absent")
    mercer.SVC().fit(X, Y).save(path := tmp_path / "model")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="model"):
        mercer.load(path)
    with pytest.raises(ValueError, match="pickle"):
        mercer.SVC(kernel=np.inner).fit(X, Y).save(path)


def test_stopping_early_is_a_warning_at_the_callers_line(real):
    with pytest.warns(ConvergenceWarning, match="did not converge") as caught:
        model = mercer.SVC(max_iter=3).fit(*real("breast_cancer"))
    assert model.fit_status_ == 1
    assert caught[0].filename == __file__


def test_control_characters_in_messages_are_escaped():
    with pytest.raises(ValueError, match=r"\\x1b\[2J"):
        mercer.KernelClassifier(loss="\x1b[2J").fit(X, Y)
