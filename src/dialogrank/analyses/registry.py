"""The one list of analyses. The API, the batch and live graphs, `forget` and `--skip` all read it."""

import pyarrow as pa

from dialogrank.analyses.analysis import Analysis
from dialogrank.analyses.builtin import BUILTIN
from dialogrank.data.records import REJECTS
from dialogrank.errors import DialogrankError
from dialogrank.settings import Settings

ANALYSES: dict[str, Analysis] = {}
TABLES: dict[str, pa.Schema] = {}  # The declared schema of each output table, whichever analyses are skipped.


def register(analysis: Analysis) -> None:
    if analysis.name in ANALYSES or TABLES.keys() & analysis.tables.keys():
        raise ValueError(f"the name {analysis.name!r}, or one of its tables, is taken")
    if not ANALYSES.keys() >= set(analysis.needs):
        raise ValueError(f"{analysis.name} can only need analyses that come before it")
    ANALYSES[analysis.name] = analysis
    _declare_tables()


def unregister(name: str) -> None:
    del ANALYSES[name]
    _declare_tables()


def _declare_tables() -> None:
    TABLES.clear()
    for analysis in ANALYSES.values():
        TABLES.update(analysis.tables)
        TABLES.update({name: pa.schema([*TABLES[name], *added]) for name, added in analysis.columns.items()})
    TABLES["rejects"] = REJECTS


def chosen_analyses(settings: Settings) -> list[Analysis]:
    """Those that are not skipped, and need none that is."""
    optional = [name for name, analysis in ANALYSES.items() if not analysis.essential]
    if refused := [name for name in settings.skip if name not in optional]:
        raise DialogrankError(
            f"cannot skip {refused[0]!r}; the analyses that can be skipped are: {', '.join(optional)}"
        )
    chosen: dict[str, Analysis] = {}
    for name, analysis in ANALYSES.items():
        if name not in settings.skip and chosen.keys() >= set(analysis.needs):
            chosen[name] = analysis
    return list(chosen.values())


def model_versions(settings: Settings) -> dict[str, str]:
    """Loads every model that the run needs, so that a bad one is found before any work is done."""
    return {name: version for each in chosen_analyses(settings) for name, version in each.models(settings).items()}


for _analysis in BUILTIN:
    register(_analysis)
