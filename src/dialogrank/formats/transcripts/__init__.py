"""What recognisers and meeting tools write: one small module a format.

A module has `recognises` and `read`, and is listed here. The first that recognises a file reads it.
"""

import re
from dataclasses import replace
from typing import Any

from dialogrank.data.records import Reading
from dialogrank.formats.cleaning import CONTROL_CODES
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.rejects import Unreadable
from dialogrank.formats.transcripts import (
    amazon_calls,
    amazon_transcribe,
    assemblyai,
    azure,
    captions,
    ctm,
    deepgram,
    google,
    plain_text,
    revai,
    stm,
    ttml,
    whisper,
    whisper_cpp,
)
from dialogrank.formats.transcripts.transcript import WRONG_SHAPE, Transcript, describe

JSON_FORMATS = (amazon_transcribe, amazon_calls, deepgram, google, azure, revai, whisper_cpp, assemblyai, whisper)
TEXT_FORMATS = (captions, ttml, ctm, stm)  # Other text is plain text.
SUFFIXES = tuple(suffix for module in TEXT_FORMATS for suffix in module.SUFFIXES)


def read_json(document: Any, name: str, options: ReadOptions) -> Reading | None:
    """None if no format recognises the document."""
    document = whisper.from_bare_list(document)
    if isinstance(document, list) and document and isinstance(document[0], dict) and google.recognises(document[0]):
        document = document[0]  # Google's Node client gives the response first in a list.
    module = isinstance(document, dict) and next((each for each in JSON_FORMATS if each.recognises(document)), None)
    return _read(module, document, name, options) if module else None


def text_format(opening: str, suffix: str) -> Any:
    """The module that reads text with this beginning, or else with this suffix. None if there is none."""
    by_suffix = next((module for module in TEXT_FORMATS if suffix in module.SUFFIXES), None)
    return next((module for module in TEXT_FORMATS if module.recognises(opening[:4096])), by_suffix)


def read_text(text: str, suffix: str, name: str, options: ReadOptions) -> Reading:
    text = re.sub(CONTROL_CODES, "", text)
    return _read(text_format(text, suffix) or plain_text, text, name, options)


def _read(module: Any, content: Any, name: str, options: ReadOptions) -> Reading:
    transcript = Transcript(name, options)
    try:
        module.read(content, transcript)
    except WRONG_SHAPE as error:
        transcript.reject(f"not laid out as {module.NAME} is: {describe(error)}", position=0)
    except Unreadable as error:
        transcript.rejects.append(error.reject)
    return replace(transcript.reading(), format=module.NAME)
