"""mercer's models as ONNX. Importing this also teaches skl2onnx to convert its estimators.

It needs the extra: pip install 'mercer[onnx]'."""

from importlib.util import find_spec

if not find_spec("onnx"):
    raise ImportError("mercer.onnx needs the package onnx: pip install onnx skl2onnx")

from ._file import export

if find_spec("skl2onnx"):
    from ._pipeline import register

    register()

__all__ = ["export"]
