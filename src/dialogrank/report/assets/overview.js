// The first view: what stands out, then everything else.

function buildOverview(root) {
  const results = el("div", { class: "results" });
  const status = el("p", { role: "status", class: "muted" });
  const filters = makeFilters(refresh);

  function refresh() {
    const rows = filters.rows();
    const isFiltered = filters.isActive();
    const pick = filters.searchFor;
    const isPartial = allRows.length < overview.totals.conversations;
    const volume = volumePanel(rows, isFiltered ? "those that match" : isPartial && "those listed here");
    const list = listPanel(rows, filters.query(), pick);
    show(status, isFiltered && [`${whole(rows.length)} of ${counted(allRows.length, "conversation")} match. `,
      button("link", "Clear", filters.clear)]);
    status.hidden = !isFiltered;
    // Someone who searches wants the matches before anything else.
    if (!rows.length) show(results, panel("empty", isFiltered ? "Nothing matches" : "No conversations yet"));
    else if (filters.query()) show(results, list, volume, alertsPanel(rows));
    else {
      const overTime = [volume, !isFiltered && risingPanel(pick)].filter(Boolean);
      show(results, themesPanel(rows, pick), unusualPanel(rows, pick), alertsPanel(rows),
        overTime.length > 0 && el("div", { class: "pair" }, overTime), commonTagsPanel(rows, pick), list);
    }
  }

  show(root, summary(), scopeNote(), rejectsNote(), filters.node, status, results);
  refresh();
}

function summary() {
  const { conversations, words, unusual, alerts, open } = overview.totals;
  const figures = [["words", words], ["unusual", unusual], [alerts === 1 ? "alert" : "alerts", alerts]];
  if (open) figures.push(["still open", open]);
  const dates = dated.length > 0 && [...new Set([day(firstMinute), day(lastMinute)])].join(" to ");
  return el("div", { class: "summary" },
    el("div", null, el("h1", { tabindex: -1 }, counted(conversations, "conversation")), dates && muted(dates)),
    el("dl", { class: "totals" }, figures.map(([name, number]) =>
      el("div", null, el("dt", { class: "muted" }, name), el("dd", null, whole(number))))));
}

const reportCommand = (id) => el("code", null, `dialogrank report ${shellWord(overview.folder)} --conversation=${shellWord(id)}`);

function scopeNote() {
  const { conversations } = overview.totals;
  if (inFullCount === conversations) return null;
  const listed = allRows.length < conversations ? `lists the first ${whole(allRows.length)}` : "lists all";
  return el("p", { class: "note" },
    `To stay small, this report ${listed} and holds the ${whole(inFullCount)} most notable in full. `,
    "Search covers the tags of the rest, but not their words. For any other, run ", reportCommand("ID"));
}

function rejectsNote() {
  const { rejects } = overview.totals;
  const shown = rowsOf(overview.rejects);
  const item = ({ source, position, reason }) =>
    el("li", null, el("strong", null, shortName(source), position > 0 && `:${position}`), " ", reason);
  return rejects > 0 && el("details", { class: "note" },
    el("summary", null, `${counted(rejects, "record")} could not be read`),
    el("ul", null, shown.map(item)),
    shown.length < rejects && muted("The rest are in the rejects table."));
}

function unusualPanel(rows, pick) {
  const unusual = rows.filter(isUnusual).sort((a, b) => listing.novelty[b] - listing.novelty[a]);
  if (!unusual.length) return null;
  const cards = el("div", { class: "cards" });
  const card = (row) =>
    el("article", { class: "card" },
      el("header", null, el("h3", null, linkTo(row)), badgesOf(row), muted(factsOf(row).slice(0, 5).join(" · "))),
      chips(tagsOf(row).slice(0, 6), pick),
      oddPassageOf(row) ? quoteOf(row, oddPassageOf(row), termPattern(rareWordsOf(row).map(({ term }) => term))) :
        allAlerts.filter((alert) => alert.row === row).slice(0, 1).map(alertQuote),
      reasonOf(row));
  const more = inPages(cards, unusual, 6, card);
  return panel("unusual", "Unusual conversations", "least like the rest, the strangest first", cards, more);
}

