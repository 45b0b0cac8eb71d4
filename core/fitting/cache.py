"""Scores on disk. An entry that is missing, damaged or unwritable only costs a refit."""

import shutil
import zipfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import xxhash

from cutline.core.arrays import Array
from cutline.core.errors import InputError
from cutline.core.files import folder, replacing

MAX_BYTES = 2 * 2**30
LIBRARIES = ("numpy", "scipy", "scikit-learn", "imbalanced-learn", "faiss-cpu")


@cache
def _code_version() -> str:
    """The libraries' versions and this package's own source, so that an upgrade refits."""
    digest = xxhash.xxh3_128(repr([version(name) for name in LIBRARIES]).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


class Cache:
    """The entries made from one table, so that deleting a study can remove them."""

    def __init__(self, table_digest: str) -> None:
        self._folder = folder("cache") / table_digest

    def _path(self, key: object) -> Path:
        return (
            self._folder / f"{xxhash.xxh3_128_hexdigest(repr((_code_version(), key)).encode())}.npz"
        )

    def get(self, key: object) -> dict[str, Array] | None:
        path = self._path(key)
        try:
            with zipfile.ZipFile(path) as archive:  # Reading a member whole checks its CRC.
                if archive.testzip() is not None:
                    return None
            with np.load(path, allow_pickle=False) as entry:
                arrays = dict(entry)
        except Exception:  # Damage can surface as almost any error.
            return None
        with suppress(OSError):
            path.touch()
        return arrays if str(arrays.pop("key", "")) == path.stem else None

    def put(self, key: object, arrays: dict[str, Array]) -> None:
        path = self._path(key)
        with suppress(InputError, OSError):
            with replacing(path) as stream:
                np.savez(stream, allow_pickle=False, key=path.stem, **arrays)
            self._trim()

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _trim(self) -> None:
        entries = [(path.stat(), path) for path in self._folder.parent.glob("*/*.npz*")]
        room = MAX_BYTES
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            room -= status.st_size
            if room < 0:
                path.unlink(missing_ok=True)
