"""LIBSVM text, also compressed or piped."""

import bz2
import gzip
import lzma

import numpy as np
import pytest

CLEAN = "+1 1:0.5 3:2\n-1 2:1.5\n-1\n+1 1:1 2:-1 3:4\n"
ROWS = np.array([[0.5, 0, 2], [0, 1.5, 0], [0, 0, 0], [1, -1, 4]])
LINEAR = ["--kernel", "linear"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n").replace(" ", "\t "),
        CLEAN.rstrip(),
        "# made by hand, 10:30\n" + CLEAN.replace("\n", " # 9:9\n"),
        CLEAN.replace("1 ", "1 qid:7 ", 2),
        CLEAN.replace("1:1 2:-1 3:4", "3:4e0 1:1. 2:-.1E+1"),
        gzip.compress(CLEAN.encode(), mtime=0),
        bz2.compress(CLEAN.encode()),
        lzma.compress(CLEAN.encode()),
    ],
    ids=lambda content: repr(content)[:30],
)
def test_respellings_read_as_the_clean_file(mercer, content):
    data = mercer.write("data", content)
    assert mercer.matrix("gram", data, *LINEAR).tolist() == (ROWS @ ROWS.T).tolist()
    summary = mercer.fit("-", stdin=content)
    assert (summary["classes"], summary["scale"]) == (["-1", "+1"], "none")


@pytest.mark.parametrize(
    "token",
    ["1:nan", "1:inf", "1:1e999", "2:.", "1:0,5", "1:0x10", "1:", "-1:2", "1.5:2", "7", "3:5"]
    + ["99999999999999999999:1"],
)
def test_a_bad_token_is_named_with_its_line(mercer, token):
    data = mercer.write("bad.svm", f"{CLEAN}\n1 3:1 {token}\n")
    assert f"bad.svm, line 6: '{token}'" in mercer.error("fit", data, "-o", "model")


@pytest.mark.parametrize("label", ["nan", "1,2", "oops", "1:3"])
def test_a_bad_label_is_named_with_its_line(mercer, label):
    data = mercer.write("bad.svm", f"{CLEAN}{label} 3:1\n")
    assert f"bad.svm, line 5: '{label}'" in mercer.error("fit", data, "-o", "model")


def test_a_class_is_not_cut_at_a_comment_sign(mercer):
    data = mercer.write("data", "C 1:1\nJava 2:1\nC# 3:1\n")
    assert "line 3: 'C' runs into a #" in mercer.error("fit", data, "-o", "model")


def test_numbers_are_correctly_rounded(mercer):
    random = np.random.default_rng(1)
    sizes = random.normal(size=3000) * 10.0 ** random.integers(-30, 30, 3000)
    texts = [f"{size:.{index % 21}{'eg'[index % 2]}}" for index, size in enumerate(sizes)]
    texts += ["9007199254740993", "0.1e23", "1e23", "0." + "0" * 400 + "1e400", "1" + "0" * 25]
    data = mercer.write("many", "".join(f"0 1:{text}\n" for text in texts))
    read = mercer.matrix("gram", mercer.write("one", "0 1:1\n"), data, *LINEAR)
    assert read.ravel().tolist() == [float(text) for text in texts]


def test_columns_line_up_when_only_training_has_index_zero(mercer):
    train = mercer.write("train", "1 0:5 2:7\n2 1:3\n4.5 0:1 1:1 2:1\n")
    mercer.fit(train, *LINEAR)
    without_zero = mercer.values(mercer.write("a", "1 2:7\n"))
    assert without_zero == mercer.values(mercer.write("b", "1 0:0 2:7\n"))
    assert mercer.matrix("gram", train, "a", *LINEAR).tolist() == [[49, 0, 7]]


@pytest.mark.parametrize("unseen", ["9:2", "0:2"])
def test_an_unseen_index_counts_in_the_distance(mercer, unseen):
    mercer.fit(mercer.write("train", CLEAN), "--kernel", "rbf(gamma=0.25)", "--no-intercept")
    test = mercer.write("test", f"1 1:1\n1 1:1 {unseen}\n")
    near, far = mercer.scores(test)
    assert far == pytest.approx(near * np.exp(-0.25 * 2**2), rel=1e-5)
    assert "warning" in mercer("predict", "model", test).stderr


def test_predicting_without_labels_or_without_features(mercer):
    mercer.fit(mercer.write("train", CLEAN))
    expected = mercer.scores("train")
    assert mercer.scores(mercer.write("a", "1:0.5 3:2\n")) == expected[0]
    assert mercer.scores(mercer.write("b", "-1\n")) == expected[2]


def test_precomputed_rows_are_placed_by_serial_number(mercer):
    gram = ROWS @ ROWS.T

    def lines(order, serial):
        pairs = [" ".join(f"{j + 1}:{value}" for j, value in enumerate(row)) for row in gram]
        return "".join(f"{[1, -1, -1, 1][i]} 0:{serial or i + 1} {pairs[i]}\n" for i in order)

    mercer.fit(mercer.write("plain", CLEAN), *LINEAR, "--tol", 1e-9)
    expected = mercer.scores("plain")
    flags = ["--kernel", "precomputed", "--tol", 1e-9]
    mercer.fit(mercer.write("train", lines([2, 0, 3, 1], None)), *flags)
    assert mercer.scores(mercer.write("test", lines(range(4), "?"))) == pytest.approx(expected)
    twice = mercer.write("twice", lines(range(4), 1))
    assert "each once" in mercer.error("fit", twice, *flags, "-o", "other")


def test_column_flags_are_refused(mercer):
    data = mercer.write("data", CLEAN)
    assert "LIBSVM text" in mercer.error("fit", data, "--ignore", 2, "-o", "model", status=2)


@pytest.mark.parametrize(
    "line",
    [
        "1,3 1:0.5 2:1",
        "1,3 7:1",
        "1,3 5:75 40:12",
        "1, 3 1:0.5 2:1",
        "1 3 1:0.5 2:1",
        "cat,dog 1:0.5 2:1",
    ],
)
@pytest.mark.parametrize("above", ["", "1 1:1 2:2\n"])
def test_several_labels_on_a_line_are_refused_as_multi_label(mercer, line, above):
    data = mercer.write("data", above + f"{line}\n{line.replace('3', '4')}\n" * 3)
    for command in ("fit", data, "-o", "model"), ("svm-train", data):
        error = mercer.error(*command)
        assert f"line {1 + bool(above)}:" in error
        assert "multi-label" in error


@pytest.mark.parametrize("line", ["{},3 12:30", "{},won 3:1", "{} 3 9:30 14:45"])
def test_a_table_that_ends_with_times_or_scores_is_still_a_table(mercer, line):
    data = mercer.write("data", "".join(line.format(i / 4) + "\n" for i in range(6)))
    assert mercer.fit(data, "--target", 1)["columns"][-1]["kind"] == "category"


@pytest.mark.parametrize("label", ["1 ", ""])
def test_an_index_may_have_a_sign_and_a_value_may_follow_spaces(mercer, label):
    data = mercer.write("data", f"{label}1: 0.5 +2:\t-3\n{label}+1:2 2:  4\n")
    found = mercer.matrix("gram", data, "--kernel", "linear", "--features")
    assert found.tolist() == [[0.5, -3], [2, 4]]
    for token in "1: 2:1", "+:1", "-1:1":
        assert "line 1" in mercer.error("svm-train", mercer.write("bad", f"1 {token}\n"))
