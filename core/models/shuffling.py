"""What a fold's model makes of its held-out rows when one column's values are another row's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import SEED, Bools, Floats, Ints, case_control
from cutline.core.dataset.folds import Folds
from cutline.core.models.features import Feature
from cutline.core.models.pipeline import Pipeline, scores_of

SAMPLE = 6_000
LEAST_DRAWS = 3_000


@dataclass(frozen=True, eq=False)
class Shuffles:
    """The `columns` to shuffle, their `places` among the features, and the `rows` to do it on.

    The rows favour positives, and those of a small table come several times.
    """

    columns: tuple[str, ...]
    places: tuple[tuple[int, ...], ...]
    rows: Ints

    @classmethod
    def of(
        cls, columns: Sequence[str], features: Sequence[Feature], labels: Bools, folds: Folds
    ) -> "Shuffles":
        tested = np.flatnonzero(folds.tested)
        rows = tested[case_control(labels[tested], SAMPLE)]
        places = (tuple(i for i, f in enumerate(features) if f.column == name) for name in columns)
        return cls(tuple(columns), tuple(places), np.repeat(rows, -(-LEAST_DRAWS // len(rows))))

    def scores(self, pipeline: Pipeline, held_out: Floats, test: Bools) -> Floats:
        """For each column, the scores of those `rows` that are in `test`, which is encoded as
        `held_out`."""
        own = held_out[(np.cumsum(test) - 1)[self.rows[test[self.rows]]]]
        others = held_out[np.random.default_rng(SEED).integers(len(held_out), size=len(own))]
        starts, scores = pipeline.encoder.starts, np.empty((len(self.places), len(own)))
        for column, places in enumerate(self.places if len(own) else ()):
            block, points = slice(starts[places[0]], starts[places[-1] + 1]), own.copy()
            points[:, block] = others[:, block]
            scores[column] = scores_of(pipeline.estimator, points)
        return scores
