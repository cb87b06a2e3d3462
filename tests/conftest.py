import logging
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

from bayes_gallery import cli
from bayes_gallery.engine.progress import log
from bayes_gallery.engine.settings import one_blas_thread

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    with one_blas_thread():
        yield


@pytest.fixture
def rng():
    """The same kind of generator as the runner's, so that no kernel is compiled twice."""
    return np.random.Generator(np.random.SFC64(2027))


@pytest.fixture
def inputs():
    return Path(__file__).parent / "inputs"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        capsys.readouterr()
        status = cli.execute([str(word) for word in words])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    yield run
    log.handlers, log.propagate = [], True
    log.setLevel(logging.NOTSET)
