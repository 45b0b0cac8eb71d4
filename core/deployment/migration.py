"""Open a version 1 policy, whose model is in skops' format and which knew less of its columns."""

import io
import json
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from msgspec import structs

from cutline.core.decision.costs import cost_matrix
from cutline.core.decision.rule import CostCurve, choose_baseline
from cutline.core.deployment.inputs import OTHER_SIZE, Input, Labels, Sizes, typed_pair
from cutline.core.deployment.manifest import Expected, Manifest, Profile, Scorer, columns_used
from cutline.core.files import unzipped
from cutline.core.models.encoding import Scaled
from cutline.core.models.plain import plain
from cutline.core.stats.intervals import Estimate
from cutline.core.tables.columns import Kind

MODEL = "model.skops"
OPPOSITES = [("0", "1"), ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t")]


def upgraded(manifest: Manifest, members: Mapping[str, bytes]) -> Manifest:
    scorer = manifest.scorer
    if scorer and manifest.recipe and MODEL in members:
        recorded = json.loads(members["policy.json"])["scorer"]["probe"]
        scorer = _with_model(scorer, manifest.recipe.model, members[MODEL], recorded)
    used = columns_used(manifest, manifest.audited)
    return structs.replace(
        manifest,
        scorer=scorer,
        inputs=tuple(_input(manifest, name, *how) for name, how in used.items()),
        labels=_labels(manifest.roles.events),
        expected=_with_saving(manifest),
        score_profile=_with_events(manifest),
    )


def _with_model(scorer: Scorer, name: str, content: bytes, recorded: list[float]) -> Scorer:
    """The file has the model's scores on fixed made-up rows, and they must come out again."""
    assert scorer.encoder
    files, columns = unzipped(content, "policy"), len(scorer.encoder.discrete)
    model = plain(name, _attributes(json.loads(files["schema.json"]), files))
    points = np.round(2.5 * np.sin(np.arange(1, 500 * columns + 1) ** 2 % 10_007), 3)
    if not np.allclose(model(points.reshape(-1, columns)), recorded, rtol=1e-9, atol=1e-12):
        raise ValueError("Its model does not give the scores that it recorded.")
    return structs.replace(scorer, model=model)


def _attributes(node: dict[str, Any], files: Mapping[str, bytes]) -> Any:
    """A stored object as its numbers and arrays alone. No class that it names is looked up."""
    content: Any = node.get("content")
    match node["__loader__"]:
        case "JsonNode":
            return json.loads(content)
        case "NdArrayNode" if "file" in node:
            return np.load(io.BytesIO(files[node["file"]]), allow_pickle=False)
        case "ListNode" | "TupleNode":
            return [_attributes(each, files) for each in content]
        case "DictNode":
            return SimpleNamespace(**{k: _attributes(v, files) for k, v in content.items()})
        case "ObjectNode" if content:
            return _attributes(content, files)
        case "TreeNode":
            state = _attributes(content, files)
            nodes = {name: state.nodes[name] for name in state.nodes.dtype.names}
            children = {
                "children_left": nodes["left_child"],
                "children_right": nodes["right_child"],
            }
            return SimpleNamespace(**nodes, **children, value=state.values)
    return None


def _input(manifest: Manifest, name: str, kind: Kind, is_needed: bool) -> Input:
    """As much as the profiles and the encoder tell. What they do not is never checked."""
    known = Input(name, kind, is_needed, blank=0.0 if name == manifest.roles.score else 1.0)
    if name == manifest.roles.score:
        scores = manifest.sign * np.array(manifest.outline.scores)
        sizes = _sizes(manifest.score_profile, float(np.abs(scores).max()))
        is_probability = bool(((scores >= 0) & (scores <= 1)).all())
        return structs.replace(known, sizes=sizes, is_probability=is_probability)
    encoder = manifest.scorer.encoder if manifest.scorer else None
    pairs = zip(manifest.features, encoder.steps if encoder else (), strict=False)
    steps = {f.part: step for f, step in pairs if f.column == name and isinstance(step, Scaled)}
    if kind == "date" and (step := steps.get("value")):
        reach = 3**0.5 * step.scale  # As if the dates were evenly spread.
        span, midnight = (step.mean - reach, step.mean + reach), 0.3 if "hour" in steps else None
        return structs.replace(known, blank=0.5 * step.marks_blanks, span=span, midnight=midnight)
    if (profile := manifest.feature_profiles.get(name)) is None:
        return known
    if kind == "category":
        # Level 0 is the blank. The values beyond the ten commonest may all have been one-offs.
        *common, others, _ = profile.shares
        blank = dict(zip(profile.cuts, common, strict=True)).get(0, others)
        return structs.replace(known, blank=blank, unknown=others)
    step = steps.get("value")
    is_flag = step is not None and step.two_valued and set(profile.cuts) <= {0, 1}
    reach = abs(step.mean) + 4 * step.scale if step else np.inf
    sizes = None if is_flag else _sizes(profile, reach)
    return structs.replace(known, blank=profile.shares[-1], sizes=sizes, is_whole=is_flag)


def _sizes(profile: Profile, largest: float) -> Sizes | None:
    sizes = np.abs([cut for cut in profile.cuts if cut])
    if len(sizes) < 5:
        return None
    typical = float(np.exp(np.log(sizes).mean()))
    small, large = min(sizes.min(), typical / OTHER_SIZE), max(sizes.max(), typical * OTHER_SIZE)
    return Sizes(float(small), typical, float(large), largest)


def _labels(events: tuple[str, ...]) -> Labels:
    """Only the event was kept. The other label is known if it is the event's plain opposite."""
    opposites = dict(OPPOSITES) | {second: first for first, second in OPPOSITES}
    event = events[0]
    if len(events) > 1 or (other := opposites.get(event.lower())) is None:
        return Labels(events)
    other = other.upper() if event.isupper() else other.title() if event.istitle() else other
    return Labels(events, (other,), typed_pair(other, event))


def _with_events(manifest: Manifest) -> Profile:
    profile, outline = manifest.score_profile, manifest.outline
    bins = profile.bins(manifest.sign * np.array(outline.scores))
    shares = np.bincount(bins, np.diff(outline.recall, prepend=0), len(profile.shares))
    return structs.replace(profile, event_shares=tuple(shares.tolist()))


def _with_saving(manifest: Manifest) -> Expected:
    expected, cost = manifest.expected, manifest.expected.cost
    confusion = manifest.outline.curve(expected.base_rate.value)
    curve = CostCurve.of(confusion, cost_matrix(manifest.average_costs))
    action = choose_baseline(curve, manifest.limits)
    blanket = float(curve.blanket_costs[action])
    saving = Estimate(blanket - cost.value, blanket - cost.high, blanket - cost.low)
    return structs.replace(
        expected, saving=saving, baseline=("flag_nobody", "flag_everyone")[action]
    )
