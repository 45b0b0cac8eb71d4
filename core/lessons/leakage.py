"""Lessons on leakage. The pipelines here are wrong on purpose; no study can reach them."""

from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE, RandomOverSampler
from scipy.special import expit
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, TimeSeriesSplit
from sklearn.preprocessing import StandardScaler

from cutline.core.arrays import SEED, Array
from cutline.core.lessons.datasets import (
    CV,
    Rows,
    common_share,
    forest,
    logistic,
    random_for,
    synthetic,
)
from cutline.core.lessons.lesson import Bars, Control, Lesson, Lines, Number, Picture, Shown
from cutline.core.stats.areas import roc_auc

TOPIC = "Leakage"


def _shown(
    wrong: str,
    right: str,
    values: tuple[float, float],
    picture: Picture,
    caption: str,
    **more: float,
) -> Shown:
    figures = {"misleading": values[0], "honest": values[1], **more}
    return Shown(Number(wrong, values[0]), Number(right, values[1]), picture, caption, figures)


def _met_in_training(rows: Rows, identity: Array, folds: Any) -> float:
    """The share of validation rows whose original, or entity, is also among the training rows."""
    return float(
        np.mean(
            [
                np.isin(identity[held], identity[fitted]).mean()
                for fitted, held in folds.split(rows.x, rows.y)
            ]
        )
    )


def _shuffled_and_grouped(rows: Rows, identity: Array) -> tuple[float, float]:
    together = list(GroupKFold(5).split(rows.x, groups=identity))
    return rows.fold_mean(forest()), rows.fold_mean(forest(), folds=together)


def _overlap(values: tuple[float, float], met: float, what: str) -> Bars:
    return Bars(
        "Share, or ROC-AUC",
        {f"Wrong way: test rows with {what} in training": met, "Wrong way: ROC-AUC": values[0]},
        {f"Right way: test rows with {what} in training": 0.0, "Right way: ROC-AUC": values[1]},
    )


def resampling_first(draw: int, rare: float) -> Shown:
    rows, found = synthetic(2000, common_share(rare), draw), {}
    for name, sampler in (
        ("smote", SMOTE(random_state=SEED)),
        ("random_over", RandomOverSampler(random_state=SEED)),
    ):
        found[f"{name}_before"] = Rows(*sampler.fit_resample(rows.x, rows.y)).fold_mean(
            logistic(), "average_precision"
        )
        found[f"{name}_inside"] = rows.fold_mean(logistic(sampler), "average_precision")
    wrong, right = (
        {
            f"{title}: share of test rows that are positive": share,
            f"{title}: PR-AUC, SMOTE": found[f"smote_{when}"],
            f"{title}: PR-AUC, copies": found[f"random_over_{when}"],
        }
        for title, when, share in (
            ("Before", "before", 0.5),
            ("Inside", "inside", float(rows.y.mean())),
        )
    )
    return _shown(
        "PR-AUC, SMOTE before the split",
        "PR-AUC, SMOTE inside each fold",
        (found["smote_before"], found["smote_inside"]),
        Bars("Share, or PR-AUC", wrong, right),
        "Resampling first fills the test rows with made-up positives, so the exam itself gets "
        "easier.",
        **found,
    )


def target_leak(draw: int, filled: float) -> Shown:
    random = random_for(draw)
    x = random.normal(size=(2000, 4))
    left = random.random(2000) < expit(-2.2 + x @ [0.8, -0.6, 0.5, 0.2])
    reason = left & (random.random(2000) < filled / 100)
    curves = [
        Rows(columns, left).out_of_fold(logistic()) for columns in (np.column_stack([x, reason]), x)
    ]
    series = {
        title: ((curve.fp / curve.fp[-1]).tolist(), (curve.tp / curve.positives).tolist())
        for title, curve in zip(("With the cancellation reason", "Without"), curves, strict=True)
    }
    return _shown(
        "ROC-AUC with the cancellation reason",
        "ROC-AUC without it",
        (roc_auc(curves[0]), roc_auc(curves[1])),
        Lines("Stayers flagged", "Leavers caught", series),
        "The leaky curve shoots straight up: a filled-in reason is never a false alarm.",
    )


def selection(draw: int, features: float) -> Shown:
    random = random_for(draw + 1)
    noise, select = (
        Rows(random.normal(size=(400, int(features))), random.integers(0, 2, 400)),
        SelectKBest(k=20),
    )
    values = (
        Rows(select.fit_transform(noise.x, noise.y), noise.y).fold_mean(logistic()),
        noise.fold_mean(logistic(select)),
    )
    real = synthetic(600, 0.8, draw)
    scaled = (
        Rows(StandardScaler().fit_transform(real.x), real.y).fold_mean(
            LogisticRegression(max_iter=1000)
        ),
        real.fold_mean(logistic()),
    )
    return _shown(
        "ROC-AUC on pure noise, selecting first",
        "Selecting inside each fold",
        values,
        Bars(
            "ROC-AUC",
            {
                "Selecting before the split (noise)": values[0],
                "Scaling before the split (real data)": scaled[0],
            },
            {
                "Selecting inside the fold (noise)": values[1],
                "Scaling inside the fold (real data)": scaled[1],
            },
        ),
        "The labels in the noise table are coin flips, so anything above 0.5 is a leak or luck.",
        scaling_before=scaled[0],
        scaling_inside=scaled[1],
    )


