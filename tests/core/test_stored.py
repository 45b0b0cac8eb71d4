"""Files that earlier releases wrote, from synthetic rows, still open whole. Never rewrite them."""

from pathlib import Path

import pandas as pd

from cutline.core import Constraints, Costs, Policy, SavedStudy

STORED = Path(__file__).parent / "stored"


def test_a_version_1_study():
    study = SavedStudy.load(STORED / "version1.cutline")
    choices = study.choices
    assert (study.name, study.table.frame.shape) == ("Synthetic", (200, 6))
    assert (choices.question.costs, choices.question.constraints) == (Costs(10, 1), Constraints(80))
    assert (choices.roles.known_late, choices.recipe.model) == (("x2",), "logistic")
    assert [each.question for each in choices.scenarios] == [choices.question]


def test_a_version_1_policy():
    then = pd.read_csv(STORED / "version1-scored.csv")
    now = Policy.load(STORED / "version1.policy").apply(then.iloc[:, :-3])
    pd.testing.assert_frame_equal(now, then, check_dtype=False, rtol=1e-9)
