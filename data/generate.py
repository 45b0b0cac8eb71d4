"""Write the synthetic samples: `python -m cutline.data.generate`."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit


def churn(seed: int = 12, customers: int = 1_000) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    months = random.gamma(2.0, 13, customers).clip(1, 72).round()
    contract = random.choice(["Monthly", "One year", "Two years"], customers, p=[0.5, 0.3, 0.2])
    fee = random.normal(62, 20, customers).clip(15, 130).round(2)
    tickets = random.poisson(1.1, customers)
    logins = random.negative_binomial(3, 0.22, customers)
    late = random.binomial(4, 0.11, customers)
    log_odds = (
        -4.05
        + 1.0 * (contract == "Monthly")
        - 0.5 * (contract == "Two years")
        + 0.022 * fee
        + 0.6 * tickets
        - 0.11 * logins
        + 0.8 * late
    )
    left = random.random(customers) < expit(log_odds)
    reasons = random.choice(["Price", "Moved away", "Poor service", "Competitor"], customers)
    signed_up = pd.Timestamp("2026-06-30") - pd.to_timedelta(
        months * 30 + random.integers(0, 30, customers), "D"
    )
    frame = pd.DataFrame(
        {
            "customer_id": [f"C-{number:05d}" for number in random.permutation(customers) + 1],
            "signed_up": signed_up,
            "region": random.choice(["North", "South", "East", "West"], customers),
            "contract": contract,
            "monthly_fee": np.where(random.random(customers) < 0.03, np.nan, fee),
            "support_tickets": tickets,
            "logins_last_month": pd.Series(logins, dtype="Int64").mask(
                random.random(customers) < 0.05
            ),
            "late_payments": late,
            "cancellation_reason": np.where(left, reasons, ""),
            "churned": np.where(left, "yes", "no"),
        }
    )
    doubled = pd.concat([frame, frame.sample(12, random_state=seed)])
    return doubled.sample(frac=1, random_state=seed)


def fraud(seed: int = 7, payments: int = 20_000) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    cards = payments // 8
    card = random.integers(0, cards, payments)
    seconds = np.sort(random.integers(0, 90 * 86_400, payments))
    amount = random.lognormal(3.7, 1.15, payments).round(2) + 1
    online = random.random(payments) < 0.35
    abroad = random.random(payments) < 0.08
    burst = random.poisson(0.4, payments)
    distance = random.lognormal(2.2, 1.1, payments).round(1)
    shop = random.choice(
        ["Groceries", "Fuel", "Travel", "Electronics", "Gift cards"],
        payments,
        p=[0.45, 0.2, 0.12, 0.17, 0.06],
    )
    log_odds = (
        -8.3
        + 1.7 * online
        + 2.2 * abroad
        + 1.1 * burst
        + 0.004 * amount.clip(max=600)
        + 0.02 * distance.clip(max=120)
        + 2.0 * (shop == "Gift cards")
        + 1.0 * (shop == "Electronics")
        + random.normal(0, 0.6, cards)[card]
    )
    return pd.DataFrame(
        {
            "card_id": 400_000 + card,
            "time": pd.Timestamp("2026-04-01") + pd.to_timedelta(seconds, "s"),
            "amount": amount.round(2),
            "shop": shop,
            "channel": np.where(online, "Online", "In person"),
            "abroad": abroad.astype(int),
            "payments_last_hour": burst,
            "km_from_home": distance,
            "decision_today": np.where(online & (amount > 120), "review", "approve"),
            "fraud": (random.random(payments) < expit(log_odds)).astype(int),
        }
    )


def screening(seed: int = 7, people: int = 1_500) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    age = random.integers(45, 80, people)
    smoker = random.random(people) < 0.22
    family = random.random(people) < 0.12
    marker = random.lognormal(0.3, 0.6, people).round(2)
    log_odds = -8.45 + 0.05 * age + 0.9 * smoker + 1.0 * family + 0.55 * marker
    return pd.DataFrame(
        {
            "age": age,
            "sex": random.choice(["Female", "Male"], people),
            "smoker": np.where(smoker, "yes", "no"),
            "family_history": np.where(family, "yes", "no"),
            "bmi": random.normal(27, 4, people).round(1),
            "blood_marker": marker,
            "disease": (random.random(people) < expit(log_odds)).astype(int),
        }
    )


GENERATORS = {"churn": churn, "fraud": fraud, "screening": screening}


def write(folder: Path) -> None:
    for name, generate in GENERATORS.items():
        generate().to_csv(folder / f"synthetic_{name}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    write(Path(__file__).parent)
