// Reads the JSON blocks that report/*.py wrote. A conversation is known by its row in the listing.

const ACTS = ["statement", "question", "backchannel", "floor-grabber", "disruption"];
const ALERT_KINDS = { saliency: "stands out", novelty: "unusual so far", watch: "watch list" };
const dataBlock = (name) => document.getElementById(`data-${name}`);
const readBlock = (name) => JSON.parse(dataBlock(name).textContent);

// From an object of columns to an array of rows.
function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, row) => Object.fromEntries(names.map((name) => [name, columns[name][row]])));
}

const overview = readBlock("overview");
const listing = readBlock("listing");
const allRows = listing.id.map((_, row) => row);
// Themes are searched and filtered as the fields are.
const searchedFields = [listing.themes, ...listing.fields].filter(({ values }) => values.length);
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

const tagCodes = (row) => listing.tags.slice(tagOffsets[row], tagOffsets[row + 1]);
const tagsOf = (row) => [...new Set(tagCodes(row))].map((code) => listing.terms[code]);
const isUnusual = (row) => Boolean(listing.flags[row] & 1);
const isOpen = (row) => Boolean(listing.flags[row] & 2);
const isEstimated = (row) => !isOpen(row) && !(listing.flags[row] & 4);
const fieldValue = (field, row) => field.values[field.codes[row]] ?? "";
const nameWithPart = (id, part) => shortName(id) + (part ? ` (part ${part})` : "");
const nameOf = (row) => nameWithPart(listing.id[row], listing.part[row]);
const speakerName = (speaker) => speaker ?? "Speaker";

function findRow(id, part) {
  let row = listing.id.indexOf(id);
  while (row >= 0 && listing.part[row] !== part) row = listing.id.indexOf(id, row + 1);
  return row;
}

// The address of a conversation, optionally at a time or with a term to find.
const addressOf = (id, part, place) => `#${new URLSearchParams({ id, ...(part ? { part } : {}), ...place })}`;
const placeAt = (at, speaker) => (speaker === null ? { at } : { at, speaker });
const linkTo = (row, place, label = nameOf(row)) =>
  el("a", { href: addressOf(listing.id[row], listing.part[row], place) }, label);

const detailCache = new Map();

// Null for a conversation that is only listed.
function detailOf(row) {
  if (row < 0 || row >= inFullCount) return null;
  if (!detailCache.has(row)) detailCache.set(row, readBlock(`conversation-${row}`));
  return detailCache.get(row);
}

const badgesOf = (row) =>
  el("span", { class: "badges" },
    isUnusual(row) && el("span", { class: "badge warn" }, "◆ Unusual"),
    listing.alerts[row] > 0 && el("span", { class: "badge warn" }, `▲ ${counted(listing.alerts[row], "alert")}`),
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
  const fields = [...listing.fields, listing.themes].filter((field) => field.codes[row] >= 0);
  return [
    minute !== null && `${moment(minute)} UTC`,
    length,
    counted(listing.word_count[row], "word"),
    ...fields.map((field) => `${field.name}: ${fieldValue(field, row)}`),
  ].filter(Boolean);
}
