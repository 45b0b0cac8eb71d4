"""No single row can be read back from a report, and its headline figures stay exact."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cutline.app.report import render_report
from cutline.core import Constraints, Costs, Study
from cutline.core.decision.settings import DecisionSettings, Scenario
from cutline.core.text.scenarios import TOO_CLOSE
from support import public, table


def panel_of(study, decision):
    data = json.loads(re.search(r"data: (\{.*\}) \}\);", render_report(study, decision))[1])
    return data, np.array(data["caught"]), np.array(data["alarms"])


def total_costs(data):
    values = {knob["name"]: knob["value"] for knob in data["knobs"]}
    return sum(
        np.prod([values[name] for name in term["knobs"]]) * np.array(term["values"])
        for term in data["terms"]
    )


def test_no_patients_score_or_outcome():
    study = Study(public("dcurves_df_binary.csv"), target="cancer", score="cancerpredmarker")
    decision = study.decide(Costs(9, 1))
    data, caught, alarms = panel_of(study, decision)
    assert np.diff(caught + alarms).min() >= 10
    assert len(caught) > 50
    assert not set(data["exact"] + data["threshold"]) & set(study.predictions.scores)
    assert total_costs(data)[data["cuts"]["chosen"][0]] == decision.at_threshold.cost == 330


def test_no_loans_amount():
    study = Study(public("credit-g.csv"), model="logistic")
    decision = study.decide(Costs("credit_amount", 900))
    data, caught, _ = panel_of(study, decision)
    assert set(np.diff(caught)).isdisjoint(range(1, 10))
    costs = total_costs(data)
    assert costs[data["cuts"]["chosen"][0]] == pytest.approx(decision.at_threshold.cost)
    assert costs[[0, -1]].tolist() == pytest.approx(list(decision.baselines.values()))


@settings(max_examples=30)
@given(
    st.integers(0, 999),
    st.sampled_from([60, 400, 3000]),
    st.sampled_from([1, 2, 12]),
    st.sampled_from([Costs(6, 1), Costs("amount", 90), Costs(2000, "amount")]),
    st.sampled_from([1.0, 0.1]),
    st.sampled_from([1, -1]),
)
def test_every_step_hides_its_rows_and_is_true(seed, rows, digits, costs, share, sign):
    random, labels = np.random.default_rng(seed), np.arange(rows) % 5 == 0
    scores = sign * (1 / (1 + np.exp(-random.normal(2 * labels - 1.5)))).round(digits)
    frame = pd.DataFrame({"y": labels, "s": scores, "amount": random.integers(50, 900, rows)})
    study = Study(frame, target="y", score="s", lower_is_riskier=sign < 0, split="stratified")
    decision = study.decide(costs, Constraints(max_share=share))
    data, caught, alarms = panel_of(study, decision)
    for threshold, tp, fp in zip(data["threshold"][1:], caught[1:], alarms[1:], strict=True):
        flags = sign * scores >= sign * threshold
        assert (tp, fp) == ((flags & labels).sum(), (flags & ~labels).sum())
    chosen, last = data["cuts"]["chosen"][0], len(caught) - 1
    assert total_costs(data)[chosen] == pytest.approx(decision.at_threshold.cost)
    hidden = [caught + alarms]
    hidden += [side for side, cell in ((caught, costs.fn), (alarms, costs.fp)) if cell == "amount"]
    for counts in hidden:
        for start, step in enumerate(np.diff(counts)):
            is_in_the_headline = {start, start + 1} <= {0, chosen, last}
            assert step == 0 or step >= 10 or is_in_the_headline


def test_figures_that_lie_a_few_rows_apart_are_not_both_given():
    study, costs = Study(public("credit-g.csv"), model="logistic"), Costs("credit_amount", 500)
    thresholds = study.predictions.curve.thresholds
    by_hand = [thresholds[at] for at in (400, 401, study.predictions.curve.index(0.5) + 1)]
    scenarios = [Scenario(str(t), DecisionSettings(costs, threshold=float(t))) for t in by_hand]
    page = render_report(study, study.decide(costs), scenarios)
    assert page.count(TOO_CLOSE) == 1
    assert re.search(rf"{by_hand[1]}</td>\s*<td></td>", page)
    assert "The usual threshold of 0.5" not in page
    assert "is the exception" not in render_report(study, study.decide(costs, threshold=0.4))
    assert "is the exception" in render_report(study, study.decide(costs, Constraints(1)))


def test_no_stray_cell_and_no_extreme_one():
    frame = table(rows=1500).assign(y=lambda f: (f.y == "yes") | (f.x2 > 1.7))
    frame = frame.astype({"amount": object})
    frame.loc[3, "amount"] = "someone@example.invalid"
    study = Study(frame, target="y", model="logistic")
    page = render_report(study, study.decide(Costs(9, 1)))
    assert "someone@" in study.notes[0]
    assert "someone@" not in page
    assert "1 cell with no number read as blank" in page
    assert "is above" in page
    assert f"above {frame.x2[~frame.y].max()}" not in page
