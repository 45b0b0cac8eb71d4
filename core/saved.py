"""Saved studies: one file each, in a folder for each owner. docs/formats.md describes the file."""

import hashlib
import re
import secrets
import threading
import zipfile
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pyarrow as pa
from msgspec import structs

from cutline.core.dataset.migration import notes_of_version_1, roles_of_version_1
from cutline.core.decision.rule import RuleKind
from cutline.core.decision.settings import DecisionSettings, Scenario
from cutline.core.errors import InputError
from cutline.core.files import (
    check_format,
    folder,
    format_mark,
    read_bytes,
    remove,
    replacing,
    unzipped,
    zipped,
)
from cutline.core.models.cache import ScoreCache
from cutline.core.settings import ModelSettings, Reading, Roles, Settings
from cutline.core.tables.table import Table, read_stored, restored

VERSION = 2
_saving = threading.Lock()
LINK = re.compile(r"[0-9a-f]{32}")


class Choices(Settings, frozen=True):
    """Everything that a user has said about a table. No `rule` means the recommended one."""

    question: DecisionSettings
    roles: Roles = Roles()
    recipe: ModelSettings = ModelSettings()
    scenarios: tuple[Scenario, ...] = ()
    rule: RuleKind | None = None


class _About(msgspec.Struct, frozen=True):
    name: str
    table_name: str
    table_digest: str
    notes: tuple[str, ...]
    choices: Choices
    reading: Reading = Reading()


@dataclass(frozen=True, eq=False)
class SavedStudy:
    """A typed table with everything that was said about it, as one file."""

    name: str
    table: Table
    choices: Choices

    def to_bytes(self) -> bytes:
        table = self.table
        about = _About(
            self.name, table.name, table.digest, table.notes, self.choices, table.reading
        )
        members = {
            "study.json": msgspec.json.format(msgspec.json.encode(about)),
            "data.parquet": table.frame.to_parquet(index=False),
        }
        if table.written:
            members["written.parquet"] = pa.table(dict(table.written)).to_pandas().to_parquet()
        return zipped(format_mark("study", VERSION) | members)

    @classmethod
    def load(cls, source: str | Path | bytes) -> "SavedStudy":
        """Open a study from its path or its bytes."""
        members = unzipped(read_bytes(source), "study")
        version = check_format(members, "study", VERSION)
        try:
            about = msgspec.json.decode(members["study.json"], type=_About)
            table = restored(read_stored(members["data.parquet"]))
            cells = read_stored(text) if (text := members.get("written.parquet")) else pa.table({})
        except (KeyError, msgspec.MsgspecError, pa.ArrowException) as error:
            raise InputError(f"This study is damaged: {error}.") from error
        written = dict(zip(cells.column_names, cells.columns, strict=True))
        table = replace(
            table, name=about.table_name, notes=about.notes, reading=about.reading, written=written
        )
        choices = about.choices
        if version == 1:
            table = replace(
                table, notes=(*table.notes, *notes_of_version_1(choices.roles, choices.recipe))
            )
            choices = structs.replace(choices, roles=roles_of_version_1(table, choices.roles))
        return cls(about.name, table, choices)


@dataclass(frozen=True)
class Entry:
    link: str
    name: str
    table_name: str
    saved: datetime


class StudyStore:
    """One owner's studies. Anyone with a study's link can open it; only its owner can change it."""

    def __init__(self, owner: str) -> None:
        self._folder = folder("studies") / hashlib.sha256(owner.encode()).hexdigest()[:32]

    def entries(self) -> list[Entry]:
        return _entries(self._folder, "*.cutline")

    def owns(self, link: str) -> bool:
        return bool(LINK.fullmatch(link)) and (self._folder / f"{link}.cutline").exists()

    def add(self, study: SavedStudy) -> str:
        """Save a new study, whatever it is called, and return its link."""
        link = secrets.token_hex(16)
        self.restore(link, _named(study).to_bytes())
        return link

    def update(self, link: str, study: SavedStudy, opened: SavedStudy) -> None:
        """Save over a study. Its link must never come to show other data, or lose newer work."""
        content = _named(study).to_bytes()
        with _saving:
            path = _path(self._folder, "", link)
            if (about := _about(path)) is None or about.table_digest != study.table.digest:
                raise InputError("That link belongs to another table. Save a copy instead.")
            stored = SavedStudy.load(path)
            if (stored.name, stored.choices) not in [(s.name, s.choices) for s in (opened, study)]:
                raise InputError(
                    "This study was saved from another window since you opened it. Save a copy to "
                    "keep both."
                )
            self.restore(link, content)

    def delete(self, link: str) -> bytes:
        """Remove the study and the scores cached from its table. `restore` takes the result."""
        path = _path(self._folder, "", link)
        about, content = _about(path), read_bytes(path)
        remove(path)
        if about:
            ScoreCache(about.table_digest).clear()
        return content

    def restore(self, link: str, content: bytes) -> None:
        with replacing(self._folder / f"{link}.cutline") as stream:
            stream.write(content)


def _named(study: SavedStudy) -> SavedStudy:
    if not study.name.strip():
        raise InputError("Give the study a name.")
    return study


def open_link(link: str) -> SavedStudy:
    return SavedStudy.load(_path(folder("studies"), "*/", link))


def link_exists(link: str) -> bool:
    return any(folder("studies").glob(f"*/{link}.cutline"))


def every_entry() -> list[Entry]:
    """For whoever runs the server, and so can read the folder anyway."""
    return _entries(folder("studies"), "*/*.cutline")


def _path(root: Path, prefix: str, link: str) -> Path:
    path = next(root.glob(f"{prefix}{link}.cutline"), None) if LINK.fullmatch(link) else None
    if path is None:
        raise InputError("There is no saved study at this link. It may have been deleted.")
    return path


def _about(path: Path) -> _About | None:
    try:
        with zipfile.ZipFile(path) as archive:
            return msgspec.json.decode(archive.read("study.json"), type=_About)
    except Exception:  # One damaged file must not hide the others.
        return None


def _entries(root: Path, pattern: str) -> list[Entry]:
    entries = [
        Entry(
            path.stem,
            about.name if (about := _about(path)) else "(damaged)",
            about.table_name if about else "",
            datetime.fromtimestamp(path.stat().st_mtime, UTC),
        )
        for path in root.glob(pattern)
    ]
    return sorted(entries, key=lambda entry: entry.saved, reverse=True)
