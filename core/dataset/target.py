"""Which column is the outcome. A close call is a question, not a guess."""

import pandas as pd

from cutline.core.dataset import names
from cutline.core.dataset.exports import is_prediction
from cutline.core.dataset.folds import N_SPLITS
from cutline.core.dataset.outcome import class_counts
from cutline.core.errors import InputError, Remedy
from cutline.core.words import quoted

MOST_NAMED_VALUES = 12
RARE = 0.2
# A rarer last column is a side note, such as one kind of failure.
LEAST_SHARE = 0.005


def guess_target(frame: pd.DataFrame, score: str | None = None) -> str:
    """Judge by names, then by position and rarity. A model's own prediction is never taken.

    Args:
        frame: The typed table.
        score: The column of ready scores, if there is one.

    Returns:
        The outcome's column. If several are plausible, the error lists them, likeliest first.
    """
    counts = {
        str(name): list(class_counts(column).values())
        for name, column in frame.items()
        if name != score
        and column.head(1000).nunique() <= MOST_NAMED_VALUES
        and not names.says(names.PREDICTION, name)
    }
    binary = [name for name, found in counts.items() if len(found) == 2]
    if len(binary) > 1:  # Alone, a column that a score foretells perfectly is still the outcome.
        binary = [name for name in binary if not is_prediction(frame, name, score)] or binary
    binary = [name for name in binary if counts[name][1] >= N_SPLITS] or binary
    rarity = {name: counts[name][1] / sum(counts[name]) for name in binary}
    others = [name for name, found in counts.items() if len(found) not in (0, 2)]
    # A flag that is set or blank has one value, and a loan's status has several.
    others = [name for name in others if len(counts[name]) > 1 or frame[name].hasnans]
    aside = {
        score,
        *names.named(names.PREDICTION, frame.columns),
        *names.named(names.TRAIT, frame.columns),
    }
    columns = [name for name in frame.columns if name not in aside]
    plausible = _plausible(rarity, others, columns[-1] if columns else "")
    if score:
        plausible = [n for n in plausible if n.casefold() in score.casefold()][:1] or plausible
    if len(plausible) == 1:
        return plausible[0]
    choices = plausible or [*binary, *reversed(others)]
    opening = "Which column is the outcome?" if binary else "No column has exactly two values."
    ending = f"It could be {quoted(choices)}." if choices else "Name the outcome column."
    raise InputError(f"{opening} {ending}", Remedy("target", tuple(choices[:8])))


def _plausible(rarity: dict[str, float], others: list[str], last: str) -> list[str]:
    """`rarity` has the rarer value's share in each two-valued column."""
    free = sorted((n for n in rarity if not names.says(names.TRAIT, n)), key=rarity.__getitem__)
    if labels := names.named(names.LABEL, free):
        return sorted(labels, key=lambda name: names.words(name) in ("status", "result"))
    events = [n for n in names.named(names.EVENT, free) if not names.says(names.COUNT, n)]
    others = [name for name in others if not names.says(names.COUNT, name)]
    rivals = [*names.named(names.LABEL, others), *names.named(names.STATUS, others)]
    rivals += [n for n in names.named(names.EVENT, others) if not events or n == last]
    if events or rivals:
        is_last_a_rival = rarity.get(last, 0) > LEAST_SHARE and last in free
        return list(dict.fromkeys([*events, *rivals, *([last] if is_last_a_rival else [])]))
    if free[:1] == [last] and rarity[last] < RARE:
        return [last]
    if (
        len(free) == 1
        and free != [last]
        and rarity[free[0]] >= RARE
        and (others or rarity.keys() - free)
    ):
        return []  # A common yes-or-no amid other such columns may only describe the case.
    return sorted(free, key=lambda name: name != last)
