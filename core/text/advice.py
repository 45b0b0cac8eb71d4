"""What to try, from how rare the positives are and how many there are."""

from cutline.core.stats.intervals import wilson

VERY_FEW = 100
EXTREME_RATIO = 100
HUGE_MAJORITY = 200_000


def advice(positives: int, rows: int) -> list[str]:
    negatives = rows - positives
    ratio = negatives / positives
    opening = (
        f"There are {positives:,} positives, one for every {ratio:,.{ratio < 10:d}f} negatives."
    )
    if ratio <= EXTREME_RATIO:
        tips = [f"{opening} At this level, moving the threshold is usually all that is needed."]
    else:
        tips = [f"{opening} That is extreme: try class weights, and then set the threshold."]
    if negatives >= HUGE_MAJORITY and ratio > 10:
        tips.append(
            "The majority is huge, so moderate under-sampling (to about 1 in 10) or a balanced "
            "ensemble will fit far faster and lose little."
        )
    if positives < VERY_FEW:
        recall = wilson(0.7, positives)
        tips.append(
            f"So few positives limit everything: a recall of 70% would be known only as "
            f"{recall.low:.0%} to {recall.high:.0%}. Prefer a simple model, try anomaly detection "
            "(the isolation forest), collect more labels, or predict a commoner event that comes "
            "first."
        )
    tips.append(
        "Is the rarity real? A short label window, outcomes collected for only some cases, or a "
        "label that merely stands in for the real event all make it look rarer, and no resampling "
        "can mend that."
    )
    return tips
