"""Does 20% mean 20%? Each map is judged on rows that it was not fitted on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import logit

from cutline.core.arrays import Bools, Floats
from cutline.core.decision.problem import Problem
from cutline.core.decision.ranking import Ranking
from cutline.core.decision.stakes import mean_of
from cutline.core.decision.uncertainty import Estimate, Z, design_effect, mean, wilson
from cutline.core.evaluation import risk_maps
from cutline.core.evaluation.metrics import log_losses, squared_errors
from cutline.core.evaluation.risk_maps import METHODS, Evidence, RiskMap
from cutline.core.fitting.splits import FOLDS
from cutline.core.words import percent


@dataclass(frozen=True)
class Diagnosis:
    """Brier = miscalibration - discrimination + uncertainty. Ideal: intercept 0 and slope 1."""

    mean_risk: float
    brier: Estimate
    log_loss: Estimate
    miscalibration: float
    discrimination: float
    uncertainty: float
    intercept: Estimate
    slope: Estimate


class Calibration:
    """Built from out-of-fold scores alone, so nothing is refitted."""

    def __init__(self, ranking: Ranking) -> None:
        self.ranking = ranking
        self.methods = list(METHODS) if ranking.in_unit_range else ["sigmoid", "isotonic"]
        self._bounds = risk_maps.logit_bounds(ranking.scores) if ranking.in_unit_range else None

    @cached_property
    def held_out(self) -> dict[str, Floats]:
        """Each method's risks. The first fold of a time split uses itself, and is never judged."""
        ranking = self.ranking
        risks: dict[str, Floats] = {
            method: np.empty(len(ranking.labels)) for method in self.methods
        }
        for fold in range(FOLDS):
            rows = ranking.split.validation(fold)
            known = ranking.split.training(fold) if fold in ranking.judged_folds else rows
            evidence = Evidence(ranking.labels[known], ranking.scores[known], self._bounds)
            scores = ranking.scores[rows]
            for method, risk in risks.items():
                risk[rows] = METHODS[method][1](evidence)(scores)
        return risks

    @cached_property
    def recommended(self) -> str:
        """From the simplest up, a map takes over only if its log loss is lower beyond noise."""
        ranking = self.ranking
        trusted = ranking.in_unit_range and ranking.may_be_probabilities
        ladder = self.methods if trusted else ["sigmoid", "isotonic"]
        losses = {
            method: log_losses(ranking.labels, self.held_out[method])[ranking.judged]
            for method in ladder
        }
        chosen = ladder[0]
        for method in ladder[1:]:
            if mean(losses[chosen] - losses[method], ranking.judged_groups).low > 0:
                chosen = method
        return chosen

    @property
    def risk(self) -> Floats:
        return self.held_out[self.recommended]

    @cached_property
    def risk_map(self) -> RiskMap:
        """The recommended map fitted on every row, for new cases."""
        return METHODS[self.recommended][1](
            Evidence(self.ranking.labels, self.ranking.scores, self._bounds)
        )

    @cached_property
    def diagnoses(self) -> dict[str, Diagnosis]:
        return {method: self._diagnosed(method) for method in self.methods}

    @property
    def summary(self) -> str:
        rate, title = percent(self.ranking.labels.mean()), METHODS[self.recommended][0].lower()
        if not self.ranking.in_unit_range:
            return (
                "These scores are not probabilities, so Cutline turns them into risks with the "
                f"{title} map."
            )
        average = (
            f"they average {percent(self.ranking.scores.mean())} where {rate} of cases are real"
        )
        if self.recommended == "raw":
            return (
                f"The scores can be read as risks: {average}, and no correction does better "
                "beyond noise."
            )
        return (
            f"Do not read the scores as risks: {average}. Cutline shows risks after this "
            f"correction: {title}."
        )

    def _judged(self, method: str) -> tuple[Bools, Floats]:
        return self.ranking.labels[self.ranking.judged], self.held_out[method][self.ranking.judged]

    def _diagnosed(self, method: str) -> Diagnosis:
        (labels, risk), groups = self._judged(method), self.ranking.judged_groups
        evidence = Evidence(labels, risk, risk_maps.logit_bounds(risk))
        brier = mean(squared_errors(labels, risk), groups).clipped(0)
        ideal = float(squared_errors(labels, risk_maps.fit_isotonic(evidence)(risk)).mean())
        uncertainty = float(labels.var())
        shift, line = risk_maps.fit_prior(evidence), risk_maps.fit_sigmoid(evidence)
        reach = Z * design_effect(labels - risk, groups) ** 0.5
        x = logit(np.clip(evidence.scores, *risk_maps.logit_bounds(risk)))
        flat, sloped = (
            evidence.weights * p * (1 - p) + 1e-12
            for p in (shift(evidence.scores), line(evidence.scores))
        )
        slope_information = sloped @ (x - np.average(x, weights=sloped)) ** 2 + 1e-12
        return Diagnosis(
            mean_risk=float(risk.mean()),
            brier=brier,
            log_loss=mean(log_losses(labels, risk), groups).clipped(0),
            miscalibration=max(brier.value - ideal, 0.0),
            discrimination=uncertainty - ideal,
            uncertainty=uncertainty,
            intercept=_around(shift.intercept, reach / flat.sum() ** 0.5),
            slope=_around(line.slope, reach / slope_information**0.5),
        )

    def reliability(self, method: str) -> pd.DataFrame:
        labels, risk = self._judged(method)
        return reliability(labels, risk, design_effect(labels - risk, self.ranking.judged_groups))

    def textbook_cost(self, problem: Problem, method: str) -> Floats:
        """Each row's cost when the risks are taken at their word (Elkan's rule), without limits."""
        risk = risk_maps.reweighted(self.held_out[method], problem.weights)
        return problem.row_costs(problem.prices.expected_gain(risk) > 0, held_out=True)

    def price_of_trusting_scores(self, problem: Problem) -> Estimate | None:
        """What acting on raw scores as if they were risks costs beyond acting on corrected ones."""
        if "raw" not in self.methods:
            return None
        corrected = "sigmoid" if self.recommended == "raw" else self.recommended
        return problem.total(
            self.textbook_cost(problem, "raw") - self.textbook_cost(problem, corrected)
        )


def _around(value: float, half: float) -> Estimate:
    return Estimate(value, value - float(half), value + float(half))


def textbook_threshold(problem: Problem) -> float | None:
    """The risk at which acting breaks even, at the average costs."""
    labels = problem.ranking.labels
    miss, alarm = mean_of(problem.prices.miss, labels), mean_of(problem.prices.alarm, ~labels)
    return alarm / (alarm + miss) if alarm + miss else None


def reliability(labels: Bools, risk: Floats, thinning: float = 1.0) -> pd.DataFrame:
    """Bins that shrink towards the top, where the few positives of a rare event gather."""
    bins = int(np.clip(labels.sum() // 12, 3, 14))
    even = np.linspace(0, 1, bins + 1)[1:-1]
    ordered = np.sort(risk)
    # Each bin takes an equal part of rows and expected positives together.
    mass = np.cumsum(1 / len(risk) + 2 * ordered / max(ordered.sum(), 1e-12))
    place = np.searchsorted(np.unique(ordered[np.searchsorted(mass, even * mass[-1])]), risk)
    sums = zip(
        np.bincount(place), np.bincount(place, risk), np.bincount(place, labels), strict=True
    )
    return pd.DataFrame(
        {"risk": stated / rows, "rows": rows, **vars(wilson(real / rows, rows / thinning))}
        for rows, stated, real in sums
        if rows
    )
