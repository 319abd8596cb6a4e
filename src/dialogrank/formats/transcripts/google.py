"""Google Speech-to-Text v1 and v2: a response, an operation that wraps one, or a batch of them."""

from collections import defaultdict
from functools import partial
from typing import Any

from dialogrank.formats.rejects import Unreadable
from dialogrank.formats.transcripts.transcript import Transcript, seconds, sequence_of

NAME = "Google Speech-to-Text's JSON"


def recognises(document: dict[str, Any]) -> bool:
    response = document.get("response", document)
    results = response.get("results") if isinstance(response, dict) else None
    if isinstance(results, dict):
        first, marks = list(results.values())[:5], {"inlineResult", "inline_result", "transcript", "uri"}
    else:
        first = results[:5] if isinstance(results, list) else []
        marks = {"alternatives", "resultEndTime", "resultEndOffset"}
    is_operation = "name" in document and "google.cloud.speech" in str(document.get("metadata"))
    return is_operation or any(isinstance(result, dict) and result.keys() & marks for result in first)


def read(document: dict[str, Any], transcript: Transcript) -> None:
    response = document.get("response", document)
    if "results" not in response:
        raise Unreadable(f"the operation has no results: {document.get('error', 'it is unfinished or heard nothing')}")
    results = response["results"]
    if not isinstance(results, dict):
        _read_results(results, transcript)
        return
    for audio, outcome in results.items():  # A v2 batch, by audio file.
        transcript.conversation = transcript.name if len(results) == 1 else audio
        if inline := (_get(outcome, "inlineResult", "inline_result") or outcome).get("transcript"):
            _read_results(inline.get("results"), transcript)
        else:
            transcript.reject("this audio file's transcript is stored elsewhere, or failed", outcome)


def _read_results(results: Any, transcript: Transcript) -> None:
    by_channel: dict[Any, list[dict[str, Any]]] = defaultdict(list)

    def sort(result: dict[str, Any]) -> None:
        best = (sequence_of(result.get("alternatives")) or [{}])[0]
        end = _time(_get(result, "resultEndOffset", "resultEndTime", "result_end_offset", "result_end_time"))
        words = [word for word in sequence_of(best.get("words")) if word]
        entry = {"words": words, "text": best.get("transcript", ""), "end": end}
        by_channel[_get(result, "channelTag", "channel_tag") or None].append(entry)

    transcript.each(results, sort)
    # In v1 the result that names the speakers repeats every word so far, and may lack the channel of the others.
    summaries = {channel: _summary(entries, by_channel) for channel, entries in by_channel.items()}
    for channel, entries in by_channel.items():
        if summaries.get(None) and channel is not None:
            continue
        label = f"channel {channel}" if len(by_channel.keys() - {None}) > 1 and channel else None
        start = 0.0
        for entry in summaries[channel] or entries:
            if entry["words"]:
                transcript.each(entry["words"], partial(_take_word, transcript, label))
            else:  # A result gives only its end, and follows on from the one before.
                times = (None, None) if entry["end"] is None else (min(start, entry["end"]), entry["end"])
                transcript.each([[entry["text"], *times, label]], lambda turn: transcript.turn(*turn))
            start = entry["end"] or start


def _summary(entries: list[dict[str, Any]], by_channel: dict[Any, list[dict[str, Any]]]) -> list[dict[str, Any]]:
    """The last result alone, if it is the listing of all words with their speakers."""
    *earlier, last = [entry for entry in entries if entry["words"]] or [{"words": []}]
    if not last["words"] or _speaker(last["words"][0]) is None:
        return []
    if not earlier:
        others = [entry for group in by_channel.values() for entry in group if entry["words"] and entry is not last]
        return [last] if others and _speaker(others[0]["words"][0]) is None else []
    opening, repeated = earlier[0]["words"], last["words"]
    same_start = (repeated[0].get("word"), _start(repeated[0])) == (opening[0].get("word"), _start(opening[0]))
    return [last] if _speaker(opening[0]) is None or (same_start and len(repeated) >= len(opening)) else []


def _take_word(transcript: Transcript, channel: str | None, word: dict[str, Any]) -> None:
    start, end = _start(word), _time(_get(word, "endTime", "endOffset", "end_time", "end_offset"))
    speaker = _speaker(word)
    if channel:
        speaker = channel if speaker is None else f"{channel}, speaker {speaker}"
    # Protobuf leaves out a time of zero. Japanese words come with their reading after a bar.
    transcript.word(word["word"].partition("|")[0], 0.0 if start is None and end is not None else start, end, speaker)


def _start(word: dict[str, Any]) -> float | None:
    return _time(_get(word, "startTime", "startOffset", "start_time", "start_offset"))


def _speaker(word: dict[str, Any]) -> Any:
    return (
        word.get("speakerLabel")
        or word.get("speakerTag")
        or word.get("speaker_label")
        or word.get("speaker_tag")
        or None
    )


def _get(message: dict[str, Any], *names: str) -> Any:
    for name in names:
        if name in message:
            return message[name]
    return None


def _time(value: Any) -> float | None:
    if isinstance(value, dict):
        return float(value.get("seconds") or 0) + float(value.get("nanos") or 0) / 1e9
    return seconds(value.removesuffix("s") if isinstance(value, str) else value)
