import argparse
import json
from dataclasses import asdict

import pytest

from dialogrank.cli.salience_options import add_salience_options, salience_settings
from dialogrank.errors import DialogrankError
from dialogrank.salience.settings import SalienceSettings


def parse(*flags):
    parser = argparse.ArgumentParser()
    add_salience_options(parser)
    return salience_settings(parser.parse_args(flags))


def test_the_flags_default_to_the_settings_defaults():
    assert parse() == SalienceSettings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lists_come_from_flags_and_files_and_survive_json(tmp_path, encoding):
    (tmp_path / "watch.txt").write_text("# legal\r\ncustomer:lawyer\r\n\r\ncafé crème\r\n", encoding)
    settings = parse(
        "--watch", str(tmp_path / "watch.txt"), "--watch", "fire, smoke", "--alert-rate", "5%", "--window", "9"
    )
    assert settings.watch == ("customer:lawyer", "café crème", "fire", "smoke")
    assert (settings.alert_rate, settings.hop) == (0.05, 9)
    assert SalienceSettings(**json.loads(json.dumps(asdict(settings)))) == settings


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--window 0", "above 0"),
        ("--window nan", "finite"),
        ("--hop 500", "skip words"),
        ("--hop 0.001", "at least 0.12"),
        ("--alert-rate 2", "0.02 or 2%"),
        ("--alpha -1", "alpha"),
        ("--mute ?!", "no letter"),
        ("--watch missing.txt", "no such file"),
    ],
)
def test_bad_settings_name_their_cause(flags, cause):
    with pytest.raises(DialogrankError, match=cause):
        parse(*flags.split())
