"""One visitor's table and choices. They survive page switches, and the address bar holds them."""

import secrets
from dataclasses import dataclass, field
from typing import Any

import msgspec
import streamlit as st
from msgspec import structs

from cutline.app.state import store
from cutline.app.state.store import SharedStudy, Source, Work
from cutline.core.decision.decision import Decision
from cutline.core.decision.rule import RuleKind
from cutline.core.decision.settings import DecisionSettings
from cutline.core.errors import InputError
from cutline.core.evaluation.evaluation import Evaluation
from cutline.core.saved import Choices, SavedStudy, StudyStore, open_link

LONGEST_ADDRESS = 6_000


@dataclass
class Session:
    """`owner` is the signed-in user or the browser; `rule` is what Deploy exports."""

    owner: str
    source: Source
    choices: Choices
    name: str
    rule: RuleKind = "threshold"
    notice: str | None = None
    id: str = field(default_factory=secrets.token_hex)
    paused: set[object] = field(default_factory=set)
    _shared: SharedStudy | None = None

    @property
    def work(self) -> Work:
        return Work(self.source, self.choices, self.name)

    @property
    def studies(self) -> StudyStore:
        return StudyStore(self.owner)

    @property
    def has_placeholder_costs(self) -> bool:
        return self.settings.costs in (store.PLACEHOLDER.costs, store.PLACEHOLDER_CELLS)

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

    def open(self, source: Source) -> None:
        self._replace_work(Work(source, source.choices, source.name))

    def open_saved(self, link: str) -> None:
        self.open(Source.saved(link, open_link(link)))

    def resume(self, work: Work) -> None:
        store.drop_aside(self.owner, work.source.key)
        self._replace_work(work)

    def _replace_work(self, work: Work) -> None:
        if self.work.is_unsaved:
            store.put_aside(self.owner, self.work)
        self.source, self.choices, self.name = work.source, work.choices, work.name
        self.rule, self.notice = "threshold", None

    @property
    def may_update(self) -> bool:
        """Whether the open study is a saved one of this visitor's."""
        return self.source.is_saved and self.studies.owns(self.source.key)

    def save(self, *, as_copy: bool) -> None:
        link, name = self.source.key, self.name.strip()
        if as_copy and self.may_update and name == self.source.name:
            name = f"{name} (copy)"
        study = SavedStudy(name, self.source.table, self.choices)
        if as_copy:
            link = self.studies.add(study)
        else:
            self.studies.update(link, study, self.source.choices)
        self.source, self.name = Source.saved(link, study), name

    def delete(self, link: str) -> bytes:
        """If that study is the open one, its table stays open, as an upload."""
        content = self.studies.delete(link)
        store.drop_aside(self.owner, link)
        if self.source.key == link:
            self.source = store.keep(self.source.table, self.source.choices, self.name)
        return content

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
        address = {"study" if self.source.is_saved else "data": self.source.key}
        if self.rule != "threshold":
            address["rule"] = self.rule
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


def begin(owner: str) -> Session:
    """This visitor's session, which on the first run is restored from the address."""
    if "session" not in st.session_state:
        st.session_state.session = _from_address(owner, st.query_params.to_dict())
    return current()


def current() -> Session:
    session: Session = st.session_state.session
    return session


def _from_address(owner: str, address: dict[str, str]) -> Session:
    first = store.first_source()
    session = Session(owner, first, first.choices, first.name)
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
        if address.get("rule") == "expected_loss":
            session.rule = "expected_loss"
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
