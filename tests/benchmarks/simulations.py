"""Seeded simulations with known truth."""

from collections import Counter

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from scipy.stats import norm

from cutline.core import Costs, Study, monitor
from support import public


def runs(function, count, *arguments):
    return Parallel(-1)(delayed(function)(seed, *arguments) for seed in range(count))


def table(random, rows, *, shift=0.0, odds=1.0):
    """Synthetic rows with about 7% positives, a bend and a category. `odds` remixes the classes."""
    pool = int(rows * max(odds, 1) * 1.2) if odds != 1 else rows
    x = random.normal(size=(pool, 6))
    x[:, 0] += shift
    kind = random.choice(list("abcd"), pool)
    log_odds = -3.7 + 1.2 * x[:, 0] - 0.8 * x[:, 1] + 0.5 * x[:, 2] * x[:, 3] + 0.7 * (kind == "a")
    frame = (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(kind=kind, y=(random.random(pool) < special.expit(log_odds)) * 1)
    )
    return (
        frame[(frame.y == 1) | (random.random(pool) < 1 / odds)].head(rows).reset_index(drop=True)
    )


def honest_run(seed, positives, rate=0.03, gap=1.5, miss=20.0):
    """Scores are normal in each class, so any threshold's true cost is known exactly."""
    random = np.random.default_rng([seed, positives])
    rows = round(positives / rate)
    labels = random.random(rows) < rate
    return _against_the_truth(
        Study.from_scores(labels, random.normal(gap * labels)), rate, gap, miss
    )


