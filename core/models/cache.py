"""Scores on disk. An entry that is missing, damaged or unwritable only costs a refit."""

from contextlib import suppress
from functools import cache
from importlib.metadata import version
from io import BytesIO
from pathlib import Path

import diskcache
import numpy as np
import xxhash

from cutline.core.arrays import Array
from cutline.core.files import folder

MAX_BYTES = 2 * 2**30
LIBRARIES = ("numpy", "scipy", "scikit-learn", "imbalanced-learn", "faiss-cpu")


@cache
def _code_version() -> str:
    """The libraries' versions and the source that makes scores, so that an upgrade refits."""
    digest, here = xxhash.xxh3_128(repr(list(map(version, LIBRARIES))).encode()), Path(__file__)
    for source in sorted([*here.parent.glob("*.py"), here.parents[1] / "dataset" / "folds.py"]):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def _opened() -> diskcache.Cache:
    """Every entry gets its own file, so that evicting it leaves nothing in the index."""
    return diskcache.Cache(
        folder("cache"),
        size_limit=MAX_BYTES,
        eviction_policy="least-recently-used",
        disk_min_file_size=0,
    )


class ScoreCache:
    """The entries made from one table. They are NumPy archives: checksummed, and never pickled."""

    def __init__(self, table_digest: str) -> None:
        self._tag = table_digest

    def _key(self, key: object) -> str:
        return xxhash.xxh3_128_hexdigest(repr((_code_version(), self._tag, key)).encode())

    def get(self, key: object) -> dict[str, Array] | None:
        with suppress(Exception), _opened() as store:  # Damage can surface as almost any error.
            return dict(np.load(BytesIO(store[self._key(key)]), allow_pickle=False))
        return None

    def put(self, key: object, arrays: dict[str, Array]) -> None:
        np.savez(content := BytesIO(), allow_pickle=False, **arrays)
        with suppress(Exception), _opened() as store:
            store.set(self._key(key), content.getvalue(), tag=self._tag)

    def clear(self) -> None:
        with suppress(Exception), _opened() as store:
            store.evict(self._tag)
