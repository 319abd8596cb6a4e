"""How the three stateful steps are joined."""

from dataclasses import dataclass

import apache_beam as beam

from dialogrank.analyses import analysis
from dialogrank.data.ipc import Envelope
from dialogrank.salience.settings import SalienceSettings
from dialogrank.sequencing.sequencer import Sequencer
from dialogrank.settings import Settings
from dialogrank.transforms import coders  # noqa: F401
from dialogrank.transforms.dataclass_transform import DataclassTransform
from dialogrank.transforms.live.branches import ActsFn, SalienceFn
from dialogrank.transforms.live.memory import STATE, WITHDRAWN, Keyed
from dialogrank.transforms.live.sequence import SequenceFn

BRANCHES = ("sequencer", *analysis.BRANCHES)


@dataclass
class AnalyzeLive(DataclassTransform):
    """Input: deliveries, timestamped in the global window. Output: results. See the package's description."""

    indexes: str
    sequencer: Sequencer
    settings: Settings | SalienceSettings | None = None
    model: str | None = None
    lateness: float = 0.0  # Seconds of event time that a record waits for others that belong before it.
    pace: float | None = None  # Where the watermark follows the wall clock: the seconds between a lane's steps.
    in_process: bool = False  # The runner keeps state in this process only, and never retries from an earlier one.

    def expand(self, deliveries: beam.PCollection) -> beam.PCollection:
        settings = Settings.of(self.settings, model=self.model)
        steps = deliveries | "Sequence" >> beam.ParDo(
            SequenceFn(self.sequencer, self.lateness, self.pace, self.in_process)
        )
        # In a savepoint, Flink's runner knows a stateful step by its input, so no two may share one.
        for_salience, for_acts = (
            steps | f"For{name}" >> beam.MapTuple(_without_rejects) for name in ("Salience", "Acts")
        )
        return (
            steps | "Rejects" >> beam.MapTuple(_sequencer_result),
            for_salience | "Salience" >> beam.ParDo(SalienceFn(self.indexes, settings, self.in_process)),
            for_acts | "Acts" >> beam.ParDo(ActsFn(settings, self.in_process)),
        ) | "Results" >> beam.Flatten()


def _without_rejects(lane: int, step: Envelope) -> Keyed:
    return lane, Envelope(step.header, {name: table for name, table in step.tables.items() if name != "rejects"})


def _sequencer_result(lane: int, step: Envelope) -> Keyed:
    own = {
        name: table
        for name, table in step.tables.items()
        if name in ("rejects", WITHDRAWN) or name.startswith(f"{STATE}sequencer/")
    }
    return lane, Envelope(step.header | {"branch": "sequencer"}, own)
