// Lists the matches, questions, flags and so on of a transcript, and steps through them in both directions.

function makeStepper(detail, transcript) {
  const { text, start, voice } = detail.utterances;
  const end = endOf(detail.utterances);
  const stops = (rows, timeName, labelOf) =>
    rows.filter((each) => each[timeName] <= end + 0.1).map((each) => {
      const line = transcript.lineAt(each[timeName], each.speaker);
      return { line, time: each[timeName], label: labelOf(each) ?? text[line] };
    }).sort((a, b) => a.line - b.line);
  const questions = rowsOf(detail.questions);
  const kinds = new Map([
    ["matches", ["Matches", []]],
    ["questions", ["Questions", stops(questions, "start", (each) => each.text)]],
    ["open", ["Open questions", stops(questions.filter(isUnanswered), "start", (each) => each.text)]],
    ["flags", ["Flags", stops(rowsOf(detail.flags), "time", (flag) => `${flagName(flag)}: ${flag.quote}`)]],
    ["alerts", ["Alerts", stops(rowsOf(detail.alerts), "time", (alert) => alert.term)]],
    ["interruptions", ["Interruptions", stops(rowsOf(detail.interruptions), "start", () => null)]],
  ]);
  let [place, sought] = [-1, ""];
  const items = () => kinds.get(menu.value)[1];

  function follow() {
    if (items()[place]?.line !== transcript.current()) place = items().findIndex(({ line }) => line === transcript.current());
    const nothing = menu.value !== "matches" ? "none" : sought && "not said";
    tally.textContent = !items().length ? nothing : place < 0 ? "" : `${place + 1} of ${whole(items().length)}`;
  }
  function visit(next) {
    place = (next + items().length) % items().length;
    transcript.goToLine(items()[place].line, Math.max(items()[place].time, start[items()[place].line] / 10));
  }
  // From a line that is not one of the stops, the nearest in that direction is next.
  function move(by) {
    const before = items().filter(({ line }) => line < transcript.current()).length;
    if (items().length) visit(place >= 0 ? place + by : by > 0 ? before : before - 1);
  }
  function select(kind, goes) {
    for (const option of menu.options) option.textContent = `${kinds.get(option.value)[0]} (${whole(kinds.get(option.value)[1].length)})`;
    [menu.value, place] = [kind, -1];
    remember({ step: kind === "matches" ? null : kind, find: sought });
    const entry = (number) => {
      const { line, time, label } = items()[number];
      const who = muted(`${speakerName(detail.names.speaker[voice[line]])} `);
      return button("entry", [el("time", { class: "muted" }, clock(time)), el("span", null, who, label)], () => visit(number));
    };
    show(listed, pagedList(null, [...items().keys()], 100, entry, "entries"));
    follow();
    if (goes && items().length) visit(0);
  }
  function seek(words) {
    box.value = sought = words.trim();
    kinds.get("matches")[1] = transcript.mark(parseQuery(sought)).map((line) => ({ line, time: start[line] / 10, label: text[line] }));
  }
  function find(words) {
    if (words.trim() === sought && menu.value === "matches") return move(1);
    seek(words);
    select("matches", true);
  }

  const box = el("input", {
    type: "search", autocomplete: "off", "aria-label": "Find in this transcript", placeholder: "Find, then Enter",
    oninput: () => box.value === "" && find(""),
    onkeydown: ({ key, shiftKey }) => key === "Enter" && (shiftKey ? move(-1) : find(box.value)),
  });
  const menu = el("select", { autocomplete: "off", "aria-label": "Step through", onchange: () => select(menu.value, true) },
    [...kinds.keys()].map((value) => el("option", { value })));
  const tally = el("span", { class: "muted tally", role: "status" });
  const listed = el("div", { class: "stops", hidden: true });
  const toggle = button("", "List", () => toggle.setAttribute("aria-expanded", !(listed.hidden = !listed.hidden)), { "aria-expanded": "false" });
  return {
    find, follow,
    node: el("div", { class: "stepper" }, box, menu, button("", "‹", () => move(-1), { "aria-label": "Previous" }),
      button("", "›", () => move(1), { "aria-label": "Next" }), toggle, tally, listed),
    restore(goes) {
      const kind = kinds.has(view.get("step")) ? view.get("step") : "matches";
      if ((view.get("find") ?? "") !== sought) seek(view.get("find") ?? "");
      select(kind, goes);
    },
  };
}
