"""Reads what an index learned of themes. Queries use this, so it needs no numba."""

import json
from typing import Any

from dialogrank.data.ipc import Tables
from dialogrank.themes.schema import MIN_CONVERSATIONS
from dialogrank.themes.settings import ThemeSettings


def about_themes(learned: Tables) -> dict[str, Any]:
    """The `settings`, whether the encoder `reads` the corpus, how many conversations are `sampled`, and how
    many the themes were first `found_in`.
    """
    return json.loads(learned["about"]["json"][0].as_py()) if "about" in learned else {}


def settings_in_force(learned: Tables, given: ThemeSettings) -> ThemeSettings:
    """What is given, and otherwise what the index was built with."""
    stored = ThemeSettings(**about_themes(learned).get("settings", {}))
    return ThemeSettings(given.encoder or stored.encoder, stored.custom if given.custom is None else given.custom)


def why_none_found(learned: Tables) -> str:
    if (count := about_themes(learned)["sampled"]) < MIN_CONVERSATIONS:
        return f"too few conversations for themes: they need {MIN_CONVERSATIONS}, and the index has {count}"
    return "no themes were found: no three conversations are alike, and unlike the others"
