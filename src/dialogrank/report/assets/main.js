// Shows the view that the address names.

const views = { overview: document.getElementById("overview"), conversation: document.getElementById("conversation") };
const skipButton = document.getElementById("skip");
const left = { filters: null, position: null, focus: null }; // The overview as the reader left it.
let [refreshOverview, reading] = [null, null];

// With `keepsPlace`, the reader is changing the overview, and stays where they are in it.
function route({ keepsPlace = false } = {}) {
  const wasInOverview = !views.overview.hidden;
  if (wasInOverview) Object.assign(left, { position: positionNow(), focus: document.activeElement });
  view = new URLSearchParams(location.hash.slice(1));
  if (view.get("q") && !stemPlaces) return void openIndex().then(() => route({ keepsPlace }));
  const name = view.get("id") ?? (allRows.length === 1 && overview.with_words ? listing.id[0] : null);
  views.overview.hidden = name !== null;
  views.conversation.hidden = name === null;
  skipButton.textContent = name === null ? "Skip to the list" : "Skip to the transcript";
  if (name === null) showOverview(keepsPlace, wasInOverview);
  else showConversation(name);
}

function showOverview(keepsPlace, wasInOverview) {
  document.title = `${overview.name} · dialogrank`;
  show(views.conversation);
  reading = null;
  const filters = String(changed({}, isPosition));
  const isAsLeft = filters === left.filters && !wasInOverview;
  const scrolled = scrollY;
  if (!isAsLeft) (refreshOverview ??= buildOverview(views.overview))();
  left.filters = filters;
  // A control that was drawn again hands the focus to its successor, or else to the headline.
  const focus = left.focus?.isConnected ? left.focus : document.getElementById(left.focus?.id);
  if (keepsPlace || isAsLeft) (focus ?? views.overview.querySelector("h1")).focus({ preventScroll: true });
  if (keepsPlace) scrollTo(0, focus ? scrolled : 0);
  else scrollToPosition(view.get("pos") ?? (isAsLeft ? left.position : null));
}

function showConversation(name) {
  const row = findRow(name, view.has("part") ? Number(view.get("part")) : null);
  document.title = `${row < 0 ? "Not found" : shortName(listing.id[row])} · dialogrank`;
  reading = buildConversation(views.conversation, name, row);
  views.conversation.querySelector("h1").focus();
  scrollTo(0, 0);
  reading?.goToPlace();
}

const themeButton = document.getElementById("theme");
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

// A browser may refuse storage to a file. The choice then lasts as long as the page.
function storedTheme(choice) {
  try {
    if (choice) localStorage.setItem("dialogrank-theme", choice);
    return localStorage.getItem("dialogrank-theme");
  } catch {
    return choice;
  }
}

function setTheme(choice) {
  const theme = storedTheme(choice) ?? (prefersDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  themeButton.textContent = theme === "dark" ? "Light theme" : "Dark theme";
}

let scrollTimer;
const rememberPosition = () => views.overview.hidden || remember({ pos: positionNow() });
history.scrollRestoration = "manual";
themeButton.addEventListener("click", () => setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark"));
prefersDark.addEventListener("change", () => setTheme());
skipButton.addEventListener("click", () => jumpTo(views.overview.hidden ? "reader" : "listing"));
addEventListener("hashchange", () => route());
addEventListener("click", rememberPosition, true);
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(rememberPosition, 150);
});
addEventListener("beforeprint", () => reading?.render(true));
addEventListener("afterprint", () => reading?.render());
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  const box = document.querySelector('main:not([hidden]) input[type="search"]');
  box?.focus();
  box?.select();
});

setTheme();
document.getElementById("folder").textContent = overview.name;
if (overview.asked && !location.hash) history.replaceState(null, "", addressOf(listing.id[0], listing.part[0]));
route();
setTimeout(openIndex, 200);
