"""The live threshold panel, shared by the Decide page and the report."""

from pathlib import Path
from typing import Any

import numpy as np

from cutline.core.decision.decision import Decision
from cutline.core.decision.rule import TIE, baseline_options
from cutline.core.decision.thinned import thinned_curve
from cutline.core.stats.curve import log_odds_axis
from cutline.core.study import Study
from cutline.core.text.decision import BASELINES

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


def panel_data(study: Study, decision: Decision) -> dict[str, Any]:
    """Precomputed rows of the curve. The script only looks them up and weighs them by the costs."""
    wording, drawn = decision.settings.wording, thinned_curve(decision)
    curve, sign, at = decision.predictions.curve, decision.predictions.sign, drawn.at
    tp, fp, positives, rows = curve.tp[at], curve.fp[at], curve.positives, decision.rows
    scale, risk_of = wording.scale(rows), study.calibration_for(decision).risk_of
    ticks = [tick for tick in TICKS if min(tick, 1 - tick) * rows >= 5 or tick in (0, 1)]
    shown = [None, *(sign * curve.shortest(index) for index in at[1:])]
    shown[drawn.marks["chosen"]] = decision.shown_threshold
    return {
        "place": log_odds_axis(tp + fp, rows).round(5).tolist(),
        "threshold": shown,
        "exact": [None, *(sign * curve.thresholds[at[1:]]).tolist()],
        "risk": risk_of(curve.thresholds[np.maximum(at, 1)]).round(6).tolist(),
        "caught": (tp * scale).tolist(),
        "alarms": (fp * scale).tolist(),
        "allowed": decision.limits.allow(curve, at).astype(int).tolist(),
        "terms": [
            {"knobs": names, "costs": (costs * scale).tolist()}
            for names, costs in drawn.terms.items()
        ],
        "tie": TIE,
        "noise": (drawn.noise * scale).tolist(),
        "knobs": [
            {"name": name, "title": KNOB_TITLES[name], "value": value, "drawnAt": value}
            for name, value in drawn.knobs.items()
        ],
        "ticks": list(
            zip(ticks, log_odds_axis(np.array(ticks) * rows, rows).tolist(), strict=True)
        ),
        "marks": drawn.marks,
        "near": drawn.near,
        "fixed": decision.fixed,
        "sign": sign,
        "rows": rows * scale,
        "positives": positives * scale,
        "baselineOptions": baseline_options(curve, decision.limits).tolist(),
        "baselineNames": list(BASELINES.values()),
        "moneyPattern": wording.money(1).replace("1", "#") if "1" not in wording.currency else "#",
        "cases": wording.cases,
        "span": wording.span(rows),
    }
