"""Lessons on what resampling does and does not do."""

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from sklearn.calibration import CalibratedClassifierCV

from cutline.core.arrays import SEED, Floats
from cutline.core.dataset.folds import stratified
from cutline.core.decision.rule import Curve
from cutline.core.errors import InputError
from cutline.core.evaluation.calibration import reliability
from cutline.core.evaluation.metrics import squared_errors
from cutline.core.evaluation.picture import fates
from cutline.core.lessons.datasets import Rows, common_share, logistic, random_for, synthetic
from cutline.core.lessons.lesson import Bars, Control, Lesson, Lines, Number, Points, Shown
from cutline.core.models.catalogue import STRATEGIES
from cutline.core.models.cross_validation import Candidate, CrossValidator
from cutline.core.models.features import FeatureMatrix
from cutline.core.models.neighbours import nearest
from cutline.core.models.resampling import Resampler
from cutline.core.settings import Sampling
from cutline.core.stats.areas import pr_auc, roc_auc

TOPIC = "Resampling"
CONTINUOUS = np.zeros(2, dtype=bool)
STEPS = {
    1: "Step 1: pick a positive row (the large one).",
    2: "Step 2: pick one of its nearest positive neighbours. The negatives play no part.",
    3: "Step 3: put a new point at a random place on the line between them.",
    4: "Step 4: repeat until the classes are equal.",
}


def smote(draw: int, neighbours: float, step: float) -> Shown:
    random, count = random_for(draw), int(neighbours)
    rare = random.normal(0, 0.4, (12, 2)) + np.repeat([[-4, 0], [4, 0]], 6, axis=0)
    points, labels = np.vstack([rare, random.normal(0, 1, (400, 2))]), np.arange(412) < 12
    sample = Resampler(points, labels, CONTINUOUS, Sampling(neighbours=count)).smote
    made = sample.points[sample.origin < 0]
    bridged = float((np.abs(made[:, 0]) < 2).mean())
    boxed = float(((made >= rare.min(axis=0)) & (made <= rare.max(axis=0))).all(axis=1).mean())
    parent, neighbour = rare[0], rare[nearest(rare[:1], rare, count + 1)[0, -1]]
    rows = fates(points, labels, sample)
    if step < 4:
        rows = rows.head(412).assign(kind=["copied", *rows["kind"][1:412]])
    if step == 3:
        child = parent + random.uniform(0.2, 0.8) * (neighbour - parent)
        rows = pd.concat(
            [rows, pd.DataFrame({"x": [child[0]], "y": [child[1]], "kind": "new point"})]
        )
    return Shown(
        Number("New positives", len(made), ","),
        Number("Of those, made among the negatives", bridged, ".0%"),
        Points(
            {"": rows.replace({"copied": "picked"})},
            [parent.tolist(), neighbour.tolist()] if step in (2, 3) else (),
        ),
        STEPS[int(step)],
        {"new_points": len(made), "bridged": bridged, "inside_bounding_box": boxed},
    )


def gallery(draw: int, gap: float) -> Shown:
    random = random_for(draw)
    labels = np.arange(120) < 20
    points = random.normal(0, 1, (120, 2)) + gap * labels[:, None] * [1, 0.3]
    resampler, panels, figures = Resampler(points, labels, CONTINUOUS, Sampling()), {}, {}
    for name, strategy in STRATEGIES.items():
        if name == "class_weight":
            continue
        try:
            sample, title = strategy.sample(resampler), strategy.title
        except InputError:
            sample, title = resampler.untouched, f"{strategy.title} (added no rows)"
        panels[title], figures[f"{name}_rows"] = (
            fates(points, labels, sample),
            float(len(sample.labels)),
        )
    return Shown(
        Number("Positives after SMOTE", int(resampler.smote.labels.sum()), ","),
        Number("Real positives behind them", int(labels.sum()), ","),
        Points(panels),
        "The same 120 rows under each sampler.",
        figures,
    )


