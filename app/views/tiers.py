"""Several actions: their names, their capacities and how often they work."""

from functools import partial

import streamlit as st
from msgspec import structs

from cutline.app.state.session import current
from cutline.app.views import widgets
from cutline.core.decision.settings import MOST_TIERS, ActionCosts, Costs, Tier, TierCosts, tiers_of
from cutline.core.errors import InputError

NAMES = ("review", "decline", "escalate", "block", "report", "refer")


def show() -> None:
    tiers = tiers_of(current().settings.costs)
    st.caption(
        "Such as review, and then decline for the riskiest. Set their costs beside the chart."
    )
    for place, tier in enumerate(tiers):
        with st.container(border=True):
            _tier(place, tier)
    if len(tiers) < MOST_TIERS:
        st.button("Add an action for riskier cases", on_click=_add)


def _tier(place: int, tier: Tier) -> None:
    number = place + 1
    widgets.synced(
        st.text_input,
        f"Action {number}",
        f"tier {place}",
        tier.name,
        partial(_change, place, "name"),
        max_chars=30,
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        widgets.synced(
            st.number_input,
            f"Capacity of action {number}",
            f"tier {place} capacity",
            tier.capacity and max(tier.capacity, 0),
            partial(_change, place, "capacity"),
            min_value=0,
            value=None,
            placeholder="No limit",
        )
        widgets.synced(
            st.number_input,
            f"Action {number} works (%)",
            f"tier {place} works",
            round(100.0 * min(max(tier.works, 0), 1), 9),
            lambda typed: _change(place, "works", typed / 100),
            min_value=0.0,
            max_value=100.0,
            format="%g",
            help="How often it prevents the loss. Otherwise the real case is paid for as well.",
        )
        if len(tiers_of(current().settings.costs)) > 1:
            st.button("Remove", key=f"remove tier {place}", on_click=_remove, args=(place,))


def _as_tiers() -> TierCosts:
    costs, word = current().settings.costs, current().settings.wording.action
    name = NAMES[0] if word in ("flag", "pass") else word
    if isinstance(costs, ActionCosts):
        return TierCosts(costs.miss, (Tier(name, costs.act, costs.act, works=costs.works),))
    if isinstance(costs, Costs):
        return TierCosts(costs.fn, (Tier(name, costs.tp, costs.fp),), costs.tn)
    return costs


def _set(tiers: list[Tier]) -> None:
    """Thresholds that were set by hand, and ranges, were for the actions as they were."""
    session, before = current(), _as_tiers()
    try:
        costs = TierCosts(before.fn, tuple(tiers), before.tn)
    except InputError as error:
        st.toast(str(error))
        return
    session.set(
        "question", structs.replace(session.settings, costs=costs, threshold=None, ranges=())
    )


def _change(place: int, part: str, value: object) -> None:
    tiers = list(_as_tiers().tiers)
    if place < len(tiers):
        tiers[place] = structs.replace(tiers[place], **{part: value})
        _set(tiers)


def _add() -> None:
    tiers = _as_tiers().tiers
    name = next(name for name in NAMES[1:] if name not in [tier.name.lower() for tier in tiers])
    dearer = tiers[-1].if_not
    _set([*tiers, Tier(name, 0.0, dearer if isinstance(dearer, str) else 3 * dearer)])


def _remove(place: int) -> None:
    if tiers := [tier for at, tier in enumerate(_as_tiers().tiers) if at != place]:
        _set(tiers)
