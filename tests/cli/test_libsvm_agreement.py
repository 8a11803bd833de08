"""The stand-ins against LIBSVM's own commands, on real data."""

import re

import numpy as np
import pytest
from libsvm_tools import as_text, header_of, numbers, originals, stand_ins, wording, write_split

pytestmark = pytest.mark.numeric

# With such a nu some coefficient is off its bounds, which makes the intercept unique.
TYPES = ["-s 0 -c 2", "-s 1 -n 0.347", "-s 2 -n 0.313", "-s 3 -c 2 -p 0.2", "-s 4 -c 2 -n 0.413"]
# So small a gamma keeps the sigmoid kernel close to definite, and its optimum unique.
KERNELS = ["-t 0", "-t 1 -d 2 -r 1", "-t 2", "-t 3 -g 0.02 -r -0.5", "-t 4"]
SETS = [("penguins", "diabetes"), ("breast_cancer", "iris"), ("heart", "heart")]
every_type = pytest.mark.parametrize("kind", TYPES)


@pytest.fixture
def ours(mercer):
    return stand_ins(mercer)


@pytest.fixture
def theirs(mercer):
    return originals(mercer)


def regresses(kind):
    return kind[3] in "34"


def read_alike(ours, theirs, model, flags="", tolerance=1e-9):
    """Both svm-predicts give one result for this model, whose numbers are returned."""
    printed, header, values = theirs.predict(model, flags)
    own_printed, own_header, own_values = ours.predict(model, flags)
    assert (own_printed, own_header) == (printed, header)
    np.testing.assert_allclose(own_values, values, atol=tolerance)
    return values


def figures(printed, name):
    return np.array(re.findall(rf"\b{name} = (-?[\d.]+)", printed), dtype=float)


@every_type
@pytest.mark.parametrize("kernel", KERNELS)
def test_each_reads_the_others_model(mercer, request, ours, theirs, kind, kernel):
    """The data sets take turns, so that each meets every type and every kernel."""
    sets = SETS[(TYPES.index(kind) + KERNELS.index(kernel)) % len(SETS)]
    write_split(mercer, request, sets[regresses(kind)], precomputed=kernel == "-t 4")
    own = ours(f"train {kind} {kernel} -e 1e-6 train own").stdout
    real = theirs(f"train {kind} {kernel} -e 1e-6 train real").stdout
    np.testing.assert_allclose(
        read_alike(ours, theirs, "own"), read_alike(ours, theirs, "real"), atol=1e-3
    )

    own_header, header = header_of(mercer.folder / "own"), header_of(mercer.folder / "real")
    assert list(own_header) == list(header)
    for key in header.keys() - {"rho", "total_sv", "nr_sv"}:
        assert own_header[key] == header[key] or float(*own_header[key]) == pytest.approx(
            float(*header[key])
        )
    # LIBSVM's dots and stars show the progress of its solver.
    assert wording(own).replace("*\n", "") == re.sub(r"(?m)^[.*]+\n", "", wording(real))
    for name in ["nu", "C", "epsilon", "obj", "rho"]:
        np.testing.assert_allclose(figures(own, name), figures(real, name), rtol=2e-3, atol=1e-3)
    for name in ["nSV", "nBSV"]:
        np.testing.assert_allclose(figures(own, name), figures(real, name), atol=2)


@every_type
@pytest.mark.parametrize("kernel", KERNELS)
def test_probabilities(mercer, request, ours, theirs, kind, kernel):
    write_split(mercer, request, SETS[0][regresses(kind)], precomputed=kernel == "-t 4")
    if kind[3] == "2" and theirs("train -s 2 -b 1 train real", status=None).returncode:
        pytest.skip("this LIBSVM is too old for one-class probabilities")
    for tools, model in [(ours, "own"), (theirs, "real")]:
        tools(f"train {kind} {kernel} -b 1 -e 1e-6 train {model}")
    # LIBSVM couples pairs by an iteration that stops early.
    own, real = (read_alike(ours, theirs, model, "-b 1", 5e-3) for model in ["own", "real"])
    read_alike(ours, theirs, "own")
    if regresses(kind):
        scales = [float(*header_of(mercer.folder / name)["probA"]) for name in ["own", "real"]]
        assert scales[0] == pytest.approx(scales[1], rel=0.06)
    else:
        assert abs(own - real)[:, 1:].mean() < 0.015


