// Quotes, with the words that matter marked, and a link to where they were said.

const QUOTE_LENGTH = 200;

// `text` begins `offset` characters into the line that the spans are of.
function marked(text, spans, offset = 0) {
  const pieces = [];
  let at = 0;
  for (const span of spans) {
    const [from, to] = [Math.max(span.from - offset, 0), Math.min(span.to - offset, text.length)];
    if (from >= to) continue;
    pieces.push(text.slice(at, from), el("mark", null, text.slice(from, to)));
    at = to;
  }
  return [...pieces, text.slice(at)];
}

// A long line is shortened around its first match.
function excerpt(line, query) {
  const [spans] = spansByLine([line], query);
  const first = spans[0]?.from ?? 0;
  const from = line.length > QUOTE_LENGTH && first > QUOTE_LENGTH / 3 ? line.lastIndexOf(" ", first - QUOTE_LENGTH / 3) + 1 : 0;
  const space = line.indexOf(" ", from + QUOTE_LENGTH);
  const until = Math.min(space < 0 ? line.length : space, from + 2 * QUOTE_LENGTH);
  return el("bdi", null, from ? "“… " : "“", marked(line.slice(from, until), spans, from), until < line.length ? " …”" : "”");
}

// The utterance that shows most of the query, or null.
function quoteFrom(row, query) {
  const detail = query && detailOf(row);
  if (!detail) return null;
  const { text, voice, start } = detail.utterances;
  const scores = spansByLine(text, query).map((spans, line) =>
    new Set(spans.filter((span) => !span.goesOn).map(({ from, to }) => fold(text[line].slice(from, to)))).size);
  const best = scores.reduce((winner, score, line) => (score > scores[winner] ? line : winner), 0);
  if (!scores[best]) return null;
  return quoteOf(row, { quote: text[best], start: start[best] / 10, speaker: detail.names.speaker[voice[best]] }, query);
}

function quoteOf(row, { quote, start: at, speaker }, query) {
  const source = linkTo(row, placeAt(at, speaker), speakerName(speaker) + (isEstimated(row) ? "" : `, ${clock(at)}`));
  return el("blockquote", { class: "quote" }, muted(source), excerpt(quote ?? "", query));
}
