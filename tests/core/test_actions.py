"""Any number of actions and of folds, against brute force."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold

from cutline.core import Costs
from cutline.core.dataset.folds import Folds
from cutline.core.dataset.predictions import Predictions
from cutline.core.decision.costs import CostMatrix
from cutline.core.decision.decision import assess, best_rule
from cutline.core.decision.limits import Limits
from cutline.core.decision.pricing import Pricing
from cutline.core.decision.settings import DecisionSettings

ROWS = 36


def brute_cost(table, labels, weights, actions, rows):
    """`table` is indexed by class, action and row."""
    return sum(weights[row] * table[int(labels[row]), actions[row], row] for row in rows)


def actions_at(thresholds, scores):
    return [sum(score >= each for each in thresholds) for score in scores]


def brute_rule(table, labels, weights, scores, rows, share):
    """The cheapest thresholds; the highest win a tie."""
    options = []
    for cuts in combinations_with_replacement([*np.unique(scores), np.inf], table.shape[1] - 1):
        actions = actions_at(cuts, scores)
        if sum(weights[row] for row in rows if actions[row]) <= share * weights[rows].sum():
            options.append((-brute_cost(table, labels, weights, actions, rows), cuts))
    return max(options)[1]


@given(
    st.integers(0, 10**6),
    st.integers(2, 4),
    st.integers(2, 7),
    st.sampled_from(["rising", "any", "per row"]),
    st.sampled_from([1.0, 0.5]),
)
def test_the_rule_and_its_honest_cost_equal_brute_force(seed, actions, n_splits, costs, share):
    random, labels = np.random.default_rng(seed), np.arange(ROWS) % 3 == 0
    scores = (random.integers(0, 4, ROWS) + labels * random.integers(0, 3, ROWS)) * 1.0
    weights = random.integers(1, 4, ROWS) * 1.0
    cells = (
        random.integers(-3, 12, (2, actions, ROWS) if costs == "per row" else (2, actions)) * 1.0
    )
    if costs == "rising":
        cells = np.array([np.sort(cells[0]), np.sort(cells[1])[::-1]])
    table = np.broadcast_to(cells.reshape(2, actions, -1), (2, actions, ROWS))
    pairs = list(StratifiedKFold(n_splits).split(labels, labels))
    pricing = Pricing(
        Predictions(labels, scores, Folds.of(pairs, ROWS), weights),
        CostMatrix(tuple(cells[1]), tuple(cells[0]), tuple("abcd"[:actions])),
    )
    limits, everyone = Limits(share), np.arange(ROWS)
    rule, held_out = best_rule(pricing, limits), pricing.held_out_actions(limits)
    decision = assess(DecisionSettings(Costs(1, 1)), pricing, limits, rule, held_out)

    def charged(train, test):
        cuts = brute_rule(table, labels, weights, scores, train, share)
        return brute_cost(table, labels, weights, actions_at(cuts, scores), test)

    assert rule.thresholds == brute_rule(table, labels, weights, scores, everyone, share)
    assert decision.at_threshold.cost == charged(everyone, everyone)
    honest = sum(charged(train, test) for train, test in pairs)
    blankets = [brute_cost(table, labels, weights, [a] * ROWS, everyone) for a in range(actions)]
    assert decision.honest_cost.value == pytest.approx(honest)
    assert list(decision.baselines.values()) == blankets
    baseline = min(blankets) if share == 1 else blankets[0]
    assert decision.saving.value == pytest.approx(baseline - honest)
