// The search box and the filters, and which conversations they leave.

const MAX_CHOICES = 300; // A field with more values than this is searched instead.

function makeFilters(onChange) {
  let timer;
  const search = el("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "Search terms, transcripts and ids  ( / )",
    oninput: () => {
      clearTimeout(timer);
      timer = setTimeout(onChange, 150);
    },
  });
  const option = (label, value) => el("option", { value }, label);
  const menu = (name, options, test) => ({
    name,
    test,
    select: el("select", { "aria-label": name, onchange: onChange }, option("All", ""), options),
  });

  const kinds = { Unusual: isUnusual, "With alerts": (row) => listing.alerts[row] > 0 };
  if (overview.totals.open) kinds["Still open"] = isOpen;
  const menus = [menu("Show", Object.keys(kinds).map((kind) => option(kind, kind)), (row, kind) => kinds[kind](row))];
  for (const field of searchedFields.filter(({ values }) => values.length <= MAX_CHOICES)) {
    const sorted = [...field.values.entries()].sort(([, a], [, b]) => a.localeCompare(b, "en", { numeric: true }));
    const options = sorted.map(([code, value]) => option(value, code));
    menus.push(menu(field.name, options, (row, code) => field.codes[row] === Number(code)));
  }

  const query = () => search.value.trim();
  const chosen = () => menus.filter(({ select }) => select.value);
  const clear = () => {
    search.value = "";
    for (const { select } of menus) select.value = "";
    onChange();
  };

  return {
    query,
    clear,
    isActive: () => Boolean(query() || chosen().length),
    node: el("div", { class: "filters", role: "search" }, search,
      menus.map(({ name, select }) => el("label", { class: "muted" }, name, select))),
    searchFor(term) {
      search.value = term;
      onChange();
      search.focus();
    },
    rows() {
      let rows = allRows;
      for (const { select, test } of chosen()) {
        const value = select.value;
        rows = rows.filter((row) => test(row, value));
      }
      return query() ? searchRows(rows, query()) : rows;
    },
  };
}

// Conversations with a matching id, tag or field come first, then those that only say the words.
function searchRows(rows, query) {
  const pattern = typedPattern(query);
  const lowered = query.toLowerCase();
  const termMatches = listing.terms.map((term) => has(term, pattern));
  const valueMatches = searchedFields.map((field) => field.values.map((value) => has(value, pattern)));
  const alerted = new Set(allAlerts.filter((alert) => has(alert.term, pattern)).map((alert) => alert.row));
  const [direct, spoken] = [[], []];
  for (const row of rows) {
    const isDirect =
      tagCodes(row).some((code) => termMatches[code]) ||
      shortName(listing.id[row]).toLowerCase().includes(lowered) ||
      listing.id[row] === query ||
      searchedFields.some((field, number) => valueMatches[number][field.codes[row]]) ||
      listing.themes.broad[listing.themes.codes[row]] === query ||
      alerted.has(row);
    if (isDirect) direct.push(row);
    else if (says(row, pattern)) spoken.push(row);
  }
  return direct.concat(spoken);
}
