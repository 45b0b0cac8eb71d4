"""One visitor's table and choices. They survive page switches, and the address bar holds them."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec
import streamlit as st
import xxhash
from msgspec import structs

from cutline.app.state import store
from cutline.app.state.store import SharedStudy, Source, Work
from cutline.core.decision.decision import Decision
from cutline.core.decision.settings import Costs, DecisionSettings
from cutline.core.errors import InputError
from cutline.core.evaluation.evaluation import Evaluation
from cutline.core.saved import Choices, SavedStudy, StudyStore, link_exists, open_link

LONGEST_ADDRESS = 6_000


@dataclass
class Session:
    """`owner` is the signed-in user or the browser."""

    owner: str
    source: Source
    choices: Choices
    name: str
    notice: str | None = None
    id: str = field(default_factory=secrets.token_hex)
    paused: set[object] = field(default_factory=set)
    _shared: SharedStudy | None = None
    _copied: Work | None = None
    _detached: dict[str, Source] = field(default_factory=dict)

    @property
    def work(self) -> Work:
        return Work(self.source, self.choices, self.name)

    @property
    def studies(self) -> StudyStore:
        return StudyStore(self.owner)

    @property
    def has_placeholder_costs(self) -> bool:
        """In either of their forms."""
        miss, act, works = structs.astuple(store.PLACEHOLDER.costs)
        cells = Costs(miss, act, act + (1 - works) * miss)
        return self.settings.costs in (store.PLACEHOLDER.costs, cells)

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

    @property
    def recommended(self) -> Decision:
        """The decision, or flagging by expected loss where that is better."""
        decision, shared = self.decision, self.shared
        return shared.answer(
            ("recommended", self.settings), lambda: shared.study.recommended(decision)
        )

    def open(self, source: Source) -> None:
        self._replace_work(Work(source, source.choices, source.name))

    def open_saved(self, link: str) -> None:
        self.open(Source.saved(link, open_link(link)))

    def resume(self, work: Work) -> None:
        store.drop_aside(self.owner, lambda each: each == work)
        self._replace_work(work)

    def _replace_work(self, work: Work) -> None:
        if self.work.is_unsaved:
            store.put_aside(self.owner, self.work)
        self.source, self.choices, self.name = work.source, work.choices, work.name
        self.notice = None

    @property
    def may_update(self) -> bool:
        """Whether the open study is a saved one of this visitor's."""
        return self.source.is_saved and self.studies.owns(self.source.key)

    def save(self, *, as_copy: bool) -> None:
        if as_copy and self.work == self._copied:  # The second half of a double click.
            return
        source, link, name = self.source, self.source.key, self.name.strip()
        if as_copy and self.may_update and name == self.source.name:
            name = f"{name} (copy)"
        study = SavedStudy(name, self.source.table, self.choices)
        if as_copy:
            link = self.studies.add(study)
        else:
            self.studies.update(link, study, SavedStudy(source.name, source.table, source.choices))
        is_second = as_copy and source.is_saved
        self.source, self.name, self.notice = Source.saved(link, study), name, None
        self._copied = self.work if is_second else None

    def delete(self, link: str) -> bytes:
        """If that study is the open one, its table stays open, as an upload."""
        content = self.studies.delete(link)
        store.drop_aside(self.owner, lambda work: work.source.key == link)
        if self.source.key == link:
            self.detach()
        return content

    def restore(self, link: str, content: bytes) -> None:
        self.studies.restore(link, content)
        if (before := self._detached.get(self.source.key)) and before.key == link:
            self.source = before

    def detach(self, reason: str | None = None) -> None:
        """Go on with a saved study's table as with an upload, so that Save makes a new study."""
        before = self.source
        self.source = store.keep(before.table, before.choices, before.name)
        self._detached = {self.source.key: before}
        self.notice = reason and f"{reason} What you see here is a copy that is not saved."

    def notice_deletion(self) -> None:
        if self.source.is_saved and not link_exists(self.source.key):
            self.detach("That study has been deleted.")

    def get(self, path: str) -> Any:
        """A choice by its dotted path, such as "question.costs.miss"."""
        value: Any = self.choices
        for name in path.split("."):
            value = getattr(value, name)
        return value

    def set(self, path: str, value: object) -> None:
        self.choices = _replaced(self.choices, path.split("."), value)
        if path.startswith(("roles", "recipe")) and self.settings.threshold is not None:
            st.toast(
                "Your own threshold was set on other scores, so it is the recommended one again."
            )
            self.choices = _replaced(self.choices, ["question", "threshold"], None)

    def confirm(self, columns: Iterable[str]) -> None:
        """These features are known in time. No score changes, so a threshold of one's own stays."""
        roles = self.choices.roles.with_use("keep", columns)
        self.choices = structs.replace(self.choices, roles=roles)

    def address(self) -> dict[str, str]:
        address = {"study" if self.source.is_saved else "data": self.source.key}
        if self.name != self.source.name:
            address["name"] = self.name
        if self.source.is_saved and self.choices != self.source.choices:
            address["base"] = _version(self.source.choices)
        for name, value in structs.asdict(self.choices).items():
            text = msgspec.json.encode(value).decode()
            if value != getattr(self.source.choices, name) and (
                name != "scenarios" or len(text) < LONGEST_ADDRESS
            ):
                address[name] = text
        return address


def _version(choices: Choices) -> str:
    return xxhash.xxh32_hexdigest(msgspec.json.encode(choices))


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
        session.name = address.get("name", session.name)[:80]
        base = address.get("base")
        if base and base != _version(session.source.choices):
            session.detach("That study has been saved again since these changes were made to it.")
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
