"""The answer: a rule, what it honestly costs and saves, and how sure that is."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from msgspec import structs

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.dataset.predictions import Predictions
from cutline.core.decision.costs import cost_matrix
from cutline.core.decision.limits import Limits
from cutline.core.decision.pricing import Pricing
from cutline.core.decision.regret import Corners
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


@dataclass(frozen=True, eq=False, repr=False)
class Decision:
    """A rule with its figures. Costs are totals over the scored rows.

    `at_threshold` is counted on the rows that chose the threshold, so it is optimistic.
    `honest_cost`, `saving` and `performance` come from rows that had no say in it, unless the
    user `fixed` the threshold; then they are counted on all rows. A `Study` adds the `summary`.

    `saving` is over the best option with no model, and `versus_today` over the policy in use, if
    that is known. `row_gains` add up to the one that is quoted, the `gain`.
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
    judged_flags: Bools
    row_gains: Floats
    versus_today: Estimate | None = None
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
        return np.asarray(self.rule.actions(self.predictions.scores) > 0)

    @property
    def at_threshold(self) -> Point:
        return self.pricing.curve.point(self.rule, self.predictions.sign)

    @property
    def threshold(self) -> float | None:
        """In the user's units. None means flag nobody."""
        least = self.rule.thresholds[0]
        return None if least == NEVER else self.predictions.sign * least

    @property
    def shown_threshold(self) -> float | None:
        """The same with as few digits as still flag the same rows; None if no row is flagged."""
        if not self.index or self.threshold is None:
            return None
        shortest = self.predictions.sign * self.predictions.curve.shortest(self.index)
        return min(self.threshold, shortest, key=lambda value: len(repr(value)))

    @property
    def at_half(self) -> Point | None:
        """What the usual 0.5 would do, where scores run from 0 to 1."""
        half = Rule((0.5,) * len(self.rule.thresholds))
        return self.pricing.curve.point(half) if self.predictions.in_unit_range else None

    @property
    def needs_no_model(self) -> bool:
        """Whether the rule is the no-model option itself."""
        curve, action = self.predictions.curve, list(self.baselines).index(self.baseline)
        cuts = [curve.index(threshold) for threshold in self.rule.thresholds]
        return cuts == [curve.last if step < action else 0 for step in range(len(cuts))]

    @property
    def pays(self) -> bool:
        """Whether it beats, beyond noise, today, the no-model option and flagging at random."""
        return (
            min(self.gain.low, self.saving.low, self.saving_over_chance.low) > 0
            and not self.needs_no_model
        )

    @property
    def broken_limits(self) -> list[str]:
        return self.limits.broken(self.predictions.curve, self.index)

    def __repr__(self) -> str:
        return self.summary or f"Decision({self.rule}, saving={self.saving})"


def priced(predictions: Predictions, settings: DecisionSettings) -> tuple[Pricing, Limits]:
    """The settings as numbers over these rows. Unusable ones are refused here."""
    volume = settings.wording.volume
    if volume is not None and volume < 1:
        raise InputError(f"The volume must be at least 1, not {volume}.")
    costs = cost_matrix(
        settings.costs, predictions.frame, predictions.labels, predictions.sample_weights
    )
    limits = Limits.of(settings.constraints, volume or predictions.cases)
    today, corners = _today(predictions, settings), _corners(predictions, settings)
    return Pricing(
        predictions.at_base_rate(settings.base_rate), costs, False, today, corners
    ), limits


def _today(predictions: Predictions, settings: DecisionSettings) -> Bools | None:
    if (threshold := settings.today_threshold) is None:
        return predictions.todays_flags
    if predictions.today:
        raise InputError("Give today's policy as a column or as a threshold, but not as both.")
    if not np.isfinite(threshold):
        raise InputError(f"Today's threshold must be a finite number, not {threshold}.")
    return np.asarray(predictions.scores >= predictions.sign * threshold)


def _corners(predictions: Predictions, settings: DecisionSettings) -> Corners | None:
    if not (ranges := settings.open_ranges):
        return None
    rows = predictions.frame, predictions.labels, predictions.sample_weights
    mixes = (dict(zip(ranges, ends, strict=True)) for ends in product(*ranges.values()))
    matrices = (cost_matrix(structs.replace(settings.costs, **mix), *rows) for mix in mixes)
    return Corners(tuple(ranges), tuple(matrices))


def best_rule(pricing: Pricing, limits: Limits, scale: float = 1.0) -> Rule:
    """`scale` words a refusal at the user's volume."""
    limits.require_reachable(pricing.candidates, scale)
    return pricing.rule(limits)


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
    if threshold == "nobody":
        return assess(settings, pricing, limits, Rule((NEVER,)))
    if isinstance(threshold, str) or not np.isfinite(threshold):
        raise InputError(f"The threshold must be a finite number, not {threshold}.")
    return assess(settings, pricing, limits, Rule((predictions.sign * float(threshold),)))


def assess(
    settings: DecisionSettings,
    pricing: Pricing,
    limits: Limits,
    rule: Rule,
    held_out_actions: Ints | None = None,
) -> Decision:
    """A rule's figures: from the held-out actions, or else from its own on all rows."""
    predictions, held_out = pricing.predictions, held_out_actions is not None
    actions = judged_actions = rule.actions(predictions.scores)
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
        judged_flags=actions > 0,
        row_gains=gains,
        versus_today=None if pricing.today is None else pricing.total(gains),
    )
