"""The options for ranks, windows and alerts, which `analyze`, `index` and `stream` share."""

import argparse
import os

from dialogrank.errors import DialogrankError
from dialogrank.formats.settings_file import read_settings_file
from dialogrank.salience.settings import SCORINGS, SalienceSettings


def add_salience_options(parser: argparse.ArgumentParser) -> None:
    usual = SalienceSettings()
    add = parser.add_argument_group("tags and alerts").add_argument
    add("--window", type=float, default=usual.window, metavar="SECONDS", help="the sliding window (%(default)g)")
    add("--hop", type=float, metavar="SECONDS", help=f"time between window positions ({usual.hop:g})")
    add(
        "--scoring",
        choices=SCORINGS,
        default=usual.scoring,
        help="'paper' gives the examples in Huerta's paper; 'printed' is its equation as printed",
    )
    add("--alpha", type=float, help="the exponent of the rank in the score's denominator")
    add("--by-speaker", action="store_true", help="rank each speaker's words on their own")
    add(
        "--alert-rate",
        type=share,
        default=usual.alert_rate,
        metavar="SHARE",
        help="the share of ordinary conversations that alert or count as unusual (0.02, or 2%%)",
    )
    add("--threshold", type=float, metavar="SCORE", help="a static alert threshold, in place of the calibrated one")
    lists = {"--watch": "always alert on these; ROLE:TERM watches one role", "--mute": "never tag or alert on these"}
    for flag, purpose in lists.items():
        about = f"{purpose}. Terms with commas between, or a file with one a line; may be repeated"
        add(flag, action="append", default=[], metavar="TERMS_OR_FILE", help=about)
    about = "spellings that count as one term; a line is like `kubernetes: k8s, cooper netties`"
    add("--aliases", metavar="FILE", help=about)


def salience_settings(arguments: argparse.Namespace) -> SalienceSettings:
    from dialogrank.salience.aliases import read_aliases

    return SalienceSettings(
        window=arguments.window,
        hop=min(SalienceSettings.hop, arguments.window) if arguments.hop is None else arguments.hop,
        scoring=arguments.scoring,
        alpha=arguments.alpha,
        threshold=arguments.threshold,
        alert_rate=arguments.alert_rate,
        by_speaker=arguments.by_speaker,
        watch=tuple(term for given in arguments.watch for term in _listed_terms(given)),
        mute=tuple(term for given in arguments.mute for term in _listed_terms(given)),
        aliases=read_aliases(arguments.aliases) if arguments.aliases else (),
    )


def share(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _listed_terms(given: str) -> list[str]:
    if os.path.isfile(given):
        lines = [line for line in read_settings_file(given).split("\n") if not line.startswith("#")]
    elif given.lower().endswith((".txt", ".csv", ".list")) or given.startswith(("/", "./", "../", "~")):
        raise DialogrankError(f"{given}: no such file of terms")
    else:
        lines = [given]
    return [term.strip() for line in lines for term in line.split(",") if term.strip()]
