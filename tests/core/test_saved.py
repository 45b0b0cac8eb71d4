"""Saved studies, and what a crash or a bad disk may not do to them."""

import errno
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cutline.core import Costs, InputError, SavedStudy, Study
from cutline.core.decision.settings import DecisionSettings, Scenario
from cutline.core.saved import Choices, StudyStore, open_link
from cutline.core.settings import ModelSettings, Roles
from cutline.core.tables.table import read_table
from support import CUTLINE, table

QUESTION = DecisionSettings(Costs("amount", 5.0), threshold="nobody")
CHOICES = Choices(
    QUESTION,
    Roles("y", known_late=("x2",)),
    ModelSettings("logistic"),
    (Scenario("Plan A", QUESTION),),
    "expected_loss",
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
    for again in (open_link(StudyStore("me").add(study)), SavedStudy.load(study.to_bytes())):
        assert (again.name, again.choices, again.table.digest) == (
            study.name,
            study.choices,
            study.table.digest,
        )


def test_others_cannot_list_change_or_delete_it():
    link = StudyStore("me").add(saved())
    assert StudyStore("you").entries() == []
    assert StudyStore("you").add(saved(choices=Choices(DecisionSettings(Costs(1.0, 1.0))))) != link
    with pytest.raises(InputError, match="no saved study"):
        StudyStore("you").delete(link)
    for guess in ("*", "../x", link[:-1]):
        with pytest.raises(InputError, match="no saved study"):
            open_link(guess)
    assert open_link(link).choices == CHOICES


def test_a_link_never_comes_to_show_other_data_or_to_lose_newer_work():
    mine, other = StudyStore("me"), SavedStudy("Churn", read_table(table(1)), CHOICES)
    link, changed = mine.add(saved()), Choices(QUESTION)
    assert mine.add(other) != link
    with pytest.raises(InputError, match="another table"):
        mine.update(link, other, saved())
    mine.update(link, saved("Renamed", changed), saved())
    with pytest.raises(InputError, match="another window"):
        mine.update(link, saved(choices=Choices(QUESTION, Roles("y"))), saved())
    with pytest.raises(InputError, match="another window"):
        mine.update(link, saved(), saved("Old name", changed))
    with pytest.raises(InputError, match="no saved study"):
        StudyStore("you").update(link, saved(), saved())
    assert (open_link(link).name, open_link(link).choices) == ("Renamed", changed)


def test_deleting_takes_old_drafts_along_and_can_be_undone(home):
    link = StudyStore("me").add(saved())
    (path,) = home.glob("studies/*/*")
    path.with_name(f".{path.name}.1234abcd.part").write_text("rows")
    content = StudyStore("me").delete(link)
    assert not list(home.glob("studies/*/*"))
    StudyStore("me").restore(link, content)
    assert open_link(link).choices == CHOICES


def test_deleting_removes_the_cached_results_too(home):
    link = StudyStore("me").add(saved())
    Study.of(open_link(link).table, CHOICES.roles, CHOICES.recipe).fit()
    assert list(home.glob("cache/*/*/*.val"))
    StudyStore("me").delete(link)
    assert not [path for path in home.rglob("*") if path.suffix in (".val", ".cutline")]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_loses_nothing(home, monkeypatch, code):
    link = StudyStore("me").add(saved())

    def refuse(_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(InputError, match=os.strerror(code)):
        StudyStore("me").update(link, saved(choices=Choices(QUESTION)), saved())
    assert open_link(link).choices == CHOICES
    assert Study(table(), target="y", model="logistic").decide(Costs(9, 1)).pays
    assert len(list(home.glob("studies/*/*"))) == 1


def test_a_kill_during_a_save_leaves_the_old_study_and_no_draft(home):
    link = StudyStore("me").add(saved())
    code = (
        "import os, signal, sys; from dataclasses import replace; from cutline.core import saved;"
        f"study = saved.open_link('{link}'); os.fsync = lambda _: os.kill(os.getpid(), "
        "signal.SIGKILL);"
        "saved.StudyStore('me').update(sys.argv[1], "
        "replace(study, choices=saved.Choices(study.choices.question)), study)"
    )
    assert (
        subprocess.run([sys.executable, "-c", code, link], check=False).returncode
        == -signal.SIGKILL
    )
    assert open_link(link).choices == CHOICES
    assert [entry.name for entry in StudyStore("me").entries()] == ["Churn"]
    assert [path.stem for path in home.glob("studies/*/*")] == [link]


def test_a_killed_fit_and_two_processes_on_one_cache_give_the_right_scores(
    home, tmp_path, monkeypatch
):
    table(rows=3000).to_csv(tmp_path / "t.csv", index=False)
    command = [CUTLINE, "compare", tmp_path / "t.csv", "--json"]
    dies_in_its_third_write = (
        "import itertools, os, signal, sys, diskcache; from cutline.app.cli import main\n"
        "writes, store = itertools.count(1), diskcache.Disk.store\n"
        "def dying(*arguments, **options):\n"
        "    stored = store(*arguments, **options)\n"
        "    return os.kill(os.getpid(), signal.SIGKILL) if next(writes) == 3 else stored\n"
        "diskcache.Disk.store = dying; main(sys.argv[1:])"
    )
    victim = subprocess.run(
        [sys.executable, "-c", dies_in_its_third_write, *command[1:]], check=False
    )
    assert victim.returncode == -signal.SIGKILL
    assert len(list(home.glob("cache/*/*/*.val"))) == 3
    pair = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    outputs = [pd.DataFrame(json.loads(each.communicate()[0])["results"]).pr_auc for each in pair]
    monkeypatch.setenv("CUTLINE_HOME", str(tmp_path / "fresh"))
    for output in outputs:
        np.testing.assert_array_equal(output, Study(tmp_path / "t.csv").compare().to_frame().pr_auc)
