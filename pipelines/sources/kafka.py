"""Kafka, through librdkafka. Settings are passed to it as they are, and never logged."""

import logging
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_STORED,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)

from dialogrank.data.records import Reading, join_readings, sent_seconds
from dialogrank.errors import DialogrankError
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import message_positions, read_messages
from dialogrank.pipelines.sources.sink import Message, Unreachable, wait_for_broker
from dialogrank.pipelines.sources.source import CONNECT_SECONDS, POLL_MESSAGES, Polled, Positions

_REFRESH_SECONDS = 30
_REFUSALS = (KafkaError._AUTHENTICATION, KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError._FATAL)
_OUTAGES = (KafkaError._ALL_BROKERS_DOWN, KafkaError._TRANSPORT)


class _Client:
    """A connection that waits out outages, but fails on a refusal, and at the start if the topic cannot be reached."""

    def __init__(self, kind: type, servers: str, topic: str, settings: Mapping[str, Any]) -> None:
        self._topic, self._address = topic, f"kafka://{servers}/{topic}"
        self._error: KafkaError | None = None
        self._missing_since = math.inf
        silent = logging.Logger("librdkafka")
        silent.addHandler(logging.NullHandler())
        try:
            self._client = kind({"bootstrap.servers": servers, "error_cb": self._note, **settings}, logger=silent)
        except KafkaException as error:
            raise DialogrankError(f"Kafka settings: {_without_secrets(error.args[0].str(), settings)}") from None
        deadline = time.monotonic() + CONNECT_SECONDS
        while not (partitions := self._list_partitions()):
            if time.monotonic() > deadline and self._missing_since == math.inf:
                raise Unreachable(f"cannot reach {self._address}: {self._error.str() if self._error else 'timed out'}")
            self._client.poll(0.2)
        self._numbers = partitions

    def _note(self, error: KafkaError) -> None:
        if self._error is None or self._error.code() == KafkaError._TIMED_OUT or _is_refusal(error):
            self._error = error

    def _check(self) -> None:
        if self._error is not None and _is_refusal(self._error):
            raise DialogrankError(f"{self._address}: {self._error.str()}")

    def _list_partitions(self) -> list[int]:
        """None at all while the brokers cannot be reached."""
        self._check()
        try:
            topic = self._client.list_topics(self._topic, timeout=1).topics[self._topic]
        except KafkaException as error:
            self._note(error.args[0])
            return []
        self._error = topic.error
        # A broker that has just started may not know the topic yet.
        is_missing = topic.error is not None and topic.error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART
        self._missing_since = min(self._missing_since, time.monotonic()) if is_missing else math.inf
        if time.monotonic() - self._missing_since > CONNECT_SECONDS:
            raise DialogrankError(f"{self._address}: the topic does not exist")
        return sorted(topic.partitions)


def _is_refusal(error: KafkaError) -> bool:
    """A connection that breaks during the login is reported as a failed login too, but with a "Local:" cause."""
    return error.code() in _REFUSALS and not (error.code() == KafkaError._AUTHENTICATION and ": Local: " in error.str())


def _without_secrets(message: str, settings: Mapping[str, Any]) -> str:
    for name, value in settings.items():
        if value and any(word in name for word in ("password", "secret", "key", "jaas", "token")):
            message = message.replace(str(value), "***")
    return message


def _believable_times(records: pa.Table) -> np.ndarray:
    """A time of sending in the future must not hold back the rest of its partition."""
    sent = sent_seconds(records)
    return np.where(sent <= time.time(), sent, -np.inf)


@dataclass
class _Partition:
    fetched: int = -1  # The offset after the last message fetched; negative until one is, or the end is reached.
    latest: float = -math.inf  # The latest time of sending among those fetched.
    waiting: Reading = field(default_factory=Reading)
    paused: bool = False
    end: float = 0  # As the broker gave it after an outage; infinite until it has.

    def take_until(self, frontier: float, source: str) -> tuple[int, Reading]:
        """Takes the waiting messages before the first sent after `frontier`, with the offset to go on from."""
        records, rejects = self.waiting.records, self.waiting.rejects
        offsets = message_positions(records, source)
        stop = int(offsets[_believable_times(records) > frontier].min(initial=self.fetched))
        ready, rejected = offsets < stop, message_positions(rejects, source) < stop
        self.waiting = Reading(records.filter(~ready), rejects.filter(~rejected))
        return stop, Reading(records.filter(ready), rejects.filter(rejected))


