"""A file in a format that mercer does not read or write there is refused by name."""

import csv
import gzip
import io
import json

import numpy as np
import pandas
import polars
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
import scipy
from scipy.io import savemat

TABLE = pa.table({"x": [1.0, 2, 3], "y": [0.5, 1, 4]})
HDF5 = b"\x89HDF\r\n\x1a\n" + bytes(88)


def write_stream(file):
    with pa.ipc.new_stream(file, TABLE.schema) as writer:
        writer.write_table(TABLE)


@pytest.mark.parametrize(
    ("write", "name", "way"),
    [
        (lambda file: pa.parquet.write_table(TABLE, file), "Parquet", "read_parquet"),
        (lambda file: pa.feather.write_feather(TABLE, file), "Feather", "read_feather"),
        (lambda file: TABLE.to_pandas().to_stata(file, version=118), "Stata", "read_stata"),
        (lambda file: TABLE.to_pandas().to_pickle(file), "pickle", "read_pickle"),
        (lambda file: TABLE.to_pandas().to_orc(file), "ORC", "read_orc"),
        (lambda file: polars.DataFrame(TABLE).write_avro(file), "Avro", "read_avro"),
        (write_stream, "Arrow", "open_stream"),
        (lambda file: savemat(file, {"X": np.eye(2)}), "MATLAB", "loadmat"),
        (lambda file: savemat(file, {"X": np.eye(2)}, format="4"), "MATLAB", "loadmat"),
        (lambda file: file.write(b"MATLAB 7.3 MAT-file".ljust(124) + HDF5), "MATLAB", "h5py"),
        (lambda file: file.write(HDF5), "HDF5", "h5py"),
    ],
)
def test_a_binary_input_is_named_with_a_way_to_convert_it(mercer, write, name, way):
    file = io.BytesIO()
    write(file)
    for content in file.getvalue(), gzip.compress(file.getvalue()):
        data = mercer.write("data.mat", content)
        for flags in [], ["--encoding", "windows-1252"]:
            error = mercer.error("fit", data, "-o", "model", *flags)
            assert name in error
            assert way in error
            assert "--encoding" not in error


def follow_advice(mercer, monkeypatch, path, name):
    error = mercer.error("fit", path, "-o", "model")
    assert name in error
    monkeypatch.chdir(mercer.folder)
    code = error.split("in Python with ")[1]
    exec(code, {"FILE": path, "numpy": np, "pandas": pandas, "scipy": scipy})


@pytest.mark.parametrize("path", ["data.json", "data.jsonl", "DATA.NDJSON", "data.jsonl.gz"])
def test_the_advice_on_json_works(mercer, monkeypatch, path):
    TABLE.to_pandas().to_json(mercer.folder / path, orient="records", lines=path != "data.json")
    follow_advice(mercer, monkeypatch, path, "JSON")
    assert mercer.fit("data.csv")["rows"] == 3


@pytest.mark.parametrize("layout", [np.array, scipy.sparse.coo_array])
def test_the_advice_on_matrix_market_works(mercer, monkeypatch, layout):
    values = [[1, 0], [0, 2.5], [3, 4]]
    scipy.io.mmwrite(mercer.folder / "data.mtx", layout(np.array(values)))
    follow_advice(mercer, monkeypatch, "data.mtx", "Matrix Market")
    np.testing.assert_array_equal(np.load(mercer.folder / "data.npy"), values)


def test_a_header_that_starts_like_a_signature_is_text(mercer):
    assert mercer.fit(mercer.table(PAR1=[1, 2, 3], y=[0.5, 1, 4]))["rows"] == 3


@pytest.fixture
def fitted(mercer):
    mercer.fit(mercer.write("data", "1 1:0\n1 1:1\n2 1:3\n2 1:4\n"))
    mercer("svm-train", "data", "svm")
    return mercer


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("convert model m.onnx", "mercer.onnx.export"),
        ("convert model m.c", "mercer export"),
        ("convert model m.safetensors", "LIBSVM model"),
        ("convert svm m.libsvm", "mercer model"),
        ("fit absent -o m.onnx", "mercer.onnx.export"),
        ("fit absent -o m.csv", "mercer model"),
        ("fit absent -o m.pkl", "mercer.load"),
        ("compare absent -o m.JSON", "--json"),
        ("gram absent -o g.png", "--plot"),
        ("predict model absent -o p.parquet", "CSV"),
        ("predict model absent -o p.csv.gz", "compress"),
        ("predict model absent -o p.json", "CSV"),
        ("predict model absent -o p.safetensors", "CSV"),
        ("explain model absent -o e.svg", "--plot"),
        ("make moons -o d.arff", "CSV"),
        ("make moons -o d.svm", "CSV"),
        ("svm-train absent m.safetensors", "LIBSVM model"),
        ("svm-predict absent svm p.npy", "plain text"),
        ("svm-scale -s r.xlsx absent", "plain text"),
    ],
)
def test_an_ending_of_another_format_is_refused_before_any_work(fitted, command, advice):
    error = fitted.error(*command.split(), status=2)
    assert "another ending" in error
    assert advice in error


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("fit data -o", "m.safetensors m.svm m.model m.bin m.v1.2 png m.onnx.old a.png/m"),
        ("predict model data -o", "p.csv P.CSV p.txt p.out p.dat"),
        ("convert model", "m.model m.svm m.libsvm m.txt"),
        ("svm-predict data svm", "p.csv p.txt p.predict"),
    ],
)
def test_ordinary_and_unknown_endings_are_written(fitted, command, names):
    (fitted.folder / "a.png").mkdir()
    for name in names.split():
        fitted(*command.split(), name)
    assert len({(fitted.folder / name).read_bytes() for name in names.split()}) == 1


def test_an_output_has_the_format_of_its_ending(mercer):
    mercer.fit(mercer.table(x=[0, 1, 2, 3], y=["a,b", "a,b", "c", "c"]))
    mercer("predict", "model", "data.csv", "--scores", "-o", "p.TSV")
    commas = mercer("predict", "model", "data.csv", "--scores").stdout
    with open(mercer.folder / "p.TSV", newline="") as file:
        assert list(csv.reader(file, delimiter="\t")) == list(csv.reader(commas.splitlines()))
    for command in ["gram", "data.csv"], ["make", "moons", "--rows", 4]:
        mercer(*command, "--json", "-o", "out.json")
        assert json.loads((mercer.folder / "out.json").read_text())["rows"] == 4