def structured_run(seed, split, entities=1000, rate=0.08, gap=1.5, miss=10.0):
    """Each entity has five rows with one label and like scores, on one day."""
    random, entity = np.random.default_rng(seed), np.repeat(np.arange(entities), 5)
    labels = (random.random(entities) < rate)[entity]
    noise = 0.9 * random.normal(size=entities)[entity] + 0.19**0.5 * random.normal(size=len(entity))
    frame = pd.DataFrame(
        {"y": labels, "s": gap * labels + noise, "who": entity, "day": entity // 4}
    )
    roles = {"group": "who", "time": "day" if split == "time" else None, "split": split}
    return _against_the_truth(Study(frame, target="y", score="s", **roles), rate, gap, miss)


def _against_the_truth(study, rate, gap, miss):
    decision, rows = study.decide(Costs(miss, 1.0)), study.data.rows
    cut = np.inf if decision.threshold is None else decision.threshold
    true = rows * (rate * miss * norm.cdf(cut - gap) + (1 - rate) * norm.sf(cut))
    cost = decision.honest_cost
    return (
        true,
        cost.value,
        decision.at_threshold.cost,
        cost.low <= true <= cost.high,
        decision.pays,
    )


def today_run(seed, positives, rate=0.03, gap=1.5, miss=20.0):
    """Today's rule and an equal challenger are other noisy views of the same truth."""
    random, rows = np.random.default_rng([seed, positives]), round(positives / rate)
    labels, shared = random.random(rows) < rate, random.normal(size=rows)
    own, rival, old = (0.7 * shared + 0.51**0.5 * random.normal(size=rows) for _ in range(3))
    frame = pd.DataFrame(
        {
            "y": labels,
            "s": own + gap * labels,
            "rival": rival + gap * labels,
            "now": old + labels > 1.5,
        }
    )
    study, costs = (
        Study(frame, target="y", score="s", today="now", split="stratified"),
        Costs(miss, 1.0),
    )
    decision = study.decide(costs)

    def true_cost(cut, gap):
        return rows * (rate * miss * norm.cdf(cut - gap) + (1 - rate) * norm.sf(cut))

    true, gain = (
        true_cost(1.5, 1) - true_cost(decision.rule.thresholds[0], gap),
        decision.versus_today,
    )
    verdict = study.compare(scores=["rival"], costs=costs).results[1].verdict
    return true, gain.value, gain.low <= true <= gain.high, verdict == "better"


def versus_today(count=1000):
    for positives in (45, 120, 600):
        true, quoted, covered, better = np.mean(runs(today_run, count, positives), axis=0)
        print(
            f"{positives} positives: gain {quoted:.1f} against a true {true:.1f}, coverage "
            f"{covered:.1%}; an equal challenger is called better in {better:.1%}"
        )


def honest_cost(count=1000):
    for positives in (45, 120, 200):
        true, honest, naive, covered, _ = np.mean(runs(honest_run, count, positives), axis=0)
        print(
            f"{positives} positives: honest bias {honest / true - 1:+.1%}, naive bias "
            f"{naive / true - 1:+.1%}, coverage {covered:.1%}"
        )
    for split in ("group", "time"):
        true, honest, naive, covered, _ = np.mean(runs(structured_run, count, split), axis=0)
        print(
            f"{split} split: honest bias {honest / true - 1:+.1%}, naive bias "
            f"{naive / true - 1:+.1%}, coverage {covered:.1%}"
        )
    print(
        "No skill, said to pay: "
        f"{np.mean(runs(honest_run, count, 120, 0.03, 0.0, 32.0), axis=0)[4]:.1%}"
    )


def pipeline_run(seed, rows, is_noise=False):
    """The default model is fitted afresh, and its policy is then charged on 30,000 new rows."""
    random = np.random.default_rng([seed, rows])
    known, unseen = table(random, rows), table(random, 30_000)
    known["y"] = random.permutation(known.y) if is_noise else known.y
    study = Study(known, target="y")
    decision = study.decide(Costs(15.0, 1.0))
    flags, cost = study.policy(decision).predict(unseen), decision.honest_cost
    true = rows * np.mean(15 * (unseen.y > flags) + (unseen.y < flags))
    return true, cost.value, cost.low <= true <= cost.high, decision.pays


def honest_pipeline(count=200):
    for rows in (600, 2000):
        true, honest, covered, _ = np.mean(runs(pipeline_run, count, rows), axis=0)
        print(f"{rows:,} rows: bias {honest / true - 1:+.1%}, coverage {covered:.1%}")
    print(
        f"Noise, said to pay: {np.mean(runs(pipeline_run, count // 2, 1000, True), axis=0)[3]:.1%}"
    )


def verdict_run(seed, helps):
    """A linear truth leaves resampling nothing to add. Where a far cloud of negatives drags
    the unweighted fit away, weighting truly helps, by about 0.1 of PR-AUC."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(3000, 5))
    y = random.random(3000) < special.expit(-3.5 + 2 * x[:, 0] + 0.8 * x[:, 1])
    if helps:
        far = ~y & (random.random(3000) < 0.03)
        x[far, 0] += 12
    comparison = Study(pd.DataFrame(x).add_prefix("x").assign(y=y), target="y").compare()
    return comparison.winner is not None


def verdicts(count=200):
    print(f"Nothing helps, called better: {np.mean(runs(verdict_run, count, False)):.1%}")
    print(f"Something helps, found: {np.mean(runs(verdict_run, count // 2, True)):.1%}")


def planted(kind, random, faint=False):
    """A clean table with one problem planted, strongly or faintly."""
    frame = table(random, 2000)
    y, rows = frame.y.to_numpy() == 1, len(frame)
    if kind == "value":
        frame["extra"] = y + random.normal(0, 0.5 if faint else 0.15, rows)
    elif kind == "missingness":
        filled = random.random(rows) < np.where(y, 0.3 if faint else 0.6, 0.002 * faint)
        frame["extra"] = np.where(filled, random.normal(size=rows), np.nan)
    elif kind == "partial flag":
        frame["extra"] = (y & (random.random(rows) < (0.12 if faint else 0.3))) * 1
    elif kind == "category":
        own = y & (random.random(rows) < (0.4 if faint else 1))
        frame["extra"] = np.where(
            own, random.choice(list("pqrstuvwxyzmn"), rows), random.choice(list("ab"), rows)
        )
    elif kind == "flag on every positive":
        frame["extra"] = (y | (random.random(rows) < (0.5 if faint else 0.1))) * 1
    elif kind == "two columns together":
        frame["billed"] = random.uniform(100, 1000, rows).round()
        short = y & (random.random(rows) < (0.5 if faint else 1))
        frame["extra"] = frame.billed - short * random.uniform(30, 90, rows).round()
    elif kind == "duplicates":
        frame = pd.concat([frame, frame.sample(40 if faint else 400, random_state=random)])
    elif kind == "entities":
        entity = random.integers(0, 1000 if faint else 250, rows)
        frame = frame.iloc[entity].reset_index(drop=True).assign(extra=entity * 7 + 1000)
        frame[[f"x{i}" for i in range(6)]] += random.normal(0, 0.5 if faint else 0.05, (rows, 6))
    elif kind in ("time", "clean"):
        frame["day"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(
            random.integers(0, 700, rows), "D"
        )
        if kind == "time":
            drift = (frame.day - frame.day.mean()).dt.days / (900 if faint else 350)
            frame["y"] = (
                random.random(rows) < special.expit(-2.5 + 2.5 * drift * frame.x0 + 0.5 * frame.x1)
            ) * 1
        frame["age"], frame["town"] = (
            random.integers(18, 90, rows),
            random.choice([f"Town {i}" for i in range(80)], rows),
        )
    elif kind == "row order":
        frame = frame.iloc[np.argsort(y + random.normal(0, 3 if faint else 1, rows))]
    elif kind == "over-sampled":
        from imblearn.over_sampling import SMOTE

        points, labels = SMOTE(
            sampling_strategy=0.15 if faint else 0.5, random_state=0
        ).fit_resample(frame.drop(columns=["kind", "y"]), frame.y)
        frame = points.assign(y=labels).sample(frac=1, random_state=random)
    return frame


PLANTED = {
    **dict.fromkeys(
        ("value", "missingness", "partial flag", "category"), ("target_leak", "certain")
    ),
    "flag on every positive": ("target_leak", "suspect"),
    "two columns together": ("joint_leak", "suspect"),
    "duplicates": ("duplicates", "suspect"),
    "entities": ("entities", "suspect"),
    "time": ("time", "suspect"),
    "row order": ("row_order", "suspect"),
    "over-sampled": ("already_resampled", "suspect"),
}


def audit_run(seed, kind, faint=False):
    """Each check that was raised, with its severity, and whether the planted column was named."""
    study = Study(planted(kind, np.random.default_rng(seed), faint), target="y", model="logistic")
    findings = study.audit(refit=kind == "clean")
    named = "extra" in [each.column for each in study.rests_on(study.decide(Costs(15.0, 1.0)))]
    return {(f.check, f.severity) for f in findings if f.severity != "clear"} | (
        {("rests_on", "named")} if named else set()
    )


def audit(count=100):
    for kind, wanted in PLANTED.items():
        strong, faint = (runs(audit_run, count, kind, faint) for faint in (False, True))
        checks = [{check for check, _ in found} for found in faint]
        print(
            f"{kind}: strong {np.mean([wanted in found for found in strong]):.0%}, faint "
            f"{np.mean([wanted[0] in found for found in checks]):.0%}, faint or named "
            f"{np.mean([bool({wanted[0], 'rests_on'} & found) for found in checks]):.0%}"
        )
    print(
        f"Findings on {2 * count} clean tables:",
        dict(Counter(f for found in runs(audit_run, 2 * count, "clean") for f in found)),
    )


def policy_run(seed, model, strategy):
    random = np.random.default_rng(seed)
    study = Study(table(random, 2000), target="y", model=model, strategy=strategy)
    decision = study.decide(Costs(15.0, 1.0))
    policy, fresh = study.policy(decision), table(random, 2000)
    flags, expected = policy.predict(fresh), policy.expect(len(fresh))
    cost = 15 * (fresh.y > flags).sum() + (fresh.y < flags).sum()
    scorer = policy.manifest.scorer
    unmatched = (
        policy.apply(fresh).score >= scorer.to_fold_scale(np.array([decision.threshold]))[0]
    ).mean()
    rate = expected["flag_rate"]
    batches = (
        fresh,
        fresh.drop(columns="y"),
        (risen := table(random, 2000, odds=3.5)).drop(columns="y"),
        table(random, 2000, shift=0.5).drop(columns="y"),
        fresh.assign(y=random.permutation(fresh.y)),
    )
    reports = [monitor(policy, batch) for batch in batches]
    same, unlabelled, tripled, shifted = (
        {f.check for f in r.findings if f.is_open} for r in reports[:4]
    )
    shown = reports[2].base_rate
    return {
        "flag rate inside": rate.low <= flags.mean() <= rate.high,
        "cost inside": expected["cost"].low <= cost <= expected["cost"].high,
        "flag rate / expected": flags.mean() / rate.value,
        "the same, unmatched": unmatched / rate.value,
        "alarm, labelled": bool(same),
        "alarm, unlabelled": bool(unlabelled),
        "tripled rate seen": "base_rate" in tripled,
        "and covered": shown and shown.low <= risen.y.mean() <= shown.high,
        "shift seen": "feature_drift" in shifted,
        "not keep, unchanged": reports[0].verdict != "keep" or reports[1].verdict != "keep",
        "shift: check the feed": reports[3].verdict == "check_feed",
        "shuffled: refit": reports[4].verdict == "refit",
    }


def unchanged(count=40):
    """Policies from half of a real table, on random batches of the other half."""
    files = {"telco_churn.csv": "Churn", "bank-full.csv": "y", "online_shoppers.csv": "Revenue"}
    files |= {"credit-g.csv": None, "ai4i2020.csv": "Machine failure"}
    found = []
    for name, target in files.items():
        whole = pd.read_csv(public(name), sep=None, engine="python", dtype=str)
        whole, target = whole.head(12_000), target or whole.columns[-1]
        for seed in range(count // 8):
            past = whole.sample(frac=0.5, random_state=seed)
            study = Study(past, target=target, split="stratified")
            policy, rest = study.policy(study.decide(Costs(5.0, 1.0))), whole.drop(past.index)
            for draw, size in enumerate([1, 5, 20, 50, 100, 300, 1_000, 6_000]):
                batch = rest.sample(min(size, len(rest)), random_state=draw)
                for report in (
                    monitor(policy, each) for each in (batch, batch.drop(columns=target))
                ):
                    raised = {each.check for each in report.findings if each.is_open}
                    found.append(
                        (name, "contract" in raised, report.verdict != "keep", bool(raised))
                    )
    rates = pd.DataFrame(found, columns=["file", "stopped", "not keep", "any finding"])
    print(rates.groupby("file").mean().round(3), rates.drop(columns="file").mean(), len(rates))


def policies(count=50):
    cases = [("auto", "none"), ("logistic", "none"), ("logistic", "smote"), ("boosting", "none")]
    found = {
        case: pd.DataFrame(runs(policy_run, count, *case), dtype=float).mean() for case in cases
    }
    print(pd.DataFrame(found).T.round(3).to_string())
