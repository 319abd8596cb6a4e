"""How well themes survive an update, how well `search` finds answers, and whether `trends` tells change from chance.

python benchmarks/themes.py [../shared] [updates] [search] [trends] [unusual]
"""

import io
import random
import re
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stdout
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import dialogrank
from dialogrank.cli.main import main as command
from dialogrank.queries.search import search
from dialogrank.queries.trends import trends
from dialogrank.salience.families import stems

PLANTED = [
    "the battery in my heated vest started smoking",
    "my heated vest gets so hot that the battery swells",
    "is there a recall on the heated vest? its battery sparked",
]
_NOVELTY = ("conversation_id", "novelty", "is_unusual")
Chats = dict[str, list[dict]]


def abcd(shared: Path) -> Chats:
    chats: Chats = {}
    for turn in pq.read_table(shared / "data/abcd-turns.parquet").to_pylist():
        reason = re.sub(r"(_how|_other)?_\d$", "", turn["subflow"])
        chats.setdefault(turn["conversation_id"], []).append(turn | {"subflow": f"{turn['flow']}/{reason}"})
    return chats


def run(name: str, chats: Chats, folder: str, *options: str, days: dict[str, int] | None = None) -> str:
    """Runs `analyze` or `index` on the chats, without their labels, and gives the folder that it wrote."""
    monday, source = datetime(2026, 3, 2, tzinfo=UTC), tempfile.mkstemp(".parquet", dir=folder)[1]
    rows = [
        {"conversation_id": chat, "speaker": turn["speaker"], "text": turn["text"]}
        | ({"started_at": monday + timedelta(days[chat])} if days else {})
        for chat, turns in chats.items()
        for turn in turns
    ]
    pq.write_table(pa.Table.from_pylist(rows), source)
    with redirect_stdout(io.StringIO()):
        command([name, source, "-o", f"{folder}/{name}", "--skip", "acts", *options])
    return f"{folder}/{name}"


