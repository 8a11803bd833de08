"""The examples of docs/deploy.md run, and print what it says they print."""

import os
import re
import subprocess
import sys
from pathlib import Path

import mercer

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("MERCER", ROOT / "build/bin/mercer")).resolve()


def test_each_example(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    variables = os.environ | {
        "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(Path(mercer.__file__).parents[1]),
    }
    programs = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}
    printed, quoted = [], []
    for kind, text in re.findall(r"(?s)```(\w+)\n(.*?)```", (ROOT / "docs/deploy.md").read_text()):
        if kind == "c":
            (tmp_path / "main.c").write_text(text)
        elif kind == "text":
            quoted.append(text)
        else:
            words = [*programs[kind], text]
            printed.append(subprocess.check_output(words, cwd=tmp_path, env=variables, text=True))
    assert printed == quoted and len(quoted) == 4
