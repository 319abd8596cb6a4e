"""Reject rows for records that were read but cannot be placed."""

import json

import pyarrow as pa

from dialogrank.data.records import REJECTS, native_row


def reject_records(records: pa.Table, reason: str) -> pa.Table:
    rows = [
        record | {"reason": reason, "raw": json.dumps(native_row(record), ensure_ascii=False)}
        for record in records.to_pylist()
    ]
    return pa.Table.from_pylist(rows, REJECTS)
