// What people ask, grouped by meaning as in `dialogrank questions`.

function questionsPanel({ mask }) {
  if (!listing.questions) return null;
  const { texts, groups, rows, is_open: isLeftOpen } = listing.questions;
  const [times, askers, open] = [0, 0, 0].map(() => new Int32Array(texts.length));
  // The entries are in the order of their groups, and within each of their rows.
  for (let at = 0; at < rows.length; at++) {
    if (!mask[rows[at]]) continue;
    times[groups[at]] += 1;
    open[groups[at]] += isLeftOpen[at];
    askers[groups[at]] += groups[at] !== groups[at - 1] || rows[at] !== rows[at - 1];
  }
  const line = (group) =>
    el("tr", null, td(button("link", texts[group], () => narrow({ asks: texts[group] }), { dir: "auto" }), "lead"),
      td(whole(times[group]), "number", "Asked"), td(whole(askers[group]), "number", "Conversations"), td(whole(open[group]), "number", "Left open"));
  const headings = [th("In these or like words"), th("Asked", "number"), th("Conversations", "number"), th("Left open", "number")];
  return panel("asked", listing.is_meetings ? "What people ask" : "What customers ask", "the commonest first",
    pagedTable("asked", headings, commonest(times), 6, line));
}
