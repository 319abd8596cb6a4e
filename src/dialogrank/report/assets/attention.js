// The conversations that someone should look at: flagged, unusual, or with alerts.

const flagName = ({ rule, missing }) => (missing ? `${rule}: not said` : rule);
const quotedFlags = new Map(rowsOf(flags.quoted).map((flag) => [flag.row, flag]));
const byNeed = allRows.filter(STATES.get("Any flag") ?? (() => false)).sort((a, b) => flags.need[b] - flags.need[a] || a - b);

const headingOf = (row, place) =>
  el("header", null, el("h3", null, linkTo(row, place)), badgesOf(row),
    muted([isDated(row) && moment(listing.minute[row]), fieldValue(themes, row), ...fields.slice(0, 2).map((field) => fieldValue(field, row))]
      .filter(Boolean).join(" · ")));

function attentionPanel({ rows, mask }) {
  if (listing.is_meetings && !flags.rules.length) return null;
  const chip = ({ name, has }) => {
    const count = sumOf(rows, (row) => has[row]);
    return count > 0 && button("chip", [name, " ", muted(whole(count))], () => choose({ flag: name }));
  };
  function item(row) {
    const flag = quotedFlags.get(row);
    return [headingOf(row, flag && { ...placeAt(flag.time, flag.speaker), step: "flags" }),
      flag && el("p", { class: "quote" }, muted(flag.missing ? "Said instead" : speakerName(flag.speaker)), excerpt(flag.quote ?? ""))];
  }
  return panel("attention", "Who needs attention", "flagged by a rule, the most pressing first",
    el("div", { class: "chips" }, flags.rules.map(chip)), pagedList("attention", byNeed.filter((row) => mask[row]), 4, item));
}

function unusualPanel({ rows }) {
  const unusual = rows.filter(isUnusual).sort((a, b) => listing.novelty[b] - listing.novelty[a]);
  const card = (row) =>
    el("article", { class: "card" }, headingOf(row), chips(tagsOf(row).slice(0, 6), (tag) => narrow({ tag })),
      oddPassageOf(row) ? quoteOf(row, oddPassageOf(row), termsQuery(rareWordsOf(row).map(({ term }) => term))) :
        allAlerts.filter((alert) => alert.row === row).slice(0, 1).map(alertQuote),
      reasonOf(row));
  return panel("unusual", "Unusual", "least like the rest, the strangest first", pagedList("unusual", unusual, 3, card, "cards"));
}

const alertQuote = ({ speaker, quote, term }) =>
  el("p", { class: "quote" }, muted(speakerName(speaker)), excerpt(quote ?? "", termsQuery([term])));

function alertsPanel({ rows, mask }) {
  if (!overview.with_words) return null;
  const alerts = allAlerts.filter((alert) => mask[alert.row]);
  const line = ({ row, time, speaker, term, kind, quote }) =>
    el("tr", null,
      td(linkTo(row, placeAt(time, speaker), [nameOf(row), " ", !isEstimated(row) && muted(clock(time))])),
      td(term), td(muted(ALERT_KINDS[kind]), "nowrap"), td(alertQuote({ speaker, quote, term }), "wide"));
  const total = sumOf(rows, (row) => listing.alerts[row]);
  const about = "raised while people were still talking" + (alerts.length < total ? `; the page holds ${whole(alerts.length)} of these ${whole(total)}` : "");
  return panel("alerts", "Alerts", about,
    (alerts.length > 0 || !total) && pagedTable("alerts", [th("Where"), th("Term"), th("Why"), th("What was said")], alerts, 4, line));
}
