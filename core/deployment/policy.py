"""A decision that can be carried out on new cases."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin

from cutline.core.arrays import Floats, Ints
from cutline.core.dataset.exports import as_risk
from cutline.core.decision.costs import CostMatrix, amounts_of, cost_columns
from cutline.core.decision.settings import AnyCosts
from cutline.core.deployment import storage
from cutline.core.deployment.manifest import Manifest
from cutline.core.errors import InputError
from cutline.core.files import read_bytes, replacing
from cutline.core.settings import Reading, by_column
from cutline.core.stats.curve import shift_odds
from cutline.core.stats.intervals import Estimate
from cutline.core.tables.cells import frame_cells
from cutline.core.tables.columns import Kind, find_column, match_column
from cutline.core.tables.inference import infer_schema
from cutline.core.tables.parsing import parse
from cutline.core.tables.schema import ColumnSchema, Schema
from cutline.core.text.decision import worthwhile
from cutline.core.words import quoted

ADDED = ("score", "risk", "flagged")


class Policy(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A fitted scikit-learn classifier over DataFrames: `predict` is the rule, as 0 or 1, and
    `predict_proba` the calibrated risk."""

    def __init__(self, manifest: Manifest, estimator: Any = None) -> None:
        self.manifest, self.estimator = manifest, estimator

    @classmethod
    def load(cls, source: str | Path | bytes) -> "Policy":
        """Open a policy from its path or its bytes. No code in the file is run."""
        return cls(*storage.decode(read_bytes(source)))

    def to_bytes(self) -> bytes:
        return storage.encode(self.manifest, self.estimator)

    def save(self, path: str | Path) -> None:
        """Write the policy. A file that is there already stays whole if this fails."""
        with replacing(Path(path)) as stream:
            stream.write(self.to_bytes())

    @property
    def summary(self) -> str:
        manifest = self.manifest
        rule, wording, batch = (
            manifest.rule,
            manifest.question.wording,
            manifest.question.wording.volume or manifest.expected.rows,
        )
        if rule.cut is None:
            return f"This policy says to {wording.action} nobody."
        if rule.kind == "expected_loss":
            which = worthwhile(manifest.question, rule.cut)
        else:
            which = f"that score about {rule.cut:.4g} or {'more' if manifest.sign > 0 else 'less'}"
        rate, cost = self.expect(batch)["flag_rate"], self.expect(batch)["cost"]
        return (
            f"This policy says to {wording.action} {wording.cases} {which}. In the next "
            f"{batch:,}, expect "
            f"{rate.low * batch:,.0f} to {rate.high * batch:,.0f} flags and a total cost of "
            f"{wording.money(cost.low)} to {wording.money(cost.high)}."
        )

    @property
    def needs(self) -> dict[str, Kind]:
        """The columns that a new batch must have."""
        manifest = self.manifest
        needs: dict[str, Kind] = (
            {f.column: f.kind for f in manifest.scorer.features} if manifest.scorer else {}
        )
        for feature in manifest.scorer.features if manifest.scorer else ():
            needs |= {feature.until: "date"} if feature.until else {}
        if manifest.predicted:
            needs[manifest.predicted] = "category"
        numbers = [manifest.roles.score] if manifest.roles.score else []
        if manifest.rule.kind == "expected_loss":
            numbers += cost_columns(manifest.question.costs)
        return needs | {name: "number" for name in numbers if not match_column(needs, name)}

    @property
    def schema(self) -> Schema:
        missing = by_column(self.manifest.roles.missing)
        return Schema(
            tuple(
                ColumnSchema(n, kind, missing=missing.get(n, ())) for n, kind in self.needs.items()
            )
        )

    def select(self, cells: pa.Table) -> pa.Table:
        """The needed columns, under the policy's own spelling of their names."""
        found = {name: match_column(cells.column_names, name) for name in self.needs}
        if missing := [name for name, match in found.items() if match is None]:
            raise InputError(
                f"The file lacks columns that the policy needs: {quoted(missing, 20)}."
            )
        return cells.select(list(found.values())).rename_columns(list(found))

    def typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        cells = self.select(frame_cells(pd.DataFrame(frame), []))
        return parse(cells, infer_schema(cells, Reading(), None, self.schema)).frame

    def assess(self, typed: pd.DataFrame) -> pd.DataFrame:
        """Score, risk, flag and priority of typed rows. No score, or no cost, means no flag."""
        manifest, rule = self.manifest, self.manifest.decision_rule()
        if scorer := manifest.scorer:
            score = scorer.scores(typed, self.estimator)
        else:
            score = typed[str(manifest.roles.score)].to_numpy(dtype=float)
            if manifest.predicted:
                score = as_risk(score, typed[manifest.predicted], manifest.roles.events)
        priority = manifest.sign * score
        risk = shift_odds(manifest.risk_map(priority), manifest.class_weights)
        if rule.kind == "expected_loss":
            priority = _expected_gains(manifest.question.costs, typed, risk)
        flagged = rule.actions(priority)
        return pd.DataFrame(
            {"score": score, "risk": risk, "flagged": flagged, "priority": priority}
        )

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Decide new cases.

        Args:
            frame: The cases, with at least the columns in `needs`.

        Returns:
            The same rows and columns, with score, risk and flagged added.
        """
        found = self.assess(self.typed(frame))
        kept = frame.rename(columns=lambda name: kept_name(name) if isinstance(name, str) else name)
        return pd.concat([kept, found[list(ADDED)].set_axis(kept.index)], axis=1)

    def expect(self, rows: int) -> dict[str, Estimate]:
        """Foretell a batch from the same source as the study's rows.

        Args:
            rows: How many cases the batch has.

        Returns:
            95% prediction intervals for its flag rate, recall, precision and total cost.
        """
        expected = self.manifest.expected
        widen = (1 + expected.rows / rows) ** 0.5
        shares = {
            "flag_rate": expected.flag_rate,
            "recall": expected.recall,
            "precision": expected.precision,
        }
        found = {
            name: share.widened(widen).clipped(0, 1) for name, share in shares.items() if share
        }
        return found | {"cost": expected.cost.widened(widen) * rows}

    @property
    def classes_(self) -> Ints:
        return np.array([0, 1])

    def fit(self, frame: object = None, labels: object = None) -> "Policy":
        """Does nothing: the threshold belongs to the model as it was exported."""
        return self

    def predict(self, frame: pd.DataFrame) -> Ints:
        return self.assess(self.typed(frame))["flagged"].to_numpy(dtype=int)

    def predict_proba(self, frame: pd.DataFrame) -> Floats:
        risk = self.assess(self.typed(frame))["risk"].to_numpy()
        return np.column_stack([1 - risk, risk])

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> "Policy":
        return self

    def __repr__(self) -> str:
        return f"Policy({self.manifest.roles.target!r}, {self.manifest.rule})"


def _expected_gains(costs: AnyCosts, typed: pd.DataFrame, risk: Floats) -> Floats:
    columns = [find_column(typed.columns, name) for name in cost_columns(costs)]
    priced, gains = typed[columns].notna().all(axis=1).to_numpy(), np.full(len(risk), np.nan)
    if priced.any():
        gains[priced] = CostMatrix.of(amounts_of(costs, typed[priced])).expected_gain(risk[priced])
    return gains


def kept_name(name: str) -> str:
    """The user's own column keeps its values when its name is one of those added."""
    return f"{name} (input)" if name.casefold() in ADDED else name
