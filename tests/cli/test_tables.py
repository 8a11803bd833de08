"""Tables as people save them: each gives the clean file's result, or a message with the cause."""

import datetime
import re

import numpy as np
import pytest

HEADER = "unit size,colour,day,price\n"
BODY = """\
1.5,red,2024-01-13,10.25
-2.25,blue,2024-02-01,7.5
1234.5,crème,2024-03-20,99
NA,red,2024-01-02,12.5
4,crème,2024-05-06,40.75
8,red,2024-06-07,11
"""
CLEAN = HEADER + BODY
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
LINEAR = ["--kernel", "linear"]


def with_dates(pattern):
    def respell(found):
        return datetime.date.fromisoformat(found[0]).strftime(pattern)

    return re.sub(r"\d{4}-\d\d-\d\d", respell, CLEAN)


RESAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "minus sign": CLEAN.replace("-2.25", "\u22122.25"),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "blank lines": "\n" + CLEAN.replace("\n4,", "\n \n4,") + "\n",
    "title": "Prices, as sold\nExported,2024-07-01\n\n" + CLEAN,
    "padded title": "Prices,,,\n,,,\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "no header": BODY,
    "comment and no header": "# prices\n" + BODY,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " ,\u00a0"),
    "header spelling": "Unit_Size,COLOUR,Day,Price\n" + BODY,
    "category spelling": CLEAN.replace("8,red", "8,ＲED.").replace("4,crème", "4,CRE\u0300ME"),
    "other missing mark": CLEAN.replace("NA", "?"),
    "row numbers": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "day first": with_dates("%d/%m/%Y"),
    "month first": with_dates("%m/%d/%Y"),
    "dotted dates": with_dates("%d.%m.%Y"),
    "month names": with_dates('"%b %d, %Y"'),
    "times": with_dates("%Y-%m-%dT05:30:00.0+05:30"),
}


@pytest.mark.parametrize("way", RESAVED)
def test_resaved_tables_give_the_clean_predictions(mercer, way):
    clean, resaved = mercer.write("clean.csv", CLEAN), mercer.write("resaved.csv", RESAVED[way])
    mercer.fit(clean)
    expected = mercer.values(clean)
    assert len(set(expected)) == 6
    assert mercer.values(resaved) == pytest.approx(expected)
    mercer.fit(resaved)
    assert mercer.values(clean) == pytest.approx(expected)


