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

const ACT_MEANINGS = {
  Backchannel: "A short sign of listening, such as “mm-hm” or “right”.",
  "Floor-grabber": "Words that take or keep the turn to speak, such as “well, so”.",
  Disruption: "A sentence that was broken off or could not be made out.",
  "Salient term": "A word that is said far more here than in other conversations.",
};

function makeTranscript(detail, tags, onMove) {
  const { text, voice, start, length, word_index: wordIndex, word_count: wordCount } = detail.utterances;
  const acts = actsByVoice(detail);
  const alerts = rowsOf(detail.alerts).filter((alert) => alert.kind !== "rule");
  const nameWidth = detail.names.speaker.reduce((most, name) => Math.max(most, speakerName(name).length), 4);
  const salient = spansByLine(text, termsQuery([...tags, ...alerts.slice(0, 100).map((alert) => alert.term)]));
  const list = el("div", { class: "transcript", tabindex: 0, role: "region", "aria-label": "Transcript" });
  list.style.setProperty("--name-width", `${Math.min(nameWidth, 17)}ch`);
  let [page, current, spans, lineNodes] = [0, -1, salient, new Map()];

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
  const note = (time, speaker, label) => ({ time, speaker, label });
  const notes = [
    ...alerts.map(({ time, speaker, kind, term }) => note(time, speaker, `▲ Alert, ${ALERT_KINDS[kind]}: ${term}`)),
    ...rowsOf(detail.flags).map((flag) => note(flag.time, flag.speaker, `⚑ ${flagName(flag)}`)),
  ];
  const notesAt = Map.groupBy(notes.filter(({ time }) => time <= end + 0.1), ({ time, speaker }) => lineAt(time, speaker));
  const topics = rowsOf(detail.topics).filter((topic) => topic.start < end);
  const topicAt = new Map(topics.length > 1 ? topics.map((topic) => [lineAt(topic.start), topic]) : []);

  function spoken(line) {
    const words = splitWords(text[line], wordCount[line]);
    const own = acts[voice[line]];
    const pieces = [];
    for (let at = 0, offset = 0, next = firstWhere(own, (act) => act.stop > wordIndex[line]); at < words.length; next++) {
      const act = own[next] ?? { stop: Infinity }; // A live conversation's latest words have no act yet.
      const piece = words.slice(at, (at = act.stop - wordIndex[line])).join(" ");
      pieces.push(el("span", { class: act.kind, title: act.name }, marked(piece, spans[line], offset)), " ");
      offset += piece.length + 1;
    }
    return pieces;
  }

  function renderLine(line) {
    const [speaker, role] = [speakerName(detail.names.speaker[voice[line]]), detail.names.role[voice[line]]];
    const goesOn = line % PAGE_LINES > 0 && voice[line] === voice[line - 1] && !topicAt.has(line);
    const node = el("div", { class: `line ${voiceClass(voice[line])}${goesOn ? " goes-on" : ""}` },
      el("time", { class: "muted" }, clock(start[line] / 10)),
      el("span", { class: "who", title: role ? `${speaker} (${role})` : speaker }, speaker),
      el("p", { dir: "auto" }, spoken(line)),
      notesAt.has(line) && el("span", { class: "badges" },
        notesAt.get(line).map(({ label }) => el("span", { class: "badge warn" }, label))));
    node.classList.toggle("current", line === current);
    lineNodes.set(line, node);
    return [topicAt.has(line) && el("h3", { class: "passage" }, muted("Chapter  "), titleOf(topicAt.get(line))), node];
  }

  function render(isWhole) {
    const [first, stop] = isWhole ? [0, text.length] : [page * PAGE_LINES, Math.min((page + 1) * PAGE_LINES, text.length)];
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
    onMove(seconds, detail.names.speaker[voice[line]]);
  }

  // Marks what a query finds in place of the tags, and returns the lines. Those with all its words win.
  function mark(query) {
    spans = query ? spansByLine(text, query) : salient;
    render();
    const lines = query ? [...text.keys()].filter((line) => spans[line].some((span) => !span.goesOn)) : [];
    const whole = lines.filter((line) => matches(text[line], query));
    return whole.length && !query.phrases.length ? whole : lines;
  }

  render();
  const hasActs = detail.acts.kinds.some((kinds) => /\d/.test(kinds));
  const legend = el("div", { class: "legend" },
    hasActs && ACTS.map((act) => el("span", { class: act }, act)), el("mark", null, "salient term"),
    glossary("What are these?", ACT_MEANINGS));
  return {
    list, legend, lineAt, goToLine, mark, render,
    current: () => current,
    goTo: (seconds, speaker) => goToLine(lineAt(seconds, speaker), seconds),
    step: (lines) => goToLine(Math.min(Math.max(current + lines, 0), text.length - 1)),
  };
}
