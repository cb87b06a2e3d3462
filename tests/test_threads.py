"""Calls from several threads leave the process as they found it, and each still gets its warning."""

import csv
import logging
import pickle
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import matplotlib
import numba
import pandas as pd
import pytensor
import pytest
from numba.core import caching, event
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits

import bayes_gallery as bg
from bayes_gallery import catalogue
from bayes_gallery.engine import settings
from bayes_gallery.engine.calls import shared
from bayes_gallery.engine.ppl.evaluation import quietly
from bayes_gallery.inference import turns
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.regression import linear
from bayes_gallery.report.exhibits import house_style
from bayes_gallery.topic import Method

LINEAR = catalogue.find("linear")


def process_state():
    return {
        "warnings": (list(warnings.filters), warnings.showwarning, warnings._showwarnmsg_impl),
        "blas": {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"},
        "loggers": [logging.getLogger(name).level for name in ("pymc", "pytensor.graph.rewriting.basic")],
        "pytensor": pytensor.config.cxx,
        "matplotlib": matplotlib.rcParams["font.size"],
        "numba": (numba.config.CACHE_DIR, caching.IndexDataCacheFile, [*event._registered["numba:compiler_lock"]]),
        "csv": csv.field_size_limit(),
        "path": list(sys.path),
    }


def before_sampling(action):
    def method(problem, sampling):
        action(sampling)
        return linear.gibbs(problem, sampling)

    return replace(LINEAR, methods={"gibbs": Method(method, "")})


@pytest.fixture
def two_blas_threads(monkeypatch):
    """As in a user's process. The rest of the suite holds BLAS to one thread."""
    monkeypatch.setattr(settings, "_one_for_the_process", shared(lambda: settings._one_thread(per_thread=False)))
    with threadpool_limits(2, "blas"):
        OpenBLASController.clear_controlling_thread()
        yield


def test_twelve_fits_on_four_threads_change_nothing(rng, tmp_path, two_blas_threads):
    table = tmp_path / "table.csv"
    pd.DataFrame({"y": rng.normal(size=300), "g": rng.choice(list("abc"), 300)}).to_csv(table, index=False)
    csv.field_size_limit(131_072)
    with ThreadPoolExecutor(4) as pool:
        before = process_state()
        list(pool.map(lambda seed: bg.fit("linear", table, formula="y ~ g", seed=seed, draws=500), range(12)))
        assert process_state() == before


@pytest.mark.parametrize("context", [quietly, house_style])
def test_overlapping_threads_put_back_the_libraries_settings(context):
    def stay(seconds):
        with context():
            time.sleep(seconds)

    stay(0)
    before = process_state()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(stay, [0.1, 0.2]))
    assert process_state() == before


def test_blas_is_held_until_the_last_thread_leaves_and_no_longer(two_blas_threads):
    first, second = settings.one_blas_thread(), settings.one_blas_thread()
    with ThreadPoolExecutor(1) as other_thread:
        other_thread.submit(first.__enter__).result()
        with second:
            other_thread.submit(first.__exit__, None, None, None).result()
            assert process_state()["blas"] == {1}
        assert process_state()["blas"] == {2}


def test_a_warning_arrives_while_another_call_is_in_a_library_that_ignores_them():
    sampling, ignoring = threading.Event(), threading.Event()

    def load():
        with warnings.catch_warnings(action="ignore"):
            ignoring.set()
            time.sleep(0.5)
        return LINEAR.load()

    def other_call():
        assert sampling.wait(30)
        bg.fit(replace(LINEAR, load=load))

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(other_call)
        with pytest.warns(bg.ConvergenceWarning) as caught:
            bg.fit(before_sampling(lambda _: (sampling.set(), ignoring.wait(30))), draws=10), other.result()
    assert caught[0].filename == __file__


def test_fits_sample_at_the_same_time():
    barrier = threading.Barrier(2, timeout=30)
    topic = before_sampling(lambda _: barrier.wait())
    with ThreadPoolExecutor(2) as pool:
        assert [fit.attrs["status"] for fit in pool.map(bg.fit, [topic] * 2)] == ["converged"] * 2


def test_a_chain_compiles_in_turn_because_numba_changes_the_filters():
    in_turn = []

    def typed(value):
        """Numba calls its overload while it compiles."""

    @numba.extending.overload(typed)
    def _typed(value):
        in_turn.append(turns._thread.has_turn)
        return lambda value: value

    fresh = kernel(lambda value: typed(value))
    bg.fit(before_sampling(lambda sampling: list(sampling.map(fresh, [1.0]))), threads=2)
    assert set(in_turn) == {True}


def test_the_public_functions_can_still_be_sent_to_a_process():
    assert pickle.loads(pickle.dumps(bg.fit)) is bg.fit
