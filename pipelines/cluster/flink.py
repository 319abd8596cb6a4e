"""The settings that dialogrank's jobs get on Flink, wherever the user gives none."""

import argparse

from apache_beam.options.pipeline_options import PipelineOptions

Defaults = dict[str, int | None]  # None is for a switch.

BATCH_DEFAULTS: Defaults = {
    "--environment_cache_millis": 5_000,  # Or else every stage starts its Python workers anew.
}
STREAM_DEFAULTS: Defaults = {
    "--checkpointing_interval": 10_000,  # Rows are written only once a checkpoint holds them.
    # Beam keeps stable input in a ring of this many buffers plus one. With the default of 1, the ring wraps after a
    # single failed checkpoint, and lets through rows that no checkpoint holds.
    "--num_concurrent_checkpoints": 10,
    # A stream restarts without end, whatever limit the cluster sets for batch jobs. Beam ignores these two in batch.
    "--number_of_execution_retries": 2**31 - 1,
    "--execution_retry_delay": 5_000,
    # Or else what a bundle gives during a checkpoint is kept back until the next bundle, and the watermark passes it.
    "--finish_bundle_before_checkpointing": None,
    "--max_bundle_size": 20_000,  # Messages are parsed a bundle at a time.
}


class FlinkJobOptions(PipelineOptions):
    """The job server's flags that we use. Until it has asked the server, Beam would call them unparseable."""

    @classmethod
    def _add_argparse_args(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--savepoint_path")
        for name, value in STREAM_DEFAULTS.items():
            if value is None:
                parser.add_argument(name, action="store_true", default=None)
            else:
                parser.add_argument(name, type=int)
