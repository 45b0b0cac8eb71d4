"""The churn sample from raw file to decision, through the real Study."""

from cutline.core.decision.settings import ActionCosts
from cutline.core.lessons.lesson import Bars, Control, Lesson, Number, Shown
from cutline.core.study import Study
from cutline.data import SAMPLES
from cutline.data.generate import churn


def worked_case(draw: int, offer: float) -> Shown:
    sample, costs = SAMPLES["churn"], ActionCosts(600.0, float(offer))
    table = churn(seed=draw + 1_000) if draw else sample.path
    leaky, honest = (
        Study(
            table,
            target=sample.target,
            types=sample.types,
            model="logistic",
            split="stratified",
            keep=keep,
        ).decide(costs)
        for keep in (["cancellation_reason"], [])
    )
    return Shown(
        Number("Saving promised with the leak", leaky.saving.value, ",.0f"),
        Number("Honest saving", honest.saving.value, ",.0f"),
        Bars(
            "Total cost over 1,000 customers",
            {"Promised with the cancellation reason": leaky.honest_cost.value},
            {
                "Honest model": honest.honest_cost.value,
                "An offer to everyone": honest.baselines["flag_everyone"],
                "No offers": honest.baselines["flag_nobody"],
            },
        ),
        "A lost customer costs 600. Savings are against the cheaper of the two options that need "
        "no model.",
        {
            "leaky_saving": leaky.saving.value,
            "saving": honest.saving.value,
            "low": honest.saving.low,
            "high": honest.saving.high,
        },
    )


LESSONS = [
    Lesson(
        "Churn, from file to report",
        "A worked case",
        "A thousand customers, a raw export, and an offer that keeps people. Whom do we contact, "
        "and what does it save?",
        worked_case,
        (Control("offer", "Cost of an offer", (25, 50, 100, 150), 50),),
        "The raw file promises a saving that rests on a column nobody has in time. Audit first, "
        "then set the threshold from the costs, and quote the saving with its range.",
        "data",
    )
]
