"""`make`, `plot` and `risk --plot`. An SVG's text and coordinates show what was drawn."""

import io
import re
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from pytest import approx

BAND = "± 2 deviations of f"
SINE = ("--target", "y", "--noise", 0.1, "--truth", "sin(pi*x1)", "--test-dist", "uniform(-1,1)")


def made(mercer, *flags):
    header, body = mercer("make", *flags).stdout.split("\n", 1)
    table = np.loadtxt(io.StringIO(body), delimiter=",")
    assert header.split(",") == [*(f"x{j}" for j in range(1, table.shape[1])), "y"]
    return table[:, :-1], table[:, -1]


def make(mercer, kind, *flags, name="data.csv"):
    mercer("make", kind, *flags, "-o", name)
    return name


def svg(mercer):
    return ElementTree.parse(mercer.folder / "p.svg")


def texts(mercer):
    return ["".join(node.itertext()).strip() for node in svg(mercer).iterfind(".//{*}text")]


def marks(mercer, title):
    """Where the points of one legend entry are, without the legend's own sample."""
    for group in svg(mercer).iterfind(".//{*}g[@id]"):
        if ["".join(node.itertext()).strip() for node in group.iterfind(".//{*}text")] == [title]:
            places = " ".join(use.get("transform", "") for use in group.iterfind(".//{*}use"))
            found = re.findall(r"translate\((.*?),(.*?)\)", places)
            if found:
                return np.array(found[:-1], dtype=float)
    raise AssertionError(f"no points named {title}")


def plot(mercer, data, *flags):
    mercer.fit(data, *flags)
    mercer("plot", "model", data, "-o", "p.svg")
    return texts(mercer)


def test_shapes_without_noise(mercer):
    x, y = made(mercer, "moons", "--noise", 0)
    assert (len(y), y.sum()) == (200, 100)
    assert np.hypot(*(x - y[:, None] * [1, 0.5]).T) == approx(1)
    x, y = made(mercer, "circles", "--noise", 0)
    assert np.hypot(*x.T) == approx(1 - y / 2)
    x, y = made(mercer, "xor", "--noise", 0, "--features", 3)
    assert list(x[:, 0] * x[:, 1] < 0) == list(y == 1)
    x, y = made(mercer, "sine", "--noise", 0, "--rows", 7)
    assert y == approx(np.sin(np.pi * x[:, 0]))


def test_gaussian_data_and_seeds(mercer):
    x, y = made(mercer, "gaussian", "--rows", 5000, "--features", 4, "--noise", 0.5)
    assert x.T @ x / 5000 == approx(np.eye(4), abs=0.08)
    assert np.std(y - x.sum(axis=1) / 2) == approx(0.5, rel=0.05)
    first, again, other = (mercer("make", "xor", "--seed", seed).stdout for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    "flags",
    [("spirals",), ("moons", "--features", 1), ("sine", "--noise", -1), ("xor", "--rows", 0)],
)
def test_make_refuses(mercer, flags):
    assert str(flags[-1]) in mercer.error("make", *flags, "-o", "data.csv", status=2)


@pytest.mark.parametrize(
    ("kernel", "low", "high"),
    [
        ("linear", 0.84, 0.9),
        ("poly(degree=2)", 0.83, 0.9),
        ("poly(degree=3)", 0.97, 1),
        ("rbf(gamma=0.01)", 0.83, 0.9),
        ("rbf(gamma=2)", 0.97, 1),
        ("rbf(gamma=1000)", 0.6, 0.9),
    ],
)
def test_moons_need_a_cubic_or_a_middling_width(mercer, kernel, low, high):
    train = make(mercer, "moons", "--noise", 0.15)
    test = make(mercer, "moons", "--noise", 0.15, "--rows", 4000, "--seed", 1, name="test.csv")
    mercer.fit(train, "--kernel", kernel, "-C", 10, "--scale", "none")
    assert low < mercer.json("predict", "model", test)["accuracy"] <= high


