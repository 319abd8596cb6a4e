"""Gives each theme its telling terms, and a name taken from what its customers say."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from dialogrank.arrays.sparse import group_sums
from dialogrank.encoder import Encoder, unit
from dialogrank.salience.terms import is_content
from dialogrank.themes.sketches import Sketches
from dialogrank.themes.space import LEAST_REASON

TERMS = 8
LEAST_SAID = 2  # Conversations. What only one says is never a theme's term or name.
LEAST_COVERAGE = 0.04  # Of a theme's conversations must say a phrase for it to be the name.
_CANDIDATES = 25
_LENGTHS = {1: 0.25, 2: 1, 3: 1.1}  # One word seldom says enough.
DETERMINERS = {"a", "an", "the", "my", "our", "your", "his", "her", "their", "this", "some", "any"}
# Between two words of a name: these are dropped, and these end it. Other function words stay, as in "status of refund".
_DROPPED = DETERMINERS | {"that", "um", "uh", "really", "very", "just", "still", "also"}
_BREAKS = re.compile(r"(?:i|you|we|it|they|he|she)(?:'\w+)?|im|me|and|but|or|so|because|if|when|which|please")
# What stands before a phrase and turns its sense, and how the name says it.
_LEADS = {"out of": "out of", "no": "no", "can'?t|cannot|unable to": "can't", r"not|never|\w+n't|didnt|havent": "not"}

Phrase = tuple[int, ...]  # The keys of its content words.


def telling_terms(sample: Sketches, labels: np.ndarray, count: int, muted: np.ndarray) -> list[list[str]]:
    """For each group, the words that most of it says and the rest do not."""
    _, firsts, columns, spread = np.unique(sample.keys, return_index=True, return_inverse=True, return_counts=True)
    groups = labels[sample.term_rows]
    heard = np.flatnonzero((groups >= 0) & is_content(sample.keys) & ~np.isin(sample.keys, muted))
    cells, entries, inside = np.unique(groups[heard] << 32 | columns[heard], return_inverse=True, return_counts=True)
    group, column = cells >> 32, cells & 0xFFFFFFFF
    sizes = np.bincount(labels[labels >= 0], minlength=count)[group]
    lift = (inside / sizes) / ((spread[column] - inside + 1) / (sample.count - sizes + 1))
    scores = (
        np.bincount(entries, sample.emphasis[heard]) / sizes * np.log(np.clip(lift, 1, 30)) * (inside >= LEAST_SAID)
    )
    order = np.lexsort((-scores, group))
    order = order[(np.arange(len(order)) - np.searchsorted(group, group) < TERMS) & (scores[order] > 0)]
    terms: list[list[str]] = [[] for _ in range(count)]
    for number, term in zip(group[order], sample.terms.take(firsts[column[order]]).to_pylist(), strict=True):
        terms[number].append(term)
    return terms


def suggest_names(
    sample: Sketches, labels: np.ndarray, terms: list[list[str]], encoder: Encoder | None, muted: np.ndarray
) -> list[list[str]]:
    """For each group, its possible names, best first: phrases of its reasons for contact, and then its terms."""
    saying: dict[int, set[int]] = defaultdict(set)  # The conversations whose reasons have each word.
    wordings: dict[int, dict[Phrase, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for row, phrase, wording in dict.fromkeys(_phrases(sample, muted)):
        saying[phrase[0]].add(row)
        wordings[labels[row]][phrase][wording] += 1
    if encoder:
        sentences = encoder.encode(sample.sentences)
        gists = unit(group_sums(labels[sample.sentence_rows], sentences, len(terms), sample.weights))

    suggestions = []
    for group, its_terms in enumerate(terms):
        members, scores = np.flatnonzero(labels == group), {}
        for phrase, said in wordings[group].items():
            if said.total() >= max(LEAST_SAID, LEAST_COVERAGE * len(members)):
                # "Insurance quote" also covers those who ask for "a quote for my car insurance".
                covered = set.intersection(*(saying[key] for key in phrase))
                inside = len(covered.intersection(members.tolist()))
                scores[phrase] = inside * (inside / len(covered)) ** 0.5 * said.total() ** 0.2 * _LENGTHS[len(phrase)]
        best = sorted(scores, key=lambda phrase: -scores[phrase])[:_CANDIDATES]
        names = [wordings[group][each].most_common(1)[0][0] for each in best]
        merits = np.array([scores[phrase] for phrase in best], float)
        if encoder and names:
            merits *= np.maximum(encoder.encode(names) @ gists[group], 0) ** 2
        merits *= [1 if any(term in name for term in its_terms[:6]) else 0.6 for name in names]
        has_reasons = np.mean(sample.best_weights[members] >= LEAST_REASON / 2) >= 0.5
        ranked = [names[at] for at in np.argsort(-merits, kind="stable")[:3]] if has_reasons else []
        suggestions.append([*ranked, *(", ".join(its_terms[:size]) for size in range(3, TERMS) if its_terms)])
    return suggestions


def distinct_names(suggestions: list[list[str]], terms: list[list[str]], taken: list[str]) -> list[str]:
    """Each group's best name, with a term added where an earlier group has the same words."""
    names = list(taken)
    for choices, its_terms in zip(suggestions, terms, strict=True):
        first, used = (choices or ["other"])[0], {frozenset(name.split()) for name in names}
        qualified = [f"{first} ({term})" for term in its_terms if term not in first]
        numbered = (f"{first} {number}" for number in range(2, len(names) + 3))
        names.append(next(name for name in (first, *qualified, *numbered) if frozenset(name.split()) not in used))
    return names[len(taken) :]


