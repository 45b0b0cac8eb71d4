"""Whether what a column's reader met is too far from the study to be scored.

A few blanks or new values are normal, and a batch of one row is too short to prove much.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from cutline.core.deployment.readers import CategoryReader, DateReader, NumberReader, Reader
from cutline.core.errors import Remedy
from cutline.core.words import counted, either, number, percent, quoted

# The share of cells by which blanks or unknown values may grow, and the chance that is ruled out.
TOLERANCE, CHANCE = 0.2, 1e-4
MOSTLY, HARDLY, FAR_APART = 0.6, 0.05, 30
TITLES = {".": "a decimal point", ",": "a decimal comma"}
TITLES |= {"day-first": "the day first", "month-first": "the month first"}


@dataclass(frozen=True)
class Breach:
    columns: tuple[str, ...]
    message: str
    remedy: Remedy | None = None


def breach_of(reader: Reader) -> Breach | None:
    name = reader.input.name
    if doubt := _doubt(reader):
        return doubt
    said = next(_misfits(reader), None)
    return Breach((name,), f"'{name}' {said}.") if said else None


def _doubt(reader: Reader) -> Breach | None:
    """Cells with two readings were given one that the rest of their column speaks against."""
    for given, count in reader.guessed.items():
        against = [
            other
            for other, shown in reader.shown.items()
            if other != given and shown > HARDLY * count
        ]
        if not count or reader.shown[given] or not (against or given not in TITLES):
            continue
        name, example = (
            reader.input.name,
            quoted(reader.examples["ambiguous"], 1).partition(" and ")[0],
        )
        remedy = Remedy("decimal", (".", ","))
        if isinstance(reader, DateReader):
            remedy = Remedy("dates", ("day-first", "month-first"))
        if given not in TITLES:
            message = (
                f"The dates in '{name}', such as {example}, could have the day or the month first."
            )
        else:
            message = (
                f"In '{name}' the policy would read {example} with {TITLES[given]}, but other "
                f"cells have {TITLES[against[0]]}."
            )
        return Breach((name,), message, remedy)
    return None


def _has_grown(count: int, rows: int, before: float) -> bool:
    """By more than the tolerance, or where little room was left, by four fifths of that."""
    tolerated = min(before + TOLERANCE, 1 - (1 - before) / 5)
    return count > tolerated * rows and _is_beyond_chance(count, rows, (before + tolerated) / 2)


def _is_beyond_chance(count: int, rows: int, share: float) -> bool:
    return bool(bdtrc(count - 1, rows, share) < CHANCE)


def _is_mostly(count: int, rows: int) -> bool:
    """Of something that at most a tenth of the study's rows were."""
    return count > MOSTLY * rows and _is_beyond_chance(count, rows, 0.15)


def _misfits(reader: Reader) -> Iterator[str]:
    known, counts, rows = reader.input, reader.counts, reader.counts["rows"]

    def versus(what: str, before: float, among: int = rows) -> str:
        return (
            f"{counts[what]:,} of {counted(among, 'row')}, against {percent(before)} in the study"
        )

    # A code for "no record" that most of the study had is the usual value, and no fault of a feed.
    is_blank = _has_grown(
        counts["blank"] - counts["listed"] * (known.blank > 0.5), rows, known.blank
    )
    # Words among numbers are read as blank, which a study that had no blanks never met.
    is_garbled = not known.blank and 2 * counts["unreadable"] > rows
    if is_garbled or (is_blank and 2 * counts["unreadable"] > counts["blank"]):
        kinds = "the outcome's values" if known.kind == "category" else f"{known.kind}s"
        yield (
            f"should hold {kinds}{f' in {known.unit}' if known.unit else ''}, but in "
            f"{counts['unreadable']:,} of {counted(rows, 'row')} has cells such as "
            f"{_shortened(reader.examples['unreadable'])}"
        )
    if is_blank:
        codes = f", or {either(known.missing)} for no record," if counts["listed"] else ""
        yield f"is blank{codes} in {versus('blank', known.blank)}"
    if isinstance(reader, CategoryReader) and _has_grown(counts["unknown"], rows, known.unknown):
        yield (
            f"has values that the policy does not know in {versus('unknown', known.unknown)}. It "
            f"expected {quoted(filter(None, reader.levels), 6) or 'blanks'}, and got "
            f"{_shortened(reader.examples['unknown'])}"
        )
    dated = rows - counts["blank"]
    if known.midnight is not None and _has_grown(counts["midnight"], dated, known.midnight):
        yield f"has no time of day in {versus('midnight', known.midnight, dated)}"
    if known.has_zone is False and 2 * counts["zoned"] > dated:
        yield "has a time zone, and the study's times had none, so the hours would not match"
    if isinstance(reader, NumberReader):
        yield from _other_scales(reader)


def _other_scales(reader: NumberReader) -> Iterator[str]:
    known, counts, sized = reader.input, reader.counts, reader.counts["sized"]
    seen = f"from {number(reader.least)} to {number(reader.most)}"
    if known.is_probability and (reader.most > 1.01 or reader.least < -0.01):
        yield f"is on another scale: it runs {seen}, and the policy expected 0 to 1"
    if not (known.sizes and sized):
        return
    # A batch of only the larger or smaller cases is still on the study's scale.
    is_larger = _is_mostly(counts["large"], sized) and counts["above largest"] > HARDLY * sized
    is_smaller = _is_mostly(counts["small"], sized) and counts["above typical"] < HARDLY * sized
    lost_its_sign = known.unit == "%" and 2 * counts["far"] > sized
    typical, expected = np.exp(reader.log_sum / sized), known.sizes.typical
    if (
        sized >= 30
    ):  # Values that span many powers of ten overlap, even at a hundred times the size.
        is_larger |= typical > FAR_APART * expected and counts["above largest"] > 0.005 * sized
        is_smaller |= typical < expected / FAR_APART and counts["above typical"] < 0.15 * sized
    if is_larger or is_smaller or lost_its_sign:
        shown = percent if known.unit == "%" else number
        yield (
            f"is on another scale: its values are typically about {number(typical)} and run "
            f"{seen}, and the policy expected about {shown(expected)}"
        )
    if known.negative is not None:
        for count, before, sign in (
            (counts["negative"], known.negative, "negative"),
            (sized - counts["negative"], 1 - known.negative, "positive"),
        ):
            if before < HARDLY and _is_mostly(count, sized):
                yield (
                    f"has changed its sign: {percent(count / sized)} of its values are {sign}, "
                    f"against {percent(before)} in the study"
                )


def _shortened(cells: list[str]) -> str:
    return quoted(cell[:30] for cell in cells)
