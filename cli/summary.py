"""The few lines that end a run: what was found, and where it is."""

from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.cli.input_notes import input_notes
from dialogrank.cli.terminal import counted, plain
from dialogrank.data.records import describe_reject
from dialogrank.storage.locations import locate
from dialogrank.storage.output import Output

_SHOWN = 5


def print_summary(folder: str, seconds: float, file: TextIO | None = None) -> None:
    output, folder = Output(locate(folder)), folder.rstrip("/")
    counts = output.run["counts"]
    found = [counted(counts[f"{noun}s"], noun) for noun in ("conversation", "word", "alert")]
    lines = [f"{', '.join(found)} and {counted(counts['acts'], 'dialog act')} in {seconds:.1f} s"]
    if tags := _top_tags(output):
        lines += ["", f"Top tags  {', '.join(tags)}"]
    unusual = output.table("conversations", ["conversation_id", "part", "novelty"], pc.field("is_unusual"))
    if len(unusual):
        lines += ["", f"Unusual   {counted(len(unusual), 'conversation')}"]
        lines += [f"  {name}  {', '.join(terms)}" for name, terms in _with_tags(output, unusual)]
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


def _with_tags(output: Output, conversations: pa.Table) -> list[tuple[str, list[str]]]:
    shown = conversations.sort_by([("novelty", "descending")]).slice(0, _SHOWN)
    wanted = pc.field("conversation_id").isin(shown["conversation_id"].to_pylist())
    tags = output.table("terms", ["conversation_id", "part", "rank", "term"], wanted).sort_by("rank").to_pylist()
    return [
        (name, [tag["term"] for tag in tags if (tag["conversation_id"], tag["part"]) == (name, part)][:_SHOWN])
        for name, part in zip(shown["conversation_id"].to_pylist(), shown["part"].to_pylist(), strict=True)
    ]
