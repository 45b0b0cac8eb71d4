"""Timing whole processes, and the synthetic tables to time them on."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
from sklearn.datasets import make_classification

SCRATCH = tempfile.TemporaryDirectory(prefix="cutline-benchmarks-")
FOLDER = Path(SCRATCH.name)
COSTS = ["--cost-fn", "30", "--cost-fp", "1"]


@dataclass
class Run:
    seconds: float
    gigabytes: float
    output: bytes


def fresh_home():
    os.environ["CUTLINE_HOME"] = tempfile.mkdtemp(dir=FOLDER)


def gigabytes(process):
    """The process and its children, with shared pages counted once."""
    try:
        return (
            sum(
                each.memory_full_info().pss for each in (process, *process.children(recursive=True))
            )
            / 2**30
        )
    except psutil.Error:
        return 0


def timed(*command, code=0, **options):
    with tempfile.TemporaryFile() as output:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, **options)
        while True:
            try:
                ended = process.wait(0.2)
                break
            except psutil.TimeoutExpired:
                peak = max(peak, gigabytes(process))
        seconds = time.perf_counter() - start
        if ended != code:
            raise subprocess.CalledProcessError(ended, command)
        output.seek(0)
        return Run(seconds, peak, output.read())


def seconds(function, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def written(frame, name):
    pyarrow.csv.write_csv(pa.table(frame), FOLDER / name)
    return FOLDER / name


@cache
def numeric(rows, features=12, seed=1):
    """The notebook baseline's table: about 3% positives in `y`."""
    x, y = make_classification(
        rows, features, n_informative=5, weights=[0.97], class_sep=0.8, random_state=seed
    )
    return written(
        pd.DataFrame(x).add_prefix("x").assign(y=y), f"numeric-{rows}-{features}-{seed}.csv"
    )


@cache
def mixed(rows):
    """With work for the audit too: an ID, a recurring card, a date, text and blanks."""
    random, frame = np.random.default_rng(0), pd.read_csv(numeric(rows, seed=2), engine="pyarrow")
    extras = {
        "ref": np.char.add("R", np.arange(rows).astype(str)),
        "card": random.integers(0, rows // 6, rows),
        "day": (np.datetime64("2025-01-01") + random.integers(0, 700, rows)).astype(str),
        "town": np.char.add("Town ", random.integers(0, 300, rows).astype(str)),
        "plan": random.choice(["basic", "plus", "pro"], rows),
        "age": np.where(random.random(rows) < 0.05, np.nan, random.integers(18, 90, rows)),
    }
    return written(frame.assign(**extras), f"mixed-{rows}.csv")
