"""The answer: a rule, what it honestly costs and saves, and how sure that is."""

from dataclasses import dataclass, replace

import numpy as np
from propcache import cached_property

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.dataset.predictions import Predictions
from cutline.core.decision.limits import Limits
from cutline.core.decision.pricing import Pricing
from cutline.core.decision.question import by_hand, priced
from cutline.core.decision.rule import (
    NEVER,
    Point,
    Rule,
    choose_baseline,
)
from cutline.core.decision.settings import DecisionSettings
from cutline.core.errors import InputError
from cutline.core.stats.intervals import Estimate


@dataclass(frozen=True)
class Performance:
    """What a set of flags achieves. Precision is None when nothing is flagged."""

    flag_rate: Estimate
    recall: Estimate
    precision: Estimate | None

    @classmethod
    def of(cls, predictions: Predictions, flags: Bools) -> "Performance":
        flag_rate, recall = predictions.share(flags), predictions.share(flags, predictions.labels)
        assert flag_rate
        assert recall
        return cls(flag_rate, recall, predictions.share(predictions.labels, flags))

    def spanning(self, other: "Performance") -> "Performance":
        """The folds' thresholds can lie far from the final one, so the ranges cover both."""
        precision = self.precision and self.precision.spanning(other.precision)
        return Performance(
            self.flag_rate.spanning(other.flag_rate), self.recall.spanning(other.recall), precision
        )


@dataclass(frozen=True)
class Band:
    """The cases that get one action. It has no `threshold` if unused, or under expected loss."""

    name: str
    threshold: float | None
    rows: float
    events: float


@dataclass(frozen=True, eq=False, repr=False)
class Decision:
    """A rule with its figures. Costs are totals over the scored rows.

    `at_threshold` is counted on the rows that chose the threshold, so it is optimistic.
    `honest_cost`, `saving` and `performance` come from rows that had no say in it, unless the
    user `fixed` the threshold; then they are counted on all rows. A `Study` adds the `summary`,
    and may take off what a fixed threshold owes to `luck`.

    `saving` is over the best option with no model, and `versus_today` over the policy in use, if
    that is known. `actions` are the rule's own on every row, and `judged_flags` those that
    were charged. `row_gains` add up to the one that is quoted, the `gain`.
    """

    settings: DecisionSettings
    pricing: Pricing
    limits: Limits
    rule: Rule
    row_costs: Floats
    honest_cost: Estimate
    saving: Estimate
    saving_over_chance: Estimate
    performance: Performance
    baseline: str
    baselines: dict[str, float]
    baseline_meets_limits: bool
    actions: Ints
    judged_flags: Bools
    row_gains: Floats
    versus_today: Estimate | None = None
    luck: float = 0.0
    summary: str = ""

    @property
    def predictions(self) -> Predictions:
        """At the decision's base rate."""
        return self.pricing.predictions

    @property
    def gain(self) -> Estimate:
        return self.versus_today or self.saving

    @property
    def fixed(self) -> bool:
        return self.settings.threshold is not None

    @property
    def breaks_even(self) -> bool:
        """Whether the threshold is the break-even risk, rather than the curve's lowest point."""
        return not self.fixed and self.rule == self.pricing.break_even(self.limits)

    @property
    def rows(self) -> float:
        """How many cases the totals are for."""
        return self.predictions.cases

    @property
    def index(self) -> int:
        """The point of the curve that flags the same rows."""
        return self.predictions.curve.index(self.rule.thresholds[0])

    @property
    def flags(self) -> Bools:
        return np.asarray(self.actions > 0)

    @property
    def is_one_cut(self) -> bool:
        """Whether the rule is a single point of the curve, with one action and no queue."""
        return len(self.pricing.costs.actions) == 2 and not self.limits.per_period

    @cached_property
    def at_threshold(self) -> Point:
        pricing, predictions = self.pricing, self.predictions
        if self.is_one_cut:
            return pricing.curve.point(self.rule, predictions.sign)
        labels, flags, curve = predictions.labels, self.flags, predictions.curve
        tp, fp = (round(predictions.count(flags & side)) for side in (labels, ~labels))
        cost = float(pricing.row_costs(self.actions, held_out=False).sum())
        missed, passed = round(curve.positives) - tp, round(curve.negatives) - fp
        return Point(self.threshold, tp, fp, missed, passed, cost)

    @cached_property
    def tiers(self) -> list[Band]:
        """For each action after the first, counted on all rows."""
        predictions, bands = self.predictions, []
        for action, name in enumerate(self.pricing.costs.actions[1:], start=1):
            rows, threshold = self.actions == action, None
            if self.rule.kind == "threshold" and rows.any():
                threshold = self._shown(self.rule.thresholds[action - 1])
            counts = map(predictions.count, (rows, rows & predictions.labels))
            bands.append(Band(name, threshold, *counts))
        return bands

    @property
    def threshold(self) -> float | None:
        """In the user's units. None means flag nobody."""
        least = self.rule.thresholds[0]
        return None if least == NEVER else self.predictions.sign * least

    @property
    def shown_threshold(self) -> float | None:
        """The same with as few digits as still flag the same rows; None if no row is flagged."""
        return self._shown(self.rule.thresholds[0]) if self.index else None

    def _shown(self, threshold: float) -> float:
        curve, sign = self.predictions.curve, self.predictions.sign
        options = sign * threshold, sign * curve.shortest(curve.index(threshold))
        return min(options, key=lambda value: len(repr(value)))

    @property
    def at_half(self) -> Point | None:
        """What the usual 0.5 would do, where scores run from 0 to 1."""
        is_usual = self.is_one_cut and self.predictions.in_unit_range
        return self.pricing.curve.point(Rule((0.5,))) if is_usual else None

    @property
    def needs_no_model(self) -> bool:
        """Whether the rule is the no-model option itself."""
        return bool((self.actions == list(self.baselines).index(self.baseline)).all())

    @property
    def pays(self) -> bool:
        """Whether it beats, beyond noise, today, the no-model option and flagging at random."""
        return (
            min(self.gain.low, self.saving.low, self.saving_over_chance.low) > 0
            and not self.needs_no_model
        )

    @cached_property
    def broken_limits(self) -> list[str]:
        return self.pricing.broken(self.actions, self.limits)

    def __repr__(self) -> str:
        return self.summary or f"Decision({self.rule}, saving={self.saving})"


