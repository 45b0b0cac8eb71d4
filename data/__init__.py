"""The synthetic samples, each with its story and sensible costs."""

from dataclasses import dataclass
from pathlib import Path

from cutline.core.decision.settings import ActionCosts, DecisionSettings, Tier, TierCosts, Wording
from cutline.core.settings import ColumnValues, Roles


@dataclass(frozen=True)
class Sample:
    title: str
    story: str
    path: Path
    target: str
    settings: DecisionSettings
    types: ColumnValues = ()
    today: str | None = None

    @property
    def roles(self) -> Roles:
        return Roles(self.target, types=self.types, today=self.today)


_HERE = Path(__file__).parent

SAMPLES = {
    "churn": Sample(
        "Customer churn (synthetic)",
        "A subscription business loses about one customer in seven. An offer that keeps a customer "
        "costs $50; losing one costs $600.",
        _HERE / "synthetic_churn.csv",
        "churned",
        DecisionSettings(
            ActionCosts(miss=600.0, act=50.0), wording=Wording("$", "customers", "contact")
        ),
        (("customer_id", "id"),),
    ),
    "fraud": Sample(
        "Card fraud (synthetic)",
        "Fewer than one card payment in a hundred is fraud, and one that gets through costs its "
        "amount. A review costs $4 and stops four in five. Declining stops them all, but a good "
        "customer's annoyance costs $15. Today, online payments over $120 are reviewed.",
        _HERE / "synthetic_fraud.csv",
        "fraud",
        DecisionSettings(
            TierCosts("amount", (Tier("review", 4.0, 4.0, works=0.8), Tier("decline", 0.0, 15.0))),
            wording=Wording("$", "payments", "review"),
        ),
        today="decision_today",
    ),
    "screening": Sample(
        "Disease screening (synthetic)",
        "Only about 40 of 1,500 people have the disease, so every figure is uncertain. A scan "
        "costs "
        "$300; a missed case costs $20,000, and an early scan averts that half the time.",
        _HERE / "synthetic_screening.csv",
        "disease",
        DecisionSettings(
            ActionCosts(miss=20_000.0, act=300.0, works=0.5), wording=Wording("$", "people", "scan")
        ),
    ),
}
