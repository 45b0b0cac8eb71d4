"""The policy file. It is all plain data, so loading it runs no code from the file."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from cutline.core.deployment import migration
from cutline.core.deployment.manifest import Manifest
from cutline.core.errors import InputError
from cutline.core.files import check_format, format_mark, read_bytes, unzipped, zipped

VERSION = 2


class StoredPolicy(NamedTuple):
    """Enough to apply and monitor a policy, without the second that scikit-learn takes to load."""

    manifest: Manifest

    @classmethod
    def load(cls, source: str | Path | bytes) -> "StoredPolicy":
        return cls(decode(read_bytes(source)))


def _checksum(members: dict[str, bytes]) -> bytes:
    content = members["policy.json"] + members.get(migration.MODEL, b"")
    return hashlib.sha256(content).hexdigest().encode()


def encode(manifest: Manifest) -> bytes:
    members = {"policy.json": msgspec.json.encode(manifest)}
    return zipped(format_mark("policy", VERSION) | members | {"sha256": _checksum(members)})


def decode(content: bytes) -> Manifest:
    members = unzipped(content, "policy")
    check_format(members, "policy", VERSION)
    if "policy.json" not in members or members.get("sha256") != _checksum(members):
        raise InputError(
            "This policy was changed after it was exported, so it is not used. Export it again."
        )
    try:
        manifest = msgspec.json.decode(members["policy.json"], type=Manifest)
        if not manifest.inputs:
            manifest = migration.upgraded(manifest, members)
        if scorer := manifest.scorer:
            scorer.unmatched(np.zeros((1, len(scorer.features))))
    except InputError:
        raise
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"This policy is damaged, so export it again: {error}") from error
    return manifest
