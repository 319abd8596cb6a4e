// The search box and the filters, and which conversations they leave. Their values are in the address alone.

const MAX_CHOICES = 300; // A field with more values than this is searched instead.
const BLANK = "(blank)";

const menuFields = fields.filter(({ values }) => values.length > 0 && values.length <= MAX_CHOICES);
const inOrder = (values) => [...new Set(values)].filter((value) => value !== null).sort(compareText);
const choicesOf = ({ values, codes }) => [...inOrder(values), ...(codes.includes(-1) ? [BLANK] : [])];

function hasValue({ values, codes }, value) {
  const code = values.indexOf(value);
  return code < 0 && value !== BLANK ? () => false : (row) => codes[row] === code;
}

const STATES = new Map([
  ...(flags.rules.length ? [["Any flag", (row) => flags.rules.some(({ has }) => has[row])]] : []),
  ...flags.rules.map(({ name, has }) => [name, (row) => has[row]]),
  ["Unusual", isUnusual],
  ["With alerts", (row) => listing.alerts[row] > 0],
  ...(allRows.some(isOpen) ? [["Still open", isOpen]] : []),
  ...(listing.period && !allRows.every(isDated) ? [["Undated", (row) => !isDated(row)]] : []),
]);

function hasTag(term) {
  const code = listing.terms.indexOf(term);
  return (row) => {
    for (let at = tagOffsets[row]; at < tagOffsets[row + 1]; at++) if (listing.tags[at] === code) return true;
    return false;
  };
}

function asks(text) {
  const { texts, groups, rows } = listing.questions ?? { texts: [], rows: [] };
  const group = texts.indexOf(text);
  const mask = maskOf(rows.filter((_, at) => groups[at] === group));
  return (row) => mask[row];
}

function isFound(typed) {
  const { mask } = search(typed);
  return (row) => mask[row];
}

// Each has its name in the address, a label, and a test for a value. Those with `choices` get a menu.
const FILTERS = [
  { name: "theme", label: "Theme", choices: themes.values.length > 0 && choicesOf(themes), test: (value) => hasValue(themes, value) },
  { name: "flag", label: "Flag", choices: [...STATES.keys()], test: (value) => STATES.get(value) ?? (() => false) },
  ...menuFields.map((field) =>
    ({ name: `by.${field.name}`, label: field.name, choices: choicesOf(field), test: (value) => hasValue(field, value) })),
  { name: "broad", label: "Broad theme", test: (value) => (row) => themes.broad[themes.codes[row]] === value },
  { name: "tag", label: "Tag", test: hasTag },
  { name: "asks", label: "Asks", test: asks },
  { name: "q", label: "Search", test: isFound },
];

const minuteOf = (name) => Date.parse(`${view.get(name)}T00:00Z`) / 60000;
const lastDay = listing.period && Math.floor(listing.period[1] / MINUTES_A_DAY) * MINUTES_A_DAY;

// `rows` meet every filter, and `anyTime` all but the dates. `until` is not included.
function selection() {
  const active = FILTERS.filter(({ name }) => view.get(name));
  const anyTime = active.reduce((rows, { name, test }) => rows.filter(test(view.get(name))), allRows);
  const [from, to] = [minuteOf("from"), minuteOf("to")];
  const [since, until] = [Number.isNaN(from) ? -Infinity : from, Number.isNaN(to) ? Infinity : to + MINUTES_A_DAY];
  const hasDates = Number.isFinite(since) || Number.isFinite(until);
  const rows = hasDates ? anyTime.filter((row) => listing.minute[row] >= since && listing.minute[row] < until) : anyTime;
  const isPartial = Boolean(view.get("q")) && search(view.get("q")).isPartial;
  return { rows, mask: maskOf(rows), anyTime, since, until, hasDates, active, isPartial, isFiltered: hasDates || active.length > 0 };
}

function clearFilters() {
  choose(Object.fromEntries([...FILTERS.map(({ name }) => name), "from", "to"].map((name) => [name, null])));
}

// Narrows the overview from within one of its panels, and shows the conversations that are left.
function narrow(changes) {
  choose(changes);
  jumpTo("listing");
}

function makeFilters() {
  let timer;
  const controls = new Map();
  // Without `autocomplete`, a browser refills the controls after Back, whatever the address says.
  function control(tag, name, attributes, ...children) {
    const onchange = ({ target }) => choose({ [name]: target.value });
    return controls.set(name, el(tag, { autocomplete: "off", onchange, ...attributes }, children)).get(name);
  }
  const box = control("input", "q", {
    type: "search",
    "aria-label": "Search",
    placeholder: 'Search words, "a phrase" or an id  ( / )',
    onchange: () => {},
    oninput() {
      clearTimeout(timer);
      timer = setTimeout(() => view.has("id") || choose({ q: box.value.trim() }, { replaces: view.has("q") }), 150);
    },
  });
  const labelled = (label, node) => el("label", { class: "muted" }, label, fill(node, { "aria-label": label }, []));
  const menu = ({ name, label, choices }) =>
    labelled(label, control("select", name, null, el("option", { value: "" }, "All"), choices.map((value) => el("option", { value }, value))));
  const latest = (label, days) =>
    button("", label, () => choose({ from: isoDay(lastDay - (days - 1) * MINUTES_A_DAY), to: isoDay(lastDay) }));
  const dates = listing.period && el("div", { class: "dates" }, latest("Latest day", 1), latest("Latest week", 7),
    labelled("From", control("input", "from", { type: "date" })), labelled("To", control("input", "to", { type: "date" })));
  return {
    node: el("div", { class: "filters", role: "search" }, box, dates,
      el("div", { class: "menus" }, FILTERS.filter(({ choices }) => choices).map(menu))),
    sync() {
      for (const [name, node] of controls) {
        const value = view.get(name) ?? "";
        if (node.value.trim() !== value) node.value = value;
      }
    },
  };
}

// Every filter in force, each of which can be taken off.
function filtersInForce({ active, hasDates, since, until }) {
  const chip = (text, changes) => button("chip", `${text} ✕`, () => choose(changes), { "aria-label": `Remove the filter ${text}` });
  const period = [Number.isFinite(since) && `from ${day(since)}`, Number.isFinite(until) && `to ${day(until - 1)}`];
  return [
    hasDates && chip(period.filter(Boolean).join(" "), { from: null, to: null }),
    active.map(({ name, label }) => chip(`${label}: ${view.get(name)}`, { [name]: null })),
    button("link", "Clear", clearFilters),
  ];
}
