"""The options that every command running a pipeline shares."""

import argparse

from dialogrank.acts import DEFAULT_MODEL
from dialogrank.chapters import TOPIC_LENGTH
from dialogrank.cli.read_options import add_read_options, read_options
from dialogrank.cli.salience_options import add_salience_options, salience_settings
from dialogrank.cli.theme_options import add_theme_options, theme_settings
from dialogrank.masking.kinds import DEFAULT_KINDS, EVERY_NAME
from dialogrank.settings import Settings


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a transcript file, folder, glob or URL")


def add_job_options(parser: argparse.ArgumentParser, with_model: bool = True) -> None:
    if with_model:
        about = "the dialog-act model: accurate, fast, fine, or a file from `dialogrank train` (%(default)s)"
        parser.add_argument("--model", metavar="NAME_OR_PATH", default=DEFAULT_MODEL, help=about)
    masking = parser.add_mutually_exclusive_group()
    add_mask_option(masking)
    masking.add_argument("--no-mask", action="store_true", help="keep what identifies a customer, as it was said")
    about = "leave out these analyses, such as acts; their tables stay empty and their columns null"
    parser.add_argument("--skip", action="append", default=[], metavar="NAME,...", help=about)
    parser.add_argument("--rules", metavar="FILE", help="a TOML file of rules, beside the built-in ones")
    about = "the usual length of a chapter in a long meeting: less for finer ones, more for coarser (%(default)g)"
    parser.add_argument("--topic-length", type=float, default=TOPIC_LENGTH, metavar="MINUTES", help=about)
    add_salience_options(parser)
    add_theme_options(parser)
    add_read_options(parser)
    add_runner_option(parser)
    parser.set_defaults(model=DEFAULT_MODEL)


def add_runner_option(parser: argparse.ArgumentParser) -> None:
    about = "DirectRunner (the default, on this machine), FlinkRunner or DataflowRunner"
    as_flag = "--runner={}".format
    parser.add_argument("--runner", dest="beam_flags", action="append", type=as_flag, metavar="NAME", help=about)
    parser.epilog = "Beam's other flags are passed on. Put them last."
    parser.set_defaults(beam_flags=[])


def add_mask_option(parser: "argparse._ActionsContainer") -> None:
    about = (
        f"mask only these kinds: {', '.join(DEFAULT_KINDS)} (together they are `default`), "
        f"or {EVERY_NAME} for the names of agents and participants too"
    )
    parser.add_argument("--mask", action="append", metavar="KIND,...", help=about)


def job_settings(arguments: argparse.Namespace) -> Settings:
    from dialogrank.flags.file import read_rules

    return Settings(
        read_options(arguments),
        salience_settings(arguments),
        arguments.model,
        not arguments.no_mask and (",".join(arguments.mask) if arguments.mask else True),
        arguments.metadata,
        tuple(",".join(arguments.skip).split(",")),
        themes=theme_settings(arguments),
        topic_length=arguments.topic_length,
        rules=read_rules(arguments.rules) if arguments.rules else (),
    )
