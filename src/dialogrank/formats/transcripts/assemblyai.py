"""AssemblyAI's transcript, and its sentences and paragraphs. Times are in milliseconds."""

from typing import Any

from dialogrank.formats.rejects import Unreadable
from dialogrank.formats.transcripts.transcript import Transcript, seconds

NAME = "AssemblyAI's JSON"

_GROUPS = ("utterances", "sentences", "paragraphs")
_OWN_KEYS = {"audio_url", "audio_src_url", "audio_duration", "acoustic_model"}


def recognises(document: dict[str, Any]) -> bool:
    if document.keys() & _OWN_KEYS and document.keys() & {"words", "error", *_GROUPS}:
        return True
    # Trimmed to its words, it differs from Whisper's kin by having whole numbers for times.
    words = document.get("words") or document.get("utterances")
    return (
        isinstance(words, list)
        and all(isinstance(word, dict) and type(word.get("start")) is int for word in words[:20])
        and bool(words and words[0].keys() >= {"text", "confidence"})
    )


def read(document: dict[str, Any], transcript: Transcript) -> None:
    if document.get("status", "completed") != "completed":
        raise Unreadable(f"the job's status is {document['status']}: {document.get('error') or 'it has no text yet'}")

    def take_group(group: dict[str, Any]) -> None:
        if group.get("words"):
            transcript.each(group["words"], lambda word: transcript.word(*_spoken(word, group)))
        else:
            transcript.turn(*_spoken(group, group))

    groups = next((document[key] for key in _GROUPS if document.get(key)), None)
    if groups:
        transcript.each(groups, take_group)
    else:
        transcript.each([document if document.get("words") else {"text": document.get("text") or ""}], take_group)


def _spoken(item: dict[str, Any], group: dict[str, Any]) -> tuple[Any, float | None, float | None, Any]:
    speaker = group.get("speaker") or item.get("speaker") or item.get("channel")
    return item["text"], seconds(item.get("start"), 1000), seconds(item.get("end"), 1000), speaker
