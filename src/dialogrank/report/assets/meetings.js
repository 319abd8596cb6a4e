// What was decided, and who is to do what, across conversations.

const allHighlights = rowsOf(listing.highlights.rows);

function highlightCounts(kind) {
  const counts = new Int32Array(allRows.length);
  for (const each of allHighlights) counts[each.row] += each.kind === kind;
  return counts;
}

const dutyOf = ({ owner, due }) =>
  (owner || due) && el("span", { class: "badge" }, [owner && speakerName(owner), due].filter(Boolean).join(" · "));

// A highlight's words, after the sentence that it cannot be understood without.
const wordsOfHighlight = ({ context, text }) => el("bdi", null, context && muted(context, " "), text);

function highlightsPanel({ mask }, kind, title) {
  if (!overview.with_words) return null;
  const item = (highlight) => {
    const { row, start, speaker } = highlight;
    return [el("p", { class: "quote" }, dutyOf(highlight), " ", wordsOfHighlight(highlight)),
      muted(linkTo(row, placeAt(start, speaker)), ` · ${speakerName(speaker)}`, isDated(row) && ` · ${day(listing.minute[row])}`)];
  };
  const found = allHighlights.filter((highlight) => highlight.kind === kind && mask[highlight.row]);
  const about = listing.highlights.is_whole ? `${whole(found.length)}, found by a model: follow a link to check one` :
    `the page holds the newest ${whole(found.length)}; dialogrank digest has all`;
  return panel(`${kind}s`, title, found.length > 0 && about, pagedList(`${kind}s`, found, 5, item));
}
