// Builds elements. Strings only ever become text nodes, which is what keeps a transcript's markup inert.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) node.append(child);
  }
  return node;
}

const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function show(node, ...children) {
  node.replaceChildren();
  return fill(node, null, children);
}

const muted = (...children) => el("span", { class: "muted" }, children);
const button = (kind, label, onclick, attributes) =>
  el("button", { type: "button", class: kind, onclick, ...attributes }, label);
const chips = (terms, pick) =>
  el("div", { class: "chips" }, terms.map((term) => button("chip", term, () => pick(term), { dir: "auto" })));

const panel = (name, title, about, ...children) =>
  el("section", { class: `panel ${name}`, "aria-label": title },
    el("header", null, el("h2", null, title), about && muted(about)), children);

const table = (headings, body) =>
  el("div", { class: "scrolls" }, el("table", null, el("thead", null, el("tr", null, headings)), body));
const th = (label, kind, attributes) => el("th", { scope: "col", class: kind, ...attributes }, label);
const td = (content, kind) => el("td", { class: kind }, content);

// Renders the first `size` items into `parent`, and returns a button that adds more.
function inPages(parent, items, size, render) {
  let shown = 0;
  const more = button("more", "", () => add(Math.max(size, 24)));
  function add(count) {
    fill(parent, null, items.slice(shown, (shown += count)).map(render));
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${whole(items.length - shown)} left)`;
  }
  add(size);
  return more;
}
