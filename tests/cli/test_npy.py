"""NumPy arrays, checked against NumPy's own writer."""

import gzip

import numpy as np
import pytest

ROWS = np.array([[0, 1, 0], [1, 3, 0], [4, 2, 1], [5, 7, 1]])
LINEAR = ["--kernel", "linear"]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", ">f4", ">f8", "i1", "i2", ">i4", "i8", "u1", "u2", "u4", "u8", "?"]
)
def test_every_type_in_either_order(mercer, dtype, order):
    kind = np.dtype(dtype).kind
    array = np.array({"f": ROWS / 4 - 1, "i": ROWS - 3}.get(kind, ROWS * 30), dtype, order=order)
    inputs = array.astype(float)[:, 1:]
    gram = mercer.matrix("gram", mercer.npy("a.npy", array), *LINEAR, "--ignore", 1)
    assert gram.tolist() == (inputs @ inputs.T).tolist()


def test_one_dimension_is_one_column(mercer):
    data = mercer.npy("a.npy", np.array([1.0, 3.0]))
    assert mercer.matrix("gram", data, *LINEAR).tolist() == [[1, 3], [3, 9]]


def test_a_compressed_single_row_in_fortran_order(mercer):
    row = np.arange(60000.0).reshape(1, -1) % 7
    twin = (mercer.folder / mercer.npy("a.npy", row)).read_bytes()
    assert b"False" in twin  # NumPy itself calls a single row C order
    data = mercer.write("packed", gzip.compress(twin.replace(b"False", b"True ", 1), 1))
    assert mercer.matrix("gram", data, *LINEAR).tolist() == (row @ row.T).tolist()


def test_ways_to_give_the_target_agree(mercer):
    assert mercer.fit(mercer.npy("whole.npy", ROWS * 1.0))["scale"] == "none"
    inputs = mercer.npy("x.npy", ROWS[:, :2])
    expected = mercer.scores(inputs).tolist()
    for data, *flags in [
        (mercer.write("packed", gzip.compress((mercer.folder / "whole.npy").read_bytes())),),
        (mercer.npy("first.npy", ROWS[:, [2, 0, 1]]), "--target", 1),
        (inputs, "--labels", mercer.npy("y.npy", ROWS[:, 2])),
        (inputs, "--labels", mercer.write("y.txt", "cat\ncat\ndog\ndog\n")),
        (inputs, "--labels", mercer.write("y.csv", "pet\ncat\ncat\ndog\ndog\n")),
    ]:
        mercer.fit(data, *flags)
        assert mercer.scores(inputs).tolist() == expected
        assert mercer.scores(data).tolist() == expected
        assert mercer.json("predict", "model", data, *flags)["accuracy"] == 1


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.where(ROWS == 2, np.nan, ROWS), "row 3, column 2"),
        (np.where(ROWS == 2, np.inf, ROWS).astype("f2"), "row 3, column 2"),
        (np.array([[1, 2], [3, np.nan]]), "row 2, column 2"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        (np.zeros((0, 2)), "no data"),
        (np.zeros(4), "--labels"),
        (np.zeros((2, 2), complex), "c16"),
        (np.array([["a", "b"]]), "U1"),
        (np.zeros(2, dtype="f4,i4"), "record"),
    ],
)
def test_unusable_arrays(mercer, array, cause):
    assert cause in mercer.error("fit", mercer.npy("a.npy", array), "-o", "model")


def test_labels_of_another_length(mercer):
    arguments = [mercer.npy("x.npy", ROWS), "--labels", mercer.npy("y.npy", [0, 1, 0])]
    assert "y.npy has 3 rows, but the data has 4" in mercer.error("fit", *arguments, "-o", "model")


def test_a_file_cut_short_anywhere_is_refused(mercer):
    whole = (mercer.folder / mercer.npy("a.npy", ROWS)).read_bytes()
    for length in range(6, len(whole), 17):
        message = mercer.error("fit", mercer.write("a.npy", whole[:length]), "-o", "model")
        assert "damaged" in message or "cut short" in message