def best_rule(pricing: Pricing, limits: Limits, scale: float = 1.0) -> Rule:
    """`scale` words a refusal at the user's volume."""
    limits.require_reachable(pricing.candidates(limits), scale)
    rule, curve = pricing.rule(limits), pricing.predictions.curve
    if limits.tier_shares and (broken := limits.broken(curve, curve.index(rule.thresholds[0]))):
        raise InputError(f"No thresholds meet the {broken[0]} within the actions' capacities.")
    return rule


def decide(
    predictions: Predictions, settings: DecisionSettings, *, are_risks: bool = False
) -> Decision:
    """Choose the rule on all rows, and charge each fold under the one chosen without it.

    Args:
        predictions: Out-of-fold or ready scores.
        settings: The costs, limits and base rate. A threshold in them replaces the search.
        are_risks: Whether the scores are calibrated, so that the break-even risk can be the rule.

    Returns:
        The rule, its cross-validated cost, and its saving over the best option with no model.
    """
    pricing, limits = priced(predictions, settings)
    pricing, threshold = replace(pricing, are_risks=are_risks), settings.threshold
    if threshold is None:
        rule = best_rule(pricing, limits, settings.wording.scale(predictions.cases))
        return assess(settings, pricing, limits, rule, pricing.held_out_actions(limits))
    return assess(
        settings,
        pricing,
        limits,
        by_hand(threshold, len(pricing.costs.actions) - 1, predictions.sign),
    )


def least_credible_cost(searched: Decision) -> float:
    """No threshold can be expected to beat the search for the best, or one that was set blind."""
    known = [searched.honest_cost.value, searched.baselines[searched.baseline]]
    if searched.settings.today_threshold is not None:
        known.append(searched.honest_cost.value + searched.gain.value)
    return min(known)


def without_luck(fixed: Decision, searched: Decision) -> Decision:
    """A threshold that was set by hand, on the same basis as the one that was searched for.

    Counted on all rows it can look the better of the two, if it was set in a dip of their curve.
    """
    luck = least_credible_cost(searched) - fixed.honest_cost.value
    if luck <= 0 or fixed.broken_limits or fixed.pricing.corners:
        return fixed
    return replace(
        fixed,
        luck=luck,
        honest_cost=fixed.honest_cost + luck,
        saving=fixed.saving + -luck,
        saving_over_chance=fixed.saving_over_chance + -luck,
        versus_today=fixed.versus_today and fixed.versus_today + -luck,
    )


def assess(
    settings: DecisionSettings,
    pricing: Pricing,
    limits: Limits,
    rule: Rule,
    held_out_actions: Ints | None = None,
) -> Decision:
    """A rule's figures: from the held-out actions, or else from its own on all rows."""
    predictions, held_out = pricing.predictions, held_out_actions is not None
    own = actions = judged_actions = pricing.actions(rule, limits)
    performance, judged = Performance.of(predictions, actions > 0), predictions
    if held_out_actions is not None:
        actions, judged = held_out_actions, predictions.tested()
        judged_actions = actions[predictions.folds.tested]
        performance = Performance.of(judged, judged_actions > 0).spanning(performance)
    names = ["flag_nobody", *(f"{action}_everyone" for action in pricing.costs.actions[1:])]
    blankets = [pricing.row_costs(action, held_out=held_out) for action in range(len(names))]
    at_random = sum(
        judged.count(judged_actions == action) / judged.cases * blanket
        for action, blanket in enumerate(blankets)
    )
    charged = pricing.row_costs(actions, held_out=held_out)
    baseline, ends = choose_baseline(pricing.curve, limits), np.array([0, predictions.curve.last])
    gains = saved = blankets[baseline] - charged
    if pricing.today is not None:
        gains = pricing.row_costs(pricing.today, held_out=held_out) - charged
    return Decision(
        settings,
        pricing,
        limits,
        rule,
        charged,
        honest_cost=pricing.total_cost(charged),
        saving=pricing.total(saved),
        saving_over_chance=pricing.total(at_random - charged),
        performance=performance,
        baseline=names[baseline],
        baselines=dict(zip(names, pricing.curve.blanket_costs.tolist(), strict=True)),
        baseline_meets_limits=bool(limits.allow(predictions.curve, ends).any()),
        actions=own,
        judged_flags=actions > 0,
        row_gains=gains,
        versus_today=None if pricing.today is None else pricing.total(gains),
    )
