"""Writes each sample model that is missing, with what it prints, into the folder of its format.

python tests/models/make_samples.py build/bin/mercer
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from safetensors import safe_open

MODELS = Path(__file__).parent
INPUTS = MODELS / "inputs"

# name: data, fit's options, predict's options
SAMPLES = {
    "table": ("table.csv", "--target kind --probability --scale minmax", "--proba"),
    "logistic": ("table.csv", "--target kind --loss logistic --kernel linear", "--proba"),
    "ridge": ("table.csv", "--target length,width --kernel 2*matern(nu=1.2)+linear", "--std"),
    "random-map": ("table.csv", "--target width --kernel rff(12)|rotate(3) --lambda 0", ""),
    "centres": ("table.csv", "--target width --centers 5", ""),
    "sparse": ("sparse.svm", "--loss epsilon --nu 0.5 --kernel laplacian", ""),
    "wide": ("wide.svm", "--loss one-class", "--scores"),
    "precomputed": ("kernel.csv", "--kernel precomputed --target y", "--scores"),
    "poisson": ("table.csv", "--target width --loss poisson --centers 5", "--scores"),
    "curves": (
        "table.csv",
        "--target length,width --scale standard --kernel rq*periodic(3)+nngp(2,1)+ntk",
        "--std",
    ),
    "views": (
        "table.csv",
        "--target kind --kernel rbf(on=['colour',3],scale=[0.5,2])+poly(on=[4,3],matrix=[[1,-2]])",
        "--scores",
    ),
    "wide-view": ("wide.svm", "--kernel laplacian(on=[2362822,7,404353])+linear", ""),
    "rank": ("table.csv", "--target width --scale rank", "--std"),
    "sparse-rank": ("sparse.svm", "--scale rank --kernel laplacian", "--scores"),
    "intervals": ("noisy.csv", "--intervals", "--interval 0.8"),
    "threshold": ("sides.csv", "--threshold 0.4 --probability --positive right", "--proba"),
    "missing": ("gaps.csv", "--missing=-,-200", ""),
}


def main(binary):
    def run(*arguments):
        return subprocess.run([binary, *arguments], check=True, stdout=subprocess.PIPE).stdout

    for name, (data, fit_options, predict_options) in SAMPLES.items():
        if any(MODELS.glob(f"format-*/{name}.safetensors")):
            continue  # old samples are never rewritten
        with tempfile.TemporaryDirectory() as folder:
            made = Path(folder, "model")
            run("fit", INPUTS / data, "-o", made, *fit_options.split())
            with safe_open(made, "numpy") as opened:
                version = opened.metadata()["format_version"]
            model = MODELS / f"format-{version}" / f"{name}.safetensors"
            model.parent.mkdir(exist_ok=True)
            model.write_bytes(made.read_bytes())
        record = {
            "data": data,
            "options": predict_options.split(),
            "summary": json.loads(run("inspect", model, "--json")),
            "output": run("predict", model, INPUTS / data, *predict_options.split()).decode(),
        }
        model.with_suffix(".json").write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
