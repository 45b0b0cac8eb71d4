"""Whether a batch differs from the study by more than noise."""

from collections.abc import Callable

import numpy as np
from scipy.special import chdtrc

from cutline.core.arrays import Floats, Ints
from cutline.core.audit.finding import Evidence, Finding
from cutline.core.deployment.manifest import Profile
from cutline.core.stats.intervals import Estimate, design_effect
from cutline.core.words import percent

# About ten tests run on each batch, so each must clear 3 standard errors rather than 2. The base
# rate is the likeliest to move and the hardest to see without labels, so it needs only 2.6.
WIDER = 1.55
WIDER_FOR_BASE_RATE = 1.35
TITLES = {
    "contract": "A column does not fit",
    "flag_rate": "Share flagged",
    "capacity": "Capacity",
    "score_drift": "Scores",
    "feature_drift": "Columns",
    "dates": "Dates",
    "base_rate": "Base rate",
    "new_columns": "New columns",
    "outcomes": "Outcomes",
    "ranking": "Ranking (ROC-AUC)",
    "saving": "Saving per case",
    "cost": "Cost per case",
    "recall": "Real cases caught",
    "false_alarms": "Other cases flagged",
    "precision": "Flags that are right",
    "calibration": "Calibration",
    "prevented": "Events that acting prevented",
    "echo": "Labels that echo the flags",
}


def differs(seen: Estimate, expected: Estimate, wider: float = WIDER) -> bool:
    """Each side brings its own noise, on the side that faces the other."""
    high, low = (seen, expected) if seen.value > expected.value else (expected, seen)
    return bool(
        high.value - low.value > wider * np.hypot(high.value - high.low, low.high - low.value)
    )


def shift(
    profile: Profile, values: Floats, studied: float, groups: Ints | None
) -> tuple[float, float]:
    """The population stability index, and the chance of so large a shift from noise alone."""
    bins = profile.bins(values)
    now = np.bincount(bins, minlength=len(profile.shares))
    counts = np.array([np.array(profile.shares) * studied, now])
    counts = counts[:, counts.sum(axis=0) > 0]
    fair = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    # Bins that are nearly empty would let one row pass for a shift.
    statistic = ((counts - fair) ** 2 / np.maximum(fair, 2)).sum() / design_effect(
        bins.astype(float), groups
    )
    before, after = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
    index = float((after - before) @ np.log(after / before))
    return index, float(chdtrc(max(counts.shape[1] - 1, 1), statistic))


def against(
    check: str,
    seen: Estimate | None,
    expected: Estimate | None,
    *,
    how: str = "",
    may_alarm: bool = True,
    shown: Callable[[float], str] = percent,
) -> list[Finding]:
    """A finding that sets two figures side by side, if both are there."""
    if seen is None or expected is None:
        return []
    told = [f"{shown(e.value)} ({shown(e.low)} to {shown(e.high)})" for e in (seen, expected)]
    wider = WIDER_FOR_BASE_RATE if check == "base_rate" else WIDER
    is_off = may_alarm and differs(seen, expected, wider)
    joint = ", but" if is_off else ";"
    message = f"{TITLES[check]}{how}: {told[0]}{joint} the policy expected {told[1]}."
    evidence = Evidence(TITLES[check], {"This batch": seen.value, "Expected": expected.value})
    return [Finding(check, "suspect" if is_off else "clear", message, (), evidence)]
