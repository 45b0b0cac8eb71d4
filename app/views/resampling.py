"""Does any strategy beat doing nothing?"""

from collections.abc import Sequence

import joblib
import pandas as pd
import streamlit as st
from msgspec import structs
from streamlit.delta_generator import DeltaGenerator

from cutline.app.charts import comparison as charts
from cutline.app.charts.ranking import trade_off
from cutline.app.state.jobs import Job
from cutline.app.state.session import current
from cutline.app.views import widgets
from cutline.core.decision.settings import DecisionSettings
from cutline.core.evaluation import candidates
from cutline.core.evaluation.comparison import Comparison, Result
from cutline.core.evaluation.picture import sampler_picture
from cutline.core.evaluation.scoring import ModelScores
from cutline.core.models.catalogue import MODELS, STRATEGIES
from cutline.core.models.cross_validation import CrossValidator
from cutline.core.settings import ModelSettings, Sampling
from cutline.core.study import Study
from cutline.core.tables.columns import kind_of
from cutline.core.words import duration

STARTS_UNASKED_SECONDS = 15
COLUMNS = {
    "title": ("Model and strategy", None),
    "verdict": ("Verdict", None),
    "saving": ("Saves", "%,.0f"),
    "pr_auc": ("PR-AUC", "%.3f"),
    "roc_auc": ("ROC-AUC", "%.3f"),
    "honest_cost": ("Honest cost", "%,.0f"),
    "brier": ("Brier", "%.4f"),
    "mean_score": ("Mean score", "%.3f"),
    "recall_at_half": ("Recall at 0.5", "%.2f"),
    "precision_at_half": ("Precision at 0.5", "%.2f"),
    "rows_added": ("Rows added", "%,d"),
    "rows_removed": ("Rows removed", "%,d"),
    "seconds": ("Seconds", "%.1f"),
}


def show() -> None:
    if (study := widgets.scored_study()) is None:
        return
    settings: DecisionSettings | None = structs.replace(current().settings, threshold=None)
    if current().has_placeholder_costs and current().settings.base_rate is None:
        settings = None  # Money decides only once it is the user's own.
    top = st.container()
    if isinstance(study.scoring, ModelScores):
        _strategies(study, study.scoring.validator, settings, top)
    else:
        _ready_scores(study, settings, top)


def _strategies(
    study: Study, validator: CrossValidator, settings: DecisionSettings | None, top: DeltaGenerator
) -> None:
    assert study.model
    candidate = study.model.candidate
    in_use = ModelSettings(candidate.name, candidate.strategy, study.model.sampling)
    with st.expander("What to compare"):
        models = st.multiselect(
            "Models",
            list(MODELS),
            [in_use.model],
            format_func=lambda name: MODELS[name].title,
            key=f"models {in_use.model}",
            persist_state="session",
        )
        strategies = st.multiselect(
            "Strategies",
            list(STRATEGIES)[1:],
            format_func=lambda name: STRATEGIES[name].title,
            placeholder="All",
            key="strategies",
            persist_state="session",
        )
        with st.container(horizontal=True):
            ratio = st.number_input(
                "Rare rows per common row, after resampling",
                0.01,
                1.0,
                min(max(in_use.sampling.ratio, 0.01), 1.0),
                0.1,
                key=f"ratio {in_use.sampling}",
                persist_state="session",
            )
            neighbours = st.number_input(
                "Neighbours",
                1,
                50,
                min(in_use.sampling.neighbours, 50),
                key=f"neighbours {in_use.sampling}",
                persist_state="session",
            )
    models.sort(key=lambda name: name != in_use.model)  # The others are set against the first.
    sampling, planned = Sampling(ratio, neighbours), candidates.plan(models, strategies)
    skipped = {} if strategies else candidates.too_slow(validator, planned)
    seconds = (
        validator.seconds([each for each in planned if each not in skipped]) / joblib.cpu_count()
    )
    plan = ("compare", study.table.digest, study.roles, tuple(planned), sampling)
    started = st.session_state.setdefault("comparisons", set())
    if seconds > STARTS_UNASKED_SECONDS and plan not in started:
        with top:
            widgets.answer(
                f"Comparing these {len(planned) - len(skipped)} set-ups takes about "
                f"{duration(seconds)}."
            )
        st.button("Start the comparison", type="primary", on_click=started.add, args=(plan,))
        return

    def work(job: Job) -> Comparison:
        return study.compare(
            models,
            strategies,
            costs=settings,
            sampling=sampling,
            progress=job.progress,
            on_result=job.show,
        )

    comparison = widgets.in_background(
        (plan, bool(strategies), settings),
        work,
        _differences,
    )
    if comparison:
        with top:
            widgets.answer(comparison.summary)
        widgets.caption(f"Decide uses {candidate.title}. Its row is marked below.")
        _results(comparison, sampling, in_use, validator)