@pytest.mark.parametrize(
    "content", [CLEAN + "Total,,,181\n", CLEAN.replace("\n4,", "\n,,,\n4,") + ",,,\n"]
)
def test_fit_skips_totals_and_bare_separators(mercer, content):
    clean = mercer.write("clean.csv", CLEAN)
    mercer.fit(clean)
    expected = mercer.values(clean)
    assert "skipped" in mercer("fit", mercer.write("data.csv", content), "-o", "model").stderr
    assert mercer.values(clean) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("encoding", "last"), [("windows-1258", "yes"), ("windows-1255", "\u05db\u05df")]
)
@pytest.mark.parametrize("rows", [2, 20000])
def test_the_last_letter_of_a_file_without_a_final_line_end(mercer, encoding, last, rows):
    """These converters hold a letter back in case an accent follows."""
    text = "x,y" + f"\n0,no\n1,{last}" * (rows // 2)
    data = mercer.write("data.csv", text.encode(encoding))
    assert mercer.fit(data, "--encoding", encoding, *LINEAR)["classes"] == ["no", last]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_other_encodings_must_be_named(mercer, encoding):
    data = mercer.write("data.csv", CLEAN.encode(encoding))
    assert "--encoding" in mercer.error("fit", data, "-o", "model")
    columns = mercer.fit(data, "--encoding", encoding)["columns"]
    assert sorted(columns[1]["categories"]) == ["blue", "crème", "red"]


def test_half_a_character_at_the_end(mercer):
    data = mercer.write("data.csv", CLEAN.encode("utf-16")[:-1])
    assert "cut short" in mercer.error("fit", data, "-o", "model", "--encoding", "utf-16")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("-2.25", "oops"), "line 3, column 'unit size': 'oops'"),
        (CLEAN.replace("-2.25", "inf"), "line 3, column 'unit size': 'inf'"),
        (CLEAN.replace("7.5", "#DIV/0!"), "line 3, column 'price': '#DIV/0!'"),
        (CLEAN.replace("-2.25", '"2,25"'), "line 3, column 'unit size': '2,25'"),
        (CLEAN.replace("02-01", "02-30"), "line 3, column 'day': '2024-02-30'"),
        (CLEAN.replace("blue,", ""), "line 3: the row has 3 cells"),
        (CLEAN.replace("blue", "dark,blue"), "line 3: the row has 5 cells"),
        (CLEAN.replace("blue", '"blue'), "line 3: a quote"),
        (CLEAN.replace("blue", '"bl\nue"').replace("NA", "x"), "line 6, column 'unit size'"),
        (BODY.replace("1.5", "oops"), "line 1, column 1: 'oops'"),
        (CLEAN + CLEAN, "line 8: the header is repeated"),
        (CLEAN.replace("day", "colour"), "several columns named 'colour'"),
        (HEADER, "no data rows"),
        ("x,y\n" + "".join(f"{i} kg,{i % 2}\n" for i in range(30)), "line 2, column 'x': '0 kg'"),
        ("x,y\n" + "".join(f"{i % 2},n{i}\n" for i in range(30)), "--target"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_tables_name_the_place(mercer, content, cause):
    assert cause in mercer.error("fit", mercer.write("data.csv", content), "-o", "model")


@pytest.mark.parametrize(
    ("cell", "flag", "choice", "value"),
    [
        ("1.234", "--decimal", "point", 1.234),
        ("1.234", "--decimal", "comma", 1234),
        ("1,234", "--decimal", "point", 1234),
        ("1,234", "--decimal", "comma", 1.234),
        ("01/02/1970", "--date-order", "dmy", 31),
        ("01/02/1970", "--date-order", "mdy", 1),
    ],
)
def test_ambiguous_cells_need_a_flag(mercer, cell, flag, choice, value):
    data = mercer.write("data.csv", f"x;zero\n{cell};0\n")
    message = mercer.error("gram", data, *LINEAR)
    assert f"line 2, column 'x': '{cell}' is ambiguous" in message
    assert flag in message
    assert mercer.matrix("gram", data, *LINEAR, flag, choice) == pytest.approx(value**2)


def test_numbers_separated_by_spaces(mercer):
    rows = np.array([[1.5, -2], [30, 4]])
    np.savetxt(mercer.folder / "plain", rows, fmt="%8.2f")
    assert mercer.matrix("gram", "plain", *LINEAR).tolist() == (rows @ rows.T).tolist()


def test_times_of_day_are_not_libsvm_pairs(mercer):
    data = mercer.write("data", "1970-01-02 12:00,1\n1970-01-03 6:00 PM,0\n")
    assert mercer.matrix("gram", data, *LINEAR)[0].tolist() == [1.5**2 + 1, 1.5 * 2.75]


def test_identifiers_and_free_text_are_left_out_unless_kept(mercer):
    rows = np.arange(40)
    data = mercer.table(
        count=rows + 1,
        order_id=rows * 7 % 41,
        remark=[f"remark {i}" for i in rows],
        nothing=[""] * 40,
        zone=rows % 3,
        x=rows * 3,
        y=rows % 2,
    )
    notes = mercer("fit", data, "-o", "model").stderr
    assert re.findall(r"left out column '(\w+)'", notes) == [
        "count",
        "order_id",
        "remark",
        "nothing",
    ]
    columns = mercer.fit(data, "--keep", "order_id", "--categorical", "zone")["columns"]
    kinds = {column["name"]: column["kind"] for column in columns}
    assert kinds == {"order_id": "number", "zone": "category", "x": "number"}


def test_letter_case_in_categories_and_classes(mercer):
    data = mercer.table(gene=["aa", "aa", "AA", "b"], y=["q", "Q", "q", "Q"])
    assert "'aa' and 'AA'" in mercer("fit", data, "-o", "model").stderr
    merged = mercer.json("inspect", "model")
    assert (merged["features"], merged["classes"]) == (2, ["Q", "q"])
    assert mercer.fit(data, "--keep-case")["features"] == 3
    stray = mercer.table(x=range(5), y=["yes", "YES", "yes", "no", "no"])
    assert mercer.fit(stray)["classes"] == ["no", "yes"]


def test_numeric_classes_keep_their_spelling(mercer):
    data = mercer.write("data.csv", "x;y\n0;+1\n1;+1\n5;2,50\n6;2,50\n")
    mercer.fit(data, "--task", "classify")
    assert mercer.predict(data) == ["+1", "+1", "2.50", "2.50"]


def test_predict_matches_columns_by_name(mercer):
    mercer.fit(mercer.write("clean.csv", CLEAN))
    first = mercer.values("clean.csv")[0]
    one = mercer.write("one.csv", "day,note,colour,unit size\n2024-01-13,new,RED,1.5\n")
    assert mercer.values(one) == [first]
    assert mercer.values(mercer.write("bare.csv", "1.5,red,2024-01-13")) == [first]
    lacking = mercer.write("lacking.csv", "unit size,price\n1,2\n")
    assert "lacks the input columns colour, day" in mercer.error("predict", "model", lacking)
    assert "--no-header" in mercer.error("predict", "model", mercer.write("odd", "a,b,c\n1,2,3\n"))
    unseen = mercer.write("unseen.csv", CLEAN.replace("blue", "green"))
    assert re.search("warning.*green", mercer("predict", "model", unseen).stderr)


def test_predict_reads_columns_as_the_model_does(mercer):
    mercer.fit(mercer.table(code=["1", "a", "b", "c", "a"], y=[0.5, 1, 2, 3, 1]))
    assert mercer.values(mercer.table("new.csv", code=[1])) == mercer.values("data.csv")[0]


def test_rows_without_a_target_are_predicted_but_not_fitted(mercer):
    data = mercer.table(x=[0, 1, 2, 8, 9], y=["a", "", "a", "b", "b"])
    assert mercer.fit(data)["rows"] == 4
    assert mercer.predict(data) == list("aaabb")
    blank = mercer.table("blank.csv", x=[0, 9], y=["", "?"])
    assert mercer.json("predict", "model", blank)["accuracy"] is None


def test_a_model_remembers_positions_without_a_header(mercer):
    rows = np.array([[0.5, 7, 1, 9], [1.5, 3, 2, 8], [4.5, 5, 4, 1]])

    def save(name, columns):
        np.savetxt(mercer.folder / name, rows[:, columns], delimiter=",")
        return name

    mercer.fit(save("train", [0, 1, 2, 3]), "--target", 1, "--ignore", 4, "--lambda", 0)
    for columns in [0, 1, 2, 3], [1, 2, 3], [1, 2]:
        assert mercer.values(save("test", columns)) == pytest.approx(rows[:, 0])
    assert mercer.json("predict", "model", "train")["mse"] == pytest.approx(0)
    assert "2 inputs" in mercer.error("predict", "model", save("test", [1]))


@pytest.mark.parametrize("weight", ["", "-1", "heavy"])
def test_a_bad_weight_is_named(mercer, weight):
    data = mercer.table(x=[0, 1, 2], y=[0, 1, 1], w=[1, weight, 2])
    assert "line 3, column 'w'" in mercer.error("fit", data, "--weights", "w", "-o", "model")


def test_penguins(mercer, penguins):
    assert mercer.fit(penguins, "--target", "species")["rows"] == 344
    assert mercer.json("predict", "model", penguins)["accuracy"] > 0.98


@pytest.mark.parametrize(
    ("name", "target", "rows", "columns"),
    [
        ("abalone.data", 9, 4177, 8),
        ("bank.csv", "y", 4521, 16),
        ("bike_day.csv", "cnt", 731, 14),
        ("crx.data", 16, 690, 15),
        ("mpg.csv", "mpg", 398, 7),
        ("mpg.csv", "origin", 398, 7),
        ("winequality-red.csv", "quality", 1599, 11),
    ],
)
def test_public_tables_need_only_their_target(mercer, public_data, name, target, rows, columns):
    data = public_data / "tables" / name
    summary = mercer.fit(data, "--target", target)
    assert (summary["rows"], len(summary["columns"])) == (rows, columns)
    result = mercer.json("predict", "model", data)
    assert result["rows"] == rows
    assert result["mse"] or result["accuracy"] > 0.6


def test_a_quoted_empty_cell_is_a_row_of_a_lone_column(mercer):
    mercer.fit(mercer.write("train.csv", "x,y\n1,0.5\n2,1.5\n6,2.5\n"))
    found = mercer.predict(mercer.write("new.csv", 'x\n1\n""\n\n2\n""\n'))
    assert found == mercer.predict(mercer.write("mean.csv", "x\n1\n3\n2\n3\n"))


@pytest.mark.parametrize("flags", [(), ("--header",)])
def test_row_names_without_a_heading(mercer, flags):
    name = mercer.write("r.txt", '"x" "z" "y"\n"1" 5 2 0.5\n"2" 3 1 1.5\n"3" 4 7 2.5\n')
    summary = mercer.fit(name, *flags)
    assert [column["name"] for column in summary["columns"]] == ["x", "z"]
    assert (summary["rows"], summary["targets"]) == (3, ["y"])


def test_totals_labelled_in_a_later_column(mercer):
    name = mercer.write("t.csv", "x,shop,y\n1,a,0.5\n5,b,1.5\n2,a,2.5\n8,Total,4.5\n")
    assert mercer.fit(name)["rows"] == 3


def test_advice_on_common_slips(mercer):
    prices = mercer.table("prices.csv", x=range(30), y=[f"${i}" for i in range(30)])
    assert "remove the unit" in mercer.error("fit", prices, "-o", "model")
    book = mercer.write("book.xlsx", b"PK\3\4\0\0")
    assert "zip" in mercer.error("fit", book, "-o", "model")
    data = mercer.table(x=[1, 5, 2], y=[0.5, 1, 2])
    assert "2G" in mercer.error("fit", data, "-o", "model", "--memory", 2)
    for flags, advice in [
        (("--gamma", 1), "rbf(gamma="),
        (("-c", 1), "-C"),
        (["y.npy"], "--labels"),
    ]:
        assert advice in mercer.error("fit", data, "-o", "model", *flags, status=2)
    mercer.fit(data)
    assert "LIBSVM text" in mercer.error("predict", "model", mercer.write("new", "1 1:2\n"))
    assert "ending" in mercer.error("predict", "model", data, "-o", "out.npy", status=2)
    assert "ending" in mercer.error("convert", "model", "out.safetensors", status=2)


@pytest.mark.parametrize("copies", [1, 12000])
def test_any_run_of_tabs_and_spaces_can_be_one_separator(mercer, copies):
    rows = ["1\t2\t0.5\n", "3\t\t4\t1.5\n", " 5 \t6  2.5\t\n", "7\t8\t\t\t3.5\n", "9\t1\t4\n"]
    data = mercer.write("data", "a\tb\ty\n" + "".join(rows) * copies)
    assert "--separator whitespace" in mercer.error("fit", data, "-o", "model")
    flags = ("--separator", "whitespace", "--kernel", "linear", "--features")
    expected = [[float(cell) for cell in row.split()] for row in rows] * copies
    assert mercer.matrix("gram", data, *flags).tolist() == expected


def test_whitespace_inside_quotes_is_kept(mercer):
    data = mercer.write("data", '"the\tname" \ty\n"a\t ""b"""\t\t1.5\n"c\n\td"\t2\n')
    column = mercer.fit(data, "--separator", "whitespace")["columns"][0]
    assert (column["name"], column["categories"]) == ("the\tname", ['a\t "b"', "c\n\td"])
