"""A closed list of values, each of which is known again in its other spellings."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
from propcache import cached_property

from cutline.core.arrays import Ints
from cutline.core.tables.columns import keys_of, plain_code
from cutline.core.tables.numbers import BLANKS

YES, NO = ("1", "yes", "y", "true", "t"), ("0", "no", "n", "false", "f")
# What a text was written in, and what it was then mistaken for.
MISREADINGS = [
    *product(["utf-8"], ["cp1252", "latin-1", "cp1250", "mac_roman", "ascii"]),
    *product(["cp1252"], ["utf-8", "cp1250", "cp1254", "mac_roman", "cp850"]),
    *product(["cp1250", "mac_roman", "cp850", "ascii"], ["cp1252"]),
]


class Vocabulary:
    """`keys` are as `keys_of` gives them. A spelling that would fit two of them fits neither.

    With `blanks_alike`, any word for a blank stands for the one in the list.
    """

    def __init__(self, keys: Sequence[str], *, blanks_alike: bool = True) -> None:
        self._exact = {key: code for code, key in enumerate(keys)}
        self._size = len(keys)
        self._synonyms: list[Sequence[str]] = [BLANKS] if blanks_alike else []
        if self._exact.keys() & YES and self._exact.keys() & NO:
            self._synonyms += [YES, NO]
        else:  # Alone, a letter or a digit could mean anything.
            self._synonyms += [
                w for w in (YES, NO) if any(len(k) > 1 for k in self._exact.keys() & w)
            ]

    def __contains__(self, key: str) -> bool:
        return key in self._exact

    def keys(self, texts: Sequence[str]) -> list[str]:
        """As `keys_of`, which takes long to start, and is not needed for what is in the list."""
        keys = [text.lower() for text in texts]
        if all(key in self._exact or not key for key in keys):
            return keys
        return list(keys_of(texts).to_pylist())

    def codes(self, keys: Iterable[str]) -> Ints:
        """Each one's place in the list, or the place after the last."""
        exact = self._exact
        return np.array([exact[k] if k in exact else self._respelled(k) for k in keys], np.intp)

    def _respelled(self, key: str) -> int:
        aliases = self._aliases
        # Cutline's own CSV files put an apostrophe before what a spreadsheet would run.
        for form in (
            key,
            plain_code(key.replace(",", ".")),
            unaccented(key),
            key.removeprefix("'"),
        ):
            if form in aliases:
                return aliases[form]
        return self._size

    @cached_property
    def _aliases(self) -> dict[str, int]:
        exact, meanings = self._exact, defaultdict[str, set[int]](set)
        damages = [(text, key) for key in exact for text in damaged(key)]
        spellings = keys_of([text for text, _ in damages]).to_pylist()
        pairs = [(spelling, key) for spelling, (_, key) in zip(spellings, damages, strict=True)]
        pairs += [(plain_code(key), key) for key in exact]
        for words in self._synonyms:
            meant = exact.keys() & words
            pairs += product(words, [""] if "" in meant else meant)
        for spelling, key in pairs:
            meanings[spelling].add(exact[key])
        return {text: min(codes) for text, codes in meanings.items() if len(codes) == 1} | exact


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    # Only the accents of Latin, Greek and Cyrillic letters. Other scripts' marks are vowels.
    letters = (c for c in unicodedata.normalize("NFD", text) if not "\u0300" <= c <= "\u036f")
    return unicodedata.normalize("NFC", "".join(letters))


def damaged(text: str) -> set[str]:
    """What becomes of a text's accents in the wrong encoding, where enough is left to know it."""
    if text.isascii():
        return set()
    misread = {
        cased.encode(written, "replace").decode(read, "replace")
        for cased in {text, text.title(), text.capitalize(), text.upper()}
        for written, read in MISREADINGS
    }
    legible = (each for each in misread if any(map(str.isalpha, each)))
    return {unaccented(text), *legible}
