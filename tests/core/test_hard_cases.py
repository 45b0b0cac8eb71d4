"""Inputs that break other tools, one test for each."""

import numpy as np
import pandas as pd
import pytest

from cutline.core import Constraints, Costs, InputError, Policy, Sampling, Study
from cutline.core.decision.thinned import thinned_curve
from cutline.core.errors import Remedy
from cutline.core.models.pipeline import TrainingSet
from support import scored, table

COSTS = Costs(10, 1)


def test_five_positives_with_smote():
    frame = table().assign(y=lambda f: f.index < 5)
    results = {r.strategy: r for r in Study(frame, target="y").compare().results}
    assert "Used 3 neighbours" in results["smote"].note
    assert results["random_over"].pr_auc > 0
    assert all(r.pr_auc is not None or r.note for r in results.values())


@pytest.mark.parametrize("strategy", ["adasyn", "borderline_smote"])
def test_separable_classes(strategy):
    frame = (
        table()
        .assign(x0=lambda f: 50.0 * (f.y == "yes") + f.x1)[["x0", "x2", "y"]]
        .assign(x2=lambda f: f.x0 + f.x2)
    )
    _, result = Study(frame, target="y", keep=["x0", "x2"]).compare(strategies=[strategy]).results
    assert (result.verdict, result.pr_auc) == ("unavailable", None)
    assert "Added no rows" in result.note


@pytest.mark.parametrize(
    "strategy", ["smote", "adasyn", "borderline_smote", "smote_enn", "smote_tomek"]
)
@pytest.mark.parametrize("numbers", [[], ["x0"]])
def test_made_up_rows_hold_real_categories(strategy, numbers):
    frame = table().assign(
        town=lambda f: "t " + (f.x1 * 15).round().astype(str),
        band=lambda f: pd.cut(f.x0, 6).astype(str),
    )
    study = Study(frame[["kind", "town", "band", "y", *numbers]], target="y", split="stratified")
    trainer = TrainingSet(study.scoring.validator.matrix, study.setup.folds, Sampling())
    real, sample = trainer.sample("none"), trainer.sample(strategy)
    made = sample.points[sample.origin < 0]
    assert len(made) > 50
    start = 0
    for step in trainer.encoder.steps:
        block = slice(start, start := start + len(step.discrete))
        if all(step.discrete):
            assert set(map(tuple, made[:, block])) <= set(
                map(tuple, real.points[real.labels][:, block])
            )


@pytest.mark.parametrize(
    ("no", "yes"),
    [("no", "yes"), ("FALSE", "TRUE"), ("1", "2"), ("-1", "1"), ("0.0", "1.0"), ("no", " Yes")],
)
def test_label_spellings(no, yes):
    y, scores = scored()
    labels = np.where(y, np.where(np.arange(len(y)) % 3, yes, yes.strip().lower()), no)
    study = Study(
        pd.DataFrame({"y": labels, "s": scores}).to_csv(index=False).encode(), target="y", score="s"
    )
    assert study.decide(COSTS).honest_cost == Study.from_scores(y, scores).decide(COSTS).honest_cost
    assert study.data.positive_label == yes.strip().removesuffix(".0")


def test_a_target_with_three_values():
    with pytest.raises(InputError, match="3 values") as refusal:
        Study(table(), target="kind").fit()
    assert refusal.value.remedies == (Remedy("positive"),)
    assert Study(table(), target="kind", positive="B").data.positives == (table().kind == "b").sum()


def test_missing_labels_and_scores_are_left_out_and_counted():
    frame = table()
    frame.loc[:2, "y"], frame.loc[3, "y"], frame.loc[10:11, "x0"] = None, "N/A", np.nan
    study = Study(frame, target="y", score="x0")
    assert study.data.rows_left_out == {"with no label": 4, "with no score": 2}
    assert study.decide(COSTS).rows == 594


