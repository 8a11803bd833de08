"""ARFF is read as the same table in CSV, with the types that it declares."""

import gzip
import io
from datetime import datetime, timezone

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import arff

HEADER = """% Trees, with a comma
@RELATION 'some trees'

@attribute 'leaf length' NUMERIC % in cm
@Attribute "it's colour"\t{'pale, blue', red, 'it\\'s 5%'}
@attribute rings integer [0, 9]
@attribute kind{elm,ash}

@DATA
"""
DENSE = """1.5,red,3,ash
% a remark
0, 'pale, blue', 0, elm

?,"it's 5%",2,ash % another
2.5e-1\t?\t7\telm
-3,'it\\'s 5%',0,?
4,red,?,elm
"""
SPARSE = """{0 1.5, 1 red, 2 3, 3 ash}
{}
{0 ?,1 "it's 5%",2 2,3 ash}
{2 7, 0 .25, 1 ?}
-3,'it\\'s 5%',0,?
{ 0 4, 1 red, 2 ? }
"""
CSV = """leaf length,it's colour,rings,kind
1.5,red,3,ash
0,"pale, blue",0,elm
,it's 5%,2,ash
0.25,,7,elm
-3,it's 5%,0,
4,red,,elm
"""


def declare(*types):
    names = [f"x{j}" for j in range(len(types) - 1)] + ["y"]
    lines = [f"@attribute {name} {kind}\n" for name, kind in zip(names, types, strict=True)]
    return "@relation r\n" + "".join(lines) + "@data\n"


def model_of(mercer, name, content, *flags):
    mercer.fit(mercer.write(name, content), *flags)
    return (mercer.folder / "model").read_bytes()


@pytest.mark.parametrize("rows", [DENSE, SPARSE], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").rstrip().encode("utf-8-sig"),
        lambda text: ("% A long description.\n" * 5000 + text).encode(),
    ],
    ids=["plain", "gzip", "windows", "long-header"],
)
def test_the_model_is_that_of_the_csv(mercer, rows, save):
    expected = model_of(mercer, "data.csv", CSV)
    assert model_of(mercer, "data", save(HEADER + rows)) == expected
    assert model_of(mercer, "data", save(HEADER + rows), "--format", "arff") == expected
    assert list(mercer.scores("data")) == list(mercer.scores("data.csv"))


def test_other_commands_answer_as_for_the_csv(mercer):
    files = mercer.write("data.csv", CSV), mercer.write("data.arff", HEADER + SPARSE)
    mercer.fit("data.arff", "--target", "leaf length", "--categorical", "rings")
    for command in (
        ["evaluate", "model"],
        ["explain", "model"],
        ["compare", "--target", "1", "--kernel", "linear", "-C", "1,2", "--folds", "2"],
    ):
        expected, found = (mercer.json(*command, name) for name in files)
        assert {**found, "seconds": 0} == {**expected, "seconds": 0}


def test_values_are_those_that_scipy_reads(mercer):
    values = np.random.default_rng(0).normal(size=(20, 3)) * [1, 1e-7, 1e9]
    rows = "".join(",".join(map(repr, row)) + "\n" for row in values.tolist())
    text = declare("real", "numeric", "REAL") + rows
    found = mercer.matrix("gram", mercer.write("data", text), "--kernel", "linear", "--features")
    assert found.tolist() == [list(row) for row in arff.loadarff(io.StringIO(text))[0]]


def test_a_nominal_attribute_holds_categories_whatever_they_look_like(mercer):
    rows = "1,NA,a,0.5\n2,EU,A,1.5\n3,NA,a,2.5\n1,?,A,0.25\n"
    data = mercer.write("data", declare("{1,2,3,4}", "{NA,EU}", "{a,A}", "real") + rows)
    columns = mercer.fit(data)["columns"]
    assert [c["categories"] for c in columns] == [["1", "2", "3"], ["EU", "NA"], ["A", "a"]]
    twin = mercer.write("data.csv", "x0,x1,x2,y\n" + rows.replace("EU", "NA"))
    assert "filled in 1 missing cell " in mercer("predict", "model", twin).stderr


def test_a_nominal_target_is_classified_however_many_numbers_it_has(mercer):
    rows = "".join(f"{i / 7},{i % 25}\n" for i in range(100))
    nominal = "{" + ",".join(map(str, range(25))) + "}"
    data = mercer.write("data", declare("real", nominal) + rows)
    assert len(mercer.fit(data)["classes"]) == 25
    mercer("compare", data, "--kernel", "linear", "-C", 1, "--folds", 2, "-o", "best")
    assert mercer.json("inspect", "best")["task"] == "classify"
    assert mercer.fit(data, "--task", "regress")["task"] == "regress"
    assert mercer.fit(mercer.write("data", declare("real", "real") + rows))["task"] == "regress"


