"""Where Cutline keeps things, and how it writes them without losing what was there."""

import glob
import os
import secrets
import stat
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import IO, BinaryIO, Literal

import platformdirs

from cutline.core.errors import InputError

MAX_EXPANDED_BYTES = 4 * 2**30


def folder(kind: Literal["cache", "studies"]) -> Path:
    if home := os.environ.get("CUTLINE_HOME"):
        return Path(home) / kind
    if kind == "cache":
        return platformdirs.user_cache_path("cutline")
    return platformdirs.user_data_path("cutline") / kind


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file so that a crash or a full disk leaves the old one whole.

    As with plain writing, a link is followed, the old file's owner and permissions stay, and a
    pipe or a device is written to directly.
    """
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as stream:
                yield stream
        else:
            with _drafting(Path(os.path.realpath(path))) as stream:
                yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Could not write {path.name}: {error.strerror}.") from error


@contextmanager
def _drafting(path: Path) -> Iterator[BinaryIO]:
    """Where the system allows, the draft has no name until it is whole, so a kill leaves none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft, nameless = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part"), None
    with suppress(AttributeError, OSError):
        nameless = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    try:
        with draft.open("wb") if nameless is None else os.fdopen(nameless, "wb") as stream:
            if path.exists():
                _inherit(stream.fileno(), path.stat())
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            if nameless is not None:  # Any `src_dir_fd` selects the call that follows this link.
                os.link(f"/proc/self/fd/{nameless}", draft, src_dir_fd=nameless)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _inherit(descriptor: int, old: os.stat_result) -> None:
    with suppress(AttributeError, PermissionError):
        os.fchown(descriptor, old.st_uid, old.st_gid)
    with suppress(AttributeError, PermissionError):
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def remove(path: Path) -> None:
    """Delete a file, and any draft of it that a killed writer left."""
    try:
        for each in (path, *path.parent.glob(f".{glob.escape(path.name)}.*.part")):
            each.unlink()
    except OSError as error:
        raise InputError(f"Could not delete {path.name}: {error.strerror}.") from error


def open_bytes(source: str | Path | bytes) -> IO[bytes]:
    """A stream that can be read twice. "-" is standard input."""
    if isinstance(source, bytes):
        return BytesIO(source)
    try:
        stream = sys.stdin.buffer if source == "-" else Path(source).open("rb")  # noqa: SIM115
        if stream.seekable():
            return stream
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        with stream:
            while block := stream.read(2**20):
                check_expanded(copy.tell() + copy.write(block))
        copy.seek(0)
        return copy
    except OSError as error:
        raise InputError(f"Could not read {source}: {error.strerror}.") from error


def read_bytes(source: str | Path | bytes) -> bytes:
    with open_bytes(source) as stream:
        return stream.read()


def check_expanded(size: int) -> None:
    if size > MAX_EXPANDED_BYTES:
        raise InputError(
            f"The file unpacks to more than the limit of {MAX_EXPANDED_BYTES >> 30} GB."
        )


def zipped(members: Mapping[str, bytes]) -> bytes:
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unzipped(content: bytes, kind: str) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            check_expanded(sum(member.file_size for member in archive.infolist()))
            return {name: archive.read(name) for name in archive.namelist()}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError) as error:
        raise InputError(f"This is not a Cutline {kind}, or it is damaged.") from error


def format_mark(kind: str, version: int) -> dict[str, bytes]:
    return {"format": f"cutline-{kind} {version}".encode()}


def check_format(members: Mapping[str, bytes], kind: str, version: int) -> int:
    """The file's version. Every one up to this is read."""
    name, _, found = members.get("format", b"").decode(errors="replace").partition(" ")
    if name != f"cutline-{kind}":
        raise InputError(f"This is not a Cutline {kind}.")
    if found not in map(str, range(1, version + 1)):
        raise InputError(
            f"This {kind} has format version {found[:10]}, and this Cutline reads up to {version}. "
            "Upgrade Cutline."
        )
    return int(found)
