"""What the stand-ins for LIBSVM's commands, and convert, do by themselves."""

import numpy as np
import pytest
from libsvm_tools import as_text, header_of, numbers, stand_ins

LINE = "5 1:0\n5 1:1\n2 1:3\n2 1:4\n"
# The widest margin between 1 and 3, positive for the first label: 2 - x.
MODEL = (
    "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho -2\nlabel 5 2\nnr_sv 1 1\n"
    "SV\n0.5 1:1 \n-0.5 1:3 \n"
)


def test_a_known_model_and_its_result_lines(mercer):
    (mercer.folder / "sets").mkdir()
    mercer.write("sets/line", LINE)
    tools = stand_ins(mercer)
    printed = tools("train -t 0 -c 10 sets/line").stdout
    assert printed.endswith(
        "nu = 0.025000\nobj = -0.500000, rho = -2.000000\nnSV = 2, nBSV = 0\nTotal nSV = 2\n"
    )
    np.testing.assert_allclose(numbers((mercer.folder / "line.model").read_text()), numbers(MODEL))
    mercer.write("test", "5 1:1.9\n5 1:2.1\n2 1:7 2:1\n")
    printed, _, values = tools.predict("line.model")
    assert printed == "Accuracy = 66.6667% (2/3) (classification)\n"
    assert list(values[:, 0]) == [5, 2, 2]
    assert tools.predict("line.model", "-q")[0] == ""


def test_numbers_are_written_as_printf_would(mercer):
    generator = np.random.default_rng(0)
    edges = np.array([10.0**power for power in range(-6, 8)])
    values = np.concatenate(
        [
            generator.normal(size=3000) * 10.0 ** generator.integers(-6, 8, 3000),
            generator.integers(1, 2**20, 3000) / 2.0 ** generator.integers(0, 30, 3000),
            *(edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf), edges * (1 - 5e-7)),
        ]
    ).tolist()
    mercer.write("data", "".join(f"{value!r} 1:{value!r}\n" for value in values))
    mercer.write("unchanged", "x\n0 1\n1 0 1\n")
    printed = mercer("svm-scale", "-r", "unchanged", "data").stdout
    assert printed == "".join(f"{value:.17g} 1:{value:g} \n" for value in values)


def test_support_vectors_keep_every_digit(mercer):
    values = [0.1, 1 / 3, -2.5e-9, 123456.789, 0.1 + 0.2]
    mercer.write("data", "".join(f"1 7:{value!r}\n" for value in values))
    mercer("svm-train", "-s", 2, "-n", 1, "data", "model")
    lines = (mercer.folder / "model").read_text().split("SV\n")[1].splitlines()
    assert lines[0] == "1 7:0.1 "
    assert [float(line.split(":")[1]) for line in lines] == values


def test_one_class_probabilities_follow_the_training_rows(mercer):
    mercer.write("test", as_text(np.random.default_rng(0).normal(size=(1000, 2)), [1] * 1000))
    tools = stand_ins(mercer)
    tools("train -s 2 -b 1 test model")
    _, header, values = tools.predict("model", "-b 1")
    assert header == "label normal outlier"
    assert all((values[:, 1] - 0.5) * values[:, 0] >= 0)
    levels, counts = np.unique(values[:, 1], return_counts=True)
    np.testing.assert_allclose(levels, [0.001, *np.arange(1, 10) / 10, 0.999])
    np.testing.assert_allclose(counts[2:-2], 100, atol=15)

    mercer.write("few", LINE)
    assert "no probabilities" in tools("train -s 2 -b 1 few model").stderr
    assert "prob_density_marks" not in header_of(mercer.folder / "model")


def test_folds_are_stratified(mercer):
    # Each class has two rows, so that any fold which held both would get both wrong.
    mercer.write("data", "".join(f"{i // 2} 1:{i // 2}\n" for i in range(40)))
    printed = mercer("svm-train", "-q", "-t", 0, "-v", 2, "data").stdout
    assert printed == "Cross Validation Accuracy = 100%\n"


def test_a_class_of_weight_zero_is_never_predicted(mercer):
    mercer.write("test", LINE + "7 1:9\n7 1:10\n")
    tools = stand_ins(mercer)
    tools("train -t 0 -c 10 -w5 0 test model")
    assert list(tools.predict("model")[2][:, 0]) == [2, 2, 2, 2, 7, 7]


