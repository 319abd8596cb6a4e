// The conversation from start to end: saliency, alerts, topics and who spoke. A click goes to the words.

const MAX_LANES = 6;
const MAX_MARKERS = 200;
const TICK_SECONDS = [1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

function makeTimeline(detail, { goTo, step }) {
  const { start, length, voice } = detail.utterances;
  const first = (start[0] ?? 0) / 10;
  const last = Math.max(endOf(detail.utterances), first + 1);
  const share = (seconds) => Math.min(Math.max((seconds - first) / (last - first), 0), 1);
  const left = (seconds) => `left: ${100 * share(seconds)}%;`;
  const canvas = (...marks) => svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true }, marks);
  const timeUnder = (event) => {
    const box = curve.getBoundingClientRect();
    return first + ((event.clientX - box.left) / box.width) * (last - first);
  };
  const onclick = (event) => event.target.closest("button") || goTo(timeUnder(event));
  const track = (kind, ...children) => el("div", { class: `track ${kind}`, onclick }, children);
  const label = (text) => el("span", { class: "label muted", title: text }, text);

  // The last window can end after the last word.
  const points = rowsOf(detail.saliency).map((point) => ({ ...point, time: Math.min(point.time / 10, last) }))
    .filter((point, number, all) => !number || all[number - 1].time < last);
  const highest = Math.max(...points.map((point) => point.score), 1e-9);
  const edge = ["0,1", ...points.map((point) => `${share(point.time)},${1 - (0.74 * Math.max(point.score, 0)) / highest}`)];
  const cursor = el("div", { class: "cursor", hidden: true });
  const readout = el("div", { class: "readout", hidden: true });

  function describe(seconds) {
    const point = points[Math.min(firstWhere(points, ({ time }) => time >= seconds), points.length - 1)];
    return clock(Math.max(seconds, 0)) + (point ? `  ${point.term}, ${rounded(point.score)}` : "");
  }

  // The name of the leading term, at the highest points that are far enough apart.
  const peaks = [];
  for (const point of points.toSorted((a, b) => b.score - a.score)) {
    const at = Math.min(Math.max(share(point.time), 0.04), 0.96);
    if (peaks.every((peak) => Math.abs(peak.at - at) > (peak.term === point.term ? 0.4 : 0.09))) peaks.push({ at, ...point });
  }

  const curve = track("curve",
    canvas(svg("polygon", { class: "area", points: [...edge, `${share(points.at(-1)?.time ?? first)},1`].join(" ") }),
      svg("polyline", { class: "edge", points: edge.join(" ") })),
    peaks.map((peak) => el("span", { class: "peak", style: `left: ${100 * peak.at}%` }, peak.term)), cursor, readout);
  fill(curve, {
    role: "slider", tabindex: 0, "aria-label": "Timeline", "aria-valuemin": first, "aria-valuemax": last, "aria-valuenow": first,
    onpointerleave: () => (readout.hidden = true),
    onpointermove(event) {
      const seconds = timeUnder(event);
      Object.assign(readout, { hidden: false, textContent: describe(seconds) });
      readout.style.cssText = `${left(seconds)} transform: translateX(${share(seconds) > 0.8 ? "-105%" : "8px"})`;
    },
    onkeydown(event) {
      const leap = Math.ceil(start.length / 10);
      const lines = { ArrowRight: 1, ArrowLeft: -1, PageUp: -leap, PageDown: leap, Home: -Infinity, End: Infinity }[event.key];
      if (!lines) return;
      event.preventDefault();
      step(lines);
    },
  }, []);

  const alerts = rowsOf(detail.alerts).filter((alert) => alert.time <= last + 0.1).slice(0, MAX_MARKERS);
  const alertMarker = ({ time, term, speaker }, number) => {
    const room = (number + 1 < alerts.length ? share(alerts[number + 1].time) : 1) - share(time);
    const title = `Alert at ${clock(time)}: ${term}`;
    return button("alert", room > 0.008 * (term.length + 3) ? `▲ ${term}` : "▲", () => goTo(time, speaker),
      { style: left(time), title, "aria-label": title });
  };
  const topics = rowsOf(detail.topics).filter((topic) => topic.start < last);
  const topicBlock = (topic) => button("topic", topic.terms.join(", "), () => goTo(topic.start), {
    style: `${left(topic.start)} width: ${100 * (share(topic.end) - share(topic.start))}%`,
    title: `${clock(topic.start)}: ${topic.terms.join(", ")}`,
  });

  const strokes = detail.names.speaker.map(() => ({ path: "", seconds: 0 }));
  start.forEach((begins, line) => {
    strokes[voice[line]].path += `M${share(begins / 10)} .5H${share((begins + length[line]) / 10)}`;
    strokes[voice[line]].seconds += length[line] / 10;
  });
  const talkative = [...strokes.keys()].sort((a, b) => strokes[b].seconds - strokes[a].seconds).slice(0, MAX_LANES);
  const lane = (who) => [label(speakerName(detail.names.speaker[who])),
    track(`lane ${voiceClass(who)}`, canvas(svg("path", { class: "speech", d: strokes[who].path })))];

  const every = TICK_SECONDS.find((seconds) => (last - first) / seconds <= 10) ?? 3600 * Math.ceil((last - first) / 36000);
  const ticks = [];
  for (let tick = Math.ceil(first / every) * every; share(tick) < 0.96; tick += every) ticks.push(tick);

  return {
    node: el("section", { class: "panel timeline", "aria-label": "Timeline" },
      label("Saliency"), curve,
      alerts.length > 0 && [label("Alerts"), track("", alerts.map(alertMarker))],
      topics.length > 0 && [label("Topics"), track("", topics.map(topicBlock))],
      talkative.sort((a, b) => a - b).map(lane),
      track("axis", ticks.map((tick) => el("span", { class: "muted", style: left(tick) }, clock(tick))))),
    point(seconds) {
      cursor.hidden = false;
      cursor.style.cssText = left(seconds);
      fill(curve, { "aria-valuenow": seconds, "aria-valuetext": describe(seconds) }, []);
    },
  };
}