def updates(shared: Path) -> None:
    """Five sixths of ABCD make the index, less one reason of 20 chats or more. An update adds the rest."""
    chats, chance = abcd(shared), random.Random(0)
    reasons = {chat: turns[0]["subflow"] for chat, turns in chats.items()}
    rows = [turn for turns in chats.values() for turn in turns]
    said = pa.Table.from_pylist(rows).select(["conversation_id", "speaker", "text"])

    def theme_ids(index: dialogrank.Index) -> dict[str, str]:
        table = dialogrank.analyze(said, index, skip=["acts"])["conversations"].to_pydict()
        return dict(zip(table["conversation_id"], table["theme_id"], strict=True))

    common = sorted(reason for reason, count in Counter(reasons.values()).items() if count >= 20)
    for left_out in [None, None, *chance.sample(common, 10)]:
        first = [chat for chat in chance.sample(sorted(chats), len(chats) * 5 // 6) if reasons[chat] != left_out]
        with tempfile.TemporaryDirectory() as folder:
            before = theme_ids(dialogrank.load_index(run("index", {chat: chats[chat] for chat in first}, folder)))
            rest = {chat: chats[chat] for chat in chats.keys() - first}
            after = theme_ids(index := dialogrank.load_index(run("index", rest, folder, "--update")))
        new = {theme["theme_id"] for theme in index.learned["themes"]["themes"].to_pylist() if theme["is_new"]}
        caught = [after[chat] in new for chat in chats if reasons[chat] == left_out]
        kept = np.mean([before[chat] == after[chat] for chat in first])
        print(f"{left_out}: {kept:.1%} keep their theme; new: {sorted(new)}, with {sum(caught)} of {len(caught)}")


def searching(shared: Path) -> None:
    """Each query is asked of its own meeting. BM25 ranks the very same utterances, with stemming and without."""
    turns = pq.read_table(shared / "data/qmsum-turns.parquet").to_pylist()
    queries, hits = pq.read_table(shared / "data/qmsum-queries.parquet").to_pylist(), Counter[str]()
    meetings: Chats = {}
    for turn in turns:
        meetings.setdefault(turn["conversation_id"], []).append(turn)
    with tempfile.TemporaryDirectory() as folder:
        output = dialogrank.Output(run("analyze", meetings, folder))
        utterances = output.table("utterances").sort_by("start").to_pylist()
        for meeting, said in meetings.items():
            own = [each for each in utterances if each["conversation_id"] == meeting]
            sizes = [sum(bool(re.search(r"[^\W_]", word)) for word in turn["text"].split()) for turn in said]
            firsts = np.cumsum([0] + [each["word_count"] for each in own[:-1]])
            starts, numbers = [each["start"] for each in own], np.searchsorted(np.cumsum(sizes), firsts, "right")
            turn_at = dict(zip(starts, numbers, strict=True))
            peers = {name: _Bm25([each["text"] for each in own], name != "BM25") for name in ("BM25", "stemmed BM25")}
            for query in (each for each in queries if each["conversation_id"] == meeting):
                found = {name: numbers[peer.best(query["query"])] for name, peer in peers.items()}
                places = search(output, query["query"], conversation=meeting, limit=3)["start"].to_pylist()
                found["search"] = [turn_at[start] for start in places]
                for name, best in found.items():
                    hits[name] += any(query["first_turn"] <= turn <= query["last_turn"] for turn in best)
    print(", ".join(f"{name} {count / len(queries):.1%}" for name, count in hits.items()), f"of {len(queries)}")


class _Bm25:
    def __init__(self, texts: list[str], stemmed: bool) -> None:
        self.split = lambda text: (stems if stemmed else list)(re.findall(r"\w+", text.lower()))
        self.passages = [Counter(self.split(text)) for text in texts]

    def best(self, query: str) -> np.ndarray:
        uses = np.array([[passage[word] for word in self.split(query)] for passage in self.passages])
        lengths, spread = np.array([[passage.total()] for passage in self.passages]), (uses > 0).sum(0)
        rarity = np.log1p((len(uses) - spread + 0.5) / (spread + 0.5))
        return np.argsort(-(uses * 2.2 / (uses + 1.2 * (0.25 + 0.75 * lengths / lengths.mean())) @ rarity))[:3]


def trending(shared: Path) -> None:
    """The chats are dated at random over four weeks. No chat is used twice, but for the planted sentence."""
    chats = abcd(shared)

    def listed(some: Chats, days: dict[str, int]) -> list[dict]:
        with tempfile.TemporaryDirectory() as folder:
            return trends(dialogrank.Output(run("analyze", some, folder, days=days))).table.to_pylist()

    def dated(some: Chats, chance: random.Random) -> dict[str, int]:
        return {chat: chance.randrange(28) for chat in some}

    print("Trends in five random datings:", [len(listed(chats, dated(chats, random.Random(n)))) for n in range(5)])
    for level in ("flow", "subflow"):
        reasons, first = {chat: turns[0][level] for chat, turns in chats.items()}, 0
        for reason, _ in Counter(reasons.values()).most_common(10):
            chance = random.Random(reason)
            days, its = dated(chats, chance), [chat for chat in chats if reasons[chat] == reason]
            # Half of its chats in one week and half in the three before: three times the rate.
            days |= {chat: 21 + chance.randrange(7) if n % 2 else chance.randrange(21) for n, chat in enumerate(its)}
            top = listed(chats, days)[:1]
            first += any(row["change"] != "fell" and sum(map(its.count, row["examples"])) >= 2 for row in top)
        print(f"A {level} tripled in the last week comes first in {first} of 10 trials")
    copies, places = {f"{chat}-{copy}": turns for chat, turns in chats.items() for copy in range(4)}, []
    for seed in range(5):
        days = dated(copies, random.Random(seed))
        latest = [chat for chat in copies if days[chat] >= 21]
        chosen = random.Random(seed).sample(latest, round(len(latest) / 100))
        planted = {c: [*copies[c], {"speaker": "customer", "text": PLANTED[n % 3]}] for n, c in enumerate(chosen)}
        found = [set(row["examples"]) <= set(chosen) for row in listed(copies | planted, days)]
        places.append(found.index(True) + 1 if any(found) else None)
    print(f"A sentence planted in 1% of a week of 1,000 chats comes in places {places}")


def unusual(shared: Path) -> None:
    """Each intent of NatCS in turn is cut down to four requests, which should then be the most novel."""
    requests = pq.read_table(shared / "data/natcs-requests.parquet").to_pylist()
    for skip in (["acts", "themes"], ["acts"]):
        scores = []
        for intent in sorted({request["theme"] for request in requests}):
            its = [request["conversation_id"] for request in requests if request["theme"] == intent]
            gone = set(its) - set(random.Random(intent).sample(its, 4))
            rows = [{"conversation_id": r["conversation_id"], "text": r["text"]} for r in requests]
            found = dialogrank.analyze([row for row in rows if row["conversation_id"] not in gone], skip=skip)
            names, novelty, flagged = (found["conversations"][name].to_numpy() for name in _NOVELTY)
            is_rare = np.isin(names, its)
            auc = (novelty[is_rare, None] > novelty[~is_rare]).mean()
            scores.append((auc, flagged[is_rare].mean(), flagged[~is_rare].mean()))
        print("Without {}: AUC {:.3f}; flags {:.0%} of the rare, {:.1%} of the rest".format(skip, *np.mean(scores, 0)))


if __name__ == "__main__":
    tasks = {"updates": updates, "search": searching, "trends": trending, "unusual": unusual}
    folder = next((Path(argument) for argument in sys.argv[1:] if argument not in tasks), Path("../shared"))
    for task in [name for name in tasks if name in sys.argv] or tasks:
        tasks[task](folder)
