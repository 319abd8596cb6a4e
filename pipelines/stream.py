"""The live job: a source to tables and alerts."""

import threading
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from dialogrank.analyses.analysis import Scope
from dialogrank.analyses.binding import refuse_changes
from dialogrank.analyses.registry import model_versions
from dialogrank.errors import DialogrankError
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.pipelines.live.alert_queue import AlertQueue
from dialogrank.pipelines.live.engine import local_engine
from dialogrank.pipelines.live.feeder import Feeder
from dialogrank.pipelines.live.indexes import IndexFollower
from dialogrank.pipelines.live.journal import Journal
from dialogrank.pipelines.live.loop import Status, StreamLoop
from dialogrank.pipelines.live.publisher import Publisher
from dialogrank.pipelines.live.settings import LiveSettings
from dialogrank.pipelines.local import local_failures
from dialogrank.pipelines.output_folder import INDEX_COPIES, claim_output, details_of, remember_indexes, run_record
from dialogrank.pipelines.runner import Runner
from dialogrank.pipelines.sources import open_sink, open_source, parse_address, sink_file
from dialogrank.sequencing import Sequencer
from dialogrank.settings import Settings
from dialogrank.storage.forgotten import Forgotten
from dialogrank.storage.index_store import current_version
from dialogrank.storage.locations import is_url, locate
from dialogrank.transforms.live import AnalyzeLive


def stream(
    source: str,
    folder: str,
    index: str,
    settings: Settings,
    live: LiveSettings,
    runner: Runner,
    stop: threading.Event | None = None,
    status: Status | None = None,
) -> None:
    """Runs on this machine until the source ends or is idle, or `stop` suspends it. Resumes an earlier stream."""
    if is_url(folder):
        raise DialogrankError(f"a stream on this machine keeps its journal in OUT, which must be local, not {folder}")
    out = locate(folder)
    current_version(locate(index))
    model_versions(settings)
    leave_out = list(filter(None, [folder, index, settings.metadata]))
    if live.alerts != "-" and not is_url(live.alerts):
        leave_out.append(sink_file(live.alerts, "alerts"))  # Or the stream would read its own alerts.
        if Path(leave_out[-1]).resolve().is_relative_to(Path(folder).resolve()):
            raise DialogrankError(f"--alerts must be outside {folder}, which holds only the tables")
    elif live.alerts.startswith("kafka://") and live.alerts == source:
        raise DialogrankError("--alerts must be another topic than SOURCE")

    pseudonyms = Pseudonyms.of(settings.mask)

    def record(version: str, counts: dict[str, int]) -> dict[str, Any]:
        details = details_of({"source": source, "stream": live.as_json()}, settings.mask, earlier) | {"counts": counts}
        return run_record("stream", settings, runner.name, f"{INDEX_COPIES}/{version}", **details)

    with local_failures(), ExitStack() as stack:
        reader = stack.enter_context(
            closing(open_source(source, settings.reading, live.kafka, leave_out, pseudonyms.replace))
        )
        connect, to_broker = partial(open_sink, live.alerts, live.kafka, "alerts"), bool(parse_address(live.alerts))
        alerts = None if to_broker else stack.enter_context(closing(connect()))
        earlier = stack.enter_context(claim_output(out, "stream"))
        journal = Journal(out)
        alerts = alerts or stack.enter_context(closing(AlertQueue(out, connect)))
        checkpoint = journal.checkpoint()
        if earlier and not checkpoint.header:
            raise DialogrankError(f"{out} has lost its checkpoint, so resuming would repeat rows: choose a new folder")
        if earlier and (any(journal.after(checkpoint.header["delivery"])) or checkpoint.header["open"]):
            remedy = "close them first, by resuming it as it was with --until-idle 0"
            refuse_changes(earlier, settings, Scope.STREAM, "the stream has open conversations, and ran", remedy)
        remember_indexes(out, index)
        pseudonyms = pseudonyms.keeping(journal.ids(checkpoint))
        feeder = Feeder(journal, checkpoint.header, IndexFollower(locate(index), out), live.lateness)
        publisher = stack.enter_context(
            closing(Publisher(out, journal, checkpoint.header.get("counts", {}), record, live.roll))
        )
        analysis = AnalyzeLive(
            (out / INDEX_COPIES).path,
            Sequencer.of(settings, live.idle, pseudonyms.kept),
            settings,
            lateness=live.lateness,
            in_process=True,
        )
        engine = stack.enter_context(local_engine(analysis, runner.options))
        loop = StreamLoop(engine, feeder, publisher, alerts, status or Status())
        loop.recover(checkpoint.tables)
        reader.seek(dict(feeder.positions))
        feeder.start(reader, Forgotten.read(out), pseudonyms)
        loop.run(reader, live.until_idle, stop or threading.Event())
