"""Run a comparison: decide what to fit, and measure each result as it arrives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cutline.core.dataset.predictions import Predictions
from cutline.core.decision.settings import DecisionSettings, Wording
from cutline.core.evaluation import metrics
from cutline.core.evaluation.comparison import Comparison, Contender, Result, measured
from cutline.core.models.catalogue import STRATEGIES, Model
from cutline.core.models.cross_validation import Candidate, CrossValidator, OutOfFold
from cutline.core.progress import Progress
from cutline.core.settings import Sampling

LONGEST_UNASKED_SEARCH_SECONDS = 600


def plan(models: Sequence[Any], strategies: Sequence[str] | None) -> list[Candidate]:
    """Every plain model brings its own incumbent. A model is a name or a scikit-learn estimator."""
    plain: list[Candidate] = []
    for model in models:
        if isinstance(model, str):
            plain.append(Candidate(model))
            continue
        name = type(model).__name__
        if any(candidate.name == name for candidate in plain):
            name = f"{name} {len(plain) + 1}"
        plain.append(Candidate(name, own=Model(name, model, effort=0.5)))
    if not any(candidate.model.takes_strategies for candidate in plain):
        plain.insert(0, Candidate("logistic"))
    return list(
        dict.fromkeys(
            replace(candidate, strategy=strategy)
            for candidate in sorted(
                plain, key=lambda candidate: not candidate.model.takes_strategies
            )
            for strategy in ["none", *(strategies or STRATEGIES)]
            if strategy == "none" or candidate.model.takes_strategies
        )
    )


def too_slow(
    validator: CrossValidator, candidates: Sequence[Candidate]
) -> dict[Candidate, OutOfFold]:
    """Neighbour searches grow with the square of the rows."""
    note = "Not run: its neighbour search would take about {:.0f} minutes. Ask for it by name."
    return {
        candidate: OutOfFold.failed(note.format(seconds / 60))
        for candidate in candidates
        if (seconds := validator.search_seconds(candidate.strategy))
        > LONGEST_UNASKED_SEARCH_SECONDS
    }


def compare_models(
    validator: CrossValidator,
    template: Predictions,
    candidates: Sequence[Candidate],
    skipped: Mapping[Candidate, OutOfFold],
    sampling: Sampling,
    settings: DecisionSettings | None,
    progress: Progress,
) -> Iterator[Comparison]:
    """The comparison so far, each time it grows. `template` has the scored rows and their folds."""
    first, tried = candidates[0], len(candidates) - len(skipped) - 1
    template = template.at_base_rate(settings.base_rate if settings else None)
    wording = settings.wording if settings else Wording()
    waiting, results, curves = dict(skipped), {}, {}
    incumbents: dict[Candidate, Contender | None] = {}
    for finished, fit in validator.run(
        [candidate for candidate in candidates if candidate not in skipped], sampling, progress
    ):
        waiting[finished] = fit
        for candidate in (candidate for candidate in candidates if candidate in waiting):
            rival = first if candidate.strategy == "none" else replace(candidate, strategy="none")
            if candidate != first and rival not in incumbents:
                continue
            fit, contender = waiting.pop(candidate), None
            result = Result(
                candidate.name, candidate.strategy, candidate.title, "unavailable", fit.note
            )
            if fit.available:
                contender = Contender.of(
                    result.title, replace(template, scores=fit.scores), settings
                )
                result = replace(
                    result,
                    rows_added=fit.rows_added,
                    rows_removed=fit.rows_removed,
                    seconds=fit.seconds,
                )
                result = measured(result, contender, incumbents.get(rival), tried)
                curves[result.title] = metrics.curves(contender.predictions.curve)
            if candidate.strategy == "none":
                incumbents[candidate] = contender
            results[candidate] = result
        done = [results[candidate] for candidate in candidates if candidate in results]
        yield Comparison(done, template.base_rate, dict(curves), False, wording, template.cases)


def compare_scores(
    columns: Mapping[str, Predictions], settings: DecisionSettings | None
) -> Comparison:
    """Ready score columns, each against the first."""
    base_rate = settings.base_rate if settings else None
    first, *others = (
        Contender.of(name, each.at_base_rate(base_rate), settings) for name, each in columns.items()
    )
    results = [
        measured(
            Result(each.title, "none", each.title, "unavailable"),
            each,
            None if each is first else first,
            len(others),
        )
        for each in (first, *others)
    ]
    curves = {each.title: metrics.curves(each.predictions.curve) for each in (first, *others)}
    rows, wording = first.predictions, settings.wording if settings else Wording()
    return Comparison(results, rows.base_rate, curves, True, wording, rows.cases)
