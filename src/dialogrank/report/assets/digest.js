// What happened in a conversation: why it took place, what came of it, and its chapters. Each line leads to its words.

const titleOf = (topic) => topic.title || topic.terms.join(", ") || "Untitled";

function digestPanel(row, tags, transcript, stepper) {
  const detail = detailOf(row);
  const highlights = Map.groupBy(rowsOf(detail.highlights), ({ kind }) => kind);
  const keyPoints = highlights.get("key") ?? [];
  const chapters = rowsOf(detail.topics);
  const entry = (seconds, speaker, ...content) =>
    button("entry", [el("time", { class: "muted" }, clock(seconds)), el("span", null, content)], () => transcript.goTo(seconds, speaker));
  const said = ({ start, speaker }, ...content) => entry(start, speaker, content, speaker !== null && muted(` – ${speakerName(speaker)}`));
  const highlight = (each) => said(each, dutyOf(each), " ", wordsOfHighlight(each));
  const part = (title, items, render, size = 5) => items.length > 0 && [el("h3", null, title), pagedList(null, items, size, render, "entries")];

  function chapter(topic) {
    const next = chapters[chapters.indexOf(topic) + 1];
    const points = keyPoints.filter(({ start }) => start >= topic.start && (!next || start < next.start));
    return [entry(topic.start, undefined, el("strong", null, titleOf(topic))),
      points.length > 0 && el("ul", { class: "points" }, points.map((point) => el("li", null, highlight(point))))];
  }
  const flagged = part("Flags", rowsOf(detail.flags), (flag) =>
    entry(flag.time, flag.speaker, el("span", { class: "badge warn" }, flagName(flag)), " ", excerpt(flag.quote ?? "")));
  const [reason] = detail.about.reason;
  return panel("digest", "Digest", null,
    reason && !listing.is_meetings && el("p", { class: "quote" }, muted("Reason"), excerpt(reason)),
    chips(tags, stepper.find), isUnusual(row) && reasonOf(row),
    !listing.is_meetings && flagged,
    part("Decisions", highlights.get("decision") ?? [], highlight),
    part("Actions", highlights.get("action") ?? [], highlight),
    chapters.length > 1 ? part("Chapters", chapters, chapter, 30) : part("Key points", keyPoints, highlight),
    part("Open questions", rowsOf(detail.questions).filter(isUnanswered), (question) => said(question, el("bdi", null, question.text))),
    listing.is_meetings && flagged);
}

const isUnanswered = ({ status }) => status === "unanswered";
