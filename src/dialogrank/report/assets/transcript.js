// The transcript: lines by speaker, with acts styled and salient terms marked.

const PAGE_LINES = 1500; // More than this at once would make the page slow.
const VOICE_COLOURS = 5;
const voiceClass = (voice) => `voice-${voice % VOICE_COLOURS}`;

// In seconds. A very long conversation's words stop before its alerts and topics do.
const endOf = ({ start, length }) => start.reduce((end, begins, line) => Math.max(end, begins + length[line]), 0) / 10;

// For each voice, its acts with the word at which each stops.
function actsByVoice(detail) {
  return rowsOf(detail.acts).map(({ word_counts, kinds, classes }) => {
    const names = classes?.split("\t");
    let stop = 0;
    return (word_counts ? word_counts.split(" ") : []).map((count, number) => {
      const kind = ACTS[kinds[number]];
      return { stop: (stop += Number(count)), kind, name: names && names[number] !== "-" ? names[number] : kind };
    });
  });
}

// Punctuation that stood alone belongs to a neighbouring word, as in the tables.
function splitWords(text, count) {
  const pieces = text.split(" ");
  if (pieces.length === count) return pieces;
  const words = [];
  let hasWord = false;
  for (const piece of pieces) {
    const isWord = /[\p{L}\p{N}#]/u.test(piece);
    if (!words.length || (isWord && hasWord && words.length < count)) words.push(piece);
    else words[words.length - 1] += ` ${piece}`;
    hasWord ||= isWord;
  }
  return words;
}

// The first place in a sorted array at which `isPast` holds.
function firstWhere(items, isPast) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

function makeTranscript(detail, tags, onMove) {
  const { text, voice, start, length, word_index: wordIndex, word_count: wordCount } = detail.utterances;
  const acts = actsByVoice(detail);
  const alerts = rowsOf(detail.alerts);
  const nameWidth = detail.names.speaker.reduce((most, name) => Math.max(most, speakerName(name).length), 4);
  const salient = termPattern([...tags, ...alerts.slice(0, 100).map((alert) => alert.term)]);
  const list = el("div", { class: "transcript", tabindex: 0, role: "region", "aria-label": "Transcript" });
  list.style.setProperty("--name-width", `${Math.min(nameWidth, 17)}ch`);
  const tally = el("span", { class: "muted", role: "status" });
  let [page, current, pattern, lineNodes] = [0, -1, salient, new Map()];

  // The line being said at a time, by `speaker` if one is given.
  function lineAt(seconds, speaker) {
    const time = Math.round(seconds * 10);
    const last = Math.max(firstWhere(start, (begins) => begins > time) - 1, 0);
    for (let line = last; speaker !== undefined && line >= Math.max(last - 50, 0); line--) {
      if (detail.names.speaker[voice[line]] === speaker) return line;
    }
    return speaker === undefined && start[last] + length[last] < time - 20 && last + 1 < start.length ? last + 1 : last;
  }
  const end = endOf(detail.utterances);
  const alertsAt = Map.groupBy(alerts.filter((alert) => alert.time <= end + 0.1), (alert) => lineAt(alert.time, alert.speaker));
  const topics = rowsOf(detail.topics).filter((topic) => topic.start < end);
  const topicAt = new Map(topics.length > 1 ? topics.map((topic) => [lineAt(topic.start), topic]) : []);

  function spoken(line) {
    const words = splitWords(text[line], wordCount[line]);
    const own = acts[voice[line]];
    const spans = [];
    for (let at = 0, next = firstWhere(own, (act) => act.stop > wordIndex[line]); at < words.length; next++) {
      const act = own[next] ?? { stop: Infinity }; // A live conversation's latest words have no act yet.
      const piece = words.slice(at, (at = act.stop - wordIndex[line])).join(" ");
      spans.push(el("span", { class: act.kind, title: act.name }, marked(piece, pattern)), " ");
    }
    return spans;
  }

  function renderLine(line) {
    const [speaker, role] = [speakerName(detail.names.speaker[voice[line]]), detail.names.role[voice[line]]];
    const goesOn = line % PAGE_LINES > 0 && voice[line] === voice[line - 1] && !topicAt.has(line);
    const node = el("div", { class: `line ${voiceClass(voice[line])}${goesOn ? " goes-on" : ""}` },
      el("time", { class: "muted" }, clock(start[line] / 10)),
      el("span", { class: "who", title: role ? `${speaker} (${role})` : speaker }, speaker),
      el("p", { dir: "auto" }, spoken(line)),
      alertsAt.has(line) && el("span", { class: "badges" },
        alertsAt.get(line).map((alert) => el("span", { class: "badge warn" }, `▲ Alert, ${ALERT_KINDS[alert.kind]}: ${alert.term}`))));
    lineNodes.set(line, node);
    return [topicAt.has(line) && el("h3", { class: "passage" }, muted("Topic  "), topicAt.get(line).terms.join(", ")), node];
  }

  function render() {
    const [first, stop] = [page * PAGE_LINES, Math.min((page + 1) * PAGE_LINES, text.length)];
    lineNodes = new Map();
    show(list, first > 0 && button("turn-page", "Earlier lines", () => goToLine(first - 1)),
      Array.from({ length: stop - first }, (_, number) => renderLine(first + number)),
      stop < text.length && button("turn-page", "Later lines", () => goToLine(stop)));
  }

  function goToLine(line, seconds = start[line] / 10) {
    if (!text.length) return;
    lineNodes.get(current)?.classList.remove("current");
    if (!lineNodes.has(line)) {
      page = Math.floor(line / PAGE_LINES);
      render();
    }
    const node = lineNodes.get((current = line));
    node.classList.add("current");
    list.scrollTop = node.offsetTop - list.clientHeight / 3;
    onMove(seconds);
  }

  // Goes to the next line that has the words, and marks them in place of the tags.
  let sought = "";
  function find(words) {
    const isNew = words !== sought;
    box.value = sought = words;
    pattern = words.trim() ? typedPattern(words.trim()) : salient;
    if (isNew) render();
    const lines = words.trim() ? [...text.keys()].filter((line) => has(text[line], pattern)) : [];
    const next = isNew ? 0 : Math.max(lines.findIndex((line) => line > current), 0);
    tally.textContent = lines.length ? `${next + 1} of ${whole(lines.length)}` : words.trim() ? "not said" : "";
    if (lines.length) goToLine(lines[next]);
  }
  const box = el("input", {
    type: "search",
    "aria-label": "Find in this transcript",
    placeholder: "Find, then Enter",
    oninput: () => box.value === "" && find(""),
    onkeydown: (event) => event.key === "Enter" && find(box.value),
  });

  render();
  const hasActs = detail.acts.kinds.some((kinds) => /\d/.test(kinds));
  const legend = el("div", { class: "legend" },
    hasActs && ACTS.map((act) => el("span", { class: act }, act)), el("mark", null, "salient term"));
  return {
    node: el("section", { class: "panel reader" }, el("header", null, el("h2", null, "Transcript"), legend, box, tally), list),
    goTo: (seconds, speaker) => goToLine(lineAt(seconds, speaker), seconds),
    step: (lines) => goToLine(Math.min(Math.max(current + lines, 0), text.length - 1)),
    find,
  };
}
