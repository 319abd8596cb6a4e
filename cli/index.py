"""Count a corpus and rank its words: the batch pass alone, as a scheduler runs it."""

import argparse

from dialogrank.cli.job_options import add_inputs, add_job_options, job_settings
from dialogrank.cli.terminal import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the index folder")
    add_job_options(parser, with_model=False)


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.cli.progress import batch_progress
    from dialogrank.index_store import load_index
    from dialogrank.pipelines.index import build_index
    from dialogrank.pipelines.runner import Runner
    from dialogrank.transforms.places import place

    settings, runner = job_settings(arguments), Runner(arguments.beam_flags)
    with batch_progress("words_counted"):
        build_index(arguments.inputs, arguments.output, settings, runner)
    if runner.detaches:
        return
    folder = place(arguments.output)
    print(f"Index {load_index(folder).version} is in service at {arguments.output}")
    if rejects := sum(len((folder / "rejects" / file).read_table()) for file in (folder / "rejects").files()):
        print(f"Rejected {counted(rejects, 'record')}, kept in {arguments.output}/rejects")
