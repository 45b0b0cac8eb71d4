"""How long jobs say where they are. A callback cancels its job by raising."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[float, str], None]


def silent(share_done: float, doing: str) -> None:
    """Report nothing."""
