"""The settings as numbers over the scored rows. Unusable ones are refused here."""

from itertools import product

import numpy as np

from cutline.core.arrays import Array, Ints
from cutline.core.dataset.predictions import Predictions
from cutline.core.dataset.today import todays_actions
from cutline.core.decision.costs import cost_matrix
from cutline.core.decision.limits import Limits
from cutline.core.decision.periods import period_starts
from cutline.core.decision.pricing import Pricing
from cutline.core.decision.regret import Corners
from cutline.core.decision.rule import NEVER, Rule
from cutline.core.decision.settings import DecisionSettings, Threshold, tiers_of, with_cells
from cutline.core.errors import InputError, Remedy
from cutline.core.tables.columns import as_numbers, kind_of
from cutline.core.words import counted


def priced(predictions: Predictions, settings: DecisionSettings) -> tuple[Pricing, Limits]:
    """What every rule for these rows is priced by, and must keep to."""
    volume = settings.wording.volume
    if volume is not None and volume < 1:
        raise InputError(f"The volume must be at least 1, not {volume}.")
    costs = cost_matrix(
        settings.costs, predictions.frame, predictions.labels, predictions.sample_weights
    )
    limits = Limits.of(settings.constraints, volume or predictions.cases, tiers_of(settings.costs))
    predictions = predictions.at_base_rate(settings.base_rate)
    if limits.each or predictions.today or settings.today_threshold is not None:
        predictions = predictions.wholly_tested
    pricing = Pricing(
        predictions,
        costs,
        today=_today(predictions, settings, costs.actions),
        corners=_corners(predictions, settings),
        periods=_periods(predictions, limits),
    )
    if pricing.corners and (len(costs.actions) > 2 or limits.per_period):
        raise InputError("A cost can be a range only with one action, and no capacity by period.")
    return pricing, limits


def _periods(predictions: Predictions, limits: Limits) -> Array | None:
    if not limits.each:
        return None
    frame, time = predictions.frame, predictions.time
    if frame is None or time is None or kind_of(frame[time]) != "date":
        raise InputError(
            f"A capacity for each {limits.each} needs a time column with dates.", Remedy("time")
        )
    return period_starts(as_numbers(frame[time]), limits.each)


def _today(
    predictions: Predictions, settings: DecisionSettings, actions: tuple[str, ...]
) -> Ints | None:
    frame, today = predictions.frame, predictions.today
    if (threshold := settings.today_threshold) is None:
        return (
            todays_actions(frame[today.name], today.flags, actions)
            if today and frame is not None
            else None
        )
    if today:
        raise InputError("Give today's policy as a column or as a threshold, but not as both.")
    each = threshold if isinstance(threshold, tuple | list) else (threshold,) * (len(actions) - 1)
    return by_hand(each, len(actions) - 1, predictions.sign).actions(predictions.scores)


def _corners(predictions: Predictions, settings: DecisionSettings) -> Corners | None:
    if not (ranges := settings.open_ranges):
        return None
    rows = predictions.frame, predictions.labels, predictions.sample_weights
    mixes = (dict(zip(ranges, ends, strict=True)) for ends in product(*ranges.values()))
    matrices = (cost_matrix(with_cells(settings.costs, mix), *rows) for mix in mixes)
    return Corners(tuple(ranges), tuple(matrices))


def by_hand(threshold: Threshold, count: int, sign: int) -> Rule:
    """From the user's thresholds for so many actions."""
    given = (None,) * count if threshold == "nobody" else threshold
    each = tuple(given) if isinstance(given, tuple | list) else (given,)
    if any(isinstance(x, str) or (x is not None and not np.isfinite(x)) for x in each):
        raise InputError(f"The threshold must be a finite number, not {threshold}.")
    if len(each) != count:
        raise InputError(
            f"Give a threshold for each of {counted(count, 'action')}, not {len(each)}."
        )
    cuts = [NEVER if x is None else sign * float(x) for x in each]
    if (used := [cut for cut in cuts if cut != NEVER]) != sorted(used):
        raise InputError("Each action's threshold must be riskier than that of the one before.")
    # An unused action starts where the next one does.
    return Rule(tuple(np.minimum.accumulate(cuts[::-1])[::-1].tolist()))