@pytest.mark.parametrize("first", [0, 1, -1])
def test_two_classes_keep_their_order_and_probabilities(mercer, ours, theirs, first):
    x = np.random.default_rng(0).normal(size=(300, 2))
    y = np.where(x[:, 0] + x[:, 1] ** 2 > 0.3, 1, 0 if first >= 0 else -1)
    y[0] = first
    mercer.write("test", as_text(x, y))
    ours("train -b 1 test own")
    theirs("train -b 1 test real")
    assert header_of(mercer.folder / "own")["label"] == header_of(mercer.folder / "real")["label"]
    own, real = (read_alike(ours, theirs, model, "-b 1", 1e-6) for model in ["own", "real"])
    assert abs(own - real)[:, 1:].mean() < 0.02


@pytest.mark.parametrize("kernel", KERNELS)
def test_class_weights(mercer, request, ours, theirs, kernel):
    write_split(mercer, request, "penguins", precomputed=kernel == "-t 4")
    flags = f"train {kernel} -e 1e-6 -w-2 0.1 -w7 2 -w7 1.5 -w5 9 train"
    own, real = ours(f"{flags} own"), theirs(f"{flags} real")
    assert "-w5" in own.stderr
    for name in ["obj", "rho", "nu"]:
        np.testing.assert_allclose(figures(own.stdout, name), figures(real.stdout, name), atol=2e-3)
    np.testing.assert_equal(read_alike(ours, theirs, "own"), read_alike(ours, theirs, "real"))


@every_type
@pytest.mark.parametrize("kernel", KERNELS)
def test_cross_validation(mercer, request, ours, theirs, kind, kernel):
    write_split(mercer, request, SETS[0][regresses(kind)], precomputed=kernel == "-t 4")
    own, real = (tools(f"train -q {kind} {kernel} -v 10 train").stdout for tools in [ours, theirs])
    assert wording(own) == wording(real)
    np.testing.assert_allclose(numbers(own), numbers(real), atol=0.04 if regresses(kind) else 4)
    assert mercer.files() == ["test", "train"]


@every_type
def test_leaving_one_out_has_no_fold_noise(mercer, request, ours, theirs, kind):
    write_split(mercer, request, "iris")
    own, real = (tools(f"train -q {kind} -e 1e-6 -v 999 test").stdout for tools in [ours, theirs])
    np.testing.assert_allclose(numbers(own), numbers(real), rtol=1e-3)


def test_tied_votes_go_to_the_first_label(mercer, ours, theirs):
    generator = np.random.default_rng(0)
    labels = [4, 9, -3, 0, 2] * 20
    mercer.write("test", as_text(generator.normal(size=(100, 3)), labels))
    theirs("train -t 0 test real")
    values = read_alike(ours, theirs, "real")
    mercer("convert", "real", "model")
    assert any(mercer.values("test") != values[:, 0]), "this data should have ties"


def test_any_rows_of_a_kernel_matrix_will_train(mercer, request, ours, theirs):
    write_split(mercer, request, "wine", precomputed=True)
    lines = (mercer.folder / "train").read_text().splitlines(keepends=True)
    mercer.write("train", "".join(lines[90:10:-1] + lines[20:25]))
    ours("train -t 4 -s 3 -e 1e-6 train own")
    theirs("train -t 4 -s 3 -e 1e-6 train real")
    np.testing.assert_allclose(
        read_alike(ours, theirs, "own"), read_alike(ours, theirs, "real"), atol=1e-4
    )


@pytest.mark.parametrize(
    "train",
    [
        "3 1:1\n3 1:2\n",  # one class
        "1 1:1\n2 1:-1\n",  # a score of exactly zero at the origin
        "1 0:1 2:3\n-1 1:1\n",
        "1 5:1 900000:2\n2 7:1 800000:1\n3 900000:-1\n",
        "2000000001 1:1\n2000000002 1:3\n",
    ],
)
def test_small_and_odd_files(mercer, ours, theirs, train):
    mercer.write("train", train)
    mercer.write("test", train + "1\n2 0:2 3:1\n1 1000000:1\n")
    ours("train -g 0.5 -e 1e-9 train own")
    theirs("train -g 0.5 -e 1e-9 train real")
    own, real = read_alike(ours, theirs, "own"), read_alike(ours, theirs, "real")
    np.testing.assert_equal(own[:-3], real[:-3])


