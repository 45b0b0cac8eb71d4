"""Small pieces that every page is built from. Text given to these is escaped."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import wait
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from cutline.app import escape
from cutline.app.state import store
from cutline.app.state.jobs import Cancelled, Job
from cutline.app.state.session import current
from cutline.core.audit.finding import Severity
from cutline.core.study import Study

Value = TypeVar("Value")

PATIENCE_SECONDS = 0.35
MARKS: dict[Severity, str] = {
    "certain": ":red[:material/error:]",
    "suspect": ":orange[:material/help:]",
    "clear": ":green[:material/check_circle:]",
}


def answer(sentence: str) -> None:
    st.subheader(escape.markdown(sentence), anchor=False)


def say(*lines: str) -> None:
    for line in lines:
        st.markdown(escape.markdown(line))


def bullets(lines: Iterable[str]) -> None:
    st.markdown("\n".join(f"- {escape.markdown(line)}" for line in lines))


def caption(text: str) -> None:
    st.caption(escape.markdown(text))


def error(message: object) -> None:
    st.error(escape.markdown(message), icon=":material/error:")


def cards(items: Iterable[tuple[str, str, str]]) -> None:
    """Each a title, a value and a line of small print."""
    with st.container(horizontal=True):
        for title, value, small in (map(escape.markdown, item) for item in items):
            with st.container(border=True, gap=None, width="stretch"):
                st.metric(title, value)
                st.caption(small)


def text_table(frame: pd.DataFrame) -> None:
    """Unlike a data grid it wraps long cells, and screen readers can read it."""
    st.table(
        frame.map(escape.markdown).rename(columns=escape.markdown),
        hide_index=True,
        border="horizontal",
    )


def chart(figure: Any, alt: str) -> None:
    st.plotly_chart(
        figure, config={"displayModeBar": False, "showSendToCloud": False}, alt=alt, key=alt
    )


def link(page: str, label: str, **query: str) -> None:
    st.page_link(
        st.session_state.pages[page],
        label=label,
        icon=":material/arrow_forward:",
        query_params=current().address() | query,
    )


def sections(titles: Sequence[str], key: str) -> str:
    """Tabs whose content is worked out only when it is shown."""
    chosen = st.segmented_control(
        "Section",
        titles,
        default=titles[0],
        required=True,
        key=key,
        label_visibility="collapsed",
        persist_state="session",
        wrap=True,
    )
    return str(chosen)


def synced(
    widget: Callable[..., Any],
    label: str,
    key: str,
    shows: object,
    on_change: Callable[[Any], None],
    **options: Any,
) -> None:
    """A widget that shows a value which lives elsewhere, and hands back each change.

    A browser that lags sends old values back, as if the user had chosen them. So when the value
    changes elsewhere a new widget takes over, and the old one, like another table's, is ignored.
    """
    held: dict[str, tuple[int, object]] = st.session_state.setdefault("synced", {})
    name = f"{st.session_state.get('page')} {key}"
    version, before = held.get(name, (0, shows))
    version += before != shows
    held[name], key = (version, shows), f"{name} {version}"

    table = current().source.table

    def changed() -> None:
        value, (latest, known) = st.session_state[key], held[name]
        if version == latest and value != known and current().source.table is table:
            held[name] = version, value
            on_change(value)

    # A run that is cut short may never reach the browser, so a choice is sent each time. Text is
    # not, or it would replace whatever was typed meanwhile.
    if key not in st.session_state or widget not in (st.number_input, st.text_input):
        st.session_state[key] = shows
    widget(label, key=key, on_change=changed, **options)


def bound(
    widget: Callable[..., Any],
    label: str,
    path: str,
    *,
    place: str = "",
    shown: Callable[[Any], Any] = lambda value: value,
    stored: Callable[[Any], Any] = lambda value: value,
    **options: Any,
) -> None:
    """A widget for one of the session's choices. `place` tells two for one choice apart."""
    session = current()

    def change(value: object) -> None:
        session.set(path, stored(value))

    synced(widget, label, f"{place}{path} {label}", shown(session.get(path)), change, **options)


def percent_input(
    label: str, path: str, help: str, least: float = 0.0, most: float = 100.0
) -> None:
    bound(
        st.number_input,
        label,
        path,
        shown=lambda share: (
            None if share is None else min(max(round(100.0 * share, 9), least), most)
        ),
        stored=lambda value: None if value is None else value / 100,
        min_value=least,
        max_value=most,
        value=None,
        step=1.0,
        format="%g",
        placeholder="Not set",
        help=help,
    )


def in_background(
    key: Hashable, work: Callable[[Job], Value], meanwhile: Callable[[Any], None] | None = None
) -> Value | None:
    """The work's result, or None while a progress bar with a cancel button stands in for it."""
    session = current()
    if key in session.paused:
        st.info("Cancelled.")
        st.button("Start again", key=f"resume {key}", on_click=session.paused.discard, args=(key,))
        return None
    job = session.shared.job(key, work, session.id)
    if wait([job.future], PATIENCE_SECONDS).done and not isinstance(
        job.future.exception(), Cancelled
    ):
        result: Value = job.future.result()
        return result

    @st.fragment(run_every=0.4 if meanwhile is None else 0.6)
    def watch() -> None:
        if job.future.done():
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.progress(job.done, escape.markdown(job.doing))
            if st.button("Cancel", key=f"cancel {key}"):
                job.watchers.discard(session.id)
                session.paused.add(key)
                st.rerun()
        if meanwhile and job.partial:
            meanwhile(job.partial)

    watch()
    return None


def scored_study(meanwhile: Callable[[Study], None] | None = None) -> Study | None:
    study = current().shared.study
    return in_background("scores", lambda job: store.prepare(study, job), meanwhile)