@pytest.mark.parametrize(
    "flags", ["-m 500", "-h 0", "-d 2", "-r 1", "-n 0.1", "-p 1", "-t 0 -g 2", "-s 1 -c 9"]
)
def test_an_idle_flag_gets_a_note_and_changes_nothing(mercer, flags):
    mercer.write("data", LINE)
    *others, idle, _ = flags.split()
    assert mercer("svm-train", *others, "data", "plain").stderr == ""
    assert f"note: {idle} has no effect" in mercer("svm-train", *flags.split(), "data").stderr
    assert (mercer.folder / "data.model").read_text() == (mercer.folder / "plain").read_text()


def test_idle_class_weights_get_a_warning_even_when_quiet(mercer):
    mercer.write("data", LINE)
    result = mercer("svm-train", "-q", "-s", 1, "-w5", 2, "-m", 10, "data")
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1
    assert "warning: -w has no effect" in result.stderr


@pytest.mark.parametrize("command", ["train", "predict", "scale"])
def test_usage_goes_to_standard_output_with_status_1(mercer, command):
    tools = stand_ins(mercer)
    usage = tools(f"{command} --help").stdout
    assert usage.startswith(f"Usage: svm-{command}")
    assert tools(command, status=1).stdout == usage
    assert "no option -x" in tools(f"{command} -x 1 data", status=1).stderr


@pytest.mark.parametrize(
    ("flags", "data", "cause"),
    [
        ("-c 0", LINE, "C must be"),
        ("-c ten", LINE, "-c takes a finite number"),
        ("-g -1", LINE, "gamma"),
        ("-s 5", LINE, "from 0 to 4"),
        ("-v 1", LINE, "-v takes"),
        ("-w 2", LINE, "-w1 5"),
        ("-w5 -1", LINE, "not negative"),
        ("-s 1 -n 0.9", LINE + "2 1:5\n", "classes '5' and '2'"),
        ("", "1.2 1:1\n1.7 1:2\n", "row 1: LIBSVM keeps a class label as a 32-bit integer"),
        ("", "1 1:1\n3000000001 1:2\n", "3000000001"),
        ("", "1 1:1\ncat 1:2\n", "line 2: 'cat'"),
        ("", "1 1:1\n2 1:nan\n", "line 2: '1:nan'"),
        ("", "# nothing\n", "no data rows"),
        ("-t 4", LINE, "0:i"),
        ("-t 4", "1 0:1 1:1 2:0\n2 0:3 1:0 2:1\n", "row 2"),
        ("-t 4", "1 0:1 1:1 2:0.9\n2 0:2 1:0.1 2:1\n", "not symmetric"),
        ("-v 2", "1 1:1\n", "two rows"),
    ],
)
def test_bad_training_input(mercer, flags, data, cause):
    assert cause in mercer.error("svm-train", *flags.split(), mercer.write("data", data))


def test_an_option_after_the_data_is_not_taken_for_a_model(mercer):
    assert "options first" in mercer.error("svm-train", mercer.write("data", LINE), "-c", 10)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("c_svc", "d_svc", "svm_type is 'd_svc'"),
        ("linear", "rbf", "no line gamma"),
        ("nr_class 2", "nr_class 3", "values after rho is 1, but should be 3"),
        ("nr_class 2", "nr_class 2000000000", "nr_class has 2000000000"),
        ("total_sv 2", "total_sv 3", "add up"),
        ("rho -2", "rho nan", "'nan'"),
        ("rho -2", "rho -2\nrho 1", "line 6"),
        ("rho -2", "rho -2\nprobA -1", "no line probB"),
        ("label 5 2", "label 5 5", "repeated"),
        ("nr_sv 1 1", "nr_sv 3 -1", "nr_sv has -1"),
        ("-0.5 1:3", "1:3", "line 10: '1:3'"),
        ("1:3 \n", "1:3 \n1 1:1\n", "number 3"),
        ("linear", "precomputed", "serial"),
    ],
)
def test_an_inconsistent_model(mercer, old, new, cause):
    mercer.write("bad", MODEL.replace(old, new))
    assert cause in mercer.error("svm-predict", mercer.write("data", LINE), "bad", "output")
    assert cause in mercer.error("convert", "bad", "model")


def test_a_model_cut_short_anywhere(mercer):
    for length in range(len(MODEL)):
        assert "cut" in mercer.error("convert", mercer.write("cut", MODEL[:length]), "model")


