"""Files that earlier releases wrote, from synthetic rows, still open whole. Never rewrite them."""

from pathlib import Path

import pandas as pd
import pytest

from cutline.core import Constraints, Costs, Policy, SavedStudy, Study
from cutline.core.decision.settings import DecisionSettings
from cutline.core.files import unzipped, zipped
from cutline.core.models.catalogue import MODELS
from cutline.core.saved import Choices
from cutline.core.tables.table import read_table
from support import SHARED, table, unavailable

STORED = Path(__file__).parent / "stored"


def test_a_version_1_study():
    study = SavedStudy.load(STORED / "version1.cutline")
    choices = study.choices
    assert (study.name, study.table.frame.shape) == ("Synthetic", (200, 6))
    assert (choices.question.costs, choices.question.constraints) == (Costs(10, 1), Constraints(80))
    assert (choices.roles.known_late, choices.recipe.model) == (("x2",), "logistic")
    assert Study.of(study.table, choices.roles, choices.recipe).decide(
        choices.question
    ).threshold == pytest.approx(Policy.load(STORED / "version1.policy").manifest.rule.cut)
    assert choices.rule is None
    assert SavedStudy.load(study.to_bytes()).choices == choices
    assert [each.question for each in choices.scenarios] == [choices.question]


def test_a_version_1_study_keeps_the_outcome_and_the_rows_that_were_guessed_for_it():
    frame = table().rename(columns={"y": "a"}).assign(b=lambda f: f.x2 > 0, ref=range(600))
    table_then = read_table(pd.concat([frame, frame.head(20)]))
    saved = SavedStudy("Then", table_then, Choices(DecisionSettings(Costs(10, 1))))
    members = unzipped(saved.to_bytes(), "study") | {"format": b"cutline-study 1"}
    study = SavedStudy.load(zipped(members))
    data = Study.of(study.table, study.choices.roles).data
    assert (data.target, data.rows) == ("b", 600)
    assert "come from a blend" in study.table.notes[-1]


def test_a_version_1_policy():
    then = pd.read_csv(STORED / "version1-scored.csv")
    now = Policy.load(STORED / "version1.policy").apply(then.iloc[:, :-3])
    pd.testing.assert_frame_equal(now, then, check_dtype=False, rtol=1e-9)


@pytest.mark.parametrize("name", [*list(MODELS)[1:], "expected_loss", "ready_scores"])
def test_released_policies_score_as_they_did(name):
    folder = SHARED / "stored"
    if not folder.exists():
        unavailable("the released policies are not in ../shared/stored")
    then = pd.read_csv(folder / f"{name}-sklearn1.9.csv")[["score", "risk", "flagged"]]
    now = Policy.load(folder / f"{name}-sklearn1.9.policy").apply(pd.read_csv(folder / "new.csv"))
    pd.testing.assert_frame_equal(now[then.columns], then, check_dtype=False, rtol=1e-9)
