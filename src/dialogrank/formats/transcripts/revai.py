"""Rev.ai's transcript."""

from typing import Any

from dialogrank.formats.transcripts.transcript import Transcript, seconds

NAME = "Rev.ai's JSON"


def recognises(document: dict[str, Any]) -> bool:
    return "monologues" in document


def read(document: dict[str, Any], transcript: Transcript) -> None:
    def take_monologue(monologue: dict[str, Any]) -> None:
        name = monologue.get("speaker_name") or (monologue.get("speaker_info") or {}).get("display_name")
        speaker = name or monologue.get("speaker")

        def take(element: dict[str, Any]) -> None:
            if element.get("type") == "punct":
                transcript.extend_word(element["value"])
            elif element.get("type") != "unknown":  # That is speech it could not make out.
                transcript.word(element["value"], seconds(element.get("ts")), seconds(element.get("end_ts")), speaker)

        transcript.each(monologue["elements"], take)

    transcript.each(document["monologues"], take_monologue)
