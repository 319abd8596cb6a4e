"""whisper.cpp's `--output-json`. Its tokens are pieces of words with rough times, so the segments are read."""

from typing import Any

from dialogrank.formats.transcripts.transcript import Transcript, seconds

NAME = "whisper.cpp's JSON"


def recognises(document: dict[str, Any]) -> bool:
    return isinstance(document.get("transcription"), list)


def read(document: dict[str, Any], transcript: Transcript) -> None:
    segments = document["transcription"]
    texts = [segment.get("text") for segment in segments if isinstance(segment, dict)]
    # `--max-len 1` gives a segment to each token. One with no space in front goes on the word before.
    is_tokens = len(texts) > 3 and all(isinstance(text, str) and " " not in text.strip() for text in texts)
    is_tokens = is_tokens and any(str(text).startswith(" ") for text in texts)

    def take(segment: dict[str, Any]) -> None:
        times = segment.get("offsets") or segment["timestamps"]
        start, end = seconds(times["from"], 1000), seconds(times["to"], 1000)
        speaker = None if segment.get("speaker") == "?" else segment.get("speaker")
        if is_tokens and not segment["text"].startswith(" ") and transcript.extend_word(segment["text"], end):
            return
        (transcript.word if is_tokens else transcript.turn)(segment["text"], start, end, speaker)

    transcript.each(segments, take)
