"""What can be said of predictions before any cost is known."""

from dataclasses import dataclass

from propcache import cached_property

from cutline.core.dataset.predictions import Predictions
from cutline.core.evaluation.calibration import Calibration, calibrate
from cutline.core.evaluation.metrics import Metric, of_scores


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Predictions at one base rate. `original` is the same at the rows' own, if that differs."""

    predictions: Predictions
    original: "Evaluation | None" = None

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """Those that need no threshold."""
        return of_scores(self.predictions)

    @cached_property
    def calibration(self) -> Calibration:
        if self.original is None:
            return calibrate(self.predictions)
        return self.original.calibration.reweighted(self.predictions)
