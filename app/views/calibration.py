"""Does 20% mean 20%?"""

from dataclasses import astuple

import pandas as pd
import streamlit as st

from cutline.app.charts import ranking as charts
from cutline.app.state.session import current
from cutline.app.views import widgets
from cutline.core.evaluation.calibration import textbook_threshold
from cutline.core.evaluation.metrics import histogram
from cutline.core.evaluation.risk_maps import METHODS
from cutline.core.stats.intervals import Estimate
from cutline.core.study import Study
from cutline.core.text import decision as sentences
from cutline.core.text.rule import figure
from cutline.core.words import percent


def show() -> None:
    if (study := widgets.scored_study()) is None:
        return
    calibration, shared = current().evaluation.calibration, current().shared
    predictions, base_rate = calibration.predictions, current().settings.base_rate
    widgets.answer(calibration.summary)
    corrections = [method for method in calibration.held_out if method != "raw"]
    applied = calibration.recommended
    with st.container(horizontal=True, vertical_alignment="bottom"):
        method = st.selectbox(
            "Also draw on the chart",
            corrections,
            index=corrections.index("sigmoid" if applied == "raw" else applied),
            format_func=lambda name: _title(name, applied),
            help="This changes the picture alone. Cutline applies the simplest map that works.",
            width=280,
        )
        log = st.toggle("Log scale", value=predictions.base_rate < 0.03)
    shown = [each for each in calibration.held_out if each in ("raw", method)]
    left, right = st.columns([3, 2], gap="large")
    with left:
        tables = shared.answer(
            ("reliability", method, base_rate),
            lambda: {METHODS[each][0]: calibration.reliability(each) for each in shown},
        )
        widgets.chart(charts.reliability(tables, log=log), "Reliability diagram")
        st.caption(
            "Points on the dashed line mean what they say. Bands are 95% ranges. Each correction "
            "is judged on rows it was not fitted on."
        )
    with right:
        bins = shared.answer(
            ("risks", shown[0], log, base_rate),
            lambda: histogram(predictions, calibration.held_out[shown[0]], log=log),
        )
        widgets.chart(
            charts.distributions(bins, METHODS[shown[0]][0], log=log, height=220),
            "Histogram of the risks",
        )
        widgets.bullets(shared.answer(("money", current().settings), lambda: _in_money(study)))
    if diagnoses := widgets.in_background(
        ("diagnoses", base_rate), lambda _: calibration.diagnoses
    ):
        rows = [
            {
                "Method": _title(name, applied),
                "Mean risk": percent(found.mean_risk),
                "Log loss": _ranged(found.log_loss, 3),
                "Brier": _ranged(found.brier, 4),
                "Miscalibration": f"{found.miscalibration:.4f}",
                "Discrimination": f"{found.discrimination:.4f}",
                "Uncertainty": f"{found.uncertainty:.4f}",
                "Intercept": _ranged(found.intercept, 2),
                "Slope": _ranged(found.slope, 2),
            }
            for name, found in diagnoses.items()
        ]
        widgets.text_table(pd.DataFrame(rows))
        st.caption(
            "Brier is miscalibration, less discrimination, plus uncertainty; uncertainty alone is "
            "the Brier score of guessing. Perfect risks have intercept 0 and slope 1."
        )


def _title(method: str, applied: str) -> str:
    return f"{METHODS[method][0]} (in use)" if method == applied else METHODS[method][0]


def _ranged(estimate: Estimate, digits: int) -> str:
    value, low, high = (f"{round(each, digits) + 0:.{digits}f}" for each in astuple(estimate))
    return f"{value} ({low} to {high})"


def _in_money(study: Study) -> list[str]:
    decision, lines = current().decision, []
    calibration = study.calibration_for(decision)
    if (textbook := textbook_threshold(decision.pricing)) is not None:
        lines.append(
            f"At your costs, the textbook says to act from a risk of {percent(textbook)} up."
        )
    if decision.shown_threshold is not None:
        risk = calibration.risk_of(decision.predictions.curve.thresholds[[decision.index]])[0]
        lines.append(
            f"The threshold on Decide, {figure(decision.shown_threshold)}, is a risk of "
            f"{percent(risk)}."
        )
    if price := calibration.price_of_trusting_scores(decision.pricing):
        lines.append(
            "Using the textbook threshold on uncorrected scores costs "
            f"{sentences.money(decision, abs(price.value))} "
            f"{'more' if price.value >= 0 else 'less'} than on corrected ones (the extra cost is "
            f"likely {sentences.money_range(decision, price)})."
        )
    return lines
