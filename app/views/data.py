"""What did it read, which class is positive, and which columns does it use?"""

import streamlit as st

from cutline.app import store, widgets
from cutline.app.session import current
from cutline.app.views import sharing
from cutline.core.errors import InputError
from cutline.core.fitting.catalogue import MODELS, STRATEGIES
from cutline.core.settings import ROW_ORDER, Reading, Recipe, Roles
from cutline.core.study import Study
from cutline.core.tables.columns import kind_of
from cutline.core.tables.target import class_counts, suggest_target
from cutline.data import SAMPLES

SPLITS = {
    "auto": "Let the audit choose",
    "stratified": "Shuffled",
    "group": "By entity",
    "time": "Past to future",
}


def show() -> None:
    top = st.container()
    left, right = (column.container(border=True) for column in st.columns([2, 3]))
    with left:
        _source()
    with right:
        _roles()
    study = current().desk.study
    with top:
        try:
            if widgets.in_background("setup", lambda _: study.setup) is None:
                return
        except InputError as error:
            widgets.problem(error)
        else:
            widgets.caption(study.table.name)
            widgets.answer(study.description)
            widgets.link("decide", "See where to draw the line")
    _details(study)


def _source() -> None:
    session = current()
    chosen = widgets.sections(["Your file", "Samples", "Saved studies"], "data_section")
    if chosen == "Your file":
        _upload()
    elif chosen == "Samples":
        for name, sample in SAMPLES.items():
            st.button(
                sample.title,
                on_click=lambda name=name: session.open(store.sample(name)),
                type="primary" if session.source.key == name else "secondary",
            )
            widgets.caption(sample.story)
    else:
        sharing.saved_studies()
        sharing.save_form()


def _upload() -> None:
    session = current()
    upload = st.file_uploader(
        "A table with one row per case and its outcome",
        help="CSV, TSV, gzipped CSV, Excel, Parquet, or a downloaded .cutline study.",
    )
    if upload is None:
        return
    questions = st.container()
    reading = chosen_reading(upload.file_id)
    last = st.session_state.get("last_read")
    if last is None or last[0] != (upload.file_id, reading):
        try:
            with st.spinner("Reading"):
                session.open(store.open_file(upload.getvalue(), upload.name, reading))
            last = (upload.file_id, reading), None
        except InputError as error:
            last = (
                (upload.file_id, reading),
                f"{error} The page still shows {session.source.table.name}.",
            )
        st.session_state.last_read = last
        st.rerun()
    with questions:
        if last[1]:
            widgets.problem(last[1])
        if len(sheets := session.source.table.sheets) > 1:
            st.selectbox(
                "Sheet",
                sheets,
                index=None,
                placeholder="The largest",
                key=f"sheet {upload.file_id}",
            )
        reading_choices(upload.file_id, last[1] or "")


def chosen_reading(file_id: str) -> Reading:
    return Reading(
        *(st.session_state.get(f"{name} {file_id}") for name in Reading.__struct_fields__)
    )


def reading_choices(file_id: str, message: str) -> None:
    """Offer the choice that a message about an ambiguous file asks for."""
    if "--decimal" in message or st.session_state.get(f"decimal {file_id}"):
        st.radio(
            "Decimal mark",
            [".", ","],
            index=None,
            format_func={".": "Point: 1,234.5", ",": "Comma: 1.234,5"}.get,
            key=f"decimal {file_id}",
        )
    if "--dates" in message or st.session_state.get(f"dates {file_id}"):
        names = {"day-first": "1 February (day first)", "month-first": "January 2 (month first)"}
        st.radio(
            "01/02 means", list(names), index=None, format_func=names.get, key=f"dates {file_id}"
        )


def _pick(label: str, role: str, options: list[str], placeholder: str, help: str) -> None:
    widgets.bound(
        st.selectbox,
        label,
        f"roles.{role}",
        shown=lambda name: name if name in options else None,
        options=options,
        index=None,
        placeholder=placeholder,
        help=help,
    )


def _roles() -> None:
    session = current()
    frame, roles = session.source.table.frame, session.choices.roles
    names = list(frame.columns)
    target = (
        roles.target
        if roles.target in names
        else session.desk.answer("target", lambda: _suggested(session.desk.study))
    )
    left, right = st.columns(2)
    with left:
        widgets.bound(
            st.selectbox,
            "Outcome column",
            "roles",
            shown=lambda _: target or None,
            stored=lambda name: Roles(target=name),
            options=names,
            index=None,
            help="What happened to each case: the target.",
        )
        numeric = [name for name in names if kind_of(frame[name]) == "number" and name != target]
        _pick(
            "Ready scores",
            "score",
            numeric,
            "None: fit a model",
            "If the file already holds a model's scores, nothing is fitted.",
        )
    with right:
        labels = session.desk.answer(
            "labels", lambda: list(class_counts(frame[target]))[:50] if target else []
        )
        _pick("The event to catch", "positive", labels, "The rarer value", "The positive class.")
        if roles.score:
            widgets.bound(
                st.checkbox,
                "Lower is riskier",
                "roles.lower_is_riskier",
                help="As with a credit score.",
            )
        else:
            models = {"auto": "Automatic"} | {name: model.title for name, model in MODELS.items()}
            widgets.bound(
                st.selectbox,
                "Model",
                "recipe",
                shown=lambda recipe: recipe.model,
                stored=lambda name: Recipe(model=name),
                options=list(models),
                format_func=models.get,
                help="Automatic takes boosting only if it beats logistic regression beyond noise.",
            )
    with st.expander("Splitting, resampling and columns"):
        others = [name for name in names if name != target]
        widgets.bound(
            st.selectbox,
            "How to hold rows out",
            "roles.split",
            options=list(SPLITS),
            format_func=SPLITS.get,
        )
        _pick(
            "Entity",
            "group",
            others,
            "Found by the audit",
            "A customer, patient or card whose rows must stay together.",
        )
        _pick(
            "Time",
            "time",
            [*(name for name in others if kind_of(frame[name]) != "category"), ROW_ORDER],
            "Found by the audit",
            "Each row is then scored from earlier rows only.",
        )
        if not roles.score:
            widgets.bound(
                st.selectbox,
                "Resampling",
                "recipe.strategy",
                options=list(STRATEGIES),
                format_func=lambda name: STRATEGIES[name].title,
            )
            for label, role in (("Leave out", "drop"), ("Use even if the audit objects", "keep")):
                widgets.bound(
                    st.multiselect,
                    label,
                    f"roles.{role}",
                    shown=lambda chosen: [name for name in chosen if name in others],
                    stored=tuple,
                    options=others,
                )


def _suggested(study: Study) -> str:
    try:
        return suggest_target(study.table)
    except InputError:
        return ""


def _details(study: Study) -> None:
    columns = current().desk.answer("columns", study.table.summary)
    try:
        notes, columns = (
            study.notes,
            columns.assign(use=[study.use_of(name) for name in columns["column"]]),
        )
    except InputError:
        notes = list(study.table.notes)
    st.markdown("**What was changed or left out**")
    widgets.bullets(
        notes[:30] + [f"And {len(notes) - 30:,} more."] * (len(notes) > 30)
        or ["No row or cell was changed."]
    )
    st.dataframe(columns.rename(columns=str.capitalize), hide_index=True)
    with st.expander("The first rows, as they were read"):
        head = study.table.frame.iloc[:100, :100]
        st.dataframe(
            head.astype(
                {name: "string" for name in head.columns if kind_of(head[name]) == "category"}
            ),
            hide_index=True,
        )
