import pickle
import re
import subprocess
import sys

import msgspec
import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from sklearn.base import clone, is_classifier
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from cutline.core import (
    Constraints,
    Costs,
    InputError,
    Policy,
    Study,
    Wording,
    work_list,
)
from cutline.core.files import unzipped, zipped
from cutline.core.models.catalogue import MODELS
from cutline.core.models.forests import NODE, Forest
from cutline.core.models.pipeline import scores_of
from cutline.core.models.plain import PlainModel, plain
from cutline.core.tables import delimited
from support import applied, exported, scored, table

COSTS = Costs(10.0, 1.0)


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


@pytest.mark.parametrize("name", list(MODELS)[1:])
def test_a_plain_model_scores_as_the_library_does(name):
    points, new = (table(seed, 400).select_dtypes("number").to_numpy() for seed in (0, 1))
    estimator = MODELS[name].build(0).fit(points, table(0, 400).y == "yes")
    stored = msgspec.json.decode(msgspec.json.encode(plain(name, estimator)), type=PlainModel)
    cases = np.concatenate([points, new])
    np.testing.assert_allclose(stored(cases), scores_of(estimator, cases), rtol=1e-12)


def test_tampered_and_foreign_files_are_refused():
    policy = exported(table(rows=250), model="forest")
    members, scorer = unzipped(policy.to_bytes(), "policy"), policy.manifest.scorer

    def with_root(**fields):
        nodes = np.frombuffer(scorer.model.trees[0], NODE).copy()
        for name, value in fields.items():
            nodes[name][0] = value
        broken = structs.replace(scorer, model=Forest.of([nodes]))
        return Policy(structs.replace(policy.manifest, scorer=broken)).to_bytes()

    edited = members["policy.json"].replace(b'"fn":10', b'"fn":11')
    for content, message in [
        (pickle.dumps([1]), "not a Cutline policy"),
        (zipped({"readme": b"hello"}), "not a Cutline policy"),
        (zipped(members | {"policy.json": edited}), "changed after"),
        (zipped(members | {"format": b"cutline-policy 3"}), "format version 3"),
        (with_root(left=10**6), "damaged"),
        (with_root(right=0), "damaged"),
        (with_root(column=99), "damaged"),
    ]:
        with pytest.raises(InputError, match=message):
            Policy.load(content)


@pytest.mark.parametrize(
    ("other", "event"), [("no", "yes"), (0, 1), (1, 0), (False, True), ("ok", "bad"), (2, 1)]
)
def test_it_is_a_scikit_learn_classifier_in_the_training_labels(other, event):
    past, new = (t.assign(y=t.y.map({"no": other, "yes": event})) for t in (table(), table(1)))
    policy = clone(Policy.load(exported(past).to_bytes()))
    decided, X = policy.apply(new), new.drop(columns="y")
    assert is_classifier(policy)
    assert policy.classes_.tolist() == sorted([other, event])
    assert policy.classes_.dtype.kind == np.array([event]).dtype.kind
    assert policy.feature_names_in_.tolist() == list(X)
    assert (policy.predict(X=X) == np.where(decided.flagged, event, other)).all()
    assert (policy.predict(X.to_numpy()) == policy.predict(X)).all()
    assert policy.score(X, new.y) == np.mean(decided.flagged == (new.y == event))
    area = roc_auc_score(new.y == event, decided.risk)
    assert get_scorer("roc_auc")(policy, X, new.y) == pytest.approx(area)
    assert cross_val_score(make_pipeline(policy), X, new.y, scoring="roc_auc").mean() > 0.75


def test_it_holds_no_rare_value_and_no_free_text():
    rows = np.arange(3000)
    frame = table(rows=3000).assign(
        mail=np.where(rows % 5 == 0, [f"user{n}@example.org" for n in rows], None),
        name=np.where(rows % 3 == 0, [f"person{n // 6}" for n in rows], None),
        agent=[f"agent{n % 4}@example.org" for n in rows],
        remark=np.where(rows % 2, "called about a private matter, " * 5, "none"),
        card=rows // 10,
        holder=np.where(rows % 200 < 10, [f"holder{n // 10}" for n in rows], None),
    )
    for model in ("auto", "forest"):
        options = {"group": "card", "keep": ["mail", "name", "holder"]}
        policy = exported(frame, model=model, except_={"mail": "user5@example.org"}, **options)
        text = unzipped(policy.to_bytes(), "policy")["policy.json"].decode()
        assert {"mail", "name", "agent", "remark"} <= set(policy.needs)
        assert not re.search(r"example\.org|person\d+\"|holder\d+\"|private matter", text)
        assert not policy.apply(frame).unusual.str.contains("mail|name|agent").any()


def test_apply_keeps_rows_order_and_columns_across_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 8192)
    monkeypatch.setattr("cutline.core.deployment.batch.LEAST_BLOCK_ROWS", 1)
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


def test_a_capacity_is_a_count_unless_it_is_per_volume():
    study = Study.from_scores(*scored(rows=5000))
    new = pd.DataFrame({"score": np.append(np.linspace(0.9, 0.99, 10), [0.01] * 10)})
    for limit, volume, length in ((200, None, 10), (4, None, 4), (20, 100, 4)):
        decision = study.decide(
            COSTS, Constraints(limit), wording=Wording(volume=volume), threshold=0.5
        )
        assert len(applied(study.policy(decision), new, work_list)) == length


def test_the_expected_loss_rule_weighs_each_rows_amount():
    out = applied(exported(costs=Costs("amount", 60.0), rule="expected_loss"), table(1))
    assert (out.flagged == (out.risk * out.amount > (1 - out.risk) * 60)).all()
    assert 0 < out.flagged.mean() < 1


def test_a_threshold_set_by_hand_is_exported_as_given():
    study = Study.from_scores(*scored())
    for threshold in (0.5, 0.9999):
        policy = study.policy(study.decide(COSTS, threshold=threshold))
        assert policy.predict([[threshold - 1e-9], [threshold]]).tolist() == [False, True]
