"""Tables from polars and Arrow give what the same table gives from pandas."""

from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mercer
from mercer._tables import open_table, read_table

ROWS = 60
DRAWS = np.random.default_rng(0).integers(0, 9, (9, ROWS)).tolist()
NOON = datetime(2024, 3, 1, 12)
EAST = timezone(timedelta(hours=5))


def column(index, make):
    return [make(draw) if draw else None for draw in DRAWS[index]]


CELLS = {
    "real": column(0, lambda k: k / 7),
    "whole": column(1, int),
    "text": column(2, lambda k: "zéa"[k % 3]),
    "level": column(3, lambda k: ["low", "high"][k % 2]),
    "flag": column(4, lambda k: k > 4),
    "day": column(5, lambda k: date(2024, k, k)),
    "moment": column(6, lambda k: NOON + timedelta(days=k, hours=k)),
    "zoned": column(7, lambda k: (NOON + timedelta(hours=7 * k)).replace(tzinfo=EAST)),
    "money": column(8, lambda k: Decimal(k) / 4),
}
LABELS = ["yes" if a + b > 8 else "no" for a, b in zip(DRAWS[0], DRAWS[4], strict=True)]
VALUES = np.add(DRAWS[1], DRAWS[5]) / 3


def arrow_table():
    encoded = pa.table(CELLS | {"level": pa.array(CELLS["level"]).dictionary_encode()})
    return pa.concat_tables([encoded[:25], encoded[25:]])  # of two chunks


def pandas_frame():
    return pd.DataFrame(CELLS).astype({"level": "category"})


def polars_frame(level=pl.Categorical):
    return pl.DataFrame(CELLS, schema_overrides={"level": level})


FRAMES = {
    "polars": polars_frame,
    "polars with an enum": lambda: polars_frame(pl.Enum(["unused", "low", "high"])),
    "polars with NaN": lambda: polars_frame().with_columns(pl.col("real").fill_null(np.nan)),
    "arrow": arrow_table,
    "arrow from polars": lambda: pa.table(polars_frame()),
    "pandas of objects": lambda: pd.DataFrame(CELLS, dtype=object),
    "pandas of nullable types": lambda: pandas_frame().convert_dtypes(),
    "pandas over arrow": lambda: arrow_table().to_pandas(types_mapper=pd.ArrowDtype),
}
SERIES = {
    "polars": pl.Series,
    "polars categories": lambda name, cells: pl.Series(name, cells, pl.Categorical),
    "arrow": lambda name, cells: pa.chunked_array([cells]),
    "arrow array": lambda name, cells: pa.array(cells),
    "arrow categories": lambda name, cells: pa.chunked_array([cells]).dictionary_encode(),
}


@pytest.fixture(params=FRAMES)
def frame(request):
    return FRAMES[request.param]()


