"""The live threshold panel, shared by the Decide page and the report."""

from pathlib import Path
from typing import Any

import numpy as np

from cutline.core.decision.decision import Decision
from cutline.core.decision.explain import BASELINES
from cutline.core.decision.sketch import along_ranking, sketch
from cutline.core.study import Study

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
    problem, wording, drawn = decision.problem, decision.question.wording, sketch(decision)
    curve, sign, at = problem.ranking.curve, problem.ranking.sign, drawn.at
    tp, fp, positives, rows = problem.counts(at)
    scale = wording.scale(curve.rows)
    # Under another base rate the same rows make up other shares.
    ticks = [tick for tick in TICKS if min(tick, 1 - tick) * rows >= 5 or tick in (0, 1)]
    shown = [None, *(sign * curve.shortest(index) for index in at[1:])]
    shown[drawn.marks["chosen"]] = decision.shown_threshold
    return {
        "place": along_ranking(tp + fp, rows).round(5).tolist(),
        "threshold": shown,
        "exact": [None, *(sign * curve.thresholds[at[1:]]).tolist()],
        "risk": study.risk_at(decision, at).round(6).tolist(),
        "caught": (tp * scale).tolist(),
        "alarms": (fp * scale).tolist(),
        "allowed": problem.allowed(at).astype(int).tolist(),
        "cornerCosts": [(costs * scale).tolist() for costs in drawn.corner_costs],
        "noise": (drawn.noise * scale).tolist(),
        "knobs": [
            {"name": name, "title": KNOB_TITLES[name], "value": value, "drawnAt": value}
            for name, value in drawn.knobs.items()
        ],
        "ticks": list(
            zip(ticks, along_ranking(np.array(ticks) * rows, rows).tolist(), strict=True)
        ),
        "marks": drawn.marks,
        "near": drawn.near,
        "fixed": decision.fixed,
        "sign": sign,
        "rows": rows * scale,
        "positives": positives * scale,
        "baselineEnd": None
        if decision.baseline_meets_limits
        else int(decision.baseline == "flag_everyone"),
        "baselineNames": list(BASELINES.values()),
        "moneyPattern": wording.money(1).replace("1", "#") if "1" not in wording.currency else "#",
        "cases": wording.cases,
        "span": wording.span(curve.rows),
    }
