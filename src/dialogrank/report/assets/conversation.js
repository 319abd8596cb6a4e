// The view of one conversation.

// Returns how to go to the place that the address names, and how to render for printing. Null without a transcript.
function buildConversation(root, name, row) {
  const back = allRows.length > 1 && el("a", { href: overviewAddress(), class: "back" }, "← Overview");
  if (row < 0) {
    const isAll = !overview.scope && allRows.length === overview.totals.conversations;
    show(root, el("div", { class: "heading" }, back || el("a", { href: "#" }, "← Back"), el("h1", { tabindex: -1 }, "No such conversation")),
      el("p", { class: "note" }, `This report has no conversation “${name}”.`, !isAll && [" If the output has it, run ", reportCommand(name)]));
    return null;
  }
  const [id, detail, tags] = [listing.id[row], detailOf(row), tagsOf(row)];
  const facts = [...factsOf(row), isEstimated(row) && "times are estimated"].filter(Boolean);
  const heading = el("div", { class: "heading" }, back,
    el("h1", { tabindex: -1, title: id }, nameOf(row)), badgesOf(row), muted(facts.join(" · ")));
  if (!detail) {
    const flag = quotedFlags.get(row);
    show(root, heading, tags.length > 0 && el("p", null, muted("Tags  "), tags.join(", ")),
      flag && el("p", { class: "quote" }, muted(speakerName(flag.speaker)), excerpt(flag.quote ?? "")),
      el("p", { class: "note" }, "This report does not hold its words. To read them, run ", reportCommand(id)));
    return null;
  }

  const ownTags = detail.tags.term.length ? [...new Set(detail.tags.term)] : tags;
  const transcript = makeTranscript(detail, ownTags, (seconds, speaker) => {
    timeline.point(seconds);
    stepper.follow();
    remember({ at: Math.round(seconds * 10) / 10, speaker });
    // On a narrow screen the transcript is below the digest and the timeline.
    const { top, bottom } = reader.getBoundingClientRect();
    if (top < 0 || bottom > innerHeight + 1) reader.scrollIntoView({ block: "nearest" });
  });
  const timeline = makeTimeline(detail, transcript);
  const stepper = makeStepper(detail, transcript);
  const reader = el("section", { class: "panel reader", id: "reader", tabindex: -1, "aria-label": "Reader" },
    el("header", null, el("h2", null, "Transcript"), transcript.legend), stepper.node, transcript.list);
  const isCut = !isWhole(row) && !isOpen(row);
  show(root, heading,
    isCut && el("p", { class: "note" }, `These are the first ${whole(wordsShown(row))} words. For all of them, run `, reportCommand(id)),
    isOpen(row) && el("p", { class: "note" }, "Still going on. Final tags, ranks and speaker measures come when it closes."),
    allRows.length === 1 && rejectsNote(),
    el("div", { class: "columns" },
      el("div", { class: "side" }, digestPanel(row, ownTags, transcript, stepper),
        speakersPanel(detail), similarPanel(detail), plotPanels(detail, ownTags)),
      timeline.node, reader));
  return {
    render: transcript.render,
    goToPlace() {
      const [at, speaker] = [view.get("at"), view.get("speaker") ?? undefined];
      stepper.restore(at === null);
      if (at !== null) transcript.goTo(Number(at) || 0, speaker);
    },
  };
}

function similarPanel(detail) {
  const similar = rowsOf(detail.similar);
  const item = ({ conversation_id: id, part, score, terms }) =>
    el("li", null, el("a", { href: addressOf(id, part) }, nameWithPart(id, part)), " ",
      muted(`${score.toFixed(2)} · `), terms.join(", "));
  return similar.length > 0 && panel("similar", "Similar conversations", "and the terms they share", el("ol", null, similar.map(item)));
}

function plotPanels(detail, tags) {
  const terms = rowsOf(detail.ranks);
  if (terms.length < 2) return [];
  return [
    panel("ranks", "Why these terms", "Far below the dashed line: rare overall, frequent here.", rankPlot(terms, tags)),
    panel("scores", "Sorted RRD curve", "RRD, the relative rank difference, scores how much higher a term ranks here than overall. A steep start means that a few terms stand out.", scorePlot(terms, tags)),
  ];
}
