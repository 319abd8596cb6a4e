// The list of conversations, in the order that the address asks for.

const textColumn = (key, label, textOf, more) => ({ key, label, textOf, cell: textOf, kind: "field", ...more });
const numberColumn = (key, label, values, format, kind = "number") =>
  ({ key, label, values, kind, cell: (row) => orDash(values[row], format) });
const lengths = Float64Array.from(listing.duration, (seconds, row) => (isEstimated(row) ? NaN : seconds));
const novelty = (value) => fixed(value, 1);

function aboutRow(row, query) {
  const chapters = listing.is_meetings && detailOf(row) ? rowsOf(detailOf(row).topics).filter(({ title }) => title) : [];
  return [chips(tagsOf(row).slice(0, 5), (tag) => narrow({ tag })),
    quoteFrom(row, query) ?? (chapters.length > 1 && muted(chapters.slice(0, 5).map(titleOf).join(" · "), chapters.length > 5 && " …"))];
}

const COLUMNS = [
  textColumn("id", listing.is_meetings ? "Meeting" : "Conversation", (row) => listing.id[row],
    { kind: "lead", cell: (row) => [linkTo(row, { find: view.get("q") ?? view.get("tag") }), " ", badgesOf(row)] }),
  overview.with_words && { label: "Tags", kind: "wide", cell: aboutRow },
  themes.values.length > 0 && textColumn("theme", "Theme", (row) => fieldValue(themes, row)),
  ...fields.slice(0, 2).map((field) => textColumn(`by.${field.name}`, field.name, (row) => fieldValue(field, row))),
  listing.period && numberColumn("started", "Started (UTC)", listing.minute, moment, "nowrap"),
  lengths.some((seconds) => seconds >= 0) ? numberColumn("length", "Length", lengths, clock) : numberColumn("words", "Words", listing.word_count, whole),
  listing.is_meetings && numberColumn("speakers", "Speakers", listing.speaker_count, whole),
  ...(listing.is_meetings && overview.with_words && listing.highlights.is_whole ? [["decision", "Decisions"], ["action", "Actions"]] : [])
    .map(([kind, label]) => numberColumn(`${kind}s`, label, highlightCounts(kind), whole)),
  measures.sentiment && !listing.is_meetings && numberColumn("sentiment", "Sentiment", measures.sentiment, sentimentOf),
  listing.novelty.some((value) => !Number.isNaN(value)) && numberColumn("novelty", "Novelty", listing.novelty, novelty),
].filter(Boolean);

// Each row's place among the distinct texts, so that long lists are sorted as numbers. Blanks have none.
function placesOf(textOf) {
  const texts = Array.from(allRows, textOf);
  const places = new Map([...new Set(texts)].filter(Boolean).sort(compareText).map((text, place) => [text, place]));
  return Float64Array.from(texts, (text) => places.get(text) ?? NaN);
}

// All rows in an order such as `started` or `-started`. Those without a value come last either way.
const orderFor = cached((sort) => {
  const column = COLUMNS.find(({ key }) => key === sort.replace(/^-/, ""));
  if (!column) return allRows;
  const [values, sign] = [(column.values ??= placesOf(column.textOf)), sort.startsWith("-") ? -1 : 1];
  const keys = Float64Array.from(values, (value) => (Number.isNaN(value) ? Number.MAX_VALUE : sign * value));
  return allRows.toSorted((a, b) => keys[a] - keys[b] || a - b);
});

function listPanel({ mask }) {
  const sort = view.get("sort") ?? (!listing.is_meetings ? "" : listing.period ? "-started" : "id");
  const rows = orderFor(sort).filter((row) => mask[row]);
  const query = parseQuery(view.get("q") ?? "");
  function heading({ key, label, kind, textOf }) {
    const order = sort === key ? "ascending" : sort === `-${key}` ? "descending" : null;
    const next = (order ? order === "descending" : textOf) ? key : `-${key}`;
    const onclick = () => choose({ sort: next }, { isDropped: (name) => name === "more.list" });
    return th(key ? button("link", label, onclick, { id: `sort-${key}` }) : label, kind, { "aria-sort": order });
  }
  const line = (row) => el("tr", null, COLUMNS.map(({ cell, kind, label }) => td(cell(row, query), kind, kind === "number" ? label : null)));
  const about = (sort ? "" : "the most notable first; ") + "novelty is 0 for the usual, and higher for the stranger";
  const node = panel("listing", query ? "Matches" : listing.is_meetings ? "Meetings" : "Conversations", about,
    pagedTable("list", COLUMNS.map(heading), rows, listing.is_meetings ? 8 : 25, line));
  fill(node.firstChild, null, [rows.length > 0 && button("save", "Save as CSV", () => saveAsCsv(rows))]);
  return node;
}