class KafkaSource(_Client):
    """Reads every partition itself, from the journal's offsets, and merges them by time of sending."""

    ordered = True

    def __init__(self, servers: str, topic: str, options: ReadOptions, settings: Mapping[str, str]) -> None:
        self._options, self._settings = options, settings
        defaults = {
            "group.id": "dialogrank",
            "auto.offset.reset": "error",  # Rather than pass over messages that have been deleted.
            "fetch.wait.max.ms": 100,
            "fetch.queue.backoff.ms": 20,
            "reconnect.backoff.max.ms": 1000,
        }
        required = {"enable.auto.commit": False, "enable.partition.eof": True}
        super().__init__(Consumer, servers, topic, defaults | dict(settings) | required)
        self._partitions: dict[int, _Partition] = {}
        self._uncommitted: dict[int, int] = {}
        self._refreshed = time.monotonic()

    def seek(self, positions: Positions) -> None:
        self._positions = positions
        self._assign(self._numbers, self._group_offsets())

    def _group_offsets(self) -> dict[int, int]:
        """Only a group that was named says where to start: another output's commits to the default one must not."""
        new = [TopicPartition(self._topic, n) for n in self._numbers if self._name(n) not in self._positions]
        if "group.id" not in self._settings or not new:
            return {}
        if "auto.offset.reset" in self._settings:
            return dict.fromkeys(self._numbers, OFFSET_STORED)
        try:
            committed = self._client.committed(new, CONNECT_SECONDS)
        except KafkaException as error:
            raise DialogrankError(f"{self._address}: cannot read the group's offsets: {error.args[0].str()}") from None
        return {each.partition: each.offset for each in committed if each.offset >= 0}

    def _assign(self, numbers: list[int], starts: Mapping[int, int]) -> None:
        new = [number for number in numbers if number not in self._partitions]
        self._partitions |= {number: _Partition() for number in new}
        offsets = {n: self._positions.get(self._name(n), starts.get(n, OFFSET_BEGINNING)) for n in new}
        self._client.incremental_assign([TopicPartition(self._topic, *item) for item in offsets.items()])

    def _refresh(self) -> None:
        """Looks for new partitions. After an outage each counts as behind until it says where it now ends."""
        numbers = self._list_partitions()
        self._assign(numbers, {})
        self._refreshed = time.monotonic()
        for number, partition in self._partitions.items():
            if not numbers:
                partition.end = math.inf
            elif partition.end == math.inf:
                try:
                    _, partition.end = self._client.get_watermark_offsets(TopicPartition(self._topic, number), 1)
                except KafkaException as error:
                    self._note(error.args[0])
                    return

    def _name(self, number: int) -> str:
        return f"kafka:{self._topic}/{number}"

    def poll(self, final: bool) -> Polled:
        self._fetch()
        if self._error is not None or time.monotonic() - self._refreshed > _REFRESH_SECONDS:
            self._refresh()
        behind = [partition.latest for number, partition in self._partitions.items() if self._is_behind(number)]
        frontier = min(behind, default=math.inf)
        readings, moved = [], {}
        for number, partition in self._partitions.items():
            name, offset = self._name(number), partition.fetched
            if partition.waiting.size:
                offset, ready = partition.take_until(frontier, name)
                readings.append(ready)
            # Interim results and the marks of transactions move the offset too, though they give no record.
            if offset >= 0 and offset != self._positions.get(name):
                moved[name] = self._positions[name] = self._uncommitted[number] = offset
            if partition.paused != (partition.waiting.size > POLL_MESSAGES):
                partition.paused = not partition.paused
                (self._client.pause if partition.paused else self._client.resume)([TopicPartition(self._topic, number)])
        away = "" if self._error is None else f"{self._address} ({self._error.str()})"
        return Polled(join_readings(readings), moved, backlog=bool(behind or away), waiting_for=away)

    def _fetch(self) -> None:
        fetched: dict[int, list] = {}
        for message in self._client.consume(POLL_MESSAGES, 0):
            if (error := message.error()) is None:
                fetched.setdefault(message.partition(), []).append(message)
                self._partitions[message.partition()].fetched = message.offset() + 1
            elif error.code() == KafkaError._PARTITION_EOF:
                self._partitions[message.partition()].fetched = message.offset()
            elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                raise DialogrankError(
                    f"{self._address} no longer has the messages that come next ({error.str()}). "
                    "To go on without them, add --kafka auto.offset.reset=earliest"
                )
            elif error.code() in _OUTAGES or error.retriable():
                self._note(error)
            else:
                raise DialogrankError(f"{self._address}: {error.str()}")
        for number, messages in fetched.items():
            partition = self._partitions[number]
            payloads, offsets = [message.value() or b"" for message in messages], [m.offset() for m in messages]
            sent = [message.timestamp()[1] / 1000 for message in messages]
            reading = read_messages(payloads, self._name(number), offsets, self._options, sent)
            partition.waiting = join_readings([partition.waiting, reading])
            partition.latest = _believable_times(reading.records).max(initial=partition.latest)

    def _is_behind(self, number: int) -> bool:
        _, end = self._client.get_watermark_offsets(TopicPartition(self._topic, number), cached=True)
        return self._partitions[number].fetched < max(end, self._partitions[number].end)

    def stop(self) -> None:
        pass

    def acknowledge(self) -> None:
        """Commits are only for those who watch the group's lag, so none is waited for."""
        if self._uncommitted and self._error is None:
            self._client.commit(offsets=[TopicPartition(self._topic, *item) for item in self._uncommitted.items()])
            self._uncommitted = {}

    def close(self) -> None:
        self._client.close()


class KafkaSink(_Client):
    def __init__(self, servers: str, topic: str, settings: Mapping[str, str]) -> None:
        # Idempotence keeps a conversation's order through retries, and no time limit waits out an outage.
        defaults = {"enable.idempotence": True, "message.timeout.ms": 0, "on_delivery": self._delivered}
        super().__init__(Producer, servers, topic, defaults | dict(settings))

    def _delivered(self, error: KafkaError | None, _: object) -> None:
        if error is not None:
            raise DialogrankError(f"cannot send to {self._address}: {error.str()}")

    def send(self, messages: list[Message]) -> None:
        for key, payload in messages:
            try:
                self._client.produce(self._topic, payload, key)
            except BufferError:
                self.flush()
                self._client.produce(self._topic, payload, key)
            except KafkaException as error:
                self._delivered(error.args[0], None)
        self._client.poll(0)

    def flush(self) -> None:
        wait_for_broker(self._address, self._has_sent_all)

    def _has_sent_all(self) -> bool:
        self._check()
        return not self._client.flush(1)

    def close(self) -> None:
        pass
