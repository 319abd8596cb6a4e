// Finds terms in running text, to mark them and to pick quotes.

const UNSPACED = /[\p{sc=Han}\p{sc=Katakana}\p{sc=Hiragana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const QUOTE_LENGTH = 200;
const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

// A tag stands for its singular and its plural.
function wordPattern(word) {
  if (word.length < 4) return `${escaped(word)}s?`;
  const [, stem, ending] = word.match(/^(.*?)(ies|y|(?<=ss|x|ch|sh)es|(?<!s)s|)$/su);
  return escaped(stem) + (ending === "ies" || ending === "y" ? "(?:ys?|ies)" : "(?:e?s)?");
}

// Matches any of the terms as whole words, or returns null if there are none.
function termPattern(terms) {
  if (!terms.length) return null;
  const longestFirst = [...new Set(terms)].sort((a, b) => b.length - a.length);
  const spaced = longestFirst.filter((term) => !UNSPACED.test(term));
  const words = spaced.map((term) => term.split(" ").map(wordPattern).join(" ")).join("|");
  const patterns = longestFirst.filter((term) => UNSPACED.test(term)).map(escaped);
  if (words) patterns.push(`(?<![\\p{L}\\p{N}])(?:${words})(?![\\p{L}\\p{N}])`);
  return new RegExp(patterns.join("|"), "giu");
}

// Matches what someone typed, at the start of a word, in the singular or the plural.
function typedPattern(text) {
  const words = text.toLowerCase().split(/\s+/).map(wordPattern).join("\\s+");
  return new RegExp(UNSPACED.test(text) ? words : `(?<![\\p{L}\\p{N}])${words}`, "giu");
}

const has = (text, pattern) => text.search(pattern) >= 0;
const says = (row, pattern) => detailOf(row)?.utterances.text.some((text) => has(text, pattern));

function marked(text, pattern) {
  const pieces = [];
  let at = 0;
  for (const match of pattern ? text.matchAll(pattern) : []) {
    pieces.push(text.slice(at, match.index), el("mark", null, match[0]));
    at = match.index + match[0].length;
  }
  return [...pieces, text.slice(at)];
}

// The utterance that shows most of the pattern's terms, shortened around the first, or null.
function quoteFrom(row, pattern) {
  const detail = detailOf(row);
  if (!detail || !pattern) return null;
  const { text, voice, start } = detail.utterances;
  const scores = text.map((line) => new Set(line.toLowerCase().match(pattern)).size);
  const best = scores.reduce((winner, score, line) => (score > scores[winner] ? line : winner), 0);
  if (!scores[best]) return null;
  return quoteOf(row, { quote: text[best], start: start[best] / 10, speaker: detail.names.speaker[voice[best]] }, pattern);
}

function quoteOf(row, { quote: line, start: at, speaker }, pattern) {
  const from = line.length > QUOTE_LENGTH && pattern && line.search(pattern) > QUOTE_LENGTH / 3 ? line.lastIndexOf(" ", line.search(pattern) - QUOTE_LENGTH / 3) + 1 : 0;
  const space = line.indexOf(" ", from + QUOTE_LENGTH);
  const until = Math.min(space < 0 ? line.length : space, from + 2 * QUOTE_LENGTH);
  const excerpt = `${from ? "… " : ""}${line.slice(from, until)}${until < line.length ? " …" : ""}`;
  const source = linkTo(row, placeAt(at, speaker), speakerName(speaker) + (isEstimated(row) ? "" : `, ${clock(at)}`));
  return el("blockquote", { class: "quote" }, muted(source), el("bdi", null, "“", marked(excerpt, pattern), "”"));
}