@pytest.mark.parametrize(
    ("name", "start"), [("p.png", b"\x89PNG"), ("p.PDF", b"%PDF"), ("p.svg", b"<?xml")]
)
def test_the_extension_picks_the_format(mercer, name, start):
    data = make(mercer, "sine")
    mercer.fit(data)
    assert mercer.json("plot", "model", data, "-o", name) == {"picture": "curve", "rows": 200}
    assert (mercer.folder / name).read_bytes().startswith(start)
    assert mercer.files() == sorted(["data.csv", "model", name])


@pytest.mark.parametrize("scale", ["standard", "rank"])
def test_support_vectors_are_ringed_where_the_training_rows_are(mercer, scale):
    data = make(mercer, "moons", "--rows", 60)
    assert {"x1", "x2", "boundary", "margins"} <= set(
        plot(mercer, data, "-C", 10, "--scale", scale)
    )
    rows = np.empty((60, 2))
    rows[0::2], rows[1::2] = marks(mercer, "0"), marks(mercer, "1")
    support = np.array(mercer.csv("inspect", "model", "--coefficients")["row"], dtype=int) - 1
    rings = marks(mercer, "support vectors")
    assert np.sort(rings, axis=0) == approx(np.sort(rows[support], axis=0), abs=0.02)


def test_the_band_is_two_deviations_of_the_gaussian_process(mercer):
    x, y = np.array([0, 1, 2, 4.0]), np.array([-1, -0.5, 1, 2])
    flags = ["--kernel", "rbf(gamma=0.5)", "--scale", "none", "--no-intercept", "-C", 10]
    assert BAND in plot(mercer, mercer.table(x=x, y=y), *flags)
    to_x, to_y = map(np.polyfit, marks(mercer, "data").T, (x, y), (1, 1))
    outline = max((node.get("points") for node in svg(mercer).iterfind(".//{*}polygon")), key=len)
    across, up = np.array([point.split(",") for point in outline.split()], dtype=float).T

    k = np.exp(-0.5 * np.subtract.outer(np.polyval(to_x, across), x) ** 2)
    inverse = np.linalg.inv(np.exp(-0.5 * np.subtract.outer(x, x) ** 2) + np.eye(4) / 10)
    deviations = np.sqrt(y @ inverse @ y / 4 * (1 - np.sum(k @ inverse * k, axis=1)))
    distances = np.polyval(to_y, up) - k @ inverse @ y
    assert abs(distances) == approx(2 * deviations, abs=0.01)
    assert np.mean(distances > 0) == approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("rows", "flags"),
    [(50, ("--loss", "huber")), (50, ("--centers", 9)), (3001, ("--kernel", "linear"))],
)
def test_no_band_where_deviations_are_missing_or_slow(mercer, rows, flags):
    shown = plot(mercer, make(mercer, "sine", "--rows", rows), *flags)
    assert "fit" in shown and BAND not in shown


@pytest.mark.parametrize(
    ("kind", "flags", "words"),
    [
        ("moons", (), {"true positive rate", "recall", "no probabilities, so shares by score"}),
        ("moons", ("--probability",), {"mean probability, in tenths of the rows", "actual y"}),
        ("sine", (), {"actual less predicted", "actual y"}),
        ("sine", ("--intervals",), {"share of the rows inside", "level"}),
    ],
)
def test_the_page_of_a_report(mercer, kind, flags, words):
    mercer.fit(make(mercer, kind), *flags)
    mercer("evaluate", "model", "data.csv", "--plot", "p.svg")
    assert words <= set(texts(mercer))


def test_the_pictures_of_an_explanation(mercer):
    name = "`touch made` 50%"
    data = mercer.table(**{name: ["it's", "b"] * 5}, day=["2024-02-29"] * 10, y=np.arange(10) / 3)
    mercer.fit(data)
    mercer("explain", "model", data, "--plot", "p.svg")
    assert {name, "day", "mean absolute Shapley value"} <= set(texts(mercer))
    mercer("explain", "model", data, "--plot", "p.svg", "--row", 1)
    assert {f"{name} = it's", "day = 2024-02-29"} <= set(texts(mercer))


