"""Hides what identifies a customer, word for word. docs/privacy.md gives the rules."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dialogrank.masking.stage import MaskStage
    from dialogrank.masking.text import mask_raw, mask_text

__all__ = ["MaskStage", "mask_raw", "mask_text"]


def __getattr__(name: str) -> Any:
    """Imported on first use: settings and queries need the kinds and the pseudonyms, but not numba."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'stage' if name == 'MaskStage' else 'text'}"), name)
