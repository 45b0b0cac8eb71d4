"""The larger JSON documents. docs/reference.md lists their main keys."""

from typing import Any

from cutline.core.decision import what_if
from cutline.core.decision.decision import Decision
from cutline.core.decision.scenarios import PlayedOut
from cutline.core.decision.settings import tiers_of
from cutline.core.decision.today import contrast
from cutline.core.study import Study
from cutline.core.text import decision as sentences


def data_document(study: Study) -> dict[str, Any]:
    data = study.data
    return {
        "rows": data.rows,
        "scored_rows": len(study.scoring.rows.labels),
        "positives": data.positives,
        "target": data.target,
        "positive_label": data.positive_label,
        "group": data.group,
        "time": data.time,
        "today": data.today,
        "split": study.setup.folds.kind,
        "score": data.score,
        "types": data.types,
        "features": data.features if study.has_model else [],
        "excluded": data.excluded if study.has_model else {},
        "notes": study.notes,
    }


def scenario_document(played: PlayedOut) -> dict[str, Any]:
    keys = "threshold", "honest_cost", "saving", "versus_today"
    figures = {key: getattr(played.decision, key, None) for key in keys}
    return {
        "name": played.name,
        **figures,
        "difference": played.difference,
        "refusal": played.refusal,
    }


def decision_document(study: Study, decision: Decision) -> dict[str, Any]:
    metrics, rule = study.metrics(decision), study.offered_expected_loss(decision)
    sign, thresholds = decision.predictions.sign, decision.predictions.curve.thresholds
    best = study.recommended(decision)
    risk_of = study.calibration_for(decision).risk_of
    return {
        "data": data_document(study),
        "model": study.model.candidate.name if study.model else None,
        "summary": decision.summary
        if best.rule.kind == decision.rule.kind
        else f"{best.summary} {sentences.one_threshold(decision)}",
        "rests_on": [driver.column for driver in study.rests_on(decision)],
        "caveats": sentences.caveats(decision),
        "threshold": decision.threshold,
        "threshold_as_risk": risk_of(thresholds[[decision.index]])[0] if decision.index else None,
        "as_good_within_noise": [
            sign * thresholds[index] if index else None for index in what_if.near_best(decision)
        ],
        "at_threshold": decision.at_threshold,
        "tiers": decision.tiers if tiers_of(decision.settings.costs) else [],
        "load": what_if.load(best).astype({"period": str}).to_dict("records")
        if decision.limits.each
        else None,
        "one_more_person": what_if.one_more_person(decision),
        "at_half": decision.at_half,
        "basis": "fixed threshold" if decision.fixed else "held out",
        "honest_cost": decision.honest_cost,
        "saving": decision.saving,
        "versus_today": decision.versus_today,
        "today": contrast(decision),
        "saving_over_chance": decision.saving_over_chance,
        "pays": decision.pays,
        "performance": decision.performance,
        "baseline": decision.baseline,
        "baselines": decision.baselines,
        "price_of_limits": what_if.price_of_limits(decision) if decision.limits.binding else None,
        "steady_cost_ratios": what_if.steady_ratios(decision),
        "recommended_rule": best.rule.kind,
        "expected_loss": rule
        and {
            "honest_cost": rule.decision.honest_cost,
            "saving": rule.decision.saving,
            "versus_today": rule.decision.versus_today,
            "today": contrast(rule.decision),
            "gain": rule.gain,
            "tiers": rule.decision.tiers if tiers_of(decision.settings.costs) else [],
        },
        "metrics": {"brier": None}
        | {name: metric.estimate.value for name, metric in metrics.items()},
        "metric_details": metrics,
    }
