"""A small budget makes predict read many batches. The result must be that of a single batch."""

import gzip
import io

import numpy as np
import pytest

ROWS = 3000
SMALL = ("--memory", "2M")  # batches of under 8 kB


def lines_of(rows=ROWS, separator=","):
    rng = np.random.default_rng(1)
    cells = [("x", "colour", "y")] + [
        (f"{x:.4f}", ("red", "grün", "blue")[i % 3], "ab"[int(x + rng.normal() > 0)])
        for i, x in enumerate(rng.normal(size=rows))
    ]
    return [separator.join(row) + "\n" for row in cells]


def agree(mercer, *arguments, **options):
    """The run in batches, once it has been found to say what a single batch does."""
    whole = mercer("predict", "model", *arguments, **options)
    batched = mercer("predict", "model", *arguments, *SMALL, **options)
    assert sorted(batched.stderr.splitlines()) == sorted(whole.stderr.splitlines())
    assert batched.stdout.splitlines() == whole.stdout.splitlines()
    return batched


def refusal(mercer, content, name="new.csv"):
    return mercer.error("predict", "model", mercer.write(name, content), "-o", "out", *SMALL)


@pytest.fixture
def tabled(mercer):
    mercer.fit(mercer.write("train.csv", "".join(lines_of(100))))
    return mercer


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_is_cut_between_rows(tabled, ending, encoding):
    lines = lines_of(10 * ROWS)
    noted = [line[:-1] + ',"é\n""€""\n"\n' for line in lines]
    data = gzip.compress("".join(noted).replace("\n", ending).encode(encoding))
    found = agree(tabled, "-", "--scores", "--encoding", encoding, stdin=data)
    assert found.stdout == tabled("predict", "model", "-", "--scores", stdin="".join(lines)).stdout


def test_each_warning_comes_once(tabled):
    lines = lines_of()
    for at in (1500, 2500):
        lines[at : at + 4] = ["1,pink,a\n", "1,Pink,a\n", "1,red,c\n", ",,\n"]
    messages = agree(tabled, tabled.write("new.csv", "".join(lines) + "1,Total,\n")).stderr
    for part in ("in 5 rows", "row 1502 ", "has both", "only separators", "a row of totals"):
        assert messages.count(part) == 1


def test_totals_alone_in_the_last_batch(tabled):
    text = "".join(lines_of()) + "1,Total,\n" + "\n" * 20000
    found = agree(tabled, tabled.write("new.csv", text))
    assert len(found.stdout.split()) == 1 + ROWS + 1 and "a row of totals" in found.stderr


def test_rows_of_bare_separators_at_the_ends_of_batches(tabled):
    text = "".join(lines_of(10)) + ",,\n" * 4 * ROWS
    assert len(agree(tabled, tabled.write("new.csv", text)).stdout.split()) == 1 + 10 + 4 * ROWS


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1,5;red;a\n", "decimal point"),
        ("x;colour;y\n", "header is repeated"),
        ("1;red\n", "has 2 cells"),
        ('1;"red;a\n', "quote"),
        ("1;r\0d;a\n", "NUL"),
    ],
)
def test_a_late_fault_names_its_line_and_leaves_no_file(tabled, line, cause):
    lines = lines_of(separator=";")
    lines[2000] = line
    message = refusal(tabled, "".join(lines))
    assert "line 2001" in message and cause in message


def test_marks_and_date_orders_last(mercer):
    head = "x\tz\tday\ty\n"
    mercer.fit(mercer.write("t.tsv", head + "1\t2\t2024-01-01\ta\n3\t1\t2024-03-01\tb\n"))
    start = head + "1,5\t2\t31/01/2024\ta\n"
    found = agree(mercer, mercer.write("a", start + "1,234\t2\t01/02/2024\ta\n" * ROWS), "--scores")
    plain = mercer.write("b", head + "1.234\t2\t2024-02-01\ta\n")
    assert (
        found.stdout.split()[-1] == mercer("predict", "model", plain, "--scores").stdout.split()[1]
    )
    late = refusal(mercer, start + "1\t2\t01/02/2024\ta\n" * ROWS + "1\t2\t01/31/2024\ta\n")
    assert f"line {ROWS + 3}" in late
    guessed = head + "1.234\t2\t2024-01-01\ta\n" * ROWS + "1\t2,5\t2024-01-01\ta\n"
    assert "--decimal" in refusal(mercer, guessed)


def test_libsvm_text(mercer):
    lines = [f"{i % 2} 1:{np.sin(i):.3f} 3:{i % 2}\n" for i in range(ROWS)]
    mercer.fit(mercer.write("train", "".join(lines[:50])))
    lines[1999] = lines[2900] = "1 0:1 1:1 7:2\n"
    text = "# remark\n" * 2000 + "".join(lines)
    messages = agree(mercer, mercer.write("new", text), "--scores").stderr
    assert messages.count("never seen") == 1 and "row 2000 " in messages
    assert "line 5001" in refusal(mercer, text + "1 1:x\n", "new")


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("order", "CF")
def test_arrays(mercer, pack, order):
    data = np.random.default_rng(2).normal(size=(5 * ROWS, 4))
    mercer.fit(mercer.npy("train.npy", data[:40]))
    name = mercer.write("new", pack(saved(np.asarray(data, order=order))))
    found = agree(mercer, name)
    errors = np.array(found.stdout.split()[1:], dtype=float) - data[:, 3]
    assert mercer.json("predict", "model", name, *SMALL)["mse"] == pytest.approx(np.mean(errors**2))
    mercer.write("x", pack(saved(np.asarray(data[:, :3], order=order))))
    for labels in (pack(saved(data[:, 3])), "\n".join(map(str, data[:, 3]))):
        assert agree(mercer, "x", "--labels", mercer.write("y", labels)).stderr == found.stderr
    for damaged in (saved(data)[:-8], saved(data)[:200000], saved(data) + bytes(8)):
        assert "its shape needs" in refusal(mercer, pack(damaged))
    data[12000, 1] = np.nan
    assert "row 12001, column 2" in refusal(mercer, pack(saved(np.asarray(data, order=order))))


def test_deviations_and_overflow(mercer):
    data = np.random.default_rng(3).normal(size=(ROWS, 3))
    mercer.fit(mercer.npy("train.npy", data[:40]), "--kernel", "rbf + poly(degree=3)")
    whole = mercer.values(mercer.npy("new.npy", data), "--std", column="std")
    assert mercer.values("new.npy", "--std", *SMALL, column="std") == pytest.approx(whole, rel=1e-9)
    data[2900, 0] = 1e200
    assert "row 2901 " in refusal(mercer, saved(data))
