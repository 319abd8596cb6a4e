// Reads the JSON blocks that report/*.py wrote. A conversation is known by its row in the listing.

const ACTS = ["statement", "question", "backchannel", "floor-grabber", "disruption"];
const ALERT_KINDS = { saliency: "stands out", novelty: "unusual so far", watch: "watch list", rule: "rule" };
const dataBlock = (name) => document.getElementById(`data-${name}`);
const readBlock = (name) => JSON.parse(dataBlock(name).textContent);

// From an object of columns to an array of rows.
function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, row) => Object.fromEntries(names.map((name) => [name, columns[name][row]])));
}

// A column that packing.py wrote. Missing values become NaN in a column of fractions.
async function unpacked({ packed, width, low, scale }) {
  const text = atob(packed);
  const deflated = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) deflated[at] = text.charCodeAt(at);
  const source = new ReadableStream({ start: (stream) => (stream.enqueue(deflated), stream.close()) });
  const bytes = new Uint8Array(await new Response(source.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
  const values = new (scale ? Float64Array : Int32Array)(bytes.length / width);
  for (let at = 0; at < values.length; at++) {
    let code = 0;
    for (let plane = width - 1; plane >= 0; plane--) code = code * 256 + bytes[plane * values.length + at];
    values[at] = code ? (code - 1 + low) / (scale ?? 1) : NaN;
  }
  return values;
}

async function withColumns(value) {
  if (!value || typeof value !== "object" || (Array.isArray(value) && typeof value[0] !== "object")) return value;
  if (typeof value.packed === "string") return unpacked(value);
  await Promise.all(Object.keys(value).map(async (name) => (value[name] = await withColumns(value[name]))));
  return value;
}

const overview = readBlock("overview");
const listing = await withColumns(readBlock("listing"));
const searchIndex = readBlock("search"); // Its columns are unpacked once the page is showing.
const allRows = Int32Array.from(listing.id.keys());
const { themes, measures, flags } = listing;
const hasAgentField = listing.fields.some(({ name }) => name === "agent");
const fields = [...listing.fields, ...(hasAgentField || !listing.agents.values.length ? [] : [listing.agents])];
const NOUN = listing.is_meetings ? "meeting" : "conversation";
const allAlerts = rowsOf(overview.alerts);
const inFullCount = document.querySelectorAll('script[id^="data-conversation-"]').length;

// A conversation with no id is named after its file. The folder that all those files share tells a reader nothing.
const isPath = (name) => /\.[a-z][a-z\d]{1,7}(#.*)?$/i.test(name);
const folderOf = (path) => path.slice(0, path.lastIndexOf("/") + 1);
const paths = listing.id.filter(isPath);
const sharedFolder = paths.reduce((folder, path) => {
  while (!path.startsWith(folder)) folder = folderOf(folder.slice(0, -1));
  return folder;
}, folderOf(paths[0] ?? ""));
const shortName = (name) => (isPath(name) && name.startsWith(sharedFolder) ? name.slice(sharedFolder.length) : name);

const tagOffsets = [0];
for (const count of listing.tag_count) tagOffsets.push(tagOffsets.at(-1) + count);

const tagCodes = (row) => listing.tags.subarray(tagOffsets[row], tagOffsets[row + 1]);
const tagsOf = (row) => [...new Set(tagCodes(row))].map((code) => listing.terms[code]);
const isUnusual = (row) => Boolean(listing.state[row] & 1);
const isOpen = (row) => Boolean(listing.state[row] & 2);
const isEstimated = (row) => !isOpen(row) && !(listing.state[row] & 4);
const fieldValue = (field, row) => field.values[field.codes[row]] ?? "";
const nameWithPart = (id, part) => shortName(id) + (part ? ` (part ${part})` : "");
const nameOf = (row) => nameWithPart(listing.id[row], listing.part[row]);
const isDated = (row) => !Number.isNaN(listing.minute[row]);
const rulesOf = (row) => flags.rules.filter(({ has }) => has[row]).map(({ name }) => name);

// Recognisers number their speakers, and a bare number does not read as a name.
const speakerName = (speaker) => (speaker === null ? "Speaker" : /^\d{1,2}$/.test(speaker) ? `Speaker ${speaker}` : speaker);

// By its id, or by the end of its file's path, with or without the suffix. -1 unless just one conversation is meant.
function findRow(name, part) {
  const endsIn = (path) => path === name || path.endsWith(`/${name}`);
  const isMeant = (id) => shortName(id) === name || endsIn(id) || endsIn(id.replace(/\.\w+(\.gz)?$/, ""));
  const shown = paths.filter((id) => shortName(id) === name);
  const ids = listing.id.includes(name) ? [name] : [...new Set(shown.length ? shown : paths.filter(isMeant))];
  const rows = ids.length === 1 ? allRows.filter((row) => listing.id[row] === ids[0]) : [];
  return rows.find((row) => listing.part[row] === (part ?? 0)) ?? (part === null && rows.length ? rows[0] : -1);
}

// Who of all the rows is among `rows`, for a quick test.
function maskOf(rows) {
  const mask = new Uint8Array(allRows.length);
  for (let at = 0; at < rows.length; at++) mask[rows[at]] = 1;
  return mask;
}

function sumOf(rows, valueOf) {
  let sum = 0;
  for (let at = 0; at < rows.length; at++) sum += valueOf(rows[at]);
  return sum;
}

// For each group, the mean of the values that are known, or NaN. A code of -1 counts in the last group.
function meansBy(rows, codes, size, values) {
  const [sums, counts] = [new Float64Array(size), new Float64Array(size)];
  for (let at = 0; values && at < rows.length; at++) {
    const [value, code] = [values[rows[at]], codes[rows[at]]];
    if (Number.isNaN(value)) continue;
    sums[code < 0 ? size - 1 : code] += value;
    counts[code < 0 ? size - 1 : code] += 1;
  }
  return sums.map((sum, code) => sum / counts[code]);
}

function countsBy(rows, codes, size) {
  const counts = new Int32Array(size);
  for (let at = 0; at < rows.length; at++) counts[codes[rows[at]] < 0 ? size - 1 : codes[rows[at]]] += 1;
  return counts;
}

// The positions of the counts above 0, the largest first.
const commonest = (counts) => [...counts.keys()].filter((code) => counts[code] > 0).sort((a, b) => counts[b] - counts[a]);

const placeAt = (at, speaker) => (speaker === null || speaker === undefined ? { at } : { at, speaker });
const linkTo = (row, place, label = nameOf(row)) =>
  el("a", { href: addressOf(listing.id[row], listing.part[row], place) }, label);

const detailCache = new Map();

// Null for a conversation that is only listed.
function detailOf(row) {
  if (row < 0 || row >= inFullCount) return null;
  if (!detailCache.has(row)) detailCache.set(row, readBlock(`conversation-${row}`));
  return detailCache.get(row);
}

// Most hour-long meetings have some flag or alert, so there a badge would tell nothing.
const badgesOf = (row) =>
  el("span", { class: "badges" },
    isUnusual(row) && el("span", { class: "badge warn" }, "◆ Unusual"),
    (!listing.is_meetings || view.has("flag")) && rulesOf(row).map((rule) => el("span", { class: "badge warn" }, `⚑ ${rule}`)),
    !listing.is_meetings && listing.alerts[row] > 0 && el("span", { class: "badge warn" }, `▲ ${counted(listing.alerts[row], "alert")}`),
    isOpen(row) && el("span", { class: "badge" }, "● Still open"));

// The words that set a conversation apart.
const rareWordsOf = (row) => (detailOf(row) ? rowsOf(detailOf(row).reasons) : []);

function reasonOf(row) {
  const reason = ({ term, count, conversations }, number) => [
    number > 0 && ", ",
    el("span", { title: `Said in ${counted(conversations, "conversation")} of the index` },
      el("strong", null, term), count > 1 && `\u00a0×${count}`),
  ];
  const words = rareWordsOf(row);
  const nearest = oddPassageOf(row)?.nearest_theme;
  return (nearest || words.length > 0) && el("p", { class: "muted reasons" },
    nearest && ["Nearest theme: ", el("strong", null, nearest), ". "], words.length > 0 && ["Rare elsewhere: ", words.map(reason)]);
}

// The passage that is least like what other conversations say.
const oddPassageOf = (row) => detailOf(row) && rowsOf(detailOf(row).odd)[0];

function factsOf(row) {
  const minute = listing.minute[row];
  const length = !isEstimated(row) && clock(listing.duration[row]);
  const known = [...fields, themes].filter((field) => field.codes[row] >= 0);
  return [
    isDated(row) && `${moment(minute)} UTC`,
    length,
    counted(listing.word_count[row], "word"),
    ...known.map((field) => `${field.name}: ${fieldValue(field, row)}`),
  ].filter(Boolean);
}
