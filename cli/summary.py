"""The few lines that end a run: what was found, and where it is."""

from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.cli.input_notes import input_notes
from dialogrank.cli.terminal import counted, plain, shortened
from dialogrank.data.records import describe_reject
from dialogrank.queries.counts import find_parts
from dialogrank.queries.explain import unusual_passages
from dialogrank.queries.themes import why_no_themes
from dialogrank.storage.locations import locate
from dialogrank.storage.output import Output

_SHOWN, _THEMES = 5, 10


def print_summary(folder: str, seconds: float, file: TextIO | None = None) -> None:
    output, folder = Output(locate(folder)), folder.rstrip("/")
    counts = output.run["counts"]
    found = [counted(counts[f"{noun}s"], noun) for noun in ("conversation", "word", "alert")]
    lines = [f"{', '.join(found)} and {counted(counts['acts'], 'dialog act')} in {seconds:.1f} s"]
    if themes := _top_themes(output):
        lines += ["", *themes]
    if flags := _flags(output):
        lines += ["", *flags]
    if tags := _top_tags(output):
        lines += ["", f"Top tags  {', '.join(tags)}"]
    unusual = output.table("conversations", ["conversation_id", "part", "novelty"], pc.field("is_unusual"))
    if len(unusual):
        lines += ["", f"Unusual   {counted(len(unusual), 'conversation')}"]
        lines += _explained(output, unusual)
    if notes := input_notes(counts):
        lines += ["", *notes]
    if counts["rejects"]:
        lines += ["", f"Rejected  {counted(counts['rejects'], 'record')}, kept in {folder}/rejects"]
        lines += [f"  {describe_reject(reject)}" for reject in output.dataset("rejects").head(3).to_pylist()]
    lines += ["", f"Tables    {folder}"]
    if (output.folder / "report.html").exists():
        lines.append(f"Report    {folder}/report.html")
    print("\n".join(map(plain, lines)), file=file)


def _top_tags(output: Output) -> list[str]:
    """The tags that lead most conversations; for a few conversations, simply their best."""
    tags = output.table("terms", ["term", "rank"])
    weights = pa.table({"term": tags["term"], "weight": pc.power(tags["rank"].cast(pa.float64()), -2)})
    totals = weights.group_by("term").aggregate([("weight", "sum")])
    return totals.sort_by([("weight_sum", "descending"), ("term", "ascending")])["term"][:8].to_pylist()


def _top_themes(output: Output) -> list[str]:
    if "themes" in output.settings.skip:
        return []
    named = output.table("conversations", ["broad_theme"])
    if named[0].null_count == len(named):
        return [f"Themes    none: {why_no_themes(output)}"] if len(named) > 1 else []
    counts = named.drop_null().group_by("broad_theme").aggregate([([], "count_all")])
    top = counts.sort_by([("count_all", "descending"), ("broad_theme", "ascending")])[:_THEMES].to_pylist()
    lines = [f"  {row['count_all'] / len(named):>4.0%}  {row['broad_theme']}" for row in top]
    return [f"Themes    `dialogrank themes {output.folder}` has the details", *lines]


def _flags(output: Output) -> list[str]:
    flagged = output.table("flags", ["conversation_id", "part", "rule"])
    counts = flagged.group_by(flagged.column_names).aggregate([]).group_by("rule").aggregate([([], "count_all")])
    top = counts.sort_by([("count_all", "descending"), ("rule", "ascending")]).to_pylist()
    named = ", ".join(f"{row['rule']} in {row['count_all']:,}" for row in top)
    return [f"Flags     `dialogrank flags {output.folder}` lists the worst first", f"  {named}"] if top else []


def _explained(output: Output, unusual: pa.Table) -> list[str]:
    shown = unusual.sort_by([("novelty", "descending")]).slice(0, _SHOWN)
    passages = unusual_passages(output, shown["conversation_id"].to_pylist())
    rows = find_parts(shown, passages)
    return [
        f'  {row["conversation_id"]}  "{shortened(row["quote"], 100)}"'
        + (f"  (nearest theme: {row['nearest_theme']})" if row["nearest_theme"] else "")
        for row in passages.take(rows[rows >= 0]).to_pylist()
    ]
