"""Columns of numbers in a form that is small in the page and quick to open. `unpacked` in data.js reads it."""

import base64
import zlib
from typing import Any

import numpy as np
import pyarrow as pa

_LARGEST = 2**47  # A code must be exact in JavaScript.


def packed(values: np.ndarray | pa.Array | pa.ChunkedArray, decimals: int = 0) -> dict[str, Any]:
    """Each value as its distance from the least, plus 1, with 0 for a missing one; then deflated.

    All first bytes come before all second bytes, which are mostly alike and so deflate to little.
    """
    scaled = np.asarray(values)
    if is_real := scaled.dtype.kind == "f":
        scaled = np.rint(scaled * 10**decimals)
    is_known = np.abs(scaled) < _LARGEST
    low = int(scaled.min(initial=_LARGEST if is_real else scaled.max(initial=0), where=is_known))
    codes = np.where(is_known, scaled - (low - 1), 0).astype("<i8")
    width = max((int(codes.max(initial=0)).bit_length() + 7) // 8, 1)
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)
    data = deflater.compress(codes.view(np.uint8).reshape(-1, 8)[:, :width].T.tobytes()) + deflater.flush()
    scale = 10**decimals if is_real else None
    return {"packed": base64.b64encode(data).decode(), "width": width, "low": low, "scale": scale}