def time(draw: int, drift: float) -> Shown:
    random, clock = random_for(draw), np.linspace(-1, 1, 1200)
    x = random.normal(size=(1200, 3))
    rows = Rows(
        np.column_stack([x, clock]),
        random.random(1200) < expit(drift * clock * x[:, 0] + 1.1 * x[:, 1] - 0.5),
    )
    values = (
        rows.fold_mean(forest(depth=7)),
        rows.fold_mean(forest(depth=7), folds=TimeSeriesSplit(5)),
    )
    blocks = np.array_split(np.arange(1200), 6)
    learned = [
        float(LogisticRegression().fit(x[: block[0]], rows.y[: block[0]]).coef_[0, 0])
        for block in blocks[1:]
    ]
    middles = [float(block.mean()) for block in blocks[1:]]
    return _shown(
        "ROC-AUC with shuffled folds",
        "ROC-AUC from past to future",
        values,
        Lines(
            "Time (row number)",
            "Effect of the drifting feature",
            {
                "What the past teaches": (middles, learned),
                "The true effect": ([0, 1200], [-drift, drift]),
            },
        ),
        "Shuffled folds let the model see each period from both sides. In use it has only the "
        "past, which lags behind.",
    )


def groups(draw: int, rows_each: float) -> Shown:
    random, entity = random_for(draw), np.repeat(np.arange(300), int(rows_each))
    rows = Rows(
        random.normal(size=(300, 6))[entity] + random.normal(0, 0.2, (len(entity), 6)),
        random.integers(0, 2, 300)[entity],
    )
    values = _shuffled_and_grouped(rows, entity)
    return _shown(
        "ROC-AUC with shuffled rows",
        "ROC-AUC on new patients",
        values,
        _overlap(values, _met_in_training(rows, entity, CV), "their patient"),
        "Each of 300 patients has a coin-flip label, so there is nothing to learn but who is who.",
    )


def duplicates(draw: int, copies: float) -> Shown:
    random = random_for(draw)
    x = random.normal(size=(400, 6))
    y = random.random(400) < expit(x @ [3.0, -2.5, 2.0, 0, 0, 0])
    original = np.append(np.arange(400), random.integers(0, 400, int(copies)))
    rows = Rows(x[original], y[original])
    values = _shuffled_and_grouped(rows, original)
    return _shown(
        "ROC-AUC with copies scattered",
        "ROC-AUC with copies kept together",
        values,
        _overlap(values, _met_in_training(rows, original, CV), "a copy"),
        "400 distinct rows, and some entered again.",
    )


def shuffled_labels(draw: int, rare: float) -> Shown:
    real, sampler = synthetic(1500, common_share(rare), draw), RandomOverSampler(random_state=SEED)
    rows = Rows(real.x, random_for(draw).permutation(real.y))
    copied = Rows(*sampler.fit_resample(rows.x, rows.y))
    met = _met_in_training(copied, sampler.sample_indices_, CV)
    values = copied.fold_mean(forest()), rows.fold_mean(forest(sampler))
    return _shown(
        "ROC-AUC, over-sampled before the split",
        "ROC-AUC, over-sampled inside each fold",
        values,
        _overlap(values, met, "a copy"),
        "The labels have been shuffled, so no honest pipeline can do better than about 0.5.",
    )


LESSONS = [
    Lesson(
        "Resampling before the split",
        TOPIC,
        "You balance the whole table, then cross-validate. How far off is the score?",
        resampling_first,
        (Control("rare", "Positives (%)", (2, 4, 6, 10, 15), 6),),
        "Resampling first puts made-up rows, and relatives of training rows, into the test folds. "
        "Resample inside each fold, and score only untouched rows.",
        "audit",
    ),
    Lesson(
        "Target leakage",
        TOPIC,
        "A churn model is given the reason for cancelling. What score do you expect?",
        target_leak,
        (Control("filled", "Leavers with a reason on file (%)", (25, 50, 75, 100), 100),),
        "A column that is written after the outcome lifts the test score, and is empty when you "
        "need it. Ask of every strong column when it becomes known.",
        "audit",
    ),
    Lesson(
        "Scaling and selecting before the split",
        TOPIC,
        "You keep the 20 best of many useless features, then cross-validate. Can noise look like "
        "skill?",
        selection,
        (Control("features", "Noise features", (300, 1000, 3000, 5000), 3000),),
        "Scaling first does almost no harm, since it never looks at the labels. Selecting first "
        "does look, and can make pure noise seem a good model.",
        "audit",
    ),
    Lesson(
        "Learning from the future",
        TOPIC,
        "The world changes over the year, and you shuffle the rows. Does the score hold next "
        "month?",
        time,
        (Control("drift", "Strength of the drift", (1.5, 2, 3, 4), 1.5),),
        "When things drift, shuffled folds let the model learn from the future. Train on the past "
        "and test on what came next.",
        "audit",
    ),
    Lesson(
        "The same patient on both sides",
        TOPIC,
        "Each patient has several similar rows and a random label. What can a forest score?",
        groups,
        (Control("rows_each", "Rows per patient", (2, 4, 8, 12), 8),),
        "With an entity on both sides of the split, a model scores well by recognising it. Keep "
        "each entity's rows in one fold.",
        "audit",
    ),
    Lesson(
        "Duplicates",
        TOPIC,
        "Some rows were entered twice. Does that matter?",
        duplicates,
        (Control("copies", "Copies", (200, 300, 600, 1200), 300),),
        "A test row with a copy in training is remembered, not predicted. Drop true repeats, and "
        "keep other identical rows in one fold.",
        "audit",
    ),
    Lesson(
        "The shuffled-label test",
        TOPIC,
        "You shuffle the labels and run your whole pipeline again. What should it score?",
        shuffled_labels,
        (Control("rare", "Positives (%)", (5, 10, 20), 10),),
        "With shuffled labels there is nothing to learn, so a sound pipeline scores about 0.5. "
        "Anything far above that is the pipeline leaking.",
        "audit",
    ),
]
