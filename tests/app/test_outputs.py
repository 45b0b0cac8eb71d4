"""What `--out` does to the file that it names, and what a killed run leaves behind."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import openpyxl
import pandas as pd
import psutil
import pytest

from cutline.app.cli import main
from cutline.core import Costs, Policy, Study
from support import CUTLINE, HOSTILE, eventually, exported, stop, table

COSTS = ["--cost-fn", "10", "--cost-fp", "1"]
NEW = table(1).assign(code="007", note=[HOSTILE[3], "{=1+1}", "http://127.0.0.1:9/"] * 200)


@pytest.fixture
def apply(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = Study(table(), target="y", model="logistic")
    (policy := study.policy(study.decide(Costs(10, 1)))).save("p.policy")
    NEW.to_csv("new.csv", index=False)

    def apply(out, *options):
        return main(["apply", "p.policy", "new.csv", "--out", str(out), *options])

    apply.expected = policy.apply(NEW)
    return apply


def test_a_misfit_stops_apply_and_the_monitor_exits_by_its_verdict(tmp_path, capsys):
    def run(command, frame, *options):
        frame.to_csv(tmp_path / "batch.csv", index=False)
        status = main(
            [command, *map(str, (tmp_path / "p.policy", tmp_path / "batch.csv", *options))]
        )
        return status, "".join(capsys.readouterr())

    exported(table(rows=3000)).save(tmp_path / "p.policy")
    new, out, moved = table(1, 3000), tmp_path / "out.csv", tmp_path / "moved.policy"
    status, said = run("apply", new.assign(x0=None), "--out", out)
    assert (status, out.exists(), "Try --force" in said) == (2, False, True)
    status, said = run("apply", new.assign(x0=None), "--out", out, "--force")
    assert (status, len(pd.read_csv(out)), "'x0' is blank" in said) == (0, 3000, True)
    for frame, expected, verdict in (
        (new, 0, "keep"),
        (new.assign(x0=new.x0 + 1).drop(columns="y"), 0, "check_feed"),
        (new.assign(y=new.y.to_numpy()[::-1]), 1, "refit"),
        (new[(new.y == "yes") | (new.index < 600)], 0, "move_threshold"),
    ):
        status, said = run("monitor", frame, "--json", "--out", moved)
        assert (status, json.loads(said)["verdict"]) == (expected, verdict)
        assert moved.exists() == (verdict == "move_threshold")
    assert Policy.load(moved).manifest.rule.cut == json.loads(said)["retune"]["threshold"]


@pytest.mark.parametrize("nameless_drafts", [True, False])
def test_a_private_file_stays_private_and_a_link_stays_a_link(
    apply, tmp_path, monkeypatch, nameless_drafts
):
    if not nameless_drafts:
        monkeypatch.setattr(os, "O_TMPFILE", os.O_RDONLY, raising=False)
    (real := tmp_path / "real.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(real)
    assert apply(link) == 0
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o600)
    assert pd.read_csv(real).flagged.tolist() == apply.expected.flagged.tolist()
    assert not list(tmp_path.glob(".*.part"))


def test_a_pipe_is_written_to_and_not_replaced(apply, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with (
        (tmp_path / "read").open("wb") as out,
        subprocess.Popen(["cat", pipe], stdout=out) as reader,
    ):
        assert apply(pipe) == 0
        assert pipe.is_fifo() or reader.kill()
    assert len(pd.read_csv(tmp_path / "read")) == 600


@pytest.mark.parametrize(
    ("name", "read"),
    [("o.xlsx", pd.read_excel), ("o.parquet", pd.read_parquet), ("o.TSV", pd.read_table)],
)
@pytest.mark.parametrize("options", [[], ["--work-list"]])
def test_the_format_follows_the_ending(apply, name, read, options):
    assert apply(name, *options) == 0
    expected = apply.expected
    if options:
        expected = expected[expected.flagged == 1].sort_values("score", ascending=False)
    assert read(name).score.tolist() == pytest.approx(expected.score.tolist())


def test_in_excel_numbers_are_numbers_and_text_stays_text(apply):
    apply("o.xlsx")
    header, *rows = openpyxl.load_workbook("o.xlsx").active.iter_rows(max_row=4)
    for row, expected in zip(rows, NEW.head(3).itertuples(), strict=True):
        cells = dict(zip((cell.value for cell in header), row, strict=True))
        assert (cells["amount"].value, cells["code"].value) == (expected.amount, "007")
        note = cells["note"]
        assert (note.value, note.data_type, note.hyperlink) == (expected.note, "s", None)


@pytest.mark.parametrize(
    "words",
    [
        ["apply", "p.policy", "new.csv", "--out", "o.xls"],
        ["report", "new.csv", *COSTS, "--out", "o.pdf"],
        ["export", "new.csv", *COSTS, "--out", "o.json"],
        ["decide", "new.csv", *COSTS, "--table", "o.html"],
    ],
)
def test_a_name_that_promises_another_format_is_refused(apply, words, tmp_path, capsys):
    assert main(words) == 2
    assert "End the name in" in capsys.readouterr().err
    assert not list(tmp_path.glob("o.*"))


@pytest.mark.parametrize("name", ["-", "", ".", "sub/"])
def test_a_name_that_is_no_file_is_refused(apply, name, capsys):
    assert apply(name) == 2
    assert "name of a file" in capsys.readouterr().err


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_no_draft(apply, tmp_path, how):
    header, _, body = (tmp_path / "new.csv").read_text().partition("\n")
    (tmp_path / "long.csv").write_text(f"{header}\n{body * 1500}")
    (out := tmp_path / "out").mkdir()
    run = psutil.Popen([CUTLINE, "apply", "p.policy", "long.csv", "--out", out / "o.csv"])

    def is_writing():
        with suppress(OSError):
            return any(
                each.readlink().parent == out for each in Path(f"/proc/{run.pid}/fd").iterdir()
            )

    assert eventually(is_writing)
    run.send_signal(how)
    run.wait(30)
    assert list(out.iterdir()) == []


def test_a_killed_run_leaves_no_worker(tmp_path):
    table(rows=100_000).to_csv(tmp_path / "t.csv", index=False)
    run = psutil.Popen([CUTLINE, "decide", tmp_path / "t.csv", *COSTS, "--model", "forest"])

    def is_fitting():
        return any(sum(child.cpu_times()[:2]) > 3 for child in run.children())

    assert eventually(is_fitting, 90) or stop(run)
    workers = run.children()
    run.kill()
    run.wait()

    def living():
        return [each for each in workers if each.is_running() and each.status() != "zombie"]

    try:
        assert eventually(lambda: not living(), 10)
    finally:
        for worker in living():
            worker.kill()


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_redirected_output_on_a_console_that_is_not_utf_8(tmp_path, encoding):
    table().replace({"y": {"yes": "はい"}}).to_csv(tmp_path / "t.csv", index=False)
    out = subprocess.check_output(
        [CUTLINE, "decide", tmp_path / "t.csv", *COSTS, "--model", "logistic", "--currency", "₹"],
        env=os.environ | {"PYTHONIOENCODING": encoding},
    )
    assert "saves about \\u20b9" in out.decode(encoding)
