"""Alert rates, their fairness to short and long conversations, and how well `similar` finds things.

    python benchmarks/salience.py [../shared] [alerts] [lengths] [similar]

`similar` is compared with scikit-learn's log TF-IDF.
"""

import io
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from salience_corpora import as_chunk, chat_turns, meeting_words, salience_rows, texts_of

from dialogrank.analyses.corpus import index_chunks
from dialogrank.cli.main import main as dialogrank
from dialogrank.queries.similar import similar_to_texts
from dialogrank.salience.settings import SalienceSettings
from dialogrank.storage.output import Output


def alerts(shared: Path) -> None:
    """Half the chats make the index, less one reason for contact. The other half, and that reason, are then heard."""
    turns = chat_turns(shared)
    names, rates = pc.unique(turns["conversation_id"]), {}
    for seed in range(3):
        half = names.filter(np.random.default_rng(seed).random(len(names)) < 0.5)
        is_indexed = pc.field("conversation_id").isin(half)
        for flow in [None, *sorted(pc.unique(turns["flow"]).to_pylist())]:
            is_left_out = pc.field("flow") == flow if flow else pc.scalar(False)
            index = index_chunks([as_chunk(turns.filter(is_indexed & ~is_left_out))])
            heard = as_chunk(turns.filter(is_left_out if flow else ~is_indexed))
            alerted = pc.unique(salience_rows(heard, index)["alerts"]["conversation_id"])
            rates.setdefault(flow, []).append(len(alerted) / len(heard))
    print("Ordinary chats that alert, by split:", ", ".join(f"{rate:.1%}" for rate in rates.pop(None)))
    print(f"Chats on a reason left out that alert: {np.mean(list(rates.values())):.1%}")
    for flow, shares in rates.items():
        print(f"  {flow}: {np.mean(shares):.0%}")


def lengths(shared: Path) -> None:
    """The shares flagged in each quarter by length, on halves that the index did not see, at a rate of 10%."""
    settings, pieces = SalienceSettings(alert_rate=0.1), meeting_words(shared, "icsi")
    cuts = np.cumsum(np.exp(np.random.default_rng(0).uniform(np.log(60), np.log(3000), 2000)))
    numbers = pa.array(np.searchsorted(cuts, np.arange(len(pieces)))).cast(pa.string())
    pieces = pieces.set_column(
        0, "conversation_id", pc.binary_join_element_wise(pieces["conversation_id"], numbers, "-")
    )
    for name, rows in (("ABCD", chat_turns(shared)), ("ICSI in pieces of 60 to 3,000 words", pieces)):
        names = pc.unique(rows["conversation_id"])
        in_half = pc.field("conversation_id").isin(names.filter(np.random.default_rng(0).random(len(names)) < 0.5))
        found = []
        for indexed in (in_half, ~in_half):
            index = index_chunks([as_chunk(rows.filter(indexed))], settings)
            tables = salience_rows(as_chunk(rows.filter(~indexed)), index, settings)
            alerted = pc.is_in(tables["conversations"]["conversation_id"], tables["alerts"]["conversation_id"])
            found.append(tables["conversations"].append_column("alerted", alerted))
        ordered = pa.concat_tables(found).sort_by("word_count")
        for column in ("is_unusual", "alerted"):
            shares = ", ".join(f"{part.mean():.0%}" for part in np.array_split(ordered[column].to_numpy(), 4))
            print(f"{name}, {column}, shortest quarter to longest: {shares}")


def similar(shared: Path) -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer

    rng = np.random.default_rng(0)
    for name, rows in (("ABCD", chat_turns(shared)), ("ICSI", meeting_words(shared, "icsi"))):
        ids, texts = texts_of(rows)
        peer = TfidfVectorizer(sublinear_tf=True)
        documents = peer.fit_transform(texts)
        with analyzed(rows) as output:
            for share in (0.01, 0.05):
                queries = [" ".join(rng.choice(w, max(round(share * len(w)), 1), False)) for w in map(str.split, texts)]
                best = similar_to_texts(output, queries, 1)
                ours = pc.equal(best["conversation_id"], pa.array(ids).take(best["query"])).to_numpy().sum()
                theirs = ((peer.transform(queries) @ documents.T).toarray().argmax(1) == np.arange(len(ids))).sum()
                print(f"{name}, {share:.0%} of the words: {ours / len(ids):.1%}; log TF-IDF {theirs / len(ids):.1%}")


@contextmanager
def analyzed(rows: pa.Table) -> Iterator[Output]:
    kept = {"conversation_id", "speaker", "text", "word", "start", "end", "started_at"}
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(rows.select([name for name in rows.schema.names if name in kept]), f"{folder}/rows.parquet")
        with redirect_stdout(io.StringIO()):
            dialogrank(["analyze", f"{folder}/rows.parquet", "-o", f"{folder}/out", "--model", "fast"])
        yield Output(f"{folder}/out")


if __name__ == "__main__":
    tasks = {"alerts": alerts, "lengths": lengths, "similar": similar}
    folder = next((Path(argument) for argument in sys.argv[1:] if argument not in tasks), Path("../shared"))
    for task in [name for name in tasks if name in sys.argv] or tasks:
        tasks[task](folder)
