"""Read numbers as people write them: 1,234.5, 1.234,5, $12, 12%, (12), 12 kg."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutline.core.arrays import Floats
from cutline.core.settings import DecimalMark

BLANKS = [
    *("", "?", "-", "--", ".", "\u2013", "\u2014", "\\n", "<na>", "nat"),
    *("na", "n/a", "n.a.", "nan", "null", "none", "missing", "unknown"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    *("inf", "-inf", "+inf", "infinity", "-infinity", "\u221e"),
]
# Beyond this a number is a stand-in for infinity, and its square would overflow.
LARGEST = 1e100
_EMPTY, _NULL = pa.scalar(""), pa.scalar(None, pa.string())
_CURRENCY = (
    r"(?:[a-z]{0,2}\p{Sc}|usd|eur|gbp|chf|jpy|inr|cad|aud|sek|nok|dkk|pln|(?:kr|rs|rp|rm|zł)\.?)"
)
# Close enough to \pL, which takes milliseconds to compile, and that for every call.
_LETTERS = r"a-z°\x{df}-\x{1fff}\x{3040}-\x{d7ff}"
_PARTS = (
    rf"^(?P<before>[(+-]{{0,2}}) ?(?P<currency>{_CURRENCY}?) ?(?P<between>[(-]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:e[+-]?\d+)?)(?P<after>-?) ?"
    rf"(?P<unit>(?:%|(?:k|mn?|bn)? ?\p{{Sc}}|[{_LETTERS}][{_LETTERS}/.]{{0,9}})?)\)?$"
)
# An accountant's zero.
_DASH = rf"^(?:({_CURRENCY}) ?[-\x{{2013}}]|[-\x{{2013}}] ?({_CURRENCY}))$"
EXPONENTS = {"k": 3, "m": 6, "mm": 6, "mn": 6, "b": 9, "bn": 9}
# 5 k may be kelvins, 5mm a length, and 84031m a code. Multiples are like 5k, or are money.
_MULTIPLE = rf"^[(+-]?\d{{1,3}}([.,]\d+)?(k|mn?|bn)\)?$|\p{{Sc}}|^[(+-]?{_CURRENCY}"
_SUFFIX = rf"^({'|'.join(EXPONENTS)})( ?\p{{Sc}})?$"
_VALID: dict[DecimalMark, str] = {
    ".": r"^(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?(?:e[+-]?\d+)?$",
    ",": r"^(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?(?:e[+-]?\d+)?$",
}


def tidy(text: pa.Array) -> pa.Array:
    """Lower case, trimmed, with full-width digits and odd spaces made plain."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(text.fill_null(""), "NFKC")))
    return pc.replace_substring(pc.replace_substring(text, "\u2212", "-"), "\u2019", "'")


def is_blank(text: pa.Array) -> pa.Array:
    return pc.is_in(text, pa.array(BLANKS))


def finite(values: pa.Array) -> Floats:
    numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if numbers.min(initial=0) > -LARGEST and numbers.max(initial=0) < LARGEST:
        return np.array(numbers)
    return np.where(np.abs(numbers) < LARGEST, numbers, np.nan)


def without_empty(text: pa.Array) -> pa.Array:
    is_empty = pc.equal(text, _EMPTY)
    return pc.if_else(is_empty, _NULL, text) if is_empty.true_count else text


def plain(text: pa.Array) -> Floats | None:
    """The quick way, for a column that a program wrote. None when it needs a closer look."""
    try:
        # A cast that fails is slow, so a long column's first cells go ahead.
        if len(text) > 5_000 and plain(text.slice(0, 100)) is None:
            return None
        return finite(without_empty(text))
    except pa.ArrowInvalid:
        return None


@dataclass(frozen=True)
class Spelling:
    """What a sample of a column shows about its numbers."""

    share: float
    unit: str
    marks: frozenset[DecimalMark]
    depends_on_mark: str | None

    @classmethod
    def of(cls, sample: pa.Array) -> "Spelling":
        """`marks` are the decimal marks that read the most cells of a tidy, non-blank sample."""
        if len(sample) and plain(sample) is not None:
            if not pc.any(pc.match_substring(sample, ".")).as_py():
                return cls(1.0, "", frozenset(_VALID), None)
            if pc.any(pc.match_substring_regex(sample, r"\.(\d\d?|\d{4,})$")).as_py():
                return cls(1.0, "", frozenset(["."]), None)
        unit = _usual_unit(sample)
        read = {mark: parse(sample, mark, unit).values for mark in _VALID}
        counts = {mark: int(np.isfinite(values).sum()) for mark, values in read.items()}
        most = max(counts.values())
        differs = np.flatnonzero(np.abs(read["."] - read[","]) > 0)
        return cls(
            share=most / max(len(sample), 1),
            unit=unit,
            marks=frozenset(mark for mark, count in counts.items() if count == most),
            depends_on_mark=sample[differs[0]].as_py() if len(differs) else None,
        )


