"""Random histories of everyday operation, played against a plain model of which words should be stored."""

import csv
import os
import random
import shutil
import signal
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import count, product

import pyarrow.parquet as pq
import pytest

import dialogrank
from dialogrank.storage import index_store
from dialogrank.storage.locations import Location
from tests.processes import write_lines

WORDS = ["".join(letters) + "ok" for letters in product("bdfgklmnprt", "aiu", "bdgklmp")]
FIRST_DAY = datetime(2026, 3, 2, 9, tzinfo=UTC)
QUICK = ("--skip", "acts")


class Killed(BaseException):
    pass


class History:
    """`calls` is the model: for each id and day, the turns of its latest version."""

    def __init__(self, seed, folder, command, some_index):
        self.rng, self.folder, self.command = random.Random(seed), folder, command
        self.kind = ("analyze", "index", "stream")[seed % 3]
        self.is_timed, self.suffix = self.rng.random() < 0.5, self.rng.choice([".csv", ".jsonl"])
        self.calls, self.gone, self.continued, self.files = {}, {}, set(), {}
        self.numbers, self.day, self.cutoff, self.log = count(), 0, 0, []
        self.input, self.out = folder / "in", folder / "out"
        self.input.mkdir()
        if self.kind == "stream":
            shutil.copytree(some_index, folder / "index")

    def play(self, length):
        self.add()
        steps = [self.add, self.resend, self.overlap, self.correct, self.go_on, self.overwrite, self.move, self.forget]
        steps.append(self.age if self.kind == "index" else self.compact)
        for step in self.rng.choices(steps, k=length):
            self.log.append(step.__name__)
            step()
            self.check()

    # What users do.

    def add(self):
        self.deliver(self.new_calls())

    def resend(self):
        current = [
            file for file, held in self.files.items() if held and all(self.latest(key) == held[key] for key in held)
        ]
        if current:
            shutil.copy(file := self.rng.choice(current), copy := self.new_file())
            self.files[copy] = self.files[file]
            self.take_in()

    def overlap(self):
        self.deliver(self.some(self.calls | self.gone, 3) | self.new_calls())

    def correct(self):
        for key, turns in self.some(self.calls, 1).items():
            at = self.rng.randrange(len(turns))
            words = turns[at][1].split()
            words[self.rng.randrange(len(words))] = self.rng.choice(WORDS)
            self.calls[key] = (*turns[:at], (turns[at][0], " ".join(words)), *turns[at + 1 :])
            in_place = [file for file, held in self.files.items() if key in held and self.rng.random() < 0.5]
            held = self.files[in_place[0]] if in_place else [key]
            self.deliver({each: self.latest(each) for each in held}, *in_place[:1])

    def go_on(self):
        for key, turns in self.some(self.calls, 1).items():
            rest = self.turns(len(turns))
            self.calls[key] = turns + rest
            self.continued.add(key)
            self.deliver({key: rest})

    def overwrite(self):
        if self.files:
            held = {} if self.rng.random() < 0.3 else self.some(self.calls, 1) | self.new_calls()
            self.deliver(held, self.rng.choice(list(self.files)))

    def move(self):
        if self.files:
            file, is_away = self.rng.choice(list(self.files)), self.rng.random() < 0.6
            target, held = (self.folder if is_away else self.input) / self.new_file().name, self.files.pop(file)
            file.rename(target)
            if not is_away:
                self.files[target] = held
                self.take_in()

    def forget(self):
        for name, _ in self.some(self.calls, 1):
            self.run_through_trouble("forget", name, *["--index" if self.kind == "index" else "-o", self.out])
            self.gone |= {key: self.calls.pop(key) for key in list(self.calls) if key[0] == name}

    def age(self):
        if len(days := sorted({day for _, day in self.calls})) > 1:
            self.cutoff = days[1]
            self.run_through_trouble("index", "-o", self.out, "--update", *QUICK, "--since", self.date(self.cutoff))
            self.gone |= {key: self.calls.pop(key) for key in list(self.calls) if key[1] < self.cutoff}

    def compact(self):
        self.run_through_trouble("compact", self.out)

    # Files.

    def latest(self, key):
        return (self.calls | self.gone)[key]

    def some(self, calls, most):
        return {key: calls[key] for key in self.rng.sample(sorted(calls), min(most, len(calls)))}

    def turns(self, first=0):
        numbers = range(first, first + self.rng.randint(3, 7))
        return tuple((n, " ".join(self.rng.choices(WORDS, k=self.rng.randint(4, 9)))) for n in numbers)

    def new_calls(self):
        self.day += 1
        names = [f"call-{next(self.numbers)}" for _ in range(self.rng.randint(1, 2))]
        names += [name for name, _ in self.some(self.calls | self.gone, self.rng.randint(0, 1))]
        new = {(name, self.day): self.turns() for name in names}
        self.calls |= new
        return new

    def date(self, day):
        return (FIRST_DAY + timedelta(days=day)).isoformat()

    def new_file(self):
        return self.input / f"export-{next(self.numbers):03}{self.suffix}"

    def deliver(self, calls, file=None):
        file, rows = file or self.new_file(), []
        for (name, day), turns in calls.items():
            for n, text in turns:
                row = {"conversation_id": name, "speaker": "AB"[n % 2], "text": text, "started_at": self.date(day)}
                rows.append(row | ({"start": 5 * n, "end": 5 * n + 4} if self.is_timed else {}))
        if self.suffix == ".jsonl":
            write_lines(file, rows)
        else:
            with open(file, "w", newline="") as opened:
                csv.writer(opened).writerows([*map(dict.keys, rows[:1]), *map(dict.values, rows)])
        self.files[file] = calls
        self.take_in()

    # Commands.

    def take_in(self):
        if self.kind == "stream":
            arguments = ["stream", self.input, "-o", self.out, "--index", self.folder / "index", *QUICK]
            arguments += ["--lateness", self.rng.choice([0, 10])]
            if self.rng.random() < 0.4:
                with signalled(self.rng.choice([signal.SIGINT, signal.SIGTERM]), self.rng.uniform(0, 0.4)):
                    assert self.command(*arguments)[0] == 0
            with handlers_restored():
                self.run_through_trouble(*arguments, "--until-idle", 0)
        else:
            mode = "--append" if self.kind == "analyze" else "--update"
            self.run_through_trouble(self.kind, self.input, "-o", self.out, mode, *QUICK)

    def run_through_trouble(self, *arguments):
        """Now and then the command is first cut off, and then run again."""
        if self.rng.random() < 0.25:
            self.log.append(f"{arguments[0]} was cut off")
            with cut_off(self.rng.choice([Killed, KeyboardInterrupt]), self.rng.randrange(1, 16)), suppress(Killed):
                self.command(*arguments)
        status, _, errors = self.command(*arguments)
        is_emptied = not self.calls and "would be empty" in errors
        assert status == 0 or is_emptied, (errors, self.log)

    def check(self):
        expected = {key: Counter(" ".join(text for _, text in turns).split()) for key, turns in self.calls.items()}
        views = [] if self.kind == "index" else [self.in_tables()]
        views += (
            [] if self.kind == "stream" else [self.in_index(self.out if self.kind == "index" else self.out / "index")]
        )
        for parts in views:
            assert {key: sum(each, Counter()) for key, each in parts.items()} == expected, self.log
            assert all(len(each) == 1 or key in self.continued for key, each in parts.items()), self.log

    def in_tables(self):
        output = dialogrank.Output(self.out)
        words = defaultdict(Counter)
        for row in output.table("utterances").to_pylist():
            words[row["conversation_id"], row["part"]].update(row["text"].split())
        assert output.run["counts"]["words"] == sum(each.total() for each in words.values()), self.log
        assert self.kind == "stream" or (self.out / "report.html").exists()
        return by_day(output.table("conversations"), words)

    def in_index(self, index):
        version, words = index_store.current_version(Location(str(index))), defaultdict(Counter)
        for file in index_store.read_manifest(version)["counts"]:
            for row in pq.read_table(index / file).to_pylist():
                if row["term"] and " " not in row["term"]:
                    words[row["conversation_id"], row["part"]][row["term"]] += row["count"]
        assert dialogrank.load_index(index).word_count == sum(each.total() for each in words.values()), self.log
        return by_day(index_store.read_catalogue(version), words)