def _ready_scores(study: Study, settings: DecisionSettings | None, top: DeltaGenerator) -> None:
    frame, data = study.data.frame, study.data
    numeric = [
        name
        for name in frame.columns
        if kind_of(frame[name]) == "number" and name not in (data.target, data.score)
    ]
    scores = st.multiselect("Other score columns", numeric, key="scores", persist_state="session")
    comparison = (
        widgets.in_background(
            (*scores, settings), lambda _: study.compare(scores=scores, costs=settings)
        )
        if scores
        else None
    )
    with top:
        widgets.answer(
            comparison.summary
            if comparison
            else (
                "Ready scores cannot be resampled, but other score columns can be set against them."
            )
        )
    if comparison:
        _results(comparison, Sampling(), ModelSettings(str(data.score)), None)


def _differences(comparison: Comparison) -> None:
    for against in dict.fromkeys(result.against for result in comparison.results):
        if against:
            drawn = charts.forest(comparison, against)
            widgets.chart(drawn, f"Differences from {against}")


def _results(
    comparison: Comparison,
    sampling: Sampling,
    in_use: ModelSettings,
    validator: CrossValidator | None,
) -> None:
    results, rate = comparison.results, comparison.base_rate
    resampled = [
        result for result in results if result.strategy != "none" and result.pr_auc is not None
    ]
    pictures = ["Differences", "PR curves"]
    if resampled:
        pictures += ["Is it only a moved threshold?", "What the sampler did"]
    chosen = widgets.sections(pictures, f"resampling_picture {len(pictures)}")
    if chosen == "Differences":
        _differences(comparison)
        st.caption(
            "Paired on the same rows. The 95% ranges are widened for the number tried; one that "
            "crosses zero shows nothing."
        )
    elif chosen == "PR curves":
        drawn = trade_off(comparison.curves, "recall", "precision", (rate, rate))
        widgets.chart(drawn.update_layout(height=520), "Precision-recall curves")
    elif validator and chosen == "What the sampler did":
        tried = sorted(
            dict.fromkeys(result.strategy for result in resampled), key=lambda name: name != "smote"
        )
        strategy = st.selectbox("Strategy", tried, format_func=lambda name: STRATEGIES[name].title)
        widgets.chart(
            charts.scatter(sampler_picture(validator, strategy, sampling)),
            "Rows after resampling",
        )
        st.caption(
            "The same strategy run on up to 1,500 rows, flattened to two dimensions. Class "
            "weights move no row."
        )
    else:
        widgets.chart(charts.moved_threshold(results), "Recall at the same flag rate")
        st.caption(
            "Resampling catches more at 0.5 because it flags more. Where the bars match, a lower "
            "threshold does the same with no resampling."
        )
    frame, wording = comparison.to_frame()[list(COLUMNS)], comparison.wording
    money = ["saving", "honest_cost"]
    frame[money] = frame[money].astype(float) * wording.scale(comparison.cases)
    frame = frame.drop(columns=[name for name in money if frame[name].isna().all()])
    used = [
        (result.model, result.strategy) == (in_use.model, in_use.strategy)
        and (result.strategy == "none" or sampling == in_use.sampling)
        for result in results
    ]
    frame.loc[used, "title"] += " (in use)"
    frame.insert(
        0, "use", pd.Series("Use", frame.index).mask(frame["pr_auc"].isna() | pd.Series(used), None)
    )
    config = {
        name: st.column_config.NumberColumn(title, format=shape) if shape else title
        for name, (title, shape) in COLUMNS.items()
    }
    use = st.column_config.ButtonColumn(
        "On Decide", key="use_row", on_click=_send_to_decide, args=(results, sampling)
    )
    st.dataframe(
        frame,
        hide_index=True,
        height="content",
        column_config={**config, "use": use},
        placeholder="",
    )
    widgets.caption(
        f"The true rate is {rate:.3f}, which is also the PR-AUC of guessing. Rows are per fold. "
        + (
            f"The verdict is by money{f' in {wording.currency}' if wording.currency else ''} "
            f"{wording.span(comparison.cases)}, each at its own best threshold."
            if comparison.in_money
            else "The verdict is by PR-AUC. With your own costs, it is by money."
        )
    )
    widgets.bullets(f"{result.title}: {result.note}" for result in results if result.note)


def _send_to_decide(results: Sequence[Result], sampling: Sampling) -> None:
    session, result = current(), results[st.session_state.use_row["row"]]
    if not session.shared.study.has_model:
        session.set("roles.score", result.model)
    else:
        session.set("recipe", ModelSettings(result.model, result.strategy, sampling))
    st.session_state.go_to = "decide"