def doing_nothing(draw: int, rare: float) -> Shown:
    train, _ = synthetic(5000, common_share(rare), draw).split()
    labels = train.y == 1
    validator = CrossValidator(
        FeatureMatrix(train.x, np.zeros(12, dtype=bool), labels), stratified(labels)
    )
    candidates = [
        Candidate("logistic", name)
        for name in ("none", "class_weight", "random_over", "random_under", "smote", "adasyn")
    ]
    curves = {
        candidate.strategy: Curve.of(labels, fit.scores)
        for candidate, fit in validator.run(candidates, Sampling())
    }
    recall = {
        name: float(curve.tp[curve.index(0.5)] / curve.positives) for name, curve in curves.items()
    }
    figures = {
        f"{name}_{area.__name__}": area(curve)
        for name, curve in curves.items()
        for area in (pr_auc, roc_auc)
    }
    return Shown(
        Number("SMOTE's gain in recall at 0.5", recall["smote"] - recall["none"], "+.2f"),
        Number("SMOTE's gain in PR-AUC", figures["smote_pr_auc"] - figures["none_pr_auc"], "+.2f"),
        Bars(
            "Out of fold",
            {f"Recall at 0.5: {STRATEGIES[name].title}": value for name, value in recall.items()},
            {f"PR-AUC: {STRATEGIES[name].title}": pr_auc(curve) for name, curve in curves.items()},
        ),
        "Recall at 0.5 leaps under every strategy. The quality of the ranking, PR-AUC, does not "
        "follow.",
        figures | {"recall_gain": recall["smote"] - recall["none"]},
    )


def weights(draw: int, strength: float) -> Shown:
    train, test = synthetic(5000, 0.97, draw).split()
    balanced = len(train.y) / (2 * np.bincount(train.y))
    plain = test.curve(train.fit(logistic()))
    weighted = test.curve(
        train.fit(logistic(class_weight=dict(enumerate(balanced ** (strength / 100)))))
    )
    at, plain_at = weighted.index(0.5), plain.index(0.5)
    flagged, caught = int(weighted.flagged[at]), int(weighted.tp[at])
    matched = int(plain.tp[np.searchsorted(plain.flagged, flagged)])
    return Shown(
        Number(f"Caught with weights, at 0.5 ({flagged} flagged)", caught, ","),
        Number("Caught without, flagging as many", matched, ","),
        Lines(
            "Rows flagged",
            "Real cases caught",
            {
                name: (curve.flagged.tolist(), curve.tp.tolist())
                for name, curve in (("With weights", weighted), ("Without", plain))
            },
            marks={
                "0.5 with weights": (flagged, caught),
                "0.5 without": (plain.flagged[plain_at], plain.tp[plain_at]),
            },
        ),
        "The two curves lie close together. What the weights mostly change is where 0.5 falls on "
        "them.",
        {
            "flagged": flagged,
            "caught": caught,
            "positives": int(plain.positives),
            "unweighted_flagged": int(plain.flagged[plain_at]),
            "unweighted_caught_at_same_flags": matched,
            "negative_weight": balanced[0],
            "positive_weight": balanced[1],
        },
    )


def under_sampling(draw: int, keep: float) -> Shown:
    random = random_for(draw)
    train, test = (
        _shifted(random, negatives, positives)
        for negatives, positives in ((40_000, 60), (40_000, 600))
    )

    def scores(per_positive: float, seed: int) -> Floats:
        sampler = RandomUnderSampler(sampling_strategy=1 / per_positive, random_state=seed)
        return np.asarray(
            Rows(*sampler.fit_resample(train.x, train.y)).fit(logistic()).decision_function(test.x)
        )

    bags = [scores(1, seed) for seed in range(8)]
    areas = {
        "all_rows": pr_auc(test.curve(train.fit(logistic()))),
        "one_to_one": float(np.mean([pr_auc(Curve.of(test.y, bag)) for bag in bags])),
        "moderate": pr_auc(Curve.of(test.y, scores(keep, SEED))),
        "ensemble": pr_auc(Curve.of(test.y, np.mean(bags, axis=0))),
    }
    return Shown(
        Number("PR-AUC, cut to 1 negative per positive", areas["one_to_one"]),
        Number(f"PR-AUC, cut to {keep} per positive", areas["moderate"]),
        Bars(
            "PR-AUC on fresh rows",
            {"1 per positive (60 negatives)": areas["one_to_one"]},
            {
                f"{keep} per positive": areas["moderate"],
                "Eight 1-to-1 models together": areas["ensemble"],
                "All 40,000 negatives": areas["all_rows"],
            },
        ),
        "60 positives among 40,000 negatives, with 20 features. The first bar is the mean of "
        "eight draws.",
        areas,
    )


