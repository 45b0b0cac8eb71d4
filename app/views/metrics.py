"""How good is the model, against no skill?"""

import numpy as np
import pandas as pd
import streamlit as st

from cutline.app.charts import ranking as charts
from cutline.app.state.session import current
from cutline.app.views import widgets
from cutline.core.evaluation import metrics
from cutline.core.text.decision import base_rate_note
from cutline.core.text.metrics import summary

MEANINGS = {
    "pr_auc": "Average precision over all thresholds. The one to lead with for a rare event.",
    "roc_auc": "How often a real case outranks another. It flatters rare events.",
    "recall": "The share of real cases that are caught.",
    "precision": "The share of flags that are right.",
    "f1": "Precision and recall in one number, blind to costs.",
    "mcc": "Correlation between flags and outcomes.",
    "balanced_accuracy": "Accuracy with both classes counting equally.",
    "accuracy": "The share of rows that are right. Flagging nobody already scores high.",
    "brier": "Squared error of the scores as risks. Lower is better.",
    "log_loss": "Punishes confident mistakes. Lower is better.",
}


def show() -> None:
    if (study := widgets.scored_study()) is None:
        return
    session = current()
    decision, base_rate = session.decision, session.settings.base_rate
    predictions, rate = decision.predictions, decision.predictions.base_rate
    found = session.shared.answer(
        ("metrics", decision.index, base_rate), lambda: study.metrics(decision)
    )
    widgets.answer(summary(found))
    if base_rate is not None:
        widgets.caption(base_rate_note(base_rate))
    curve = {
        "This score": session.shared.answer(
            ("curves", base_rate), lambda: metrics.curves(predictions.curve)
        )
    }
    here = metrics.curves(predictions.curve, np.array([decision.index])) if decision.index else None
    left, right = st.columns(2, gap="large")
    with left:
        widgets.chart(
            charts.trade_off(curve, "recall", "precision", (rate, rate), here),
            "Precision-recall curve",
        )
    with right:
        other = widgets.sections(["Scores", "ROC", "Gain", "Lift"], "metrics_chart")
        if other == "Scores":
            bins = session.shared.answer(
                "histogram",
                lambda: metrics.histogram(predictions, predictions.sign * predictions.scores),
            )
            drawn = charts.distributions(bins, "Score", decision.threshold)
        else:
            x, y, no_skill = {
                "ROC": ("false_alarm_rate", "recall", (0, 1)),
                "Gain": ("flag_rate", "recall", (0, 1)),
                "Lift": ("flag_rate", "lift", (1, 1)),
            }[other]
            drawn = charts.trade_off(curve, x, y, no_skill, here)
        widgets.chart(drawn.update_layout(height=280), f"{other} chart")
    rows = [
        (
            metrics.TITLES[name],
            f"{each.estimate.value:.3f}",
            f"{each.estimate.low:.3f} to {each.estimate.high:.3f}",
            f"{each.no_skill:.3f}",
            MEANINGS[name],
        )
        for name, each in found.items()
    ]
    widgets.text_table(
        pd.DataFrame(rows, columns=["Metric", "This score", "95% range", "No skill", "Meaning"])
    )
    st.caption(
        "No skill is the model that always says no; for Brier score and log loss it always states "
        "the base rate. "
        "Recall to accuracy are counted on all scored rows, at the threshold from Decide."
    )
    point = decision.at_threshold
    matrix = [
        ("Real cases", f"{point.tp:,} caught", f"{point.fn:,} missed"),
        ("Others", f"{point.fp:,} false alarms", f"{point.tn:,} rightly left alone"),
    ]
    widgets.text_table(pd.DataFrame(matrix, columns=["Confusion matrix", "Flagged", "Not flagged"]))
