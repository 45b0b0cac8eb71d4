import io
import pickle
import subprocess
import sys
from fractions import Fraction

import msgspec
import numpy as np
import pandas as pd
import pytest
import skops.io
from benchmarks.simulations import policy_run
from benchmarks.simulations import table as batch
from sklearn.base import clone, is_classifier
from sklearn.metrics import get_scorer, recall_score

from cutline.core import (
    Constraints,
    Costs,
    InputError,
    Policy,
    Study,
    apply_file,
    monitor,
    retune,
    work_list,
)
from cutline.core.deployment import storage
from cutline.core.files import unzipped, zipped
from cutline.core.models.catalogue import MODELS
from cutline.core.tables import delimited
from support import scored, table

COSTS = Costs(10.0, 1.0)


def exported(frame=None, costs=COSTS, constraints=None, rule="threshold", **options):
    study = Study(
        table() if frame is None else frame, target="y", **{"model": "logistic"} | options
    )
    return study.policy(study.decide(costs, constraints), rule)


def applied(policy, frame, write=apply_file, **options):
    out = io.BytesIO()
    write(policy, frame.to_csv(index=False).encode(), out, **options)
    return pd.read_csv(io.BytesIO(out.getvalue()), float_precision="round_trip")


def rebuilt(policy, **changes):
    """The policy's file with members swapped, and a checksum that matches."""
    members = unzipped(policy.to_bytes(), "policy") | {
        name.replace("_", "."): content for name, content in changes.items()
    }
    return zipped(members | {"sha256": storage._checksum(members)})


def test_every_model_scores_identically_in_another_process(tmp_path):
    table(1).to_csv(tmp_path / "new.csv", index=False)
    expected = {}
    for model in MODELS:
        policy = exported(table(rows=250), model=model)
        policy.save(tmp_path / f"{model}.policy")
        expected[model] = policy.apply(table(1))["score"].tolist()
    code = (
        "import json, pathlib, pandas; from cutline.core import Policy; new = "
        "pandas.read_csv('new.csv');"
        "print(json.dumps({p.stem: Policy.load(p).apply(new).score.tolist() for p in "
        "pathlib.Path().glob('*.policy')}))"
    )
    assert (
        msgspec.json.decode(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path))
        == expected
    )


def test_tampered_and_foreign_files_are_refused():
    policy = exported(table(rows=250), model="boosting")
    members = unzipped(policy.to_bytes(), "policy")
    other_scores = msgspec.json.decode(members["policy.json"])
    other_scores["libraries"]["scikit-learn"], other_scores["scorer"]["probe"][3] = "0.1", 0.777
    broken = Policy.load(policy.to_bytes()).estimator
    broken._predictors[0][0].nodes["left"][0] = 10**6
    for content, message in [
        (pickle.dumps([1]), "not a Cutline policy"),
        (zipped({"readme": b"hello"}), "not a Cutline policy"),
        (
            zipped(
                members | {"policy.json": members["policy.json"].replace(b'"fn": 10', b'"fn": 11')}
            ),
            "changed after",
        ),
        (zipped(members | {"format": b"cutline-policy 3"}), "format version 3"),
        (
            rebuilt(policy, model_skops=skops.io.dumps(Fraction(1, 3))),
            "types that Cutline never writes",
        ),
        (rebuilt(policy, model_skops=skops.io.dumps(broken)), "broken tree"),
        (
            rebuilt(policy, policy_json=msgspec.json.encode(other_scores)),
            "scikit-learn==0.1, or export it again",
        ),
    ]:
        with pytest.raises(InputError, match=message):
            Policy.load(content)


def test_it_is_a_scikit_learn_classifier_that_predicts_by_the_rule():
    policy, new = clone(exported()), table(1)
    flags = policy.predict(new)
    assert is_classifier(policy)
    assert (flags == (policy.apply(new).score >= policy.manifest.rule.cut)).all()
    assert flags.sum() > (policy.predict_proba(new)[:, 1] >= 0.5).sum()
    assert get_scorer("recall")(policy, new, (new.y == "yes") * 1) == recall_score(
        new.y == "yes", flags
    )


