"""The output tables."""

import pyarrow as pa

from dialogrank.acts.schema import ACTS
from dialogrank.analyses.utterances import UTTERANCES
from dialogrank.data.records import REJECTS
from dialogrank.salience.schema import TABLES as SALIENCE_TABLES
from dialogrank.speakers import SPEAKERS

TABLES: dict[str, pa.Schema] = {
    **SALIENCE_TABLES,
    "utterances": UTTERANCES,
    "acts": ACTS,
    "speakers": SPEAKERS,
    "rejects": REJECTS,
}
