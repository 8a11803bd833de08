"""--missing gives the model of empty cells, and the model remembers the spellings."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors import safe_open
from safetensors.numpy import load_file

FLAG = "--missing=-,-200"


def make_text(marks, rows=60, words=True):
    """A table whose gaps, in the inputs and the target, take the marks in turn."""
    random = np.random.default_rng(0)
    cells = random.normal(size=(rows, 4)).round(4).astype(str).astype(object)
    if words:
        cells[:, 1] = random.choice(["red", "blue"], rows)
    gaps = random.random(cells.shape) < 0.12
    gaps[gaps.all(axis=1)] = False
    cells[gaps] = np.resize(marks, gaps.sum())
    return "a,b,c,y\n" + "".join(",".join(row) + "\n" for row in cells)


def check_same_model(mercer, marked, empty, *flags):
    summary = mercer.fit(mercer.write("marked", marked), FLAG, *flags)
    expected = mercer.fit(mercer.write("empty", empty), *flags, model="plain")
    assert (summary["missing"], expected["missing"]) == (["-", "-200"], None)
    assert summary["columns"] == expected["columns"]
    tensors = load_file(mercer.folder / "model")
    for name, values in load_file(mercer.folder / "plain").items():
        assert_array_equal(tensors[name], values)


@pytest.fixture
def fitted(mercer):
    check_same_model(mercer, make_text(["-", "-200", "-200.0", "NA"]), make_text([""]))
    return mercer


def test_a_large_table_of_numbers_gives_the_model_of_empty_cells(mercer):
    marked, empty = (make_text(marks, 12000, False) for marks in (["-", "-200", "-2e2"], [""]))
    assert len(empty) > 1 << 18
    check_same_model(mercer, marked, empty, "--kernel", "linear")


def test_a_number_is_matched_under_a_decimal_comma(mercer):
    texts = (make_text([mark]).replace(",", ";").replace(".", ",") for mark in ("-200.0", ""))
    marked, empty = texts
    check_same_model(mercer, marked.replace("-200,0;", "-200;"), empty)


def test_the_model_needs_no_flag_to_read_new_rows(fitted):
    assert fitted.predict("marked") == fitted.predict("empty", model="plain")
    for command in "evaluate", "explain":
        found = fitted.json(command, "model", "marked")
        assert {**found, "seconds": 0} == {**fitted.json(command, "plain", "empty"), "seconds": 0}
    rows = fitted.write("new", "a,b,c\n-,gap,-200\n,,\n")
    copied = fitted.csv("predict", "model", rows, "--missing", "gap", "--id", "a,c")
    assert copied["prediction"][0] == copied["prediction"][1]
    assert copied["c"] == ["-200", ""]


def test_the_spellings_are_shown_and_need_a_newer_format(fitted):
    assert "missing    -, -200\n" in fitted("inspect", "model").stdout
    with safe_open(fitted.folder / "model", "numpy") as model:
        assert model.metadata()["format_version"] == "5"
        assert json.loads(model.metadata()["missing"]) == ["-", "-200"]
    with safe_open(fitted.folder / "plain", "numpy") as model:
        assert model.metadata()["format_version"] == "1"


def test_compare_saves_them_too(mercer):
    data = mercer.write("data", make_text(["-", "-200"]))
    mercer("compare", data, "--missing", "-", "--missing", "-200", "--kernel", "rbf", "-o", "m")
    assert mercer.json("inspect", "m")["missing"] == ["-", "-200"]


def test_the_library_applies_them_to_an_array_but_refuses_sparse_rows(mercer):
    data = mercer.write("data", "1,2,.5\n-99.9,4,1.5\n3,-99.9,2.5\n8,0,1\n")
    mercer.fit(data, "--missing=-99.9")
    filled = mercer.values(mercer.npy("filled.npy", np.array([[4.0, 2]])))
    for kind in np.float64, np.float32:
        marked = mercer.npy("marked.npy", np.full((1, 2), -99.9, kind))
        assert_allclose(mercer.values(marked), filled)
    assert "dense" in mercer.error("predict", "model", mercer.write("rows", "1 1:-99.9 2:1\n"))
    assert "--missing does not apply" in mercer.error("fit", "rows", "-o", "m", FLAG, status=2)


def test_a_date_is_not_matched_by_its_count_of_days(mercer):
    data = mercer.write("data", "day,y\n1969-06-15,.5\n1970-01-01,2\n-200,1\n")
    mercer.fit(data, FLAG)
    assert load_file(mercer.folder / "model")["columns.fills"] == [-100]
    assert len(set(mercer.predict(data))) == 3


def test_the_error_for_a_dash_names_the_flag(fitted):
    data = fitted.write("dashes", make_text(["-"]))
    assert "--missing" in fitted.error("fit", data, "-o", "m")
    assert "--missing" in fitted.error("predict", "plain", data)


@pytest.mark.parametrize(
    ("values", "noted"),
    [
        ([*range(20), -200, -200, -200], "-200"),
        ([*range(20), 9999, 9999, 9999], "9999"),
        ([*range(9000), *[-99999] * 30], "-99999"),
        ([*range(20), -200], None),
        ([0, 1, 2, 1000] * 5, None),
        ([2**k for k in range(9)] * 3, None),
    ],
)
@pytest.mark.parametrize("target", ["a", "b"])
def test_a_far_and_repeated_value_draws_a_note(mercer, values, noted, target):
    data = mercer.table(a=values, b=np.arange(len(values)) / 3)
    fit = ("fit", data, "-o", "m", "--kernel", "linear", "--task", "regress", "--target", target)
    advice = re.findall(r"--missing=\S+", mercer(*fit).stderr)
    assert advice == ([f"--missing={noted}"] if noted else [])
    assert "--missing" not in mercer(*fit, *advice).stderr
