"""Whisper and its kin: whisper-timestamped, WhisperX, faster-whisper, the OpenAI API, and Transformers' chunks."""

from bisect import bisect_right
from typing import Any

from dialogrank.formats.options import ReadOptions
from dialogrank.formats.tables.columns import is_known, layout_of
from dialogrank.formats.transcripts.transcript import Transcript, seconds, sequence_of

NAME = "Whisper's JSON"

_LISTS = ("segments", "chunks", "words", "word_segments")
_BARE_SEGMENT = {"id", "start", "end", "text"}
_PUNCTUATION = ".,?!;:\"'“”¿¡()…"


def recognises(document: dict[str, Any]) -> bool:
    items = next((document[key] for key in _LISTS if isinstance(document.get(key), list) and document[key]), None)
    if items is None:
        # With a running text and nothing else that a table's row would have, it is the API's plain JSON.
        others = document.keys() - {"text", "duration"}
        has_turns = any(isinstance(document[key], list) and document[key] for key in others - {"logprobs", "languages"})
        is_row = any(is_known(key, ReadOptions()) for key in others)
        return (isinstance(document.get("text"), str) or document.get("segments") == []) and not (is_row or has_turns)
    # Segments with other names for their parts are left to be read as a table.
    keys = {key for item in items[:20] if isinstance(item, dict) for key in item}
    return "words" in keys or bool(keys & {"start", "timestamp"} and keys & {"text", "word"})


def from_bare_list(document: Any) -> Any:
    """A list of Whisper's segments, as a document. Any other list is a table, and is read as one."""
    if not isinstance(document, list):
        return document
    segments = (item for item in document[:20] if isinstance(item, dict))
    segment = next((item for item in segments if _is_segment(item)), None)
    if segment is None or "conversation_id" in layout_of(list(segment), ReadOptions(), ["conversation_id"]).fields:
        return document
    return {"segments": document}


def _is_segment(item: dict[str, Any]) -> bool:
    return isinstance(item.get("words"), list) or "seek" in item or (item.keys() == _BARE_SEGMENT and item["id"] == 0)


def read(document: dict[str, Any], transcript: Transcript) -> None:
    if isinstance(conversation := document.get("conversation_id"), str | int):
        transcript.conversation = str(conversation).strip() or transcript.name
    segments = sequence_of(document.get("segments") or document.get("chunks"))
    words = sequence_of(document.get("words") or document.get("word_segments"))
    reader = _Segments(transcript)
    if words and not any(isinstance(segment, dict) and segment.get("words") for segment in segments):
        reader.read_words(_with_punctuation(words, document.get("text")), None, None, None, segments)
    elif segments:
        transcript.each(segments, reader.read)
    else:
        transcript.turn(document.get("text", ""), None, None)


class _Segments:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.speaker = None  # WhisperX leaves it out where the diarizer heard no one.

    def read(self, segment: dict[str, Any]) -> None:
        span = segment.get("timestamp")
        start, end = map(seconds, span if isinstance(span, list) else (segment.get("start", span), segment.get("end")))
        if words := sequence_of(segment.get("words")):
            self.read_words(words, start, end, segment.get("speaker"), [])
        else:
            self.speaker = segment.get("speaker", self.speaker)
            self.transcript.turn(segment["text"], start, end, self.speaker, segment.get("role"))

    def read_words(self, words: list[Any], start: float | None, end: float | None, speaker: Any, turns: list) -> None:
        """`turns` are the segments that name the speakers, where the words are listed apart from them."""
        turns = [turn for turn in turns if isinstance(turn, dict) and "speaker" in turn]
        turn_starts = [seconds(turn.get("start")) or 0.0 for turn in turns]
        timed: list[list[Any]] = []

        def take(word: dict[str, Any]) -> None:
            begins, who = seconds(word.get("start")), word.get("speaker", word.get("speaker_id", speaker))
            if who is None and turns and begins is not None:
                who = turns[max(0, bisect_right(turn_starts, begins) - 1)]["speaker"]
            text = word["word"] if "word" in word else word["text"]
            timed.append([text, begins if begins == begins else None, seconds(word.get("end")), who])

        self.transcript.each(words, take)
        _fill_times(timed, start, end)
        if self.speaker is None:
            self.speaker = next((word[3] for word in timed if word[3] is not None), None)
        for word in timed:
            word[3] = self.speaker = self.speaker if word[3] is None else word[3]
        self.transcript.each(timed, lambda word: self.transcript.word(*word))


def _fill_times(words: list[list[Any]], start: float | None, end: float | None) -> None:
    """WhisperX cannot align numerals. A run of untimed words shares the gap between its neighbours."""
    first = 0
    for stop in [index for index, word in enumerate(words) if word[1] is not None] + [len(words)]:
        if stop > first:
            before = (words[first - 1][2] or words[first - 1][1]) if first else start
            after = words[stop][1] if stop < len(words) else end
            before, after = (after if before is None else before), (before if after is None else after)
            if before is not None and after is not None:
                before = min(before, after) if stop < len(words) else before
                step = max(0.0, after - before) / (stop - first)
                for number, word in enumerate(words[first:stop]):
                    word[1:3] = before + number * step, before + (number + 1) * step
        first = stop + 1


def _with_punctuation(words: list[Any], text: Any) -> list[Any]:
    """The API's word list has no punctuation, but its running text has. Takes it from there where the two agree."""
    written, at, result = text.split() if isinstance(text, str) else [], 0, []
    for word in words:
        spelling = word.get("word") if isinstance(word, dict) else None
        for ahead in range(at, min(at + 4, len(written))):
            if written[ahead].strip(_PUNCTUATION) == spelling:
                word, at = word | {"word": written[ahead]}, ahead + 1
                break
        result.append(word)
    return result
