"""The two sources of predictions: a column of ready scores, or a cross-validated model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from propcache import cached_property

from cutline.core.dataset.dataset import Dataset
from cutline.core.dataset.folds import Folds
from cutline.core.dataset.predictions import Predictions
from cutline.core.decision.settings import DecisionSettings
from cutline.core.errors import InputError, Remedy
from cutline.core.evaluation import candidates
from cutline.core.evaluation.comparison import Comparison
from cutline.core.models.cache import ScoreCache
from cutline.core.models.cross_validation import Candidate, CrossValidator, FittedModel
from cutline.core.models.features import Feature, FeatureMatrix, describe
from cutline.core.models.shuffling import Shuffles
from cutline.core.progress import Progress
from cutline.core.settings import ModelSettings, Sampling
from cutline.core.stats.areas import roc_area
from cutline.core.stats.intervals import standard_error
from cutline.core.tables.columns import numeric_column
from cutline.core.words import counted

MOST_SHUFFLED = 60


@dataclass(frozen=True, eq=False)
class ReadyScores:
    """Scores that came with the table. Every row has one, so none is set aside to train on."""

    data: Dataset
    folds: Folds

    @cached_property
    def rows(self) -> Predictions:
        """The scored rows, still without scores."""
        data = self.data
        return Predictions(
            data.labels,
            np.empty(0),
            self.folds.stacked(),
            data.weights,
            frame=data.frame,
            today=data.today,
            time=data.time,
        )

    def predictions(self, column: str) -> Predictions:
        sign = -1 if self.data.roles.lower_is_riskier else 1
        scores = numeric_column(self.data.frame[column], "score")
        predictions = replace(self.rows, scores=sign * scores, sign=sign)
        area = roc_area(predictions.curve)
        if area.value < min(0.45, 0.5 - 4 * standard_error(area.influence, predictions.groups)):
            raise InputError(
                f"In '{column}', {'lower' if sign > 0 else 'higher'} scores go with "
                f"'{self.data.positive_label}' (ROC-AUC {area.value:.2f}). If that is meant, turn "
                f"{'on' if sign > 0 else 'off'} 'lower is riskier'; otherwise check which class "
                "is the event.",
                Remedy("lower_is_riskier", (sign > 0,)),
                Remedy("positive"),
            )
        return predictions

    def compare(self, columns: Sequence[str], settings: DecisionSettings | None) -> Comparison:
        """Each column against the first."""
        names = list(dict.fromkeys(columns))
        if blank := int(self.data.frame[names].isna().any(axis=1).sum()):
            raise InputError(
                f"A paired comparison needs every score in every row, but {counted(blank, 'row')} "
                "lack one."
            )
        return candidates.compare_scores({name: self.predictions(name) for name in names}, settings)


@dataclass(frozen=True, eq=False)
class ModelScores:
    """Scores from models that are fitted on each fold's training rows.

    `strongest` orders the columns by what each tells alone, since only so many can be shuffled.
    """

    data: Dataset
    folds: Folds
    cache: ScoreCache
    strongest: tuple[str, ...]

    @cached_property
    def rows(self) -> Predictions:
        """The scored rows, still without scores."""
        labels, frame, folds = self.data.labels, self.data.frame, self.folds
        if not (tested := folds.tested).all():
            labels, frame, folds = labels[tested], frame[tested], folds.take(tested)
        return Predictions(
            labels,
            np.empty(0),
            folds.stacked(),
            frame=frame,
            today=self.data.today,
            time=self.data.time,
        )

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        data = self.data
        return describe(
            data.frame, data.features, data.time, self.folds.groups if data.group else None
        )

    @cached_property
    def validator(self) -> CrossValidator:
        if not self.features:
            gone = [f"'{name}' ({why})" for name, why in self.data.excluded.items()]
            raise InputError(
                f"No column is left to learn from. Left out: {'; '.join(gone[:6]) or 'none'}. "
                "Restore one, or name a column of ready scores.",
                Remedy("keep"),
                Remedy("score"),
            )
        matrix = FeatureMatrix.of(self.data.frame, self.features, self.data.labels)
        return CrossValidator(matrix, self.folds, self.cache)

    def fit(self, settings: ModelSettings, progress: Progress) -> FittedModel:
        candidate = Candidate(settings.model, settings.strategy)
        used = {feature.column for feature in self.features}
        columns = sorted([name for name in self.strongest if name in used][:MOST_SHUFFLED])
        shuffles = Shuffles.of(columns, self.features, self.data.labels, self.folds)
        validator = replace(self.validator, shuffles=shuffles)
        scores = dict(validator.run([candidate], settings.sampling, progress))[candidate]
        if not scores.available:
            raise InputError(
                f"'{candidate.name}' with '{candidate.strategy}' cannot be fitted. {scores.note}"
            )
        return FittedModel(validator, self.features, candidate, settings.sampling, scores)

    def predictions(self, model: FittedModel) -> Predictions:
        trusted = model.candidate.gives_probabilities
        return replace(self.rows, scores=model.out_of_fold.scores, may_be_probabilities=trusted)

    def comparing(
        self,
        models: Sequence[Any],
        strategies: Sequence[str] | None,
        sampling: Sampling,
        settings: DecisionSettings | None,
        progress: Progress,
    ) -> Iterator[Comparison]:
        """Each model with each strategy, against the same model with none."""
        planned = candidates.plan(models, strategies)
        skipped = {} if strategies else candidates.too_slow(self.validator, planned)
        return candidates.compare_models(
            self.validator, self.rows, planned, skipped, sampling, settings, progress
        )
