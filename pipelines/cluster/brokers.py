"""Kafka and Pub/Sub through Beam's own connectors."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import apache_beam as beam
from apache_beam.io.kafka import ReadFromKafka, WriteToKafka, default_io_expansion_service

from dialogrank.errors import DialogrankError
from dialogrank.pipelines.cluster.settings import ClusterSettings
from dialogrank.pipelines.sources import parse_address
from dialogrank.pipelines.sources.sink import as_message
from dialogrank.pipelines.sources.source import message_number
from dialogrank.transforms.live import Keyed
from dialogrank.transforms.live.deliver import BrokerRecord

# The same as in templates/flink/JobServer.java: a native Flink source, with no Java container.
_KAFKA_IN_FLINK = ["--experiments=use_deprecated_read", "--defaultEnvironmentType=EMBEDDED"]
_READ_DEFAULTS = {"auto.offset.reset": "earliest", "isolation.level": "read_committed"}  # As on the local runner.
_LOGIN_MODULES = {"PLAIN": "plain.PlainLoginModule", "SCRAM": "scram.ScramLoginModule"}


@dataclass(frozen=True)
class Brokers:
    cluster: ClusterSettings
    on_dataflow: bool
    kafka: Mapping[str, str] = field(repr=False)

    def check(self, address: str, purpose: str) -> tuple[str, str, str]:
        parts = parse_address(address)
        if parts is None:
            raise DialogrankError(f"on a cluster, {purpose} must be kafka://... or pubsub://..., not {address}")
        if parts[0] == "pubsub" and not self.on_dataflow:
            raise DialogrankError("Beam's Pub/Sub connector runs only on Dataflow: use Kafka, or the local runner")
        return parts

    def read(self, pipeline: beam.Pipeline, address: str) -> beam.PCollection:
        """Gives `BrokerRecord`."""
        scheme, where, name = self.check(address, "SOURCE")
        if scheme == "pubsub":
            read = beam.io.ReadFromPubSub(subscription=f"projects/{where}/subscriptions/{name}", with_attributes=True)
            return pipeline | "ReadPubSub" >> read | "Messages" >> beam.Map(_from_pubsub, f"pubsub://{where}/{name}")
        config = _READ_DEFAULTS | java_settings(where, self.kafka)
        read = ReadFromKafka(
            config,
            [name],
            with_metadata=True,
            timestamp_policy=self.cluster.kafka_time,
            commit_offset_in_finalize="group.id" in config,
            expansion_service=self._expansion_service(),
        )
        return pipeline | "ReadKafka" >> read | "Messages" >> beam.Map(_from_kafka)

    def send_alerts(self, results: beam.PCollection, address: str) -> None:
        """Alerts do not wait for a checkpoint, so after a failure one can come again, with the same `alert_id`."""
        scheme, where, topic = self.check(address, "--alerts")
        messages = results | "Alerts" >> beam.FlatMap(_alerts)
        if scheme == "pubsub":
            write = beam.io.WriteToPubSub(f"projects/{where}/topics/{topic}")
            _ = messages | "Payloads" >> beam.Values() | "WritePubSub" >> write
        else:
            config = java_settings(where, self.kafka)
            _ = messages | "WriteKafka" >> WriteToKafka(config, topic, expansion_service=self._expansion_service())

    def _expansion_service(self) -> Any:
        if self.cluster.expansion_service or self.on_dataflow:
            return self.cluster.expansion_service
        return default_io_expansion_service(_KAFKA_IN_FLINK)


def java_settings(servers: str, settings: Mapping[str, str]) -> dict[str, str]:
    """The connector uses Kafka's Java client, which names logins and certificates its own way."""
    java = {"bootstrap.servers": servers, **settings}
    if "sasl.mechanisms" in java:
        java["sasl.mechanism"] = java.pop("sasl.mechanisms")
    module = _LOGIN_MODULES.get(java.get("sasl.mechanism", "").upper().partition("-")[0])
    if module and "sasl.username" in java:
        user, password = (
            json.dumps(java.pop(f"sasl.{name}", ""), ensure_ascii=False) for name in ("username", "password")
        )
        login = f"org.apache.kafka.common.security.{module} required username={user} password={password};"
        java["sasl.jaas.config"] = login
    if "ssl.ca.location" in java:
        # The certificates travel with the job, since workers do not see the launcher's files.
        with open(java.pop("ssl.ca.location"), encoding="utf-8") as certificates:
            java |= {"ssl.truststore.type": "PEM", "ssl.truststore.certificates": certificates.read()}
    return java


def _from_kafka(record: Any) -> BrokerRecord:
    return f"kafka:{record.topic}/{record.partition}", record.offset, record.value or b""


def _from_pubsub(message: Any, source: str) -> BrokerRecord:
    """Dataflow drops redelivered messages itself, so one that comes with no id only needs a position of its own."""
    return source, message_number(message.message_id or uuid4().hex), message.data


def _alerts(result: Keyed) -> Iterator[tuple[bytes, bytes]]:
    if alerts := result[1].tables.get("alerts"):
        for key, payload in map(as_message, alerts.to_pylist()):
            yield key.encode(), payload
