"""The policy file. Loading it runs no code from the file."""

import hashlib
import warnings
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import msgspec
import numpy as np

from cutline.core.arrays import Floats
from cutline.core.deployment.manifest import Manifest
from cutline.core.errors import InputError
from cutline.core.files import check_format, format_mark, unzipped, zipped
from cutline.core.models.pipeline import mean_scores, scores_of

VERSION = 2
# skops trusts scikit-learn's estimators by itself. These are the other parts of our models.
TRUSTED = [
    "imblearn.ensemble._bagging.BalancedBaggingClassifier",
    "imblearn.ensemble._easy_ensemble.EasyEnsembleClassifier",
    "imblearn.ensemble._forest.BalancedRandomForestClassifier",
    "imblearn.pipeline.Pipeline",
    "imblearn.under_sampling._prototype_selection._random_under_sampler.RandomUnderSampler",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.tree._tree.Tree",
    "collections.OrderedDict",
]


def probe(estimator: Any, columns: int) -> Floats:
    """Scores on fixed made-up rows, which show whether a loaded model still computes the same."""
    points = np.round(2.5 * np.sin(np.arange(1, 500 * columns + 1) ** 2 % 10_007), 3)
    return scores_of(estimator, points.reshape(-1, columns))


def _checksum(members: dict[str, bytes]) -> bytes:
    return (
        hashlib.sha256(members["policy.json"] + members.get("model.skops", b""))
        .hexdigest()
        .encode()
    )


def encode(manifest: Manifest, estimator: Any) -> bytes:
    members = {"policy.json": msgspec.json.format(msgspec.json.encode(manifest))}
    if estimator is not None:
        import skops.io

        members["model.skops"] = skops.io.dumps(estimator)
    return zipped(format_mark("policy", VERSION) | members | {"sha256": _checksum(members)})


def decode(content: bytes) -> tuple[Manifest, Any]:
    members = unzipped(content, "policy")
    check_format(members, "policy", VERSION)
    if "policy.json" not in members or members.get("sha256") != _checksum(members):
        raise InputError(
            "This policy was changed after it was exported, so it is not used. Export it again."
        )
    try:
        manifest = msgspec.json.decode(members["policy.json"], type=Manifest)
    except msgspec.MsgspecError as error:
        raise InputError(f"This policy is damaged: {error}.") from error
    if manifest.scorer is None:
        return manifest, None
    if manifest.scorer.encoder is None:
        return _with_sound_members(manifest), None
    columns = len(manifest.scorer.encoder.discrete)
    try:
        estimator = _estimator(members["model.skops"], columns)
        if np.allclose(probe(estimator, columns), manifest.scorer.probe, rtol=1e-9, atol=1e-12):
            return manifest, estimator
    except InputError:
        raise
    except Exception as error:  # Another version's classes can fail in any way.
        raise _must_rebuild(manifest) from error
    raise _must_rebuild(manifest)


def _with_sound_members(manifest: Manifest) -> Manifest:
    """A blend is plain numbers, so the worst that a broken one can do is fail to score."""
    assert manifest.scorer
    try:
        mean_scores(manifest.scorer.members, np.zeros((1, len(manifest.scorer.features))))
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        raise InputError("This policy holds a broken model. Export it again.") from error
    return manifest


def _must_rebuild(manifest: Manifest) -> InputError:
    made, here = manifest.libraries.get("scikit-learn"), version("scikit-learn")
    return InputError(
        f"This policy's model no longer gives the scores that it gave when exported (scikit-learn "
        f"{made} then, {here} now). Install scikit-learn=={made}, or export it again "
        "from the original table; its settings are in policy.json inside the file."
    )


def _estimator(content: bytes, columns: int) -> Any:
    import skops.io
    from sklearn.exceptions import InconsistentVersionWarning

    unzipped(content, "policy")  # Refuses an oversized model before skops unpacks it.
    if foreign := set(skops.io.get_untrusted_types(data=content)) - set(TRUSTED):
        raise InputError(
            "This policy holds types that Cutline never writes, so it is not used: "
            f"{sorted(foreign)}."
        )
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        estimator = skops.io.loads(content, trusted=TRUSTED)
    if not all(_trees_are_sound(estimator, columns)):
        raise InputError("This policy holds a broken tree, so it is not used. Export it again.")
    return estimator


def _trees_are_sound(part: Any, columns: int) -> Iterator[bool]:
    """Compiled code follows a tree's indices unchecked, so they must stay in bounds."""
    if type(part).__name__ == "Tree":
        yield _within(
            part.children_left != -1, part.children_left, part.children_right, part.feature, columns
        )
    elif type(part).__name__ == "TreePredictor":
        nodes = part.nodes
        yield _within(
            nodes["is_leaf"] == 0, nodes["left"], nodes["right"], nodes["feature_idx"], columns
        )
        yield not nodes["is_categorical"].any()
    elif isinstance(part, list | tuple) or (isinstance(part, np.ndarray) and part.dtype == object):
        for item in part:
            yield from _trees_are_sound(item, columns)
    elif isinstance(part, dict) or hasattr(part, "get_params"):
        yield from _trees_are_sound(
            list((part if isinstance(part, dict) else vars(part)).values()), columns
        )


def _within(splits: Any, left: Any, right: Any, feature: Any, columns: int) -> bool:
    here = np.flatnonzero(splits)
    forward = all(
        ((side[here] > here) & (side[here] < len(splits))).all() for side in (left, right)
    )
    return (
        len(splits) > 0
        and forward
        and bool(((feature[here] >= 0) & (feature[here] < columns)).all())
    )
