"""What is done today: a column of past decisions, and the outcomes that those decisions hide."""

from dataclasses import dataclass

import numpy as np
from scipy.special import pdtr

from cutline.core.arrays import Bools, Ints
from cutline.core.dataset import names
from cutline.core.errors import InputError, Remedy
from cutline.core.tables.columns import Column, key_of
from cutline.core.tables.values import has_value, value_counts
from cutline.core.tables.vocabulary import NO, YES
from cutline.core.words import either, quoted

MOST_ACTIONS = 8
LET_THROUGH = {
    *NO,
    *("approve", "approved", "accept", "accepted", "allow", "allowed", "pass", "passed"),
    *("none", "no action", "nothing", "ok", "clear", "cleared", "ignore", "not flagged"),
}
CHANCE = 0.01


@dataclass(frozen=True)
class TodayColumn:
    """`flags` are its values that mean acting. `hidden` counts such cases that have no outcome."""

    name: str
    flags: tuple[str, ...]
    hidden: int = 0


def flag_values(column: Column, named: tuple[str, ...]) -> tuple[str, ...]:
    """Those that were named, or else all but a word for letting a case through, and blanks."""
    values = list(value_counts(column))
    if not values or len(values) > MOST_ACTIONS:
        raise InputError(
            f"Today's decisions must be a few actions or a yes and no, but '{column.name}' has "
            f"{'no value' if not values else 'many values'}. For a score, give today's threshold.",
            Remedy("today"),
        )
    if absent := [value for value in named if not has_value(column, [value]).any()]:
        raise InputError(
            f"'{column.name}' is never {either(absent)}. It has {quoted(values)}.",
            Remedy("today_flags"),
        )
    acting = tuple(value for value in values if key_of(value) not in LET_THROUGH)
    keys = set(map(key_of, values))
    if keys <= {*YES, *NO} and names.says(names.LETS_THROUGH, column.name):  # Such as "approved"
        acting = tuple(value for value in values if key_of(value) in NO)
    is_graded = len(keys) > 2 and all(key.isdigit() for key in keys)
    is_clear = keys & LET_THROUGH or keys <= set(YES) or (len(values) == 1 and column.hasnans)
    if not named and (is_graded or not is_clear):
        raise InputError(
            f"'{column.name}' has {quoted(values)}. Say which of them mean acting on a case.",
            Remedy("today_flags", tuple(values)),
        )
    return named or acting


def hidden_outcomes(column: Column, flags: tuple[str, ...], labels: Bools, known: Bools) -> Bools:
    """The rows whose outcome today's action has kept from being seen, as a declined loan's is.

    That shows as an action after which most outcomes are blank, or the event hardly happens.
    """
    hidden, passed = np.zeros(len(labels), dtype=bool), ~has_value(column, flags)
    if not (passed & known).any():
        return hidden
    rate, usually_known = labels[passed & known].mean(), known[passed].mean()
    for rows in (has_value(column, [flag]) for flag in flags):
        events, expected = labels[rows].sum(), rate * np.sum(rows & known)
        if events <= expected / 4 and pdtr(events, expected) < CHANCE:
            hidden |= rows
        elif rows.any() and known[rows].mean() < usually_known / 2:
            hidden |= rows & ~known
    return hidden


def todays_actions(column: Column, flags: tuple[str, ...], actions: tuple[str, ...]) -> Ints:
    """Each row's place in `actions`, by name. A plain flag is taken for the last action."""
    places, taken = (
        {key_of(name): place for place, name in enumerate(actions)},
        np.zeros(len(column), np.int8),
    )
    for flag in flags:
        # "Reviewed" and "declined" are the actions too.
        place = next((at for name, at in places.items() if key_of(flag).startswith(name)), None)
        if place is None and len(actions) > 2 and key_of(flag) not in YES:
            raise InputError(
                f"Today '{column.name}' has '{flag}', which is none of the actions "
                f"{quoted(actions[1:])}. Give an action of that name, with its costs."
            )
        taken[has_value(column, [flag])] = place or len(actions) - 1
    return taken
