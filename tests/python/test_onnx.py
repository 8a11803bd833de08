"""Under ONNX Runtime, an exported model answers as mercer does."""

import json

import export_cases as cases
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import kernels

import mercer
import mercer.onnx

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(90, 4))
Y = np.sin(X[:, :2]) + X[:, 2:]
CODES = (Y[:, 0].argsort().argsort() // 18).astype(int)


def open_session(path):
    onnx.checker.check_model(path, full_check=True)
    assert {each.domain for each in onnx.load(path).opset_import} <= {"", "ai.onnx.ml"}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(path, options)


@pytest.fixture
def exported(tmp_path):
    def export(model):
        mercer.onnx.export(model, tmp_path / "model.onnx")
        return open_session(tmp_path / "model.onnx")

    return export


def check(session, answers, inputs):
    prediction, *rest = session.run(None, inputs)
    answers.check(prediction.reshape(len(prediction), -1)[:, 0].tolist(), *rest)


def table_inputs():
    inputs = {
        name: np.array(cells if name == "colour" else [cases.as_number(name, c) for c in cells])
        for name, cells in cases.TESTING.items()
    }
    return {name: cells[:, None] for name, cells in inputs.items()}


@pytest.mark.parametrize("kernel", cases.KERNELS)
def test_every_kernel_under_every_loss(command, exported, tmp_path, kernel):
    for loss in cases.LOSSES:
        answers = cases.fit_table(command, tmp_path / "model", cases.flags_of(kernel, loss))
        check(exported("model"), answers, table_inputs())


@pytest.mark.parametrize("variant", cases.VARIANTS)
def test_every_part_of_a_model(command, exported, tmp_path, variant):
    answers = cases.fit_table(command, tmp_path / "model", cases.VARIANTS[variant].split())
    check(exported("model"), answers, table_inputs())


@pytest.mark.parametrize(("columns", "flags"), cases.SPARSE_CASES)
def test_sparse_models(command, exported, tmp_path, columns, flags):
    rows = cases.draw_sparse(columns)
    answers = cases.fit_sparse(command, tmp_path / "model", rows, flags)
    check(exported("model"), answers, {"X": rows})


def test_inputs_and_outputs(exported, penguins):
    frame, species = penguins
    session = exported(mercer.KernelClassifier(probability=True).fit(frame, species))
    inputs = {each.name: (each.type, each.shape) for each in session.get_inputs()}
    assert list(inputs) == list(frame)
    assert inputs["island"] == ("tensor(string)", ["rows", 1])
    assert inputs["year"] == ("tensor(double)", ["rows", 1])
    assert [each.name for each in session.get_outputs()] == [
        "prediction",
        "scores",
        "probabilities",
    ]
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == sorted(
        set(species)
    )


def test_column_names_cannot_clash(exported):
    frame = pd.DataFrame(X, columns=["scores", "mercer_constant0", "a b/é", "mercer__x"])
    model = mercer.KernelRegressor().fit(frame, Y[:, 0])
    values, _ = exported(model).run(None, {name: frame[[name]].to_numpy() for name in frame})
    assert values == pytest.approx(model.predict(frame))
    with pytest.raises(ValueError, match="named 'prediction'"):
        exported(model.fit(frame.rename(columns={"scores": "prediction"}), Y[:, 0]))


@pytest.mark.parametrize(
    "labels", [["10", "9", "8", "11", "7"], ["10", "9"], [3, -1, 70], [False, True], [2.0, 1.0]]
)
@pytest.mark.parametrize("break_ties", [False, True])
def test_classes_are_the_estimators(exported, labels, break_ties):
    y = np.array(labels)[RANDOM.integers(len(labels), size=len(X))]
    model = mercer.SVC(probability=True, break_ties=break_ties).fit(X, y)
    new = RANDOM.normal(size=(300, 4))
    prediction, scores, probabilities = exported(model).run(None, {"X": new})
    assert prediction.tolist() == model.predict(new).tolist()
    assert scores.squeeze() == pytest.approx(model.decision_function(new))
    assert probabilities == pytest.approx(model.predict_proba(new))


@pytest.mark.parametrize("break_ties", [False, True])
def test_ties_break_alike_everywhere(exported, tmp_path, break_ties):
    y, new = np.arange(len(X)) % 5, np.random.default_rng(1).normal(size=(400, 4))
    model = mercer.SVC(break_ties=break_ties).fit(X, y)
    expected = model.predict(new).tolist()
    model.save(tmp_path / "model")
    assert mercer.load(tmp_path / "model").predict(new).tolist() == expected
    other = mercer.SVC(break_ties=not break_ties).fit(X, y)
    assert other.predict(new).tolist() != expected
    assert other.set_params(break_ties=break_ties).predict(new).tolist() == expected
    for source in model, other, tmp_path / "model":
        assert exported(source).run(None, {"X": new})[0].tolist() == expected


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_a_class_without_weight_is_never_predicted(exported, loss):
    model = mercer.KernelClassifier(loss=loss, probability=True).fit(X, CODES, CODES != 0)
    prediction, _, probabilities = exported(model).run(None, {"X": X})
    assert prediction.tolist() == model.predict(X).tolist()
    assert probabilities == pytest.approx(model.predict_proba(X))


@pytest.mark.parametrize(
    "model",
    [
        mercer.KernelRidge([0.1, 3], kernel="rbf"),
        mercer.GaussianProcessRegressor(
            2 * kernels.Matern([1, 2, 3, 4]) + kernels.WhiteKernel(),
            normalize_y=True,
            optimizer=None,
        ),
    ],
)
def test_several_targets(exported, model):
    model.fit(X[:60], Y[:60] + 10)
    assert exported(model).run(None, {"X": X})[0] == pytest.approx(model.predict(X))


@pytest.mark.parametrize("rows", [0, 1, 728, 729, 5000])
def test_any_number_of_rows(exported, rows):
    model = mercer.KernelRegressor("laplacian").fit(X, Y[:, 0])
    new = RANDOM.normal(size=(rows, 4))
    values = exported(model).run(None, {"X": new})[0]
    assert values == pytest.approx(model.predict(new) if rows else [])


def test_memory_does_not_grow_with_the_rows(interpreter, tmp_path):
    """Their kernel values alone would take 240 MB, and their differences ten times that."""
    wide = RANDOM.normal(size=(1000, 10))
    model = mercer.KernelRegressor("laplacian + rbf").fit(wide, wide[:, 0])
    mercer.onnx.export(model, tmp_path / "model.onnx")
    interpreter(f"""
        import onnxruntime, resource
        session = onnxruntime.InferenceSession({str(tmp_path / "model.onnx")!r})
        rows = np.ones((30_000, 10))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        session.run(None, dict(X=rows))
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100_000
    """)


def test_a_row_that_it_cannot_take(exported):
    rows = {"X": np.array([[1, 1, 1, 1], [np.nan, 1, 1, 1], [np.inf, 1, 1, 1], [-1.0, 1, 1, 1]])}
    values = exported(mercer.KernelRegressor("chi2").fit(abs(X), Y[:, 0])).run(None, rows)[0]
    assert np.isnan(values).tolist() == [False, True, True, True]
    with pytest.raises(Exception, match="a_row_is_not_finite"):
        exported(mercer.SVC().fit(X, CODES)).run(None, rows)


def test_refusals(exported, tmp_path):
    with pytest.raises(ValueError, match="precomputed cannot be exported"):
        exported(mercer.SVC(kernel="precomputed").fit(X @ X.T, CODES))
    with pytest.raises(ValueError, match="cosine cannot be exported"):
        exported(mercer.KernelRidge(kernel="cosine").fit(X, Y))
    with pytest.raises(NotFittedError):
        exported(mercer.SVC())
    with pytest.raises(TypeError, match="not dict"):
        exported({})
    assert not list(tmp_path.iterdir())
    mercer.SVC().fit(X, CODES).save(tmp_path / "model.onnx")
    with pytest.raises(ValueError, match="the model itself"):
        exported(tmp_path / "model.onnx")
