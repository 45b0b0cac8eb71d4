"""Saved studies, and what a crash or a bad disk may not do to them."""

import errno
import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from cutline.core import Costs, InputError, SavedStudy, Study
from cutline.core.decision.question import Question, Scenario
from cutline.core.settings import Recipe, Roles
from cutline.core.shelf import Choices, Shelf, open_link
from cutline.core.tables.table import read_table
from support import CUTLINE, stop, table

QUESTION = Question(Costs("amount", 5.0), threshold="nobody")
CHOICES = Choices(
    QUESTION, Roles("y", known_late=("x2",)), Recipe("logistic"), (Scenario("Plan A", QUESTION),)
)


def saved(name="Churn", choices=CHOICES):
    frame = table().assign(
        day=pd.date_range("2024-01-01", periods=600, freq="h"),
        level=["1", "2", "3+"] * 200,
        empty=None,
    )
    return SavedStudy(name, read_table(frame), choices)


def test_a_study_reopens_whole():
    study = saved()
    for again in (open_link(Shelf("me").save(study)), SavedStudy.load(study.to_bytes())):
        assert (again.name, again.choices, again.table.digest) == (
            study.name,
            study.choices,
            study.table.digest,
        )


def test_others_cannot_list_change_or_delete_it():
    link = Shelf("me").save(saved())
    assert Shelf("you").entries() == []
    assert Shelf("you").save(saved(choices=Choices(Question(Costs(1.0, 1.0))))) != link
    with pytest.raises(InputError, match="no saved study"):
        Shelf("you").delete(link)
    for guess in ("*", "../x", link[:-1]):
        with pytest.raises(InputError, match="no saved study"):
            open_link(guess)
    assert open_link(link).choices == CHOICES


def test_deleting_removes_the_cached_results_too(home):
    link = Shelf("me").save(saved())
    Study.of(open_link(link).table, CHOICES.roles, CHOICES.recipe).fit()
    assert list(home.glob("cache/*/*"))
    Shelf("me").delete(link)
    assert not [path for path in home.rglob("*") if path.is_file()]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_loses_nothing(home, monkeypatch, code):
    link = Shelf("me").save(saved())

    def refuse(_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(InputError, match=os.strerror(code)):
        Shelf("me").save(saved(choices=Choices(QUESTION)))
    assert open_link(link).choices == CHOICES
    assert Study(table(), target="y", model="logistic").decide(Costs(9, 1)).pays
    assert len([path for path in home.rglob("*") if path.is_file()]) == 1


def test_a_kill_during_a_save_leaves_the_old_study():
    link = Shelf("me").save(saved())
    code = (
        "import os, signal; from dataclasses import replace; from cutline.core import shelf;"
        f"study = shelf.open_link('{link}'); os.fsync = lambda _: os.kill(os.getpid(), "
        "signal.SIGKILL);"
        "shelf.Shelf('me').save(replace(study, choices=shelf.Choices(study.choices.question)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -signal.SIGKILL
    assert open_link(link).choices == CHOICES
    assert [entry.name for entry in Shelf("me").entries()] == ["Churn"]


def test_a_killed_fit_and_two_processes_on_one_cache_give_the_right_scores(
    home, tmp_path, monkeypatch
):
    table(rows=3000).to_csv(tmp_path / "t.csv", index=False)
    command = [CUTLINE, "compare", tmp_path / "t.csv", "--json"]
    victim = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    while not list(home.glob("cache/*/*.npz")) and victim.poll() is None:
        time.sleep(0.005)
    stop(victim)
    assert 0 < len(list(home.glob("cache/*/*.npz"))) < 10
    pair = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    outputs = [pd.DataFrame(json.loads(each.communicate()[0])["results"]).pr_auc for each in pair]
    monkeypatch.setenv("CUTLINE_HOME", str(tmp_path / "fresh"))
    for output in outputs:
        np.testing.assert_array_equal(output, Study(tmp_path / "t.csv").compare().to_frame().pr_auc)
