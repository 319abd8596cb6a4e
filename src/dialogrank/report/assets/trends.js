// What the conversations are about and, where they have dates, how that moves.

const MAX_BARS = 62;
const PERIODS = [["hour", 60], ["day", MINUTES_A_DAY], ["week", 7 * MINUTES_A_DAY], ["4 weeks", 28 * MINUTES_A_DAY]];
const FIRST_MONDAY = 4 * MINUTES_A_DAY;
const COMMON_TAGS = 24;

const dated = listing.minute.filter((minute) => minute !== null);
const firstMinute = dated.reduce((a, b) => Math.min(a, b), Infinity);
const lastMinute = dated.reduce((a, b) => Math.max(a, b), -Infinity);

// Follows the search and the filters, so that searching for a term shows its course over time.
function volumePanel(rows, about) {
  if (!(lastMinute > firstMinute)) return null;
  const span = lastMinute - firstMinute;
  const days = Math.ceil(span / MAX_BARS / MINUTES_A_DAY);
  const [period, length] = PERIODS.find(([, size]) => span / size < MAX_BARS) ?? [`${days} days`, days * MINUTES_A_DAY];
  const slot = (minute) => Math.floor((minute - FIRST_MONDAY) / length);
  const bars = Array.from({ length: slot(lastMinute) - slot(firstMinute) + 1 }, () => ({ all: 0, unusual: 0 }));
  for (const row of rows.filter((row) => listing.minute[row] !== null)) {
    const bar = bars[slot(listing.minute[row]) - slot(firstMinute)];
    bar.all += 1;
    bar.unusual += isUnusual(row);
  }
  const most = Math.max(...bars.map((bar) => bar.all));
  const label = (number) => (period === "hour" ? moment : day)((slot(firstMinute) + number) * length + FIRST_MONDAY);
  const piece = (kind, count) => count > 0 && el("div", { class: kind, style: `height: ${(100 * count) / most}%` });
  return panel("volume", `Conversations per ${period}`, about,
    el("div", { class: "bars", role: "group", "data-most": whole(most) }, bars.map(({ all, unusual }, number) => {
      const title = `${label(number)}: ${counted(all, "conversation")}, ${whole(unusual)} unusual`;
      return el("div", { class: "bar", title, role: "img", "aria-label": title },
        piece("unusual", unusual), piece("ordinary", all - unusual));
    })),
    el("div", { class: "ends muted" }, el("span", null, label(0)),
      el("span", null, el("i", { class: "swatch" }), "unusual"), el("span", null, label(bars.length - 1))));
}

function risingPanel(pick) {
  const { trends } = overview;
  if (!trends) return null;
  const about = `the last ${trends.period}'s ${counted(trends.recent, "conversation")} against the ${whole(trends.earlier)} before`;
  const terms = rowsOf(trends.terms);
  const counts = (share, count) => [percent(share), muted(` (${whole(count)})`)];
  const line = ({ term, kind, change, share, other_share: before, conversations, other_conversations: others, related }) =>
    el("tr", null, td([chips([term], pick), kind !== "term" && muted(`${kind} `), related.length > 0 && muted(related.slice(0, 3).join(", "))], "mover"),
      td(`${change === "fell" ? "↓" : "↑"} ${change}`, "nowrap"), td(counts(before, others), "number nowrap"), td(counts(share, conversations), "number nowrap"));
  const headings = [th("Theme or term, by share of conversations"), th("Change"), th("Before", "number"), th("Now", "number")];
  return panel("movers", "What changed", about,
    terms.length ? table(headings, el("tbody", null, terms.map(line))) : muted("Nothing changed by more than chance would explain."));
}

function commonTagsPanel(rows, pick) {
  const counts = new Uint32Array(listing.terms.length);
  for (const row of rows) {
    const stop = Math.min(tagOffsets[row] + 5, tagOffsets[row + 1]);
    for (let at = tagOffsets[row]; at < stop; at++) counts[listing.tags[at]] += 1;
  }
  const common = [...counts.keys()].filter((code) => counts[code] > 1).sort((a, b) => counts[b] - counts[a]);
  if (!common.length) return null;
  const chip = (code) => button("chip", [listing.terms[code], " ", muted(whole(counts[code]))], () => pick(listing.terms[code]));
  return panel("common", "Common tags", "with the number of conversations that have each among their top five",
    el("div", { class: "chips" }, common.slice(0, COMMON_TAGS).map(chip)));
}
