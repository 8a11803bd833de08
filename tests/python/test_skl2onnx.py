"""skl2onnx converts pipelines that end in mercer's estimators."""

import numpy as np
import onnxruntime
import pytest
from skl2onnx import to_onnx
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import mercer
import mercer.onnx

KINDS = [kind for name in mercer.__all__ if hasattr(kind := getattr(mercer, name), "predict")]
NUMBERS = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm"]


def run(converted, frame):
    session = onnxruntime.InferenceSession(converted.SerializeToString())
    names = [each.name for each in session.get_inputs()]
    return session.run(None, {name: frame[[name]].to_numpy() for name in names})


@pytest.fixture
def birds(penguins):
    frame, species = penguins
    frame = frame[["island", *NUMBERS]].astype({"island": object})
    return frame, species, penguins[0]["body_mass_g"].fillna(4000) / 1000


def pipeline(estimator):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = [("numbers", numbers, NUMBERS), ("text", OneHotEncoder(), ["island"])]
    return make_pipeline(ColumnTransformer(columns), estimator)


@pytest.mark.parametrize("kind", KINDS)
def test_each_estimator(birds, kind):
    frame, species, mass = birds
    frame = frame.astype(dict.fromkeys(NUMBERS, np.float32))
    estimator = kind(alpha=0.1) if kind is mercer.GaussianProcessRegressor else kind()
    model = pipeline(estimator).fit(frame, species if is_classifier(estimator) else mass)
    prediction = run(to_onnx(model, frame[:1]), frame)[0].ravel()
    if kind is mercer.OneClassSVM or is_classifier(estimator):
        assert prediction.tolist() == model.predict(frame).tolist()
    else:
        assert prediction == pytest.approx(model.predict(frame), abs=1e-4)


@pytest.mark.parametrize("opset", [12, 15, 18, None])
def test_probabilities_and_opsets(birds, opset):
    frame, species, _ = birds
    frame = frame.astype(dict.fromkeys(NUMBERS, np.float32))
    model = pipeline(mercer.SVC(kernel="matern + ntk", probability=True)).fit(frame, species)
    mapped = run(to_onnx(model, frame[:1], target_opset=opset), frame)[1]
    by_class = [[row[name] for name in model.classes_] for row in mapped]
    assert np.array(by_class) == pytest.approx(model.predict_proba(frame), abs=1e-4)
    options = {mercer.SVC: {"zipmap": False, "raw_scores": True}}
    scores = run(to_onnx(model, frame[:1], target_opset=opset, options=options), frame)[1]
    assert scores == pytest.approx(model.decision_function(frame), abs=1e-4)


def test_a_table_goes_straight_in(birds):
    frame, _, mass = birds
    model = mercer.KernelRegressor("matern").fit(frame, mass)
    values = run(to_onnx(model, frame[frame.columns[::-1]][:1]), frame)[0]
    assert values[:, 0] == pytest.approx(model.predict(frame), abs=1e-9)
    with pytest.raises(ValueError, match="one input for each column"):
        to_onnx(model, np.zeros((1, 4)))
    with pytest.raises(ValueError, match="takes 4 columns, but is given 3"):
        to_onnx(model, np.zeros((1, 3)))


def test_kernel_pca_in_the_middle(birds):
    frame, species, _ = birds
    frame = frame.astype(dict.fromkeys(NUMBERS, np.float32))
    model = pipeline(mercer.KernelPCA(3, kernel="rbf")).fit(frame)
    values = run(to_onnx(model, frame[:1]), frame)[0]
    assert values == pytest.approx(model.transform(frame), abs=1e-5)
    model = make_pipeline(model, mercer.SVC()).fit(frame, species)
    assert run(to_onnx(model, frame[:1]), frame)[0].tolist() == model.predict(frame).tolist()


def test_two_classes_have_two_scores(real):
    X, y = real("breast_cancer")
    model = mercer.SVC().fit(X, y)
    converted = to_onnx(model, X[:1], options={"zipmap": False})
    labels, scores = onnxruntime.InferenceSession(converted.SerializeToString()).run(None, {"X": X})
    assert labels.tolist() == model.predict(X).tolist()
    assert scores == pytest.approx(np.outer(model.decision_function(X), [-1, 1]))


def test_float64_with_the_default_options(real):
    X, y = real("iris")
    model = mercer.SVC(probability=True).fit(X, y)
    session = onnxruntime.InferenceSession(to_onnx(model, X[:1]).SerializeToString())
    mapped = session.run(None, {"X": X})[1]
    assert [row[2] for row in mapped] == pytest.approx(model.predict_proba(X)[:, 2])


def test_scores_by_pair(real):
    X, y = real("digits")
    model = mercer.SVC(decision_function_shape="ovo").fit(X, (y % 4 + 8).astype(str))
    converted = to_onnx(model, X[:1], options={"zipmap": False})
    scores = onnxruntime.InferenceSession(converted.SerializeToString()).run(None, {"X": X})[1]
    assert scores == pytest.approx(model.decision_function(X))


def test_an_opset_that_is_too_old(real):
    X, y = real("iris")
    with pytest.raises(ValueError, match="target_opset of at least 12"):
        to_onnx(mercer.SVC().fit(X, y), X[:1], target_opset=11)
