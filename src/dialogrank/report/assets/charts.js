// The paper's two plots: segment rank against universal rank, and the sorted RRD curve.

const PLOT = { width: 366, height: 230, left: 44, right: 10, top: 10, bottom: 36 };
const NAMED_POINTS = 6;

function logAxis(largest, label) {
  const top = Math.log10(Math.max(largest, 10) * 1.3);
  const ticks = Array.from({ length: Math.floor(top) + 1 }, (_, power) => 10 ** power);
  return { label, ticks, share: (value) => (Math.log10(value) + 0.1) / (top + 0.1) };
}

function linearAxis(smallest, largest, label) {
  const span = largest - smallest || 1;
  const unit = 10 ** Math.floor(Math.log10(span / 2));
  const step = unit * [1, 2, 5, 10].find((factor) => span / (unit * factor) <= 5);
  const ticks = [];
  for (let tick = Math.ceil(smallest / step); tick * step <= largest; tick++) ticks.push(tick * step || 0);
  return { label, ticks, share: (value) => (value - smallest) / span / 1.05 + 0.02 };
}

// `draw` gets the functions that place a value, and returns the marks.
function plot(title, across, up, draw) {
  const { width, height, left, right, top, bottom } = PLOT;
  const x = (value) => left + across.share(value) * (width - left - right);
  const y = (value) => height - bottom - up.share(value) * (height - top - bottom);
  const readout = el("p", { class: "muted", role: "status" }, "Point at a dot, or tap it, for its term.");
  function read({ clientX, clientY, currentTarget }) {
    const distance = (dot) => Math.hypot(dot.getBoundingClientRect().x - clientX, dot.getBoundingClientRect().y - clientY);
    readout.textContent = [...currentTarget.querySelectorAll(".dot")].reduce((a, b) => (distance(b) < distance(a) ? b : a)).textContent;
  }
  const frame = { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title };
  return [svg("svg", { ...frame, onpointermove: read, onpointerdown: read },
    across.ticks.map((tick) => [
      svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: height - bottom }),
      svg("text", { x: x(tick), y: height - bottom + 14, "text-anchor": "middle" }, compact(tick)),
    ]),
    up.ticks.map((tick) => [
      svg("line", { class: "grid", x1: left, x2: width - right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 4, y: y(tick) + 4, "text-anchor": "end" }, compact(tick)),
    ]),
    svg("text", { x: (left + width) / 2, y: height - 4, "text-anchor": "middle" }, across.label),
    svg("text", { transform: `translate(10 ${(height - bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, up.label),
    draw(x, y)), readout];
}

// Dots for the terms. The first few tags are larger and named, where the name has room.
function dots(terms, tags, place) {
  const taken = [];
  const named = tags.flatMap((tag) => terms.filter((term) => term.term === tag)).slice(0, NAMED_POINTS);
  const names = named.map((term) => {
    const [x, y] = place(term);
    const width = 6.5 * term.term.length;
    const left = x + 7 + width > PLOT.width ? x - 7 - width : x + 7;
    if (taken.some((box) => Math.abs(box.y - y) < 11 && left < box.right && box.left < left + width)) return null;
    taken.push({ y, left, right: left + width });
    const anchor = left < x ? { x: x - 7, "text-anchor": "end" } : { x: left };
    return svg("text", { class: "name", y: y + 4, ...anchor }, term.term);
  });
  const circles = terms.toSorted((a, b) => tags.includes(a.term) - tags.includes(b.term)).map((term) => {
    const [cx, cy] = place(term);
    const isTag = tags.includes(term.term);
    const about = `${term.term}: rank ${whole(term.segment_rank)} here, ${whole(term.universal_rank)} overall; RRD ${rounded(term.rrd)}`;
    return svg("circle", { class: isTag ? "dot tag" : "dot", cx, cy, r: isTag ? 4 : 2.2 }, svg("title", null, about));
  });
  return [circles, names];
}

const largestOf = (terms, name) => Math.max(...terms.map((term) => term[name]));

function rankPlot(terms, tags) {
  const [universal, segment] = [largestOf(terms, "universal_rank"), largestOf(terms, "segment_rank")];
  const corner = Math.min(Math.max(universal, 10), Math.max(segment, 10));
  return plot("Segment rank against universal rank", logAxis(universal, "Universal rank (rarer →)"),
    logAxis(segment, "Rank in this conversation"), (x, y) => [
      svg("line", { class: "diagonal", x1: x(1), y1: y(1), x2: x(corner), y2: y(corner) }),
      dots(terms, tags, (term) => [x(term.universal_rank), y(term.segment_rank)]),
    ]);
}

function scorePlot(terms, tags) {
  const lowest = Math.min(0, terms.at(-1).rrd);
  return plot("Terms sorted by RRD", linearAxis(0, terms.at(-1).place, "Terms, highest first"),
    linearAxis(lowest, terms[0].rrd, "RRD"), (x, y) => {
      const place = (term) => [x(term.place), y(term.rrd)];
      return [svg("polyline", { class: "curve", points: terms.map(place).join(" ") }), dots(terms, tags, place)];
    });
}
