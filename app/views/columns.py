"""Each column in a line: its picture, type and use, and every change made to it."""

import re
from collections.abc import Callable
from functools import partial

import streamlit as st

from cutline.app import escape
from cutline.app.charts.outlines import picture
from cutline.app.state.session import current
from cutline.app.views import widgets
from cutline.core.dataset.dataset import Dataset
from cutline.core.dataset.outlines import outline
from cutline.core.settings import Roles, ValueList, by_column
from cutline.core.tables.table import Table
from cutline.core.tables.values import value_counts
from cutline.core.text import dataset as sentences

PER_PAGE = 25
MOST_OFFERED = 200
TYPES = {"number": "Number", "category": "Category", "date": "Date", "id": "ID"}
USES = {"keep": "Used", "drop": "Left out", "known_late": "Known too late"}
VALUE_LISTS: dict[ValueList, str] = {
    "missing": "Read these as blank",
    "only": "Use only the rows with",
    "except_": "Leave out the rows with",
}


def show(table: Table, data: Dataset | None, notes: dict[str, list[str]]) -> None:
    """`data` is None while the set-up is being worked out, or if it was refused."""
    names = list(table.schema.kinds)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.markdown(
            "**Columns** :small[Grey bars are the rows with each value; pink bars, how often the "
            "event comes with it.]",
            width="stretch",
        )
        if len(names) > PER_PAGE:
            wanted = st.text_input("Find a column", key="find_column", width=220).casefold()
            names = [name for name in names if wanted in name.casefold()]
        if len(names) > PER_PAGE:
            first = st.selectbox(
                "Columns shown",
                range(0, len(names), PER_PAGE),
                format_func=lambda at: f"{at + 1} to {min(at + PER_PAGE, len(names))}",
                width=160,
            )
            names = names[first : first + PER_PAGE]
    pictures = current().shared.answer(
        ("pictures", data is None, *names), lambda: [_picture(table, data, n) for n in names]
    )
    with st.container(gap=None):
        for place, name in enumerate(names):
            with st.container(key=f"column-{place}"):
                _line(data.table if data else table, data, name, pictures[place], notes[name])
    if not names:
        st.caption("No column has that in its name.")


def _picture(table: Table, data: Dataset | None, name: str) -> str:
    labels = data.labels if data and name != data.target else None
    return picture(outline((data or table).frame[name], labels))


def _line(table: Table, data: Dataset | None, name: str, drawn: str, notes: list[str]) -> None:
    session = current()
    roles = data.roles if data else session.choices.roles
    about, chart, choices = st.columns([5, 3, 5.5], vertical_alignment="center")
    choices = choices.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    with about.container(gap=None):
        chosen = dict(roles.types).get(name)
        mark = " :blue-badge[type chosen]" if chosen else ""
        st.markdown(f"**{escape.markdown(name)}**{mark}")
        widgets.caption(sentences.about(table.schema[name], table.frame[name]))
        changes = [note.removeprefix(f"'{name}': ") for note in notes]
        for change in (*changes, *(sentences.changes_of_use(data, name) if data else ())):
            st.caption(
                f":orange[:material/edit_note:] {escape.markdown(change[0].upper() + change[1:])}"
            )
    chart.html(drawn)
    with choices.container(width=130):
        _choice(
            f"Type of {name}",
            TYPES | ({"": "Guess again"} if chosen else {}),
            chosen or (data.types if data else table.schema.kinds)[name],
            lambda new: roles.with_values("types", name, filter(None, [new])),
        )
    with choices.container(width=170):
        if data and (name == data.target or data.score):
            st.caption(sentences.use_of(data, name))
        else:
            _choice(
                f"Use of {name}", USES, _use(roles, data, name), partial(_with_use, roles, name)
            )
    popover = choices.popover("Values", key=f"values {name}", on_change="rerun", type="tertiary")
    if popover.open:
        with popover:
            _value_lists(table, roles, name)


def _choice(label: str, titles: dict[str, str], shown: str, made: Callable[[str], Roles]) -> None:
    widgets.synced(
        st.selectbox,
        re.sub(r"[^\w ]", " ", label),  # It is only read aloud, where escapes would be too.
        label,
        shown,
        lambda new: current().set("roles", made(new)),
        options=list(titles),
        format_func=titles.get,
        label_visibility="collapsed",
    )


def _use(roles: Roles, data: Dataset | None, name: str) -> str:
    if name in roles.known_late:
        return "known_late"
    return "drop" if name in (data.excluded if data else roles.drop) else "keep"


def _with_use(roles: Roles, name: str, use: str) -> Roles:
    """To take back one's own word is not yet to overrule the audit."""
    if use == "keep":
        return roles.with_use(None if name in (*roles.drop, *roles.known_late) else "keep", [name])
    return roles.with_use("drop" if use == "drop" else "known_late", [name])


def _value_lists(table: Table, roles: Roles, name: str) -> None:
    as_read = table if name in dict(roles.types) else current().source.table
    offered = list(value_counts(as_read.frame[name]))[:MOST_OFFERED]
    for setting, label in VALUE_LISTS.items():
        said = by_column(getattr(roles, setting)).get(name, ())
        if setting == "missing":
            said = tuple(filter(None, said or table.schema[name].missing))
        blank = [""] if setting != "missing" and as_read.frame[name].hasnans else []

        def change(values: list[str], setting: ValueList = setting) -> None:
            none = [""] if setting == "missing" else []  # Or the guess would come back.
            current().set("roles", roles.with_values(setting, name, values or none))

        widgets.synced(
            st.multiselect,
            label,
            f"{setting} {name}",
            list(said),
            change,
            options=list(dict.fromkeys([*offered, *blank, *said])),
            format_func=lambda value: value or "(blank)",
            accept_new_options=True,
            placeholder="Choose or type values",
        )
