"""The command on streams that are full, closed or short of characters, and on a machine that is short of memory."""

import errno
import io
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from bayes_gallery import catalogue, cli
from bayes_gallery.commands import output
from bayes_gallery.topic import Method

NAMES = ["café", "北京😀"]


@pytest.fixture
def printed(command, monkeypatch):
    """The bytes that a command line prints on a standard output of some encoding."""
    pd.DataFrame({"text": ["red red", "blue"], "label": NAMES}).to_csv("notes.csv", index=False)
    assert command("fit", "naive-bayes", "--data", "notes.csv", "--out", "fit.nc").status == 0

    def run(line, encoding):
        streams = [io.TextIOWrapper(io.BytesIO(), encoding) for _ in range(2)]
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", streams[0])
            patch.setattr(sys, "stderr", streams[1])
            output.guard_streams()
            assert cli.execute(line.split()) == 0
            return streams[0].buffer.getvalue()

    return run


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_no_name_is_lost_to_an_encoding(printed, encoding):
    assert b"\\u5317\\u4eac" in printed("fit naive-bayes --data notes.csv", encoding)
    assert set(json.loads(printed("fit naive-bayes --data notes.csv --json", encoding))["summary"]) == set(NAMES)
    assert set(json.loads(printed("predict fit.nc --data notes.csv --json", encoding))[0]) > set(NAMES)
    assert set(pd.read_csv(io.BytesIO(printed("predict fit.nc --data notes.csv", encoding)))) > set(NAMES)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("--version >/dev/full", 2, "bayes-gallery: cannot write to standard output: No space left on device\n"),
        ("frobnicate 2>/dev/full", 2, ""),
        (">&-", 0, ""),
    ],
)
def test_a_full_or_closed_stream(line, status, message):
    done = subprocess.run(f"'{sys.executable}' -m bayes_gallery {line}", shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (status, message)


def test_a_reader_that_leaves_early_is_no_error():
    read, write = os.pipe()
    os.close(read)
    done = subprocess.run([sys.executable, "-m", "bayes_gallery", "--help"], stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (done.returncode, done.stderr) == (0, b"")


def test_no_room_for_a_librarys_temporary_file_is_one_line(command, monkeypatch):
    def load():
        raise OSError(errno.ENOSPC, "No space left on device")

    topic = replace(catalogue.find("linear"), load=load)
    monkeypatch.setattr(catalogue, "find", lambda name: topic)
    done = command("run", "linear", "--quiet")
    assert (done.status, done.err) == (2, "bayes-gallery: cannot write a temporary file: No space left on device\n")


def test_draws_are_blamed_for_want_of_memory_only_if_they_are_many(command, monkeypatch):
    def exhausted(*arguments):
        raise MemoryError

    def complaint(line, **changes):
        monkeypatch.setattr(catalogue, "find", lambda name: replace(linear, **changes))
        done = command(*line.split(), "--quiet")
        assert (done.status, done.err.count("\n")) == (2, 1)
        assert "out of memory" in done.err
        return done.err

    linear, methods = catalogue.find("linear"), {"greedy": Method(exhausted, "")}
    for name in ("fit", "run"):
        assert "reading the data" in (message := complaint(f"{name} linear", load=exhausted))
        assert "draws" not in message
    assert "draws" not in complaint("fit linear", methods=methods)
    assert "fewer draws" in complaint("fit linear --draws 5000000", methods=methods)
