// What changed: the chosen days, or else the latest week, against the other conversations that meet the filters.

const CHANCE_RISES = 0.1; // As in queries/theme_trends.py: how many of each chance may give in one comparison.
const CHANCE_FALLS = 0.015;
const HIGHEST_P = 0.004;
const logFactorials = new Float64Array(allRows.length + 1);
for (let n = 2; n < logFactorials.length; n++) logFactorials[n] = logFactorials[n - 1] + Math.log(n);
const logChoose = (n, k) => logFactorials[n] - logFactorials[k] - logFactorials[n - k];

// The chance of so large a share on our side, by Fisher's exact test with the mid-p correction.
function chanceOf(ours, size, others, otherSize) {
  if (ours / size <= others / otherSize) return 1;
  const both = ours + others;
  let sum = 0;
  for (let count = ours; count <= Math.min(both, size); count++) {
    const chance = Math.exp(logChoose(size, count) + logChoose(otherSize, both - count) - logChoose(size + otherSize, both));
    sum += count === ours ? chance / 2 : chance;
    if (chance <= sum * 1e-6) break;
  }
  return sum;
}

// The themes, flags and tags whose share differs beyond chance, with Bonferroni's correction.
function changesBetween(recent, earlier) {
  const kinds = [
    ["theme", themes.values, 1, (rows) => countsBy(rows, themes.codes, themes.values.length + 1)],
    ["flag", flags.rules.map(({ name }) => name), 0.2, (rows) => flags.rules.map(({ has }) => sumOf(rows, (row) => has[row]))],
    ["tag", listing.terms, 0.2, tagCounts],
  ];
  const found = kinds.flatMap(([kind, names, allowance, count]) => {
    const [now, before] = [count(recent), count(earlier)];
    const tested = [...names.keys()].filter((code) => now[code] + before[code] >= 3);
    return tested.flatMap((code) => {
      const rose = now[code] / recent.length > before[code] / earlier.length;
      const sides = [[now[code], recent.length], [before[code], earlier.length]];
      const chance = chanceOf(...(rose ? sides : sides.reverse()).flat());
      if (chance > Math.min((allowance * (rose ? CHANCE_RISES : CHANCE_FALLS)) / tested.length, HIGHEST_P)) return [];
      const change = !rose ? "fell" : before[code] ? "rose" : "new";
      return { term: names[code], kind, change, chance, conversations: now[code], other_conversations: before[code], related: [] };
    }).sort((a, b) => a.chance - b.chance);
  });
  return found.sort((a, b) => (a.change === "fell") - (b.change === "fell"));
}

function comparisonFor({ rows, mask, anyTime, hasDates, isFiltered }) {
  const { trends } = overview;
  if (!isFiltered && trends) return { ...trends, label: `the latest ${trends.period}`, changes: rowsOf(trends.terms) };
  const days = listing.period[1] - listing.period[0] >= 12 * MINUTES_A_DAY ? 7 : 1;
  const since = lastDay - (days - 1) * MINUTES_A_DAY;
  const isRecent = (row) => (hasDates ? mask[row] : listing.minute[row] >= since && listing.minute[row] <= listing.period[1]);
  const [recent, earlier] = [rows.filter(isRecent), anyTime.filter((row) => isDated(row) && !isRecent(row))];
  const label = hasDates ? "the chosen days" : `the latest ${days > 1 ? "week" : "day"}`;
  return { label, recent: recent.length, earlier: earlier.length, changes: recent.length && earlier.length ? changesBetween(recent, earlier) : [] };
}

function changesPanel(chosen) {
  if (!listing.period) return null;
  const { label, recent, earlier, changes } = comparisonFor(chosen);
  const share = (count, total) => [percent(count / total), muted(` (${whole(count)})`)];
  const filterOf = (kind, term) => ({ [{ "broad theme": "broad", term: "q" }[kind] ?? kind]: term });
  const line = ({ term, kind, change, conversations: now, other_conversations: before, related }) =>
    el("tr", null,
      td([chips([term], () => choose(filterOf(kind, term))), muted([kind, ...related.slice(0, 3)].join(" · "))], "mover lead"),
      td(`${change === "fell" ? "↓" : "↑"} ${change}`, "nowrap"),
      td(share(before, earlier), "number", "Others"), td(share(now, recent), "number", "Now"));
  const headings = [th("What"), th("Change"), th("Others", "number"), th("Now", "number")];
  return panel("movers", "What changed", `${counted(recent, NOUN)} of ${label} against ${whole(earlier)} at other times`,
    changes.length ? pagedTable("movers", headings, changes, 7, line) :
      none(recent && earlier ? "nothing moved by more than chance would explain" : "there is nothing to compare"));
}
