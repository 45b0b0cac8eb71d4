"""From a table to calibrated scores. Each stage is worked out on first use, and once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from msgspec import structs
from numpy.typing import ArrayLike

from cutline.core.audit import refits
from cutline.core.audit.defaults import Setup, honest_setup
from cutline.core.decision.ranking import Ranking
from cutline.core.decision.uncertainty import standard_error
from cutline.core.errors import InputError
from cutline.core.evaluation import contest, metrics
from cutline.core.evaluation.areas import pr_area, roc_area
from cutline.core.evaluation.calibration import Calibration
from cutline.core.evaluation.comparison import judge
from cutline.core.evaluation.metrics import Metric
from cutline.core.fitting.cache import Cache
from cutline.core.fitting.engine import Engine, Fit, Job
from cutline.core.fitting.features import Design, Feature, describe
from cutline.core.progress import Progress, silent
from cutline.core.settings import Reading, Recipe, Roles, Sampling
from cutline.core.tables.dataset import Dataset, assign_roles, numeric_column
from cutline.core.tables.table import TableLike, read_table
from cutline.core.words import counted, percent, quoted


@dataclass(frozen=True, eq=False)
class Fitted:
    job: Job
    fit: Fit


class Stages:
    """`source` is a DataFrame, a path or a file's bytes. The keywords after `sampling` are the
    fields of `Roles`: target, positive, score, group, time, split, drop, keep and so on."""

    def __init__(
        self,
        source: TableLike,
        *,
        reading: Reading | None = None,
        model: str = "auto",
        strategy: str = "none",
        sampling: Sampling | None = None,
        **roles: Any,
    ) -> None:
        for name in {"drop", "keep", "known_late"} & roles.keys():
            roles[name] = (roles[name],) if isinstance(roles[name], str) else tuple(roles[name])
        if roles.get("positive") is not None:
            roles["positive"] = str(roles["positive"])
        self.roles = Roles(**roles)
        if self.roles.split not in ("auto", "stratified", "group", "time"):
            raise InputError(
                f"There is no split '{self.roles.split}'. Choose auto, stratified, group or time."
            )
        self.recipe: Recipe = Recipe(model, strategy, sampling or Sampling())
        self._jobs = [
            Job(name, strategy)
            for name in (("logistic", "boosting") if model == "auto" else (model,))
        ]
        self.table = read_table(source, reading)
        self._fitted: Fitted | None = None

    @classmethod
    def of(cls, source: TableLike, roles: Roles, recipe: Recipe | None = None) -> Self:
        return cls(source, **structs.asdict(recipe or Recipe()), **structs.asdict(roles))

    @classmethod
    def from_scores(cls, labels: ArrayLike, scores: ArrayLike, **roles: Any) -> Self:
        """Labels and scores are paired by position."""
        columns = {"label": np.asarray(labels), "score": np.asarray(scores)}
        if columns["label"].shape != columns["score"].shape or columns["score"].ndim != 1:
            raise InputError(
                "Give one score for each label, not shapes "
                f"{quoted(c.shape for c in columns.values())}."
            )
        return cls(pd.DataFrame(columns), target="label", score="score", **roles)

    @cached_property
    def setup(self) -> Setup:
        """The rows, features and folds, once the checks that set defaults have had their say."""
        return honest_setup(assign_roles(self.table, self.roles))

    @property
    def data(self) -> Dataset:
        return self.setup.dataset

    @property
    def has_model(self) -> bool:
        return self.roles.score is None

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return describe(
            self.data.frame, self.data.features if self.has_model else (), self.setup.time
        )

    @cached_property
    def engine(self) -> Engine:
        if not self.features:
            gone = "; ".join(
                f"'{name}' ({why})" for name, why in list(self.data.excluded.items())[:6]
            )
            raise InputError(
                f"No column is left to learn from. Left out: {gone or 'none'}. "
                "Restore one (--keep), or name a column of ready scores (--score)."
            )
        design = Design.of(self.data.frame, self.features, self.data.labels)
        return Engine(design, self.setup.split, Cache(self.table.digest))

    def fit(self, progress: Progress = silent) -> Self:
        """Score every row out of fold now, rather than on first use."""
        if self.has_model and self._fitted is None:
            self._fitted = self._best_of(self._jobs, progress)
        return self

    @property
    def fitted(self) -> Fitted:
        if (fitted := self.fit()._fitted) is None:
            raise InputError("These are ready scores, so there is no model.")
        return fitted

    def _best_of(self, jobs: list[Job], progress: Progress) -> Fitted:
        """The simpler model stays unless the other is better beyond noise."""
        fits = dict(self.engine.run(jobs, self.recipe.sampling, progress))
        usable = [job for job in jobs if fits[job].available]
        if not usable:
            raise InputError(
                f"'{jobs[0].name}' with '{jobs[0].strategy}' cannot be fitted. {fits[jobs[0]].note}"
            )
        chosen = usable[0]
        if len(usable) > 1:
            simple, flexible = (
                pr_area(replace(self._rows, scores=fits[job].scores).curve) for job in usable
            )
            if judge(flexible, simple, self._rows.split.groups, tried=1)[0] == "better":
                chosen = usable[1]
        return Fitted(chosen, fits[chosen])

    @cached_property
    def _rows(self) -> Ranking:
        """The scored rows, still without scores. Ready scores need no block to train on."""
        split, data = self.setup.split, self.data
        if split.scored.all() or not self.has_model:
            return Ranking(
                data.labels, np.empty(0), replace(split, fold=split.fold.clip(0)), data.frame
            )
        return Ranking(
            data.labels[split.scored],
            np.empty(0),
            split.take(split.scored),
            data.frame[split.scored],
        )

    @cached_property
    def ranking(self) -> Ranking:
        if self.data.roles.score:
            return self._ready(self.data.roles.score)
        return replace(
            self._rows,
            scores=self.fitted.fit.scores,
            may_be_probabilities=self.fitted.job.gives_probabilities,
        )

    def _ready(self, name: str) -> Ranking:
        sign = -1 if self.roles.lower_is_riskier else 1
        scores = numeric_column(self.data.frame[name], "score")
        ranking = replace(self._rows, scores=sign * scores, sign=sign)
        area = roc_area(ranking.curve)
        if area.value < min(0.45, 0.5 - 4 * standard_error(area.influence, ranking.split.groups)):
            raise InputError(
                f"In '{name}', {'lower' if sign > 0 else 'higher'} scores go with "
                f"'{self.data.positive_label}' "
                f"(ROC-AUC {area.value:.2f}). If that is meant, turn "
                f"{'on' if sign > 0 else 'off'} 'lower is "
                "riskier' (--lower-is-riskier); otherwise check which class is positive "
                "(--positive)."
            )
        return ranking

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(self.ranking)

    @cached_property
    def score_metrics(self) -> dict[str, Metric]:
        return metrics.of_scores(self.ranking)

    @cached_property
    def reliance(self) -> dict[str, float]:
        columns = [name for name in self.setup.strengths if name in self.data.features]
        return refits.reliance(
            self.engine, self.fitted.job, self.recipe.sampling, self.features, columns
        )

    @property
    def scored_rows(self) -> int:
        return len(self._rows.labels)

    @property
    def description(self) -> str:
        data, setup = self.data, self.setup
        opening = (
            f"In {data.positives:,} of {data.rows:,} rows "
            f"({percent(data.positives / data.rows)}), '{data.target}' is '{data.positive_label}'."
        )
        if not self.has_model:
            return f"{opening} The scores come ready, from '{data.roles.score}'."
        model = contest.title_of(self._fitted.job) if self._fitted else "The model"
        judged = {
            "stratified": "rows it has not seen",
            "group": f"entities ('{setup.group}') it has not seen",
            "time": f"rows that come later by '{setup.time}'",
        }
        return (
            f"{opening} {model} uses {counted(len(data.features), 'column')}, and is judged on "
            f"{judged[setup.split.kind]}."
        )

    def use_of(self, column: str) -> str:
        data = self.data
        if column in (data.target, data.roles.score):
            return "the outcome" if column == data.target else "the score"
        if not self.has_model:
            return "free for costs and segments"
        return (
            f"left out: {data.excluded[column]}" if column in data.excluded else "used by the model"
        )

    @property
    def notes(self) -> list[str]:
        """Everything that was changed or left out on the way from the file to the scores."""
        notes = [*self.table.notes, *self.data.row_notes()]
        if self.has_model and (unscored := int((~self.setup.split.scored).sum())):
            notes.append(
                f"The earliest {counted(unscored, 'row')} only train the model, so are not in the "
                "totals."
            )
        return notes + ([self._fitted.fit.note] if self._fitted and self._fitted.fit.note else [])
