"""Rewrites the JSON of tools whose turns cannot be found by their names alone. `nested` reads the result."""

import json
import re
from bisect import bisect_right
from contextlib import suppress
from typing import Any

_SLACK_SPEECH = (None, "thread_broadcast", "me_message", "file_share", "bot_message")


def without_quirks(document: Any) -> Any:
    """None if the document is from none of these tools."""
    if isinstance(document, list):
        is_slack = document and all(isinstance(each, dict) and each.get("type") == "message" for each in document[:5])
        return _slack(document) if is_slack and "ts" in document[0] else None
    if not isinstance(document, dict):
        return None
    if "vcon" in document:
        return _vcon(document)
    if "callTranscripts" in document:
        return _gong(document)
    if "result_index" in document and "results" in document:
        return _watson(document)
    if "participants" in document and any("timestamp_ms" in each for each in document.get("messages", ())[:1]):
        return [{key: _as_utf8(value) for key, value in message.items()} for message in document["messages"]]
    return None


def _slack(messages: list[dict[str, Any]]) -> Any:
    """Notices are messages with a subtype, and only some messages carry their sender's name."""
    names = {each.get("user"): each["user_profile"].get("real_name") for each in messages if each.get("user_profile")}

    def mentioned(found: re.Match[str]) -> str:
        return "@" + (names.get(found[1]) or found[1])

    return [
        {
            "speaker": names.get(each.get("user")) or each.get("user") or each.get("username"),
            "text": re.sub(r"<@(\w+)>", mentioned, each.get("text", "")),
            "ts": each["ts"],
        }
        for each in messages
        if each.get("subtype") in _SLACK_SPEECH
    ]


def _vcon(document: dict[str, Any]) -> Any:
    """A text names its sender by their place among the parties. A recording's transcript is an analysis."""
    names = [party.get("name") or party.get("tel") or party.get("mailto") for party in document.get("parties", ())]
    rows = []
    for dialog in (each for each in document.get("dialog", ()) if each.get("type") == "text"):
        parties = dialog.get("parties")
        sender = dialog.get("originator", parties[0] if isinstance(parties, list) and parties else parties)
        speaker = None if sender is None else names[sender] or f"Party {sender}"
        rows.append({"speaker": speaker, "start": dialog.get("start"), "text": dialog.get("body")})
    for each in (each for each in document.get("analysis", ()) if each.get("type") == "transcript"):
        body = each.get("body")
        body = json.loads(body) if each.get("encoding") == "json" and isinstance(body, str) else body
        rows.append({"text": body} if isinstance(body, str) else body)
    return rows


def _gong(document: dict[str, Any]) -> Any:
    """Its times are milliseconds under plain names."""
    return [
        {"call_id": call.get("callId"), "speaker": turn.get("speakerId"), "text": sentence["text"]}
        | {f"{name}_ms": sentence.get(name) for name in ("start", "end")}
        for call in document["callTranscripts"]
        for turn in call["transcript"]
        for sentence in turn["sentences"]
    ]


def _watson(document: dict[str, Any]) -> Any:
    """A word is a list of its text and times, and the speakers are listed apart, by time."""
    labels = document.get("speaker_labels") or []
    starts, rows = [label["from"] for label in labels], []
    for best in (result["alternatives"][0] for result in document["results"]):
        rows += [{"text": best["transcript"]}] * ("timestamps" not in best)
        for word, start, end in best.get("timestamps", ()):
            speaker = labels[max(bisect_right(starts, start) - 1, 0)]["speaker"] if labels else None
            rows += [{"text": word, "start": start, "end": end, "speaker": speaker}] * (word != "%HESITATION")
    return rows


def _as_utf8(value: Any) -> Any:
    """Messenger writes each byte of UTF-8 as a character."""
    with suppress(UnicodeError):
        return value.encode("latin-1").decode() if isinstance(value, str) else value
    return value
