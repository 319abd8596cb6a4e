"""Google Cloud Pub/Sub, through its client library. `PUBSUB_EMULATOR_HOST` selects the emulator."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any

from google.api_core.exceptions import (
    Aborted,
    Cancelled,
    DeadlineExceeded,
    GoogleAPIError,
    PermissionDenied,
    RetryError,
    ServerError,
    TooManyRequests,
)
from google.api_core.retry import Retry, if_exception_type
from google.auth.exceptions import GoogleAuthError
from google.cloud import pubsub_v1

from dialogrank.data.records import Reading
from dialogrank.errors import DialogrankError
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import read_messages
from dialogrank.pipelines.sources.sink import Message, Unreachable, wait_for_broker
from dialogrank.pipelines.sources.source import CONNECT_SECONDS, POLL_MESSAGES, Polled, Positions, message_number

_LEASE_SECONDS = 10  # The shortest that Pub/Sub allows: this long after a crash, what was in hand comes again.
_REMEMBERED_POLLS = 600
_LULL_SECONDS = 3  # With none of a backlog for this long, it is over.
_PULL_MESSAGES = 1000  # The most that one pull gives.
_PULL_SECONDS = 15
_PULLS = 4  # Under way at once, for low latency.
_WAITING_PULLS = 40  # Beyond these, pulling waits for the stream.
_OUTAGES = (ServerError, Aborted, Cancelled, TooManyRequests)
_THROUGH_OUTAGES = Retry(if_exception_type(*_OUTAGES), initial=0.1, maximum=5, timeout=None)


@contextmanager
def _explained(address: str) -> Iterator[None]:
    try:
        yield
    except RetryError as error:
        raise Unreachable(f"cannot reach {address}: {error.cause}") from error
    except (GoogleAPIError, GoogleAuthError) as error:
        raise DialogrankError(f"{address}: {error}") from error


def _look_up(address: str, get: Callable[..., Any], **name: str) -> Any:
    """Fails at the start if it is missing or out of reach. None if the account may use it but not view it."""
    with _explained(address), suppress(PermissionDenied):
        return get(**name, retry=_THROUGH_OUTAGES.with_timeout(CONNECT_SECONDS), timeout=CONNECT_SECONDS)


class PubSubSource:
    """Its positions are the ids of recent messages: any of them may come again, acknowledged or not.

    It uses plain pulls. A streaming pull hides outages, and the emulator goes on dealing messages to a dead one.
    """

    ordered = False

    def __init__(self, project: str, subscription: str, options: ReadOptions) -> None:
        self._name, self._options = f"pubsub://{project}/{subscription}", options
        with _explained(self._name):
            self._client = pubsub_v1.SubscriberClient()
        self._path = self._client.subscription_path(project, subscription)
        about = _look_up(self._name, self._client.get_subscription, subscription=self._path)
        # What was dealt to a broken connection comes again by the subscription's own deadline and backoff.
        about = about or pubsub_v1.types.Subscription()
        backoff = type(about).pb(about).retry_policy.minimum_backoff.seconds
        self._redelivery_seconds = max(about.ack_deadline_seconds, _LEASE_SECONDS) + backoff + _LEASE_SECONDS
        self._pulled: queue.Queue[list[Any]] = queue.Queue(_WAITING_PULLS)
        self._in_hand: list[list[Any]] = []
        self._acknowledger, self._closed = ThreadPoolExecutor(_PULLS), threading.Event()
        self._failure: Exception | None = None
        self._outage = ""

    def seek(self, positions: Positions) -> None:
        self._recent = deque(item for item in positions.items() if item[0].startswith(self._name))
        self._known = {number for _, numbers in self._recent for number in numbers}
        self._started: Positions = {} if positions else {f"{self._name} started": []}
        # Until messages leased to an earlier run are back, newer ones must not be taken for all there is.
        self._expect_backlog(_LULL_SECONDS + (self._redelivery_seconds if positions else 0))
        for _ in range(_PULLS):
            threading.Thread(target=self._pull, daemon=True).start()

    def _expect_backlog(self, seconds: float) -> None:
        self._backlog_before, self._backlog_until = time.time(), time.monotonic() + seconds

    def _pull(self) -> None:
        while not self._closed.is_set():
            try:
                answer = self._client.pull(
                    subscription=self._path, max_messages=_PULL_MESSAGES, timeout=_PULL_SECONDS, retry=None
                )
                self._outage = ""
                if received := list(type(answer).pb(answer).received_messages):
                    self._shorten_lease(received)
                    self._pulled.put(received)
            except DeadlineExceeded:
                self._outage = ""  # There was nothing to give.
            except _OUTAGES as error:
                self._outage = f"{self._name} ({error})"
                self._closed.wait(1)
            except Exception as error:
                self._failure = error
                return

    def _shorten_lease(self, received: list[Any]) -> None:
        with suppress(GoogleAPIError):  # The messages are good all the same.
            ids = [each.ack_id for each in received]
            self._client.modify_ack_deadline(
                subscription=self._path, ack_ids=ids, ack_deadline_seconds=_LEASE_SECONDS, retry=None, timeout=5
            )

    def poll(self, final: bool) -> Polled:
        if self._failure:
            with _explained(self._name):
                raise self._failure
        if outage := self._outage:
            self._expect_backlog(self._redelivery_seconds)
        self._in_hand, size = [], 0
        while size < POLL_MESSAGES and not self._pulled.empty():
            self._in_hand.append(self._pulled.get())
            size += len(self._in_hand[-1])
        new = {message_number(each.message.message_id): each.message for pull in self._in_hand for each in pull}
        new = {number: message for number, message in new.items() if number not in self._known}
        moved, self._started, reading = self._started, {}, Reading()
        if new:
            payloads, sent = zip(*((m.data, m.publish_time.ToMicroseconds() / 1e6) for m in new.values()), strict=True)
            reading = read_messages(payloads, self._name, list(new), self._options, sent)
            moved |= self._remember(list(new))
            # A backlog comes in no promised order, so it lasts until none of it has come for a while.
            if min(sent) < self._backlog_before:
                self._backlog_until = max(self._backlog_until, time.monotonic() + _LULL_SECONDS)
        backlog = size >= POLL_MESSAGES or time.monotonic() < self._backlog_until
        held = self._backlog_until - time.monotonic()
        redelivery = f"messages that were in flight ({held:.0f} s more)" if held > _LULL_SECONDS else ""
        return Polled(reading, moved, backlog=backlog, waiting_for=outage or redelivery)

    def _remember(self, numbers: list[int]) -> Positions:
        self._recent.append((f"{self._name} {numbers[0]}", numbers))
        self._known.update(numbers)
        moved: Positions = dict([self._recent[-1]])
        while len(self._recent) > _REMEMBERED_POLLS or len(self._known) > 10 * POLL_MESSAGES:
            key, forgotten = self._recent.popleft()
            self._known.difference_update(forgotten)
            moved[key] = None
        return moved

    def stop(self) -> None:
        pass

    def acknowledge(self) -> None:
        """None is waited for: a message whose acknowledgement is lost comes again, and is known."""
        for pull in self._in_hand:
            ids = [each.ack_id for each in pull]
            self._acknowledger.submit(
                self._client.acknowledge, subscription=self._path, ack_ids=ids, retry=None, timeout=_LEASE_SECONDS
            )
        self._in_hand = []

    def close(self) -> None:
        self._closed.set()
        self._acknowledger.shutdown()
        self._client.close()


class PubSubSink:
    def __init__(self, project: str, topic: str) -> None:
        self._name = f"pubsub://{project}/{topic}"
        with _explained(self._name):
            # By default the client gives up after ten minutes.
            options = pubsub_v1.types.PublisherOptions(retry=_THROUGH_OUTAGES)
            self._client = pubsub_v1.PublisherClient(pubsub_v1.types.BatchSettings(max_messages=1000), options)
        self._path = self._client.topic_path(project, topic)
        _look_up(self._name, self._client.get_topic, topic=self._path)
        self._sending: deque[Any] = deque()

    def send(self, messages: list[Message]) -> None:
        self._sending.extend(self._client.publish(self._path, payload) for _, payload in messages)
        self._wait_for_all_but(POLL_MESSAGES)

    def flush(self) -> None:
        self._wait_for_all_but(0)

    def _wait_for_all_but(self, count: int) -> None:
        with _explained(self._name):
            while len(self._sending) > count:
                if not self._sending[0].done():
                    wait_for_broker(self._name, lambda: bool(wait([self._sending[0]], 1).done))
                self._sending.popleft().result()

    def close(self) -> None:
        self._client.stop()
