"""Converters through which skl2onnx takes mercer's estimators."""

from typing import Any

import numpy as np
from onnx import helper
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
)
from sklearn.base import BaseEstimator, is_classifier, is_outlier_detector

import mercer

from .._library import Array
from ._graph import DOUBLE, ML_OPSET, Graph, Tensor
from ._predictor import Predictor

CLASSIFIER_OPTIONS = {
    "nocl": [True, False],
    "output_class_labels": [False, True],
    "raw_scores": [True, False],
    "zipmap": [True, False, "columns"],
}


def labels_of(classes: Array) -> Array:
    """skl2onnx has only integers and text."""
    return classes.astype(np.int64 if classes.dtype.kind in "biuf" else object)


def real_type(operator: Any) -> Any:
    double = any(isinstance(each.type, DoubleTensorType) for each in operator.inputs)
    return DoubleTensorType if double else FloatTensorType


def set_shapes(operator: Any) -> None:
    estimator, real = operator.raw_operator, real_type(operator)
    rows = operator.inputs[0].get_first_dimension()
    if is_classifier(estimator):
        text = labels_of(estimator.classes_).dtype == object
        label = StringTensorType if text else Int64TensorType
        by_pairs = getattr(estimator, "decision_function_shape", None) == "ovo"
        # ZipMap takes only float32.
        zipped = any(each.type == "SklearnZipMap" for each in operator.outputs[1].operators_inputs_)
        scores = FloatTensorType if zipped else real
        types = [label([rows]), scores([rows, None if by_pairs else len(estimator.classes_)])]
    elif is_outlier_detector(estimator):
        types = [Int64TensorType([rows, 1]), real([rows, 1])]
    else:
        types = [real([rows, Predictor(estimator).targets])]
    for output, kind in zip(operator.outputs, types, strict=True):
        output.type = kind


def parse_detector(scope: Any, model: Any, inputs: list[Any], custom_parsers: Any = None) -> Any:
    operator = scope.declare_local_operator(f"Mercer{type(model).__name__}", model)
    operator.inputs = inputs
    operator.outputs.append(scope.declare_local_variable("label", Int64TensorType()))
    operator.outputs.append(scope.declare_local_variable("scores", real_type(operator)()))
    return operator.outputs


def read_cells(graph: Graph, predictor: Predictor, inputs: list[Any]) -> Tensor:
    """The inputs side by side, or those that have the names of the model's columns."""
    count, by_name = predictor.summary.columns, {each.raw_name: each for each in inputs}
    if (names := predictor.names()) and by_name.keys() >= set(names):
        inputs = [by_name[name] for name in names]
    widths = [each.get_second_dimension() for each in inputs]
    if None not in widths and sum(widths) != count:
        raise ValueError(f"the model takes {count} columns, but is given {sum(widths)}")
    columns = [Tensor(graph, each.full_name) for each in inputs]
    texts = [isinstance(each.type, StringTensorType) for each in inputs]
    if not any(texts) and not any(map(predictor.is_category, range(count))):
        return graph.join([each.cast(DOUBLE) for each in columns])
    if texts != [predictor.is_category(j) for j in range(count)]:
        raise ValueError("give one input for each column: of strings for categories, or numbers")
    return predictor.join_columns(columns)


def convert(scope: Any, operator: Any, container: Any) -> None:
    estimator = operator.raw_operator
    predictor, graph = Predictor(estimator), Graph(f"{operator.full_name}_")
    labels = labels_of(estimator.classes_) if is_classifier(estimator) else None
    made = predictor.predict(read_cells(graph, predictor, operator.inputs), labels)
    if labels is not None:
        raw = container.get_options(estimator, {"raw_scores": False})["raw_scores"]
        scores = made.scores * np.array([-1.0, 1.0]) if len(labels) == 2 else made.scores
        results = [made.prediction, scores if raw else made.probabilities or scores]
    elif predictor.regresses:
        results = [made.prediction]
    else:
        results = [made.prediction.reshape(-1, 1), made.scores]
    for result, output in zip(results, operator.outputs, strict=True):
        kind = output.type.to_onnx_type().tensor_type.elem_type
        graph.add("Cast", [result], [Tensor(graph, output.full_name)], to=kind)

    if container.target_opset < graph.opset:
        raise ValueError(f"this model needs a target_opset of at least {graph.opset}")
    for constant in graph.constants:
        content = list(constant.string_data) or constant  # of a tensor, it copies only raw bytes
        container.add_initializer(constant.name, constant.data_type, constant.dims, content)
    for node in graph.nodes:
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        version = ML_OPSET if node.domain else graph.opset
        ends = list(node.input), list(node.output)
        container.add_node(node.op_type, *ends, node.domain, version, node.name, **attributes)


def register() -> None:
    for kind in map(vars(mercer).get, mercer.__all__):
        if isinstance(kind, type) and issubclass(kind, BaseEstimator):
            update_registered_converter(
                kind,
                f"Mercer{kind.__name__}",
                set_shapes,
                convert,
                parser=parse_detector if is_outlier_detector(kind()) else None,
                options=CLASSIFIER_OPTIONS if is_classifier(kind()) else None,
            )
