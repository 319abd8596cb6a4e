"""The live job's graph for Flink and Dataflow, and its launch."""

import math
import threading
import time
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from dialogrank.analyses.analysis import Scope
from dialogrank.analyses.binding import refuse_changes, refuse_differences
from dialogrank.errors import DialogrankError
from dialogrank.masking.kinds import masking_version
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.pipelines.cluster.brokers import Brokers
from dialogrank.pipelines.cluster.settings import ClusterSettings
from dialogrank.pipelines.live.indexes import IndexFollower
from dialogrank.pipelines.live.settings import LiveSettings
from dialogrank.pipelines.output_folder import (
    INDEX_COPIES,
    claim_output,
    copy_index,
    remember_indexes,
    run_record,
    share_model,
)
from dialogrank.pipelines.runner import Runner
from dialogrank.sequencing import Sequencer
from dialogrank.settings import Settings
from dialogrank.storage.forgotten import Forgotten
from dialogrank.storage.index_store import CURRENT, current_version, read_version
from dialogrank.storage.locations import Location, locate
from dialogrank.storage.output import RUN
from dialogrank.storage.table_files import add_empty_tables
from dialogrank.transforms.live import AnalyzeLive
from dialogrank.transforms.live.deliver import Deliver
from dialogrank.transforms.live.write import WRITTEN, WriteLive

_LANES_A_SHARD = 16
_STEPS_IN_LATENESS = 5  # Each step rewrites a lane's state, so steps are as rare as the lateness makes harmless.
_SHORTEST_STEP = 0.5
INDEX_CHECK_SECONDS = 30


def stream_on_cluster(
    source: str,
    folder: str,
    index: str,
    settings: Settings,
    live: LiveSettings,
    cluster: ClusterSettings,
    runner: Runner,
) -> Any:
    """Prepares the output folder and submits the job. Returns Beam's `PipelineResult`, without waiting."""
    brokers = Brokers(cluster, runner.is_dataflow, live.kafka)
    brokers.check(source, "SOURCE")
    if live.alerts != "-":
        brokers.check(live.alerts, "--alerts")
    if math.isfinite(live.until_idle):
        raise DialogrankError("--until-idle is for the local runner: on a cluster, stop the job there")
    out, version = locate(folder), current_version(locate(index))
    runner.check_shared(out)
    launched = read_version(version).version
    details = {"source": source, "stream": live.as_json() | {"lanes": cluster.lanes}}
    record = run_record("stream", settings, runner.name, f"{INDEX_COPIES}/{launched}", **details)
    with claim_output(out, "stream") as earlier:
        _check_resumption(out, earlier, record, settings, runner)
        record["masking"] = masking_version(earlier)
        pipeline = runner.streaming_pipeline()
        in_service = IndexInService(locate(index).path, out.path, launched)
        messages = brokers.read(pipeline, source)
        deliveries = messages | Deliver(
            settings.reading, cluster.lanes, in_service, Forgotten.read(out), Pseudonyms.of(settings.mask)
        )
        results = deliveries | _analysis(out, share_model(settings, out, runner), live, cluster.lanes)
        _ = results | WriteLive(out.path, live.roll, math.ceil(cluster.lanes / _LANES_A_SHARD), runner.is_dataflow)
        if live.alerts != "-":
            brokers.send_alerts(results, live.alerts)
        remember_indexes(out, index)
        copy_index(version, out)
        (out / RUN).write_json(record)
        add_empty_tables(out, [])
        return runner.submit(pipeline)


def _analysis(out: Location, settings: Settings, live: LiveSettings, lanes: int) -> AnalyzeLive:
    sequencer = Sequencer.of(settings, live.idle)
    sequencer = replace(
        sequencer,
        remembered_closes=max(sequencer.remembered_closes // lanes, 20_000),
        remembered_identities=max(sequencer.remembered_identities // lanes, 20),
    )
    pace = max(live.lateness / _STEPS_IN_LATENESS, _SHORTEST_STEP)
    return AnalyzeLive((out / INDEX_COPIES).path, sequencer, settings, lateness=live.lateness, pace=pace)


def _check_resumption(
    out: Location, earlier: dict[str, Any] | None, now: dict[str, Any], settings: Settings, runner: Runner
) -> None:
    """The runner holds a stream's offsets and its open conversations, so only the runner can resume one."""
    if earlier is None:
        return
    if "lanes" not in earlier["stream"]:
        raise DialogrankError(f"{out} holds a stream of the local runner: choose a new folder")
    if not runner.resumes:
        # A Pub/Sub subscription keeps its own position, so there a new job only adds rows.
        if now["source"].startswith("kafka://") and (out / WRITTEN).files():
            flag = "--update" if runner.is_dataflow else "--savepoint_path"
            raise DialogrankError(
                f"{out} holds an earlier job's rows, which a new job would repeat: "
                f"resume that job with {flag}, or choose a new folder"
            )
        return
    what, remedy = "the job being resumed ran", "let that job finish, and start one in a new folder"
    refuse_changes(earlier, settings, Scope.STREAM, what, remedy)
    refuse_differences(earlier["stream"], {"lanes": now["stream"]["lanes"]}, what, remedy)


@dataclass(frozen=True)
class IndexInService:
    """Called on workers. Those that cannot see the index folder stay on the version that the launcher copied."""

    index: str
    out: str
    launched: str

    def __call__(self) -> str:
        with _following:
            return _look_up(self, time.monotonic() // INDEX_CHECK_SECONDS)


_following = threading.Lock()


@lru_cache(maxsize=8)
def _look_up(job: IndexInService, _period: float) -> str:
    return _follower(job).current() if (locate(job.index) / CURRENT).exists() else job.launched


@cache
def _follower(job: IndexInService) -> IndexFollower:
    return IndexFollower(locate(job.index), locate(job.out))
