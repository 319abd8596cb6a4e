// Builds elements. Strings only ever become text nodes, which is what keeps a transcript's markup inert.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false && child !== "") node.append(child);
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

const none = (why) => el("p", { class: "muted none" }, "None", why ? `: ${why}.` : ".");

const panel = (name, title, about, ...children) =>
  el("section", { class: `panel ${name}`, id: name, tabindex: -1, "aria-label": title },
    el("header", null, el("h2", null, title), about && muted(about)), children);

// On a phone a row becomes a block, in which a cell's `data-label` stands in for its heading.
const table = (headings, body) =>
  el("div", { class: "scrolls" }, el("table", null, el("thead", null, el("tr", null, headings)), body));
const th = (label, kind, attributes) => el("th", { scope: "col", class: kind, ...attributes }, label);
const td = (content, kind, label) => el("td", { class: kind, "data-label": label }, content);

// Says what the field's words mean, in a way that needs no mouse.
const glossary = (title, meanings) =>
  el("details", { class: "glossary" }, el("summary", null, title),
    el("dl", null, Object.entries(meanings).map(([word, meaning]) => el("div", null, el("dt", null, word), el("dd", null, meaning)))));

// Renders the first `size` items into `parent`, and returns a button that adds more.
// With a `name`, the address remembers how many are shown.
function inPages(parent, items, size, render, name) {
  let shown = 0;
  const more = button("more", "", () => {
    const before = parent.children.length;
    add(Math.max(size, 24));
    if (name) remember({ [`more.${name}`]: shown });
    const first = parent.children[before];
    (first.querySelector("a, button") ?? fill(first, { tabindex: -1 }, [])).focus();
  });
  function add(count) {
    fill(parent, null, Array.from(items.slice(shown, (shown += count)), (item) => render(item)));
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${whole(items.length - shown)} left)`;
  }
  add(Math.min(Math.max(Math.floor(name && view.get(`more.${name}`)) || 0, size), 5000));
  return more;
}

// A table that shows its rows a page at a time, or says that there are none.
function pagedTable(name, headings, items, size, render) {
  const body = el("tbody");
  return items.length ? [table(headings, body), inPages(body, items, size, render, name)] : none();
}

function pagedList(name, items, size, render, kind = "items") {
  const list = el("ul", { class: kind });
  return items.length ? [list, inPages(list, items, size, (item) => el("li", null, render(item)), name)] : none();
}
