"""Compiled code is never stale, and a cache that is damaged, full or out of reach costs time and nothing else."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytensor
import pytensor.tensor as pt
import pytest
from test_imports import imports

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


def test_the_entries_used_longest_ago_make_room(was_cached, tmp_path, monkeypatch):
    assert not was_cached()
    (entry,) = tmp_path.iterdir()
    for age, name in enumerate(["newer.nbc", "older.nbc", "not-an-entry.txt", entry.name], 1):
        (tmp_path / name).write_bytes(entry.read_bytes())
        os.utime(tmp_path / name, (1e9 - age, 1e9 - age))
    assert was_cached()
    monkeypatch.setattr(cache, "MOST_BYTES", 3 * entry.stat().st_size)
    cache.evict.cache_clear()
    assert kernel(numerics.acceptance_probability.py_func)(0.0) == 1  # a fourth entry, and a smaller one
    assert not (tmp_path / "older.nbc").exists()
    assert all((tmp_path / name).exists() for name in ["newer.nbc", "not-an-entry.txt"])
    assert was_cached()


def test_an_edit_recompiles_the_kernels_that_depend_on_it_and_no_others(tmp_path):
    folder = tmp_path / "bayes_gallery/inference"
    folder.mkdir(parents=True)
    for name in ("cache", "compiled", "turns"):
        shutil.copy(cache.PACKAGE / f"inference/{name}.py", folder)
    ours = "bayes_gallery.inference"
    start = f"from {ours}.compiled import kernel\n"
    files = {
        "../__init__": "",
        "constant": "VALUE = 1",
        "helper": start + f"from {ours} import (\n    constant,\n)\n@kernel\ndef f(): return constant.VALUE",
        "caller": start + f"from {ours}.helper import f as g\n@kernel\ndef f(): return 10 * g()",
        "other": start + "@kernel\ndef f(pair): return pair.a",
        "record": "from collections import namedtuple\nPair = namedtuple('Pair', 'a b')",
    }
    code = f"""
from {ours} import caller, helper, other, record
values = helper.f(), caller.f(), other.f(record.Pair(3, 4))
print(*values, *(each.__name__.split(".")[-1] for each in (helper, caller, other) if each.f.stats.cache_misses))
"""

    def run_after(name, old, new, code=code):
        files[name] = files[name].replace(old, new)
        for file, source in files.items():
            (folder / f"{file}.py").write_text(source)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run([sys.executable, "-Bc", code], capture_output=True, cwd=tmp_path, env=environment)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    assert run_after("caller", "", "") == "1 10 3 helper caller other"
    assert run_after("caller", "10", "20") == "1 20 3 caller"
    assert run_after("constant", "1", "2") == "2 40 3 helper caller"
    assert run_after("record", "a b", "b a") == "2 40 4 other"

    reloading = f"""
import importlib, pathlib
from {ours} import helper, constant
pathlib.Path(constant.__file__).write_text("VALUE = 700")
print(importlib.reload(constant).VALUE, importlib.reload(helper).f())
"""
    assert run_after("constant", "", "", reloading) == "700 700"  # the entry for 2 is not used
    assert run_after("constant", "2", "5", reloading) == "700 700"
    assert run_after("constant", "", "") == "5 100 4 helper caller"  # nor was that saved as the entry for 5


def test_no_import_of_ours_is_overlooked():
    for path in [*cache.PACKAGE.glob("inference/**/*.py"), *cache.PACKAGE.glob("data/**/*.py")]:
        module = ".".join(path.relative_to(cache.PACKAGE.parent).with_suffix("").parts)
        for name in (name for name in imports(path) if name.startswith("bayes_gallery")):
            assert (name if cache._path_of(name).exists() else name.rpartition(".")[0]) in cache._read(module)[1]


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
