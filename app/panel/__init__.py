"""The live threshold panel, shared by the Decide page and the report."""

from pathlib import Path
from typing import Any

import numpy as np

from cutline.core.arrays import Floats
from cutline.core.decision.costs import LARGEST_COST, cost_columns
from cutline.core.decision.decision import Decision
from cutline.core.decision.rule import TIE, baseline_options
from cutline.core.decision.settings import AnyCosts
from cutline.core.decision.thinned import ThinnedCurve, knobs_of
from cutline.core.evaluation.calibration import Calibration
from cutline.core.stats.curve import log_odds_axis
from cutline.core.text.decision import BASELINES, TODAY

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


def knob_data(costs: AnyCosts) -> dict[str, Any]:
    """The cost fields alone, for when the settings were refused and there is nothing to price."""
    knobs = []
    for name, value in knobs_of(costs).items():
        is_share = name == "works"
        knobs.append(
            {
                "name": name,
                "title": KNOB_TITLES[name],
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


def panel_data(
    decision: Decision,
    drawn: ThinnedCurve,
    calibration: Calibration,
    *,
    is_recommended: bool = True,
) -> dict[str, Any]:
    """Points of the curve. The script only looks them up and weighs them by the costs."""
    wording = decision.settings.wording
    curve, sign, at = decision.predictions.curve, decision.predictions.sign, drawn.at
    tp, fp, positives, rows = curve.tp[at], curve.fp[at], curve.positives, decision.rows
    scale, thresholds = wording.scale(rows), drawn.thresholds
    today = decision.pricing.today
    ticks = [tick for tick in TICKS if min(tick, 1 - tick) * rows >= 5 or tick in (0, 1)]
    shown = [None, *(sign * drawn.shown[1:]).tolist()]
    shown[drawn.marks["chosen"]] = decision.shown_threshold
    return knob_data(decision.settings.costs) | {
        "place": log_odds_axis(tp + fp, rows).round(5).tolist(),
        "threshold": shown,
        "exact": [None, *(sign * thresholds[1:]).tolist()],
        "risk": [None, *calibration.risk_of(thresholds[1:]).round(6).tolist()],
        "caught": (tp * scale).tolist(),
        "alarms": (fp * scale).tolist(),
        "allowed": decision.limits.allow(curve, at).astype(int).tolist(),
        "terms": _term_data(drawn.terms, scale),
        "lossTerms": _term_data(drawn.loss_terms),
        "today": None
        if today is None
        else {
            "name": TODAY,
            "terms": _term_data(drawn.today_terms, scale),
            "place": log_odds_axis(np.array([decision.predictions.count(today)]), rows).item(),
        },
        "lossRefusals": LOSS_REFUSALS,
        "tie": TIE,
        "noise": (drawn.noise * scale).tolist(),
        "ticks": list(
            zip(ticks, log_odds_axis(np.array(ticks) * rows, rows).tolist(), strict=True)
        ),
        "marks": drawn.marks,
        "near": drawn.near,
        "bestTitle": "Recommended" if is_recommended else "Best threshold",
        "fixed": decision.fixed,
        "breaksEven": decision.pricing.are_risks and not cost_columns(decision.settings.costs),
        "sign": sign,
        "rows": rows * scale,
        "positives": positives * scale,
        "baselineOptions": baseline_options(curve, decision.limits).tolist(),
        "baselineNames": list(BASELINES.values()),
        "moneyPattern": wording.money(1).replace("1", "#") if "1" not in wording.currency else "#",
        "cases": wording.cases,
        "span": wording.span(rows),
    }