const alertQuote = ({ speaker, quote, term }) =>
  el("p", { class: "quote" }, muted(speakerName(speaker)), el("bdi", null, marked(quote ?? "", termPattern([term]))));

function alertsPanel(rows) {
  const wanted = new Set(rows);
  const alerts = allAlerts.filter((alert) => wanted.has(alert.row));
  if (!alerts.length) return null;
  const body = el("tbody");
  const line = ({ row, time, speaker, term, score, threshold, kind, quote }) =>
    el("tr", null,
      td(linkTo(row, placeAt(time, speaker), [nameOf(row), " ", !isEstimated(row) && muted(clock(time))])),
      td(term),
      td(muted(ALERT_KINDS[kind]), "nowrap"),
      td(alertQuote({ speaker, quote, term })),
      td(score === null ? "–" : [score.toFixed(2), threshold !== null && muted(` / ${threshold.toFixed(2)}`)], "number"));
  const isPartial = allAlerts.length < overview.totals.alerts;
  const about = "raised while people were still talking" + (isPartial ? `; the first ${whole(allAlerts.length)} are here` : "");
  const more = inPages(body, alerts, 6, line);
  return panel("alerts", "Alerts", about,
    table([th("Conversation"), th("Term"), th("Why"), th("What was said"), th("Score / threshold", "number")], body), more);
}

function listPanel(rows, query, pick) {
  const pattern = query && typedPattern(query);
  const fields = searchedFields.slice(0, 3);
  const name = (row) => [linkTo(row, pattern && says(row, pattern) && { find: query }), " ", badgesOf(row)];
  const about = (row) => [chips(tagsOf(row).slice(0, 5), pick), quoteFrom(row, pattern)];
  const columns = [
    { label: "Conversation", cell: name, key: (row) => listing.id[row], isText: true },
    { label: "Tags", cell: about },
    ...fields.map((field) => {
      const value = (row) => fieldValue(field, row);
      return { label: field.name, kind: "field", cell: value, key: value, isText: true };
    }),
    dated.length && { label: "Started (UTC)", kind: "nowrap", values: listing.minute, format: moment },
    rows.some((row) => !isEstimated(row)) && {
      label: "Length", kind: "number", values: listing.duration, cell: (row) => (isEstimated(row) ? "–" : clock(listing.duration[row])),
    },
    { label: "Words", kind: "number", values: listing.word_count, format: whole },
    { label: "Novelty", kind: "number", values: listing.novelty, format: (novelty) => novelty.toFixed(1) },
  ].filter(Boolean);
  const cellOf = ({ cell, values, format }, row) => (cell ? cell(row) : values[row] === null ? "–" : format(values[row]));

  const body = el("tbody");
  const footer = el("div");
  const list = (order) => show(footer, inPages(show(body), order, 25, (row) =>
    el("tr", null, columns.map((column) => td(cellOf(column, row), column.kind)))));
  const headings = columns.map((column) =>
    th(column.key || column.values ? button("link", column.label, () => sortBy(column)) : column.label, column.kind));

  function sortBy(column) {
    const heading = headings[columns.indexOf(column)];
    const before = heading.getAttribute("aria-sort");
    const isAscending = before ? before === "descending" : column.isText;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
    const { compare } = new Intl.Collator("en", { numeric: true });
    const order = column.isText ? (a, b) => compare(column.key(a), column.key(b)) : (a, b) => column.values[a] - column.values[b];
    list(rows.toSorted(isAscending ? order : (a, b) => order(b, a)));
  }

  list(rows);
  const order = query ? "by tag first, then by words" : "the most notable first; novelty 0 is usual, higher is stranger";
  return panel("listing", query ? "Matches" : "Conversations", order, table(headings, body), footer);
}
