"""Resample one fold's training rows, doing the work that strategies share only once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from propcache import cached_property

from cutline.core.arrays import SEED, Bools, Floats, Ints
from cutline.core.errors import InputError
from cutline.core.settings import Sampling
from cutline.core.words import counted

DANGER_NEIGHBOURS = 10
EDITING_NEIGHBOURS = 3


@dataclass(frozen=True, eq=False)
class Resampled:
    """Rows for a model. `origin` is each one's training row, or -1 if it was made up."""

    points: Floats
    labels: Bools
    origin: Ints
    weights: Floats | None = None
    note: str = ""

    def take(self, rows: Bools | Ints) -> "Resampled":
        return Resampled(self.points[rows], self.labels[rows], self.origin[rows], note=self.note)


class Resampler:
    """The samplers of imbalanced-learn over one set of encoded rows."""

    def __init__(self, points: Floats, labels: Bools, discrete: Bools, sampling: Sampling) -> None:
        self.untouched = Resampled(points, labels, np.arange(len(labels)))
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

        _, common = tomek_links(self.untouched.points, self._rare)
        kept = self.untouched.take(np.delete(self.untouched.origin, common))
        return kept if len(common) else replace(kept, note="Removed no rows: there are no links.")

    def smote_tomek(self) -> Resampled:
        from cutline.core.models.neighbours import tomek_links

        linked = np.concatenate(tomek_links(self.smote.points, self.smote.labels))
        return self.smote.take(np.delete(np.arange(len(self.smote.labels)), linked))

    def smote_enn(self) -> Resampled:
        from cutline.core.models.neighbours import among_friends

        kept = self.smote.take(
            among_friends(self.smote.points, self.smote.labels, EDITING_NEIGHBOURS)
        )
        return kept.take(np.argsort(kept.labels, kind="stable"))  # imbalanced-learn's row order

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
        return Resampled(
            points, labels.astype(bool), np.append(real.origin, np.full(made, -1)), note=note
        )


def _snapped(values: Floats, real: Floats) -> Floats:
    """The nearest real value. For one-hot columns that is the category of the nearer parent."""
    levels = np.unique(real)
    return np.asarray(levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)])
