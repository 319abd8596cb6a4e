"""Why people get in touch, how often, and what is growing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.encoder import load_encoder
from dialogrank.errors import DialogrankError
from dialogrank.queries.counts import find, find_parts
from dialogrank.queries.index import index_themes
from dialogrank.queries.people import voices
from dialogrank.queries.slices import SLICE_COLUMNS, Slice, latest_period
from dialogrank.queries.theme_trends import theme_changes
from dialogrank.storage.output import Output
from dialogrank.themes.custom import CustomThemes
from dialogrank.themes.schema import THEMES
from dialogrank.themes.settings import CustomTheme
from dialogrank.themes.stored import about_themes, settings_in_force, why_none_found

THEME_COUNTS = pa.schema(
    {
        "broad_theme": pa.string(),
        "theme": pa.string(),
        "theme_id": pa.string(),
        "conversations": pa.int64(),
        "share": pa.float64(),
        "change": pa.string(),  # "new" since the index's last update; or "rose" or "fell", beyond chance; or null.
        "broad_change": pa.string(),
        "recent_share": pa.float64(),  # The two shares that were compared. Null if there was nothing to compare.
        "other_share": pa.float64(),
        "terms": pa.list_(pa.string()),
        "examples": pa.list_(pa.string()),  # The ids of its most typical conversations,
        "reasons": pa.list_(pa.string()),  # and what their customers said.
    }
)


@dataclass(frozen=True)
class Themes:
    table: pa.Table  # `THEME_COUNTS`, the largest broad theme first, and in each its largest theme.
    conversations: int  # In the slice, with a theme or not.
    compared: Slice | None  # What `change` compares with the rest.


def themes(
    output: Output,
    chosen: Slice | None = None,
    role: str | None = None,
    custom: Sequence[CustomTheme] | None = None,
    examples: int = 3,
) -> Themes:
    """The themes of a slice. Changes are of its period, or else of its latest week, or else against the rest.

    `role` keeps the conversations in which someone of that role or name speaks.
    """
    chosen, conversations = chosen or Slice(), themed_conversations(output, custom)
    if conversations["theme"].null_count == len(conversations):
        raise DialogrankError(why_no_themes(output))
    is_heard = find_parts(conversations, voices(output, role)) >= 0 if role else np.ones(len(conversations), bool)
    counted = chosen.sides(conversations)[0] & is_heard
    if not counted.any():
        raise DialogrankError(f"no conversation is in the slice ({chosen})")
    compared = chosen
    if not chosen.has_period and conversations["started_at"].null_count < len(conversations):
        compared = replace(latest_period(conversations), where=chosen.where, against_previous=chosen.against_previous)
    inside, outside = (side & is_heard for side in compared.sides(conversations))
    can_compare = bool(inside.any() and outside.any())
    found = theme_changes(comparable(output, conversations), inside, outside) if can_compare else []
    changes = {(change.kind, change.name): "rose" if change.rose else "fell" for change in found}

    learned = {row["theme_id"]: row for row in index_themes(output).get("themes", THEMES.empty_table()).to_pylist()}
    numbers, rows = find(conversations["theme_id"], pc.unique(conversations["theme_id"]).drop_null()), []
    has_reason = conversations["reason"].is_valid().to_numpy()
    typical = np.argsort(-(conversations["theme_fit"].fill_null(0).to_numpy() + has_reason), kind="stable")
    for number in np.unique(numbers[counted & (numbers >= 0)]):
        is_member = numbers == number
        members = typical[(is_member & counted)[typical]]
        best = conversations.take(members[: max(examples, 1)]).to_pydict()
        row = {name: best[name][0] for name in ("broad_theme", "theme", "theme_id")}
        known = learned.get(row["theme_id"], {})
        row["change"] = "new" if known.get("is_new") else changes.get(("theme", row["theme"]))
        row["broad_change"] = changes.get(("broad theme", row["broad_theme"]))
        if can_compare:
            row |= {"recent_share": is_member[inside].mean(), "other_share": is_member[outside].mean()}
        row |= {"conversations": len(members), "share": len(members) / counted.sum(), "terms": known.get("terms", [])}
        rows.append(row | {"examples": best["conversation_id"][:examples], "reasons": best["reason"][:examples]})
    sizes = {row["broad_theme"]: 0 for row in rows}
    for row in rows:
        sizes[row["broad_theme"]] += row["conversations"]
    rows.sort(key=lambda row: (-sizes[row["broad_theme"]], row["broad_theme"], -row["conversations"], row["theme"]))
    return Themes(pa.Table.from_pylist(rows, THEME_COUNTS), int(counted.sum()), compared if can_compare else None)


def themed_conversations(output: Output, custom: Sequence[CustomTheme] | None = None) -> pa.Table:
    """What slices and themes need of `conversations`, under the user's themes: those given, or else the run's."""
    table = output.table(
        "conversations", [*SLICE_COLUMNS, "nearest_theme", "theme_fit", "reason", "word_count", "index_version"]
    )
    learned = index_themes(output)
    settings = settings_in_force(learned, output.settings.themes)
    if not (custom := settings.custom if custom is None else custom):
        return table
    encoder = load_encoder(settings.encoder) if about_themes(learned).get("reads", True) else None
    return CustomThemes(custom, learned.get("themes", THEMES.empty_table()), encoder).apply(table)


def comparable(output: Output, conversations: pa.Table) -> pa.Table:
    """Where several versions of an index gave the themes, those that an update split are put together again.

    Otherwise the pieces would seem to have risen, and the whole to have fallen.
    """
    found = index_themes(output).get("themes", THEMES.empty_table())
    if found["split_from"].null_count == len(found) or len(pc.unique(conversations["index_version"])) == 1:
        return conversations
    rows = find(conversations["theme"], found["theme"])
    whole = pc.coalesce(found["split_from"].take(pa.array(rows, mask=rows < 0)), conversations["theme"])
    return (
        conversations.drop_columns(["theme", "broad_theme"])
        .append_column("theme", whole)
        .append_column("broad_theme", whole)
    )


def why_no_themes(output: Output) -> str:
    learned = index_themes(output)
    if "themes" in output.settings.skip:
        return f"{output.folder} was analyzed with --skip themes"
    if not learned:
        return f"the index of {output.folder} has no themes: build it again with this release, and analyze again"
    if "themes" in learned:
        return f"no finished conversation of {output.folder} fits a theme of its index"
    return why_none_found(learned)
