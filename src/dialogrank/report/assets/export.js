// Saves the filtered list as CSV.

// A spreadsheet would run text that starts like a formula, so an apostrophe goes before it.
function csvCell(value) {
  if (typeof value !== "string") return Number.isNaN(value) ? "" : String(value ?? "");
  return `"${/^\s*[=+\-@]|^[\t\r]/.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

function saveAsCsv(rows) {
  const columns = [
    ["conversation_id", (row) => listing.id[row]],
    ["part", (row) => listing.part[row]],
    ["started_at", (row) => (isDated(row) ? `${isoDay(listing.minute[row])} ${timeOfDay(listing.minute[row])}` : "")],
    ["theme", (row) => fieldValue(themes, row)],
    ["broad_theme", (row) => themes.broad[themes.codes[row]] ?? ""],
    ...fields.map((field) => [field.name, (row) => fieldValue(field, row)]),
    ["flags", (row) => rulesOf(row).join("; ")],
    ["sentiment", (row) => measures.sentiment?.[row]],
    ["seconds", (row) => lengths[row]],
    ["word_count", (row) => listing.word_count[row]],
    ["novelty", (row) => listing.novelty[row]],
    ["is_unusual", isUnusual],
    ["alerts", (row) => listing.alerts[row]],
    ["tags", (row) => tagsOf(row).join("; ")],
  ];
  const lines = [columns.map(([name]) => name), ...Array.from(rows, (row) => columns.map(([, valueOf]) => valueOf(row)))];
  // Without the byte-order mark, Excel does not read the file as UTF-8.
  const file = new Blob(["\ufeff", lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("")], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  el("a", { href, download: `${overview.name}-conversations.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
