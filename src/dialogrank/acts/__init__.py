"""Dialog acts: cuts each speaker's words into acts and names them, with a conditional random field.

A word's path: `lexicon` (spelling to token), `cues` (what surrounds it), `linear` or `neural` (label scores),
`decoder` (labels to acts). `stage` runs these over chunks, and `training` builds the models that `models` loads.
"""

SHIPPED_MODELS = ("accurate", "fast", "fine")
DEFAULT_MODEL = "accurate"
