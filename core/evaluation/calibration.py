"""Does 20% mean 20%? Each map is judged on rows that it was not fitted on."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd
from propcache import cached_property
from scipy.special import logit

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.dataset.predictions import Predictions
from cutline.core.decision.pricing import Pricing
from cutline.core.evaluation import risk_maps
from cutline.core.evaluation.metrics import log_losses, squared_errors
from cutline.core.evaluation.risk_maps import METHODS, LabelledScores, RiskMap
from cutline.core.stats.curve import UNWEIGHTED, shift_odds
from cutline.core.stats.intervals import Estimate, Z, design_effect, weighted_wilson
from cutline.core.words import percent

# A smaller relative gap would vanish when both figures are rounded for a sentence.
NOTICEABLE = 0.12


@dataclass(frozen=True)
class Diagnosis:
    """Brier = miscalibration - discrimination + uncertainty. Ideal: intercept 0 and slope 1.

    The decomposition is that of Dimitriadis, Gneiting and Jordan (2021); the line is Cox's (1958).
    """

    mean_risk: float
    brier: Estimate
    log_loss: Estimate
    miscalibration: float
    discrimination: float
    uncertainty: float
    intercept: Estimate
    slope: Estimate


@dataclass(frozen=True, eq=False)
class Calibration:
    """Each method's `held_out` risks, and the recommended `risk_map`, fitted on every row.

    Maps are fitted at the rows' own base rate. For another, their odds are then shifted exactly.
    """

    predictions: Predictions
    held_out: dict[str, Floats]
    recommended: str
    risk_map: RiskMap

    def reweighted(self, predictions: Predictions) -> "Calibration":
        """For the same rows at another base rate, where even true scores need their odds moved."""
        weights = predictions.class_weights
        risks = {method: shift_odds(risk, weights) for method, risk in self.held_out.items()}
        recommended = self.recommended
        if recommended == "raw":
            recommended, risks["prior"] = "prior", risks["raw"]
        if "raw" in risks:
            risks["raw"] = self.held_out["raw"]
        return replace(self, predictions=predictions, held_out=risks, recommended=recommended)

    @property
    def risk(self) -> Floats:
        return self.held_out[self.recommended]

    def risk_of(self, scores: Floats) -> Floats:
        return shift_odds(self.risk_map(scores), self.predictions.class_weights)

    @cached_property
    def diagnoses(self) -> dict[str, Diagnosis]:
        return {method: self._diagnosed(method) for method in self.held_out}

    @cached_property
    def summary(self) -> str:
        predictions, title = self.predictions, METHODS[self.recommended][0].lower()
        if not predictions.in_unit_range:
            return (
                "These scores are not probabilities, so Cutline turns them into risks with the "
                f"{title} map."
            )
        mean = float(np.average(predictions.scores, weights=predictions.weights))
        average = (
            f"they average {percent(mean)} where {percent(predictions.base_rate)} of cases are real"
        )
        if self.recommended == "raw":
            return (
                f"The scores can be read as risks: {average}, and no correction does better "
                "beyond noise."
            )
        applied = f"Cutline shows risks after this correction: {title}."
        is_off = abs(mean / predictions.base_rate - 1) > NOTICEABLE
        if not (fault := average if is_off else self._worst_bin()):
            return f"The scores are close to risks: {average}. {applied}"
        where = "" if predictions.class_weights == UNWEIGHTED else " at your base rate"
        return f"Do not read the scores as risks{where}: {fault}. {applied}"

    def _worst_bin(self) -> str | None:
        """Scores can be right on average and still too bold, or too timid, along the way."""
        if self.recommended == "prior":  # No bend did better than a shift, so this would be noise.
            return None
        bins = self.reliability("raw")
        stated, real = bins["risk"], bins["value"]
        gaps = (stated - real).abs()
        is_off = ~stated.between(bins["low"], bins["high"]) & (gaps > NOTICEABLE * stated)
        if not is_off.any():
            return None
        worst = int(gaps.where(is_off, 0).argmax())
        return f"where they say {percent(stated[worst])}, {percent(real[worst])} of cases are real"

    def reliability(self, method: str) -> pd.DataFrame:
        judged, risk = self._judged(method)
        errors = judged.curve.weigh(1 - risk, -risk)
        return reliability(
            judged.labels, risk, judged.weights, design_effect(errors, judged.groups)
        )

    def price_of_trusting_scores(self, pricing: Pricing) -> Estimate | None:
        """What Elkan's rule on the raw scores costs beyond the same rule on corrected ones."""
        if "raw" not in self.held_out:
            return None

        def actions(risk: Floats) -> Ints:
            gains, best = pricing.costs.best_actions(risk)
            return (gains > 0) * best

        raw, corrected = (
            pricing.row_costs(actions(self.held_out[name]), held_out=True)
            for name in ("raw", "sigmoid" if self.recommended == "raw" else self.recommended)
        )
        return pricing.total(raw - corrected)

    def _judged(self, method: str) -> tuple[Predictions, Floats]:
        return self.predictions.tested(), self.held_out[method][self.predictions.folds.tested]

    def _diagnosed(self, method: str) -> Diagnosis:
        judged, risk = self._judged(method)
        labels, weights, bounds = judged.labels, judged.weights, risk_maps.logit_bounds(risk)
        brier, log_loss = (
            judged.mean(loss(labels, risk)).clipped(0) for loss in (squared_errors, log_losses)
        )
        sample = LabelledScores(labels, risk, bounds, weights)
        best_risk = risk_maps.fit_isotonic(sample)(risk)
        ideal = float(np.average(squared_errors(labels, best_risk), weights=weights))
        rate = judged.base_rate
        shift, line = risk_maps.fit_prior(sample), risk_maps.fit_sigmoid(sample)
        thinning = design_effect(judged.curve.weigh(1 - risk, -risk), judged.groups)
        x = logit(np.clip(sample.scores, *bounds))
        flat, sloped = (
            sample.weights * p * (1 - p) + 1e-12
            for p in (shift(sample.scores), line(sample.scores))
        )
        centre = np.average(x, weights=sloped)
        slope_information = sloped @ (x - centre) ** 2 + 1e-12

        def reach(pulls: Floats) -> float:
            """Unequal weights hold less information than as many equal ones (a sandwich)."""
            unit = np.ones(len(pulls)) if weights is None else weights / weights.mean()
            unequal = (unit**2 @ pulls**2 + 1e-12) / (unit @ pulls**2 + 1e-12)
            return float(Z * (unequal * thinning) ** 0.5)

        slope_pulls = (labels - line(risk)) * (logit(np.clip(risk, *bounds)) - centre)
        return Diagnosis(
            mean_risk=float(np.average(risk, weights=weights)),
            brier=brier,
            log_loss=log_loss,
            miscalibration=max(brier.value - ideal, 0.0),
            discrimination=rate * (1 - rate) - ideal,
            uncertainty=rate * (1 - rate),
            intercept=_around(shift.intercept, reach(labels - shift(risk)) / flat.sum() ** 0.5),
            slope=_around(line.slope, reach(slope_pulls) / slope_information**0.5),
        )


