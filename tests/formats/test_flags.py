import argparse
import dataclasses
import json
import subprocess
import sys

import pytest

from dialogrank.cli.read_options import add_read_options, read_options
from dialogrank.errors import DialogrankError
from dialogrank.formats.options import ReadOptions


def parse(*flags):
    parser = argparse.ArgumentParser()
    add_read_options(parser)
    return read_options(parser.parse_args(flags))


def test_flags_give_options_that_survive_json():
    options = parse("--column", "text=A=B", "--column", "speaker=", "--time-unit", "ms", "--decimal-mark", ",")
    assert options == ReadOptions({"text": "A=B", "speaker": ""}, time_unit="ms", decimal_mark=",")
    assert ReadOptions(**json.loads(json.dumps(dataclasses.asdict(options)))) == options


def test_a_column_needs_its_field():
    with pytest.raises(DialogrankError, match="FIELD=NAME"):
        parse("--column", "Body")


def test_the_flags_import_nothing_heavy():
    code = "import sys, dialogrank.cli.read_options; sys.exit('numpy' in sys.modules or 'pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
