"""Short synthetic conversations, written as lines of `speaker: text`."""

import dialogrank


def turns(*lines, name="call", seconds=10):
    """Each line takes `seconds`, less one of silence."""
    return [
        {
            "conversation_id": name,
            "speaker": speaker,
            "text": text,
            "start": at * seconds,
            "end": (at + 1) * seconds - 1,
        }
        for at, (speaker, text) in enumerate(line.split(": ", 1) for line in lines)
    ]


def analyzed(table, *lines, rules=(), **options):
    return dialogrank.analyze(turns(*lines, **options), rules=rules)[table].to_pylist()
