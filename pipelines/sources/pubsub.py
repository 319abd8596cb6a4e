"""Google Cloud Pub/Sub, through its client library. `PUBSUB_EMULATOR_HOST` selects the emulator."""

import queue
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from google.api_core.exceptions import GoogleAPIError
from google.auth.exceptions import GoogleAuthError
from google.cloud import pubsub_v1

from dialogrank.errors import DialogrankError
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import read_messages
from dialogrank.pipelines.sources.outlet import Message
from dialogrank.pipelines.sources.source import POLL_BYTES, POLL_MESSAGES, Polled, Positions, message_number
from dialogrank.records import Reading

_LEASE_SECONDS = 10  # The shortest that Pub/Sub allows: this long after a crash, what was in hand comes again.
_REMEMBERED_POLLS = 600
_CONNECT_SECONDS = 3


@contextmanager
def _explained(address: str) -> Iterator[None]:
    try:
        yield
    except (GoogleAPIError, GoogleAuthError) as error:
        raise DialogrankError(f"{address}: {error}") from error


class PubSubSource:
    """Its positions are the ids of recent messages: any of them may come again, acknowledged or not."""

    ordered = False

    def __init__(self, project: str, subscription: str, options: ReadOptions) -> None:
        self._name, self._options = f"pubsub://{project}/{subscription}", options
        with _explained(self._name):
            self._client = pubsub_v1.SubscriberClient()
        self._path = self._client.subscription_path(project, subscription)
        self._arrived: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._in_hand: list[Any] = []
        self._pulling: Any = None

    def seek(self, positions: Positions) -> None:
        self._recent = deque(item for item in positions.items() if item[0].startswith(self._name))
        self._known = {number for _, numbers in self._recent for number in numbers}
        # Until messages leased to an earlier run are back, newer ones must not be taken for all there is.
        self._backlog_until = time.monotonic() + _CONNECT_SECONDS + (2 * _LEASE_SECONDS if positions else 0)
        self._began = time.time()
        self._started: Positions = {} if positions else {f"{self._name} started": []}
        flow = pubsub_v1.types.FlowControl(
            max_bytes=2 * POLL_BYTES,
            max_messages=2 * POLL_MESSAGES,
            min_duration_per_lease_extension=_LEASE_SECONDS,
            max_duration_per_lease_extension=_LEASE_SECONDS,
        )
        self._pulling = self._client.subscribe(self._path, self._arrived.put, flow)

    def poll(self, final: bool) -> Polled:
        if self._pulling.done():
            with _explained(self._name):
                self._pulling.result()
            raise DialogrankError(f"{self._name}: the subscription closed")
        self._in_hand = [self._arrived.get() for _ in range(min(self._arrived.qsize(), POLL_MESSAGES))]
        new = {message_number(message.message_id): message for message in self._in_hand}
        new = {number: message for number, message in new.items() if number not in self._known}
        moved: Positions = self._started
        self._started, reading = {}, Reading()
        if new:
            sent = [message.publish_time.timestamp() for message in new.values()]
            reading = read_messages(
                [message.data for message in new.values()], self._name, list(new), self._options, sent
            )
            moved |= self._remember(list(new))
            if min(sent) < self._began:  # A backlog comes in no promised order, so it lasts until none of it has come.
                self._backlog_until = max(self._backlog_until, time.monotonic() + _LEASE_SECONDS)
        backlog = len(self._in_hand) == POLL_MESSAGES or time.monotonic() < self._backlog_until
        return Polled(reading, moved, backlog=backlog)

    def _remember(self, numbers: list[int]) -> Positions:
        self._recent.append((f"{self._name} {numbers[0]}", numbers))
        self._known.update(numbers)
        moved: Positions = dict([self._recent[-1]])
        while len(self._recent) > _REMEMBERED_POLLS or len(self._known) > 10 * POLL_MESSAGES:
            key, forgotten = self._recent.popleft()
            self._known.difference_update(forgotten)
            moved[key] = None
        return moved

    def acknowledge(self) -> None:
        for message in self._in_hand:
            message.ack()
        self._in_hand = []

    def close(self) -> None:
        if self._pulling is not None and not self._pulling.done():
            self._pulling.cancel()
            self._pulling.result()
        self._client.close()


class PubSubOutlet:
    def __init__(self, project: str, topic: str) -> None:
        self._name = f"pubsub://{project}/{topic}"
        with _explained(self._name):
            self._client = pubsub_v1.PublisherClient(pubsub_v1.types.BatchSettings(max_messages=1000))
        self._path = self._client.topic_path(project, topic)
        self._sending: deque[Any] = deque()

    def send(self, messages: list[Message]) -> None:
        self._sending.extend(self._client.publish(self._path, payload) for _, payload in messages)
        self._wait_for_all_but(POLL_MESSAGES)

    def flush(self) -> None:
        self._wait_for_all_but(0)

    def _wait_for_all_but(self, count: int) -> None:
        with _explained(self._name):
            while len(self._sending) > count:
                self._sending.popleft().result()

    def close(self) -> None:
        self._client.stop()
