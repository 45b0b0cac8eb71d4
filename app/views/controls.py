"""One control for each role and reading. The Data page lays them out, and errors offer them."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import streamlit as st
from msgspec import structs

from cutline.app.state.session import current
from cutline.app.views import widgets
from cutline.core.dataset.outcome import class_counts, suggest_target
from cutline.core.errors import InputError, Remedy
from cutline.core.settings import ROW_ORDER, ColumnUse, Reading, Roles
from cutline.core.tables.columns import Kind

SPLITS = {
    "auto": "Let the audit choose",
    "stratified": "Shuffled",
    "group": "By entity",
    "time": "Past to future",
}
ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "cp1252": "Western European",
    "mac_roman": "Western European, old Mac",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
}
READINGS = {
    "encoding": ("If letters look wrong, choose the file's encoding", ENCODINGS),
    "decimal": ("Decimal mark", {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}),
    "dates": (
        "01/02 means",
        {"day-first": "1 February (day first)", "month-first": "January 2 (month first)"},
    ),
}


def problem(error: InputError, in_sight: Collection[str] = ()) -> None:
    """The message, and under it the roles' controls that can mend it, unless they are in sight."""
    widgets.error(error)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for remedy in error.remedies:
            if remedy.setting in ROLES and remedy.setting not in in_sight:
                role(remedy.setting, place="remedy ")


def role(name: str, place: str = "") -> None:
    """The control for one field of `Roles`."""
    label, options = ROLES[name]
    widgets.bound(label=label, place=place, **{"path": f"roles.{name}", **options()})


def _target() -> str | None:
    session = current()
    table, chosen = session.source.table, session.choices.roles.target
    if chosen in table.schema.kinds:
        return chosen
    try:
        return session.shared.answer("target", lambda: suggest_target(table))
    except InputError:
        return None


def _columns(*kinds: Kind) -> list[str]:
    """Those of these kinds, or of any, but for the outcome."""
    target, columns = _target(), current().source.table.schema.kinds.items()
    return [name for name, kind in columns if name != target and (kind in kinds or not kinds)]


def _labels() -> list[str]:
    session, target = current(), _target()
    if target is None:
        return []
    column = session.source.table.frame[target]
    return session.shared.answer("labels", lambda: list(class_counts(column))[:50])


def _one_of(options: list[str], placeholder: str, help: str) -> dict[str, Any]:
    return {
        "widget": st.selectbox,
        "shown": lambda name: name if name in options else None,
        "options": options,
        "index": None,
        "placeholder": placeholder,
        "help": help,
    }


def _retargeted(name: str | None) -> Roles:
    roles = current().choices.roles
    return structs.replace(roles, target=name) if name == _target() else roles.with_target(name)


def _some_columns(use: ColumnUse) -> dict[str, Any]:
    """Choosing a use for a column takes it out of any other, so the choice always has effect."""
    options = _columns()

    def listed(roles: Roles) -> list[str]:
        return [name for name in getattr(roles, use) if name in options]

    def stored(names: list[str]) -> Roles:
        roles = current().choices.roles
        return roles.with_use(None, listed(roles)).with_use(use, names)

    return {
        "widget": st.multiselect,
        "path": "roles",
        "shown": listed,
        "stored": stored,
        "options": options,
    }


ROLES: dict[str, tuple[str, Callable[[], dict[str, Any]]]] = {
    "target": (
        "Outcome column",
        lambda: {
            "widget": st.selectbox,
            "path": "roles",
            "shown": lambda _: _target(),
            "stored": _retargeted,
            "options": list(current().source.table.schema.kinds),
            "index": None,
            "help": "What happened to each case: the target.",
        },
    ),
    "positive": (
        "The event to catch",
        lambda: _one_of(
            _labels(),
            "Choose one" if len(_labels()) > 2 else "The rarer value",
            "The positive class.",
        ),
    ),
    "score": (
        "Ready scores",
        lambda: _one_of(
            _columns("number"),
            "None: fit a model",
            "If the file already holds a model's scores, nothing is fitted.",
        ),
    ),
    "lower_is_riskier": (
        "Lower is riskier",
        lambda: {"widget": st.checkbox, "help": "As with a credit score."},
    ),
    "split": (
        "How to hold rows out",
        lambda: {"widget": st.selectbox, "options": list(SPLITS), "format_func": SPLITS.get},
    ),
    "group": (
        "Entity",
        lambda: _one_of(
            _columns(),
            "Found by the audit",
            "A customer, patient or card whose rows must stay together.",
        ),
    ),
    "time": (
        "Time",
        lambda: _one_of(
            [*_columns("date", "number"), ROW_ORDER],
            "Found by the audit",
            "Each row is then scored from earlier rows only.",
        ),
    ),
    "drop": ("Leave out", lambda: _some_columns("drop")),
    "keep": ("Use even if the audit objects", lambda: _some_columns("keep")),
}


def chosen_reading(file_id: str) -> Reading:
    return Reading(
        *(st.session_state.get(f"{name} {file_id}") for name in Reading.__struct_fields__)
    )


def reading_choices(file_id: str, remedies: Sequence[Remedy]) -> None:
    """The choices that an ambiguous file asks for, and those already made for it."""
    asked = {remedy.setting for remedy in remedies}
    for name, (label, titles) in READINGS.items():
        if name in asked or st.session_state.get(f"{name} {file_id}"):
            widget: Callable[..., Any] = st.radio
            if len(titles) > 2:
                widget = st.selectbox
            widget(
                label,
                list(titles),
                index=None,
                format_func=titles.__getitem__,
                key=f"{name} {file_id}",
                persist_state="session",
            )
