// What a match is, as in queries/search/query.py: a word in any of its forms, or a quoted phrase as it stands.

const UNSPACED = /[\p{sc=Han}\p{sc=Katakana}\p{sc=Hiragana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const WORD = /[\p{L}\p{N}\p{M}]+(?:[-_.'&][\p{L}\p{N}\p{M}]+)*/gu;
const QUOTED = /["“”]([^"“”]*)["“”]/g;
const functionWords = new Set(searchIndex.function_words);

function cached(compute) {
  const known = new Map();
  return (key) => known.get(key) ?? known.set(key, compute(key)).get(key);
}

const foldLetter = cached((letter) => {
  const bare = letter.normalize("NFKD").toLowerCase().replace(/([a-z])\p{Mn}+/u, "$1").normalize("NFC");
  return letter === "’" ? "'" : bare.length === letter.length ? bare : letter;
});

// In lower case and without accents, with every character still in its place.
const fold = (text) => text.replace(/[^\0-\x7f]/gu, foldLetter).toLowerCase();

// The stems of a word's parts, as of `log-in` or `EIP-8037`; and the stem of those parts put together.
const formsOf = cached((word) => {
  const bare = word.replace(/^(?:[cdjlmnst]|qu|dell|all|un)'(?=[aeiouyh].)|'s$/g, "");
  const parts = bare.match(/\d+(?:\.\d+)*|[^\d\-_.]+/g) ?? [];
  const joined = parts.length > 1 && parts.every((part) => /^\p{L}+$/u.test(part)) ? stem(parts.join("")) : null;
  const stems = parts.map(stem);
  return { parts: stems, joined, all: joined ? [...stems, joined] : stems };
});

const wordsOf = (folded) => folded.match(WORD) ?? [];

function phraseOf(folded) {
  const pieces = (folded.match(/\d+|(?:(?!\d)[\p{L}\p{N}\p{M}])+/gu) ?? []).join("[^\\p{L}\\p{N}]*");
  const source = UNSPACED.test(folded) ? pieces : `(?<![\\p{L}\\p{N}])${pieces}(?![\\p{L}\\p{N}])`;
  return pieces && { pattern: new RegExp(source, "gu"), words: wordsOf(folded).map(formsOf) };
}

// The other spellings of a term, from `--aliases`, are read as the term.
const aliases = searchIndex.aliases.flatMap(([term, ...spellings]) =>
  spellings.map((spelling) => ({ term: fold(term), pattern: phraseOf(fold(spelling)).pattern }))).filter(({ pattern }) => pattern);
const unaliased = (folded) => aliases.reduce((text, { term, pattern }) => text.replace(pattern, () => term), folded);

// Null if there is no word in it. Function words count only in a phrase, or where there is nothing else.
function parseQuery(typed) {
  const folded = unaliased(fold(typed.slice(0, 5000).normalize("NFC")));
  const loose = wordsOf(folded.replace(QUOTED, " "));
  const quoted = [...folded.matchAll(QUOTED)].map((found) => found[1]);
  const phrases = [...quoted, ...loose.filter((word) => UNSPACED.test(word))].map(phraseOf).filter(Boolean);
  const words = loose.filter((word) => !UNSPACED.test(word)).map(formsOf);
  const telling = words.filter(isTelling);
  return words.length + phrases.length ? { words: telling.length || phrases.length ? telling : words, phrases } : null;
}

const isTelling = ({ all }) => !all.every((part) => functionWords.has(part));
const termsQuery = (terms) => parseQuery(terms.map((term) => (term.includes(" ") ? `"${term}"` : term)).join(" "));
const isAmong = ({ parts, joined }, has) => (joined && has(joined)) || parts.every(has);

// A text made ready for many queries.
function searchable(text) {
  const folded = unaliased(fold(text));
  const stems = new Set();
  for (const word of new Set(wordsOf(folded))) for (const form of formsOf(word).all) stems.add(form);
  return { folded, stems };
}

const hasPhrases = (folded, query) => query.phrases.every(({ pattern }) => folded.search(pattern) >= 0);
const isMatch = ({ folded, stems }, query) =>
  query.words.every((word) => isAmong(word, (form) => stems.has(form))) && hasPhrases(folded, query);
const matches = (text, query) => isMatch(searchable(text), query);

// For each line, the stretches that have a word or a phrase of the query. A phrase may run on into the next line.
function spansByLine(lines, query) {
  const spans = lines.map(() => []);
  if (!query) return spans;
  const folded = fold(lines.join("\n"));
  const wanted = new Set(query.words.flatMap((word) => word.all.filter((form) => !isTelling(word) || !functionWords.has(form))));
  const isWanted = ({ term }) => wordsOf(term).every((word) => wanted.has(formsOf(word).all[0])) || (query.phrases.length && hasPhrases(term, query));
  const found = [...query.phrases, ...aliases.filter(isWanted)].flatMap(({ pattern }) => [...folded.matchAll(pattern)]);
  for (const word of wanted.size ? folded.matchAll(WORD) : []) {
    if (formsOf(word[0]).all.some((form) => wanted.has(form))) found.push(word);
  }
  let [line, offset, done] = [0, 0, 0];
  for (const { index, 0: text } of found.sort((a, b) => a.index - b.index || b[0].length - a[0].length)) {
    if (index < done) continue;
    done = index + text.length;
    for (let from = index; from < done; from = offset + lines[line].length + 1) {
      while (from > offset + lines[line].length) offset += lines[line++].length + 1;
      spans[line].push({ from: from - offset, to: Math.min(done - offset, lines[line].length), goesOn: from > index });
    }
  }
  return spans;
}