@pytest.mark.parametrize(
    ("pattern", "cell", "moment"),
    [
        ("", "2024-02-01T10:30:15", (2024, 2, 1, 10, 30, 15)),
        ("\"yyyy-MM-dd'T'HH:mm:ss\"", "2024-02-01T10:30:15", (2024, 2, 1, 10, 30, 15)),
        ("MM.dd.yyyy", "02.01.2024", (2024, 2, 1)),
        ("dd/MM/yy", "02/01/24", (2024, 1, 2)),
        ("yyyyMMdd", "20240201", (2024, 2, 1)),
        ("yyyy-MM", "2024-02", (2024, 2, 1)),
        ("'EEE, d MMM yyyy h:mm a Z'", "'Thu, 1 Feb 2024 1:30 PM +0100'", (2024, 2, 1, 12, 30)),
        ("'yyyy-MM-dd hh:mm a z'", "'2024-02-01 12:30 AM UTC'", (2024, 2, 1, 0, 30)),
        ("HH:mm:ss.SSS", "00:00:01.250", (1970, 1, 1, 0, 0, 1, 250000)),
    ],
)
def test_dates_follow_their_pattern(mercer, pattern, cell, moment):
    data = mercer.write("data", declare(f"date {pattern}") + cell + "\n")
    days = datetime(*moment, tzinfo=timezone.utc).timestamp() / 86400
    assert_allclose(mercer.matrix("gram", data, "--kernel", "linear", "--features"), days, 1e-14)


def test_a_weight_in_braces_is_the_row_s_weight(mercer):
    expected = model_of(mercer, "csv", "x0,y,w\n1,.5,1\n0,2,2.5\n3,1,3\n", "--weights", "w")
    text = declare("real", "real") + "1,.5\n{1 2}, {2.5}\n3,1,{3}\n"
    assert model_of(mercer, "data", text) == expected
    both = mercer.write("both", declare("real", "real", "real") + "1,2,3,{2}\n")
    assert "leave out --weights" in mercer.error("fit", both, "-o", "m", "--weights", 1)


def test_a_long_file_is_predicted_in_batches(mercer):
    mercer.fit(mercer.write("data.csv", CSV))
    expected = np.tile(mercer.scores("data.csv"), 4000)
    text = HEADER + (SPARSE + DENSE) * 2000 + "% the end\n" * 20000
    found = mercer.scores(mercer.write("long", gzip.compress(text.encode())), "--memory", "16M")
    assert_allclose(found, expected, atol=1e-3)
    late = mercer.write("late", text + "1,green,1,ash\n")
    error = mercer.error("predict", "model", late, "--memory", "16M", "-o", "out")
    assert f"line {text.count(chr(10)) + 1}," in error


TWO = declare("real", "{a,b}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TWO + "1,a\n2\n", "line 6: the row has 1 value, but 2 attributes"),
        (TWO + "1,a,3\n", "line 5: the row has 3 values"),
        (TWO + "1,,a\n", "line 5: expected a value, or ? for a missing one"),
        (TWO + "1,c\n", "line 5, column 'y': 'c' is not among the values"),
        (TWO + "1,a\nten,b\n", "line 6, column 'x0': 'ten' is not a plain finite number"),
        (TWO + "1,'a\n2,b'\n", "line 5: a quote is not closed"),
        (TWO + "{2 1}\n", "line 5: '2' is not an index from 0 to 1"),
        (TWO + "{0 1, 0 2}\n", "repeated"),
        (TWO + "{0 1\n", "line 5: expected an index or }"),
        (TWO + "1,a,{-1}\n", "line 5: only a weight"),
        (TWO + "% nothing\n", "no data rows"),
        (TWO.replace("@data\n", ""), "no @data line"),
        (TWO.replace("@data\n", "1,a\n"), "line 4: expected @relation, @attribute or @data"),
        (declare("string", "real") + "{1 2}\n", "line 5: the row leaves out column 'x0'"),
        (declare("relational", "real"), "line 2: a relational attribute"),
        (declare("size real", "real"), "line 2: expected numeric"),
        (declare("{a,b", "real"), "line 2: expected a nominal value or }"),
        (declare("date yyyy-MM-dd", "real") + "2023-02-30,1\n", "pattern, yyyy-MM-dd"),
    ],
)
def test_a_fault_is_named_with_its_line(mercer, text, cause):
    assert cause in mercer.error("fit", mercer.write("data", text), "-o", "model")


def test_flags_about_layout_are_refused(mercer):
    data = mercer.write("data", HEADER + DENSE)
    for flags in (["--separator", ";"], ["--no-header"], ["--decimal", "comma"]):
        assert "which is ARFF" in mercer.error("fit", data, "-o", "model", *flags, status=2)
