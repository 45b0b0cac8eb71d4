"""Every check, by the name that its findings carry."""

from collections.abc import Callable
from dataclasses import dataclass

from cutline.core.audit import refits, signs
from cutline.core.audit.finding import Finding
from cutline.core.progress import Progress
from cutline.core.stages import Stages


@dataclass(frozen=True)
class Check:
    """A check with no `run` sets defaults, so it has already run by the time there is a study."""

    title: str
    run: Callable[[Stages, Progress], list[Finding]] | None = None
    needs_model: bool = False
    refits: bool = False


CHECKS = {
    "target_leak": Check("A column that gives the outcome away"),
    "duplicates": Check("Repeated rows"),
    "entities": Check("The same entity in many rows"),
    "time": Check("Learning from the future"),
    "empty_flags": Check("Flagging nobody"),
    "known_late": Check("Known too late", lambda study, _: signs.known_late(study.data)),
    "dummy": Check(
        "Better than guessing", lambda study, _: [signs.against_dummy(study.score_metrics)]
    ),
    "row_order": Check(
        "Order of the rows", lambda study, _: [signs.row_order(study.data, study.setup.split)]
    ),
    "already_resampled": Check(
        "Over-sampled before it came here", lambda study, _: [signs.already_resampled(study.data)]
    ),
    "fitted_where": Check(
        "What was fitted where",
        lambda study, _: [signs.fitted_where(study.fitted.fit, study.setup.split)[0]],
        needs_model=True,
    ),
    "dominant_feature": Check(
        "One column carrying the model",
        lambda study, _: [refits.dominant_feature(study.reliance, study.data.roles.keep)],
        needs_model=True,
        refits=True,
    ),
    "shuffled_labels": Check(
        "Shuffled labels",
        lambda study, progress: [
            refits.shuffled_labels(study.engine, study.fitted.job, study.recipe.sampling, progress)
        ],
        needs_model=True,
        refits=True,
    ),
}
