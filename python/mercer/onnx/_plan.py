"""The library's account of what a model does to a row. src/model/export/plan.h describes it."""

from typing import Any

import numpy as np
from scipy import sparse

from .._context import Context
from .._library import NATIVE, Array, Matrix, Pointer, declarations, ffi, lib, view
from .._model import Model

ffi.cdef(declarations(NATIVE / "export/step.h", NATIVE / "export/plan.h"))


def make_plan(model: Model) -> Pointer:
    """It points into the model, which must outlast it."""
    context, made = Context(), ffi.new("export_plan **")
    context.run(lambda: context.call(lib.export_plan_create, model.pointer, made))
    return ffi.gc(made[0], lib.export_plan_destroy)


def array(pointer: Pointer, *shape: int) -> Array:
    return view(pointer, int(np.prod(shape))).reshape(shape)


def strings(pointer: Pointer, count: int) -> list[bytes]:
    return [ffi.string(pointer[i]) for i in range(count)]


def read_table(table: Any) -> Matrix:
    shape = table.rows, table.columns
    if not table.offsets:
        return array(table.values, *shape)
    offsets = array(table.offsets, table.rows + 1)
    entries = array(table.values, offsets[-1]), array(table.indices, offsets[-1])
    return sparse.csr_array((*entries, offsets), shape)
