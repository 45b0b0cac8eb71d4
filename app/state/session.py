"""One visitor's table and choices. They survive page switches, and the address bar holds them."""

import secrets
from dataclasses import dataclass, field
from typing import Any

import msgspec
import streamlit as st
from msgspec import structs

from cutline.app.state import store
from cutline.app.state.store import SharedStudy, Source
from cutline.core.decision.decision import Decision
from cutline.core.decision.settings import DecisionSettings
from cutline.core.errors import InputError
from cutline.core.evaluation.evaluation import Evaluation
from cutline.core.saved import Choices, open_link

LONGEST_ADDRESS = 6_000


@dataclass
class Session:
    source: Source
    choices: Choices
    study_link: str | None = None
    notice: str | None = None
    id: str = field(default_factory=secrets.token_hex)
    paused: set[object] = field(default_factory=set)
    _shared: SharedStudy | None = None

    @property
    def settings(self) -> DecisionSettings:
        return self.choices.question

    @property
    def shared(self) -> SharedStudy:
        shared = store.shared(self.source.table, self.choices.roles, self.choices.recipe)
        if self._shared is not shared:
            if self._shared:
                self._shared.leave(self.id)
            self._shared, self.paused = shared, set()
        return shared

    @property
    def evaluation(self) -> Evaluation:
        return self.shared.study.evaluation(self.settings.base_rate)

    @property
    def decision(self) -> Decision:
        return self.shared.answer(self.settings, lambda: self.shared.study.decide(self.settings))

    def open(self, source: Source, study_link: str | None = None) -> None:
        self.source, self.choices, self.study_link, self.notice = (
            source,
            source.choices,
            study_link,
            None,
        )

    def open_saved(self, link: str) -> None:
        saved = open_link(link)
        self.open(store.keep(saved.table, saved.choices), link)

    def get(self, path: str) -> Any:
        """A choice by its dotted path, such as "question.costs.miss"."""
        value: Any = self.choices
        for name in path.split("."):
            value = getattr(value, name)
        return value

    def set(self, path: str, value: object) -> None:
        self.choices = _replaced(self.choices, path.split("."), value)
        if path.startswith(("roles", "recipe")):  # A threshold belongs to the scores it was set on.
            self.choices = _replaced(self.choices, ["question", "threshold"], None)

    def address(self) -> dict[str, str]:
        address = {"study": self.study_link} if self.study_link else {"data": self.source.key}
        for name, value in structs.asdict(self.choices).items():
            text = msgspec.json.encode(value).decode()
            if value != getattr(self.source.choices, name) and (
                name != "scenarios" or len(text) < LONGEST_ADDRESS
            ):
                address[name] = text
        return address


def _replaced(settings: Any, path: list[str], value: object) -> Any:
    name, *rest = path
    return structs.replace(
        settings, **{name: _replaced(getattr(settings, name), rest, value) if rest else value}
    )


def current() -> Session:
    if "session" not in st.session_state:
        st.session_state.session = _from_address(st.query_params.to_dict())
    session: Session = st.session_state.session
    return session


def _from_address(address: dict[str, str]) -> Session:
    first = store.first_source()
    session = Session(first, first.choices)
    try:
        if "study" in address:
            session.open_saved(address["study"])
        elif "data" in address:
            if (source := store.find(address["data"])) is None:
                raise InputError(
                    "That upload is no longer on the server. Upload it again, and save it as a "
                    "study to keep it."
                )
            session.open(source)
        for part in structs.fields(Choices):
            if part.name in address:
                value = msgspec.json.decode(address[part.name], type=part.type)
                session.choices = structs.replace(session.choices, **{part.name: value})
    except InputError as error:
        session.notice = f"{error} What follows is {first.table.name} instead."
    except msgspec.MsgspecError:
        session.notice = "Part of this link is damaged, so its settings could not all be restored."
    return session


def write_address() -> None:
    kept = {name: value for name, value in st.query_params.items() if name == "lesson"}
    if (address := current().address() | kept) != st.query_params.to_dict():
        st.query_params.from_dict(address)
