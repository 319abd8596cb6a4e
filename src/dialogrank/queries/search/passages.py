"""Gathers the passages that a search looks at closely: all of a small output, and the likeliest of a large one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dialogrank.arrays.patterns import matches
from dialogrank.arrays.threads import map_in_threads
from dialogrank.data.chunk import KEY, keyed_schema
from dialogrank.encoder import shipped_encoder
from dialogrank.queries.counts import find
from dialogrank.queries.search.query import Query
from dialogrank.salience.terms import is_content, is_phrase, term_keys
from dialogrank.storage.locations import Location
from dialogrank.storage.output import Output

COLUMNS = [*KEY.names, "speaker", "start", "end", "text"]
WHOLE_WORDS = 300_000  # Up to so many, every passage is looked at.
CLOSE_LOOK_BYTES = 500_000  # Of a larger output, so much text is.
SCANNED_USES = 40_000  # A large output is scanned for its rarest words, up to so many uses of them.
NEIGHBOURS, LEAST_COSINE = 12, 0.25  # Other words, by meaning, that it is scanned for too.
_VOCABULARY = 20_000
_GATHERED = keyed_schema(
    speaker=pa.string(),
    start=pa.float64(),
    end=pa.float64(),
    text=pa.string(),
    is_wanted=pa.bool_(),
    promise=pa.float64(),
)


@dataclass(frozen=True)
class Scan:
    """The words that make a passage of a large output worth a look, as regular expressions, and how much each does."""

    wanted: str
    patterns: list[str]
    worths: list[float]

    @classmethod
    def plan(cls, query: Query, terms: pa.Table, by_meaning: bool, uses_allowed: float = SCANNED_USES) -> "Scan":
        telling = [word for word, weight in zip(query.words, query.weights, strict=True) if weight == 1]
        choices = [(word, 1.0) for word in telling] + (_neighbours(query, telling, terms) if by_meaning else [])
        uses = corpus_uses([word for word, _ in choices], terms)
        worths = np.log(2 + pc.sum(terms["count"]).as_py() / 10 / (uses + 1)) * [likeness for _, likeness in choices]
        order = np.lexsort((uses, np.arange(len(choices)) >= len(telling)))
        scanned, spent = list[int](), 0
        for at in order:
            if not scanned or spent + uses[at] <= uses_allowed:
                scanned.append(at)
                spent += uses[at]
        patterns = [query.pattern_of(word) for word, _ in choices]
        # Each word of the query counts by itself, and the other words count as one.
        others = patterns[len(telling) :]
        grouped = [*patterns[: len(telling)], *["|".join(others)] * bool(others)]
        values = [*worths[: len(telling)], *[worths[len(telling) :].max(initial=0)] * bool(others)]
        return cls("(?i)" + "|".join(patterns[at] for at in scanned), ["(?i)" + each for each in grouped], values)

    def promise(self, texts: pa.Array) -> np.ndarray:
        """Short passages with many of the words come first."""
        found = sum(worth * matches(texts, pattern) for pattern, worth in zip(self.patterns, self.worths, strict=True))
        return found / np.log(30 + pc.binary_length(texts).to_numpy())


def corpus_uses(words: list[str], terms: pa.Table) -> np.ndarray:
    return np.append(terms["count"].to_numpy(), 0)[find(term_keys(pa.array(words, pa.string())), terms["key"])]


def gather(
    output: Output,
    query: Query,
    scan: Scan | None,
    ids: pa.Array | None,
    acts: pc.Expression | None,
    role: str | None,
    budget: float = CLOSE_LOOK_BYTES,
) -> pa.Table:
    """The utterances, or acts, that may be found. Without a `scan`, others come too, with `is_wanted` false."""
    files = output.files("utterances" if acts is None else "acts")
    extra = ["role"] if acts is None else ["act", "basic_act"]

    def read(file: Location) -> pa.Table:
        with pq.ParquetFile(file.arrow_source(), read_dictionary=["conversation_id", "speaker", *extra]) as source:
            rows = source.read([*COLUMNS, *extra], use_threads=False).combine_chunks()
        if ids is not None:
            rows = rows.filter(_among(rows["conversation_id"], ids))
        is_wanted = np.ones(len(rows), bool)
        if acts is not None:
            rows = rows.filter(acts)
            is_wanted = is_wanted[: len(rows)]
        elif role:
            is_wanted = _among(rows["role"], [role.lower()], True) | _among(rows["speaker"], [role.lower()], True)
        if scan:
            rows = rows.filter(is_wanted) if role else rows
            rows = rows.filter(matches(rows["text"], query.phrases[0] if query.phrases else scan.wanted))
            is_wanted = np.ones(len(rows), bool)
        for phrase in query.phrases:
            is_wanted &= matches(rows["text"], phrase)
        rows = rows.select(COLUMNS).append_column("is_wanted", pa.array(is_wanted))
        promise = scan.promise(rows["text"].combine_chunks()) * is_wanted if scan else np.ones(len(rows))
        return rows.append_column("promise", pa.array(promise, pa.float64())).cast(_GATHERED)

    found = pa.concat_tables([_GATHERED.empty_table(), *map_in_threads(read, files)])
    if scan and budget < np.inf:
        # A script is said in thousands of conversations, and must not crowd out all other wordings.
        copies = found["text"].combine_chunks().dictionary_encode().indices.to_numpy()
        order = np.argsort(copies, kind="stable")
        before = np.empty(len(order))
        before[order] = np.arange(len(order)) - np.searchsorted(copies[order], copies[order])
        order = np.argsort(-found["promise"].to_numpy() / (1 + before / 4), kind="stable")
        found = found.take(order[np.cumsum(pc.binary_length(found["text"]).to_numpy()[order]) <= budget])
    return found.sort_by([(name, "ascending") for name in (*KEY.names, "start", "speaker")]).combine_chunks()


def _among(column: pa.ChunkedArray, values: pa.Array | list[str], lower: bool = False) -> np.ndarray:
    """For a dictionary-encoded column."""
    encoded = column.combine_chunks()
    distinct = pc.utf8_lower(encoded.dictionary) if lower else encoded.dictionary
    is_among = pc.is_in(distinct, pa.array(values, pa.string())).take(encoded.indices)
    return is_among.fill_null(False).to_numpy(zero_copy_only=False)


def _neighbours(query: Query, telling: list[str], terms: pa.Table) -> list[tuple[str, float]]:
    """The corpus's words that are nearest in meaning to the query or to one of its words."""
    keys = terms["key"].to_numpy()
    words = terms["term"].take(np.flatnonzero(is_content(keys) & ~is_phrase(keys))[:_VOCABULARY]).combine_chunks()
    words = words.filter(matches(words, "^[a-z]{3,}$") & (find(words, pa.array(telling, pa.string())) < 0))
    cosines = (shipped_encoder().encode(words) @ shipped_encoder().encode([query.text, *telling]).T).max(1)
    best = np.argsort(-cosines)[:NEIGHBOURS]
    return [(words[at].as_py(), float(cosines[at])) for at in best if cosines[at] >= LEAST_COSINE]
