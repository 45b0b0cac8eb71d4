"""A decision that can be carried out on new cases."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from cutline.core.arrays import Array, Floats
from cutline.core.decision.settings import AnyCosts, tiers_of
from cutline.core.deployment import storage
from cutline.core.deployment.contract import Contract, Decided
from cutline.core.deployment.manifest import Manifest
from cutline.core.deployment.retune import retuned
from cutline.core.errors import InputError
from cutline.core.files import read_bytes, replacing
from cutline.core.settings import Reading
from cutline.core.stats.intervals import Estimate
from cutline.core.tables.cells import frame_cells, record_cells, unique_names
from cutline.core.tables.columns import Kind
from cutline.core.tables.table import ArrowStream
from cutline.core.text.rule import worthwhile
from cutline.core.words import counted, listed, quoted

Cases: TypeAlias = pd.DataFrame | ArrowStream | Mapping[str, object] | ArrayLike


class Policy(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A fitted scikit-learn classifier: `predict` is the rule, in the study's own labels, and
    `predict_proba` the calibrated risk.

    Whatever decides cases raises `InputError` if they do not fit the policy, unless given `force`.
    `reading` says how to read text such as 1,234 or 01/02/2024, if not as in the study.
    """

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest

    @classmethod
    def load(cls, source: str | Path | bytes) -> "Policy":
        """Open a policy from its path or its bytes. No code in the file is run."""
        return cls(storage.decode(read_bytes(source)))

    def to_bytes(self) -> bytes:
        return storage.encode(self.manifest)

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
        what, tiers = f"{wording.action} {wording.cases} {which}", tiers_of(manifest.question.costs)
        if tiers and rule.kind == "threshold":
            cuts = zip(tiers, (rule.cut, *rule.later), (*rule.later, None), strict=True)
            what = listed(
                [
                    f"{t.name} from a score of {cut:.4g}"
                    for t, cut, end in cuts
                    if cut not in (None, end)
                ]
            )
        elif tiers:
            names = " or ".join(tier.name for tier in tiers)
            what = f"{names} {wording.cases} by their least expected loss"
        if manifest.limits.each:
            what += f", up to each {manifest.limits.each}'s capacity"
        rate, cost = self.expect(batch)["flag_rate"], self.expect(batch)["cost"]
        return (
            f"This policy says to {what}. In the next "
            f"{batch:,}, expect "
            f"{rate.low * batch:,.0f} to {rate.high * batch:,.0f} flags and a total cost of "
            f"{wording.money(cost.low)} to {wording.money(cost.high)}."
        )

    @property
    def needs(self) -> dict[str, Kind]:
        """The columns that a new batch must have."""
        return {each.name: each.kind for each in self.manifest.inputs if each.is_needed}

    def _decided(self, cases: Cases, reading: Reading | None, *, force: bool) -> Decided:
        contract = Contract(self.manifest, reading or Reading())
        [(_, decided)] = contract.decide([self._cells(cases)], force=force)
        return decided

    def _cells(self, cases: Cases) -> pa.Table:
        if isinstance(cases, str | Path | bytes):
            raise InputError("Give the cases as a DataFrame. For a file, use `apply_file`.")
        if isinstance(cases, Mapping | pd.Series):
            return record_cells(dict(cases.items()))
        if not isinstance(cases, pd.DataFrame) and isinstance(cases, ArrowStream):
            return pa.table(cases)
        frame, needs = pd.DataFrame(cases), list(self.needs)  # type: ignore[arg-type]
        if not isinstance(cases, pd.DataFrame) and isinstance(frame.columns, pd.RangeIndex):
            if frame.shape[1] != len(needs):
                raise InputError(
                    f"An array must have the policy's {counted(len(needs), 'column')}, "
                    f"{quoted(needs)}, but this one has {frame.shape[1]}."
                )
            frame = frame.set_axis(needs, axis=1)
        return frame_cells(frame, [])

    def apply(
        self, frame: pd.DataFrame, *, force: bool = False, reading: Reading | None = None
    ) -> pd.DataFrame:
        """Decide new cases.

        Args:
            frame: The cases, with at least the columns in `needs`.
            force: Go on even if they do not fit the policy.
            reading: Answers to what their text leaves ambiguous.

        Returns:
            The same rows and columns, with score, risk, flagged and unusual added.
        """
        added = self._decided(frame, reading, force=force).added(self.manifest)
        if not isinstance(frame, pd.DataFrame):
            frame = self._cells(frame).to_pandas()
        names = unique_names((self.manifest.kept_name(str(name)) for name in frame.columns), [])
        moved = zip(frame.columns, names, strict=True)
        kept = frame.set_axis([new if " (input)" in new else old for old, new in moved], axis=1)
        return pd.concat([kept, pd.DataFrame(added, index=frame.index)], axis=1)

    def decide(
        self, record: Mapping[str, object], *, force: bool = False, reading: Reading | None = None
    ) -> dict[str, Any]:
        """The score, risk, flagged and unusual of one case, which is given by column name."""
        decided = self._decided(record, reading, force=force)
        if len(decided.score) != 1:
            raise InputError("Give one record here, and a table to `apply`.")
        return {name: values.item() for name, values in decided.added(self.manifest).items()}

    def retuned(self, costs: AnyCosts | None = None, base_rate: float | None = None) -> "Policy":
        """The same model with the threshold that is best at other costs or another base rate."""
        return Policy(retuned(self.manifest, costs, base_rate))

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
    def classes_(self) -> Array:
        return np.array(sorted(self.manifest.labels.classes))

    @property
    def feature_names_in_(self) -> Array:
        return np.array(list(self.needs), dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.needs)

    def fit(self, X: object = None, y: object = None, **_: object) -> "Policy":
        """Does nothing: the threshold belongs to the model as it was exported."""
        return self

    def predict(self, X: Cases, *, force: bool = False) -> Array:
        """The event's label where a case is flagged, and otherwise the other."""
        other, event = self.manifest.labels.classes
        return np.where(self._decided(X, None, force=force).flags, event, other)

    def predict_proba(self, X: Cases, *, force: bool = False) -> Floats:
        """One column for each of `classes_`."""
        risk = self._decided(X, None, force=force).risk
        return np.column_stack([1 - risk, risk])[:, np.argsort(self.manifest.labels.classes)]

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> "Policy":
        return self

    def __repr__(self) -> str:
        return f"Policy({self.manifest.roles.target!r}, {self.manifest.rule})"
