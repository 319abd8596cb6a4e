"""The settings that must stay the same while an index, an output or a stream is added to."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from dialogrank.acts import SHIPPED_MODELS
from dialogrank.analyses.analysis import Scope
from dialogrank.analyses.registry import ANALYSES, model_versions
from dialogrank.errors import DialogrankError
from dialogrank.settings import Settings


def refuse_changes(stored: Mapping[str, Any], now: Settings, scope: Scope, what: str, remedy: str) -> None:
    """`stored` is the folder's record of its last run, with its `settings` and the `versions` of its models."""
    earlier = Settings.from_json(stored["settings"])
    old, new = _binding(earlier, scope), _binding(now, scope)
    # A shipped model may improve from one release to the next. A user's own is known by its content.
    if scope != Scope.INDEX and not (earlier.model == now.model and now.model in SHIPPED_MODELS):
        old["model"], new["model"] = stored["versions"].get("model"), model_versions(now).get("model")
    refuse_differences(old, new, what, remedy)


def refuse_differences(old: Mapping[str, Any], new: Mapping[str, Any], what: str, remedy: str) -> None:
    for name, value in new.items():
        if old[name] != value:
            raise DialogrankError(
                f"{what} with {name.replace('_', ' ')} {_shown(old[name])}, not {_shown(value)}: "
                f"give the same options, or {remedy}"
            )


def _binding(settings: Settings, scope: Scope) -> dict[str, Any]:
    bound: dict[str, Any] = {"mask": settings.mask}
    if scope != Scope.STREAM:
        bound |= asdict(settings.reading)
    if scope != Scope.INDEX:
        bound["skip"] = settings.skip
    for analysis in ANALYSES.values():
        bound |= analysis.binds(settings, scope)
    return bound


def _shown(value: object) -> object:
    if value in (None, {}, ()):
        return "unset"
    return ",".join(str(_shown(each)) for each in value) if isinstance(value, tuple) else value