def calibrate(predictions: Predictions) -> Calibration:
    """Fit each map on each fold's training scores, with no refit of the model.

    From the simplest up, a map takes over only if its held-out log loss is lower beyond noise.

    Args:
        predictions: At the rows' own base rate.

    Returns:
        Every method's held-out risks, and the recommended map.
    """
    labels, scores, folds = predictions.labels, predictions.scores, predictions.folds
    methods = list(METHODS) if predictions.in_unit_range else ["sigmoid", "isotonic"]
    bounds = risk_maps.logit_bounds(scores) if predictions.in_unit_range else None

    def sample(rows: Bools | slice) -> LabelledScores:
        weights = None if predictions.weights is None else predictions.weights[rows]
        return LabelledScores(labels[rows], scores[rows], bounds, weights)

    held_out: dict[str, Floats] = {method: np.empty(len(labels)) for method in methods}
    # The earliest rows in time have no others to learn from. They are never judged.
    untested = [] if folds.tested.all() else [(~folds.tested, ~folds.tested)]
    for train, test in (*folds, *untested):
        known, unknown = sample(train), scores[test]
        for method, risk in held_out.items():
            risk[test] = METHODS[method][1](known)(unknown)
    trusted = predictions.in_unit_range and predictions.may_be_probabilities
    chosen, *others = methods if trusted else ["sigmoid", "isotonic"]
    losses = {method: log_losses(labels, held_out[method]) for method in (chosen, *others)}
    for method in others:
        if predictions.mean(losses[chosen] - losses[method], folds.tested).low > 0:
            chosen = method
    return Calibration(predictions, held_out, chosen, METHODS[chosen][1](sample(slice(None))))


def _around(value: float, half: float) -> Estimate:
    return Estimate(value, value - float(half), value + float(half))


def textbook_threshold(pricing: Pricing) -> float | None:
    """The risk at which acting breaks even at the average costs (Elkan, 2001)."""
    miss, alarm = pricing.mean_losses
    return alarm / (alarm + miss) if alarm + miss and len(pricing.costs.actions) == 2 else None


def reliability(
    labels: Bools, risk: Floats, weights: Floats | None = None, thinning: float = 1.0
) -> pd.DataFrame:
    """Bins that shrink towards the top, where the few positives of a rare event gather."""
    weights = np.ones(len(risk)) if weights is None else weights
    bins = int(np.clip(labels.sum() // 12, 3, 14))
    even = np.linspace(0, 1, bins + 1)[1:-1]
    ordered = np.sort(risk)
    # Each bin takes an equal part of rows and expected positives together.
    mass = np.cumsum(1 / len(risk) + 2 * ordered / max(ordered.sum(), 1e-12))
    place = np.searchsorted(np.unique(ordered[np.searchsorted(mass, even * mass[-1])]), risk)
    return pd.DataFrame(
        {
            "risk": np.average(risk[rows], weights=weights[rows]),
            "rows": len(rows),
            **asdict(weighted_wilson(labels, rows, weights, thinning)),
        }
        for rows in map(np.flatnonzero, place == np.unique(place)[:, None])
    )
