"""What a batch's outcomes say of the policy."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from msgspec import structs
from propcache import cached_property

from cutline.core.arrays import Array, Bools, Floats, Ints
from cutline.core.audit.finding import Finding
from cutline.core.decision.settings import ActionCosts, Costs
from cutline.core.deployment.change import against, differs
from cutline.core.deployment.contract import Decided, costs_of
from cutline.core.deployment.manifest import Manifest
from cutline.core.errors import InputError
from cutline.core.settings import by_column
from cutline.core.stats.areas import roc_area, roc_auc
from cutline.core.stats.curve import ConfusionCurve
from cutline.core.stats.intervals import Estimate, Z, share, total, wilson
from cutline.core.tables.columns import as_text, key_of
from cutline.core.tables.numbers import BLANKS
from cutline.core.tables.values import without_values
from cutline.core.words import counted, either, quoted

NOT_YET = {*BLANKS, "pending", "open", "tbd", "in progress"} - {"none"}
LEAST_CHECKED = 50
LEAST_LOSS_OF_AREA = 0.02
# A share of the calibration's error that would not move a decision, however many rows show it.
LEAST_MISCALIBRATION = 0.1


def read_outcomes(manifest: Manifest, cells: pa.Array) -> tuple[Bools, Bools, list[str]]:
    """Which rows are events, which have an outcome that the study knew, and the other values."""
    target, labels = str(manifest.roles.target), manifest.labels
    cells = without_values(as_text(cells), by_column(manifest.roles.missing).get(target, ()))
    if [key_of(label) for label in labels.others] == ["none"]:  # pandas reads that word as blank.
        cells = cells.fill_null("none")
    is_event, known = labels.read(cells)
    if not labels.others and (strange := _values(cells, ~known)):
        # A version 1 policy kept only the event's label.
        is_event, known = structs.replace(labels, others=(strange[0],)).read(cells)
    strange = _values(cells, ~known)
    if len(strange) > 1 and not known.any():
        raise InputError(
            f"The policy's event is {either(labels.events)}, but '{target}' holds "
            f"{quoted(strange)}."
        )
    return is_event, known, strange


def _values(cells: pa.Array, rows: Bools) -> list[str]:
    """The commonest first, less the words for "not yet"."""
    counts = cells.filter(rows).drop_null().to_pandas().value_counts().head(20)
    return [value for value in counts.index if key_of(value) not in NOT_YET]


@dataclass(frozen=True, eq=False)
class Outcomes:
    """`strange` are the values of the outcome that the study did not have."""

    manifest: Manifest
    batch: Decided
    labels: Bools
    known: Bools
    strange: list[str]
    groups: Ints | None

    @property
    def flags(self) -> Bools:
        return self.batch.flags

    @cached_property
    def weights(self) -> Floats | None:
        """If the flag changes the odds of having an outcome, each row stands in for its kind."""
        flagged, passed = (share(self.known, side, None) for side in (self.flags, ~self.flags))
        if not (flagged and passed and flagged.value and passed.value and differs(flagged, passed)):
            return None
        return np.where(self.flags, 1 / flagged.value, 1 / passed.value)

    def _share(self, hits: Bools, among: Bools) -> Estimate | None:
        return share(hits, among, self.groups, self.weights)

    @cached_property
    def echoes(self) -> bool:
        """Whether outcomes are recorded only where the policy raised a flag."""
        flags, recall = self.flags, self.manifest.expected.recall
        passed = int((~flags).sum())
        if passed >= 20 and self.known[~flags].sum() < min(LEAST_CHECKED, passed / 4):
            return bool(self.known[flags].any())
        chance_of_no_miss = max(recall.high, flags.mean()) ** self.labels.sum()
        if self.labels[~flags].any() or chance_of_no_miss >= 0.001:
            return False
        # A model misses none of the rows that it was fitted on either, but is more precise there.
        seen, promised = share(self.labels, flags, self.groups), self.manifest.expected.precision
        return not (seen and promised and promised.high < seen.low and seen.value < 1)

    @cached_property
    def is_prevented(self) -> bool:
        """Whether acting seems to have kept events from happening, as the costs say that it does:
        they are missing among the flagged, by no more than that, and nowhere else."""
        costs, expected = self.manifest.question.costs, self.manifest.expected
        sides = self.known & self.flags, self.known & ~self.flags
        if isinstance(costs, Costs) or not all(side.any() for side in sides):
            return False
        flagged, passed = ((self.labels[s].sum(), self.batch.risk[s].sum()) for s in sides)
        unsure = (expected.risk_error.high - expected.risk_error.low) / expected.base_rate.value / 2

        def side_of(events: float, foretold: float) -> int:
            """Whether the events are fewer than foretold, as many, or more."""
            noise = np.hypot(3 * max(foretold, 1) ** 0.5, foretold * unsure)
            return int(np.sign(events - foretold) * (abs(events - foretold) > noise))

        left = 1 - costs.works if isinstance(costs, ActionCosts) else 0.0
        # A base rate that fell would take as much from the unflagged.
        is_lopsided = flagged[0] * passed[1] < 0.75 * passed[0] * flagged[1]
        is_missing = side_of(*flagged) < 0 <= side_of(flagged[0], left * flagged[1])
        return bool(is_missing and is_lopsided and not side_of(*passed))

    @property
    def is_one_sided(self) -> bool:
        """Whether one class seems to be among the rows with no outcome that is known."""
        events, known = int(self.labels.sum()), int(self.known.sum())
        return known < len(self.known) and (events == known or (not events and bool(self.strange)))

    @property
    def can_judge(self) -> bool:
        return bool(self.known.any()) and not (
            self.is_one_sided or self.echoes or self.is_prevented
        )

    @cached_property
    def base_rate(self) -> Estimate | None:
        return self._share(self.labels, self.known) if self.can_judge else None

    @cached_property
    def charged(self) -> Floats:
        """What each row cost. NaN where its outcome, or an amount that it needs, is not known."""
        return self._priced(self.batch.actions)

    @cached_property
    def saved(self) -> Floats:
        name = self.manifest.expected.baseline.removesuffix("_everyone")
        baseline = 0 if name == "flag_nobody" else self.manifest.actions.index(name)
        return self._priced(baseline) - self.charged

    def _priced(self, actions: Array | int) -> Floats:
        costs = costs_of(self.manifest, self.batch.columns)
        # Leaving out only the rows whose own cell is blank would drop the misses and no others.
        is_priced = self.known & ~np.isnan(sum((*costs.if_event, *costs.if_not)))
        return np.where(is_priced, costs.price(self.labels, actions), np.nan)

    def _mean(self, values: Floats, unseen: float) -> Estimate | None:
        if not (rows := ~np.isnan(values)).any():
            return None
        groups = None if self.groups is None else self.groups[rows]
        sizes = self.cases[rows]
        return total(values[rows] * sizes, groups, sizes=sizes, unseen=unseen * sizes.max()) * (
            1 / float(sizes.sum())
        )

    @cached_property
    def cases(self) -> Floats:
        """How many cases each row stands for."""
        return np.ones(len(self.labels)) if self.weights is None else self.weights

    @cached_property
    def saving(self) -> Estimate | None:
        """Per case."""
        return self._mean(self.saved, self._miss) if self.can_judge else None

    @property
    def _miss(self) -> float:
        return abs(float(self.manifest.average_costs.fn) - float(self.manifest.average_costs.tp))

    @property
    def findings(self) -> list[Finding]:
        if not (self.known.any() or self.strange):
            return []
        if self.is_one_sided or not self.known.any():
            return [self._coverage()]
        if self.echoes:
            message = (
                "Outcomes seem to be recorded only where the policy raised a flag, so misses "
                "cannot show and cost, recall and calibration are not judged. Check a random "
                "sample of unflagged cases."
            )
            precision = [found for found in self._rates() if found.check == "precision"]
            return [self._coverage(), Finding("echo", "suspect", message), *precision]
        if self.is_prevented:
            flagged = self.known & self.flags
            message = (
                f"The flagged cases had {counted(self.labels[flagged].sum(), 'event')} where "
                f"{self.batch.risk[flagged].sum():,.0f} were foretold, and the others as many as "
                "foretold. Acting that works looks like this, so the saving is not counted. To "
                "measure it, leave a random few of the flagged alone."
            )
            return [self._coverage(), Finding("prevented", "suspect", message)]
        echo = Finding("echo", "clear", "The labels do not merely repeat the flags.")
        return [
            self._coverage(),
            echo,
            *self._ranking(),
            *self._rates(),
            *self._money(),
            self._calibration(),
        ]

    def _coverage(self) -> Finding:
        target, rows, known = (
            str(self.manifest.roles.target),
            len(self.known),
            int(self.known.sum()),
        )
        message = f"{known:,} of {counted(rows, 'row')} have an outcome."
        if self.strange:
            message += f" Left out, as the study had no such outcome: {quoted(self.strange, 4)}."
        if self.weights is not None and self.can_judge:
            message += " They stand in for the rest of the flagged, and of the unflagged."
        if is_off := self.is_one_sided and known > 0:
            message += " Only one class is among them, so the policy cannot be judged by them."
        elif self.can_judge and (unpriced := int(np.isnan(self.charged[self.known]).sum())):
            message += f" The money leaves out {counted(unpriced, 'row')} with no cost."
        return Finding("outcomes", "suspect" if is_off else "clear", message, (target,))

    def _ranking(self) -> list[Finding]:
        labels, manifest = self.labels[self.known], self.manifest
        if min(labels.sum(), (~labels).sum()) < 5:
            return []
        scores = manifest.sign * self.batch.score[self.known]
        area = roc_area(ConfusionCurve.of(labels, scores, self.cases[self.known]))
        seen = area.estimate(None if self.groups is None else self.groups[self.known])
        before = roc_auc(manifest.outline.curve(0.5))
        # Hanley and McNeil's (1982) variance, of which the events' part is nearly all.
        events = manifest.expected.rows * min(manifest.own_base_rate, 1 - manifest.own_base_rate)
        half = Z * (max(2 * before**2 / (1 + before) - before**2, 0) / events) ** 0.5
        expected = Estimate(before, before - half, min(before + half, 1))
        is_lower = seen.value < before - LEAST_LOSS_OF_AREA
        return against("ranking", seen, expected, may_alarm=is_lower, shown="{:.2f}".format)

    def _rates(self) -> list[Finding]:
        """To do better than promised is no alarm."""
        expected, flags, labels = self.manifest.expected, self.flags, self.labels
        rate = expected.base_rate.value
        alarms = (expected.flag_rate.value - rate * expected.recall.value) / (1 - rate)
        others = expected.rows * (1 - self.manifest.own_base_rate)
        found = []
        for check, hits, among, promised, better in (
            ("recall", flags, labels, expected.recall, 1),
            (
                "false_alarms",
                flags,
                self.known & ~labels,
                wilson(min(max(alarms, 0), 1), others),
                -1,
            ),
            ("precision", labels, self.known & flags, expected.precision, 1),
        ):
            if (seen := self._share(hits, among)) and promised:
                is_worse = better * (seen.value - promised.value) < 0
                found += against(check, seen, promised, may_alarm=is_worse)
        return found

    def _money(self) -> list[Finding]:
        expected, money = self.manifest.expected, self.manifest.question.wording.money
        cost, saving = self._mean(self.charged, self._miss), self.saving
        if not (cost and saving and expected.saving):
            return []
        is_dearer, saves_less = (
            cost.value > expected.cost.value,
            saving.value < expected.saving.value,
        )
        return [
            *against("cost", cost, expected.cost, may_alarm=is_dearer, shown=money),
            *against("saving", saving, expected.saving, may_alarm=saves_less, shown=money),
        ]

    def _calibration(self) -> Finding:
        risk = float(self.cases @ (self.batch.risk * self.known))
        events = float(self.cases @ self.labels)
        error = self._mean(np.where(self.known, self.labels - self.batch.risk, np.nan), 1)
        assert error
        gap = abs(risk - events) / max(events, 1)
        is_off = gap > LEAST_MISCALIBRATION and differs(error, self.manifest.expected.risk_error)
        message = (
            f"The risks add up to {risk:,.0f} real cases, {'but' if is_off else 'and'} there were "
            f"{events:,.0f}."
        )
        if not is_off and gap > 2 * LEAST_MISCALIBRATION:
            message += " The study or the batch is too small to tell that gap from chance."
        return Finding("calibration", "suspect" if is_off else "clear", message)