@pytest.mark.parametrize(
    "rescale", [lambda p: np.log(p / (1 - p)), lambda p: 100 * p, lambda p: 300 + 550 * p]
)
def test_scores_in_other_units(rescale):
    y, scores = scored()
    study = Study.from_scores(y, rescale(scores))
    assert study.decide(COSTS).threshold == rescale(
        Study.from_scores(y, scores).decide(COSTS).threshold
    )
    assert "brier" not in study.evaluation().metrics
    assert study.calibration.risk.mean() == pytest.approx(y.mean(), abs=0.01)


def test_scores_where_lower_is_riskier():
    y, scores = scored()
    with pytest.raises(InputError, match="lower scores go with") as refusal:
        Study.from_scores(y, 850 - scores).decide(COSTS)
    assert Remedy("lower_is_riskier", (True,)) in refusal.value.remedies
    study = Study.from_scores(y, 850 - scores, lower_is_riskier=True)
    flipped, plain = study.decide(COSTS), Study.from_scores(y, scores).decide(COSTS)
    assert (flipped.threshold, flipped.honest_cost) == (850 - plain.threshold, plain.honest_cost)
    assert "or less" in flipped.summary
    assert (
        study.policy(flipped).predict(pd.DataFrame({"score": 850 - scores}))
        == (scores >= plain.threshold)
    ).all()


def test_equal_scores_and_ties_across_the_capacity():
    y, scores = scored()
    level = Study.from_scores(y, np.full(len(y), 0.3))
    assert level.decide(Costs(100, 1)).at_threshold.flagged == len(y)
    assert level.decide(Costs(100, 1), Constraints(max_flagged=499)).threshold is None
    assert level.calibration.diagnoses["sigmoid"].discrimination == pytest.approx(0, abs=1e-3)
    coarse = scores.round(1)
    decision = Study.from_scores(y, coarse).decide(Costs(100, 1), Constraints(max_flagged=100))
    assert decision.at_threshold.flagged == (coarse >= decision.threshold).sum() <= 100


@pytest.mark.parametrize("costs", [Costs(2000, 1), Costs(1, 1e6)])
def test_a_tiny_threshold_and_flagging_nobody(costs):
    y, scores = scored(rows=5000, rate=0.02, gap=1.0)
    y[scores.argmax()] = False
    study = Study.from_scores(y, scores)
    decision = study.decide(costs)
    assert decision.threshold is None if costs.fn == 1 else decision.threshold < 0.01
    assert decision.index in thinned_curve(decision).at
    policy = Policy.load(study.policy(decision).to_bytes())
    assert policy.predict(pd.DataFrame({"score": scores})).sum() == decision.at_threshold.flagged


def test_one_class_and_a_fold_with_no_positive():
    with pytest.raises(InputError, match="all 600 rows are 'no'"):
        Study(table().assign(y="no"), target="y").fit()
    with pytest.raises(InputError, match="3 positive rows and 597 negative"):
        Study(table().assign(y=lambda f: f.index < 3), target="y").fit()
    with pytest.raises(InputError, match=r"has 0 positives among .* too few groups"):
        Study(
            table().assign(y=lambda f: f.index < 40, shop=lambda f: f.index // 20),
            target="y",
            group="shop",
        ).fit()


def test_limits_that_cannot_all_hold_name_values_that_can():
    study = Study.from_scores(*scored())
    curve = study.predictions.curve
    needed = curve.flagged[np.argmax(curve.tp >= 0.9 * curve.positives)]
    with pytest.raises(
        InputError,
        match=(
            f"a capacity of 20 and a minimum recall of 90%.*a capacity of {needed:.0f}, or a "
            "minimum recall of"
        ),
    ):
        study.decide(COSTS, Constraints(max_flagged=20, min_recall=0.9))
    assert (
        study.decide(
            COSTS, Constraints(max_flagged=int(needed), min_recall=0.9)
        ).at_threshold.flagged
        == needed
    )


def test_none_and_na_are_real_categories():
    content = table().replace({"kind": {"a": "None", "b": "NA"}}).to_csv(index=False).encode()
    kind = Study(content, target="y").data.frame["kind"]
    assert sorted(kind.unique()) == ["NA", "None", "c"]
