"""The synthetic tables and plain scikit-learn pipelines that the lessons share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from imblearn.pipeline import make_pipeline
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
    train_test_split,
)
from sklearn.preprocessing import StandardScaler

from cutline.core.arrays import SEED, Array, Floats
from cutline.core.decision.rule import Curve

CV = StratifiedKFold(5, shuffle=True, random_state=SEED)


@dataclass(frozen=True, eq=False)
class Rows:
    x: Floats
    y: Array

    def split(self) -> tuple["Rows", "Rows"]:
        x, x_test, y, y_test = train_test_split(
            self.x, self.y, test_size=0.3, stratify=self.y, random_state=SEED
        )
        return Rows(x, y), Rows(x_test, y_test)

    def curve(self, model: Any) -> Curve:
        return Curve.of(self.y, model.predict_proba(self.x)[:, 1])

    def fit(self, model: Any) -> Any:
        return model.fit(self.x, self.y)

    def out_of_fold(self, model: Any, folds: Any = CV) -> Curve:
        return Curve.of(
            self.y, cross_val_predict(model, self.x, self.y, cv=folds, method="predict_proba")[:, 1]
        )

    def fold_mean(self, model: Any, scoring: str = "roc_auc", folds: Any = CV) -> float:
        return float(cross_val_score(model, self.x, self.y, cv=folds, scoring=scoring).mean())


def synthetic(rows: int, common: float, draw: int, seed: int = SEED) -> Rows:
    return Rows(
        *make_classification(
            rows,
            12,
            n_informative=5,
            n_redundant=2,
            weights=[common, 1 - common],
            flip_y=0.01,
            class_sep=0.8,
            random_state=seed + draw,
        )
    )


def common_share(rare_percent: float) -> float:
    return round(1 - rare_percent / 100, 6)


def random_for(draw: int) -> np.random.Generator:
    return np.random.default_rng(SEED + draw)


def logistic(*steps: Any, **options: Any) -> Any:
    return make_pipeline(StandardScaler(), *steps, LogisticRegression(max_iter=1000, **options))


def forest(*steps: Any, depth: int | None = None) -> Any:
    return make_pipeline(*steps, RandomForestClassifier(20, max_depth=depth, random_state=SEED))