def _shifted(random: np.random.Generator, negatives: int, positives: int) -> Rows:
    labels = np.arange(negatives + positives) < positives
    return Rows(random.normal(size=(len(labels), 20)) + 0.5 * labels[:, None], labels.astype(int))


def probabilities(draw: int, ratio: float) -> Shown:
    train, test = synthetic(4000, 0.93, draw, seed=3).split()
    resampled = logistic(SMOTE(sampling_strategy=ratio, random_state=SEED))
    models = {
        "smote": resampled,
        "calibrated": CalibratedClassifierCV(resampled, method="sigmoid", cv=5),
        "plain": logistic(),
    }
    curves = {name: test.curve(train.fit(model)) for name, model in models.items()}
    figures = {"true_rate": float(test.y.mean())}
    for name, curve in curves.items():
        figures |= {
            f"{name}_mean": float(curve.scores.mean()),
            f"{name}_brier": float(squared_errors(curve.labels, curve.scores).mean()),
        }
    titles = {"smote": "After SMOTE", "calibrated": "After SMOTE, calibrated"}
    tables = {
        title: reliability(curves[name].labels, curves[name].scores)
        for name, title in titles.items()
    }
    series = {
        title: (table["risk"].tolist(), table["value"].tolist()) for title, table in tables.items()
    }
    return Shown(
        Number("Average risk after SMOTE", figures["smote_mean"], ".1%"),
        Number(
            f"Once calibrated (the true rate is {figures['true_rate']:.1%})",
            figures["calibrated_mean"],
            ".1%",
        ),
        Lines("Stated risk", "How often it happened", series | {"Perfect": ([0, 1], [0, 1])}),
        "Below the straight line, the model cries wolf.",
        figures,
    )


LESSONS = [
    Lesson(
        "How SMOTE makes a point",
        TOPIC,
        "Two clusters of six positives lie on either side of the negatives. Where will SMOTE put "
        "its new points?",
        smote,
        (
            Control("neighbours", "Neighbours", (1, 3, 5, 7, 10, 11), 10),
            Control("step", "Step", (1, 2, 3, 4), 4),
        ),
        "SMOTE draws lines between positives and never looks at the negatives. Once it takes more "
        "neighbours than a cluster can supply, it invents positives where none exist.",
        "resampling",
    ),
    Lesson(
        "A gallery of samplers",
        TOPIC,
        "After resampling there are 100 positives. How much more do we know about them?",
        gallery,
        (Control("gap", "Distance between the classes", (1, 2, 3, 4), 2),),
        "Every sampler copies, blends or removes rows that you already had. None adds a single "
        "new fact about the rare class.",
        "resampling",
    ),
    Lesson(
        "Resampling against doing nothing",
        TOPIC,
        "SMOTE lifts recall enormously. Has the model become better?",
        doing_nothing,
        (Control("rare", "Positives (%)", (1, 2, 3, 5, 10), 3),),
        "Resampling raises recall at 0.5 by flagging far more rows, while the ranking gains "
        "little or loses. Make doing nothing the incumbent, and compare on PR-AUC.",
        "resampling",
    ),
    Lesson(
        "Weights only move the line",
        TOPIC,
        "Class weights catch many more cases. Could the unweighted model do the same?",
        weights,
        (Control("strength", "Weighting (% of fully balanced)", (50, 75, 100, 125), 100),),
        "Weights mostly slide the scores up, so that more rows pass 0.5. Lowering the plain "
        "model's threshold catches about as many for the same number of flags.",
        "decide",
    ),
    Lesson(
        "Under-sampling a huge majority",
        TOPIC,
        "There are far more negatives than you need. How many can you throw away?",
        under_sampling,
        (Control("keep", "Negatives kept per positive", (10, 20, 50, 100), 20),),
        "Cutting all the way to one negative per positive throws away what the model needs to "
        "place the border. A moderate cut, or an ensemble of full cuts, wins much of it back on a "
        "small part of the rows.",
        "resampling",
    ),
    Lesson(
        "Resampling breaks probabilities",
        TOPIC,
        "About 7% of these cases are positive. What average risk does a model report after SMOTE?",
        probabilities,
        (Control("ratio", "Positives per negative after SMOTE", (0.25, 0.5, 0.75, 1.0), 1.0),),
        "A model trained on resampled rows believes that the event is common, and overstates its "
        "risk. Calibrating on untouched rows brings the risks back to the truth.",
        "calibration",
    ),
]
