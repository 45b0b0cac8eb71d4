"""The curve, the optimum and the honest cost, against brute force."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from cutline.core import ActionCosts, Constraints, Costs, Curve, InputError, Study
from cutline.core.decision.thinned import thinned_curve
from cutline.core.decision.what_if import threshold_table
from cutline.core.stats.areas import pr_auc, roc_auc
from support import fold_of

rows = st.lists(st.tuples(st.booleans(), st.integers(-6, 6)), min_size=2, max_size=40).filter(
    lambda pairs: len({y for y, _ in pairs}) == 2
)
cells = st.tuples(*[st.integers(-5, 5)] * 2, *[st.integers(0, 30)] * 2).map(
    lambda c: Costs(c[0] + c[2], c[1] + c[3], c[0], c[1])
)
seeds = st.integers(0, 10**6)


def charge(y, flags, fn, fp, tp=0, tn=0):
    return np.where(y, np.where(flags, tp, fn), np.where(flags, fp, tn))


def brute_best(y, scores, prices, share=1.0, recall=0.0, precision=0.0):
    """The least cost and its threshold; the highest threshold wins a tie."""
    options = []
    for threshold in [np.inf, *np.unique(scores)]:
        flags = scores >= threshold
        caught = (flags & y).sum()
        if (
            flags.mean() <= share + 1e-12
            and caught / y.sum() >= recall
            and (not flags.any() or caught / flags.sum() >= precision)
        ):
            options.append((round(float(charge(y, flags, *prices).sum()), 6), -threshold))
    return (min(options)[0], -min(options)[1]) if options else None


@given(rows)
def test_every_point_and_both_areas_match_scikit_learn_with_ties(pairs):
    y, scores = map(np.array, zip(*pairs, strict=True))
    curve = Curve.of(y, scores)
    assert curve.thresholds.tolist() == [np.inf, *sorted(set(scores), reverse=True)]
    for threshold, tp, fp in zip(curve.thresholds, curve.tp, curve.fp, strict=True):
        assert (tp, fp) == ((y & (scores >= threshold)).sum(), (~y & (scores >= threshold)).sum())
    assert pr_auc(curve) == pytest.approx(metrics.average_precision_score(y, scores))
    assert roc_auc(curve) == pytest.approx(metrics.roc_auc_score(y, scores))


@given(rows, cells, st.integers(0, 40), st.sampled_from([0, 0.3, 0.5, 1]))
def test_constrained_optimum_equals_brute_force(pairs, costs, capacity, recall):
    y, scores = map(np.array, zip(*pairs, strict=True))
    expected = brute_best(
        y, scores, (costs.fn, costs.fp, costs.tp, costs.tn), capacity / len(y), recall
    )
    limits = Constraints(max_flagged=capacity, min_recall=recall)
    if expected is None:
        with pytest.raises(InputError, match="nearest that can be reached"):
            Curve.of(y, scores).best(costs, limits)
    else:
        best = Curve.of(y, scores).best(costs, limits)
        assert (best.cost, np.inf if best.threshold is None else best.threshold) == expected
        assert best.flagged <= capacity


def priced_rows(seed, size=150):
    random = np.random.default_rng(seed)
    y = np.arange(size) % 4 == 0
    return pd.DataFrame(
        {
            "y": y,
            "s": (y * 1.5 + random.normal(size=size)).round(1),
            "fn": random.integers(0, 40, size),
            "fp": random.integers(1, 9, size),
            "tp": random.integers(-3, 6, size),
            "tn": random.integers(0, 1 + seed % 4, size),
            "day": random.permutation(size),
        }
    )


@given(seeds, st.sampled_from([1.0, 0.2]), st.sampled_from([0.0, 0.4]))
def test_per_row_optimum_and_honest_cost_equal_brute_force(seed, share, precision):
    frame = priced_rows(seed)
    study = Study(frame, target="y", score="s", split="stratified")
    decision = study.decide(
        Costs("fn", "fp", "tp", "tn"), Constraints(max_share=share, min_precision=precision)
    )
    y, scores, prices = (
        frame.y.to_numpy(),
        frame.s.to_numpy(),
        frame[["fn", "fp", "tp", "tn"]].to_numpy().T,
    )
    cost, threshold = brute_best(y, scores, prices, share, precision=precision)
    assert (decision.at_threshold.cost, decision.threshold) == (
        cost,
        None if np.isinf(threshold) else threshold,
    )
    honest = 0
    for fold in range(5):
        held = fold_of(study.setup.folds) == fold
        _, threshold = brute_best(
            y[~held], scores[~held], prices[:, ~held], share, precision=precision
        )
        honest += charge(y[held], scores[held] >= threshold, *prices[:, held]).sum()
    assert decision.honest_cost.value == pytest.approx(honest)
    assert decision.saving.value == pytest.approx(decision.baselines[decision.baseline] - honest)


def test_in_time_each_threshold_comes_from_earlier_rows():
    frame = priced_rows(1, 600)
    study = Study(frame, target="y", score="s", time="day")
    decision, fold = study.decide(Costs(6, 1)), fold_of(study.setup.folds).clip(0)
    y, scores = frame.y.to_numpy(), frame.s.to_numpy()
    assert (np.diff(fold[np.argsort(frame.day)]) >= 0).all()
    flags = np.zeros(600, dtype=bool)
    for later in range(1, 5):
        flags[fold == later] = (
            scores[fold == later] >= brute_best(y[fold < later], scores[fold < later], (6, 1))[1]
        )
    expected = (
        6 * y.sum() * (~flags[y & (fold > 0)]).mean() + (~y).sum() * flags[~y & (fold > 0)].mean()
    )
    assert decision.honest_cost.value == pytest.approx(expected)
    assert decision.saving.value == pytest.approx(decision.baselines[decision.baseline] - expected)


@given(st.lists(st.floats(-1e9, 1e9, allow_subnormal=False), min_size=2, max_size=20))
def test_the_threshold_that_is_shown_flags_the_same_rows(scores):
    curve = Curve.of(np.arange(len(scores)) % 2, scores)
    assert [curve.index(curve.shortest(index)) for index in range(len(curve.tp))] == list(
        range(len(curve.tp))
    )


def test_the_panels_rows_hold_the_optimum_for_any_costs():
    random = np.random.default_rng(0)
    y = random.random(50_000) < 0.05
    study = Study.from_scores(y, random.normal(1.5 * y))
    drawn = thinned_curve(study.decide(Costs(10, 1)))
    assert len(drawn.at) < 1000
    for miss in (0.5, 3, 47, 900):
        assert study.decide(Costs(miss, 1)).index in drawn.at


def test_an_offer_for_everyone_flagged():
    y, scores = (
        np.repeat([1, 0, 1, 0], [121, 349, 20, 510]),
        np.repeat([1, 1, 0, 0], [121, 349, 20, 510]),
    )
    assert Curve.of(y, scores).best(ActionCosts(miss=600, act=50)).cost == 35_500
    assert Curve.of(y, scores).best(ActionCosts(600, 50, works=0.5)).cost == 35_500 + 121 * 300


def test_the_threshold_table_has_every_point():
    frame = priced_rows(0)
    table = threshold_table(Study(frame, target="y", score="s").decide(Costs(6, 1)))
    assert len(table) == frame.s.nunique() + 1
    for row in table.iloc[1:].itertuples():
        assert row.cost_on_these_rows == charge(frame.y, frame.s >= row.threshold, 6, 1).sum()
