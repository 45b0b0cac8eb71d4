"""From parsed arguments to the core's settings."""

import shlex
from argparse import Namespace

from msgspec import structs

from cutline.app.cli.parser import question_parser
from cutline.core.decision.settings import (
    ActionCosts,
    AnyCosts,
    Constraints,
    Costs,
    DecisionSettings,
    Scenario,
    Tier,
    TierCosts,
    Wording,
    cells_of,
    pinned,
)
from cutline.core.errors import InputError
from cutline.core.settings import ModelSettings, Reading, Roles, Sampling


def reading_of(given: Namespace) -> Reading:
    return Reading(given.sheet, given.decimal, given.dates, given.encoding)


def roles_of(given: Namespace) -> Roles:
    if len(given.score) > 1 and given.command != "compare":
        raise InputError("Give one --score. `cutline compare` takes several.")
    return Roles(
        target=given.target,
        positive=given.positive and tuple(given.positive),
        score=given.score[0] if given.score else None,
        lower_is_riskier=given.lower_is_riskier,
        group=given.group,
        time=given.time,
        split=given.split,
        drop=tuple(given.drop),
        keep=tuple(given.keep),
        types=tuple(given.types),
        missing=tuple(given.missing),
        only=tuple(given.only),
        except_=tuple(given.except_),
        today=given.today,
        today_flags=tuple(given.today_flags),
    )


def model_settings_of(given: Namespace) -> ModelSettings:
    sampling = Sampling(given.ratio, given.neighbours)
    if given.score and (given.model or given.strategy):
        raise InputError(
            "Ready scores (--score) are used as they are, with no --model or --strategy."
        )
    if given.command == "compare":
        # Asking for models or strategies says that no column is to be taken for ready scores.
        return ModelSettings(
            "logistic" if given.model or given.strategy else "auto", sampling=sampling
        )
    return ModelSettings(given.model or "auto", given.strategy or "none", sampling)


def costs_of(given: Namespace) -> AnyCosts | None:
    if given.tier:
        others = given.cost_fp, given.cost_tp, given.cost_act, given.works
        if given.cost_fn is None or any(each is not None for each in others):
            raise InputError("With --tier, give --cost-fn, and --cost-tn if needed, for no action.")
        tiers = tuple(Tier(*fields) for fields in given.tier)
        return TierCosts(given.cost_fn, tiers, given.cost_tn or 0.0)
    cells = (given.cost_fp, given.cost_tp, given.cost_tn)
    has_cells, has_words = (
        any(x is not None for x in xs) for xs in (cells, (given.cost_act, given.works))
    )
    if given.cost_fn is None and not (has_cells or has_words):
        return None
    if (
        has_cells == has_words
        or given.cost_fn is None
        or (given.cost_fp is None and given.cost_act is None)
    ):
        raise InputError(NEEDS_COSTS)
    if has_words:
        return ActionCosts(
            given.cost_fn, given.cost_act, 1.0 if given.works is None else given.works
        )
    return Costs(given.cost_fn, given.cost_fp, given.cost_tp or 0.0, given.cost_tn or 0.0)


NEEDS_COSTS = (
    "Give the costs either as --cost-fn and --cost-fp (with --cost-tp and --cost-tn if needed), "
    "or as --cost-fn and --cost-act (with --works if needed)."
)


def _ranges(costs: AnyCosts) -> dict[str, tuple[float, float]]:
    """The parser gives a range as a pair, in the place of the cost."""
    cells: dict[str, object] = {**cells_of(costs)}
    return {name: ends for name, ends in cells.items() if isinstance(ends, tuple)}


def changed_costs(given: Namespace, before: AnyCosts) -> AnyCosts | None:
    """Whole costs, or else one of a policy's, with the others as they were."""
    options = {"fn": given.cost_fn, "fp": given.cost_fp, "tp": given.cost_tp, "tn": given.cost_tn}
    if isinstance(before, ActionCosts):
        options |= {"miss": options.pop("fn")}
    options |= {"act": given.cost_act, "works": given.works}
    changes = {name: amount for name, amount in options.items() if amount is not None}
    is_whole = given.cost_fn is not None and (given.cost_fp, given.cost_act, given.tier) != (
        None,
        None,
        [],
    )
    is_partial = changes and not is_whole and changes.keys() <= set(before.__struct_fields__)
    costs = structs.replace(before, **changes) if is_partial else costs_of(given)
    if costs and _ranges(costs):
        raise InputError("New costs for a policy must be single numbers. For ranges, export again.")
    return costs


def optional_settings(given: Namespace) -> DecisionSettings | None:
    if (costs := costs_of(given)) is None:
        return None
    return DecisionSettings(
        costs,
        Constraints(
            given.max_flagged,
            given.max_share,
            given.min_recall,
            given.min_precision,
            given.each,
            given.staff,
        ),
        given.threshold,
        given.base_rate,
        Wording(given.currency, given.cases, given.action, given.volume, given.period),
        given.today_threshold,
    ).with_ranges(_ranges(costs))


def scenarios_of(given: Namespace) -> tuple[Scenario, ...]:
    """The question as it is given comes first, and each scenario changes some of its options."""
    scenarios = pinned((), "As given", settings_of(given))
    for name, options in given.scenario:
        try:
            words = shlex.split(options)
        except ValueError as error:
            raise InputError(f"The scenario '{name}' has a quote that is never closed.") from error
        base = Namespace(**vars(given) | {"tier": []})
        changed = question_parser().parse_args(words, base)
        if changed.tier and not given.tier:  # The tiers take the place of the one action.
            vars(changed).update(dict.fromkeys(("cost_fp", "cost_tp", "cost_act", "works")))
        changed.tier = list({fields[0]: fields for fields in (*given.tier, *changed.tier)}.values())
        scenarios = pinned(scenarios, name, settings_of(changed))
    return scenarios if given.scenario else ()


def settings_of(given: Namespace) -> DecisionSettings:
    if (settings := optional_settings(given)) is None:
        raise InputError(NEEDS_COSTS)
    return settings