def _phrases(sample: Sketches, muted: np.ndarray) -> Iterator[tuple[int, Phrase, str]]:
    """Runs of up to three content words in the likely reasons: the conversation, the keys, and the wording."""
    tokens = sample.tokens
    words, keys, places = tokens.texts(np.arange(len(tokens.keys))).to_pylist(), tokens.keys.tolist(), tokens.words
    is_subject = is_content(tokens.keys)
    is_muted = np.isin(tokens.keys, muted) | (is_subject & (sample.token_terms < 0))
    # A masked word or a script without spaces leaves terms side by side that were not words side by side.
    breaks = (is_muted | np.array([bool(_BREAKS.fullmatch(word)) for word in words], bool)).tolist()
    follows = (np.diff(places, prepend=-2) == 1).tolist()
    for sentence, row in enumerate(sample.sentence_rows.tolist()):
        start, stop = tokens.offsets[sentence : sentence + 2].tolist()
        for first in (start + np.flatnonzero(is_subject[start:stop] & ~is_muted[start:stop])).tolist():
            shown = [*_lead(" ".join(words[max(first - 2, start) : first])), words[first]]
            phrase: Phrase = (keys[first],)
            gap = 0
            yield row, phrase, " ".join(shown)
            for at in range(first + 1, stop):
                overlaps = places[at] == places[at - 1] and words[at][:-1] == words[at - 1][1:]
                if overlaps and is_subject[at] and not breaks[at] and len(phrase) < 3:
                    # A script without spaces is cut into overlapping pieces, which are put together again.
                    shown[-1], phrase = shown[-1] + words[at][-1], (*phrase, keys[at])
                    yield row, phrase, " ".join(shown)
                    continue
                gap = 0 if is_subject[at] else gap + 1
                if breaks[at] or not follows[at] or gap > 2 or len(phrase) == 3:
                    break
                shown += [words[at]] * (words[at] not in _DROPPED)
                if is_subject[at]:
                    phrase = (*phrase, keys[at])
                    yield row, phrase, " ".join(shown)
                    if len(phrase) == 3 and is_subject[at - 1]:  # "Quote for car insurance" is for insurance.
                        yield row, phrase[::2], " ".join([*shown[:-2], shown[-1]])


@lru_cache(1 << 12)
def _lead(before: str) -> list[str]:
    return [shown for said, shown in _LEADS.items() if re.search(f"(?:^| )(?:{said})$", before)][:1]
