"""Scored rows: where fitted scores and ready scores meet."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.decision.curve import Curve
from cutline.core.fitting.splits import FOLDS, Split


@dataclass(frozen=True, eq=False)
class Ranking:
    """Higher is always riskier here. `sign` turns scores back into the user's own units."""

    labels: Bools
    scores: Floats
    split: Split
    frame: pd.DataFrame | None = None
    sign: int = 1
    may_be_probabilities: bool = True

    @cached_property
    def curve(self) -> Curve:
        return Curve.of(self.labels, self.scores)

    def flags(self, index: int) -> Bools:
        """The rows that this point of the curve flags."""
        return np.asarray(self.scores >= self.curve.thresholds[index])

    @cached_property
    def in_unit_range(self) -> bool:
        return bool(self.sign > 0 and self.scores.min() >= 0 and self.scores.max() <= 1)

    @property
    def judged_folds(self) -> range:
        """The folds that have others to learn a threshold from. In time, the first has none."""
        return range(self.split.kind == "time", FOLDS)

    @cached_property
    def judged(self) -> Bools:
        return np.asarray(self.split.fold >= self.judged_folds.start)

    @property
    def judged_groups(self) -> Ints | None:
        return None if self.split.groups is None else self.split.groups[self.judged]

    @cached_property
    def corner_slots(self) -> Ints:
        """For each row, the first corner of the curve that flags it."""
        after = np.searchsorted(self.curve.corners, np.arange(len(self.curve.thresholds)))
        return after[self.curve.position]
