"""The one error that users are meant to read, and what can mend it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Remedy:
    """A field of `Roles` or `Reading` that can mend an error, and the values that would.

    Each front end words it in its own way: as a flag, a control or a keyword.
    """

    setting: str
    values: tuple[str | bool, ...] = ()


class InputError(ValueError):
    """The input cannot be used. The message names the cause, and `remedies` the ways out."""

    def __init__(self, message: str, *remedies: Remedy) -> None:
        super().__init__(message)
        self.remedies = remedies
        for remedy in remedies:
            keywords = [f"{remedy.setting}={value!r}" for value in remedy.values]
            self.add_note(f"Try {' or '.join(keywords) or f'{remedy.setting}=...'}")


@contextmanager
def mended_by(remedy: Remedy) -> Iterator[None]:
    """Add a remedy to the errors of code that does not know which setting it is working for."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error), *error.remedies, remedy) from None
