"""Amazon Transcribe Call Analytics, and Amazon Connect's Contact Lens and chat transcripts."""

from typing import Any

from dialogrank.formats.clocks import parse_date
from dialogrank.formats.transcripts.transcript import Transcript, seconds, sequence_of

NAME = "Amazon's call analytics JSON"


def recognises(document: dict[str, Any]) -> bool:
    return isinstance(document.get("Transcript"), list)


def read(document: dict[str, Any], transcript: Transcript) -> None:
    roles = {one.get("ParticipantId"): one.get("ParticipantRole") for one in sequence_of(document.get("Participants"))}
    if isinstance(contact := (document.get("CustomerMetadata") or document).get("ContactId"), str):
        transcript.metadata["contact_id"] = contact

    def take_turn(turn: dict[str, Any]) -> None:
        role = turn.get("ParticipantRole") or roles.get(turn.get("ParticipantId"))
        speaker = turn.get("DisplayName") or turn.get("ParticipantId") or role

        def take_item(item: dict[str, Any]) -> None:
            if item.get("Type") == "punctuation":
                transcript.extend_word(item["Content"])
            else:
                transcript.word(item["Content"], *_times(item), speaker, role)

        if turn.get("Items"):
            transcript.each(turn["Items"], take_item)
        elif "AbsoluteTime" not in turn:
            transcript.turn(turn["Content"], *_times(turn), speaker, role)
        elif turn.get("Type", "MESSAGE") == "MESSAGE":  # A chat also lists joins, leaves and attachments.
            transcript.wall_clock = True
            transcript.turn(turn["Content"], parse_date(turn["AbsoluteTime"][:100]), None, speaker, role)

    transcript.each(document["Transcript"], take_turn)


def _times(item: dict[str, Any]) -> tuple[float | None, float | None]:
    return seconds(item.get("BeginOffsetMillis"), 1000), seconds(item.get("EndOffsetMillis"), 1000)
