"""A model as an ONNX file of its own."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper

from .. import __version__, load
from .._library import Array
from ._graph import DOUBLE, INT64, ML_OPSET, Graph, Tensor, Typed
from ._predictor import Predictor

IR_VERSION = 8  # no newer than opset 16 needs, so that older runtimes open it


def labels_of(classes: Array) -> Array:
    wide = {"i": np.int64, "u": np.int64, "f": np.float64, "b": np.bool_}
    return classes.astype(wide.get(classes.dtype.kind, object))


def input_names(predictor: Predictor) -> list[str]:
    if not predictor.summary.table:
        return ["X"]
    names = predictor.names() or [f"x{j + 1}" for j in range(predictor.summary.columns)]
    if "prediction" in names or len(set(names)) < len(names):
        clash = max(names, key=lambda name: names.count(name) + (name == "prediction"))
        raise ValueError(
            f"ONNX would have two inputs or outputs named {clash!r}; rename that column, and refit"
        )
    return names


def unlike(stem: str, names: list[str]) -> str:
    """The stem, with underscores until no name starts with it."""
    while any(name.startswith(stem) for name in names):
        stem += "_"
    return stem


def make_model(predictor: Predictor) -> onnx.ModelProto:
    summary, names = predictor.summary, input_names(predictor)
    graph = Graph(unlike("mercer_", names))
    kinds = [
        onnx.TensorProto.STRING if predictor.is_category(j) else DOUBLE for j in range(len(names))
    ]
    columns = [Tensor(graph, name) for name in names]
    width = 1 if summary.table else summary.columns
    inputs = [
        each.typed("rows", width, kind=kind) for each, kind in zip(columns, kinds, strict=True)
    ]
    labels = labels_of(predictor.estimator.classes_) if summary.class_count else None
    made = predictor.predict(
        predictor.join_columns(columns) if summary.table else columns[0], labels
    )

    def output(name: str, tensor: Tensor, kind: int, *width: int) -> Typed:
        while name in names:
            name += "_"
        graph.add("Identity", [tensor], [named := Tensor(graph, name)])
        return named.typed("rows", *width, kind=kind)

    kind = DOUBLE if predictor.regresses else INT64
    kind = kind if labels is None else helper.np_dtype_to_tensor_dtype(labels.dtype)
    if predictor.targets > 1:
        outputs = [output("prediction", made.prediction, kind, predictor.targets)]
    else:
        outputs = [output("prediction", made.prediction.reshape(-1), kind)]
    outputs.append(output("scores", made.scores, DOUBLE, predictor.scores))
    if made.probabilities:
        outputs.append(output("probabilities", made.probabilities, DOUBLE, summary.class_count))

    opsets = [helper.make_opsetid("", graph.opset)]
    if onnx.TensorProto.STRING in kinds:
        opsets.append(helper.make_opsetid("ai.onnx.ml", ML_OPSET))
    model = helper.make_model(
        helper.make_graph(graph.nodes, "mercer", inputs, outputs, graph.constants),
        ir_version=IR_VERSION,
        opset_imports=opsets,
        producer_name="mercer",
        producer_version=__version__,
        doc_string=predictor.description(),
    )
    if labels is not None:
        helper.set_model_props(model, {"classes": json.dumps(labels.tolist())})
    return model


def export(model: Any, path: str | os.PathLike[str]) -> None:
    """Writes a fitted estimator, or the model file at that path, as ONNX.

    A table's model has an input of shape (rows, 1) for each column, by name: float64 for numbers
    and dates, and string for categories. An array's has one float64 input, X. The outputs are
    `prediction`, `scores` and, if the model has them, `probabilities`."""
    if isinstance(model, str | os.PathLike):
        if Path(model).resolve() == Path(path).resolve():
            raise ValueError(f"{path} is the model itself; give the ONNX file another name")
        model = load(model)
    Path(path).write_bytes(make_model(Predictor(model)).SerializeToString())
