"""The models and the strategies. Libraries load on first use, to keep start-up quick."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from cutline.core.models.resampling import Resampled, Resampler


@dataclass(frozen=True)
class Model:
    """`effort` is about the seconds that one core takes to fit a million cells.

    `estimator` is an import path, the user's own estimator, or None for the blend.
    """

    title: str
    estimator: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    effort: float = 1.0
    takes_strategies: bool = True
    releases_gil: bool = False
    stops_early: bool = False
    weights_are_copies: bool = False

    def build(self, seed: int) -> Any:
        if not isinstance(self.estimator, str):
            return import_module("sklearn.base").clone(self.estimator)
        module, _, name = self.estimator.rpartition(".")
        return getattr(import_module(module), name)(random_state=seed, **self.options)


MODELS = {
    "auto": Model("Automatic blend", None, effort=1.5, releases_gil=True),
    "logistic": Model(
        "Logistic regression",
        "sklearn.linear_model.LogisticRegression",
        {"max_iter": 1000},
        0.04,
        releases_gil=True,
        weights_are_copies=True,
    ),
    "forest": Model(
        "Random forest", "sklearn.ensemble.RandomForestClassifier", {"min_samples_leaf": 3}, 25
    ),
    "boosting": Model(
        "Gradient boosting", "sklearn.ensemble.HistGradientBoostingClassifier", stops_early=True
    ),
    "balanced_forest": Model(
        "Balanced forest",
        "imblearn.ensemble.BalancedRandomForestClassifier",
        effort=4,
        takes_strategies=False,
    ),
    "balanced_bagging": Model(
        "Balanced bagging",
        "imblearn.ensemble.BalancedBaggingClassifier",
        {"n_estimators": 50},
        effort=4,
        takes_strategies=False,
    ),
    "easy_ensemble": Model(
        "Easy ensemble",
        "imblearn.ensemble.EasyEnsembleClassifier",
        effort=8,
        takes_strategies=False,
    ),
    "isolation_forest": Model(
        "Isolation forest", "sklearn.ensemble.IsolationForest", effort=0.5, takes_strategies=False
    ),
}


@dataclass(frozen=True)
class Strategy:
    """`search` says who looks for neighbours, which sets the time that it takes: the rare rows
    "within" their class, the "rare" rows among all, or "all" rows."""

    title: str
    sample: "Callable[[Resampler], Resampled]"
    grows: bool = False
    search: Literal["none", "within", "rare", "all"] = "none"


STRATEGIES = {
    "none": Strategy("No resampling", lambda rows: rows.untouched),
    "class_weight": Strategy("Class weights", lambda rows: rows.weighted()),
    "random_over": Strategy("Random over-sampling", lambda rows: rows.random_over(), True),
    "random_under": Strategy("Random under-sampling", lambda rows: rows.random_under()),
    "smote": Strategy("SMOTE", lambda rows: rows.smote, True, "within"),
    "borderline_smote": Strategy(
        "Borderline-SMOTE", lambda rows: rows.borderline_smote(), True, "rare"
    ),
    "adasyn": Strategy("ADASYN", lambda rows: rows.adasyn(), True, "rare"),
    "tomek": Strategy("Tomek links", lambda rows: rows.tomek(), search="rare"),
    "smote_enn": Strategy("SMOTE + ENN", lambda rows: rows.smote_enn(), True, "all"),
    "smote_tomek": Strategy("SMOTE + Tomek", lambda rows: rows.smote_tomek(), True, "all"),
}
