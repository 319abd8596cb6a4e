// Which conversations a search finds: in the transcripts that the page holds, and in the index of all the others.

let stemPlaces = null; // For each stem, where its gaps start and how many there are.
const openIndex = cached(async () => {
  const { stems, sizes } = await withColumns(searchIndex);
  stemPlaces = new Map();
  for (let at = 0, start = 0; at < stems.length; start += sizes[at++]) stemPlaces.set(stems[at], [start, sizes[at]]);
});
const transcriptOf = cached((row) => searchable(detailOf(row).utterances.text.join("\n")));
const searchableLabel = cached(searchable);
const foldedNames = cached(() => listing.id.map((id) => fold(shortName(id))));

// A mask of the rows that say a stem, or null if the index does not know.
function rowsSaying(form) {
  const [start, size] = stemPlaces.get(form) ?? [0, 0];
  if (!size && (stemPlaces.has(form) || functionWords.has(form) || !searchIndex.is_whole)) return null;
  const mask = new Uint8Array(allRows.length);
  for (let at = start, row = 0; at < start + size; at++) mask[(row += searchIndex.gaps[at])] = 1;
  return mask;
}

// For each row, whether the index has it say all the words; and whether it knew about every one of them.
function lookUp(words) {
  const masks = new Map(words.flatMap(({ all }) => all).map((form) => [form, rowsSaying(form)]));
  const isKnown = words.every(({ parts }) => parts.every((form) => masks.get(form)));
  const found = new Uint8Array(allRows.length).fill(1);
  for (const { parts, joined } of words) {
    const [whole, pieces] = [masks.get(joined), parts.map((form) => masks.get(form))];
    const isListed = pieces.every(Boolean);
    for (let row = 0; row < found.length; row++) {
      let saysAll = isListed;
      for (let at = 0; saysAll && at < pieces.length; at++) saysAll = pieces[at][row] === 1;
      if (!saysAll && !whole?.[row]) found[row] = 0;
    }
  }
  return { found, isKnown };
}

// `isPartial` says that conversations whose words are not in the page may match too.
const search = cached((typed) => {
  const query = parseQuery(typed);
  const mask = new Uint8Array(allRows.length);
  // A word is not sought inside ids, where `call` would find every call.
  const name = fold(typed);
  if (/[\d/._]/.test(name)) foldedNames().forEach((id, row) => id.includes(name) && (mask[row] = 1));
  else foldedNames().forEach((id, row) => id === name && (mask[row] = 1));
  if (listing.id.includes(typed)) mask[listing.id.indexOf(typed)] = 1;
  if (!query) return { mask, isPartial: false };

  // A column with too many values for a menu, such as a ticket's number, is searched instead.
  for (const { values, codes } of fields.filter((field) => field.values.length > MAX_CHOICES)) {
    const isFound = values.map((value) => value.toLowerCase() === typed.toLowerCase());
    codes.forEach((code, row) => isFound[code] && (mask[row] = 1));
  }
  const isCertain = !query.phrases.length;
  const { found, isKnown } = lookUp([...query.words, ...query.phrases.flatMap(({ words }) => words.filter(isTelling))]);
  if (isCertain) found.forEach((isFound, row) => isFound && (mask[row] = 1));
  for (let row = 0; row < inFullCount; row++) if (!mask[row] && isMatch(transcriptOf(row), query)) mask[row] = 1;

  const isPartial = !(isCertain && isKnown) && allRows.some((row) => !isWhole(row) && !mask[row]);
  if (isPartial) {
    const isTagged = listing.terms.map((term) => isMatch(searchableLabel(term), query));
    for (let row = inFullCount; row < mask.length; row++) {
      for (let at = tagOffsets[row]; at < tagOffsets[row + 1]; at++) if (isTagged[listing.tags[at]]) mask[row] = 1;
    }
  }
  return { mask, isPartial };
});

const wordsShown = (row) => detailOf(row).utterances.word_count.reduce((a, b) => a + b, 0);
const isWhole = (row) => row < inFullCount && wordsShown(row) >= listing.word_count[row];
