"""Deepgram's pre-recorded response. Its utterances and paragraphs repeat the channels' words."""

from functools import partial
from typing import Any

from dialogrank.formats.transcripts.transcript import Transcript, seconds, sequence_of

NAME = "Deepgram's JSON"


def recognises(document: dict[str, Any]) -> bool:
    return isinstance(document.get("results"), dict) and "channels" in document["results"]


def read(document: dict[str, Any], transcript: Transcript) -> None:
    channels = sequence_of(document["results"]["channels"])

    def take(channel: int | None, word: dict[str, Any]) -> None:
        speaker = word.get("speaker")
        if channel is not None:  # Each channel numbers its speakers from 0.
            speaker = f"channel {channel}, speaker {speaker}" if speaker else f"channel {channel}"
        text = word.get("punctuated_word") or word["word"]
        transcript.word(text, seconds(word.get("start")), seconds(word.get("end")), speaker)

    for number, channel in enumerate(channels):
        for best in sequence_of(channel["alternatives"])[:1]:
            if best.get("words"):
                transcript.each(best["words"], partial(take, number if len(channels) > 1 else None))
            else:
                transcript.turn(best["transcript"], None, None, f"channel {number}" if len(channels) > 1 else None)
