"""Cutline's Python API.

from cutline.core import Costs, Study

study = Study(frame, target="churned")
print(study.decide(Costs(fn=600, fp=50, tp=50)))
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cutline.core.decision.curve import Curve
    from cutline.core.decision.question import ActionCosts, Constraints, Costs, Wording
    from cutline.core.deployment.batch import apply_file, work_list
    from cutline.core.deployment.monitor import monitor
    from cutline.core.deployment.policy import Policy
    from cutline.core.deployment.retune import retune
    from cutline.core.errors import InputError
    from cutline.core.fitting.workers import on_dask
    from cutline.core.settings import Reading, Sampling
    from cutline.core.shelf import SavedStudy
    from cutline.core.study import Study

__all__ = [
    "ActionCosts",
    "Constraints",
    "Costs",
    "Curve",
    "InputError",
    "Policy",
    "Reading",
    "Sampling",
    "SavedStudy",
    "Study",
    "Wording",
    "apply_file",
    "monitor",
    "on_dask",
    "retune",
    "work_list",
]

# Light modules first. Loading on first use keeps `cutline --help` from waiting for pandas.
_HOMES = (
    "errors",
    "settings",
    "decision.question",
    "fitting.workers",
    "decision.curve",
    "study",
    "shelf",
    "deployment.policy",
    "deployment.batch",
    "deployment.monitor",
    "deployment.retune",
)


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if found := getattr(import_module(f"{__name__}.{home}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
