"""Files that earlier releases wrote, from synthetic rows, still open whole. Never rewrite them."""

from pathlib import Path

import pandas as pd
import pytest

from cutline.core import Constraints, Costs, Policy, SavedStudy, Study
from cutline.core.models.catalogue import MODELS
from support import SHARED, unavailable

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
    assert choices.rule == "threshold"
    assert SavedStudy.load(study.to_bytes()).choices == choices
    assert [each.question for each in choices.scenarios] == [choices.question]


def test_a_version_1_policy():
    then = pd.read_csv(STORED / "version1-scored.csv")
    now = Policy.load(STORED / "version1.policy").apply(then.iloc[:, :-3])
    pd.testing.assert_frame_equal(now, then, check_dtype=False, rtol=1e-9)


@pytest.mark.parametrize("name", [*MODELS, "expected_loss", "ready_scores"])
def test_released_policies_score_as_they_did(name):
    folder = SHARED / "stored"
    if not folder.exists():
        unavailable("the released policies are not in ../shared/stored")
    then = pd.read_csv(folder / f"{name}-sklearn1.9.csv")[["score", "risk", "flagged"]]
    now = Policy.load(folder / f"{name}-sklearn1.9.policy").apply(pd.read_csv(folder / "new.csv"))
    pd.testing.assert_frame_equal(now[then.columns], then, check_dtype=False, rtol=1e-9)