@pytest.mark.parametrize("flags", ["", "-l 0", "-l 0.125 -u 30000000 -y -2 5"])
def test_scaling_gives_the_same_bytes(mercer, ours, theirs, flags):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(400, 14)) * 10.0 ** np.arange(-7, 7)
    x *= generator.random(x.shape) < np.linspace(0.05, 1.3, 14)
    x[:, 3], x[:, 4], x[:, 5] = 7, abs(x[:, 4]), generator.integers(0, 129, 400)
    y = generator.normal(size=400) * 10.0 ** generator.integers(-7, 7, 400)
    mercer.write("train", as_text(x[:200, :-1], y[:200]))
    mercer.write("test", as_text(x[200:], y[200:]))
    own = ours(f"scale {flags} -s own train").stdout
    assert own == theirs(f"scale {flags} -s real train").stdout
    assert (mercer.folder / "own").read_text() == (mercer.folder / "real").read_text()
    restored = ours("scale -r real test")
    assert restored.stdout == theirs("scale -r own test").stdout
    assert "dropped: 1 in all, the first at index 14" in restored.stderr


@every_type
@pytest.mark.parametrize("kernel", KERNELS)
def test_conversion_keeps_predictions(mercer, request, theirs, kind, kernel):
    write_split(mercer, request, SETS[0][regresses(kind)], precomputed=kernel == "-t 4")
    probability = "-b 1" if kind[3] in "01" else ""
    theirs(f"train {kind} {kernel} {probability} train real")
    columns = ["--columns", 213] if kernel == "-t 4" else []
    mercer("convert", "real", "model", *columns)
    mercer("convert", "model", "back")
    expected = theirs.predict("real")[2]
    np.testing.assert_allclose(mercer.values("test"), expected[:, 0], atol=1e-9)
    np.testing.assert_allclose(theirs.predict("back")[2], expected, atol=1e-9)
    if probability:
        own = mercer.csv("predict", "model", "test", "--proba")
        for model in ["real", "back"]:
            _, header, values = theirs.predict(model, probability)
            chances = np.array([own[f"p_{label}"] for label in header.split()[1:]], dtype=float)
            np.testing.assert_allclose(chances.T, values[:, 1:], atol=5e-3)


@pytest.mark.parametrize(
    ("flags", "kind"),
    [
        ("--loss hinge --kernel poly --no-intercept", "c_svc"),
        ("--loss hinge --nu 0.2", "nu_svc"),
        ("--loss one-class", "one_class"),
        ("--loss epsilon --kernel linear", "epsilon_svr"),
        ("--loss epsilon --nu 0.5 --kernel sigmoid(gamma=0.01)", "nu_svr"),
    ],
)
def test_libsvm_reads_a_converted_fit(mercer, request, theirs, flags, kind):
    write_split(mercer, request, "wine")
    mercer.fit("train", *flags.split())
    mercer("convert", "model", "own")
    assert header_of(mercer.folder / "own")["svm_type"] == [kind]
    np.testing.assert_allclose(theirs.predict("own")[2][:, 0], mercer.values("test"), atol=1e-9)


LOOSE = "1 1: 0.5 +2:1\n-1 +1:-0.5 2:\t0.25\n1 1:0.75\n-1 2: -1\n"


def test_long_flags_and_loose_pairs_are_read_as_libsvm_reads_them(mercer, ours, theirs):
    mercer.write("test", LOOSE)
    for tools, model in (ours, "own"), (theirs, "model"):
        result = tools(f"train -gamma 0.5 -cost 2 -e 1e-8 -quiet test {model}")
        assert result.stdout + result.stderr == ""
    own, model = ((mercer.folder / name).read_text() for name in ("own", "model"))
    np.testing.assert_allclose(numbers(own), numbers(model), atol=1e-5)
    read_alike(ours, theirs, "model", "-quiet")
    scale = "scale -lower 0 -upper 2 test"
    assert ours(scale).stdout == theirs(scale).stdout
    assert "warning: -coef0 is read as -c" in ours("train -q -coef0 3 test own").stderr


@pytest.mark.parametrize(
    ("training", "flags"), [("-s 0", ""), ("-b 1", "-b 1"), ("-s 2", ""), ("-s 3", "")]
)
def test_an_empty_test_file_gives_no_predictions(mercer, ours, theirs, training, flags):
    mercer.write("train", LOOSE)
    mercer.write("empty", "")
    theirs(f"train {training} train model")
    expected = theirs(f"predict {flags} empty model theirs").stdout
    result = ours(f"predict {flags} empty model ours")
    assert result.stdout.replace("-nan", "nan") == expected.replace("-nan", "nan")
    assert "no data rows" in result.stderr
    assert (mercer.folder / "ours").read_text() == (mercer.folder / "theirs").read_text()
    assert ours("scale empty").stdout == theirs("scale empty").stdout == ""
