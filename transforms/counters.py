"""Counts of work done. They are Beam metrics, and a local run can also watch them while it goes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from apache_beam.metrics import Metrics

NAMESPACE = "dialogrank"

Watcher = Callable[[str, int], None]
_watchers: list[Watcher] = []


def count(name: str, amount: int) -> None:
    Metrics.counter(NAMESPACE, name).inc(amount)
    for watcher in _watchers:
        watcher(name, amount)


def gauge(name: str, value: int) -> None:
    Metrics.gauge(NAMESPACE, name).set(value)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Calls `watcher(name, amount)`, from any thread, for what is counted in this process."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)
