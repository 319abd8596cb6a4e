"""Amazon Transcribe's batch output."""

from typing import Any

from dialogrank.formats.transcripts.transcript import Transcript, seconds, sequence_of

NAME = "Amazon Transcribe's JSON"


def recognises(document: dict[str, Any]) -> bool:
    results = document.get("results")
    return isinstance(results, dict) and bool(results.keys() & {"transcripts", "items", "channel_labels"})


def read(document: dict[str, Any], transcript: Transcript) -> None:
    results = document["results"]
    # Older output names an item's speaker only here, by its start time.
    speakers: dict[Any, Any] = {}
    transcript.each(
        (results.get("speaker_labels") or {}).get("segments"),
        lambda segment: speakers.update((item["start_time"], segment["speaker_label"]) for item in segment["items"]),
    )
    channel = speaker = None

    def take(item: dict[str, Any]) -> None:
        nonlocal speaker
        content = item["alternatives"][0]["content"]
        if item.get("type") == "punctuation":
            transcript.extend_word(content)
            return
        start = item.get("start_time")
        speaker = item.get("speaker_label") or speakers.get(start) or item.get("channel_label") or channel or speaker
        transcript.word(content, seconds(start), seconds(item.get("end_time")), speaker)

    # With channels, `items` repeats their words.
    if channels := sequence_of((results.get("channel_labels") or {}).get("channels")):
        for labelled in channels:
            channel = labelled["channel_label"]
            speakers.clear()
            transcript.each(labelled["items"], take)
    elif results.get("items"):
        transcript.each(results["items"], take)
    else:
        transcript.each(results["transcripts"], lambda text: transcript.turn(text["transcript"], None, None))
