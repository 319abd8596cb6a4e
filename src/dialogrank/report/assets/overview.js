// The first view. Every figure on it is counted from the conversations that the filters leave.

// Returns how to bring it up to date with the address.
function buildOverview(root) {
  const headline = el("div", { class: "summary" });
  const status = el("div", { role: "status", class: "chips status" });
  const results = el("div", { class: "results" });
  const filters = makeFilters();
  show(root, headline, scopeNote(), rejectsNote(), filters.node, status, results);

  return () => {
    const chosen = selection();
    filters.sync();
    show(headline, summary(chosen));
    show(status, chosen.isFiltered && [muted(remarksOn(chosen)), filtersInForce(chosen)]);
    show(results, allRows.length ? panelsFor(chosen) : panel("empty", "No conversations yet"));
  };
}

function panelsFor(chosen) {
  const pair = (...panels) => panels.some(Boolean) && el("div", { class: "pair" }, panels);
  const list = listPanel(chosen);
  const overTime = pair(changesPanel(chosen), volumePanel(chosen));
  const rest = [unusualPanel(chosen), alertsPanel(chosen), commonTagsPanel(chosen)];
  if (listing.is_meetings) {
    const agreed = pair(highlightsPanel(chosen, "decision", "Decisions"), highlightsPanel(chosen, "action", "Actions"));
    return [list, agreed, themesPanel(chosen), overTime, attentionPanel(chosen), rest];
  }
  const answers = [themesPanel(chosen), attentionPanel(chosen), overTime, questionsPanel(chosen), scorecardPanel(chosen), rest];
  // Someone who searches wants the matches before anything else.
  return view.get("q") ? [list, answers] : [answers, list];
}

function summary({ rows, mask, isPartial }) {
  const count = (valueOf) => whole(sumOf(rows, valueOf));
  const [mood] = meansBy(rows, new Int32Array(allRows.length), 1, measures.sentiment);
  const highlights = (kind) => whole(allHighlights.filter((each) => each.kind === kind && mask[each.row]).length);
  const hasAll = listing.is_meetings && overview.with_words && listing.highlights.is_whole;
  const figures = [
    ...(hasAll ? [["decisions", highlights("decision")], ["actions", highlights("action")]] : []),
    flags.rules.length > 0 && ["flagged", whole(sumOf(byNeed, (row) => mask[row]))],
    measures.sentiment && !listing.is_meetings && ["sentiment", orDash(mood, signed)],
    ["unusual", count(isUnusual)],
    ["alerts", count((row) => listing.alerts[row])],
    STATES.has("Still open") && ["still open", count(isOpen)],
    ["words", count((row) => listing.word_count[row])],
  ].filter(Boolean);
  let [first, last] = [Infinity, -Infinity];
  for (const row of rows) {
    if (listing.minute[row] < first) first = listing.minute[row];
    if (listing.minute[row] > last) last = listing.minute[row];
  }
  return [
    el("div", null, el("h1", { tabindex: -1 }, isPartial && "At least ", counted(rows.length, NOUN)),
      muted(first <= last && [...new Set([day(first), day(last)])].join(" to "), " "),
      button("link small", "Go to the list", () => jumpTo("listing"))),
    el("dl", { class: "totals" }, figures.map(([name, figure]) =>
      el("div", null, el("dt", { class: "muted" }, figure === "1" ? name.replace(/s$/, "") : name), el("dd", { "data-total": name }, figure)))),
  ];
}

function remarksOn({ rows, anyTime, hasDates, isPartial }) {
  const undated = hasDates ? sumOf(anyTime, (row) => !isDated(row)) : 0;
  return [
    `${isPartial ? "At least " : ""}${whole(rows.length)} of ${counted(allRows.length, NOUN)} match.`,
    undated > 0 && ` The dates leave out ${whole(undated)} with no date.`,
    isPartial && " The count is partial: the page is too small to hold every phrase and common word. dialogrank search covers all.",
  ];
}

const reportCommand = (id) => el("code", null, `dialogrank report ${shellWord(overview.folder)} --conversation=${shellWord(id)}`);

function scopeNote() {
  const { conversations } = overview.totals;
  const remarks = [
    overview.scope && `This page is only about: ${overview.scope}. `,
    allRows.length < conversations && `Its figures cover the ${whole(allRows.length)} most notable of ${counted(conversations, NOUN)}; write a page for each period with --since and --until to cover all. `,
    !overview.with_words && "It has figures only, and no transcripts.",
    overview.with_words && inFullCount < allRows.length &&
      [`To stay small, the page holds the ${whole(inFullCount)} most notable in full. To read another, run `, reportCommand("ID")],
  ].filter(Boolean);
  return remarks.length > 0 && el("p", { class: "note" }, remarks);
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
