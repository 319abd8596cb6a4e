"""The live analysis: a sequencer and two branches, as stateful DoFns.

Elements are `(lane, Envelope)`. A lane is a fixed share of the conversations (see `lanes`), so one element, one read of
state and one call of the core serve many of them.

A *delivery*, the input, has the tables `arrivals` (`ARRIVALS`) and `rejects`, and in its header:
    index       the index version for conversations that begin now, as a folder within `indexes`
    frontier    optional: the source's watermark after this delivery, if it knows it. Saves waiting for a timer
    lag         optional: seconds by which the reader is behind the source
    checkpoint  optional: asks every DoFn to add its state to its result, as tables named `state/...`
It may also carry such `state/...` tables, to resume from.

A *result*, the output, has finished rows by table name. Its header is the delivery's, with the `step` number and the
`branch`. Every step gives one result for each of `BRANCHES`, and a branch's steps are computed in order. After a
corrected file, the sequencer's result also has `withdrawn`: the keys of the parts whose rows must be removed.
"""

from dialogrank.transforms.live.graph import BRANCHES, AnalyzeLive
from dialogrank.transforms.live.memory import STATE, WITHDRAWN, Keyed

__all__ = ["BRANCHES", "STATE", "WITHDRAWN", "AnalyzeLive", "Keyed"]
