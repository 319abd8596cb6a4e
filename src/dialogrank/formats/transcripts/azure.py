"""Azure AI Speech: batch transcription, and fast transcription, which has the same parts under other names."""

from typing import Any

from dialogrank.formats.transcripts.transcript import Transcript, seconds, sequence_of

NAME = "Azure's transcription JSON"

_UNITS = (("InTicks", 10_000_000), ("Milliseconds", 1000), ("", 1000))  # The last may also be an ISO 8601 duration.


def recognises(document: dict[str, Any]) -> bool:
    return "recognizedPhrases" in document or document.keys() >= {"combinedPhrases", "phrases"}


def read(document: dict[str, Any], transcript: Transcript) -> None:
    phrases = sequence_of(document.get("recognizedPhrases") or document.get("phrases"))
    is_stereo = len({str(phrase.get("channel")) for phrase in phrases if isinstance(phrase, dict)}) > 1

    def take(phrase: dict[str, Any]) -> None:
        if phrase.get("recognitionStatus", "Success") != "Success":
            return
        best = phrase["nBest"][0] if "nBest" in phrase else phrase
        speaker = phrase.get("speaker")
        if is_stereo:
            speaker = f"channel {phrase.get('channel')}" + (f", speaker {speaker}" if speaker else "")
        # `displayWords` have case and punctuation; `words` are spelled as they were spoken.
        if words := best.get("displayWords") or best.get("words"):
            transcript.each(words, lambda word: transcript.word(_text(word), *_times(word), speaker))
        else:
            transcript.turn(_text(best), *_times(phrase), speaker)

    transcript.each(phrases, take)


def _text(item: dict[str, Any]) -> Any:
    return next((item[key] for key in ("word", "displayText", "display", "text", "lexical") if key in item), None)


def _times(item: dict[str, Any]) -> tuple[float | None, float | None]:
    for suffix, per_second in _UNITS:
        if (start := seconds(item.get(f"offset{suffix}"), per_second)) is not None:
            duration = seconds(item.get(f"duration{suffix}"), per_second)
            return start, None if duration is None else round(start + duration, 7)
    return None, None
