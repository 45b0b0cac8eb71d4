"""The same threshold seen by segment, so that an unfair or failing one shows."""

import numpy as np
import pandas as pd

from cutline.core.decision.decision import Decision
from cutline.core.decision.uncertainty import mean, share
from cutline.core.tables.columns import Column, key_of, kind_of

MOST_SEGMENTS = 15
FEW_NUMBERS = 12


def segment_columns(frame: pd.DataFrame) -> list[str]:
    head = frame.head(5_000)
    most = {"category": len(head) // 5, "number": FEW_NUMBERS, "date": 0}
    return [
        str(name) for name, column in head.items() if 2 <= column.nunique() <= most[kind_of(column)]
    ]


def by_segment(decision: Decision, column: Column) -> pd.DataFrame:
    """Counted on the rows as they are, at their own base rate. Small segments are pooled."""
    ranking = decision.problem.ranking
    labels, groups = ranking.labels, ranking.split.groups
    flags = ranking.flags(decision.index)
    costs = decision.problem.prices.charged(labels, flags)
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    largest = np.argsort(-np.bincount(codes), kind="stable")[:MOST_SEGMENTS]
    name = key_of if kind_of(column) == "number" else str
    members = [
        ("(blank)" if pd.isna(levels[code]) else name(levels[code]), codes == code)
        for code in largest
    ]
    if len(levels) > MOST_SEGMENTS:
        members.append(("(all others)", ~np.isin(codes, largest)))
    rows = []
    for segment, inside in members:
        row: dict[str, object] = {
            "segment": segment,
            "rows": int(inside.sum()),
            "positives": int(labels[inside].sum()),
        }
        for title, found in {
            "flag_rate": share(flags, inside, groups),
            "recall": share(flags, inside & labels, groups),
            "precision": share(labels, inside & flags, groups),
            "cost_per_case": mean(costs[inside], None if groups is None else groups[inside]),
        }.items():
            bounds = vars(found).values() if found else [np.nan] * 3
            row |= dict(zip((title, f"{title}_low", f"{title}_high"), bounds, strict=True))
        rows.append(row)
    return pd.DataFrame(rows)
