"""Puts the page together from its assets and its data, within a budget of bytes."""

import base64
import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any

from dialogrank.queries.slices import Slice
from dialogrank.report.answers import answers
from dialogrank.report.details import choose_in_full, details
from dialogrank.report.listing import Listing
from dialogrank.report.overview import overview
from dialogrank.report.search_index import search_index
from dialogrank.storage.locations import Location
from dialogrank.storage.output import Output

MAX_BYTES = 9_700_000  # Conversations asked for by name come on top.
LISTING_BYTES = 7_000_000
SEARCH_SHARE = 0.8  # Of what the listing leaves, the search index may take so much.
STYLES = ("theme.css", "overview.css", "conversation.css", "charts.css", "print.css")
SCRIPTS = (
    *("dom.js", "format.js", "data.js", "address.js", "stemmer.js", "matching.js", "search.js", "quotes.js"),
    *("filters.js", "periods.js", "themes.js", "attention.js", "changes.js", "questions.js", "scorecard.js"),
    *("meetings.js", "list.js", "export.js", "overview.js"),
    *("transcript.js", "stepper.js", "digest.js", "timeline.js", "charts.js", "speakers.js", "conversation.js"),
    "main.js",
)


def render_report(
    output: Output,
    conversation_ids: Sequence[str] = (),
    chosen: Slice | None = None,
    role: str | None = None,
    transcripts: bool = True,
) -> str:
    """The report as HTML. It holds the most notable conversations in full, and those in `conversation_ids`.

    It is about the conversations that are `chosen` and in which `role` speaks. Without `transcripts` it quotes no one.
    """
    listing = Listing.read(output, conversation_ids, chosen or Slice(), role)
    count = len(listing)
    while True:
        columns = listing.columns(output, count, transcripts) | answers(output, listing, count, transcripts)
        listed = _data_block("listing", columns)
        if (size := len(listed.encode())) <= LISTING_BYTES or count <= listing.asked:
            break
        count = max(int(0.95 * count * LISTING_BYTES / size), listing.asked)
    blocks = [listed, _data_block("overview", overview(output, listing, count, transcripts))]

    room = MAX_BYTES - sum(len(block.encode()) for block in blocks)
    searched = listing.keys(count * transcripts)
    blocks.append(_data_block("search", search_index(output, searched, int(SEARCH_SHARE * room))))
    room -= len(blocks[-1].encode())
    for row, detail in enumerate(details(output, listing, choose_in_full(listing, count, room) * transcripts)):
        block = _data_block(f"conversation-{row}", detail)
        room -= len(block.encode()) if row >= listing.asked else 0
        if room < 0 and row >= listing.asked:
            break
        blocks.append(block)

    script = "\n".join(map(_asset, SCRIPTS))
    return Template(_asset("page.html")).substitute(
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style="\n".join(map(_asset, STYLES)),
        data="\n".join(blocks),
        script=script,
    )


def write_report(output: Output, conversation_ids: Sequence[str] = ()) -> Location:
    """Writes `report.html` into the output folder."""
    target = output.folder / "report.html"
    target.write(render_report(output, conversation_ids).encode())
    return target


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def _data_block(name: str, value: Any) -> str:
    """JSON with no "<" in it, so that no transcript can end the block or start a comment."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), check_circular=False).replace("<", "\\u003c")
    return f'<script type="application/json" id="data-{name}">{text}</script>'
