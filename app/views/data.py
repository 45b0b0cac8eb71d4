"""What did it read, and what did it assume?"""

import time
from itertools import chain

import streamlit as st
from msgspec import structs

from cutline.app import escape
from cutline.app.state import store
from cutline.app.state.session import current
from cutline.app.state.store import Work
from cutline.app.views import columns, controls, studies, widgets
from cutline.core.dataset.dataset import Dataset
from cutline.core.decision.settings import DecisionSettings
from cutline.core.errors import InputError, Remedy
from cutline.core.models.catalogue import MODELS, STRATEGIES
from cutline.core.settings import ModelSettings
from cutline.core.study import Study
from cutline.core.tables.columns import kind_of
from cutline.core.tables.table import notes_on
from cutline.core.text.dataset import unkept_notes
from cutline.core.text.decision import assumptions
from cutline.core.words import counted, quoted
from cutline.data import SAMPLES


def show() -> None:
    study, data = current().shared.study, None
    with st.container():
        try:
            setup = widgets.in_background("setup", lambda _: study.setup)
            data = setup.dataset if setup else None
        except InputError as error:
            controls.problem(error, in_sight=controls.ROLES)
        if data:
            widgets.caption(study.table.name)
            widgets.answer(study.description)
            for note in unkept_notes(data):
                st.warning(escape.markdown(note))
            widgets.link("decide", "See where to draw the line")
    left, right = st.columns([2, 3])
    with left.container(border=True):
        _source()
    with right.container(border=True, key="set_up"):
        _roles(data)
    _details(study, data)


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
        studies.saved_studies()
        studies.save_form()
    for work in store.set_aside(session.owner):
        if work != session.work:
            _way_back(work)


def _way_back(work: Work) -> None:
    table, minutes = work.source.table, (time.monotonic() - work.since) / 60
    state = "as uploaded" if work.choices == work.source.choices else "with your changes"
    when = f"{counted(minutes, 'minute')} ago" if minutes >= 1 else "just now"
    st.button(
        escape.markdown(f"Back to {work.name} ({len(table.frame):,} rows) {state}, left {when}"),
        key=f"resume {work.since}",
        icon=":material/undo:",
        help=escape.markdown(assumptions(DecisionSettings(work.choices.question.costs), 1)),
        on_click=current().resume,
        args=(work,),
    )


def _upload() -> None:
    session = current()
    upload = st.file_uploader(
        "A table with one row per case and its outcome",
        help="CSV, Excel, Parquet, SPSS, SAS, Stata, ARFF, JSON Lines, or a .cutline study.",
    )
    if upload is None:
        return
    questions = st.container()
    reading = controls.chosen_reading(upload.file_id)
    last = st.session_state.get("last_read")
    if last is None or last[0] != (upload.file_id, reading):
        try:
            with st.spinner("Reading"):
                source = store.open_file(upload.getvalue(), upload.name, reading)
            is_again = last is not None and last[0][0] == upload.file_id and not last[1]
            is_again = is_again and session.source.key == st.session_state.get("last_source")
            st.session_state.last_source = source.key
            is_alike = source.table.schema.kinds == session.source.table.schema.kinds
            if is_again and (is_alike or session.choices == session.source.choices):
                session.source = source  # Read in another way, it is still the same work.
            else:
                session.open(source)
            last = (upload.file_id, reading), None
        except InputError as error:
            message = f"{error} The page still shows {session.source.table.name}."
            last = (upload.file_id, reading), InputError(message, *error.remedies)
        st.session_state.last_read = last
        st.rerun()
    with questions:
        if last[1]:
            widgets.error(last[1])
        if len(sheets := session.source.table.sheets) > 1:
            st.selectbox(
                "Sheet",
                sheets,
                index=None,
                placeholder="The largest",
                key=f"sheet {upload.file_id}",
            )
        remedies = last[1].remedies if last[1] else ()
        dialect = session.source.table.schema.dialect
        if dialect and not last[1] and not dialect.encoding.lower().startswith("utf"):
            remedies = (Remedy("encoding"),)  # A code page is only ever a guess.
        controls.reading_choices(upload.file_id, remedies)


def _roles(data: Dataset | None) -> None:
    for names in (("target", "positive"), ("group", "time", "split")):
        for place, name in zip(st.columns(len(names)), names, strict=True):
            with place:
                controls.role(name, data)
    score, model, strategy = st.columns(3, vertical_alignment="bottom")
    with score:
        controls.role("score", data)
    if data.score if data else current().choices.roles.score:
        with model:
            controls.role("lower_is_riskier")
        return
    with model:
        widgets.bound(
            st.selectbox,
            "Model",
            "recipe",
            shown=lambda recipe: recipe.model,
            stored=_with_model,
            options=list(MODELS),
            format_func=lambda name: MODELS[name].title,
            help="The blend mixes logistic regression with boosted trees, sized to your table.",
        )
    with strategy:
        widgets.bound(
            st.selectbox,
            "Resampling",
            "recipe.strategy",
            options=list(STRATEGIES),
            format_func=lambda name: STRATEGIES[name].title,
        )


def _with_model(name: str) -> ModelSettings:
    """The strategy stays, unless this model takes none."""
    settings = structs.replace(current().choices.recipe, model=name)
    return settings if MODELS[name].takes_strategies else structs.replace(settings, strategy="none")


def _details(study: Study, data: Dataset | None) -> None:
    notes = study.notes if data else list(study.table.notes)
    changed = {name: notes_on(name, notes) for name in study.table.schema.kinds}
    beside = set(chain.from_iterable(changed.values()))
    notes = [note for note in notes if note not in beside]
    if names := [name for name, found in changed.items() if found]:
        notes.append(f"Read in a way that you may want to check, as noted below: {quoted(names)}.")
    if data and data.excluded and not data.score:
        notes.append(f"Left out of the model: {quoted(data.excluded)}.")
    st.markdown("**What was changed or left out**")
    widgets.bullets(notes or ["No row or cell was changed."])
    columns.show(study.table, data, changed)
    if dialect := study.table.schema.dialect:
        separator = "tabs" if dialect.separator == "\t" else f"'{dialect.separator}'"
        widgets.caption(f"Read as {dialect.encoding} text, with cells separated by {separator}.")
    with st.expander("The first rows, as they were read"):
        head = study.table.frame.iloc[:100, :100]
        st.dataframe(
            head.astype(
                {name: "string" for name in head.columns if kind_of(head[name]) == "category"}
            ),
            hide_index=True,
        )
