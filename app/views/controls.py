"""One control for each role and reading. The Data page lays them out, and errors offer them."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import streamlit as st
from msgspec import structs

from cutline.app.state.session import current
from cutline.app.views import widgets
from cutline.core.dataset.dataset import Dataset
from cutline.core.dataset.outcome import class_counts
from cutline.core.dataset.target import guess_target
from cutline.core.dataset.today import MOST_ACTIONS
from cutline.core.errors import InputError, Remedy
from cutline.core.settings import ROW_ORDER, Reading, Roles, SplitChoice, as_texts
from cutline.core.tables.columns import Kind, match_column
from cutline.core.tables.values import value_counts

SPLITS = {
    "auto": "Let Cutline choose",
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


def role(name: str, data: Dataset | None = None, place: str = "") -> None:
    """The control for one field of `Roles`. With the settled `data`, it shows what was guessed."""
    label, help, control = ROLES[name]
    roles = current().choices.roles
    is_ruled_out = roles.split in {"group": ["stratified"], "time": ["stratified", "group"]}.get(
        name, []
    )
    is_chosen = is_ruled_out or getattr(roles, name) not in (None, "auto", ())
    mark = ":blue-badge[chosen]" if is_chosen else ":orange-badge[guessed]" if data else ""
    usual: dict[str, Any] = {
        "widget": st.selectbox,
        "path": "roles",
        "label_visibility": "collapsed",
    }
    options = usual | control(data)
    with st.container(gap="xxsmall"):
        if options["widget"] is st.checkbox:
            options |= {"label_visibility": "visible", "help": help}
        else:
            is_plain = not is_chosen and (
                name == "today" or (name == "score" and not (data and data.score))
            )
            st.markdown(f":small[{label}] {'' if is_plain else mark}", help=help)
        widgets.bound(label=label, place=place, **options)


def _settled_target(data: Dataset | None) -> str | None:
    if data:
        return data.target
    session = current()
    table, roles = session.source.table, session.choices.roles
    if roles.target:
        return match_column(table.frame.columns, roles.target)
    score = match_column(table.frame.columns, roles.score or "")
    try:
        return session.shared.answer("target", lambda: guess_target(table.frame, score))
    except InputError:
        return None


def _columns(data: Dataset | None, *kinds: Kind) -> list[str]:
    """Those of these kinds, or of any, but for the outcome."""
    table, target = data.table if data else current().source.table, _settled_target(data)
    columns = table.schema.kinds.items()
    return [name for name, kind in columns if name != target and (kind in kinds or not kinds)]


def _one_of(
    options: list[str], value: str | None, stored: Callable[[Any], Roles], placeholder: str
) -> dict[str, Any]:
    """The Escape key clears a box that can be cleared, so "none" is an option like any other."""
    has_none = placeholder.startswith("None")
    shown = value if value in options else "" if has_none else None
    return {
        "shown": lambda _: shown,
        "stored": lambda name: stored(name or None),
        "options": ["", *options] if has_none else options,
        "format_func": lambda name: name or placeholder,
        "index": None if shown is None else 0,
        "placeholder": placeholder,
    }


def _target(data: Dataset | None) -> dict[str, Any]:
    roles, target = current().choices.roles, _settled_target(data)
    names = list(current().source.table.schema.kinds)
    return _one_of(names, target, roles.with_target, "Choose a column")


def _positive(data: Dataset | None) -> dict[str, Any]:
    session, target = current(), _settled_target(data)
    roles, labels = session.choices.roles, []
    if target:
        column = (data.table if data else session.source.table).frame[target]
        labels = session.shared.answer(("labels", not data), lambda: list(class_counts(column)))
    events = [label for label in (data.events if data else roles.events) if label in labels]

    def stored(chosen: str | list[str] | None) -> Roles:
        return structs.replace(roles, positive=as_texts(chosen) if chosen else None)

    if len(labels) <= 2:
        return _one_of(labels, next(iter(events), None), stored, "Choose a value")
    return {
        "widget": st.multiselect,
        "shown": lambda _: events,
        "stored": stored,
        "options": labels,
        "placeholder": "Choose one or more",
    }


def _score(data: Dataset | None) -> dict[str, Any]:
    roles, score = current().choices.roles, data.score if data else None

    def stored(name: str | None) -> Roles:
        if name is None and score and not roles.score:  # Or it would be guessed again.
            return roles.with_use("drop", [score])
        return structs.replace(roles, score=name)

    return _one_of(_columns(data, "number"), score or roles.score, stored, "None: fit a model")


def _group(data: Dataset | None) -> dict[str, Any]:
    roles = current().choices.roles
    group = data.group if data else roles.group

    def stored(name: str | None) -> Roles:
        if name:
            split = "auto" if roles.split == "stratified" else roles.split
            return structs.replace(roles, group=name, split=split)
        if data and data.time and group:
            return structs.replace(roles.with_values("types", group, ["category"]), group=None)
        return structs.replace(roles, group=None, split="stratified")

    return _one_of(_columns(data), group, stored, "None")


def _time(data: Dataset | None) -> dict[str, Any]:
    roles = current().choices.roles

    def stored(name: str | None) -> Roles:
        unordered: SplitChoice = "group" if data and data.group else "stratified"
        return structs.replace(roles, time=name, split="auto" if name else unordered)

    names = [*_columns(data, "date", "number"), ROW_ORDER]
    return _one_of(names, data.time if data else roles.time, stored, "None")


def _today(data: Dataset | None) -> dict[str, Any]:
    session = current()
    roles, frame = session.choices.roles, session.source.table.frame
    few = session.shared.answer(
        "few values", lambda: set(frame.columns[frame.head(2_000).nunique() <= MOST_ACTIONS])
    )

    def stored(name: str | None) -> Roles:
        session.set("question.today_threshold", None)
        return structs.replace(roles, today=name, today_flags=())

    names = [name for name in _columns(data) if name in few or name == roles.today]
    return _one_of(names, roles.today, stored, "None")


def _flags(data: Dataset | None) -> dict[str, Any]:
    roles, frame = current().choices.roles, current().source.table.frame
    values = list(value_counts(frame[roles.today])) if roles.today in frame else []
    flags = data.today.flags if data and data.today else roles.today_flags
    return {
        "widget": st.multiselect,
        "shown": lambda _: [value for value in flags if value in values],
        "stored": lambda chosen: structs.replace(roles, today_flags=tuple(chosen)),
        "options": values,
        "placeholder": "Choose one or more",
    }


def _split(data: Dataset | None) -> dict[str, Any]:
    settled = data and ("time" if data.time else "group" if data.group else "stratified")
    return {
        "path": "roles.split",
        "shown": lambda split: settled if settled and split == "auto" else split,
        "options": list(SPLITS),
        "format_func": SPLITS.get,
    }


ROLES: dict[str, tuple[str, str, Callable[[Dataset | None], dict[str, Any]]]] = {
    "target": ("Outcome column", "What happened to each case: the target.", _target),
    "positive": ("The event to catch", "The positive class. It may be several values.", _positive),
    "score": (
        "Ready scores",
        "If the file already holds a model's scores, nothing is fitted.",
        _score,
    ),
    "lower_is_riskier": (
        "Lower is riskier",
        "As with a credit score.",
        lambda _: {"widget": st.checkbox, "path": "roles.lower_is_riskier"},
    ),
    "group": ("Entity", "A customer, patient or card whose rows must stay together.", _group),
    "time": ("Time", "With one, each row is scored from earlier rows only.", _time),
    "today": ("Today's decisions", "A column that says what was done with each case.", _today),
    "today_flags": ("Values that mean acting", "All others mean that nothing was done.", _flags),
    "split": ("Split", "How rows are held out, to judge the model on.", _split),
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
