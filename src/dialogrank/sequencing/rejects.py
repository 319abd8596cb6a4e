"""Reject rows for records that were read but cannot be placed."""

import json

import pyarrow as pa

from dialogrank.records import REJECTS


def reject_records(records: pa.Table, reason: str) -> pa.Table:
    rows = [
        record | {"reason": reason, "raw": json.dumps(_as_native_row(record), ensure_ascii=False)}
        for record in records.to_pylist()
    ]
    return pa.Table.from_pylist(rows, REJECTS)


def _as_native_row(record: dict) -> dict:
    row = {name: record[name] for name in ("conversation_id", "speaker", "start", "end", "seq")}
    row["word" if record["is_word"] else "text"] = record["text"]
    return {name: value for name, value in row.items() if value is not None}
