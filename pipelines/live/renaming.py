"""What masking a stream's output again asks of its checkpoint, so that the stream can carry on afterwards."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.chunk import KEY, part_names
from dialogrank.data.ipc import Envelope
from dialogrank.errors import DialogrankError
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.pipelines.live.journal import CHECKPOINT, Journal, encode
from dialogrank.sequencing.privacy import replace_names
from dialogrank.storage.locations import Location
from dialogrank.storage.output import Output
from dialogrank.storage.removal import id_hashes


def check_drained(out: Location) -> None:
    """An open conversation's state is made of words that were masked by the old rules."""
    spoken, closed = (part_names(Output(out).table(name, KEY.names)) for name in ("utterances", "conversations"))
    is_open = not pc.all(pc.is_in(spoken, closed.combine_chunks()), min_count=0).as_py()
    if (out / CHECKPOINT).exists():
        header = Journal(out).checkpoint().header
        is_open = is_open or header["open"] or any(Journal(out).after(header["delivery"]))
    if is_open:
        raise DialogrankError(
            f"the stream in {out} has open conversations: close them first, by resuming it with --until-idle 0"
        )


def stage_checkpoint(out: Location, staged: Location, pseudonyms: Pseudonyms, run: dict[str, Any]) -> list[str]:
    """Gives the checkpoint the new `run`'s counts and index, and pseudonyms. Returns the staged files."""
    if not (out / CHECKPOINT).exists():
        return []
    checkpoint = Journal(out).checkpoint()
    header = checkpoint.header | {"counts": run["counts"], "index": run["versions"]["index"]}
    header["positions"] = _renamed_json(header["positions"], pseudonyms)
    ids = Output(out).table("conversations", ["conversation_id"])[0].unique()
    old, new = (pa.array(id_hashes(names.to_pylist())) for names in (ids, pseudonyms.replace_all(ids)))

    def renamed(table: pa.Table) -> pa.Table:
        if (position := table.schema.get_field_index("conversation")) >= 0:  # The hash of an id.
            hashes = pc.coalesce(new.take(pc.index_in(table[position], old)), table[position])
            table = table.set_column(position, "conversation", hashes)
        return replace_names(table, pseudonyms)

    (staged / CHECKPOINT).write(
        encode(Envelope(header, {name: renamed(table) for name, table in checkpoint.tables.items()}))
    )
    return [CHECKPOINT]


def _renamed_json(value: Any, pseudonyms: Pseudonyms) -> Any:
    if isinstance(value, dict):
        return {pseudonyms.replace(name): _renamed_json(each, pseudonyms) for name, each in value.items()}
    return pseudonyms.replace(value) if isinstance(value, str) else value
