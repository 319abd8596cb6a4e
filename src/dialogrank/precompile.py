"""Compiles the kernels ahead of their first use, by analyzing a made-up conversation. Installing runs this."""

from dialogrank import api

_WORDS = 600  # Enough to be searched for topic shifts. There are calls enough for themes.


def precompile() -> None:
    rows = [
        {"conversation_id": f"call-{call}", "speaker": "AB"[turn % 2], "text": f"about part{turn % (call + 2)} then?"}
        for call in range(24)
        for turn in range(_WORDS // 3)
    ]
    index = api.build_index(rows)
    for model in ("accurate", "fast"):
        api.analyze(rows, index, model)
        api.Live(index, model).feed(rows)


if __name__ == "__main__":
    precompile()
