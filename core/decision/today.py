"""A rule against today's policy: who changes sides, and what the same effort could buy."""

from dataclasses import dataclass

import numpy as np

from cutline.core.decision.decision import Decision
from cutline.core.stats.intervals import Estimate, total


@dataclass(frozen=True)
class Changes:
    """Cases that the rule treats otherwise than today, on the same basis as its saving."""

    newly_caught: float
    newly_missed: float
    false_alarms_spared: float
    false_alarms_added: float


@dataclass(frozen=True)
class Match:
    """A threshold that equals today in one respect. `extra_caught` is paired with today."""

    threshold: float | None
    flagged: float
    caught: float
    extra_caught: Estimate


@dataclass(frozen=True)
class Contrast:
    """`flagged` and `caught` are today's."""

    flagged: float
    caught: float
    changes: Changes
    same_workload: Match
    same_catch: Match


def contrast(decision: Decision) -> Contrast | None:
    """None if today's policy was not given."""
    pricing, predictions = decision.pricing, decision.predictions
    if pricing.today is None:
        return None
    today = pricing.today > 0
    labels, curve, flags = predictions.labels, predictions.curve, decision.judged_flags

    def match(index: int) -> Match:
        extra = ((predictions.scores >= curve.thresholds[index]) * 1.0 - today) * curve.weigh(1, 0)
        return Match(
            predictions.sign * curve.shortest(index) if index else None,
            float(curve.flagged[index]),
            float(curve.tp[index]),
            total(extra, predictions.groups, sizes=predictions.sample_weights),
        )

    flagged, caught = predictions.count(today), predictions.count(today & labels)
    added, spared = flags & ~today, today & ~flags
    return Contrast(
        flagged,
        caught,
        Changes(
            *map(
                predictions.count,
                (added & labels, spared & labels, spared & ~labels, added & ~labels),
            )
        ),
        same_workload=match(int(np.searchsorted(curve.flagged, flagged * (1 + 1e-9), "right")) - 1),
        same_catch=match(int(np.searchsorted(curve.tp, caught * (1 - 1e-9)))),
    )
