"""A cache of compiled code that is damaged, full or out of reach costs time, and nothing else."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytensor
import pytensor.tensor as pt
import pytest

from bayes_gallery.engine.ppl.evaluation import quietly
from bayes_gallery.inference import cache, numerics
from bayes_gallery.inference.compiled import kernel

DAMAGE = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "garbage": lambda content: content[::-1],
    "one bit": lambda content: content[:2_000] + bytes([content[2_000] ^ 1]) + content[2_001:],
}


def damage(folder, how):
    files = list(folder.glob("*.nb?"))
    assert files
    for path in files:
        path.write_bytes(DAMAGE[how](path.read_bytes()))


@pytest.fixture
def was_cached(tmp_path, monkeypatch, rng):
    """Use a kernel as a new process would."""
    monkeypatch.setattr(cache, "FOLDER", tmp_path)

    def use():
        accept = kernel(numerics.accept.py_func)
        assert accept(0.0, rng)
        assert not accept(-1e9, rng)
        return bool(accept.stats.cache_hits)

    return use


def test_a_damaged_kernel_is_compiled_again_and_kept(was_cached, tmp_path):
    assert [was_cached(), was_cached()] == [False, True]
    for how in DAMAGE:
        damage(tmp_path, how)
        assert [was_cached(), was_cached()] == [False, True], how


def test_a_full_disk_is_reported_once_and_leaves_nothing(was_cached, tmp_path, monkeypatch, caplog):
    def full(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", full)
    assert [was_cached(), was_cached()] == [False, False]
    assert caplog.text.count("No space left") == 1
    assert not list(tmp_path.iterdir())


def test_pytensors_cache_mends_itself_too(tmp_path, monkeypatch):
    monkeypatch.setattr("pytensor.link.numba.cache.NUMBA_CACHE_PATH", tmp_path)

    def double(value):
        with quietly():
            return pytensor.function([x := pt.scalar()], 2 * x, mode="NUMBA")(value)

    assert double(1.0) == 2
    damage(tmp_path, "truncated")
    assert double(2.0) == 4


def test_both_sides_compile_without_a_home(tmp_path):
    code = """
import numpy as np, pytensor, pytensor.tensor as pt
from bayes_gallery.engine.ppl.evaluation import quietly
from bayes_gallery.inference.numerics import accept
with quietly():
    print(pytensor.function([x := pt.scalar()], 2 * x, mode="NUMBA")(2.0), accept(0.0, np.random.default_rng(0)))
"""
    (tmp_path / "file").touch()
    moved = ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "PYTENSOR_FLAGS")
    environment = {name: value for name, value in os.environ.items() if name not in moved}
    environment["HOME"] = str(tmp_path / "file/home")
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    assert done.stdout == "4.0 True\n", done.stderr
    assert done.stderr.count("Cannot keep compiled code") == 2
