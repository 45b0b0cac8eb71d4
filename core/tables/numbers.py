"""Read numbers as people write them: 1,234.5, 1.234,5, $12, 12%, (12), 12 kg."""

from collections import Counter
from dataclasses import dataclass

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
_CURRENCY = r"(?:[a-z]{0,2}\p{Sc}|usd|eur|gbp|chf|jpy|inr|cad|aud|sek|nok|dkk|pln|kr\.?) ?"
_PARTS = (
    rf"^(?P<open>\(?)(?P<sign>[+-]?)(?P<currency>(?:{_CURRENCY})?)(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:e[+-]?\d+)?) ?"
    r"(?P<unit>(?:%|\p{Sc}|[a-zμ°][a-z/°.]{0,9})?)\)?$"
)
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
    return np.where(np.abs(numbers) < LARGEST, numbers, np.nan)


def plain(text: pa.Array) -> Floats | None:
    """The quick way, for a column that a program wrote. None when it needs a closer look."""
    try:
        text.slice(0, 100).filter(pc.not_equal(text.slice(0, 100), "")).cast(pa.float64())
        return finite(pc.if_else(pc.equal(text, ""), None, text))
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
        read = {mark: parse(sample, mark, unit) for mark in _VALID}
        counts = {mark: int(np.isfinite(values).sum()) for mark, values in read.items()}
        most = max(counts.values())
        differs = np.flatnonzero(np.abs(read["."] - read[","]) > 0)
        return cls(
            share=most / max(len(sample), 1),
            unit=unit,
            marks=frozenset(mark for mark, count in counts.items() if count == most),
            depends_on_mark=sample[differs[0]].as_py() if len(differs) else None,
        )


def _parts(text: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """Each cell's signs, its digits, and its currency or unit."""
    parts = pc.extract_regex(text, _PARTS)
    opened, sign, currency, late_sign, digits, unit = (
        pc.struct_field(parts, place).fill_null("") for place in range(6)
    )
    units = pc.utf8_trim_whitespace(pc.binary_join_element_wise(currency, unit, ""))
    return pc.binary_join_element_wise(opened, sign, late_sign, ""), digits, units


def _usual_unit(sample: pa.Array) -> str:
    """A rare suffix is part of a code, as in 536379C; a rare currency sign is only a habit."""
    _, digits, units = _parts(sample)
    counts = Counter(units.filter(pc.not_equal(digits, "")).to_pylist())
    bare = counts.pop("", 0)
    usual, count = counts.most_common(1)[0] if counts else ("", 0)
    return str(usual) if count >= bare or not usual.isalpha() else ""


def parse(text: pa.Array, decimal: DecimalMark, unit: str) -> Floats:
    """The numbers in tidy text; NaN where a cell is not one, or has another unit.

    A column with no unit may still have a currency or percent sign here and there.
    """
    signs, digits, units = _parts(text)
    valid = pc.and_(pc.match_substring_regex(digits, _VALID[decimal]), pc.not_equal(digits, ""))
    if unit:
        valid = pc.and_(valid, pc.is_in(units, pa.array(["", unit])))
    else:
        valid = pc.and_(valid, pc.match_substring_regex(units, r"^([a-z]{0,2}\p{Sc}|%|)$"))
    digits = pc.replace_substring_regex(digits, "[,' ]" if decimal == "." else "[.' ]", "")
    digits = pc.replace_substring(digits, ",", ".")
    # Shifting the exponent gives exactly the number that the same digits give without the sign.
    percent = pc.and_(pc.ends_with(units, "%"), pc.invert(pc.match_substring(digits, "e")))
    digits = pc.binary_join_element_wise(digits, pc.if_else(percent, "e-2", ""), "")
    values = finite(pc.if_else(valid, digits, None))
    negative = pc.match_substring_regex(signs, "[(-]").to_numpy(zero_copy_only=False)
    return np.where(negative, -values, values)
