"""Whether a batch differs from the study by more than noise."""

import numpy as np
from scipy.special import chdtrc

from cutline.core.arrays import Floats, Ints
from cutline.core.deployment.manifest import Profile
from cutline.core.stats.intervals import Estimate, design_effect

# About ten tests run on each batch, so each must clear 3 standard errors rather than 2. The base
# rate is the likeliest to move and the hardest to see without labels, so it needs only 2.6.
WIDER = 1.55
WIDER_FOR_BASE_RATE = 1.35
DRIFT_ALPHA = 0.005
LEAST_SHIFT = 0.05


def differs(seen: Estimate, expected: Estimate, wider: float = WIDER) -> bool:
    """Each side brings its own noise, on the side that faces the other."""
    high, low = (seen, expected) if seen.value > expected.value else (expected, seen)
    return bool(
        high.value - low.value > wider * np.hypot(high.value - high.low, low.high - low.value)
    )


def shift(
    profile: Profile, values: Floats, studied: int, groups: Ints | None, tests: int
) -> tuple[float, bool]:
    """The population stability index, and whether it is both sizeable and beyond noise."""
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
    return index, bool(
        index > LEAST_SHIFT and chdtrc(max(counts.shape[1] - 1, 1), statistic) < DRIFT_ALPHA / tests
    )
