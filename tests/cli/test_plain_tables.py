"""A large table of plain numbers is read by a quicker way, to the same result. Standard input never
takes that way, so it gives the answers."""

import gzip

import numpy as np
import pytest
from safetensors.numpy import load_file

ROWS = 9000
FIT = ("--kernel", "linear", "--scale", "none")


def make_rows(target="{:.4f}".format):
    random = np.random.default_rng(0)
    x = random.normal(size=(ROWS, 4))
    y = x @ [1, 2, 0, -1] + random.normal(size=ROWS)
    body = [[*map("{:.5f}".format, row), target(value)] for row, value in zip(x, y, strict=True)]
    return [["a", "b", "c", "d", "y"], *body]


def text_of(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def check_alike(mercer, text, *flags, status=0):
    """Both ways give the same messages, and the same model."""
    assert len(text) > 1 << 18
    name = mercer.write("data.txt", text)
    quick = mercer("fit", name, "-o", "quick", *FIT, *flags, "--threads", 3, status=status)
    plain = mercer("fit", "-", "-o", "general", *FIT, *flags, stdin=text, status=status)
    assert quick.stderr == plain.stderr.replace("standard input", name)
    if status == 0:
        assert (mercer.folder / "quick").read_bytes() == (mercer.folder / "general").read_bytes()
    return quick.stderr


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_separators(mercer, separator):
    check_alike(mercer, text_of(make_rows(), separator))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.rstrip(),
        lambda text: text + "\n\n",
        lambda text: text.split("\n", 1)[1],
        lambda text: "A title\n\n" + text,
        lambda text: text + "Total,1,2,3,4\n",
    ],
)
def test_the_ends_of_a_file(mercer, spoil):
    check_alike(mercer, spoil(text_of(make_rows())))


@pytest.mark.parametrize("row", [1, 100, 256, 5000, ROWS])
@pytest.mark.parametrize(
    ("cells", "status"),
    [
        ("1,NA,,4,5", 0),
        ("1,2,3,4,", 0),
        ('"1", 2,3,4,5', 0),
        (",,,,", 0),
        ("", 0),
        ("1,2,3,4", 1),
        ("1,2,3,4,5,6", 1),
        ("1,2 kg,3,4,5", 1),
        ("1,1e999,3,4,5", 1),
    ],
)
@pytest.mark.numeric
def test_one_odd_row(mercer, row, cells, status):
    rows = make_rows()
    rows[row] = [cells]
    check_alike(mercer, text_of(rows), status=status)


def test_a_bad_byte_is_placed(mercer):
    text = text_of(make_rows()).encode() + b"1,2,3,4,5\n" * 500_000 + b"1,\xff,3,4,5\n"
    assert f"line {ROWS + 500_002}:" in check_alike(mercer, text, status=1)


@pytest.mark.parametrize("labels", [("0", "100000"), ("-1", "+1"), ("1.0", "2.0"), ("7", "other")])
def test_classes_keep_their_spelling_though_one_comes_late(mercer, labels):
    header, *body = make_rows(lambda value: labels[int(value > 0)])
    body.sort(key=lambda row: labels.index(row[-1]))
    check_alike(mercer, text_of([header, *body]), "--task", "classify")
    assert mercer.json("inspect", "quick")["classes"] == list(labels)


@pytest.mark.parametrize(
    "flags", [("--target", "b"), ("--target", "a,y", "--ignore", "c"), ("--keep", "id")]
)
def test_columns_are_chosen_and_left_out(mercer, flags):
    rows = [[str(7 * i), "", *row] for i, row in enumerate(make_rows())]
    rows[0][:2] = "id", "empty"
    assert "left out column 'empty'" in check_alike(mercer, text_of(rows), *flags)


def test_a_compressed_file(mercer):
    text = text_of(make_rows() + make_rows()[1:] * 2)
    check_alike(mercer, text)
    mercer.fit(mercer.write("data.gz", gzip.compress(text.encode(), 1)), *FIT)
    assert (mercer.folder / "model").read_bytes() == (mercer.folder / "general").read_bytes()


@pytest.mark.parametrize("spelling", ["{!r}", "{:.18e}", "{:.17f}"])
def test_long_numbers_are_rounded_correctly(mercer, spelling):
    random = np.random.default_rng(0)
    x = random.normal(size=(6000, 3)) * 10.0 ** random.integers(-7, 3, size=(6000, 3))
    cells = [[spelling.format(value) for value in row] for row in x.tolist()]
    cells[0][:2] = "9007199254740993", "4503599627370497.5"  # each halfway between two doubles
    mercer.fit(mercer.write("data.csv", text_of(cells)), *FIT)
    expected = [[float(cell) for cell in row[:2]] for row in cells]
    assert load_file(mercer.folder / "model")["support.values"].reshape(-1, 2).tolist() == expected


@pytest.mark.repetitive
def test_it_needs_little_more_memory_than_the_numbers(mercer):
    text = text_of(make_rows(lambda value: str(int(value > 0)))[1:]) * 30
    flags = ("-o", "model", *FIT, "--loss", "squared", "--centers", 4, "--memory", "36M")
    mercer("fit", mercer.write("data.csv", text), *flags)
    assert "memory budget" in mercer("fit", "-", *flags, stdin=text, status=1).stderr
