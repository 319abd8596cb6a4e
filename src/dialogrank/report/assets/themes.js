// Why people get in touch: the broad themes, and the specific ones under each.

function themesPanel(rows, pick) {
  const { values, codes, broad, reasons } = listing.themes;
  const counts = values.map(() => 0);
  for (const row of rows) if (codes[row] >= 0) counts[codes[row]] += 1;
  const present = [...counts.keys()].filter((code) => counts[code]).sort((a, b) => counts[b] - counts[a]);
  if (!present.length) return null;
  const total = (members) => members.reduce((sum, code) => sum + counts[code], 0);
  const groups = [...new Set(present.map((code) => broad[code]))]
    .map((name) => [name, present.filter((code) => broad[code] === name)])
    .sort(([, a], [, b]) => total(b) - total(a));
  const chip = (code) =>
    button("chip", [values[code], " ", muted(whole(counts[code]))], () => pick(values[code]), { title: reasons[code], dir: "auto" });
  const line = ([name, members]) =>
    el("tr", null, td(button("link", name, () => pick(name))), td(percent(total(members) / rows.length), "number"),
      td(members.length > 1 || values[members[0]] !== name ? el("div", { class: "chips" }, members.map(chip)) :
        reasons[members[0]] && muted(el("bdi", null, `“${reasons[members[0]]}”`))));
  const body = el("tbody");
  const more = inPages(body, groups, 10, line);
  return panel("themes", "Themes", "why people get in touch; choose one to see its conversations",
    table([th("Theme"), th("Share", "number"), th("Its specific themes, or a typical reason")], body), more);
}
