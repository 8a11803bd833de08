"""The first release, against which progress is measured on the same processor."""

import functools
import subprocess

from bench.settings import CACHE, ROOT

COMMIT = "a15a001"


@functools.cache
def build() -> str | None:
    """Its build folder, made once from git's history. None, with a remark, if that lacks it."""
    source = CACHE / COMMIT
    if not (source / "build/lib/libmercer.so").exists():
        archive = subprocess.run(["git", "-C", ROOT, "archive", COMMIT], capture_output=True)
        if archive.returncode:
            print(f"{COMMIT}: skipped, as git's history does not have it")
            return None
        source.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
        subprocess.run(["make", "-C", source], check=True, stdout=subprocess.DEVNULL)
    return str(source / "build")
