"""Where Cutline keeps things, and how it writes them without losing what was there."""

import os
import secrets
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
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
    """Write beside `path` and rename, so that a crash or a full disk leaves the old file whole."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Could not write {path.name}: {error.strerror}.") from error


def open_bytes(source: str | Path | bytes) -> IO[bytes]:
    try:
        return BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")
    except OSError as error:
        raise InputError(f"Could not read {error.filename}: {error.strerror}.") from error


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


def check_format(members: Mapping[str, bytes], kind: str, version: int) -> None:
    name, _, found = members.get("format", b"").decode(errors="replace").partition(" ")
    if name != f"cutline-{kind}":
        raise InputError(f"This is not a Cutline {kind}.")
    if found != str(version):
        raise InputError(
            f"This {kind} has format version {found[:10]}, and this Cutline reads {version}. "
            "Upgrade Cutline."
        )
