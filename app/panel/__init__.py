"""The live threshold panel, shared by the Decide page and the report."""

from pathlib import Path
from typing import Any

import numpy as np

from cutline.core.arrays import Floats
from cutline.core.decision.costs import LARGEST_COST, cost_columns
from cutline.core.decision.decision import Decision, least_credible_cost
from cutline.core.decision.rule import TIE, baseline_options
from cutline.core.decision.settings import AnyCosts
from cutline.core.decision.thinned import ThinnedCurve, knobs_of
from cutline.core.evaluation.calibration import Calibration
from cutline.core.stats.curve import log_odds_axis
from cutline.core.text.decision import TODAY, blanket

HTML, CSS, JS = (
    (Path(__file__).parent / f"panel.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
)

KNOB_TITLES = {
    "miss": "A missed case costs",
    "act": "Acting on one costs",
    "works": "Acting works (% of the time)",
    "fn": "A missed case costs",
    "fp": "A false alarm costs",
    "tp": "A caught case costs",
    "tn": "A correct pass costs",
}
TICKS = (0, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 1)


LOSS_REFUSALS = (
    "A miss costs less than a catch, so acting could never pay.",
    "A false alarm costs less than a correct pass, so flagging everyone would always win.",
)


def knob_title(name: str) -> str:
    tier, _, part = name.rpartition(".")
    titles = {
        "if_event": "{}: on a real case",
        "if_not": "{}: on any other",
        "works": "{}: works (%)",
    }
    return titles[part].format(tier.capitalize()) if tier else KNOB_TITLES[name]


def knob_data(costs: AnyCosts) -> dict[str, Any]:
    """The cost fields alone, for when the settings were refused and there is nothing to price."""
    knobs = []
    for name, value in knobs_of(costs).items():
        is_share = name.endswith("works")
        knobs.append(
            {
                "name": name,
                "title": knob_title(name),
                "value": value,
                "range": (0, 1) if is_share else (-LARGEST_COST, LARGEST_COST),
                "refusal": "Acting works from 0% to 100% of the time."
                if is_share
                else "That cost is too large.",
            }
        )
    return {"knobs": knobs}


def _term_data(terms: dict[tuple[str, ...], Floats], scale: float = 1) -> list[dict[str, Any]]:
    return [{"knobs": names, "values": (term * scale).tolist()} for names, term in terms.items()]


def _honest(searched: Decision, scale: float) -> dict[str, float | None]:
    """The recommended point's figures as on the cards, and the least that others may cost."""
    floor = None if searched.pricing.corners else least_credible_cost(searched) * scale
    cost, gain = searched.honest_cost.value * scale, searched.gain.value * scale
    return {"cost": cost, "gain": gain, "floor": floor}


def panel_data(
    decision: Decision,
    drawn: ThinnedCurve,
    calibration: Calibration,
    searched: Decision | None,
    best: Decision,
) -> dict[str, Any]:
    """Points of the curve. The script only looks them up and weighs them by the costs.

    `searched` is the decision with its threshold left open, and `best` the one in the headline.
    """
    wording = decision.settings.wording
    curve, sign, at = decision.predictions.curve, decision.predictions.sign, drawn.at
    positives, rows, actions = curve.positives, decision.rows, decision.pricing.costs.actions
    scale, thresholds = wording.scale(rows), drawn.thresholds
    today = decision.pricing.today
    ticks = [tick for tick in TICKS if min(tick, 1 - tick) * rows >= 5 or tick in (0, 1)]
    shown = [None, *(sign * drawn.shown[1:]).tolist()]
    shown[drawn.cuts["chosen"][0]] = decision.shown_threshold
    return knob_data(decision.settings.costs) | {
        "place": log_odds_axis(curve.flagged[at], rows).round(5).tolist(),
        "threshold": shown,
        "exact": [None, *(sign * thresholds[1:]).tolist()],
        "risk": [None, *calibration.risk_of(thresholds[1:]).round(6).tolist()],
        "caught": (drawn.caught * scale).tolist(),
        "alarms": (drawn.alarms * scale).tolist(),
        "allowed": drawn.allowed.astype(int).tolist(),
        "terms": _term_data(drawn.terms, scale),
        "laterTerms": [_term_data(terms, scale) for terms in drawn.later_terms],
        "blanketTerms": _term_data(drawn.blanket_terms, scale),
        "actions": actions[1 : 2 + len(drawn.later_terms)],
        "isOneCut": decision.is_one_cut,
        "keptCuts": [band.threshold for band in decision.tiers[1 + len(drawn.later_terms) :]],
        "rooms": [share * rows * scale for share in decision.limits.tier_shares],
        "honest": searched and _honest(searched, scale),
        "grain": (decision.gain * scale).grain,
        "costGrain": (decision.honest_cost * scale).grain,
        "cuts": drawn.cuts,
        "lossTerms": _term_data(drawn.loss_terms),
        "today": None
        if today is None
        else {
            "name": TODAY,
            "terms": _term_data(drawn.today_terms, scale),
            "place": log_odds_axis(np.array([decision.predictions.count(today > 0)]), rows).item(),
        },
        "lossRefusals": LOSS_REFUSALS,
        "tie": TIE,
        "noise": (drawn.noise * scale).tolist(),
        "ticks": list(
            zip(ticks, log_odds_axis(np.array(ticks) * rows, rows).tolist(), strict=True)
        ),
        "marks": drawn.marks,
        "near": drawn.near,
        "bestTitle": "Recommended" if best.rule.kind == "threshold" else "Best threshold",
        "byExpectedLoss": None if best.rule.kind == "threshold" else best.gain.value * scale,
        "fixed": decision.fixed,
        "breaksEven": decision.pricing.are_risks
        and not decision.pricing.corners
        and not cost_columns(decision.settings.costs),
        "sign": sign,
        "rows": rows * scale,
        "positives": positives * scale,
        "baselineOptions": baseline_options(curve, decision.limits, len(actions)).tolist(),
        "baselineNames": list(map(blanket, decision.baselines)),
        "moneyPattern": wording.money(1).replace("1", "#") if "1" not in wording.currency else "#",
        "cases": wording.cases,
        "span": wording.span(rows),
    }