def test_the_cells_are_read_as_they_were_written(frame):
    values, columns = read_table(open_table(frame))
    kinds = ["number"] * 2 + ["category"] * 3 + ["date"] * 3 + ["number"]
    assert [(each.name, each.kind) for each in columns] == list(zip(CELLS, kinds, strict=True))
    for found, each in zip(values.T, columns, strict=True):
        cells = CELLS[each.name]
        if each.kind == "category":
            assert list(each.categories) == sorted({str(c) for c in cells if c is not None})
            cells = [None if c is None else each.categories.index(str(c)) for c in cells]
        elif each.kind == "date":
            cells = (pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(
                "1D"
            )
        assert_allclose(found, np.array(cells, float), rtol=1e-15)


def test_estimators_and_studies_agree_with_pandas(frame):
    def results(X):
        classifier = mercer.KernelClassifier(loss="logistic").fit(X, LABELS)
        regressor = mercer.KernelRegressor(centers=X[:20]).fit(X, VALUES)
        assert list(classifier.feature_names_in_) == list(CELLS)
        rows = mercer.compare(X, VALUES, "rbf", C=1, test=(X[:30], VALUES[:30]))
        explanation = mercer.explain(regressor, X[:3], X[3:9])
        assert explanation.columns == list(CELLS)
        return [
            classifier.predict_proba(X),
            classifier.predict_proba(pandas_frame()[list(CELLS)[::-1]].assign(other=1j)),
            regressor.predict(X),
            mercer.evaluate(classifier, X, LABELS).log_loss,
            rows[0]["score"],
            explanation.values,
            mercer.gram(X, X[:5]),
        ]

    for found, expected in zip(results(frame), results(pandas_frame()), strict=True):
        assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_columns_are_found_by_name_and_checked(make):
    model = mercer.KernelRegressor().fit(pandas_frame(), VALUES)
    as_text = {name: [c and c.isoformat() for c in CELLS[name]] for name in ("day", "zoned")}
    shuffled = make({"extra": [[1]] * ROWS} | dict(reversed((CELLS | as_text).items())))
    assert_allclose(model.predict(shuffled), model.predict(pandas_frame()))
    with pytest.raises(TypeError, match="column 'day': it held dates in training"):
        model.predict(make(CELLS | {"day": DRAWS[0]}))
    with pytest.raises(ValueError, match="column 'day': .*'soon' is no date"):
        model.predict(make(CELLS | {"day": ["soon"] * ROWS}))
    for cell in timedelta(1), b"x", [1, 2]:
        with pytest.raises(TypeError, match="column 'odd': it holds .* convert it"):
            model.fit(make({"odd": [cell] * ROWS}), VALUES)
    empty = make(CELLS | dict.fromkeys(["real", "text", "day"], [None] * ROWS))
    assert_allclose(
        model.predict(empty), model.predict(pandas_frame().assign(real=None, text=None, day=None))
    )


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_replacements_and_time_columns_take_them(make):
    cells = {"a": DRAWS[0], "b": VALUES, "when": [NOON + timedelta(k) for k in range(ROWS)]}
    scores = [
        mercer.compare(X, LABELS, "rbf", C=1, time="when")[0]["fold_scores"]
        for X in (make(cells), pd.DataFrame(cells))
    ]
    assert scores[0] == scores[1]
    del cells["when"]
    ours, expected = (mercer.SVC().fit(X, LABELS) for X in (make(cells), pd.DataFrame(cells)))
    assert_array_equal(ours.dual_coef_, expected.dual_coef_)


@pytest.mark.parametrize("make", SERIES.values(), ids=SERIES)
def test_labels_may_be_a_series_without_nulls(make):
    X, y = pandas_frame(), make("answer", LABELS)
    model, expected = (mercer.KernelClassifier().fit(X, labels) for labels in (y, LABELS))
    assert model.predict(X).tolist() == expected.predict(X).tolist()
    assert mercer.evaluate(model, X, y) == mercer.evaluate(expected, X, LABELS)
    found, wanted = (mercer.compare(X, labels, "rbf", C=1)[0]["score"] for labels in (y, LABELS))
    assert found == wanted
    with pytest.raises(ValueError, match="y contains NaN or null, first in row 60"):
        model.fit(X, make("answer", [*LABELS[:-1], None]))


@pytest.mark.parametrize(
    ("y", "names"),
    [
        (pl.Series("u", VALUES), "u"),
        (pd.Series(VALUES, name="u"), "u"),
        (pl.DataFrame({"u": VALUES, "v": -VALUES}), "u, v"),
        (pa.table({"u": VALUES, "v": -VALUES}), "u, v"),
        (pd.DataFrame({"u": VALUES, "v": -VALUES}), "u, v"),
    ],
)
def test_the_model_file_has_the_targets_names(command, y, names):
    mercer.KernelRegressor().fit(polars_frame(), y).save("m")
    assert f"target     {names}\n" in command("inspect", "m")


def test_pandas_objects_and_labels_may_be_anything():
    cells = pd.DataFrame([[1.5, "a", 2], [2.5, "b", 3]], columns=[0, 0, (1, 2)])
    values, columns = read_table(open_table(cells))
    assert values.tolist() == [[1.5, 0, 2], [2.5, 1, 3]]
    assert [each.name for each in columns] == [None] * 3
    assert list(cells.columns) == [0, 0, (1, 2)]
    mixed = pd.DataFrame({"a": ["x"] * 200 + [1]})
    with pytest.raises(TypeError, match="column 'a': it holds int and str values"):
        read_table(open_table(mixed))
    binned = pd.DataFrame({"a": pd.cut([1, 5], [0, 2, 6]), "b": pd.arrays.SparseArray([0.0, 2])})
    values, columns = read_table(open_table(binned))
    assert (values.tolist(), columns[0].categories) == ([[0, 0], [1, 2]], ("(0, 2]", "(2, 6]"))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_pandas_frame_of_floats_is_read_in_place(dtype):
    array = np.ones((5, 2), dtype)
    frame = pd.DataFrame(array, columns=["a", "b"], copy=False)
    assert np.shares_memory(read_table(open_table(frame))[0], array)


def test_a_lazy_frame_is_refused():
    with pytest.raises(TypeError, match=r"collect\(\) it"):
        mercer.KernelRegressor().fit(polars_frame().lazy(), VALUES)


@pytest.mark.parametrize(
    ("library", "maker"), [("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "table")]
)
def test_no_library_needs_another(tmp_path, monkeypatch, interpreter, library, maker):
    for other in {"pandas", "polars", "pyarrow"} - {library}:
        (tmp_path / f"{other}.py").write_text("raise ModuleNotFoundError(name=__name__)")
    monkeypatch.chdir(tmp_path)  # which comes first on the interpreter's path
    interpreter(f"""
        import datetime, {library}
        days = [None, *(datetime.datetime(2024, 1, k) for k in (1, 2, 3))]
        X = {library}.{maker}(dict(a=["p", "q", None, "q"], b=[True, None, False, True], c=days))
        y = {library}.{maker}(dict(y=["u", "v", "u", "v"]))["y"]
        assert mercer.KernelClassifier(C=100).fit(X, y).predict(X).tolist() == list("uvuv")
    """)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_loaded_model_knows_its_marks_of_missing_cells(command, tmp_path, library):
    (tmp_path / "air.csv").write_text("a,b,y\n1,5,1.5\n-,6,2\n3,-200.1,4\n4,9,3\n")
    command("fit", "air.csv", "--missing=-,-200.1", "-o", "model")
    expected = np.float64(command("predict", "model", "air.csv").split()[1:])
    frame = __import__(library).read_csv("air.csv")
    assert mercer.load("model").predict(frame) == pytest.approx(expected)
    single = nw.from_native(frame).with_columns(nw.col("b").cast(nw.Float32)).to_native()
    assert mercer.load("model").predict(single) == pytest.approx(expected)
