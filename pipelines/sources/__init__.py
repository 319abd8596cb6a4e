"""Where live records come from and where messages go: a folder, standard input and output, Kafka, Pub/Sub."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from types import ModuleType

from dialogrank.errors import DialogrankError
from dialogrank.formats.options import ReadOptions
from dialogrank.pipelines.sources.folder import FolderSource
from dialogrank.pipelines.sources.sink import FileSink, Sink, StdoutSink
from dialogrank.pipelines.sources.source import Source
from dialogrank.pipelines.sources.stdin import StdinSource

_FORMS = {"kafka": "kafka://host:port/topic", "pubsub": "pubsub://project/name"}
_EXTRAS = {"kafka": "kafka", "pubsub": "gcp"}


def open_source(
    address: str,
    options: ReadOptions,
    kafka: Mapping[str, str],
    leave_out: Sequence[str],
    rename: Callable[[str], str] = str,
) -> Source:
    match parse_address(address):
        case "kafka", servers, topic:
            return _client("kafka").KafkaSource(servers, topic, options, kafka)
        case "pubsub", project, subscription:
            return _client("pubsub").PubSubSource(project, subscription, options)
    return StdinSource(options) if address == "-" else FolderSource(address, options, leave_out, rename)


def open_sink(address: str, kafka: Mapping[str, str], purpose: str) -> Sink:
    match parse_address(address):
        case "kafka", servers, topic:
            return _client("kafka").KafkaSink(servers, topic, kafka)
        case "pubsub", project, topic:
            return _client("pubsub").PubSubSink(project, topic)
    return StdoutSink() if address == "-" else FileSink(sink_file(address, purpose))


def sink_file(path: str, purpose: str) -> str:
    """In a folder, messages go to a JSON Lines file named after their `purpose`."""
    return path if path.endswith((".jsonl", ".ndjson")) else os.path.join(path, f"{purpose}.jsonl")


def parse_address(address: str) -> tuple[str, str, str] | None:
    """A broker's scheme, host or project, and name; None for a path."""
    scheme, is_url, rest = address.partition("://")
    if not is_url:
        return None
    if scheme not in _FORMS:
        raise DialogrankError(f"{scheme}:// cannot be streamed: give a folder, -, {' or '.join(_FORMS.values())}")
    # The address is not repeated, in case someone put a password in it.
    if not (parts := re.fullmatch(r"([^/@?]+)/([^/@?]+)/?", rest)):
        raise DialogrankError(f"the address must have the form {_FORMS[scheme]}, with no credentials in it")
    return scheme, parts[1], parts[2]


def _client(scheme: str) -> ModuleType:
    try:
        return import_module(f"{__name__}.{scheme}")
    except ModuleNotFoundError as error:
        raise DialogrankError(f"{scheme}:// needs an extra: pip install '.[{_EXTRAS[scheme]}]' ({error})") from error
