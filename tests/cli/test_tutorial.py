"""The commands of each worked page run, print what it says they print, and draw its pictures."""

import os
import re
import subprocess

import pytest
from conftest import ROOT
from pytest import approx

NUMBER = re.compile(r"\d+\.?\d*(?:e[-+]\d+)?")


@pytest.mark.parametrize("name", ["tutorial", "walkthrough"])
def test_a_page(mercer, name):
    printed = subprocess.run(
        [ROOT / "scripts/figures", name, mercer.folder],
        env={**os.environ, "MERCER": str(mercer.binary)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    page = (ROOT / f"docs/{name}.md").read_text()
    quoted = "".join(re.findall(r"```text\n(.*?)```", page, flags=re.DOTALL))
    assert NUMBER.sub("0", printed).split() == NUMBER.sub("0", quoted).split()
    numbers = [[float(word) for word in NUMBER.findall(text)] for text in (printed, quoted)]
    assert numbers[0] == approx(numbers[1], rel=2e-3)
    assert mercer.files() == sorted(re.findall(r"\(figures/(.*?)\)", page))
    assert all((ROOT / "docs/figures" / each).exists() for each in mercer.files())