def test_apply_keeps_rows_order_and_columns_across_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 8192)
    policy, new = (
        exported(),
        table(1, 2000).drop(columns="y").assign(score="mine", ref=lambda f: f.index),
    )
    new.loc[5, "kind"], new.loc[6, "x0"], new.loc[7, "kind"] = "never seen", np.nan, None
    out = applied(policy, new[new.columns[::-1]].rename(columns={"x1": " X1"}))
    assert out.ref.tolist() == list(range(2000))
    assert (out["score (input)"] == "mine").all()
    np.testing.assert_allclose(
        out[["score", "risk", "flagged"]],
        policy.apply(new)[["score", "risk", "flagged"]],
        rtol=1e-12,
    )


def test_a_missing_or_wrong_column_is_named():
    with pytest.raises(InputError, match="lacks columns that the policy needs: 'x1'"):
        applied(exported(), table(1).drop(columns="x1"))
    with pytest.raises(InputError, match="'x1' should hold numbers"):
        applied(exported(), table(1).assign(x1="high"))


def test_the_work_list_is_ranked_and_never_splits_a_tie():
    y, scores = scored()
    study = Study.from_scores(y, scores)
    policy, new = (
        study.policy(study.decide(COSTS, Constraints(max_share=0.2))),
        pd.DataFrame({"score": [0.7, 0.9, 0.7, 0.8, 0.0] * 2}),
    )
    assert applied(policy, new, work_list).score.tolist() == [0.9, 0.9]
    assert applied(policy, new, work_list, capacity=7).score.tolist() == [0.9, 0.9, 0.8, 0.8]


def test_the_expected_loss_rule_weighs_each_rows_amount():
    out = applied(exported(costs=Costs("amount", 60.0), rule="expected_loss"), table(1))
    assert (out.flagged == (out.risk * out.amount > (1 - out.risk) * 60)).all()
    assert 0 < out.flagged.mean() < 1


def test_fresh_rows_fall_in_the_intervals_and_changes_are_seen():
    found = pd.DataFrame(policy_run(seed, "logistic", "smote") for seed in range(12)).mean()
    assert found[["flag rate inside", "cost inside"]].min() >= 0.8
    assert found[["tripled rate seen", "shift seen"]].min() == 1
    assert found[["alarm, labelled", "alarm, unlabelled"]].max() <= 0.1


def test_the_monitor_sees_echoes_new_columns_capacity_and_changed_outcomes():
    random = np.random.default_rng(0)
    policy, new = (
        exported(batch(random, 4000), constraints=Constraints(max_share=0.1)),
        batch(random, 4000),
    )
    flags = policy.predict(new)

    def raised(frame):
        return {finding.check for finding in monitor(policy, frame).findings if finding.is_open}

    assert raised(new.assign(extra=1)) == {"new_columns"}
    assert "echo" in raised(new.assign(y=new.y * flags))
    assert "echo" in raised(new.assign(y=new.y.where(flags == 1)))
    assert {"cost", "recall", "precision"} <= raised(new.assign(y=random.permutation(new.y)))
    assert {"capacity", "flag_rate", "score_drift", "calibration"} <= raised(
        new.assign(x0=new.x0 + 1)
    )
    timeline = monitor(
        policy, new.assign(day=pd.Timestamp("2026-01-01") + pd.to_timedelta(new.index % 20, "D"))
    ).timeline
    assert (len(timeline), timeline.flag_rate.mean()) == (20, pytest.approx(flags.mean()))


def test_retuning_agrees_with_deciding_again():
    study = Study.from_scores(*scored(rows=5000))
    policy = study.policy(study.decide(COSTS))
    moved = retune(policy.manifest, Costs(30.0, 1.0), base_rate=0.2)
    best, kept = (
        study.decide(Costs(30, 1), base_rate=0.2, threshold=t)
        for t in (None, policy.manifest.rule.cut)
    )
    assert moved.threshold == best.threshold
    assert (moved.cost, moved.old_cost) == pytest.approx(
        (best.at_threshold.cost / 5000, kept.at_threshold.cost / 5000)
    )


def test_a_threshold_set_by_hand_is_exported_as_given():
    study = Study.from_scores(*scored())
    for threshold in (0.5, 0.9999):
        policy = study.policy(study.decide(COSTS, threshold=threshold))
        assert policy.predict(pd.DataFrame({"score": [threshold - 1e-9, threshold]})).tolist() == [
            0,
            1,
        ]


def test_a_model_with_few_distinct_scores_raises_no_drift_by_itself():
    policy = exported(table()[["kind", "y"]])
    assert not [
        finding for finding in monitor(policy, table()[["kind"]]).findings if finding.is_open
    ]
