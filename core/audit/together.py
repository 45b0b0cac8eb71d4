"""Columns that give the outcome away together, although none does alone."""

from itertools import permutations

import numpy as np
from scipy.special import bdtrc

from cutline.core.arrays import case_control
from cutline.core.audit.finding import Evidence, Finding
from cutline.core.dataset.dataset import Dataset
from cutline.core.dataset.predictions import Predictions
from cutline.core.evaluation.drivers import chief, drivers
from cutline.core.models.cross_validation import FittedModel
from cutline.core.tables.columns import as_numbers, kind_of
from cutline.core.words import counted, percent, quoted

SAMPLE = 10_000
MOST_COLUMNS = 60
LEAST_ROWS = 20
PURE = 0.97
FEW_FALSE_ALARMS = 0.002
QUESTION = "Are these all known before the outcome?"


def reveal_together(
    data: Dataset, model: FittedModel, predictions: Predictions, asked: set[str]
) -> Finding:
    """`asked` are the columns that another finding has a question about already."""
    finding = _one_below_another(data, asked) or _too_sure(model, predictions)
    if finding is None:
        return Finding("joint_leak", "clear", "No columns were seen to give it away together.")
    if set(finding.columns) <= set(data.roles.keep):
        message = finding.message.replace(QUESTION, "You said that they are known in time.")
        return Finding("joint_leak", "clear", message)
    return finding


def _one_below_another(data: Dataset, asked: set[str]) -> Finding | None:
    """Such as less paid than billed, or closed before it was due."""
    rows = case_control(data.labels, SAMPLE)
    labels, frame = data.labels[rows], data.frame
    names = [n for n in data.features if kind_of(frame[n]) != "category" and n not in asked]
    values = {name: as_numbers(frame[name].iloc[rows]) for name in names[:MOST_COLUMNS]}
    values = {name: each for name, each in values.items() if len(np.unique(each[:500])) > 3}
    positives, least = {n: each[labels] for n, each in values.items()}, labels.sum() / 4
    covers = {
        (low, high): cover
        for low, high in permutations(values, 2)
        if (cover := int((positives[low] < positives[high]).sum())) >= max(least, LEAST_ROWS)
        and (values[low] < values[high]).sum() * PURE <= cover
    }
    for low, high in sorted(covers, key=lambda pair: -covers[pair])[:5]:
        below = as_numbers(frame[low]) < as_numbers(frame[high])
        count, events = int(below.sum()), int((below & data.labels).sum())
        luck = bdtrc(events - 1, count, data.labels.mean()) * len(values) ** 2
        if events >= PURE * count and luck < 1e-5:
            rest = (data.positives - events) / max(data.rows - count, 1)
            shares = {f"Where '{low}' is lower": events / count, "Elsewhere": rest}
            message = (
                f"Where '{low}' is below '{high}', {events:,} of {count:,} rows are positive, "
                f"against {percent(rest)} elsewhere. {QUESTION}"
            )
            evidence = Evidence("Share of rows that are positive", shares)
            return Finding("joint_leak", "suspect", message, (low, high), evidence)
    return None


def _too_sure(model: FittedModel, predictions: Predictions) -> Finding | None:
    """Real risks shade into each other. A model that is simply sure has usually been told."""
    curve = predictions.curve
    is_pure = (curve.fp <= FEW_FALSE_ALARMS * curve.negatives) & (curve.fp <= 0.05 * curve.tp)
    sure = int(np.flatnonzero(is_pure)[-1])
    caught, alarms = curve.tp[sure], curve.fp[sure]
    if caught < max(curve.positives / 2, LEAST_ROWS):
        return None
    ranked = drivers(model, predictions)
    columns = tuple(driver.column for driver in chief(ranked, least=2))
    message = (
        f"The model picks out {caught:,.0f} of the {curve.positives:,.0f} positives with "
        f"{counted(alarms, 'false alarm')}, mainly from {quoted(columns)}. Real risks are seldom "
        f"so clear. {QUESTION}"
    )
    lost = {driver.column: driver.importance for driver in ranked[:8]}
    evidence = Evidence("Share of the model's skill lost without it", lost)
    return Finding("joint_leak", "suspect", message, columns, evidence)
