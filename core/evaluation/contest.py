"""Run a comparison: decide what to fit, and measure each result as it arrives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cutline.core.decision.question import Question
from cutline.core.decision.ranking import Ranking
from cutline.core.evaluation import metrics
from cutline.core.evaluation.comparison import Comparison, Contender, Result, measured
from cutline.core.fitting.catalogue import STRATEGIES, Model
from cutline.core.fitting.engine import Engine, Fit, Job
from cutline.core.progress import Progress
from cutline.core.settings import Sampling

LONGEST_UNASKED_SEARCH_SECONDS = 600


def title_of(job: Job) -> str:
    plain = job.strategy == "none"
    return job.model.title if plain else f"{job.model.title}, {STRATEGIES[job.strategy].title}"


def plan(models: Sequence[Any], strategies: Sequence[str] | None) -> list[Job]:
    """Every plain model brings its own incumbent. A model is a name or a scikit-learn estimator."""
    plain: list[Job] = []
    for model in models:
        if isinstance(model, str):
            plain.append(Job(model))
            continue
        name = type(model).__name__
        if any(job.name == name for job in plain):
            name = f"{name} {len(plain) + 1}"
        plain.append(Job(name, own=Model(name, model, effort=0.5)))
    if not any(job.model.takes_strategies for job in plain):
        plain.insert(0, Job("logistic"))
    return list(
        dict.fromkeys(
            replace(job, strategy=strategy)
            for job in sorted(plain, key=lambda job: not job.model.takes_strategies)
            for strategy in ["none", *(strategies or STRATEGIES)]
            if strategy == "none" or job.model.takes_strategies
        )
    )


def too_slow(engine: Engine, jobs: Sequence[Job]) -> dict[Job, Fit]:
    """Neighbour searches grow with the square of the rows."""
    note = "Not run: its neighbour search would take about {:.0f} minutes. Ask for it by name."
    return {
        job: Fit.failed(note.format(seconds / 60))
        for job in jobs
        if (seconds := engine.search_seconds(job.strategy)) > LONGEST_UNASKED_SEARCH_SECONDS
    }


def run_contest(
    engine: Engine,
    template: Ranking,
    jobs: Sequence[Job],
    skipped: Mapping[Job, Fit],
    sampling: Sampling,
    question: Question | None,
    progress: Progress,
) -> Iterator[Comparison]:
    """The comparison so far, each time it grows. `template` has the scored rows and their folds."""
    first, tried = jobs[0], len(jobs) - len(skipped) - 1
    waiting, results, curves = dict(skipped), {}, {}
    incumbents: dict[Job, Contender | None] = {}
    for finished, fit in engine.run(
        [job for job in jobs if job not in skipped], sampling, progress
    ):
        waiting[finished] = fit
        for job in (job for job in jobs if job in waiting):
            rival = first if job.strategy == "none" else replace(job, strategy="none")
            if job != first and rival not in incumbents:
                continue
            fit, contender = waiting.pop(job), None
            added, removed = fit.ledger[:, 2:4].mean(axis=0).round().astype(int).tolist()
            result = Result(job.name, job.strategy, title_of(job), "unavailable", fit.note)
            if fit.available:
                contender = Contender.of(result.title, replace(template, scores=fit.scores))
                result = replace(
                    result,
                    verdict="baseline" if job.gives_probabilities else "unclear",
                    rows_added=added,
                    rows_removed=removed,
                    seconds=fit.seconds,
                )
                result = measured(result, contender, incumbents.get(rival), tried, question)
                curves[result.title] = metrics.curves(contender.ranking.curve)
            if job.strategy == "none":
                incumbents[job] = contender
            results[job] = result
        done = [results[job] for job in jobs if job in results]
        yield Comparison(done, float(template.labels.mean()), dict(curves))


def compare_scores(rankings: Mapping[str, Ranking], question: Question | None) -> Comparison:
    """Ready score columns, each against the first."""
    first, *others = (Contender.of(name, ranking) for name, ranking in rankings.items())
    results = [
        measured(
            Result(each.title, "none", each.title, "baseline" if each is first else "unclear"),
            each,
            None if each is first else first,
            len(others),
            question,
        )
        for each in (first, *others)
    ]
    curves = {name: metrics.curves(ranking.curve) for name, ranking in rankings.items()}
    return Comparison(results, float(first.ranking.labels.mean()), curves, of_ready_scores=True)
