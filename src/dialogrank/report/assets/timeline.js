// The conversation from start to end: chapters, sentiment, flags, saliency and who spoke. A click goes to the words.

const MAX_LANES = 6;
const MAX_MARKERS = 200;
const STRETCHES = 100;
const TICK_SECONDS = [1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

// A bar for each stretch of the conversation: up where the words are positive, down where they are negative.
function sentimentBars({ start, length, sentiment }, share) {
  const count = Math.min(2 * start.length, STRETCHES);
  const stretches = Map.groupBy([...start.keys()].filter((line) => sentiment[line] !== null),
    (line) => Math.min(Math.floor(share((start[line] + length[line] / 2) / 10) * count), count - 1));
  return [...stretches].map(([place, lines]) => {
    const strongest = lines.map((line) => sentiment[line]).reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a));
    const box = { x: place / count, width: Math.min(0.8 / count, 0.03), y: 0.5 - Math.max(strongest, 0) / 2, height: Math.abs(strongest) / 2 };
    return svg("rect", { class: strongest < 0 ? "negative" : "positive", ...box });
  });
}

function makeTimeline(detail, { goTo, step }) {
  const { start, length, voice } = detail.utterances;
  const first = (start[0] ?? 0) / 10;
  const last = Math.max(endOf(detail.utterances), first + 1);
  const share = (seconds) => Math.min(Math.max((seconds - first) / (last - first), 0), 1);
  const left = (seconds) => `left: ${100 * share(seconds)}%;`;
  const pixels = Math.max(Math.min(innerWidth, 1500) - (innerWidth >= 1000 ? 640 : 150), 200); // About as wide as a track will be.
  const shareOfText = (text) => (6.5 * text.length + 14) / pixels;
  const canvas = (...marks) => svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true }, marks);
  const timeUnder = (event) => {
    const box = curve.getBoundingClientRect();
    return first + ((event.clientX - box.left) / box.width) * (last - first);
  };
  const onclick = (event) => event.target.closest("button") || goTo(timeUnder(event));
  const track = (kind, ...children) => el("div", { class: `track ${kind}`, onclick }, children);
  const label = (text) => el("span", { class: "label muted", title: text }, text);

  // The last window can reach beyond the last word.
  const points = rowsOf(detail.saliency).map((point) => ({ ...point, time: Math.min(point.time / 10, last) }))
    .filter((point, number, all) => !number || all[number - 1].time < last);
  const highest = Math.max(...points.map((point) => point.score), 1e-9);
  const corner = (across, { score }) => `${across},${1 - (0.66 * Math.max(score, 0)) / highest}`;
  const edge = ["0,1", ...points.map((point) => corner(share(point.time), point)), ...points.slice(-1).map((point) => corner(1, point))];
  const cursor = el("div", { class: "cursor", hidden: true });
  const readout = el("div", { class: "readout", hidden: true });

  function describe(seconds) {
    const point = points[Math.min(firstWhere(points, ({ time }) => time >= seconds), points.length - 1)];
    return clock(Math.max(seconds, 0)) + (point ? `  ${point.term}, ${rounded(point.score)}` : "");
  }

  function read(event) {
    const seconds = timeUnder(event);
    Object.assign(readout, { hidden: false, textContent: describe(seconds) });
    readout.style.cssText = `${left(seconds)} transform: translateX(${share(seconds) > 0.5 ? "-105%" : "8px"})`;
  }

  // A term is named in the middle of the run of windows that it leads, the highest first, where there is room.
  const runs = [];
  for (const { term, time, score } of points) {
    if (runs.at(-1)?.term !== term) runs.push({ term, from: time, score });
    Object.assign(runs.at(-1), { until: time, score: Math.max(runs.at(-1).score, score) });
  }
  const peaks = [];
  for (const { term, from, until } of runs.sort((a, b) => b.score - a.score)) {
    const half = shareOfText(term) / 2;
    const at = Math.min(Math.max(share((from + until) / 2), half), 1 - half);
    if (peaks.every((peak) => Math.abs(peak.at - at) > (peak.term === term ? 0.4 : half + peak.half))) peaks.push({ at, half, term });
  }

  const curve = track("curve",
    canvas(svg("polygon", { class: "area", points: [...edge, "1,1"].join(" ") }),
      svg("polyline", { class: "edge", points: edge.join(" ") })),
    peaks.map((peak) => el("span", { class: "peak", style: `left: ${100 * peak.at}%` }, peak.term)), cursor, readout);
  fill(curve, {
    role: "slider", tabindex: 0, "aria-label": "Timeline", "aria-valuemin": first, "aria-valuemax": last, "aria-valuenow": first,
    onpointerleave: (event) => (readout.hidden = event.pointerType === "mouse"),
    onpointerdown: read,
    onpointermove: read,
    onblur: () => (readout.hidden = true),
    onkeydown(event) {
      const leap = Math.ceil(start.length / 10);
      const lines = { ArrowRight: 1, ArrowLeft: -1, PageUp: -leap, PageDown: leap, Home: -Infinity, End: Infinity }[event.key];
      if (!lines) return;
      event.preventDefault();
      step(lines);
    },
  }, []);

  const alerts = [
    ...rowsOf(detail.alerts).filter(({ kind }) => kind !== "rule").map((alert) => ({ ...alert, sign: "▲", what: "Alert" })),
    ...rowsOf(detail.flags).map((flag) => ({ ...flag, term: flag.rule, sign: "⚑", what: "Flag" })),
  ].filter(({ time }) => time <= last + 0.1).sort((a, b) => a.time - b.time).slice(0, MAX_MARKERS);
  // Markers that would cover each other are left out. The transcript's menu steps through all of them.
  const markers = [];
  for (const alert of alerts) if (!markers.length || share(alert.time) - share(markers.at(-1).time) > 24 / pixels) markers.push(alert);
  const alertMarker = ({ time, term, speaker, sign, what }, number) => {
    const room = (number + 1 < markers.length ? share(markers[number + 1].time) : 1) - share(time);
    const title = `${what} at ${clock(time)}: ${term}`;
    return button("alert", room > shareOfText(`${sign} ${term} `) ? `${sign} ${term}` : sign, () => goTo(time, speaker),
      { style: left(time), title, "aria-label": title });
  };
  const topics = rowsOf(detail.topics).filter((topic) => topic.start < last);
  const topicBlock = (topic) => button("topic", titleOf(topic), () => goTo(topic.start), {
    style: `${left(topic.start)} width: ${100 * (share(topic.end) - share(topic.start))}%`,
    title: `${clock(topic.start)}: ${titleOf(topic)}`, tabindex: -1,
  });

  const strokes = detail.names.speaker.map(() => ({ path: "", seconds: 0 }));
  start.forEach((begins, line) => {
    strokes[voice[line]].path += `M${share(begins / 10)} .5H${share((begins + length[line]) / 10)}`;
    strokes[voice[line]].seconds += length[line] / 10;
  });
  const talkative = [...strokes.keys()].sort((a, b) => strokes[b].seconds - strokes[a].seconds).slice(0, MAX_LANES);
  const lane = (who) => [label(speakerName(detail.names.speaker[who])),
    track(`lane ${voiceClass(who)}`, canvas(svg("path", { class: "speech", d: strokes[who].path })))];

  const most = Math.min(pixels / 60, 10);
  const every = TICK_SECONDS.find((seconds) => (last - first) / seconds <= most) ?? 3600 * Math.ceil((last - first) / 3600 / most);
  const moods = sentimentBars(detail.utterances, share);
  const ticks = [];
  for (let tick = Math.ceil(first / every) * every; share(tick) < 1 - 40 / pixels; tick += every) ticks.push(tick);

  return {
    node: el("section", { class: "panel timeline", "aria-label": "Timeline" },
      topics.length > 1 && [label("Chapters"), track("", topics.map(topicBlock))],
      moods.length > 0 && [label("Sentiment"), track("mood", canvas(moods))],
      markers.length > 0 && [label("Flags, alerts"), track("", markers.map(alertMarker))],
      label("Saliency"), curve,
      talkative.sort((a, b) => a - b).map(lane),
      track("axis", ticks.map((tick) => el("span", { class: "muted", style: left(tick) }, clock(tick)))),
      glossary("How to read this", {
        Sentiment: "The strongest feeling in each stretch: green and upward is positive, red and downward is negative.",
        "Flags, alerts": "⚑ is where a rule matched. ▲ is where a term stood out, or a watched one was said.",
        Saliency: "How much more the leading term is said here than in other conversations.",
      })),
    point(seconds) {
      cursor.hidden = false;
      cursor.style.cssText = left(seconds);
      fill(curve, { "aria-valuenow": seconds, "aria-valuetext": describe(seconds) }, []);
    },
  };
}
