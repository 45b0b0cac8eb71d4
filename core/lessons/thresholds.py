"""Lessons on where to draw the line."""

import numpy as np

from cutline.core.arrays import Floats
from cutline.core.decision.costs import cost_matrix
from cutline.core.decision.rule import CostCurve, Curve
from cutline.core.decision.settings import Constraints, Costs
from cutline.core.lessons.datasets import logistic, random_for, synthetic
from cutline.core.lessons.lesson import Control, Lesson, Lines, Number, Shown

TOPIC = "Thresholds"
GRID = np.linspace(0.01, 0.95, 200)
FALSE_ALARM = 5.0


def _curves(draw: int) -> tuple[Curve, Curve]:
    """On the validation rows and on the test rows."""
    train, test = synthetic(5000, 0.97, draw).split()
    fitting, validation = train.split()
    model = fitting.fit(logistic())
    return validation.curve(model), test.curve(model)


def _costs(curve: Curve, thresholds: Floats | list[float], miss: float) -> Floats:
    totals = CostCurve.of(curve, cost_matrix(Costs(miss, FALSE_ALARM))).totals
    return np.asarray(totals[[curve.index(each) for each in thresholds]])


def costs(draw: int, miss: float) -> Shown:
    validation, test = _curves(draw)
    swept = validation.best(Costs(miss, FALSE_ALARM)).threshold
    thresholds = {
        "half": 0.5,
        "best_f1": float(
            validation.thresholds[
                np.argmax(validation.tp / (validation.flagged + validation.positives))
            ]
        ),
        "grid": float(GRID[_costs(validation, GRID, miss).argmin()]),
        "exact": 1.0 if swept is None else swept,
        "everyone": 0.0,
    }
    paid = dict(
        zip(thresholds, _costs(test, list(thresholds.values()), miss).tolist(), strict=True)
    )
    axis = np.geomspace(1e-4, 1, 300)
    titles = {"half": "0.5", "best_f1": "Best F1", "exact": "From the costs"}
    return Shown(
        Number("Cost at 0.5", paid["half"], ",.0f"),
        Number(
            f"From the costs (flagging everyone: {paid['everyone']:,.0f})", paid["exact"], ",.0f"
        ),
        Lines(
            "Threshold",
            "Cost on the test rows",
            {
                "Flag everyone": ([1e-4, 1], [paid["everyone"]] * 2),
                "With the model": (axis.tolist(), _costs(test, axis, miss).tolist()),
            },
            log_x=True,
            marks={
                title: (max(thresholds[name], 1e-4), paid[name]) for name, title in titles.items()
            },
        ),
        "A false alarm costs 5. Each threshold is chosen on validation rows and charged on test "
        "rows. "
        + (
            "Here flagging everyone is at least as cheap: this model does not pay."
            if paid["everyone"] <= paid["exact"]
            else "Here the model beats flagging everyone."
        ),
        {f"{name}_cost": cost for name, cost in paid.items()}
        | {f"{name}_threshold": cut for name, cut in thresholds.items()}
        | {"textbook_threshold": FALSE_ALARM / (FALSE_ALARM + miss)},
    )


def capacity(draw: int, reviews: float) -> Shown:
    random = random_for(draw)
    bands = [(0.5, 0.95, 12, 3), (0.08, 0.5, 138, 897), (0.002, 0.08, 50, 8900)]
    labels = np.concatenate([np.arange(real + other) < real for *_, real, other in bands])
    scores = [
        low * (high / low) ** random.beta(1, lean, count)
        for low, high, real, other in bands
        for count, lean in ((real, 0.7), (other, 1.6))
    ]
    curve = Curve.of(labels, np.concatenate(scores))
    filled = curve.best(Costs(1.0, 0.0), Constraints(max_flagged=int(reviews)))
    figures = {"caught_at_capacity": float(filled.tp), "flagged_at_capacity": float(filled.flagged)}
    for name, threshold in (("half", 0.5), ("low", 0.08)):
        caught, flagged = (
            float(counts[curve.index(threshold)]) for counts in (curve.tp, curve.flagged)
        )
        figures |= {
            f"{name}_caught": caught,
            f"{name}_false_alarms": flagged - caught,
            f"{name}_precision": caught / flagged,
            f"{name}_recall": caught / curve.positives,
            f"{name}_over_capacity": flagged - reviews,
        }
    shown = curve.corners[curve.flagged[curve.corners] <= 3000]
    return Shown(
        Number(
            f"Caught at 0.5, with {figures['half_precision']:.0%} of flags right",
            figures["half_caught"],
            ",.0f",
        ),
        Number("Caught by filling the capacity", filled.tp, ","),
        Lines(
            "Cases reviewed, riskiest first",
            "Real cases caught, of 200",
            {
                "Capacity": ([reviews] * 2, [0, 200]),
                "Caught": (curve.flagged[shown].tolist(), curve.tp[shown].tolist()),
            },
            marks={
                title: (curve.flagged[curve.index(cut)], curve.tp[curve.index(cut)])
                for title, cut in (("At 0.5", 0.5), ("At 0.08", 0.08))
            },
        ),
        "10,000 synthetic cases, of which 200 are real.",
        figures,
    )


def tuning(draw: int, miss: float) -> Shown:
    validation, test = (_costs(curve, GRID, miss) for curve in _curves(draw))
    peeked, fair = int(test.argmin()), int(validation.argmin())
    return Shown(
        Number("Cost, tuned on the test rows", test[peeked], ",.0f"),
        Number("Cost, tuned on other rows", test[fair], ",.0f"),
        Lines(
            "Threshold",
            "Cost on the test rows",
            {"Test rows": (GRID.tolist(), test.tolist())},
            log_x=True,
            marks={
                "Chosen with hindsight": (GRID[peeked], test[peeked]),
                "Chosen beforehand": (GRID[fair], test[fair]),
            },
        ),
        "The dips in this curve are luck. Only hindsight lands in the deepest one.",
        {
            "tuned_on_test": test[peeked],
            "honest": test[fair],
            "optimism": 1 - test[peeked] / test[fair],
        },
    )


LESSONS = [
    Lesson(
        "Costs set the threshold",
        TOPIC,
        "A miss costs far more than a false alarm. Is 0.5 a sensible threshold?",
        costs,
        (Control("miss", "Cost of a miss", (100, 200, 500, 1000, 2000), 500),),
        "Neither 0.5 nor the best F1 knows what a mistake costs, so set the threshold from the "
        "costs. Then check it against flagging everyone, which needs no model and sometimes wins.",
        "decide",
    ),
    Lesson(
        "Filling a review capacity",
        TOPIC,
        "At 0.5, four flags in five are right. Is that the best use of a team with time to spare?",
        capacity,
        (Control("reviews", "Cases the team can review", (100, 250, 500, 1000, 2000), 1000),),
        "High precision at 0.5 can mean an idle team and most cases missed. When reviews are "
        "already paid for, rank the cases and work down the list until the capacity is full.",
        "decide",
    ),
    Lesson(
        "Tuning on the test set",
        TOPIC,
        "You try 200 thresholds on the test rows and report the cheapest. Will new cases cost the "
        "same?",
        tuning,
        (Control("miss", "Cost of a miss", (50, 100, 200, 500), 500),),
        "A threshold tuned on the test rows can never look worse there than one chosen "
        "beforehand, so its cost is optimistic. Choose on some rows and charge on others.",
        "decide",
    ),
]
