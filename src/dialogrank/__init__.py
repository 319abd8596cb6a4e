"""Conversation analytics: salient terms, unusual conversations and dialog acts.

Names are imported on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dialogrank.api import Live, analyze, build_index, read_transcripts
    from dialogrank.errors import DialogrankError
    from dialogrank.flags.file import read_rules
    from dialogrank.flags.rule import Rule
    from dialogrank.formats.options import ReadOptions
    from dialogrank.salience.index import Index
    from dialogrank.salience.settings import SalienceSettings
    from dialogrank.settings import Settings
    from dialogrank.storage.index_store import load_index
    from dialogrank.storage.output import Output

_MODULES = {
    "analyze": "api",
    "build_index": "api",
    "read_transcripts": "api",
    "Live": "api",
    "load_index": "storage.index_store",
    "read_rules": "flags.file",
    "Rule": "flags.rule",
    "Index": "salience.index",
    "Output": "storage.output",
    "ReadOptions": "formats.options",
    "SalienceSettings": "salience.settings",
    "Settings": "settings",
    "DialogrankError": "errors",
}

__all__ = [
    "DialogrankError",
    "Index",
    "Live",
    "Output",
    "ReadOptions",
    "Rule",
    "SalienceSettings",
    "Settings",
    "analyze",
    "build_index",
    "load_index",
    "read_rules",
    "read_transcripts",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
