"""Resample one fold's training rows, doing the work that strategies share only once."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np
from propcache import cached_property

from cutline.core.arrays import SEED, Bools, Floats, Ints, spread
from cutline.core.errors import InputError
from cutline.core.settings import Sampling
from cutline.core.words import counted

DANGER_NEIGHBOURS = 10
EDITING_NEIGHBOURS = 3


@dataclass(frozen=True, eq=False)
class Resampled:
    """Rows for a model. `origin` is each one's training row, or -1 if it was made up.

    `drawn_from` counts those training rows.
    """

    points: Floats
    labels: Bools
    origin: Ints
    drawn_from: int
    weights: Floats | None = None
    note: str = ""

    def take(self, rows: Bools | Ints) -> "Resampled":
        numbers = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(
            self,
            points=self.points.take(numbers, axis=0),
            labels=self.labels[numbers],
            origin=self.origin[numbers],
            weights=None if self.weights is None else self.weights[numbers],
        )


class Resampler:
    """The samplers of imbalanced-learn over one set of encoded rows."""

    def __init__(self, points: Floats, labels: Bools, discrete: Bools, sampling: Sampling) -> None:
        self.untouched = Resampled(points, labels, np.arange(len(labels)), len(labels))
        self._discrete, self._sampling = discrete, sampling
        self._rare = labels if 2 * labels.sum() <= len(labels) else ~labels

    def weighted(self) -> Resampled:
        rare = self._rare.mean()
        share = self._sampling.ratio / (1 + self._sampling.ratio)
        weights = np.where(self._rare, share / rare, (1 - share) / (1 - rare))
        return replace(self.untouched, weights=weights)

    def random_over(self) -> Resampled:
        from imblearn.over_sampling import RandomOverSampler

        return self._picked(RandomOverSampler)

    def random_under(self) -> Resampled:
        from imblearn.under_sampling import RandomUnderSampler

        return self._picked(RandomUnderSampler)

    @cached_property
    def smote(self) -> Resampled:
        from imblearn.over_sampling import SMOTE

        return self._synthesised(SMOTE, "k_neighbors")

    def borderline_smote(self) -> Resampled:
        from imblearn.over_sampling import BorderlineSMOTE

        from cutline.core.models.neighbours import Neighbours

        danger = Neighbours(min(DANGER_NEIGHBOURS + 1, len(self._rare)))
        return self._synthesised(BorderlineSMOTE, "k_neighbors", m_neighbors=danger)

    def adasyn(self) -> Resampled:
        from imblearn.over_sampling import ADASYN

        return self._synthesised(ADASYN, "n_neighbors")

    def tomek(self) -> Resampled:
        from cutline.core.models.neighbours import tomek_links

        if self._has_ties:
            common = np.delete(self.untouched.origin, _kept(self.untouched, "TomekLinks", "auto"))
        else:
            _, common = tomek_links(self.untouched.points, self._rare)
        kept = self.untouched.take(np.delete(self.untouched.origin, common))
        return kept if len(common) else replace(kept, note="Removed no rows: there are no links.")

    def smote_tomek(self) -> Resampled:
        from cutline.core.models.neighbours import tomek_links

        if self._has_ties:
            return self.smote.take(_kept(self.smote, "TomekLinks", "all"))
        linked = np.concatenate(tomek_links(self.smote.points, self.smote.labels))
        return self.smote.take(np.delete(np.arange(len(self.smote.labels)), linked))

    def smote_enn(self) -> Resampled:
        from cutline.core.models.neighbours import among_friends

        if self._has_ties:
            return self.smote.take(_kept(self.smote, "EditedNearestNeighbours", "all"))
        kept = self.smote.take(
            among_friends(self.smote.points, self.smote.labels, EDITING_NEIGHBOURS)
        )
        return kept.take(np.argsort(kept.labels, kind="stable"))  # imbalanced-learn's row order

    @cached_property
    def _has_ties(self) -> bool:
        """Whether many rows are equally near. Which of them counts is then the library's to say."""
        points = self.untouched.points
        sample = points[spread(len(points), 20_000)]
        if any(len(np.unique(column)) > 0.2 * len(sample) for column in sample.T):
            return False
        return bool(self._discrete.all() or len(np.unique(sample, axis=0)) < 0.99 * len(sample))

    def _options(self) -> dict[str, Any]:
        ratio = self._sampling.ratio
        present = self._rare.sum() / (~self._rare).sum()
        if int(ratio * (~self._rare).sum()) <= self._rare.sum():
            raise InputError(
                f"Added no rows: the classes already stand at {present:.2g} to 1, and {ratio:g} "
                "was asked for."
            )
        return {"sampling_strategy": ratio, "random_state": SEED}

    def _picked(self, kind: Any) -> Resampled:
        """Sampling the row numbers gives the same draw without copying the table twice."""
        sampler = kind(**self._options())
        sampler.fit_resample(self.untouched.origin[:, None], self.untouched.labels.view(np.int8))
        return self.untouched.take(sampler.sample_indices_)

    def _synthesised(self, kind: Any, neighbours_option: str, **options: Any) -> Resampled:
        from cutline.core.models.neighbours import Neighbours

        rare, real = int(self._rare.sum()), self.untouched
        neighbours = min(self._sampling.neighbours, rare - 1)
        if neighbours < 1:
            raise InputError("A training fold has one rare row, and a new point needs two.")
        options |= {neighbours_option: Neighbours(neighbours + 1), **self._options()}
        try:
            points, labels = kind(**options).fit_resample(real.points, real.labels.view(np.int8))
        except (RuntimeError, ValueError):  # ADASYN's two ways of finding nothing to do
            points, labels = real.points, real.labels
        made = len(labels) - len(real.labels)
        if not made:
            raise InputError("Added no rows: no rare row lies on the border between the classes.")
        for place in np.flatnonzero(self._discrete):
            points[-made:, place] = _snapped(points[-made:, place], real.points[self._rare, place])
        fewer = (
            f"Used {counted(neighbours, 'neighbour')}: a training fold has only {rare} rare rows."
        )
        note = fewer if neighbours < self._sampling.neighbours else ""
        origin = np.append(real.origin, np.full(made, -1))
        return replace(real, points=points, labels=labels.astype(bool), origin=origin, note=note)


def _kept(rows: Resampled, cleaner: str, classes: str) -> Ints:
    sampler = getattr(import_module("imblearn.under_sampling"), cleaner)(sampling_strategy=classes)
    sampler.fit_resample(rows.points, rows.labels.view(np.int8))
    return np.asarray(sampler.sample_indices_)


def _snapped(values: Floats, real: Floats) -> Floats:
    """The nearest real value. For one-hot columns that is the category of the nearer parent."""
    levels = np.unique(real)
    return np.asarray(levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)])