def test_a_wild_candidate_does_not_set_the_scale_of_a_comparison(mercer):
    kernels = ["--kernel", "rbf(gamma={1, 2, 4})", "--kernel", "sigmoid(gamma=9)", "-C", 10]
    data = make(mercer, "sine")
    report = mercer.json("compare", data, *kernels, "--loss", "epsilon", "--plot", "p.svg")
    assert report["candidates"][3]["score"] > 100
    tics = [float(text) for text in texts(mercer) if re.fullmatch(r"[\d.]+", text)]
    assert max(tics) < 0.1 and "far worse than shown" in texts(mercer)


def test_the_confusion_matrix_counts_rows(mercer):
    x = np.arange(30) // 10
    columns = {"a": x, "b": x**2, "c": -x}
    mercer.fit(mercer.table(**columns, y=np.array(["p", "q", "r"])[x]))
    labels = ["p"] * 7 + ["q"] * 13 + ["new"] * 4 + ["r"] * 6
    mercer("plot", "model", mercer.table("test.csv", **columns, y=labels), "-o", "p.svg")
    shown = " ".join(texts(mercer))
    assert " 7 100% 0 0% 0 0% 3 23% 10 77% 0 0% 0 0% 0 0% 6 100% 0 0% 0 0% 4 100% " in shown
    assert shown.startswith("p q r new ") and "share of the actual class" in shown


@pytest.mark.parametrize(
    ("source", "flags", "words"),
    [
        (("sine",), (), {"x1", "y", "fit", "data"}),
        (("sine",), ("--loss", "one-class", "--ignore", "y"), {"score", "data"}),
        (("moons",), ("--ignore", "x1"), {"x2", "score", "0", "1"}),
        (("moons",), ("--loss", "logistic"), {"boundary"}),
        (("moons",), ("--loss", "one-class", "--ignore", "y"), {"boundary", "support vectors"}),
        (("gaussian", "--features", 2), (), {"x1", "x2", "y", "data"}),
        (("gaussian", "--features", 2), ("--target", "x2,y"), {"x1", "x2", "y", "target", BAND}),
        (("gaussian",), (), {"actual y", "predicted y"}),
        (("gaussian",), ("--loss", "one-class"), {"inlier", "outlier"}),
    ],
)
def test_each_kind_of_model(mercer, source, flags, words):
    assert words <= set(plot(mercer, make(mercer, *source), *flags))


@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_text_stays_text(mercer, inputs):
    names = ["`touch made`", 'a_b^c @d "e" it\'s', "=50%s \\n <&> é"]
    columns = {name: np.arange(9.0) ** (j + 1) for j, name in enumerate(names[:inputs])}
    data = mercer.table(**columns, **{"two\nlines": np.repeat(names, 3)})
    shown = plot(mercer, data)
    assert set(names) <= set(shown)
    assert inputs == 2 or any("two lines" in text for text in shown)
    assert mercer.files() == ["data.csv", "model", "p.svg"]


def test_pictures_that_cannot_be_made(mercer, monkeypatch):
    data = make(mercer, "gaussian", "--features", 3)
    mercer.fit(data)
    assert ".png, .svg or .pdf" in mercer.error("plot", "model", data, "-o", "p.jpg", status=2)
    assert "cannot write" in mercer.error("plot", "model", data, "-o", "none/p.png")
    unlabelled = mercer.table("new.csv", x1=[1], x2=[2], x3=[3])
    assert "no column 'y'" in mercer.error("plot", "model", unlabelled, "-o", "p.png")

    monkeypatch.setenv("PATH", str(mercer.folder))
    assert "need gnuplot" in mercer.error("plot", "model", data, "-o", "p.png")
    assert "need gnuplot" in mercer.error("risk", data, "--kernel", "rbf", *SINE, "--plot", "p.png")


