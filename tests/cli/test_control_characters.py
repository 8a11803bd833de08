"""Control characters in a user's text reach a terminal escaped, and a file as they are."""

import json
import os
import pty
import re
import subprocess

import pytest

NAME = "a\x1b[2J\a\n\x7f\x9b\u202e\u2067é€"
SHOWN = r"a\u001b[2J\u0007\n\u007f\u009b\u202e\u2067é€"


def is_safe(text):
    return not re.search("[\0-\t\v-\x1f\x7f-\x9f]", text)


@pytest.fixture
def data(mercer):
    """The name is that of the file, of an input and of a class."""
    name = mercer.table(NAME, **{NAME: range(12), "y": [NAME] * 6 + ["b"] * 6})
    mercer.fit(name, "--kernel", "linear")
    return name


def on_terminal(mercer, *arguments):
    screen, terminal = pty.openpty()
    subprocess.run([mercer.binary, *arguments], cwd=mercer.folder, stdout=terminal, check=True)
    os.write(terminal, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    return shown.decode().replace("\r\n", "\n")


@pytest.mark.parametrize(
    "line",
    [
        ["fit", NAME, "-o", "other"],
        ["inspect", "model"],
        ["compare", NAME, "--kernel", "linear", "-C", "1", "--folds", "2", "-o", NAME + "2"],
        ["risk", NAME, "--ignore", "y", "--kernel", "linear", "--noise", "1", "--test", NAME],
        ["predict", "model", NAME],
        ["inspect", "model", "--weights"],
        ["gram", NAME, "--ignore", "y", "--kernel", "linear", "--features", "--names"],
    ],
    ids=lambda line: line[0],
)
def test_results_on_a_terminal(mercer, data, line):
    shown = on_terminal(mercer, *line)
    assert SHOWN in shown and is_safe(shown)


@pytest.mark.parametrize(
    "line",
    [
        ["fit", NAME, "--target", "z", "-o", "other"],
        ["fit", NAME, "--class-weight", NAME + "2=1", "-o", "other"],
        ["inspect", NAME],
        ["svm-train", NAME, "other"],
        [NAME],
    ],
    ids=["reader", "library", "model", "svm-train", "command"],
)
def test_messages(mercer, data, line):
    message = mercer(*line, status=None).stderr
    assert SHOWN in message and is_safe(message)


def test_a_file_name_that_is_not_utf8(mercer):
    assert r"a\x9b\xe9" in mercer.error("inspect", os.fsdecode(b"a\x9b\xe9"))


def test_json_and_piped_csv_keep_the_text(mercer, data):
    text = mercer("inspect", "model", "--json").stdout
    assert is_safe(text) and json.loads(text)["classes"] == [NAME, "b"]
    assert mercer.predict(data)[0] == NAME
