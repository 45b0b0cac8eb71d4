"""The same threshold seen by segment, so that an unfair or failing one shows."""

from dataclasses import astuple

import numpy as np
import pandas as pd

from cutline.core.decision.decision import Decision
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
    """Counted on all rows at the decision's rule and base rate. Small segments are pooled."""
    predictions, flags = decision.predictions, decision.flags
    labels = predictions.labels
    costs = decision.pricing.costs.price(labels, decision.actions)
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    largest = np.argsort(-np.bincount(codes, predictions.weights), kind="stable")[:MOST_SEGMENTS]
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
            "rows": round(predictions.count(inside)),
            "positives": round(predictions.count(inside & labels)),
        }
        for title, found in {
            "flag_rate": predictions.share(flags, inside),
            "recall": predictions.share(flags, inside & labels),
            "precision": predictions.share(labels, inside & flags),
            "cost_per_case": predictions.mean(costs, inside),
        }.items():
            bounds = astuple(found) if found else (np.nan, np.nan, np.nan)
            row |= dict(zip((title, f"{title}_low", f"{title}_high"), bounds, strict=True))
        rows.append(row)
    return pd.DataFrame(rows)