def test_bad_prediction_requests(mercer):
    mercer.write("data", LINE)
    mercer.write("plain", MODEL)
    assert "no probabilities" in mercer.error("svm-predict", "-b", 1, "data", "plain", "output")
    mercer.fit("data")
    assert "mercer convert" in mercer.error("svm-predict", "data", "model", "output")
    mercer.write("kernel", MODEL.replace("linear", "precomputed").replace(" 1:", " 0:"))
    assert "up to index 3" in mercer.error("svm-predict", "data", "kernel", "output")
    mercer.write("row", "5 0:? 1:3 2:9 3:1\n")
    assert "100%" in mercer("svm-predict", "row", "kernel", "output").stdout


@pytest.mark.parametrize(
    ("flags", "ranges", "cause"),
    [
        ("-l 1", "", "lower limit"),
        ("-s new -r ranges", "", "not both"),
        ("-r ranges", "-1 1\n1 0 4\n", "line 1"),
        ("-r ranges", "x\n-1 1\n1 0\n", "line 3"),
        ("-r ranges", "x\n-1 1\n1 0 4\n1 0 5\n", "line 4"),
        ("-r ranges", "y\n0 1\n5 5\nx\n-1 1\n", "row 3 cannot be scaled"),
    ],
)
def test_bad_scaling_input(mercer, flags, ranges, cause):
    mercer.write("ranges", ranges)
    assert cause in mercer.error("svm-scale", *flags.split(), mercer.write("data", LINE))


def test_a_converted_model_claims_nothing_about_its_fit(mercer):
    assert mercer("convert", mercer.write("plain", MODEL), "model").stderr == ""
    summary = mercer.json("inspect", "model")
    assert (summary["classes"], summary["support"], summary["intercept"]) == (["2", "5"], 2, 2)
    for key in ["rows", "C", "gap", "objective", "iterations", "solver", "converged"]:
        assert summary[key] is None
    assert list(mercer.scores(mercer.write("data", LINE))) == [2, 1, -1, -2]
    assert "nan" not in mercer("inspect", "model").stdout


def test_converting_there_and_back_loses_nothing(mercer):
    mercer.write("data", LINE + "7 1:9\n7 1:10\n")
    mercer("svm-train", "-b", 1, "data", "plain")
    mercer("convert", "plain", "model")
    assert mercer("convert", "model", "sorted").stderr == ""
    assert mercer("convert", "sorted", "model").stderr == ""
    assert mercer("convert", "model", "-").stdout == (mercer.folder / "sorted").read_text()


def test_columns_that_no_support_vector_uses(mercer):
    mercer("convert", mercer.write("plain", MODEL), "model", "--columns", 2)
    assert list(mercer.scores(mercer.npy("data.npy", np.array([[0.0, 8], [4, 8]])))) == [2, -2]


@pytest.mark.parametrize(
    ("flags", "loss"),
    [("-s 3 -b 1", "Laplace"), ("-s 2 -b 1", "density marks"), ("-s 0", "order of the labels")],
)
def test_converting_warns_of_what_is_lost(mercer, flags, loss):
    mercer.write("data", "".join(f"{-(i % 3)} 1:{i}\n" for i in range(40)))
    mercer("svm-train", "-g", 0.01, *flags.split(), "data", "plain")
    assert loss in mercer("convert", "plain", "model").stderr


@pytest.mark.parametrize(
    ("flags", "causes"),
    [
        ("--target species", ["label 'Adelie'", "island holds categories", "scales its inputs"]),
        ("--target body_mass_g --kernel matern", ["loss is squared", "kernel is matern"]),
        ("--target species --kernel 2*rbf", ["kernel is 2"]),
        ("--target body_mass_g,bill_depth_mm --loss epsilon", ["several targets"]),
    ],
)
def test_what_libsvms_format_cannot_hold(mercer, penguins, flags, causes):
    mercer.fit(penguins, *flags.split())
    message = mercer.error("convert", "model", "plain")
    assert all(cause in message for cause in causes), message


def test_a_plain_table_converts_with_a_warning(mercer):
    mercer.fit(mercer.table(x=[0, 1, 3, 4], y=[5, 5, 2, 2]), "--scale", "none")
    assert "column names" in mercer("convert", "model", "plain").stderr
    assert "100%" in mercer("svm-predict", mercer.write("data", LINE), "plain", "output").stdout


def test_the_library_names_the_flags_of_the_command_in_use(mercer):
    mercer.write("huge", "1 1:1e120\n-1 1:-1e120\n")
    assert "scale the data (svm-scale)" in mercer.error("svm-train", "-t", 1, "huge")
    message = mercer.error("fit", "huge", "--kernel", "poly(gamma=1)", "-o", "model")
    assert "scale the data (--scale standard)" in message