@dataclass(frozen=True, eq=False)
class _Parts:
    """Each cell taken apart. `units` holds its currency too, and `exponents` what k or m meant."""

    signs: pa.Array
    digits: pa.Array
    units: pa.Array
    exponents: pa.Array

    @classmethod
    def of(cls, text: pa.Array) -> "_Parts":
        parts = pc.extract_regex(pc.replace_substring_regex(text, _DASH, r"\1\2 0"), _PARTS)
        before, currency, between, digits, after, suffix = (
            pc.struct_field(parts, place).fill_null("") for place in range(6)
        )
        # Shifting the exponent gives exactly the number that the digits would give written out.
        exponents = pc.if_else(pc.equal(suffix, "%"), "e-2", "")
        if pc.any(pc.match_substring_regex(suffix.unique(), _SUFFIX)).as_py():
            is_multiple = pc.match_substring_regex(text, _MULTIPLE)
            letters = pc.if_else(
                is_multiple, pc.replace_substring_regex(suffix, _SUFFIX, r"\1"), ""
            )
            shifts = pa.array([f"e{power}" for power in EXPONENTS.values()])
            exponents = pc.coalesce(
                shifts.take(pc.index_in(letters, pa.array(EXPONENTS))), exponents
            )
            suffix = pc.if_else(
                is_multiple, pc.replace_substring_regex(suffix, _SUFFIX, r"\2"), suffix
            )
        units = pc.utf8_trim_whitespace(pc.binary_join_element_wise(currency, suffix, ""))
        return cls(
            pc.binary_join_element_wise(before, between, after, ""), digits, units, exponents
        )


def _usual_unit(sample: pa.Array) -> str:
    """A rare suffix is part of a code, as in 536379C; a rare currency sign is only a habit."""
    parts = _Parts.of(sample)
    counts = Counter(parts.units.filter(pc.not_equal(parts.digits, "")).to_pylist())
    bare = counts.pop("", 0)
    usual, count = counts.most_common(1)[0] if counts else ("", 0)
    return str(usual) if count >= bare or not usual.isalpha() else ""


@dataclass(frozen=True, eq=False)
class Numbers:
    """The values, with how many of them were percentages, and how many multiples such as 77k."""

    values: Floats
    percentages: int = 0
    multiples: int = 0


def parse(text: pa.Array, decimal: DecimalMark, unit: str) -> Numbers:
    """The numbers in tidy text; NaN where a cell is not one, or has another unit.

    A column with no unit may still have a currency or percent sign here and there.
    """
    parts = _Parts.of(text)
    digits, units = parts.digits, parts.units
    valid = pc.and_(pc.match_substring_regex(digits, _VALID[decimal]), pc.not_equal(digits, ""))
    if unit:
        valid = pc.and_(valid, pc.is_in(units, pa.array(["", unit])))
    else:
        valid = pc.and_(valid, pc.match_substring_regex(units, r"^([a-z]{0,2}\p{Sc}|%|)$"))
    digits = pc.replace_substring_regex(digits, "[,' ]" if decimal == "." else "[.' ]", "")
    digits = pc.replace_substring(digits, ",", ".")
    exponents = pc.if_else(pc.match_substring(digits, "e"), "", parts.exponents)
    values = finite(pc.if_else(valid, pc.binary_join_element_wise(digits, exponents, ""), None))
    negative = pc.match_substring_regex(parts.signs, "[(-]").to_numpy(zero_copy_only=False)
    shifted = exponents.filter(pc.and_(valid, pc.not_equal(exponents, "")))
    percentages = pc.sum(pc.equal(shifted, "e-2")).as_py() or 0
    return Numbers(np.where(negative, -values, values), percentages, len(shifted) - percentages)


@lru_cache(256)
def listed(values: tuple[str, ...]) -> Floats:
    """Numbers as a user names them."""
    return parse(tidy(pa.array(values, pa.string())), ".", "").values
