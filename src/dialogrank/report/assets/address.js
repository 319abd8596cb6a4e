// The whole view lives in the address, so that reload, Back and a link sent to a colleague all show the same.

const PLACE = ["id", "part", "at", "speaker", "find", "step"]; // Where the reader is in a conversation.
let view = new URLSearchParams(location.hash.slice(1));

const isPosition = (name) => name === "pos" || name.startsWith("more.");

// The view with some values changed. An empty one is left out.
function changed(changes, isDropped = () => false) {
  const next = new URLSearchParams([...view].filter(([name]) => !isDropped(name)));
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === undefined || value === "") next.delete(name);
    else next.set(name, value);
  }
  return next;
}

// Notes what is on the screen already, without a step in the history.
function remember(changes) {
  view = changed(changes);
  history.replaceState(null, "", `#${view}`);
}

// Goes to another view of the overview, as a step that Back undoes.
function choose(changes, { replaces = false, isDropped = isPosition } = {}) {
  history[replaces ? "replaceState" : "pushState"](null, "", `#${changed(changes, isDropped)}`);
  route({ keepsPlace: true });
}

const leavesPlace = (name) => PLACE.includes(name) || name === "pos";
const overviewAddress = () => `#${changed({}, leavesPlace)}`;

// The address of a conversation, optionally at a time or with words to find. It keeps the overview's filters.
const addressOf = (id, part, place) => `#${changed({ id, part: part || null, ...place }, leavesPlace)}`;

// A position is a panel and a distance into it, which holds on a screen of another size.
function positionNow() {
  const passed = [...document.querySelectorAll("#overview .panel")].findLast((node) => node.getBoundingClientRect().top <= 0);
  return scrollY < 1 ? null : passed ? `${passed.id}.${Math.round(-passed.getBoundingClientRect().top)}` : `top.${Math.round(scrollY)}`;
}

function scrollToPosition(position) {
  const [name, distance] = (position ?? "").split(".");
  const top = document.getElementById(name)?.getBoundingClientRect().top;
  scrollTo(0, (top === undefined ? 0 : scrollY + top) + (Number(distance) || 0));
}

function jumpTo(name) {
  document.getElementById(name)?.focus({ preventScroll: true });
  document.getElementById(name)?.scrollIntoView();
}
