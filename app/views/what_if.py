"""Decide's closer looks: other costs, base rates and capacities, and segments."""

import pandas as pd
import streamlit as st

from cutline.app import escape
from cutline.app.charts import decision as charts
from cutline.app.state.session import current
from cutline.app.views import widgets
from cutline.core.decision import what_if
from cutline.core.decision.decision import Decision
from cutline.core.decision.segments import segment_columns
from cutline.core.stats.intervals import Estimate
from cutline.core.study import Study
from cutline.core.text import decision as sentences
from cutline.core.text.what_if import for_what, ratio_range

NOTHING = "Nothing that can be measured", ""
MEASURES = {
    "recall": "Real cases caught",
    "flag_rate": "Share flagged",
    "precision": "Flags that are right",
    "cost_per_case": "Cost per case",
}


def show(study: Study, decision: Decision) -> None:
    scale = decision.settings.wording.scale(decision.rows)
    if steady := what_if.steady_ratios(decision):
        widgets.say(ratio_range(steady))
    if each := decision.limits.each:
        st.markdown("**The load over time**")
        drawn = charts.load(
            what_if.load(current().recommended), each, decision.settings.wording.cases
        )
        widgets.chart(drawn, "Cases acted on, and those with no room, in each period")
    if len(ladder := what_if.more_capacity(decision)):
        st.markdown(
            f"**{escape.markdown(f'What more capacity{for_what(decision)} would be worth')}**"
        )
        rows = [
            (
                f"{capacity:,.0f} a {each}" if each else f"{capacity * scale:,.0f}",
                *(sentences.told(decision, Estimate(*worth)) if worth[0] > 0 else NOTHING),
            )
            for capacity, *worth in ladder.itertuples(index=False)
        ]
        widgets.text_table(
            pd.DataFrame(rows, columns=["With room for", "Extra saving (honest)", "Likely"])
        )
    if not decision.is_one_cut:
        st.caption("To try other costs with this rule, pin it under Scenarios and change them.")
        return
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown("**The best threshold, if costs or the base rate differ**")
        if len(grid := what_if.best_over_ratio_and_rate(decision)):
            widgets.chart(
                charts.saving_map(grid, scale), "Best threshold by cost ratio and base rate"
            )
        st.caption(
            "Your figures are in the middle. Savings are read off the curve, so are optimistic."
        )
    with right:
        st.markdown("**Where the model beats acting on all or none**")
        widgets.chart(charts.decision_curve(study.net_benefit(decision)), "Decision curve")
        st.caption("A decision curve. The model helps where its line is above both others.")


def segments(study: Study, decision: Decision) -> None:
    columns = [name for name in segment_columns(study.data.frame) if name != study.data.target]
    if not columns:
        st.info("This table has no category to split by.")
        return
    columns.sort(key=lambda name: name not in study.data.features)
    with st.container(horizontal=True):
        column = st.selectbox("Split by", columns, key="segment_by", persist_state="session")
        measure = st.selectbox(
            "Show",
            list(MEASURES),
            format_func=MEASURES.__getitem__,
            key="segment_measure",
            persist_state="session",
        )
    currency = decision.settings.wording.currency
    table = study.segments(current().recommended, column)
    widgets.chart(charts.segments(table, measure, MEASURES[measure]), "The measure by segment")
    st.caption(
        "Counted on these rows under the recommended rule. Where two 95% ranges do not overlap, "
        "the segments are really treated differently."
    )
    shares = {
        name: st.column_config.NumberColumn(
            f"{title} ({currency})" if currency and name == "cost_per_case" else title,
            format="%.3g" if name == "cost_per_case" else "percent",
        )
        for name, title in MEASURES.items()
    }
    st.dataframe(
        table[["segment", "rows", "positives", *MEASURES]],
        hide_index=True,
        column_config={"segment": "Segment", "rows": "Cases", "positives": "Real cases", **shares},
    )
