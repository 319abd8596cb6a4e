// Why people get in touch: the broad themes, and the specific ones under each.

const COURSE_POINTS = 16;
const SPECIFIC_THEMES = 4; // Under a broad theme, until it is chosen.
const broadNames = [...new Set(themes.broad)];
const broadOfTheme = themes.broad.map((name) => broadNames.indexOf(name));
const broadCodes = themes.codes.map((code) => (code < 0 ? -1 : broadOfTheme[code]));

const sentimentOf = (mean) =>
  orDash(mean, () => el("span", { class: mean <= -0.1 ? "negative" : mean >= 0.1 ? "positive" : null }, signed(mean)));

function themesPanel(chosen) {
  if (!themes.values.length) return null;
  const { rows } = chosen;
  const size = broadNames.length + 1; // The last is for those with no theme.
  const counts = countsBy(rows, broadCodes, size);
  const specific = countsBy(rows, themes.codes, themes.values.length + 1).subarray(0, -1);
  const moods = meansBy(rows, broadCodes, size, measures.sentiment);
  const periods = periodsOf(chosen, COURSE_POINTS);
  const courses = periods && Array.from({ length: size + 1 }, () => new Int32Array(periods.count));
  for (let at = 0; periods && at < rows.length; at++) {
    const [slot, code] = [periods.slotOf(rows[at]), broadCodes[rows[at]]];
    if (slot < 0) continue;
    courses[code < 0 ? size - 1 : code][slot] += 1;
    courses[size][slot] += 1;
  }

  const chip = (code) =>
    button("chip", [themes.values[code], " ", muted(whole(specific[code]))], () => choose({ theme: themes.values[code] }), { dir: "auto" });
  function line(code) {
    const members = commonest(specific).filter((member) => broadOfTheme[member] === code);
    const shown = view.get("broad") ? members : members.slice(0, SPECIFIC_THEMES);
    const [name, reason] = [broadNames[code], themes.reasons[members[0]]];
    const pick = () => choose(name === undefined ? { theme: BLANK } : { broad: name });
    const within = members.length > 1 || (members.length && themes.values[members[0]] !== name) ?
      el("div", { class: "chips" }, shown.map(chip), shown.length < members.length && button("chip", `${members.length - shown.length} more`, pick)) :
      reason && !listing.is_meetings && muted(el("bdi", null, `“${reason}”`));
    return el("tr", null,
      td(button("link name", name ?? "No theme", pick), "lead"),
      td(whole(counts[code]), "number count", "Count"),
      td([el("span", { class: "meter" }, el("i", { style: `width: ${(100 * counts[code]) / Math.max(...counts)}%` })),
        percent(counts[code] / rows.length)], "number", "Share"),
      measures.sentiment && td(sentimentOf(moods[code]), "number", "Sentiment"),
      periods && td(sparkline(courses[code], courses[size], periods), "nowrap"),
      td(within, "wide"));
  }
  const headings = [th("Theme"), th("Count", "number"), th("Share", "number"), measures.sentiment && th("Sentiment", "number"),
    periods && th(`Share by ${periods.name}`), th("Within it")];
  const order = commonest(counts).sort((a, b) => (a === size - 1) - (b === size - 1));
  const about = "choose a theme to narrow the page to it" + (measures.sentiment ? "; sentiment runs from −1 to +1" : "");
  return panel("themes", listing.is_meetings ? "Themes" : "Why people get in touch", about, pagedTable("themes", headings, order, 8, line));
}

const tagCounts = (rows) => {
  const counts = new Int32Array(listing.terms.length);
  const lastRow = new Int32Array(listing.terms.length).fill(-1); // Speakers who are ranked apart may share a tag.
  for (const row of rows) {
    for (let at = tagOffsets[row]; at < tagOffsets[row + 1]; at++) {
      if (lastRow[listing.tags[at]] !== row) counts[listing.tags[at]] += 1;
      lastRow[listing.tags[at]] = row;
    }
  }
  return counts;
};

function commonTagsPanel({ rows }) {
  if (!listing.terms.length) return null;
  const counts = tagCounts(rows);
  const common = commonest(counts).filter((code) => counts[code] > 1).slice(0, 24);
  const chip = (code) => button("chip", [listing.terms[code], " ", muted(whole(counts[code]))], () => narrow({ tag: listing.terms[code] }));
  return panel("common", "Common tags", `a tag is a term that sets its ${NOUN} apart`,
    common.length ? el("div", { class: "chips" }, common.map(chip)) : none("no two share a tag"));
}
