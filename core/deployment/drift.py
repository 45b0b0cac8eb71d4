"""What a batch shows without its outcomes: what has moved, and the base rate that this implies."""

from dataclasses import dataclass

import numpy as np
from propcache import cached_property

from cutline.core.arrays import Floats, Ints
from cutline.core.audit.finding import Evidence, Finding
from cutline.core.deployment.change import differs, shift
from cutline.core.deployment.contract import Decided
from cutline.core.deployment.manifest import PROFILED_ROWS, Manifest, Profile
from cutline.core.models.features import Feature
from cutline.core.stats.curve import shift_odds
from cutline.core.stats.intervals import Estimate, Z, mean
from cutline.core.words import counted, number, percent

SCORE = "the score"
# A shift is a stability index above the first figure, with a chance under the second. To doubt an
# estimate takes less than to raise an alarm.
ALARM, DOUBT = (0.05, 0.005), (0.02, 0.02)
# A shorter batch cannot have the usual mix of weekdays or hours.
LEAST_DAYS = {"weekday": 28, "hour": 3}
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday", "blank")
LEAST_EVENTS = 5
LONG_BEFORE_DAYS = 10 * 365


@dataclass(frozen=True, eq=False)
class Drift:
    manifest: Manifest
    batch: Decided
    groups: Ints | None

    @cached_property
    def _features(self) -> dict[str, Feature]:
        def is_comparable(feature: Feature) -> bool:
            days = self.batch.columns[feature.column]
            least = LEAST_DAYS.get(feature.part)
            return least is None or bool(np.fmax.reduce(days) - np.fmin.reduce(days) >= least)

        profiled = (f for f in self.manifest.features if f.name in self.manifest.feature_profiles)
        return {feature.name: feature for feature in profiled if is_comparable(feature)}

    def _compared(self, name: str) -> tuple[Profile, Floats]:
        if (feature := self._features.get(name)) is None:
            return self.manifest.score_profile, self.batch.score
        return self.manifest.feature_profiles[name], feature.derived(self.batch.columns.__getitem__)

    def _shifted(
        self, names: list[str], base_rate: float, least: tuple[float, float]
    ) -> dict[str, float]:
        """Those that are not spread as they would be at this base rate, with their indices."""
        manifest, rows = self.manifest, min(self.manifest.expected.rows, PROFILED_ROWS)
        own, before = manifest.own_base_rate, manifest.expected.base_rate.value
        studied = rows / (base_rate**2 / own + (1 - base_rate) ** 2 / (1 - own))
        found = {}
        for name in names:
            profile, values = self._compared(name)
            index, chance = shift(profile.mixed(before, base_rate), values, studied, self.groups)
            if index > least[0] and chance < least[1] / max(len(self._features), 3):
                found[name] = index
        return dict(sorted(found.items(), key=lambda pair: -pair[1]))

    @cached_property
    def columns(self) -> dict[str, float]:
        """The features that have moved since the study, most first."""
        return self._shifted(list(self._features), self.manifest.expected.base_rate.value, ALARM)

    @cached_property
    def scores_can_differ(self) -> bool:
        """A refitted model's scores differ by themselves, most of all coarse ones."""
        has_moved = differs(self._mean_risk, self.manifest.expected.mean_risk)
        return not self.manifest.scorer or bool(self.columns) or has_moved

    @cached_property
    def _mean_risk(self) -> Estimate:
        """A few rows with no high risk among them look steadier than the study shows them to be."""
        seen, expected = mean(self.batch.risk, self.groups), self.manifest.expected
        spread = (expected.mean_risk.high - expected.mean_risk.low) / 2
        half = spread * (expected.rows / len(self.batch.risk)) ** 0.5
        return seen.spanning(Estimate(seen.value, seen.value - half, seen.value + half))

    @property
    def is_too_short(self) -> bool:
        """To say anything of the base rate."""
        return len(self.batch.risk) * self.manifest.expected.base_rate.value < LEAST_EVENTS

    @cached_property
    def scores_moved(self) -> bool:
        rate = self.manifest.expected.base_rate.value
        return self.scores_can_differ and bool(self._shifted([SCORE], rate, ALARM))

    def unexplained(self, base_rate: float | None) -> list[str]:
        """What has moved, and not merely because the events are now this share of the cases."""
        moved = [*self.columns, *[SCORE] * self.scores_moved]
        return moved if base_rate is None else list(self._shifted(moved, base_rate, ALARM))

    @cached_property
    def implied_base_rate(self) -> Estimate | None:
        """If only the mix of the classes changes, the mean risk moves in step with it (Forman,
        2008). Then every column is such a mix too; where one is not, there is no estimate."""
        expected, seen = self.manifest.expected, self._mean_risk
        rate, gap = expected.base_rate.value, expected.risk_if_positive - expected.risk_if_negative
        if gap <= 0.1 * rate or self.is_too_short:
            return None
        change = (seen.value - expected.mean_risk.value) / gap
        widths = [each.high - each.low for each in (seen, expected.mean_risk)]
        half = float(np.linalg.norm([*widths, 2 * Z * change * self._gap_error])) / (2 * gap)
        value = rate + change
        if value + half < 0 or value - half > 1:
            return None
        estimate = Estimate(*np.clip([value, value - half, value + half], 0, 1).tolist())
        is_news = self.scores_can_differ and (
            abs(change) > half or self.columns or self.scores_moved
        )
        if is_news and self._shifted([*self._features, SCORE], estimate.value, DOUBT):
            return None
        return estimate

    @property
    def _gap_error(self) -> float:
        """The standard error of the study's mean risk among its events."""
        manifest, outline = self.manifest, self.manifest.outline
        risks = shift_odds(manifest.risk_map(np.array(outline.scores)), manifest.class_weights)
        shares = np.diff(outline.recall, prepend=0)
        variance = shares @ (risks - shares @ risks) ** 2
        return float((variance / (manifest.expected.rows * manifest.own_base_rate)) ** 0.5)

    def change(self, name: str) -> str:
        """How a feature, or the score, is spread now beside how it was."""
        profile, values = self._compared(name)
        now = np.bincount(profile.bins(values), minlength=len(profile.shares)) / len(values)
        before, feature = np.array(profile.shares), self._features.get(name)
        title = (
            f"'{name}'"
            if feature
            else f"'{column}'"
            if (column := self.manifest.roles.score)
            else SCORE
        )
        if profile.categorical and feature:
            levels = WEEKDAYS if feature.part == "weekday" else (*feature.levels, "new or rare")
            named = [f"'{levels[int(code)] or 'blank'}'" for code in profile.cuts]
            ranges = [*named, "one of its rarer values", "blank"]
        else:
            ranges = [*(f"at most {number(cut)}" for cut in profile.cuts), "blank"]
            before, now = (np.append(each[:-2].cumsum(), each[-1]) for each in (before, now))
        at = int(np.abs(now - before).argmax())
        return (
            f"{title} is {ranges[at]} in {percent(now[at])} of the rows, against "
            f"{percent(before[at])} in the study"
        )

    @property
    def findings(self) -> list[Finding]:
        message = "The scores are spread as in the study."
        if self.scores_moved:
            message = f"The scores have moved: {self.change(SCORE)}."
        found = [Finding("score_drift", "suspect" if self.scores_moved else "clear", message)]
        if names := list(self.columns):
            columns = tuple(dict.fromkeys(self._features[name].column for name in names))
            changes = "; ".join(map(self.change, names[:4]))
            message = f"{counted(len(columns), 'column')} shifted: {changes}."
            evidence = Evidence(
                "Population stability index", {n: self.columns[n] for n in names[:8]}
            )
            found.append(Finding("feature_drift", "suspect", message, columns, evidence))
        elif self._features:
            found.append(Finding("feature_drift", "clear", "No column has shifted."))
        return [*found, *self._dates()]

    def _dates(self) -> list[Finding]:
        """Later dates are normal, unless an old policy learned them as a trend."""
        trends = {
            each.column
            for each in self.manifest.features
            if (each.kind, each.part, each.bounds) == ("date", "value", None)
        }
        found = []
        for each in self.manifest.inputs:
            days = self.batch.columns.get(each.name, np.empty(0))
            if not (each.span and len(days := days[~np.isnan(days)])):
                continue
            (first, last), middle = each.span, float(np.median(days))
            message = (
                f"'{each.name}' runs from {_month(days.min())} to {_month(days.max())}, and in the "
                f"study from about {_month(first + 15)} to {_month(last - 15)}."
            )
            is_stale = each.name in trends and np.mean((days < first) | (days > last)) > 0.25
            if is_stale:
                message += " This policy learned that date as a trend, so export it again."
            is_off = is_stale or middle < first - LONG_BEFORE_DAYS
            found.append(Finding("dates", "suspect" if is_off else "clear", message, (each.name,)))
        return found


def _month(days: float) -> str:
    return str(np.datetime64(int(days), "D").astype("datetime64[M]"))