def by_day(parts, words):
    found = defaultdict(list)
    for row in parts.to_pylist():
        found[row["conversation_id"], (row["started_at"] - FIRST_DAY).days].append(
            words.pop((row["conversation_id"], row["part"]))
        )
    assert not words
    return found


@contextmanager
def cut_off(how, after):
    """Ends a command at one of its moves or removals of a file. After a kill, nothing more reaches the disk."""
    done = count(1)
    is_dead = False

    def guarded(step, counts):
        def run(*arguments):
            nonlocal is_dead
            if is_dead or (counts and next(done) == after):
                is_dead = how is Killed
                raise how
            return step(*arguments)

        return run

    with pytest.MonkeyPatch.context() as patch:
        for name in ("move_to", "remove", "write"):
            patch.setattr(Location, name, guarded(getattr(Location, name), name != "write"))
        yield


@contextmanager
def handlers_restored():
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield before
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def signalled(number, after):
    """Sends this process a signal, once the stream has its handler in place."""

    def send(before):
        while signal.getsignal(number) == before:
            time.sleep(0.005)
        time.sleep(after)
        os.kill(os.getpid(), number)

    with handlers_restored() as before:
        sender = threading.Thread(target=send, args=(before[number],))
        sender.start()
        yield
        sender.join()
