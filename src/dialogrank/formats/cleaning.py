"""Text, speakers and roles in one spelling, whichever format they came from."""

import html
import unicodedata
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.formats.limits import MAX_LABEL_LENGTH, MAX_WORD_LENGTH

CONTROL_CODES = "\x1b\\[[0-9;]*[A-Za-z]|[\\x00-\\x08\\x0e-\\x1f\\x7f\ufeff\u200e\u200f\u202a-\u202e]"
_ROLES = dict.fromkeys(("agent", "rep", "representative", "advisor", "adviser", "operator"), "agent") | dict.fromkeys(
    ("customer", "caller", "client", "visitor", "end user", "end-user", "end_user"), "customer"
)
LONG_WORD = f"a word is longer than {MAX_WORD_LENGTH:,} characters"


def clean_text(texts: pa.StringArray) -> pa.StringArray:
    """Composes accents, and drops control codes and outer white space."""
    data = bytes_of(texts)
    lowest, highest = data.min(initial=0x7E), data.max(initial=0x21)
    if lowest > 0x20 and highest < 0x7F:
        return texts
    if lowest < 0x20 or highest > 0x7E:
        unusual = pc.invert(pc.ascii_is_printable(texts)).fill_null(False)
        mended = pc.utf8_normalize(pc.replace_substring_regex(texts.filter(unusual), CONTROL_CODES, ""), "NFC")
        texts = pc.replace_with_mask(texts, unusual, mended)
    return pc.utf8_trim_whitespace(texts)


def without_html(texts: pa.StringArray) -> pa.StringArray:
    """Help desks export a message as `<p>...</p>`. Markup anywhere else may be what someone typed, so it stays."""
    if not pc.starts_with(texts, "<").true_count:
        return texts
    is_html = pc.match_substring_regex(texts, r"(?s)^<(p|div)\b.*</\w+>$").fill_null(False)
    bare = pc.replace_substring_regex(texts.filter(is_html), r"</?(p|div|br|li|tr|td|h\d)\b[^<>]*>", " ")
    bare = pc.replace_substring_regex(bare, r"</?[A-Za-z][^<>]*>", "").to_pylist()
    words = pa.array([" ".join(html.unescape(text).split()) for text in bare], pa.string())
    return pc.replace_with_mask(texts, is_html, words)


def bytes_of(texts: pa.StringArray) -> np.ndarray:
    return ragged.utf8_of(texts)[1]


def has_long_word(text: str) -> bool:
    return len(text) > MAX_WORD_LENGTH and max(map(len, text.split()), default=0) > MAX_WORD_LENGTH


def metadata_key(heading: str) -> str:
    """`Queue Name` and `queue_name` are one key."""
    return "_".join(unicodedata.normalize("NFC", heading[:MAX_LABEL_LENGTH]).lower().split())


@lru_cache(maxsize=4096)
def role_of(role: str | None = None, speaker: str | None = None) -> str | None:
    """The stated role in lower case, or else the one that a speaker's label such as "Agent" gives away."""
    if role:
        return _ROLES.get(role.lower(), role.lower())
    return _ROLES.get(unicodedata.normalize("NFKC", speaker).lower().rstrip(". 0123456789")) if speaker else None
