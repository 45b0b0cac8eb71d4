"""Files that earlier releases wrote, from synthetic rows, still open whole. Never rewrite them."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

from cutline.core import (
    Constraints,
    Costs,
    InputError,
    Policy,
    SavedStudy,
    Study,
    apply_file,
    monitor,
)
from cutline.core.decision.settings import DecisionSettings
from cutline.core.deployment import storage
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
    pd.testing.assert_frame_equal(now[then.columns], then, check_dtype=False, rtol=1e-9)


RELEASED = [f"{name}-sklearn1.9" for name in [*list(MODELS)[1:], "expected_loss", "ready_scores"]]


def scores_as_recorded(policy, cases, recorded):
    then = pd.read_csv(recorded)[["score", "risk", "flagged"]]
    for each in (policy, Policy.load(policy.to_bytes())):
        apply_file(each, cases, out := io.BytesIO())
        for now in (each.apply(pd.read_csv(cases)), pd.read_csv(io.BytesIO(out.getvalue()))):
            pd.testing.assert_frame_equal(now[then.columns], then, check_dtype=False, rtol=1e-9)


@pytest.mark.parametrize("name", [*RELEASED, "boosting-sklearn1.8"])
def test_released_policies_score_as_they_did(name):
    folder = SHARED / "stored"
    if not folder.exists():
        unavailable("the released policies are not in ../shared/stored")
    policy = Policy.load(folder / f"{name}.policy")
    scores_as_recorded(policy, folder / "new.csv", folder / f"{name}.csv")
    assert policy.classes_.tolist() == ["no", "yes"]
    assert monitor(policy, folder / "new.csv").rows == len(pd.read_csv(folder / "new.csv"))
    with pytest.raises(InputError, match="is blank in"):
        policy.apply(pd.read_csv(folder / "new.csv").assign(usage=None, ready=None))


@pytest.mark.parametrize("name", [*MODELS, "expected_loss", "ready_scores"])
def test_version_2_policies_score_as_they_did(name):
    folder = STORED / "version2"
    policy = Policy.load(folder / f"{name}.policy")
    scores_as_recorded(policy, folder / "new.csv", folder / f"{name}.csv")


def test_a_version_2_study():
    study = SavedStudy.load(STORED / "version2" / "study.cutline")
    choices = study.choices
    assert (study.name, choices.rule) == ("Synthetic", "expected_loss")
    assert choices.roles.missing == (("usage", "9999"),)
    assert Study.of(study.table, choices.roles, choices.recipe).decide(
        choices.question
    ).threshold == pytest.approx(Policy.load(STORED / "version2/logistic.policy").manifest.rule.cut)


def test_a_version_1_model_that_scores_otherwise_is_refused():
    members = unzipped((STORED / "version1.policy").read_bytes(), "policy")
    manifest = json.loads(members["policy.json"])
    manifest["scorer"]["probe"][3] += 0.01
    members["policy.json"] = json.dumps(manifest).encode()
    with pytest.raises(InputError, match="does not give the scores that it recorded"):
        Policy.load(zipped(members | {"sha256": storage._checksum(members)}))
