"""predict gives a row for each row of its data, or says why not. fit says what it skips."""

import pytest

TRAIN = "x,rule,y\n1,sum,0.5\n2,product,1.5\n4,sum,2.5\n5,product,3.5\n"


@pytest.fixture
def fitted(mercer):
    mercer.fit(mercer.write("train.csv", TRAIN))
    return mercer


def test_a_known_category_is_not_a_total(fitted):
    rows = "x,rule,y\n2,product,1\n5,product,1\n3,product,1\n1,sum,1\n"
    data = fitted.write("new.csv", rows)
    found = fitted("predict", "model", data)
    assert len(found.stdout.split()) == 1 + 4 and "total" not in found.stderr
    assert fitted.values(data)[-1] == fitted.values("train.csv")[0]
    assert len(fitted.matrix("gram", "train.csv", data, "--target", "y")) == 4


def test_a_row_that_may_be_totals_is_predicted(fitted):
    data = fitted.write("new.csv", "firm,x,rule\nShell,2,sum\nEni,3,sum\nTotal,1,sum\n")
    assert fitted.values(data)[2] == fitted.values("train.csv")[0]
    assert "line 4 is read as data" in fitted("predict", "model", data, "--quiet").stderr
    assert len(fitted.matrix("gram", "train.csv", data, "--target", "y")) == 3


def test_totals_that_cannot_be_data_are_an_error(fitted):
    message = fitted.error("predict", "model", fitted.write("new.csv", TRAIN + "Total,,8\n"))
    assert "a row of totals; if so, delete it" in message and "line 6, column 'x'" in message


@pytest.mark.parametrize("header", ["x,rule\n", "Title,\n,\nx,rule\n", ""])
def test_bare_separators_are_missing_cells(fitted, header):
    data = fitted.write("new.csv", header + ",\n1,sum\n,\n2,product\n,\n")
    spelt = fitted.write("spelt.csv", "x,rule\nNA,NA\n1,sum\nNA,NA\n2,product\nNA,NA\n")
    assert fitted.predict(data) == fitted.predict(spelt)
    assert "only separators" in fitted("predict", "model", data, "--quiet").stderr


def test_a_blank_line_in_a_lone_column_draws_a_warning(mercer):
    mercer.fit(mercer.table(x=[1, 2, 6], y=[0.5, 1.5, 2.5]))
    data = mercer.write("new.csv", "x\n1\n\n2\n")
    assert "blank lines, from line 3" in mercer("predict", "model", data, "--quiet").stderr


def test_a_blank_line_in_libsvm_text_without_labels_draws_a_warning(mercer):
    labelled = mercer.write("train", "0.5 1:1\n\n1.5 2:1\n")
    mercer.fit(labelled)
    assert mercer("predict", "model", labelled, "--quiet").stderr == ""
    data = mercer.write("new", "1:1\n\n2:1\n")
    assert "blank lines, from line 2" in mercer("predict", "model", data, "--quiet").stderr


def test_a_level_such_as_5_or_more_is_not_taken_for_a_header(mercer):
    rows = "5+,low,a\n2,low,b\n3,high,b\n5+,high,a\n2,high,b\n5+,low,a\n4,low,b\n5+,high,a\n"
    assert mercer.fit(mercer.write("train.csv", rows))["rows"] == 8
    for first in "5+", "6+":
        assert len(mercer.predict(mercer.write("new.csv", f"{first},low\n2,high\n3,high\n"))) == 3


def test_a_first_row_of_new_categories_is_not_taken_for_a_header(mercer):
    mercer.fit(mercer.write("train.csv", "red,a\nblue,b\nred,a\nblue,b\n"))
    data = mercer.write("new.csv", "green\nred\nblue\n")
    assert "--no-header" in mercer.error("predict", "model", data)
    assert mercer.predict(data, "--no-header")[1:] == ["a", "b"]


def test_a_header_that_could_be_data_is_pointed_out(mercer):
    data = mercer.write("words.csv", "green,c\nred,a\nblue,b\nred,a\n")
    assert "line 1 is read as the header" in mercer("fit", data, "-o", "model").stderr
    mercer.fit(mercer.write("train.csv", "0,1,y\n1,3,0.5\n2,1,1.5\n"), "--header")
    found = mercer("predict", "model", mercer.write("new.csv", "0,1\n1,1\n"), "--quiet")
    assert "line 1 is read as the header" in found.stderr


def test_a_first_cell_like_a_comment_can_be_data(mercer):
    data = mercer.write("data.csv", "# 1,2,0.5\n# 2,3,1.5\nnone,5,2.5\n# 1,7,4\n")
    assert mercer.fit(data, "--no-header")["rows"] == 4
    assert len(mercer.predict(data, "--no-header")) == 4


def test_a_header_with_an_unnamed_column_is_not_a_title(mercer):
    data = mercer.write("data.csv", "x,,y\n1,7,0.5\n2,3,1.5\n5,4,2.5\n")
    summary = mercer.fit(data, "--header")
    assert (summary["rows"], summary["targets"]) == (3, ["y"])
