"""--scale rank, against mid-ranks from NumPy. A model's stored rows show what it did."""

import json
import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors import safe_open
from safetensors.numpy import load_file

FLAGS = ["--scale", "rank", "--task", "regress", "--loss", "squared"]


def standardised(values, weights=None):
    centred = values - np.average(values, weights=weights)
    return centred / np.sqrt(np.average(centred**2, weights=weights))


def ranked(values, weights=None):
    _, places = np.unique(values, return_inverse=True)
    ties = np.bincount(places, weights)
    ranks = (np.cumsum(ties) - ties / 2)[places]
    mixed = 0.7 * standardised(ranks, weights) + 0.3 * standardised(values, weights)
    return standardised(mixed, weights)


def fit(mercer, data, *flags):
    mercer.fit(data, *FLAGS, *flags)
    return load_file(mercer.folder / "model")


def knots(tensors, feature):
    run = slice(*tensors["knots.offsets"][feature : feature + 2])
    return tensors["knots.inputs"][run], tensors["knots.levels"][run]


def mapped(tensors, feature, values):
    linear = (values - tensors["features.shifts"][feature]) / tensors["features.divisors"][feature]
    return linear + np.interp(values, *knots(tensors, feature))


def write_sparse(mercer, rows, labels, columns):
    pairs = [" ".join(f"{columns[j]}:{row[j]}" for j in np.flatnonzero(row)) for row in rows]
    return mercer.write("data", "".join(f"{a} {b}\n" for a, b in zip(labels, pairs, strict=True)))


def test_a_table_of_few_values_gets_exact_weighted_ranks(mercer):
    random = np.random.default_rng(0)
    x, y = random.lognormal(size=(2, 60))
    ties, weights = random.poisson(1, 60) - 1, random.uniform(0.1, 5, 60)
    gaps = np.r_[[np.nan] * 9, random.normal(size=51)]
    kind = ["a", "b", "b"] * 20
    data = mercer.table(x=x, kind=kind, ties=ties, gaps=gaps, same=[0.1] * 60, w=weights, y=y)
    found = fit(mercer, data, "--weights", "w")["support.values"]
    gaps[:9] = np.average(gaps[9:], weights=weights[9:])
    columns = [ranked(values, weights) for values in (x, ties, gaps)]
    expected = np.c_[columns[0], np.eye(2)[[0, 1, 1] * 20], columns[1], columns[2], np.zeros(60)]
    assert_allclose(found, expected, atol=1e-12)
    assert mercer.json("inspect", "model")["scale"] == "rank"
    with safe_open(mercer.folder / "model", "numpy") as model:
        assert model.metadata()["format_version"] == "3"


@pytest.mark.parametrize("count", [1000, 240_000])
def test_knots_follow_the_ranks_of_many_values(mercer, count):
    random = np.random.default_rng(1)
    skewed, tied, y = random.lognormal(size=(3, count))
    tied[random.random(count) < 0.4] = 1
    rows = np.c_[skewed, tied, np.arange(count) % 12, -skewed]
    tensors = fit(mercer, mercer.npy("data.npy", np.c_[rows, y]), "--centers", 2)
    assert 1 in knots(tensors, 1)[0]
    assert np.diff(tensors["knots.offsets"]).max() <= 64
    for feature, values in enumerate(rows.T):
        errors = abs(mapped(tensors, feature, values) - ranked(values))
        assert np.quantile(errors, 0.9999) < 0.1  # a row outside the sample may lie beside the tie


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_the_unit_does_not_matter(mercer, unit):
    x, y = np.random.default_rng(2).normal(size=(2, 50))
    found = fit(mercer, mercer.table(x=x * unit, y=y))["support.values"]
    assert_allclose(found[:, 0], ranked(x), atol=1e-12)


def test_values_whose_differences_overflow_are_refused(mercer):
    data = mercer.table(x=[-1.7e308, 1.7e308, 1.7e308], y=[1, 2, 4])
    assert "too large to scale" in mercer.error("fit", data, "-o", "model", *FLAGS)


def test_new_rows_go_between_the_knots_and_gently_beyond(mercer):
    x = np.array([1.0, 2, 4, 8, 100])
    data = mercer.table(x=x, y=ranked(x))
    fit(mercer, data, "--kernel", "linear", "--lambda", 0)
    found = mercer.values(mercer.table("new.csv", x=[3, 54, -9, 110]))
    mixed = 0.7 * standardised(np.arange(5)) + 0.3 * standardised(x)
    step = 10 * 0.3 / x.std() / mixed.std()
    assert_allclose(found, np.interp([3, 54, -9, 110], x, ranked(x)) + [0, 0, -step, step])


@pytest.mark.parametrize("spacing", [1, 10_000])
def test_sparse_rows_stay_sparse(mercer, spacing):
    random = np.random.default_rng(3)
    rows = random.normal(size=(100, 40)) * (random.random((100, 40)) < 0.1)
    rows[:, 7] = 1000 + random.integers(9, size=100)
    labels = random.normal(size=100)
    data = write_sparse(mercer, rows, labels, 1 + spacing * np.arange(40))
    kernel = ["--kernel", "rbf(gamma=0.02)+rbf(gamma=1,on=[2])"]
    assert len(fit(mercer, data, *kernel)["support.values"]) == np.count_nonzero(rows)

    features = np.apply_along_axis(ranked, 0, rows)
    if spacing > 1:  # column 2 is empty
        features = np.insert(features, 1, 0, axis=1)
    dense = mercer.npy("dense.npy", np.c_[features, labels])
    mercer.fit(dense, "--loss", "squared", "--scale", "none", *kernel, model="dense")
    assert_allclose(mercer.values(data), mercer.values(dense, model="dense"), atol=1e-5)


def test_libsvm_cannot_hold_it(mercer):
    mercer.fit(mercer.table(x=[1, 2, 9, 4], y=[0, 0, 1, 1]), "--scale", "rank")
    assert "scales its inputs" in mercer.error("convert", "model", "model.txt")


@pytest.mark.parametrize(
    ("name", "at", "value"),
    [
        ("knots.offsets", 0, struct.pack("q", -1)),
        ("knots.offsets", 1, struct.pack("q", 99)),
        ("knots.inputs", 1, struct.pack("d", 1)),
        ("knots.levels", 1, struct.pack("d", -9)),
        ("features.divisors", 0, struct.pack("d", 0)),
    ],
    ids=["before the start", "past the end", "equal knots", "falling", "no divisor"],
)
def test_a_malformed_map_is_refused(mercer, name, at, value):
    fit(mercer, mercer.table(x=[1, 2, 9], y=[0.5, 1, 3]))
    file = bytearray((mercer.folder / "model").read_bytes())
    body = 8 + struct.unpack_from("Q", file)[0]
    start = body + json.loads(file[8:body])[name]["data_offsets"][0] + 8 * at
    file[start : start + 8] = value
    digits = file.index(b'"checksum":"') + len('"checksum":"')
    file[digits : digits + 8] = b"%08x" % zlib.crc32(file[:digits] + file[digits + 8 :])
    assert "rank scaling is malformed" in mercer.error("inspect", mercer.write("bad", bytes(file)))
