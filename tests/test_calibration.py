import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client

import bayes_gallery as bg
from bayes_gallery.agreement import uniformity
from bayes_gallery.engine import workers as sharing


def test_the_bands_exact_coverage_matches_simulation(rng):
    lower, upper = uniformity.band(150, 16, 0.1)
    counts = rng.multinomial(150, np.full(16, 1 / 16), 40_000).cumsum(axis=1)[:, :-1]
    inside = ((counts >= lower) & (counts <= upper)).all(axis=1).mean()
    assert inside == pytest.approx(uniformity.coverage(lower, upper, 150), abs=4.5 * 0.3 / 200)
    assert 0.9 <= uniformity.coverage(lower, upper, 150) < 0.92


def test_ties_are_broken_at_random(rng):
    ranks = uniformity.rank_among(np.ones(3_000), np.tile([0, 1, 1, 2], (3_000, 1)), rng)
    np.testing.assert_allclose(np.bincount(ranks), [0, 1_000, 1_000, 1_000], atol=120)
    assert set(uniformity.rank_among(np.full(99, 0.3), np.full((99, 1), 0.1 + 0.2), rng)) == {0, 1}


def test_the_least_faults_are_seen_as_often_as_is_claimed(rng):
    band = uniformity.band(100, 64, 0.002)
    shift, ratio = uniformity.least_faults(*band, 100, 0.9)

    def seen(mean, sd):
        ranks = uniformity.rank_among(rng.normal(size=50_000), rng.normal(mean, sd, (50_000, 63)), rng)
        return np.mean([uniformity.stray(each, *band) > 1 for each in ranks.reshape(500, 100)])

    assert [seen(shift, 1), min(seen(0, ratio), seen(0, 1 / ratio))] == pytest.approx([0.9, 0.9], abs=0.06)


@pytest.mark.parametrize(
    ("topic", "options"),
    [
        ("linear", {}),
        ("logistic", {"data": "challenger", "formula": "damage ~ temperature"}),
        ("poisson", {}),
        ("mixture", {}),
        ("lda", {}),
        ("multilevel", {}),
        ("negative-binomial", {}),
        ("student-t", {}),
        ("ordinal", {}),
        ("logistic", {"data": "cbpp", "formula": "incidence ~ (1 | herd)", "trials": "size"}),
    ],
)
@pytest.mark.slow
def test_the_default_samplers_are_calibrated(topic, options):
    result = bg.calibrate(topic, simulations=120, threads=1, **options)
    assert result.status == "agree", result
    assert "log likelihood" in result.ranks


@pytest.mark.slow
def test_the_command_gives_plots_and_an_exit_status(command, tmp_path):
    done = command("calibrate", "linear", "--method", "pymc", "--simulations", 20, "--json")
    assert (done.status, json.loads(done.out)["simulations"]) == (3, 20)
    assert "simultaneous bands" in (tmp_path / "reports/calibration/linear/index.html").read_text()
    assert "is flat" in command("calibrate", "linear", "--prior", "flat").err
    assert "no ranks" in command("calibrate", "linear", "--method", "least-squares").err


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler on loopback, its process, and a function that starts a single-threaded worker."""
    address_file, processes = tmp_path / "scheduler.json", []

    def start(name, *words, **environment):
        words += ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        line = [sys.executable, "-m", f"distributed.cli.dask_{name}", *words, "--scheduler-file", address_file]
        processes.append(subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL, env=os.environ | environment))
        return processes[-1]

    try:
        scheduler = start("scheduler", "--port", "0")
        with Client(scheduler_file=str(address_file), timeout=90, set_as_default=False) as client:
            yield client, scheduler, lambda **environment: start("worker", "--nthreads=1", "--no-nanny", **environment)
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_local_result_even_when_a_worker_dies(cluster, command, tmp_path):
    client, _, start_worker = cluster
    workers = [start_worker(), start_worker()]
    client.wait_for_workers(2, timeout=90)
    address, killed = client.scheduler.address, threading.Event()

    def kill_one_while_both_are_busy():
        for _ in range(6_000):
            if sum(bool(tasks) for tasks in client.processing().values()) == 2:
                workers[0].kill()
                killed.set()
                return
            time.sleep(0.02)

    threading.Thread(target=kill_one_while_both_are_busy, daemon=True).start()
    remote = bg.calibrate("linear", simulations=120, seed=5, scheduler=address)
    assert killed.is_set()
    for threads in (1, 2):
        pd.testing.assert_frame_equal(
            remote.ranks, bg.calibrate("linear", simulations=120, seed=5, threads=threads).ranks
        )

    # PyTensor's code rounds differently when freshly compiled, so both runs load it from a disk cache filled first.
    bg.fit("linear", method="pymc")
    words = ["run", "linear", "--method", "gibbs", "--seed", "5", "--out", tmp_path / "local"]
    subprocess.run([sys.executable, "-m", "bayes_gallery", *words], check=True, capture_output=True)
    there = bg.run("linear", method="gibbs", seed=5, scheduler=address)
    assert there.status == "agree"
    for name in ("gibbs", "pymc"):
        assert there.fits[name].posterior.equals(xr.load_datatree(tmp_path / f"local/linear/{name}.nc").posterior)
    words[-1] = tmp_path / "remote"
    assert command(*words, "--scheduler", address).status == 0


def test_an_unreachable_scheduler_is_a_clear_error(command, monkeypatch):
    import socket

    monkeypatch.setattr("bayes_gallery.engine.workers.CONNECT_SECONDS", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # ours, and not listening
        done = command("run", "linear", "--scheduler", f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    assert done.status == 2
    assert "cannot reach a Dask scheduler" in done.err


@pytest.mark.slow
def test_a_cluster_that_cannot_do_the_work_says_so(cluster, tmp_path, monkeypatch):
    client, scheduler, start_worker = cluster
    address = client.scheduler.address

    def refused(message, task=0):
        with pytest.raises(bg.InputError, match=message):
            list(sharing.completed(time.sleep, [task], address))

    def dismiss(worker):
        worker.kill()
        while client.nthreads():
            time.sleep(0.02)

    package = tmp_path / "elsewhere/bayes_gallery"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("raise ModuleNotFoundError(name='bayes_gallery')")
    worker = start_worker(PYTHONPATH=str(package.parent))
    refused("lacks bayes_gallery")

    shutil.copytree(Path(bg.__file__).parent, package, dirs_exist_ok=True)
    with (package / "inference/regression/linear.py").open("a") as source:
        source.write("# another commit, with the same version\n")
    refused("runs other code")
    dismiss(worker)

    worker = start_worker()
    assert list(sharing.completed(abs, [-1], address)) == [(0, 1)]
    monkeypatch.setattr(sharing, "WORKER_SECONDS", 1)
    threading.Timer(0.5, worker.kill).start()
    refused("no workers", task=600)

    threading.Timer(0.5, scheduler.kill).start()
    monkeypatch.setattr(sharing, "WORKER_SECONDS", 3)
    refused("lost the Dask scheduler")


@pytest.mark.slow
def test_the_tasks_of_a_local_worker_that_dies_are_run_again(tmp_path, monkeypatch):
    def square(number):
        if number == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    assert sorted(sharing.completed(square, range(4), processes=2)) == [(0, 0), (1, 1), (2, 4), (3, 9)]
    assert (tmp_path / "died").exists()
    monkeypatch.setattr(sharing, "MOST_POOLS", 1)
    with pytest.raises(bg.InputError, match="worker processes died"):
        list(sharing.completed(os._exit, [1, 1], processes=2))
