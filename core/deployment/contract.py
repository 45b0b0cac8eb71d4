"""One batch under a policy's terms: it is read and decided, and at the end judged."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from cutline.core.arrays import Array, Bools, Floats
from cutline.core.dataset.exports import as_risk
from cutline.core.decision.costs import CostMatrix
from cutline.core.decision.settings import cells_of
from cutline.core.deployment.breaches import Breach, breach_of
from cutline.core.deployment.manifest import Manifest
from cutline.core.deployment.readers import (
    CategoryReader,
    DateReader,
    LabelReader,
    NumberReader,
    Reader,
)
from cutline.core.errors import InputError, Remedy
from cutline.core.settings import Reading
from cutline.core.stats.curve import shift_odds
from cutline.core.tables.columns import flat, name_key
from cutline.core.tables.vocabulary import damaged
from cutline.core.words import counted, quoted

Columns: TypeAlias = dict[str, Floats]

# Rows are held back until a date shows whether the day or the month comes first, but no longer.
MOST_HELD_CELLS = 30_000_000


@dataclass(frozen=True, eq=False)
class Decided:
    """Some rows' `columns` as the policy reads them, and its answers.

    A row with no score, or no cost that the rule needs, has no `priority` and no flag.
    """

    columns: Columns
    score: Floats
    risk: Floats
    actions: Array
    unusual: Array
    priority: Floats

    @property
    def flags(self) -> Bools:
        return np.asarray(self.actions > 0)

    def added(self, manifest: Manifest) -> dict[str, Array]:
        answers = {"score": self.score, "risk": self.risk, "flagged": self.flags.view(np.int8)}
        if "action" in manifest.added:
            answers["action"] = np.array(manifest.actions, dtype=object)[self.actions]
        return answers | {"unusual": self.unusual}

    def take(self, rows: Bools) -> "Decided":
        columns = {name: values[rows] for name, values in self.columns.items()}
        answers = self.score, self.risk, self.actions, self.unusual, self.priority
        return Decided(columns, *(values[rows] for values in answers))


class Contract:
    """With `every_input`, the cost columns that scoring does not need are read too, if there."""

    def __init__(self, manifest: Manifest, reading: Reading, *, every_input: bool = False) -> None:
        self.manifest, self.unusual_rows = manifest, 0
        features = {feature.column: feature for feature in manifest.features}
        self._readers: dict[str, Reader] = {}
        for each in manifest.inputs:
            if each.name == manifest.predicted:
                self._readers[each.name] = LabelReader(each, reading, labels=manifest.labels)
            elif each.kind == "category":
                known = features[each.name]
                self._readers[each.name] = CategoryReader(
                    each, reading, levels=known.levels, vocabulary=known.vocabulary
                )
            elif each.is_needed or every_input:
                kind = DateReader if each.kind == "date" else NumberReader
                self._readers[each.name] = kind(each, reading)
        self._marks = Counter[tuple[str, str]]()
        self._places: dict[str, int] = {}

    def _locate(self, names: Iterable[str], *, force: bool) -> None:
        """Find the columns among these. Without `force`, one that is missing stops the run."""
        places = {name_key(name): place for place, name in reversed(list(enumerate(names)))}
        audited = set(map(name_key, self.manifest.audited))
        for name in self._readers:
            # In Cutline's own output, a column called "score" has made way for the added one.
            moved = [key] if (key := name_key(self.manifest.kept_name(name))) not in audited else []
            spellings = [*moved, *map(name_key, (name, f"'{name}", *sorted(damaged(name))))]
            if found := [places[each] for each in spellings if each in places]:
                self._places[name] = found[0]
        if self._lacking and not (force and self._places):
            raise _stop([self._lacking], may_force=bool(self._places))

    @property
    def _lacking(self) -> Breach | None:
        needed = (name for name, reader in self._readers.items() if reader.input.is_needed)
        if not (names := tuple(name for name in needed if name not in self._places)):
            return None
        return Breach(names, f"It lacks columns that the policy needs: {quoted(names, 20)}.")

    def decide(
        self, blocks: Iterable[pa.Table], *, force: bool
    ) -> Iterator[tuple[pa.Table, Decided]]:
        """Each block with its answers. After the last it raises, unless they fit or are forced."""
        held: list[pa.Table] = []
        for block in blocks:
            if not self._places:
                self._locate(block.column_names, force=force)
            held.append(block)
            settled = [self._readers[name].settle(block[at]) for name, at in self._places.items()]
            if all(settled) or sum(map(len, held)) * block.num_columns > MOST_HELD_CELLS:
                yield from ((each, self._decided(each)) for each in held)
                held = []
        yield from ((each, self._decided(each)) for each in held)
        if self._places and not force and (breaches := self.breaches):
            raise _stop(breaches, may_force=True)

    def _decided(self, block: pa.Table) -> Decided:
        columns, unusual = {}, np.full(len(block), "", dtype=object)
        for name, reader in self._readers.items():
            if name in self._places:
                columns[name], marks = reader.read(flat(block[self._places[name]]))
            elif reader.input.is_needed:
                columns[name], marks = reader.read(pa.nulls(len(block), pa.string()))
            for mark, marked in marks.items() if reader.input.is_needed else ():
                self._marks[name, mark] += int(marked.sum())
                earlier = unusual[marked]
                unusual[marked] = (
                    np.where(earlier == "", earlier, earlier + "; ") + f"{name}: {mark}"
                )
        self.unusual_rows += int(np.count_nonzero(unusual))
        score, risk, priority, actions = _assessed(self.manifest, columns)
        return Decided(columns, score, risk, actions, unusual, priority)

    @property
    def breaches(self) -> list[Breach]:
        """How the rows that were decided do not fit the policy."""
        found = (breach_of(self._readers[name]) for name in self._places if self._needs(name))
        return [breach for breach in (self._lacking, *found) if breach]

    def _needs(self, name: str) -> bool:
        return self._readers[name].input.is_needed

    @property
    def notes(self) -> list[str]:
        return [
            f"'{name}': {mark} in {counted(count, 'row')}."
            for (name, mark), count in self._marks.most_common(20)
        ]


def _stop(breaches: list[Breach], *, may_force: bool) -> InputError:
    shown = " ".join(breach.message for breach in breaches[:5])
    more = f" So it is with {counted(len(breaches) - 5, 'more column')}." if breaches[5:] else ""
    remedies = list(dict.fromkeys(breach.remedy for breach in breaches if breach.remedy))
    if may_force and not remedies:
        remedies.append(Remedy("force", (True,)))
    return InputError(f"This batch does not fit the policy. {shown}{more}", *remedies)


def _assessed(manifest: Manifest, columns: Columns) -> tuple[Floats, Floats, Floats, Array]:
    """The score, the risk, the priority on which the rule acts, and the action."""
    if manifest.scorer:
        score = manifest.scorer.scores(columns)
    else:
        score = columns[str(manifest.roles.score)]
        if manifest.predicted:
            said = columns[manifest.predicted]
            score = as_risk(score, said == 1, ~np.isnan(said))
    priority = manifest.sign * score
    risk = shift_odds(manifest.risk_map(priority), manifest.class_weights)
    if (rule := manifest.decision_rule()).kind == "threshold":
        return score, risk, priority, rule.actions(priority)
    priority, offered = costs_of(manifest, columns).best_actions(risk, rule.prices)
    return score, risk, priority, rule.actions(priority) * offered


def costs_of(manifest: Manifest, columns: Columns) -> CostMatrix:
    """A cost that is blank, or whose column is not there, is NaN."""
    by_key = {name_key(name): values for name, values in columns.items()}
    return CostMatrix.of(
        {
            cell: by_key.get(name_key(amount), np.nan) if isinstance(amount, str) else amount
            for cell, amount in cells_of(manifest.question.costs).items()
        }
    )
