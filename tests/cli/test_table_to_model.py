"""Real tables go from compare to predict given only their target, however they were saved."""

import csv
import io
import re

import pytest

# name: the target, its separator, whether it has a header, and a score that a fair model beats
TABLES = {
    "abalone.data": (9, ",", False, {"mse": 4.6}),
    "bank.csv": ("y", ";", True, {"accuracy": 0.895}),
    "bike_day.csv": ("cnt", ",", True, {"mse": 1}),
    "crx.data": (16, ",", False, {"accuracy": 0.85}),
    "mpg.csv": ("mpg", ",", True, {"mse": 8}),
    "penguins.csv": ("species", ",", True, {"accuracy": 0.97}),
    "winequality-red.csv": ("quality", ";", True, {"accuracy": 0.65}),
}


def best_score(report):
    return report["candidates"][report["best"]]["score"]


def test_penguins_reach_97_percent(mercer, penguins):
    report = mercer.json("compare", penguins, "--target", "species", "-o", "model")
    assert report["metric"] == "accuracy" and best_score(report) >= 0.97
    assert mercer.json("predict", "model", penguins)["accuracy"] >= 0.97


@pytest.mark.parametrize("name", TABLES)
def test_public_tables_need_only_their_target(mercer, public_data, name):
    target, _, _, bar = TABLES[name]
    ((metric, limit),) = bar.items()
    lines = (public_data / "tables" / name).read_text().splitlines(keepends=True)
    # A third of abalone is still enough for compare to take its route for many rows.
    data = mercer.write(name, "".join(lines[:: 3 if name == "abalone.data" else 1]))
    report = mercer.json("compare", data, "--target", target, "-o", "model")
    assert all(candidate["converged"] for candidate in report["candidates"])
    for score in (best_score(report), mercer.json("predict", "model", data)[metric]):
        assert score < limit if metric == "mse" else score > limit


def saved(rows, change=str, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n", **dialect})
    writer.writerows([change(cell) for cell in row] for row in rows)
    return text.getvalue()


def resavings(rows, has_header):
    """(way, text, whether it still has the header) for each way to save the rows."""
    comma = saved(rows, lambda cell: re.sub(r"^(-?\d*)\.(\d+)$", r"\1,\2", cell), delimiter=";")
    shouted = [*rows[:-1], [cell.upper() for cell in rows[-1]]]
    yield "tabs", saved(rows, delimiter="\t"), has_header
    yield "quotes", saved(rows, quoting=csv.QUOTE_ALL), has_header
    yield "windows", "\ufeff" + saved(rows, lineterminator="\r\n"), has_header
    yield "blank lines", saved([[], *rows[:9], [], *rows[9:], []]), has_header
    if has_header:
        yield "title", "Survey results\n\n" + saved(rows), True
        yield "no header", saved(rows[1:]), False
    yield "decimal commas", comma, has_header
    yield "spaces", saved(rows, lambda cell: f" {cell}  "), has_header
    yield "letter case", saved(shouted), has_header


@pytest.mark.parametrize("name", TABLES)
def test_resaved_public_tables_give_the_clean_predictions(mercer, public_data, name):
    target, separator, has_header, bar = TABLES[name]
    text = (public_data / "tables" / name).read_text()
    rows = list(csv.reader(io.StringIO(text), delimiter=separator))[:400]
    position = rows[0].index(target) + 1 if has_header else target
    read = mercer.values if "mse" in bar else mercer.predict

    def run(content, named):
        data = mercer.write("data.csv", content)
        flags = ["--target", target if named else position, "--kernel", "rbf", "-C", "1,10"]
        return best_score(mercer.json("compare", data, *flags, "-o", "model")), read(data)

    clean = saved(rows, delimiter=separator)
    score, predictions = run(clean, has_header)
    assert len(set(predictions)) > 1
    for way, content, named in resavings(rows, has_header):
        own_score, own_predictions = run(content, named)
        assert own_score == pytest.approx(score), way
        assert list(own_predictions) == pytest.approx(list(predictions)), way
        if named == has_header:
            assert list(read(mercer.write("clean.csv", clean))) == pytest.approx(
                list(predictions)
            ), way


def test_missing_cells_are_counted(mercer):
    train = mercer.table(a=[0.5, "", 2.5, 3.5], b=[0.1, 0.7, "", 0.2], y=[0.5, 1.5, 2.5, 4.5])
    messages = mercer("fit", train, "-o", "model").stderr
    assert "filled in 2 missing cells" in messages
    assert "every row" not in messages
    new = mercer.table("new.csv", a=[0.5, 1.5, 2.5], b=["NA"] * 3)
    messages = mercer("predict", "model", new).stderr
    assert "filled in 3 missing cells" in messages
    assert "warning: column b is missing in every row" in messages
