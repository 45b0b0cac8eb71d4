"""Lessons on metrics that flatter."""

from dataclasses import astuple

import numpy as np

from cutline.core.evaluation.metrics import at_flags
from cutline.core.lessons.datasets import common_share, logistic, random_for, synthetic
from cutline.core.lessons.lesson import Bars, Control, Lesson, Lines, Number, Shown
from cutline.core.stats.areas import pr_auc, roc_auc
from cutline.core.stats.intervals import wilson

TOPIC = "Metrics"


def accuracy(draw: int, rare: float) -> Shown:
    rows = synthetic(5000, common_share(rare), draw)
    train, test = rows.split()
    curve = test.curve(train.fit(logistic()))
    model, dummy = (at_flags(curve.labels, curve.scores >= cut) for cut in (0.5, np.inf))
    figures = model | {
        "positives": int(rows.y.sum()),
        "roc_auc": roc_auc(curve),
        "pr_auc": pr_auc(curve),
        "dummy_accuracy": dummy["accuracy"],
        "dummy_pr_auc": float(test.y.mean()),
    }
    return Shown(
        Number("The model's accuracy", model["accuracy"], ".1%"),
        Number("Real cases that it catches", model["recall"], ".1%"),
        Bars(
            "Share",
            {
                "Accuracy of the model": model["accuracy"],
                "Accuracy of always saying no": dummy["accuracy"],
            },
            {
                "Balanced accuracy (0.5 is guessing)": model["balanced_accuracy"],
                "Real cases caught": model["recall"],
            },
        ),
        "The two top bars are almost the same: nearly all the accuracy comes from the common "
        "class.",
        figures,
    )


def roc_flatters(draw: int, rare: float) -> Shown:
    figures: dict[str, float] = {}
    rates, areas = [], {}
    for percent in RARITIES:
        train, test = synthetic(20_000, common_share(percent), draw).split()
        curve = test.curve(train.fit(logistic()))
        rates.append(100 * float(test.y.mean()))
        areas[percent] = roc_auc(curve), pr_auc(curve)
        figures |= {
            f"roc_auc_at_{percent}": areas[percent][0],
            f"pr_auc_at_{percent}": areas[percent][1],
        }
    rocs, prs = zip(*areas.values(), strict=True)
    here = rates[RARITIES.index(rare)]
    return Shown(
        Number("ROC-AUC", areas[rare][0]),
        Number("PR-AUC", areas[rare][1]),
        Lines(
            "Positives in the test rows (%)",
            "Area under the curve",
            {"ROC-AUC": (rates, rocs), "PR-AUC": (rates, prs)},
            log_x=True,
            marks={"ROC-AUC here": (here, areas[rare][0]), "PR-AUC here": (here, areas[rare][1])},
        ),
        "The same kind of data, with the event ever rarer towards the left. One label in a "
        "hundred is drawn at random, which adds a few positives.",
        figures | {"roc_auc": areas[rare][0], "pr_auc": areas[rare][1]},
    )


def few_positives(draw: int, positives: float) -> Shown:
    caught = random_for(draw).random(max(COUNTS)) < 0.7
    recalls = {count: wilson(float(caught[:count].mean()), count) for count in COUNTS}
    here = recalls[int(positives)]
    value, low, high = zip(*(astuple(each) for each in recalls.values()), strict=True)
    return Shown(
        Number("Recall as reported", here.value, ".0%"),
        Number("Width of its 95% range", here.high - here.low, ".0%"),
        Lines(
            "Positives in the test rows",
            "Recall",
            {
                "Reported": (COUNTS, value),
                "95% range": ([*COUNTS, np.nan, *COUNTS], [*high, np.nan, *low]),
            },
            log_x=True,
            marks={"Here": (positives, here.value)},
        ),
        "The model truly catches 70%, and the event is 1% of the rows throughout. Only the count "
        "changes.",
        {
            "recall": here.value,
            "low": here.low,
            "high": here.high,
            "width_at_most": high[-1] - low[-1],
            "width_at_fewest": high[0] - low[0],
        },
    )


RARITIES: tuple[float, ...] = (0.1, 1, 10, 50)
COUNTS = (10, 20, 50, 100, 200, 500, 1000, 5000)

LESSONS = [
    Lesson(
        "Accuracy misleads",
        TOPIC,
        "A model for a rare event has very high accuracy. How many of the real cases does it "
        "catch?",
        accuracy,
        (Control("rare", "Positives (%)", (0.5, 1, 2, 3, 5), 3),),
        "When an event is rare, always saying no is already highly accurate. Put that figure "
        "beside any accuracy, and ask how many real cases are caught.",
        "metrics",
    ),
    Lesson(
        "ROC-AUC flatters",
        TOPIC,
        "The event gets rarer while the model stays the same. Which score notices?",
        roc_flatters,
        (Control("rare", "Positives (%)", RARITIES, 1),),
        "As positives get rare, ROC-AUC falls slowly, because false alarms vanish in a huge "
        "common class. PR-AUC falls fast, as does the share of flags that are worth acting on.",
        "metrics",
    ),
    Lesson(
        "Count the positives",
        TOPIC,
        "Two test sets have the same 1% of positives, but one is far larger. Is recall equally "
        "well known?",
        few_positives,
        (Control("positives", "Positives in the test rows", COUNTS, 20),),
        "How sure you are of recall depends on the number of positives, not on their share. It "
        "takes four times as many to halve the range.",
        "metrics",
    ),
]
