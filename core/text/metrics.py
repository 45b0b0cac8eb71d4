"""How good the scores are, in a sentence."""

from cutline.core.evaluation.metrics import Metric, beats_guessing


def summary(metrics: dict[str, Metric]) -> str:
    precision, guessing = metrics["pr_auc"].estimate, metrics["pr_auc"].no_skill
    figures = (
        f"PR-AUC is {precision.value:.3f} (likely {precision.low:.3f} to {precision.high:.3f}), "
        f"where guessing gets {guessing:.3f}"
    )
    if not beats_guessing(metrics):
        return f"The score has not been shown to beat guessing: {figures}."
    return (
        f"The score finds real cases {precision.value / guessing:.1f} times as well as guessing: "
        f"{figures}."
    )