def test_a_failure_of_gnuplot_leaves_the_earlier_picture(mercer, monkeypatch):
    data = make(mercer, "sine")
    mercer.fit(data)
    # It passes the check at the start, whose script plots nothing.
    script = "while read -r word rest; do [ $word = plot ] && echo no room >&2 && exit 1; done; :"
    (mercer.folder / mercer.write("gnuplot", f"#!/bin/sh\necho half\n{script}\n")).chmod(0o755)
    monkeypatch.setenv("PATH", str(mercer.folder))
    assert "no room" in mercer.error("plot", "model", data, "-o", mercer.write("p.png", "old"))
    assert (mercer.folder / "p.png").read_text() == "old"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--kernel", "legendre({3, 20})"), {"truth", "sample", "x1", "y"}),
        (("--kernel", "legendre({1..30})"), {"bias²", "variance", "degree in legendre(degree=…)"}),
        (("--kernel", "legendre(9) | first({1..9})"), {"p in legendre(degree=9) | first(p)"}),
        (("--kernel", "rbf", "--lambda", "0,1e-6,1e-5,1e-4,1e-3,1e-2,1"), {"λ", "0", "realized"}),
        (("--kernel", "rbf({1..9})", "--lambda", "0.1,1"), {"λ = 0.1", "λ = 1", "risk"}),
        (("--kernel", "rbf({1..4})", "--kernel", "legendre({1..4})"), {"bias²", "rbf(gamma=4)"}),
    ],
)
def test_pictures_of_risk(mercer, flags, words):
    mercer("risk", make(mercer, "sine", "--rows", 12), *flags, *SINE, "--plot", "p.svg")
    assert words <= set(texts(mercer))


DRAWN = ("--noise", 1, "--test-dist", "normal(0,1)", "--repeats", 3, "--samples", 50)
ERROR_BAND = "± 2 standard errors"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (
            ("--rows", "5,15,50", "--kernel", "exponential(1)", "--map", "x < 1 && x > 0"),
            {"rows, n", "15", "exponential(length=1)", "map(x < 1 && x > 0)"},
        ),
        (("--rows", "4,6", "--kernel", "legendre({1..9})"), {"n = 4", "n = 6", "p = n"}),
        (("--rows", "5,60", "--kernel", "rbf(0.1)", "--truth", "x"), {"truncated fit", "bias²"}),
        (("--rows", 5, "--kernel", "exponential(1)", "--map", "x"), {"kernel", "map(x)"}),
    ],
)
def test_pictures_of_averaged_risk(mercer, flags, words):
    mercer("risk", *flags, *DRAWN, "--plot", "p.svg")
    found = set(texts(mercer))
    assert words | {ERROR_BAND} <= found
    assert {"p = n", "truncated fit"} & found <= words


def test_the_mark_of_p_equal_to_n_counts_features(mercer):
    """Degree 5 has six features."""
    mercer("risk", "--rows", 6, "--kernel", "legendre({1..9})", *DRAWN, "--plot", "p.svg")
    places = {
        "".join(group.itertext()).strip(): group.get("transform").split("(")[1].split(",")[0]
        for group in svg(mercer).iterfind(".//{*}g[@text-anchor='middle']")
    }
    assert places["p = n"] == places["5"]


def test_pictures_of_splits_and_of_a_truncated_fit(mercer):
    data = make(mercer, "sine", "--rows", 40)
    flags = (
        "risk",
        data,
        "--target",
        "y",
        "--test",
        data,
        "--kernel",
        "rbf(0.1)",
        "--plot",
        "p.svg",
    )
    mercer(*flags, "--map", "1, x")
    assert {"rbf(gamma=0.1) (truncated)", "map(1, x)"} <= set(texts(mercer))
    mercer(*flags, "--splits", 4, "--lambda", "1e-4,1e-2,1")
    assert {"bias² + noise", "variance", "λ"} <= set(texts(mercer))
    assert ERROR_BAND not in texts(mercer)


def test_a_heat_map(mercer):
    """The colour bar spans the cells, which past 400 rows are means of blocks."""
    flags = "--kernel", "linear", "--plot", "p.svg"
    assert mercer("gram", mercer.table(x=[10, 20, 30]), *flags).stdout == ""
    assert {"linear", "row", "100", "900"} <= set(texts(mercer))
    mercer("gram", mercer.table(x=[0, 60] * 300 + [20]), *flags, "-o", "g.csv")
    assert {"row (means of 2)", "400", "900"} <= set(texts(mercer))
    assert "1000" not in texts(mercer) and len((mercer.folder / "g.csv").read_text().split()) == 601
    mercer("gram", mercer.table(x=[5]), "--map", "x", "--features", "--plot", "p.svg")
    assert "feature" in texts(mercer)
