"""Reads the ICSI meeting corpus from its public NXT release, as a labelled table of words."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from dialogrank.acts.training.mrda import FINE_ACTS, fine_act
from dialogrank.errors import DialogrankError

_ID = "{http://nite.sourceforge.net/}id"
_WORDS, _ACTS = ".words.xml", ".dialogue-acts.xml"

# The split that Zimmermann and the work before him use. All other meetings are for training.
_SPLITS = {
    "dev": "Bed003 Bed010 Bmr005 Bmr014 Bmr019 Bmr024 Bmr030 Bro004 Bro011 Bro018 Bro024",
    "test": "Bed006 Bed012 Bed016 Bmr001 Bmr010 Bmr022 Bmr028 Bro008 Bro014 Bro021 Bro027",
    "extra": "Bmr013 Bmr018",
}


def is_release(path: Path) -> bool:
    return path.is_dir() or path.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz"))


def read_release(path: Path) -> pa.Table:
    """`path` is the release's folder or archive. WordFeatures without a dialog act is left out."""
    try:
        files = dict(_files(path))
        rows = [
            row
            for name in sorted(files)
            if name.endswith(_ACTS)
            for row in _channel(name, files[name], files[name.removesuffix(_ACTS) + _WORDS])
        ]
    except (KeyError, ElementTree.ParseError, tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise DialogrankError(f"{path}: a damaged or incomplete ICSI release: {error}") from error
    if not rows:
        raise DialogrankError(f"{path}: no DialogueActs/*{_ACTS} of the ICSI release in it")
    return pa.Table.from_pylist(rows)


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    def is_wanted(name: str) -> bool:
        return name.endswith((_WORDS, _ACTS)) and Path(name).parent.name in ("Words", "DialogueActs")

    if path.is_dir():
        yield from ((file.name, file.read_bytes()) for file in path.rglob("*.xml") if is_wanted(str(file)))
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            yield from ((Path(name).name, zipped.read(name)) for name in zipped.namelist() if is_wanted(name))
    else:
        with tarfile.open(path) as archive:
            for member in archive:
                if is_wanted(member.name) and (file := archive.extractfile(member)):
                    yield Path(member.name).name, file.read()


def _channel(name: str, acts_xml: bytes, words_xml: bytes) -> Iterator[dict[str, Any]]:
    meeting = name.partition(".")[0]
    split = next((split for split, meetings in _SPLITS.items() if meeting in meetings), "train")
    elements = list(ElementTree.fromstring(words_xml))
    position = {element.get(_ID): number for number, element in enumerate(elements)}
    for act in ElementTree.fromstring(acts_xml).iter("dialogueact"):
        tag = re.sub(r"\bsj\b", "s", act.get("type", ""))
        spans = [re.findall(r"id\(([^)]*)\)", child.get("href", "")) for child in act]
        words = _words([element for ids in spans for element in elements[position[ids[0]] : position[ids[-1]] + 1]])
        if not words or not (fine := fine_act(tag)):
            continue
        times = _filled([time for word in words for time in word[1:]], _time(act, "starttime"), _time(act, "endtime"))
        shared = {"conversation_id": meeting, "speaker": act.get("participant"), "act_id": act.get(_ID)}
        shared |= {"act": FINE_ACTS[fine], "tag": tag, "split": split}
        for (text, *_), start, end in zip(words, times[::2], times[1::2], strict=True):
            yield shared | {"word": text, "start": start, "end": end}


def _words(elements: list[ElementTree.Element]) -> list[list[Any]]:
    """Text, start and end of each word, with its clitics, hyphenated parts and punctuation joined to it."""
    words: list[list[Any]] = []
    after_hyphen = False
    for element in elements:
        kind, text = element.get("c", ""), (element.text or "").strip()
        if element.tag != "w" or "QUOTE" in kind or kind == "SYM":
            continue
        text += "-" * (kind == "TRUNCW")
        is_spoken = any(map(str.isalnum, text))
        shares_time = words and np.isnan(words[-1][2]) and not np.isnan(words[-1][1]) and not element.get("starttime")
        if words and (after_hyphen or shares_time or text.startswith("'") or not is_spoken):
            words[-1][0] += text
            if is_spoken:
                words[-1][2] = _time(element, "endtime")
        elif is_spoken:
            words.append([text, _time(element, "starttime"), _time(element, "endtime")])
        after_hyphen = kind == "HYPH"
    return words


def _time(element: ElementTree.Element, name: str) -> float:
    return float(element.get(name) or "nan")


def _filled(times: list[float], start: float, end: float) -> list[float]:
    """Spreads the missing times evenly between their neighbours, or the act's own start and end."""
    known = np.array([start, *times, end])
    if not np.isnan(known[1:-1]).any():
        return times
    positions = np.flatnonzero(~np.isnan(known))
    return np.interp(np.arange(1, len(times) + 1), positions, known[positions]).round(3).tolist()
