from itertools import product

import numpy as np
import pytest

from cutline.core.lessons import LESSONS

EXACT = {
    "accuracy": (
        "positives 164, dummy_accuracy .9673, dummy_pr_auc .0327, accuracy .9687, "
        "balanced_accuracy .5204, recall .0408, f1 .0784, mcc .1988, roc_auc .7593, pr_auc .1929"
    ),
    "roc_flatters": (
        "roc_auc_at_50 .7915, roc_auc_at_10 .7674, roc_auc_at_1 .7011, roc_auc_at_0.1 .5204, "
        "pr_auc_at_50 .7331, pr_auc_at_10 .2805, pr_auc_at_1 .0772, pr_auc_at_0.1 .0067"
    ),
    "doing_nothing": (
        "none_pr_auc .1781, none_roc_auc .7728, class_weight_pr_auc .1092, class_weight_roc_auc "
        ".7941, random_over_pr_auc .1100, random_over_roc_auc .7952, random_under_pr_auc .1020, "
        "random_under_roc_auc .7924, smote_pr_auc .1147, smote_roc_auc .7930, adasyn_pr_auc "
        ".1154, adasyn_roc_auc .7948"
    ),
    "weights": (
        "flagged 437, caught 34, positives 49, unweighted_flagged 2, negative_weight .5170, "
        "positive_weight 15.2174"
    ),
    "costs": (
        "half_cost 23500, best_f1_threshold .131, best_f1_cost 17685, grid_threshold .034, "
        "grid_cost 11030, exact_threshold .0028, exact_cost 7825, everyone_cost 7255, "
        "textbook_threshold .0099"
    ),
    "tuning": "tuned_on_test 7740, honest 11030, optimism .298",
    "resampling_first": (
        "smote_before .7027, smote_inside .1454, random_over_before .7132, random_over_inside .1485"
    ),
    "probabilities": (
        "true_rate .0742, plain_mean .0705, plain_brier .0417, smote_mean .3227, smote_brier "
        ".1302, calibrated_mean .0703, calibrated_brier .0433"
    ),
    "capacity": (
        "half_caught 12, half_false_alarms 3, half_precision .800, half_recall .060, low_caught "
        "150, low_false_alarms 900, low_precision .143, low_recall .750, low_over_capacity 50"
    ),
}
APPROXIMATE = {
    "target_leak": (1.0, 0.77),
    "selection": (0.8, 0.5),
    "time": (0.75, 0.67),
    "groups": (0.94, 0.5),
    "duplicates": (0.99, 0.93),
    "shuffled_labels": (0.99, 0.5),
}


def flatters(figures, by=0.0, **_):
    return figures["misleading"] > figures["honest"] + by


TAKEAWAYS = {
    "accuracy": lambda f, **_: f["dummy_accuracy"] > 0.94 and f["recall"] < 0.5,
    "roc_flatters": lambda f, **_: (
        f["pr_auc_at_50"] - f["pr_auc_at_1"] > 2 * (f["roc_auc_at_50"] - f["roc_auc_at_1"])
    ),
    "few_positives": lambda f, **_: f["width_at_fewest"] > 10 * f["width_at_most"],
    "smote": lambda f, neighbours, **_: (
        (f["bridged"] > 0) == (neighbours > 5) and f["inside_bounding_box"] == 1
    ),
    "gallery": lambda f, **_: f["smote_rows"] == 200 and f["random_under_rows"] == 40,
    "doing_nothing": lambda f, **_: (
        f["recall_gain"] > 0.3 and f["smote_pr_auc"] < f["none_pr_auc"] + 0.02
    ),
    "weights": lambda f, **_: (
        f["flagged"] > f["unweighted_flagged"]
        and abs(f["caught"] - f["unweighted_caught_at_same_flags"]) <= 4
    ),
    "under_sampling": lambda f, **_: (
        f["one_to_one"] < min(f["moderate"], f["ensemble"], f["all_rows"])
    ),
    "probabilities": lambda f, **_: (
        f["smote_mean"] > 1.5 * f["true_rate"] and abs(f["calibrated_mean"] - f["true_rate"]) < 0.01
    ),
    "costs": lambda f, **_: f["exact_cost"] < min(f["half_cost"], f["best_f1_cost"]),
    "capacity": lambda f, reviews: (
        f["caught_at_capacity"] > f["half_caught"] and f["flagged_at_capacity"] <= reviews
    ),
    "tuning": lambda f, **_: f["tuned_on_test"] < f["honest"],
    "resampling_first": lambda f, **_: flatters(f, 0.2),
    "target_leak": lambda f, **_: flatters(f, 0.03),
    "selection": lambda f, **_: (
        flatters(f, 0.1) and abs(f["scaling_before"] - f["scaling_inside"]) < 0.005
    ),
    "time": lambda f, **_: flatters(f, 0.02),
    "groups": lambda f, **_: flatters(f, 0.1),
    "duplicates": flatters,
    "shuffled_labels": lambda f, **_: flatters(f, 0.3),
    "worked_case": lambda f, **_: f["leaky_saving"] > f["high"] > f["saving"] > 0,
}


@pytest.mark.parametrize("name", EXACT)
def test_exact_reference_values(name):
    figures = LESSONS[name].run().figures
    for key, digits in map(str.split, EXACT[name].split(", ")):
        assert round(figures[key], len(digits.partition(".")[2])) == float(digits), key


@pytest.mark.parametrize("name", APPROXIMATE)
def test_approximate_values_hold_across_draws(name):
    draws = [LESSONS[name].run(draw).figures for draw in range(5)]
    means = tuple(
        np.mean([figures[side] for figures in draws]) for side in ("misleading", "honest")
    )
    assert means == pytest.approx(APPROXIMATE[name], abs=0.04)
    assert all(map(flatters, draws))


def test_smote_bridges_about_a_quarter_across_draws():
    for draw in range(5):
        assert LESSONS["smote"].run(draw).figures["bridged"] == pytest.approx(0.25, abs=0.07)
        assert LESSONS["smote"].run(draw, neighbours=5).figures["bridged"] == 0


@pytest.mark.parametrize("name", LESSONS)
def test_the_takeaway_holds_at_the_ends_of_the_controls(name):
    lesson = LESSONS[name]
    for ends in product(*((control.values[0], control.values[-1]) for control in lesson.controls)):
        settings = dict(zip((control.name for control in lesson.controls), ends, strict=True))
        figures = lesson.run(**settings).figures
        assert TAKEAWAYS[name](figures, **settings), (settings, figures)


@pytest.mark.parametrize("name", LESSONS)
def test_the_snippet_runs_and_its_two_ways_differ(name, capsys):
    exec(LESSONS[name].snippet, {})
    lines = capsys.readouterr().out.splitlines()
    assert len(set(lines)) == len(lines) >= 2
