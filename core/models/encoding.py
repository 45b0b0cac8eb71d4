"""Imputing, scaling and encoding, learned from training rows alone and kept as plain data."""

import numpy as np
from msgspec import Struct

from cutline.core.arrays import Array, Bools, Floats, Ints
from cutline.core.dataset.folds import Folds
from cutline.core.models.features import FeatureMatrix

MOST_ONE_HOT = 40
PRIOR_EVENTS = 2.0
MEDIAN_SAMPLE = 100_000
# A fit this large waits on memory, and rounding moves it far less than a solver's tolerance does.
SINGLE_PRECISION_CELLS = 5_000_000
BLOCK_ROWS = 8_192


class Scaled(Struct, frozen=True, tag=True):
    """A number: blanks take the median, and get a column of their own if training had any."""

    fill: float
    mean: float
    scale: float
    marks_blanks: bool
    two_valued: bool

    @classmethod
    def fit(cls, values: Floats) -> "Scaled":
        blank = np.isnan(values)
        present = values[~blank] if blank.any() else values
        fill = (
            float(np.median(present[:: 1 + len(present) // MEDIAN_SAMPLE])) if len(present) else 0.0
        )
        filled = np.where(blank, fill, values) if blank.any() else values
        two_valued = len(np.unique(present[:1000])) <= 2 and len(np.unique(present)) <= 2
        scale = (float(filled.std()) if np.ptp(filled) else 0.0) or 1.0
        return cls(fill, float(filled.mean()), scale, bool(blank.any()), two_valued)

    @property
    def discrete(self) -> list[bool]:
        return [self.two_valued, True] if self.marks_blanks else [self.two_valued]

    def columns(self, values: Floats) -> list[Array]:
        blank = np.isnan(values)
        scaled = (np.where(blank, self.fill, values) - self.mean) / self.scale
        return [scaled, blank] if self.marks_blanks else [scaled]


class OneHot(Struct, frozen=True, tag=True):
    """A category with few levels. An unseen level is all zeros."""

    codes: tuple[int, ...]

    @property
    def discrete(self) -> list[bool]:
        return [True] * len(self.codes)

    def columns(self, values: Floats) -> list[Array]:
        return [values == code for code in self.codes]


class EventRate(Struct, frozen=True, tag=True):
    """A category with many levels, as each level's smoothed log lift. An unseen level is zero."""

    lifts: tuple[float, ...]

    @classmethod
    def fit(cls, values: Floats, labels: Bools) -> "EventRate":
        return cls(tuple(_lifts(values.astype(np.intp), labels).tolist()))

    @property
    def discrete(self) -> list[bool]:
        return [True]

    def columns(self, values: Floats) -> list[Array]:
        return [_looked_up(np.array(self.lifts), values.astype(np.intp))]


def _lifts(codes: Ints, labels: Bools) -> Floats:
    expected = np.bincount(codes) * (labels.mean() if len(labels) else 0.0)
    return np.asarray(
        np.log((np.bincount(codes, labels) + PRIOR_EVENTS) / (expected + PRIOR_EVENTS))
    )


def _looked_up(lifts: Floats, codes: Ints) -> Floats:
    return np.append(lifts, 0.0)[np.minimum(codes, len(lifts))]


class Encoder(Struct, frozen=True):
    """One step for each feature."""

    steps: tuple[Scaled | OneHot | EventRate, ...]
    fitted_rows: int

    @classmethod
    def fit(cls, training: FeatureMatrix) -> "Encoder":
        steps: list[Scaled | OneHot | EventRate] = []
        for values, categorical in zip(training.values.T, training.categorical, strict=True):
            if not categorical:
                steps.append(Scaled.fit(values))
            elif len(codes := np.flatnonzero(np.bincount(values.astype(np.intp)))) <= MOST_ONE_HOT:
                steps.append(OneHot(tuple(codes.tolist())))
            else:
                steps.append(EventRate.fit(values, training.labels))
        return cls(tuple(steps), len(training.labels))

    @property
    def discrete(self) -> Bools:
        """The encoded columns in which a value between two real ones would mean nothing."""
        return np.array([flag for step in self.steps for flag in step.discrete])

    @property
    def starts(self) -> Ints:
        """Where each feature's encoded columns begin, and then where the last one's end."""
        return np.cumsum([0, *(len(step.discrete) for step in self.steps)])

    def transform(self, values: Floats) -> Floats:
        encoded = np.empty((len(values), len(self.discrete)), order="F")
        columns = (c for step, x in zip(self.steps, values.T, strict=True) for c in step.columns(x))
        for place, column in enumerate(columns):
            encoded[:, place] = column
        return encoded

    def transform_training(self, training: FeatureMatrix, folds: Folds) -> Floats:
        """As `transform`, but no row's event rate comes from its own label, group or future."""
        values, width = training.values, len(self.discrete)
        if len(values) * width <= SINGLE_PRECISION_CELLS:
            encoded = self.transform(values)
        else:
            encoded = np.empty((len(values), width), dtype=np.float32)
            for first in range(0, len(values), BLOCK_ROWS):
                block = slice(first, first + BLOCK_ROWS)
                encoded[block] = self.transform(values[block])
        rated = [place for place, step in enumerate(self.steps) if isinstance(step, EventRate)]
        if not rated:
            return encoded
        inner = folds.inner(training.labels)
        starts = self.starts
        for place in rated:
            codes = training.values[:, place].astype(np.intp)
            encoded[:, starts[place]] = 0.0
            for known, held_out in inner:
                lifts = _lifts(codes[known], training.labels[known])
                encoded[held_out, starts[place]] = _looked_up(lifts, codes[held_out])
        return encoded
