"""compare --sizes and --extrapolate, against plain fits and closed forms."""

import lzma
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from numpy.testing import assert_allclose

RBF = ("--kernel", "rbf", "-C", 10)
SLOPE = ("--kernel", "linear", "--loss", "squared", "--no-intercept", "--scale", "none")
CONSTANT = ("--kernel", "linear", "-C", 1e-12)


def first(report):
    return report["candidates"][0]


def along(candidate, key):
    return [point[key] for point in candidate["curve"]]


def signs(mercer, rows=100, **columns):
    """y = x = ±1. On any n of these rows, SLOPE misses every target by 1 / (1 + n C)."""
    x = np.resize([1, -1], rows)
    return mercer.table(x=x, **columns, y=x)


def wavy(mercer, rows=100, classes=0, noise=0.3):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, rows))
    y = np.sin(2 * a) + b / 2 + random.normal(scale=noise, size=rows)
    labels = np.array(list("abc"))[y.argsort().argsort() * classes // rows]
    return mercer.table(a=a, b=b, y=labels if classes else y)


@pytest.mark.numeric
@pytest.mark.parametrize(
    ("flags", "available"),
    [
        ((), 80),
        (("--folds", 2), 50),
        (("--test", "data.csv"), 100),
        (("--groups", "g"), 80),
        (("--groups", "g", "--folds", "loo"), 90),
        (("--fold-column", "g"), 90),
    ],
)
def test_each_point_is_fitted_on_exactly_its_rows(mercer, flags, available):
    data = signs(mercer, **({"g": np.arange(100) // 10} if "g" in flags else {}))
    result = mercer.json(
        "compare", data, *SLOPE, "-C", "0.1,1", "--sizes", "33,7,500,100,7", *flags
    )
    rows = np.array([7, 33, available])
    for candidate in result["candidates"]:
        assert along(candidate, "rows") == list(rows)
        assert_allclose(along(candidate, "score"), (1 + rows * candidate["C"]) ** -2.0, rtol=1e-6)
        assert "forecast" not in candidate


def test_a_size_past_the_training_rows_is_the_comparison_itself(mercer):
    flags = ["compare", wavy(mercer, 103), *RBF]
    assert "size 103 (--sizes) gives a point at 82 rows" in mercer(*flags, "--sizes", 103).stderr
    plain, found = first(mercer.json(*flags)), first(mercer.json(*flags, "--sizes", 103))
    assert found.pop("curve") == [{"rows": 82, "score": plain["score"], "stderr": plain["stderr"]}]
    assert found == plain


@pytest.mark.numeric
@pytest.mark.parametrize("model", [RBF, ("--kernel", "rbf(gamma=learn)", "-C", "learn")])
def test_in_time_a_point_is_a_plain_fit_on_the_latest_rows(mercer, model):
    random = np.random.default_rng(1)
    t = random.permutation(90)
    x = random.normal(size=90) * (1 + t)  # so that scaling by other rows would show
    columns = {"t": t, "x": x, "w": random.uniform(1, 3, 90), "y": np.sin(x / 40) + t % 3 / 9}

    def write(name, start, end):
        return mercer.table(name, **{k: v[(start <= t) & (t < end)] for k, v in columns.items()})

    flags = [*model, "--weights", "w", "--ignore", "t"]
    data = write("data.csv", 0, 90)
    found = first(
        mercer.json("compare", data, *flags, "--time", "t", "--folds", 2, "--sizes", "20,40")
    )
    assert along(found, "rows") == [20, 35]
    for point, size in zip(found["curve"], [20, 40], strict=True):
        errors = []
        for start in (30, 60):
            mercer.fit(write("past.csv", start - size, start), *flags)
            held = (start <= t) & (t < start + 30)
            misses = mercer.values(write("next.csv", start, start + 30)) - columns["y"][held]
            errors.append(np.average(misses**2, weights=columns["w"][held]))
        assert point["score"] == pytest.approx(np.mean(errors), rel=1e-4)
        assert point["stderr"] == pytest.approx(abs(errors[0] - errors[1]) / 2, rel=1e-3)


def test_subsets_keep_the_classes_in_proportion(mercer):
    """A constant model predicts the shares that it saw, and any others would score worse."""
    data = mercer.table(x=np.arange(200), y=np.repeat(list("abc"), [140, 40, 20]))
    flags = [*CONSTANT, "--loss", "logistic", "--metric", "log-loss", "--sizes", "10,50"]
    shares = np.array([0.7, 0.2, 0.1])
    found = first(mercer.json("compare", data, *flags))
    assert_allclose(along(found, "score"), -shares @ np.log(shares), rtol=1e-5)


def test_subsets_take_whole_groups(mercer):
    """Fitted on one group, a constant is ±1 and misses each target by 0 or 2. So its MSE is twice
    its MAE, which a fit on rows of several groups would not give."""
    groups = np.arange(200) % 20
    data = mercer.table(x=np.arange(200), g=groups, y=groups % 2 * 2 - 1)
    flags = ["compare", data, *CONSTANT, "--loss", "squared", "--groups", "g", "--sizes", 10]
    mse, mae = (along(first(mercer.json(*flags, "--metric", m)), "score") for m in ("mse", "mae"))
    assert mse[0] == pytest.approx(2 * mae[0])


def test_a_known_power_law_is_continued(mercer):
    flags = ["compare", signs(mercer), *SLOPE, "-C", 100, "--extrapolate", 640]
    for metric, exponent in {"mae": 1, "rmse": 1, "mse": 2}.items():
        found = first(mercer.json(*flags, "--metric", metric))
        forecast = found["forecast"]
        assert along(found, "rows") == [40, 80]
        assert (forecast["rows"], forecast["from_rows"]) == (640, 80)
        assert forecast["from_score"] == pytest.approx(8001.0**-exponent, rel=1e-5)
        assert forecast["exponent"] == pytest.approx(exponent, rel=1e-3)
        assert forecast["score"] == pytest.approx(64001.0**-exponent, rel=2e-3)
        assert forecast["low"] < forecast["score"] < forecast["high"]
        assert ("faster than 1/rows" in str(forecast["caution"])) == (exponent > 1)
    forecast = first(mercer.json(*flags, "--metric", "r2"))["forecast"]
    assert forecast["exponent"] == pytest.approx(2, abs=0.01)


def test_the_curve_holds_a_given_lambda_and_the_forecast_holds_c(mercer):
    flags = ["compare", signs(mercer), *SLOPE, "--sizes", "10,40", "--extrapolate", 400]
    by_lambda = first(mercer.json(*flags, "--lambda", 0.01))
    assert_allclose(along(by_lambda, "score"), 101.0**-2)
    assert by_lambda["forecast"] == pytest.approx(first(mercer.json(*flags, "-C", 1))["forecast"])
    assert "400 rows with 0.25 times the --lambda" in mercer(*flags, "--lambda", 0.01).stderr


def test_rows_that_are_at_hand_are_measured(mercer):
    found = first(mercer.json("compare", signs(mercer), *SLOPE, "-C", 1, "--extrapolate", 30))
    assert found["forecast"]["score"] == pytest.approx(31.0**-2)
    assert (found["forecast"]["from_rows"], found["forecast"]["caution"]) == (30, None)


@pytest.mark.numeric
@pytest.mark.parametrize(
    ("metric", "classes", "least", "most"),
    [
        *((name, 3, 0, 1) for name in ("accuracy", "balanced-accuracy", "f1", "auc")),
        ("average-precision", 2, 0, 1),
        ("brier", 2, 0, 1),
        ("log-loss", 2, 0, np.inf),
        ("pinball", 0, 0, np.inf),
        ("r2", 0, -np.inf, 1),
    ],
)
def test_a_far_forecast_warns_and_stays_in_its_metrics_range(mercer, metric, classes, least, most):
    flags = ["compare", wavy(mercer, 60, classes, noise=1), "--kernel", "rbf(gamma={0.3, 300})"]
    flags += ["-C", 1, "--metric", metric, "--extrapolate", 2 * 10**9]
    assert "checked only up to 10 times" in mercer(*flags).stderr
    for candidate in mercer.json(*flags)["candidates"]:
        forecast = candidate["forecast"]
        assert least <= forecast["low"] <= forecast["score"] <= forecast["high"] <= most
        assert forecast["caution"]


def test_the_range_widens_with_the_distance(mercer):
    flags = ["compare", wavy(mercer), *RBF, "--extrapolate"]
    near, far = (first(mercer.json(*flags, rows))["forecast"] for rows in (160, 640))
    assert 1 < near["score"] / near["low"] < far["score"] / far["low"]


def test_an_error_that_rises_is_forecast_to_stay(mercer):
    """Older rows of a trend only pull a constant further from the next ones."""
    data = mercer.table(t=np.arange(90), y=np.arange(90) / 7)
    flags = ["compare", data, *CONSTANT, "--time", "t", "--folds", 2, "--extrapolate", 200]
    result = mercer(*flags)
    assert "does not fall" in result.stderr
    assert "does not fall" in result.stdout
    found = first(mercer.json(*flags))
    assert (found["forecast"]["score"], found["forecast"]["exponent"]) == (found["score"], 0)


def test_no_error_gives_no_range(mercer):
    flags = ["--kernel", "linear", "-C", 1, "--extrapolate", 200]
    forecast = first(mercer.json("compare", signs(mercer), *flags))["forecast"]
    assert (forecast["score"], forecast["low"], forecast["high"]) == (1, None, None)
    assert "no error" in forecast["caution"]


def test_a_fit_that_fails_leaves_a_gap(mercer):
    """The latest rows before each fold are of one class."""
    data = mercer.table(t=np.arange(60), y=np.resize(list("ababbbbbbb"), 60))
    flags = ["compare", data, *RBF, "--time", "t", "--sizes", "4,10", "--extrapolate", 10]
    found = first(mercer.json(*flags))
    assert [score is None for score in along(found, "score")] == [True, False]
    assert (found["forecast"]["score"], found["forecast"]["caution"]) == (None, "a fit failed")
    assert (
        "rbf on 4 rows: the training rows hold only one" in mercer(*flags, "--plot", "p.svg").stderr
    )


def test_a_candidate_that_failed_has_no_figures(mercer):
    flags = ["compare", wavy(mercer), "--kernel", "chi2", *RBF, "--extrapolate", 200]
    failed, sound = mercer.json(*flags)["candidates"]
    assert [*along(failed, "score"), failed["forecast"]["score"]] == [None] * 3
    alone = first(mercer.json("compare", "data.csv", *RBF, "--extrapolate", 200))
    assert sound == alone
    assert "chi2" not in mercer(*flags, "--plot", "p.svg").stdout.split("by training rows")[1]


@pytest.mark.repetitive
@pytest.mark.parametrize("flags", [("--kernel", "rbf", "--test", "data.csv"), ("--folds", 2)])
def test_searched_candidates_agree_on_any_threads(mercer, flags):
    arguments = ["compare", wavy(mercer, 40, 2), *flags, "--sizes", 12, "--extrapolate", 100]
    one, three = (mercer.json(*arguments, "--threads", n)["candidates"] for n in (1, 3))
    assert one == three
    assert all(0 < candidate["curve"][0]["score"] <= 1 for candidate in one)


def test_the_tables_and_the_picture_show_the_figures(mercer):
    flags = ["compare", wavy(mercer), "--kernel", "rbf", "-C", "0.1,10"]
    plain = mercer(*flags).stdout
    flags += ["--sizes", "20,40", "--extrapolate", 320]
    text = mercer(*flags, "--plot", "curves.svg").stdout
    assert text.startswith(plain)
    for candidate in mercer.json(*flags)["candidates"]:
        for point in candidate["curve"]:
            assert "{score:.5g} ({stderr:.2g})".format(**point) in text
        assert "{low:.4g} to {high:.4g}".format(**candidate["forecast"]) in text
    words = {word.strip() for word in ET.parse(mercer.folder / "curves.svg").getroot().itertext()}
    assert {"rbf, C = 0.1", "rbf, C = 10", "forecast, with its range", "20", "320"} <= words


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--sizes", "10,1"), "--sizes"),
        (("--sizes", "0.5"), "--sizes"),
        (("--sizes", ""), "--sizes"),
        (("--extrapolate", 0), "--extrapolate"),
        (("--sizes", 10, "--folds", "loo"), "need a number of --folds"),
        (("--extrapolate", 500, "--metric", "evidence"), "need another --metric"),
    ],
)
def test_wrong_requests(mercer, flags, words):
    assert words in mercer.error("compare", wavy(mercer), *RBF, *flags, status=2)


def test_forecasts_on_public_data(mercer, public_data):
    misses = []
    for name in ("california", "kin40k", "ijcnn1"):
        stem = public_data / "svm" / name
        lines = lzma.decompress(stem.with_suffix(".train.xz").read_bytes()).splitlines(True)
        drawn = [lines[i] for i in np.random.default_rng(0).permutation(len(lines))]
        small = mercer.write("small.svm", b"".join(drawn[:2000]))
        large = mercer.write("large.svm", b"".join(drawn[:8000]))
        test = mercer.write("test.svm", b"".join(drawn[8000:16000]))
        flags = ["--kernel", "rbf", "-C", 1]
        forecast = first(mercer.json("compare", small, *flags, "--extrapolate", 8000))["forecast"]
        real = first(mercer.json("compare", large, *flags, "--test", test))["score"]
        perfect = name == "ijcnn1"
        misses.append(abs((forecast["score"] - perfect) / (real - perfect) - 1))
        assert forecast["low"] < real < forecast["high"]
    assert np.mean(misses) < 0.15


def test_a_forecast_unlike_the_checked_ones_says_so(mercer):
    random = np.random.default_rng(0)
    X = random.normal(size=(100, 20))
    data = mercer.npy("data.npy", np.column_stack([X, X.sum(axis=1) + random.normal(size=100)]))
    flags = "--kernel", "linear", "--kernel", "rbf", "-C", 10, "--extrapolate", 400
    linear, rbf = mercer.json("compare", data, *flags)["candidates"]
    assert "levels off" in linear["forecast"]["caution"]
    assert "so few rows" in rbf["forecast"]["caution"]
