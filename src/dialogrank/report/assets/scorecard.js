// How agents, teams or queues compare, by the measures of `dialogrank scorecard`.

const SCORES = [
  ["handle_time", "Length", clock, "From the first word to the last."],
  ["response_time", "Response", (seconds) => `${fixed(seconds, 1)} s`, "The agent's wait before taking a turn."],
  ["talk_share", "Talk share", percent, "The agent's share of the talk."],
  ["interruptions", "Cuts in", (mean) => fixed(mean, 1), "Interruptions by the agent in a conversation."],
  ["silence", "Silence", clock, "Dead air, in gaps of 2 seconds or more."],
  ["open_questions", "Left open", (mean) => fixed(mean, 2), "The customer's questions that got no answer, in a conversation."],
  ["sentiment", "Sentiment", signed, "The customer's, from −1 to +1."],
  ["sentiment_change", "Its change", signed, "The end of the conversation against its start."],
].filter(([name]) => measures[name]).map(([name, label, format, meaning]) => ({ name, label, format, meaning, values: measures[name] }));
const RATES = flags.rules.map(({ name, has }) => ({ name: `${name}_rate`, label: `⚑ ${name}`, format: percent, values: has }));
const comparable = menuFields.filter(({ values }) => values.length > 1).sort((a, b) => (b.name === "agent") - (a.name === "agent"));

function scorecardPanel({ rows, isFiltered }) {
  if (!comparable.length || !SCORES.length || listing.is_meetings) return null;
  const { name, values, codes } = comparable.find((field) => field.name === view.get("compare")) ?? comparable[0];
  const counts = countsBy(rows, codes, values.length + 1);
  const columns = [...SCORES, ...RATES].map((score) => ({ ...score, means: meansBy(rows, codes, values.length + 1, score.values) }));
  const marks = isFiltered ? [] : listing.marks.filter(([column]) => column === name);
  function cell(code, { name: measure, label, format, means }) {
    const mark = marks.find(([, group, of]) => of === measure && group.toLowerCase() === (values[code] ?? "").toLowerCase())?.[3];
    const figure = orDash(means[code], format);
    return td(mark ? el("strong", { class: "marked" }, figure, el("span", { role: "img", "aria-label": mark }, mark === "higher" ? " ↑" : " ↓")) : figure, "number", label);
  }
  const line = (code) =>
    el("tr", null, td(button("link name", values[code] ?? BLANK, () => choose({ [`by.${name}`]: values[code] ?? BLANK })), "lead"),
      td(whole(counts[code]), "number", "Count"), columns.map((column) => cell(code, column)));
  const onchange = ({ target }) => choose({ compare: target.value }, { isDropped: (key) => key === "more.scorecard" });
  const menu = comparable.length > 1 && el("select", { id: "compare", "aria-label": "Compare by", onchange },
    comparable.map((field) => el("option", { value: field.name, selected: field.name === name }, field.name)));
  const about = marks.length ? "means; an arrow marks what chance and the mix of themes do not explain" :
    "means, not tested against chance; dialogrank scorecard tests any slice";
  const headings = [th(menu || name), th("Count", "number"), columns.map(({ label }) => th(label, "number"))];
  return panel("scorecard", name === "agent" ? "How agents compare" : `Compared by ${name}`, about,
    pagedTable("scorecard", headings, commonest(counts), 10, line),
    glossary("What are these?", Object.fromEntries([...SCORES.map(({ label, meaning }) => [label, meaning]), ["⚑", "The share of conversations with that flag."]])));
}
