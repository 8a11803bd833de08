"""Models saved by earlier releases still open, whole."""

import json
import re
from pathlib import Path

import pytest
from safetensors import safe_open

ROOT = Path(__file__).resolve().parents[2]
MODELS = ROOT / "tests/models"


def cells(text):
    """The words, and the numbers."""
    number = r"-?\d[\d.]*(?:e[-+]?\d+)?"
    return re.sub(number, "", text), [float(found) for found in re.findall(number, text)]


@pytest.mark.parametrize(
    "model", sorted(MODELS.glob("*/*.safetensors")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_a_sample_gives_what_it_gave(mercer, model):
    record = json.loads(model.with_suffix(".json").read_text())
    summary = mercer.json("inspect", model)
    if record["summary"].get("evidence") is not None:  # which is computed, and not stored
        record["summary"]["evidence"] = pytest.approx(record["summary"]["evidence"], rel=1e-12)
    assert {key: summary[key] for key in record["summary"]} == record["summary"]
    output = mercer("predict", model, MODELS / "inputs" / record["data"], *record["options"])
    words, numbers = cells(record["output"])
    assert cells(output.stdout) == (words, pytest.approx(numbers, rel=1e-9, abs=1e-9))


def test_every_tensor_has_a_sample():
    sampled = set()
    for path in MODELS.glob("format-*/*.safetensors"):
        with safe_open(path, "numpy") as model:
            sampled |= set(model.keys())
    source = (ROOT / "src/model/format.c").read_text()
    assert sampled == set(re.findall(r'\{"([\w.]+)", "?(?:F64|I64|I32|U8)', source))
