"""Keeps alerts on disk until a broker has taken them, so that a topic that is out of reach does not stop the stream."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing

import pyarrow as pa

from dialogrank.data.ipc import Envelope
from dialogrank.pipelines.live.journal import RECOVERY, encode
from dialogrank.pipelines.sources.sink import Message, Sink, Unreachable
from dialogrank.pipelines.sources.source import CONNECT_SECONDS
from dialogrank.storage.locations import Location
from dialogrank.storage.publishing import unique_name

_FILES_AT_ONCE = 200
_LAST_SECONDS = 5.0  # For the broker to take what is waiting when the stream ends.


class AlertQueue:
    """A `Sink` whose alerts are sent on, in order, by a thread. A refusal or a missing topic still ends the stream."""

    def __init__(self, out: Location, connect: Callable[[], Sink]) -> None:
        self._folder, self._connect = out / RECOVERY / "alerts", connect
        self._has_news, self._has_tried = threading.Event(), threading.Event()
        self._failure: Exception | None = None
        self._is_closing, self._is_abandoned, self._removing = False, False, threading.Lock()
        self._sender = threading.Thread(target=self._run, daemon=True)
        self._sender.start()

    def send(self, messages: list[Message]) -> None:
        self.flush()
        alerts = pa.table(list(map(list, zip(*messages, strict=True))), ["conversation_id", "message"])
        (self._folder / f"{unique_name()}.arrow").write(encode(Envelope(tables={"alerts": alerts})))
        self._has_news.set()

    def flush(self) -> None:
        """What was sent is safe already."""
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._is_closing = True
        self._has_news.set()
        self._has_tried.wait(CONNECT_SECONDS + _LAST_SECONDS)
        self._sender.join(_LAST_SECONDS)
        with self._removing:
            self._is_abandoned = True
        self.flush()
        if waiting := sum(len(self._read(name)) for name in self._waiting()):
            message = "%d alerts have not reached their topic. They wait in %s, and the next start sends them"
            logging.getLogger(__name__).warning(message, waiting, self._folder)

    def _run(self) -> None:
        try:
            if sink := self._connected():
                with closing(sink):
                    self._forward(sink)
        except Exception as error:
            self._failure = error
        self._has_tried.set()

    def _connected(self) -> Sink | None:
        while True:
            try:
                return self._connect()
            except Unreachable as error:
                if not self._has_tried.is_set():
                    logging.getLogger(__name__).warning("%s; alerts are kept on disk until it answers", error)
                self._has_tried.set()
                if self._is_closing:
                    return None

    def _forward(self, sink: Sink) -> None:
        self._has_tried.set()
        while True:
            self._has_news.clear()
            is_closing, names = self._is_closing, self._waiting()[:_FILES_AT_ONCE]
            if not names:
                if is_closing:
                    return
                self._has_news.wait()
                continue
            sink.send([message for name in names for message in self._read(name)])
            sink.flush()
            with self._removing:
                if self._is_abandoned:
                    return
                self._folder.remove_files(names)

    def _waiting(self) -> list[str]:
        return [name for name in self._folder.files() if name.endswith(".arrow")]

    def _read(self, name: str) -> list[Message]:
        alerts = Envelope.from_bytes((self._folder / name).read()).tables["alerts"]
        return list(zip(*alerts.to_pydict().values(), strict=True))
